"""From an expression as its author grouped it to the `or` of `and`s that the IR holds."""

from itertools import chain, product
from typing import assert_never

from rulec.errors import RulecError
from rulec.ir.conditions import Bound, Condition, Interval, Membership, Precondition, Presence, Term
from rulec.ir.syntax import And, Expression, Group, Leaf, Not
from rulec.limits import MAX_RULE_EXPANSION


class ExpansionError(RulecError):
    """Multiplying out one rule would add more conditions than the limit allows."""


def to_dnf(expression: Expression) -> tuple[Precondition, int]:
    """The precondition that holds exactly where the expression is true, and how many conditions that added."""
    tests = expression.operands if isinstance(expression, And) else (expression,)
    # Nearly every rule is a plain `and` of tests.
    if len(term := [each.condition for each in tests if isinstance(each, Leaf)]) == len(tests):
        return (tuple(term),), 0
    expander = _Expander()
    return tuple(expander.expand(expression, negated=False)), expander.added


class _Expander:
    def __init__(self) -> None:
        self.added = 0

    def expand(self, expression: Expression, negated: bool) -> list[Term]:
        # De Morgan's laws hold in three-valued logic, so each `not` can sink to the tests.
        while isinstance(expression, Not | Group):
            negated ^= isinstance(expression, Not)
            expression = expression.operand
        if isinstance(expression, Leaf):
            options = _opposites(expression.condition) if negated else [expression.condition]
            return [(condition,) for condition in options]
        parts = [self.expand(operand, negated) for operand in expression.operands]
        if isinstance(expression, And) == negated:
            return list(chain.from_iterable(parts))
        self._charge_product(parts)
        return [tuple(chain.from_iterable(choice)) for choice in product(*parts)]

    def _charge_product(self, parts: list[list[Term]]) -> None:
        """Count by arithmetic first, so that a refusal costs no memory."""
        terms, after, before = 1, 0, 0
        for part in parts:
            size = sum(map(len, part))
            terms, after, before = terms * len(part), after * len(part) + size * terms, before + size
            if self.added + after - before > MAX_RULE_EXPANSION:
                raise ExpansionError(
                    f"Multiplying out the `or`s in this rule adds more than {MAX_RULE_EXPANSION:,} conditions. "
                    "Use `in (...)` for the values of one column, or split the rule."
                )
        self.added += after - before


def _opposites(condition: Condition) -> list[Condition]:
    """Conditions of which one holds exactly where this one is false.

    On a missing value a test is unknown, or true with `or_missing`: its opposite holds in neither case.
    """
    column = condition.column
    if isinstance(condition, Presence):
        return [Presence(column=column, missing=not condition.missing)]
    if isinstance(condition, Membership):
        return [Membership(column=column, values=condition.values, negated=not condition.negated)]
    if not isinstance(condition, Interval):
        assert_never(condition)
    sides: list[Condition] = []
    if low := condition.low:
        sides.append(Interval(column=column, high=Bound(value=low.value, inclusive=not low.inclusive)))
    if high := condition.high:
        sides.append(Interval(column=column, low=Bound(value=high.value, inclusive=not high.inclusive)))
    return sides
