"""Rows that have been run through a policy. The solver cannot see through arithmetic, so examples come from these."""

import math
import random
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime
from functools import cached_property
from typing import Any, NamedTuple

from rulec.analysis.space import Row
from rulec.backends.python.row_function import RowFunction, row_function
from rulec.data.cells import marker_values
from rulec.ir.formulas import Constant
from rulec.ir.policy import Policy
from rulec.ir.schema import DAY_SECONDS, Input, Value, as_number, as_value, literal_type, type_of
from rulec.ir.steps import conditions_of, formula_parts
from rulec.lowering import lower_stepwise

# Rows tried in the search for varied ones, divided by the policy's size where it is large.
_TRIES, _EFFORT = 3000, 600_000
_SOME_DAY = as_number(date(2025, 1, 1))


class Witness(NamedTuple):
    row: Row
    # Every name's value, the inputs' as they were read.
    values: Mapping[str, Any]
    # By list, the rule that held, or those of a `collect`.
    rules: Mapping[str, Any]
    # Why it gets no decision.
    problem: str | None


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
        self._draw = random.Random(0)
        self._own: dict[str, list[Value]] = {name: [*each.values] for name, each in self._inputs.items()}
        self._shared: dict[str, list[Value]] = {}
        self._given = [dict(test.given) for model in (policy, *others) for test in model.tests]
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
    def varied(self) -> list[Witness]:
        """Rows that reach as many rules as a short search can find: it changes a few inputs of the rows that did."""
        kept: list[Witness] = []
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
        return kept

    def around(self, pinned: Row, whole: Row) -> Iterator[Witness]:
        """The `whole` row, then others with the `pinned` values, which are some of its own."""
        yield self.run(whole)
        yield from self.varied
        for witness in self.varied:
            yield self.run({**witness.row, **pinned})
            yield self.run({**self._changed(witness.row), **pinned})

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
