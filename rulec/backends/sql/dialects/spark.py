"""Spark SQL."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from tempfile import TemporaryDirectory
from typing import Any

from rulec.backends.sql.dialect import Connection, Dialect, import_driver, with_plain_names
from rulec.backends.sql.quoting import quote_name
from rulec.errors import RulecError
from rulec.resources import read_resource


@contextmanager
def _connect(url: str | None) -> Iterator[Connection]:
    def load(parts: Sequence[str], rows: Any) -> Sequence[str]:
        frame = session.createDataFrame(with_plain_names(rows)).toDF(*rows.column_names)
        frame.createOrReplaceTempView(quote_name(parts[-1], DIALECT))
        return parts[-1:]

    with _spark_session() as session:
        # Faults come from the JVM under several unrelated classes.
        yield Connection(session.version, Exception, load, lambda query: [*map(tuple, session.sql(query).collect())])


@contextmanager
def _spark_session() -> Iterator[Any]:
    """One with views of its own beside the caller's session or, failing that, a local one that is then stopped."""
    pyspark = import_driver("pyspark", "pyspark")
    sessions = import_module("pyspark.sql").SparkSession
    # A session is active only in the thread that made it, whereas stopping any session stops the whole context.
    if (running := sessions.getActiveSession()) or pyspark.SparkContext._active_spark_context:
        yield (running or sessions.builder.getOrCreate()).newSession()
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


DIALECT: Dialect = Dialect(
    title="Spark SQL",
    macros=read_resource("templates/sql/spark.sql.j2"),
    connect=_connect,
    # The analyzer spends two of its 100 passes on each.
    max_steps=40,
    # Spark's own gives a BIGINT, which not every double fits.
    floor="CASE WHEN abs({0}) < 9e18 THEN CAST(floor({0}) AS DOUBLE) ELSE {0} END",
    ceil="CASE WHEN abs({0}) < 9e18 THEN CAST(ceil({0}) AS DOUBLE) ELSE {0} END",
    starts_with="startswith({0}, {1})",
    ends_with="endswith({0}, {1})",
    timestamp_type="timestamp, read in the session's time zone",
    days_between="datediff({0}, {1})",
    # These stay on the clock, where a TIMESTAMP would skip an hour when the session's zone does.
    timestamp="TIMESTAMP_NTZ '{}'",
    midnight="CAST({} AS TIMESTAMP_NTZ)",
    seconds_between="CAST({0} - {1} AS BIGINT)",
    weekday="extract(dayofweek_iso FROM {})",
    json_string="btrim(to_json(array({})), '[]')",
    number_text="CAST({} AS STRING)",
    moment_text="CAST({} AS STRING)",
    has_structs=True,
    layout="chained",
    folds_steps=True,
    # NaN is greater than every number.
    finite="CASE WHEN abs({0}) <= 1.7976931348623157e308 THEN {0} END",
    without="EXCEPT",
    name_quote="`",
    bare_name_quote="`",
    folds_case="all",
    variable_sign="${",
    escapes=(("\\", "\\\\"), ("'", "\\'"), ("${", "$\\u007B")),
    character="'\\U{:08X}'",
    days="unix_date({})",
    array="array{}",
    array_brackets="()",
    element="element_at({}, {})",
    fold="aggregate(array({}), 0e0, (rulec_sum, rulec_term) -> rulec_sum + rulec_term)",
    max_trees=500,
    max_leaves=5000,
    max_walked_leaves=500_000,
    max_stored_cells=30_000,
)
