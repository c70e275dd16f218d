"""How names, values and conditions are spelled in the rule language, each on one line."""

import json
import re
from datetime import date

from rulec.ir.conditions import Condition, Precondition
from rulec.ir.notation import Notation
from rulec.ir.schema import Label, Value

LANGUAGE_VERSION = 2

_WORD = re.compile(r"[^\W\d]\w*")
# Only the first three must be quoted. The rest would parse bare, but would mislead a reader.
_CONFUSING = re.compile("not|true|false|and|or|if|then|in|is|missing|otherwise", re.IGNORECASE)


def format_name(name: str) -> str:
    if _WORD.fullmatch(name) and not _CONFUSING.fullmatch(name):
        return name
    return "`" + name.replace("`", "``") + "`"


def format_label(label: Label | Value) -> str:
    """A label, or any other value, as a literal that reads back exactly."""
    if isinstance(label, bool):
        return "true" if label else "false"
    if isinstance(label, str):
        return _quoted(label)
    return label.isoformat() if isinstance(label, date) else repr(label).removesuffix(".0")


_NOTATION = Notation(value=format_label, value_list=lambda values: f"({', '.join(values)})")


def format_condition(condition: Condition) -> str:
    return _NOTATION.condition(condition, format_name(condition.column))


def format_precondition(precondition: Precondition) -> str:
    return " or ".join(" and ".join(map(format_condition, term)) for term in precondition)


def _quoted(text: str) -> str:
    quoted = json.dumps(text, ensure_ascii=False)
    if quoted.isprintable():
        return quoted
    # An invisible character would make two different values look alike.
    return "".join(letter if letter.isprintable() else json.dumps(letter)[1:-1] for letter in quoted)
