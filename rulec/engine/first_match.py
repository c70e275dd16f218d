"""Which rows a condition holds on, and so which rule decides each row."""

from collections.abc import Callable
from datetime import date
from functools import reduce
from operator import and_, or_
from typing import assert_never

import numpy as np
from numpy.typing import NDArray

from rulec.data.table import MISSING_CODE, Column, Rows, Table
from rulec.errors import RulecError
from rulec.ir.conditions import Condition, Interval, Membership, Precondition, Presence, without_order
from rulec.ir.program import FirstMatch, Program
from rulec.ir.schema import Value, as_number
from rulec.ir.tested_text import boolean_refusals

# Few enough that a block's columns stay in the processor's cache, and enough that the calls to NumPy cost little.
_BLOCK_ROWS = 2**17
Mask = NDArray[np.bool_]
# From some of a table's rows to those on which a condition holds.
Test = Callable[[Rows], Mask]

# Up to this many values, one vectorised comparison each beats a set lookup.
_FEW_VALUES = 24


def first_match(rules: FirstMatch, table: Table) -> NDArray[np.intp]:
    columns = table.columns
    compiled = [
        [[compile_condition(condition, columns[condition.column]) for condition in term] for term in precondition]
        for precondition in rules.preconditions
    ]
    # Counting the rules that a row has passed takes no branches, unlike assigning through a mask.
    passed = np.zeros(table.row_count, np.min_scalar_type(len(compiled)))
    for start in range(0, table.row_count, _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        undecided = np.ones(len(passed[block]), np.bool_)
        for terms in compiled:
            holds = (reduce(and_, (test(block) for test in term)) for term in terms)
            undecided &= ~reduce(or_, holds)
            if not undecided.any():
                break
            passed[block] += undecided.view(np.uint8)
    return passed.astype(np.intp)


def meets(precondition: Precondition, table: Table) -> NDArray[np.bool_]:
    met: NDArray[np.bool_] = first_match(FirstMatch((precondition,)), table) == 0
    return met


def compile_condition(condition: Condition, column: Column) -> Test:
    def missing(rows: Rows) -> Mask:
        absent: Mask = np.isnan(column.values[rows]) if column.is_ordered else column.narrow[rows] == MISSING_CODE
        return absent

    match condition := without_order(condition, column.categories):
        case Presence():
            return missing if condition.missing else lambda rows: ~missing(rows)
        case Interval():
            test = _interval(condition, column)
        case Membership():
            test = _membership(condition, column, missing)
        case _:
            assert_never(condition)
    return (lambda rows: test(rows) | missing(rows)) if condition.or_missing else test


def holds(condition: Condition, table: Table, rows: Rows = slice(None)) -> Mask:
    return compile_condition(condition, table.columns[condition.column])(rows)


def _interval(interval: Interval, column: Column) -> Test:
    # NaN fails every comparison, so missing values need no test of their own.
    sides: list[Test] = []
    if low := interval.low:
        sides.append(_side(np.greater_equal if low.inclusive else np.greater, low.value, column))
    if high := interval.high:
        sides.append(_side(np.less_equal if high.inclusive else np.less, high.value, column))
    return sides[0] if len(sides) == 1 else lambda rows: sides[0](rows) & sides[1](rows)


def _side(compare: np.ufunc, value: Value, column: Column) -> Test:
    assert not isinstance(value, str)
    values, end, slack = column.values, as_number(value), column.slack
    if slack is None:
        return lambda rows: compare(values[rows], end)
    moved = np.add if compare in (np.greater, np.less_equal) else np.subtract
    return lambda rows: compare(values[rows], moved(end, slack[rows]))


def _membership(membership: Membership, column: Column, missing: Test) -> Test:
    if column.slack is not None:
        return _near(membership, column)
    wanted: list[float]
    if column.is_ordered:
        wanted = [as_number(value) for value in membership.values if isinstance(value, float | date)]
    else:
        wanted = [column.code_of[value] for value in membership.values if value in column.code_of]

    def listed(rows: Rows) -> Mask:
        values = column.narrow[rows]
        if not 0 < len(wanted) <= _FEW_VALUES:
            return np.isin(values, wanted)
        found: Mask = values == wanted[0]
        for value in wanted[1:]:
            found |= values == value
        return found

    return (lambda rows: ~(listed(rows) | missing(rows))) if membership.negated else listed


def _near(membership: Membership, column: Column) -> Test:
    ways = (np.less, np.greater) if membership.negated else (np.greater_equal, np.less_equal)
    inner, outer = (or_, and_) if membership.negated else (and_, or_)
    pairs = [[_side(way, value, column) for way in ways] for value in membership.values]
    return lambda rows: reduce(outer, (inner(low(rows), high(rows)) for low, high in pairs))


def refuse_booleans(program: Program, table: Table) -> None:
    if table.has_booleans:
        for name, refusal in boolean_refusals(program).items():
            if table.columns[name].has_booleans:
                raise RulecError(refusal)
