"""`check` and `diff` on policies: they claim only what they proved, and show only rows that were run."""

import random
import re

import pytest
from hypothesis import settings

import rulec
from tests.random_policies import RandomPolicy

INPUTS = 'input x: number input y: number input t: timestamp input g: ordered "C", "B", "A"\n'
pytestmark = pytest.mark.filterwarnings("ignore::rulec.RulecWarning")


def faults(text, **options):
    return [each for each in rulec.loads(INPUTS + text).check(**options)["diagnostics"] if each["code"] != "unused"]


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("require r: x >= 18 decide a: if x < 10 then 1 otherwise 0", ["unreachable"]),
        ("require r: x >= 18 decide a: if x is missing then 1 otherwise 0", ["unreachable"]),
        ("require r: x > 1 or y > 1 decide a: if x < 0 then 1 otherwise 0", []),
        ("require r: x > 1 and x < 0 decide a: if y > 1 then 1 otherwise 0", ["impossible-requirement"]),
        ("require r: x > 1 require s: x < 0", ["impossible-requirement"]),
        ("require r: x * x < 0", ["impossible-requirement"]),
        ("require r: exp(x) < x", ["undecided"]),
        ("require r: x * 7 - y = 1234.5 and y / 3 = 11.5", []),
        ("require r: x > 2 * y", []),
        ('decide a: if g > "A" then 1 otherwise 0', ["contradiction"]),
        ('decide a: if g >= "B" then 1 if g = "A" then 2 otherwise 0', ["unreachable"]),
        ("decide a: if hour(t) >= 24 then 1 otherwise 0", ["unreachable"]),
        ("decide a: if x / y > 1 then 1 if x / y > 2 then 2 otherwise 0", ["unreachable"]),
        ('missing "-9" in x decide a: if y = -9 then 1 if x = -9 then 2 otherwise 0', ["contradiction"]),
        ('missing "0" let z = x - y decide a: if z = 0 then 1 otherwise 0', []),
        (
            'score s from 5: factor "f": if x > 1 then 2 otherwise 0 decide a: if s > 7 then 1 otherwise 0',
            ["unreachable"],
        ),
        ('decide a: otherwise "yes" decide b: if a = "yse" then 1 otherwise 0', ["unreachable", "unknown-value"]),
        ("decide a, b: if x > 1 then 1, 2 otherwise 1, 3", []),
        ("decide a, b: if x > 1 then 1, y otherwise 1, y", ["no-effect"]),
        ('collect c: if x > 1 then "a" if x > 2 then "a"', []),
        ("decide a: if x > y then 1 keep if x < y then 2 otherwise 2", []),
        ("decide a: if x > y then 1 keep if x + 1 > y then 2 otherwise 2", ["keep-outvoted"]),
    ],
)
def test_faults(text, codes):
    assert [each["code"] for each in faults(text)] == codes


def test_unused_names():
    report = rulec.loads("input x: number input incme: number list l = (1) let a = x decide b: otherwise x").check()
    assert [each["message"] for each in report["diagnostics"]] == [
        "The input incme is never used.",
        "The list l is never used.",
        "The `let` a is never used.",
    ]


def test_gaps_and_overlaps_come_with_rows_that_show_them():
    text = "require r: x > 0 and y > 0 decide a: if x / y > 2 then 1 if x > 100 then 2 otherwise 0"
    overlap, gap = faults(text, gaps=True, overlaps=True)
    model = rulec.loads(INPUTS + text)
    assert (gap["code"], model.decide(gap["row"])) == ("gap", {"a": 0, "problem": None})
    assert (overlap["code"], model.decide(overlap["row"])["a"]) == ("overlap", 1) and overlap["row"]["x"] > 100
    assert faults(text) == []


def test_a_gap_is_ruled_out_by_requirements_or_else_not_proved():
    assert faults("require r: x is not missing decide a: if x > 1 then 1 if x <= 1 then 2 otherwise 0", gaps=True) == []
    assert faults("require r: -9 < x < 9 decide a: if x * x >= 0 then 1 otherwise 0", gaps=True) == []
    (fault,) = faults("require r: -9 < x < 9 decide a: if exp(x) > x then 1 otherwise 0", gaps=True)
    assert fault["code"] == "undecided" and "not proved" in fault["message"] and "row" not in fault


def test_gaps_in_a_file_of_version_1():
    (gap,) = rulec.loads("if x > 1 then 1 if x <= 1 then 2 otherwise 0").check(gaps=True)["diagnostics"]
    assert gap["row"] == {"x": None}


OLD = "require r: x >= 0 let z = x / y decide a: if z > 1 and x < 50 then 1 otherwise 0 decide b: otherwise a * y"


@pytest.mark.parametrize(
    ("was", "now", "verdict"),
    [
        ("z > 1 and x < 50", "not (x >= 50 or x / y <= 1)", "same"),
        ("x < 50", "-5 < x < 50", "same"),
        ("x < 50", "x <= 50", "different"),
        ("x / y", "x / y * 2", "different"),
        ("x >= 0", "x > 0", "different"),
        ("require r", 'missing "3" in y require r', "different"),
        ("a * y", "y * a", "same"),
        ("z > 1", "z * 2 > 2", "undecided"),
    ],
)
def test_diff(was, now, verdict):
    old, new = (rulec.loads(INPUTS + text) for text in (OLD, OLD.replace(was, now)))
    report = old.diff(new)
    assert (report["verdict"], len(report["changes"])) == (verdict, 1)
    if verdict == "different":
        example = report["example"]
        for side, model in (("old", old), ("new", new)):
            (value,) = model.decide_all([example["row"]])[example[side]["output"]].tolist()
            assert (None if value != value else value) == example[side]["label"]
    assert verdict != "undecided" or "not proved" in report["reason"]


def test_what_is_claimed_of_drawn_files_holds_on_drawn_rows():
    verdicts, dead = set(), 0
    for seed in range(settings().max_examples // 4):
        drawn, draw = RandomPolicy(seed), random.Random(seed)
        model, rows = rulec.loads(drawn.text), drawn.rows(75)
        report = model.check(rows)
        for fault in report["diagnostics"]:
            if fault["code"] in ("unreachable", "contradiction"):
                lines = drawn.text.split("\n")
                del lines[fault["start"]["line"] - 1]
                # With the rule gone, a `collect` may be empty or a factor have another best, but no output changes.
                if not lines[fault["start"]["line"] - 2].startswith("collect"):
                    dead += 1
                    assert model.diff(rulec.loads("\n".join(lines)), rows)["data"]["flipped"] == 0
        sign = draw.choice([*re.finditer(" (<|>|or|and) ", drawn.text), None])
        swap = {"<": "<=", ">": ">=", "or": "and", "and": "or"}
        text = drawn.text[: sign.start(1)] + swap[sign[1]] + drawn.text[sign.end(1) :] if sign else drawn.text
        report = model.diff(rulec.loads(text), rows)
        verdicts.add(report["verdict"])
        assert report["verdict"] != "same" or report["data"]["flipped"] == 0
    assert dead and {"same", "different"} <= verdicts
