"""The API gives what the commands print."""

import json
from pathlib import Path

import pytest

import rulec
from tests.samples import ROOT

EDITED, DATA = "penguins-edited.dsl", "penguins.csv"
pytestmark = pytest.mark.filterwarnings("ignore::rulec.errors.RulecWarning")


def test_check_points_into_the_file_that_was_loaded(rulec_command):
    Path("a.dsl").write_text("\n\nif x < 5 then 1\n\n   if x < 4 then 2 otherwise 0")
    report = rulec.load("a.dsl").check()
    assert report == json.loads(rulec_command("check", "a.dsl", "--json").out)
    assert [(each["code"], each["start"]) for each in report["diagnostics"]] == [
        ("unreachable", {"line": 5, "column": 4})
    ]


def test_a_learned_or_refitted_list_is_checked_as_it_prints(rulec_command):
    learned = rulec.learn(DATA, simplicity=3)
    assert learned.check(DATA) == {"errors": 0, "warnings": 0, "diagnostics": []}
    refitted = rulec.loads('if year < 2008 then "Adelie" if year < 2007 then "Gentoo" otherwise "Gentoo"').refit(DATA)
    line = refitted.check()["diagnostics"][0]["start"]["line"]
    assert str(refitted).splitlines()[line - 1] == "rule r2:"


def test_diff_drift_refit_and_report(rulec_command):
    old = rulec.load(EDITED)
    new = old.refit(DATA, prune=True, sort=True)
    assert str(new) == rulec_command("refit", EDITED, DATA, "--prune", "--sort").out
    new.save("new.dsl")
    assert old.diff(new, DATA) == json.loads(rulec_command("diff", EDITED, "new.dsl", DATA, "--json").out)
    assert new.drift(DATA, threshold=0.1) == json.loads(
        rulec_command("drift", "new.dsl", DATA, "--threshold", 0.1, "--json").out
    )
    assert new.report(DATA, name="new.dsl") == rulec_command("report", "new.dsl", DATA).out


@pytest.mark.parametrize("name", ["rules.dsl", "edited.dsl", "forest.json"])
def test_loads_reads_what_str_gives_and_exports_carry_the_fingerprint(name):
    model = rulec.load(ROOT / "tests" / "released" / "0.1" / name)
    assert rulec.loads(str(model)) == model
    assert f"Fingerprint: {model.fingerprint}\n" in rulec.export(model)


def test_learn_takes_keep_and_report(rulec_command):
    expected = rulec_command("learn", DATA, "--keep", EDITED, "--report", "command.html").out
    assert str(rulec.learn(DATA, keep=rulec.load(EDITED))) == expected
    assert str(rulec.learn(DATA, keep=EDITED, report="api.html")) == expected
    assert Path("api.html").read_text() == Path("command.html").read_text()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tree, rules: tree.check(), "A tree model has no rules to check"),
        (lambda tree, rules: rules.diff(tree), "A tree model has no rules to compare"),
        (lambda tree, rules: rules.diff("new.dsl"), "Use rulec.load"),
        (lambda tree, rules: rules.check(target="y"), "no DATA was given"),
        (lambda tree, rules: rulec.loads(Path("a.dsl")), "use rulec.load"),
        (lambda tree, rules: rulec.loads("if x then"), "<text>:1:10: .* the file ends here"),
        (lambda tree, rules: rulec.learn(DATA, types={"year": "float"}), "--type should be 'number'.*, not 'float'"),
        (lambda tree, rules: rulec.learn(DATA, keep=tree), "no rules to keep"),
        (lambda tree, rules: rulec.learn(DATA, report=DATA), "would replace the input"),
    ],
)
def test_misuse_is_explained(rulec_command, call, message):
    with pytest.raises(rulec.RulecError, match=message):
        call(rulec.load(ROOT / "tests" / "released" / "0.1" / "tree.json"), rulec.load(EDITED))


def test_an_unknown_keyword_is_a_type_error():
    with pytest.raises(TypeError, match="max_rule"):
        rulec.learn(DATA, max_rule=1)
