"""Builds formulas with FEEL's meaning, in the plainest form that has it.

Both languages have three-valued `and`, `or`, `not` and `<`. They differ in `=`, which in FEEL is never null.
"""

import operator
from collections.abc import Iterable
from typing import Any, Literal, TypeGuard

from rulec.ir.formulas import Comparator, Constant, Formula, Missing, Operation, Operator, is_relation

TRUE, FALSE, NULL = Constant(True), Constant(False), Missing("number")

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OPPOSITES: dict[Operator, Comparator] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "="}


def is_operation(formula: object, *operators: Operator) -> TypeGuard[Operation]:
    return isinstance(formula, Operation) and formula.operator in operators


def applied(name: Operator, *operands: Formula | float) -> Formula:
    """For an operator that gives null on any null."""
    formulas = tuple(Constant(float(each)) if isinstance(each, int | float) else each for each in operands)
    return NULL if NULL in formulas else Operation(name, formulas)


def ordered(sign: Comparator, left: Formula, right: Formula) -> Formula:
    if isinstance(left, Constant) and isinstance(right, Constant):
        ends: tuple[Any, Any] = left.value, right.value
        return Constant(_ORDERS[sign](*ends))
    return applied(sign, left, right)


def equal(left: Formula, right: Formula) -> Formula:
    if NULL in (left, right):
        return is_null(left if right == NULL else right)
    if isinstance(left, Constant):
        return Constant(left == right) if isinstance(right, Constant) else equal(right, left)
    if isinstance(left, Operation) and isinstance(right, Constant) and right.value is True:
        return or_else(left, FALSE)
    return or_else(Operation("=", (left, right)), all_of([is_null(left), is_null(right)]))


def is_null(formula: Formula) -> Formula:
    match formula:
        case Constant() | Missing():
            return Constant(formula == NULL)
        case Operation("is missing") | Operation("??", (_, Constant())):
            return FALSE
        case Operation(name, operands) if is_relation(name) or name in ("in", "not"):
            return any_of(map(is_null, operands))
    return Operation("is missing", (formula,))


def or_else(formula: Formula, default: Formula) -> Formula:
    unknown = is_null(formula)
    if unknown == TRUE:
        return default
    return formula if unknown == FALSE or default == NULL else Operation("??", (formula, default))


def negation(test: Formula) -> Formula:
    match test:
        case Constant(value):
            return Constant(not value)
        case Operation("not", (inner,)):
            return inner
        case Operation("??", (inner, default)):
            return or_else(negation(inner), negation(default))
        case Operation(name, operands) if name in _OPPOSITES:
            return Operation(_OPPOSITES[name], operands)
    return applied("not", test)


def all_of(tests: Iterable[Formula]) -> Formula:
    return _junction("and", tests)


def any_of(tests: Iterable[Formula]) -> Formula:
    """Equalities of one value with literals become one `in`."""
    listed, rest = dict[Formula, list[Formula]](), list[Formula]()
    for test in tests:
        match test:
            case Operation("??", (Operation("=" | "in", (subject, *values)), Constant(False))) if all(
                isinstance(each, Constant) for each in values
            ):
                listed.setdefault(subject, []).extend(values)
            case _:
                rest.append(test)
    among = (Operation("in" if len(own) > 1 else "=", (subject, *own)) for subject, own in listed.items())
    return _junction("or", [*(or_else(each, FALSE) for each in among), *rest])


def _junction(word: Literal["and", "or"], tests: Iterable[Formula]) -> Formula:
    settling, neutral = Constant(word == "or"), Constant(word == "and")
    flat = dict.fromkeys(part for each in tests for part in (each.operands if is_operation(each, word) else (each,)))
    if settling in flat:
        return settling
    # In `a and (a or b)`, the bracket says nothing.
    absorbed = {each for each in flat if is_operation(each, "and", "or") and not flat.keys().isdisjoint(each.operands)}
    left = [each for each in flat if each != neutral and each not in absorbed]
    return Operation(word, tuple(left)) if len(left) > 1 else left[0] if left else neutral


def holds(test: Formula) -> Formula:
    """A test that is true on just the same rows, and may be false or unknown on the others. A rule needs no more."""
    match test:
        case Missing():
            return FALSE
        case Operation("and", operands):
            return _all_hold(map(holds, operands))
        case Operation("or", operands):
            return any_of(map(holds, operands))
        case Operation("??", (Operation("not", (inner,)), Constant(True))):
            return fails(inner)
        case Operation("??", (inner, default)):
            return any_of([holds(inner), all_of([is_null(inner), holds(default)])])
        case Operation("not", (Operation("and" | "or" as word, operands),)):
            opposites = (holds(negation(each)) for each in operands)
            return any_of(opposites) if word == "and" else _all_hold(opposites)
    return test


def _all_hold(tests: Iterable[Formula]) -> Formula:
    """As `all_of`, for a rule: `(x != 1 or x is missing) and x is not missing` is `x != 1`."""
    whole = all_of(tests)
    if not is_operation(whole, "and"):
        return whole
    denied = {each.operands[0] for each in whole.operands if is_operation(each, "not")}
    parts = [
        any_of(own for own in each.operands if own not in denied) if is_operation(each, "or") else each
        for each in whole.operands
    ]
    known = {negation(is_null(each.operands[0])) for each in parts if is_operation(each, *_OPPOSITES)}
    return all_of(each for each in parts if each not in known)


def fails(test: Formula) -> Formula:
    """True where the test is false or null."""
    if is_operation(test, "and", "or"):
        return (any_of if test.operator == "and" else all_of)(map(fails, test.operands))
    opposite = negation(test)
    return any_of([opposite if is_operation(opposite, "not") else holds(opposite), is_null(test)])


def choice(test: Formula, first: Formula, second: Formula) -> Formula:
    test = holds(test)
    if isinstance(test, Constant) or first == second:
        return first if test == TRUE else second
    if test == is_null(second):
        return or_else(second, first)
    if test == negation(is_null(first)):
        return or_else(first, second)
    if first == NULL and is_operation(second, "??") and test == is_null(second.operands[0]):
        return second.operands[0]
    return Operation("if", (test, first, second))
