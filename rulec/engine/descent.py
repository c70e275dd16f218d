"""`Descend`: the leaf that each row reaches in each tree."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.table import Table
from rulec.engine.matrix import cells_of
from rulec.ir.program import NEAR_ZERO, Descend
from rulec.ir.schema import Input
from rulec.ir.trees import LEAF, Nodes
from rulec.jit import kernel

_ROWS_AT_ONCE = 256
# `bits` is where the node's set of listed values starts. The first set is empty, and serves every other node.
_NODE = np.dtype(
    [("threshold", "f8"), ("bits", "u8"), ("feature", "i4"), ("right", "u4"), ("left", "u4"), ("missing", "u4")]
)


def leaves_reached(
    descend: Descend, inputs: Sequence[Input], table: Table, rows: slice
) -> Iterator[NDArray[np.uint32]]:
    """For each tree, the node at which each of these rows ends."""
    cells = cells_of(table, inputs, rows)
    for at in descend.zero_is_missing:
        cells[np.abs(cells[:, at]) <= NEAR_ZERO, at] = np.nan
    for at in descend.coded:
        cells[:, at] = _places(cells[:, at], np.array(inputs[at].values))
    return (_reached(nodes, inputs, cells) for nodes in descend.trees)


def _places(numbers: NDArray[np.float64], known: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each number's place among those known, or one past them."""
    order = known.argsort()
    nearest = order[known.searchsorted(numbers, sorter=order).clip(max=len(known) - 1)]
    return np.where(np.isnan(numbers), np.nan, np.where(known[nearest] == numbers, nearest, len(known)))


def _reached(nodes: Nodes, inputs: Sequence[Input], cells: NDArray[np.float64]) -> NDArray[np.uint32]:
    records = np.empty(len(nodes.feature), _NODE)
    records["threshold"], records["feature"] = nodes.threshold, nodes.feature
    records["left"], records["right"], records["missing"] = nodes.left, nodes.right, nodes.missing_left
    has_list = nodes.listed_count > 0
    sizes = np.array([*(len(column.values) + 1 for column in inputs), 0])[nodes.feature] * has_list
    starts = np.cumsum(sizes) - sizes + 1
    records["bits"] = starts * has_list
    members = np.zeros(sizes.sum() + 1, np.bool_)
    members[np.repeat(starts, nodes.listed_count) + nodes.listed] = True
    reached = np.zeros(len(cells), np.uint32)
    if nodes.feature[0] != LEAF:
        _descend(records, np.packbits(members, bitorder="little"), cells, reached, np.empty(_ROWS_AT_ONCE, np.uint32))
    return reached


@kernel
def _descend(
    records: NDArray[Any],
    members: NDArray[np.uint8],
    cells: NDArray[np.float64],
    reached: NDArray[np.uint32],
    walking: NDArray[np.uint32],
) -> None:
    # Many rows take a step each, with no branch, so that the processor overlaps their walks.
    for start in range(0, len(cells), len(walking)):
        count = min(len(walking), len(cells) - start)
        for at in range(count):
            walking[at] = start + at
        while count:
            still = 0
            for at in range(count):
                row = walking[at]
                node = records[reached[row]]
                value = cells[row, np.uint32(node.feature)]
                missing = value != value
                place = node.bits + np.uint64(np.int64(value if (node.bits > 0) & ~missing else 0.0))
                listed = (members[place >> np.uint64(3)] >> (place & np.uint64(7))) & np.uint64(1)
                left = (value <= node.threshold) | (missing & (node.missing > 0)) | (~missing & (listed > 0))
                child = np.uint32(np.int64(node.right) + left * (np.int64(node.left) - np.int64(node.right)))
                reached[row] = child
                walking[np.uint32(still)] = row
                still += records[child].feature != LEAF
            count = still
