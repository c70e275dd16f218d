"""`rulec export`."""

from typing import Annotated, Any

import typer

from rulec.cli.arguments import (
    Explain,
    ModelFile,
    Output,
    OutputColumn,
    Proba,
    check_output,
    open_data,
    option,
    reads_data,
)
from rulec.cli.terminal import destination, say
from rulec.errors import ExportMismatch, RulecError

# A stray argument may be a URL with a password, which the usual error would repeat.
CONTEXT_SETTINGS = {"allow_extra_args": True}


@reads_data
def export(
    context: typer.Context,
    model: ModelFile,
    to: Annotated[str, option("The language to write.", metavar="python|sql")],
    output: Output = None,
    dialect: Annotated[str | None, option("sqlite (the default), duckdb, postgres or spark.", metavar="NAME")] = None,
    table: Annotated[str | None, option("The table that the query reads. Default: data.", metavar="NAME")] = None,
    output_column: OutputColumn = "prediction",
    proba: Proba = False,
    explain: Explain = False,
    expression: Annotated[bool, option("Write only the SQL expression for the label.", "--expression")] = False,
    verify: Annotated[
        str | None, option("First run the code on these rows and generated ones. Exit 1 if it differs.", metavar="DATA")
    ] = None,
    connect: Annotated[str | None, option("The PostgreSQL server on which to verify.", metavar="URL")] = None,
    **options: Any,
) -> None:
    """Write a model as a standalone Python module or one SQL query."""
    from rulec.exporting import export_and_report, refuse_url

    if context.args:
        raise RulecError("export takes one model, and got more. Data go after --verify, and a URL after --connect.")
    if verify is None and any(options.values()):
        raise RulecError(
            "The options for reading a file go only with --verify DATA. They do not change how the code reads its rows."
        )
    refuse_url(verify)
    check_output(output, model, verify)
    try:
        code = export_and_report(
            model=model,
            to=to,
            dialect=dialect,
            table=table,
            output_column=output_column,
            proba=proba,
            explain=explain,
            expression=expression,
            verify=None if verify is None else open_data(verify, options),
            connect=connect,
            report=say,
        )
    except ExportMismatch as mismatch:
        say(f"{mismatch}\nNothing was written.")
        raise typer.Exit(1) from None
    with destination(output) as stream:
        stream.write(code.encode())
