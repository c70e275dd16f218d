"""Names, literals and conditions as SQL text that the engine reads back exactly."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction
from functools import cache, lru_cache
from itertools import groupby
from struct import iter_unpack

from rulec.backends.registry import DEFAULT_TABLE
from rulec.backends.source_text import templates
from rulec.backends.sql.dialect import Dialect
from rulec.errors import RulecError, quoted
from rulec.ir.schema import Input, Label, Value

# The alias of the scored table.
SOURCE = "source"
# The names of the query's own columns start with this.
WORKING_PREFIX = "rulec_"

_TABLE_PART = r'"(?:[^"]|"")+"|`(?:[^`]|``)+`|\[(?:[^\]]|\]\])+\]|[^."`\[][^."]*'
_TABLE = re.compile(rf"(?:{_TABLE_PART})(?:\.(?:{_TABLE_PART}))*")
_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_$]*")
# Below this, SQLite rounds twice as it reads a literal. Dividing by a power of two is exact.
_TINY, _SCALE = 1e-280, 2.0**200


@cache
def macros_of(dialect: Dialect) -> Mapping[str, Callable[..., str]]:
    return vars(templates().from_string(dialect.macros).module)


def quote_name(name: str, dialect: Dialect, *, bare: bool = False) -> str:
    if "\0" in name:
        raise RulecError(f"{dialect.title} cannot name a table or column {quoted(name)}, which holds a NUL character.")
    if dialect.variable_sign and dialect.variable_sign in name:
        raise RulecError(
            f"{dialect.title} takes {dialect.variable_sign} for a variable, so it cannot name a table or column "
            f"{quoted(name)}. Rename it."
        )
    if dialect.unfit_name and re.search(dialect.unfit_name[0], name):
        raise RulecError(
            f"{dialect.title} cannot name a table or column {quoted(name)}, which {dialect.unfit_name[1]}. Rename it."
        )
    quote = dialect.bare_name_quote if bare else dialect.name_quote
    stored = name.upper() if dialect.upper_words and _WORD.fullmatch(name) else name
    return quote[0] + stored.replace(quote[-1], quote[-1] * 2) + quote[-1]


def quote_names(names: Sequence[str], dialect: Dialect, joiner: str = ".") -> str:
    return joiner.join(quote_name(name, dialect) for name in names)


def table_parts(table: str | None, dialect: Dialect) -> list[str]:
    """Of `name` or `schema.name`. A part that holds a dot is given in double quotes, backticks or brackets."""
    table = DEFAULT_TABLE if table is None else table
    if not _TABLE.fullmatch(table):
        raise RulecError(f'{quoted(table)} is not a table name. Expected name, schema.name or "name.with.dots".')
    parts: list[str] = []
    for part in re.findall(_TABLE_PART, table):
        name = part[1:-1].replace(part[-1] * 2, part[-1]) if part[0] in '"`[' else part
        parts += name.split(".") if part[0] == "`" and dialect.quotes_paths else [name]
    if len(parts) > dialect.max_table_parts:
        raise RulecError(
            f"{quoted(table)} has too many parts for {dialect.title}. Put a name with dots in double quotes."
        )
    return parts


def comment_lines(lines: Iterable[str], dialect: Dialect) -> list[str]:
    """Lines of users' text, each of which stays a comment after `--`."""
    if not (sign := dialect.variable_sign):
        return list(lines)
    # In Spark a backslash at the end would make the next line a comment too.
    return [line.replace(sign, " ".join(sign)) + ("." if line.endswith("\\") else "") for line in lines]


def literal(value: Label | Value, dialect: Dialect) -> str:
    if isinstance(value, bool):
        return dialect.true if value else dialect.false
    if isinstance(value, str):
        return _text(value, dialect)
    if isinstance(value, datetime):
        return dialect.timestamp.format(value.isoformat(" "))
    if isinstance(value, date):
        return dialect.date.format(value.isoformat())
    return _double(value, dialect) if isinstance(value, float) else str(value)


def _double(number: float, dialect: Dialect) -> str:
    if dialect.doubles == "always":
        return float_literal(number)
    shortest = repr(number)
    if dialect.doubles == "cast":
        return f"{shortest}::float8"
    if dialect.doubles == "text":
        # A long literal would be a decimal first, and so be rounded twice.
        return f"{shortest}::DOUBLE" if is_short(number) else f"'{shortest}'::DOUBLE"
    return shortest if "e" in shortest else f"{shortest.removesuffix('.0')}e0"


def is_short(number: float) -> bool:
    """Whether it can be written as an integer or a decimal, which every engine turns into just this double."""
    return "e" not in repr(number) and len(repr(abs(number)).removesuffix(".0").replace(".", "")) <= 15


