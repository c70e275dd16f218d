"""Lays out the ROC, gains and calibration curves of a model of two classes."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.metrics.ranking import RankScores
from rulec.report.markup import shown

_SIDE, _LEFT, _TOP = 240, 52, 10
_MOST_POINTS, _CALIBRATION_GROUPS = 200, 10


def ranking_charts(dataset: Dataset, probabilities: NDArray[np.float64]) -> list[dict[str, Any]]:
    """The rows must have both classes."""
    scores, name = RankScores(), shown(dataset.classes[dataset.positive_class])
    scores.add(dataset, probabilities)
    risk, bad, good = scores.steps(dataset.positive_class)
    caught, alarms, flagged = (np.append(0, np.cumsum(each)) / each.sum() for each in (bad, good, bad + good))
    stated, found = _calibration(risk, bad, bad + good)
    reach = min(math.ceil(max(*stated, *found) * 5) / 5, 1)
    return [
        _chart("roc", "ROC", "other rows flagged", f"{name} caught", alarms, caught),
        _chart("gains", "Gains", "rows flagged, riskiest first", f"{name} caught", flagged, caught),
        _chart(
            "calibration", "Calibration", "stated probability", f"rows that are {name}", stated, found, reach, dots=True
        ),
    ]


def _calibration(
    risk: NDArray[np.float64], bad: NDArray[np.float64], rows: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """A point for each probability or, where there are many, for each of some groups of about equal size."""
    few = len(risk) <= 3 * _CALIBRATION_GROUPS
    group = (
        np.arange(len(risk)) if few else ((np.cumsum(rows) - rows / 2) / rows.sum() * _CALIBRATION_GROUPS).astype(int)
    )
    stated, found, sizes = (np.bincount(group, each) for each in (risk * rows, bad, rows))
    return stated[sizes > 0] / sizes[sizes > 0], found[sizes > 0] / sizes[sizes > 0]


def _chart(
    key: str,
    title: str,
    across: str,
    up: str,
    x: NDArray[np.float64],
    y: NDArray[np.float64],
    reach: float = 1.0,
    *,
    dots: bool = False,
) -> dict[str, Any]:
    """Both axes run from 0 to `reach`."""
    kept = np.unique(np.linspace(0, len(x) - 1, min(len(x), _MOST_POINTS)).round().astype(int))
    points = zip(
        (_LEFT + _SIDE * x[kept] / reach).round(1).tolist(),
        (_TOP + _SIDE * (1 - y[kept] / reach)).round(1).tolist(),
        strict=True,
    )
    return {
        "key": key,
        "title": title,
        "across": across,
        "up": up,
        "frame": (_LEFT, _TOP, _SIDE),
        "ticks": [(_SIDE * step / 4, f"{reach * step / 4:.0%}") for step in range(5)],
        "points": list(points),
        "dots": dots,
    }
