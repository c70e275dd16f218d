"""Whole files of versions 2 and 3: a naive evaluator, the engine, `decide` and every target give the same answers."""

import math
import warnings
from collections import Counter
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta, timezone

import pyarrow as pa
import pytest
from hypothesis import settings

import rulec
from rulec.backends.registry import ExportOptions, backend_named
from rulec.lowering import lower
from tests.backends.servers import connected, connection_for
from tests.random_policies import MODERATE, VALUES, agrees
from tests.rich_policies import RichPolicy, drawn_policy, flat, loaded, nested

pytestmark = pytest.mark.filterwarnings("ignore::rulec.RulecWarning")
TYPES = {"number": pa.float64(), "date": pa.date32(), "boolean": pa.bool_()}
# How many files each target gets, in sixtieths of the profile's examples.
FILES = {"python": 10, "javascript": 20, "sqlite": 30, "duckdb": 6, "postgres": 15, "mysql": 15, "spark": 2}
MODULES = ("python", "javascript")
# These end the query at an overflow, where the others give missing.
RAISING = ("postgres", "mysql")
# An expression with all of version 3 written out can take minutes in Spark, and may pass a warehouse's limits.
SHORT_EXPRESSIONS = ("spark", "snowflake", "bigquery", "sqlserver")


@pytest.fixture(params=FILES)
def target(request):
    if needed := {"spark": "spark", "javascript": "node"}.get(request.param):
        request.getfixturevalue(needed)
    connection_for(request.param)
    return request.param


def run_on(target, model, columns, **options):
    """Each row's cells, as a dict by output column."""
    backend, program = backend_named(target if target in MODULES else "sql"), lower(model._ir)
    if target not in MODULES:
        options |= {"dialect": target, "connect": connection_for(target)}
    shape, count = ExportOptions(**options), len(next(iter(columns.values())))
    run = backend.run(backend.emit(program, shape), program, shape, pa.table({"n": range(count), **columns}))
    return [dict(zip((column.name for column in run.columns), row, strict=True)) for row in run.results]


def plain(column):
    return [None if cell != cell else cell for cell in column.tolist()]


def test_the_engine_and_decide_agree_with_the_naive_evaluator():
    tally = Counter()
    for seed in range(2 * settings().max_examples):
        drawn = drawn_policy(seed, VALUES if seed % 7 == 0 else MODERATE)
        model, count = loaded(drawn), 3 if drawn.factors else None
        rows = drawn.rows(25, dirty=seed % 5 < 2)
        columns = {name: plain(column) for name, column in model.decide_all(rows, reasons=count).items()}
        for at, row in enumerate(rows):
            got = {name: column[at] for name, column in columns.items()}
            try:
                decided, problem = dict(flat(model.decide(nested(row) if at % 2 else row, reasons=count))), None
                assert not drawn.is_exact or repr(sorted(decided.items())) == repr(sorted(got.items())), (
                    drawn.text,
                    row,
                )
            except rulec.NoDecision as refusal:
                decided, problem = got, refusal.problems[0]
                assert all(each == (problem if name == "problem" else None) for name, each in got.items())
            if on_paper := drawn.evaluate(row):
                outputs, reasons, wanted = on_paper
                outputs |= {f"factor_{place + 1}": [*reasons, None, None, None][place] for place in range(count or 0)}
                assert problem == wanted, (drawn.text, row)
                assert agrees(got, outputs) and all(agrees(decided[name], outputs[name]) for name in got), (
                    drawn.text,
                    row,
                )
            tally["beyond" if not on_paper else "decided" if not problem else problem.split()[0]] += 1
    assert tally["decided"] > 4 * tally["beyond"] and tally["decided"] > tally["unreadable"] > tally["decided"] / 10


def test_printing_keeps_the_meaning():
    for seed in range(settings().max_examples):
        model = loaded(drawn := drawn_policy(seed))
        again = loaded(drawn, str(model))
        assert (again, again.fingerprint, str(again)) == (model, model.fingerprint, str(model))


def test_each_target_agrees_with_the_naive_evaluator(target):
    assert_agrees_with_the_naive_evaluator(target, FILES[target])


