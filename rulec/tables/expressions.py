"""What can be told of a heading or a cell in the rule language before its names have types."""

import re
from collections.abc import Iterator
from functools import lru_cache

from rulec.dsl.formatting import PART, bare_name
from rulec.dsl.parser import parse_statements
from rulec.dsl.statements import Bracketed, Call, LetLine, Literal, Name, Operand, is_missing, operands_of
from rulec.ir.schema import Path, type_of

_BACKTICKED = re.compile("`(?:[^`]|``)+`")
_PATH = re.compile(rf"(?:{PART.pattern})(?:\.(?:{PART.pattern}))+")
_GIVES = {**dict.fromkeys(("&", "lower", "upper"), "text"), "timestamp": "timestamp"}
_TAKES = {
    **dict.fromkeys(("&", "lower", "upper", "length"), "text"),
    **dict.fromkeys(("year", "month", "weekday", "years", "timestamp"), "date"),
    "hour": "timestamp",
}


def is_backticked(text: str) -> bool:
    return bool(_BACKTICKED.fullmatch(text))


def path_in(text: str) -> Path:
    """Empty unless the text is one."""
    return tuple(map(bare_name, PART.findall(text))) if _PATH.fullmatch(text.strip()) else ()


def name_in(text: str) -> str:
    """A heading needs no backticks."""
    text = text.strip()
    return bare_name(text) if is_backticked(text) else ".".join(path_in(text)) or " ".join(text.split())


@lru_cache(256)
def expression_in(text: str) -> Operand | None:
    match parse_statements(f"let x = {text}"):
        case [LetLine(operand=operand)], []:
            return operand
    return None


def parts_in(operand: Operand) -> Iterator[Operand]:
    yield operand
    inside = operands_of(operand) if isinstance(operand, Bracketed) else ()
    for each in operand.operands if isinstance(operand, Call) else inside:
        yield from parts_in(each)


def expression_names(text: str) -> list[Name] | None:
    """None if it is no expression."""
    if (operand := expression_in(text)) is None:
        return None
    return [each for each in parts_in(operand) if isinstance(each, Name) and not is_missing(each)]


def as_operand(text: str) -> str:
    """In parentheses, if it could not stand beside a comparison's sign without them."""
    operand = expression_in(text)
    is_loose = isinstance(operand, Bracketed) or (isinstance(operand, Call) and operand.operator == "??")
    return f"({text})" if is_loose else text


def type_given(operand: Operand | None) -> str | None:
    """None where that depends on a name's type."""
    match operand:
        case Literal(value):
            return type_of(value)
        case Bracketed():
            return "boolean"
        case Call("if" | "??", operands):
            return next(filter(None, map(type_given, operands[-2:])), None)
        case Call(operator):
            return _GIVES.get(operator, "number")
    return None


def type_taken(operand: Operand, name: str) -> str | None:
    """The type that the operators round a name call for."""
    for each in (each for each in parts_in(operand) if isinstance(each, Call)):
        if any(isinstance(own, Name) and own.text == name for own in each.operands):
            if each.operator == "if" and isinstance(test := each.operands[0], Name) and test.text == name:
                return "boolean"
            if each.operator in ("if", "??"):
                return type_given(each)
            if each.operator in _TAKES:
                return _TAKES[each.operator]
    return None
