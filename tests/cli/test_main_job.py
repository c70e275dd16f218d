"""Learn, edit, score, predict and export, from the command line."""

import csv
import io
import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import rulec
from tests.samples import ROOT

PENGUINS = ROOT / "examples" / "penguins.csv"
ORDERS = "amount,fraud\n10,no\n20,no\n30,yes\n200,yes\n300,yes\n400,no\n500,yes\n"
RULES = 'cost 5 if "yes" is taken for "no" rule large: if amount > 100 then "yes" otherwise "no"'


def fresh_python(*arguments, **environment):
    environment = os.environ | {"PYTHONPATH": str(PENGUINS.parents[1])} | environment
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True, env=environment)


def test_an_edited_file_gives_the_same_answers_in_every_target(rulec_command):
    assert rulec_command("learn", "penguins.csv", "-o", "rules.dsl").status == 0
    policy = 'input year: number\nkeep rule policy: if year = 2008 and sex != "male" then "Chinstrap"\n\nrule r1:'
    Path("rules.dsl").write_text(Path("rules.dsl").read_text().replace("rule r1:", policy))
    library = rulec_command("predict", "rules.dsl", "penguins.csv", "--proba").out
    header, *rows = csv.reader(io.StringIO(library))
    assert header[8:] == ["prediction", "probability_Adelie", "probability_Chinstrap", "probability_Gentoo"]
    assert {row[8] for row in rows if row[5:7] == ["female", "2008"]} == {"Chinstrap"}

    rulec_command("export", "rules.dsl", "--to", "python", "-o", "classifier.py")
    assert fresh_python("-I", "-S", "classifier.py", "penguins.csv", "--proba").stdout == library

    query = rulec_command("export", "rules.dsl", "--to", "sql", "--dialect", "sqlite", "--table", "birds").out
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE birds ({', '.join(header[:8])})")
        database.executemany("INSERT INTO birds VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [row[:8] for row in rows])
        assert database.execute(query).fetchall() == [tuple(row[:9]) for row in rows]


def test_rules_go_to_stdout_and_the_summary_to_stderr(rulec_command):
    _, out, err = rulec_command("learn", "penguins.csv", "--ignore", "year", "--type", "body_mass_g=text")
    assert out == str(rulec.learn(PENGUINS, ignore=["year"], types={"body_mass_g": "text"}))
    assert "species (3 classes, 344 rows). It is the last column" in err
    assert "Text      island, body_mass_g, sex" in err
    assert "by always answering Adelie" in err
    assert "rows held out" in err


@pytest.mark.parametrize("method", ["pooled", "classic"])
def test_the_forecast_is_not_flattered_by_rows_that_the_list_saw(rulec_command, method):
    cells = np.random.default_rng(0).integers(100, size=(250, 13)) // ([1] * 12 + [50])
    np.savetxt("noise.csv", cells, "%d", ",", header=",".join("abcdefghijkly"), comments="")
    eager = ["--simplicity", 0.05] if method == "pooled" else ["--validation", 0.5]
    summary = json.loads(rulec_command("learn", "noise.csv", "-o", "r.dsl", "--json", "--method", method, *eager).out)
    assert summary["estimate"]["accuracy"] == pytest.approx(0.5, abs=0.09)
    assert "not clearly better than one constant answer" in rulec_command("learn", "noise.csv", "--method", method).err
    if method == "pooled":
        assert json.loads(rulec_command("eval", "r.dsl", "noise.csv", "--json").out)["accuracy"] > 0.8


def test_costs_are_repeatable_stored_and_scored(rulec_command):
    costs = ["--error-cost", "Gentoo", "Adelie", 5, "--error-cost", "Adelie", "Gentoo", 0.5]
    _, out, err = rulec_command("learn", "penguins.csv", *costs)
    assert 'cost 5 if "Gentoo" is taken for "Adelie"\ncost 0.5 if "Adelie" is taken for "Gentoo"' in out
    assert "for the best constant answer, Gentoo" in err


def test_eval_reports_the_right_figures(rulec_command):
    Path("orders.csv").write_text(ORDERS)
    Path("r.dsl").write_text(RULES)
    report = json.loads(rulec_command("eval", "r.dsl", "orders.csv", "--json").out)
    assert (report["accuracy"], report["baseline"]) == (5 / 7, {"label": "yes", "accuracy": 4 / 7})
    assert report["accuracy_interval"] == pytest.approx([0.3589, 0.9178], abs=1e-4)
    assert report["confusion"] == [[3, 1], [1, 2]]
    assert report["classes"][1] == {"label": "no", "rows": 3, "precision": 2 / 3, "recall": 2 / 3}
    assert [(rule["name"], rule["hits"], rule["errors"]) for rule in report["rules"]] == [
        ("large", 4, 1),
        ("otherwise", 3, 1),
    ]
    assert (report["cost"], report["best_constant"]["cost"]) == pytest.approx((6 / 7, 3 / 7))
    lines = [line.split() for line in rulec_command("eval", "r.dsl", "orders.csv").out.splitlines()]
    for line in (["yes", "3", "1"], ["yes", "4", "75.0%", "75.0%"], ["large", "yes", "4", "1"]):
        assert line in lines


def test_users_text_is_not_terminal_markup(rulec_command):
    Path("orders.csv").write_text(ORDERS)
    Path("r.dsl").write_text('if amount > 100 then "[red]:smile:\\u001b[2J" otherwise "no"')
    out = rulec_command("eval", "r.dsl", "orders.csv").out
    assert "[red]:smile:\\x1b[2J" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["learn", "absent.csv"], "Cannot read absent.csv"),
        (["learn", "penguins.csv", "--target", "specie"], "Did you mean 'species'?"),
        (["learn", "penguins.csv", "--type", "sex"], "COLUMN=TYPE"),
        (["learn", "penguins.csv", "--error-cost", "Adelie", "Gentoo", "dear"], "--error-cost"),
        (["learn", "penguins.csv", "--validation", "penguins.csv"], "not in the training table"),
        (["learn", "penguins.csv", "--keep", "penguins-edited.dsl", "--max-rules", "3"], "counts the kept rules"),
        (["learn", "penguins.csv", "--keep", "penguins-edited.dsl", "--type", "island=date"], "read as text"),
        (["learn", "kept.txt"], "would replace the input"),
        (["predict", "penguins-edited.dsl", "tennis.csv"], "has no column 'island'"),
        (["predict", "tennis.csv", "tennis.csv"], "tennis.csv:1:1"),
        (["export", "penguins-edited.dsl", "--to", "java"], "dmn or table"),
        (["export", "penguins-edited.dsl", "--to", "sql", "--output-column", "island"], "clashes"),
    ],
)
def test_bad_input_gets_one_message_and_keeps_the_output(rulec_command, arguments, message):
    Path("kept.txt").write_text("precious")
    status, out, err = rulec_command(*arguments, "-o", "kept.txt", *["--force"] * (arguments[0] != "predict"))
    assert (status, out, err.count("error:")) == (2, "", 1)
    assert message in err
    assert Path("kept.txt").read_text() == "precious"


