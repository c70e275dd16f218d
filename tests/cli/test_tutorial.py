import re
import shlex
import shutil
from pathlib import Path

from tests.samples import ROOT

TUTORIAL = ROOT / "docs" / "tutorial.md"


def apply_edit(diff):
    old, new = ("".join(line[1:] for line in diff.splitlines(True) if line[0] in marks) for marks in (" -", " +"))
    rules = Path("rules.dsl")
    assert rules.read_text().count(old) == 1
    rules.write_text(rules.read_text().replace(old, new))


def test_the_tutorial_runs_as_printed(rulec_command):
    statuses = []
    for kind, block in re.findall(r"^```(\w+)\n(.*?)^```", TUTORIAL.read_text(), re.MULTILINE | re.DOTALL):
        if kind == "diff":
            apply_edit(block)
        for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            program, *arguments = shlex.split(line)
            if program == "cp":
                shutil.copy(*arguments)
                continue
            status, out, err = rulec_command(*arguments)
            statuses.append((arguments[0], status))
            assert re.search(".*".join(map(re.escape, shown.split("..."))), out + err, re.DOTALL), out + err
    assert [each for each in statuses if each[1]] == [("diff", 1)]
    assert all("too_light" in Path(name).read_text() for name in ("report.html", "rules.sql", "rules.py"))
