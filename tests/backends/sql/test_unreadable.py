"""Every dialect gives no decision on an unreadable cell, and reads other spellings and offsets as the library does."""

import math
import sqlite3
from contextlib import closing

import pyarrow as pa
import pytest

import rulec
from rulec.backends.sql.dialect import dialect_named
from rulec.data.spellings import WHITE_SPACE
from rulec.ir.schema import Input
from tests.backends.servers import connected, connection_for, temporary_view
from tests.backends.sql.test_dialects import KINDS
from tests.backends.test_fitted import CLASSES, CODED
from tests.fitted_strategies import forest_of, leaf, nodes_of

pytestmark = pytest.mark.filterwarnings("ignore::rulec.RulecWarning")
ENGINES = ["sqlite", "duckdb", "postgres", "mysql"]
WAREHOUSES = ["snowflake", "bigquery", "sqlserver"]


def engine_named(request):
    if request.param == "spark":
        request.getfixturevalue("spark")
    connection_for(request.param)
    return request.param


@pytest.fixture(params=[*ENGINES, "spark"])
def reader(request):
    return engine_named(request)


@pytest.fixture(params=[*ENGINES, "spark", *WAREHOUSES])
def engine(request):
    return engine_named(request)


def scored(name, rules, columns, last=1, **options):
    """Of each row, its `last` columns."""
    sql = rulec.export(rulec.loads(rules) if isinstance(rules, str) else rules, dialect=name, **options)
    rows = pa.table({"n": range(len(next(iter(columns.values())))), **columns})
    with connected(name) as database:
        database.load(["data"], rows)
        results = sorted(database.run(f"SELECT n,\n{sql}FROM data" if options.get("expression") else sql))
    return [row[-1] if last == 1 else row[-last:] for row in results]


def test_the_first_unreadable_input_is_the_problem(reader):
    rules = """rulec 3 input amount: number input job: one of "clerk", "None" missing "n.a." in amount
        require small: amount < 100 or amount is missing
        decide answer: rule idle: if job = "None" then "no" rule blank: if job is missing then "ask" otherwise "yes" """
    cases = {
        ("5", " CLERK\t"): ("yes", None, "otherwise"),
        ("N/A", "none"): ("no", None, "idle"),
        ("n.a.", "NA"): ("ask", None, "blank"),
        ("500", "clerk"): (None, "small", None),
        ("500", "pilot"): (None, "unreadable job", "unreadable job"),
        **dict.fromkeys(
            [("50k", "pilot"), ("N.A.", None), ("1e999", "clerk")], (None, "unreadable amount", "unreadable amount")
        ),
    }
    amounts, jobs = zip(*cases, strict=True)
    assert scored(reader, rules, {"amount": amounts, "job": jobs}, 3, explain=True) == [*cases.values()]


@pytest.mark.parametrize("expression", [False, True])
def test_text_in_another_spelling(reader, expression):
    rules = """rulec 3 input t: text input id: exact text
        if t = "Zürich" then 1 if t = "ab" then 2 if t = "AB" then 3 if t = "kit" then 4 if t is missing then 5
        if id = "x" then 6 otherwise 0"""
    cases = {"ZÜRICH": 1, "\xa0zu\u0308rich\u3000": 1, "zÜrich": 1, "Zurich": 0, " ab ": 2, "AB": 3, "Ab": None}
    cases |= {"ab\t": None, "KIT\n": 4, "\u212ait": 0, "k\u0130t": 0, "\t?": 5, "NA": 0}
    cases |= {f"{each}Kit{each}": 4 for each in WHITE_SPACE} | {"\u200bZÜRICH\ufeff": 1, "\u200b": 5, "k\u200bit": 0}
    cases |= dict.fromkeys(["kit\u2010", "\u2027kit", "kit\u2030", "kit\u2061", "-kit"], 0)
    columns = {"t": [*cases], "id": ["X"] * len(cases)}
    assert scored(reader, rules, columns, expression=expression) == [*cases.values()]
    assert rulec.loads(rules).predict(columns).tolist() == [*cases.values()]


@pytest.mark.parametrize("expression", [False, True])
def test_the_plain_form_refuses_infinity_and_values_outside_a_list(engine, expression):
    rules = """rulec 3 input x: number input term: one of 12, 24 input job: one of "a", "b" missing "-inf" in x
        if x > 5 then 1 if x is missing then 2 if job != "a" then 3 if term = 24 then 4 otherwise 0"""
    cases = {(9.0, 12, "a"): 1, (0.0, 13, "a"): None, (0.0, 12, "c"): None, (0.0, None, "N/A"): 0, (0.0, 24, "b"): 3}
    if dialect_named(engine).infinity:
        cases |= {(math.inf, 12, "a"): None, (-math.inf, 12, "a"): 2, (math.nan, 12, "a"): 2}
    columns = dict(zip(("x", "term", "job"), zip(*cases, strict=True), strict=True))
    assert scored(engine, rules, columns, plain=True, expression=expression) == [*cases.values()]
    if dialect_named(engine).macros and not expression:
        assert scored(engine, rules, columns) == [*cases.values()]


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("kind", ["shares", "weighted neighbours"])
@pytest.mark.parametrize("name", ["sqlite", "duckdb", "postgres"])
def test_a_vote_gives_no_label_and_no_probability(name, kind, plain):
    columns = {"x": [math.inf, 1.0], "c": ["a", "a"]}
    refused, decided = scored(name, rulec.Model(KINDS[kind]()), columns, 4, proba=True, plain=plain)
    assert refused == (None,) * 4 and None not in decided


