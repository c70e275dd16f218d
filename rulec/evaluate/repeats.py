"""Rows that stand in a table more than once. A model that is scored on a copy of a row it learned seems too good."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.errors import notify

# Repeats matter from this share of the rows, where they are also this many times what chance gives.
_NOTABLE_SHARE, _TIMES_CHANCE = 0.25, 10
# Fewer different rows than this are the cases of a decision table, and new rows will be the same ones.
_FEWEST_DIFFERENT = 30
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def with_repeats_grouped(dataset: Dataset, consequence: str = "Each row is held out with its copies.") -> Dataset:
    """The same dataset, unless equal inputs are far more common than chance and the user has not said how to split."""
    columns, rows = [column.values for column in dataset.table.columns.values()], len(dataset)
    if dataset.groups is not None or dataset.times is not None or len(columns) < 2:
        return dataset
    for count, keys in enumerate(_running_keys(columns, rows), 1):
        # Most tables show after a few columns that their rows differ.
        if (count.bit_count() == 1 or count == len(columns)) and (repeats := _repeats(keys)) < _NOTABLE_SHARE * rows:
            return dataset
    rng = np.random.default_rng(0)
    *_, by_chance = _running_keys(map(rng.permutation, columns), rows)
    if rows - repeats < _FEWEST_DIFFERENT or repeats < _TIMES_CHANCE * _repeats(by_chance):
        return dataset
    notify(f"{repeats:,} of the {rows:,} rows repeat the inputs of another, far more than by chance. {consequence}")
    return replace(dataset, groups=np.unique(keys, return_inverse=True)[1].astype(np.int32))


def _running_keys(columns: Iterable[NDArray[Any]], rows: int) -> Iterator[NDArray[np.uint64]]:
    """A hash of each row, updated in place with one column after another."""
    keys = np.zeros(rows, np.uint64)
    for values in columns:
        keys ^= np.asarray(values, np.float64).view(np.uint64)
        keys ^= keys >> np.uint64(32)
        keys *= _MIXER
        keys ^= keys >> np.uint64(29)
        yield keys


def _repeats(keys: NDArray[np.uint64]) -> int:
    ordered = np.sort(keys)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))
