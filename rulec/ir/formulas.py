"""Computed values. An operator gives missing if an operand is missing, or if its result is not a finite number.

The exceptions are `??`, `if` and `is missing`, which are there to look at missing values, and `and` and `or`, which
one false or one true operand settles.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeGuard, get_args

from rulec.ir.schema import ColumnType, Input, Value, literal_type, type_of

Arithmetic = Literal["+", "-", "*", "/", "^"]
Function = Literal[
    "min", "max", "abs", "floor", "ceil", "round", "log", "exp",
    "lower", "upper", "length",
    "year", "month", "weekday", "hour", "years", "timestamp",
]  # fmt: skip
Comparator = Literal["=", "!=", "<", "<=", ">", ">="]
Search = Literal["contains", "starts with", "ends with"]
# `and` and `or` take any number of operands. `in` takes its subject, then constants.
Logic = Literal["and", "or", "not", "in", "is missing"]
# `if` takes a test and two values.
Choice = Literal["if", "??"]
# `days` is one date or timestamp less another, and `day` a timestamp's date. These, and `slack`, have no name in the
# language.
Operator = Arithmetic | Function | Comparator | Search | Logic | Choice | Literal["&", "negate", "days", "day", "slack"]

_BINDING = {"+": 1, "-": 1, "days": 1, "*": 2, "/": 2, "negate": 3}
_RELATIONS = frozenset((*get_args(Comparator), *get_args(Search)))
_TYPES: Mapping[str, ColumnType] = {
    **dict.fromkeys((*_RELATIONS, *get_args(Logic)), "boolean"),
    **dict.fromkeys(("&", "lower", "upper"), "text"),
    "day": "date",
    "timestamp": "timestamp",
}


@dataclass(frozen=True, slots=True)
class Constant:
    value: Value
    # As typed, where the value would not print so: a percentage, or more digits than a float holds.
    digits: str | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Missing:
    """`missing`, of the type that its place calls for."""

    type: ColumnType


@dataclass(frozen=True, slots=True)
class Reference:
    name: str
    # How it is written, if it is a path or a used model's probability.
    spelled: str | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Operation:
    operator: Operator
    operands: tuple["Formula", ...]
    # The `list` that the constants of an `in` came from.
    list_name: str | None = field(default=None, compare=False)


Formula = Constant | Missing | Reference | Operation


def is_relation(operator: Operator) -> TypeGuard[Comparator | Search]:
    return operator in _RELATIONS


def is_between_values(formula: Formula | None) -> TypeGuard[Operation]:
    """Whether it is a test that a rule may state, but that is no condition on one column."""
    if not isinstance(formula, Operation) or not is_relation(formula.operator):
        return False
    return formula.operator in get_args(Search) or not any(isinstance(each, Constant) for each in formula.operands)


def type_of_formula(formula: Formula, columns: Mapping[str, Input]) -> ColumnType:
    if isinstance(formula, Operation):
        if formula.operator in ("if", "??"):
            return literal_type(type_of_formula(formula.operands[-1], columns))
        return _TYPES.get(formula.operator, "number")
    if isinstance(formula, Missing):
        return formula.type
    return type_of(formula.value) if isinstance(formula, Constant) else columns[formula.name].type


def order_of(relation: Operation, columns: Mapping[str, Input]) -> tuple[Value, ...]:
    """The values from low to high, where it asks which of two ordered texts comes first."""
    sides = (columns[each.name] for each in relation.operands if isinstance(each, Reference))
    return next((each.values for each in sides if each.type == "ordered" and relation.operator[0] in "<>"), ())


def alternatives(formula: Formula | None) -> Iterator[Formula]:
    """The formulas of which it takes one's value."""
    if isinstance(formula, Operation) and formula.operator in ("if", "??"):
        yield from (each for operand in formula.operands[-2:] for each in alternatives(operand))
    elif formula is not None:
        yield formula


def spelled(operation: Operation, operands: Sequence[str]) -> str:
    """Arithmetic or a call as most languages write it, given its operands' texts, in the order of its evaluation."""
    operator = operation.operator
    if operator not in _BINDING:
        return f"{operator}({', '.join(operands)})"
    texts = []
    for at, (operand, text) in enumerate(zip(operation.operands, operands, strict=True)):
        binding = _BINDING.get(operand.operator, 4) if isinstance(operand, Operation) else 4
        is_last = at == len(operands) - 1
        texts.append(f"({text})" if binding < _BINDING[operator] + is_last else text)
    return f"-{texts[0]}" if operator == "negate" else f" {'-' if operator == 'days' else operator} ".join(texts)


def parts_of(formula: Formula | None) -> Iterator[Formula]:
    """The formula and all that are inside it."""
    pending = [] if formula is None else [formula]
    while pending:
        yield (part := pending.pop())
        if isinstance(part, Operation):
            pending += reversed(part.operands)


def without_midnights(formula: Formula) -> Formula:
    """With `d` for each `timestamp(d)`. It computes the same, since a bare date stands for its midnight."""
    if not isinstance(formula, Operation):
        return formula
    operands = tuple(map(without_midnights, formula.operands))
    return operands[0] if formula.operator == "timestamp" else replace(formula, operands=operands)


def names_in(formula: Formula | None) -> list[str]:
    return [part.name for part in parts_of(formula) if isinstance(part, Reference)]


def scale_of(digits: Formula) -> float:
    """The power of ten that the second operand of `round` stands for."""
    assert isinstance(digits, Constant) and isinstance(digits.value, float)
    return float(10 ** int(digits.value))
