"""A text file's cells, before its columns have their final names: in memory, or in a scratch file."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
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
    """Grids that are kept in a file. Fetching one costs far less than parsing it again."""

    def __init__(self, file: IO[bytes], grids: Iterable[Grid]) -> None:
        self._file = file
        self._sizes: list[int] = []
        try:
            for grid in grids:
                self._names = grid.names
                self._sizes.append(_write(grid, file))
        except BaseException as error:
            file.close()
            if isinstance(error, OSError):
                raise RulecError(
                    f"Cannot copy the table to {tempfile.gettempdir()}: {error.strerror}. Set TMPDIR to another folder."
                ) from error
            raise

    def __iter__(self) -> Iterator[Grid]:
        start = 0
        for size in self._sizes:
            self._file.seek(start)
            options = pa.ipc.IpcReadOptions(use_threads=False)
            lines, *columns = pa.ipc.open_stream(self._file.read(size), options=options).read_all().columns
            yield Grid(self._names, columns, to_numpy(lines, np.intp))
            start += size


def _write(grid: Grid, file: IO[bytes]) -> int:
    """Gives the number of bytes."""
    columns = [pa.chunked_array([from_numpy(grid.lines)]), *grid.columns]
    table, start = pa.Table.from_arrays(columns, [str(at) for at in range(len(columns))]), file.tell()
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)
    return file.tell() - start
