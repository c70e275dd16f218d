"""Every command that gives a figure gives the same one."""

import json
import math
from pathlib import Path

import pytest

import rulec

RULES = "predict y: number\nif x > 0 then 10 otherwise 0\n"
ROWS = "x,g,w,y\n1,a,1,0\n1,a,2,10\n1,a,3,7\n"
RMSE, MAE = math.sqrt((100 + 3 * 9) / 6), (10 + 3 * 3) / 6


@pytest.fixture
def command(rulec_command):
    Path("r.dsl").write_text(RULES)
    Path("d.csv").write_text(ROWS)
    return rulec_command


def test_weights_count_alike_overall_by_segment_and_by_rule(command):
    report = json.loads(command("eval", "r.dsl", "d.csv", "--weight", "w", "--by", "g", "--json").out)
    (segment,) = report["by"]["segments"]
    assert [report["rmse"], segment["rmse"], report["rules"][0]["rmse"]] == pytest.approx([RMSE] * 3)
    assert [report["mae"], segment["mae"]] == pytest.approx([MAE] * 2)
    assert segment["mean_actual"] == pytest.approx(41 / 6)


def test_refit_weights_its_error_as_eval_does(command):
    summary = json.loads(command("refit", "r.dsl", "d.csv", "--weight", "w", "--json", "-o", "new.dsl").out)
    assert summary["new"]["rmse"] == pytest.approx(RMSE)
    assert f"rmse {RMSE:.4g}" in Path("new.dsl").read_text()


def test_a_segment_has_its_weighted_cost():
    model = rulec.loads('cost 5 if "b" is taken for "a" otherwise "a"')
    report = model.evaluate({"g": [1, 1, 2], "w": [3, 1, 0], "y": ["a", "b", "b"]}, weight="w", by="g")
    assert [report["cost"], *(each["cost"] for each in report["by"]["segments"])] == pytest.approx([1.25, 1.25, 5])


@pytest.mark.parametrize("name", ["eval", "report", "refit", "drift", "check"])
def test_a_target_with_none_of_the_classes_is_refused(command, name):
    Path("r.dsl").write_text('predict g: one of "p", "q"\nif x > 0 then "p" otherwise "q" [counts {"q": 1}]')
    status, _, err = command(name, "r.dsl", "d.csv")
    assert status == 2 and "error: No value of 'g' in d.csv is a class of the model: it has '" in err
    assert "the model gives 'p', 'q'. Check --target, or rename the model's answers to match the column." in err
