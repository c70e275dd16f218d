"""Tells a real change between two samples from the luck of the draw."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Strict, since a run makes a test for each rule and column, and a schedule makes many runs.
_STANDARD_ERRORS = 3.5


class Mean(NamedTuple):
    rows: int
    total: float
    squares: float

    @classmethod
    def of_count(cls, count: float, rows: int) -> "Mean":
        return cls(rows, float(count), float(count))

    @classmethod
    def pooled(cls, parts: Sequence["Mean"]) -> "Mean":
        rows, totals, squares = zip(*parts, strict=True)
        return cls(sum(rows), sum(totals), sum(squares))

    @property
    def value(self) -> float:
        return self.total / self.rows


def beyond_chance(one: Mean, other: Mean) -> bool:
    both = Mean.pooled([one, other])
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
