"""Random splits of rows, and seeds for tasks."""

import numpy as np
from numpy.typing import NDArray


def stratified_share(labels: NDArray[np.int32], share: float, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Mark about `share` of each class's rows, never all of them."""
    counts = np.bincount(labels)
    # Rounding the running total lets many small classes still add up to the share.
    wanted = np.minimum(np.diff(np.round(np.cumsum(counts) * share), prepend=0), counts - 1)
    ends = np.cumsum(counts) - counts + wanted
    marked: NDArray[np.bool_] = _places_by_class(labels, rng) < ends[labels]
    return marked


def stratified_folds(labels: NDArray[np.int32], folds: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Deal each class's rows out among the folds."""
    return _places_by_class(labels, rng) % folds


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
