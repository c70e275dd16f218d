"""Clears a table of empty rows and columns and of repeated headers, and gives each column a name of its own."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rulec.data.arrow import from_numpy, text_array, to_numpy
from rulec.data.grids import Grid, Row, joined
from rulec.data.layout import (
    HEAD_ROWS,
    TITLE_ROWS,
    Record,
    could_head,
    is_value,
    looks_like_names,
    may_be_data,
    must_be_data,
    named_values,
)
from rulec.data.read_options import ReadOptions
from rulec.data.totals import is_totals
from rulec.errors import RulecError, counted, notify, quoted
from rulec.ir.schema import apart_from

# How many rows at the top of a file are studied for its decimal mark.
_TOP_ROWS = 200
# Another table is looked for below this many of the last empty rows.
_GAPS = 10


class Tidied(NamedTuple):
    # The first rows.
    top: Grid
    # The place that each column had.
    kept: list[int]
    # All of the rows, in at least one grid, each time that it is called.
    grids: Callable[[], Iterator[Grid]]


def tidy(grids: Iterable[Grid], options: ReadOptions, origin: str, word: str) -> Tidied:
    """Without empty rows, repeats of the header, a last row of totals, and empty columns that have no name.

    `grids` is read repeatedly. `word` is what messages call a row.
    """
    kept, names = _kept_columns(grids, options.header)

    def narrowed() -> Iterator[Grid]:
        return (Grid(names, [grid.columns[index] for index in kept], grid.lines) for grid in grids)

    untidy: set[int] = set()
    top: list[Grid] = []
    gaps: deque[Grid] = deque(maxlen=_GAPS)
    repeated, first_repeat, room, last = 0, 0, _TOP_ROWS, None
    for at, grid in enumerate(narrowed()):
        empty, repeats = _unwanted_rows(grid)
        if len(repeats):
            repeated, first_repeat = repeated + len(repeats), first_repeat or grid.lines[repeats[0]]
        if len(empty) or len(repeats):
            untidy.add(at)
        rows = np.delete(np.arange(len(grid.lines)), np.concatenate([empty, repeats]))
        if len(rows):
            cells = [column[int(rows[-1])].as_py() for column in grid.columns]
            last = Row(line := int(grid.lines[rows[-1]]), line, cells)
        if len(empty) < len(rows) - 1:  # Where every other row is empty, that means nothing.
            starts = np.unique(np.searchsorted(rows, empty))[-_GAPS:]
            gaps += (_taken(grid, rows[start : start + 3 * TITLE_ROWS]) for start in starts)
        if room:
            top.append(_taken(grid, rows[:room]))
            room -= len(top[-1].lines)
    head = joined(top)
    if options.header and not options.header_line:
        _check_header(head, origin, word)
    for below in gaps:
        _refuse_second_table(head, below, origin, word)
    if repeated:
        notify(f"{origin}: skipped {counted(repeated, 'repeat')} of the header, from {word} {first_repeat}.")

    def tidied(grid: Grid) -> Grid:
        return _taken(grid, np.delete(np.arange(len(grid.lines)), np.concatenate(_unwanted_rows(grid))))

    def every() -> Iterator[Grid]:
        return (tidied(grid) if at in untidy else grid for at, grid in enumerate(narrowed()))

    def above() -> Iterator[Grid]:
        assert last
        for grid in every():
            end = int(np.searchsorted(grid.lines, last.first_line))
            yield Grid(names, [column.slice(0, end) for column in grid.columns], grid.lines[:end])

    if last and is_totals(last.cells, above, f"{origin}, {word} {last.first_line}"):
        notify(f"{origin}: skipped the totals on {word} {last.first_line}.")
        return Tidied(head, kept, above)
    return Tidied(head, kept, every)


def _records(grid: Grid) -> list[Record]:
    """The first rows."""
    return list(zip(*(column.slice(0, HEAD_ROWS).to_pylist() for column in grid.columns), strict=True))


def _check_header(head: Grid, origin: str, word: str) -> None:
    rows = _records(head)
    if may_be_data(head.names, rows):
        message = (
            f"{origin}: the column names, {quoted(', '.join(head.names))}, look like a row of data. If there is no "
            "header, pass --no-header. If they are names, give their line, as in --header-line 1."
        )
        if must_be_data(head.names, rows):
            raise RulecError(message)
        notify(message)
    elif len(rows) > TITLE_ROWS and could_head(rows[0], rows[1:]):
        line = head.lines[0]
        notify(
            f"{origin}: {word} {line} looks like names or units, and is read as data. If it is the header, pass "
            f"--header-line {line}. If it holds units, delete it."
        )


def _refuse_second_table(head: Grid, below: Grid, origin: str, word: str) -> None:
    """`below` has the rows that follow an empty one."""
    if not (rows := _records(below)):
        return
    above = _records(head)[: np.searchsorted(head.lines, below.lines[0])]
    for at, record in enumerate(rows[:TITLE_ROWS] if len(above) > 1 else ()):
        # It has a word where the table above has numbers, or heads numbers where that has none.
        heads_own = named_values(record, rows[at + 1 :])
        if looks_like_names(record, above) and (
            named_values(record, above) or any(not any(is_value(row[column]) for row in above) for column in heads_own)
        ):
            raise RulecError(
                f"{origin}, {word} {below.lines[at]}: another table seems to start here. Delete it or, if these are "
                f"rows of the same table, delete the empty {word} above them."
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
            new = apart_from(taken, f"{name}_{seen[name]}" if name.strip() else f"column{position}")
            taken.add(new)
            changes.append(f"column {position} is called {quoted(new)}")
            name = new
        result.append(name)
    if changes:
        more = ", and so on" if len(changes) > 3 else ""
        notify(f"{origin} has blank or repeated column names, so {', '.join(changes[:3])}{more}.")
    return result


def namesakes(given: Sequence[str], names: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """For each name that was given twice, in any case or spacing, the `unique_names` of all that have it."""
    groups: dict[str, list[str]] = {}
    for old, new in zip(given, names, strict=True):
        groups.setdefault(" ".join(old.split()).lower(), []).append(new)
    twins = {new: tuple(group) for key, group in groups.items() if key and len(group) > 1 for new in group}
    # `age_2` can only mean the second.
    return {old: twins[old] for old in given if old in twins}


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
