"""A table that is gone through a batch of rows at a time, so that its length costs no memory."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa

from rulec.data.distinct import Cells
from rulec.data.opening import read_parts
from rulec.data.read_options import ReadOptions
from rulec.data.source import Source
from rulec.files import FilePath


@dataclass(frozen=True, eq=False)
class Batches:
    # It has no rows only if the table has none.
    first: Source
    # Gives all the batches. None where the first is the whole table.
    parts: Callable[[], Iterator[Source]] | None = None

    def __iter__(self) -> Iterator[Source]:
        return (part for part in self.parts() if part.row_count) if self.parts else iter([self.first])

    def changed(self, change: Callable[[Source], Source]) -> "Batches":
        return Batches(change(self.first), self.parts and (lambda: map(change, self)))

    def column(self, name: str) -> Source:
        """All the rows of one column, in memory."""
        name = self.first.find(name)
        if not self.parts:
            return self.first
        parts, positions = zip(*((_detached(part.cells(name)), part.positions) for part in self), strict=True)
        cells = [cell for part in parts for cell in part] if isinstance(parts[0], list) else pa.chunked_array(parts)
        return replace(self.first, columns={str(name): cells}, positions=np.concatenate(positions))


def _detached(cells: Cells) -> pa.Array | list[object]:
    """A copy, since a batch's columns share one buffer."""
    return cells if isinstance(cells, list) else pa.concat_arrays(cells.chunks)


@contextmanager
def open_batches(path: FilePath, options: ReadOptions) -> Iterator[Batches]:
    """Every fault and notice about the file's layout comes before the first batch."""
    with ExitStack() as files:
        parts = read_parts(path, options, files, in_batches=True)
        leading = list(islice((part for part in parts() if part.row_count), 2))
        batches = Batches(leading[0] if leading else next(parts()), parts if len(leading) > 1 else None)
        del leading
        yield batches
