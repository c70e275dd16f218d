"""`rulec import`."""

import re
from pathlib import PurePath
from typing import Annotated, Any

import typer

from rulec.api.loading import from_booster, from_dmn, from_table
from rulec.cli.arguments import Output, cli_option, given_flags, optional_data, reads_data
from rulec.cli.outputs import Force, GuardedOutput
from rulec.cli.terminal import say
from rulec.data.read_options import ReadOptions
from rulec.errors import RulecError, counted, quoted
from rulec.ir.schema import ALWAYS_MISSING, Label

_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls")
_DMN_SUFFIXES = (".dmn", ".xml")
_TABLE_OPTIONS = {"sheet", "separator", "encoding"}


@reads_data
def import_model(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A table (.xlsx or .csv), or a DMN, LightGBM or XGBoost file.")
    ],
    output: Output = None,
    force: Force = False,
    data: Annotated[
        str | None, cli_option("Rows like those it was fitted on, for its columns' names and types.", metavar="TABLE")
    ] = None,
    target: Annotated[str | None, cli_option("A name for what it predicts.", metavar="COLUMN")] = None,
    classes: Annotated[str | None, cli_option("Labels for its classes 0, 1 and so on.", metavar="A,B")] = None,
    **options: Any,
) -> None:
    """Convert a decision table or a DMN model into rules, or a LightGBM or XGBoost model into one of rulec's."""
    from rulec.display.description import size_of

    if output and PurePath(output).suffix.lower() in _TABLE_SUFFIXES:
        raise RulecError(f"import writes a model's file, and {output} is a table's name. To write a table, use export.")
    saved = GuardedOutput(output, force, file, data)
    if PurePath(file).suffix.lower() in _TABLE_SUFFIXES:
        reading = given_flags(ReadOptions, options)
        if (data, target, classes) != (None, None, None) or not _TABLE_OPTIONS.issuperset(reading):
            raise RulecError("A decision table takes no option but -o, --sheet, --separator and --encoding.")
        imported = from_table(file, folder=saved.folder, **reading)
    elif PurePath(file).suffix.lower() in _DMN_SUFFIXES:
        if (data, target, classes) != (None, None, None) or given_flags(ReadOptions, options):
            raise RulecError("A DMN model takes no option but -o.")
        imported = from_dmn(file)
    else:
        labels = None if classes is None else _labels(classes)
        imported = from_booster(file, optional_data(data, options), "target" if target is None else target, labels)
    saved.write_model(imported)
    model = imported._ir
    size = size_of(model).phrase if model.kind == "boosted" else size_of(model).heading
    say(f"Imported  {size} on {counted(len(model.header.inputs), 'input')}{f', in {output}' if output else ''}")
    if model.kind == "boosted" and model.classes and classes is None:
        say(f"Classes   0 to {len(model.classes) - 1}, since the file has no labels. To name them, add --classes.")


def _labels(listed: str) -> list[Label]:
    """Typed as a table's target would be."""
    texts = [text.strip() for text in listed.split(",")]
    if any(text in ALWAYS_MISSING for text in texts):
        raise RulecError(f"--classes takes a label for each class, such as no,yes. One in {quoted(listed)} is missing.")
    if all(text.lower() in ("true", "false") for text in texts):
        return [text.lower() == "true" for text in texts]
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,14}", text) for text in texts):
        return [int(text) for text in texts]
    return [*texts]
