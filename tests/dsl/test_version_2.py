"""The syntax of version 2: what it means, how it is printed, and its mistakes."""

import pickle
import re

import pytest

import rulec
from rulec.dsl.errors import FaultyFile
from rulec.dsl.parser import parse_rules
from rulec.dsl.round_trip import round_trip_text
from tests.dsl.test_mistakes import assert_points_at, complaint
from tests.samples import ROOT

INPUTS = 'input x: number input t: text input g: ordered "C", "B" input d: date '
LENDING = (ROOT / "examples" / "lending.dsl").read_text(encoding="utf-8")


def formatted(text):
    once = round_trip_text(parse_rules(text), like=text)
    assert round_trip_text(parse_rules(once), like=once) == once
    return once


def test_the_example_is_tidy_and_keeps_its_fingerprint():
    assert formatted(LENDING) == LENDING
    assert (
        rulec.loads(LENDING).fingerprint
        == rulec.loads(LENDING.replace("# Gross", "# Net")).fingerprint
        == "88cca0fb8995dece"
    )
    assert rulec.loads(LENDING.replace("/ 12", "/ 13")).fingerprint != "88cca0fb8995dece"


@pytest.mark.parametrize(
    ("expression", "printed", "value"),
    [
        ("x-1", "x - 1", 6),
        ("x -1 -2", "x - 1 - 2", 4),
        ("x - (1 - 2)", "x - (1 - 2)", 8),
        ("((x)) + (2 * -x)", "x + 2 * -x", -7),
        ("- -x - -(1)", "-(-x) - -1", 8),
        ("x / 2", "x / 2", 3.5),
        ("x / (x - 7)", "x / (x - 7)", None),
        ("MIN(1e308 * x, 1)", "min(1e+308 * x, 1)", None),
        ("round(-2.5 + 0 * x, 0)", "round(-2.5 + 0 * x, 0)", -3),
        ("d - 2024-01-01T12:00", "d - 2024-01-01T12:00", 6.5),
        ("weekday(d) + month(d)", "weekday(d) + month(d)", 2),
    ],
)
def test_expressions(expression, printed, value):
    model = rulec.loads(f"{INPUTS} decide y: otherwise {expression}")
    assert f"otherwise {printed}\n" in str(model)
    assert model.decide({"x": 7, "d": "2024-01-08"}) == {"y": value}


def test_the_types_of_outputs():
    model = rulec.loads(f"{INPUTS} decide a, b, c, e: if x > 0 then 1, 1, 1, -x * 0 otherwise missing, 2.5, 1 + 1, 0")
    assert repr(model.decide({"x": 1})) == "{'a': 1, 'b': 1.0, 'c': 1.0, 'e': 0.0}"
    assert [column.dtype.kind for column in model.decide_all({"x": [1]}).values()] == ["O", "f", "f", "f"]


def test_no_new_word_is_reserved():
    words = [
        "score",
        "let",
        "list",
        "test",
        "given",
        "expect",
        "from",
        "contains",
        "starts",
        "min",
        "missing",
        "problem",
    ]
    inputs, total = "".join(f"input {word}: number " for word in words), " + ".join(words)
    model = rulec.loads(f"{inputs} decide decide, factor: if missing > 0 then {total}, `missing` otherwise missing, 0")
    assert model.decide(dict.fromkeys(words, 2)) == {"decide": 24, "factor": 2}
    assert rulec.loads(str(model)) == model
    assert rulec.loads(f"if {' and '.join(f'{word} > 1' for word in words)} then 1 otherwise 0").kind == "rules"


