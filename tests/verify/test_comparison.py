"""`export --verify` passes a sound export, and catches a corrupted one."""

import math
import socket
import sys
from datetime import datetime
from decimal import Decimal
from importlib import import_module
from pathlib import Path

import pyarrow as pa
import pytest

import rulec
from rulec.backends.sql import backend
from rulec.backends.sql.dialects.mysql import settings_of
from rulec.dsl.parser import parse_rules
from rulec.lowering import lower
from rulec.verify import probes
from tests.backends.servers import connection_for
from tests.backends.sql.test_dialects import averaging
from tests.backends.test_fitted import ROWS
from tests.samples import ROOT

PENGUINS = ROOT / "examples" / "penguins.csv"
RULES = """missing "-999"
    rule young: if age <= 30.25 and job = "nurse" then "a"
    rule early: if joined < 2020-03-01 or member = true then "b"
    otherwise "c"
"""
DATA = "age,job,joined,member\n20,nurse,2021-01-01,false\n50,clerk,2021-01-01,false\n"


@pytest.fixture
def export(rulec_command):
    Path("rules.dsl").write_text(RULES)
    Path("rows.csv").write_text(DATA)
    return lambda *more: rulec_command("export", "rules.dsl", "--verify", "rows.csv", "-o", "out", *more)


def on(dialect):
    url = connection_for(dialect)
    return ["--to", "sql", "--dialect", dialect, *(["--connect", url] if url else [])]


@pytest.fixture(params=["python", "javascript", "sql"])
def to(request):
    if request.param == "javascript":
        request.getfixturevalue("node")
    return request.param


def corrupt(monkeypatch, sound, faulty):
    for module, name in (("python", "emit_python"), ("javascript", "emit_javascript"), ("sql", "emit_sql")):
        emit = getattr(import_module(f"rulec.backends.{module}.backend"), name)

        def corrupted(*arguments, emit=emit, **options):
            code = emit(*arguments, **options)
            assert sound in code
            return code.replace(sound, faulty)

        monkeypatch.setattr(f"rulec.backends.{module}.backend.{name}", corrupted)


@pytest.mark.parametrize(
    "options",
    [["--to", "python"], ["--to", "sql", "--table", "a.b", "--proba", "--explain"], ["--to", "sql", "--expression"]],
)
def test_a_sound_export_is_written_unchanged(export, rulec_command, options):
    result = export(*options)
    assert result.status == 0
    assert "agree with the model (2 from rows.csv" in result.err
    assert "3 of 3 rules" in result.err
    assert Path("out").read_text().partition("\n")[2] == rulec_command("export", "rules.dsl", *options).out


def test_each_engine_passes_a_sound_export_and_catches_a_corrupted_one(export, dialect, monkeypatch):
    result = export(*on(dialect), "--table", "sales.new customers", "--proba", "--explain")
    assert result.status == 0
    assert ("name unqualified" in result.err) == (dialect != "duckdb")
    written = Path("out").read_text()
    assert "sales" in written
    corrupt(monkeypatch, "<= 30.25", "< 30.25")
    result = export(*on(dialect))
    assert (result.status, Path("out").read_text()) == (1, written)
    assert "age = 30.25" in result.err


@pytest.mark.parametrize(
    ("to", "sound", "faulty", "shown"),
    [
        ("python", "<= 30.25", "< 30.25", "age = 30.25"),
        ("python", "30.25", "30.250000000000004", "age = 30.250000000000004"),
        ("python", "def predict(", "def predicts(", "failed in Python"),
        ("sql", "< '2020-03-01'", "<= '2020-03-01'", "joined = 2020-03-01"),
        ("sql", "<> -999", "IS NOT NULL", "age = -999.0"),
        (
            "sql",
            "rulec_age <= 30.25 AND rulec_age <> -999",
            "(rulec_age <= 30.25 AND rulec_age <> -999) IS NOT 0",
            "age = missing",
        ),
        ("sql", "lower(trim(rulec_job_text", "(trim(rulec_job_text", "job = 'NURSE'"),
        ("sql", " 133, 160,", " 133,", "job = '\\tnurse\\xa0\\u200b'"),
        ("sql", "WHEN rulec_unreadable IS NOT NULL THEN NULL", "", "age = inf"),
        ("sql", "'n/a', ", "", "age = 'n/a'"),
        ("sql", "length(t) = 10", "length(t) >= 10", "joined = '2020-02-29x'"),
        ("sql", "ELSE 'c'", "ELSE 'a'", "line 3 of rows.csv"),
        ("sql", "> 0;", "> 0 LIMIT 5;", "lost or repeated rows"),
        ("sql", "AS source", "AS", "failed in SQLite"),
    ],
)
def test_a_corrupted_export_is_shown_and_not_written(export, monkeypatch, to, sound, faulty, shown):
    corrupt(monkeypatch, sound, faulty)
    result = export("--to", to)
    assert (result.status, result.out, Path("out").exists()) == (1, "", False)
    assert shown in result.err


