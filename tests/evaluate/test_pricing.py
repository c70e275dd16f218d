import json
from pathlib import Path

import pytest

import rulec

RULES = """predict fraud: one of "no", "yes"
input tries: number
input amount: number
missing "999" in amount
value amount
if tries > 2 then "yes"
otherwise "no"
"""
ROWS = """tries,amount,fee,w,fraud
3,100,1,3,yes
3,999,1,1,yes
3,70,1,1,no
0,300,3,1,yes
0,-50,0,1,yes
0,20,1,1,no
3,5000,1,1,
"""
COSTS = ("--error-cost", "yes", "no", "0.5", "--error-cost", "no", "yes", "20")


@pytest.fixture
def run(rulec_command):
    Path("r.dsl").write_text(RULES)
    Path("t.csv").write_text(ROWS)
    return lambda command, *flags: rulec_command(command, "r.dsl", "t.csv", *flags)


def test_the_file_names_the_value_and_costs_give_the_profit(run):
    report = json.loads(run("eval", "--positive", "yes", "--json", *COSTS).out)
    assert report["value"] == {
        "column": "amount",
        "label": "yes",
        "at_stake": 400,
        "caught": 100,
        "share": 0.25,
        "flagged": 0.5,
        "unvalued": 2,
        "profit": 0.5 * 100 - 20,
    }
    assert report["cost"] == pytest.approx((0.5 * 300 + 20) / 6)
    text, page = (run(command, "--positive", "yes", *COSTS).out for command in ("eval", "report"))
    assert "25.0% of the amount of yes is caught (100 of 400)" in text and "Profit    30, or 5 a row" in text
    assert "<strong>25.0%</strong>" in page and "<strong>30</strong>" in page


def test_another_column_and_weights(run):
    value = json.loads(run("eval", "--positive", "yes", "--json", "--value", "FEE", "--weight", "w").out)["value"]
    assert value["share"] == pytest.approx(4 / 7) and "profit" not in value


def test_a_table_without_the_value_is_still_scored():
    with pytest.warns(rulec.RulecWarning, match="no column 'amount'"):
        assert "value" not in rulec.loads(RULES).evaluate({"tries": [3, 0], "fraud": ["yes", "no"]})


def test_the_line_is_kept_and_uses_its_input():
    model = rulec.loads(RULES)
    assert "\nvalue amount\n" in str(model) and model.check()["diagnostics"] == []
    assert (
        rulec.loads('input value: number value value if value > 1 then "a" otherwise "b"')._ir.header.value == "value"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RULES.replace("amount: number", "amount: text"), "names an input of type `number`"),
        (RULES.replace("value amount", "let x = amount value x"), "names an input of type `number`"),
        (RULES.replace("value amount", "value amount value tries"), "only one `value` line"),
        ("rulec 2\n" + RULES, "part of version 3"),
    ],
)
def test_mistakes_in_the_line(text, message):
    with pytest.raises(rulec.RulecError, match=message):
        rulec.loads(text)
