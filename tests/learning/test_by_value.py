import json
import re
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import rulec

pytestmark = pytest.mark.filterwarnings("ignore::rulec.RulecWarning")
MODELS = ["rules", "scorecard"]


@pytest.fixture(scope="module")
def payments():
    rng, count = np.random.default_rng(0), 2000
    tries, is_new = rng.poisson(1.5, count), rng.random(count) < 0.3
    risk = 1 / (1 + np.exp(3.5 - 0.7 * tries - 1.2 * is_new))
    amount = rng.lognormal(4, 1.2, count).round(2)
    fraud = np.where(rng.random(count) < risk, "yes", "no")
    return pd.DataFrame({"tries": tries, "is_new": is_new, "amount": amount, "fraud": fraud})


def learned(rows, **options):
    return rulec.loads(str(rulec.learn(rows, **{"positive": "yes", "value": "amount", "jobs": 1} | options)))


def risks(model, rows):
    return model.predict_proba(rows)[:, model.classes.index("yes")]


@pytest.mark.parametrize("kind", MODELS)
def test_the_highest_expected_losses_are_flagged_and_no_probability_changes(payments, kind):
    plain, model = (learned(payments, model=kind, alert_rate=0.05, value=each) for each in (None, "amount"))
    flagged, loss = model.predict(payments) == "yes", risks(model, payments) * payments["amount"]
    assert np.array_equal(risks(model, payments), risks(plain, payments))
    assert flagged.mean() == pytest.approx(0.05, abs=0.002)
    assert loss[flagged].min() > 0.97 * loss[~flagged].max()
    assert model.evaluate(payments)["value"]["share"] > 1.3 * plain.evaluate(payments, value="amount")["value"]["share"]
    assert model.check()["diagnostics"] == []


@pytest.mark.parametrize("kind", MODELS)
def test_costs_flag_the_rows_that_should_pay(payments, kind):
    model = learned(payments, model=kind, error_costs={("yes", "no"): 0.5, ("no", "yes"): 8})
    risk = risks(model, payments)
    pays = 0.5 * risk * payments["amount"] > 8 * (1 - risk)
    assert 0.1 < pays.mean() < 0.9 and np.array_equal(model.predict(payments) == "yes", pays)


@pytest.mark.parametrize("kind", MODELS)
def test_a_blank_counts_as_the_mean_and_nothing_is_at_stake_from_zero_down(payments, kind):
    rows = payments.assign(amount=payments["amount"].mask(payments.index % 9 == 0).mask(payments.index % 7 == 0, -40))
    with pytest.warns(rulec.RulecWarning) as notices:
        model = learned(rows, model=kind, ignore=["Amount"], alert_rate=0.2)
    assert {"missing in 191 rows", "negative in 286 rows"} <= {
        " ".join(str(each.message).split()[4:8])[:-1] for each in notices
    }
    blank, usual, zero, refund = (
        model.predict(rows.assign(amount=each)) == "yes" for each in (None, rows["amount"].clip(0).mean(), 0, -900)
    )
    assert blank.any() and np.array_equal(blank, usual) and not zero.any() and not refund.any()


@pytest.mark.parametrize("kind", MODELS)
def test_an_ignored_value_moves_the_labels_alone(payments, kind):
    rows = payments.assign(amount=payments["amount"] * np.where(payments["fraud"] == "yes", 5, 1))
    model, plain = (learned(rows, model=kind, ignore=["amount"], value=each) for each in ("amount", None))
    assert np.array_equal(risks(model, rows), risks(plain, rows))
    assert np.mean(model.predict(rows) == "yes") == pytest.approx(np.mean(plain.predict(rows) == "yes"), abs=0.005)


def test_a_value_that_is_also_tested_gets_one_range_and_no_dead_rule(payments):
    small = (payments["amount"] < 40) & (payments.index % 3 == 0)
    model = learned(payments.assign(fraud=payments["fraud"].mask(small, "yes")), alert_rate=0.3)
    assert "monotone amount down" in str(model) and "<= amount <" in str(model)
    assert model.check()["diagnostics"] == []