@pytest.mark.parametrize(
    ("to", "sound", "faulty"),
    [("python", 'return cell.strip(" ")', "return cell.strip()"), ("sql", "OR t GLOB '*[^0-9eE.+-]*'", "")],
)
def test_the_export_is_also_given_the_cells_as_they_stand(export, monkeypatch, to, sound, faulty):
    Path("rows.csv").write_text(DATA + '"\t20",nurse,2021-01-01,false\n')
    assert export("--to", to).status == 0
    corrupt(monkeypatch, sound, faulty)
    result = export("--to", to)
    assert result.status == 1
    assert "line 4 of rows.csv, with its cells as they stand" in " ".join(result.err.split())


def test_a_typed_cell_reaches_the_export_in_its_type(monkeypatch):
    model = rulec.loads('missing "true" if x = 1 then "one" otherwise "other"')
    rulec.export(model, "python", verify={"x": [True]})
    corrupt(monkeypatch, 'return "true" if cell else "false"', 'return "true"')
    with pytest.raises(rulec.ExportMismatch, match="x = False"):
        rulec.export(rulec.loads('if x = "false" then 1 otherwise 0'), "python", verify={"x": [False]})


@pytest.mark.filterwarnings("ignore::rulec.RulecWarning")
@pytest.mark.parametrize("target", ["python", "sqlite", "duckdb", "postgres", "mysql"])
def test_columns_of_any_type_can_be_given(target):
    columns = {
        "decimal": [Decimal("1.0"), Decimal("12345678901234567890.0"), None],
        "huge": [1, 2**70, None],
        "unsigned": pa.array([1, 2**64 - 1, None], pa.uint64()),
        "mixed": [1, "x", 2.5],
        "category": pa.array([" 1.0", "x", None]).dictionary_encode(),
        "moment": [datetime(2020, 1, 1, 5), None, None],
        "blank": [None] * 3,
    }
    model = rulec.loads("".join(f'if {name} != "1.0" then "{name}" ' for name in columns) + 'otherwise "none"')
    options = {"to": "python"} if target == "python" else {"dialect": target, "connect": connection_for(target)}
    assert model.fingerprint in rulec.export(model, verify=columns, **options)


@pytest.mark.filterwarnings("ignore::rulec.RulecWarning")
def test_an_empty_column_can_be_given_for_a_date():
    model, url = rulec.loads("if d > 2020-01-01 then 1 otherwise 0"), connection_for("postgres")
    columns = {"d": [None, math.nan]}
    assert model.fingerprint in rulec.export(model, dialect="postgres", connect=url, verify=columns)


def test_a_wrong_offset_is_caught(monkeypatch):
    model = rulec.loads("input a: timestamp input b: timestamp decide gap: otherwise a - b")
    corrupt(monkeypatch, "* 60", "* 0")
    with pytest.raises(rulec.ExportMismatch, match=r"\+05:30"):
        rulec.export(model, verify={"a": ["2020-01-01"], "b": ["2020-01-02"]})


@pytest.mark.parametrize(
    ("sound", "faulty", "shown"),
    [
        ("<= 30.25", "< 30.25", "age = 30.25"),
        ("counts = [[label, 1]]", "counts = [[label, 0]]", "nan"),
        (": _decide(inputs).label }", ': "a" }', "predict and decide differ"),
        ("const MISSING", "const const", "failed in Node.js: SyntaxError"),
    ],
)
def test_corrupted_javascript_is_shown_and_not_written(export, node, monkeypatch, sound, faulty, shown):
    corrupt(monkeypatch, sound, faulty)
    result = export("--to", "javascript", "-o", "out.mjs")
    assert (result.status, [*Path().glob("out*")]) == (1, [])
    assert shown in result.err


def test_an_error_from_java_is_told_by_its_cause():
    error = Exception("An error occurred while calling o276.sql.\n: java.lang.StackOverflowError\n\tat scala")
    assert backend.brief(error) == "java.lang.StackOverflowError"


def test_a_wrong_probability_raises_in_the_library(monkeypatch):
    model = rulec.Model(parse_rules('if x > 1 then "a" [counts {"a": 2, "b": 1}] otherwise "b"'))
    corrupt(monkeypatch, "0.66666666666666663", "0.6666667")
    with pytest.raises(rulec.ExportMismatch, match=r"export: 'a', 0\.6666667"):
        rulec.export(model, proba=True, verify={"x": [0]})


@pytest.mark.parametrize("to", ["python", "sql"])
def test_cells_that_only_the_library_can_read_are_owned_up_to(export, to):
    assert "the export" not in export("--to", to).err
    Path("rows.csv").write_text("age;job;joined;member\n20;a;2021-01-01;true\n20,5;a;;1.0\n1,25;a;3 May 2019;false\n")
    result = export("--to", to)
    assert result.status == 0
    notices = " ".join(result.err.split())
    assert "'age' of rows.csv: the export would not read 2 cells as rulec does, first '20,5' on line 3." in notices
    assert "'joined' of rows.csv: the export would not read 1 cell as rulec does, '3 May 2019' on line 4." in notices
    assert "'member' of rows.csv: the export would not read 1 cell" in notices


