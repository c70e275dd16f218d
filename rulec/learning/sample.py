"""Binned rows with their classes and weights: what every learner fits."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.data.table import Rows
from rulec.learning.binning import Binned
from rulec.learning.sampling import Groups
from rulec.metrics.losses import cost_matrix


@dataclass(frozen=True, eq=False)
class Sample:
    binned: Binned
    labels: NDArray[np.int32]
    # Each row's own weight, times its class's, times the cost of the worst error on it.
    weights: NDArray[np.float64]
    # reward[actual, predicted]: the share of a row's weight that a decision earns. The identity, unless costs differ.
    reward: NDArray[np.float64]
    # In a regression: each row's number. All rows are then of class 0.
    values: NDArray[np.float64] | None = None
    groups: Groups = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def class_count(self) -> int:
        return len(self.reward)

    @property
    def numbers(self) -> NDArray[np.float64]:
        """The `values`, of a sample that has them."""
        assert self.values is not None
        return self.values

    def take(self, rows: Rows) -> "Sample":
        values = None if self.values is None else self.values[rows]
        groups = None if self.groups is None else self.groups[rows]
        return Sample(self.binned.take(rows), self.labels[rows], self.weights[rows], self.reward, values, groups)

    def followed_by(self, other: "Sample | None") -> "Sample":
        if other is None:
            return self
        binned = Binned(self.binned.features, np.hstack([self.binned.codes, other.binned.codes]))
        values = None if self.values is None or other.values is None else np.append(self.values, other.values)
        labels, weights = np.append(self.labels, other.labels), np.append(self.weights, other.weights)
        return Sample(binned, labels, weights, self.reward, values)

    def in_effective_rows(self) -> "Sample":
        """Prices are in rows, so the weights are scaled to add up to Kish's effective sample size."""
        return replace(self, weights=self.weights * (self.weights.sum() / np.square(self.weights).sum()))

    def best_constant(self) -> int:
        """The class that earns most when it is given to every row."""
        return int(np.argmax(np.bincount(self.labels, self.weights, self.class_count) @ self.reward))


def at_most_rows(sample: Sample, count: int, risk: NDArray[np.float64], rng: np.random.Generator) -> Sample:
    """About so many rows, half of them drawn by their risk, and weighted to stand for all."""
    return drawn_rows(sample, count, risk, rng)[1]


def drawn_rows(sample: Sample, count: int, risk: NDArray[np.float64], rng: np.random.Generator) -> tuple[Rows, Sample]:
    """The same, after the places of those rows."""
    if len(sample) <= count:
        return slice(None), sample
    chances = np.minimum(count / len(sample) * (1 + risk / risk.mean()) / 2, 1)
    drawn = np.flatnonzero(rng.random(len(sample)) < chances)
    return drawn, replace(sample, weights=sample.weights / chances).take(drawn)


def sample_of(dataset: Dataset, binned: Binned, balanced: bool = False, rows: Rows = slice(None)) -> Sample:
    """`binned` holds these rows of the dataset."""
    labels, weights = dataset.labels[rows], dataset.row_weights(balanced, rows)
    groups = None if dataset.groups is None else dataset.groups[rows]
    if not dataset.classes:
        return Sample(binned, labels, weights / (weights.mean() or 1), np.eye(1), dataset.y[rows], groups)
    costs = cost_matrix(dataset.costs, dataset.classes)
    worst = costs.max(axis=1, keepdims=True)
    # With one class no error has a price, and the rows still count.
    weights = weights * worst[labels, 0] if worst.any() else weights
    return Sample(
        binned, labels, weights / (weights.mean() or 1), 1 - costs / np.where(worst > 0, worst, 1), None, groups
    )


def unpriced_sample(dataset: Dataset, binned: Binned, rows: Rows) -> Sample:
    """Rows at their own weights, with no costs or class weights, which would distort the probabilities."""
    return sample_of(replace(dataset, costs=()), binned, False, rows).in_effective_rows()
