import math

import numpy as np
import pytest

from rulec.api.model import Model
from rulec.data.opening import open_source
from rulec.dsl.parser import parse_rules
from rulec.errors import RulecError, RulecWarning

RULES = """
predict y: one of 0, 1
input job: one of "cook", "nurse"
rule cooks: if job = "cook" and age > 0 then 1 [counts {0: 20, 1: 180}]
otherwise 0 [counts {0: 800}]
"""


def drift_of(rules, data, reference=None, **options):
    return Model(rules).drift(data, reference=reference, **options)


def table(cooks, nurses, pilots=0, **columns):
    jobs = ["cook"] * cooks + ["nurse"] * nurses + ["pilot"] * pilots
    return open_source({"job": jobs, "age": [30] * len(jobs), **columns})


def alarms(*tables, rules=RULES, **options):
    return [tuple(alarm.values()) for alarm in drift_of(parse_rules(rules), *tables, **options)["alarms"]]


def test_shares_against_the_counts():
    report = drift_of(parse_rules(RULES), table(400, 600))
    assert [(rule["share"], rule["expected_share"]) for rule in report["rules"]] == [(0.4, 0.2), (0.6, 0.8)]
    assert report["shift"] == pytest.approx(0.2)
    assert report["psi"] == pytest.approx(0.2 * math.log(2) + 0.2 * math.log(4 / 3))
    assert [alarm["measure"] for alarm in report["alarms"]] == ["shift", "share", "share"]


def test_an_alarm_needs_both_the_threshold_and_enough_rows():
    assert alarms(table(400, 600), threshold=0.25) == alarms(table(4, 6)) == alarms(table(200, 800)) == []


def test_small_samples_of_one_population_seldom_raise_an_alarm():
    rules = "".join(f"if x = {n} then 1 [counts {{1: 20}}] " for n in range(49)) + "otherwise 0 [counts {0: 20}]"
    model, rng = parse_rules(rules), np.random.default_rng(0)
    assert not any(drift_of(model, open_source({"x": rng.integers(50, size=200)}))["alarms"] for _ in range(20))


def test_unseen_values_and_missing_rates():
    assert alarms(table(200, 700, 100)) == [("unseen", "job", 0, 0.1)]
    assert drift_of(parse_rules(RULES), table(2, 7, 1))["columns"][0]["unseen_values"] == [
        {"value": "pilot", "rows": 1}
    ]
    gaps = table(200, 700, 100, age=[30] * 700 + [None] * 300)
    assert alarms(gaps, table(200, 700, 100)) == [("missing", "age", 0, 0.3)]


def test_answers_add_error_rates():
    worse = table(200, 800, y=[1] * 100 + [0] * 900)
    assert alarms(worse) == [("error_rate", "cooks", 0.1, 0.5), ("error_rate", None, 0.02, 0.1)]
    assert alarms(worse, table(200, 800)) == []


def test_regression_errors():
    rules = "predict y: number if age > 0 then 10 [rmse 1, rows 500] otherwise 0 [rows 0]"
    assert alarms(table(200, 0, y=[9, 11] * 100), rules=rules) == []
    assert alarms(table(200, 0, y=[7, 13] * 100), rules=rules) == [("rmse", "r1", 1, 3), ("rmse", None, 1, 3)]


def test_rules_without_counts():
    with pytest.raises(RulecError, match="no counts to compare with"):
        alarms(table(1, 1), rules="otherwise 0")
    with pytest.warns(RulecWarning, match="No facts are recorded for r1"):
        alarms(table(1, 1), rules="if age > 50 then 1 otherwise 0 [counts {0: 5}]")
    with pytest.raises(RulecError, match="from 0 to 1"):
        alarms(table(1, 1), threshold=5)
