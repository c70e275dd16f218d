"""Gradient-boosted trees for a probability or a number, stopped early on held-out rows."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rulec.learning import config
from rulec.learning.binning import Codes
from rulec.learning.sample import Sample, at_most_rows
from rulec.learning.sampling import seeds, stratified_share
from rulec.learning.trees.binned_tree import BinnedTree
from rulec.learning.trees.grower import grow_tree
from rulec.learning.trees.splitting import TreeSettings
from rulec.metrics.ranking import log_losses


class Booster:
    def __init__(self, sample: Sample, rng: np.random.Generator, *, log_loss: bool) -> None:
        """The sample's `values` are the targets: probabilities under log loss, and otherwise any numbers."""
        settings, self._log_loss = config.Boosting, log_loss
        mean = float(np.average(sample.numbers, weights=sample.weights))
        self._start = math.log(mean / (1 - mean)) if log_loss else mean
        self.trees: list[BinnedTree] = []
        self._leaf_values: list[NDArray[np.float64]] = []
        held = stratified_share(sample.labels, settings.stopping_share, rng, sample.groups)
        by_row, scores, targets = sample.binned.by_row, np.full(len(sample), self._start), sample.numbers
        drawn = math.ceil(settings.feature_share * len(sample.binned.features))
        min_leaf = min(settings.min_leaf, len(sample) // 50 + 1)
        shape = TreeSettings(
            min_leaf=min_leaf, max_depth=settings.max_depth, features=drawn, most_listed=config.Length.max_listed
        )
        share = min(settings.row_share, settings.max_rows_per_tree / len(sample))
        least, best, held_rows = math.inf, 0, np.flatnonzero(held if held.any() else ~held)
        for seed in seeds(rng, settings.max_trees):
            predicted = self._link(scores)
            if (
                loss := float(self._loss(targets[held_rows], predicted[held_rows]) @ sample.weights[held_rows])
            ) < least:
                least, best = loss, len(self.trees)
            elif len(self.trees) >= best + settings.patience:
                break
            residuals, times = targets - predicted, ~held & (rng.random(len(sample), np.float32) < share)
            if not times.any():
                continue
            tree = grow_tree(replace(sample, values=residuals), shape, times=times, seed=seed)
            # A Newton step in each leaf, on all the rows that are not held out.
            leaves, weights = tree.leaves(by_row), sample.weights * ~held
            curvature = weights * predicted * (1 - predicted) if log_loss else weights
            sums = (np.bincount(leaves, each, len(tree.nodes)) for each in (weights * residuals, curvature))
            self.trees.append(tree)
            self._leaf_values.append(settings.learning_rate * next(sums) / (next(sums) + settings.l2))
            scores += self._leaf_values[-1][leaves]
        del self.trees[best:], self._leaf_values[best:]
        # The mean on the held-out rows.
        self.loss = least / float(sample.weights[held_rows].sum())

    def predict(self, by_row: Codes) -> NDArray[np.float64]:
        scores = np.full(len(by_row), self._start)
        for tree, values in zip(self.trees, self._leaf_values, strict=True):
            scores += values[tree.leaves(by_row)]
        return self._link(scores)

    def _link(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(1 / (1 + np.exp(-scores))) if self._log_loss else scores

    def _loss(self, targets: NDArray[np.float64], predicted: NDArray[np.float64]) -> NDArray[np.float64]:
        if not self._log_loss:
            return (targets - predicted) ** 2
        return targets * log_losses(np.array(True), predicted) + (1 - targets) * log_losses(np.array(False), predicted)


def risk_teacher(sample: Sample, rng: np.random.Generator) -> Booster:
    return Booster(at_most_rows(sample, config.Boosting.max_rows, sample.numbers, rng), rng, log_loss=True)


def base_log_loss(sample: Sample) -> float:
    """Of giving every row the overall rate."""
    rate = float(np.average(sample.numbers, weights=sample.weights))
    return -float(sample.weights.sum()) * (rate * math.log(rate) + (1 - rate) * math.log(1 - rate))