def operand(value: Value, dialect: Dialect) -> str:
    """A value in a test, where 18 compares just as 18.0 does."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    # A decimal that meets a double in PostgreSQL becomes the nearest double.
    return repr(value) if isinstance(value, float) and dialect.doubles == "cast" else literal(value, dialect)


@lru_cache(maxsize=2**16)
def float_literal(number: float) -> str:
    """The shortest spelling where even a careless reader gets it right, else 17 digits."""
    if 0 < abs(number) < _TINY:
        return f"({float_literal(number * _SCALE)} / {float_literal(_SCALE)})"
    shortest = repr(number)
    if (number.is_integer() and abs(number) < 2**53) or _is_safe(shortest, number):
        return shortest
    long = f"{number:.17g}"
    return f"{long}.0" if long.lstrip("-").isdigit() else long


def _is_safe(spelling: str, number: float) -> bool:
    """Whether digits and power of ten are both exact as doubles, and their product is far from a rounding tie."""
    _, digits, exponent = Decimal(spelling).as_tuple()
    if len(digits) > 15 or abs(int(exponent)) > 22:
        return False
    gap = abs(number - math.nextafter(number, 0))
    return abs(Fraction(spelling) - Fraction(number)) < Fraction(gap) * Fraction(49, 100)


def _text(text: str, dialect: Dialect) -> str:
    if "\0" in text and not dialect.text_holds_nul:
        raise RulecError(f"Text in {dialect.title} cannot hold a NUL character, and the model has {quoted(text)}.")
    # Editors and clients rewrite line ends and stop at NUL, so no invisible character stands in a literal.
    parts: list[str] = []
    is_whole = text.isprintable() and not any(each in text for each in dialect.coded_characters)
    is_bare = is_whole and (text.isascii() or not dialect.prefixes_unicode)
    prefix = dialect.text_prefix + ("" if is_bare else dialect.piece_prefix)
    for printable, letters in groupby(text, lambda each: each.isprintable() and each not in dialect.coded_characters):
        if printable:
            inside = "".join(letters)
            for plain, escaped in dialect.escapes:
                inside = inside.replace(plain, escaped)
            parts.append(f"{prefix}'{inside}'")
        elif dialect.codes_utf16:
            units = iter_unpack("<H", "".join(letters).encode("utf-16-le"))
            parts += (dialect.character.format(unit) for (unit,) in units)
        else:
            parts += (dialect.character.format(ord(letter), utf8=letter.encode().hex()) for letter in letters)
    return f"({concatenated(parts, dialect)})" if len(parts) > 1 else "".join(parts) or "''"


def nested_calls(pattern: str, operands: Sequence[str], dialect: Dialect, joiner: str = ", ") -> str:
    """An associative function of any number of operands, in calls that are each short enough for the engine."""
    size = dialect.max_chain
    while len(operands) > 1:
        groups = (operands[start : start + size] for start in range(0, len(operands), size))
        operands = [pattern.format(joiner.join(group)) if len(group) > 1 else group[0] for group in groups]
    return operands[0]


def clamped(number: str, low: float, high: float, dialect: Dialect) -> str:
    raised = dialect.greatest.format(f"{number}, {literal(low, dialect)}")
    return dialect.least.format(f"{raised}, {literal(high, dialect)}")


def concatenated(texts: Sequence[str], dialect: Dialect, gap: str = " ") -> str:
    if not dialect.concat.isalpha():
        return join_operands(texts, f"{gap}{dialect.concat} ", dialect)
    opening = f"{dialect.concat}({gap if gap != ' ' else ''}"
    return nested_calls(opening + "{})", texts, dialect, f",{gap}")


def join_operands(parts: Sequence[str], joiner: str, dialect: Dialect) -> str:
    """Join operands, in parenthesised groups where one long chain would be too deep for the engine."""
    size = dialect.max_chain
    while len(parts) > size:
        parts = [f"({joiner.join(parts[start : start + size])})" for start in range(0, len(parts), size)]
    return joiner.join(parts)


def table_columns(inputs: Iterable[Input], nested: bool) -> list[str]:
    """Those that hold the inputs."""
    return list(dict.fromkeys(each.path[0] if nested and each.path else each.name for each in inputs))


def require_unused(working: Iterable[str], inputs: Iterable[str], dialect: Dialect) -> None:
    """An input that has one of these names would be confused with what the query computes."""
    taken = {_name_key(name, dialect) for name in working}
    for name in inputs:
        if _name_key(name, dialect) in taken:
            raise RulecError(f"The query for {dialect.title} uses the name {quoted(name)} itself. Rename that input.")


def distinct_names(names: Iterable[str], dialect: Dialect) -> list[str]:
    """One of each that the engine can tell apart."""
    return list({_name_key(name, dialect): name for name in names}.values())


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


def require_room(input_count: int, outputs: Sequence[str], dialect: Dialect) -> None:
    if input_count + len(outputs) > dialect.max_columns:
        raise RulecError(
            f"The inputs and outputs make {input_count + len(outputs):,} columns, and {dialect.title} allows "
            f"{dialect.max_columns:,}. Export without --proba and --explain."
        )
    for name in outputs:
        if dialect.max_name_bytes and len(name.encode()) > dialect.max_name_bytes:
            raise RulecError(
                f"{dialect.title} would cut the output column {quoted(name)} at {dialect.max_name_bytes} bytes. "
                "Choose a shorter --output-column, or export without --proba."
            )


def _name_key(name: str, dialect: Dialect) -> bytes:
    """Equal for names that the engine cannot tell apart."""
    kept = cut_name(name.lower() if dialect.folds_case == "all" else name, dialect.max_name_bytes).encode()
    # Lowering bytes touches only ASCII letters.
    return kept if dialect.folds_case == "none" else kept.lower()


def cut_name(name: str, size: int | None) -> str:
    return name.encode()[:size].decode(errors="ignore")
