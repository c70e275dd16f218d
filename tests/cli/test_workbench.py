import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given

from rulec.cli.commands.show import coloured
from rulec.dsl import round_trip
from rulec.dsl.parser import parse_rules
from rulec.dsl.printer import print_rules
from tests.strategies import rule_lists

EDITED, PENGUINS = "penguins-edited.dsl", "penguins.csv"


def write(name, text):
    Path(name).write_bytes(text.encode())
    return name


def amended(old, new):
    return write("new.dsl", Path(EDITED).read_text().replace(old, new))


def test_check_exits_by_the_worst_fault(rulec_command):
    assert rulec_command("check", EDITED, PENGUINS, "--strict")[:2] == (0, f"{EDITED}: no faults.\n")
    amended('= "Dream"', '= "dream"')
    assert [rulec_command("check", "new.dsl", *flag).status for flag in ([], ["--strict"])] == [0, 1]
    status, out, _ = rulec_command("check", amended('= "Dream"', '= "Torgersen"'), "--json")
    (fault,) = json.loads(out)["diagnostics"]
    assert (status, fault["code"], fault["rules"]) == (1, "unreachable", ["long_bill", "torgersen"])
    assert (fault["start"], fault["end"]) == ({"line": 21, "column": 1}, {"line": 24, "column": 21})


def test_fmt_keeps_comments_grouping_and_line_ends(rulec_command):
    text = "IF not(x>1 OR y=2)THEN 1 # why\r\notherwise 0\r\n# end"
    assert rulec_command("fmt", write("a.dsl", text), "--check").status == 1
    assert Path("a.dsl").read_bytes().decode() == text
    assert [rulec_command("fmt", "a.dsl", *flag).status for flag in ([], ["--check"])] == [0, 0]
    tail = "# why\nrule r1:\n    if not (x > 1 or y = 2)\n    then 1\n\notherwise 0\n\n# end\n"
    assert Path("a.dsl").read_bytes().decode().endswith(tail.replace("\n", "\r\n"))


@pytest.mark.parametrize("damage", [("> 1", "> 2"), ("# why", "")])
def test_fmt_writes_nothing_that_reads_back_differently(rulec_command, monkeypatch, damage):
    monkeypatch.setattr(round_trip, "print_rules", lambda *given: print_rules(*given).replace(*damage))
    text = "if x > 1 then 1 # why\notherwise 0"
    assert rulec_command("fmt", write("a.dsl", text)).status == 2
    assert Path("a.dsl").read_text() == text


def test_diff_proves_or_gives_a_row(rulec_command):
    status, out, _ = rulec_command("diff", EDITED, amended("bill_length_mm > 44.5", "not bill_length_mm <= 44.5"))
    assert (status, out.splitlines()[-1]) == (0, "Proved: the two lists give every possible row the same label.")
    status, out, _ = rulec_command("diff", EDITED, amended("44.5", "44.55"))
    assert status == 1
    assert out.splitlines()[-3:] == [
        'The lists differ on a row such as: island = "Dream", bill_length_mm = 44.52',
        '    old: "Chinstrap" by long_bill',
        '    new: "Adelie" by otherwise',
    ]


def test_diff_on_a_table(rulec_command):
    status, out, _ = rulec_command("diff", EDITED, amended("44.5", "44.55"), PENGUINS)
    assert (status, "The edit changes no row: all 344 rows" in out) == (0, True)
    status, out, _ = rulec_command("diff", EDITED, amended("44.5", "99"), PENGUINS)
    assert (status, "Flipped   62 of 344 rows" in out, "), worse\n" in out) == (1, True, True)
    assert " ".join(out.split()).endswith('"Chinstrap" by long_bill "Adelie" by otherwise 62 0 62')


def test_refit_in_place_then_drift(rulec_command):
    status, out, _ = rulec_command("refit", EDITED, PENGUINS, "-o", EDITED, "--json")
    assert (status, json.loads(out)["changes"]) == (0, [])
    assert rulec_command("refit", EDITED, PENGUINS).out == Path(EDITED).read_text()
    assert rulec_command("check", EDITED, PENGUINS, "--strict").status == 0
    assert rulec_command("drift", EDITED, PENGUINS).status == 0
    write("new.csv", Path(PENGUINS).read_text().replace("Dream", "Humble").replace(",", ";"))
    status, out, _ = rulec_command("drift", EDITED, "new.csv", "--separator", ";")
    assert (status, "island has an unseen value in 36.0% of the rows." in out) == (1, True)
    assert json.loads(rulec_command("drift", EDITED, "new.csv", "--reference", "new.csv", "--json").out)["alarms"] == []


