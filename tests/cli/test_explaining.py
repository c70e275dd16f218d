"""Explanations, segments, policies and reports, as the commands and the API offer them."""

import csv
import io
import json
from pathlib import Path

import rulec

ORDERS = "shop,amount,fraud\na,10,no\na,30,yes\nb,200,yes\nb,,no\n"
RULES = 'rule large: if amount > 100 then "yes" otherwise "no"'


def test_predict_explains_with_the_rows_own_values(rulec_command):
    Path("orders.csv").write_text(ORDERS)
    Path("r.dsl").write_text(RULES)
    out = rulec_command("predict", "r.dsl", "orders.csv", "--why-not", "--output-column", "guess").out
    rows = list(csv.DictReader(io.StringIO(out)))
    assert (rows[2]["guess"], rows[2]["guess_rule"], rows[2]["guess_reason"]) == (
        "yes",
        "large",
        "amount > 100 (is 200)",
    )
    assert rows[1]["guess_why_not"] == "large needs amount > 100 (is 30)"
    assert rulec.load("r.dsl").explain("orders.csv")["reason"].tolist() == [row["guess_reason"] for row in rows]


def test_a_column_called_reason_is_not_overwritten(rulec_command):
    Path("orders.csv").write_text(ORDERS.replace("shop", "Reason"))
    Path("r.dsl").write_text(RULES)
    status, _, err = rulec_command("predict", "r.dsl", "orders.csv", "--explain")
    assert status == 2
    assert "--output-column" in err


def test_eval_breaks_errors_down_by_a_column(rulec_command):
    Path("orders.csv").write_text(ORDERS)
    Path("r.dsl").write_text(RULES)
    segments = json.loads(rulec_command("eval", "r.dsl", "orders.csv", "--by", "shop", "--json").out)["by"]["segments"]
    assert [(each["segment"], each["rows"], each["errors"]) for each in segments] == [('"a"', 2, 1), ('"b"', 2, 0)]
    assert "50.0%" in rulec_command("eval", "r.dsl", "orders.csv", "--by", "shop").out.partition("shop")[2]


def test_learn_keeps_a_policy_first_and_writes_a_report(rulec_command):
    Path("policy.dsl").write_text('rule old: if year = 2007 then "Gentoo" otherwise "Adelie"')
    assert (
        rulec_command("learn", "penguins.csv", "--keep", "policy.dsl", "--report", "r.html", "-o", "r.dsl").status == 0
    )
    assert Path("r.dsl").read_text().index("keep rule old:") < Path("r.dsl").read_text().index("\nrule ")
    model = rulec.load("r.dsl")
    assert model.evaluate("penguins.csv")["rules"][0]["hits"] == 110
    assert "<polyline" in Path("r.html").read_text()
    assert "year = 2007" in model._repr_html_()
