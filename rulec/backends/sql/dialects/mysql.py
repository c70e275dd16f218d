"""MySQL and MariaDB."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from string import ascii_lowercase, ascii_uppercase
from types import ModuleType
from typing import Any
from urllib.parse import unquote, urlsplit

from rulec.backends.registry import ResultRows, tuples_of
from rulec.backends.sql.dialect import Connection, Dialect, OwnDatabase, import_driver
from rulec.backends.sql.quoting import quote_name
from rulec.errors import RulecError
from rulec.resources import read_resource

# By the error's number, what is safe to say. The message itself may quote any part of the URL.
_CONNECTION_FAULTS = {
    1044: "the database does not exist, or the user may not use it",
    1045: "the user or the password was refused",
    1049: "the database does not exist",
    1130: "the server does not admit this host",
    2003: "nothing answers at that host and port",
}
# Text takes the usual case-blind collation, as it would in the user's table.
_TYPES = {
    "double": "DOUBLE",
    "int64": "BIGINT",
    "bool": "BOOLEAN",
    "date32[day]": "DATE",
    "string": "LONGTEXT CHARACTER SET utf8mb4",
    "timestamp[us]": "DATETIME(6)",
}
_MOST_DECIMALS = 30


@contextmanager
def _connect(url: str | None) -> Iterator[Connection]:
    def load(parts: Sequence[str], rows: Any) -> Sequence[str]:
        table = quote_name(parts[-1], DIALECT)
        columns = ", ".join(f"{quote_name(field.name, DIALECT)} {_type(field.type)}" for field in rows.schema)
        # It hides a table of the same name, and ends with the connection.
        run(f"CREATE TEMPORARY TABLE {table} ({columns})")
        insert = f"INSERT INTO {table.replace('%', '%%')} VALUES ({', '.join(['%s'] * rows.num_columns)})"
        cursor.executemany(insert, list(tuples_of(rows)))
        return parts[-1:]

    def run(query: str) -> ResultRows:
        cursor.execute(query)
        return list(cursor.fetchall())

    pymysql = import_driver("pymysql", "'pymysql[rsa]'")
    with closing(_connected(pymysql, url or "")) as database:
        cursor = database.cursor()
        yield Connection(_version(cursor), pymysql.Error, load, run)


def _type(kind: Any) -> str:
    return _TYPES.get(str(kind)) or f"DECIMAL({kind.precision}, {min(kind.scale, _MOST_DECIMALS)})"


@contextmanager
def _open_own(url: str) -> Iterator[OwnDatabase]:
    def fetched(code: int) -> str:
        types = pymysql.constants.FIELD_TYPE
        # The driver would round a FLOAT to six digits, and give a BIT as bytes.
        if code in (types.FLOAT, types.DOUBLE, types.BIT):
            return "CAST({} AS DOUBLE)"
        exact = (types.TINY, types.SHORT, types.INT24, types.LONG, types.LONGLONG, types.YEAR, types.NEWDECIMAL)
        return "{}" if code in exact else "CONVERT({} USING utf8mb4)"

    pymysql = import_driver("pymysql", "'pymysql[rsa]'")
    with closing(_connected(pymysql, url)) as database:
        cursor = database.cursor()
        cursor.execute("SET SESSION TRANSACTION READ ONLY")
        yield OwnDatabase(_version(cursor), pymysql.Error, cursor, fetched)


def _version(cursor: Any) -> str:
    cursor.execute("SELECT version()")
    number, _, build = str(cursor.fetchone()[0]).partition("-")
    return f"(MariaDB {number})" if "MariaDB" in build else number


def _connected(pymysql: ModuleType, url: str) -> Any:
    try:
        return pymysql.connect(**settings_of(url), charset="utf8mb4", connect_timeout=20)
    except ValueError:
        reason = f"it is not of the form {DIALECT.server_url}"
    except pymysql.Error as error:
        reason = _CONNECTION_FAULTS.get(error.args[0], "the attempt failed. Try the mysql client to see why")
    # Outside the handlers, so that the driver's error is not attached to this one.
    raise RulecError(f"Cannot reach MySQL by the URL after --connect: {reason}.")


def settings_of(url: str) -> dict[str, Any]:
    """Raises ValueError at any part that would go unheeded."""
    parts = urlsplit(url)
    is_whole = parts.hostname and parts.username and parts.path[1:]
    if parts.scheme not in ("mysql", "mariadb") or not is_whole or parts.query or parts.fragment:
        raise ValueError
    password = os.environ.get("MYSQL_PWD", "") if parts.password is None else unquote(parts.password)
    names = {"user": unquote(parts.username or ""), "database": unquote(parts.path[1:])}
    return {"host": parts.hostname, "port": parts.port or 3306, "password": password.encode(), **names}


def _replaced(old: str, new: str) -> str:
    """There is no translate(), and lower() would change other letters too."""
    return "replace(" * len(old) + "{}" + "".join(f", '{a}', '{b}')" for a, b in zip(old, new, strict=True))


DIALECT: Dialect = Dialect(
    title="MySQL",
    macros=read_resource("templates/sql/mysql.sql.j2"),
    connect=_connect,
    open_own=_open_own,
    server_url="mysql://USER@HOST:PORT/DATABASE",
    boolean_type="1 or 0",
    timestamp_type="datetime",
    text_note="It is compared by its exact letters, whatever the column's collation.",
    fence="LIMIT 18446744073709551615",
    # A query joins at most 61 tables.
    max_steps=59,
    text="CONVERT({} USING utf8mb4) COLLATE utf8mb4_bin",
    skips_nulls=False,
    pads_text=True,
    contains="instr({0}, {1}) > 0",
    starts_with="instr({0}, {1}) = 1",
    ends_with="instr(reverse({0}), reverse({1})) = 1",
    item="NULLIF(substring_index(substring_index({}, {end}, {place}), {end}, -1), _utf8mb4'' COLLATE utf8mb4_bin)",
    whole_seconds="({0} - INTERVAL microsecond({0}) MICROSECOND)",
    midnight="CAST({} AS DATETIME)",
    days_between="datediff({0}, {1})",
    seconds_between="timestampdiff(SECOND, {1}, {0})",
    weekday="(weekday({}) + 1)",
    joined="concat({}, {})",
    lower=_replaced(ascii_uppercase, ascii_lowercase),
    upper=_replaced(ascii_lowercase, ascii_uppercase),
    length="char_length({})",
    json_string="CONVERT(json_quote({}) USING utf8mb4) COLLATE utf8mb4_bin",
    number_text="concat({})",
    moment_text="concat({})",
    layout="json",
    name_quote="`",
    bare_name_quote="`",
    folds_case="all",
    max_name_bytes=64,
    unfit_name=("[\U00010000-\U0010ffff]|[ \t-\r]\\Z", "ends with white space or holds a character such as an emoji"),
    boolean_texts=("1", "0"),
    infinity="",
    # What a backslash means depends on sql_mode.
    coded_characters="\\",
    concat="concat",
    character="_utf8mb4 x'{utf8}'",
    # Else a piece has the connection's collation, which may not mix with that of the code.
    piece_prefix="_utf8mb4",
    # Else a latin1 connection would take its bytes for other letters.
    prefixes_unicode=True,
    days="datediff({}, DATE '1970-01-01')",
    array="",
    integer="SIGNED",
    max_table_parts=2,
    max_leaves=100_000,
    max_stored_cells=30_000,
)
