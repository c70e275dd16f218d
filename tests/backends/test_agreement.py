"""The engine, and generated Python, JavaScript and SQL give the same answer on every row."""

import math
import re
import sqlite3
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import rulec
from rulec.dsl.parser import parse_rules
from tests.backends.targets import database, emit_sql, run_engine, run_sql, type_in_node
from tests.strategies import scored_rows

DECLARATIONS = ["", "TEXT", "TEXT COLLATE NOCASE", "COLLATE RTRIM", "NUMERIC", "REAL"]


def within_sqlite_precision(cell):
    """SQLite may misround a number held as text if it is long or has an exponent, so such rows are not compared."""
    if isinstance(cell, str) and re.fullmatch(r" *-?[0-9]+(\.[0-9]+)?(e[+-]?[0-9]+)? *", cell):
        return len(cell.strip(" -")) <= 16 and not re.search("e[+-]?[0-9]{2}", cell)
    return True


@given(scored_rows())
def test_python_agrees_with_the_engine(python, case):
    model, rows = case
    results, expected = python.run(model, rows), run_engine(model, rows)
    assert results == expected
    assert {type(result[0]) for result in results} <= {type(model.outcomes[-1].label), type(None)}


@given(scored_rows())
def test_javascript_agrees_with_the_engine(node, case):
    model, rows = case
    results = node.run(model, rows)
    assert results == run_engine(model, rows)
    assert {type(result[0]) for result in results} <= {
        type_in_node(model.outcomes[-1].label, model.classes),
        type(None),
    }


@given(scored_rows(), st.sampled_from(DECLARATIONS))
def test_sql_agrees_with_the_engine(case, declaration):
    model, rows = case
    # No SQL column can be named after such a class.
    assume(not any("\0" in str(label) for label in model.classes))
    stored, results = run_sql(model, rows, declaration)
    numbers = [column.name for column in model.used_inputs if column.type == "number"]
    label_type = int if isinstance(model.outcomes[-1].label, bool) else type(model.outcomes[-1].label)
    for row, result, expected in zip(stored, results, run_engine(model, stored), strict=True):
        assert result[0] is None or type(result[0]) is label_type
        if all(within_sqlite_precision(row[name]) for name in numbers):
            assert result == expected, row


# The cells on which it holds, those on which it fails, missing ones and unreadable ones.
MEANINGS = {
    "x = 5": (
        [5, 5.0, "5", " 5 ", "+5", "5.", "05", ".5e1", "50E-1"],
        [4, "5.1"],
        [],
        ["5kg", "5,0", "\t5", "5e", "0x5"],
    ),
    "x > 20.5": (
        [21, "100"],
        ["9", 20.5],
        [None, math.nan, "", " ? ", "NA", "#n/a"],
        [math.inf, "1e999", "\u0663", "true"],
    ),
    "x <= 111.836036": ([111.836036, "111.836036"], [math.nextafter(111.836036, 200)], [-999, "-999.0", -999.0], []),
    "x >= 111.836036": ([111.836036, "111.836036", " +111.8360360"], [math.nextafter(111.836036, 0)], [], []),
    "x = 1": ([True], [False], [], []),
    "x = true": (
        [True, 1, 1.0, "1", " TRUE", "True"],
        [False, 0, 0.0, "0", "fAlse"],
        ["", "None"],
        ["yes", 2, 0.5, "1.0"],
    ),
    'x = "a"': (
        ["a", " a  ", "A", "a\t"],
        ["á", "NA", "None", "-999.0", 1.5],
        [None, "", " \t", "?", "-999", -999, -999.0],
        [],
    ),
    'x not in ("5", "0.3")': (["5.0", 0.1 + 0.2, "unseen"], ["5", 5, 5.0, 0.3], [None, math.nan], []),
    "x >= 2020-02-29": (
        ["2020-02-29", " 2020-02-29T23:00-05:00", date(2020, 2, 29), datetime(2020, 2, 29, 1), "9999-12-31"],
        ["2020-02-28 23:59", "0001-01-01", "0300-03-01", "2000-02-29"],
        ["1900-01-01 0:00", "null"],
        [
            "2021-02-29",
            "2100-02-29",
            "0300-02-29",
            "2020-04-31",
            "0000-01-01",
            "2020-3-1",
            20200301,
            "2020-03-011",
            "2020-03-01 2021-04-02",
            "2020-03-01T14:00 to 2021",
            "2020-03-01 25:99",
        ],
    ),
}


@pytest.mark.parametrize("test", MEANINGS)
def test_cells_have_their_stated_meaning_in_every_target(runtime, test):
    model = parse_rules(
        f'missing "-999", "1900-01-01" if {test} then "holds" if not {test} then "fails" otherwise "missing"'
    )
    groups = dict(zip(["holds", "fails", "missing", None], MEANINGS[test], strict=True))
    rows = [{"x": cell} for cells in groups.values() for cell in cells]
    expected = [label for label, cells in groups.items() for _ in cells]
    for results in (run_engine(model, rows), runtime.run(model, rows), run_sql(model, rows, "COLLATE NOCASE")[1]):
        assert [result[0] for result in results] == expected


def test_a_marker_never_hides_a_boolean(runtime):
    model = parse_rules('missing "0", "true" if x is missing then 1 if x = true then 2 otherwise 3')
    rows = [{"x": "0"}, {"x": "true"}]
    for results in (run_engine(model, rows), runtime.run(model, rows), run_sql(model, rows)[1]):
        assert [result[0] for result in results] == [3, 2]


