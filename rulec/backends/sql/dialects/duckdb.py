"""DuckDB."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from rulec.backends.sql.dialect import Connection, Dialect, OwnDatabase, import_driver, with_plain_names
from rulec.backends.sql.quoting import quote_names
from rulec.errors import RulecError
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


@contextmanager
def _open_own(path: str) -> Iterator[OwnDatabase]:
    def fetched(kind: Any) -> str:
        return (
            "{}" if re.fullmatch(r"[A-Z]*INT(EGER)?|DECIMAL\(.*\)|FLOAT|DOUBLE|BOOLEAN", str(kind)) else "{}::VARCHAR"
        )

    duckdb = import_driver("duckdb", "duckdb")
    try:
        database = duckdb.connect(str(Path(path).absolute()), read_only=True, config={"temp_directory": ""})
    except duckdb.Error as error:
        raise RulecError(f"DuckDB cannot open {path}: {error}") from None
    with closing(database):
        yield OwnDatabase(duckdb.__version__, duckdb.Error, database, fetched)


DIALECT: Dialect = Dialect(
    title="DuckDB",
    macros=read_resource("templates/sql/duckdb.sql.j2"),
    connect=_connect,
    open_own=_open_own,
    seconds_between="epoch({0}) - epoch({1})",
    longest_tree_list=4,
    infinity="'inf'::DOUBLE",
    without_nan="NULLIF({}, 'nan'::DOUBLE)",
    renames_twins=True,
    has_structs=True,
    layout="chained",
    # OFFSET 0 would do it too, but takes one thread, and keeps a reader's WHERE from the scan.
    barrier="unnest([0])",
    finite="CASE WHEN isfinite({0}) THEN {0} END",
    without="EXCLUDE",
    # It copies each piece once, where a chain of || copies it at every link.
    concat="concat",
    max_leaves=50_000,
    max_stored_cells=100_000,
)
