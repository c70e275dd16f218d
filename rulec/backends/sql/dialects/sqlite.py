"""SQLite."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import date
from typing import Any

from rulec.backends.registry import tuples_of
from rulec.backends.sql.dialect import Connection, Dialect
from rulec.backends.sql.quoting import quote_names
from rulec.resources import read_resource


@contextmanager
def _connect(url: str | None) -> Iterator[Connection]:
    def load(parts: Sequence[str], rows: Any) -> Sequence[str]:
        if len(parts) > 1 and parts[0].lower() not in ("main", "temp"):
            database.execute(f"ATTACH ':memory:' AS {quote_names(parts[:1], DIALECT)}")
        table = quote_names(parts, DIALECT)
        database.execute(f"CREATE TABLE {table} ({quote_names(rows.column_names, DIALECT, ', ')})")
        cells = ([str(cell) if isinstance(cell, date) else cell for cell in row] for row in tuples_of(rows))
        database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * rows.num_columns)})", cells)
        return parts

    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        yield Connection(sqlite3.sqlite_version, sqlite3.Error, load, lambda query: database.execute(query).fetchall())


DIALECT: Dialect = Dialect(
    title="SQLite",
    macros=read_resource("templates/sql/sqlite.sql.j2"),
    connect=_connect,
    layout="nested",
    # An unknown name in double quotes would be read as text.
    bare_name_quote="`",
    reserved_aliases=("true", "false"),
    hidden_columns=("rowid", "oid", "_rowid_"),
    # TRUE would mean a column of that name, where there is one.
    true="1",
    false="0",
    boolean_texts=("1", "0"),
    infinity="9e999",
    doubles="always",
    date="'{}'",
    character="char({})",
    days="(julianday({}) - 2440587.5)",
    greatest="max({})",
    least="min({})",
    # Not every build has floor().
    floor="CAST({0} AS INTEGER) - ({0} < CAST({0} AS INTEGER))",
    date_text="{}",
    date_of_text="{}",
    double="REAL",
    max_table_parts=2,
    max_nested_cases=11,
)
