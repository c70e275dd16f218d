"""Keeps parsed text in a scratch file, so that a long table can be gone through more than once."""

import tempfile
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np
import pyarrow as pa

from rulec.data.arrow import from_numpy, to_numpy
from rulec.data.grids import Grid
from rulec.errors import RulecError

_IN_MEMORY_BYTES = 2**25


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
                self._sizes.append(file.write(_packed(grid)))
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


def _packed(grid: Grid) -> pa.Buffer:
    columns = [pa.chunked_array([from_numpy(grid.lines)]), *grid.columns]
    table, sink = pa.Table.from_arrays(columns, [str(at) for at in range(len(columns))]), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()
