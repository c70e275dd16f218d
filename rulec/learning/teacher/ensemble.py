"""The teacher: a black-box ensemble that gives class probabilities for synthetic rows."""

import math

import numpy as np
from numpy.typing import NDArray

from rulec.learning import config
from rulec.learning.binning import Codes
from rulec.learning.sample import Sample
from rulec.learning.sampling import seeds
from rulec.learning.teacher.kernel_ridge import KernelRidge
from rulec.learning.trees.binned_tree import BinnedTree
from rulec.learning.trees.criteria import GINI
from rulec.learning.trees.grower import grow_tree
from rulec.learning.trees.splitting import TreeSettings
from rulec.workers import in_parallel


class Teacher:
    """Extremely randomised trees, boosted trees for sharp interactions, and kernel ridge where it helps them."""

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

        rows = np.sort(rng.permutation(len(sample))[: config.Teacher.ridge_rows])
        self._ridge = KernelRidge(sample.take(rows), rng)
        shares = self.unseen[rows]
        truth = np.eye(self._classes)[sample.labels[rows]]
        self._ridge_share = config.Teacher.ridge_discount * _slope(truth - shares, self._ridge.unseen - shares)
        # The calibration slope of the out-of-bag probabilities: 1 where they are right, and 0 on pure noise.
        self.reliability = _slope(truth - truth.mean(axis=0), shares - truth.mean(axis=0))

    def probabilities(self, by_row: Codes) -> NDArray[np.float64]:
        votes = np.zeros(len(by_row) * self._classes)
        first_of_row = np.arange(len(by_row)) * self._classes
        for labels in in_parallel(lambda tree: tree.labels(by_row), self.trees, self._jobs):
            votes[first_of_row + labels] += 1
        shares = votes.reshape(-1, self._classes) / len(self.trees)
        if self._ridge_share:
            shares += self._ridge_share * (self._ridge.probabilities(by_row) - shares)
        return shares


def _slope(outcome: NDArray[np.float64], cause: NDArray[np.float64]) -> float:
    """By least squares through the origin, and between 0 and 1."""
    return float(np.clip((outcome * cause).sum() / ((cause**2).sum() + 1e-9), 0, 1))


def _grow_trees(sample: Sample, by_row: Codes, rng: np.random.Generator, jobs: int) -> list[BinnedTree]:
    count = min(max(config.Teacher.rows_in_all // len(sample), config.Teacher.min_trees), config.Teacher.max_trees)
    features = math.ceil(config.Teacher.features * math.sqrt(len(sample.binned.features)))

    def grow(settings: TreeSettings, times: NDArray[np.float64] | float, share: float, seed: int) -> BinnedTree:
        draws = np.random.default_rng(seed).random(len(sample) if sample.groups is None else sample.groups.max() + 1)
        drawn = (draws if sample.groups is None else draws[sample.groups]) < share
        return grow_tree(sample, settings, times=times * drawn, seed=seed)

    randomised = TreeSettings(GINI, features=features, random_cuts=True)
    trees = in_parallel(
        lambda seed: grow(randomised, 1.0, config.Teacher.randomised_share, seed), seeds(rng, count), jobs
    )
    # Breiman's arc-x4: a row's weight grows as the fourth power of its errors so far.
    boosted, errors = TreeSettings(GINI, config.Teacher.boosted_leaf, features=features), np.zeros(len(sample))
    for done, seed in enumerate(seeds(rng, count), 1):
        times = 1 + (errors * min(1, config.Teacher.boosting_memory / done)) ** 4
        trees.append(grow(boosted, times / times.mean(), config.Teacher.boosted_share, seed))
        errors += trees[-1].labels(by_row) != sample.labels
    return trees
