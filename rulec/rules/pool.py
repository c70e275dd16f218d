"""Candidate rules: every node of many trees, each pruned on the rows that its tree did not see."""

import math

import numpy as np

from rulec.rules.bintests import MOST_LISTED, Candidate
from rulec.rules.paths import paths_of
from rulec.rules.pruning import prune_rules
from rulec.train.grower import grow_tree
from rulec.train.sample import Sample
from rulec.train.splitting import Growth
from rulec.train.workers import in_parallel, seeds

_MAX_DEPTH = 14
# Candidates are only starting points for tuning, so a tree needs no more rows than this, nor its pruning.
_MOST_ROWS = 20_000


def grow_pool(
    sample: Sample, trees: int, most_leaves: int, criterion: int, rng: np.random.Generator, jobs: int
) -> list[Candidate]:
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
