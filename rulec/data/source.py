"""Any file or frame, opened as named columns of cells that are not yet typed."""

import gzip
import os
import sys
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from rulec.data.arrays import from_numpy
from rulec.data.delimited import read_delimited
from rulec.data.distinct import Cells
from rulec.data.frames import Frame, as_cells, split_frame, split_parquet
from rulec.data.layout import check_width, tidy, unique_names
from rulec.data.local_numbers import usual_decimal
from rulec.data.options import ReadOptions
from rulec.data.spelling import Locale
from rulec.data.workbook import read_workbook
from rulec.errors import RulecError, did_you_mean
from rulec.files import FilePath, decode

__all__ = ["Data", "ReadOptions", "Source", "open_source"]


class ArrowStream(Protocol):
    """A pandas, polars or Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


_GZIP = b"\x1f\x8b"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET = b"PAR1"
_DEFAULTS = ReadOptions.model_construct()


@dataclass(frozen=True, eq=False)
class Source:
    # What messages call it.
    origin: str
    # As they were given. `cells` converts one, so that a column that nobody asks for costs nothing.
    columns: Mapping[str, Any]
    # What messages call each row: its line in a text file, else its row number.
    positions: NDArray[np.intp]
    position_word: str = "row"
    # None where cells have only their strict meaning.
    locale: Locale | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.columns)

    @property
    def row_count(self) -> int:
        return len(self.positions)

    @cached_property
    def _names_by_key(self) -> Mapping[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.columns:
            names.setdefault(_key(name), []).append(name)
        return names

    def find(self, name: str) -> str:
        """The column of this name, else the only one that differs from it in case or outer spaces."""
        matches = [name] if name in self.columns else self._names_by_key.get(_key(name), [])
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise RulecError(f"{self.origin} has no column {name!r}, and both {matches[0]!r} and {matches[1]!r} fit.")
        listed = ", ".join(map(repr, self.names[:8])) + (" and more" if len(self.columns) > 8 else "")
        hint = did_you_mean(name, self.columns) or (f" It has {listed}." if listed else "")
        raise RulecError(f"{self.origin} has no column {name!r}.{hint}")

    def cells(self, name: str) -> Cells:
        return as_cells(self.columns[name])

    def place(self, row: int) -> str:
        return f"{self.position_word} {self.positions[row]}"

    def take(self, rows: NDArray[np.intp]) -> "Source":
        def taken(cells: Cells) -> Cells:
            return [cells[row] for row in rows.tolist()] if isinstance(cells, list) else cells.take(from_numpy(rows))

        columns = {name: taken(self.cells(name)) for name in self.columns}
        return replace(self, columns=columns, positions=self.positions[rows])


Data = Source | FilePath | Mapping[str, Any] | Sequence[Mapping[str, Any]] | ArrowStream | NDArray[Any]


def _key(name: str) -> str:
    return name.strip(" ").lower()


def open_source(data: Data, options: ReadOptions = _DEFAULTS) -> Source:
    """`data` is a path, "-" for standard input, a frame, a dict of columns or a list of rows."""
    if isinstance(data, Source):
        return data
    options.check()
    if not isinstance(data, str | os.PathLike):
        return _typed_source(split_frame(data), "the data")
    origin = "standard input" if data == "-" else str(data)
    content = _read_bytes(data, origin)
    if content.startswith(_PARQUET) and (content.endswith(_PARQUET) or origin.endswith(".parquet")):
        return _typed_source(split_parquet(content, origin), origin)
    separator = None
    if content.startswith(_WORKBOOKS):
        grid = read_workbook(content, options.sheet, options.header, origin)
    else:
        # In two steps, so that no more than two copies of a large file are alive at once.
        text = decode(content, origin, options.encoding)
        del content
        content = text.encode(errors="replace")
        del text
        grid, separator = read_delimited(content, options.separator_character, options.header, origin)
    del content
    grid = tidy(grid, options.header, origin)
    # A workbook's own numbers arrive with points, and so say nothing about those that were typed as text.
    decimal_hint = usual_decimal(grid.columns) if separator else None
    locale = Locale(options.decimal, options.date_format, decimal_hint, separator)
    columns = dict(zip(unique_names(grid.names, origin), grid.columns, strict=True))
    return Source(origin, columns, grid.lines, "line" if separator else "row", locale)


def _typed_source(frame: Frame, origin: str) -> Source:
    names, columns, row_count = frame
    check_width(len(names), origin)
    return Source(origin, dict(zip(unique_names(names, origin), columns, strict=True)), np.arange(1, row_count + 1))


def _read_bytes(path: FilePath, origin: str) -> bytes:
    try:
        content = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
        return gzip.decompress(content) if content.startswith(_GZIP) else content
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise RulecError(f"{origin} is a damaged or incomplete gzip file.") from error
    except (OSError, ValueError) as error:
        raise RulecError(f"Cannot read {origin}: {getattr(error, 'strerror', None) or error}.") from error