def assert_agrees_with_the_naive_evaluator(target, files, **form):
    """And to the last digit with the engine, also where doubles part from paper."""
    form |= {"nested": True} if target == "bigquery" else {}
    for seed in range(math.ceil(files * settings().max_examples / 60)):
        drawn, dirty = (
            drawn_policy(1000 + seed, MODERATE if form or target in RAISING else VALUES),
            not form and seed % 3 != 0,
        )
        rows = [row for row in drawn.rows(40, dirty) if not (form and drawn.is_respelled(row))]
        # MySQL and SQL Server have neither NaN nor infinity.
        rows = [
            row for row in rows if target not in ("mysql", "sqlserver") or not any(map(is_not_finite, row.values()))
        ]
        model, count = loaded(drawn), 3 if drawn.factors else None
        cells = {name: [row[name] for row in rows] for name in drawn.inputs}
        cells |= {name: [cell and str(cell) for cell in cells[name]] for name in ("at", "test")}
        types = {} if dirty else TYPES
        columns = {name: pa.array(cells[name], types.get(kind, pa.string())) for name, kind in drawn.inputs.items()}
        found = run_on(target, model, columns, reasons=count, **form)
        engine = {name: plain(column) for name, column in model.decide_all(rows, reasons=count).items()}
        for at, (row, got) in enumerate(zip(rows, found, strict=True)):
            if drawn.is_exact:
                assert all(agrees(got[name], each[at]) for name, each in engine.items()), (drawn.text, row)
            if on_paper := drawn.evaluate(row):
                outputs, reasons, _ = on_paper
                assert all(agrees(got[name], each) for name, each in outputs.items()), (drawn.text, row)
                assert [got[name] for name in got if name.startswith("factor_") and got[name]] == reasons
        is_too_long = target in SHORT_EXPRESSIONS and isinstance(drawn, RichPolicy)
        if target not in MODULES and seed % 3 == 0 and drawn.has_vote and "plain" not in form:
            with pytest.raises(rulec.RulecError, match="needs a whole query for its vote"):
                run_on(target, model, columns, expression=True, **form)
        elif target not in MODULES and seed % 3 == 0 and not is_too_long:
            alone = run_on(target, model, columns, expression=True, **form)
            assert [row["prediction"] for row in alone] == [row[model._ir.main] for row in found]


def is_not_finite(cell):
    return isinstance(cell, float) and not math.isfinite(cell)


def test_a_chain_of_lets_that_each_use_the_last_twice_stays_small(target):
    lets = "".join(f"let v{at + 1} = v{at} / 2 + v{at} * 0.75\n" for at in range(50))
    model = rulec.loads(f"input v0: number\n{lets}decide out: otherwise v50")
    wanted = plain(model.predict({"v0": [1.0, None, 1e305]}))
    assert wanted == [pytest.approx(1.25**50), None, None]
    for options in ({},) if target in MODULES else ({}, {"expression": True}):
        sql = {"to": target} if target in MODULES else {"dialect": target, **options}
        assert len(rulec.export(model, **sql)) < 100_000
        cells = [1.0, None, 1e305]
        if target in RAISING:
            with pytest.raises(rulec.ExportMismatch, match="out of range"):
                run_on(target, model, {"v0": cells}, **options)
            cells.pop()
        found = run_on(target, model, {"v0": cells}, **options)
        assert [row.get("out", row.get("prediction")) for row in found] == wanted[: len(cells)]


@pytest.mark.parametrize("plain", [False, True])
def test_duckdb_does_not_merge_a_long_chain_under_a_limit_and_still_filters_its_scan(plain):
    lets = "".join(f"let v{at + 1} = v{at} / 2 + v{at} * 0.5\n" for at in range(13))
    model = rulec.loads(f"input t: text let v0 = length(t)\n{lets}decide out: otherwise v13")
    query = rulec.export(model, dialect="duckdb", plain=plain).removesuffix(";\n")
    query = f"SELECT * FROM ({query}) WHERE id > 6 ORDER BY id LIMIT 2"
    with connected("duckdb") as connection:
        connection.run("CREATE TABLE data AS SELECT range AS id, 'abc' AS t FROM range(10000)")
        plan = connection.run(f"EXPLAIN (FORMAT json) {query}")[0][1]
        assert "JOIN" not in plan and '"FILTER"' not in plan
        assert connection.run(query) == [(7, "abc", 3), (8, "abc", 3)]


def test_many_short_chains_need_few_steps(target):
    lets = "".join(f"let a{at} = x + {at} let b{at} = a{at} * 2\n" for at in range(70))
    model = rulec.loads(f"input x: number {lets} decide out: otherwise max({', '.join(f'b{at}' for at in range(70))})")
    assert [row["out"] for row in run_on(target, model, {"x": [1.0, None]})] == [140, None]


def test_the_deepest_expression_runs(target):
    model = rulec.loads(f"input x: number decide out: otherwise {'1 - (' * 99}x / 3{')' * 99}")
    assert [row["out"] for row in run_on(target, model, {"x": [2.0]})] == [model.decide({"x": 2})["out"]]


