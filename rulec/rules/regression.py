"""Regression lists: the leaves that pay for themselves, most exact first, less the tests that their order spares."""

import heapq
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rulec.ir.rules import Outcome, RuleList
from rulec.ir.schema import Schema
from rulec.ir.trees import LEAF
from rulec.rules.bintests import MOST_LISTED, comparisons, merge
from rulec.rules.bitsets import Bits, bit_planes, first_rows, rows_passing
from rulec.rules.paths import Path, node_paths
from rulec.rules.pooled import Goal
from rulec.rules.teaching import Oracle
from rulec.rules.wording import worded_list
from rulec.train.binning import Binned, Feature
from rulec.train.forest import leaf_answers
from rulec.train.grower import grow_tree
from rulec.train.pruning import cut_back, prune_by_loss
from rulec.train.sample import Sample, seeds
from rulec.train.splitting import Growth
from rulec.train.synthetic import blend_rows
from rulec.train.totals import grown_totals, readable, routed_totals
from rulec.train.tree import BinnedTree
from rulec.workers import in_parallel

# Up to this many rows, a forest labels synthetic ones, which together weigh this much for each real one.
_MOST_TAUGHT, _SYNTHETIC_ROWS, _SYNTHETIC_PER_ROW, _TEACHER_WEIGHT = 40_000, 10_000, 2, 2.0
_TEACHER_TREES = 40
# A rule must explain this share of the variance, and a test this share of what a rule must.
_RULE_PRICE, _TEST_PRICE = 0.001, 0.25
# A rule's error is estimated as if it had this many more rows, with the error of the whole list.
_PRIOR_ROWS = 3


