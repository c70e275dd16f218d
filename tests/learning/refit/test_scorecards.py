import json
import re
from pathlib import Path

import numpy as np
import pytest

import rulec
from tests.samples import applicants

HEADER = """rulec 2
predict bad: one of "no", "yes"
input age: number
input income: number
input housing: text
"""
CARD = f"""{HEADER}
score points from 500 [odds 50 of "no" at 600, doubled by 20]:
    # Agreed with the committee.
    keep factor "Young":
        if age < 25 then -7.5
        otherwise 0
    factor "Housing":
        if housing = "rent" then 0
        if housing = "castle" then 3
        otherwise 0
    factor "Income":
        keep rule unknown: if income is missing then 5
        if income < 30 then 0
        otherwise 0

decide bad:
    rule minor: if age < 19 then "yes"
    if points < 520 then "yes"
    otherwise "no"
"""


def points(model):
    return {each.name: each.points for each in model._ir.scorecard.factors}


def test_refit_estimates_what_is_not_kept():
    rows = applicants(20_000)
    with pytest.warns(rulec.RulecWarning, match="reaches .*Housing.r2.*whose points stay"):
        new = rulec.loads(CARD).refit(rows)
    found = points(new)
    assert found["Young"] == [-7.5, 0] and found["Housing"][1:] == [3, 0] and found["Income"][0] == 5
    # Renting adds 0.8 to the log odds, which is 23 points, less what the factors that are left out blur.
    assert -25 <= found["Housing"][0] <= -18 and 5 < found["Income"][1] < found["Income"][2]
    assert new.predict_proba(rows)[:, 1].mean() == pytest.approx((rows["bad"] == "yes").mean(), abs=0.005)
    assert "# Agreed with the committee." in str(new) and "if points < 520" in str(new)
    with pytest.warns(rulec.RulecWarning):
        assert new.refit(rows) == new


def test_refit_gives_lines_one_estimate_rather_than_break_a_monotone_line():
    text = CARD.replace('if housing = "castle" then 3', "").replace("\nscore", "monotone income up\nscore")
    new = rulec.loads(text).refit(applicants())
    income = points(new)["Income"]
    assert income[1] == income[2]
    assert "Without rule r1, every row would get the same points." in str(new.check()["diagnostics"])


@pytest.mark.parametrize(("doubled_by", "sign"), [(20, 1), (-20, -1)])
def test_lines_that_no_row_reaches_move_only_to_keep_a_monotone_line(doubled_by, sign):
    lines = [("> 2000", 3), ("> 1000", 2), ("> 50", 1), ("> -1000", 0)]
    text = f"""{HEADER} monotone income down
        score points from 500 [odds 50 of "no" at 600, doubled by {doubled_by}]:
            factor "Income": {" ".join(f"if income {test} then {given * sign}" for test, given in lines)}
                if income is not missing then {-500 * sign} otherwise 0
        decide bad: if points < 520 then "yes" otherwise "no"
    """
    with pytest.warns(rulec.RulecWarning, match="as far as `monotone` allows") as notices:
        income = [each * sign for each in points(rulec.loads(text).refit(applicants()))["Income"]]
    assert len(notices) == 1
    assert income[0] == income[1] == income[2] > income[3] + 3 and income[4] == -500


def test_the_placeholder_of_an_empty_scorecard_is_not_kept():
    with pytest.warns(rulec.RulecWarning, match="No factor is worth keeping"):
        empty = rulec.learn(applicants(40)[["bad"]].assign(age=30), target="bad", model="scorecard")
    assert "No factor was found" in points(empty)
    assert "No factor was found" not in points(rulec.learn(applicants(), model="scorecard", keep=empty))


def test_the_summary_lists_only_the_columns_that_new_factors_may_test(rulec_command):
    Path("card.dsl").write_text(CARD.replace('if housing = "castle" then 3', ""))
    applicants(600).to_csv("rows.csv", index=False)
    result = rulec_command("learn", "rows.csv", "--model", "scorecard", "--keep", "card.dsl", "--json", "-o", "new.dsl")
    columns = json.loads(result.out)["columns"]
    assert "months_since_arrears" in columns and not {"points", "age", "income", "housing"} & columns.keys()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"prune": True}, "refitted as it stands"),
        ({"bad": "no"}, {}, "has no row of 'yes'"),
        ({"bad": ["no", "yes", "maybe"] * 20}, {}, "also has 'maybe'"),
    ],
)
def test_what_cannot_be_refitted(change, options, message):
    with pytest.raises(rulec.RulecError, match=message):
        rulec.loads(CARD).refit(applicants(60).assign(**change), **options)


