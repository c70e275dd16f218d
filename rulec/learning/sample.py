"""Binned rows with their classes and weights: what every learner fits."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.data.table import Rows
from rulec.learning.binning import Binned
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

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def class_count(self) -> int:
        return len(self.reward)

    def take(self, rows: Rows) -> "Sample":
        values = None if self.values is None else self.values[rows]
        return Sample(self.binned.take(rows), self.labels[rows], self.weights[rows], self.reward, values)

    def followed_by(self, other: "Sample | None") -> "Sample":
        if other is None:
            return self
        binned = Binned(self.binned.features, np.hstack([self.binned.codes, other.binned.codes]))
        values = None if self.values is None or other.values is None else np.append(self.values, other.values)
        labels, weights = np.append(self.labels, other.labels), np.append(self.weights, other.weights)
        return Sample(binned, labels, weights, self.reward, values)

    def best_constant(self) -> int:
        """The class that earns most when it is given to every row."""
        return int(np.argmax(np.bincount(self.labels, self.weights, self.class_count) @ self.reward))


def sample_of(dataset: Dataset, binned: Binned, balanced: bool = False, rows: Rows = slice(None)) -> Sample:
    """`binned` holds these rows of the dataset."""
    labels, weights = dataset.labels[rows], dataset.row_weights(balanced, rows)
    if not dataset.classes:
        return Sample(binned, labels, weights / (weights.mean() or 1), np.eye(1), dataset.y[rows])
    costs = cost_matrix(dataset.costs, dataset.classes)
    worst = costs.max(axis=1, keepdims=True)
    # With one class no error has a price, and the rows still count.
    weights = weights * worst[labels, 0] if worst.any() else weights
    return Sample(binned, labels, weights / (weights.mean() or 1), 1 - costs / np.where(worst > 0, worst, 1))
