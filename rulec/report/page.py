"""The report: one page with no script and no link to anything outside it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.batches import Batches
from rulec.data.dataset import Dataset
from rulec.data.inputs import read_inputs, readable_rows
from rulec.data.source import Source
from rulec.data.table import Column
from rulec.display.description import size_of
from rulec.display.tables import group_tables
from rulec.engine.interpreter import run_program
from rulec.engine.predictions import Decided
from rulec.engine.steps import Computed
from rulec.errors import RulecError
from rulec.evaluate.held_out import Predictions
from rulec.evaluate.pricing import Pricing, read_values
from rulec.evaluate.samples import Baseline, Sample, baseline_of, champion_sample, reference_sample, sample_of
from rulec.evaluate.score_record import ScoreRecord, score_record
from rulec.evaluate.scored_rows import require_predictions
from rulec.evaluate.scoring import answers_for, positive_of
from rulec.evaluate.segments import by_segment, grouping_column, periods_of, segments_of
from rulec.evaluate.validation import reversals
from rulec.ir.models import AnyModel
from rulec.ir.policy import Policy
from rulec.ir.program import Lookup, Nearest, Program, Steps
from rulec.ir.schema import Label
from rulec.ir.steps import listings_of
from rulec.ir.trees import Tree
from rulec.lowering import lower
from rulec.metrics.ranking import rank_headline
from rulec.metrics.rule_records import measured_outcomes
from rulec.metrics.scores import NumberScores, scores_of
from rulec.report.charts import ranking_charts, score_charts
from rulec.report.curve_drawing import Curve, curve_drawing
from rulec.report.importance import importance
from rulec.report.markup import pages, palette, shown
from rulec.report.rule_table import policy_tables, rule_table
from rulec.report.tree_drawing import tree_drawing
from rulec.report.validation import (
    Section,
    calibration,
    cut_offs,
    discrimination,
    reasons,
    stability,
    swaps,
    why_reversed,
)

_MOST_INPUTS = 12
# With more classes than this, the matrix gives way to a list of its largest errors.
_WIDEST_MATRIX = 26


def report_page(
    model: AnyModel,
    source: Source,
    target: str | None = None,
    name: str | None = None,
    *,
    learned_here: bool = False,
    curve: Curve | None = None,
    positive: Label | None = None,
    by: str | None = None,
    reference: Source | None = None,
    time: str | None = None,
    against: tuple[str, AnyModel] | None = None,
    pricing: Pricing = Pricing(),  # noqa: B008
) -> str:
    """`name` is what the page calls the model. `learned_here` says that the table is its training rows.

    `against` is the champion, with its name.
    """
    program, answers = lower(model), answers_for(model, Batches(source), target)
    table = read_inputs(source, program.inputs, model.header.missing)
    dataset = answers.dataset(source, table, pricing.costs(model.header, answers.classes))
    dataset = replace(dataset, positive=positive_of(model, dataset.target, dataset.classes, positive))
    if value := pricing.column(model.header, source, dataset.target, dataset.classes):
        dataset = replace(dataset, value=value, values=read_values(source, value, model.header)[answers.labelled()])
    result, lists = run_program(program, dataset.table), []
    scored = readable_rows(dataset.table, source.where(answers.labelled()))
    if isinstance(result, Computed) and isinstance(model, Policy):
        lists, scored = policy_tables(model, result), result.answered()
    if not scored.all():
        dataset = dataset.take(scored)
        require_predictions(len(dataset), source.origin)
        result = run_program(program, dataset.table)
    predicted = Predictions.of(result, dataset.classes)
    ranking = rank_headline(dataset, predicted.probabilities)
    charts = (
        ranking_charts(dataset, predicted.probabilities)
        if ranking.get("gains") and predicted.probabilities is not None
        else []
    )
    ranks = bool(charts) and positive_of(model, dataset.target, dataset.classes, None) is not None
    rules = None
    if isinstance(result, Decided):
        rules = rule_table(model, measured_outcomes(result.lookup.outcomes, dataset, result.decisions), dataset.classes)
    elif isinstance(model, Policy) and isinstance(result, Computed) and model.main_list and model.is_labelled:
        fired = result.fired[model.main_list.name]
        rules = rule_table(model, measured_outcomes(model.outcomes, dataset, fired), dataset.classes)
        if len(model.main_list.outputs) == 1:
            lists = [each for each in lists if not each["is_main"]]
    score, record = None, None
    if isinstance(result, Computed) and (record := score_record(model)):
        record.add(result, dataset)
        score = score_charts(record, dataset.classes, dataset.positive_class if len(dataset.classes) == 2 else None)
        lists = [each for each in lists if each.get("name") not in listings_of(record.score)]
    groups, sections, findings = [], list[Section](), list[str]()
    is_asked = reference is not None or time is not None or against is not None
    if is_asked and predicted.probabilities is None:
        raise RulecError(
            "--reference, --time and --against need a model of two classes, with probabilities. "
            "Try rulec drift, --by or rulec diff."
        )
    if by is not None or is_asked or ranks:
        chosen = dataset.positive_class if len(dataset.classes) == 2 else None
        sample = sample_of(PurePath(source.origin).name, model, source, table, answers, chosen)
        by_column, time_column = (
            None if each is None else grouping_column(model, Batches(source), each, lambda _: table)
            for each in (by, time)
        )
        groups = group_tables(by_segment(*by_column, sample.scored)) if by_column else []
        if is_asked or ranks:
            earlier = reference_sample(model, reference, sample, target) if reference else None
            champion = against and champion_sample(*against, source, answers, sample)
            baseline = baseline_of(sample, earlier)
            sections = list(_sections(sample, earlier, baseline, time_column, by_column, champion, name))
            if score and record and isinstance(result, Computed):
                findings = _annotate(score, record, result, dataset, baseline)
    inputs = [(shown(column), rise) for column, rise in importance(program, dataset, ranks)]
    page = pages().get_template("report/page.html.j2")
    return page.render(
        target=shown(dataset.target),
        name=name and shown(name),
        # The page may be handed on, so it names no folder.
        data=shown(PurePath(source.origin).name),
        rows=len(dataset),
        learned_here=learned_here or _was_fitted_to(program, dataset),
        size=size_of(model).heading,
        fingerprint=model.fingerprint,
        regression=not dataset.classes,
        scores=_scores(dataset, predicted.y),
        ranking=charts and ranking | {"positive": shown(ranking["positive"])},
        charts=charts,
        ranks=ranks,
        inputs=inputs[:_MOST_INPUTS],
        input_count=len(inputs),
        table=rules,
        lists=lists,
        apart=int((~scored).sum()),
        groups=groups,
        sections=sections,
        findings=[*(text for each in sections for text in each.findings), *findings],
        score=score,
        tree=tree_drawing(model, palette(dataset.classes)) if isinstance(model, Tree) else None,
        curve=curve and curve_drawing(curve),
    )


def _sections(
    sample: Sample,
    reference: Sample | None,
    baseline: Baseline | None,
    time: tuple[str, Column] | None,
    by: tuple[str, Column] | None,
    champion: Sample | None,
    name: str | None,
) -> Iterator[Section]:
    decided = sample.scored.decided
    if not sample.score:
        yield cut_offs(sample)
    yield discrimination(sample, reference, time and (time[0], periods_of(time[1].take(decided))), baseline)
    if baseline:
        yield stability(sample, baseline)
    yield calibration(sample)
    if sample.result and sample.score:
        yield reasons(sample, sample.result, sample.score)
    if champion:
        challenger = sample._replace(name=name or "this model")
        yield swaps(challenger, champion, by and (by[0], segments_of(by[1].take(decided))))


def _annotate(
    card: dict[str, Any], record: ScoreRecord, result: Computed, dataset: Dataset, baseline: Baseline | None
) -> list[str]:
    """Adds each line's earlier share to the card's table, and why it goes against its rate. Gives the findings."""
    score, factors, at = record.score, card["factors"], dataset.positive_class
    card["compared"] = baseline is not None
    for name, factor in zip(listings_of(score), factors, strict=True):
        if baseline and (rows := baseline.population.lines.get(name)) is not None:
            for line, share in zip(factor["lines"], (rows / rows.sum()).tolist(), strict=True):
                line["was"] = share
    unexplained = {}
    for place, reversal in reversals(score, result, dataset.y == at, rises=record.rises(at)):
        lines = factors[place]["lines"]
        lines[reversal.line.place]["why"] = why_reversed(reversal, lines, card["positive"])
        if reversal.cause == "unexplained":
            unexplained[place] = f"In “{factors[place]['name']}”, points go against the rates, with no cause found."
    return list(unexplained.values())


def _was_fitted_to(program: Program, dataset: Dataset) -> bool:
    """Whether the model's own facts add up to just this table's answers. Scores on such rows flatter it."""
    output = program.output
    if isinstance(output, Steps):
        outcomes = tuple(each.outcome for each in output.main_list.branches if each.outcome) if output.main_list else ()
    elif isinstance(output, Lookup):
        outcomes = output.outcomes
    else:
        return isinstance(output.of, Nearest) and np.array_equal(output.of.answers, dataset.y)
    if not dataset.classes:
        return sum(outcome.rows or 0 for outcome in outcomes) == len(dataset.y)
    recorded: Counter[Label] = Counter()
    for outcome in outcomes:
        recorded.update(dict(outcome.counts or ()))
    return recorded == Counter(dict(zip(dataset.classes, np.bincount(dataset.y).tolist(), strict=False)))


def _scores(dataset: Dataset, predicted: NDArray[Any]) -> dict[str, Any]:
    scores = scores_of(dataset, predicted)
    if isinstance(scores, NumberScores):
        return dict(scores.headline()) | {"spread": float(dataset.y.std())}
    confusion, labels = scores.confusion, [shown(label) for label in dataset.classes]
    report: dict[str, Any] = dict(scores.headline())
    for constant in filter(None, map(report.get, ("baseline", "best_constant", "value"))):
        constant["label"] = shown(constant["label"])
    errors = ((labels[i], labels[j], int(confusion[i, j])) for i, j in np.argwhere(confusion) if i != j)
    return report | {
        "classes": [each | {"label": label} for each, label in zip(scores.details()["classes"], labels, strict=True)],
        "confusion": confusion.tolist() if len(labels) <= _WIDEST_MATRIX else None,
        "errors": sorted(errors, key=lambda error: -error[2])[:_WIDEST_MATRIX],
    }
