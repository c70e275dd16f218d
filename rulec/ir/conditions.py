"""Tests on one column. None holds on a missing value, unless it is a Presence or has `or_missing`."""

from datetime import date
from typing import ClassVar, Self

from pydantic import Field, model_validator

from rulec.ir.schema import Frozen, Value, type_of


class Bound(Frozen):
    value: float | date
    inclusive: bool


class Interval(Frozen):
    """`x > 1`, `x <= 5` or `1 < x <= 5`, on a number or a date."""

    column: str
    low: Bound | None = None
    high: Bound | None = None
    or_missing: bool = False

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        if not self.values:
            raise ValueError("an interval needs a bound")
        return self

    @property
    def values(self) -> tuple[Value, ...]:
        return tuple(bound.value for bound in (self.low, self.high) if bound)

    @property
    def size(self) -> int:
        return len(self.values) + self.or_missing

    @property
    def listed(self) -> tuple[Value, ...]:
        return ()


class Membership(Frozen):
    """`=` and `in`, or, when negated, `!=` and `not in`."""

    column: str
    values: tuple[Value, ...] = Field(min_length=1)
    negated: bool = False
    or_missing: bool = False

    @property
    def size(self) -> int:
        return 1 + self.or_missing

    @property
    def listed(self) -> tuple[Value, ...]:
        return self.values


class Presence(Frozen):
    """`is missing`, or `is not missing`."""

    column: str
    missing: bool
    values: ClassVar[tuple[Value, ...]] = ()
    listed: ClassVar[tuple[Value, ...]] = ()
    size: ClassVar[int] = 1


# Every kind has `values`, all that it names; `listed`, those that it tests for equality; and `size`, in comparisons.
Condition = Interval | Membership | Presence
# All of a term's conditions must hold; a precondition holds when any of its terms does.
Term = tuple[Condition, ...]
Precondition = tuple[Term, ...]


def fits(condition: Condition, column_type: str) -> bool:
    """Whether the condition can be asked of a column of this type."""
    return all(type_of(value) == column_type for value in condition.values)
