"""Lays out the charts of a ranking (ROC, gains and calibration) and of a score (its factors and its distribution)."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.backends.source_text import branch_comments, comment_lines_of
from rulec.data.dataset import Dataset
from rulec.display.tables import cut_off_lines, signed
from rulec.evaluate.score_record import ScoreRecord
from rulec.ir.schema import Label
from rulec.metrics.ranking import RankScores
from rulec.report.markup import palette, round_step, shown

_SIDE, _LEFT, _TOP = 240, 52, 10
_MOST_POINTS, _CALIBRATION_GROUPS = 200, 10
_BARS_TOP, _WIDTH, _HEIGHT = 22, 620, 200
_MOST_BARS, _MOST_TICKS = 40, 10
_PLAIN = "#5d7185"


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


def score_charts(record: ScoreRecord, classes: Sequence[Label], positive: int | None) -> dict[str, Any]:
    """`positive` is None unless there are two classes."""
    report: dict[str, Any] = dict(record.report(positive))
    score = record.score
    every = [0.0, *(points for factor in score.factors for points in factor.points)]
    # All factors share one scale, so that a long bar is a factor that matters.
    low, span = min(every), max(every) - min(every) or 1
    for entry, factor in zip(report["factors"], score.factors, strict=True):
        comments = factor.written.comments
        entry |= {"keep": factor.keep, "comment": " ".join(comment_lines_of(comments.get(("head",), ()))).strip()}
        entry["average"] = factor.average
        for line, reason in zip(entry["lines"], factor.reasons, strict=True):
            line["reason"] = reason if reason != factor.name else None
            points = line["points"]
            line |= {"text": signed(points), "left": (min(points, 0) - low) / span, "length": abs(points) / span}
            line["comment"] = "".join(branch_comments(comments, line["name"])).strip()
    name = None if positive is None else shown(classes[positive])
    parts = [("rows", 0, _PLAIN)]
    if positive is not None:
        parts = [(shown(classes[at]), at, palette(classes)[classes[at]]) for at in (positive, 1 - positive)]
    return report | {
        "odds": score.odds,
        "compared": False,
        "zero": -low / span,
        "positive": name,
        "distribution": _distribution(record, parts),
        "table": cut_off_lines(report, name) if name is not None and "cut_offs" in report else None,
    }


def _distribution(record: ScoreRecord, parts: Sequence[tuple[str, int, str]]) -> dict[str, Any]:
    """Stacked bars. Each part has a name, its column of the record's weights, and a colour."""
    levels = record.levels
    width = round_step(float(levels[-1] - levels[0]) / _MOST_BARS)
    width = max(width, 1) if np.array_equal(levels, levels.round()) else width
    # Rounded, since 0.3 / 0.1 is a little under 3.
    places = np.floor((levels / width).round(9))
    first, count = float(places[0]), int(places[-1] - places[0]) + 1
    shares = [np.bincount((places - first).astype(int), record.weights[:, at]) for _, at, _ in parts]
    tops = np.cumsum(shares, axis=0) / record.weights.sum()
    rise = round_step(float(tops.max()) / 5)
    reach, across = math.ceil(tops.max() / rise) * rise, _WIDTH / count
    bars = [
        {
            "box": [
                round(each, 1) for each in (_LEFT + at * across, _BARS_TOP + _HEIGHT * (1 - top / reach), across - 1)
            ],
            "height": round(_HEIGHT * share / reach, 1),
            "colour": colour,
            "title": f"{(first + at) * width:.12g} to under {(first + at + 1) * width:.12g}: {share:.1%} {name}",
        }
        for (name, _, colour), own, ends in zip(parts, shares, tops, strict=True)
        for at, (share, top) in enumerate(zip((own / record.weights.sum()).tolist(), ends.tolist(), strict=True))
        if share
    ]

    def marks(scores: Sequence[float]) -> list[tuple[float, str]]:
        inside = (each for each in scores if 0 <= round(each / width - first, 9) <= count)
        return [(round(_LEFT + (each / width - first) * across, 1), f"{each:.6g}") for each in inside]

    step = max(round_step(count * width / _MOST_TICKS), width)
    start = math.ceil(first * width / step)
    return {
        "frame": (_LEFT, _BARS_TOP, _WIDTH, _HEIGHT),
        "bars": bars,
        "ticks": marks([(start + at) * step for at in range(_MOST_TICKS + 1)]),
        "levels": [
            (_BARS_TOP + _HEIGHT * (1 - at * rise / reach), f"{100 * at * rise:g}%")
            for at in range(round(reach / rise) + 1)
        ],
        "cuts": marks(sorted({score for score, _ in record.cuts()})),
        "legend": [(name, colour) for name, _, colour in parts] if len(parts) > 1 else [],
    }
