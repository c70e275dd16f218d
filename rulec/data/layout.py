"""Where the table lies among a file's rows, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rulec.data.arrow import from_numpy, text_array, to_numpy
from rulec.data.cells import day_of, number_of
from rulec.errors import RulecError, counted, notify
from rulec.limits import MAX_COLUMNS

# How many rows at the top of a file are studied for its layout.
HEAD_ROWS = 100
# And for its decimal mark.
_TOP_ROWS = 200
_TOTALS = re.compile(r"(?:grand )?totals?:?", re.IGNORECASE)

Record = Sequence[str]


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells as text, under names that may still be blank or repeated."""

    names: list[str]
    columns: list[pa.ChunkedArray]
    # Where each row starts in the file, counting from 1.
    lines: NDArray[np.intp]


class Tidied(NamedTuple):
    # The first rows.
    top: Grid
    # All of the rows, in at least one grid, each time that it is called.
    grids: Callable[[], Iterator[Grid]]


def joined(grids: Iterable[Grid]) -> Grid:
    """One below the other. No cell is copied."""
    parts = list(grids)
    columns = [
        pa.chunked_array([chunk for part in column for chunk in part.chunks], column[0].type)
        for column in zip(*(part.columns for part in parts), strict=True)
    ]
    return Grid(parts[0].names, columns, np.concatenate([part.lines for part in parts]))


def filled(record: Record) -> int:
    return sum(bool(cell.strip()) for cell in record)


def usual_width(records: Iterable[Record]) -> int:
    """The commonest number of cells, and the earliest among equals."""
    widths = Counter(len(record) for record in records)
    return widths.most_common(1)[0][0] if widths else 0


def check_width(width: int, origin: str) -> None:
    if width > MAX_COLUMNS:
        raise RulecError(f"{origin} has {counted(width, 'column')}; the limit is {MAX_COLUMNS:,}.")


def find_start(head: Sequence[Record], has_header: bool, origin: str) -> int:
    """The index of the header, or of the first row where there is none: past any title and empty rows."""
    used = [index for index, record in enumerate(head) if filled(record)]
    if not used:
        raise RulecError(f"{origin} is empty.")
    width = usual_width(head[index] for index in used if len(head[index]) > 1)
    fullest = max((filled(head[index]) for index in used if len(head[index]) == width), default=1)

    def is_title(index: int) -> bool:
        record = head[index]
        if not has_header:
            return len(record) == 1 < width
        if record[0].startswith("#") and len(record) != width:
            return True
        if filled(record) >= fullest or (fullest == 2 and len(record) == 2 and not record[0].strip()):
            return False
        stands_apart = index + 1 not in used and any(filled(below) == fullest for below in head[index + 2 : index + 4])
        # pandas leaves the names of an index blank.
        if len(record) == width and not stands_apart and 1 < filled(record) == filled(record[-filled(record) :]):
            return False
        return 2 * filled(record) <= fullest or (stands_apart and filled(record) <= 2)

    start = next((index for index in used if not is_title(index)), used[0])
    if has_header and all(_is_value(cell) for cell in head[start] if cell.strip()):
        return used[0]  # That is a row of data, so what stood above it was the header after all.
    if start != used[0]:
        notify(f"{origin}: skipped {counted(used.index(start), 'title line')} above the table.")
    return start


def tidy(grids: Iterable[Grid], has_header: bool, origin: str) -> Tidied:
    """Without empty rows, repeats of the header, and empty columns that have no name. `grids` is read repeatedly."""
    kept, names = _kept_columns(grids, has_header)

    def narrowed() -> Iterator[Grid]:
        return (Grid(names, [grid.columns[index] for index in kept], grid.lines) for grid in grids)

    untidy: set[int] = set()
    top: list[Grid] = []
    repeated, first_repeat, room, totals = 0, 0, _TOP_ROWS, 0
    for at, grid in enumerate(narrowed()):
        empty, repeats = _unwanted_rows(grid)
        if len(repeats):
            repeated, first_repeat = repeated + len(repeats), first_repeat or grid.lines[repeats[0]]
        if len(empty) or len(repeats):
            untidy.add(at)
        rows = np.delete(np.arange(len(grid.lines)), np.concatenate([empty, repeats]))
        if len(rows):
            totals = grid.lines[rows[-1]] if _is_totals(grid, int(rows[-1])) else 0
        if room:
            top.append(_taken(grid, rows[:room]))
            room -= len(top[-1].lines)
    if repeated:
        notify(f"{origin}: skipped {counted(repeated, 'repeat')} of the header, from line {first_repeat}.")
    if totals:
        notify(f"{origin}: line {totals} looks like a row of totals. If it is one, delete it.")
    head = joined(top)
    if has_header and _header_looks_like_data(names, head.columns):
        notify(f"{origin}: the column names look like a row of data. If there is no header, pass --no-header.")

    def tidied(grid: Grid) -> Grid:
        return _taken(grid, np.delete(np.arange(len(grid.lines)), np.concatenate(_unwanted_rows(grid))))

    return Tidied(head, lambda: (tidied(grid) if at in untidy else grid for at, grid in enumerate(narrowed())))


