"""A grown tree over bins, as flat arrays, and the way that rows take through it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.ir.trees import LEAF
from rulec.jit import kernel, step
from rulec.learning.binning import MAX_BINS, MISSING_BIN, Codes

# In place of a cut, on a split by categories.
BY_CATEGORY = -1

NODE = np.dtype(
    [
        ("feature", np.int32),
        # The last bin that goes left. 0 leaves only the missing values to go there.
        ("cut", np.int32),
        ("left", np.int32),
        ("right", np.int32),
        # The node's rows, as a stretch of the tree's `rows`.
        ("start", np.int32),
        ("end", np.int32),
        ("depth", np.int32),
        # The class with the most weight among them.
        ("label", np.int32),
        ("score", np.float64),
        # The fall in impurity times the node's weight. A regression's is in units of its range, squared.
        ("gain", np.float32),
        ("missing_left", np.bool_),
        # A split with many branches is a chain to the right: each later link is joined to the node before it.
        ("joined", np.bool_),
        # One bit for each category that goes left.
        ("members", np.uint8, (MAX_BINS // 8,)),
    ],
    align=True,
)


@dataclass(frozen=True, eq=False)
class BinnedTree:
    # Each node is followed by its left subtree, then its right one.
    nodes: NDArray[Any]
    rows: NDArray[np.int32]
    # Where rows are shared among branches: how much of its row each entry of `rows` stands for.
    fractions: NDArray[np.float64] | None = None

    def own_leaves(self) -> NDArray[np.intp]:
        """The leaf that holds each entry of `rows`."""
        leaves = np.flatnonzero(self.nodes["feature"] == LEAF)
        return np.repeat(leaves, (self.nodes["end"] - self.nodes["start"])[leaves])

    def summed_upwards(self, at_leaves: NDArray[np.float64]) -> NDArray[np.float64]:
        """Fill in each inner node's row with the sum of its leaves' rows."""
        left, right = self.nodes["left"].tolist(), self.nodes["right"].tolist()
        for node in np.flatnonzero(self.nodes["feature"] != LEAF)[::-1].tolist():
            at_leaves[node] = at_leaves[left[node]] + at_leaves[right[node]]
        return at_leaves

    def leaves(self, by_row: Codes) -> NDArray[np.int32]:
        """The leaf that each row reaches. `by_row` has a row of bins for each row of the table."""
        reached = np.zeros(len(by_row), np.int32)
        if self.nodes["feature"][0] != LEAF:
            _descend(self.nodes, by_row, reached, np.empty(128, np.uint32))
        return reached

    def shuffled_leaves(self, by_row: Codes, donors: Codes, features: NDArray[np.intp]) -> NDArray[np.int32]:
        """For each of the features in turn, the leaves that the rows reach with their donors' values of it."""
        probes = np.tile(by_row, (len(features), 1, 1))
        probes[np.arange(len(features)), :, features] = donors[:, features].T
        return self.leaves(probes.reshape(-1, by_row.shape[1])).reshape(len(features), len(by_row))

    def labels(self, by_row: Codes) -> NDArray[np.int32]:
        labels: NDArray[np.int32] = self.nodes["label"][self.leaves(by_row)]
        return labels


def compacted(nodes: NDArray[Any], used: NDArray[np.bool_]) -> NDArray[Any]:
    """The nodes in use, renumbered."""
    position = np.cumsum(used) - 1
    kept = nodes.take(np.flatnonzero(used))
    kept["left"], kept["right"] = position[kept["left"]], position[kept["right"]]
    return kept


@step
def goes_left(node: Any, code: int) -> Any:
    """Branch-free, since the processor could not predict which kind of test comes next."""
    listed = (node.cut == BY_CATEGORY) & ((node.members[np.uint8(code) >> 3] >> (code & 7)) & 1 == 1)
    missing = code == MISSING_BIN
    return (missing & node.missing_left) | (~missing & (listed | (code <= node.cut)))


@kernel
def _descend(nodes: NDArray[Any], by_row: Codes, reached: NDArray[np.int32], walking: NDArray[np.uint32]) -> None:
    # Level by level over a block of rows: their walks are independent, so the processor overlaps them.
    for start in range(0, len(by_row), len(walking)):
        count = len(walking) if start + len(walking) < len(by_row) else len(by_row) - start
        for at in range(count):
            walking[at] = start + at
        while count:
            still = 0
            for at in range(count):
                row = walking[np.uint32(still)] = walking[at]
                node = nodes[np.uint32(reached[row])]
                left = goes_left(node, by_row[row, np.uint32(node.feature)])
                child = reached[row] = node.right + left * (node.left - node.right)
                still += nodes[np.uint32(child)].feature != LEAF
            count = still
