"""A grown tree over bins, as flat arrays, and the way that rows take through it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.train.binning import MAX_BINS, MISSING_BIN, Codes
from rulec.train.jit import kernel, step

LEAF = -1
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
        ("missing_left", np.bool_),
        # One bit for each category that goes left.
        ("members", np.uint8, (MAX_BINS // 8,)),
    ],
    align=True,
)


@dataclass(frozen=True, eq=False)
class BinnedTree:
    # The root comes first, and every parent before its children.
    nodes: NDArray[Any]
    rows: NDArray[np.int32]

    def leaves(self, by_row: Codes) -> NDArray[np.int32]:
        """The leaf that each row reaches. `by_row` has a row of bins for each row of the table."""
        reached = np.empty(len(by_row), np.int32)
        _descend(self.nodes, by_row, reached)
        return reached

    def labels(self, by_row: Codes) -> NDArray[np.int32]:
        labels: NDArray[np.int32] = self.nodes["label"][self.leaves(by_row)]
        return labels


@step
def goes_left(node: Any, code: int) -> Any:
    if code == MISSING_BIN:
        return node.missing_left
    if node.cut == BY_CATEGORY:
        return (node.members[code >> 3] >> (code & 7)) & 1 == 1
    return code <= node.cut


@kernel
def _descend(nodes: NDArray[Any], by_row: Codes, reached: NDArray[np.int32]) -> None:
    # Level by level over a block of rows: their walks are independent, so the processor overlaps them.
    for start in range(0, len(by_row), 64):
        end = start + 64 if start + 64 < len(by_row) else len(by_row)
        for row in range(start, end):
            reached[row] = 0
        moved = True
        while moved:
            moved = False
            for row in range(start, end):
                node = nodes[np.uint32(reached[row])]
                if node.feature != LEAF:
                    left = goes_left(node, by_row[np.uint64(row), np.uint32(node.feature)])
                    reached[row] = node.right + left * (node.left - node.right)
                    moved = True
