"""Values, formulas and conditions in FEEL. Its `=` is never null, so a test that may be unknown has to say so."""

import re
from collections.abc import Callable, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import assert_never

from rulec.errors import RulecError
from rulec.ir.conditions import Bound, Condition, Interval, Membership, Precondition, Presence, without_order
from rulec.ir.formulas import (
    Constant,
    Formula,
    Missing,
    Operation,
    Reference,
    order_of,
    scale_of,
    spelled,
    type_of_formula,
)
from rulec.ir.notation import Notation
from rulec.ir.schema import Input, Value

TYPES = {"text": "string", "ordered": "string", "timestamp": "date and time"} | {
    each: each for each in ("number", "boolean", "date")
}

_CALLS = {
    **{
        each: each
        for each in ("min", "max", "abs", "floor", "log", "exp", "not", "contains", "starts with", "ends with")
    },
    **{"ceil": "ceiling", "length": "string length", "lower": "lower case", "upper": "upper case", "day": "date"},
}
_PROPERTIES = ("year", "month", "weekday", "hour")
_ARITHMETIC = ("+", "-", "*", "/", "negate")
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
KEYWORDS = frozenset(
    {"and", "or", "not", "between", "in", "instance", "of", "true", "false", "null"}
    | {"if", "then", "else", "for", "return", "some", "every", "satisfies", "function", "external"}
)
_NAME = re.compile(r"[^\W\d]\w*(?:[-/ ]\w+)*")
# A name of the model's would hide the function.
FUNCTIONS = frozenset((*_CALLS.values(), "time", "duration"))
# `round` and `??` repeat an operand, so the text can double at each level.
_MOST_LETTERS = 1_000_000


def refusal(what: str, advice: str = "Export to sql, python or javascript instead.") -> RulecError:
    return RulecError(f"The DMN export cannot hold {what}. {advice}")


def is_name(name: str) -> bool:
    """Whether engines agree on where it ends."""
    return bool(_NAME.fullmatch(name)) and name[0].isidentifier() and KEYWORDS.isdisjoint(re.split("[-/ ]", name))