def test_report_on_a_saved_model(rulec_command):
    assert rulec_command("learn", PENGUINS, "--model", "forest", "--trees", "3", "-o", "forest.json").status == 0
    assert rulec_command("report", "forest.json", PENGUINS, "-o", "report.html").status == 0
    assert "forest.json: 3 trees that vote" in Path("report.html").read_text(encoding="utf-8")


def test_a_regression_list_goes_through_every_command(rulec_command):
    text = "predict body_mass_g: number if flipper_length_mm > {} then 5000 otherwise 3700"
    old, new = write("old.dsl", text.format(205)), write("new.dsl", text.format(180))
    assert "RMSE" in rulec_command("refit", old, PENGUINS, "-o", old).err
    assert rulec_command("check", old, PENGUINS, "--strict").status == 0
    assert "MAE" in rulec_command("diff", old, new, PENGUINS).out
    assert "RMSE" in rulec_command("drift", old, PENGUINS).out
    assert "<h1>Predicting body_mass_g</h1>" in rulec_command("report", old, PENGUINS).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "absent.dsl"], "Cannot read absent.dsl"),
        (["check", PENGUINS], "penguins.csv:1:1:"),
        (["fmt", "model.json"], "needs a rule file"),
        (["check", EDITED, "--target", "x"], "no DATA was given"),
        (["diff", EDITED, EDITED, "tennis.csv"], "has no column 'island'"),
        (["refit", EDITED, PENGUINS, "-o", PENGUINS], "would replace the input"),
        (["refit", EDITED, PENGUINS, "--json"], "--json needs -o"),
        (["refit", EDITED, PENGUINS, "--ignore", "sex"], "needs --extend"),
        (["report", EDITED, PENGUINS, "-o", EDITED], "would replace the input"),
        (["drift", EDITED, PENGUINS], "no counts"),
        *(([command, EDITED, "empty.csv"], "has no rows") for command in ("check", "refit", "drift", "report")),
    ],
)
def test_bad_input(rulec_command, arguments, message):
    write("model.json", '{"rulec": 1}')
    write("empty.csv", Path(PENGUINS).read_text().splitlines()[0] + "\n")
    status, out, err = rulec_command(*arguments)
    assert (status, out, message in err) == (2, "", True), err


def test_escape_codes_in_names_never_reach_the_terminal(rulec_command):
    rules = write("a.dsl", "rule `\x1b[2J[bold]`: if `\x1b[1m` > 1 and `\x1b[1m` > 0 then 1 otherwise 0")
    for out in (rulec_command("check", rules).out, rulec_command("diff", rules, write("b.dsl", "otherwise 0")).out):
        assert "\x1b" not in out
        assert "[bold]" in out


def test_commands_on_rules_alone_do_not_load_the_compiler(rulec_command):
    script = f"""
import sys
from rulec.cli import app
for arguments in (["fmt", "{EDITED}"], ["check", "{EDITED}"], ["diff", "{EDITED}", "{EDITED}"]):
    app(arguments, standalone_mode=False)
print("numba" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.endswith("same label.\nFalse\n")


def test_colours():
    text = coloured('# if\nkeep rule a:\n    if `a # b` > -1.5\n    then "[red]"  [counts {"]": 1}]\n')
    assert [(text.plain[span.start : span.end], span.style) for span in text.spans] == [
        ("# if", "dim"),
        ("keep rule a:", "bold"),
        ("if", "magenta"),
        ("-1.5", "cyan"),
        ("then", "magenta"),
        ('"[red]"', "green"),
        ('[counts {"]": 1}]', "dim"),
    ]
    text = coloured("output x = (if a then b else c)\n")
    assert [text.plain[span.start : span.end] for span in text.spans] == ["output", "if", "then", "else"]


@given(rule_lists())
def test_any_list_can_be_formatted(model):
    assert parse_rules(round_trip.round_trip_text(model, like="\r\n")) == model
