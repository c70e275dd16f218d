import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.cli.test_manual import python, run_script
from tests.samples import ROOT


def apply_edit(diff, rules):
    old, new = ("".join(line[1:] for line in diff.splitlines(True) if line[0] in marks) for marks in (" -", " +"))
    assert rules.read_text().count(old) == 1
    rules.write_text(rules.read_text().replace(old, new))


def follow(page, rules, rulec_command, edited=None):
    """Does all that the page says, and gives the commands that did not exit with 0."""
    statuses = []
    for kind, block in re.findall(
        r"^```(\w+)\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL
    ):
        if kind == "diff":
            apply_edit(block, edited or rules)
        elif kind == "rulec":
            rules.write_text(f"{rules.read_text()}\n{block}" if rules.exists() else block)
        elif kind == "python":
            run_script(block)
        for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            program, *arguments = shlex.split(line)
            if program == "cp":
                shutil.copy(*arguments)
                continue
            if program == "python":
                python(*arguments)
                continue
            status, out, err = rulec_command(*arguments)
            statuses.append((arguments[0], status))
            assert re.search(".*".join(map(re.escape, shown.split("..."))), out + err, re.DOTALL), out + err
    return [each for each in statuses if each[1]]


def test_the_tutorial_runs_as_printed(rulec_command):
    assert follow("tutorial.md", Path("rules.dsl"), rulec_command) == [("diff", 1)]
    assert all("too_light" in Path(name).read_text() for name in ("report.html", "rules.sql", "rules.py"))


def test_the_tutorial_with_no_data_runs_as_printed(rulec_command):
    assert follow("writing-rules.md", Path("refunds.dsl"), rulec_command) == [("test", 1), ("diff", 1)]
    assert all("undated" in Path(name).read_text() for name in ("refunds.sql", "refunds.py"))


def test_the_scorecard_tutorial_runs_as_printed(rulec_command):
    shutil.copy(ROOT / "examples" / "make_loans.py", ".")
    assert follow("scorecard-tutorial.md", Path("policy.dsl"), rulec_command, Path("card.dsl")) == [("diff", 1)]
    assert all("Recent arrears" in Path(name).read_text() for name in ("card.html", "card.sql"))
    assert "months_since_arrears = -9" in Path("card.dsl").read_text()


def test_the_fraud_tutorial_runs_as_printed(rulec_command):
    shutil.copy(ROOT / "examples" / "make_payments.py", ".")
    assert follow("fraud-tutorial.md", Path("alerts.dsl"), rulec_command) == []
    assert "very large" in Path("alerts.sql").read_text()


@pytest.mark.parametrize("page", ["commands.md", "learning.md", "ranking.md", "workbench.md"])
def test_a_worked_example_runs_as_printed(rulec_command, page):
    shutil.copytree(ROOT / "examples", "examples")
    differences = [("diff", 1)] * 2 if page == "workbench.md" else []
    assert follow(page, Path("rules.dsl"), rulec_command) == differences
