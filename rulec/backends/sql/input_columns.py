"""The SQL that turns each raw input column into typed values, with NULL for missing."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rulec.backends.source_text import comments_on, identifiers, listed
from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.quoting import comment_lines, literal, macros_of, operand, quote_name
from rulec.data.cells import marker_values, number_spellings, text_of
from rulec.errors import RulecError, quoted
from rulec.ir.program import Program
from rulec.ir.schema import ColumnType, literal_type, missing_markers
from rulec.ir.tested_text import boolean_refusals, mentioned_text

_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
# Whatever an engine might print for a float.
_FLOAT_LIKE = re.compile(rf"{_NUMBER.pattern}|-?inf", re.IGNORECASE)

# The alias of the scored table.
SOURCE = "source"
# Where working columns stand beside the table's own, their names start with this.
WORKING_PREFIX = "rulec_"
# An alias keeps within PostgreSQL's 63 bytes, with its prefix and a number.
_ALIAS_BYTES = 48


class CleanInput(NamedTuple):
    alias: str
    comments: list[str]
    expression: str
    # As `held_as` gives it.
    type: ColumnType = "number"


# By the stage's name, its columns.
Stages = dict[str, list[CleanInput]]


def held_as(kind: ColumnType) -> ColumnType:
    return "text" if kind in ("ordered", "timestamp") else kind


def working_column(prefix: str, name: str, expression: str) -> CleanInput:
    return CleanInput(prefix + name, [], expression)


def require_unused(working: Iterable[str], inputs: Iterable[str], dialect: Dialect) -> None:
    """An input that has one of these names would be confused with what the query computes."""
    taken = {_name_key(name, dialect) for name in working}
    for name in inputs:
        if _name_key(name, dialect) in taken:
            raise RulecError(f"The query for {dialect.title} uses the name {quoted(name)} itself. Rename that input.")


def clean_inputs(program: Program, dialect: Dialect, source: str | None) -> dict[str, CleanInput]:
    """By name, each input that the model uses, read from the table whose alias is `source`, or from any in scope."""
    names = [column.name for column in program.inputs]
    require_expressible(names, dialect)
    aliases = _aliases(names, dialect, beside_table=source is not None and dialect.layout != "nested")
    macros = macros_of(dialect)
    mentioned, refusals = mentioned_text(program), boolean_refusals(program, dialect.boolean_texts)
    inputs = {}
    for column in program.inputs:
        markers, kind = missing_markers((*program.header.missing, *column.missing)), literal_type(column.type)
        cell = quote_name(column.name, dialect, bare=source is None)
        arguments = {
            "cell": f"{source}.{cell}" if source else cell,
            "markers": [operand(value, dialect) for value in marker_values(kind, markers)],
            "floats": _float_spellings([*mentioned[column.name], *markers], dialect) if kind == "text" else None,
        }
        expression = str(macros[kind](**arguments))
        if spellings := number_spellings(column, program.header.missing):
            number = str(macros["stored_number"](arguments["cell"]))
            expression = _respelled(number, spellings, markers, expression, dialect)
        if column.type == "ordered":
            values = listed([literal(value, dialect) for value in column.values], "()", 6)
            expression = f"CASE WHEN {expression} IN {values} THEN {expression} END"
        if column.name in refusals:
            message = literal(f"rulec: {refusals[column.name]}", dialect)
            expression = str(macros["unless_boolean"](arguments["cell"], message, expression))
        comments = comment_lines(comments_on(program, ("input", column.name)), dialect)
        inputs[column.name] = CleanInput(
            quote_name(aliases[column.name], dialect), comments, expression, held_as(column.type)
        )
    return inputs


def _respelled(number: str, spellings: dict[str, str], markers: Sequence[str], text: str, dialect: Dialect) -> str:
    """The model's own spelling of a stored `number`, where it has one, and else the cell's `text`."""
    own = {operand(float(usual), dialect): each for usual, each in sorted(spellings.items())}
    whens = "".join(
        f"\n        WHEN {value} THEN {literal(each, dialect)}" for value, each in own.items() if each not in markers
    )
    spelled = f"CASE {number}{whens}\n      END" if whens else "NULL"
    return f"CASE WHEN {number} IN {listed([*own], '()', 8)} THEN {spelled} ELSE {text} END"


def _aliases(names: Sequence[str], dialect: Dialect, beside_table: bool) -> dict[str, str]:
    if not beside_table and dialect.max_name_bytes is None:
        return identifiers(names, dialect.reserved_aliases)
    prefix = f"{WORKING_PREFIX}in_" if beside_table else ""
    words = (prefix + word for word in identifiers(names, ()).values())
    stems = [
        word if len(word.encode()) <= _ALIAS_BYTES else f"{_cut(word, _ALIAS_BYTES)}_{at}"
        for at, word in enumerate(words)
    ]
    return dict(zip(names, identifiers(stems, names if beside_table else ()).values(), strict=True))


def _cut(name: str, size: int | None) -> str:
    return name.encode()[:size].decode(errors="ignore")


def _name_key(name: str, dialect: Dialect) -> bytes:
    """Equal for names that the engine cannot tell apart."""
    kept = _cut(name.lower() if dialect.folds_case == "all" else name, dialect.max_name_bytes).encode()
    # Lowering bytes touches only ASCII letters.
    return kept if dialect.folds_case == "none" else kept.lower()


def require_expressible(names: Sequence[str], dialect: Dialect) -> None:
    if len(names) >= dialect.max_columns:
        raise RulecError(
            f"The model uses {len(names):,} inputs, but a result in {dialect.title} has at most "
            f"{dialect.max_columns:,} columns, the prediction included."
        )
    seen: dict[bytes, str] = {}
    for name in names:
        if (other := seen.setdefault(_name_key(name, dialect), name)) != name:
            limit = dialect.max_name_bytes
            is_cut = limit and len(name.encode()) >= limit
            habit = f"cuts names at {limit} bytes" if is_cut else "ignores letter case in names"
            raise RulecError(
                f"{dialect.title} {habit}, so it cannot tell the inputs {quoted(other)} and {quoted(name)} apart. "
                "Rename one of them."
            )


def _float_spellings(texts: Iterable[str], dialect: Dialect) -> list[tuple[str, str]] | None:
    """For a text input stored as floats: each float that the model mentions, and its text.

    Engines print floats in their own ways, so these are matched by value. None where no text is like a number.
    """
    numeric = [text for text in dict.fromkeys(texts) if _FLOAT_LIKE.fullmatch(text)]
    pairs = [(float(text), text) for text in numeric if text_of(float(text)) == text]
    return [(_any_float(number, dialect), literal(text, dialect)) for number, text in pairs] if numeric else None


def _any_float(number: float, dialect: Dialect) -> str:
    return literal(number, dialect) if math.isfinite(number) else ("-" if number < 0 else "") + dialect.infinity
