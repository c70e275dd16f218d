"""Scores a saved model on a table that has the true answers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.scoring import read_inputs, read_labels
from rulec.data.source import Source
from rulec.data.table import MISSING_CODE
from rulec.data.weights import read_weights
from rulec.engine.rules import decide, labels_of
from rulec.errors import RulecError, counted, notify
from rulec.evaluate.scores import Scores, predicted_classes
from rulec.ir.rules import RuleList
from rulec.ir.schema import Input


def evaluate(model: RuleList, source: Source, target: str | None = None, weight: str | None = None) -> dict[str, Any]:
    """The target is the one named, else the model's, else the last column."""
    if not source.row_count:
        raise RulecError(f"{source.origin} has no rows to score.")
    header = model.header
    target = source.find(target or (header.target.name if header.target else source.names[-1]))
    decisions = decide(model, read_inputs(source, model.used_inputs, header.missing))
    if header.is_regression:
        actual = read_inputs(source, [Input(name=target, type="number")], header.missing).columns[target].values
        known = _with_target(~np.isnan(actual), source, target)
    else:
        labels = read_labels(source, target, model.classes, header.missing)
        known = _with_target(labels.codes != MISSING_CODE, source, target)
    decisions = decisions[known]
    weights = None if weight is None else read_weights(source.take(known), weight)
    if header.is_regression:
        return {"target": target, **_regression_report(model, decisions, actual[known], weights)}
    truth = labels.take(known)
    if truth.codes.min() >= len(model.classes):
        notify(f"No value of {target!r} is a class of the model. If it is the wrong column, pass --target.")
    scores = Scores(truth.classes, truth.codes, predicted_classes(model, decisions, truth), header.costs, weights)
    errors = np.bincount(decisions[scores.actual != scores.predicted], minlength=len(model.outcomes))
    return {
        "target": target,
        **scores.headline(),
        "classes": scores.by_class(),
        "confusion": scores.confusion().tolist(),
        "rules": _by_rule(model, decisions, "errors", errors.tolist()),
    }


def _with_target(known: NDArray[np.bool_], source: Source, target: str) -> NDArray[np.intp]:
    if not known.any():
        raise RulecError(f"The target {target!r} has no usable value in {source.origin}. Name another with --target.")
    if lost := int(np.count_nonzero(~known)):
        notify(f"Left out {counted(lost, 'row')} of {source.origin} with no {target!r}.")
    return np.flatnonzero(known)


def _by_rule(model: RuleList, decisions: NDArray[np.intp], measure: str, values: list[Any]) -> list[dict[str, Any]]:
    hits = np.bincount(decisions, minlength=len(model.outcomes)).tolist()
    return [
        {"name": name, "label": outcome.label, "hits": count, measure: value}
        for name, outcome, count, value in zip(model.names, model.outcomes, hits, values, strict=True)
    ]


def _regression_report(
    model: RuleList, decisions: NDArray[np.intp], actual: NDArray[np.float64], weights: NDArray[np.float64] | None
) -> dict[str, Any]:
    errors = labels_of(model, decisions) - actual
    squared = float(np.average(errors**2, weights=weights))
    variance = float(np.average((actual - np.average(actual, weights=weights)) ** 2, weights=weights))
    totals = (np.bincount(decisions, each, len(model.outcomes)).tolist() for each in (errors**2, None))
    by_rule = [(total / hits) ** 0.5 if hits else None for total, hits in zip(*totals, strict=True)]
    return {
        "rows": len(actual),
        "rmse": squared**0.5,
        "mae": float(np.average(np.abs(errors), weights=weights)),
        "r2": 1 - squared / variance if variance else None,
        "rules": _by_rule(model, decisions, "rmse", by_rule),
    }
