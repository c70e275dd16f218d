"""Lays out the overfitting curve: the score on training and on validation rows, against size."""

import math
from typing import Any, NamedTuple

from rulec.report.markup import number, round_step

_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 880, 26, 250
_MOST_TICKS = 6


class Point(NamedTuple):
    size: int
    training: float
    validation: float


class Curve(NamedTuple):
    # What the size counts.
    unit: str
    points: list[Point]
    # The size of the model that was kept.
    chosen: int
    # Accuracy, AUC or RMSE.
    measure: str


def curve_drawing(curve: Curve) -> dict[str, Any]:
    """Sizes run on a log scale, since overfitting takes many times the right size."""
    sizes = [curve.chosen, *(point.size for point in curve.points)]
    first, last = math.log1p(min(sizes)), math.log1p(max(sizes))
    levels = _levels([score for point in curve.points for score in point[1:]])

    def x(size: int) -> float:
        return round(_LEFT + 16 + (_RIGHT - _LEFT - 32) * (math.log1p(size) - first) / (last - first or 1), 1)

    def y(score: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (score - levels[0]) / (levels[-1] - levels[0]), 1)

    def text(score: float) -> str:
        return f"{score * 100:.4g}%" if curve.measure == "Accuracy" else number(score)

    marks = [0, *(step * 10**power for power in range(8) for step in (1, 2, 5))]
    return {
        "unit": curve.unit,
        "measure": curve.measure,
        "frame": (_LEFT, _RIGHT, _TOP, _BOTTOM),
        "levels": [(y(level), text(level)) for level in levels],
        "sizes": [(x(size), size) for size in marks if min(sizes) <= size <= max(sizes)],
        "chosen": (x(curve.chosen), curve.chosen),
        "series": {
            name: [(x(point.size), y(point[at]), point.size, text(point[at])) for point in curve.points]
            for at, name in enumerate(Point._fields)
            if at
        },
    }


def _levels(scores: list[float]) -> list[float]:
    """Round values that enclose the scores."""
    low, high = min(scores), max(scores)
    low = min(low, high - max(high / 100, 1e-9))
    step = round_step((high - low) / _MOST_TICKS)
    return [step * at for at in range(math.floor(low / step), math.ceil(high / step) + 1)]
