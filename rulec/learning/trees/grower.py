"""Grows a decision tree on binned rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.ir.trees import LEAF
from rulec.jit import kernel, step
from rulec.learning.binning import Codes
from rulec.learning.sample import Sample
from rulec.learning.trees.binned_tree import BY_CATEGORY, NODE, BinnedTree, compacted, goes_left
from rulec.learning.trees.criteria import GINI
from rulec.learning.trees.feature_selection import Scratch, choose_feature, gather, new_scratch
from rulec.learning.trees.general_grower import grow_by_node
from rulec.learning.trees.splitting import LEARNED, Histogram, TreeSettings, new_histogram
from rulec.workers import in_parallel

# A subtree of fewer rows is not worth sharing among threads.
_SHARED_ROWS = 8_192


def grow_tree(
    sample: Sample,
    settings: TreeSettings,
    *,
    times: NDArray[Any] | None = None,
    seed: int = 0,
    jobs: int = 1,
    prices: NDArray[np.float64] | None = None,
) -> BinnedTree:
    """Grow a tree. `times` says how much each row counts, as in a bootstrap sample, and `prices` each feature costs."""
    weights = sample.weights if times is None else sample.weights * times
    values, unit = sample.values, 1.0
    if values is not None:
        # Gains in any unit then fit the nodes' short floats.
        span = float(np.ptp(values)) or 1.0
        values, unit = values / span, span * span or 1.0
        settings = settings._replace(criterion=GINI, min_gain=settings.min_gain / unit)
    in_place = not settings.multiway and settings.missing == LEARNED and prices is None
    if in_place and sample.binned.codes.dtype == np.uint8:
        tree = _grow_in_place(sample, values, weights, settings, seed, jobs)
    else:
        tree = grow_by_node(sample, values, weights, settings, seed, prices)
    tree.nodes["score"] *= unit
    return tree


def _grow_in_place(
    sample: Sample,
    values: NDArray[np.float64] | None,
    weights: NDArray[np.float64],
    settings: TreeSettings,
    seed: int,
    jobs: int,
) -> BinnedTree:
    """Where every split parts the rows in two, one kernel grows a whole subtree."""
    rows = np.flatnonzero(weights > 0).astype(np.int32)
    # Every subtree owns enough slots for its rows, so threads share no counter and any number gives one tree.
    nodes = np.zeros(2 * max(len(rows) // settings.min_leaf, 1), NODE)
    nodes["end"][0] = len(rows)
    features, classes = len(sample.binned.features), max(sample.class_count, 2)

    def grow(root: int) -> list[int]:
        size = int(nodes["end"][root] - nodes["start"][root])
        one_split = jobs > 1 and size > max(_SHARED_ROWS, len(rows) // (8 * jobs))
        pending = np.zeros(min(settings.max_depth, size) + 2, np.int64)
        data = (sample.binned.codes, sample.binned.ordered, sample.labels, values, weights)
        space = (new_histogram(size, classes), new_scratch(features, classes), pending)
        _grow(*data, rows, nodes, root, one_split, seed, settings, *space)
        split = one_split and nodes["feature"][root] != LEAF
        return [int(nodes["left"][root]), int(nodes["right"][root])] if split else []

    frontier = [0]
    while frontier:
        frontier = [child for children in in_parallel(grow, frontier, jobs) for child in children]
    used = nodes["end"] > 0
    used[0] = True
    return BinnedTree(compacted(nodes, used), rows)


@kernel
def _grow(
    codes: Codes,
    ordered: NDArray[np.bool_],
    labels: NDArray[np.int32],
    values: NDArray[np.float64] | None,
    weights: NDArray[np.float64],
    rows: NDArray[np.int32],
    nodes: NDArray[Any],
    root: int,
    one_split: bool,
    seed: int,
    settings: TreeSettings,
    work: Histogram,
    scratch: Scratch,
    pending: NDArray[np.int64],
) -> None:
    pending[0], waiting = root, 1
    while waiting:
        waiting -= 1
        slot = pending[waiting]
        node = nodes[slot]
        own = rows[node.start : node.end]
        node.feature = LEAF
        classes = gather(own, labels, values, weights, node, work, scratch)
        if classes < 2 or len(own) < 2 * settings.min_leaf or node.depth >= settings.max_depth:
            continue
        mixed = np.uint64(seed + slot) * np.uint64(0x9E3779B97F4A7C15)
        work.random_state[0] = (mixed ^ (mixed >> np.uint64(32))) + np.uint64(seed)
        feature = choose_feature(codes, ordered, own, values, classes, settings, work, scratch, None)
        if feature == LEAF:
            continue
        split = scratch.splits[feature]
        node.feature, node.cut, node.missing_left, node.score = feature, split.cut, split.missing_left, split.score
        node.gain = split.gain
        for byte in range(len(split.members)):
            node.members[byte] = split.members[byte] if split.cut == BY_CATEGORY else 0
        left_rows = _partition(codes[feature], own, node, work.labels)
        node.left, node.right = slot + 1, slot + 2 * (left_rows // settings.min_leaf)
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