def test_refit_gives_a_copy_the_rate_of_its_rule_and_every_command_has_one_cost(payments, rulec_command):
    model = learned(payments, error_costs={("no", "yes"): 30})
    later = payments.iloc[:700]
    new = model.refit(later)
    rates = {each.name: each.facts.probability for each in new._ir.branches}
    copies = [name for name in rates if re.fullmatch(r"r\d+_large", name)]
    assert len(copies) > 2 and all(rates[name] == rates[name.removesuffix("_large")] for name in copies)
    assert not np.array_equal(risks(model, later), risks(new, later))
    cost = pytest.approx(model.evaluate(later)["cost"])
    assert model.diff(new, later)["data"]["scores"]["cost"]["old"] == cost
    model.save("m.dsl")
    later.to_csv("later.csv", index=False)
    assert (
        json.loads(rulec_command("refit", "m.dsl", "later.csv", "-o", "new.dsl", "--json").out)["old"]["cost"] == cost
    )


def test_a_kept_card_gets_a_new_cut_off_on_the_arithmetic_that_it_has(payments):
    card = learned(payments, model="scorecard", alert_rate=0.05)
    with pytest.raises(rulec.RulecError, match="leave out --value"):
        learned(payments, model="scorecard", keep=card)
    by_hand = re.sub("rule cut_off: .*", 'rule many: if tries > 5 then "yes"', str(card))
    model = learned(payments, model="scorecard", keep=rulec.loads(by_hand), alert_rate=0.1)
    assert re.findall(r"(?m)^let (\w+)", str(model)) == ["risk", "expected_loss"]
    assert np.mean(model.predict(payments) == "yes") == pytest.approx(0.1, abs=0.002)


def test_a_card_computes_under_names_that_no_column_has(payments):
    rows = payments.rename(columns={"tries": "risk", "amount": "expected_loss"})
    model = learned(rows, model="scorecard", value="expected_loss", alert_rate=0.05)
    assert np.mean(model.predict(rows) == "yes") == pytest.approx(0.05, abs=0.002)


def test_a_few_harmless_blanks_do_not_use_up_the_alerts(payments):
    blank = payments.index.isin(payments.query("fraud == 'no' and not is_new").index[:15])
    rows = payments.assign(tries=payments["tries"].mask(blank))
    flagged = learned(rows, value=None, alert_rate=0.02).predict(rows) == "yes"
    assert flagged.mean() == pytest.approx(0.02, rel=0.2) and not flagged[blank].any()


def test_the_copies_of_rules_keep_to_the_limits(payments):
    model = learned(payments, alert_rate=0.05, max_total_conditions=12, max_rules=6)
    assert 4 < model._ir.size <= 12 and len(model._ir.rules) <= 6
    assert np.mean(model.predict(payments) == "yes") == pytest.approx(0.05, abs=0.002)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protected": ["amount"]}, "cannot also be"),
        ({"weight": "amount"}, "cannot also be"),
        ({"value": "fraud"}, "cannot also be"),
        ({"types": {"amount": "text"}}, "must be read as a number"),
        ({"value": "nothing"}, "needs amounts above 0"),
        ({"class_weight": "balanced"}, "leave out --class-weight"),
        ({"goal": "accuracy"}, "cannot go with"),
        ({"model": "tree"}, "--value needs"),
    ],
)
def test_a_value_that_cannot_be_used_is_refused(payments, options, message):
    with pytest.raises(rulec.RulecError, match=message):
        learned(payments.assign(nothing=0), target="fraud", **options)


def test_cross_validation_measures_every_model_by_the_value(payments):
    given = {"value": "amount", "alert_rate": 0.05, "error_costs": {("no", "yes"): 5}, "positive": "yes"}
    rules, tree = rulec.cross_validate(payments, model=["rules", "tree"], folds=2, **given)["models"]
    assert rules["value_caught"]["mean"] > 0.3 > tree["value_caught"]["mean"]
    assert rules["profit"]["mean"] > max(tree["profit"]["mean"], 0)


