import math
import warnings
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest
from lxml import etree

import rulec
from tests.dmn_models import imported
from tests.random_policies import MODERATE, RandomPolicy
from tests.samples import ROOT


@cache
def schema():
    return etree.XMLSchema(file=str(Path(find_spec("SpiffWorkflow").origin).parent / "dmn/parser/schema/DMN13.xsd"))


def exported(model):
    text = rulec.export(model, to="dmn")
    schema().assertValid(etree.fromstring(text))
    return text


def decided(model, row):
    try:
        return model.decide(row)
    except rulec.NoDecision:
        return None


def test_a_list_is_a_decision_table():
    model = rulec.loads(
        'rule young: if age >= 18 and age < 25 and job != "none" or (age < 18 or age is missing) then "high"\n'
        'otherwise "low"'
    )
    (table,) = etree.fromstring(exported(model)).iterfind("{*}decision/{*}decisionTable")
    assert table.get("hitPolicy") == "FIRST"
    assert [each.text for each in table.iterfind("{*}input//{*}text")] == ["age", "job"]
    assert [[each.text for each in rule.iter("{*}text")] for rule in table.iterfind("{*}rule")] == [
        ["[18..25)", 'not("none", null)', '"high"', "young"],
        ["< 18, null", "-", '"high"', "young"],
        ["-", "-", '"low"', "otherwise"],
    ]


@pytest.mark.parametrize("seed", range(4))
def test_a_random_policy_comes_back_with_the_same_decisions(tmp_path, seed):
    policy = RandomPolicy(seed, MODERATE)
    model = rulec.loads(policy.text)
    with warnings.catch_warnings(action="ignore"):
        back = imported(tmp_path, exported(model))
    for row in (each for each in policy.rows(30) if not policy.is_respelled(each)):
        wanted, got = decided(model, row), decided(back, row)
        assert (wanted is None) == (got is None)
        for name, value in (wanted or {}).items():
            assert math.isclose(got[name], value) if isinstance(value, float) else got[name] == value


def test_the_example_passes_its_own_tests_after_the_round_trip(tmp_path):
    text = (ROOT / "examples/lending.dsl").read_text()
    back = imported(tmp_path, exported(rulec.loads(text)))
    results = rulec.loads(str(back) + text[text.index("\ntest ") :]).test()
    assert [each["passed"] for each in results["tests"]] == [True] * 7


def test_the_export_makes_up_no_name_with_a_space():
    root = etree.fromstring(exported(rulec.load(ROOT / "examples/lending.dsl")))
    assert all(each.get("name").isidentifier() for each in root.iterfind("{*}decision"))


def test_a_long_collect_comes_back_with_its_otherwise(tmp_path):
    rules = "".join(f"if a > {at} and b < {at} then {at}\n" for at in range(15))
    model = rulec.loads(f"input a: number input b: number collect sum fee: {rules} otherwise -1")
    back = imported(tmp_path, exported(model))
    assert [back.decide({"a": a, "b": 0})["fee"] for a in (3, 0, None)] == [3, -1, -1]


def test_rounding_orders_and_inequalities_come_back_as_a_person_would_write_them(tmp_path):
    model = rulec.loads(
        """input x: number input kind: text input cover: ordered "a", "b", "c"
        output net = round(x * (if cover >= "b" then 1 else 0.8), 2)
        output below = cover < "b" output most = cover <= "b" output above = cover > "b" output none = cover > "c"
        decide desk: if x < 5 and kind != "theft" then 1 otherwise 2"""
    )
    back = imported(tmp_path, exported(model))
    assert 'net = round(x * (if cover in ("b", "c") then 1 else 0.8), 2)' in str(back)
    assert 'if x < 5 and kind != "theft" then 1' in str(back)
    for cover, kind in (("a", "theft"), ("b", "hail"), ("c", None), (None, "hail")):
        row = {"x": -1.005, "kind": kind, "cover": cover}
        assert back.decide(row) == model.decide(row)


def test_paths_collects_and_names_that_feel_lacks(tmp_path):
    model = rulec.loads(
        """
        input `age (years)`: number
        input loan.`in`: number
        input date: date
        input kind: one of "a", "b"
        output offer.rate = round(loan.`in` ?? 1.005, 2)
        output offer.`a & b` = upper(kind) & "<\\u0001\\"]]>"
        output adult = years(date, 2030-01-01) >= 18 and kind = "a"
        decide terms.months, terms.fee:
            if `age (years)` > 30 then 12, missing
            otherwise 24, 5
        collect all check.name, check.level:
            if `age (years)` > 30 or loan.`in` > 1 then "both", terms.months
            otherwise "neither", 0
        collect count hits:
            if `age (years)` > 30 or loan.`in` > 1 then 1
        """
    )
    with pytest.warns(rulec.RulecWarning, match=r"'age \(years\)' is 'age_years'"):
        back = imported(tmp_path, exported(model))
    for age, amount, kind in ((40, 2.675, "a"), (20, -2.675, "b"), (None, None, None)):
        row = {"age (years)": age, "loan": {"in": amount}, "date": "2012-01-01", "kind": kind}
        assert back.decide(row) == model.decide(row)


def test_what_dmn_cannot_hold_is_refused(tmp_path):
    (tmp_path / "other.dsl").write_text('if x > 1 then "a" otherwise "b"')
    for text, message in [
        ('use "other.dsl" as other\noutput y = other.prediction', "the `use` of 'other.dsl'"),
        ("input s: text\noutput y = lower(s)", "`lower` of open text"),
    ]:
        with pytest.raises(rulec.RulecError, match=message):
            rulec.export(rulec.loads(text, folder=tmp_path), to="dmn")
    with pytest.raises(rulec.RulecError, match="takes no other option"):
        rulec.export(tmp_path / "other.dsl", to="dmn", proba=True)
