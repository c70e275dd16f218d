"""PostgreSQL."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import count
from types import ModuleType
from typing import Any

from rulec.backends.registry import ResultRows, tuples_of
from rulec.backends.sql.dialect import Connection, Dialect, OwnDatabase, import_driver
from rulec.backends.sql.quoting import quote_name
from rulec.errors import RulecError
from rulec.resources import read_resource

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
_TYPES = {
    "double": "float8",
    "int64": "bigint",
    "decimal128": "numeric",
    "bool": "boolean",
    "date32[day]": "date",
    "string": "text",
    "timestamp[us]": "timestamp",
}


@contextmanager
def _connect(url: str | None) -> Iterator[Connection]:
    def load(parts: Sequence[str], rows: Any) -> Sequence[str]:
        # For this transaction only. With this path no name can reach one of the server's own tables.
        run("SET LOCAL search_path = pg_temp, pg_catalog; SET LOCAL jit = off")
        table = quote_name(parts[-1], DIALECT)
        run(f"CREATE TEMPORARY TABLE {table} ({declared(rows.schema)})")
        with database.cursor().copy(f"COPY pg_temp.{table} FROM STDIN") as copy:
            for row in tuples_of(rows):
                copy.write_row(_record(row))
        return parts[-1:]

    def declared(fields: Any) -> str:
        return ", ".join(f"{quote_name(each.name, DIALECT)} {type_of(each.type)}" for each in fields)

    def type_of(kind: Any) -> str:
        if not kind.num_fields:
            return _TYPES[str(kind).partition("(")[0]]
        run(f"CREATE TYPE {(name := f'pg_temp.rulec_struct_{next(numbers)}')} AS ({declared(kind)})")
        return name

    def run(query: str) -> ResultRows:
        cursor = database.execute(query)
        return cursor.fetchall() if cursor.description else []

    psycopg, numbers = import_driver("psycopg", "'psycopg[binary]'"), count()
    # Closing without a commit rolls everything back, as does a lost connection.
    with closing(_connected(psycopg, url or "")) as database:
        yield Connection(_version(database), psycopg.Error, load, run)


def _record(cells: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(_record(each.values()) if isinstance(each, dict) else each for each in cells)


@contextmanager
def _open_own(url: str) -> Iterator[OwnDatabase]:
    def fetched(oid: int) -> str:
        name = getattr(psycopg.postgres.types.get(oid), "name", "")
        # The driver would round a float4 to its shortest text, and fail on a date such as 'infinity'.
        as_they_are = ("bool", "int2", "int4", "int8", "float8", "numeric")
        return "{}" if name in as_they_are else "{}::float8" if name == "float4" else "{}::text"

    psycopg = import_driver("psycopg", "'psycopg[binary]'")
    with closing(_connected(psycopg, url)) as database:
        database.read_only = True
        cursor = database.execute("SET LOCAL jit = off; SET LOCAL DateStyle = ISO")
        yield OwnDatabase(_version(database), psycopg.Error, cursor, fetched)


def _version(database: Any) -> str:
    return str(database.info.parameter_status("server_version")).split()[0]


def _connected(psycopg: ModuleType, url: str) -> Any:
    try:
        settings = {"connect_timeout": 20, **psycopg.conninfo.conninfo_to_dict(url), "client_encoding": "utf8"}
        return psycopg.connect(**settings)
    except (psycopg.ProgrammingError, ValueError):
        reason = f"it is not of the form {DIALECT.server_url}"
    except psycopg.Error as error:
        known = (reason for words, reason in _CONNECTION_FAULTS.items() if words in str(error))
        reason = next(known, "the attempt failed. Try the same URL with psql to see why")
    # Outside the handlers, so that the driver's error is not attached to this one.
    raise RulecError(f"Cannot reach PostgreSQL by the URL after --connect: {reason}.")


DIALECT: Dialect = Dialect(
    title="PostgreSQL",
    macros=read_resource("templates/sql/postgres.sql.j2"),
    connect=_connect,
    open_own=_open_own,
    server_url="postgresql://USER@HOST:PORT/DATABASE",
    lateral="CROSS JOIN LATERAL",
    fence="OFFSET 0",
    contains="strpos({0}, {1}) > 0",
    ends_with="right({0}, length({1})) = {1}",
    lower='lower({} COLLATE "C")',
    upper='upper({} COLLATE "C")',
    # A cast would follow DateStyle.
    moment_text="(to_jsonb({}) #>> '{{}}')",
    has_structs=True,
    layout="lateral",
    folds_case="none",
    max_name_bytes=63,
    infinity="'Infinity'::float8",
    without_nan="NULLIF({}, 'NaN'::float8)",
    # A product that underflows to 0 is an error.
    slack_size="greatest({}, 1e-308)",
    doubles="cast",
    # A setting decides whether a backslash escapes.
    coded_characters="\\",
    text_holds_nul=False,
    double="float8",
    max_columns=1664,
    max_leaves=100_000,
    max_stored_cells=500_000,
)
