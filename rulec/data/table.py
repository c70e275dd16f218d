"""A typed table in memory: what the engine scores and the learners fit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.ir.schema import ColumnType, Input, Value

MISSING_CODE = -1
BOOLEANS = (False, True)

Rows = NDArray[np.intp] | NDArray[np.bool_] | slice


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers and dates (days since 1970) are float64, with NaN for missing.

    Text and booleans are int32 indices into `categories`, which are sorted, with MISSING_CODE for missing.
    """

    type: ColumnType
    values: NDArray[Any]
    categories: tuple[str | bool, ...] = ()

    @property
    def is_ordered(self) -> bool:
        return self.type in ("number", "date")

    @cached_property
    def code_of(self) -> Mapping[Value, int]:
        return {category: code for code, category in enumerate(self.categories)}

    def missing(self) -> NDArray[np.bool_]:
        absent: NDArray[np.bool_] = np.isnan(self.values) if self.is_ordered else self.values == MISSING_CODE
        return absent

    def take(self, rows: Rows) -> "Column":
        return replace(self, values=self.values[rows])


@dataclass(frozen=True, eq=False)
class Table:
    columns: Mapping[str, Column]
    # Held apart, since a table may have rows and no columns.
    row_count: int

    @property
    def inputs(self) -> tuple[Input, ...]:
        return tuple(Input(name=name, type=column.type) for name, column in self.columns.items())

    def count(self, rows: Rows) -> int:
        return len(np.broadcast_to(False, self.row_count)[rows])

    def take(self, rows: Rows) -> "Table":
        return Table({name: column.take(rows) for name, column in self.columns.items()}, self.count(rows))
