"""What the workbench's commands have in common."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rulec.cli.arguments import open_data, option
from rulec.errors import RulecError

if TYPE_CHECKING:
    from rulec.data.source import Source

OptionalData = Annotated[str | None, typer.Argument(metavar="DATA", help="A table to try the rules on.")]
Target = Annotated[str | None, option("The true answers. Default: the rules' target.", metavar="COLUMN")]


def optional_data(path: str | None, target: str | None, options: Mapping[str, Any]) -> "Source | None":
    if path is None and target is not None:
        raise RulecError("--target names a column of DATA, and no DATA was given.")
    return None if path is None else open_data(path, options)
