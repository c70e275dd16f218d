"""`rulec import`."""

import re
from typing import Annotated, Any

import typer

from rulec.api.loading import from_booster
from rulec.cli.arguments import Output, cli_option, optional_data, reads_data
from rulec.cli.terminal import destination, say
from rulec.errors import counted
from rulec.files import refuse_overwrite
from rulec.ir.schema import Label
from rulec.storage import write_model


@reads_data
def import_model(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A model that LightGBM or XGBoost saved.")],
    output: Output = None,
    data: Annotated[
        str | None, cli_option("Rows like those it was fitted on, for its columns' names and types.", metavar="TABLE")
    ] = None,
    target: Annotated[str | None, cli_option("A name for what it predicts.", metavar="COLUMN")] = None,
    classes: Annotated[str | None, cli_option("Labels for its classes 0, 1 and so on.", metavar="A,B")] = None,
    **options: Any,
) -> None:
    """Convert a LightGBM or XGBoost model into one of rulec's."""
    from rulec.showing.description import size_of

    refuse_overwrite(output, file, data)
    labels = None if classes is None else _labels(classes)
    model = from_booster(file, optional_data(data, options), "target" if target is None else target, labels)._ir
    with destination(output) as stream:
        write_model(stream, model)
    inputs = counted(len(model.header.inputs), "input")
    say(f"Imported  {size_of(model).phrase} on {inputs}{f', in {output}' if output else ''}")


def _labels(listed: str) -> list[Label]:
    """Typed as a table's target would be."""
    texts = [text.strip() for text in listed.split(",")]
    if all(text.lower() in ("true", "false") for text in texts):
        return [text.lower() == "true" for text in texts]
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,14}", text) for text in texts):
        return [int(text) for text in texts]
    return [*texts]
