"""Tests on typed columns. A marker for missing is worked into each test that it could sway, and into no other."""

import re
from collections.abc import Mapping, Sequence
from typing import assert_never

from rulec.backends.source_text import listed
from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.quoting import is_short, join_operands, operand
from rulec.data.cells import marker_values
from rulec.data.spellings import Vocabulary
from rulec.ir.conditions import Condition, Interval, Membership, Presence, without_order
from rulec.ir.notation import Notation
from rulec.ir.program import Descend, Program
from rulec.ir.schema import Input, Value, literal_type

_ALWAYS, _NEVER = "1 = 1", "1 = 0"


class Cells:
    def __init__(self, program: Program, dialect: Dialect, columns: Mapping[str, str], *, are_read: bool) -> None:
        """`columns` has SQL for each input's column: the table's own or, if they `are_read`, the reading step's."""
        self.dialect, self.stored, self.are_read = dialect, columns, are_read
        self.inputs: Mapping[str, Input] = {each.name: each for each in program.inputs}
        self.markers = {
            each.name: list(dict.fromkeys(marker_values(each.type, (*program.header.missing, *each.missing))))
            for each in program.inputs
        }
        texts = (each for each in program.inputs if each.is_text)
        self._vocabularies = {each.name: Vocabulary.of(each, program.header.missing) for each in texts}
        # Text as it is compared. The steps of a query that reads its inputs all have an exact collation.
        self.text = "{}" if are_read else dialect.text
        self._longest_list = None
        if isinstance(trees := program.decider, Descend):
            lists = sum(int((nodes.listed_count > 1).sum()) for nodes in trees.trees)
            self._longest_list = 1 if lists > (dialect.most_tree_lists or lists) else dialect.longest_tree_list
        # On NULL a test is unknown, which WHEN takes as false.
        self.notation = Notation(
            value=self.value,
            value_list=lambda values: listed(values, "()", 4),
            missing="{0} IS NULL",
            present="{0} IS NOT NULL",
            unequal="{0} <> {1}",
            among="{0} IN {1}",
            not_among="{0} NOT IN {1}",
            either="OR",
            both="AND",
            contains=dialect.contains,
            starts_with=dialect.starts_with,
            ends_with=dialect.ends_with,
        )

    def value(self, value: Value) -> str:
        """As it stands in a test."""
        if isinstance(value, float) and is_short(value) and self.dialect.doubles != "always":
            return re.sub(r"\.0$", "", repr(value))
        return operand(value, self.dialect)

    def compared(self, name: str) -> str:
        seconds = "{}" if self.are_read else self.dialect.whole_seconds
        patterns = {"text": self.text, "ordered": self.text, "timestamp": seconds}
        return patterns.get(self.inputs[name].type, "{}").format(self.stored[name])

    def known(self, name: str) -> list[Value]:
        """The values of a closed list that are not missing."""
        return [each for each in self.inputs[name].values if each not in self.markers[name]]

    def unlisted(self, name: str) -> str:
        """Holds on a cell that is neither in the input's closed list nor a marker."""
        return self._among(name, [*self.known(name), *self.markers[name]], True, False)

    def fractional(self, name: str) -> str:
        """Holds on a number with a fraction that is no marker."""
        number = self.read(name)
        return f"{number} <> {self.dialect.floor.format(number)}"

    def _is_listed_text(self, name: str) -> bool:
        """Then all other text is missing or unreadable, and so is tested as NULL is."""
        return name in self._vocabularies and self.inputs[name].is_closed

    def _can_be_read(self, name: str, value: Value) -> bool:
        """Text with outer spaces may be what no cell is read as, though some engines would call it equal to one."""
        if not isinstance(value, str) or value == value.strip(" "):
            return True
        return self._vocabularies[name].read(value.strip(" ")) == value

    def read(self, name: str) -> str:
        """The cell, or NULL where it stands for missing."""
        cell, markers = self.compared(name), self.markers[name]
        kind = self.inputs[name].type
        # After NULLIF, MySQL takes the year 1 for 2001.
        if not self._is_listed_text(name) and len(markers) < (1 if kind in ("date", "timestamp") else 2):
            return f"NULLIF({cell}, {self.value(markers[0])})" if markers else cell
        return f"CASE WHEN {self.test(Presence(column=name, missing=False))} THEN {cell} END"

    def test(self, condition: Condition) -> str:
        name = condition.column
        column, markers = self.inputs[name], self.markers[name]
        match condition := without_order(condition, column.values):
            case Interval():
                return self._interval(condition)
            case Presence(missing=or_missing):
                values, negated = list[Value](), not or_missing
            case Membership(negated=negated, or_missing=or_missing):
                values = [each for each in condition.values if self._can_be_read(name, each)]
            case _:
                assert_never(condition)
        # Markers must get the same answer as NULL, so they join the list or leave it.
        if self._is_listed_text(name):
            known = (each for each in self.known(name) if self._can_be_read(name, each))
            values = [each for each in known if ((each in values) != negated) != or_missing]
            return self._among(name, values, or_missing, or_missing)
        values = [each for each in values if each not in markers] + (markers if negated != or_missing else [])
        return self._among(name, values, negated, or_missing)

    def _written(self, condition: Condition, or_missing: bool) -> str:
        test = self.notation.condition(condition, self.compared(condition.column))
        return f"({test} OR {self.stored[condition.column]} IS NULL)" if or_missing else test

    def _among(self, name: str, values: Sequence[Value], negated: bool, or_missing: bool) -> str:
        if (size := self._longest_list) and len(values) > size:
            tests = [self._among(name, values[at : at + size], negated, False) for at in range(0, len(values), size)]
            test = join_operands(tests, " AND " if negated else " OR ", self.dialect)
            return f"({test} OR {self.stored[name]} IS NULL)" if or_missing else f"({test})"
        if values:
            return self._written(Membership(column=name, values=tuple(values), negated=negated), or_missing)
        if negated == or_missing:
            return _ALWAYS if negated else _NEVER
        return self.notation.condition(Presence(column=name, missing=or_missing), self.stored[name])

    def _interval(self, interval: Interval) -> str:
        name, or_missing = interval.column, interval.or_missing
        swayed = [each for each in self.markers[name] if _is_within(each, interval) != or_missing]
        interval = interval.model_copy(update={"or_missing": False})
        if not swayed:
            return self._written(interval, or_missing)
        bounds, marked = self._written(interval, False), self._among(name, swayed, not or_missing, False)
        return f"({bounds} OR {marked} OR {self.stored[name]} IS NULL)" if or_missing else f"{bounds} AND {marked}"

    def described(self, name: str) -> str:
        """The type that the column must have, and what else than NULL is missing in it."""
        kind, dialect = self.inputs[name].type, self.dialect
        types = {"boolean": dialect.boolean_type, "date": dialect.date_type, "timestamp": dialect.timestamp_type}
        markers = ", ".join(map(self.value, self.markers[name]))
        closed = f" in {listed([*map(self.value, self.known(name))], '()', 4)}" if self.inputs[name].is_closed else ""
        word = "whole number" if self.inputs[name].whole else types.get(kind, literal_type(kind))
        return word + closed + (f"; also missing: {markers}" if markers else "")


def _is_within(value: Value, interval: Interval) -> bool:
    low, high = interval.low, interval.high
    above = not low or low.value < value or (low.inclusive and low.value == value)  # type: ignore[operator]
    return above and (not high or value < high.value or (high.inclusive and high.value == value))  # type: ignore[operator]
