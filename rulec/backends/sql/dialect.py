"""What sets one SQL engine apart from another, as data. A default is what most of them do."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import Any, Literal, NamedTuple

from rulec.backends.sql.dialects import DIALECTS, OTHER_NAMES
from rulec.backends.sql.plain.form import PlainForm
from rulec.errors import RulecError, did_you_mean
from rulec.ir.tested_text import BOOLEAN_TEXTS

Replacements = tuple[tuple[str, str], ...]


class Connection(NamedTuple):
    """A real engine, opened on a scratch space that holds one table and leaves nothing behind."""

    version: str
    # What a failed statement raises.
    error: type[Exception]
    # Stores an Arrow table under the name with these parts, and gives the parts of the name that it did get.
    load: Callable[[Sequence[str], Any], Sequence[str]]
    run: Callable[[str], Sequence[Sequence[Any]]]
    # What runs the SQL, where that is not the dialect's own engine.
    stand_in: str = ""


class OwnDatabase(NamedTuple):
    """The user's own database, opened so that nothing in it can change."""

    version: str
    error: type[Exception]
    # As in Python's DB-API.
    cursor: Any
    # From a column's type in the cursor's description, the pattern that fetches its cells with nothing lost.
    fetched: Callable[[Any], str] = lambda kind: "{}"


@dataclass(frozen=True, kw_only=True, eq=False)
class Dialect:
    title: str
    # Jinja source with a macro for each column type, which turns a raw cell into a value or NULL. With none, there is
    # only the plain form.
    macros: str
    # How a value is computed once and used often: in nested subqueries, lateral joins, a chain of WITH clauses, or
    # joins to JSON_TABLE.
    layout: Literal["nested", "lateral", "chained", "json"]
    # The word after `*` that leaves columns out of a chained query.
    without: str = ""
    # Opens the engine for verification, given the user's URL; and the form of that URL, where one is needed.
    connect: Callable[[str | None], AbstractContextManager[Connection]]
    server_url: str | None = None
    # Opens what the user's URL or file name points to.
    open_own: Callable[[str], AbstractContextManager[OwnDatabase]] | None = None
    plain: PlainForm = field(default_factory=PlainForm)

    # One character, or an opening and a closing one.
    name_quote: str = '"'
    # Of a column with no table before it.
    bare_name_quote: str = '"'
    # Whether a name that needs no quotes is stored in capitals.
    upper_words: bool = False
    # Words that cannot name a subquery's column, even in quotes.
    reserved_aliases: tuple[str, ...] = ()
    # Names that the engine answers by itself where a table has no such column.
    hidden_columns: tuple[str, ...] = ()
    # The letters whose case is ignored in names.
    folds_case: Literal["none", "ascii", "all"] = "ascii"
    max_name_bytes: int | None = None
    # A pattern that no name may match, and what it finds.
    unfit_name: tuple[str, str] | None = None
    # What the engine takes for the start of a variable anywhere in a query, even between quotes.
    variable_sign: str | None = None

    true: str = "TRUE"
    false: str = "FALSE"
    # What a stored boolean reads as in a text input.
    boolean_texts: tuple[str, str] = BOOLEAN_TEXTS
    infinity: str = "CAST('Infinity' AS DOUBLE)"
    # What makes a literal a double and not a decimal.
    doubles: Literal["always", "exponent", "cast", "text"] = "exponent"
    # Applied in order to the inside of a text literal.
    escapes: Replacements = (("'", "''"),)
    # Visible characters that are nonetheless given by their code point.
    coded_characters: str = ""
    text_holds_nul: bool = True
    # Before the opening quote.
    text_prefix: str = ""
    # The same, for the pieces that are joined to coded characters.
    piece_prefix: str = ""
    # Whether `character` takes the units of UTF-16, and not code points.
    codes_utf16: bool = False
    # The operator or the function that joins texts.
    concat: str = "||"

    # Patterns: of a date from its ISO text, a character from its code point or its `utf8` in hex, a date's days since
    # 1970, the greatest of some numbers, an array of some values if the engine has arrays, and an array's nth value.
    date: str = "DATE '{}'"
    character: str = "chr({})"
    days: str = "({} - DATE '1970-01-01')"
    greatest: str = "greatest({})"
    array: str = "ARRAY{}"
    array_brackets: str = "[]"
    element: str = "({})[{}]"

    # For formulas. Patterns: of the least of some numbers, the floor of a small one, a date's ISO text, the date that
    # such text stands for, and where the second text first stands in the first.
    least: str = "least({})"
    floor: str = "floor({})"
    date_text: str = "CAST({} AS STRING)"
    date_of_text: str = "CAST({} AS DATE)"
    position: str = "instr({0}, {1})"
    length: str = "length"
    double: str = "DOUBLE"
    integer: str = "BIGINT"
    # Whether a double that overflows or underflows ends the query. Its `arithmetic` macro then looks ahead.
    raises_on_overflow: bool = False
    # The longest chain of computed values that each need the last.
    max_stages: int = 200
    # From this many they are one fold, by the `fold_stages` macro, for an engine that cannot prepare a deep query.
    folds_from: int | None = None
    # Past this many, an expression is a fold or a subquery. Each lambda doubles the time that DuckDB takes.
    max_nested_lambdas: int = 6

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
    # An ensemble with more than `max_leaves`, and up to this many, is data for the `walk` macro.
    max_walked_leaves: int = 0


def dialect_named(name: str | None) -> Dialect:
    if name is not None and name not in DIALECTS:
        hint = did_you_mean(OTHER_NAMES.get(name.casefold(), name), DIALECTS)
        raise RulecError(f"Unknown SQL dialect {name!r}. Choose from: {', '.join(DIALECTS)}.{hint}")
    dialect: Dialect = import_module(f"rulec.backends.sql.dialects.{name or DIALECTS[0]}").DIALECT
    return dialect


def import_driver(module: str, requirement: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise RulecError(f"Verifying this dialect needs {module}. Install it with: pip install {requirement}") from None


def with_plain_names(rows: Any) -> Any:
    """An Arrow table with column names that pass through any converter."""
    return rows.rename_columns([f"c{at}" for at in range(rows.num_columns)])
