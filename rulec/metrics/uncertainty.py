"""95% confidence intervals, and tests of whether two samples differ by more than chance."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_NORMAL_95 = 1.959964
# Strict, since a run makes a test for each rule and column, and a schedule makes many runs.
_STANDARD_ERRORS = 3.5


def wilson_interval(right: int, rows: int) -> list[float]:
    square = _NORMAL_95**2
    spread = _NORMAL_95 * math.sqrt(right * (1 - right / rows) + square / 4)
    return [min(max((right + square / 2 + sign * spread) / (rows + square), 0.0), 1.0) for sign in (-1, 1)]


def paired_change(before: NDArray[np.float64], after: NDArray[np.float64]) -> dict[str, Any]:
    """Both lists meet the same rows, so the interval comes from each row's own change."""
    steps = after - before
    change = float(steps.mean())
    margin = _NORMAL_95 * float(steps.std(ddof=len(steps) > 1)) / math.sqrt(len(steps))
    interval = [change - margin, change + margin]
    return {"old": float(before.mean()), "new": float(after.mean()), "change": change, "interval": interval}


def accuracy_change_interval(gain: NDArray[np.float64]) -> list[float]:
    """Agresti and Min's: half a row more of each kind keeps the interval honest when few rows flip."""
    better, worse, rows = int((gain > 0).sum()) + 0.5, int((gain < 0).sum()) + 0.5, len(gain) + 2
    margin = _NORMAL_95 * math.sqrt(better + worse - (better - worse) ** 2 / rows)
    return [max((better - worse - margin) / rows, -1.0), min((better - worse + margin) / rows, 1.0)]


class SampleMean(NamedTuple):
    rows: int
    total: float
    squares: float

    @classmethod
    def of_count(cls, count: float, rows: int) -> "SampleMean":
        return cls(rows, float(count), float(count))

    @classmethod
    def pooled(cls, parts: Sequence["SampleMean"]) -> "SampleMean":
        rows, totals, squares = zip(*parts, strict=True)
        return cls(sum(rows), sum(totals), sum(squares))

    @property
    def value(self) -> float:
        return self.total / self.rows


def beyond_chance(one: SampleMean, other: SampleMean) -> bool:
    both = SampleMean.pooled([one, other])
    variance = max(both.squares / both.rows - both.value * both.value, 0)
    return abs(one.value - other.value) > _STANDARD_ERRORS * math.sqrt(variance * (1 / one.rows + 1 / other.rows))


def shift_by_chance(hits: NDArray[np.intp], others: NDArray[np.intp]) -> float:
    """A share of rows that two samples of one population would seldom seem to have moved between rules."""
    shares = (hits + others) / (hits.sum() + others.sum())
    errors = np.sqrt(shares * (1 - shares) * (1 / hits.sum() + 1 / others.sum()))
    # The mean and the spread of a sum of the sizes of normal errors.
    mean, spread = errors.sum() * math.sqrt(2 / math.pi), math.sqrt((errors**2).sum() * (1 - 2 / math.pi))
    return float(mean + _STANDARD_ERRORS * spread) / 2


def stability_index(hits: NDArray[np.intp], others: NDArray[np.intp]) -> float:
    """The population stability index, with a bin for each rule in use. An empty bin counts as half a row."""
    used = hits + others > 0
    now, then = (np.maximum(each[used], 0.5) / each.sum() for each in (hits, others))
    return float(((now - then) * np.log(now / then)).sum())


def auc_beats_chance(auc: float, positives: float, negatives: float) -> bool:
    """By the variance of the Mann-Whitney statistic where the ranking is random."""
    return auc - 0.5 > _NORMAL_95 * math.sqrt((positives + negatives + 1) / (12 * positives * negatives))
