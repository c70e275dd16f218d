"""Rows that have been run through a policy. Every example comes from these."""

import math
import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime
from fractions import Fraction
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

from rulec.analysis.diagnostics import format_row
from rulec.analysis.space import Row
from rulec.backends.python.row_function import RowFunction, row_function
from rulec.data.cells import marker_values
from rulec.dsl.formatting import format_name
from rulec.ir.formulas import Constant
from rulec.ir.policy import Example, Policy
from rulec.ir.schema import DAY_SECONDS, Input, Value, as_number, as_value, literal_type, type_of
from rulec.ir.steps import conditions_of, formula_parts
from rulec.lowering import lower_stepwise

# Rows tried in the search for varied ones, divided by the policy's size where it is large.
_TRIES, _EFFORT = 3000, 600_000
_HOUR, _MOST_TESTS, _MOST_DIGITS, _MOST_USUAL_NAMED = 3600, 8, 7, 3
_SOME_DAY = as_number(date(2025, 1, 1))


class Witness(NamedTuple):
    row: Row
    # Every name's value, the inputs' as they were read.
    values: Mapping[str, Any]
    # By list, the rule that held, or those of a `collect`.
    rules: Mapping[str, Any]
    # Why it gets no decision.
    problem: str | None

    def held(self, listing: str) -> list[str]:
        """The rules of that list which gave the result."""
        return own if isinstance(own := self.rules[listing], list) else [own]


class Pair(NamedTuple):
    """One row, run through an old policy and a new one."""

    was: Witness
    now: Witness

    @property
    def values(self) -> Mapping[str, Any]:
        return {**self.was.values, **self.now.values}


def traced(policy: Policy) -> RowFunction:
    """Gives every value that the policy reads or computes."""
    unused = {each.name for each in policy.header.inputs} - {each.name for each in policy.used_inputs}
    names = dict.fromkeys(name for name in (*policy.columns, *policy.outputs) if name not in unused)
    return row_function(*lower_stepwise(policy), list(names))


def _with_used(policy: Policy) -> Iterator[Policy]:
    yield policy
    yield from (each for use in policy.uses if isinstance(use.model, Policy) for each in _with_used(use.model))


