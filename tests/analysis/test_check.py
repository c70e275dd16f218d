from itertools import combinations
from pathlib import Path
from random import Random

import pytest

from rulec.analysis.changes import changes
from rulec.analysis.check import check_rules
from rulec.analysis.equivalence import compare
from rulec.data.opening import open_source
from rulec.dsl.parser import parse_rules
from rulec.errors import RulecError


def found(text, columns=None, **options):
    """Each fault's code, with the text that it points at."""
    faults = check_rules(parse_rules(text), text, columns and open_source(columns), **options)
    return [(fault.code, text[slice(*fault.span)]) for fault in faults]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("if x > 5 and y = 1 and x < 3 then 1", [("contradiction", "x < 3")]),
        ("if 2020-01-01 < d < 2020-01-02 then 1", [("contradiction", "2020-01-01 < d < 2020-01-02")]),
        ("if 1 < x < 2 then 1", []),
        ("if x > 1.7976931348623157e308 then 1", [("contradiction", "x > 1.7976931348623157e308")]),
        ("if d > 9999-12-31 then 1", [("contradiction", "d > 9999-12-31")]),
        ('missing "-1" if x = -1 then 1', [("contradiction", "x = -1")]),
        ("if b != true and b != false then 1", [("contradiction", "b != false")]),
        ('input t: one of "a", "b" if t not in ("a", "b") then 1', []),
        ("if x > 5 and x > 3 then 1", [("redundant-condition", "x > 3")]),
        ("if x > 5 and y = 1 and x > 5 then 1", [("redundant-condition", "x > 5")]),
        ("if x > 5 or x > 7 and y = 1 then 1", [("redundant-condition", "x > 7 and y = 1")]),
        ("if x < 5 then 2 if x >= 5 and y = 1 then 1", []),
        ("if x > 5 then 0", [("no-effect", "if x > 5 then 0")]),
        ("keep rule a: if x > 5 then 0", []),
        ("keep rule a: if x > 5 then 1", [("keep-missing", "x > 5")]),
        ("keep rule a: if x > 5 and x is not missing then 1", []),
        ("keep rule a: if (x > 5 or x is missing) then 1", []),
        (
            "if y = 1 then 2 keep rule a: if x is missing then 1",
            [("keep-outvoted", "keep rule a: if x is missing then 1")],
        ),
        ("predict y: one of 0, 1 if x = 2 then 2", [("unknown-label", "2")]),
    ],
)
def test_faults_and_their_places(text, expected):
    assert found(text + " otherwise 0") == expected


def test_a_fault_is_shown_with_its_place_the_rules_at_fault_and_a_hint(rulec_command):
    text = "if x < 5 then 1\nif y = 1 then 2\nif x >= 5 then 3\nrule late: if x != 9 and z = 1 then 4\notherwise 0"
    Path("a.dsl").write_text(text)
    *fault, _, tally = rulec_command("check", "a.dsl").out.splitlines()
    assert tally == "a.dsl: 1 error, 0 warnings."
    assert fault[::3] == [
        "a.dsl:4:1: error[unreachable]: Rule late can never fire: r1 and r3 together decide all of its rows first.",
        "    hint: Move it above r1, or remove it.",
    ]


def test_misspellings_get_a_suggestion():
    text = (
        'predict y: one of "good", "bad" input job: one of "nurse", "cook" if job = "Nurse" then "bda" otherwise "good"'
    )
    assert [fault.hint.split("?")[0] for fault in check_rules(parse_rules(text), text)] == [
        "Did you mean 'nurse'",
        "Did you mean 'bad'",
    ]


def pigeonholes(holes):
    """The last rule is covered, since more pigeons than holes must share one, but no short search can show it."""
    pigeons = range(holes + 1)
    rules = [f"if p{a} = {hole} and p{b} = {hole} then 1" for a, b in combinations(pigeons, 2) for hole in range(holes)]
    places = ", ".join(map(str, range(holes)))
    return rules, "rule last: if " + " and ".join(f"p{each} in ({places})" for each in pigeons) + " then 2"


def test_a_hard_question_is_decided_or_said_to_be_undecided():
    for holes, code, verdict in ((3, "unreachable", "same"), (9, "undecided", "undecided")):
        rules, last = pigeonholes(holes)
        old, new = ("\n".join([*rules, *extra, "otherwise 0"]) for extra in ([], [last]))
        (fault,) = check_rules(parse_rules(new), new, budget=300_000)
        assert (fault.code, "last" in fault.rules) == (code, True)
        assert compare(parse_rules(old), parse_rules(new), budget=300_000)["verdict"] == verdict


