"""Scores a saved model on a table that has the true answers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.analysis.truth import Truth
from rulec.data.batches import Batches
from rulec.data.source import Source
from rulec.data.survey import TargetReader, input_reader, target_reader
from rulec.data.table import Table
from rulec.data.weights import read_weights
from rulec.engine.answers import answer
from rulec.errors import RulecError, counted, notify
from rulec.evaluate.consulting import feature_costs
from rulec.evaluate.segments import by_segment
from rulec.evaluate.totals import ClassTotals, NumberTotals, RuleTotals, RunningSum
from rulec.ir.models import AnyModel
from rulec.ir.rules import RuleList
from rulec.ir.trees import Tree
from rulec.workers import core_count


def evaluate(
    model: AnyModel, data: Source | Batches, target: str | None = None, weight: str | None = None, by: str | None = None
) -> dict[str, Any]:
    """The target is the one named, else the model's, else the last column."""
    batches, header = data if isinstance(data, Batches) else Batches(data), model.header
    first = batches.first
    if not first.row_count:
        raise RulecError(f"{first.origin} has no rows to score.")
    target = first.find(target or (header.target.name if header.target else first.names[-1]))
    inputs_of = input_reader(batches, model.used_inputs, header.missing)
    truth = target_reader(batches, target, None if header.is_regression else model.classes, header.missing)
    _check_target(batches, truth, target)
    weights = None if weight is None else read_weights(batches.column(weight).take(_known(batches, truth)), weight)
    totals = NumberTotals() if header.is_regression else ClassTotals(truth.classes, header.costs, weights is not None)
    by_rule = RuleTotals(model) if isinstance(model, RuleList | Tree) else None
    price, paid = _pricing(model), RunningSum()
    pairs: list[tuple[NDArray[Any], NDArray[Any]]] = []
    done = 0
    for source in batches:
        known, actual = truth.read(source)
        table = inputs_of(source)
        table = table if len(known) == table.row_count else table.take(known)
        answers = answer(model, table, core_count())
        predicted = answers.predicted()
        totals.add(actual, predicted, None if weights is None else weights[done : done + len(known)])
        done += len(known)
        if by_rule:
            by_rule.add(answers, (predicted - actual) ** 2 if header.is_regression else predicted != actual)
        if price:
            paid.add(price(table))
        if by is not None:
            pairs.append((actual, predicted))
    report = {"target": target, **totals.report()}
    if truth.classes and not any(each["rows"] for each in report["classes"][: len(model.classes)]):
        notify(f"No value of {target!r} is a class of the model. If it is the wrong column, pass --target.")
    if by is not None:
        actual, predicted = map(np.concatenate, zip(*pairs, strict=True))
        whole = Truth(target, _known(batches, truth), actual, truth.classes)
        report["by"] = by_segment(batches.column(by), by, header, whole, predicted)
    if price:
        report["feature_cost"] = paid.total / done
    return report | ({"rules": by_rule.report()} if by_rule else {})


def _check_target(batches: Batches, truth: TargetReader, target: str) -> None:
    rows, known = np.sum([(source.row_count, len(truth.read(source)[0])) for source in batches], axis=0).tolist()
    origin = batches.first.origin
    if not known:
        raise RulecError(f"The target {target!r} has no usable value in {origin}. Name another with --target.")
    if rows > known:
        notify(f"Left out {counted(rows - known, 'row')} of {origin} with no {target!r}.")


def _known(batches: Batches, truth: TargetReader) -> NDArray[np.intp]:
    """The rows of the whole table that have an answer."""
    parts, start = [], 0
    for source in batches:
        parts.append(truth.read(source)[0] + start)
        start += source.row_count
    return np.concatenate(parts)


def _pricing(model: AnyModel) -> Callable[[Table], NDArray[np.float64]] | None:
    if not (isinstance(model, Tree) and model.feature_costs):
        return None
    prices = {column.name: price for column, price in zip(model.header.inputs, model.feature_costs, strict=True)}
    return lambda table: feature_costs(model, table, prices)
