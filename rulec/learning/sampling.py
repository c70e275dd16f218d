"""Random splits of rows, and seeds for tasks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Each row's group, whose rows no split may part. None where each row stands alone.
Groups = NDArray[np.int32] | None


def stratified_share(
    labels: NDArray[np.int32], share: float, rng: np.random.Generator, groups: Groups = None
) -> NDArray[np.bool_]:
    """Mark about `share` of each class's rows, never all of them."""
    if groups is not None:
        strata, group_of = _group_strata(labels, groups)
        return stratified_share(strata, share, rng)[group_of]
    counts = np.bincount(labels)
    # Rounding the running total lets many small classes still add up to the share.
    wanted = np.minimum(np.diff(np.round(np.cumsum(counts) * share), prepend=0), counts - 1)
    ends = np.cumsum(counts) - counts + wanted
    marked: NDArray[np.bool_] = _places_by_class(labels, rng) < ends[labels]
    return marked


def stratified_folds(
    labels: NDArray[np.int32], folds: int, rng: np.random.Generator, groups: Groups = None
) -> NDArray[np.intp]:
    """Deal each class's rows out among the folds."""
    if groups is not None:
        strata, group_of = _group_strata(labels, groups)
        return stratified_folds(strata, folds, rng)[group_of]
    return _places_by_class(labels, rng) % folds


def out_of_bag(times: NDArray[Any], groups: Groups, rng: np.random.Generator) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """How often each row of a random sample counts, and the rows that it has not seen, nor any other of their group."""
    if groups is None:
        return times, np.flatnonzero(times == 0)
    unseen = (rng.random(groups.max() + 1) < 1 / 3)[groups]
    # With few groups, all of them may have been drawn.
    unseen &= (times * ~unseen).any()
    return times * ~unseen, np.flatnonzero(unseen)


def _group_strata(labels: NDArray[np.int32], groups: NDArray[np.int32]) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
    """Each group's rarest class, so that rare rows are spread evenly, and each row's group among those present."""
    order = np.argsort(np.bincount(labels)[labels], kind="stable")
    _, first, group_of = np.unique(groups[order], return_index=True, return_inverse=True)
    return labels[order[first]], group_of[np.argsort(order)]


def _places_by_class(labels: NDArray[np.int32], rng: np.random.Generator) -> NDArray[np.intp]:
    """Each row's place in a line sorted by class and shuffled within each."""
    shuffled = rng.permutation(len(labels))
    places = np.empty(len(labels), np.intp)
    # Sixteen bits hold any class, and get numpy's radix sort.
    places[shuffled[np.argsort(labels[shuffled].astype(np.int16), kind="stable")]] = np.arange(len(labels))
    return places


def seeds(rng: np.random.Generator, count: int) -> list[int]:
    """One for each task, drawn before any of them runs."""
    return [int(seed) for seed in rng.integers(2**62, size=count)]
