"""What eval, show, drift and diff say of a score."""

import operator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv

import rulec
from rulec.data.batches import Batches
from rulec.data.opening import open_source
from rulec.evaluate.scoring import score_model
from tests.evaluate.small_models import APPLICANTS, SCORECARD

pytestmark = pytest.mark.filterwarnings("ignore::rulec.RulecWarning")
CARD = rulec.loads(SCORECARD)
ODDS = ' [odds 9 of "no" at 600, doubled by 20]'
# The same risks, from a score that rises with them.
MIRRORED = (
    SCORECARD.replace("then -", "then ")
    .replace("otherwise 10", "otherwise -10")
    .replace("doubled by 20", "doubled by -20")
    .replace("points < 560", "points > 640")
)


def edited(old, new):
    assert old in SCORECARD
    return rulec.loads(SCORECARD.replace(old, new))


def drawn(seed, late=(0.6, 0.25, 0.15), risk=lambda stated: stated):
    rng = np.random.default_rng(seed)
    rows = {"late": rng.choice(3, 4000, p=late), "debt": rng.integers(0, 10, 4000)}
    return rows | {"bad": np.where(rng.random(4000) < risk(CARD.predict_proba(rows)[:, 1]), "yes", "no")}


def test_each_line_has_its_rows_and_rate():
    late, _ = CARD.evaluate(APPLICANTS)["score"]["factors"]
    assert [tuple(line.values()) for line in late["lines"]] == [
        ("r1", "late >= 2", -60, 2, 0.25, 0.5),
        ("r2", "late >= 1", -20, 2, 0.25, 0.5),
        ("otherwise", "otherwise", 0, 4, 0.5, 0.25),
    ]


def test_the_odds_name_the_positive_class_even_if_it_is_the_commoner():
    assert CARD.evaluate(APPLICANTS | {"bad": ["no", *["yes"] * 8]})["positive"] == "yes"


@pytest.mark.parametrize(
    ("text", "in_use"),
    [
        (SCORECARD, (">=", 560)),
        (SCORECARD.replace("< 560", "<= 570"), (">", 570)),
        (SCORECARD.replace("< 560", "< 700"), (">=", 700)),
        (SCORECARD.replace(ODDS, ""), (">=", 560)),
        (MIRRORED, ("<=", 640)),
        (MIRRORED.replace(ODDS.replace("by ", "by -"), ""), ("<=", 640)),
    ],
)
def test_each_cut_off_does_what_its_line_says(text, in_use):
    model, rows = rulec.loads(text), drawn(0) | {"w": np.arange(4000) % 3}
    cuts = model.evaluate(rows, weight="w")["score"]["cut_offs"]
    assert [(cut["operator"], cut["score"]) for cut in cuts if cut["in_use"]] == [in_use]
    assert [cut["approved"] for cut in cuts] == sorted({cut["approved"] for cut in cuts})
    assert cuts[-1]["approved"] == 1
    tests = {">=": operator.ge, ">": operator.gt, "<=": operator.le}
    points, bad = model.decide_all(rows)["points"], rows["bad"] == "yes"
    for cut in cuts:
        taken = tests[cut["operator"]](points, cut["score"])
        pairs = {"approved": (taken, bad | ~bad), "rate": (bad, taken), "refused_rate": (bad, ~taken)}
        for name, (part, whole) in (pairs | {"caught": (~taken, bad)}).items():
            share = np.average(part[whole], weights=rows["w"][whole]) if whole.any() else None
            assert cut[name] == pytest.approx(share)
        assert not cut["in_use"] or (taken == (model.predict(rows) == "no")).all()


def test_batches_change_nothing():
    source = open_source(APPLICANTS)
    parts = [source.where(np.arange(9) % 2 == at) for at in (0, 1)]
    found = score_model(CARD._ir, Batches(parts[0], lambda: iter(parts)))
    assert found["score"] == CARD.evaluate(APPLICANTS)["score"]


def test_the_span_of_each_factor():
    (score,) = CARD.describe()["scores"]
    assert (score["lowest"], score["highest"]) == (530, 610)
    assert score["factors"][1] == {"name": "Debt", "lowest": -10, "highest": 10}


@pytest.mark.parametrize(
    ("changed", "alarms"),
    [
        ({}, set()),
        ({"late": (0.45, 0.4, 0.15)}, {"share", "score"}),
        ({"risk": lambda stated: 2 * stated / (1 + stated)}, {"error_rate", "calibration"}),
        ({"risk": lambda stated: stated.mean()}, {"error_rate", "auc"}),
    ],
)
def test_drift_names_what_changed(changed, alarms):
    found = CARD.drift(drawn(1, **changed), reference=drawn(2))
    assert {each["measure"] for each in found["alarms"]} == alarms


def test_the_factors_account_for_the_change_in_the_mean():
    score = CARD.drift(drawn(1, late=(0.45, 0.4, 0.15)), reference=drawn(2))["score"]
    late, debt = (each["mean"] - each["expected_mean"] for each in score["factors"])
    assert late + debt == pytest.approx(score["mean"] - score["expected_mean"])
    assert (late, debt) == pytest.approx((-3, 0), abs=0.7)
    assert score["factors"][0]["psi"] > 0.1 > 0.005 > score["factors"][1]["psi"]


