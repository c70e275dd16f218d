"""A file with `use` is written only where it loads as the same rules."""

import shutil
from pathlib import Path

import pytest

import rulec
from tests.evaluate.test_alert_refit import DATA

RISK = """rulec 3
predict fraud: one of "no", "yes"
input tries: number
if tries > 7 then "yes" [probability {"yes": 0.8}]
if tries > 3 then "no" [probability {"yes": 0.05}]
otherwise "no" [probability {"yes": 0.01}]
"""
POLICY = """rulec 3
predict fraud: one of "no", "yes"
input payment.tries: number
input payment.hour: number
use "risk.dsl" as risk with tries = payment.tries
output desk = (if payment.hour < 6 then "night" else "day")
decide fraud:
    rule risky: if probability(risk, "yes") > 2% then "yes"
    otherwise "no"
"""


@pytest.fixture(autouse=True)
def files(rulec_command):
    Path("other").mkdir()
    Path("risk.dsl").write_text(RISK)
    Path("policy.dsl").write_text(POLICY)
    DATA.rename(columns={"tries": "payment.tries", "hour": "payment.hour"}).to_csv("t.csv", index=False)


@pytest.mark.parametrize("options", [(), ("--prune", "--sort"), ("--alert-rate", 0.05)])
def test_a_copy_of_the_used_model_lets_the_rules_go_to_its_folder(rulec_command, options):
    shutil.copy("risk.dsl", "other")
    for path in ("new.dsl", "other/new.dsl"):
        status, _, err = rulec_command("refit", "policy.dsl", "t.csv", *options, "-o", path)
        assert status == 0 and "repeat" not in err
    new = rulec.load("other/new.dsl")
    assert new.fingerprint == rulec.load("new.dsl").fingerprint != rulec.load("policy.dsl").fingerprint
    assert new.decide({"payment": {"tries": 9, "hour": 2}}) == {"desk": "night", "fraud": "yes"}
    assert new.decide({"payment": {"tries": 5, "hour": 9}})["fraud"] == ("no" if "--alert-rate" in options else "yes")


@pytest.mark.parametrize("there", [None, RISK.replace("> 7", "> 8"), "not rules"], ids=["none", "another", "broken"])
@pytest.mark.parametrize("command", [("refit", "policy.dsl", "t.csv"), ("learn", "t.csv", "--keep", "policy.dsl")])
def test_a_folder_without_that_model_is_refused(rulec_command, command, there):
    if there:
        Path("other/risk.dsl").write_text(there)
    status, _, err = rulec_command(*command, "-o", "other/new.dsl", "--force")
    assert status and "is not that model" in " ".join(err.split())
    with pytest.raises(rulec.RulecError, match="is not that model"):
        rulec.load("policy.dsl").save("other/new.dsl")
    assert not Path("other/new.dsl").exists()


@pytest.mark.parametrize("path", ["risk.dsl", "other/risk.dsl"])
def test_the_rules_never_replace_the_model_that_they_use(rulec_command, path):
    shutil.copy("risk.dsl", "other")
    assert rulec_command("refit", "policy.dsl", "t.csv", "-o", path, "--force").status
    with pytest.raises(rulec.RulecError, match="cannot take its place"):
        rulec.load("policy.dsl").save(path)
    assert Path(path).read_text() == RISK
