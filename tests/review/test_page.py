import html
import json
import re
from itertools import pairwise

import pytest

import rulec
from rulec.errors import RulecError, RulecWarning
from rulec.review.edits import edits_between
from rulec.review.picture import picture
from rulec.review.turning import turning_cases
from tests.samples import ROOT

LENDING = (ROOT / "examples/lending.dsl").read_text()
INPUTS = """rulec 3
input x: number
input y: number
input day: date
input name: text
input grade: ordered "C", "B", "A"
input member: boolean
"""


def text_of(page):
    body = re.sub(r"<(script|style).*?</\1>", "", page, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", re.sub(r"</(td|th|dt|dd|div)>", " ", body))).split())


@pytest.mark.parametrize(
    ("test", "words"),
    [
        ("1 < x <= 25000.5", "x is more than 1 and at most 25,000.5"),
        ("x >= 12.5% or y != 3", "x is at least 12.5% or y is not 3"),
        ("not (x < 1 or day >= 2026-01-31)", "(x is at least 1 and day is before 2026-01-31)"),
        ("x = 1 and (y = 2 or member = false)", "x is 1 and (y is 2 or member is no)"),
        ('(name not in ("a", "b") or name is missing)', "name is neither a nor b (or is missing)"),
        ('grade <= "B" and not name contains "z"', "grade is B or below and name does not contain z"),
        ("not x - (y - 1) > y", "x \N{MINUS SIGN} (y \N{MINUS SIGN} 1) is at most y"),
        ("floor(x / 50) * 50 = 0", "(x rounded down to a multiple of 50) is 0"),
        ("min(x, round(y + 1, 2)) < 4", "the smaller of x and (y + 1, rounded to 2 decimal places) is less than 4"),
        ("(x + 1) ^ 2 > ceil(y)", "(x + 1) to the power of 2 is more than (y rounded up)"),
        ("(-2) ^ x > round(y, 0)", "(\N{MINUS SIGN}2) to the power of x is more than (y rounded to a whole number)"),
        ("(x ?? 0) > 1 and member", "(x, or 0 if that is missing) is more than 1 and member is yes"),
        ('upper(name) & "x" = "Ax"', "(name in capitals) followed by x is Ax"),
    ],
)
def test_conditions_are_in_plain_words(test, words):
    assert f" {words} hit " in text_of(rulec.loads(f'{INPUTS}if {test} then "hit"\notherwise "miss"').review())


def test_a_failing_test_shows_what_it_gets():
    text = text_of(rulec.loads(LENDING.replace("points = 520", "points = 521")).review())
    assert "1 of 7 tests fails" in text and "But gets points 520" in text


def test_the_picture_joins_each_step_to_what_it_reads():
    drawn = picture(rulec.loads(LENDING)._ir, str)
    boxes = {box["name"]: box for box in drawn["boxes"]}
    assert [boxes[name]["x"] for name in ("income", "burden", "points", "decision", "rate")] == sorted(
        {box["x"] for box in boxes.values()}
    )
    assert sum(line["to"] == "burden" for line in drawn["lines"]) == 4
    spans = sorted((box["x"], box["y"], box["y"] + box["height"]) for box in boxes.values())
    assert all(a[0] < b[0] or a[2] <= b[1] for a, b in pairwise(spans))


def test_rules_are_counted_and_no_row_gets_in():
    rules = 'predict risk: one of "low", "high"\nif x > {} and name != "q" then "high"\notherwise "low"'
    model, old = rulec.loads(rules.format(10)), rulec.loads(rules.format(20))
    data = {"x": ["17.7301", "98761", "3.1409", "7zebra"], "name": ["Quux"] * 4, "risk": ["high", "low", "low", "low"]}
    with pytest.warns(RulecWarning):
        page = model.review(data, old)
    assert not re.search("17.7301|98,?761|3.1409|zebra|Quux", page)
    text = text_of(page)
    assert "high 2 66.7% 50.0%" in text and "low 1 33.3% 100.0%" in text
    assert "1 got no decision" in text and "in 1 of the 4 cases" in text
    cases = re.compile("data-case='(.*?)'")
    assert cases.findall(page) == cases.findall(model.review(against=old)) != []


@pytest.mark.parametrize(
    "edits",
    [
        {"18 <= age": "21 <= age", "points < 560": "points < 580", '"DE", "AT",': '"DE",'},
        {"burden <= 0.35": "burden <= 0.34", "/ 365.25": "/ 400", '"NL"  #': '"BE"  #'},
        {"burden > 0.5": "burden >= 0.5"},
        {"from 600": "from 590", "    rule strong:": '    if age < 25 then "refer"\n    rule strong:'},
    ],
)
def test_each_change_has_a_case_whose_decision_turns_on_it(edits):
    def with_edits(chosen):
        text = LENDING
        for now, was in chosen:
            text = text.replace(now, was)
        return rulec.loads(text)

    def decision(model, row):
        return model.decide_all([row])["decision"][0]

    old, new = with_edits(edits.items()), with_edits(())
    found = edits_between(old._ir, new._ir)
    rows = [turn.row for turn in turning_cases(old._ir, new._ir, found).values()]
    assert len(rows) == len(found) and all(decision(old, row) != decision(new, row) for row in rows)
    for edit in edits.items():
        alone = with_edits([edit])
        assert any(decision(alone, row) != decision(new, row) for row in rows), edit


def test_a_change_is_not_credited_with_the_work_of_another():
    text = 'rulec 3 input x: number output fee = x * {} decide d: if x > {} then "a" otherwise "b"'
    old, new = rulec.loads(text.format(2, 5))._ir, rulec.loads(text.format(3, 9))._ir
    turns = turning_cases(old, new, edits_between(old, new)).values()
    assert [[name for name, *_ in turn.answers] for turn in turns] == [["fee"], ["d"]]


def test_the_words_that_changed_are_marked():
    page = rulec.loads(LENDING).review(against=rulec.loads(LENDING.replace("points >= 640", "points > 650")))
    assert re.findall("<mark>(.*?)</mark>", page) == ["more than", "650", "at least", "640"]


def test_a_name_is_explained_above_its_uses():
    steps = "output twice = x * 2 decide band: if twice > 4 then 1 otherwise 0 let more = band + 1 output z = more"
    text = text_of(rulec.loads(f"rulec 3 input x: number {steps}").review())
    assert text.index("twice result x") < text.index("twice is more than 4") < text.index("more band + 1")


def test_a_used_file_is_counted_on_the_rows_that_get_a_decision(tmp_path):
    (tmp_path / "size.dsl").write_text(
        'rulec 3 input n: number require sane: n < 100 decide size: if n > 10 then "big" otherwise "small"'
    )
    text = 'rulec 3 input x: number use "size.dsl" as s with n = x * 2 require up: x > 0 output o = s.size'
    text = text_of(rulec.loads(text, folder=tmp_path).review({"x": [-1, 1, 6, 7, 8, 50]}))
    assert "less than 100 1 16.7%" in text and "big 3 75.0%" in text and "small 1 25.0%" in text


def test_a_rule_put_among_unnamed_ones_is_one_change():
    old = 'if x < 1 then "a"\nif x < 5 then "b"\nif y = 2 then "b"\notherwise "c"'
    page = rulec.loads(old.replace("if x < 5", 'if y = 7 then "d"\nif x < 5')).review(against=rulec.loads(old))
    assert "1 change since" in text_of(page)
    (case,) = re.findall("data-case='(.*?)'", page)
    assert dict(json.loads(case))["y"] == 7


def test_a_change_that_turns_nothing_is_said_to():
    old = 'rule a: if x < 1 then "a"\nrule b: if x > 5 then "b"\notherwise "c"'
    new = 'rule b: if x > 5 then "b"\nrule a: if x < 1 then "a"\notherwise "c"'
    text = text_of(rulec.loads(new).review(against=rulec.loads(old)))
    assert "It is proved that every case gets the same answers" in text and "moved" in text


def test_a_neighbours_model_keeps_its_rows_out():
    data = {"x": [1.2345, 2.5, 7.0, 8.0], "who": ["Quux", "Quux", "Zork", "Zork"], "y": ["a", "a", "b", "b"]}
    model = rulec.learn(data, "y", model="knn", k=1)
    assert not re.search("<script|1.2345|Quux", model.review())
    with pytest.raises(RulecError, match="no rules to count"):
        model.review(data)


def test_a_used_neighbours_model_keeps_its_rows_out_of_either_version(tmp_path):
    rulec.learn({"who": ["Quux", "Zork"] * 2, "y": ["a", "b"] * 2}, "y", model="knn", k=1).save(tmp_path / "k.json")
    text = 'rulec 3 use "k.json" as k decide d: if k.y = "b" or length(who) > {} then 1 otherwise 0'
    uses, longer = (rulec.loads(text.format(each), folder=tmp_path) for each in (4, 5))
    plain = rulec.loads('rulec 3 input who: text decide d: if who = "me" then 1 otherwise 0')
    for page in (uses.review(against=plain), plain.review(against=uses), longer.review(against=uses)):
        assert not re.search("(?i)quux|zork", page)


def test_the_command_writes_the_page_and_spares_the_rules(rulec_command, tmp_path):
    assert rulec_command("review", "penguins-edited.dsl", "penguins.csv", "-o", "review.html").status == 0
    assert "344 cases in penguins.csv" in (tmp_path / "review.html").read_text("utf-8")
    assert rulec_command("review", "penguins-edited.dsl", "-o", "lending.dsl").status == 2
    assert (tmp_path / "lending.dsl").read_text() == LENDING
