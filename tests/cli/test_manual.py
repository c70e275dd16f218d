"""The examples of the reference pages run as printed, and every link leads somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.released.surface import surface
from tests.samples import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
# These name a server, so only their flags are checked. tests/backends and tests/test_workers.py run their like.
ELSEWHERE = re.compile("--connect|--scheduler|^spark-submit|^pip ")
CUSTOMERS = "age,monthly income,housing,guarantor,opened\n41,3100,own,,2019-04-02\n17,0,rent,false,2024-01-31\n"


def blocks(page, kinds):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"(?ms)^```({kinds})\n(.*?)^```", text)


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_script(block):
    """A comment after a statement shows its value."""
    commented = re.compile(r"(?m)^(\S.*?)  # (.*)$")
    Path("example.py").write_text("import rulec\n" + commented.sub(r"print(repr(\1))", block))
    shown = "".join(value.replace('"', "'") + "\n" for _, value in commented.findall(block))
    assert_shown(shown, python("example.py"))


def assert_shown(shown, printed):
    assert re.fullmatch(r"\d*".join(map(re.escape, shown.split("..."))), printed)


def test_the_javascript_examples_run(rulec_command, node):
    Path("rules.dsl").write_text(blocks("language.md", "rulec")[1][1])
    for model, module in (("rules.dsl", "classifier.mjs"), (ROOT / "examples" / "lending.dsl", "lending.mjs")):
        assert rulec_command("export", str(model), "--to", "javascript", "-o", module).status == 0
    commented, (first, second) = re.compile(r"(?m)^(\S.*); // (.*)$"), blocks("code.md", "js")
    for _, block in (first, second):
        Path("example.mjs").write_text(commented.sub(r"console.log(JSON.stringify(\1));", block))
        shown = "".join(value + "\n" for _, value in commented.findall(block))
        assert_shown(shown, subprocess.check_output(["node", "example.mjs"], text=True))


@pytest.mark.parametrize(
    "page",
    [
        "code.md",
        "deployment.md",
        "dmn.md",
        "evaluation.md",
        "importing.md",
        "language.md",
        "models.md",
        "scale.md",
        "scorecards.md",
        "tables.md",
        "verification.md",
    ],
)
def test_the_examples_run(rulec_command, page):
    shutil.copytree(ROOT / "examples", "examples")
    Path("rules.dsl").write_text(blocks("language.md", "rulec")[1][1])
    for name in ("new.csv", "customers.csv"):
        Path(name).write_text(CUSTOMERS)
    found = blocks(page, "sh|console|python")
    assert found
    for kind, block in found:
        if kind == "python":
            run_script(block)
            continue
        pattern = r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)" if kind == "console" else r"(.+)\n()"
        for line, shown in re.findall(pattern, block.replace("\\\n", "")):
            program, *arguments = shlex.split(line)
            if program == "python":
                python(*arguments)
            elif not ELSEWHERE.search(line):
                status, out, err = rulec_command(*arguments)
                assert status == 0, err
                assert not shown or out == shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_flags_and_links_are_real(page):
    text = page.read_text(encoding="utf-8")
    flags = {word for line in surface() for word in line.split()} | {"--help"}
    own = (line for line in text.splitlines() if not re.search(r"benchmarks/|pytest|ruff", line))
    assert {flag for line in own for flag in re.findall(r"(?<![\w-])--[a-z][a-z-]*", line)} <= flags
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_german_file_of_the_input_page(rulec_command):
    rows = "".join(f"{1003 + at};{700 + 9 * at},00 €;1{at % 9}.03.2026;20095;1;default\n" for at in range(30))
    for name in ("loans.csv", "new-loans.csv"):
        Path(name).write_text(blocks("input.md", "text")[0][1].replace("...\n", rows), encoding="utf-8")
    learning, scoring = (rulec_command(*shlex.split(line)[1:]) for line in blocks("input.md", "sh")[0][1].splitlines())
    assert (learning.status, scoring.status) == (0, 0)
    assert re.search(r"Left out 'id'.*Number +income, arrears\nText +postcode\nDate +opened", learning.err, re.DOTALL)
