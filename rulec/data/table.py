"""A typed table in memory: what the engine scores and the learners fit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.ir.schema import CONTINUOUS, ColumnType, Input, Value, as_value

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

    @property
    def is_ordered(self) -> bool:
        return self.type in CONTINUOUS

    @cached_property
    def code_of(self) -> Mapping[Value, int]:
        return {category: code for code, category in enumerate(self.categories)}

    def missing(self) -> NDArray[np.bool_]:
        absent: NDArray[np.bool_] = np.isnan(self.values) if self.is_ordered else self.values == MISSING_CODE
        return absent

    def value(self, held: Any) -> Value | None:
        """What one of `values` stands for."""
        if self.is_ordered:
            return None if held != held else as_value(float(held), self.type)
        return None if held == MISSING_CODE else self.categories[held]

    def take(self, rows: Rows) -> "Column":
        return replace(self, values=self.values[rows])


@dataclass(frozen=True, eq=False)
class Table:
    columns: Mapping[str, Column]
    # Held apart, since a table may have rows and no columns.
    row_count: int

    @property
    def inputs(self) -> tuple[Input, ...]:
        return tuple(
            Input(name=name, type=column.type, values=column.categories if column.type == "ordered" else ())
            for name, column in self.columns.items()
        )

    @property
    def has_booleans(self) -> bool:
        return any(column.has_booleans for column in self.columns.values())

    def row(self, at: int) -> dict[str, Value | None]:
        return {name: column.value(column.values[at]) for name, column in self.columns.items()}

    def count(self, rows: Rows) -> int:
        return len(np.broadcast_to(False, self.row_count)[rows])

    def take(self, rows: Rows) -> "Table":
        return Table({name: column.take(rows) for name, column in self.columns.items()}, self.count(rows))
