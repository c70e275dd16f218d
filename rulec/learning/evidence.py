"""What one column says about risk, or about another column, before any model."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.data.table import Column
from rulec.learning.shapes import special_codes

_BANDS, _MOST_VALUES = 10, 30
# A rarer value of text is pooled with others, since its bad rate would be mostly chance.
_FEWEST_ROWS, _LEAST_SHARE = 5, 0.005
# Two columns' likeness shows as well in this many rows as in all of them.
_ROWS_COMPARED = 20_000


class Bins(NamedTuple):
    """Each row's bin, and each bin's kind: `range`, `special`, `value`, `others` or `missing`. None is empty."""

    of_row: NDArray[np.intp]
    kinds: list[str]


def coarse_bins(column: Column, codes: tuple[float, ...] | None = None) -> Bins:
    """Tenths of a number, beside its special `codes`, or the common values of text."""
    values, missing = column.values, column.missing()
    if codes is None:
        codes = tuple(special_codes(values)) if column.type == "number" else ()
    distinct, counts = np.unique(values[~missing & ~np.isin(values, codes)], return_counts=True)
    if column.is_ordered:
        middles = (np.cumsum(counts) - counts / 2) / max(counts.sum(), 1)
        is_few = len(distinct) <= _BANDS and counts.min(initial=len(values)) >= _FEWEST_ROWS
        starts = distinct if is_few else distinct[np.unique((middles * _BANDS).astype(int), return_index=True)[1]]
        places, kinds = np.searchsorted(starts, values, "right") - 1, ["range"] * len(starts)
        alone, kind = np.array(codes), "special"
    else:
        commonest = np.argsort(-counts, kind="stable")[:_MOST_VALUES]
        is_common = counts[commonest] >= max(_FEWEST_ROWS, _LEAST_SHARE * len(values))
        places, kinds = np.full(len(values), is_common.sum()), []
        alone, kind = np.sort(distinct[commonest[is_common]]), "value"
    for value in alone.tolist():
        places[values == value] = len(kinds)
        kinds.append(kind)
    kinds += ["others", "missing"]
    places[missing] = len(kinds) - 1
    used, of_row = np.unique(places, return_inverse=True)
    return Bins(of_row, [kinds[at] for at in used.tolist()])


def weights_of_evidence(good: NDArray[np.float64], bad: NDArray[np.float64]) -> tuple[NDArray[np.float64], float]:
    """Each bin's, and their information value. A bin that lacks a class gets one more row, split as all rows are."""
    rate, lacking = bad.sum() / (good + bad).sum(), (good == 0) | (bad == 0)
    goods, bads = (good + lacking * (1 - rate)) / good.sum(), (bad + lacking * rate) / bad.sum()
    evidence = np.log(goods / bads)
    return evidence, float((goods - bads) @ evidence)


class Profile(NamedTuple):
    """A column as it is compared with others: its bins and, for a number, its ranks."""

    bins: NDArray[np.intp]
    ranks: NDArray[np.float64] | None


def profile_of(column: Column) -> Profile:
    if len(column.values) > _ROWS_COMPARED:
        column = column.take(np.random.default_rng(0).choice(len(column.values), _ROWS_COMPARED, replace=False))
    if not column.is_ordered:
        return Profile(coarse_bins(column).of_row, None)
    return Profile(coarse_bins(column).of_row, np.where(column.missing(), np.nan, ranks_of(column.values)))


def ranks_of(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Ties share the mean of theirs."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[places])


def likeness(one: Profile, other: Profile) -> float:
    """From 0 to 1: the size of Spearman's correlation for two numbers, and else Cramér's V."""
    if one.ranks is not None and other.ranks is not None:
        both = ~np.isnan(one.ranks + other.ranks)
        first, second = one.ranks[both], other.ranks[both]
        if len(first) < _FEWEST_ROWS or not (np.ptp(first) and np.ptp(second)):
            return 0.0
        return abs(float(np.corrcoef(first, second)[0, 1]))
    height, width = int(one.bins.max()) + 1, int(other.bins.max()) + 1
    if min(height, width) < 2:
        return 0.0
    table = np.bincount(one.bins * width + other.bins, minlength=height * width).reshape(height, width)
    dependence = (np.square(table) / np.outer(table.sum(axis=1), table.sum(axis=0))).sum() - 1
    return float(np.sqrt(np.clip(dependence / (min(height, width) - 1), 0, 1)))
