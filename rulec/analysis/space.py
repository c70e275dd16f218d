"""Every row that some rule lists could ever meet, and sets of such rows.

A box is the rows that have, in each column, one of some values. It is one integer with a field of bits for each
column. Above each field is a carry bit, so that one addition carries into the carry bits of all non-empty fields.
"""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import and_
from typing import NamedTuple, Self

from rulec.analysis.axes import Axis
from rulec.data.cells import marker_values
from rulec.dsl.printer import format_results
from rulec.ir.conditions import Condition, Precondition, without_order
from rulec.ir.rules import OTHERWISE, Branch, Outcome, key_of
from rulec.ir.schema import ALWAYS_MISSING, ColumnType, Input, Schema, Value, literal_type
from rulec.ir.syntax import Span, Written

Box = int
# The same, as the masks of just the columns that it restricts, by their places among the axes.
Limits = dict[int, int]
Row = dict[str, Value | None]
# Two lists may read one column as different types.
_Key = tuple[str, ColumnType]

# All boxes together may take 256 MB.
_MOST_BITS = 2**31


class Undecided(Exception):
    """The question is too hard for the effort allowed."""


class Arm(NamedTuple):
    """One alternative of a rule, or the default."""

    box: Box
    label: str
    # The index in the list's outcomes.
    rule: int
    # In a ranking list, the probability that it ranks by.
    risk: float | None


@dataclass(frozen=True)
class SolverList:
    """A list as the solver sees it: every column is free, and two rules agree if their labels are the same text."""

    rules: tuple[Branch, ...]
    # The columns that the rules test, each with all of its markers for missing.
    columns: Mapping[str, Input]
    # One for each rule, then the default's. A risk is the probability that a ranking list ranks by.
    labels: tuple[str, ...]
    risks: tuple[float | None, ...]
    written: Written

    @classmethod
    def of(
        cls,
        branches: Sequence[Branch],
        columns: Mapping[str, Input],
        written: Written = Written(),  # noqa: B008
        risk: Callable[[Outcome | None], float | None] = lambda outcome: None,
    ) -> Self:
        """With no `otherwise`, it gets one that differs from every rule."""
        rules = tuple(each for each in branches if each.precondition)
        tested = {each.column: columns[each.column] for rule in rules for each in rule.conditions}
        labels, risks = [*map(format_results, branches), "nothing"], [*(risk(each.outcome) for each in branches), None]
        return cls(rules, tested, tuple(labels[: len(rules) + 1]), tuple(risks[: len(rules) + 1]), written)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return (*(rule.name for rule in self.rules), OTHERWISE)

    def span(self, name: str) -> Span:
        return self.written.spans[key_of(name)]


def solver_columns(header: Schema, computed: Mapping[str, Input]) -> dict[str, Input]:
    """Each input has all of its markers as its own. A computed column has none: there, "?" is text like any other."""
    unmarked = {
        name: each.model_copy(update={"missing": ()}) if each.missing else each for name, each in computed.items()
    }
    return unmarked | {each.name: each.with_markers((*ALWAYS_MISSING, *header.missing)) for each in header.inputs}


def hidden_values(column: Input) -> list[Value]:
    """Those that one of the `solver_columns` takes for missing."""
    return marker_values(column.type, column.missing) if column.missing else []


