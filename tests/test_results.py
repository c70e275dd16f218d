"""The public types tell the truth: of what the API gives, and of what the manual does with it."""

import os
import re
import subprocess
import sys
from types import UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import pytest

import rulec
from rulec import results
from tests.samples import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::rulec.RulecWarning")


def faults(value, kind, place="result"):
    origin, parts = get_origin(kind), get_args(kind)
    if is_typeddict(kind) and type(value) is dict:
        hints = get_type_hints(kind)
        odd = {*(value.keys() - hints.keys()), *(kind.__required_keys__ - value.keys())}
        inner = (faults(each, hints[key], f"{place}.{key}") for key, each in value.items() if key in hints)
        return [*(f"{place}.{key} is undeclared or absent" for key in odd), *(each for own in inner for each in own)]
    if origin in (Union, UnionType):
        return min((faults(value, each, place) for each in parts), key=len)
    if origin in (list, dict) and type(value) is origin:
        return [
            each for item in (value.values() if origin is dict else value) for each in faults(item, parts[-1], place)
        ]
    fits = (
        value in parts
        if origin is Literal
        else kind is object or type(value) is kind or (kind, type(value)) == (float, int)
    )
    return [] if fits else [f"{place} is {value!r}, and not {kind}"]


def test_a_wrong_result_is_noticed():
    assert len(faults({"errors": "1", "diagnostics": [{}], "more": 1}, results.Check)) == 10


OPTIONS = [
    {},
    {"goal": "rank"},
    {"model": "scorecard", "positive": "bad"},
    {"model": "tree", "feature_costs": {"age": 2}, "error_costs": {("bad", "good"): 3}},
    {"model": "forest", "trees": 3},
    {"model": "knn"},
    {"target": "age"},
    {"target": "job"},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_results_are_of_their_types(loans, options):
    data = loans[0].assign(risk=loans[1])
    model, other = (rulec.learn(rows, **options) for rows in (data[:500], data[500:]))
    found = [
        (model.describe(), results.Description),
        (model.evaluate(data, by="area"), results.Evaluation),
        (rulec.cross_validate(data, folds=2, **options), results.CrossValidation),
    ]
    if model.kind == "rules":
        moved = data.assign(area="new", age=data["age"] + 20)
        found += [
            (model.check(moved, gaps=True, overlaps=True), results.Check),
            (model.diff(other, data), results.Diff),
            (model.diff(model), results.Diff),
            (model.drift(moved), results.Drift),
            (model.drift(moved, reference=data), results.Drift),
        ]
    elif options["model"] == "tree":
        found.append((rulec.tune(data, grid={"max_depth": [1, 2]}, folds=2, **options)[1], results.Tuning))
    else:
        found.append((rulec.learn(data, teacher=model, goal="rank").fidelity, results.Fidelity))
    assert [fault for value, kind in found for fault in faults(value, kind)] == []


def test_the_results_of_a_policy_and_of_a_booster_are_of_their_types():
    text, rows = (ROOT / "examples" / "lending.dsl").read_text(encoding="utf-8"), ROOT / "examples" / "applications.csv"
    old, new = rulec.loads(text), rulec.loads(text.replace("then 60", "then 10").replace("night", "dark", 1))
    assert new.test()["failed"] and faults(new.test(), results.TestRun) == []
    assert faults(old.diff(new, rows), results.Diff) + faults(old.drift(rows, reference=rows), results.Drift) == []
    assert faults(rulec.load(ROOT / "tests/released/0.2/lightgbm.json").describe(), results.Description) == []


def test_the_manual_s_examples_pass_a_type_checker(rulec_command, tmp_path):
    """With the calls that its tables spell out, and one wrong call, which must be the only error."""
    pages = {page.stem.replace("-", "_"): page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md")}
    scripts = {"keywords": _KEYWORDS}
    for name, text in pages.items():
        blocks = re.findall(r"(?ms)^```(python|pycon)\n(.*?)^```", text)
        lines = [
            own if kind == "python" else "\n".join(re.findall(r"(?m)^(?:>>>|\.\.\.) (.*)", own)) for kind, own in blocks
        ]
        scripts |= {name: "\n".join(lines)} if blocks else {}
    for name, script in scripts.items():
        (tmp_path / f"page_{name}.py").write_text(f"import rulec\n{script}\n", encoding="utf-8")
    (tmp_path / "rules.dsl").write_text(re.findall(r"(?s)```rulec\n(.*?)```", pages["language"])[1], encoding="utf-8")
    assert rulec_command("export", "rules.dsl", "--to", "python", "-o", "classifier.py").status == 0
    # The project's own settings and cache, so that its source is checked once for both.
    flags = ["--config-file", ROOT / "pyproject.toml", "--cache-dir", ROOT / ".mypy_cache", "--no-error-summary"]
    command = [sys.executable, "-m", "mypy", *flags, *(f"page_{name}.py" for name in scripts)]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"MYPYPATH": str(ROOT)}, check=False
    )
    errors = re.findall(r"(?m)^(\S+): error: .*\[(.*)\]$", done.stdout)
    assert len(scripts) > 4 and errors == [("page_keywords.py:7", "typeddict-item")], done.stdout + done.stderr


_KEYWORDS = """\
model = rulec.learn("a.csv", types={"x": "text"}, ordered={"grade": ["C", "B"]}, monotone={"income": "up"})
rulec.learn("a.csv", missing_values=["-1"], error_costs={("bad", "good"): 5}, feature_costs={"x": 2}, keep=model)
scores: rulec.results.Evaluation = model.evaluate("a.csv")
share: float = scores["accuracy"] + model.drift("a.csv")["psi"] + model.check()["errors"]
verdict: str = model.diff(model)["verdict"]
scores["acuracy"]"""
