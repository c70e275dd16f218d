"""`rulec export`."""

import os
from typing import Annotated, Any

import typer

from rulec.api.exporting import decision_tables, export_and_report, files_beside, refuse_url
from rulec.api.loading import load
from rulec.backends.registry import TARGETS, ExportOptions
from rulec.cli.arguments import (
    ModelFile,
    Output,
    cli_option,
    given_flags,
    optional_data,
    reads_data,
    with_flags,
)
from rulec.cli.terminal import destination, say
from rulec.data.read_options import ReadOptions
from rulec.errors import ExportMismatch, RulecError
from rulec.files import refuse_overwrite

# A stray argument may be a URL with a password, which the usual error would repeat.
CONTEXT_SETTINGS = {"allow_extra_args": True}


@reads_data
@with_flags(ExportOptions)
def export(
    context: typer.Context,
    model: ModelFile,
    to: Annotated[str, cli_option("The language to write.", metavar="|".join((*TARGETS, "table")))],
    output: Output = None,
    verify: Annotated[
        str | None,
        cli_option("First run the code on these rows and generated ones. Exit 1 if it differs.", metavar="DATA"),
    ] = None,
    **options: Any,
) -> None:
    """Write a model as a standalone Python or JavaScript module, one SQL query or a decision table."""
    if context.args:
        raise RulecError("export takes one model, and got more. Data go after --verify, and a URL after --connect.")
    if verify is None and given_flags(ReadOptions, options):
        raise RulecError(
            "The options for reading a file go only with --verify DATA. They do not change how the code reads its rows."
        )
    refuse_url(verify)
    refuse_overwrite(output, model, verify, *filter(os.path.isfile, [options["connect"] or ""]))
    if to == "table":
        from rulec.tables.sheets import file_content

        content = file_content(
            decision_tables(model, ExportOptions(**given_flags(ExportOptions, options)), verify), output
        )
        with destination(output) as stream:
            stream.write(content)
        return
    loaded = load(model)
    try:
        code = export_and_report(
            loaded, to, ExportOptions(**given_flags(ExportOptions, options)), optional_data(verify, options), say
        )
    except ExportMismatch as mismatch:
        say(f"{mismatch}\nNothing was written.")
        raise typer.Exit(1) from None
    with destination(output) as stream:
        for path, text in files_beside(loaded, to, output).items():
            refuse_overwrite(path, model, verify)
            with destination(str(path)) as other:
                other.write(text.encode())
        stream.write(code.encode())
