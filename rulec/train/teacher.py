"""An ensemble that nobody needs to read. It labels synthetic rows, so that a short list can learn what it knows."""

import math

import numpy as np
from numpy.typing import NDArray

from rulec.train.binning import Codes
from rulec.train.criteria import GINI
from rulec.train.grower import grow_tree
from rulec.train.sample import Sample, seeds
from rulec.train.smooth import SmoothModel
from rulec.train.splitting import Growth
from rulec.train.tree import BinnedTree
from rulec.workers import in_parallel

# Trees of each kind. A large table gets fewer, for about so many rows in all.
_MOST_TREES, _FEWEST_TREES, _ROWS_IN_ALL = 40, 12, 300_000
# The share of the rows that each tree sees.
_RANDOMISED_SHARE, _BOOSTED_SHARE = 0.85, 0.6
_BOOSTED_LEAF = 3
# Features tried at each split, as a multiple of the square root of their number.
_FEATURES = 1.7
# Boosting counts a row's errors as if there had been at most this many trees.
_BOOSTING_MEMORY = 20
_SMOOTH_ROWS = 4_000
# Few trees vote on each unseen row, which understates the trees. The smooth model's share is scaled down to match.
_SMOOTH_DISCOUNT = 0.65


class Teacher:
    """Extremely randomised trees, boosted trees for sharp interactions, and a smooth model where it helps them."""

    def __init__(self, sample: Sample, rng: np.random.Generator, jobs: int) -> None:
        self._classes, self._jobs = sample.class_count, jobs
        by_row = sample.binned.by_row
        self.trees = _grow_trees(sample, by_row, rng, jobs)
        votes = np.full((len(sample), self._classes), 0.01)
        for tree in self.trees:
            unseen = np.delete(np.arange(len(sample)), tree.rows)
            votes[unseen, tree.labels(by_row[unseen])] += 1
        # Each row's probabilities by the trees that did not see it, and the share of the weight that they get wrong.
        self.unseen = votes / votes.sum(axis=1, keepdims=True)
        self.error = float(np.average(votes.argmax(axis=1) != sample.labels, weights=sample.weights))

        rows = np.sort(rng.permutation(len(sample))[:_SMOOTH_ROWS])
        self._smooth = SmoothModel(sample.take(rows), rng)
        shares = self.unseen[rows]
        truth = np.eye(self._classes)[sample.labels[rows]]
        self._smooth_share = _SMOOTH_DISCOUNT * _slope(truth - shares, self._smooth.unseen - shares)
        # How much of what the trees claim to know, beyond the classes' shares, holds on unseen rows. 0 on pure noise.
        self.reliability = _slope(truth - truth.mean(axis=0), shares - truth.mean(axis=0))

    def probabilities(self, by_row: Codes) -> NDArray[np.float64]:
        votes = np.zeros(len(by_row) * self._classes)
        first_of_row = np.arange(len(by_row)) * self._classes
        for labels in in_parallel(lambda tree: tree.labels(by_row), self.trees, self._jobs):
            votes[first_of_row + labels] += 1
        shares = votes.reshape(-1, self._classes) / len(self.trees)
        if self._smooth_share:
            shares += self._smooth_share * (self._smooth.probabilities(by_row) - shares)
        return shares


def _slope(outcome: NDArray[np.float64], cause: NDArray[np.float64]) -> float:
    """By least squares through the origin, and between 0 and 1."""
    return float(np.clip((outcome * cause).sum() / ((cause**2).sum() + 1e-9), 0, 1))


def _grow_trees(sample: Sample, by_row: Codes, rng: np.random.Generator, jobs: int) -> list[BinnedTree]:
    count = min(max(_ROWS_IN_ALL // len(sample), _FEWEST_TREES), _MOST_TREES)
    features = math.ceil(_FEATURES * math.sqrt(len(sample.binned.features)))

    def grow(growth: Growth, times: NDArray[np.float64] | float, share: float, seed: int) -> BinnedTree:
        drawn = np.random.default_rng(seed).random(len(sample)) < share
        return grow_tree(sample, growth, times=times * drawn, seed=seed)

    randomised = Growth(GINI, features=features, random_cuts=True)
    trees = in_parallel(lambda seed: grow(randomised, 1.0, _RANDOMISED_SHARE, seed), seeds(rng, count), jobs)
    # Breiman's arc-x4: a row's weight grows as the fourth power of its errors so far.
    boosted, errors = Growth(GINI, _BOOSTED_LEAF, features=features), np.zeros(len(sample))
    for done, seed in enumerate(seeds(rng, count), 1):
        times = 1 + (errors * min(1, _BOOSTING_MEMORY / done)) ** 4
        trees.append(grow(boosted, times / times.mean(), _BOOSTED_SHARE, seed))
        errors += trees[-1].labels(by_row) != sample.labels
    return trees
