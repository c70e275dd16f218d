"""The commands that read a table, on a file that uses another."""

import json
from pathlib import Path

import pytest

from tests.backends.test_expressions import CALLER, CARD


@pytest.fixture
def command(rulec_command):
    Path("models").mkdir()
    Path("models/card.dsl").write_text(CARD)
    Path("p.dsl").write_text(CALLER)
    return rulec_command


def test_check_blames_the_use_line_for_a_column_that_only_the_used_model_reads(command):
    Path("rows.csv").write_text("applicant.age,other\n30,a\n")
    (fault,) = json.loads(command("check", "p.dsl", "rows.csv", "--json").out)["diagnostics"]
    assert (fault["code"], fault["start"]["line"]) == ("absent-column", 3)


def test_predict_says_where_to_find_a_used_model_s_problem(command):
    Path("rows.csv").write_text("applicant.age,grade\n3,a\n")
    _, out, err = command("predict", "p.dsl", "rows.csv", "--explain")
    assert "card.adult" in out and "got no decision. --explain names it" in err


def test_cases_are_read_as_predict_reads_them(command):
    Path("p.dsl").write_text("""rulec 3 input grade: text input t: timestamp input u: timestamp missing "b" in grade
        use "models/card.dsl" as card with age = 30 output risk.points = card.points output gap = (t - u) * 24
        output due.by = 2025-01-31 test wrong: given grade = "a" expect due.by = 2025-02-01""")
    Path("rows.csv").write_text("grade,t,u,risk.points,gap\nb,2025-01-01T12:00Z,2025-01-01T12:00+06:00,560,6\n")
    out = command("test", "p.dsl", "--cases", "rows.csv").out
    assert "FAILED wrong\n    due.by: expected 2025-02-01, got 2025-01-31\n" in out
    assert "1 test passed, 1 failed" in out


@pytest.mark.parametrize(
    "arguments",
    [
        ("show", "p.dsl"),
        ("export", "p.dsl", "--to", "python"),
        ("export", "p.dsl", "--to", "table", "--force"),
        ("predict", "p.dsl", "rows.csv"),
        ("report", "p.dsl", "rows.csv"),
        ("review", "p.dsl"),
    ],
)
def test_no_output_replaces_a_used_file(command, arguments):
    used = Path("models/card.txt")
    Path("p.dsl").write_text(CALLER.replace("card.dsl", "card.txt"))
    Path("rows.csv").write_text("applicant.age,grade\n30,a\n")
    # With rulec's digest, a file may be replaced by a model or by code, and with none, by a table or a page.
    if arguments[0] in ("show", "export"):
        command("show", "models/card.dsl", "-o", used)
    else:
        used.write_text(CARD)
    before = used.read_bytes()
    status, _, error = command(*arguments, "-o", used)
    assert (status, used.read_bytes()) == (2, before)
    assert "would replace the input" in error


def test_a_teacher_s_used_file_is_not_replaced(command):
    Path("rows.csv").write_text("applicant.age,grade\n30,a\n")
    result = command("learn", "rows.csv", "--teacher", "p.dsl", "-o", "models/card.dsl", "--force")
    assert "The teacher is a rule file" in result.err and Path("models/card.dsl").read_text() == CARD


def test_an_expression_for_duckdb_names_a_used_list_once(command):
    rules = "".join(f'if z < {at} then "y" [probability {{"y": 0.{99 - at}}}]\n' for at in range(40))
    Path("list.dsl").write_text(f'predict c: one of "n", "y" input x: number let z = x * 2 {rules} otherwise "n"')
    Path("p.dsl").write_text("""rulec 3 input x: number use "list.dsl" as m
        decide d: if round(probability(m, "y") * x, 2) > 9 then 1 otherwise 2""")
    Path("rows.csv").write_text("x\n3\n30\n")
    out = command("export", "p.dsl", "--to", "sql", "--dialect", "duckdb", "--expression", "--verify", "rows.csv").out
    assert out.count("-- rule r40") == 1
