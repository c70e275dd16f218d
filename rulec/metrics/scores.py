"""How well predictions match the true classes or numbers.

Scores are added up a batch at a time, and within it a row at a time, so no digit depends on where a batch ends.
Weights bear on the cost, on the value and on a regression's errors, and never on accuracy.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.ir.schema import Cost, Label
from rulec.metrics.losses import cost_matrix, ratio, residuals, rmse
from rulec.metrics.uncertainty import wilson_interval
from rulec.results import Catch, Scores, ValueCaught

# Below this share, one of two classes is so rare that accuracy says little.
_RARE = 1 / 3


class RunningSum:
    total = 0.0

    def add(self, values: NDArray[np.float64]) -> None:
        self.total = float(np.append(self.total, values).cumsum()[-1])


class ClassScores:
    def __init__(self, classes: tuple[Label, ...], costs: Sequence[Cost]) -> None:
        self._classes, self._prices, self._has_cost = classes, cost_matrix(costs, classes), bool(costs)
        # Both are indexed by the actual class, then the predicted one.
        self.confusion = np.zeros(self._prices.shape, np.intp)
        self._weights, self._stakes = np.zeros((2, *self._prices.shape))
        self._is_priced, self._unvalued = bool(costs), 0
        # The value's column, and the class whose rows put it at stake.
        self._value: tuple[str, int] | None = None

    def add(self, dataset: Dataset, predicted: NDArray[Any]) -> None:
        pairs = dataset.y * len(self._classes) + predicted.astype(np.intp)
        np.add.at(self.confusion.ravel(), pairs, 1)
        np.add.at(self._weights.ravel(), pairs, dataset.row_weights())
        self._has_cost |= dataset.weights is not None
        if dataset.value is not None and dataset.values is not None:
            self._value = dataset.value, dataset.positive_class
            self._unvalued += int(np.count_nonzero(~(dataset.values >= 0)))
            np.add.at(self._stakes.ravel(), pairs, dataset.row_weights() * dataset.stakes)

    def headline(self) -> Scores:
        """Accuracy and, where errors or rows differ in price, the mean cost, each beside the best constant answer."""
        rows, right, support = int(self.confusion.sum()), int(self.confusion.trace()), self.confusion.sum(axis=1)
        report: Scores = {
            "rows": rows,
            "accuracy": right / rows,
            "accuracy_interval": wilson_interval(right, rows),
            "baseline": {"label": self._classes[support.argmax()], "accuracy": float(support.max() / rows)},
        }
        # Weights may be there to balance the classes.
        if caught := _catch(self._weights, self._classes) or _catch(self.confusion, self._classes):
            report["caught"] = caught
        if self._value:
            report["value"] = self._value_caught(*self._value)
        if self._has_cost:
            shares = self._weights / self._weights.sum()
            if self._value and self._is_priced:
                # A miss is priced by the unit of value.
                shares[self._value[1]] = self._stakes[self._value[1]] / self._weights.sum()
            constant = shares.sum(axis=1) @ self._prices
            report["cost"] = float((shares * self._prices).sum())
            report["best_constant"] = {"label": self._classes[constant.argmin()], "cost": float(constant.min())}
        return report

    def _value_caught(self, column: str, bad: int) -> ValueCaught:
        """Only the ratios of weights matter, so they are scaled to a mean of 1."""
        scale = self.confusion.sum() / self._weights.sum()
        at_stake, caught = float(scale * self._stakes[bad].sum()), float(scale * self._stakes[bad, bad])
        report: ValueCaught = {
            "column": column,
            "label": self._classes[bad],
            "at_stake": at_stake,
            "caught": caught,
            "share": ratio(caught, at_stake),
            "flagged": float(self._weights[:, bad].sum() / self._weights.sum()),
            "unvalued": self._unvalued,
        }
        if self._is_priced:
            alarms = scale * self._weights[1 - bad, bad]
            report["profit"] = float(self._prices[bad, 1 - bad] * caught - self._prices[1 - bad, bad] * alarms)
        return report

    def details(self) -> dict[str, Any]:
        """Each class's record, and the confusion matrix."""
        totals = (self.confusion.diagonal(), self.confusion.sum(axis=1), self.confusion.sum(axis=0))
        classes = [
            {"label": label, "rows": rows, "precision": ratio(right, said), "recall": ratio(right, rows)}
            for label, right, rows, said in zip(self._classes, *(each.tolist() for each in totals), strict=True)
        ]
        return {"classes": classes, "confusion": self.confusion.tolist()}


class NumberScores:
    def __init__(self) -> None:
        self._rows = 0
        # Measured from one of the values, a small variance is not lost beside a large mean.
        self._origin: float | None = None
        self._sums = [RunningSum() for _ in range(5)]

    def add(self, dataset: Dataset, predicted: NDArray[Any]) -> None:
        self._rows += len(dataset)
        weights = dataset.row_weights()
        if self._origin is None and weights.any():
            self._origin = float(dataset.y[(weights > 0).argmax()])
        errors, offsets = residuals(dataset, predicted), dataset.y - (self._origin or 0)
        for running, values in zip(
            self._sums, (np.ones(1), errors**2, np.abs(errors), offsets, offsets**2), strict=True
        ):
            running.add(weights * values)

    def headline(self) -> Scores:
        weight, squared, absolute, offset, squared_offset = (each.total for each in self._sums)
        variance = squared_offset / weight - (offset / weight) ** 2
        r2 = 1 - squared / weight / variance if variance > 0 else None
        return {"rows": self._rows, "rmse": rmse(squared, weight), "mae": absolute / weight, "r2": r2}

    def details(self) -> dict[str, Any]:
        return {}


def new_scores(classes: tuple[Label, ...], costs: Sequence[Cost]) -> ClassScores | NumberScores:
    return ClassScores(classes, costs) if classes else NumberScores()


def scores_of(dataset: Dataset, predicted: NDArray[Any], *, balanced: bool = False) -> ClassScores | NumberScores:
    """Of rows that are all in memory. Where none of them has any weight, they count alike."""
    if balanced or dataset.weights is not None:
        weights = dataset.row_weights(balanced)
        dataset = replace(dataset, weights=weights if weights.any() else np.ones(len(weights)))
    scores = new_scores(dataset.classes, dataset.costs)
    scores.add(dataset, predicted)
    return scores


def _catch(confusion: NDArray[Any], classes: Sequence[Label]) -> Catch | None:
    """None unless there are two classes, and one is rare."""
    at = int(confusion.sum(axis=1).argmin())
    caught, actual, flagged, total = (
        float(each.sum()) for each in (confusion[at, at], confusion[at], confusion[:, at], confusion)
    )
    if len(classes) != 2 or not 0 < actual < _RARE * total:
        return None
    return {
        "label": classes[at],
        "recall": caught / actual,
        "precision": ratio(caught, flagged),
        "f1": 2 * caught / (actual + flagged),
        "flagged": flagged / total,
        "rate": actual / total,
    }
