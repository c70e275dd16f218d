"""An ensemble that nobody needs to read. It labels synthetic rows, so that a short list can learn what it knows."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rulec.train.binning import Codes
from rulec.train.criteria import GINI
from rulec.train.grower import grow_tree
from rulec.train.sample import Sample
from rulec.train.splitting import Growth
from rulec.train.tree import BinnedTree
from rulec.train.workers import in_parallel, seeds

_RANDOMISED_TREES, _RANDOMISED_SHARE, _RANDOMISED_LEAF = 40, 0.85, 1
_BOOSTED_TREES, _BOOSTED_SHARE, _BOOSTED_LEAF = 40, 0.6, 4
_FEATURES = 1.7
_ARC = 20
_SOFT = 0


@dataclass(frozen=True, eq=False)
class Teacher:
    trees: list[BinnedTree]
    class_count: int
    # The share of the weight that it gets wrong, each row judged by the trees that did not see it.
    error: float
    sample: Sample

    def probabilities(self, by_row: Codes, jobs: int) -> NDArray[np.float64]:
        """Each class's share of the votes."""
        votes = np.zeros(len(by_row) * self.class_count)
        first_of_row = np.arange(len(by_row)) * self.class_count
        if _SOFT:
            v = votes.reshape(-1, self.class_count)
            for tree in self.trees:
                c = np.zeros((len(tree.rows) + 1, self.class_count))
                c[np.arange(1, len(c)), self.sample.labels[tree.rows]] = 1
                c = c.cumsum(0)
                d = c[tree.nodes["end"]] - c[tree.nodes["start"]]
                v += (d / d.sum(1, keepdims=True)).take(tree.leaves(by_row), axis=0)
            return v / len(self.trees)
        for labels in in_parallel(lambda tree: tree.labels(by_row), self.trees, jobs):
            votes[first_of_row + labels] += 1
        return votes.reshape(-1, self.class_count) / len(self.trees)


def train_teacher(sample: Sample, rng: np.random.Generator, jobs: int) -> Teacher:
    """Half is extremely randomised trees, which are smooth. Half is boosted trees, which find sharp interactions."""
    features = math.ceil(_FEATURES * math.sqrt(len(sample.binned.features)))
    by_row = np.ascontiguousarray(sample.binned.codes.T)
    randomised = Growth(GINI, _RANDOMISED_LEAF, features=features, random_cuts=True)

    def grow(growth: Growth, times: NDArray[np.float64], share: float, seed: int) -> BinnedTree:
        drawn = np.random.default_rng(seed).random(len(sample)) < share
        return grow_tree(sample, growth, times=times * drawn, seed=seed)

    ones = np.ones(len(sample))
    trees = in_parallel(
        lambda seed: grow(randomised, ones, _RANDOMISED_SHARE, seed), seeds(rng, _RANDOMISED_TREES), jobs
    )
    # Breiman's arc-x4: a row's weight grows as the fourth power of its errors so far.
    errors = np.zeros(len(sample))
    for done, seed in enumerate(seeds(rng, _BOOSTED_TREES), 1):
        times = 1 + (errors * min(1, _ARC / done)) ** 4
        trees.append(grow(Growth(GINI, _BOOSTED_LEAF, features=features), times / times.mean(), _BOOSTED_SHARE, seed))
        errors += trees[-1].labels(by_row) != sample.labels
    return Teacher(trees, sample.class_count, _unseen_error(trees, sample, by_row), sample)


def _unseen_error(trees: list[BinnedTree], sample: Sample, by_row: Codes) -> float:
    votes = np.zeros((len(sample), sample.class_count), np.int16)
    for tree in trees:
        unseen = np.delete(np.arange(len(sample)), tree.rows)
        votes[unseen, tree.labels(by_row[unseen])] += 1
    return float(np.average(votes.argmax(axis=1) != sample.labels, weights=sample.weights))
