"""`rulec export`."""

import os
from typing import Annotated, Any

import typer

from rulec.api.exporting import decision_tables, export_and_report, files_beside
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
from rulec.cli.outputs import Force, GuardedOutput, load_for_output
from rulec.cli.terminal import say
from rulec.data.read_options import ReadOptions
from rulec.digests import XML_MARK, comment_mark
from rulec.errors import ExportMismatch, RulecError

# So that a stray argument gets advice on where it belongs.
CONTEXT_SETTINGS = {"allow_extra_args": True}
_MARKS = {
    "python": comment_mark("#"),
    "javascript": comment_mark("//"),
    "sql": comment_mark("--"),
    "pmml": XML_MARK,
    "dmn": XML_MARK,
}


@reads_data
@with_flags(ExportOptions)
def export(
    context: typer.Context,
    model: ModelFile,
    to: Annotated[str, cli_option("The language to write.", metavar="|".join((*TARGETS, "dmn", "table")))],
    output: Output = None,
    force: Force = False,
    verify: Annotated[
        str | None,
        cli_option("First run the code on these rows and generated ones. Exit 1 if it differs.", metavar="DATA"),
    ] = None,
    **options: Any,
) -> None:
    """Write a model as a standalone Python or JavaScript module, one SQL query, PMML, DMN or a decision table."""
    if context.args:
        raise RulecError("export takes one model, and got more. Data go after --verify, and a URL after --connect.")
    if verify is None and given_flags(ReadOptions, options):
        raise RulecError(
            "The options for reading a file go only with --verify DATA. They do not change how the code reads its rows."
        )
    inputs = model, verify, *filter(os.path.isfile, [options["connect"] or ""])
    saved, loaded = GuardedOutput(output, force, *inputs), load_for_output(model, output)
    if to == "table":
        from rulec.tables.sheets import digest_row, file_content

        sheets = decision_tables(loaded, ExportOptions(**given_flags(ExportOptions, options)), verify)
        saved.write([file_content(sheets, output)], digest_row(sheets, output))
        return
    files = {GuardedOutput(str(path), force, *inputs): text for path, text in files_beside(loaded, to, output).items()}
    try:
        code = export_and_report(
            loaded, to, ExportOptions(**given_flags(ExportOptions, options)), optional_data(verify, options), say
        )
    except ExportMismatch as mismatch:
        say(f"{mismatch}\nNothing was written.")
        raise typer.Exit(1) from None
    # The code and its side files are replaced together or not at all.
    saved.check()
    for file, text in (*files.items(), (saved, code)):
        file.write([text.encode()], _MARKS[to])
