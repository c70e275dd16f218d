"""Scores a saved model on a table that has the true answers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.analysis.truth import Truth
from rulec.data.scoring import read_inputs, read_labels, read_numbers
from rulec.data.source import Source
from rulec.data.table import MISSING_CODE
from rulec.data.weights import read_weights
from rulec.engine.answers import Decided, answer
from rulec.errors import RulecError, counted, notify
from rulec.evaluate.consulting import feature_costs
from rulec.evaluate.scores import Scores, regression_scores
from rulec.evaluate.segments import by_segment
from rulec.ir.models import AnyModel
from rulec.ir.trees import Tree
from rulec.workers import core_count


def evaluate(
    model: AnyModel, source: Source, target: str | None = None, weight: str | None = None, by: str | None = None
) -> dict[str, Any]:
    """The target is the one named, else the model's, else the last column."""
    if not source.row_count:
        raise RulecError(f"{source.origin} has no rows to score.")
    header = model.header
    target = source.find(target or (header.target.name if header.target else source.names[-1]))
    table = read_inputs(source, model.used_inputs, header.missing)
    if header.is_regression:
        labels, values = read_numbers(source, target, header.missing)
    else:
        labels = read_labels(source, target, model.classes, header.missing)
    known = _with_target(labels.codes != MISSING_CODE, source, target)
    table = table if len(known) == table.row_count else table.take(known)
    weights = None if weight is None else read_weights(source.take(known), weight)
    answers = answer(model, table, core_count())
    predicted = answers.predicted()
    if header.is_regression:
        report, losses = regression_scores(values[known], predicted, weights), (predicted - values[known]) ** 2
    else:
        if labels.codes[known].min() >= len(model.classes):
            notify(f"No value of {target!r} is a class of the model. If it is the wrong column, pass --target.")
        scores = Scores(labels.classes, labels.codes[known], predicted.astype(np.int32), header.costs, weights)
        report = {**scores.headline(), "classes": scores.by_class(), "confusion": scores.confusion().tolist()}
        losses = scores.actual != scores.predicted
    if by is not None:
        actual = values if header.is_regression else labels.codes
        report["by"] = by_segment(source, by, header, Truth(target, known, actual[known], labels.classes), predicted)
    if isinstance(model, Tree) and model.feature_costs:
        prices = {column.name: price for column, price in zip(header.inputs, model.feature_costs, strict=True)}
        report["feature_cost"] = float(feature_costs(model, table, prices).mean())
    return {
        "target": target,
        **report,
        **({"rules": _by_rule(answers, losses)} if isinstance(answers, Decided) else {}),
    }


def _with_target(known: NDArray[np.bool_], source: Source, target: str) -> NDArray[np.intp]:
    if not known.any():
        raise RulecError(f"The target {target!r} has no usable value in {source.origin}. Name another with --target.")
    if lost := int(np.count_nonzero(~known)):
        notify(f"Left out {counted(lost, 'row')} of {source.origin} with no {target!r}.")
    return np.flatnonzero(known)


def _by_rule(answers: Decided, losses: NDArray[Any]) -> list[dict[str, Any]]:
    """The record of each rule, or of each leaf of a tree."""
    hits, totals = (np.bincount(answers.decisions, each, len(answers.outcomes)).tolist() for each in (None, losses))
    return [
        {"name": name, "label": outcome.label, "hits": count}
        | ({"errors": int(total)} if answers.model.classes else {"rmse": (total / count) ** 0.5 if count else None})
        for name, outcome, count, total in zip(answers.model.names, answers.outcomes, hits, totals, strict=True)
    ]
