"""Binned rows with their classes and weights: what every learner fits."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rulec.data.table import Rows
from rulec.train.binning import Binned


@dataclass(frozen=True, eq=False)
class Sample:
    binned: Binned
    labels: NDArray[np.int32]
    # What is at stake on each row: its own weight, times its class's, times the cost of the worst error on it.
    weights: NDArray[np.float64]
    # reward[actual, predicted]: the share of the stake that a decision earns. The identity, unless costs differ.
    reward: NDArray[np.float64]
    # In a regression: each row's number. All rows are then of class 0.
    values: NDArray[np.float64] | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def class_count(self) -> int:
        return len(self.reward)

    def take(self, rows: Rows) -> "Sample":
        values = None if self.values is None else self.values[rows]
        return Sample(self.binned.take(rows), self.labels[rows], self.weights[rows], self.reward, values)

    def followed_by(self, other: "Sample") -> "Sample":
        binned = Binned(self.binned.features, np.hstack([self.binned.codes, other.binned.codes]))
        values = None if self.values is None or other.values is None else np.append(self.values, other.values)
        labels, weights = np.append(self.labels, other.labels), np.append(self.weights, other.weights)
        return Sample(binned, labels, weights, self.reward, values)

    def best_constant(self) -> int:
        """The class that earns most when it is given to every row."""
        return int(np.argmax(np.bincount(self.labels, self.weights, self.class_count) @ self.reward))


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
