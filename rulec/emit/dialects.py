"""What sets one SQL engine apart from another, as data. A default is what most of them do."""

from dataclasses import dataclass
from typing import Literal

from rulec.errors import RulecError, did_you_mean

Replacements = tuple[tuple[str, str], ...]


@dataclass(frozen=True, kw_only=True)
class Dialect:
    title: str
    # A template with a macro for each column type, which turns a raw cell into a value or NULL.
    macros: str
    # How a value is computed once and used often: in nested subqueries, lateral joins or a chain of WITH clauses.
    layout: Literal["nested", "lateral", "chained"]
    # The word after `*` that leaves columns out of a chained query.
    without: str = ""

    name_quote: str = '"'
    # Of a column with no table before it.
    bare_name_quote: str = '"'
    # Words that cannot name a subquery's column, even in quotes.
    reserved_aliases: tuple[str, ...] = ()
    # Names that the engine answers by itself where a table has no such column.
    hidden_columns: tuple[str, ...] = ()
    # The letters whose case is ignored in names.
    folds_case: Literal["none", "ascii", "all"] = "ascii"
    max_name_bytes: int | None = None
    # What the engine takes for the start of a variable anywhere in a query, even between quotes.
    variable_sign: str | None = None

    true: str = "TRUE"
    false: str = "FALSE"
    infinity: str = "CAST('Infinity' AS DOUBLE)"
    # What makes a literal a double and not a decimal.
    doubles: Literal["always", "exponent", "cast"] = "exponent"
    # Applied in order to the inside of a text literal.
    escapes: Replacements = (("'", "''"),)
    # Visible characters that are nonetheless given by their code point.
    coded_characters: str = ""
    text_holds_nul: bool = True

    # Patterns: of a date from its ISO text, a character from its code point, a date's days since 1970, the greatest
    # of some numbers, an array of some values, and an array's nth value.
    date: str = "DATE '{}'"
    character: str = "chr({})"
    days: str = "({} - DATE '1970-01-01')"
    greatest: str = "greatest({})"
    array: str = "ARRAY{}"
    array_brackets: str = "[]"
    element: str = "({})[{}]"

    max_columns: int = 2000
    max_table_parts: int = 3
    # The most operands joined by one operator without parentheses.
    max_chain: int = 50
    # The most terms of a sum whose order allows no parentheses.
    max_sum_terms: int = 500
    # Adds a list of doubles in order, for an engine whose stack may not hold so long a chain of `+`.
    fold: str | None = None
    # CASEs inside one another, in the deepest place where a tree stands.
    max_nested_cases: int = 20
    # What the engine prepares in seconds rather than minutes: trees, their leaves, and cells of training rows.
    max_trees: int = 2000
    max_leaves: int = 250_000
    max_stored_cells: int = 2_000_000


DIALECTS = {
    "sqlite": Dialect(
        title="SQLite",
        macros="sql/sqlite.sql.j2",
        layout="nested",
        # An unknown name in double quotes would be read as text.
        bare_name_quote="`",
        reserved_aliases=("true", "false"),
        hidden_columns=("rowid", "oid", "_rowid_"),
        # TRUE would mean a column of that name, where there is one.
        true="1",
        false="0",
        infinity="9e999",
        doubles="always",
        date="'{}'",
        character="char({})",
        days="(julianday({}) - 2440587.5)",
        greatest="max({})",
        max_table_parts=2,
        max_nested_cases=11,
    ),
    "duckdb": Dialect(
        title="DuckDB",
        macros="sql/duckdb.sql.j2",
        layout="chained",
        without="EXCLUDE",
        max_leaves=50_000,
        max_stored_cells=100_000,
    ),
    "postgres": Dialect(
        title="PostgreSQL",
        macros="sql/postgres.sql.j2",
        layout="lateral",
        folds_case="none",
        max_name_bytes=63,
        infinity="'Infinity'::float8",
        doubles="cast",
        # A setting decides whether a backslash escapes.
        coded_characters="\\",
        text_holds_nul=False,
        max_columns=1664,
        max_leaves=100_000,
        max_stored_cells=500_000,
    ),
    "spark": Dialect(
        title="Spark SQL",
        macros="sql/spark.sql.j2",
        layout="chained",
        without="EXCEPT",
        name_quote="`",
        bare_name_quote="`",
        folds_case="all",
        variable_sign="${",
        escapes=(("\\", "\\\\"), ("'", "\\'"), ("${", "$\\u007B")),
        character="'\\U{:08X}'",
        days="unix_date({})",
        array="array{}",
        array_brackets="()",
        element="element_at({}, {})",
        fold="aggregate(array({}), 0e0, (rulec_sum, rulec_term) -> rulec_sum + rulec_term)",
        max_trees=500,
        max_leaves=5000,
        max_stored_cells=30_000,
    ),
}


def dialect_named(name: str) -> Dialect:
    if name not in DIALECTS:
        raise RulecError(
            f"Unknown SQL dialect {name!r}. Choose from: {', '.join(DIALECTS)}.{did_you_mean(name, DIALECTS)}"
        )
    return DIALECTS[name]
