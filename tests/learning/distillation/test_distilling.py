import json

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from scipy.stats import spearmanr
from sklearn.metrics import log_loss
from sklearn.svm import LinearSVC

import rulec
from tests.samples import applicants


def inputs(rows):
    return rows.drop(columns="bad").astype({"housing": "category"})


@pytest.fixture(scope="module")
def booster():
    rows = applicants(10_000, seed=3)
    return LGBMClassifier(n_estimators=40, num_leaves=8, n_jobs=1, verbose=-1).fit(inputs(rows), rows["bad"])


@pytest.mark.parametrize("model", ["rules", "scorecard"])
def test_a_teachers_probabilities_do_better_than_a_small_tables_own_classes(booster, model):
    rows, new = applicants(1000), applicants(5000, seed=1)
    options = {"model": model, "max_total_conditions": 15, "alert_rate": 0.1}
    taught = rulec.learn(inputs(rows), teacher=booster, validation=inputs(new), **options)
    risk, expected = taught.predict_proba(new)[:, 1], booster.predict_proba(inputs(new))[:, 1]
    assert log_loss(new["bad"], risk) < log_loss(new["bad"], rulec.learn(rows, **options).predict_proba(new))
    assert taught.fidelity == {
        "rows": 5000,
        "trials": 0,
        "agreement": np.mean(taught.predict(new) == booster.predict(inputs(new))),
        "rank_correlation": pytest.approx(spearmanr(risk, expected).statistic),
        "mean_difference": pytest.approx(np.abs(risk - expected).mean()),
    }
    assert "counts" not in str(taught) and rulec.loads(str(taught)) == taught


def test_a_list_of_labels_states_the_teachers_doubts(booster):
    rows = inputs(applicants(1000))
    risk = rulec.learn(rows, teacher=booster, goal="accuracy").predict_proba(rows)[:, 1]
    assert risk.mean() == pytest.approx(booster.predict_proba(rows)[:, 1].mean(), abs=0.01)


def test_an_imported_model_teaches_from_the_command_line(booster, rulec_command, tmp_path):
    rulec.from_lightgbm(booster).save("model.json")
    inputs(applicants(1500)).to_csv("rows.csv", index=False)
    command = "learn", "rows.csv", "--teacher", "model.json", "--model", "scorecard", "--ignore", "age"
    summary = json.loads(rulec_command(*command, "--monotone", "income=down", "-o", "card.dsl", "--json").out)
    assert summary["fidelity"]["rows"] == 300 and summary["fidelity"]["rank_correlation"] > 0.7
    assert "age" not in rulec.load("card.dsl").inputs and "monotone income" in (tmp_path / "card.dsl").read_text()
    assert "Fidelity  a rank correlation of 0." in rulec_command(*command).err
    assert rulec_command(*command, "-o", "model.json").status == 2
    assert "a rule file already" in rulec_command("learn", "rows.csv", "--teacher", "card.dsl").err


def test_a_scorecard_needs_a_teacher_with_probabilities():
    cells = np.arange(40.0)[:, None]
    with pytest.raises(rulec.RulecError, match="no predict_proba"):
        rulec.learn(cells, teacher=LinearSVC().fit(cells, cells[:, 0] > 9), model="scorecard")


def test_true_classes_count_for_half_where_a_row_has_one(booster):
    rows = inputs(applicants(1000)).assign(bad=["yes", None] * 500)
    taught = rulec.learn(rows, "bad", "scorecard", teacher=booster, alert_rate=0.1)
    expected = 0.75 * booster.predict_proba(inputs(rows))[:, 1].mean() + 0.25
    assert taught.predict_proba(rows)[:, 1].mean() == pytest.approx(expected, abs=0.005)
    with pytest.raises(rulec.RulecError, match="'maybe', which is not a class of the teacher"):
        rulec.learn(rows.fillna({"bad": "maybe"}), "bad", "scorecard", teacher=booster)
