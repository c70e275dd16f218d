"""Grows a decision tree on binned rows."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.train.binning import Codes
from rulec.train.criteria import GAIN_RATIO, impurity_after
from rulec.train.jit import kernel, step
from rulec.train.sample import Sample
from rulec.train.splitting import Growth, Histogram, best_split, draw, new_histogram, score_of
from rulec.train.tree import BY_CATEGORY, LEAF, NODE, BinnedTree, goes_left
from rulec.train.workers import in_parallel

# A subtree of fewer rows is not worth sharing among threads.
_SHARED_ROWS = 8_192


class _Scratch(NamedTuple):
    # Each feature's best split of the node in hand, and its gain.
    splits: NDArray[Any]
    gains: NDArray[np.float64]
    features: NDArray[np.int64]
    # Each class's number among those present in the node, or -1, and the way back.
    number_of: NDArray[np.int64]
    class_of: NDArray[np.int64]
    pending: NDArray[np.int64]


def grow_tree(
    sample: Sample, growth: Growth, *, times: NDArray[Any] | None = None, seed: int = 0, jobs: int = 1
) -> BinnedTree:
    """Grow a tree. `times` says how much each row counts, as in a bootstrap sample."""
    weights = sample.weights if times is None else sample.weights * times
    rows = np.flatnonzero(weights > 0).astype(np.int32)
    # Every subtree owns enough slots for its rows, so threads share no counter and any number gives one tree.
    nodes = np.zeros(2 * max(len(rows) // growth.min_leaf, 1), NODE)
    nodes["end"][0] = len(rows)
    features, classes = len(sample.binned.features), sample.class_count

    def grow(root: int) -> list[int]:
        size = int(nodes["end"][root] - nodes["start"][root])
        one_split = jobs > 1 and size > max(_SHARED_ROWS, len(rows) // (8 * jobs))
        scratch = _Scratch(
            np.zeros(features, NODE),
            np.zeros(features),
            np.arange(features),
            np.full(classes, -1),
            np.zeros(classes, np.int64),
            np.zeros(growth.max_depth + 2, np.int64),
        )
        data = (sample.binned.codes, sample.binned.ordered, sample.labels, weights)
        _grow(*data, rows, nodes, root, one_split, seed, growth, new_histogram(size, classes), scratch)
        split = one_split and nodes["feature"][root] != LEAF
        return [int(nodes["left"][root]), int(nodes["right"][root])] if split else []

    frontier = [0]
    while frontier:
        frontier = [child for children in in_parallel(grow, frontier, jobs) for child in children]
    return BinnedTree(_compact(nodes), rows)


def _compact(nodes: NDArray[Any]) -> NDArray[Any]:
    used = nodes["end"] > 0
    used[0] = True
    position = np.cumsum(used) - 1
    kept = nodes.take(np.flatnonzero(used))
    kept["left"], kept["right"] = position[kept["left"]], position[kept["right"]]
    return kept


@kernel
def _grow(
    codes: Codes,
    ordered: NDArray[np.bool_],
    labels: NDArray[np.int32],
    weights: NDArray[np.float64],
    rows: NDArray[np.int32],
    nodes: NDArray[Any],
    root: int,
    one_split: bool,
    seed: int,
    growth: Growth,
    work: Histogram,
    scratch: _Scratch,
) -> None:
    pending = scratch.pending
    pending[0], waiting = root, 1
    while waiting:
        waiting -= 1
        slot = pending[waiting]
        node = nodes[slot]
        own = rows[node.start : node.end]
        node.feature = LEAF
        classes = _gather(own, labels, weights, node, work, scratch)
        if classes < 2 or len(own) < 2 * growth.min_leaf or node.depth >= growth.max_depth:
            continue
        mixed = np.uint64(seed + slot) * np.uint64(0x9E3779B97F4A7C15)
        work.random_state[0] = (mixed ^ (mixed >> np.uint64(32))) + np.uint64(seed)
        feature = _choose_feature(codes, ordered, own, classes, growth, work, scratch)
        if feature == LEAF:
            continue
        split = scratch.splits[feature]
        node.feature, node.cut, node.missing_left, node.score = feature, split.cut, split.missing_left, split.score
        for byte in range(len(split.members)):
            node.members[byte] = split.members[byte] if split.cut == BY_CATEGORY else 0
        left_rows = _partition(codes[feature], own, node, work.labels)
        node.left, node.right = slot + 1, slot + 2 * (left_rows // growth.min_leaf)
        left, right = nodes[node.left], nodes[node.right]
        left.start, left.end, right.start, right.end = (
            node.start,
            node.start + left_rows,
            node.start + left_rows,
            node.end,
        )
        left.depth = right.depth = node.depth + 1
        if not one_split:
            pending[waiting], pending[waiting + 1] = node.right, node.left
            waiting += 2


@step
def _gather(
    rows: NDArray[np.int32],
    labels: NDArray[np.int32],
    weights: NDArray[np.float64],
    node: Any,
    work: Histogram,
    scratch: _Scratch,
) -> int:
    """Line up the node's labels and weights, label it, and count its classes. Deep nodes have few of them."""
    number_of, class_of, whole = scratch.number_of, scratch.class_of, work.whole
    own_labels, own_weights = work.labels, work.weights
    classes = 0
    for at in range(len(rows)):
        label = labels[rows[at]]
        if number_of[label] < 0:
            number_of[label], class_of[classes], whole[classes] = classes, label, 0.0
            classes += 1
        own_labels[at], own_weights[at] = number_of[label], weights[rows[at]]
        whole[number_of[label]] += own_weights[at]
    most = 0.0
    for number in range(classes):
        number_of[class_of[number]] = -1
        if whole[number] > most or (whole[number] == most and class_of[number] < node.label):
            most, node.label = whole[number], class_of[number]
    return classes


