from pathlib import Path

import pytest

import rulec

ROWS = {
    "tries": [3, 3, 3, 0, 0, 0, 3],
    "amount": [900, 10, 20, 700, 600, 5, 800],
    "member": [False, False, False, False, False, False, True],
    "fraud": ["yes", "yes", "no", "yes", "no", "no", "no"],
}
LIST = """
rule trusted: if member = true then "no"
rule many: if tries > 2 then "yes"
rule large: if amount > 500 then "yes"
otherwise "no"
"""
ALERTS = """
input tries: number
input amount: number
input member: boolean
collect alerts:
    rule many: if tries > 2 then "many tries"
    rule large: if amount > 500 then "large"
"""


def figures(rules):
    keys = ("alone", "precision", "only", "only_caught", "only_value")
    return {rule["name"]: tuple(rule.get(key) for key in keys) for rule in rules}


def test_a_rule_of_a_list_is_measured_whatever_the_rules_above_it_say():
    rules = rulec.loads(LIST).evaluate(ROWS, value="amount", positive="yes")["rules"]
    assert [rule["hits"] for rule in rules] == [1, 3, 2, 1]
    assert figures(rules) == {
        "trusted": (1, 1, 1, 1, None),
        "many": (4, 0.5, 2, 1, 10),
        "large": (4, 0.5, 2, 1, 700),
        "otherwise": (None,) * 5,
    }
    assert rules[2]["overlaps"] == [{"name": "many", "rows": 2}, {"name": "trusted", "rows": 1}]


def test_only_counts_the_answers_that_change_without_the_rule(loans):
    data = loans[0].assign(risk=loans[1])
    model = rulec.loads(
        """if age < 30 and member = true then "good"  if income < 35 then "bad"  if job = "pilot" then "good"
        if age < 40 then "bad"  otherwise "good" """
    )
    for at, rule in enumerate(model.evaluate(data)["rules"][:-1]):
        without = rulec.Model(model._ir.with_branches(model._ir.branches[:at] + model._ir.branches[at + 1 :]))
        assert rule["only"] == (without.predict(data) != model.predict(data)).sum()


def test_alerts_are_judged_as_a_flag_on_each_row_that_has_any():
    report = rulec.loads(ALERTS).evaluate(ROWS, target="fraud", positive="yes")
    assert report["confusion"] == [[1, 3], [0, 3]]
    assert figures(report["rules"]) == {"many": (4, 0.5, 2, 1, None), "large": (4, 0.5, 2, 1, None)}
    assert "auc" not in report


def test_alerts_need_an_answer_of_two_classes():
    with pytest.raises(rulec.RulecError, match="Alerts are judged by a column of two classes"):
        rulec.loads(ALERTS).evaluate(ROWS | {"kind": list("abcabca")}, target="kind")


def test_a_collect_beside_a_list_gets_a_table_of_its_own(rulec_command):
    Path("r.dsl").write_text(f"{ALERTS}\ndecide fraud:{LIST}")
    Path("t.csv").write_text("\n".join(",".join(map(str, row)) for row in (ROWS, *zip(*ROWS.values(), strict=True))))
    printed = " ".join(rulec_command("eval", "r.dsl", "t.csv", "--positive", "yes").out.split())
    assert "large yes 2 1 4 50.0% 2 1 many 50%, trusted 25%" in printed
    assert "alerts.many many tries 4 50.0% 2 1 alerts.large 50%" in printed
