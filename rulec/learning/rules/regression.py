"""Regression lists: a pruned tree's leaves, by rising error, less the tests that their order makes needless."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rulec.ir.rules import Outcome, RuleList
from rulec.ir.schema import Schema
from rulec.ir.trees import LEAF
from rulec.learning import config
from rulec.learning.binning import Binned, Feature
from rulec.learning.options import SizeLimits
from rulec.learning.rules.bin_tests import comparisons, merge
from rulec.learning.rules.bitsets import Bits, bit_planes, first_rows, rows_passing
from rulec.learning.rules.paths import Path, node_paths
from rulec.learning.rules.to_rule_list import build_rule_list
from rulec.learning.sample import Sample
from rulec.learning.sampling import seeds
from rulec.learning.teacher.augmentation import Oracle
from rulec.learning.teacher.synthetic import blend_rows
from rulec.learning.trees.binned_tree import BinnedTree
from rulec.learning.trees.forest import leaf_answers
from rulec.learning.trees.grower import grow_tree
from rulec.learning.trees.node_totals import grown_totals, readable, routed_totals
from rulec.learning.trees.splitting import TreeSettings
from rulec.learning.trees.tree_pruning import cut_back, prune_by_loss
from rulec.metrics.losses import rmse
from rulec.progress import report_stage
from rulec.workers import in_parallel


def search_regression(
    sample: Sample,
    header: Schema,
    limits: SizeLimits,
    rng: np.random.Generator,
    jobs: int,
    oracle: Oracle | None = None,
) -> RuleList:
    augmented = sample
    if len(sample) <= config.Regimes.max_taught and sample.binned.features:
        report_stage("Training the teacher")
        augmented = sample.followed_by(_synthetic(sample, rng, jobs, oracle))
    report_stage("Growing a tree and pruning its rules")
    # No leaf stands for fewer than two real rows.
    min_leaf = max(2 * len(augmented) // len(sample), len(augmented) // config.Regression.max_leaves)
    tree = grow_tree(augmented, TreeSettings(min_leaf=min_leaf, most_listed=config.Length.max_listed), jobs=jobs)
    if limits.max_conditions:
        tree = cut_back(tree, _too_long_below(tree, sample.binned.features, limits.max_conditions))
    totals = grown_totals(tree, augmented)
    losses = totals.losses(totals.answers())
    price = limits.simplicity * config.Regression.rule_price * losses[0]
    tree = prune_by_loss(tree, losses + price)
    if limits.max_rules:
        tree = _with_most_leaves(tree, limits.max_rules + 1)
    return regression_list(tree, sample, header, augmented, config.Regression.test_price * price)


def regression_list(
    tree: BinnedTree, real: Sample, header: Schema, augmented: Sample | None = None, test_price: float = 0.0
) -> RuleList:
    """The `augmented` rows give the numbers and judge the tests. The first, the `real` ones, give the errors."""
    augmented = augmented or real
    assert augmented.values is not None and real.values is not None
    values, weights, features = augmented.values, augmented.weights, real.binned.features
    means, reached = routed_totals(tree, augmented).answers(), tree.leaves(augmented.binned.by_row)
    leaves = np.unique(reached[weights > 0] if weights.any() else reached)
    errors = _estimated_errors(real, reached[: len(real)], means)
    # The most ordinary leaf is the default, since rows with an unforeseen missing value end there too.
    default = leaves[np.abs(means[leaves] - means[0]).argmin()]
    order = [*(leaf for leaf in leaves[np.argsort(errors[leaves], kind="stable")] if leaf != default), default]
    paths, planes = dict(node_paths(tree, features)), bit_planes(augmented.binned.codes)
    undecided = first_rows(len(augmented))
    deciders, kept = np.full(len(augmented), default), {}
    current = means[reached]
    for leaf in order[:-1]:
        added_loss = weights * ((values - means[leaf]) ** 2 - (values - current) ** 2)
        tests, decided = _shortened(paths[leaf], rows_passing(paths[leaf], planes), undecided, added_loss, test_price)
        if (_rows_in(decided) < len(real)).any():
            kept[leaf], deciders[_rows_in(decided)], undecided = merge(tests), leaf, undecided ^ decided
    # Dropped tests have moved some rows, so the numbers are taken again.
    totals, sizes = (np.bincount(deciders, each, len(means)) for each in (weights * values, weights))
    means = np.where(sizes > 0, totals / np.where(sizes > 0, sizes, 1), means)
    errors, spread = _estimated_errors(real, deciders[: len(real)], means), float(real.values.std())
    # The order was fixed by the first estimates. No rule is promised a smaller error than one before it.
    errors[list(kept)] = np.maximum.accumulate(errors[list(kept)])
    *outcomes, otherwise = (
        Outcome(label=readable(float(means[leaf]), spread), rmse=float(f"{rmse(errors[leaf], 1):.3g}"))
        for leaf in (*kept, default)
    )
    return build_rule_list(list(zip(kept.values(), outcomes, strict=True)), otherwise, features, header)


def _synthetic(sample: Sample, rng: np.random.Generator, jobs: int, oracle: Oracle | None) -> Sample:
    settings = TreeSettings(
        min_leaf=1 + len(sample) // config.Regression.rows_per_teacher_leaf,
        features=math.ceil(len(sample.binned.features) / 2),
    )

    def grow(seed: int) -> BinnedTree:
        return grow_tree(sample, settings, times=np.random.default_rng(seed).poisson(size=len(sample)), seed=seed)

    trees = in_parallel(grow, seeds(rng, config.Regression.teacher_trees), jobs)
    trees = [tree for tree in trees if len(tree.rows)] or [grow_tree(sample, settings)]
    count = max(config.Regression.min_synthetic_rows, config.Regression.synthetic_per_real_row * len(sample))
    parents = rng.permutation(np.arange(count) % len(sample))
    blended = blend_rows(sample.binned, parents, trees, rng)
    if oracle:
        values = oracle(blended)
    else:
        values = np.mean([leaf_answers(tree, sample, sample.weights)[tree.leaves(blended)] for tree in trees], axis=0)
    weights = sample.weights[parents] * config.Regression.teacher_weight * len(sample) / count
    binned = Binned(sample.binned.features, np.ascontiguousarray(blended.T))
    return replace(sample, binned=binned, labels=sample.labels[parents], weights=weights, values=values)


def _too_long_below(tree: BinnedTree, features: Sequence[Feature], most: int) -> NDArray[np.bool_]:
    """The nodes that have a child whose rule would make more than `most` comparisons."""
    sizes = np.zeros(len(tree.nodes), np.int64)
    for node, path in node_paths(tree, features):
        sizes[node] = sum(comparisons(test, features) for test in merge(path))
    return np.asarray(np.maximum(sizes[tree.nodes["left"]], sizes[tree.nodes["right"]]) > most)


def _with_most_leaves(tree: BinnedTree, most: int) -> BinnedTree:
    """Keep the splits that a search for the largest gain reaches first."""
    nodes, ends = tree.nodes, np.ones(len(tree.nodes), np.bool_)
    frontier = [(0.0, 0)] if nodes["feature"][0] != LEAF else []
    for _ in range(min(most - 1, len(nodes) // 2)):
        _, node = heapq.heappop(frontier)
        ends[node] = False
        for child in (nodes["left"][node], nodes["right"][node]):
            if nodes["feature"][child] != LEAF:
                heapq.heappush(frontier, (-nodes["gain"][child], child))
    return cut_back(tree, ends)


def _estimated_errors(real: Sample, deciders: NDArray[np.integer], means: NDArray[np.float64]) -> NDArray[np.float64]:
    """By node, the mean squared error to expect. Each mean costs two rows: one to fit, one to predict."""
    assert real.values is not None
    squares = np.bincount(deciders, real.weights * (real.values - means[deciders]) ** 2, len(means))
    rows = np.bincount(deciders, real.weights, len(means))
    usual = squares.sum() / max(rows.sum() - np.count_nonzero(rows), 1)
    return np.asarray(
        (squares + config.Regression.prior_rows * usual) / (np.maximum(rows - 2, 0) + config.Regression.prior_rows)
    )


def _shortened(
    path: Path, passing: Bits, undecided: Bits, added_loss: NDArray[np.float64], price: float
) -> tuple[Path, Bits]:
    """Drop tests while the rows that this takes from later rules lose less than the price. Also the rows decided."""
    kept = list(range(len(path)))

    def loss_without(test: int) -> float:
        others = np.bitwise_and.reduce(passing[[other for other in kept if other != test]])
        return float(added_loss[_rows_in(others & undecided & ~passing[test])].sum())

    while len(kept) > 1:
        least, weakest = min((loss_without(test), -test) for test in kept)
        if least > price:
            break
        kept.remove(-weakest)
    return tuple(path[test] for test in kept), np.bitwise_and.reduce(passing[kept]) & undecided


def _rows_in(bits: Bits) -> NDArray[np.intp]:
    return np.flatnonzero(np.unpackbits(bits.view(np.uint8), bitorder="little").view(np.bool_))