class Witnesses:
    def __init__(self, policy: Policy, *others: Policy) -> None:
        """The rows also hold the inputs of the `others`."""
        self._policy = policy

        self._inputs = {each.name: each for model in (*others, policy) for each in model.used_inputs}
        self._spellings = {name: each for model in (*others, policy) for name, each in model.spellings.items()}
        self._draw = random.Random(0)
        self._own: dict[str, list[Value]] = {name: [*each.values] for name, each in self._inputs.items()}
        self._kept: list[Witness] = []
        self._shared: dict[str, list[Value]] = {}
        self._tests = [test for model in (policy, *others) for test in model.tests]
        self._given = [dict(test.given) for test in self._tests]
        models = [each for model in (policy, *others) for each in _with_used(model)]
        for model in models:
            for each in (each for each in model.used_inputs if each.name in self._inputs):
                markers = (*model.header.missing, *each.missing)
                if markers and each.type == self._inputs[each.name].type:
                    self._note(each.name, tuple(marker_values(each.type, markers)))
        for step in (step for model in models for step in model.steps):
            for test in conditions_of(step):
                self._note(test.column, test.values)
            for part in formula_parts([step]):
                self._note(None, (part.value,) if isinstance(part, Constant) else ())

    @cached_property
    def _trace(self) -> RowFunction:
        return traced(self._policy)

    def _note(self, column: str | None, values: tuple[Value, ...]) -> None:
        for value in values:
            # In a used file the same name may be another thing's.
            is_input = column in self._inputs and literal_type(self._inputs[column].type) == type_of(value)
            own = self._own[column] if column and is_input else None
            (self._shared.setdefault(type_of(value), []) if own is None else own).append(value)

    def run(self, row: Mapping[str, Any]) -> Witness:
        """Inputs that the row lacks are missing."""
        whole = {name: row.get(name) for name in self._inputs}
        values, rules, problems = self._trace(whole)
        return Witness(whole, values, rules, problems[0] if problems else None)

    @cached_property
    def ordinary(self) -> Example | None:
        """The first test that gets a decision."""
        return next((each for each in self._tests if not self.run(dict(each.given)).problem), None)

    @property
    def usual(self) -> Mapping[str, Any]:
        return dict(self.ordinary.given) if self.ordinary else {}

    def described(self, row: Row) -> str:
        """A scorecard has many inputs, and an edit shows in few of them."""
        usual = self.usual
        own = {name: value for name, value in row.items() if value != usual.get(name)}
        if len(row) - len(own) <= _MOST_USUAL_NAMED:
            return format_row(row, self._spellings)
        rest = f"as in the test {format_name(self.ordinary.name)}" if self.ordinary else "missing"
        return (
            f"{format_row(own, self._spellings)}, and every other input is {rest}" if own else f"every input is {rest}"
        )

    @cached_property
    def varied(self) -> list[Witness]:
        """Rows that reach as many rules as a short search can find: it changes a few inputs of the rows that did."""
        return list(self.each_varied())

    def each_varied(self) -> Iterator[Witness]:
        """The same rows. The search goes no further than they are asked for."""
        for at in count():
            if at == len(self._kept) and next(self._search, None) is None:
                return
            yield self._kept[at]

    @cached_property
    def _search(self) -> Iterator[Witness]:
        kept = self._kept
        reached: set[object] = set()
        tries = min(_TRIES, _EFFORT // (self._policy.size + len(self._policy.steps) + len(self._inputs) + 1))
        starts: list[Any] = [*self._given, *({name: self.value(name) for name in self._inputs} for _ in range(5)), {}]
        parents: list[Witness] = []
        for at in range(len(starts) + tries):
            witness = self.run(
                starts[at] if at < len(starts) else self._changed(self._draw.choice(parents or kept).row)
            )
            marks = {
                witness.problem or "",
                *((name, str(rule)) for name, rule in witness.rules.items() if not witness.problem),
            }
            if not marks <= reached or at % 15 == 0:
                reached |= marks
                kept.append(witness)
                parents += [] if witness.problem else [witness]
                yield witness

    def around(self, pinned: Row, whole: Row) -> Iterator[Witness]:
        """The `whole` row, then others with the `pinned` values, which are some of its own."""
        yield self.run(whole)
        yield from self.each_varied()
        for witness in self.varied:
            yield self.run({**witness.row, **pinned})
            yield self.run({**self._changed(witness.row), **pinned})

    def plainest(self, row: Row, serves: Callable[[Row], bool], tries: int = _TRIES) -> Row:
        """What it does not need gives way to a test's ordinary values, or else is left out. The rest is rounded."""
        usual = [self.usual, *self._given[:_MOST_TESTS]]
        for name in [*self._inputs, *self._inputs][:tries]:
            texts = (*self._inputs[name].values[:_MOST_TESTS], "other text") if isinstance(row[name], str) else ()
            for value in dict.fromkeys([*(each.get(name) for each in usual), *texts, *rounder(row[name])]):
                if value == row[name] or serves(row | {name: value}):
                    row = row | {name: value}
                    break
        return row

    def toward_border(
        self, ends: list[Pair], run: Callable[[Row], Pair], mark: Callable[[Pair], object]
    ) -> Iterator[Pair]:
        """The two rows, then others ever nearer to where the mark changes. An edit moves such a border."""
        yield from ends
        marks = list(map(mark, ends))
        while marks[0] != marks[1] and (row := self._between(*(each.now.row for each in ends))):
            yield (middle := run(row))
            side = (own := mark(middle)) != marks[0]
            ends[side], marks[side] = middle, own

    def _between(self, first: Row, second: Row) -> Row | None:
        """With half of their differences or, where one is left, a round value halfway."""
        names = [name for name in first if first[name] != second[name]]
        if len(names) != 1:
            return first | {name: second[name] for name in self._draw.sample(names, len(names) // 2)} if names else None
        ends: list[Any] = [first[name := names[0]], second[name]]
        if None in ends or not (column := self._inputs[name]).is_ordered or column.is_closed:
            return None
        unit = _HOUR if column.type == "timestamp" else 1
        low, high = sorted(as_number(each) / unit for each in ends)
        for digits in range(-9, 5 if column.type == "number" else 1):
            middle = round(low / 2 + high / 2, digits)
            if low < middle < high and abs(middle - (low / 2 + high / 2)) < (high - low) / 4:
                return first | {name: as_value(middle * unit, column.type)}
        return None

    def _changed(self, row: Row) -> Row:
        names = self._draw.choices([*self._inputs], k=self._draw.choice((1, 1, 2, 3, 6))) if self._inputs else []
        return row | {name: self.value(name) for name in names}

    def value(self, name: str) -> Value | None:
        """One on or beside a value that the file names, or else an ordinary one."""
        column, draw = self._inputs[name], self._draw
        if draw.random() < 0.06:
            return None
        if column.is_closed:
            return draw.choice(column.values)
        if column.type == "boolean":
            return draw.random() < 0.5
        known = draw.choice([self._own[name], self._own[name], self._shared.get(literal_type(column.type)), None])
        if column.type == "text":
            text = str(draw.choice(known)) if known else draw.choice(("a", "b", "other text"))
            return draw.choice((text, text, text, f"{text}x", f"x{text}", f"{text.swapcase()}x")).strip(" ")
        with suppress(OverflowError, ValueError):
            return self._on_a_line(column, draw.choice(known) if known else None)
        return None

    def _on_a_line(self, column: Input, near: Any) -> float | date | datetime:
        draw = self._draw
        if near is not None:
            number = as_number(near) + draw.choice((0, 0, -1, 1))
        elif column.type == "number":
            number = float(f"{10 ** draw.uniform(-1, 6):.2g}") * draw.choice((1,) * 12 + (-1, 0))
        else:
            number = _SOME_DAY + math.floor(draw.choice((-1, 1)) * 10 ** draw.uniform(0, 4.4))
            if column.type == "timestamp":
                number = number * DAY_SECONDS + draw.randrange(48) * 1800
        return as_value(number, column.type)


def rounder(value: Any) -> list[Any]:
    """Values near it, the roundest first. It may be among them itself."""
    if isinstance(value, datetime):
        seconds, found = as_number(value), []
        for unit in (DAY_SECONDS, 3600, 60, 1):
            with suppress(OverflowError):
                found += [as_value(way(seconds / unit) * unit, "timestamp") for way in (math.floor, math.ceil)]
        return list(dict.fromkeys(found))
    if not isinstance(value, float) or not value:
        return [value]
    exact, top = Fraction(repr(value)), math.floor(math.log10(abs(value)))
    powers = [0] if top < 0 else []
    powers += range(top, top - _MOST_DIGITS, -1) if top < 300 else ()
    units = (Fraction(10) ** each for each in powers)
    return list(
        dict.fromkeys(float(way(exact / unit) * unit) for unit in units for way in (round, math.floor, math.ceil))
    )
