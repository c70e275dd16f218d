"""A text file's cells, before its columns have their final names: in memory, or in a scratch file."""

import mmap
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rulec.data.arrow import from_numpy, text_array, to_numpy
from rulec.errors import RulecError

_IN_MEMORY_BYTES = 2**25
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


def scratch_file() -> IO[bytes]:
    """On disk only once it is large, and then under no name, so that nothing can be left behind."""
    return tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)


class Spool:
    """Grids that can be gone through again. Past the first few they are in a file, which costs less than parsing."""

    def __init__(self, grids: Iterable[Grid], files: ExitStack) -> None:
        self._held: list[Grid] = []
        self._ends = [0]
        rest, size = iter(grids), 0
        while size <= _IN_MEMORY_BYTES and (grid := next(rest, None)):
            self._held.append(grid)
            size += sum(column.get_total_buffer_size() for column in grid.columns)
        if size <= _IN_MEMORY_BYTES:
            return
        try:
            # It has no name, so nothing can be left behind.
            self._file = file = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            self._ends += (_write(grid, file) for grid in rest)
            file.flush()
        except OSError as error:
            with suppress(OSError):
                # Closing tries the failed write again.
                files.close()
            raise RulecError(
                f"Cannot copy the table to {tempfile.gettempdir()}: {error.strerror}. Set TMPDIR to another folder."
            ) from error

    def __iter__(self) -> Iterator[Grid]:
        yield from self._held
        for start, end in pairwise(self._ends):
            # Each has a map of its own, so only the columns that are in use take memory.
            mapped = pa.py_buffer(mmap.mmap(self._file.fileno(), end, access=mmap.ACCESS_READ))
            options = pa.ipc.IpcReadOptions(use_threads=False)
            lines, *columns = pa.ipc.open_stream(mapped[start:], options=options).read_all().columns
            yield Grid(self._held[0].names, columns, to_numpy(lines, np.intp))


def _write(grid: Grid, file: IO[bytes]) -> int:
    """Gives the place at which it ends."""
    columns = [pa.chunked_array([from_numpy(grid.lines)]), *grid.columns]
    table = pa.Table.from_arrays(columns, [str(at) for at in range(len(columns))])
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)
    return file.tell()
