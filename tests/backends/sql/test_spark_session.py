"""Exports work in the user's Spark session as it is set up, and leave it running."""

from concurrent.futures import ThreadPoolExecutor

from rulec.dsl.parser import parse_rules
from tests.backends.servers import connected
from tests.backends.targets import emit_sql


def test_another_thread_leaves_the_session_running(spark):
    def answer():
        with connected("spark") as engine:
            return engine.run("SELECT 1")

    with connected("spark") as engine, ThreadPoolExecutor(1) as pool:
        assert pool.submit(answer).result() == engine.run("SELECT 1") == [(1,)]


def test_small_decimals_with_ansi_mode_off(spark):
    model = parse_rules('if x = "0" then "zero"\nif x = "1e-07" then "tiny"\notherwise "other"')
    expression = emit_sql(model, dialect="spark", expression=True)
    with connected("spark") as engine:
        engine.run("SET spark.sql.ansi.enabled = false")
        rows = "SELECT id, CAST(t AS DECIMAL(38, 18)) AS x FROM VALUES (1, '0'), (2, '0.0000001'), (3, '5') AS v(id, t)"
        assert engine.run(f"SELECT {expression} FROM ({rows}) ORDER BY id") == [("zero",), ("tiny",), ("other",)]
