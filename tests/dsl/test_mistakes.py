import random
import re
from pathlib import Path

import pytest
from hypothesis import settings

from rulec.dsl import predicates
from rulec.dsl.parser import parse_rules
from rulec.dsl.printer import print_rules
from rulec.errors import RulecError


def complaint(text):
    with pytest.raises(RulecError) as caught:
        parse_rules(text, "a.dsl")
    return str(caught.value)


def assert_points_at(marked, message):
    """`marked` is one line, with a § just before the place that the error must name."""
    first_line = complaint(marked.replace("§", "")).splitlines()[0]
    assert first_line.startswith(f"a.dsl:1:{marked.index('§') + 1}: ")
    assert message in first_line


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_mistake_shows_its_place(end):
    assert complaint(f"rulec 1{end}{end}\tif 年齢 == 3 then 1{end}otherwise 0") == (
        "a.dsl:3:8: Expected `=` in place of `==`.\n     if 年齢 == 3 then 1\n             ^^"
    )


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("x §<> 3", "`!=` in place of `<>`"),
        ("x §=> 3", "`>=` in place of `=>`"),
        ("x = §'a'", "double quotes"),
        ("x = §\u201ca\u201d", "straight"),
        ("x = §clerk", 'double quotes: "clerk"'),
        ('x = §"a', "no closing quote"),
        ('x = "a§\\q"', "Unknown escape"),
        ('x = §"\\ud800"', "half of a character"),
        ("capital §gain > 3", "backticks: `capital gain`"),
        ('"age" > §3', "backticks, not in quotes"),
        ("2§nd > 3", "starts with a digit"),
        ("§`` > 3", "Expected a name"),
        ("x > §1,000", "without separators"),
        ("x in (1,§000)", "no thousands separators"),
        ("zip = §01234", 'write "01234"'),
        ("x§% > 5", "only as a value"),
        ("x > §$5", "currency sign"),
        ("x > §1e999", "too large"),
        ("x > §25/12/2026", "year-month-day"),
        ("x > §2021-02-29", "not a day in the calendar"),
        ("§60 >= x > 3", "Write: 3 < x <= 60"),
        ("§60 < x < 3", "lower end first"),
        ("§1 < x > 3", "on both sides"),
        ("1 < x < §2020-01-01", "of one type"),
        ('x < §"a"', "text, which has no order"),
        ('x in (1, §"a")', "Expected a number, like 1, but this is text"),
        ('x > 1 and §x = "a"', "x was first compared with a number"),
        ("x in §[1]", "round brackets"),
        ("x is §null", "`is missing`"),
        ("x > 1 §&& y > 1", "Write `and`"),
        ("x > 1 §adn y > 1", "Did you mean 'and'?"),
        ("§member and x > 1", "member = true"),
        ("(x > 1 §", "Expected `)`"),
    ],
)
def test_mistakes_in_a_test(test, message):
    assert_points_at(f"if {test}{'' if test.endswith('§') else ' '}then 1 otherwise 0", message)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("§", "`otherwise"),
        ("if x > 1 then 1§", "`otherwise"),
        ("if x >§", "the file ends here"),
        ('if x > 1 §"a" otherwise "b"', "Is `then` missing"),
        ("if x > 1 then 1 §else 0", "Write `otherwise`"),
        ("otherwise 0 §if x > 1 then 1", "Nothing may follow"),
        ("rulec §4 @ new syntax", "Upgrade rulec"),
        ("rulec §0 otherwise 0", "version of the language"),
        ("input x: text §rulec 1 otherwise 0", "must come first"),
        ("input x: §numbr", "Did you mean 'number'?"),
        ("input x: text input §x: text otherwise 0", "declared twice"),
        ("input x: text if §x > 1 then 1 otherwise 0", "x is declared as text"),
        ("rule a: if x > 1 then 1 rule §a: if x > 2 then 1 otherwise 0", "already called a"),
        ("rule §otherwise: if x > 1 then 1 otherwise 0", "another name"),
        ('if x > 1 then 1 otherwise §"a"', "Labels must be of one type"),
        ('predict y: one of "a" otherwise §2020-01-01', "date"),
        ("otherwise §99999999999999999999", "too large for a whole number"),
        ("predict y: §text otherwise 0", "Expected the classes"),
        ("predict y: one of 1, §1.0 otherwise 1", "listed twice"),
        ("predict y: number §predict z: number otherwise 1", "only one `predict`"),
        ('predict y: number otherwise §"a"', "Expected a number"),
        ("predict y: number otherwise 1 [§accuracy 1]", "`rmse` or `rows`"),
        ("predict y: number §cost 1 if 1 is taken for 2 otherwise 1", "no `cost` line"),
        ("cost §-1 if 1 is taken for 2 otherwise 1", "0 or more"),
        ("cost 1 if 1 is taken for 2 §cost 2 if 1 is taken for 2 otherwise 1", "already has a cost"),
        ("otherwise 1 [accuracy §95]", "from 0 to 1"),
        ("otherwise 1 [accuracy 1, §accuracy 1]", "given twice"),
        ("otherwise 1 [counts {1: §2.5}]", "whole number"),
    ],
)
def test_mistakes_in_a_file(text, message):
    assert_points_at(text, message)


