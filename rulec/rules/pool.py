"""Candidate rules: every node of many trees, each pruned on the rows that its tree did not see."""

import math
from dataclasses import replace

import numpy as np

from rulec.rules.bintests import MOST_LISTED, Candidate
from rulec.rules.paths import paths_of
from rulec.rules.pruning import prune_rules
from rulec.train.grower import grow_tree
from rulec.train.sample import Sample, seeds
from rulec.train.splitting import Growth
from rulec.workers import in_parallel

_MAX_DEPTH = 14
# Candidates are only starting points for tuning, so a tree needs no more rows than this, nor its pruning.
_MOST_ROWS = 20_000
# Where the classes besides the commonest have a smaller share than this, a tree's rows would hardly show them.
_FEWEST_OTHERS = 0.05


def grow_pool(
    sample: Sample, trees: int, most_leaves: int, criterion: int, rng: np.random.Generator, jobs: int
) -> list[Candidate]:
    sample = _without_surplus(sample, rng)
    draws = min(len(sample), _MOST_ROWS)
    features = math.ceil(len(sample.binned.features) / 2)
    growth = Growth(criterion, max(2, draws // (2 * most_leaves)), _MAX_DEPTH, features, most_listed=MOST_LISTED)

    def rules_of_tree(seed: int) -> list[Candidate]:
        own_rng = np.random.default_rng(seed)
        times = np.bincount(own_rng.integers(len(sample), size=draws), minlength=len(sample))
        tree = grow_tree(sample, growth, times=times, seed=seed)
        unseen = np.flatnonzero(times == 0)
        if len(unseen) > draws:
            unseen = np.sort(own_rng.choice(unseen, draws, replace=False))
        return prune_rules(list(paths_of(tree, sample.binned.features, inner=True)), sample.take(unseen))

    return [rule for rules in in_parallel(rules_of_tree, seeds(rng, trees), jobs) for rule in rules]


def _without_surplus(sample: Sample, rng: np.random.Generator) -> Sample:
    """Thin out a class that swamps a large table. Its remaining rows make up part of the weight."""
    counts = np.bincount(sample.labels)
    others = len(sample) - counts.max()
    wanted = max(others / _FEWEST_OTHERS, _MOST_ROWS) - others
    if wanted >= counts.max():
        return sample
    common, kept = sample.labels == counts.argmax(), wanted / counts.max()
    weighted = replace(sample, weights=np.where(common, sample.weights / np.sqrt(kept), sample.weights))
    return weighted.take(~common | (rng.random(len(sample)) < kept))
