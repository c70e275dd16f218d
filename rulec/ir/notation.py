"""The one printer of conditions. The rule language, Python, JavaScript and SQL each give it their own notation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import assert_never

from rulec.ir.conditions import Bound, Condition, Interval, Membership, Presence
from rulec.ir.formulas import Comparator, Search
from rulec.ir.schema import Value


@dataclass(frozen=True, kw_only=True)
class Notation:
    """The defaults are the rule language's. In a pattern, {0} is the column and {1} its value or list."""

    value: Callable[[Value], str]
    value_list: Callable[[Sequence[str]], str]
    missing: str = "{0} is missing"
    present: str = "{0} is not missing"
    equal: str = "{0} = {1}"
    unequal: str = "{0} != {1}"
    among: str = "{0} in {1}"
    not_among: str = "{0} not in {1}"
    either: str = "or"
    # What joins the two ends of a range, in a language that cannot chain them as in `1 < x <= 5`.
    both: str | None = None
    # The test for one boolean, where the language has its own.
    boolean: str | None = None
    # Follows `not_among` in a language where that alone would hold on a missing value.
    unless_missing: str = ""
    # Whether it must follow `unequal` too.
    missing_is_unequal: bool = False
    contains: str = "{0} contains {1}"
    starts_with: str = "{0} starts with {1}"
    ends_with: str = "{0} ends with {1}"

    def relation(self, operator: Comparator | Search, left: str, right: str) -> str:
        """A test between two values, each already in the language's words."""
        searches = {"contains": self.contains, "starts with": self.starts_with, "ends with": self.ends_with}
        patterns = {"=": self.equal, "!=": self.unequal, **searches}
        return patterns.get(operator, f"{{0}} {operator} {{1}}").format(left, right)

    def condition(self, condition: Condition, column: str, slack: str = "") -> str:
        """`column` is how the language refers to the condition's column, and `slack` to its slack, if it has any."""
        match condition:
            case Presence():
                return (self.missing if condition.missing else self.present).format(column)
            case Interval():
                test = self._interval(condition, column, slack)
            case Membership() if slack:
                test = self._near(condition, column, slack)
            case Membership():
                test = self._membership(condition, column)
            case _:
                assert_never(condition)
        return f"({test} {self.either} {self.missing.format(column)})" if condition.or_missing else test

    def _interval(self, interval: Interval, column: str, slack: str) -> str:
        def end(direction: str, bound: Bound) -> str:
            sign = "+" if (direction == "<") == bound.inclusive else "-"
            return f"{self.value(bound.value)} {sign} {slack}" if slack else self.value(bound.value)

        low, high = interval.low, interval.high
        if low and high and not self.both:
            return f"{end('>', low)} {_sign('<', low)} {column} {_sign('<', high)} {end('<', high)}"
        ends = ((">", low), ("<", high))
        return f" {self.both} ".join(f"{column} {_sign(way, each)} {end(way, each)}" for way, each in ends if each)

    def _near(self, test: Membership, column: str, slack: str) -> str:
        """As ranges, each of which fails on a missing value."""
        ranges = []
        for value in map(self.value, test.values):
            low, high = f"{value} - {slack}", f"{value} + {slack}"
            if test.negated:
                ranges.append(f"({column} < {low} {self.either} {column} > {high})")
            else:
                ranges.append(f"({column} >= {low} {self.both or 'and'} {column} <= {high})")
        joiner = (self.both or "and") if test.negated else self.either
        return f"({f' {joiner} '.join(ranges)})" if len(ranges) > 1 else ranges[0]

    def _membership(self, test: Membership, column: str) -> str:
        guard = "" if test.or_missing else self.unless_missing
        if len(test.values) > 1:
            pattern = self.not_among + guard if test.negated else self.among
            return pattern.format(column, self.value_list([self.value(value) for value in test.values]))
        (value,) = test.values
        if self.boolean and isinstance(value, bool):
            return self.boolean.format(column, self.value(value != test.negated))
        unequal = self.unequal + guard if self.missing_is_unequal else self.unequal
        return (unequal if test.negated else self.equal).format(column, self.value(value))


def _sign(direction: str, bound: Bound) -> str:
    return direction + ("=" if bound.inclusive else "")
