"""Conditions as the learners see them: a set of one feature's bins."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.learning.binning import Feature

MISSING_BIT = 1


class BinTest(NamedTuple):
    feature: int
    # Bit b is set where bin b passes. On an ordered feature the values that pass are one unbroken run.
    passing: int


class Candidate(NamedTuple):
    """A rule over bins: at most one test for each feature, in reading order."""

    tests: tuple[BinTest, ...]
    label: int
    accuracy: float


class FoundList(NamedTuple):
    rules: list[Candidate]
    default: int
    # Where there was a teacher: its class probabilities for each row, from the trees that did not see that row.
    unseen: NDArray[np.float64] | None = None


def value_bits(feature: Feature) -> int:
    return (1 << feature.bins) - 2


def all_bits(feature: Feature) -> int:
    """The bins in use. A test that they all pass says nothing."""
    return value_bits(feature) | feature.has_missing


def run_of(passing: int) -> tuple[int, int]:
    """The first and last bins of values that pass."""
    values = passing & ~MISSING_BIT
    return (values & -values).bit_length() - 1, values.bit_length() - 1


def merge(tests: Iterable[BinTest]) -> tuple[BinTest, ...]:
    """One test for each feature, where it first appears: repeated bounds become a range."""
    merged: dict[int, int] = {}
    for feature, passing in tests:
        merged[feature] = merged.get(feature, passing) & passing
    return tuple(BinTest(*item) for item in merged.items())


def listed_bits(passing: int, feature: Feature) -> tuple[int, bool]:
    """The categories that a printed test names, and whether it excludes them: whichever list is shorter."""
    inside, outside = passing & value_bits(feature), ~passing & value_bits(feature)
    # Rare values have no names to list.
    negated = bool(inside >> (feature.bins - 1)) if feature.has_rare else outside.bit_count() < inside.bit_count()
    return outside if negated else inside, negated


def comparisons(test: BinTest, features: Sequence[Feature]) -> int:
    """The size of the test once it is printed."""
    feature = features[test.feature]
    if test.passing & value_bits(feature) in (0, value_bits(feature)):
        return 1
    if not feature.is_ordered:
        return 1 + (test.passing & MISSING_BIT)
    first, last = run_of(test.passing)
    return (first > 1) + (last < feature.bins - 1) + (test.passing & MISSING_BIT)


def slope(test: BinTest, feature: Feature) -> int | None:
    """1 if only the higher values pass, -1 if only the lower, and 0 if all do or none. None for a range."""
    if test.passing & value_bits(feature) in (0, value_bits(feature)):
        return 0
    first, last = run_of(test.passing)
    return 1 if last == feature.bins - 1 else -1 if first == 1 else None


def marks_risk(test: BinTest, feature: Feature) -> bool:
    """Whether passing it may make a row riskier, given the feature's trend."""
    return not feature.trend or slope(test, feature) in (0, feature.trend)
