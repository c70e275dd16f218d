"""The meaning of a tree and of a forest: the leaf that each row reaches, and the votes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.table import Table
from rulec.engine.cells import cells_of, stretches
from rulec.engine.sums import ordered_sum
from rulec.ir.schema import Input
from rulec.ir.trees import LEAF, Forest, Nodes, Tree
from rulec.jit import kernel
from rulec.workers import in_parallel

_MOST_CELLS = 2**20
_ROWS_IN_STEP = 256
# `bits` is where the node's set of listed values starts. The first set is empty, and serves every other node.
_STEP = np.dtype(
    [("threshold", "f8"), ("bits", "u8"), ("feature", "i4"), ("right", "u4"), ("left", "u4"), ("missing", "u4")]
)


def leaves_of(model: Tree, table: Table) -> NDArray[np.intp]:
    """The node at which each row ends. `nodes.parents` leads back along its path."""
    inputs = model.header.inputs
    parts = stretches(table.row_count, _MOST_CELLS // (len(inputs) + 1), 1)
    return np.concatenate([_reached(model.nodes, inputs, cells_of(table, inputs, rows)) for rows in parts]).astype(
        np.intp
    )


def votes_of(model: Forest, table: Table, jobs: int = 1) -> NDArray[np.float64]:
    """For each row, each class's number of votes or mean share or, for regression, one column with the mean."""
    inputs, classes = model.header.inputs, len(model.classes)

    def answers(rows: slice) -> Iterator[NDArray[np.float64]]:
        cells = cells_of(table, inputs, rows)
        return (nodes.answer[_reached(nodes, inputs, cells)] for nodes in model.trees)

    def tally(rows: slice) -> NDArray[np.float64]:
        if not classes:
            return (ordered_sum(answers(rows), model.sum_block) / len(model.trees))[:, None]
        if model.shares:
            pairs = zip(model.share_tables, answers(rows), strict=True)
            terms = (shares[answer.astype(np.intp)] for shares, answer in pairs)
            return ordered_sum(terms, model.sum_block) / len(model.trees)
        votes = np.zeros(table.count(rows) * classes)
        first_of_row = np.arange(0, len(votes), classes)
        for answer in answers(rows):
            votes[first_of_row + answer.astype(np.intp)] += 1
        return votes.reshape(-1, classes)

    return np.concatenate(in_parallel(tally, stretches(table.row_count, _MOST_CELLS // (len(inputs) + 1), jobs), jobs))


def _reached(nodes: Nodes, inputs: Sequence[Input], cells: NDArray[np.float64]) -> NDArray[np.uint32]:
    steps = np.empty(len(nodes.feature), _STEP)
    steps["threshold"], steps["feature"] = nodes.threshold, nodes.feature
    steps["left"], steps["right"], steps["missing"] = nodes.left, nodes.right, nodes.missing_left
    has_list = nodes.listed_count > 0
    sizes = np.array([*(len(column.values) + 1 for column in inputs), 0])[nodes.feature] * has_list
    starts = np.cumsum(sizes) - sizes + 1
    steps["bits"] = starts * has_list
    members = np.zeros(sizes.sum() + 1, np.bool_)
    members[np.repeat(starts, nodes.listed_count) + nodes.listed] = True
    reached = np.zeros(len(cells), np.uint32)
    if nodes.feature[0] != LEAF:
        _descend(steps, np.packbits(members, bitorder="little"), cells, reached, np.empty(_ROWS_IN_STEP, np.uint32))
    return reached


@kernel
def _descend(
    steps: NDArray[Any],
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
                node = steps[reached[row]]
                value = cells[row, np.uint32(node.feature)]
                missing = value != value
                place = node.bits + np.uint64(np.int64(value if (node.bits > 0) & ~missing else 0.0))
                listed = (members[place >> np.uint64(3)] >> (place & np.uint64(7))) & np.uint64(1)
                left = (value <= node.threshold) | (missing & (node.missing > 0)) | (~missing & (listed > 0))
                child = np.uint32(np.int64(node.right) + left * (np.int64(node.left) - np.int64(node.right)))
                reached[row] = child
                walking[np.uint32(still)] = row
                still += steps[child].feature != LEAF
            count = still
