"""The README's examples."""

import json
import re
import shlex
import shutil
from pathlib import Path

from starlette.testclient import TestClient

import rulec.serve
from tests.cli.test_manual import python
from tests.samples import ROOT

README = (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_commands_run_and_the_excerpts_are_true(rulec_command):
    shutil.copytree(ROOT / "examples", "examples")
    python(*re.search("(?m)^python (.*)", README)[1].split())
    commands = re.findall(r"(?m)(?:^|&& \.venv/bin/)rulec ((?:learn|eval|predict|export|test) .*)$", README)
    assert [rulec_command(*shlex.split(command)).status for command in commands] == [0] * 8
    excerpts = re.findall(r"(?s)```text\n(.*?)```", README)
    for excerpt, name in zip(excerpts, ("rules.dsl", "card.dsl", "examples/lending.dsl"), strict=True):
        assert set(excerpt.splitlines()) <= set(Path(name).read_text().splitlines())
    row, reply = re.search(r"(?s)curl \S+ -d '(.*?)'\n(.*?)\n", README).groups()
    with TestClient(rulec.serve.app("rules.dsl"), base_url="http://localhost:8000") as client:
        answer, shown = client.post("/decide", content=row).json(), json.loads(reply)
    assert answer["fingerprint"].startswith(shown.pop("fingerprint").rstrip("."))
    assert answer | shown | {"id": answer["id"]} == answer