@step
def _choose_feature(
    codes: Codes,
    ordered: NDArray[np.bool_],
    rows: NDArray[np.int32],
    classes: int,
    growth: Growth,
    work: Histogram,
    scratch: _Scratch,
) -> int:
    features, gains, splits = scratch.features, scratch.gains, scratch.splits
    before, weight = impurity_after(work.whole, work.whole, classes, growth.criterion)
    for at in range(len(features)):
        features[at] = at
    tried = usable = gainful = 0
    gain_sum = 0.0
    # A feature that cannot split the rows does not count as one of those drawn.
    while tried < len(features) and (growth.features == 0 or usable < growth.features):
        if growth.features:
            other = tried + draw(work.random_state, len(features) - tried)
            features[tried], features[other] = features[other], features[tried]
        feature = features[tried]
        after, left_weight = best_split(codes[feature], rows, ordered[feature], classes, growth, work, splits[feature])
        gains[feature] = before - after
        tried += 1
        usable += after < math.inf
        if gains[feature] > 1e-9:
            splits[feature].score = score_of(gains[feature], left_weight, weight, growth.criterion)
            gain_sum += gains[feature]
            gainful += 1
    # A lopsided split has almost no split information, so a ratio only counts where the gain is average or better.
    least = gain_sum / gainful * (1 - 1e-9) if growth.criterion == GAIN_RATIO and gainful else 1e-9
    chosen, best = LEAF, 0.0
    for at in range(tried):
        feature = features[at]
        if gains[feature] > least and splits[feature].score > best * (1 + 1e-9):
            chosen, best = feature, splits[feature].score
    return chosen


@step
def _partition(column: Codes, rows: NDArray[np.int32], node: Any, spare: NDArray[np.int32]) -> int:
    """Put the rows that go left first, keeping their order so that columns are still read forwards."""
    left = right = 0
    for at in range(len(rows)):
        row = rows[at]
        rows[left] = spare[right] = row
        side = goes_left(node, column[np.uint32(row)])
        left += side
        right += 1 - side
    for at in range(right):
        rows[left + at] = spare[at]
    return left
