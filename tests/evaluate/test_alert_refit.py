import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulec
from rulec.evaluate import alert_refit
from tests.test_results import faults

INPUTS = """rulec 3
input amount: number
input tries: number
input hour: number
input shop: text
input abroad: boolean
"""
HEAD = f'{INPUTS}predict fraud: one of "no", "yes"\n'
RULES = """
# The scheme asks for it.
keep rule huge: if amount > 600 then "yes"
rule burst: if tries > 4 then "yes"
rule night: if hour < 3 then "yes"
# Since the spring.
rule foreign: if abroad = true then "yes"
"""
LIST = f'{HEAD}{RULES}otherwise "no"\n'


def payments(rows, seed):
    """Fraud comes with 8 tries or more, and abroad with gifts. The hour says nothing."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "amount": rng.lognormal(4, 1, rows).round(),
            "tries": rng.geometric(0.35, rows),
            "hour": rng.integers(0, 24, rows),
            "shop": rng.choice(["food", "fuel", "gifts"], rows),
            "abroad": rng.random(rows) < 0.15,
        }
    )
    is_risky = (table.tries >= 8) | (table.abroad & (table.shop == "gifts"))
    return table.assign(fraud=np.where(rng.random(rows) < np.where(is_risky, 0.8, 0.01), "yes", "no"))


DATA, LATER = payments(2000, 0), payments(2000, 1)


def tuned(text, rate, data=DATA, **options):
    return rulec.loads(text).refit(data, alert_rate=rate, **options)


def flags(model, data=DATA):
    return model.predict(data) == "yes"


def wording(model):
    return " ".join(str(model).split())


def test_a_threshold_moves_a_rule_goes_and_a_condition_is_added():
    text = wording(tuned(LIST, 0.11))
    assert '# The scheme asks for it. keep rule huge: if amount > 600 then "yes"' in text
    assert 'rule burst: if tries > 7 then "yes"' in text
    assert '# Since the spring. rule foreign: if abroad = true and (shop not in ("food", "fuel") or shop is' in text
    assert "night" not in text


@pytest.mark.parametrize("rate", [0.02, 0.06, 0.2, 0.3])
def test_fewer_alerts_fit_the_budget_and_are_among_the_old_ones(rate):
    old, new = rulec.loads(LIST), tuned(LIST, rate)
    assert 0.7 * rate < flags(new).mean() <= rate
    # No row escapes by a blank, or by a shop that is new.
    assert not (flags(new, LATER) & ~flags(old, LATER)).any()
    odd = LATER[flags(new, LATER)]
    assert flags(new, odd.assign(shop=np.resize(["casino", None], len(odd)))).all()
    assert flags(new, LATER[LATER.amount > 600]).all()


def test_spare_budget_widens_only_the_rules_that_pay():
    new = tuned(f'{HEAD}rule burst: if tries > 12 then "yes"\nif hour < 1 then "yes"\notherwise "no"', 0.4)
    assert "if tries > 7 then" in wording(new) and "if hour < 1 then" in wording(new)


def test_rules_that_use_their_budget_stay():
    old = rulec.loads(LIST)
    new = old.refit(DATA, alert_rate=flags(old).mean() * 1.02)
    assert old.diff(new)["verdict"] == "same" and new.effect["old"] == new.effect["new"]


def test_the_effect_is_of_rows_whose_answers_have_no_say(monkeypatch):
    held = np.arange(0, len(DATA), 4)
    monkeypatch.setattr(alert_refit, "set_aside", lambda *_: (None, held))
    spoiled = DATA.copy()
    spoiled.loc[held, "fraud"] = np.where(DATA.hour[held] < 3, "yes", "no")
    new, rows = tuned(LIST, 0.11), DATA.iloc[held]
    assert new.diff(tuned(LIST, 0.11, spoiled))["verdict"] == "same"
    caught, bad = flags(new, rows) & (rows.fraud == "yes"), (rows.fraud == "yes").sum()
    assert new.effect["new"] == pytest.approx(
        {
            "alerts": flags(new, rows).sum(),
            "caught": caught.sum(),
            "flagged": flags(new, rows).mean(),
            "recall": caught.sum() / bad,
            "precision": caught.sum() / flags(new, rows).sum(),
        }
    )
    assert (new.effect["rows"], new.effect["positives"]) == (500, bad)
    assert not faults(new.effect, rulec.results.AlertEffect)


def test_a_value_puts_the_alerts_where_the_money_is():
    by_rows, by_value = tuned(LIST, 0.04), tuned(LIST, 0.04, value="amount")
    shares = [each.evaluate(LATER, value="amount")["value"]["share"] for each in (by_rows, by_value)]
    assert shares[1] > shares[0] + 0.15 and flags(by_value).mean() <= 0.04
    assert by_value.effect["value"] == "amount" and "value" not in by_rows.effect
    assert tuned(LIST.replace("predict", "value amount\npredict"), 0.04).effect == by_value.effect


def test_a_column_that_the_file_does_not_declare_is_never_tested():
    leaking = DATA.assign(loss=DATA.amount * (DATA.fraud == "yes"))
    with pytest.warns(rulec.RulecWarning, match="no input 'loss'"):
        assert "loss" not in str(tuned(LIST, 0.05, leaking, target="fraud", value="loss"))


def test_weights_count_towards_the_budget():
    weights = np.where(DATA.fraud == "no", 5, 1)
    new = tuned(LIST, 0.05, DATA.assign(w=weights), weight="w")
    assert 0.04 < np.average(flags(new), weights=weights) <= 0.05


@pytest.mark.parametrize("option", ["ignore", "protected"])
def test_a_barred_column_gets_no_new_test_and_keeps_its_thresholds(option):
    text = wording(tuned(LIST, 0.25, **{option: ["shop", "tries"]}))
    assert "shop not" not in text and "shop !=" not in text and "if tries > 4 " in text


def test_a_column_that_looks_protected_gets_no_new_test():
    data = DATA.assign(sex=np.where(DATA.fraud == "yes", "male", "female"))
    assert str(tuned(LIST.replace("predict", "input sex: text\npredict"), 0.11, data)).count("sex") == 1


def test_exemptions_and_rules_for_blanks_stay():
    more = 'rule small: if amount < 5 then "no"\nrule unknown: if tries is missing then "yes"\nrule burst'
    text = wording(tuned(LIST.replace("rule burst", more), 0.04))
    assert 'if amount < 5 then "no"' in text and 'if tries is missing then "yes"' in text


def test_a_new_condition_contradicts_no_alternative():
    new = tuned(
        f'{HEAD}if (shop = "gifts" and abroad = true) or shop in ("food", "fuel") then "yes" otherwise "no"', 0.06
    )
    assert 'if shop = "gifts" and abroad = true then' in wording(new).replace("(", "").replace(")", "")


def test_where_the_default_flags_the_rules_that_pass_are_widened():
    new = tuned(f'{HEAD}rule calm: if tries <= 2 then "no"\notherwise "yes"', 0.06)
    assert 'if tries <= 7 then "no"' in wording(new) and flags(new).mean() <= 0.06


def test_a_condition_that_only_rations_alerts_is_a_last_resort():
    text = f'{HEAD}rule burst: if tries > 7 then "yes"\notherwise "no"'
    for rate in (0.015, 0.025, 0.035):
        new = tuned(text, rate)
        assert new.condition_count == 1 and flags(new).mean() <= rate


@pytest.mark.parametrize(("written", "whole"), [("> 2.5", "> 2"), (">= 2.5", ">= 3")])
def test_thresholds_on_whole_numbers_end_up_whole(written, whole):
    data = DATA.assign(fraud=np.where(DATA.hour == 3, "yes", "no"))
    new = tuned(f'{HEAD}if hour <= 9 and hour {written} then "yes" otherwise "no"', 0.05, data)
    assert f"if hour <= 3 and hour {whole} then" in wording(new)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_value_of_whole_numbers_gets_whole_thresholds():
    ladder = 'rank "yes"\nif abroad = true then "yes" [probability {"yes": 0.3}] otherwise "no"'
    assert re.findall(r"tries >=? ([\d.]+)", str(tuned(HEAD + ladder, 0.06, value="tries"))) == ["2"]


def test_a_list_of_actions_is_told_to_give_the_classes():
    with pytest.raises(rulec.RulecError, match=r"has 'no', 'yes', and the model gives 'review', 'approve'.*rename"):
        tuned(f'{INPUTS}decide action: if tries > 4 then "review" otherwise "approve"', 0.05, target="fraud")


def test_a_count_of_alerts_is_told_to_add_a_list_that_works():
    text = f"{INPUTS}collect count flags: if tries > 4 then 1 if hour < 3 then 1\n"
    with pytest.raises(rulec.RulecError, match="'flags' is a number, and 'fraud' holds none") as refusal:
        rulec.loads(text).evaluate(DATA, target="fraud")
    mended = rulec.loads(text + str(refusal.value).partition("such as: ")[2])
    assert [each["alone"] for each in mended.evaluate(DATA, target="fraud")["collected"]] == [
        (DATA.tries > 4).sum(),
        (DATA.hour < 3).sum(),
    ]


def test_a_collect_keeps_its_form():
    new = tuned(f"{INPUTS}collect alerts:{RULES}", 0.11, target="fraud")
    assert new.outputs == ("alerts",) and "night" not in str(new) and "# Since the spring." in str(new)
    assert [bool(each) for each in new.decide_all(LATER)["alerts"]] == flags(tuned(LIST, 0.11), LATER).tolist()


@pytest.mark.parametrize("options", [{"goal": "rank"}, {"value": "amount"}], ids=str)
def test_a_ladder_keeps_its_probabilities(options):
    old = rulec.learn(DATA, **options)
    for rate in (0.03, 0.06):
        new = old.refit(DATA, alert_rate=rate)
        assert 0.6 * rate < flags(new).mean() <= rate
        assert new.predict_proba(LATER) == pytest.approx(old.predict_proba(LATER))
        assert "_large_large" not in str(new) and not new.check()["errors"]


def test_a_card_gets_the_highest_cut_off_that_fits():
    old = rulec.learn(DATA, model="scorecard")
    points = old.decide_all(DATA)["points"]
    for rate in (0.03, 0.3):
        new = old.refit(DATA, alert_rate=rate)
        assert flags(new).mean() == max(share for each in set(points) if (share := (points <= each).mean()) <= rate)
        assert (new.decide_all(DATA)["points"] == points).all()


def test_a_test_that_the_edits_break_is_named():
    with pytest.warns(rulec.RulecWarning, match="no longer pass: early"):
        tuned(f'{LIST}test early: given hour = 1, tries = 1, amount = 9, abroad = false expect fraud = "yes"', 0.11)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alert_rate": 0.001}, r"`keep` rules alone \(huge\)"),
        ({"alert_rate": 5}, "alert.rate"),
        ({"alert_rate": 0.1, "prune": True}, "does not go with"),
        ({"alert_rate": 0.1, "value": "shop"}, "type `number`"),
        ({"alert_rate": 0.1, "data": DATA[:20]}, "needs 8 rows of each class"),
        ({"value": "amount"}, "needs --alert-rate"),
    ],
)
def test_what_cannot_be_done_is_refused(options, message):
    with pytest.raises(rulec.RulecError, match=message):
        rulec.loads(LIST).refit(**{"data": DATA} | options)


def test_the_command_reports_what_the_library_does(rulec_command):
    Path("r.dsl").write_text(LIST)
    DATA.to_csv("t.csv", index=False)
    summary = json.loads(rulec_command("refit", "r.dsl", "t.csv", "--alert-rate", 0.11, "-o", "r.dsl", "--json").out)
    new = tuned(LIST, 0.11)
    assert summary["effect"] == new.effect and Path("r.dsl").read_text() == str(new)


def test_thresholds_on_a_computed_column_with_few_values_are_round():
    model = tuned(f'{HEAD}let load = exp(tries / 3) * 101.7\nif load > 150 then "yes" otherwise "no"', 0.05)
    (threshold,) = re.findall(r"load > (\S+)", str(model))
    assert len(threshold.strip("0.")) <= 2 and 0.02 < flags(model).mean() <= 0.05


@pytest.mark.parametrize("result", ["day", "2025-01-01"])
def test_a_date_cannot_be_scored(result):
    model = rulec.loads(f"rulec 3 input day: date decide due: if day > 2024-01-01 then {result} otherwise 2024-01-01")
    with pytest.raises(rulec.RulecError, match="'due' is a date"):
        model.evaluate(pd.DataFrame({"day": ["2025-01-01"], "due": ["2025-01-01"]}))
