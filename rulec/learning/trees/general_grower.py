"""Grows a tree a node at a time, for options under which a split does not simply part the rows in two."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.ir.trees import LEAF
from rulec.jit import kernel
from rulec.learning import config
from rulec.learning.binning import MAX_BINS, MISSING_BIN, Codes
from rulec.learning.sample import Sample
from rulec.learning.trees.binned_tree import BY_CATEGORY, NODE, BinnedTree
from rulec.learning.trees.feature_selection import Scratch, choose_feature, gather, new_scratch
from rulec.learning.trees.general_splitting import BranchScratch, new_branch_scratch
from rulec.learning.trees.splitting import FRACTIONAL, Histogram, TreeSettings, new_histogram


class _Branch(NamedTuple):
    rows: NDArray[np.int32]
    fractions: NDArray[np.float64]


def grow_by_node(
    sample: Sample,
    values: NDArray[np.float64] | None,
    weights: NDArray[np.float64],
    settings: TreeSettings,
    seed: int,
    prices: NDArray[np.float64] | None,
) -> BinnedTree:
    binned, classes = sample.binned, max(sample.class_count, 2)
    bins, features = int(binned.bins.max(initial=MAX_BINS)), len(binned.features)
    work, scratch = new_histogram(len(sample), classes, bins, np.float64), new_scratch(features, classes)
    branching = new_branch_scratch(len(sample), classes, bins, np.ones(features) if prices is None else prices)
    work.random_state[0] = seed
    own_weights = weights.copy()

    def split(branch: _Branch, depth: int) -> tuple[NDArray[Any], list[_Branch]]:
        """The chain of tests and the branches that they lead to, or a leaf."""
        rows, node = branch.rows, np.zeros(1, NODE)
        branching.fractions[rows], own_weights[rows] = branch.fractions, weights[rows] * branch.fractions
        may_split = depth < settings.max_depth and bool(branch.fractions.sum() >= 2 * settings.min_leaf)
        data = (binned.codes, binned.ordered, sample.labels, values, own_weights)
        feature = _search(*data, rows, node, may_split, settings, work, scratch, branching)
        node["feature"], node["depth"] = feature, depth
        if feature == LEAF:
            return node, [branch]
        codes, branch_of = binned.codes[feature, rows], branching.branch_of[feature]
        chain = _chain(node, scratch.splits[feature], np.unique(codes), branch_of, binned.ordered[feature], settings)
        shared = (codes == MISSING_BIN) & (settings.missing == FRACTIONAL)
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
    node: NDArray[Any], split: Any, present: Codes, branch_of: NDArray[np.uint8], ordered: bool, settings: TreeSettings
) -> NDArray[Any]:
    """A node for each branch but the last, which takes whatever is left."""
    present = present[present != MISSING_BIN].astype(np.int64)
    branches = branch_of[present]
    chain = node.repeat(branches.max())
    chain["joined"][1:], chain["score"][0], chain["gain"][0] = True, split["score"], split["gain"]
    chain["missing_left"] = np.arange(len(chain)) == branch_of[MISSING_BIN]
    if not settings.multiway:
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
        kept = fractions >= config.Trees.min_fraction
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
    settings: TreeSettings,
    work: Histogram,
    scratch: Scratch,
    branching: BranchScratch,
) -> int:
    classes = gather(rows, labels, values, weights, node[0], work, scratch)
    if classes < 2 or not may_split:
        return LEAF
    return choose_feature(codes, ordered, rows, values, classes, settings, work, scratch, branching)
