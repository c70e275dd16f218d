"""What Z3 is told of a policy is true of the engine, and what it settles stays settled."""

import math
import subprocess
import sys

import pytest

import rulec
from rulec.analysis.unknown_row import UnknownRow
from rulec.analysis.witnesses import Witnesses
from rulec.dsl.parser import parse_rules
from tests.analysis.smtlib import Evaluation, exact
from tests.random_policies import RandomPolicy
from tests.samples import ROOT

LENDING = (ROOT / "examples/lending.dsl").read_text("utf-8")
INPUTS = "rulec 3 input x: number input y: number input c: text input d: date input e: date input t: timestamp\n"
pytestmark = pytest.mark.filterwarnings("ignore::rulec.RulecWarning")


def assert_true_of_the_engine(policy, rows):
    """Every fact holds, and every term has the engine's value to the last bit."""
    unknown, witnesses = UnknownRow([policy], on_paper=False), Witnesses(policy)
    (run,), problem = unknown.runs, unknown.runs[0].problem
    for witness in (each for each in map(witnesses.run, rows) if not (each.problem or "").startswith("unreadable")):
        found = Evaluation(unknown, witness.values)
        assert (found.untrue, found.value(problem)) == ([], witness.problem)
        for name in run.values.keys() & witness.values.keys():
            assert found.value(run.values[name]) == exact(witness.values[name]), (name, witness.row)
        for name, fired in run.fired.items():
            assert [rule for rule, test in fired.items() if found.of(test)] == witness.held(name)


@pytest.mark.parametrize("seed", range(8))
def test_what_z3_is_told_of_drawn_files_is_true(seed):
    drawn = RandomPolicy(seed)
    assert_true_of_the_engine(parse_rules(drawn.text), drawn.rows(6))


def test_and_of_the_expressions_of_version_3():
    policy = parse_rules(
        INPUTS + "output a = round(x * y, 2) output b = ceil(x / 3) ?? log(y) output f = x ^ y + exp(x) "
        'output g = upper(c) & (if x > y then "\\\\u{41}" else "é") output h = years(d, e) + month(d) + weekday(t) '
        "output i = x + y in (0.3, 1) or not length(c) > 2 collect sum j: if x > 0 then y if y > 0 then 0.1 "
        "collect min k: if x > 0 then x if y > 0 then y otherwise 7 collect count n: if x > 0 then 1 otherwise 9"
    )
    witnesses = Witnesses(policy)
    rows = [{name: witnesses.value(name) for name in "xycdet"} for _ in range(20)]
    extremes = [(0.1, 0.2), (1e308, 1e308), (5e-324, 0.5), (13.4, 0.075), (None, -1.0)]
    assert_true_of_the_engine(policy, [*rows, *(rows[0] | {"x": x, "y": y} for x, y in extremes)])


def test_and_of_a_used_file(tmp_path):
    (tmp_path / "card.dsl").write_text(
        'rulec 3 input n: number input c: text missing "2" in n require low: n < 50 or n is missing '
        'decide r: if n > 1 and c != "a" then "no" [counts {"no": 3, "yes": 1}] otherwise "yes"',
        "utf-8",
    )
    text = 'use "card.dsl" as card with n = x / y require big: x > 0 output o = probability(card, "yes") * x'
    rows = [{"x": x, "y": y, "c": c} for x in (-3.0, 0.3, 4.0, 200.0) for y in (None, 0.1, 2.0) for c in "ab"]
    assert_true_of_the_engine(rulec.loads(f"{INPUTS}{text} output p = card.r", folder=tmp_path)._ir, rows)


@pytest.mark.parametrize(("was", "now"), [("> 0.5", "> 0.45"), ("> 0.5", ">= 0.5"), ("us >= 3", "us > 3")])
def test_an_edit_behind_arithmetic_is_shown_by_a_plain_row(was, now):
    old, new = rulec.loads(LENDING), rulec.loads(LENDING.replace(was, now))
    example = old.diff(new)["example"]
    assert old.decide(example["row"]) != new.decide(example["row"])
    assert example["text"].endswith(", and every other input is as in the test long_standing_customer")
    assert example["text"].count(" = ") <= 3 and example == old.diff(new)["example"]
    assert all(value % 1 == 0 for value in example["row"].values() if isinstance(value, float))


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("output o = x + y > 1", "output o = not y + x <= 1", "same"),
        ("output o = x ?? 0", "output o = (if x is missing then 0 else x)", "same"),
        ("output o = month(d) > 11", "output o = month(d) = 12", "same"),
        ("output o = years(d, e) >= 18", "output o = years(d, e) > 17", "same"),
        ("output o = years(d, e) >= 18", "output o = e - d >= 6575", "different"),
        ("collect sum n: if x > 1 then 2 if y > 1 then 3", "collect sum n: if y > 1 then 3 if x > 1 then 2", "same"),
        ('collect f: if x > 1 then "a" if x < 0 then "b"', 'collect f: if x < 0 then "b" if x > 1 then "a"', "same"),
        ('output o = c starts with "ab" and c contains "a"', 'output o = c starts with "ab"', "same"),
        ('output o = lower(c) ends with "@a.example"', 'output o = lower(c) ends with "@b.example"', "different"),
        ("output o = x * 7 - y = 1234.5 and y = 3", "output o = x * 7 - y = 1234.5 and y = 4", "different"),
        ("output o = x ^ 1.5 > 1000", "output o = x ^ 1.5 > 1001", "different"),
    ],
)
def test_verdicts(old, new, verdict):
    assert rulec.loads(INPUTS + old).diff(rulec.loads(INPUTS + new))["verdict"] == verdict


def test_a_score_that_no_row_gets_is_no_threshold():
    assert rulec.loads(LENDING).diff(rulec.loads(LENDING.replace("points < 560", "points < 557")))["verdict"] == "same"


@pytest.mark.parametrize(
    ("old", "new", "x"), [("x > 5", "x * 2 > 10", math.nextafter(5, 6)), ("x > 0", "x * 2 > 0", 1e308)]
)
def test_what_is_equal_only_on_paper_is_not_called_the_same(old, new, x):
    old, new = (rulec.loads(f"{INPUTS}decide a: if {test} then 1 otherwise 0") for test in (old, new))
    report = old.diff(new)
    assert old.decide({"x": x}) != new.decide({"x": x})
    assert report["verdict"] == "undecided" and report["reason"].startswith("On paper")


def test_a_used_file_may_be_rewritten(tmp_path):
    models = []
    for test in ("x > 60", "x > 60 or x > 70"):
        (tmp_path / "card.dsl").write_text(f"rulec 3 input x: number decide r: if {test} then 1 otherwise 2", "utf-8")
        models.append(rulec.loads(f'{INPUTS}use "card.dsl" as card with x = x / y output o = card.r', folder=tmp_path))
    report = models[0].diff(models[1])
    assert (report["verdict"], len(report["changes"])) == ("same", 1)


def test_check_finds_a_rule_that_arithmetic_rules_out():
    text = "require r: x > 0 and y > 0 decide a: if x / y < 0 then 1 if x * 3 = y + 0.25 then 2 otherwise 0"
    faults = (each for each in rulec.loads(INPUTS + text).check()["diagnostics"] if each["code"] != "unused")
    assert [(each["code"], each["rules"]) for each in faults] == [("unreachable", ["r1"])]


def test_z3_is_not_loaded_where_it_is_not_needed():
    code = "import sys, rulec; m = rulec.load('examples/lending.dsl'); m.check(); m.diff(m)"
    code += "; sys.exit('z3' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=False).returncode == 0
