"""A table as the matrix of numbers that trees and neighbours read."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rulec.data.table import Table
from rulec.ir.schema import Input


def cells_of(table: Table, inputs: Sequence[Input], rows: slice = slice(None)) -> NDArray[np.float64]:
    """A column for each input. Text is its place among the input's values, or one past them; missing is NaN."""
    cells = np.empty((table.count(rows), len(inputs)))
    for at, each in enumerate(inputs):
        column = table.columns[each.name]
        if column.is_ordered:
            cells[:, at] = column.values[rows]
            continue
        # A missing code is -1, which picks the last entry.
        places = np.append(np.full(len(column.categories), len(each.values)), np.nan)
        for place, value in enumerate(each.values):
            if value in column.code_of:
                places[column.code_of[value]] = place
        cells[:, at] = places[column.values[rows]]
    return cells


def row_blocks(rows: int, longest: int, jobs: int) -> list[slice]:
    """Enough to keep every thread busy, and at least one."""
    size = max(min(longest, -(-rows // jobs)), 1)
    return [slice(start, start + size) for start in range(0, max(rows, 1), size)]
