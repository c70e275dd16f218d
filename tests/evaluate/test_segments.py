import rulec
from rulec.cli.score_text import print_segments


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
