"""The README's examples."""

import re
import shlex
from pathlib import Path

from tests.samples import ROOT

README = (ROOT / "README.md").read_text(encoding="utf-8").replace("examples/", "")


def test_the_commands_run(rulec_command):
    commands = re.findall(r"(?m)(?:^|&& \.venv/bin/)rulec ((?:learn|eval|predict|export) .*)$", README)
    assert [rulec_command(*shlex.split(command)).status for command in commands] == [0] * 5


def test_the_rules_shown_have_true_counts(rulec_command):
    Path("shown.dsl").write_text(re.search(r"(?s)```text\n(.*?)```", README)[1])
    assert rulec_command("check", "shown.dsl", "penguins.csv", "--target", "species", "--strict").status == 0