@pytest.mark.parametrize(("last", "budget"), [("x = 1 and y = 1", 0), ("x = 1 and y = 1 and z > 0", 20_000)])
def test_hard_rules_do_not_hide_a_plain_fault_below_them(last, budget):
    rules, hard = pigeonholes(5)
    hard = [hard.replace("rule last: ", "")[: -len(" then 2")] + f" and w = {at} then 2" for at in range(12)]
    text = "\n".join(
        [*rules, *hard, "rule first: if x = 1 and y = 1 then 3", f"rule copy: if {last} then 4", "otherwise 0"]
    )
    faults = {fault.code: fault.rules for fault in check_rules(parse_rules(text), text, budget=budget)}
    assert faults["unreachable"] == ("copy", "first")
    assert "first" in faults["undecided"]


def test_a_long_list_is_checked_in_full():
    random = Random(0)
    tests = (
        [f"x{n} {random.choice('<>')} {random.randrange(3, 13)}" for n in random.sample(range(16), 6)]
        for _ in range(200)
    )
    rules = [f"if {' and '.join(each)} then {random.randrange(1, 27)}" for each in tests]
    assert found("\n".join([*rules, f"rule again: {rules[7]}", "otherwise 0"]))[-1][0] == "unreachable"
    assert found("\n".join([*rules, "otherwise 0"])) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("if agee > 1 or pay = 1 then 1", [("absent-column", "agee > 1"), ("absent-column", "pay = 1")]),
        ("input job: number if job > 1 then 1", [("wrong-type", "input job: number")]),
        ('if age = "old" then 1', [("wrong-type", 'age = "old"')]),
        ('if age = "20" then 1', []),
        ("if age > 90 then 1", [("never-fires", "if age > 90 then 1")]),
        ("if age > 9 and age < 5 then 1", [("contradiction", "age < 5")]),
        ("if age > 25 then 1 [counts {1: 2}]", []),
        ("if age > 35 then 1 [counts {1: 2}]", [("stale-facts", "if age > 35 then 1 [counts {1: 2}]")]),
        ("predict y: one of 0, 1 if age > 25 then 1 [counts {1: 1, 0: 1}]", []),
        (
            "predict y: one of 0, 1 if age > 25 then 1 [counts {1: 2}]",
            [("stale-facts", "if age > 25 then 1 [counts {1: 2}]")],
        ),
        ("predict y: number if age > 25 then 1 [rows 2]", []),
        ("predict y: number if age > 25 then 1 [rows 3]", [("stale-facts", "if age > 25 then 1 [rows 3]")]),
    ],
)
def test_faults_against_a_table(text, expected):
    assert found(text + " otherwise 0", {"age": [20, 30, 40], "job": ["a", "b", "a"], "y": [0, 0, 1]}) == expected


def edits(old, new):
    return [tuple(each.values()) for each in changes(parse_rules(old), parse_rules(new))]


def test_edits_are_listed_with_the_fewest_moves():
    a, b, c, d = (f"rule {name}: if {name} = 1 then 1 " for name in "abcd")
    assert edits(f"{a}{b}{c}{d}otherwise 0", f"{b}{c}{d}{a}otherwise 0") == [("moved", "a", 1, 4)]
    assert edits(f"{a}{b}otherwise 0", f'missing "-1" keep {b}{c}otherwise 2') == [
        ("changed", "missing", "none", '"-1"'),
        ("removed", "a", "if a = 1 then 1", None),
        ("changed", "b", "if b = 1 then 1", "keep if b = 1 then 1"),
        ("added", "c", None, "if c = 1 then 1"),
        ("changed", "otherwise", "0", "2"),
    ]


def test_a_rule_put_among_unnamed_ones_changes_none_of_them():
    assert edits("if x = 1 then 1 otherwise 0", "if y = 1 then 2 if x = 1 then 1 otherwise 0") == [
        ("added", "r1", None, "if y = 1 then 2"),
        ("renamed", "r2", "r1", "r2"),
    ]


def test_lists_that_read_or_answer_in_different_types():
    number, text = parse_rules("if x = 1 then 1 otherwise 0"), parse_rules('if x = "1" then 1 otherwise 0')
    assert compare(number, text) == {"verdict": "undecided", "reason": "x was a number, and is now text."}
    with pytest.raises(RulecError, match="labels like 0 and the other like false"):
        compare(number, parse_rules("otherwise false"))
    with pytest.raises(RulecError, match="predicts numbers"):
        compare(number, parse_rules("predict y: number otherwise 0"))
