"""How names, values and conditions are spelled in the rule language, each on one line."""

import json
import re
from datetime import date

from rulec.ir.conditions import Condition, Interval, Membership, Precondition, Presence
from rulec.ir.schema import Label, Value

LANGUAGE_VERSION = 1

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


def format_condition(condition: Condition) -> str:
    column = format_name(condition.column)
    if isinstance(condition, Presence):
        return f"{column} is missing" if condition.missing else f"{column} is not missing"
    test = _interval(column, condition) if isinstance(condition, Interval) else _membership(column, condition)
    return f"({test} or {column} is missing)" if condition.or_missing else test


def format_precondition(precondition: Precondition) -> str:
    return " or ".join(" and ".join(map(format_condition, term)) for term in precondition)


def _quoted(text: str) -> str:
    quoted = json.dumps(text, ensure_ascii=False)
    if quoted.isprintable():
        return quoted
    # An invisible character would make two different values look alike.
    return "".join(letter if letter.isprintable() else json.dumps(letter)[1:-1] for letter in quoted)


def _interval(column: str, interval: Interval) -> str:
    low, high = interval.low, interval.high
    if low and not high:
        return f"{column} {'>=' if low.inclusive else '>'} {format_label(low.value)}"
    before = f"{format_label(low.value)} {'<=' if low.inclusive else '<'} " if low else ""
    after = f" {'<=' if high.inclusive else '<'} {format_label(high.value)}" if high else ""
    return before + column + after


def _membership(column: str, membership: Membership) -> str:
    values = ", ".join(map(format_label, membership.values))
    if len(membership.values) == 1:
        return f"{column} {'!=' if membership.negated else '='} {values}"
    return f"{column} {'not in' if membership.negated else 'in'} ({values})"
