"""A text file's cells, before its columns have their final names."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rulec.data.arrow import text_array

# What a cell takes as a Python string.
_CELL_BYTES = 64


class Row(NamedTuple):
    first_line: int
    last_line: int
    cells: list[str]


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells as text, under names that may still be blank or repeated."""

    names: list[str]
    columns: list[pa.ChunkedArray]
    # Where each row starts in the file, counting from 1.
    lines: NDArray[np.intp]


def joined(grids: Iterable[Grid]) -> Grid:
    """One below the other. No cell is copied."""
    parts = list(grids)
    columns = [
        pa.chunked_array([chunk for part in column for chunk in part.chunks], column[0].type)
        for column in zip(*(part.columns for part in parts), strict=True)
    ]
    return Grid(parts[0].names, columns, np.concatenate([part.lines for part in parts]))


def grids_of(rows: Iterable[Row], names: list[str], batch_bytes: int) -> Iterator[Grid]:
    """At least one, from rows that have a cell for each name."""

    def grid(batch: list[Row]) -> Grid:
        columns = zip(*(row.cells for row in batch), strict=True) if batch else [()] * len(names)
        lines = np.array([row.first_line for row in batch], np.intp)
        return Grid(names, [pa.chunked_array([text_array(cells)]) for cells in columns], lines)

    batch: list[Row] = []
    for row in rows:
        if len(batch) * len(names) * _CELL_BYTES > batch_bytes:
            yield grid(batch)
            batch = []
        batch.append(row)
    yield grid(batch)
