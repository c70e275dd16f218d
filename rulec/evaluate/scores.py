"""How well a model's decisions match the true classes or numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.table import Rows
from rulec.engine.costs import cost_matrix
from rulec.ir.schema import Cost, Label
from rulec.pipeline.lesson import Lesson
from rulec.pipeline.options import LearnOptions

NORMAL_95 = 1.959964


@dataclass(frozen=True, eq=False)
class Scores:
    """Each row's true and predicted class, as indices into `classes`."""

    classes: tuple[Label, ...]
    actual: NDArray[np.int32]
    predicted: NDArray[np.int32]
    costs: Sequence[Cost] = ()
    # They bear on cost alone.
    weights: NDArray[np.float64] | None = None
    # Where an entry stands for many rows: how many. Its weight is then their total.
    counts: NDArray[np.intp] | None = None

    def confusion(self, weights: NDArray[np.float64] | None = None) -> NDArray[Any]:
        """Indexed by the actual class, then the predicted one."""
        count = len(self.classes)
        totals = np.bincount(
            self.actual * count + self.predicted, self.counts if weights is None else weights, count**2
        )
        return (totals.astype(np.intp) if weights is None else totals).reshape(count, count)

    def headline(self) -> dict[str, Any]:
        """Accuracy and, where errors or rows differ in price, the mean cost, each beside the best constant answer."""
        confusion = self.confusion()
        rows, support = int(confusion.sum()), confusion.sum(axis=1)
        report = {
            "rows": rows,
            "accuracy": float(confusion.trace() / rows),
            "accuracy_interval": _wilson_interval(int(confusion.trace()), rows),
            "baseline": {"label": self.classes[support.argmax()], "accuracy": float(support.max() / rows)},
        }
        if self.costs or self.weights is not None:
            prices, shares = cost_matrix(self.costs, self.classes), self.confusion(self.weights)
            shares = shares / (shares.sum() or 1)
            constant = shares.sum(axis=1) @ prices
            report["cost"] = float((shares * prices).sum())
            report["best_constant"] = {"label": self.classes[constant.argmin()], "cost": float(constant.min())}
        return report

    def by_class(self) -> list[dict[str, Any]]:
        confusion = self.confusion()
        return [
            {
                "label": label,
                "rows": rows,
                "precision": right / said if said else None,
                "recall": right / rows if rows else None,
            }
            for label, right, rows, said in zip(
                self.classes,
                confusion.diagonal().tolist(),
                confusion.sum(axis=1).tolist(),
                confusion.sum(axis=0).tolist(),
                strict=True,
            )
        ]


def regression_scores(
    actual: NDArray[np.float64], predicted: NDArray[np.float64], weights: NDArray[np.float64] | None
) -> dict[str, Any]:
    weights = weights if weights is not None and weights.any() else None
    errors = predicted - actual
    squared = float(np.average(errors**2, weights=weights))
    variance = float(np.average((actual - np.average(actual, weights=weights)) ** 2, weights=weights))
    return {
        "rows": len(actual),
        "rmse": squared**0.5,
        "mae": float(np.average(np.abs(errors), weights=weights)),
        "r2": 1 - squared / variance if variance and np.ptp(actual) else None,
    }


def lesson_scores(lesson: Lesson, rows: Rows, predicted: NDArray[Any], options: LearnOptions) -> dict[str, Any]:
    """The headline figures of the predictions for some rows of a lesson, by the stakes that the learner had."""
    balanced = options.class_weight == "balanced"
    weights = lesson.row_weights(balanced, rows) if balanced or lesson.weights is not None else None
    if lesson.values is not None:
        return regression_scores(lesson.values[rows], predicted, weights)
    return Scores(
        lesson.labels.classes, lesson.labels.codes[rows], predicted.astype(np.int32), lesson.costs, weights
    ).headline()


def _wilson_interval(right: int, rows: int) -> list[float]:
    square = NORMAL_95**2
    spread = NORMAL_95 * math.sqrt(right * (1 - right / rows) + square / 4)
    return [min(max((right + square / 2 + sign * spread) / (rows + square), 0.0), 1.0) for sign in (-1, 1)]