def test_timestamps_are_read_alike(target):
    seconds = {
        "2024-02-29": 0,
        " 2024-02-29T00:01 ": 60,
        "2024-02-29 00:01:05": 65,
        "2024-02-29T00:01:05.999Z": 65,
        "2024-02-29 00:01:05+02:00": 65,
        "2024-02-29 00:01-05": 60,
        **dict.fromkeys(["2023-02-29 00:01", "2024-02-29 24:00", "2024-02-29 00:60", "2024-02-29 00:01:60"]),
        **dict.fromkeys(["2024-02-29 00:01+99:00"]),
        **dict.fromkeys(["2024-02-29 01:00 PM", "2024-02-29 1:00", "2024-02-29T", "2024-02-29 00:01\n", "soon", ""]),
    }
    model = rulec.loads("input t: timestamp decide s: otherwise round((t - 2024-02-29) * 86400, 0)")
    assert [row["s"] for row in run_on(target, model, {"t": [*seconds]})] == [*seconds.values()]
    assert plain(model.predict({"t": [*seconds]})) == [*seconds.values()]
    for text, wanted in seconds.items():
        with pytest.raises(rulec.NoDecision) if text and wanted is None else nullcontext():
            assert model.decide({"t": text})["s"] == wanted
    # A clean column is converted whole, and one odd cell must change nothing about the others.
    for text, wanted in seconds.items():
        assert plain(model.predict(pa.table({"t": [text, "2024-02-29 00:01", "", None]}))) == [wanted, 60, None, None]


HOUR = "input t: timestamp decide h: otherwise hour(t)"


def test_a_typed_timestamp_is_read_on_its_own_clock():
    model, moment = rulec.loads(HOUR), datetime(1969, 12, 31, 23, 59, 59, 999_999, timezone(timedelta(hours=9)))
    assert model.decide({"t": moment})["h"] == model.predict([{"t": moment}])[0] == 23
    assert model.predict(pa.table({"t": [moment]}))[0] == 23
    assert model.predict(pa.table({"t": [moment.astimezone(UTC)]}))[0] == 14


def test_a_zoned_column_is_read_in_the_connection_s_zone(dialect):
    kind = "TIMESTAMP" if dialect == "spark" else "TIMESTAMPTZ"
    expression = rulec.export(rulec.loads(HOUR), dialect=dialect, expression=True)
    with connected(dialect) as connection:
        rows = f"(SELECT CAST('2024-01-01 20:30:00+00:00' AS {kind}) AS t) AS data"
        if dialect == "mysql":
            rows = "data"
            connection.run("SET time_zone = '+00:00'")
            connection.run("CREATE TEMPORARY TABLE data (t TIMESTAMP) SELECT '2024-01-01 20:30:00' AS t")
        connection.run("SET time_zone = '+09:00'" if dialect == "mysql" else "SET TIME ZONE 'Asia/Tokyo'")
        assert connection.run(f"SELECT {expression} FROM {rows}") == [(5.0,)]


def test_odds_give_the_same_probabilities_everywhere(target):
    model = rulec.loads("""predict bad: one of "no", "yes" input x: number
        score points from 600 [odds 50 of "no" at 600, doubled by 20]:
            factor "X": if x = 1 then 20 if x = 2 then -1e9 otherwise 0
        decide bad: if points < 487 then "yes" otherwise "no" """)
    wanted = pytest.approx([1 / 51, 1 / 101, 1], rel=1e-12)
    assert model.predict_proba({"x": [0, 1, 2]})[:, 1].tolist() == wanted
    assert [row["probability_yes"] for row in run_on(target, model, {"x": [0.0, 1, 2]}, proba=True)] == wanted


def test_a_plain_list_reads_the_new_types_in_every_target(target):
    model = rulec.loads("""rulec 2 input g: ordered "C", "B", "A" input t: timestamp input x: number
        missing "-9" in x
        if g >= "B" and t < 2024-01-01T12:00 then 1  if g < "C" or x is missing then 2  otherwise 3""")
    rows = {
        "g": ["A", "B", "D", "C"],
        "t": ["2024-01-01", "2024-01-01 12:00", "2020-01-01", None],
        "x": [0, -9, 1, -9.0],
    }
    assert (model.kind, model.predict(rows).tolist()) == ("rules", [1, 2, None, 2])
    options = {"to": target} if target in MODULES else {"dialect": target, "connect": connection_for(target)}
    with warnings.catch_warnings(action="ignore"):
        assert model.fingerprint in rulec.export(model, verify=rows, **options)


@pytest.mark.parametrize("kind", ["min", "max", "sum"])
def test_a_missing_result_makes_a_total_missing(target, kind):
    model = rulec.loads(f"rulec 3 input x: number collect {kind} y: if x > 0 then x if x > 5 then missing")
    assert [row["y"] for row in run_on(target, model, {"x": [1.0, 9.0]})] == [1, None]
