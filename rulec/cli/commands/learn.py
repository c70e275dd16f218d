"""`rulec learn`."""

from functools import cache, partial
from typing import Annotated, Any

from rulec.api.fitting import distil_from, finished_model, prepare_learner, training_report
from rulec.api.model import Model
from rulec.cli.arguments import DataFile, Output, SummaryAsJson, cli_option, open_data
from rulec.cli.cluster import Scheduler, on_cluster
from rulec.cli.learning_flags import keywords_of, learning_progress, learns, require_room_for_json, write_learned
from rulec.cli.outputs import Force, GuardedOutput, refuse_replacing_work
from rulec.cli.terminal import destination, say, show_json
from rulec.errors import RulecError
from rulec.files import refuse_shared_output
from rulec.progress import report_stage


@learns()
def learn(
    data: DataFile,
    output: Output = None,
    force: Force = False,
    keep: Annotated[str | None, cli_option("Put these rules first, and learn around them.", metavar="RULES")] = None,
    teacher: Annotated[str | None, cli_option("Imitate this model. DATA needs no target.", metavar="MODEL")] = None,
    report: Annotated[
        str | None, cli_option("Also write a web page, with the overfitting curve.", metavar="FILE")
    ] = None,
    as_json: SummaryAsJson = False,
    scheduler: Scheduler = None,
    **options: Any,
) -> None:
    """Learn a rule list, or another kind of model, from a table."""
    require_room_for_json(as_json, output)
    if scheduler is not None and options["model"] not in ("bagging", "forest"):
        raise RulecError("--scheduler shares out the trees of --model forest or bagging. Others learn on one machine.")
    refuse_replacing_work(report, data, options["validation"], keep)
    refuse_shared_output(output, report)
    saved = GuardedOutput(output, force, data, options["validation"], keep, teacher)
    if teacher is not None:
        _distil(data, teacher, saved, keep or report, as_json, options)
        return
    from rulec.cli.summary_text import protected_text, summary_of, summary_text
    from rulec.display.description import size_of
    from rulec.evaluate.assessment import learn_and_assess
    from rulec.evaluate.oversight import note_inputs, protected_outcomes
    from rulec.learning.advice import advise
    from rulec.learning.naming import with_earlier_names

    with on_cluster(scheduler), learning_progress():
        report_stage(f"Reading {data}")
        opener = partial(open_data, options=options)
        # A report reads the table again, which standard input allows only once. Otherwise its text can be freed.
        opened = cache(opener) if report else opener
        learner = prepare_learner(data, keywords_of(options), keep, opened)
        if learner.kept:
            saved.require_uses(learner.kept)
        learned, estimate = learn_and_assess(learner)
        learned = with_earlier_names(learned, output, learner.dataset)
        if report is not None:
            page = training_report(learner, learned, opened(data))
            with destination(report) as stream:
                stream.write(page)
    write_learned(finished_model(learner, learned, keep is not None), saved)
    advise(learned, learner.dataset, learner.options)
    note_inputs(learned, learner)
    summary = summary_of(learned, learner.offered.without(learner.fleeting), learner.goal, estimate)
    if learner.dataset.protected:
        summary["protected"] = protected_outcomes(learned, learner.dataset, learner.options.threads)
    if as_json:
        show_json(summary)
    else:
        say(summary_text(summary, size_of(learned).phrase, output, target_was_named=options["target"] is not None))
        if "protected" in summary:
            say(protected_text(summary["protected"]))


def _distil(
    data: str, teacher: str, saved: GuardedOutput, keep_or_report: str | None, as_json: bool, options: dict[str, Any]
) -> None:
    from rulec.cli.summary_text import distilled_text, summary_of
    from rulec.display.description import size_of

    with learning_progress():
        opener = partial(open_data, options=options)
        model, dataset, goal, fidelity = distil_from(teacher, data, keywords_of(options), opener, keep_or_report)
    write_learned(Model(model), saved)
    summary = summary_of(model, dataset, goal, None) | {"teacher": teacher, "fidelity": fidelity}
    if as_json:
        show_json(summary)
    else:
        say(distilled_text(summary, size_of(model).phrase, saved.path))