def test_an_unclosed_backtick_is_reported_where_it_opens():
    assert complaint("if `a b > 1\nand `c d` > 2 then 1").startswith("a.dsl:1:4: This name runs past its line.")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("if " + "(" * 100_000, "nested at most 100 deep"),
        ("if " + "not " * 101 + "x > 1 then 1 otherwise 0", "nested at most 100 deep"),
        ("if " + " and ".join(["(x > 1 or y > 1)"] * 200) + " then 1 otherwise 0", "more than 10,000 conditions"),
        (f"predict y: one of {str(list(range(1001)))[1:-1]} otherwise 0", "at most 1,000 classes"),
        ("".join(f"input x{n}: text " for n in range(10_001)) + "otherwise 0", "at most 10,000 inputs"),
    ],
    ids=["parentheses", "not", "expansion", "classes", "inputs"],
)
def test_limits(text, message):
    error = complaint(text)
    assert message in error
    assert len(error) < 700


def test_expansion_is_limited_over_the_whole_file(monkeypatch):
    monkeypatch.setattr(predicates, "MAX_FILE_EXPANSION", 10)
    assert complaint("if (a = 1 or b = 1) and (c = 1 or d = 1) then 1\n" * 3 + "otherwise 0").startswith("a.dsl:3:1:")


def test_a_damaged_file_either_parses_or_gets_a_located_error():
    pieces = re.findall(r'"[^"]*"|[\w.-]+|\s+|.', Path(__file__).with_name("credit.dsl").read_text(encoding="utf-8"))
    spare = [*pieces, *"\"`\\#\0\r\ud800é'%-.e", "1e999", "not", "rows", "rmse", "\u0130F", "fal\u017fe", "9" * 5000]
    draw = random.Random(0)
    for _ in range(settings().max_examples * 8):
        damaged = list(pieces)
        for _ in range(draw.randint(1, 2)):
            start = draw.randrange(len(damaged))
            damaged[start : start + draw.randint(0, 3)] = draw.choices(spare, k=draw.randint(0, 2))
        try:
            model = parse_rules("".join(damaged))
        except RulecError as error:
            assert re.fullmatch(r"(<rules>:\d+:\d+: .+\n.+\n +\^+\n?)+", str(error))
        else:
            text = print_rules(model)
            assert parse_rules(text) == model
            assert print_rules(parse_rules(text)) == text


@pytest.mark.parametrize("fence", ["```", "```dsl", "~~~ text"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_markdown_fence_is_named(fence, end):
    lines = complaint(end.join([fence, "if x < 3 then 1", "otherwise 0", fence[:3], ""])).splitlines()
    assert lines[0] == "a.dsl:1:1: This line is a Markdown fence, and no part of the rules. Delete it."
    assert "a.dsl:3:1: This line is a Markdown fence" in complaint(end.join(["if x < 3 then 1", "otherwise 0", "```"]))
