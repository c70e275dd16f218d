"""Values, tests and statements as JavaScript source."""

import json
from collections.abc import Sequence
from datetime import date, datetime

from rulec.backends.language import Language
from rulec.backends.source_text import listed
from rulec.ir.notation import Notation
from rulec.ir.program import Program, Steps
from rulec.ir.schema import Label, Value

_RESERVED = """
    arguments await break case catch class const continue debugger default delete do else enum eval export extends
    false finally for function if implements import in instanceof interface let new null package private protected
    public return static super switch this throw true try typeof undefined var void while with yield
    isMissing Math Object
"""
# The characters of a list that still stands in its test. A longer one is a Set, which is made once.
_LONGEST_LIST = 60


def has_big_labels(program: Program) -> bool:
    """Whether a label has more digits than a Number holds. Then each is a BigInt. `Steps` compute only floats."""
    is_big = (isinstance(label, int) and abs(label) >= 2**53 for label in program.classes)
    return not isinstance(program.output, Steps) and any(is_big)


def javascript_literal(value: Label | Value | None) -> str:
    if isinstance(value, date):
        return f"_date{value.timetuple()[: 6 if isinstance(value, datetime) else 3]}"
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return json.dumps(value, ensure_ascii=not str(value).isprintable())


def _key(name: str) -> str:
    # Written plainly, even in quotes, this one would set the object's prototype.
    return '["__proto__"]' if name == "__proto__" else javascript_literal(name)


def javascript_for(program: Program) -> tuple[Language, dict[str, str]]:
    """The language, and by their values the names of the Sets that its tests come to need."""
    sets: dict[str, str] = {}
    suffix = "n" if has_big_labels(program) else ""

    def value_list(values: Sequence[str]) -> str:
        if len(short := ", ".join(values)) <= _LONGEST_LIST:
            return f"[{short}].includes"
        return sets.setdefault(listed(values, "[]", 0, 2), f"_SET{len(sets) + 1}") + ".has"

    language = Language(
        name="JavaScript",
        # The data are one string, and V8's longest has 2^29 characters.
        most_leaves=2_000_000,
        most_cells=10_000_000,
        literal=lambda value: javascript_literal(value) + (suffix if type(value) is int else ""),
        key=_key,
        notation=Notation(
            value=javascript_literal,
            value_list=value_list,
            missing="isMissing({0})",
            present="!isMissing({0})",
            equal="{0} === {1}",
            unequal="{0} !== {1}",
            among="{1}({0})",
            not_among="!{1}({0})",
            either="||",
            both="&&",
            boolean="{0} === {1}",
            unless_missing=" && !isMissing({0})",
            missing_is_unequal=True,
            contains="{0}.includes({1})",
            starts_with="{0}.startsWith({1})",
            ends_with="{0}.endsWith({1})",
        ),
        conjunction="&&",
        reserved=tuple(_RESERVED.split()),
        operations="templates/javascript/operations.js.j2",
        helper_gap="\n",
        indent="  ",
        comment="//",
        end=";",
        block_end=("}",),
        short_if="if ({0}) {{",
        long_if_end=") {",
        function="function {0} {{",
        generator="function* {0} {{",
        parameter="{0}",
        # With no prototype, `__proto__` is a key like any other.
        run=("function _run(inputs) {", "const rules = Object.create(null);", "const broken = [];"),
        constant="const ",
        variable="let ",
        unused="",
        several="[{0}]",
        table_brackets="[]",
        entry="[{0}, {1}]",
        negation="!({0})",
        append="push",
        null_if_missing="isMissing({0}) ? null : {1}",
        integer="{0}",
        moment="_iso({0}, {1})",
        absolute="Math.abs({0})",
        of_two="(a, b) => {0}",
        place="{0}.indexOf({1})",
    )
    return language, sets