@pytest.mark.parametrize("test", ['x in ("true", "5", "2.5")', "x >= 1", "x = true"])
def test_python_reads_other_typed_values_as_the_engine_does(python, test):
    model = parse_rules(f"if {test} then 1 if x is missing then 2 otherwise 3")
    rows = [{"x": cell} for cell in (True, b"true", Decimal("5.00"), Decimal("2.50"), Decimal("1.0"), Decimal("NaN"))]
    assert python.run(model, rows) == run_engine(model, rows)


def test_long_chains_and_lists_run(runtime):
    numbers = range(1100)
    model = parse_rules(
        f"rule any: if {' or '.join(f'x = {n}' for n in numbers)} then 1\n"
        f"rule all: if {' and '.join(f'x != {-n}' for n in numbers)} then 2\n"
        + "".join(f"if x = {-n} then 3\n" for n in numbers)
        + "otherwise 4"
    )
    rows = [{"x": 1099}, {"x": 0.5}, {"x": -1099}, {"x": None}]
    for results in (run_engine(model, rows), runtime.run(model, rows), run_sql(model, rows)[1]):
        assert [result[1] for result in results] == ["any", "all", "r1100", "otherwise"]


def test_users_text_stays_text(runtime):
    comment = '""" \\ */ coding: utf-7 \f \0 \u2028 \x85 {{ x }} \\'
    breaks = "\\n" * 1200
    model = parse_rules(
        f"#{comment}\nrulec 1 #{comment}\ninput x: text #{comment}\n"
        f'rule `a\nraise SystemExit\r; DROP TABLE data; """`: if x = "{breaks}" then "\'); --" #{comment}\n'
        f'otherwise "\\"\\\\" #{comment}'
    )
    rows = [{"x": "\n" * 1200}, {"x": "b"}]
    expected = [("'); --", model.names[0], 1, 0), ('"\\', "otherwise", 0, 1)]
    assert runtime.run(model, rows) == run_sql(model, rows)[1] == expected


@pytest.mark.parametrize("markers", ['missing "true", "false"', 'input x: number missing "true", "false" in x'])
def test_a_typed_boolean_is_a_number_though_its_word_is_a_marker(runtime, markers):
    text = f'{markers} if x = 1 then "one" if x = 0 then "zero" otherwise "other"'
    model, rows = parse_rules(text), [{"x": cell} for cell in (True, "true", False, "false")]
    expected = ["one", "other", "zero", "other"]
    for results in (run_engine(model, rows), runtime.run(model, rows), run_sql(model, rows)[1]):
        assert [result[0] for result in results] == expected
    assert [rulec.loads(text).decide(row)["prediction"] for row in rows] == expected
    assert rulec.loads(text).predict(pa.table({"x": [True, False]})).tolist() == ["one", "zero"]


@pytest.mark.filterwarnings(
    "ignore:.*among its ordered values", "ignore:.*may mean the same", "ignore:.*got no decision"
)
@pytest.mark.parametrize("cell", [True, False])
@pytest.mark.parametrize(
    "text",
    [
        'if x = "t" then 1 otherwise 0',
        'if x != "Yes" then 1 otherwise 0',
        'input x: ordered "no", "yes" if x > "no" then 1 otherwise 0',
        'input x: text missing "-" in x decide y: if x = "Y" then 1 otherwise 0',
    ],
)
def test_a_typed_boolean_stops_every_target_where_the_model_spells_it_otherwise(runtime, text, cell):
    model, rows = rulec.loads(text), [{"x": "t"}, {"x": cell}]
    runs = [
        lambda: model.predict(rows[1:]),
        lambda: model.predict(pa.table({"x": [cell]})),
        lambda: model.decide(rows[1]),
        lambda: model.diff(model, rows[1:]),
        lambda: runtime.run(parse_rules(text), rows),
        lambda: database(rows).execute(emit_sql(parse_rules(text))).fetchall(),
    ]
    for run in runs:
        with pytest.raises((ValueError, sqlite3.Error), match="is boolean, but the model tests it for text such as"):
            run()


def test_sqlite_stops_at_a_stored_boolean_that_the_model_spells_true():
    model = parse_rules('if x = "true" then 1 otherwise 0')
    assert run_engine(model, [{"x": True}])[0][0] == run_sql(model, [{"x": "true"}])[1][0][0] == 1
    with pytest.raises(sqlite3.Error, match="is boolean"):
        run_sql(model, [{"x": True}])


def test_a_typed_boolean_is_text_where_the_model_knows_its_spelling(runtime):
    model = parse_rules('input x: one of "yes", "true", "1" if x = "yes" then 1 otherwise 0')
    rows = [{"x": True}, {"x": "yes"}]
    for results in (run_engine(model, rows), runtime.run(model, rows), run_sql(model, rows)[1]):
        assert [result[0] for result in results] == [0, 1]


def test_a_stored_float_is_no_marker_for_being_printed_like_one():
    model = rulec.loads('input d: date missing "0.0" in d if d > 2020-01-01 then "a" otherwise "b"')._ir
    stored, results = run_sql(model, [{"d": 0.0}, {"d": "0.0"}])
    assert [each[0] for each in results] == [each[0] for each in run_engine(model, stored)] == [None, "b"]
