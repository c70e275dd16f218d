"""`diff` lists every edit, and exits 1 for those that change what a row is told."""

import json
from pathlib import Path

import pytest

AGE = 'factor "Age": if age < 25 then 0 otherwise 20\n'
DEBT = 'factor "Debt": if debt > 5 then 0 otherwise 20\n'
JOB = 'factor "Job": if job = "none" then 0 otherwise 7\n'
TEST = 'test young: given age = 20, debt = 1, job = "none" expect points = 120\n'
HEAD = 'input age: number\ninput debt: number\ninput job: one of "none", "some"\n'
CARD = f"{HEAD}score points from 100:\n{AGE}{DEBT}{JOB}{TEST}"


@pytest.fixture
def diff(rulec_command):
    def command(old, new, *more, text=CARD):
        Path("old.dsl").write_text(text)
        Path("new.dsl").write_text(text.replace(old, new))
        Path("rows.csv").write_text("age,debt,job\n20,9,some\n20,1,some\n40,9,some\n")
        return rulec_command("diff", "old.dsl", "new.dsl", *more)

    return command


def changes(result):
    return [(each["change"], each["name"]) for each in json.loads(result.out)["changes"]]


@pytest.mark.parametrize(
    ("old", "new", "reasons", "rows"),
    [
        ('"Age"', '"Youth"', ("Age", "Youth"), 2),
        ('"Age"', '"A youth"', ("Age", "A youth"), 2),
        (AGE + DEBT, DEBT + AGE, ("Age", "Debt"), 1),
        (AGE + DEBT, AGE.replace("Age", "Debt") + DEBT.replace("Debt", "Age"), None, 3),
    ],
)
def test_other_reasons_are_a_difference(diff, old, new, reasons, rows):
    result = diff(old, new, "--json")
    report = json.loads(result.out)
    assert (result.status, report["verdict"], bool(report["changes"])) == (1, "different", True)
    assert tuple(report["example"][side]["label"] for side in ("old", "new")) == reasons or reasons is None
    result = diff(old, new, "rows.csv")
    assert (result.status, f"other reasons to {rows} of 3 rows" in result.out) == (1, True)


def test_a_title_that_no_row_of_the_table_is_given(diff):
    result = diff('"Job"', '"Work"', "rows.csv")
    assert (result.status, '= "Work"' in result.out) == (0, True)


@pytest.mark.parametrize(
    ("old", "new", "listed"),
    [
        (TEST, "", [("removed", "test young")]),
        (TEST, TEST + TEST.replace("young", "other"), [("added", "test other")]),
        ("= 120", "= 121", [("changed", "test young")]),
        ("age = 20, debt = 1", "debt = 1, age = 20", []),
        ('"none", "some"', '"some", "none"', []),
        (DEBT + JOB, JOB + DEBT, [("moved", "points.Job")]),
    ],
)
def test_edits_that_change_no_answer_are_listed(diff, old, new, listed):
    result = diff(old, new, "--json")
    assert (result.status, changes(result)) == (0, listed)


@pytest.mark.parametrize(
    ("text", "old", "new", "listed"),
    [
        (CARD, '"some"', '"some", "much"', ("changed", "input job")),
        (
            'predict y: one of "a", "b" if x > 1 then "a" otherwise "b"',
            "predict y",
            "predict z",
            ("changed", "predict"),
        ),
        ('predict y: one of "a", "b" if x > 1 then "a" otherwise "b"', '"a", "b"', '"b", "a"', ("changed", "predict")),
        (
            'input x: number\nrequire a: x > 0\nrequire b: x > 1\ndecide y: if x > 2 then "a" otherwise "b"',
            "require a: x > 0\nrequire b: x > 1",
            "require b: x > 1\nrequire a: x > 0",
            ("moved", "require b"),
        ),
    ],
)
def test_declarations_and_orders(diff, text, old, new, listed):
    assert changes(diff(old, new, "--json", text=text)) == [listed]


def test_an_output_s_path_is_shown_as_it_is_written(diff):
    out = diff("* 2", "* 3", text="rulec 3 input debt: number output a.b = debt * 2 output c = 1").out
    assert "old: a.b = " in out and "`" not in out
