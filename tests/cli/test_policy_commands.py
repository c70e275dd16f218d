"""Every command on a file of version 2."""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet
import pytest

from rulec.data import parquet

POLICY, DATA = "lending.dsl", "applications.csv"


def edited(name, was, now):
    text = Path(POLICY).read_text()
    assert was in text
    Path(name).write_text(text.replace(was, now))
    return name


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_predict_writes_every_output_and_the_script_writes_the_same(rulec_command):
    status, out, err = rulec_command("predict", POLICY, DATA, "--reasons", 2, "--proba")
    rows = rows_of(out)
    assert (status, "1 row broke a requirement" in err) == (0, True)
    assert [*rows[0]][14:20] == ["points", "flags", "prediction", "rate", "limit", "problem"]
    assert (rows[2]["factor_1"], rows[2]["factor_2"], rows[2]["rate"]) == ("Credit grade", "Missed payments", "")
    assert [*rows[3].values()][14:] == ["", "", "", "", "", "adult", *[""] * 5]
    assert rulec_command("predict", POLICY, DATA, "--strict", "-o", "all.csv").status == 1
    assert len(rows_of(Path("all.csv").read_text())) == 6

    assert "7 tests" in rulec_command("export", POLICY, "--to", "python", "-o", "policy.py", "--verify", DATA).err
    for flags in (["--reasons", "2", "--proba"], ["--output-column", "new"]):
        script = subprocess.run([sys.executable, "-I", "-S", "policy.py", DATA, *flags], capture_output=True, text=True)
        assert script.stdout == rulec_command("predict", POLICY, DATA, *flags).out
    script = subprocess.run([sys.executable, "-I", "-S", "policy.py", DATA, "--reasons=-1"], capture_output=True)
    assert (script.returncode, script.stdout) == (2, b"")
    module, row = {"__name__": "policy"}, rows_of(Path(DATA).read_text())
    exec(Path("policy.py").read_text(), module)
    assert [module[name](row[2]) for name in ("predict", "explain")] == ["decline", "low_score"]
    assert (module["decide"](row[2])["flags"], module["reasons"](row[2])[0]) == ([], "Credit grade")
    assert module["predict"](row[3]) is None
    with pytest.raises(ValueError, match="adult"):
        module["decide"](row[3])


def test_batches_give_what_one_table_gives(rulec_command, monkeypatch):
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(DATA), "in.parquet")
    whole = [rulec_command(command, POLICY, "in.parquet").out for command in ("predict", "eval")]
    monkeypatch.setattr(parquet, "BATCH_CELLS", 1)
    assert [rulec_command(command, POLICY, "in.parquet").out for command in ("predict", "eval")] == whole
    rulec_command("predict", POLICY, "in.parquet", "-o", "out.parquet")
    table = pyarrow.parquet.read_table("out.parquet")
    assert table["points"].to_pylist() == [735, 600, 520, None, 735, 720]
    assert table["problem"].to_pylist() == [None, None, None, "adult", None, None]


def test_explanations(rulec_command):
    rows = rows_of(rulec_command("predict", POLICY, DATA, "--why-not").out)
    assert (rows[2]["rule"], rows[2]["reason"]) == ("low_score", "points < 560 (is 520)")
    assert rows[3]["reason"] == "adult needs 18 <= age <= 100 (is 17)"
    assert rows[1]["flags_reason"].endswith("large for the income: amount > income / 2 (are 13200 and 12000)")
    assert rows[1]["points_reason"].startswith('Credit grade +10: grade = "C"; ')
    assert rows[1]["rate_why_not"].endswith("r2 needs points >= 700 (is 600)")


def test_eval_and_report_count_broken_rows_apart(rulec_command):
    report = json.loads(rulec_command("eval", POLICY, DATA, "--json", "--by", "grade").out)
    assert (report["rows"], report["problems"], report["accuracy"]) == (5, 1, 0.8)
    assert report["rules"][-1] == {"name": "otherwise", "label": "refer", "hits": 1, "errors": 1}
    assert rulec_command("report", POLICY, DATA, "-o", "page.html").status == 0
    page = Path("page.html").read_text()
    assert all(part in page for part in ("1 more row got no prediction", ">Credit grade</th>", "hour(applied) &lt; 5"))
    assert "grade &gt;= &#34;B&#34;</td><td>+60</td>" in page


def test_a_computed_output_is_scored_as_a_regression(rulec_command):
    Path("half.dsl").write_text("input x: number decide y: if x > 0 then x / 2 otherwise missing")
    Path("half.csv").write_text("x,y\n2,1\n8,7\n0,5\n")
    report = json.loads(rulec_command("eval", "half.dsl", "half.csv", "--json").out)
    assert (report["mae"], report["unanswered"], report["rules"][0]["label"]) == (1.5, 1, "x / 2")
    assert rulec_command("report", "half.dsl", "half.csv", "-o", "page.html").status == 0
    assert rulec_command("drift", "half.dsl", "half.csv", "--reference", "half.csv").status == 0
    assert "gives a literal" in rulec_command("refit", "half.dsl", "half.csv").err


