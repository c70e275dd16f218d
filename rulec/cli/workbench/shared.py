"""What the workbench's commands have in common."""

import inspect
import json
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rulec.cli import arguments
from rulec.cli.terminal import harmless
from rulec.errors import RulecError
from rulec.limits import MAX_RULE_FILE_BYTES

if TYPE_CHECKING:
    from rulec.data.source import Source
    from rulec.ir.rules import RuleList

OptionalData = Annotated[str | None, typer.Argument(metavar="DATA", help="A table to try the rules on.")]
Target = Annotated[str | None, arguments.option("The true answers. Default: the rules' target.", metavar="COLUMN")]

_READING = {
    "separator": arguments.Separator,
    "encoding": arguments.Encoding,
    "no_header": arguments.NoHeader,
    "sheet": arguments.Sheet,
    "date_format": arguments.DateFormat,
    "decimal": arguments.Decimal,
}


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options for reading a table, which `open_data` takes from its context."""

    @wraps(command)
    def without_them(**given: Any) -> None:
        command(**{name: value for name, value in given.items() if name not in _READING})

    added = (
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=False if name == "no_header" else None)
        for name in _READING
    )
    without_them.__annotations__ = command.__annotations__ | _READING
    parameters = [*inspect.signature(command).parameters.values(), *added]
    typed = [each.replace(annotation=without_them.__annotations__[each.name]) for each in parameters]
    vars(without_them)["__signature__"] = inspect.Signature(typed)
    return without_them


def optional_data(path: str | None, context: typer.Context) -> "Source | None":
    if path is None and context.params["target"] is not None:
        raise RulecError("--target names a column of DATA, and no DATA was given.")
    return None if path is None else arguments.open_data(path, context.params)


def rule_text(path: str) -> str:
    from rulec.files import decode

    try:
        with Path(path).open("rb") as stream:
            content = stream.read(MAX_RULE_FILE_BYTES + 1)
    except OSError as error:
        raise RulecError(f"Cannot read {path}: {error.strerror}.") from error
    if content.lstrip().startswith(b"{"):
        raise RulecError(f"{path} is a saved model, and this command needs a rule file. Make one with rulec rules.")
    if len(content) > MAX_RULE_FILE_BYTES:
        raise RulecError(f"{path} is larger than the limit for a rule file, {MAX_RULE_FILE_BYTES // 2**20} MB.")
    return decode(content, path)


def rule_list(path: str) -> "RuleList":
    from rulec.dsl.parser import parse_rules

    return parse_rules(rule_text(path), path)


def show(text: str) -> None:
    print(harmless(text))


def show_json(report: dict[str, Any]) -> None:
    print(json.dumps(report, indent=2))
