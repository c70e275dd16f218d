"""`rulec report`."""

from pathlib import Path
from typing import Annotated, Any

from rulec.cli.arguments import (
    DataFile,
    GroupsBy,
    ModelFile,
    Output,
    TargetName,
    ValueName,
    cli_option,
    open_data,
    optional_data,
    reads_data,
    with_flags,
)
from rulec.cli.learning_flags import keywords_of
from rulec.cli.outputs import load_for_output, refuse_replacing_work
from rulec.cli.terminal import destination
from rulec.learning.options import LearnOptions


@reads_data
@with_flags(LearnOptions, "positive", "error_costs")
def report(
    model: ModelFile,
    data: DataFile,
    output: Output = None,
    target: TargetName = None,
    by: GroupsBy = None,
    value: ValueName = None,
    reference: Annotated[
        str | None, cli_option("An earlier table to compare with. Default: a card's counts.", metavar="DATA")
    ] = None,
    time: Annotated[str | None, cli_option("Judge each period of this column.", metavar="COLUMN")] = None,
    against: Annotated[str | None, cli_option("The champion, which MODEL would replace.", metavar="MODEL")] = None,
    **options: Any,
) -> None:
    """Write one self-contained web page on what a model does to a table with known answers."""
    refuse_replacing_work(output, model, data, *filter(None, (reference, against)))
    page = load_for_output(model, output).report(
        open_data(data, options),
        target=target,
        name=Path(model).name,
        by=by,
        positive=options["positive"],
        reference=optional_data(reference, options),
        time=time,
        value=value,
        error_costs=keywords_of(options).get("error_costs"),
        against=None if against is None else load_for_output(against, output),
        against_name=Path(against or "").name,
    )
    with destination(output) as stream:
        stream.write(page.encode(errors="replace"))