@pytest.mark.parametrize("name", ["duckdb", "postgres"])
def test_a_list_is_no_text_and_nan_has_no_sign(name):
    query = rulec.export(rulec.loads('if t = "a" or x > 1 then 1 otherwise 0'), dialect=name)
    with connected(name) as database:
        database.run("CREATE TEMPORARY TABLE data (n integer, t text[], x float8)")
        database.run("INSERT INTO data VALUES (0, ARRAY['a'], 0), (1, NULL, -'NaN'::float8)")
        assert [row[-1] for row in sorted(database.run(query))] == [None, 0]


@pytest.mark.parametrize("name", ENGINES)
def test_a_fraction_is_not_given_as_text_in_an_engines_own_spelling(name):
    assert scored(name, "input t: text decide echo: otherwise t", {"t": [1e-7]}) == [None]


@pytest.mark.parametrize("name", ENGINES)
def test_thousands_of_categories(name):
    values = tuple(f"Town {at}" for at in range(3000))
    header = CLASSES.model_copy(update={"inputs": (Input(name="c", type="text", values=values),)})
    trees = [nodes_of([(0, 1, 2, math.nan, (7, 2999), 0, 0), leaf(1), leaf(0)])] * 3
    model, columns = rulec.Model(forest_of(header, trees)), {"c": ["Town 7", "TOWN 2999\t", "town 8", "other"]}
    assert scored(name, model, columns) == [model.classes[at] for at in (1, 1, 0, 0)]


MOMENTS = """rulec 3 input a: timestamp input b: timestamp input d: date
    decide hours, clock: otherwise (a - b) * 24, hour(a)
    decide same_day: if a <= d then 1 otherwise 0"""


def test_offsets_make_instants_of_two_timestamps(reader):
    cases = {
        ("2020-02-29T12:00+05:30", "2020-02-29 06:00:00.5Z"): (0.5, 12, 1),
        ("2020-03-01 00:00 -0030", "2020-03-01T00:00:00+01"): (1.5, 0, 0),
        ("2020-02-29T12:00+05:30", "2020-02-29"): (12, 12, 1),
        ("2020-02-29T12:00+5", "2020-02-29"): (None, None, None),
    }
    a, b = zip(*cases, strict=True)
    assert scored(reader, MOMENTS, {"a": a, "b": b, "d": ["2020-02-29"] * 4}, 3) == [*cases.values()]


@pytest.mark.parametrize(
    ("reader", "zone", "kind"),
    [
        ("duckdb", "SET TimeZone =", "timestamptz"),
        ("postgres", "SET TIME ZONE", "timestamptz"),
        ("spark", "SET TIME ZONE", "timestamp"),
    ],
    indirect=["reader"],
)
def test_zoned_columns_are_instants_when_the_clocks_go_back(reader, zone, kind):
    a, b = (f"CAST('2020-10-25 {time}' AS {kind})" for time in ("02:15:00+01:00", "02:45:00+02:00"))
    with connected(reader) as database:
        database.run(f"{zone} 'Europe/Berlin'")
        database.run(f"CREATE TEMPORARY VIEW data AS SELECT {a} AS a, {b} AS b, DATE '2020-10-25' AS d")
        query = rulec.export(rulec.loads(MOMENTS), dialect=reader).removesuffix(";\n")
        assert database.run(f"SELECT hours, clock FROM ({query}) AS scored") == [(0.5, 2)]


def test_arithmetic_is_as_on_paper(engine):
    rules = """rulec 3 input a: number input b: number
        decide above: if a + b > 3.30 then 1 otherwise 0
        decide fee: otherwise round(a * 0.075, 2)"""
    columns = {"a": [1.10, 13.40, 2.0**60, 0.0], "b": [2.20, 0.0, 0.0, 5e-324]}
    wanted = [(0, 0.08), (1, 1.01), (1, 2.0**60 * 0.075), (0, 0)]
    assert scored(engine, rules, columns, 2, plain=True) == wanted


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("column", ["prediction", "rule", "rulec_rule", "rulec_x"])
@pytest.mark.parametrize("name", ENGINES)
def test_a_column_of_the_table_never_passes_for_a_new_one(name, column, plain):
    query = rulec.export(rulec.loads("if x > 1 then 7 otherwise 0"), dialect=name, plain=plain, explain=True)
    with connected(name) as database:
        database.load(["data"], pa.table({"x": [2], column: [0]}))
        try:
            database.run(f"CREATE TEMPORARY {temporary_view(name)} scored AS\n{query}")
            found = database.run("SELECT prediction, rule FROM scored")
        except database.error as error:
            found = str(error)
    assert found == [(7, "r1")] or (isinstance(found, str) and column in found)


def test_a_stale_column_is_found_in_any_letter_case():
    with closing(sqlite3.connect(":memory:")) as database, pytest.raises(sqlite3.Error, match="ambiguous"):
        database.execute("CREATE TABLE data (x, PREDICTION)")
        database.execute(rulec.export(rulec.loads("if x > 1 then 7 otherwise 0")))


@pytest.mark.parametrize("plain", [False, True])
def test_mysql_matches_accents_over_a_latin1_connection(plain):
    query = rulec.export(rulec.loads('if t = "é" then 1 otherwise 0'), dialect="mysql", plain=plain)
    with connected("mysql") as database:
        database.load(["data"], pa.table({"t": ["é"]}))
        database.run("SET character_set_client = latin1, character_set_connection = latin1")
        assert database.run(query)[0][-1] == 1


@pytest.mark.parametrize("plain", [False, True])
def test_a_code_with_a_fraction(engine, plain):
    codes = {"code": [2.0, 7.0, 2.5, -0.5, -9.5, None]}
    results = scored(engine, rulec.loads("".join(CODED.json_pieces())), codes, plain=plain or engine in WAREHOUSES)
    assert results == [10, 20, None, None, 20, 20]
