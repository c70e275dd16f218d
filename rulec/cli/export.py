"""`rulec export`."""

from typing import Annotated

from rulec.cli.arguments import Explain, ModelFile, Output, OutputColumn, Proba, check_output, option
from rulec.cli.terminal import destination
from rulec.errors import notify


def export(
    model: ModelFile,
    to: Annotated[str, option("The language to write.", metavar="python|sql")],
    output: Output = None,
    dialect: Annotated[str, option("The SQL dialect: sqlite.", metavar="NAME")] = "sqlite",
    table: Annotated[str, option("The table that the query reads. Default: data.", metavar="NAME")] = "data",
    output_column: OutputColumn = "prediction",
    proba: Proba = False,
    explain: Explain = False,
) -> None:
    """Write a model as a standalone Python module or one SQL query."""
    from rulec import exporting

    check_output(output, model)
    code = exporting.export(model, to, dialect, table, output_column=output_column, proba=proba, explain=explain)
    if to == "python" and (proba or explain or output_column != "prediction"):
        notify("--proba, --explain and --output-column shape SQL only. Give them to the Python script when you run it.")
    with destination(output) as stream:
        stream.write(code.encode())