def literal(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return f'"{"".join(map(_escaped, value))}"'
    if isinstance(value, date):
        return f'{"date and time" if isinstance(value, datetime) else "date"}("{value.isoformat()}")'
    # DMN 1.3 has no exponents.
    return f"{Decimal(repr(value + 0.0)):f}".removesuffix(".0")


def _escaped(letter: str) -> str:
    if letter in _ESCAPES or letter.isprintable() or letter > "\uffff":
        return _ESCAPES.get(letter, letter)
    return f"\\u{ord(letter):04X}"


_NOTATION = Notation(
    value=literal,
    value_list=lambda values: f"({', '.join(values)})",
    missing="{0} = null",
    present="{0} != null",
    not_among="not({0} in {1})",
    both="and",
    unless_missing=" and {0} != null",
    missing_is_unequal=True,
)


def unary_tests(condition: Condition) -> str:
    """A table's cell."""
    match condition:
        case Presence():
            return "null" if condition.missing else "not(null)"
        case Membership():
            with_null = condition.negated != condition.or_missing
            values = ", ".join([*map(literal, condition.values), *(["null"] if with_null else [])])
            return f"not({values})" if condition.negated else values
        case Interval(low=low, high=high):
            if low and high:
                ends = f"{literal(low.value)}..{literal(high.value)}"
                test = f"{'[' if low.inclusive else '('}{ends}{']' if high.inclusive else ')'}"
            else:
                (bound,) = filter(None, (low, high))
                test = f"{'>' if low else '<'}{'=' if bound.inclusive else ''} {literal(bound.value)}"
            return f"{test}, null" if condition.or_missing else test
        case _:
            assert_never(condition)


class Feel:
    def __init__(
        self, columns: Mapping[str, Input], inline: Mapping[str, Formula], named: Callable[[str], str]
    ) -> None:
        """`named` gives FEEL's name for a column."""
        self.columns, self._inline, self._named = columns, inline, named

    def column(self, name: str) -> Formula:
        return self._inline.get(name) or Reference(name)

    def unordered(self, condition: Condition) -> Condition:
        return without_order(condition, self.columns[condition.column].values)

    def precondition(self, precondition: Precondition) -> str:
        """True where it holds, and otherwise false or null."""

        def test(each: Condition) -> str:
            return _NOTATION.condition(self.unordered(each), self._operand(self.column(each.column)))

        return " or ".join(" and ".join(map(test, term)) for term in precondition)

    def formula(self, formula: Formula | None) -> str:
        match formula:
            case None | Missing():
                return "null"
            case Constant(value, digits):
                return digits if digits and digits.isdecimal() else literal(value)
            case Reference(name):
                return self._named(name)
            case Operation():
                if len(text := self._operation(formula)) > _MOST_LETTERS:
                    raise refusal(f"an expression of over {_MOST_LETTERS:,} characters", "Name its parts with `let`.")
                return text
            case _:
                assert_never(formula)

    def _operand(self, formula: Formula, *bare: str) -> str:
        """In brackets, unless it is a whole or has one of these operators."""
        is_whole = not isinstance(formula, Operation) or formula.operator in (
            *_CALLS,
            *_PROPERTIES,
            "years",
            "timestamp",
            *bare,
        )
        return self.formula(formula) if is_whole else f"({self.formula(formula)})"

    def _operation(self, formula: Operation) -> str:
        formula = self._listed(formula)
        name, operands = formula.operator, formula.operands
        if name in ("lower", "upper") and not self._is_ascii(operands[0]):
            raise refusal(f"`{name}` of open text, since FEEL changes more than ASCII letters")
        if name in _CALLS:
            return f"{_CALLS[name]}({', '.join(map(self.formula, operands))})"
        if name in _ARITHMETIC:
            return spelled(formula, [self._operand(each, *_ARITHMETIC) for each in operands])
        if name == "if":
            return f"if {self._test(operands[0])} then {self._operand(operands[1])} else {self.formula(operands[2])}"
        if name in ("days", "years"):
            return self._distance(formula)
        if order := order_of(formula, self.columns):
            return f" {name} ".join(self._rank(each, order) for each in operands)
        first, *rest = texts = [self._operand(each, *(["&"] if name == "&" else [])) for each in operands]
        match name:
            case "year" | "month" | "weekday" | "hour":
                return f"{first}.{name}"
            case "<" | "<=" | ">" | ">=" | "and" | "or" | "&":
                return f" {'+' if name == '&' else name} ".join(texts)
            case "=" | "!=" | "in":
                pairs = zip(texts, operands, strict=True)
                unknown = " or ".join(f"{text} = null" for text, each in pairs if not isinstance(each, Constant))
                test = f"{first} in ({', '.join(rest)})" if name == "in" else f"{first} {name} {rest[0]}"
                return f"if {unknown} then null else {test}" if unknown else test
            case "is missing":
                return f"{first} = null"
            case "??":
                return f"if {first} = null then {rest[0]} else {first}"
            case "^":
                return " ** ".join(f"({each})" if each[0] == "-" else each for each in texts)
            case "timestamp":
                return _midnight(first)
            case "round":
                # `decimal` would take halves to the even side, and `round half up` came with DMN 1.4.
                scale = literal(scale_of(operands[1]))
                return f"(if {first} < 0 then -1 else 1) * floor(abs({first}) * {scale} + 0.5) / {scale}"
        raise refusal(f"`{name}`")

    def _test(self, formula: Formula) -> str:
        """For an `if`, to which unknown is as good as false."""
        match self._listed(formula) if isinstance(formula, Operation) else formula:
            case Operation("=", (subject, Constant(value))):
                return f"{self._operand(subject)} = {literal(value)}"
            case Operation("in", (subject, *values)):
                return f"{self._operand(subject)} in ({', '.join(map(self.formula, values))})"
        return self._operand(formula, "<", "<=", ">", ">=", "and", "or", "is missing")

    def _distance(self, formula: Operation) -> str:
        sides = [(self._operand(each), type_of_formula(each, self.columns)) for each in formula.operands]
        if formula.operator == "years":
            days = (text if kind == "date" else f"date({text})" for text, kind in sides)
            return f"years and months duration({', '.join(days)}).years"
        is_mixed = sides[0][1] != sides[1][1]
        later, earlier = (_midnight(text) if is_mixed and kind == "date" else text for text, kind in sides)
        return f'({later} - {earlier}) / duration("P1D")'

    def _listed(self, formula: Operation) -> Operation:
        """Ordered text against a literal, as the values that pass, if any does."""
        match formula.operands:
            case (Reference() as subject, Constant(value)) if order := order_of(formula, self.columns):
                bound = Bound(value=value, inclusive=formula.operator.endswith("="))
                low, high = (None, bound) if formula.operator.startswith("<") else (bound, None)
                passing = without_order(Interval(column=subject.name, low=low, high=high), order)
                if isinstance(passing, Membership) and not passing.negated:
                    return Operation("in", (subject, *map(Constant, passing.values)))
        return formula

    def _rank(self, formula: Formula, order: tuple[Value, ...]) -> str:
        if isinstance(formula, Constant):
            return str(order.index(formula.value))
        text = self._operand(formula)
        return f"({''.join(f'if {text} = {literal(each)} then {at} else ' for at, each in enumerate(order))}null)"

    def _is_ascii(self, formula: Formula) -> bool:
        if isinstance(formula, Reference):
            column = self.columns[formula.name]
            return column.is_closed and all(str(each).isascii() for each in column.values)
        return isinstance(formula, Constant) and str(formula.value).isascii()


def _midnight(day: str) -> str:
    return f'date and time({day}, time("00:00:00"))'
