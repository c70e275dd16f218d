"""`rulec learn`."""

from collections.abc import Callable
from functools import cache, partial
from typing import Annotated, Any

from rulec.cli.arguments import DataFile, Output, check_output, open_data, option
from rulec.cli.cluster import Scheduler, on_cluster
from rulec.cli.learning import (
    KINDS,
    keywords_of,
    learning_progress,
    learns,
    require_room_for_json,
    warn_of_suffix,
)
from rulec.cli.terminal import destination, say, show_json
from rulec.errors import RulecError


@learns()
def learn(
    data: DataFile,
    output: Output = None,
    model: Annotated[str, option("The kind of model. Default: rules.", metavar=KINDS)] = "rules",
    keep: Annotated[str | None, option("Put these rules first, and learn around them.", metavar="RULES")] = None,
    report: Annotated[str | None, option("Also write a web page, with the overfitting curve.", metavar="FILE")] = None,
    as_json: Annotated[bool, option("Print the summary as JSON. Needs -o.", "--json")] = False,
    scheduler: Scheduler = None,
    **options: Any,
) -> None:
    """Learn a rule list, or another kind of model, from a table."""
    require_room_for_json(as_json, output)
    if scheduler is not None and model not in ("bagging", "forest"):
        raise RulecError("--scheduler shares out the trees of --model forest or bagging. Others learn on one machine.")
    check_output(output, data, options["validation"], keep)
    check_output(report, data, options["validation"], keep, output)
    from rulec.cli.summary import summary_of, summary_text
    from rulec.data.source import Source
    from rulec.evaluate.forecast import learn_and_forecast
    from rulec.pipeline.advice import advise
    from rulec.pipeline.fitting import Learner
    from rulec.pipeline.lesson import read_lessons
    from rulec.storage import read_rules, write_model

    with on_cluster(scheduler), learning_progress() as show:
        show(f"Reading {data}")
        given = keywords_of(options) | {"model": model}
        opened: Callable[[str], Source] = partial(open_data, options=options)
        if keep or report:
            # These read the table again, which standard input allows only once. Otherwise its text can be freed.
            opened = cache(opened)
        if keep is None:
            learner = Learner(*read_lessons(data, given, opened))
        else:
            from rulec.pipeline.refit_extension import learner_around

            learner = learner_around(read_rules(keep), data, given, opened)
        learned, forecast = learn_and_forecast(learner, show)
        if report is not None:
            from rulec.report.curve import overfitting_curve
            from rulec.report.page import report_page

            curve = overfitting_curve(learner, learned, show)
            page = report_page(learned, opened(data), learned_here=True, curve=curve)
            with destination(report) as stream:
                stream.write(page.encode(errors="replace"))
    with destination(output) as stream:
        write_model(stream, learned)
    warn_of_suffix(output, learned.kind)
    advise(learned, learner.lesson, learner.options)
    summary = summary_of(learned, learner.lesson, forecast)
    if as_json:
        show_json(summary)
    else:
        say(summary_text(summary, output, target_was_named=options["target"] is not None))
