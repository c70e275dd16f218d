"""Values, tests and statements as Python source."""

import json
import keyword
from datetime import date, datetime

from rulec.backends.language import Language
from rulec.backends.source_text import listed
from rulec.ir.notation import Notation
from rulec.ir.schema import Label, Value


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


PYTHON = Language(
    name="Python",
    # Beyond these, the module would need gigabytes.
    most_leaves=5_000_000,
    most_cells=50_000_000,
    literal=python_literal,
    key=python_literal,
    notation=Notation(
        value=_operand,
        value_list=lambda values: listed([*dict.fromkeys(values)], "{}", 8),
        missing="{0} is MISSING",
        present="{0} is not MISSING",
        equal="{0} == {1}",
        boolean="{0} is {1}",
        # MISSING makes every comparison false, but `not in` negates that.
        unless_missing=" and {0} is not MISSING",
        contains="{1} in {0}",
        starts_with="{0}.startswith({1})",
        ends_with="{0}.endswith({1})",
    ),
    conjunction="and",
    # Linters refuse the names that look like digits.
    reserved=(*keyword.kwlist, "date", "datetime", "abs", "int", "list", "str", "l", "I", "O"),
    operations="templates/python/operations.py.j2",
    helper_gap="\n\n\n",
    indent="    ",
    comment="#",
    end="",
    block_end=(),
    short_if="if {0}:",
    long_if_end="):",
    function="def {0} -> tuple[Any, ...]:",
    generator="def {0} -> Iterator[tuple[str, Any]]:",
    parameter="{0}: Any",
    run=(
        "def _run(inputs: _Values) -> tuple[_Values, _Values, list[str]]:",
        "rules: _Values = {}",
        "broken: list[str] = []",
    ),
    constant="",
    variable="",
    unused="  # noqa: {}",
    several="{0}",
    table_brackets="{}",
    entry="{0}: {1}",
    negation="not ({0})",
    append="append",
    null_if_missing="None if {0} is MISSING else {1}",
    integer="int({0})",
    moment="{0}",
    absolute="abs({0})",
    of_two="lambda a, b: {0}",
    place="{0}.index({1})",
)
