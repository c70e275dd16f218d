"""SQLite."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

from rulec.backends.registry import tuples_of
from rulec.backends.sql.dialect import Connection, Dialect, OwnDatabase
from rulec.backends.sql.quoting import quote_names
from rulec.backends.sql.scanning import nesting
from rulec.errors import RulecError
from rulec.resources import read_resource

# Before 3.46 the parser's stack has 100 places. These are roughly what an open CASE, bracket or call takes of it.
_STACK, _PLACES, _CALL_PLACES = 90, {"CASE": 6, "(": 2}, 4


@contextmanager
def _connect(url: str | None) -> Iterator[Connection]:
    def load(parts: Sequence[str], rows: Any) -> Sequence[str]:
        if len(parts) > 1 and parts[0].lower() not in ("main", "temp"):
            database.execute(f"ATTACH ':memory:' AS {quote_names(parts[:1], DIALECT)}")
        table = quote_names(parts, DIALECT)
        database.execute(f"CREATE TABLE {table} ({quote_names(rows.column_names, DIALECT, ', ')})")
        cells = ([*map(_stored, row)] for row in tuples_of(rows))
        database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * rows.num_columns)})", cells)
        return parts

    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        yield Connection(sqlite3.sqlite_version, sqlite3.Error, load, lambda query: database.execute(query).fetchall())


def _stored(cell: object) -> object:
    """SQLite has neither dates nor decimals."""
    if isinstance(cell, Decimal):
        return f"{cell:.0f}" if abs(cell) >= 2**53 and cell == int(cell) else float(cell)
    return str(cell) if isinstance(cell, date) else cell


@contextmanager
def _open_own(path: str) -> Iterator[OwnDatabase]:
    try:
        database = sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=ro", uri=True)
    except sqlite3.Error as error:
        raise RulecError(f"SQLite cannot open {path}: {error}.") from None
    with closing(database):
        yield OwnDatabase(sqlite3.sqlite_version, sqlite3.Error, database.cursor())


DIALECT: Dialect = Dialect(
    title="SQLite",
    macros=read_resource("templates/sql/sqlite.sql.j2"),
    connect=_connect,
    open_own=_open_own,
    number_types="stored as REAL or INTEGER",
    boolean_type="1 or 0",
    date_type="text as YYYY-MM-DD",
    timestamp_type="text as YYYY-MM-DD HH:MM:SS",
    fence="LIMIT -1 OFFSET 0",
    fails="({}) IS NOT 1",
    skips_nulls=False,
    contains="instr({0}, {1}) > 0",
    starts_with="instr({0}, {1}) = 1",
    ends_with="substr({0}, length({0}) - length({1}) + 1) = {1}",
    item="json_extract('[' || {} || 'null]', '$[{offset}]')",
    lists_as_json=True,
    timestamp="'{}'",
    whole_seconds="substr({}, 1, 19)",
    midnight="({} || ' 00:00:00')",
    day="substr({}, 1, 10)",
    days_between="julianday({0}) - julianday({1})",
    seconds_between="strftime('%s', {0}) - strftime('%s', {1})",
    year="CAST(substr({}, 1, 4) AS INTEGER)",
    month="CAST(substr({}, 6, 2) AS INTEGER)",
    hour="CAST(substr({}, 12, 2) AS INTEGER)",
    weekday="((strftime('%w', substr({}, 1, 10)) + 6) % 7 + 1)",
    day_of_month="CAST(substr({}, 9, 2) AS INTEGER)",
    lower="lower({})",
    upper="upper({})",
    json_string="json_quote({})",
    # Its own spelling has 15 digits.
    number_text="iif(abs({0}) < 1e9 AND round({0} * 1e6) / 1e6 = {0}, CAST({0} AS text), printf('%!.18g', {0}))",
    layout="nested",
    finite="nullif(nullif({}, 9e999), -9e999)",
    # A size that has overflowed may have become NULL.
    slack_size="ifnull({}, 9e999)",
    most_tree_lists=500,
    # An unknown name in double quotes would be read as text.
    bare_name_quote="`",
    hidden_columns=("rowid", "oid", "_rowid_"),
    # TRUE would mean a column of that name, where there is one.
    true="1",
    false="0",
    boolean_texts=("1", "0"),
    infinity="9e999",
    # It stores NaN as NULL.
    without_nan="{}",
    renames_twins=True,
    doubles="always",
    date="'{}'",
    character="char({})",
    days="(julianday({}) - 2440587.5)",
    greatest="max({})",
    least="min({})",
    array="",
    double="REAL",
    max_table_parts=2,
    max_nested_cases=11,
    parses=lambda sql: nesting(sql, DIALECT, lambda each: _PLACES.get(each, _CALL_PLACES)) <= _STACK,
)
