"""Grows a tree a node at a time, for options under which a split does not simply part the rows in two."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.ir.trees import LEAF
from rulec.jit import kernel
from rulec.train.binning import MAX_BINS, MISSING_BIN, Codes
from rulec.train.choosing import Scratch, choose_feature, gather, new_scratch
from rulec.train.sample import Sample
from rulec.train.splitting import FRACTIONAL, Growth, Histogram, new_histogram
from rulec.train.toolbox import Toolbox, new_toolbox
from rulec.train.tree import BY_CATEGORY, NODE, BinnedTree

# A row that has been shared out this thinly no longer bears on any split.
_LEAST_FRACTION = 1e-4


class _Branch(NamedTuple):
    rows: NDArray[np.int32]
    fractions: NDArray[np.float64]


def grow_by_node(
    sample: Sample,
    values: NDArray[np.float64] | None,
    weights: NDArray[np.float64],
    growth: Growth,
    seed: int,
    prices: NDArray[np.float64] | None,
) -> BinnedTree:
    binned, classes = sample.binned, max(sample.class_count, 2)
    bins, features = int(binned.bins.max(initial=MAX_BINS)), len(binned.features)
    work, scratch = new_histogram(len(sample), classes, bins, np.float64), new_scratch(features, classes)
    tools = new_toolbox(len(sample), classes, bins, np.ones(features) if prices is None else prices)
    work.random_state[0] = seed
    own_weights = weights.copy()

    def split(branch: _Branch, depth: int) -> tuple[NDArray[Any], list[_Branch]]:
        """The chain of tests and the branches that they lead to, or a leaf."""
        rows, node = branch.rows, np.zeros(1, NODE)
        tools.fractions[rows], own_weights[rows] = branch.fractions, weights[rows] * branch.fractions
        may_split = depth < growth.max_depth and bool(branch.fractions.sum() >= 2 * growth.min_leaf)
        data = (binned.codes, binned.ordered, sample.labels, values, own_weights)
        feature = _search(*data, rows, node, may_split, growth, work, scratch, tools)
        node["feature"], node["depth"] = feature, depth
        if feature == LEAF:
            return node, [branch]
        codes, branch_of = binned.codes[feature, rows], tools.branch_of[feature]
        chain = _chain(node, scratch.splits[feature], np.unique(codes), branch_of, binned.ordered[feature], growth)
        shared = (codes == MISSING_BIN) & (growth.missing == FRACTIONAL)
        return chain, _share_out(branch, branch_of[codes], shared, own_weights[rows], len(chain) + 1)

    first = np.flatnonzero(weights > 0).astype(np.int32)
    made: list[NDArray[Any]] = []
    leaves: list[_Branch] = []
    placed = 0
    # Each entry: the parent that awaits a right child, the depth, what is left of a chain, and its branches.
    pending = [(-1, 0, np.zeros(0, NODE), [_Branch(first, np.ones(len(first)))])]
    while pending:
        parent, depth, chain, branches = pending.pop()
        if not len(chain):
            chain, branches = split(branches[0], depth)
        if parent >= 0:
            made[parent]["right"] = len(made)
        made.append(chain[:1])
        chain["start"][0] = placed
        if len(branches) == 1:
            leaves += branches
            chain["end"] = placed = placed + len(branches[0].rows)
        else:
            chain["left"][0] = len(made)
            pending += [(len(made) - 1, depth + (len(chain) == 1), chain[1:], branches[1:])]
            pending += [(-1, depth + 1, chain[:0], branches[:1])]
    nodes = np.frombuffer(bytearray(b"".join(node.tobytes() for node in made)), NODE)
    for inner in np.flatnonzero(nodes["feature"] != LEAF)[::-1]:
        nodes["end"][inner] = nodes["end"][nodes["right"][inner]]
    return BinnedTree(nodes, *map(np.concatenate, zip(*leaves, strict=True)))


def _chain(
    node: NDArray[Any], split: Any, present: Codes, branch_of: NDArray[np.uint8], ordered: bool, growth: Growth
) -> NDArray[Any]:
    """A node for each branch but the last, which takes whatever is left."""
    present = present[present != MISSING_BIN].astype(np.int64)
    branches = branch_of[present]
    chain = node.repeat(branches.max())
    chain["joined"][1:], chain["score"][0], chain["gain"][0] = True, split["score"], split["gain"]
    chain["missing_left"] = np.arange(len(chain)) == branch_of[MISSING_BIN]
    if not growth.multiway:
        chain["cut"], chain["members"] = split["cut"], split["members"]
    elif branches.min() == 0 and ordered:
        ends = np.flatnonzero(branches[1:] != branches[:-1])
        chain["cut"] = (present[ends] + present[ends + 1] - 1) // 2
    elif branches.min() == 0:
        named = present[branches < len(chain)]
        chain["cut"], chain["members"][branch_of[named], named >> 3] = BY_CATEGORY, 1 << (named & 7)
    return chain


def _share_out(
    node: _Branch, taken: NDArray[np.uint8], shared: NDArray[np.bool_], weights: NDArray[np.float64], count: int
) -> list[_Branch]:
    """Each row goes down the branch that it has `taken`, or is `shared` among all in proportion to their weights."""
    proportions = np.bincount(taken, weights * ~shared, count)
    branches = []
    for branch, proportion in enumerate(proportions / proportions.sum()):
        fractions = node.fractions * np.where(shared, proportion, taken == branch)
        kept = fractions >= _LEAST_FRACTION
        branches.append(_Branch(node.rows[kept], fractions[kept]))
    return branches


@kernel
def _search(
    codes: Codes,
    ordered: NDArray[np.bool_],
    labels: NDArray[np.int32],
    values: NDArray[np.float64] | None,
    weights: NDArray[np.float64],
    rows: NDArray[np.int32],
    node: NDArray[Any],
    may_split: bool,
    growth: Growth,
    work: Histogram,
    scratch: Scratch,
    tools: Toolbox,
) -> int:
    classes = gather(rows, labels, values, weights, node[0], work, scratch)
    if classes < 2 or not may_split:
        return LEAF
    return choose_feature(codes, ordered, rows, values, classes, growth, work, scratch, tools)