@pytest.mark.parametrize(
    "text",
    [
        "otherwise 1",
        "rulec 1 if a > 1 then 1 otherwise 0",
        'rulec 2 predict y: one of 0, 1 input g: ordered "C", "B" if g > "C" then 1 otherwise 0',
        "input a: number input b: number if a != b then 1 otherwise 0",
        'score s from 0: factor "f": otherwise 1 if s > 0 then 1 otherwise 0',
        "input a: number if a > 1 then missing otherwise 0",
    ],
)
def test_every_rule_file_is_of_one_kind_and_keeps_its_version(text):
    model = rulec.loads(text)
    assert (model.kind, str(model)[6], rulec.loads(str(model))) == ("rules", "1" if "rulec 1" in text else "2", model)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("let a = §y", "Unknown name y"),
        ("monotone §y up rank 1 otherwise 1", "Unknown name y"),
        ("monotone §t up rank 1 otherwise 1", "has no order"),
        ("monotone x §rises", "Expected `up`, `down`"),
        ("§monotone x up otherwise 1", "about a probability"),
        ("monotone x up §monotone x down rank 1 otherwise 1", "already has a `monotone` line"),
        ("input income: number let a = §incme", "Did you mean 'income'?"),
        ("let a = §b let b = 1", "used before it is defined"),
        ("let a = §a + 1", "used before it is defined"),
        ("let §x = 1", "declared twice"),
        ("let a = 1 list §a = (1)", "defined twice"),
        ("let a = x + §t", "`+` needs a number, but this is text"),
        ("let a = §d + 1", "distance in days"),
        ("let a = hour(§d)", "needs a timestamp"),
        ("let a = §rnd(x, 1)", "Did you mean 'round'?"),
        ("let a = §round(x, 16)", "from 0 to 15"),
        ("let a = §min(x)", "two or more"),
        ("let a = §2024-1-5", "Arithmetic needs spaces"),
        ('require r: g > §"A"', "not among the ordered values"),
        ('require r: §"B" < g < "C"', "lower end first"),
        ("require r: §x = t", "compared with text"),
        ("require r: §t < t", "has no order"),
        ('input h: ordered "B", "C" require r: §g < h', "list the same values"),
        ('require r: §x contains "1"', "needs text"),
        ("require r: t in §codes", "Unknown list"),
        ("list l = (1) require r: §t in l", "declared as text"),
        ("require r: x > 1 require §r: x > 2", "already called r"),
        ("require r: x > 1 let §problem = 1", "`problem` is an output"),
        ('input h: ordered "a", §"a" otherwise 1', "listed twice"),
        ('let a = 1 missing "1" in §a', "inputs only"),
        ("decide a, b: otherwise §1", "Expected 2 results"),
        ("decide a: otherwise §1,500", "thousands separators"),
        ("decide a: if x > 1 then 1 otherwise §t", "of one type"),
        ("decide §a: otherwise missing", "always missing"),
        ("decide a: if x > 1 then 1§ let b = 1", "`otherwise"),
        ("decide a: otherwise 1 §if x > 1 then 1 otherwise 2", "in no list"),
        ("decide a: otherwise 1 decide b: otherwise 1 [§accuracy 1]", "Facts go only"),
        ('§predict y: one of "a" decide b: otherwise x', "b gives a number"),
        ("§score s from 0: let a = 1", "Expected a factor"),
        ('score s from 0: factor "f": otherwise §x', "as a number"),
        ('score s from 0 §[odds 1 of "a" at 0, doubled by 1]: factor "f": otherwise 1', "two classes"),
        ('collect c: if x > 1 then "a" input y: text §otherwise 1', "needs a heading"),
        ('collect c: if x > 1 then §"a;b"', "no `;`"),
        ('collect c: if x > 1 then "a" §otherwise "b"', "no `otherwise`"),
        ('collect c: if x > 1 then "a" let a = §c', "nothing can test"),
        ("let a = 1 test k: given §a = 1 expect a = 1", "goes after `expect`"),
        ('let a = 1 test k: given x = §"1" expect a = 1', "declared as a number"),
        ('require adult: x > 1 test k: expect problem = §"adlt"', "Did you mean 'adult'?"),
    ],
)
def test_mistakes(text, message):
    assert_points_at(INPUTS + text, message)
    assert complaint(INPUTS + text.replace("§", "")).count("a.dsl:") == 1


