"""Formulas as PMML expressions. Its own functions fail on a missing operand or an overflow, so ours guard them."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from xml.etree.ElementTree import Element

from rulec.backends.pmml.fields import Fields
from rulec.backends.pmml.markup import (
    DATA_TYPES,
    Expression,
    apply,
    expression,
    field,
    joined,
    looked_up,
    nothing,
    recased,
    refusal,
)
from rulec.ir.formulas import Constant, Formula, Missing, Reference, order_of, scale_of, type_of_formula
from rulec.ir.schema import DAY_SECONDS, Input
from rulec.ir.slack import MOST_SLACK, SLACK_SHARE, WHOLE_FROM

_COMPARISONS = {
    "=": "equal",
    "!=": "notEqual",
    "<": "lessThan",
    "<=": "lessOrEqual",
    ">": "greaterThan",
    ">=": "greaterOrEqual",
}
_ARITHMETIC = {"+": "add", "-": "subtract", "*": "multiply", "min": "min", "max": "max"}
_SEARCHES = {"contains": ("(?:", ")"), "starts with": (r"\A(?:", ")"), "ends with": ("(?:", r")\z")}
_PUNCTUATION = r"([!-/:-@\[-`{-~])"
_A, _B = field("a"), field("b")
_DAY = float(DAY_SECONDS)
# 1970-01-01 was a Thursday.
_DAYS_AFTER_MONDAY = 3.0
_MONTH, _YEAR = 31.0, 372.0
# Counted from 1 March of the year 0, a leap day ends its cycle. Then 4 centuries have 146,097 days, 4 years 1,461 and
# 5 months 153. Each has that count, the shift that puts its long members in place, those days, and one member's worth.
_DAYS_FROM_MARCH_0 = 719_468.0
_CALENDAR_CYCLES = ((4.0, 3.0, 146_097.0, 100 * _YEAR), (4.0, 3.0, 1461.0, _YEAR), (5.0, 2.0, 153.0, _MONTH))


class Formulas:
    def __init__(self, fields: Fields, columns: Mapping[str, Input]) -> None:
        self._fields, self._columns = fields, columns

    def translated(self, formula: Formula, place: str) -> Element:
        """`place` names the statement, for a refusal."""
        if isinstance(formula, Constant):
            return expression(formula.value)
        if isinstance(formula, Reference):
            return self._fields[formula.name]
        if isinstance(formula, Missing):
            return nothing(DATA_TYPES[formula.type])
        name, operands = str(formula.operator), [self.translated(each, place) for each in formula.operands]
        types = [type_of_formula(each, self._columns) for each in formula.operands]
        if name in ("days", "weekday", "year", "month", "years", *_COMPARISONS):
            pairs = zip(operands, types, strict=True)
            operands = [self.arithmetic("*", each, _DAY) if own == "date" else each for each, own in pairs]
        match name, formula.operands:
            case ("+" | "-" | "*" | "min" | "max", _) if set(types) == {"number"}:
                return reduce(lambda left, right: self.arithmetic(name, left, right), operands)
            case "/", _:
                return self._divided(*operands)
            case "negate", _:
                return self.arithmetic("-", 0.0, operands[0])
            case "abs", _:
                return self._guarded("abs", lambda a: apply("abs", a), *operands)
            case "floor", _:
                return self._floor(operands[0])
            case "ceil", _:
                return self.arithmetic("-", 0.0, self._floor(self.arithmetic("-", 0.0, operands[0])))
            case "^", _:
                return self._guarded("power", self._power, *operands)
            case "exp", _:
                return self._guarded("exp", lambda a: self._finite(apply("exp", a)), *operands)
            case "log", _:
                return self._guarded(
                    "log", lambda a: apply("if", apply("greaterThan", a, 0.0), apply("ln", a)), *operands
                )
            case "round", (_, digits, _):
                return self._guarded("round", self._rounded, operands[0], scale_of(digits), operands[2])
            case "slack", _:
                share = apply("min", apply("*", _A, SLACK_SHARE), MOST_SLACK)
                body = apply("if", apply("isMissing", _A), MOST_SLACK, share)
                return self._call("slack", "double", "double", body, *operands)
            case "timestamp", _:
                return self.arithmetic("*", operands[0], _DAY)
            case "day", _:
                return self._floor(self._divided(operands[0], _DAY))
            case "days", _:
                return self._days(*operands)
            case "hour", _:
                return self._cycle(self._floor(self._divided(operands[0], 3600.0)), 24.0)
            case "weekday", _:
                days = self.arithmetic("+", self._floor(self._divided(operands[0], _DAY)), _DAYS_AFTER_MONDAY)
                return self.arithmetic("+", self._cycle(days, 7.0), 1.0)
            case "year", _:
                return self._floor(self._divided(self._calendar(operands[0]), _YEAR))
            case "month", _:
                months = self._floor(self._divided(self._calendar(operands[0]), _MONTH))
                return self.arithmetic("+", self._cycle(months, 12.0), 1.0)
            case "years", _:
                return self._guarded("years", self._years, *map(self._calendar, operands))
            case "and" | "or", _:
                return self._logic(name, operands)
            case "not", _:
                return self._strict("not", "boolean", "boolean", apply("not", _A), *operands)
            case "is missing", _:
                return apply("isMissing", *operands)
            case "in", _:
                subject = field(self._named(DATA_TYPES[types[0]], operands[0]))
                return apply("if", apply("isNotMissing", subject), apply("isIn", subject, *operands[1:]))
            case "if", _:
                return apply("if", self._or_else("boolean", operands[0], False), *operands[1:])
            case "??", _:
                return self._or_else(DATA_TYPES[types[0]], *operands)
            case "&", _:
                return self._strict("join", "string", "string", apply("concat", _A, _B), *operands)
            case "lower" | "upper", _:
                return self._strict(name, "string", "string", recased(_A, upper=name == "upper"), *operands)
            case "length", _:
                # Java would count an emoji as two.
                count = apply("stringLength", apply("replace", _A, "(?s).", "x"))
                return self._strict(name, "string", "double", count, *operands)
            case "contains" | "starts with" | "ends with", _:
                before, after = _SEARCHES[name]
                pattern = apply("concat", before, apply("replace", _B, _PUNCTUATION, r"\\$1"), after)
                return self._strict(name, "string", "boolean", apply("matches", _A, pattern), *operands)
            case _ if order := order_of(formula, self._columns):
                places = {str(each): at for at, each in enumerate(order)}
                ranks = [looked_up(self._named("string", each), places, "double") for each in operands]
                return self._compared(name, "double", ranks)
            case _ if name in ("=", "!=") or (name in _COMPARISONS and DATA_TYPES[types[0]] == "double"):
                return self._compared(name, DATA_TYPES[types[0]], operands)
        raise refusal(f"`{name}` as it is used in {place}")

    def _named(self, data_type: str, value: Element) -> str:
        return value.get("field") or self._fields.define("operand", data_type, value)

    def _compared(self, operator: str, data_type: str, operands: Sequence[Element]) -> Element:
        test = _COMPARISONS[operator]
        return self._strict(f"{data_type} {test}", data_type, "boolean", apply(test, _A, _B), *operands)

    def _call(self, name: str, takes: str, gives: str, body: Element, *operands: Expression) -> Element:
        """The body knows its operands as a, b and c."""
        parameters = dict.fromkeys("abc"[: len(operands)], takes)
        return apply(self._fields.function(name.replace(" ", "_"), parameters, gives, body), *operands)

    def _strict(self, name: str, takes: str, gives: str, body: Element, *operands: Expression) -> Element:
        """Missing if an operand is."""
        are_present = joined("and", (apply("isNotMissing", field(each)) for each in "abc"[: len(operands)]))
        return self._call(name, takes, gives, apply("if", are_present, body), *operands)

    def _guarded(self, name: str, body: Callable[..., Element], *operands: Expression) -> Element:
        return self._strict(name, "double", "double", body(*map(field, "abc"[: len(operands)])), *operands)

    def _or_else(self, data_type: str, *operands: Expression) -> Element:
        body = apply("if", apply("isMissing", _A), _B, _A)
        return self._call(f"{data_type} or else", data_type, data_type, body, *operands)

    def _logic(self, operator: str, operands: Sequence[Element]) -> Element:
        """By halves, to keep the document shallow."""
        if not (half := len(operands) // 2):
            return operands[0]
        # What is known if either is taken to be the value that settles nothing.
        idle = operator == "and"
        known = apply(operator, *(self._or_else("boolean", each, idle) for each in (_A, _B)))
        is_settled = apply("not", known) if idle else known
        are_present = apply("and", apply("isNotMissing", _A), apply("isNotMissing", _B))
        body = apply("if", is_settled, not idle, apply("if", are_present, idle))
        halves = (self._logic(operator, each) for each in (operands[:half], operands[half:]))
        return self._call(operator, "boolean", "boolean", body, *halves)

    def _power(self, base: Element, exponent: Element) -> Element:
        is_real = apply("or", apply("greaterOrEqual", base, 0.0), apply("equal", apply("rint", exponent), exponent))
        return apply("if", is_real, self._finite(apply("pow", base, exponent)))

    def _calendar(self, seconds: Element) -> Element:
        """The days since the year 0 began, had every month 31. PMML has no function for a date's parts."""

        def place(seconds: Element) -> Element:
            days = apply("+", self._floor(apply("/", seconds, _DAY)), _DAYS_FROM_MARCH_0)
            total = expression(2 * _MONTH)
            for count, shift, length, worth in _CALENDAR_CYCLES:
                scaled = apply("+", apply("*", days, count), shift)
                total = apply("+", total, apply("*", self._floor(apply("/", scaled, length)), worth))
                days = self._floor(apply("/", self._cycle(scaled, length), count))
            return apply("+", total, days)

        return self._guarded("calendar", place, seconds)

    def _years(self, start: Element, end: Element) -> Element:
        whole = self._floor(apply("/", apply("abs", apply("-", end, start)), _YEAR))
        return apply("if", apply("lessThan", end, start), apply("-", 0.0, whole), whole)

    def _finite(self, number: Element) -> Element:
        """Adding 0 turns -0 into 0."""
        is_finite = apply("lessOrEqual", apply("abs", _A), sys.float_info.max)
        return self._call("finite", "double", "double", apply("if", is_finite, apply("+", _A, 0.0)), number)

    def arithmetic(self, operator: str, *operands: Expression) -> Element:
        return self._guarded(_ARITHMETIC[operator], lambda a, b: self._finite(apply(operator, a, b)), *operands)

    def _divided(self, *operands: Expression) -> Element:
        return self._guarded(
            "divide", lambda a, b: apply("if", apply("notEqual", b, 0.0), self._finite(apply("/", a, b))), *operands
        )

    def _floor(self, number: Element) -> Element:
        """PMML's `floor` gives an integer, which may be of 32 bits."""

        def floor(a: Element) -> Element:
            nearest = apply("rint", a)
            return apply("-", nearest, apply("if", apply("greaterThan", nearest, a), 1.0, 0.0))

        return self._guarded("floor", lambda a: self._finite(floor(a)), number)

    def _rounded(self, number: Element, scale: Element, slack: Element) -> Element:
        scaled = apply("*", apply("abs", number), scale)
        size = apply("/", self._floor(apply("+", apply("+", scaled, 0.5), slack)), scale)
        signed = self._finite(apply("*", apply("if", apply("lessThan", number, 0.0), -1.0, 1.0), size))
        return apply("if", apply("lessThan", scaled, WHOLE_FROM), signed, number)

    def _cycle(self, whole: Element, length: float) -> Element:
        return self._guarded(
            "remainder", lambda a, b: apply("-", a, apply("*", self._floor(apply("/", a, b)), b)), whole, length
        )

    def _days(self, end: Element, start: Element, *offsets: Element) -> Element:
        seconds = self.arithmetic("-", end, start)
        if offsets:
            ahead = self.arithmetic("-", *offsets)
            seconds = self.arithmetic("-", seconds, self._or_else("double", ahead, 0.0))
        return self._divided(seconds, _DAY)