def test_new_factors_are_learned_beside_the_kept_ones():
    kept = rulec.loads(CARD)
    new = rulec.learn(applicants(), model="scorecard", keep=kept, max_total_conditions=9)
    assert list(points(new).items())[:3] == list(points(kept).items()) and "Months since arrears" in points(new)
    assert str(new).count("keep factor") == 3 and "cut_off" not in str(new) and new.condition_count == 9
    assert rulec.loads(str(new)) == new


def test_kept_rules_stand_above_the_cut_off_and_count_towards_the_alert_rate():
    rows, policy = applicants(), rulec.loads('if age < 20 then "yes"\notherwise "no"')
    new = rulec.learn(rows, model="scorecard", keep=policy, alert_rate=0.15)
    flagged = new.predict(rows) == "yes"
    assert flagged[rows["age"] < 20].all() and flagged.mean() == pytest.approx(0.15, abs=0.015)
    assert re.search("keep if age < 20 .*\n +rule cut_off", str(new)) and rulec.loads(str(new)) == new


@pytest.mark.parametrize("model", ["scorecard", "rules"])
def test_a_policys_ratio_is_offered_unless_it_follows_a_monotone_column(model):
    policy = rulec.loads(f"{HEADER}require adult: age >= 18\nlet spare = income - 10\n")
    options = {"model": model, "keep": policy, "ignore": ["income"], "alert_rate": 0.1}
    assert re.search("if .*spare", str(rulec.learn(applicants(), **options, monotone={"spare": "down"})))
    held = rulec.learn(applicants(), **options, monotone={"income": "up"})
    assert not re.search("if .*spare", str(held)) and rulec.loads(str(held)) == held


def test_a_kept_factor_that_breaks_a_monotone_line_is_named():
    with pytest.warns(rulec.RulecWarning, match="falls as age rises"):
        rulec.learn(applicants(600), model="scorecard", keep=rulec.loads(CARD), monotone={"age": "up"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "rules"}, "needs --model scorecard"),
        ({"odds": 10}, "states its own odds"),
        ({"alert_rate": 0.1}, "has a cut-off"),
        ({"positive": "no"}, "leave out --positive"),
        ({"max_total_conditions": 7}, "must be above 7"),
    ],
)
def test_options_that_contradict_the_kept_scorecard(options, message):
    with pytest.raises(rulec.RulecError, match=message):
        rulec.learn(applicants(300), **{"model": "scorecard", "keep": rulec.loads(CARD), **options})


@pytest.mark.filterwarnings("ignore:.*higher than that of the rule above")
def test_a_ladder_is_extended_within_its_monotone_lines():
    text = f'{HEADER}rank "yes"\nmonotone age down\nif income is missing then "yes"\notherwise "no"'
    new, rows = rulec.loads(text).refit(applicants(), extend=True), applicants(100, 1)
    risks = np.array([new.predict_proba(rows.assign(age=age))[:, 1] for age in range(15, 90, 3)])
    assert new.rule_count > 2 and np.diff(risks, axis=0).max() == 0


def test_what_follows_a_stated_monotone_column_is_not_offered_when_that_column_is_ignored():
    policy = rulec.loads(f'{HEADER}rank "yes"\nmonotone income up\nlet spare = income - 10\n')
    assert not re.search("if .*spare", str(rulec.learn(applicants(), keep=policy, ignore=["income"], alert_rate=0.1)))


def test_refit_counts_one_condition_in_the_singular(rulec_command):
    Path("one.dsl").write_text('if age < 25 then "yes"\notherwise "no"')
    applicants(200).to_csv("rows.csv", index=False)
    result = rulec_command("refit", "one.dsl", "rows.csv", "--target", "bad", "-o", "one.dsl")
    assert "with 1 condition, in one.dsl" in result.out + result.err
