"""For an engine that rulec has no driver for: sqlglot translates its SQL, and DuckDB runs that."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rulec.backends.sql.dialect import Connection, dialect_named, import_driver


@contextmanager
def translated(
    language: str, url: str | None, prepare: Callable[[Any], None] = lambda tree: None
) -> Iterator[Connection]:
    """`language` is sqlglot's name for it. `prepare` mends the parsed query where sqlglot falls short."""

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
