"""However the shell redirects or closes a stream, no file is lost and the exit status keeps its meaning."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

RULES, DATA = "penguins-edited.dsl", "penguins.csv"

pytestmark = [pytest.mark.usefixtures("rulec_command"), pytest.mark.skipif(sys.platform != "linux", reason="Uses sh.")]


def shell(line, settings=""):
    command = f"{settings} {shlex.quote(sys.executable)} -m rulec {line}"
    done = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=120)
    return done.returncode, done.stdout, done.stderr


def test_an_output_never_replaces_standard_input():
    before = Path(DATA).read_bytes()
    status, _, error = shell(f"learn - -o {DATA} < {DATA}")
    assert (status, Path(DATA).read_bytes()) == (2, before)
    assert "the file on standard input" in error


@pytest.mark.parametrize("outputs", [("-o", "new", "--report", "./new"), ("--report", "-")])
def test_two_outputs_never_share_a_place(rulec_command, outputs):
    result = rulec_command("learn", DATA, *outputs)
    assert (result.status, result.out, Path("new").exists()) == (2, "", False)
    assert "would both go to" in result.err


def test_appending_through_dev_stdout(rulec_command):
    Path("log").write_text("earlier\n")
    assert shell(f"show {RULES} -o /dev/stdout >> log")[0] == 0
    assert Path("log").read_text() == "earlier\n" + rulec_command("show", RULES).out


def test_messages_never_land_in_the_result():
    assert shell(f"fmt {RULES} 2>&-") == (0, "", "")


@pytest.mark.parametrize(
    ("line", "error"),
    [
        (f"predict {RULES} - <&-", "error: Standard input is closed.\n"),
        (f"show {RULES} >&-", "error: Standard output is closed.\n"),
        (f"fmt {RULES} 2>/dev/full", ""),
    ],
)
def test_a_stream_that_cannot_be_used(line, error):
    assert shell(line) == (2, "", error)


def test_an_output_that_is_not_utf_8():
    Path("r.dsl").write_text('if x > 1 then "Łódź"\notherwise "b"\n', encoding="utf-8")
    Path("d.csv").write_text("x,y\n2,Łódź\n0,b\n", encoding="utf-8")
    status, out, _ = shell("eval r.dsl d.csv --target y", "PYTHONIOENCODING=ascii")
    assert status == 0
    assert r"\u0141\xf3d\u017a" in out