def test_the_header_decides_what_is_allowed():
    assert_points_at("rulec 1 §let a = 1", "`let` is part of version 2")
    assert_points_at("rulec 2 if §x > 1 then 1 otherwise 0", "declare it with `input`")
    assert_points_at("rulec 1 if §age (years) > 1 then 1 otherwise 0", "A name with brackets goes in backticks")
    assert_points_at("if a != §b then 1 otherwise 0", "If it is a column, declare it with `input` under `rulec 2`")


def test_every_mistake_is_reported_and_none_that_only_follows():
    text = """rulec 2
        input age: numbr
        input income: number
        let half = incme / 2
        decide band:
            if age > 1 and half > 1 then "a"
            if income == 1 then "b"
            if income > 01 then "c"
            if income contains "1" then "d"
            otherwise "e"
        decide more: if band = "a" then 1 otherwise 0"""
    with pytest.raises(FaultyFile) as caught:
        parse_rules(text)
    assert [text[slice(*error.span)] for error in caught.value.errors] == ["numbr", "incme", "==", "01", "income"]
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("let a = x" + " + x" * 101, "at most 100 operations deep"),
        ("let a = " + "abs(" * 100_000, "at most 100 deep"),
        ("let a = " + "- " * 100_000, "at most 100 deep"),
        ("".join(f"let a{at} = 1 " for at in range(10_001)), "at most 10,000 statements"),
        ("\nlet a = ?" * 1000, "beyond 50 mistakes"),
    ],
    ids=["sum", "calls", "signs", "statements", "mistakes"],
)
def test_limits(text, message):
    assert message in complaint(INPUTS + text)


def test_a_long_number_keeps_its_digits():
    text = formatted("if id in (1234567890123456789, 1234567890123456788) or id > 9007199254740993 then 1 otherwise 0")
    assert "id in (1234567890123456789, 1234567890123456788)\n    or id > 9007199254740993\n" in text
    hints = [each["hint"] for each in rulec.loads(text).check()["diagnostics"] if each["code"] == "long-number"]
    assert len(hints) == 2 and 'write "1234567890123456789"' in hints[0]


def test_comments_stay_beside_their_values():
    text = """rulec 1

input c: one of
    "a",  # first
    # the rest
    "b", "c"

# Why.
rule r1:
    if c in (
        "a", "b",  # since 2020
        "c"  # since 2024
    )
    then 1

otherwise 0
"""
    assert formatted(text) == text
    assert formatted(text.replace('"c"  # since 2024\n    )\n    then 1', '"c")  # since 2024\n then 1')) == text
    assert "# since 2024" in rulec.export(rulec.loads(text), to="python")


@pytest.mark.parametrize("line", ["require x > 1", "require 18 <= x"])
def test_a_requirement_with_no_name_is_shown_one(line):
    with pytest.raises(FaultyFile, match="3:1: Expected a name before the test"):
        parse_rules(f"rulec 2\ninput x: number\n{line}\notherwise 0")


def test_an_unfinished_line_is_blamed_and_not_the_next():
    with pytest.raises(FaultyFile) as caught:
        parse_rules("rulec 2\ninput x: number\nlet a = x +\nlet b = x *\nlet c = x\ndecide d: otherwise c")
    assert re.findall(r":(\d):\d+: (.{26})", str(caught.value)) == [
        ("3", "Expected a value after `+`"),
        ("4", "Expected a value after `*`"),
    ]


def test_an_expected_cell_that_cannot_be_read_is_no_pass():
    model = rulec.loads("rulec 2 input x: number decide k: if x > 1 then 1 otherwise missing")
    with pytest.warns(rulec.RulecWarning), pytest.raises(rulec.RulecError, match=r"expected 'k' on row 1 .* 'TBD'"):
        model.test({"x": [0], "k": ["TBD"]})


def test_a_result_too_long_for_a_float_gets_a_warning():
    model = rulec.loads("rulec 2 input x: number decide k: if x + 1 > 2 then 1234567890123456789 otherwise 7")
    assert [each["code"] for each in model.check()["diagnostics"]] == ["long-number"]
