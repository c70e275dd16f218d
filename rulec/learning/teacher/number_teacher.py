"""The teacher of regression lists."""

import math

import numpy as np
from numpy.typing import NDArray

from rulec.learning import config
from rulec.learning.binning import Codes
from rulec.learning.sample import Sample
from rulec.learning.sampling import out_of_bag, seeds
from rulec.learning.teacher.boosting import Booster
from rulec.learning.trees.binned_tree import BinnedTree
from rulec.learning.trees.forest import leaf_answers
from rulec.learning.trees.grower import grow_tree
from rulec.learning.trees.splitting import TreeSettings
from rulec.workers import in_parallel


class NumberTeacher:
    """The mean of a forest, which follows deep interactions, and of boosted trees, which add up trends."""

    def __init__(self, sample: Sample, rng: np.random.Generator, jobs: int) -> None:
        settings, by_row = config.Regression, sample.binned.by_row
        shape = TreeSettings(
            min_leaf=1 + len(sample) // settings.rows_per_teacher_leaf,
            features=math.ceil(len(sample.binned.features) / 2),
        )

        def grow(seed: int) -> tuple[BinnedTree, NDArray[np.intp]]:
            own_rng = np.random.default_rng(seed)
            times, unseen = out_of_bag(own_rng.poisson(size=len(sample)), sample.groups, own_rng)
            return grow_tree(sample, shape, times=times if times.any() else None, seed=seed), unseen

        grown = in_parallel(grow, seeds(rng, settings.teacher_trees), jobs)
        self.trees = [tree for tree, _ in grown]
        self._means = [leaf_answers(tree, sample, sample.weights) for tree in self.trees]
        self._booster = Booster(sample, rng, log_loss=False)
        totals, votes = np.zeros((2, len(sample)))
        for (tree, unseen), means in zip(grown, self._means, strict=True):
            totals[unseen] += means[tree.leaves(by_row[unseen])]
            votes[unseen] += 1
        forest_loss = float(np.average((totals / np.maximum(votes, 1) - sample.numbers) ** 2, weights=sample.weights))
        # The better one's mean squared error on rows that it did not see.
        self.loss = min(forest_loss, self._booster.loss)

    def predict(self, by_row: Codes) -> NDArray[np.float64]:
        forest = np.mean(
            [means[tree.leaves(by_row)] for tree, means in zip(self.trees, self._means, strict=True)], axis=0
        )
        return np.asarray((forest + self._booster.predict(by_row)) / 2)
