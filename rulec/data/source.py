"""Named columns of cells that are not yet typed."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rulec.data.arrow import from_numpy
from rulec.data.decision_log import LoggedColumns
from rulec.data.distinct import Cells
from rulec.data.fields import Field, field_cells, fields_in
from rulec.data.frames import KeyedCells, as_cells
from rulec.data.locales import Locale
from rulec.data.table import Column
from rulec.errors import RulecError, counted, did_you_mean, quoted
from rulec.ir.schema import Input, Path, name_key

# What messages call a table that is in no file.
IN_MEMORY = "the data"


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
    # Columns that have been read or computed already. Readers take these as they are.
    typed: Mapping[str, Column] = field(default_factory=dict)
    # What no model reads and `predict` writes back: an unnamed pandas index, and pandas' notes on the whole table.
    carried: pa.Table | None = None
    # For a column whose name the table has twice: all the columns of that name, as they are called here.
    namesakes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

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
            names.setdefault(name_key(name), []).append(name)
        return names

    def find(self, name: str, beside: Collection[str] = ()) -> str:
        """The one column of this name, in any case and spacing. A model's other inputs, `beside` it, are no rivals."""
        found = self.find_all(name)
        if len(found) == 1:
            return found[0]
        if name in found and all(each == name or each in beside for each in found):
            return name
        if found == self._fields_below(name):
            listed = ", ".join(map(quoted, found[:3])) + (" and more" if len(found) > 3 else "")
            raise RulecError(f"In {self.origin}, {quoted(name)} holds the fields {listed}. Name one of them.")
        spellings = [each for each in found if each in self.namesakes] or found
        raise RulecError(
            f"{self.origin} has {counted(len(found), 'column')} named {' or '.join(map(quoted, spellings[:3]))}. "
            "Keep the one that is meant, and rename or delete the rest."
        )

    def find_input(self, column: Input, beside: Collection[str] = ()) -> str:
        """A path is a field before it is a column's name."""
        if self._field(own := Field.of(column)) is not None:
            return own
        return self.find(column.name, beside)

    def find_all(self, name: str) -> tuple[str, ...]:
        """At least one."""
        if matches := [name] if name in self.columns else self._names_by_key.get(name_key(name), []):
            return self.namesakes.get(matches[0], tuple(matches))
        if own := self._field_named(name):
            return (own,)
        if below := self._fields_below(name):
            return below
        listed = ", ".join(map(quoted, self.names[:8])) + (" and more" if len(self.columns) > 8 else "")
        hint = did_you_mean(name, self.columns) or (f" It has {listed}." if listed else "")
        raise RulecError(f"{self.origin} has no column {quoted(name)}.{hint}")

    def has(self, name: str) -> bool:
        return self._has_column(name) or self._field_named(name) is not None

    def cells(self, name: str) -> Cells:
        if isinstance(name, Field) and (cells := self._field(name)) is not None:
            return cells
        return as_cells(self.columns[name])

    @property
    def paths(self) -> dict[str, Path]:
        """Of the columns that were fields."""
        return {str(name): name.path for name in self.columns if isinstance(name, Field)}

    def flattened(self) -> "Source":
        """With the fields of each struct or mapping as columns in its place."""
        if isinstance(self.columns, _SomeRows):
            return replace(self, columns=_SomeRows(self.columns.source.flattened(), self.columns.rows))
        if isinstance(self.columns, LoggedColumns):
            return self
        columns: dict[str, Any] = {}
        twins = {name for names in self.namesakes.values() for name in names}
        for name, column in self.columns.items():
            fields = [] if name in twins or isinstance(name, Field) else fields_in(name, column)
            found: dict[str, Any] = {each: cells for each in fields if (cells := self._field(each)) is not None}
            # A field has taken in any column of its name.
            for each in found:
                columns.pop(each, None)
            columns |= found or ({} if name in columns else {name: column})
        return replace(self, columns=columns)

    def _fields_below(self, name: str) -> tuple[str, ...]:
        parent = f"{name_key(name)}."
        return tuple(each for each in self.columns if isinstance(each, Field) and name_key(each).startswith(parent))

    def _has_column(self, name: str) -> bool:
        return name in self.columns or name_key(name) in self._names_by_key

    def _field_named(self, name: str) -> Field | None:
        own = name if isinstance(name, Field) else Field.at(tuple(name.split(".")))
        return own if len(own.path) > 1 and self._field(own) is not None else None

    def _field(self, own: Field) -> Cells | None:
        if isinstance(self.columns, _SomeRows):
            return None if self.columns.source._field(own) is None else self.columns[own]
        if isinstance(self.columns, LoggedColumns) and own.column:
            return self.columns.as_served(own.column)
        if not own.path or not self._has_column(own.path[0]):
            return None
        if own.path not in self._fields:
            flat = self.columns[self.find(own)] if self._has_column(own) else None
            self._fields[own.path] = field_cells(own, self.columns[self.find(own.path[0])], flat)
        return self._fields[own.path]

    @cached_property
    def _fields(self) -> dict[tuple[str, ...], Cells | None]:
        return {}

    def in_points(self) -> "Source":
        """With 12% read as 12."""
        return replace(self, locale=replace(self.locale, percent_as_points=True)) if self.locale else self

    def place(self, row: int) -> str:
        return f"{self.position_word} {self.positions[row]}"

    def absent_key(self, inputs: Collection[Input]) -> str | None:
        """In a list of dicts, a complaint about a row that lacks one of these keys while another row has it."""
        names = {each.name for each in inputs}
        for name in (self.find_input(each, names) for each in inputs if self.has(each.name)):
            cells = self._field(name) if isinstance(name, Field) else self.columns[name]
            if isinstance(cells, KeyedCells) and cells.absent and self.origin == IN_MEMORY:
                place = self.place(min(cells.absent))
                return f"In {self.origin}, {place} has no {quoted(name)}. For a missing value, give None."
        return None

    def require_rows(self) -> "Source":
        if not self.row_count:
            raise RulecError(f"{self.origin} has no rows.")
        return self

    def where(self, wanted: NDArray[np.bool_]) -> "Source":
        return self if wanted.all() else self.take(np.flatnonzero(wanted))

    def take(self, rows: NDArray[np.intp]) -> "Source":
        typed = {name: column.take(rows) for name, column in self.typed.items()}
        return replace(self, columns=_SomeRows(self, rows), positions=self.positions[rows], typed=typed, carried=None)


@dataclass(frozen=True, eq=False)
class _SomeRows(Mapping[str, Cells]):
    """Each column is taken when it is asked for, so that a large table is never copied whole."""

    source: Source
    rows: NDArray[np.intp]

    def __getitem__(self, name: str) -> Cells:
        cells = self.source.cells(name)
        return (
            [cells[row] for row in self.rows.tolist()] if isinstance(cells, list) else cells.take(from_numpy(self.rows))
        )

    def __contains__(self, name: object) -> bool:
        return name in self.source.columns

    def __iter__(self) -> Iterator[str]:
        return iter(self.source.columns)

    def __len__(self) -> int:
        return len(self.source.columns)
