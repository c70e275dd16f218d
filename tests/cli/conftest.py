import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from rulec.cli import run


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def rulec_command(tmp_path, monkeypatch, capfd):
    """Runs `rulec` in a scratch folder that holds the examples."""
    shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        with pytest.raises(SystemExit) as stop:
            run([str(argument) for argument in arguments])
        return Result(stop.value.code, *capfd.readouterr())

    return command