class Space:
    def __init__(self, models: Sequence[SolverList]) -> None:
        named = _named_values(models)
        readings: dict[_Key, list[Input]] = {}
        for column in (column for model in models for column in model.columns.values()):
            readings.setdefault(_key_of(column), []).append(column)
        self.axes: dict[_Key, Axis] = {}
        self.offsets: dict[_Key, int] = {}
        self._markers: dict[_Key, int] = {}
        self._field_below: dict[int, _Key] = {}
        # A first field of one bit keeps a box from being 0 where the lists test no column.
        self.everything, self.carry_bits, width = 0b01, 0b10, 2
        for key, values in named.items():
            hidden = [value for each in readings[key] for value in hidden_values(each)]
            # A row with a value outside a closed list gets no decision, so there is nothing to say of it.
            closed = all(each.is_closed for each in readings[key])
            known = [value for each in readings[key] for value in each.values] if closed else values
            axis = self.axes[key] = Axis(key[1], [*known, *hidden], closed=closed)
            self.offsets[key], self._markers[key] = (
                width,
                axis.listing(hidden) | _missing_mask(axis, readings[key][0]),
            )
            self.everything |= axis.full << width
            width += axis.full.bit_length() + 1
            self.carry_bits |= 1 << width - 1
            self._field_below[width] = key
        self.masks = [axis.full for axis in self.axes.values()]
        self._starts = list(self.offsets.values())
        if width * sum(len(rule.precondition) for model in models for rule in model.rules) > _MOST_BITS:
            raise Undecided

    def is_satisfiable(self, box: Box) -> bool:
        return (box + self.everything) & self.carry_bits == self.carry_bits

    def field(self, carry_bits: int) -> int:
        """The bits of the column under the highest of these carry bits."""
        key = self._field_below[carry_bits.bit_length()]
        return self.axes[key].full << self.offsets[key]

    def limits(self, box: Box) -> Limits:
        limits, lacking = {}, self.everything ^ (box | 1)
        while lacking:
            column = bisect_left(self._starts, lacking.bit_length()) - 1
            mask = lacking >> self._starts[column]
            limits[column] = self.masks[column] ^ mask
            lacking ^= mask << self._starts[column]
        return limits

    def box_of(self, limits: Limits) -> Box:
        return self.everything ^ sum((self.masks[at] ^ mask) << self._starts[at] for at, mask in limits.items())

    def point(self, box: Box) -> Box:
        """One row of the box: with ordinary values where it can, else missing ones, else markers."""
        point = 0
        for key, axis in self.axes.items():
            mask = box >> self.offsets[key] & axis.full
            choice = mask & ~self._markers[key] or mask & axis.missing or mask
            point |= (choice & -choice) << self.offsets[key]
        return point

    def point_of(self, row: Mapping[str, Value | None]) -> Box:
        return sum(axis.bit(row[key[0]]) << self.offsets[key] for key, axis in self.axes.items())

    def less(self, box: Box, other: Box) -> list[Box]:
        """Boxes, which may overlap, that hold the rows of the first that are not in the second."""
        if not self.is_satisfiable(box & other):
            return [box]
        fields = (axis.full << self.offsets[key] for key, axis in self.axes.items())
        return [box & ~(other & field) for field in fields if box & ~other & field]

    def row(self, box: Box, *, whole: bool = False) -> Row:
        """The values of the box's `point`. Unless `whole`, only in the columns that the box restricts."""
        point = self.point(box)
        return {
            key[0]: axis.value(point >> self.offsets[key] & axis.full)
            for key, axis in self.axes.items()
            if whole or box >> self.offsets[key] & axis.full != axis.full
        }


class BoxedList:
    """One list's rules as boxes. Each list has its own markers for missing values."""

    def __init__(self, space: Space, model: SolverList) -> None:
        self.space, self.model = space, model
        self._keys = {name: _key_of(column) for name, column in self.model.columns.items()}
        self._missing = {
            name: _missing_mask(space.axes[key], self.model.columns[name]) for name, key in self._keys.items()
        }
        self.arms = [
            Arm(box, model.labels[at], at, model.risks[at])
            for at, rule in enumerate(model.rules)
            for box in self.boxes(rule.precondition)
        ]
        self.arms.append(Arm(space.everything, model.labels[-1], len(model.rules), model.risks[-1]))

    def boxes(self, precondition: Precondition) -> list[Box]:
        """One for each alternative that can hold."""
        terms = (reduce(and_, map(self._box, term), self.space.everything) for term in precondition)
        return list(filter(self.space.is_satisfiable, terms))

    def _box(self, condition: Condition) -> Box:
        key = self._keys[condition.column]
        axis = self.space.axes[key]
        failing = axis.full ^ axis.passing(
            without_order(condition, self.model.columns[key[0]].values), self._missing[key[0]]
        )
        return self.space.everything ^ failing << self.space.offsets[key]


def _key_of(column: Input) -> _Key:
    return column.name, literal_type(column.type)


def _missing_mask(axis: Axis, column: Input) -> int:
    """All that is missing to a list which reads the column so."""
    outside = axis.full & ~axis.listing(column.values) if column.is_closed else 0
    return axis.listing(hidden_values(column)) | axis.missing | outside


def _named_values(models: Sequence[SolverList]) -> dict[_Key, list[Value]]:
    named: dict[_Key, list[Value]] = {}
    for model in models:
        # Declared values come first, since they make the most natural examples.
        own = {each.name: named.setdefault(_key_of(each), [*each.values]) for each in model.columns.values()}
        for condition in (condition for rule in model.rules for condition in rule.conditions):
            own[condition.column] += condition.values
    return named
