"""The plain form gives the engine's answers on typed columns, and goes where the default form cannot."""

import math
import re
from contextlib import nullcontext
from datetime import date
from types import SimpleNamespace

import duckdb
import pyarrow as pa
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import rulec
from rulec.backends.registry import ExportOptions, backend_named
from rulec.backends.sql.dialect import dialect_named
from rulec.errors import RulecError
from rulec.lowering import lower
from rulec.verify.comparison import ODDS_TOLERANCE
from rulec.verify.probes import within_assumptions
from tests.backends.servers import connection_for
from tests.backends.sql.test_dialects import KINDS, as_cells, expressible
from tests.backends.targets import run_engine
from tests.backends.test_fitted import ROWS
from tests.backends.test_policies import assert_agrees_with_the_naive_evaluator, run_on
from tests.fitted_strategies import fitted_rows
from tests.rich_policies import loaded
from tests.samples import ROOT
from tests.strategies import AWKWARD_TEXT, scored_rows

pytestmark = pytest.mark.filterwarnings("ignore::rulec.RulecWarning")
# How many models each engine gets, in sixtieths of the profile's examples.
MODELS = {"sqlite": 30, "duckdb": 10, "postgres": 15, "mysql": 15, "spark": 1}
MODELS |= dict.fromkeys(["snowflake", "bigquery", "sqlserver"], 3)
STORED = {"number": (float, pa.float64()), "boolean": (bool, pa.bool_()), "date": (date, pa.date32())}


@pytest.fixture(params=MODELS)
def engine(request):
    if request.param == "spark":
        request.getfixturevalue("spark")
    connection_for(request.param)
    return request.param


def typed(cell, kind, engine):
    """As a column of that type can hold it."""
    cell = float(cell) if type(cell) is int else cell
    if kind is float and type(cell) is float and not dialect_named(engine).infinity:
        return cell if math.isfinite(cell) else None
    return None if type(cell) is not kind or (kind is str and "\0" in cell) else cell


def assert_agrees(model, rows, engine, *, expression=False):
    columns = {"id": pa.array(range(len(rows)))}
    rows = within_assumptions(rows, lower(model), plain=True, in_range=False)
    for each in model.header.inputs:
        kind, stored = STORED.get(each.type, (str, pa.string()))
        columns[each.name] = pa.array([typed(row[each.name], kind, engine) for row in rows], stored)
    table, named = pa.table(columns), model.kind in ("rules", "tree")
    more = {"expression": True} if expression else {"explain": named, "proba": bool(model.classes)}
    options = ExportOptions(dialect=engine, plain=True, connect=connection_for(engine), **more)
    backend, program = backend_named("sql"), lower(model)
    run = backend.run(backend.emit(program, options), program, options, table)
    tolerance = ODDS_TOLERANCE if model.kind == "boosted" else 0
    for got, (label, rule, *shares) in zip(run.results, run_engine(model, table.to_pylist()), strict=True):
        wanted = as_cells((label,) if expression else (label, *[rule] * named, *shares))
        close = [pytest.approx(each, rel=tolerance, abs=0) if type(each) is float else each for each in wanted]
        assert list(got) == close
        assert isinstance(got[0], type(wanted[0])) or isinstance(label, bool)


def has_expression(model, engine):
    return (model.kind, engine) != ("knn", "mysql")


def test_arbitrary_policies(engine):
    assert_agrees_with_the_naive_evaluator(engine, MODELS[engine], plain=True)


def test_arbitrary_lists_trees_ensembles_and_neighbours(engine):
    @settings(max_examples=math.ceil(2 * MODELS[engine] * settings().max_examples / 60))
    @given(scored_rows(count=40) | fitted_rows(count=40), st.booleans())
    def check(case, expression):
        model, rows = case
        assume(expressible(model, "postgres") and expressible(model, engine))
        expression = expression and has_expression(model, engine)
        assume(model.kind != "knn" or dialect_named(engine).macros)
        if unfit := dialect_named(engine).unfit_name:
            names = [*(each.name for each in model.header.inputs), *map(str, model.classes)]
            assume(not any(re.search(unfit[0], name) for name in names))
        if model.kind == "knn":
            numbers = [cell for row in rows for cell in row.values() if type(cell) is float] + model.cells.tolist()
            assume(not any(each and abs(math.log10(abs(each))) > 70 for each in numbers if math.isfinite(each)))
        assert_agrees(model, rows, engine, expression=expression)

    check()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["sqlite", "duckdb", "postgres", "mysql"])
def test_each_kind_of_model(name, kind):
    model = KINDS[kind]()
    assert_agrees(model, ROWS, name)
    with nullcontext() if has_expression(model, name) else pytest.raises(RulecError, match="a whole query"):
        assert_agrees(model, ROWS, name, expression=True)