def learn_regression(
    sample: Sample,
    header: Schema,
    goal: Goal,
    rng: np.random.Generator,
    jobs: int,
    progress: Callable[[str], None],
    oracle: Oracle | None = None,
) -> RuleList:
    evidence = sample
    if len(sample) <= _MOST_TAUGHT and sample.binned.features:
        progress("Training the teacher")
        evidence = sample.followed_by(_synthetic(sample, rng, jobs, oracle))
    progress("Growing a tree and pruning its rules")
    # No leaf is smaller than two real rows' worth of evidence.
    min_leaf = max(2 * len(evidence) // len(sample), len(evidence) // 2_000)
    tree = grow_tree(evidence, Growth(min_leaf=min_leaf, most_listed=MOST_LISTED), jobs=jobs)
    if goal.max_conditions:
        tree = cut_back(tree, _too_long_below(tree, sample.binned.features, goal.max_conditions))
    totals = grown_totals(tree, evidence)
    losses = totals.losses(totals.answers())
    price = goal.simplicity * _RULE_PRICE * losses[0]
    tree = prune_by_loss(tree, losses + price)
    if goal.max_rules:
        tree = _with_most_leaves(tree, goal.max_rules + 1)
    return regression_list(tree, sample, header, evidence, _TEST_PRICE * price)


def regression_list(
    tree: BinnedTree, real: Sample, header: Schema, evidence: Sample | None = None, test_price: float = 0.0
) -> RuleList:
    """The `evidence` gives the numbers and judges the tests. Its first rows, the `real` ones, give the errors."""
    evidence = evidence or real
    assert evidence.values is not None and real.values is not None
    values, weights, features = evidence.values, evidence.weights, real.binned.features
    means, reached = routed_totals(tree, evidence).answers(), tree.leaves(evidence.binned.by_row)
    leaves = np.unique(reached[weights > 0] if weights.any() else reached)
    errors = _estimated_errors(real, reached[: len(real)], means)
    # The most ordinary leaf is the default, since rows with an unforeseen gap end there too.
    default = leaves[np.abs(means[leaves] - means[0]).argmin()]
    order = [*(leaf for leaf in leaves[np.argsort(errors[leaves], kind="stable")] if leaf != default), default]
    paths, planes = dict(node_paths(tree, features)), bit_planes(evidence.binned.codes)
    undecided = first_rows(len(evidence))
    deciders, kept = np.full(len(evidence), default), {}
    current = means[reached]
    for leaf in order[:-1]:
        harm = weights * ((values - means[leaf]) ** 2 - (values - current) ** 2)
        tests, decided = _shortened(paths[leaf], rows_passing(paths[leaf], planes), undecided, harm, test_price)
        if (_rows_in(decided) < len(real)).any():
            kept[leaf], deciders[_rows_in(decided)], undecided = merge(tests), leaf, undecided ^ decided
    # Dropped tests have moved some rows, so the numbers are taken again.
    totals, sizes = (np.bincount(deciders, each, len(means)) for each in (weights * values, weights))
    means = np.where(sizes > 0, totals / np.where(sizes > 0, sizes, 1), means)
    errors, spread = _estimated_errors(real, deciders[: len(real)], means), float(real.values.std())
    # The order was fixed by the first estimates. No rule is promised a smaller error than one before it.
    errors[list(kept)] = np.maximum.accumulate(errors[list(kept)])
    *outcomes, otherwise = (
        Outcome(label=readable(float(means[leaf]), spread), rmse=float(f"{math.sqrt(errors[leaf]):.3g}"))
        for leaf in (*kept, default)
    )
    return worded_list(list(zip(kept.values(), outcomes, strict=True)), otherwise, features, header)


def _synthetic(sample: Sample, rng: np.random.Generator, jobs: int, oracle: Oracle | None) -> Sample:
    growth = Growth(min_leaf=1 + len(sample) // 5_000, features=math.ceil(len(sample.binned.features) / 2))

    def grow(seed: int) -> BinnedTree:
        return grow_tree(sample, growth, times=np.random.default_rng(seed).poisson(size=len(sample)), seed=seed)

    trees = in_parallel(grow, seeds(rng, _TEACHER_TREES), jobs)
    trees = [tree for tree in trees if len(tree.rows)] or [grow_tree(sample, growth)]
    count = max(_SYNTHETIC_ROWS, _SYNTHETIC_PER_ROW * len(sample))
    parents = rng.permutation(np.arange(count) % len(sample))
    blended = blend_rows(sample.binned, parents, trees, rng)
    if oracle:
        values = oracle(blended)
    else:
        values = np.mean([leaf_answers(tree, sample, sample.weights)[tree.leaves(blended)] for tree in trees], axis=0)
    weights = sample.weights[parents] * _TEACHER_WEIGHT * len(sample) / count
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
    """By node, the mean squared error to expect. Each mean uses up a row, and adds a row's worth of doubt."""
    assert real.values is not None
    squares = np.bincount(deciders, real.weights * (real.values - means[deciders]) ** 2, len(means))
    rows = np.bincount(deciders, real.weights, len(means))
    usual = squares.sum() / max(rows.sum() - np.count_nonzero(rows), 1)
    return np.asarray((squares + _PRIOR_ROWS * usual) / (np.maximum(rows - 2, 0) + _PRIOR_ROWS))


def _shortened(
    path: Path, passing: Bits, undecided: Bits, harm: NDArray[np.float64], price: float
) -> tuple[Path, Bits]:
    """Drop tests while the rows that this takes from later rules lose less than the price. Also the rows decided."""
    kept = list(range(len(path)))

    def harm_without(test: int) -> float:
        others = np.bitwise_and.reduce(passing[[other for other in kept if other != test]])
        return float(harm[_rows_in(others & undecided & ~passing[test])].sum())

    while len(kept) > 1:
        least, weakest = min((harm_without(test), -test) for test in kept)
        if least > price:
            break
        kept.remove(-weakest)
    return tuple(path[test] for test in kept), np.bitwise_and.reduce(passing[kept]) & undecided


def _rows_in(bits: Bits) -> NDArray[np.intp]:
    return np.flatnonzero(np.unpackbits(bits.view(np.uint8), bitorder="little").view(np.bool_))