def test_odds_are_judged_without_a_reference_but_are_no_drift_from_one_that_shares_their_fault():
    rows, earlier = (drawn(seed, risk=lambda stated: stated + 0.1) for seed in (1, 2))
    counted = rulec.loads(
        SCORECARD.replace('then "yes"', 'then "yes" [counts {"no": 6, "yes": 9}]').replace(
            'otherwise "no"', 'otherwise "no" [counts {"no": 65, "yes": 20}]'
        )
    )
    assert [each["measure"] for each in counted.drift(rows)["alarms"]] == ["calibration"]
    assert CARD.drift(rows, reference=earlier)["alarms"] == []


def test_diff_follows_an_edit_from_its_line_to_the_decision():
    found = CARD.diff(edited("then -20", "then -35"), APPLICANTS)["data"]
    assert (found["flipped"], found["relabelled"]) == (2, 1)
    assert found["rescored"] == {"points": {"up": 0, "down": 2, "least": -15, "most": -15, "mean": -15}}
    assert [(m["old"]["output"], m["new"]["label"], m["rows"], m.get("better")) for m in found["moves"]] == [
        ("bad", "yes", 1, 1),
        ("Late", -35, 2, None),
    ]
    assert found["scores"]["auc"]["old"] == pytest.approx(CARD.evaluate(APPLICANTS)["auc"])


def test_diff_follows_a_factor_to_its_new_title():
    old = edited('factor "Late"', 'keep factor "Late"')
    new = rulec.loads(str(old).replace('"Late"', '"Arrears"').replace("then -20", "then -35"))
    found = old.diff(new, APPLICANTS)
    assert [(each["change"], each["name"]) for each in found["changes"]] == [
        ("renamed", "points.Arrears"),
        ("changed", "points.Arrears.r2"),
    ]
    assert found["data"]["moves"][-1]["new"] == {"output": "Arrears", "rule": "r2", "label": -35}
    other = edited('"Debt":\n        if debt > 5', '"Very late":\n        if late > 5')
    assert {each["change"] for each in CARD.diff(other)["changes"]} == {"removed", "added"}


def test_the_row_that_shows_an_edit_names_only_the_inputs_that_matter():
    inputs = " ".join(f"input {name}: number" for name in "abcde")
    factors = " ".join(f'factor "{name}": if {name} = 1 then 5 otherwise 0' for name in "abcde")
    text = f"{inputs} score points from 0: {factors}"
    found = rulec.loads(text).diff(rulec.loads(text.replace("c = 1 then 5", "c = 1 then 6")))
    assert found["example"]["text"] == "c = 1, and every other input is missing"


def test_other_odds_are_a_difference_unless_they_say_the_same():
    found = CARD.diff(edited("odds 9", "odds 4"), APPLICANTS)
    assert (found["verdict"], found["example"]["old"]["output"]) == ("different", "probability of yes")
    assert (found["data"]["flipped"], found["data"]["relabelled"]) == (8, 0)
    for same in (
        ' [odds 18 of "no" at 620, doubled by 20]',
        ' [odds 0.111111111111111 of "yes" at 600, doubled by -20]',
    ):
        found = CARD.diff(edited(ODDS, same), APPLICANTS)
        assert (found["verdict"], found["data"]["flipped"]) == ("same", 0)


def test_the_commands_print_it(rulec_command):
    Path("old.dsl").write_text(SCORECARD)
    Path("new.dsl").write_text(SCORECARD.replace("then -20", "then -35"))
    Path("odds.dsl").write_text(SCORECARD.replace("odds 9", "odds 4"))
    Path("mixed.dsl").write_text(SCORECARD.replace("then -60", "then -70").replace("then -10", "then -5"))
    tables = {"few": APPLICANTS, "then": drawn(2), "now": drawn(1, (0.45, 0.4, 0.15), lambda stated: 0.4)}
    for name, rows in tables.items():
        csv.write_csv(pa.table(rows), f"{name}.csv")
    for line, status, texts in [
        ("eval old.dsl few.csv", 0, ["r2: late >= 1 -20 2 25.0% 50.0%", ">= 560 (in use) 75.0% 33.3% 50.0% 33.3%"]),
        ("diff old.dsl new.dsl few.csv", 1, ["points goes down on 2 rows, by 15", "Late = -35 by r2 2"]),
        ("diff odds.dsl mixed.dsl few.csv", 1, ["up on 2 rows and down on 2 rows: from -10 to +5, -1.25 on average"]),
        ("diff old.dsl odds.dsl few.csv", 1, ["Re-rated 8 of 9 rows"]),
        ("drift old.dsl now.csv --reference then.csv", 1, ["points is at most 590", "The odds of", "an AUC of 0."]),
    ]:
        result = rulec_command(*line.split())
        assert result.status == status, result.err
        assert [text for text in texts if text not in " ".join(result.out.split())] == []
