"""`rulec learn`."""

import json
from typing import Annotated, Any

from rulec.cli.arguments import DataFile, Output, check_output, open_data, option
from rulec.cli.learning import (
    KINDS,
    keywords_of,
    learning_progress,
    require_room_for_json,
    warn_of_suffix,
    with_options,
)
from rulec.cli.terminal import destination, say


@with_options()
def learn(
    data: DataFile,
    output: Output = None,
    model: Annotated[str, option("The kind of model. Default: rules.", metavar=KINDS)] = "rules",
    as_json: Annotated[bool, option("Print the summary as JSON. Needs -o.", "--json")] = False,
    **options: Any,
) -> None:
    """Learn a rule list, or another kind of model, from a table."""
    require_room_for_json(as_json, output)
    check_output(output, data, options["validation"])
    from rulec.cli.summary import summary_of, summary_text
    from rulec.evaluate.forecast import learn_and_forecast
    from rulec.pipeline.advice import advise
    from rulec.pipeline.fitting import Learner
    from rulec.pipeline.lesson import read_lessons
    from rulec.storage import write_model

    with learning_progress() as show:
        show(f"Reading {data}")
        given = keywords_of(options) | {"model": model}
        learner = Learner(*read_lessons(data, given, lambda path: open_data(path, options)))
        learned, forecast = learn_and_forecast(learner, show)
    with destination(output) as stream:
        write_model(stream, learned)
    warn_of_suffix(output, learned.kind)
    advise(learned, learner.lesson, learner.options)
    summary = summary_of(learned, learner.lesson, forecast)
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        say(summary_text(summary, output, target_was_named=options["target"] is not None))