def test_an_expression_too_deep_for_sqlite_takes_steps():
    lets = "".join(f"let v{at + 1} = round(v{at} * 1.1, 2)\n" for at in range(5))
    model = rulec.loads(f"input v0: number\n{lets}decide out: if v5 > 1.6 then 1 otherwise 0")
    found = run_on("sqlite", model, {"v0": [1.0, 0.9]}, plain=True, expression=True)
    assert [row["prediction"] for row in found] == [1, 0]


def longest_list(sql):
    return max(found.count(",") + 1 for found in re.findall(r" IN \((.*?)\)", sql, re.S))


@pytest.mark.parametrize("kind", ["tree", "forest"])
def test_duckdb_needs_no_join_for_the_long_lists_of_a_tree(kind):
    letters = "abcdefghijklmnopqrstuvwx"
    rows = [{"c": each, "y": f"class {at % 2}"} for at, each in enumerate([*letters, None, "?"])] * 20
    model = rulec.learn(pa.Table.from_pylist(rows), target="y", model=kind)._ir
    sql = backend_named("sql").emit(lower(model), ExportOptions(dialect="duckdb", plain=True))
    with duckdb.connect() as database:
        database.execute("CREATE TABLE data AS SELECT chr(97 + i::int) AS c FROM range(26) t(i)")
        assert "_JOIN" not in database.execute(f"EXPLAIN {sql}").fetchone()[1]
    assert longest_list(sql) == 4
    assert_agrees(model, [{"c": each} for each in [*letters, "z", "", "?", None]], "duckdb")


def test_duckdb_gets_short_lists_of_missing_codes_in_a_tree():
    codes = range(-9, -3)
    rows = [{"x": float(x), "y": "low" if 0 <= x <= 10 else "high"} for x in [*codes, *range(20)]] * 20
    model = rulec.learn(pa.Table.from_pylist(rows), model="tree", missing_values=[f"x={each}" for each in codes])._ir
    sql = backend_named("sql").emit(lower(model), ExportOptions(dialect="duckdb", plain=True))
    assert longest_list(sql) == 4
    assert_agrees(model, [*rows, {"x": None}], "duckdb")


def spelled(text):
    return '"' + "".join(f"\\u{ord(each):04x}" if each in '"\\' or each < " " else each for each in text) + '"'


def test_users_text_stays_text_in_labels_comments_and_reasons(engine):
    texts = [
        text for text in [*AWKWARD_TEXT, "a;b", "|", "\\'", "*/ END", "\U000e0041"] if text.strip() and "\0" not in text
    ]
    texts = list(dict.fromkeys(text.strip() for text in texts))
    factors = "".join(
        f"# ' */ CASE \\\nfactor {spelled(text)}: if t = {spelled(text)} then -2 if x = {at} then -1 otherwise 0\n"
        for at, text in enumerate(texts)
    )
    model = rulec.loads(f"input t: text input x: number score points from 0:\n{factors}decide echo: otherwise t")
    columns = {"t": texts, "x": [float((at + 1) % len(texts)) for at in range(len(texts))]}
    wanted = model.decide_all(columns, reasons=3)
    for count in (3,) if engine == "spark" else (1, 3):
        found = run_on(engine, model, columns, plain=True, reasons=count)
        for name in found[0]:
            assert [row[name] for row in found] == wanted[name].tolist()


def test_the_manual_shows_what_is_written():
    page = (ROOT / "docs" / "deployment.md").read_text(encoding="utf-8").partition("## Review the SQL")[2]
    rules, sql = re.findall(r"(?ms)^```\w*\n(.*?)^```", page)[:2]
    assert rulec.export(rulec.loads(rules), dialect="postgres", plain=True) == sql


@pytest.mark.parametrize("name", ["mysql", "sqlserver"])
def test_trailing_spaces_count_in_computed_text(name):
    used = 'input t: text decide band: if t = "a" then "a " otherwise "b"'
    text = """rulec 3 input t: text let spaced = t & " " output same = spaced = t output listed = spaced in ("a", "b")
        decide verdict: if spaced = "a" then 1 if spaced != t then 2 otherwise 3"""
    caller = 'rulec 3 input t: text use "u.dsl" as u output same = u.band = t'
    for model in rulec.loads(text), loaded(SimpleNamespace(files={"u.dsl": used}), caller):
        rows = pa.table({"t": ["a", "b", "c", None]})
        sql = rulec.export(model, to="sql", dialect=name, plain=True, verify=rows, connect=connection_for(name))
        assert "'.')" in sql
