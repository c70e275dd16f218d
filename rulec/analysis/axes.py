"""A column's values, cut into the few stretches that some rules can tell apart. One value stands for each."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator
from datetime import date
from itertools import count, pairwise
from typing import Any, assert_never

from rulec.data.cells import day_of, number_of
from rulec.data.table import BOOLEANS
from rulec.ir.conditions import Condition, Interval, Membership, Presence
from rulec.ir.schema import ColumnType, Value, as_date, missing_markers


class Axis:
    """Bit i of a mask stands for `values[i]`, and the bit after them for a missing value."""

    def __init__(self, column_type: ColumnType, named: Iterable[Value]) -> None:
        self.values: list[Any] = list(_representatives(column_type, dict.fromkeys(named)))
        self._index = {value: at for at, value in enumerate(self.values)}
        self.missing = 1 << len(self.values)
        self.full = 2 * self.missing - 1

    def listing(self, values: Iterable[Value]) -> int:
        return sum(1 << self._index[value] for value in set(values))

    def passing(self, condition: Condition, missing: int) -> int:
        """`missing` is the mask of all that the condition's file reads as missing."""
        if isinstance(condition, Presence):
            return missing if condition.missing else self.full & ~missing
        if isinstance(condition, Interval):
            start, stop = 0, len(self.values)
            if low := condition.low:
                start = (bisect_left if low.inclusive else bisect_right)(self.values, low.value)
            if high := condition.high:
                stop = (bisect_right if high.inclusive else bisect_left)(self.values, high.value)
            mask = (1 << stop) - 1 >> start << start
        elif isinstance(condition, Membership):
            mask = self.listing(condition.values) ^ (self.full if condition.negated else 0)
        else:
            assert_never(condition)
        return mask | missing if condition.or_missing else mask & ~missing

    def value(self, bit: int) -> Value | None:
        return None if bit == self.missing else self.values[bit.bit_length() - 1]


def marker_values(column_type: ColumnType, markers: Iterable[str]) -> list[Value]:
    """The values that never reach a rule, since the reader takes them for missing."""
    texts = missing_markers(markers)
    if column_type == "number":
        return [number for number in map(number_of, texts) if number is not None]
    if column_type == "date":
        return [as_date(day) for day in map(day_of, texts) if day is not None]
    return [*texts] if column_type == "text" else []


def _representatives(column_type: ColumnType, named: Collection[Any]) -> Iterator[Value]:
    if column_type == "boolean":
        yield from BOOLEANS
    elif column_type == "text":
        yield from named
        yield next(text for number in count() if (text := f"other {number or 'text'}") not in named)
    else:
        between = _number_between if column_type == "number" else _day_between
        for low, high in pairwise([None, *sorted(named), None]):
            yield from (value for value in (between(low, high), high) if value is not None)


def _number_between(low: float | None, high: float | None) -> float | None:
    """As round a number as fits. Two neighbouring floats have none between them."""
    start, stop = -math.inf if low is None else low, math.inf if high is None else high
    if low is not None and high is not None:
        guesses = [round(low / 2 + high / 2, digits) for digits in range(16)]
    else:
        guesses = [0.0 if high is None else math.ceil(high) - 1.0] if low is None else [math.floor(low) + 1.0]
    guesses += [math.nextafter(start, stop)]
    return next((guess for guess in guesses if start < guess < stop), None)


def _day_between(low: date | None, high: date | None) -> date | None:
    first = low.toordinal() + 1 if low else 1
    last = high.toordinal() - 1 if high else date.max.toordinal()
    if first > last:
        return None
    return date.fromordinal(first if low else last) if low or high else as_date(0)
