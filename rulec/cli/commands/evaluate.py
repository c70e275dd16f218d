"""`rulec eval`."""

from typing import Annotated, Any

import rulec
from rulec.cli.arguments import (
    AsJson,
    DataFile,
    GroupsBy,
    ModelFile,
    TargetName,
    ValueName,
    cli_option,
    read_options,
    reads_data,
    with_flags,
)
from rulec.cli.learning_flags import keywords_of
from rulec.cli.score_text import print_evaluation, print_segments
from rulec.cli.terminal import show_json
from rulec.learning.options import LearnOptions


@reads_data
@with_flags(LearnOptions, "positive", "error_costs")
def evaluate(
    model_file: ModelFile,
    data: DataFile,
    target: TargetName = None,
    weight: Annotated[
        str | None, cli_option("How much each row counts in the cost, or in a regression's errors.", metavar="COLUMN")
    ] = None,
    by: GroupsBy = None,
    value: ValueName = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Score a model on a table with known answers: accuracy, confusion, and each class's and rule's record."""
    from rulec.data.batches import open_batches
    from rulec.evaluate.pricing import Pricing
    from rulec.evaluate.scoring import score_model

    model, pricing = rulec.load(model_file), Pricing(value, keywords_of(options).get("error_costs"))
    with open_batches(data, read_options(options)) as batches:
        report = score_model(model._ir, batches, target, weight, by, options["positive"], pricing)
    if as_json:
        show_json(report)
    else:
        print_evaluation(report)
        if by is not None:
            print_segments(report["by"])
