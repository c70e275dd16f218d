"""Which rows of a column a condition holds on."""

from collections.abc import Callable
from datetime import date
from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray

from rulec.data.table import MISSING_CODE, Column, Rows, Table
from rulec.ir.conditions import Bound, Condition, Interval, Membership, Presence, without_order
from rulec.ir.schema import as_number

Mask = NDArray[np.bool_]
Test = Callable[[NDArray[Any]], Mask]

# Up to this many values, one vectorised comparison each beats a set lookup.
_FEW_VALUES = 24


def compile_condition(condition: Condition, column: Column) -> Test:
    """A function from any stretch of the column's values to the rows on which the condition holds."""
    missing: Test = np.isnan if column.is_ordered else lambda values: values == MISSING_CODE
    match condition := without_order(condition, column.categories):
        case Presence():
            return missing if condition.missing else lambda values: ~missing(values)
        case Interval():
            test = _interval(condition)
        case Membership():
            test = _membership(condition, column, missing)
        case _:
            assert_never(condition)
    return (lambda values: test(values) | missing(values)) if condition.or_missing else test


def holds(condition: Condition, table: Table, rows: Rows = slice(None)) -> Mask:
    column = table.columns[condition.column]
    return compile_condition(condition, column)(column.values[rows])


def _interval(interval: Interval) -> Test:
    # NaN fails every comparison, so missing values need no test of their own.
    sides: list[Test] = []
    if interval.low:
        above, low = np.greater_equal if interval.low.inclusive else np.greater, _number(interval.low)
        sides.append(lambda values: above(values, low))
    if interval.high:
        below, high = np.less_equal if interval.high.inclusive else np.less, _number(interval.high)
        sides.append(lambda values: below(values, high))
    return sides[0] if len(sides) == 1 else lambda values: sides[0](values) & sides[1](values)


def _number(bound: Bound) -> float:
    assert not isinstance(bound.value, str)
    return as_number(bound.value)


def _membership(membership: Membership, column: Column, missing: Test) -> Test:
    wanted: list[float]
    if column.is_ordered:
        wanted = [as_number(value) for value in membership.values if isinstance(value, float | date)]
    else:
        wanted = [column.code_of[value] for value in membership.values if value in column.code_of]

    def listed(values: NDArray[Any]) -> Mask:
        if len(wanted) > _FEW_VALUES:
            return np.isin(values, wanted)
        found = np.zeros(len(values), np.bool_)
        for value in wanted:
            found |= values == value
        return found

    return (lambda values: ~(listed(values) | missing(values))) if membership.negated else listed
