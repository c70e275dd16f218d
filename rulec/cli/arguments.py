"""Arguments that several commands share, and flags made from the library's declarations of its options."""

import inspect
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, get_origin

import typer
from pydantic import BaseModel

from rulec.api.loading import model_in
from rulec.api.model import Model
from rulec.data.read_options import ReadOptions
from rulec.declarations import declared
from rulec.storage import read_rule_text

if TYPE_CHECKING:
    from rulec.data.source import Source

Command = Callable[..., None]


def cli_option(help: str, *names: str, metavar: str | None = None, panel: str | None = None, **more: Any) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False, **more)


DataFile = Annotated[
    str, typer.Argument(metavar="DATA", help="A table, such as a CSV, Excel or Parquet file, or - for standard input.")
]
OptionalData = Annotated[str | None, typer.Argument(metavar="DATA", help="A table to try the rules on.")]
RuleFile = Annotated[str, typer.Argument(metavar="RULES", help="A rule file.")]
ModelFile = Annotated[str, typer.Argument(metavar="MODEL", help="A rule file or a model.json.")]
Output = Annotated[str | None, cli_option("Write here, not to standard output.", "--output", "-o", metavar="FILE")]
AsJson = Annotated[bool, cli_option("Report as JSON.", "--json")]
SummaryAsJson = Annotated[bool, cli_option("Print the summary as JSON. Needs -o.", "--json")]
GroupsBy = Annotated[str | None, cli_option("Compare groups of rows, by a column or an output.", metavar="COLUMN")]
ValueName = Annotated[
    str | None, cli_option("What is at stake on a row. Default: the model's `value`.", "--value", metavar="COLUMN")
]
TargetName = Annotated[str | None, cli_option("The true answers. Default: the model's target.", metavar="COLUMN")]


def with_flags(options: type[BaseModel], *names: str) -> Callable[[Command], Command]:
    """Give a command a flag for each of these options, or for all that it lacks. They arrive in its `**options`."""

    def decorate(command: Command) -> Command:
        *own, rest = vars(command).get("parameters") or inspect.signature(command).parameters.values()
        taken = {parameter.name for parameter in own}
        added = {name: _flag_type(options, name) for name in names or options.model_fields if name not in taken}
        own += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=each)
            for name, each in added.items()
        ]
        vars(command).update(parameters=[*own, rest], __signature__=inspect.Signature(own))
        command.__annotations__ |= added
        return command

    return decorate


def _flag_type(options: type[BaseModel], name: str) -> Any:
    declaration, annotation = declared(options)[name], options.model_fields[name].annotation
    help, metavar, more = declaration.help, declaration.metavar or "", {}
    # A flag whose value may also be a word or a file takes text.
    kind: Any = next(
        (each for each in (bool, int, float) if annotation in (each, each | None) and "|" not in metavar), str
    )
    if get_origin(annotation) in (tuple, dict):
        kind, help = list[str], f"{help} Repeatable."
        more = {"parser": lambda values: values} if " " in metavar else {}
    flag = declaration.flag or "--" + name.replace("_", "-")
    return Annotated[kind | None, cli_option(help, flag, metavar=declaration.metavar, panel=declaration.panel, **more)]


def given_flags(options: type[BaseModel], values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: values[name] for name in options.model_fields if values.get(name) is not None}


reads_data = with_flags(ReadOptions)


def read_options(options: Mapping[str, Any]) -> ReadOptions:
    return ReadOptions.model_validate(given_flags(ReadOptions, options) | {"header": not options["header"]})


def open_data(path: str, options: Mapping[str, Any]) -> "Source":
    from rulec.data.opening import open_source

    return open_source(path, read_options(options))


def optional_data(path: str | None, options: Mapping[str, Any]) -> "Source | None":
    return None if path is None else open_data(path, options)


def load_rules(path: str) -> tuple[Model, str]:
    """A rule list, and its file's text."""
    text = read_rule_text(path)
    return model_in(text, path), text
