"""Real SQL engines, each opened on a scratch space that holds one table and leaves nothing behind."""

import importlib
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import date
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

import pyarrow as pa

from rulec.emit.dialects import DIALECTS, Dialect
from rulec.emit.sql_spelling import quote_name
from rulec.errors import RulecError

Rows = Sequence[Sequence[Any]]

# By words in the driver's message, what is safe to say. The message itself may quote any part of the URL.
_CONNECTION_FAULTS = {
    "authentication failed": "the user or the password was refused",
    "no password supplied": "the server wants a password",
    "does not exist": "the database or the user does not exist",
    "pg_hba.conf": "the server does not admit this user from this host",
    "refused": "nothing answers at that host and port",
    "timeout": "the server did not answer in time",
    "resolve": "the host is unknown",
}


class Engine(ABC):
    dialect: Dialect
    version: str
    # What a failed statement raises.
    error: type[Exception]

    @abstractmethod
    def load(self, parts: Sequence[str], rows: pa.Table) -> Sequence[str]:
        """Store the rows under the table name with these parts. Gives the parts of the name that they did get."""

    @abstractmethod
    def run(self, query: str) -> Rows: ...

    def quoted(self, parts: Sequence[str], joiner: str = ".") -> str:
        return joiner.join(quote_name(part, self.dialect) for part in parts)


class _Sqlite(Engine):
    dialect, version, error = DIALECTS["sqlite"], sqlite3.sqlite_version, sqlite3.Error

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def load(self, parts: Sequence[str], rows: pa.Table) -> Sequence[str]:
        if len(parts) > 1 and parts[0].lower() not in ("main", "temp"):
            self.run(f"ATTACH ':memory:' AS {self.quoted(parts[:1])}")
        self.run(f"CREATE TABLE {self.quoted(parts)} ({self.quoted(rows.column_names, ', ')})")
        cells = ([str(cell) if isinstance(cell, date) else cell for cell in row] for row in tuples_of(rows))
        places = ", ".join("?" * rows.num_columns)
        self._connection.executemany(f"INSERT INTO {self.quoted(parts)} VALUES ({places})", cells)
        return parts

    def run(self, query: str) -> Rows:
        return self._connection.execute(query).fetchall()


class _DuckDb(Engine):
    dialect = DIALECTS["duckdb"]

    def __init__(self, duckdb: ModuleType, connection: Any) -> None:
        self.version, self.error, self._connection = duckdb.__version__, duckdb.Error, connection

    def load(self, parts: Sequence[str], rows: pa.Table) -> Sequence[str]:
        if len(parts) > 2:
            self.run(f"ATTACH IF NOT EXISTS ':memory:' AS {self.quoted(parts[:1])}")
        if len(parts) > 1 and [part.lower() for part in parts[:-1]] != ["memory"]:
            self.run(f"CREATE SCHEMA IF NOT EXISTS {self.quoted(parts[:-1])}")
        self._connection.register("rulec_rows", _numbered(rows))
        self.run(f"CREATE TABLE {self.quoted(parts)} AS FROM rulec_rows AS t({self.quoted(rows.column_names, ', ')})")
        self._connection.unregister("rulec_rows")
        return parts

    def run(self, query: str) -> Rows:
        rows: Rows = self._connection.execute(query).fetchall()
        return rows


class _Postgres(Engine):
    dialect = DIALECTS["postgres"]

    def __init__(self, psycopg: ModuleType, connection: Any) -> None:
        self.error, self._connection = psycopg.Error, connection
        self.version = connection.info.parameter_status("server_version").split()[0]

    def load(self, parts: Sequence[str], rows: pa.Table) -> Sequence[str]:
        # For this transaction only. With this path no name can reach one of the server's own tables.
        self.run("SET LOCAL search_path = pg_temp, pg_catalog; SET LOCAL jit = off")
        types = {"double": "float8", "int64": "bigint", "bool": "boolean", "date32[day]": "date", "string": "text"}
        columns = ", ".join(f"{self.quoted([field.name])} {types[str(field.type)]}" for field in rows.schema)
        self.run(f"CREATE TEMPORARY TABLE {self.quoted(parts[-1:])} ({columns})")
        with self._connection.cursor().copy(f"COPY pg_temp.{self.quoted(parts[-1:])} FROM STDIN") as copy:
            for row in tuples_of(rows):
                copy.write_row(row)
        return parts[-1:]

    def run(self, query: str) -> Rows:
        cursor = self._connection.execute(query)
        return cursor.fetchall() if cursor.description else []


