"""The options of a tree, with their defaults, as the grower and the pruners take them."""

import math

import numpy as np

from rulec.pipeline.lesson import Lesson
from rulec.pipeline.options import LearnOptions
from rulec.rules.bintests import MOST_LISTED
from rulec.train.binning import MAX_BINS
from rulec.train.criteria import CRITERIA
from rulec.train.grower import grow_tree
from rulec.train.pruning import prune_pessimistic, prune_reduced_error
from rulec.train.sample import Sample
from rulec.train.splitting import MISSING_METHODS, Growth
from rulec.train.tree import BinnedTree

# Leaves grow with the table so that a tree never has many more than this, which bounds its pruning or its file.
_MOST_LEAVES, _MOST_LEAVES_IN_ENSEMBLE = 10_000, 25_000
_MIN_LEAF, _MIN_REGRESSION_LEAF = 2, 3
_DEEPEST = 10_000


def criterion_of(options: LearnOptions) -> str:
    if options.criterion:
        return options.criterion
    if options.feature_costs:
        return "gain-per-cost"
    return "gain-ratio" if options.learner in ("tree", "classic") else "gini"


def most_cuts(options: LearnOptions, rows: int) -> int:
    return rows if options.bins == "all" else min(options.bins - 1, rows) if options.bins else MAX_BINS - 2


def growth_of(options: LearnOptions, sample: Sample) -> Growth:
    single, criterion = options.model in ("rules", "tree"), criterion_of(options)
    smallest = 1 if not single else _MIN_LEAF if sample.values is None else _MIN_REGRESSION_LEAF
    most_leaves = _MOST_LEAVES if single else _MOST_LEAVES_IN_ENSEMBLE
    drawn = options.features_per_split or math.ceil(math.sqrt(len(sample.binned.features)))
    return Growth(
        criterion=CRITERIA[criterion],
        min_leaf=options.min_leaf or max(smallest, len(sample) // most_leaves),
        max_depth=options.max_depth or _DEEPEST,
        features=drawn if options.model == "forest" else 0,
        # Part of C4.5's gain ratio. The other criteria stay as the textbooks have them.
        charge_choice=criterion == "gain-ratio" and sample.values is None,
        most_listed=MOST_LISTED if options.model == "rules" else MAX_BINS,
        min_gain=options.min_gain or 0.0,
        multiway=options.splits == "multiway",
        missing=MISSING_METHODS[options.missing or "learned"],
        cost_exponent=1.0 if options.cost_exponent is None else options.cost_exponent,
    )


def pruned_tree(
    lesson: Lesson, options: LearnOptions, growing: Sample, validation: Sample | None, jobs: int
) -> BinnedTree:
    """Reduced-error pruning falls back on the pessimistic kind where there were too few rows to hold any out."""
    prices = np.array(list(lesson.feature_costs.values())) if lesson.feature_costs else None
    tree = grow_tree(growing, growth_of(options, growing), jobs=jobs, prices=prices)
    # The classic method prunes its rules instead. A regression's have too little to go on without a pruned tree.
    by_rules = options.model == "rules" and growing.values is None
    prune = options.prune or ("none" if by_rules else "reduced-error")
    if prune == "reduced-error" and validation is not None:
        return prune_reduced_error(tree, growing, validation)
    return tree if prune == "none" else prune_pessimistic(tree, growing)
