"""What sets one SQL engine apart from another, as data."""

from dataclasses import dataclass

from rulec.errors import RulecError, did_you_mean


@dataclass(frozen=True)
class Dialect:
    title: str
    # A template with a macro for each column type, which turns a raw cell into a value or NULL.
    readers: str
    name_quote: str
    true: str
    false: str
    infinity: str
    # Patterns: of a date from its ISO text, and of a character from its code point.
    date: str
    character: str
    # Words that cannot name a subquery's column, even in quotes.
    reserved_aliases: tuple[str, ...]
    # Names that the engine answers by itself where a table has no such column.
    hidden_columns: tuple[str, ...]
    names_ignore_case: bool
    max_columns: int
    max_table_parts: int
    # The most operands joined by one operator without parentheses.
    max_chain: int
    # CASEs inside one another, in the deepest place where a tree stands.
    max_nested_cases: int
    # What the engine prepares in seconds rather than minutes: leaves of all trees, and cells of training rows.
    max_leaves: int
    max_stored_cells: int
    # Patterns: of a date's days since 1970, and of the greatest of some numbers.
    days: str
    greatest: str


DIALECTS = {
    "sqlite": Dialect(
        title="SQLite",
        readers="sql/sqlite.sql.j2",
        name_quote='"',
        # TRUE would mean a column of that name, where there is one.
        true="1",
        false="0",
        infinity="9e999",
        date="'{}'",
        character="char({})",
        reserved_aliases=("true", "false"),
        hidden_columns=("rowid", "oid", "_rowid_"),
        names_ignore_case=True,
        max_columns=2000,
        max_table_parts=2,
        max_chain=50,
        max_nested_cases=11,
        max_leaves=250_000,
        max_stored_cells=2_000_000,
        days="(julianday({}) - 2440587.5)",
        greatest="max({})",
    ),
}


def dialect_named(name: str) -> Dialect:
    if name not in DIALECTS:
        raise RulecError(
            f"Unknown SQL dialect {name!r}. Choose from: {', '.join(DIALECTS)}.{did_you_mean(name, DIALECTS)}"
        )
    return DIALECTS[name]