@pytest.mark.parametrize("step", ["prune", "sort", "extend"])
def test_a_changed_list_flags_as_many_rows_by_its_new_probabilities(payments, step):
    old, later = learned(payments, alert_rate=0.05, max_rules=8), payments.iloc[:1200]
    new = rulec.loads(str(old.refit(later, **{step: True})))
    flagged, loss = new.predict(later) == "yes", risks(new, later) * later["amount"]
    assert flagged.mean() == pytest.approx(np.mean(old.predict(later) == "yes"), abs=0.002)
    assert loss[flagged].min() > 0.97 * loss[~flagged].max()
    assert "_large_large" not in str(new) and not new.check()["errors"]


@pytest.mark.parametrize("value", [None, "amount"])
def test_rules_below_a_ladder_move_no_label_unless_a_rate_asks_for_it(payments, value):
    old = learned(payments, value=value, alert_rate=0.05, max_rules=3)
    kept, wider = (learned(payments, value=None, keep=old, alert_rate=rate) for rate in (None, 0.15))
    for new in [kept] if value else [kept, old.refit(payments, extend=True)]:
        assert new.rule_count > old.rule_count and np.array_equal(new.predict(payments), old.predict(payments))
        assert not new.check()["errors"]
    added = (wider.predict(payments) == "yes") & (old.predict(payments) == "no")
    assert np.mean(wider.predict(payments) == "yes") == pytest.approx(0.15, rel=0.2)
    assert (payments["amount"][added].min() > payments["amount"].median()) == bool(value)


def test_rules_below_a_kept_ladder_obey_its_trends(payments):
    ladder = """rulec 3 predict fraud: one of "no", "yes" input tries: number rank "yes" monotone tries up
        if tries > 3 then "yes" [probability {"yes": 0.5}] otherwise "no" [probability {"yes": 0.1}]"""
    rows = payments.assign(fraud=payments["fraud"].mask((payments["amount"] > 200) & (payments["tries"] <= 3), "yes"))
    model = learned(rows, value=None, keep=rulec.loads(ladder))
    assert "amount >" in str(model) and not model.check()["errors"]


def test_the_lowest_copy_is_worth_its_place_and_thresholds_are_as_round_as_the_amounts(payments):
    rows = payments.assign(amount=np.random.default_rng(1).lognormal(2, 0.6, len(payments)).round() * 1000)
    model = learned(rows, alert_rate=0.1)
    risk, flagged = risks(model, rows), model.predict(rows) == "yes"
    by_rule = (risk * rows["amount"])[flagged].groupby(risk[flagged]).sum()
    assert len(by_rule) == str(model).count("_large:") > 2 and by_rule.iloc[0] >= 0.05 * by_rule.sum()
    assert {int(each) % 100 for each in re.findall(r"amount >=? (\d+)", str(model))} == {0}


def test_a_copy_is_named_after_its_rule_in_a_file_that_is_learned_again(payments, rulec_command):
    for rows, rate in ((payments.iloc[:1000], "0.02"), (payments, "0.1")):
        rows.to_csv("rows.csv", index=False)
        rulec_command("learn", "rows.csv", "--value", "amount", "--alert-rate", rate, "-o", "m.dsl")
    pairs = [(rule, below) for rule, below in pairwise(rulec.load("m.dsl")._ir.rules[1:]) if rule.facts.label == "yes"]
    assert pairs and all(rule.name == f"{below.name}_large" for rule, below in pairs)


@pytest.mark.parametrize(
    ("options", "measure", "best"),
    [({"alert_rate": 0.05}, "value_caught", max), ({"error_costs": {("no", "yes"): 5}}, "cost", min)],
)
def test_tuning_chooses_by_the_value(payments, options, measure, best):
    given = {"model": ["rules"], "grid": {"max_rules": [3, 12]}, "value": "amount", "positive": "yes", "folds": 2}
    _, report = rulec.tune(payments, jobs=1, **given, **options)
    means = [each[measure]["mean"] for each in report["candidates"]]
    assert report["measure"] == measure and means[report["winner"]] == best(means)
    with pytest.raises(rulec.RulecError, match="flags most would win"):
        rulec.tune(payments, **given)
