"""Where the table lies among a file's rows, and what its columns are called."""

import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rulec.data.arrow import from_numpy, text_array, to_numpy
from rulec.data.headers import Record, could_head, is_new, is_value, may_be_data, must_be_data, named_values
from rulec.data.read_options import ReadOptions
from rulec.errors import RulecError, counted, notify, quoted
from rulec.limits import MAX_COLUMNS

# How many rows at the top of a file are studied for its layout.
HEAD_ROWS = 100
# And for its decimal mark.
_TOP_ROWS = 200
_TOTALS = re.compile(r"(?:grand )?totals?:?", re.IGNORECASE)
# What a cell takes as a Python string.
_CELL_BYTES = 64
# Another table is looked for below the last few empty rows, and may start with a title of a few lines.
_GAPS, _TITLE_ROWS = 10, 4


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


def filled(record: Record) -> int:
    return sum(bool(cell.strip()) for cell in record)


def usual_width(records: Iterable[Record]) -> int:
    """The commonest number of cells, and the earliest among equals."""
    widths = Counter(len(record) for record in records)
    return widths.most_common(1)[0][0] if widths else 0


def check_width(width: int, origin: str) -> None:
    if width > MAX_COLUMNS:
        raise RulecError(f"{origin} has {counted(width, 'column')}; the limit is {MAX_COLUMNS:,}.")


def find_start(head: Sequence[Record], options: ReadOptions, origin: str, prose: Collection[int] = ()) -> int:
    """The index of the header, or of the first row where there is none: past any title and empty rows.

    `head` starts at the header's line, where that is stated. The rows in `prose` have a space after each separator.
    """
    used, has_header = [index for index, record in enumerate(head) if filled(record)], options.header
    if options.header_line:
        if 0 not in used:
            raise RulecError(f"{origin} has no names on line {options.header_line}. Check --header-line.")
        return 0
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
    if has_header and all(is_value(cell) for cell in head[start] if cell.strip()):
        return used[0]  # That is a row of data, so what stood above it was the header after all.
    if has_header:
        start = _below_wide_title(head, used[used.index(start) :], prose)
    if start != used[0]:
        notify(f"{origin}: skipped {counted(used.index(start), 'title line')} above the table.")
    return start


def _below_wide_title(head: Sequence[Record], used: list[int], prose: Collection[int]) -> int:
    """A title with commas in it has several cells. Its spacing or its width gives it away, if names follow it."""
    for count, index in enumerate(used[1:_TITLE_ROWS], 1):
        record, below = head[index], [head[each] for each in used[count + 1 :]]
        widths = {len(each) for each in below}
        if index not in prose and len(record) == usual_width(below):
            odd = all(each in prose or len(head[each]) not in widths for each in used[:count])
            if odd and could_head(record, below):
                return index
    return used[0]


def tidy(grids: Iterable[Grid], options: ReadOptions, origin: str) -> Tidied:
    """Without empty rows, repeats of the header, and empty columns that have no name. `grids` is read repeatedly."""
    kept, names = _kept_columns(grids, options.header)

    def narrowed() -> Iterator[Grid]:
        return (Grid(names, [grid.columns[index] for index in kept], grid.lines) for grid in grids)

    untidy: set[int] = set()
    top: list[Grid] = []
    gaps: deque[Grid] = deque(maxlen=_GAPS)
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
        if len(empty) < len(rows) - 1:  # Where every other row is empty, that means nothing.
            starts = np.unique(np.searchsorted(rows, empty))[-_GAPS:]
            gaps += (_taken(grid, rows[start : start + 3 * _TITLE_ROWS]) for start in starts)
        if room:
            top.append(_taken(grid, rows[:room]))
            room -= len(top[-1].lines)
    head = joined(top)
    if options.header and not options.header_line:
        _check_header(head, origin)
    for below in gaps:
        _refuse_second_table(head, below, origin)
    if repeated:
        notify(f"{origin}: skipped {counted(repeated, 'repeat')} of the header, from line {first_repeat}.")
    if totals:
        notify(f"{origin}: line {totals} looks like a row of totals. If it is one, delete it.")

    def tidied(grid: Grid) -> Grid:
        return _taken(grid, np.delete(np.arange(len(grid.lines)), np.concatenate(_unwanted_rows(grid))))

    return Tidied(head, lambda: (tidied(grid) if at in untidy else grid for at, grid in enumerate(narrowed())))


def _records(grid: Grid) -> list[Record]:
    """The first rows."""
    return list(zip(*(column.slice(0, HEAD_ROWS).to_pylist() for column in grid.columns), strict=True))


def _check_header(head: Grid, origin: str) -> None:
    rows = _records(head)
    if may_be_data(head.names, rows):
        message = (
            f"{origin}: the column names, {quoted(', '.join(head.names))}, look like a row of data. If there is no "
            "header, pass --no-header. If they are names, give their line, as in --header-line 1."
        )
        if must_be_data(head.names, rows):
            raise RulecError(message)
        notify(message)
    elif len(rows) > _TITLE_ROWS and could_head(rows[0], rows[1:]):
        line = head.lines[0]
        notify(
            f"{origin}: line {line} looks like names or units, and is read as data. If it is the header, pass "
            f"--header-line {line}. If it holds units, delete it."
        )


def _refuse_second_table(head: Grid, below: Grid, origin: str) -> None:
    """`below` has the rows that follow an empty one."""
    if not (rows := _records(below)):
        return
    above = _records(head)[: np.searchsorted(head.lines, below.lines[0])]
    for at, record in enumerate(rows[:_TITLE_ROWS] if len(above) > 1 else ()):
        # It has a word where the table above has numbers, or heads numbers where that has none.
        heads_own = named_values(record, rows[at + 1 :])
        if is_new(record, above) and (
            named_values(record, above) or any(not any(is_value(row[column]) for row in above) for column in heads_own)
        ):
            raise RulecError(
                f"{origin}, line {below.lines[at]}: another table seems to start here. Delete it or, if these are "
                "rows of the same table, delete the empty line above them."
            )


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
            changes.append(f"column {position} is called {quoted(new)}")
            name = new
        result.append(name)
    if changes:
        more = ", and so on" if len(changes) > 3 else ""
        notify(f"{origin} has blank or repeated column names, so {', '.join(changes[:3])}{more}.")
    return result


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