class _Spark(Engine):
    dialect = DIALECTS["spark"]

    def __init__(self, session: Any) -> None:
        # Faults come from the JVM under several unrelated classes.
        self.version, self.error, self._session = session.version, Exception, session

    def load(self, parts: Sequence[str], rows: pa.Table) -> Sequence[str]:
        frame = self._session.createDataFrame(_numbered(rows)).toDF(*rows.column_names)
        frame.createOrReplaceTempView(self.quoted(parts[-1:]))
        return parts[-1:]

    def run(self, query: str) -> Rows:
        return [tuple(row) for row in self._session.sql(query).collect()]


def tuples_of(rows: pa.Table) -> Iterator[tuple[Any, ...]]:
    for batch in rows.to_batches(10_000):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _numbered(rows: pa.Table) -> pa.Table:
    """With plain names, which pass through any converter."""
    return rows.rename_columns([f"c{at}" for at in range(rows.num_columns)])


@contextmanager
def open_engine(dialect: str, connect: str | None = None) -> Iterator[Engine]:
    """`connect` is PostgreSQL's URL. The other engines run here."""
    if dialect == "sqlite":
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
            yield _Sqlite(connection)
    elif dialect == "duckdb":
        duckdb = _driver("duckdb", "duckdb")
        with closing(duckdb.connect(config={"temp_directory": ""})) as connection:
            yield _DuckDb(duckdb, connection)
    elif dialect == "postgres":
        psycopg = _driver("psycopg", "'psycopg[binary]'")
        # Closing without a commit rolls everything back, as does a lost connection.
        with closing(_connected(psycopg, connect or "")) as connection:
            yield _Postgres(psycopg, connection)
    else:
        with _spark_session() as session:
            yield _Spark(session)


def _driver(module: str, requirement: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise RulecError(f"Verifying this dialect needs {module}. Install it with: pip install {requirement}") from None


def _connected(psycopg: ModuleType, url: str) -> Any:
    try:
        settings = {"connect_timeout": 20, **psycopg.conninfo.conninfo_to_dict(url), "client_encoding": "utf8"}
        return psycopg.connect(**settings)
    except (psycopg.ProgrammingError, ValueError):
        reason = "it is not of the form postgresql://USER@HOST:PORT/DATABASE"
    except psycopg.Error as error:
        known = (reason for words, reason in _CONNECTION_FAULTS.items() if words in str(error))
        reason = next(known, "the attempt failed. Try the same URL with psql to see why")
    # Outside the handlers, so that the driver's error is not attached to this one.
    raise RulecError(f"Cannot reach PostgreSQL by the URL after --connect: {reason}.")


@contextmanager
def _spark_session() -> Iterator[Any]:
    """One with views of its own beside the caller's session or, failing that, a local one that is then stopped."""
    _driver("pyspark", "pyspark")
    sessions = importlib.import_module("pyspark.sql").SparkSession
    if running := sessions.getActiveSession():
        yield running.newSession()
        return
    with TemporaryDirectory() as scratch:
        settings = {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.warehouse.dir": scratch,
        }
        try:
            session = sessions.builder.master("local[*]").appName("rulec").config(map=settings).getOrCreate()
        except Exception as error:
            raise RulecError(f"Spark did not start. It needs Java 17 or later. {error}") from error
        try:
            session.sparkContext.setLogLevel("OFF")
            yield session
        finally:
            session.stop()