def test_a_rule_that_no_row_reaches_is_named():
    rules = "rule a: if x > 1 and y > 1 then 1 rule hidden: if x > 2 and y > 2 then 2 rule narrow: if x > 3 then 3"
    with pytest.warns(rulec.RulecWarning, match=r"Not exercised.*: hidden\.$"):
        rulec.export(rulec.Model(parse_rules(f"{rules} otherwise 0")), verify={"x": [0], "y": [0]})


@pytest.mark.filterwarnings("ignore:A KNN model")
@pytest.mark.parametrize("options", [{"model": "tree"}, {"model": "forest", "trees": 5}, {"model": "knn"}])
def test_learned_models_verify_with_every_leaf_reached(to, options):
    model = rulec.learn(PENGUINS, **options)
    few = {name: [None] for name in model.inputs}
    # A module always has its probabilities verified.
    proba = to == "sql"
    assert rulec.export(model, to, proba=proba, verify=few) == rulec.export(model, to, proba=proba)


@pytest.mark.parametrize("trees", [3, 500])
def test_averaged_shares_verify_in_sqlite(trees):
    model = rulec.Model(averaging(trees))
    assert rulec.export(model, proba=True, verify=ROWS) == rulec.export(model, proba=True)


def test_every_threshold_of_a_forest_is_probed():
    forest = averaging(10)
    probed = {row["x"] for row in probes.probes_for(lower(forest)).rows}
    for threshold in (float(nodes.threshold[0]) for nodes in forest.trees):
        assert {math.nextafter(threshold, -math.inf), threshold, math.nextafter(threshold, math.inf)} <= probed


def test_a_sample_of_the_tests_is_owned_up_to(monkeypatch):
    monkeypatch.setattr(probes, "MOST_TESTS", 4)
    with pytest.warns(rulec.RulecWarning, match="got no generated rows"):
        rulec.export(rulec.Model(averaging(10)), verify=ROWS)


def test_postgres_keeps_its_own_table_and_gains_nothing(export):
    url = connection_for("postgres")
    import psycopg

    with psycopg.connect(url, autocommit=True) as server:
        server.execute("CREATE TABLE public.rulec_test_own AS SELECT 1 AS age")
        try:
            before = server.execute("SELECT count(*) FROM pg_class").fetchall()
            for table in ("rulec_test_own", "public.rulec_test_own"):
                assert export(*on("postgres"), "--table", table).status == 0
            assert server.execute("SELECT count(*) FROM pg_class").fetchall() == before
            assert server.execute("SELECT * FROM public.rulec_test_own").fetchall() == [(1,)]
        finally:
            server.execute("DROP TABLE public.rulec_test_own")


def test_a_password_is_in_no_error(export):
    server = connection_for("postgres")
    from psycopg.conninfo import make_conninfo

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{deaf.getsockname()[1]}"
        reasons = {
            make_conninfo(server, user="rulec_nobody", password="hunter2"): "Cannot reach PostgreSQL",
            f"postgresql://me:hunter2@{place}/db": "nothing answers",
            f"postgresql://me:hunter2%zz@{place}/db": "not of the form",
            f"postgres:/me:hunter2@{place}": "not of the form",
        }
        for url, reason in reasons.items():
            result = export("--to", "sql", "--dialect", "postgres", "--connect", url)
            assert (result.status, reason in result.err, "hunter2" in result.out + result.err) == (2, True, False)
            with pytest.raises(rulec.RulecError) as raised:
                rulec.export("rules.dsl", dialect="postgres", verify="rows.csv", connect=url)
            assert raised.value.__context__ is None


def test_a_mysql_password_is_in_no_error(export):
    place = "{host}:{port}".format(**settings_of(connection_for("mysql")))
    reasons = {
        f"mysql://rulec_nobody:hunter2@{place}/db": "password was refused",
        f"mysql://me:hunter2@{place}/db?ssl=true": "not of the form",
        f"mysql:/me:hunter2@{place}/db": "not of the form",
    }
    for url, reason in reasons.items():
        result = export("--to", "sql", "--dialect", "mysql", "--connect", url)
        assert (result.status, reason in result.err, "hunter2" in result.out + result.err) == (2, True, False)


_URL = "postgresql://me:hunter2@127.0.0.1/db"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--dialect", "postgres"], "Add --connect"),
        (["--connect", _URL], "--connect goes only with"),
        ([_URL], "takes one model"),
        (["--verify", _URL], "takes a data file"),
        (["--expression", "--proba"], "label alone"),
        (["-o", "rows.csv"], "would replace the input"),
        (["--verify", "penguins.csv"], "has no column 'age'"),
        (["--dialect", "duckdb"], "pip install duckdb"),
    ],
)
def test_bad_usage_is_explained(export, monkeypatch, options, message):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    result = export("--to", "sql", *options)
    assert (result.status, message in result.err, "hunter2" in result.err) == (2, True, False)
