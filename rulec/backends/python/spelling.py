"""Values and tests as Python source."""

import json
from collections.abc import Mapping
from datetime import date, datetime

from rulec.backends.source_text import listed
from rulec.ir.conditions import Precondition, without_order
from rulec.ir.notation import Notation
from rulec.ir.schema import Input, Label, Value

_LONGEST_TEST = 90


def python_literal(value: Label | Value | None) -> str:
    if isinstance(value, str):
        # JSON's escapes are Python's too, and give double quotes. They cannot spell every invisible character.
        return json.dumps(value, ensure_ascii=False) if value.isprintable() else repr(value)
    if isinstance(value, datetime):
        return f"datetime{value.timetuple()[:6]}"
    return f"date({value.year}, {value.month}, {value.day})" if isinstance(value, date) else repr(value)


def _operand(value: Value) -> str:
    """A value in a test, where 18 compares just as 18.0 does."""
    return python_literal(value).removesuffix(".0")


PYTHON_NOTATION = Notation(
    value=_operand,
    value_list=lambda values: listed(values, "{}", 8),
    missing="{0} is MISSING",
    present="{0} is not MISSING",
    equal="{0} == {1}",
    boolean="{0} is {1}",
    # MISSING makes every comparison false, but `not in` negates that.
    unless_missing=" and {0} is not MISSING",
    contains="{1} in {0}",
    starts_with="{0}.startswith({1})",
    ends_with="{0}.endswith({1})",
)


def test_lines(precondition: Precondition, variables: Mapping[str, str], columns: Mapping[str, Input]) -> list[str]:
    terms = [
        [
            PYTHON_NOTATION.condition(without_order(each, columns[each.column].values), variables[each.column])
            for each in term
        ]
        for term in precondition
    ]
    if len(terms) == 1:
        joiner, parts = "and", terms[0]
    else:
        joiner, parts = "or", [f"({' and '.join(term)})" if len(term) > 1 else term[0] for term in terms]
    whole = f" {joiner} ".join(parts)
    return [whole] if len(whole) <= _LONGEST_TEST else [parts[0], *(f"{joiner} {part}" for part in parts[1:])]
