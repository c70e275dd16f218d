"""Which rows are learned from and which are scored."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.errors import RulecError, counted
from rulec.pipeline.lesson import Lesson
from rulec.train.sample import stratified_folds, stratified_share

RowNumbers = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Folds:
    # The fold that scores each row. The earliest rows of a split in time are in none, and have -1.
    fold_of: RowNumbers
    count: int
    method: str

    def rows(self, fold: int) -> tuple[RowNumbers, RowNumbers]:
        """Those to learn from, and those to score."""
        learned = self.fold_of < fold if self.method == "time" else self.fold_of != fold
        return np.flatnonzero(learned), np.flatnonzero(self.fold_of == fold)


def deal_folds(lesson: Lesson, count: Any, seed: int) -> Folds:
    """Each class is spread evenly, as is each stretch of a regression's range. Times are never parted."""
    rows = lesson.table.row_count
    if not isinstance(count, int | np.integer) or count < 2:
        raise RulecError(f"--folds should be a whole number from 2, not {count!r}.")
    if lesson.times is not None:
        return Folds(_periods(lesson.times, count + 1) - 1, int(count), "time")
    if count > rows:
        raise RulecError(f"{counted(rows, 'row')} cannot fill {count:,} folds. Lower --folds.")
    dealt = stratified_folds(_strata(lesson), int(count), np.random.default_rng([seed, 4]))
    return Folds(dealt, int(count), "stratified")


def single_rows(lesson: Lesson) -> Folds:
    rows = lesson.table.row_count
    if rows < 2:
        raise RulecError("--loo needs at least 2 rows.")
    return Folds(np.arange(rows), rows, "leave-one-out")


def set_aside(lesson: Lesson, share: Any, seed: int) -> tuple[RowNumbers, RowNumbers]:
    """The rows to work with, and the test rows, which are the latest where there are times."""
    if not isinstance(share, float) or not 0 < share < 1:
        raise RulecError(f"--test-share should be between 0 and 1, not {share!r}.")
    if lesson.times is None:
        aside = stratified_share(_strata(lesson), share, np.random.default_rng([seed, 5]))
    else:
        earlier = np.unique(lesson.times)[:-1].max(initial=lesson.times.min())
        aside = lesson.times > min(np.quantile(lesson.times, 1 - share, method="lower"), earlier)
    if not aside.any():
        raise RulecError(f"--test-share {share:g} leaves no row to test on: there are too few rows or times.")
    return np.flatnonzero(~aside), np.flatnonzero(aside)


def _strata(lesson: Lesson) -> NDArray[np.int32]:
    if lesson.values is None:
        return lesson.labels.codes
    ranks = np.argsort(np.argsort(lesson.values, kind="stable"))
    return (ranks * min(10, len(ranks) // 10) // len(ranks)).astype(np.int32)


def _periods(times: NDArray[np.float64], count: int) -> RowNumbers:
    """Number the rows by periods of about equal size, none of them empty."""
    distinct, place, sizes = np.unique(times, return_inverse=True, return_counts=True)
    if len(distinct) < count:
        raise RulecError(
            f"{count - 1} folds in time need {count} different times, and there are {len(distinct)}. Lower --folds."
        )
    steps = np.arange(count - 1)
    ends = np.searchsorted(np.cumsum(sizes), (steps + 1) * len(times) / count)
    ends = np.minimum(np.maximum.accumulate(ends - steps), len(distinct) - count) + steps
    return np.searchsorted(ends, place)
