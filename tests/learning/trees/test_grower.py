"""The compiled grower against a search of every split."""

import math
from itertools import combinations

import numpy as np
import pytest

from rulec.ir.trees import LEAF
from rulec.learning.rules.paths import paths_of
from rulec.learning.trees.criteria import GAIN, GAIN_RATIO, GINI
from rulec.learning.trees.grower import grow_tree
from rulec.learning.trees.splitting import TreeSettings
from tests.samples import mixed_table, numbers, passes, sample_of, texts


def impurity(labels, weights, criterion):
    shares = [share for share in np.bincount(labels, weights) / weights.sum() if share]
    return 1 - sum(share**2 for share in shares) if criterion == GINI else -sum(s * math.log2(s) for s in shares)


def best_on_feature(column, ordered, labels, weights, criterion):
    """The highest gain of any split, and its split information."""
    values = sorted(set(column.tolist()) - {0})
    sizes = range(len(values))
    subsets = [values[:size] for size in sizes] if ordered else [s for n in sizes for s in combinations(values, n)]
    results = [(0.0, 1.0)]
    for left in (np.isin(column, [*subset, *missing]) for subset in subsets for missing in ([], [0])):
        if left.any() and not left.all():
            after = sum(
                weights[side].sum() * impurity(labels[side], weights[side], criterion) for side in (left, ~left)
            )
            gain = impurity(labels, weights, criterion) - after / weights.sum()
            results.append((gain, impurity(left.astype(int), weights, GAIN)))
    return max(results)


@pytest.mark.parametrize("criterion", [GAIN, GAIN_RATIO, GINI])
@pytest.mark.parametrize("seed", range(3))
def test_every_node_takes_the_best_split(seed, criterion):
    sample = sample_of(*mixed_table(seed, classes=2), weights=np.random.default_rng(seed).uniform(0.5, 2, 300))
    tree = grow_tree(sample, TreeSettings(criterion, max_depth=3))
    inner = tree.nodes[tree.nodes["feature"] != LEAF]
    assert len(inner) >= 3
    for node in inner:
        part = sample.take(tree.rows[node["start"] : node["end"]])
        columns = zip(part.binned.codes, part.binned.ordered, strict=True)
        found = [best_on_feature(*column, part.labels, part.weights, criterion) for column in columns]
        expected = max(gain for gain, _ in found)
        if criterion == GAIN_RATIO:
            average = np.mean([gain for gain, _ in found if gain > 1e-9])
            expected = max(gain / information for gain, information in found if gain >= average - 1e-9)
        assert node["score"] == pytest.approx(expected)


def test_categories_are_grouped_for_many_classes():
    codes = np.tile(np.arange(12), 10)
    sample = sample_of({"x": texts(codes)}, codes % 4)
    tree = grow_tree(sample, TreeSettings())
    assert np.count_nonzero(tree.nodes["feature"] == LEAF) == 4
    assert tree.labels(np.ascontiguousarray(sample.binned.codes.T)).tolist() == sample.labels.tolist()


@pytest.mark.parametrize("label_of_missing", [0, 1])
def test_missing_values_join_the_branch_that_they_resemble(label_of_missing):
    sample = sample_of({"x": numbers([1, 2, 3, 4, np.nan, np.nan])}, [0, 0, 1, 1, label_of_missing, label_of_missing])
    root, _, _ = grow_tree(sample, TreeSettings()).nodes
    assert (root["cut"], root["missing_left"]) == (2, label_of_missing == 0)


@pytest.mark.parametrize("settings", [TreeSettings(min_leaf=4), TreeSettings(GINI, 3, features=2, random_cuts=True)])
def test_paths_hold_exactly_the_rows_of_their_leaves(settings):
    sample = sample_of(*mixed_table(5))
    tree = grow_tree(sample, settings)
    reached = tree.leaves(np.ascontiguousarray(sample.binned.codes.T))
    leaves = np.flatnonzero(tree.nodes["feature"] == LEAF)
    for leaf, (path, label) in zip(leaves, paths_of(tree, sample.binned.features, inner=False), strict=True):
        rows = passes(path, sample.binned.codes)
        assert rows.tolist() == (reached == leaf).tolist()
        assert rows.sum() >= settings.min_leaf
        assert label == np.bincount(sample.labels[rows]).argmax()


def test_threads_do_not_change_the_tree():
    sample = sample_of(*mixed_table(1, rows=40_000))
    one, three = (grow_tree(sample, TreeSettings(features=2), seed=7, jobs=jobs) for jobs in (1, 3))
    assert len(one.nodes) > 1000
    assert np.array_equal(one.nodes, three.nodes)
