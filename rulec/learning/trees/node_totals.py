"""What the rows in each node of a tree add up to, and what follows: its answer, and the loss of giving it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rulec.learning.sample import Sample
from rulec.learning.trees.binned_tree import BinnedTree


@dataclass(frozen=True, eq=False)
class NodeTotals:
    """A row for each node. Its columns are the weight of each class or, for regression, the weight, the sum and
    the sum of squares, both taken from `centre` to keep their precision."""

    sums: NDArray[np.float64]
    reward: NDArray[np.float64]
    centre: float | None

    @property
    def weights(self) -> NDArray[np.float64]:
        return self.sums.sum(axis=1) if self.centre is None else self.sums[:, 0]

    def answers(self) -> NDArray[np.float64]:
        """The class that earns most, or the mean."""
        if self.centre is None:
            return np.asarray((self.sums @ self.reward).argmax(axis=1), np.float64)
        return self.centre + self.sums[:, 1] / np.where(self.weights > 0, self.weights, 1)

    def losses(self, answers: NDArray[np.float64]) -> NDArray[np.float64]:
        """The weighted loss of each node's answer, or its squared error."""
        if self.centre is None:
            return np.asarray((self.sums * (1 - self.reward.T[answers.astype(np.intp)])).sum(axis=1))
        (weight, total, squares), shifted = self.sums.T, answers - self.centre
        return np.asarray(np.maximum(squares - 2 * shifted * total + shifted * shifted * weight, 0))


def grown_totals(tree: BinnedTree, sample: Sample) -> NodeTotals:
    """Of the rows that the tree was grown on, as they were shared out."""
    weights = sample.weights[tree.rows] * (1 if tree.fractions is None else tree.fractions)
    return _totals(tree, sample, tree.rows, tree.own_leaves(), weights)


def routed_totals(tree: BinnedTree, sample: Sample, *, weighted: bool = True) -> NodeTotals:
    """Of any rows, each sent down the tree as it is in a prediction."""
    weights = sample.weights if weighted else np.ones(len(sample))
    return _totals(tree, sample, np.arange(len(sample), dtype=np.int32), tree.leaves(sample.binned.by_row), weights)


def _totals(
    tree: BinnedTree, sample: Sample, rows: NDArray[np.int32], leaves: NDArray[np.integer], weights: NDArray[np.float64]
) -> NodeTotals:
    nodes, classes, centre = len(tree.nodes), sample.class_count, None
    if sample.values is None:
        cells = leaves.astype(np.intp) * classes + sample.labels[rows]
        sums = np.bincount(cells, weights, nodes * classes).reshape(nodes, classes)
    else:
        centre = float(np.median(sample.values))
        shifted = sample.values[rows] - centre
        sums = np.column_stack([np.bincount(leaves, weights * shifted**power, nodes) for power in range(3)])
    return NodeTotals(tree.summed_upwards(sums.astype(np.float64)), sample.reward, centre)


def readable(number: float, spread: float) -> float:
    """Rounded to five digits, or to a thousandth of the target's spread where that is finer."""
    extra = math.ceil(math.log10(abs(number)) - math.log10(spread)) if number and spread else 17
    return float(f"{number:.{min(max(5, extra + 3), 17)}g}")