def test_a_failing_test_shows_what_fired_and_stops_an_export(rulec_command):
    assert rulec_command("test", POLICY) == (0, "lending.dsl: 7 tests passed, 0 failed.\n", "")
    status, out, _ = rulec_command("test", POLICY, edited("new.dsl", "points < 560", "points < 500"))
    assert status == 1
    assert 'FAILED poor_record\n    decision: expected "decline", got "refer"\n    Rules that fired:\n' in out
    assert "        decision: no_job\n" in out
    assert out.endswith("no test reached:\n    decision: low_score\n\nnew.dsl: 6 tests passed, 1 failed.\n")
    status, _, err = rulec_command("export", "new.dsl", "--to", "sql", "--verify", DATA)
    assert (status, "'poor_record' fails" in err) == (1, True)


def test_cases_come_from_a_table(rulec_command):
    rulec_command("predict", POLICY, DATA, "-o", "cases.csv")
    rows = [
        {name: cell for name, cell in row.items() if name != "decision"}
        for row in rows_of(Path("cases.csv").read_text())
    ]
    rows[1]["flags"], rows[3]["problem"] = "", ""
    with Path("cases.csv").open("w") as stream:
        csv.writer(stream).writerows([["test", *[*rows[0]][1:]], *(row.values() for row in rows)])
    status, out, _ = rulec_command("test", POLICY, "--cases", "cases.csv", "--json")
    failed = {test["name"]: test["differences"][-1] for test in json.loads(out)["tests"] if not test["passed"]}
    assert (status, [*failed]) == (1, ["2 (line 3 of cases.csv)", "4 (line 5 of cases.csv)"])
    assert failed["4 (line 5 of cases.csv)"] == {"name": "problem", "expected": None, "got": "adult"}


def test_a_blank_collect_cell_is_what_predict_writes(rulec_command):
    Path("a.dsl").write_text('input x: number\nrequire known: x >= 0\ncollect flags:\n    if x > 9 then "big"\n')
    Path("cases.csv").write_text("x,flags\n1,\n-1,\n10,\n-1,big\n10,big\n")
    tests = json.loads(rulec_command("test", "a.dsl", "--cases", "cases.csv", "--json").out)["tests"]
    assert [test["passed"] for test in tests] == [True, True, False, False, True]


def test_several_files_and_their_mistakes(rulec_command):
    Path("bad.dsl").write_text("rulec 2\ninput a: numbr\nlet b = c\nlet d = (1\nlet e = 1 + true\nrequire f: 1 > 2\n")
    status, out, _ = rulec_command("check", "bad.dsl", "--json")
    assert (status, [each["start"]["line"] for each in json.loads(out)["diagnostics"]]) == (2, [2, 3, 5, 5, 6])
    status, out, _ = rulec_command("check", "bad.dsl", POLICY, DATA, "--json")
    assert [(each["file"], each["errors"]) for each in json.loads(out)["files"]] == [("bad.dsl", 5), (POLICY, 0)]
    assert (
        rulec_command(
            "check", POLICY, edited("spare.dsl", "input age", "input spare: text input age"), "--strict"
        ).status
        == 1
    )
    assert "takes one table" in rulec_command("check", POLICY, DATA, DATA).err
    assert rulec_command("fmt", "--check", POLICY, "spare.dsl").status == 1
    assert rulec_command("fmt", "bad.dsl", "spare.dsl").status == 2
    assert rulec_command("fmt", "--check", POLICY, "spare.dsl").status == 0


def test_diff_counts_the_rows_of_each_output(rulec_command):
    status, out, _ = rulec_command("diff", POLICY, edited("new.dsl", "then 4.9%", "then 5.9%"), DATA, "--json")
    report = json.loads(out)
    assert (status, report["data"]["outputs"]["rate"], report["data"]["outputs"]["decision"]) == (1, 3, 0)
    assert [each["name"] for each in report["changes"]] == ["rate.r2"]
    assert "rate = 0.059 by r2" in rulec_command("diff", POLICY, "new.dsl").out


def test_refit_changes_only_the_main_list_and_drift_watches_all(rulec_command):
    assert rulec_command("refit", POLICY, DATA, "-o", "new.dsl", "--prune").status == 0
    before, after = Path(POLICY).read_text().split("\n\n"), Path("new.dsl").read_text().partition("\n")[2].split("\n\n")
    assert [new.split("\n")[0] for old, new in zip(before, after, strict=True) if old != new] == ["decide decision:"]
    header, *lines = Path(DATA).read_text().splitlines()
    Path("old.csv").write_text("\n".join([header, *lines * 50]))
    Path("new.csv").write_text(Path("old.csv").read_text().replace("14:05", "03:05"))
    status, out, _ = rulec_command("drift", POLICY, "new.csv", "--reference", "old.csv", "--json")
    assert (status, [alarm["name"] for alarm in json.loads(out)["alarms"]]) == (1, ["flags.night"])
    assert rulec_command("drift", "new.dsl", "new.csv").status == 0
