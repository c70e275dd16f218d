"""Scores that are kept up as batches go by. Rows are added one by one, so no digit depends on where a batch ends."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.engine.answers import Decided, Voted
from rulec.evaluate.scores import Scores
from rulec.ir.rules import RuleList
from rulec.ir.schema import Cost, Label
from rulec.ir.trees import Tree

Weights = NDArray[np.float64] | None


class RunningSum:
    total = 0.0

    def add(self, values: NDArray[np.float64]) -> None:
        self.total = float(np.append(self.total, values).cumsum()[-1])


class ClassTotals:
    def __init__(self, classes: tuple[Label, ...], costs: Sequence[Cost], weighted: bool) -> None:
        self._classes, self._costs = classes, costs
        # For each pair of an actual and a predicted class.
        self._counts = np.zeros(len(classes) ** 2, np.intp)
        self._weights = np.zeros(len(classes) ** 2) if weighted else None

    def add(self, actual: NDArray[Any], predicted: NDArray[Any], weights: Weights) -> None:
        pairs = actual * len(self._classes) + predicted
        np.add.at(self._counts, pairs, 1)
        if self._weights is not None and weights is not None:
            np.add.at(self._weights, pairs, weights)

    def report(self) -> dict[str, Any]:
        actual, predicted = np.divmod(np.arange(len(self._counts), dtype=np.int32), len(self._classes))
        scores = Scores(self._classes, actual, predicted, self._costs, self._weights, self._counts)
        return {**scores.headline(), "classes": scores.by_class(), "confusion": scores.confusion().tolist()}


class NumberTotals:
    def __init__(self) -> None:
        self._rows = 0
        # Measured from one of the values, a small variance is not lost beside a large mean.
        self._origin: float | None = None
        self._sums = [RunningSum() for _ in range(5)]

    def add(self, actual: NDArray[Any], predicted: NDArray[Any], weights: Weights) -> None:
        self._rows += len(actual)
        weights = np.ones(len(actual)) if weights is None else weights
        if self._origin is None and weights.any():
            self._origin = float(actual[(weights > 0).argmax()])
        errors, offsets = predicted - actual, actual - (self._origin or 0)
        for running, values in zip(self._sums, (1, errors**2, np.abs(errors), offsets, offsets**2), strict=True):
            running.add(weights * values)

    def report(self) -> dict[str, Any]:
        squared, absolute, offset, squared_offset = (each.total / self._sums[0].total for each in self._sums[1:])
        variance = squared_offset - offset**2
        r2 = 1 - squared / variance if variance > 0 else None
        return {"rows": self._rows, "rmse": squared**0.5, "mae": absolute, "r2": r2}


class RuleTotals:
    """The record of each rule, or of each leaf of a tree."""

    def __init__(self, model: RuleList | Tree) -> None:
        self._model = model
        self._hits, self._losses = np.zeros(len(model.names), np.intp), np.zeros(len(model.names))

    def add(self, answers: Decided | Voted, losses: NDArray[Any]) -> None:
        assert isinstance(answers, Decided)
        np.add.at(self._hits, answers.decisions, 1)
        np.add.at(self._losses, answers.decisions, losses.astype(np.float64))

    def report(self) -> list[dict[str, Any]]:
        model = self._model
        records = zip(model.names, model.outcomes, self._hits.tolist(), self._losses.tolist(), strict=True)
        return [
            {"name": name, "label": outcome.label, "hits": count}
            | ({"errors": int(total)} if model.classes else {"rmse": (total / count) ** 0.5 if count else None})
            for name, outcome, count, total in records
        ]
