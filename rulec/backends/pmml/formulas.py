"""Formulas as PMML expressions. Its own functions fail on a missing operand or an overflow, so ours guard them."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from xml.etree.ElementTree import Element

from rulec.backends.pmml.cells import Cells
from rulec.backends.pmml.fields import Fields
from rulec.backends.pmml.markup import DATA_TYPES, Expression, apply, expression, field, joined, looked_up, refusal
from rulec.ir.formulas import Constant, Formula, Operation, Reference, scale_of, type_of_formula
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
_DAY = float(DAY_SECONDS)
# 1970-01-01 was a Thursday.
_DAYS_AFTER_MONDAY = 3.0


class Formulas:
    def __init__(self, fields: Fields, cells: Cells, columns: Mapping[str, Input]) -> None:
        self._fields, self._cells, self._columns = fields, cells, columns

    def translated(self, formula: Formula, place: str) -> Element:
        """`place` names the statement, for a refusal."""
        if isinstance(formula, Constant):
            return expression(formula.value)
        if isinstance(formula, Reference):
            return self._fields[formula.name]
        if not isinstance(formula, Operation):
            raise refusal(f"the {type(formula).__name__.lower()} in {place}")
        name, operands = str(formula.operator), [self.translated(each, place) for each in formula.operands]
        types = [type_of_formula(each, self._columns) for each in formula.operands]
        if name in ("days", "weekday", *_COMPARISONS):
            pairs = zip(operands, types, strict=True)
            operands = [self._arithmetic("*", each, _DAY) if own == "date" else each for each, own in pairs]
        match name, formula.operands:
            case ("+" | "-" | "*" | "min" | "max", _) if set(types) == {"number"}:
                return reduce(lambda left, right: self._arithmetic(name, left, right), operands)
            case "/", _:
                return self._divided(*operands)
            case "negate", _:
                return self._arithmetic("-", 0.0, operands[0])
            case "abs", _:
                return self._guarded("abs", lambda a: apply("abs", a), *operands)
            case "floor", _:
                return self._floor(operands[0])
            case "round", (_, digits, _):
                return self._guarded("round", self._rounded, operands[0], scale_of(digits), operands[2])
            case "slack", _:
                share = apply("min", apply("*", field("a"), SLACK_SHARE), MOST_SLACK)
                return self._call("slack", apply("if", apply("isMissing", field("a")), MOST_SLACK, share), *operands)
            case "timestamp", _:
                return self._arithmetic("*", operands[0], _DAY)
            case "day", _:
                return self._floor(self._divided(operands[0], _DAY))
            case "days", _:
                return self._days(*operands)
            case "hour", _:
                return self._cycle(self._floor(self._divided(operands[0], 3600.0)), 24.0)
            case "weekday", _:
                days = self._arithmetic("+", self._floor(self._divided(operands[0], _DAY)), _DAYS_AFTER_MONDAY)
                return self._arithmetic("+", self._cycle(days, 7.0), 1.0)
            case ("year" | "month", (Reference(column),)) if column in self._cells.written:
                digits_in = self._cells.digits(column, name)
                return apply("if", apply("isNotMissing", operands[0]), digits_in)
            case "contains" | "starts with" | "ends with", _:
                start, end = _SEARCHES[name]
                pattern = apply("concat", start, apply("replace", field("b"), _PUNCTUATION, r"\\$1"), end)
                return self._relation(name, "string", apply("matches", field("a"), pattern), operands)
            case ("<" | "<=" | ">" | ">=", (Reference(left), Reference(right))) if types == ["ordered", "ordered"]:
                places = {str(each): at for at, each in enumerate(self._columns[left].values)}
                ranks = [looked_up(self._fields.holding[each], places, "double") for each in (left, right)]
                return self._compared(name, "double", ranks)
            case _ if name in ("=", "!=") or (name in _COMPARISONS and DATA_TYPES[types[0]] == "double"):
                return self._compared(name, DATA_TYPES[types[0]], operands)
        raise refusal(f"`{name}` as it is used in {place}")

    def _compared(self, operator: str, data_type: str, operands: Sequence[Element]) -> Element:
        test = _COMPARISONS[operator]
        return self._relation(f"{data_type} {test}", data_type, apply(test, field("a"), field("b")), operands)

    def _relation(self, name: str, data_type: str, test: Element, operands: Sequence[Element]) -> Element:
        parameters, body = dict.fromkeys("ab", data_type), _if_present(test, "ab")
        return apply(self._fields.function(name.replace(" ", "_"), parameters, "boolean", body), *operands)

    def _call(self, name: str, body: Element, *operands: Expression) -> Element:
        """Of numbers, which the body knows as a, b and c."""
        parameters = dict.fromkeys("abc"[: len(operands)], "double")
        return apply(self._fields.function(name, parameters, "double", body), *operands)

    def _guarded(self, name: str, body: Callable[..., Element], *operands: Expression) -> Element:
        names = "abc"[: len(operands)]
        return self._call(name, _if_present(body(*map(field, names)), names), *operands)

    def _finite(self, number: Element) -> Element:
        """Adding 0 turns -0 into 0."""
        is_finite = apply("lessOrEqual", apply("abs", field("a")), sys.float_info.max)
        return self._call("finite", apply("if", is_finite, apply("+", field("a"), 0.0)), number)

    def _arithmetic(self, operator: str, *operands: Expression) -> Element:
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
        seconds = self._arithmetic("-", end, start)
        if offsets:
            ahead = self._arithmetic("-", *offsets)
            seconds = self._arithmetic("-", seconds, apply("if", apply("isMissing", ahead), 0.0, ahead))
        return self._divided(seconds, _DAY)


def _if_present(value: Element, names: str) -> Element:
    return apply("if", joined("and", (apply("isNotMissing", field(each)) for each in names)), value)
