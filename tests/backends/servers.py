"""The engines that tests run on. One that is not at hand skips its tests, with the reason."""

import os
import shutil
import sqlite3
from contextlib import closing, contextmanager
from importlib import import_module

import pytest

from rulec.backends.sql.dialect import dialect_named
from rulec.backends.sql.dialects.mysql import settings_of


def connection_for(dialect):
    """What `connect` takes for this dialect."""
    if dialect == "postgres":
        pytest.importorskip("psycopg", reason="PostgreSQL tests need psycopg.")
        return os.environ.get("RULEC_TEST_POSTGRES") or pytest.skip("RULEC_TEST_POSTGRES does not name a server.")
    if dialect == "mysql":
        pytest.importorskip("pymysql", reason="MySQL tests need pymysql.")
        return os.environ.get("RULEC_TEST_MYSQL") or pytest.skip("RULEC_TEST_MYSQL does not name a server.")
    if dialect == "duckdb":
        pytest.importorskip("duckdb", reason="DuckDB tests need duckdb.")
    return None


def connected(dialect):
    return dialect_named(dialect).connect(connection_for(dialect))


def temporary_view(dialect):
    """The word after CREATE TEMPORARY. In MySQL a view is never temporary."""
    return "TABLE" if dialect == "mysql" else "VIEW"


@contextmanager
def writable(dialect, url):
    """Runs statements on a server or in a file, and keeps what they do."""
    drivers = {
        "sqlite": lambda: sqlite3.connect(url, isolation_level=None),
        "duckdb": lambda: import_module("duckdb").connect(url),
        "postgres": lambda: import_module("psycopg").connect(url, autocommit=True),
        "mysql": lambda: import_module("pymysql").connect(**settings_of(url), autocommit=True),
    }
    with closing(drivers[dialect]()) as database:
        yield database.cursor().execute


@contextmanager
def local_spark():
    """Keeps one session running, which every later connection joins."""
    pytest.importorskip("pyspark", reason="Spark tests need pyspark.")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark tests need Java.")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        # The queries are short, so Java's optimizing compiler would only compete with them.
        java = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC"
        one_task = "--conf spark.default.parallelism=1 --conf spark.sql.shuffle.partitions=1"
        patch.setenv("PYSPARK_SUBMIT_ARGS", f"--driver-java-options '{java}' {one_task} pyspark-shell")
        with connected("spark"):
            yield
