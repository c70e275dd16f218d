import pytest

import rulec
from rulec.cli.score_text import print_segments
from rulec.evaluate import scoring


def report(rules, columns, **options):
    return rulec.loads(rules).evaluate(columns, target="y", by="G", **options)["by"]


def test_decisions_and_errors_by_value(capsys):
    found = report(
        "predict y: one of 0, 1 if x = 1 then 1 otherwise 0",
        {"g": ["f", "m", "f", None], "x": [1, 0, 0, 0], "y": [1, 0, 1, 1]},
    )
    assert [(each["segment"], each["rows"], each["errors"]) for each in found["segments"]] == [
        ('"f"', 2, 1),
        ('"m"', 1, 0),
        ("missing", 1, 1),
    ]
    assert found["segments"][0]["classes"][1] == {"label": 1, "rows": 2, "predicted": 1, "precision": 1, "recall": 0.5}
    print_segments(found)
    assert '"f" 2 1 50.0% 9% to 91% 100.0% 50.0% 0.0% 50.0%' in " ".join(capsys.readouterr().out.split())


def test_numbers_fall_into_bands(capsys):
    found = report("predict y: number otherwise 0", {"g": list(range(1, 21)), "y": list(range(20))})
    assert [each["segment"] for each in found["segments"]] == ["1 to 4", "5 to 8", "9 to 12", "13 to 16", "17 to 20"]
    print_segments(found)
    assert "1 to 4 4 1.5 0 1.87083 1.5" in " ".join(capsys.readouterr().out.split())


def test_rare_values_are_pooled():
    last = report("otherwise 0", {"g": [f"v{n}" for n in range(60)], "y": [0] * 60})["segments"][-1]
    assert (last["segment"], last["rows"]) == ("all others", 10)


RATED = (
    "predict y: one of 0, 1 if x = 1 then 1 [probability {0: 0.4, 1: 0.6}] otherwise 0 [probability {0: 0.9, 1: 0.1}]"
)


def groups(**counts):
    """For each group: its rows that are caught, falsely flagged, missed and rightly passed."""
    kinds = [(1, 1), (1, 0), (0, 1), (0, 0)]
    cells = (((name, *kind), n) for name, own in counts.items() for kind, n in zip(kinds, own, strict=True))
    return [dict(zip("gxy", row, strict=True)) for row, n in cells for _ in range(n)]


def test_how_each_group_is_treated(capsys):
    found = report(RATED, groups(a=(12, 18, 8, 62), b=(15, 5, 25, 155), tiny=(0, 0, 0, 4)))
    a, b, tiny = found["segments"]
    assert (found["positive"], found["best_treated"]) == (1, '"b"')
    wanted = {"flagged": 0.3, "flagged_ratio": 3, "passed_ratio": 7 / 9, "false_positive_rate": 18 / 80}
    wanted |= {"false_negative_rate": 0.4, "rate": 0.2, "stated_rate": 0.25}
    assert {name: a[name] for name in wanted} == pytest.approx(wanted)
    assert a["flagged_interval"] == pytest.approx([0.2189, 0.3958], abs=1e-4)
    assert (b["flagged_ratio"], b["flagged_ratio_interval"]) == (1, None)
    assert (tiny["flagged_ratio"], tiny["false_negative_rate"]) == (0, None)
    print_segments(found)
    assert '"a" 30.0% 3.00 0.78 22.5% 40.0% 25.0% 20.0% 21.9 to 39.6%' in " ".join(capsys.readouterr().out.split())


def test_the_flagged_class_can_be_chosen():
    found = report(RATED, groups(a=(12, 18, 8, 62), b=(15, 5, 25, 155)), positive=0)
    assert (found["best_treated"], found["segments"][0]["stated_rate"]) == ('"a"', pytest.approx(0.75))


def test_no_ratio_is_taken_to_a_group_with_nobody_flagged():
    a, _ = report(RATED, groups(a=(1, 0, 0, 1), b=(0, 0, 1, 9)))["segments"]
    assert (a["flagged_ratio"], a["flagged_ratio_interval"], a["passed_ratio"]) == (None, None, 0.5)


def test_rows_with_no_answer_are_in_a_group_and_those_with_no_decision_are_not():
    rules = "predict y: one of 0, 1 input x: number require known: x < 9 if x = 1 then 1 otherwise 0"
    rows = [{"g": "c", "x": 1, "y": None}, {"g": "c", "x": 9, "y": 1}, *groups(a=(1, 0, 0, 3), b=(0, 1, 0, 1))]
    with pytest.warns(rulec.RulecWarning):
        found, page = report(rules, rows), rulec.loads(rules).report(rows, by="g")
    assert [(each["segment"], each["flagged"]) for each in found["segments"]] == [
        ('"a"', 0.25),
        ('"b"', 0.5),
        ('"c"', 1),
    ]
    assert "&#34;b&#34;</td><td>50.0%" in page
    assert "&#34;c&#34;</td><td>1</td><td>0</td>" in page


@pytest.mark.parametrize("step", ["", "let spare = x + 1\n"], ids=["list", "policy"])
def test_a_rule_s_error_is_weighted_and_the_model_runs_once(step, monkeypatch):
    runs, run = [], scoring.run_program
    monkeypatch.setattr(scoring, "run_program", lambda *given: runs.append(given) or run(*given))
    model = rulec.loads(f"input x: number\npredict y: number\n{step}if x > 0 then 1 otherwise 0")
    report = model.evaluate({"x": [1, 1, 0], "w": [3, 1, 1], "y": [1, 5, 0]}, weight="w", by="x")
    assert ([each["rmse"] for each in report["rules"]], len(runs)) == ([2, 0], 1)
