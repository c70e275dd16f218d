"""What sets one SQL engine apart from another, as data. A default is what most of them do."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from importlib import import_module
from string import ascii_lowercase, ascii_uppercase
from types import ModuleType
from typing import Any, Literal, NamedTuple

from rulec.backends.sql.dialects import DIALECTS, OTHER_NAMES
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
    # no reading step, and so only the plain form.
    macros: str
    # How the steps' columns are kept out of the result: in a subquery, in lateral joins, by name at the end of a chain
    # of WITH clauses, or in joins to JSON_TABLE.
    layout: Literal["nested", "lateral", "chained", "json"]
    # The word after `*` that leaves columns out of a chained query.
    without: str = ""
    # Opens the engine for verification, given the user's URL; and the form of that URL, where one is needed.
    connect: Callable[[str | None], AbstractContextManager[Connection]]
    server_url: str | None = None
    # Opens what the user's URL or file name points to.
    open_own: Callable[[str], AbstractContextManager[OwnDatabase]] | None = None

    # One character, or an opening and a closing one.
    name_quote: str = '"'
    # Of a column with no table before it.
    bare_name_quote: str = '"'
    # Whether a name that needs no quotes is stored in capitals.
    upper_words: bool = False
    # Names that the engine answers by itself where a table has no such column.
    hidden_columns: tuple[str, ...] = ()
    # The letters whose case is ignored in names.
    folds_case: Literal["none", "ascii", "all"] = "ascii"
    max_name_bytes: int | None = None
    # A pattern that no name may match, and what it finds.
    unfit_name: tuple[str, str] | None = None
    # What the engine takes for the start of a variable anywhere in a query, even between quotes.
    variable_sign: str | None = None

    # Whether a column's name may hold a dot, and whether a column may have fields.
    dots_in_names: bool = True
    has_structs: bool = False

    # Whether a test is a value, and a boolean a test.
    has_booleans: bool = True
    true: str = "TRUE"
    false: str = "FALSE"
    # What a stored boolean reads as in a text input.
    boolean_texts: tuple[str, str] = BOOLEAN_TEXTS
    # Blank for an engine whose numbers are all finite.
    infinity: str = "CAST('Infinity' AS DOUBLE)"
    # A number, or NULL for NaN.
    without_nan: str = "NULLIF({}, CAST('NaN' AS DOUBLE))"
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
    # Whether text beyond ASCII needs that too.
    prefixes_unicode: bool = False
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

    least: str = "least({})"
    double: str = "DOUBLE"
    integer: str = "BIGINT"
    # A double, or NULL if it has overflowed. An engine with no such pattern ends the query with an error.
    finite: str = ""
    # The size of a computed number, as its slack is taken from it.
    slack_size: str = "{}"

    # What the head comment asks of each type of column.
    number_types: str = "a double, an integer or a decimal of up to 15 digits"
    boolean_type: str = "boolean"
    date_type: str = "date"
    timestamp_type: str = "timestamp without a time zone"
    text_note: str = "The collation must tell letter cases and accents apart."

    # Joins a subquery that reads the row.
    lateral: str = ""
    # Ends a step, and keeps the engine from computing its columns anew wherever they are used.
    fence: str = ""
    # A column that keeps the engine from merging the steps before it, as it would under a reader's LIMIT.
    barrier: str = ""
    max_steps: int = 200
    # Whether more steps than that can be one fold, by the `fold_steps` macro.
    folds_steps: bool = False
    # The most values in an IN list of a tree, for an engine that plans a join for each longer list.
    longest_tree_list: int | None = None
    # With more IN lists than this in its trees, values are compared one by one: the engine builds an index for each.
    most_tree_lists: int | None = None
    # The units of UTF-16 past which the engine cuts joined text short, with no error.
    max_joined: int | None = None
    # Refuses SQL that is past a limit of the engine, or says what it is too long for.
    check: Callable[[str], None] | None = None
    # For an engine that takes a column with its table's name for the whole row.
    aliases_table: bool = False
    # Whether the later of two columns with one name is renamed, where other engines call that name ambiguous.
    renames_twins: bool = False
    # Whether one pair of backticks may hold a table's whole path.
    quotes_paths: bool = False

    # Patterns: of a text column as it is compared, a test that is not true, and functions of a double.
    text: str = "{}"
    fails: str = "({}) IS NOT TRUE"
    floor: str = "floor({})"
    ceil: str = "ceil({})"
    log: str = "ln({})"
    # Whether `=` passes over trailing spaces.
    pads_text: bool = False
    # Whether least() and greatest() pass over a NULL.
    skips_nulls: bool = True
    # {0} is searched for {1}.
    contains: str = "contains({0}, {1})"
    starts_with: str = "starts_with({0}, {1})"
    ends_with: str = "ends_with({0}, {1})"
    # For an engine whose searches never find empty text.
    is_empty: str = ""
    substring: str = "substr({}, {}, {})"
    # Patterns: of two texts as one, or NULL if either is; a change of ASCII letters alone; and a count of code points.
    joined: str = "({} || {})"
    lower: str = f"translate({{}}, '{ascii_uppercase}', '{ascii_lowercase}')"
    upper: str = f"translate({{}}, '{ascii_lowercase}', '{ascii_uppercase}')"
    length: str = "length({})"
    # Patterns: of text as a JSON string, a double with every digit that it needs, and a date or timestamp as ISO text.
    json_string: str = "CAST(to_json({}) AS text)"
    number_text: str = "CAST({} AS text)"
    moment_text: str = "CAST({} AS text)"
    # One item of a text in which `end` follows each, or NULL past the last. `place` counts from 1, and `offset` from 0.
    item: str = "NULLIF(split_part({}, {end}, {place}), '')"
    # For an engine that cannot split text: each item is a JSON string, and a comma follows it.
    lists_as_json: bool = False

    # Patterns: of a timestamp from its ISO text, one without its fraction of a second, and a date as a timestamp.
    timestamp: str = "TIMESTAMP '{}'"
    whole_seconds: str = "date_trunc('second', {})"
    midnight: str = "CAST({} AS TIMESTAMP)"
    # A timestamp's date.
    day: str = "CAST({} AS DATE)"
    # {0} less {1}: two dates, or two timestamps.
    days_between: str = "{0} - {1}"
    seconds_between: str = "extract(epoch FROM {0}) - extract(epoch FROM {1})"
    year: str = "extract(year FROM {})"
    month: str = "extract(month FROM {})"
    day_of_month: str = "extract(day FROM {})"
    hour: str = "extract(hour FROM {})"
    # Monday is 1.
    weekday: str = "extract(isodow FROM {})"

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
    # Whether the engine can parse an expression whose values are all written out.
    parses: Callable[[str], bool] = lambda sql: True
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


@contextmanager
def translated(
    language: str, url: str | None, prepare: Callable[[Any], None] = lambda tree: None
) -> Iterator[Connection]:
    """For an engine that rulec has no driver for: sqlglot translates its SQL, and DuckDB runs that.

    `language` is sqlglot's name for it. `prepare` mends the parsed query where sqlglot falls short.
    """

    def run(query: str) -> Sequence[Sequence[Any]]:
        try:
            prepare(tree := sqlglot.parse_one(query, read=language))
            text = tree.sql("duckdb", comments=False, unsupported_level=sqlglot.ErrorLevel.RAISE)
        except (sqlglot.errors.SqlglotError, RecursionError) as error:
            raise duckdb.error(f"sqlglot cannot translate it: {error}") from None
        return duckdb.run(text)

    sqlglot = import_driver("sqlglot", "sqlglot")
    with dialect_named("duckdb").connect(None) as duckdb:
        yield duckdb._replace(
            run=run, stand_in=f"DuckDB {duckdb.version}, as translated by sqlglot {sqlglot.__version__}"
        )
