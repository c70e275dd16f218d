"""How names, values and conditions are spelled in the rule language, each on one line."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any, assert_never, cast, get_args

from rulec.dsl.errors import brief
from rulec.ir.conditions import Condition, Membership, Precondition
from rulec.ir.formulas import (
    Comparator,
    Constant,
    Formula,
    Missing,
    Operation,
    Reference,
    Search,
    is_between_values,
    is_relation,
    spelled,
)
from rulec.ir.notation import Notation
from rulec.ir.schema import Label, Path, Value

LANGUAGE_VERSION = 3

# What to print for a column that is not written as its plain name: an expression that stands in a test, or a path.
Inline = Mapping[str, Formula]
_NO_INLINE: Inline = {}

_WORD = re.compile(r"[^\W\d]\w*")
PART = re.compile(rf"{_WORD.pattern}|`(?:[^`]|``)*+`")
# How tightly the operators bind, but for arithmetic among itself. Anything else is a whole.
_TEST, _JOIN, _ARITHMETIC, _POWER, _WHOLE = range(4, 9)
_BINDING = {
    **{"??": 0, "or": 1, "and": 2, "not": 3, "&": _JOIN, "^": _POWER},
    **dict.fromkeys((*get_args(Comparator), *get_args(Search), "in", "is missing"), _TEST),
    **dict.fromkeys(("+", "-", "days", "*", "/", "negate"), _ARITHMETIC),
}
# Only the first five must be quoted. The rest would parse bare, but would mislead a reader.
_CONFUSING = re.compile("not|true|false|if|missing|and|or|then|in|is|otherwise", re.IGNORECASE)


def format_name(name: str) -> str:
    if _WORD.fullmatch(name) and not _CONFUSING.fullmatch(name):
        return name
    return "`" + name.replace("`", "``") + "`"


def format_path(path: Path) -> str:
    return ".".join(part if _WORD.fullmatch(part) else format_name(part) for part in path)


def format_dotted(name: str) -> str:
    """For a reader, where it is not known whether the name is a path."""
    return name if "." in name and all(map(_WORD.fullmatch, name.split("."))) else format_name(name)


def format_column(name: str, inline: Inline) -> str:
    return format_formula(inline[name]) if name in inline else format_name(name)


def bare_name(spelled: str) -> str:
    """The reverse of `format_name`."""
    return spelled[1:-1].replace("``", "`") if spelled[0] == "`" else spelled


def format_label(label: Label | Value) -> str:
    """A label, or any other value, as a literal that reads back exactly."""
    if isinstance(label, bool):
        return "true" if label else "false"
    if isinstance(label, str):
        return _quoted(label)
    if isinstance(label, datetime):
        return label.isoformat(timespec="seconds" if label.second else "minutes")
    return label.isoformat() if isinstance(label, date) else repr(label).removesuffix(".0")


def shown(name: str) -> str:
    """A name in a message."""
    return brief(format_name(name))


def format_answer(answer: Value | Label | Sequence[Any] | Mapping[str, Any] | None) -> str:
    """A value, `missing`, or a `collect`'s list."""
    if isinstance(answer, tuple | list):
        return f"({', '.join(map(format_answer, answer))})"
    if isinstance(answer, Mapping):
        return f"{{{', '.join(f'{format_name(key)}: {format_answer(each)}' for key, each in answer.items())}}}"
    return "missing" if answer is None else format_label(cast(Value, answer))


NOTATION = Notation(value=format_label, value_list=lambda values: f"({', '.join(values)})")


def format_formula(formula: Formula | None) -> str:
    """With only the parentheses that it needs. None is `missing`."""
    match formula:
        case None | Missing():
            return "missing"
        case Constant(value, digits):
            return digits or format_label(value)
        case Reference(name, text):
            return text or format_name(name)
        case Operation():
            return _operation(formula)
        case _:
            assert_never(formula)


def _operation(formula: Operation, negated: bool = False) -> str:
    first, *rest = operands = formula.operands
    match operator := formula.operator:
        case "day":
            return format_formula(first)
        case "if":
            return "(if {} then {} else {})".format(*map(format_formula, operands))
        case "??":
            is_chain = isinstance(first, Operation) and first.operator == "??"
            return f"{_within(first, 0 if is_chain else _WHOLE)} ?? {_within(rest[0], _WHOLE)}"
        case "and" | "or":
            return f" {operator} ".join(_within(each, _BINDING[operator] + 1) for each in operands)
        case "not" if isinstance(first, Operation) and first.operator in ("in", "is missing"):
            return _operation(first, negated=True)
        case "not":
            return f"not {_within(first, _BINDING['not'])}"
        case "is missing":
            return (NOTATION.present if negated else NOTATION.missing).format(_within(first, _JOIN))
        case "in":
            name = formula.list_name
            values = format_name(name) if name else NOTATION.value_list(list(map(format_formula, rest)))
            return (NOTATION.not_among if negated else NOTATION.among).format(_within(first, _JOIN), values)
        case "&":
            return f"{_within(first, _JOIN)} & {_within(rest[0], _ARITHMETIC)}"
        case "^":
            base = _within(first, _WHOLE)
            return f"{f'({base})' if base[0] == '-' else base} ^ {_within(rest[0], _WHOLE)}"
        case "negate":
            return spelled(
                formula, [format_formula(first) if _binding(first) == _ARITHMETIC else _within(first, _WHOLE)]
            )
    if is_relation(operator):
        return NOTATION.relation(operator, *(_within(each, _JOIN) for each in operands))
    return spelled(formula, [_within(each, _ARITHMETIC if operator in _BINDING else 0) for each in operands])


def _binding(formula: Formula) -> int:
    if not isinstance(formula, Operation):
        return _WHOLE
    return _binding(formula.operands[0]) if formula.operator == "day" else _BINDING.get(formula.operator, _WHOLE)


def _within(formula: Formula, binding: int) -> str:
    return f"({format_formula(formula)})" if _binding(formula) < binding else format_formula(formula)


def format_condition(
    condition: Condition, inline: Inline = _NO_INLINE, notation: Notation = NOTATION, *, is_bare: bool = False
) -> str:
    """`is_bare` leaves `= true` unsaid."""
    formula = inline.get(condition.column) or Reference(condition.column)
    if is_bare:
        return _within(formula, _JOIN)
    is_plain = isinstance(condition, Membership) and condition.values == (True,) and not condition.or_missing
    if is_plain and is_between_values(formula):
        return ("not " if cast(Membership, condition).negated else "") + format_formula(formula)
    return notation.condition(condition, _within(formula, _JOIN))


def format_precondition(precondition: Precondition, inline: Inline = _NO_INLINE) -> str:
    return " or ".join(" and ".join(format_condition(each, inline) for each in term) for term in precondition)


def _quoted(text: str) -> str:
    quoted = json.dumps(text, ensure_ascii=False)
    if quoted.isprintable():
        return quoted
    # An invisible character would make two different values look alike.
    return "".join(letter if letter.isprintable() else json.dumps(letter)[1:-1] for letter in quoted)
