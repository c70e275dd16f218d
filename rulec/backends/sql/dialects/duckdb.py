"""DuckDB."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from rulec.backends.sql.dialect import Connection, Dialect, import_driver, with_plain_names
from rulec.backends.sql.quoting import quote_names
from rulec.resources import read_resource


@contextmanager
def _connect(url: str | None) -> Iterator[Connection]:
    def load(parts: Sequence[str], rows: Any) -> Sequence[str]:
        if len(parts) > 2:
            database.execute(f"ATTACH IF NOT EXISTS ':memory:' AS {quote_names(parts[:1], DIALECT)}")
        if len(parts) > 1 and [part.lower() for part in parts[:-1]] != ["memory"]:
            database.execute(f"CREATE SCHEMA IF NOT EXISTS {quote_names(parts[:-1], DIALECT)}")
        database.register("rulec_rows", with_plain_names(rows))
        columns = quote_names(rows.column_names, DIALECT, ", ")
        database.execute(f"CREATE TABLE {quote_names(parts, DIALECT)} AS FROM rulec_rows AS t({columns})")
        database.unregister("rulec_rows")
        return parts

    duckdb = import_driver("duckdb", "duckdb")
    with closing(duckdb.connect(config={"temp_directory": ""})) as database:
        yield Connection(duckdb.__version__, duckdb.Error, load, lambda query: database.execute(query).fetchall())


DIALECT: Dialect = Dialect(
    title="DuckDB",
    macros=read_resource("templates/sql/duckdb.sql.j2"),
    connect=_connect,
    layout="chained",
    without="EXCLUDE",
    max_leaves=50_000,
    max_stored_cells=100_000,
)
