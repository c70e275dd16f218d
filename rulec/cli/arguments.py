"""Arguments that several commands share."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rulec.errors import RulecError

if TYPE_CHECKING:
    from rulec.data.options import ReadOptions
    from rulec.data.source import Source

Command = Callable[..., None]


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
_READING_OPTIONS = {
    "separator": Separator,
    "encoding": Encoding,
    "no_header": NoHeader,
    "sheet": Sheet,
    "date_format": DateFormat,
    "decimal": Decimal,
}


def reads_data(command: Command, more: Mapping[str, Any] | None = None) -> Command:
    """Give a command the reading options, after any `more`. They all arrive in its `**options`."""
    *own, _ = inspect.signature(command).parameters.values()
    added = {**(more or {}), **_READING_OPTIONS}
    keyword = inspect.Parameter.KEYWORD_ONLY
    own += [inspect.Parameter(name, keyword, default=None, annotation=each) for name, each in added.items()]
    vars(command)["__signature__"] = inspect.Signature(own)
    command.__annotations__ |= added
    return command


def read_options(options: Mapping[str, Any]) -> "ReadOptions":
    from rulec.data.options import ReadOptions

    given = {name: options[name] for name in _READING_OPTIONS}
    return ReadOptions(header=not given.pop("no_header"), **given)


def open_data(path: str, options: Mapping[str, Any]) -> "Source":
    from rulec.data.opening import open_source

    return open_source(path, read_options(options))


def check_output(output: str | None, *inputs: str | None) -> None:
    """Before any long work, refuse an output that cannot be written or would destroy an input."""
    if output is None or output == "-":
        return
    if Path(output).is_dir() or not Path(output).parent.is_dir():
        raise RulecError(f"Cannot write {output}: it is a folder, or its folder does not exist.")
    for path in inputs:
        if path and Path(output).is_file() and Path(path).exists() and Path(output).samefile(path):
            raise RulecError(f"The output would replace the input {path}. Choose another name after -o.")
