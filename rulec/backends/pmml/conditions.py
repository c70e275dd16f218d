"""A rule's tests: as a predicate inside the model, and as an expression outside it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import assert_never
from xml.etree.ElementTree import Element

from rulec.backends.pmml.fields import Fields
from rulec.backends.pmml.markup import Expression, apply, field, joined, literal
from rulec.backends.xml_text import element
from rulec.ir.conditions import Condition, Interval, Membership, Precondition, Presence, without_order
from rulec.ir.schema import Input, Value

# Text that every engine reads back from between an Array's quotes.
_PLAIN = re.compile(r'[^"\\\s]+(?: [^"\\\s]+)*')


def compound(operator: str, predicates: Iterable[Element]) -> Element:
    parts = [part for each in predicates for part in (each if each.get("booleanOperator") == operator else [each])] or [
        element("True")
    ]
    return element("CompoundPredicate", *parts, booleanOperator=operator) if len(parts) > 1 else parts[0]


def simple(name: str, operator: str, value: Value | None = None) -> Element:
    return element("SimplePredicate", field=name, operator=operator, value=None if value is None else literal(value))


class Conditions:
    def __init__(self, fields: Fields, columns: Mapping[str, Input]) -> None:
        self._fields, self._columns = fields, columns
        # By computed number, the field that holds its slack.
        self.slacks: dict[str, str] = {}

    def predicate(self, precondition: Precondition) -> Element:
        """Unknown where rulec's test is, so it does not hold. That of `otherwise` is true."""
        return compound("or", (compound("and", map(self._predicate, term)) for term in precondition))

    def expression(self, precondition: Precondition) -> Element:
        """Never missing."""
        return joined("or", (joined("and", map(self._expression, term)) for term in precondition))

    def _predicate(self, condition: Condition) -> Element:
        name = self._fields.holding[condition.column]
        match condition := without_order(condition, self._columns[condition.column].values):
            case Presence():
                return simple(name, "isMissing" if condition.missing else "isNotMissing")
            case _ if condition.column in self.slacks:
                # A predicate compares only with a literal.
                holds = self._fields.define(f"{name} passes", "boolean", self._expression(condition))
                return simple(holds, "equal", True)
            case Interval():
                test = compound("and", (simple(name, *end) for end in _ends(condition)))
            case Membership():
                test = _listed(name, condition)
            case _:
                assert_never(condition)
        return compound("or", (test, simple(name, "isMissing"))) if condition.or_missing else test

    def _expression(self, condition: Condition) -> Element:
        value, slack = self._fields[condition.column], self.slacks.get(condition.column)

        def side(operator: str, end: Value) -> Element:
            sign = "+" if operator in ("greaterThan", "lessOrEqual") else "-"
            moved: Expression = apply(sign, end, field(slack)) if slack else end
            return apply(operator, value, moved)

        match condition := without_order(condition, self._columns[condition.column].values):
            case Presence():
                return apply("isMissing" if condition.missing else "isNotMissing", value)
            case Interval():
                test = joined("and", (side(*end) for end in _ends(condition)))
            case Membership() if slack:
                near = (apply("and", side("greaterOrEqual", at), side("lessOrEqual", at)) for at in condition.values)
                test = apply("not", joined("or", near)) if condition.negated else joined("or", near)
            case Membership():
                test = apply("isNotIn" if condition.negated else "isIn", value, *condition.values)
            case _:
                assert_never(condition)
        return apply("if", apply("isMissing", value), condition.or_missing, test)


def _ends(interval: Interval) -> Iterator[tuple[str, Value]]:
    for way, bound in (("greater", interval.low), ("less", interval.high)):
        if bound:
            yield way + ("OrEqual" if bound.inclusive else "Than"), bound.value


def _listed(name: str, test: Membership) -> Element:
    values, is_text = list(map(literal, test.values)), isinstance(test.values[0], str)
    if len(values) == 1 or isinstance(test.values[0], bool) or not all(map(_PLAIN.fullmatch, values)):
        joiner, operator = ("and", "notEqual") if test.negated else ("or", "equal")
        return compound(joiner, (simple(name, operator, each) for each in values))
    text = " ".join(f'"{each}"' if is_text else each for each in values)
    array = element("Array", text=text, type="string" if is_text else "real", n=str(len(values)))
    return element("SimpleSetPredicate", array, field=name, booleanOperator="isNotIn" if test.negated else "isIn")
