"""A source becomes what a model scores. The model's schema types the columns, never their look."""

import warnings
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from rulec.data.columns import read_columns
from rulec.data.lookalikes import warn_of_lookalikes
from rulec.data.source import Source
from rulec.data.table import MISSING_CODE, Column, Table
from rulec.errors import RulecError, RulecWarning, counted, notify, quoted
from rulec.ir.schema import Input, unreadable

# In fewer rows than this, an input may well be missing in all.
_ROWS_TO_TELL = 10
_MOST_NAMED = 8


def read_inputs(source: Source, inputs: Sequence[Input], missing: Sequence[str]) -> Table:
    """The columns that a model reads, under the model's names."""
    if not source.row_count and not source.names:
        # An empty list of rows names no columns, and lacks none.
        source = Source(source.origin, {each.name: [] for each in inputs}, source.positions)
    names = {each.name for each in inputs}
    columns = read_columns(source, [(source.find_input(each, names), each) for each in inputs], missing)
    compare_with_model(inputs, columns, source.origin)
    table = Table({each.name: column for each, column in zip(inputs, columns, strict=True)}, source.row_count)
    return table.with_readings({use: read_inputs(source, own, ()) for use, own in readings_of(inputs).items()})


def readings_of(inputs: Sequence[Input]) -> dict[str, list[Input]]:
    """By used model, its own declarations of the inputs that it reads from the row."""
    found: dict[str, list[Input]] = {}
    for use, own in (pair for each in inputs for pair in each.readings):
        found.setdefault(use, []).append(own)
    return found


def read_values(table: Table, inputs: Sequence[Input]) -> Table:
    """Values that were computed, as a model with these inputs reads them from typed cells."""
    cells = {name: column.typed_cells() for name, column in table.columns.items()}
    source = Source("the values after `with`", cells, np.arange(1, table.row_count + 1))
    with warnings.catch_warnings():
        # They would be about cells that no table has.
        warnings.simplefilter("ignore", RulecWarning)
        return read_inputs(source, inputs, ())


def compare_with_model(inputs: Sequence[Input], columns: Sequence[Column], origin: str) -> None:
    for each, column in zip(inputs, columns, strict=True):
        if not each.closed and (known := each.known_texts):
            warn_of_lookalikes(column.categories, each.name, origin, known, expected=bool(each.values))


def first_unreadable(table: Table, source: Source) -> str:
    """Where the first such cell is, and what it holds. Empty if there is none."""
    if not (problems := table.problems):
        return ""
    row = int(problems.missing().argmin())
    return f"{source.place(row)} of {source.origin}, with {unreadable_cells(table, np.array([row]))[0]}"


def unreadable_cells(table: Table, rows: NDArray[np.intp]) -> list[str]:
    """For each of these rows, its problems with their cells: `unreadable amount ('50k')`."""
    found: list[list[str]] = [[] for _ in rows]
    for name, cells in ((name, each.unreadable) for name, each in table.columns.items() if each.unreadable):
        for own, code in zip(found, cells.values[rows].tolist(), strict=True):
            own += [] if code == MISSING_CODE else [f"{unreadable(name)} ({quoted(str(cells.categories[code]))})"]
    return [" and ".join(own) for own in found]


class UnreadableRows:
    """Counts those of a table's batches."""

    def __init__(self) -> None:
        self.count, self._first = 0, ""

    def add(self, table: Table, source: Source) -> None:
        self.count += int((~table.readable).sum())
        self._first = self._first or first_unreadable(table, source)

    def notify(self) -> None:
        if self.count:
            notify(f"{counted(self.count, 'row')} got no decision, {'first ' if self.count > 1 else ''}{self._first}.")


def readable_rows(table: Table, source: Source) -> NDArray[np.bool_]:
    """For work that leaves the others out. They get a notice."""
    readable = table.readable
    if not readable.any() and table.row_count:
        raise RulecError(f"No row can be read. The first is {first_unreadable(table, source)}.")
    if count := int((~readable).sum()):
        notify(f"Left out {counted(count, 'row')} with an unreadable cell, first {first_unreadable(table, source)}.")
    return readable


def note_blank_inputs(names: Iterable[str], row_count: int, origin: str) -> None:
    """Of inputs that are missing in every row, which is what a failed join or export looks like."""
    if row_count >= _ROWS_TO_TELL and (listed := [quoted(name) for name in names]):
        subject = ", ".join(listed[:_MOST_NAMED]) + (" and more" if len(listed) > _MOST_NAMED else "")
        subject = f"The input {subject} is" if len(listed) == 1 else f"The inputs {subject} are"
        notify(f"{subject} missing in all {row_count:,} rows of {origin}. Check the table before you use its results.")


def is_blank(column: Column) -> bool:
    return column.unreadable is None and bool(column.missing().all())


def note_blank_columns(table: Table, origin: str) -> None:
    if table.row_count >= _ROWS_TO_TELL:
        top = slice(1)
        blank = (name for name, each in table.columns.items() if is_blank(each.take(top)) and is_blank(each))
        note_blank_inputs(blank, table.row_count, origin)


def read_weights(source: Source, name: str | None) -> NDArray[np.float64] | None:
    if name is None:
        return None
    return weights_of(read_inputs(source, [Input(name=name, type="number")], ()).columns[name], name)


def weights_of(column: Column, name: str) -> NDArray[np.float64]:
    unusable = int(np.count_nonzero(~(column.values >= 0)))
    if unusable:
        raise RulecError(f"The weight {quoted(name)} is missing or negative in {counted(unusable, 'row')}.")
    if not column.values.any():
        raise RulecError(f"The weight {quoted(name)} is 0 in every row.")
    # Only ratios matter, and sums of these cannot overflow.
    relative: NDArray[np.float64] = column.values / column.values.max()
    return relative
