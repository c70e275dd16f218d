"""Arguments that several commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rulec.errors import RulecError

if TYPE_CHECKING:
    from rulec.data.source import Source


def option(help: str, *names: str, metavar: str | None = None, panel: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


DataFile = Annotated[str, typer.Argument(metavar="DATA", help="A CSV, Excel or Parquet file, or - for standard input.")]
RuleFile = Annotated[str, typer.Argument(metavar="RULES", help="A rule file.")]
ModelFile = Annotated[str, typer.Argument(metavar="MODEL", help="A rule file or a model.json.")]
Output = Annotated[str | None, option("Write here, not to standard output.", "--output", "-o", metavar="FILE")]
AsJson = Annotated[bool, option("Report as JSON.", "--json")]
Proba = Annotated[bool, option("Add each class's probability.", "--proba")]
Explain = Annotated[bool, option("Add the name of the deciding rule or leaf.", "--explain")]
OutputColumn = Annotated[str, option("Call the label's column this, not prediction.", metavar="NAME")]

_READING = "Reading the file, where its look is not enough"
Separator = Annotated[str | None, option("One character, or tab.", metavar="CHAR", panel=_READING)]
Encoding = Annotated[str | None, option("Such as cp1250.", metavar="NAME", panel=_READING)]
NoHeader = Annotated[bool, option("The first row is data.", "--no-header", panel=_READING)]
Sheet = Annotated[str | None, option("The sheet of a workbook.", metavar="NAME", panel=_READING)]
DateFormat = Annotated[str | None, option("Such as %d/%m/%Y.", metavar="PATTERN", panel=_READING)]
Decimal = Annotated[str | None, option("The decimal mark: . or ,", metavar="CHAR", panel=_READING)]
READING_ARGUMENTS = ("separator", "encoding", "sheet", "date_format", "decimal")


def open_data(path: str, arguments: Mapping[str, Any]) -> "Source":
    """Open a file by the command's reading options."""
    from rulec.api import read

    return read(path, header=not arguments["no_header"], **{name: arguments[name] for name in READING_ARGUMENTS})


def check_output(output: str | None, *inputs: str | None) -> None:
    """Before any long work, refuse an output that cannot be written or would destroy an input."""
    if output is None or output == "-":
        return
    if Path(output).is_dir() or not Path(output).parent.is_dir():
        raise RulecError(f"Cannot write {output}: it is a folder, or its folder does not exist.")
    for path in inputs:
        if path and Path(output).is_file() and Path(path).exists() and Path(output).samefile(path):
            raise RulecError(f"The output would replace the input {path}. Choose another name after -o.")
