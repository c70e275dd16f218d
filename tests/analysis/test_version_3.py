"""`check` and `diff` on paths, outputs, the kinds of `collect` and used files."""

import pytest

import rulec

INPUTS = "rulec 3 input x: number input loan.amount: number input c: text\n"
CARD = "rulec 3 input x: number require adult: x >= 18 decide risk: if x > 60.5 then 1 otherwise 2"
USE = 'use "card.dsl" as card '


@pytest.fixture
def load(tmp_path):
    def loaded(text, card=CARD):
        (tmp_path / "card.dsl").write_text(card, "utf-8")
        return rulec.loads(INPUTS + text, folder=tmp_path)

    return loaded


def decided(model, row):
    try:
        return model.decide(row)
    except rulec.NoDecision as error:
        return error.problems[0]


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ('let t = (if x > 1 then "?" else c) decide a: if t = "?" then 1 otherwise 0', []),
        ('decide t: if x > 1 then "" otherwise "b" decide a: if t = "" then 1 otherwise 0', []),
        ('score s from 0.1: factor "f": if x > 1 then 0.2 otherwise 1 decide a: if s <= 0.3 then 1 otherwise 0', []),
        ('decide t: if x > 1 then "a" otherwise c decide a: if t = "b" then 1 otherwise 0', []),
        ("decide t: if x > 1 then 1 otherwise missing decide a: if t is missing then 1 otherwise 0", []),
        ("let big = x > 1 decide a: if big then 1 if not big then 2 if big is missing then 3 otherwise 0", []),
        ("collect sum fee: if x > 1 then 5 if x > 2 then 5 otherwise 5", []),
        ("collect count n: if loan.amount > 2 and loan.amount < 1 then 1", ["contradiction"]),
        ("collect all k.a, k.b: if x > 1 and x > 0 then c, x otherwise missing, 1", ["redundant-condition"]),
        ("decide a.b: if loan.amount > 1 then 1 if loan.amount > 2 then 2 otherwise 0", ["unreachable"]),
        (USE + "decide a: if card.risk = 1 then 1 otherwise 0", []),
        (USE + "require r: loan.amount * 2 > 1 output o = card.risk", []),
    ],
)
def test_faults(load, text, codes):
    assert [each["code"] for each in load(text).check()["diagnostics"] if each["code"] != "unused"] == codes


def test_a_gap_is_shown_by_a_row_that_the_used_file_decides(load):
    model = load(USE + "decide a: if x > 30 then card.risk otherwise 0")
    (gap,) = (each for each in model.check(gaps=True)["diagnostics"] if each["code"] == "gap")
    assert model.decide(gap["row"]) == {"a": 0}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("let z = x * 2 output o = z", "output z = x * 2 output o = z"),
        ('missing "none yet" output o = x', "output o = x"),
        ('missing "none yet" decide a: if x > 1 then 1 otherwise 0', "decide a: if x > 1 then 1 otherwise 0"),
        ('output o = c decide a: if c = "DE" then 1 otherwise 1', "output o = c decide a: otherwise 1"),
        (
            'let t = (if x > 1 then "?" else "a") decide a: if t = "?" then 1 otherwise 0',
            'let t = (if x > 1 then "?" else "a") decide a: otherwise 0',
        ),
        (
            'input e: exact text decide a: if e = "DE" then 1 otherwise 0',
            'input e: text decide a: if e = "DE" then 1 otherwise 0',
        ),
        ("collect sum n: if x > 1 then 2 if x > 2 then 3", "collect max n: if x > 1 then 2 if x > 2 then 3"),
        ("collect sum n: if x > 1 then 2", "collect sum n: if x > 1 then 2 otherwise 0"),
        ("collect all n: if x > 1 then 2 if x > 2 then 3", "collect all n: if x > 2 then 3 if x > 1 then 2"),
        (USE + "require r: x > 20 output o = card.risk", "require r: x > 20 " + USE + "output o = card.risk"),
        (USE + "output o = card.risk", USE + "with x = loan.amount output o = card.risk"),
    ],
)
def test_a_difference_comes_with_a_row_that_shows_it(load, old, new):
    old, new = load(old), load(new)
    report = old.diff(new)
    assert report["verdict"] == "different"
    assert decided(old, report["example"]["row"]) != decided(new, report["example"]["row"])


@pytest.mark.parametrize(("was", "now"), [("60.5", "60.75"), (">= 18", "> 18"), ("then 1", "then 3")])
def test_a_change_inside_a_used_file_is_a_change(load, was, now):
    old, new = (load(USE + "output o = card.risk", card) for card in (CARD, CARD.replace(was, now)))
    report = old.diff(new)
    assert (report["verdict"], [each["name"] for each in report["changes"]]) == ("different", ["use card"])
    assert decided(old, report["example"]["row"]) != decided(new, report["example"]["row"])


def test_a_path_is_shown_as_it_is_written(load):
    old, new = (load(f"output o = loan.amount * 2 > {limit}") for limit in (100, 110))
    assert old.diff(new)["example"]["text"].startswith("loan.amount = 5")


def test_paths_stay_paths_in_a_file_and_in_its_diff(load):
    rules = 'rank "y" decide a.b: if loan.amount > 1 then "y" otherwise "n"'
    stated = 'predict a.b: one of "n", "y" value loan.amount monotone loan.amount up'
    new = load(f'{stated} {rules} test t: given loan.amount = 2 expect a.b = "y"')
    changes = load(rules).diff(new)["changes"]
    assert [each["name"] for each in changes] == ["predict", "value", "monotone", "test t"]
    assert "`" not in f"{changes}{new}"