def _kept_columns(grids: Iterable[Grid], has_header: bool) -> tuple[list[int], list[str]]:
    names = [name.strip() for name in next(iter(grids)).names]
    blank = {index for index, name in enumerate(names) if not name}
    for grid in grids:
        if not (blank := {index for index in blank if _is_blank(grid.columns[index])}):
            break
    kept = [index for index in range(len(names)) if index not in blank]
    if not has_header:
        # Columns are then known by their position, which a gap must not shift.
        kept = list(range(max(kept, default=-1) + 1))
    return kept, [names[index] or ("" if has_header else f"column{index + 1}") for index in kept]


def _unwanted_rows(grid: Grid) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The empty ones, and the repeats of the header."""
    # In a lone column, an empty row is the only way to write a missing value.
    if len(grid.columns) < 2:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    return _rows_equal_to([""] * len(grid.names), grid.columns), _rows_equal_to(grid.names, grid.columns)


def _is_totals(grid: Grid, row: int) -> bool:
    cells = (column[row].as_py().strip() for column in grid.columns)
    return bool(_TOTALS.fullmatch(next(filter(None, cells), "")))


def _taken(grid: Grid, rows: NDArray[np.intp]) -> Grid:
    # Arrow joins all of a column's chunks before it takes from them.
    end, indices = int(rows.max(initial=-1)) + 1, from_numpy(rows)
    return Grid(grid.names, [column.slice(0, end).take(indices) for column in grid.columns], grid.lines[rows])


def unique_names(names: Sequence[str], origin: str) -> list[str]:
    """A blank name becomes `column3`, by its position, and a repeated one `age_2`."""
    taken = set(names)
    seen: Counter[str] = Counter()
    result, changes = [], []
    for position, name in enumerate(names, 1):
        seen[name] += 1
        if not name.strip() or seen[name] > 1:
            new = f"{name}_{seen[name]}" if name.strip() else f"column{position}"
            while new in taken:
                new += "_"
            taken.add(new)
            changes.append(f"column {position} is called {new!r}")
            name = new
        result.append(name)
    if changes:
        more = ", and so on" if len(changes) > 3 else ""
        notify(f"{origin} has blank or repeated column names, so {', '.join(changes[:3])}{more}.")
    return result


def _is_value(cell: str) -> bool:
    return number_of(cell.strip().replace(",", ".")) is not None or day_of(cell.strip()) is not None


def _is_blank(column: pa.ChunkedArray) -> bool:
    return not pc.any(pc.match_substring_regex(column, "[^ ]")).as_py()


def _rows_equal_to(record: Record, columns: Sequence[pa.ChunkedArray]) -> NDArray[np.intp]:
    rows = None
    cells = text_array(record)
    # The first column is the dearest to compare, so it comes when few rows are left.
    for at in reversed(range(len(columns))):
        column = columns[at] if rows is None else columns[at].take(from_numpy(rows))
        if at == 0:
            # Where files were joined, a byte-order mark starts the row, and hides any quotes from the parser.
            column = pc.replace_substring_regex(column, '^\ufeff(?:"(.*)"$)?', r"\1")
        equal = np.flatnonzero(to_numpy(pc.equal(pc.ascii_trim(column, " "), cells[at].cast(column.type)), np.bool_))
        rows = equal if rows is None else rows[equal]
        if not len(rows):
            break
    assert rows is not None
    return rows


def _header_looks_like_data(names: Sequence[str], columns: Sequence[pa.ChunkedArray]) -> bool:
    numbers = [number for number in map(number_of, names) if number is not None]
    if len(numbers) > 1 and all(after == before + 1 for before, after in pairwise(numbers)):
        return False  # Years, or positions.
    recurring = 0
    for name, column in zip(names, columns, strict=True):
        cells = [cell.strip() for cell in column.slice(0, HEAD_ROWS).to_pylist() if cell.strip()]
        recurring += name in cells
        if name not in ("", "?", "NA") and not _is_value(name) and cells and all(map(_is_value, cells)):
            return False  # A word above numbers.
    return any(map(_is_value, names)) or 2 * recurring >= len(names) > 0