@pytest.mark.parametrize(
    "arguments",
    [["--help"], ["export", "penguins-edited.dsl", "--to", "sql"], ["predict", "penguins-edited.dsl", "penguins.csv"]],
)
def test_only_learning_pays_for_numba(rulec_command, arguments):
    imported = fresh_python("-X", "importtime", "-m", "rulec", *arguments).stderr
    assert " typer" in imported
    assert " numba" not in imported


def test_the_hash_seed_does_not_change_the_rules():
    runs = [fresh_python("-m", "rulec", "learn", PENGUINS, PYTHONHASHSEED=seed).stdout for seed in "12"]
    assert runs[0] == runs[1] == str(rulec.learn(PENGUINS))


def test_kernels_run_and_say_so_where_numba_cannot_cache():
    script = (
        "import numba.core.caching as caching; caching.CacheImpl._locator_classes = []\n"
        "from rulec.jit import announcing_compilation\n"
        "from tests.samples import numbers, sample_of\n"
        "with announcing_compilation(lambda: print('compiling')):\n"
        "    print(sample_of({'x': numbers([5, 3])}, [0, 1]).binned.codes)"
    )
    assert fresh_python("-c", script).stdout == "compiling\n[[2 1]]\n"


@pytest.mark.parametrize("command", [(), ("learn",), ("predict",)])
def test_help_shows_no_value_beside_a_plain_flag(rulec_command, command):
    shown = rulec_command(*command, "--help").out
    assert "--help" in shown
    assert "<bool>" not in shown
