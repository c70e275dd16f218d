"""A typed table in memory: what the engine scores and the learners fit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.ir.schema import CONTINUOUS, ColumnType, Input, Value, as_value, unreadable

MISSING_CODE = -1
BOOLEANS = (False, True)

Rows = NDArray[np.intp] | NDArray[np.bool_] | slice


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers, dates (days since 1970) and timestamps (seconds) are float64, with NaN for missing.

    Text and booleans are int32 indices into `categories`, with MISSING_CODE for missing. Those of
    an input are sorted, unless it is `ordered`.
    """

    type: ColumnType
    values: NDArray[Any]
    categories: tuple[str | bool, ...] = ()
    # Whether some of its text was read from typed booleans.
    has_booleans: bool = False
    # The text of the cells that could not be read, if there are any. In `values` those are missing.
    unreadable: "Column | None" = None
    # Of timestamps, the seconds by which each one's clock is ahead of UTC, or NaN where it does not say.
    offsets: NDArray[np.float64] | None = None
    # Of a computed number, how far from a condition's value it may be, and still be on it.
    slack: NDArray[np.float64] | None = None
    # The same cells as each used model reads them, by its name.
    readings: "Mapping[str, Column] | None" = None
    # What a model learned from it is to keep: that its text counts as it is spelled, or that its cells are percentages.
    is_exact: bool = False
    is_percent: bool = False

    @property
    def is_ordered(self) -> bool:
        return self.type in CONTINUOUS

    @cached_property
    def code_of(self) -> Mapping[Value, int]:
        return {category: code for code, category in enumerate(self.categories)}

    @cached_property
    def narrow(self) -> NDArray[Any]:
        """The values, with codes in single bytes if they fit, which are compared several times as fast."""
        return self.values if self.is_ordered or len(self.categories) > 127 else self.values.astype(np.int8)

    @cached_property
    def is_whole(self) -> bool:
        """Whether it holds numbers, and none with a fraction."""
        return self.type == "number" and not (np.nan_to_num(self.values) % 1).any()

    def missing(self) -> NDArray[np.bool_]:
        absent: NDArray[np.bool_] = np.isnan(self.values) if self.is_ordered else self.values == MISSING_CODE
        return absent

    def is_unreadable(self, row: int) -> bool:
        return self.unreadable is not None and self.unreadable.values[row] != MISSING_CODE

    def value(self, held: Any) -> Value | None:
        """What one of `values` stands for."""
        if self.is_ordered:
            return None if held != held else as_value(float(held), self.type)
        return None if held == MISSING_CODE else self.categories[held]

    def typed_cells(self) -> NDArray[Any]:
        """Missing is NaN among numbers, NaT among dates and timestamps, and otherwise None."""
        if not self.is_ordered:
            return np.array([*self.categories, None], object).take(self.values)
        if self.type == "number":
            return self.values
        moments = np.nan_to_num(self.values).astype(np.int64).astype("M8[D]" if self.type == "date" else "M8[s]")
        return np.where(self.missing(), np.datetime64("NaT"), moments)

    def take(self, rows: Rows) -> "Column":
        by_row = {
            name: own[rows] for name in ("values", "offsets", "slack") if (own := getattr(self, name)) is not None
        }
        readings = self.readings and {name: each.take(rows) for name, each in self.readings.items()}
        return replace(self, unreadable=self.unreadable and self.unreadable.take(rows), readings=readings, **by_row)


@dataclass(frozen=True, eq=False)
class Table:
    columns: Mapping[str, Column]
    # Held apart, since a table may have rows and no columns.
    row_count: int

    @property
    def inputs(self) -> tuple[Input, ...]:
        return tuple(
            Input(
                name=name, type=each.type, values=each.categories if each.type == "ordered" else (), exact=each.is_exact
            )
            for name, each in self.columns.items()
        )

    @property
    def has_booleans(self) -> bool:
        return any(column.has_booleans for column in self.columns.values())

    @cached_property
    def problems(self) -> Column | None:
        """For each row, the problem of its first unreadable cell. None where there are no such cells."""
        faulty = {name: each.unreadable for name, each in self.columns.items() if each.unreadable}
        codes = np.full(self.row_count if faulty else 0, MISSING_CODE, np.int32)
        for code, cells in reversed(list(enumerate(faulty.values()))):
            codes[~cells.missing()] = code
        return Column("text", codes, tuple(map(unreadable, faulty))) if (codes != MISSING_CODE).any() else None

    @property
    def readable(self) -> NDArray[np.bool_]:
        return problems.missing() if (problems := self.problems) else np.ones(self.row_count, np.bool_)

    def with_readings(self, tables: Mapping[str, "Table"]) -> "Table":
        """With the tables that the used models made of the same cells."""
        columns = dict(self.columns)
        for use, table in tables.items():
            for name, own in table.columns.items():
                columns[name] = replace(columns[name], readings={**(columns[name].readings or {}), use: own})
        return Table(columns, self.row_count) if tables else self

    def past_slips(self) -> "Table":
        """With unreadable cells taken as missing, which only learning may do."""
        return Table({name: replace(each, unreadable=None) for name, each in self.columns.items()}, self.row_count)

    def row(self, at: int) -> dict[str, Value | None]:
        return {name: column.value(column.values[at]) for name, column in self.columns.items()}

    def count(self, rows: Rows) -> int:
        return len(np.broadcast_to(False, self.row_count)[rows])

    def take(self, rows: Rows) -> "Table":
        return Table({name: column.take(rows) for name, column in self.columns.items()}, self.count(rows))
