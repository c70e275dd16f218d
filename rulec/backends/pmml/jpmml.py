"""Runs a document on JPMML, in a process of its own: a JVM cannot be unloaded, and takes over signals."""

import atexit
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from rulec.errors import ExportMismatch, RulecError

_SCORER = """
import os, pickle, sys
replies = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
import jpype, jpmml_evaluator as jpmml
jpype.startJVM("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", classpath=jpmml._classpath([]))

def scored(evaluator, row, names):
    try:
        result = evaluator.evaluate(row, nan_as_missing=False)
    except jpmml.JavaError as error:
        return str(error)
    return [result.get(name) for name in names]

while sys.stdin.buffer.peek(1):
    document, rows, names = pickle.load(sys.stdin.buffer)
    try:
        evaluator = jpmml.make_evaluator(document)
        reply = [scored(evaluator, row, names) for row in rows]
    except Exception as error:
        reply = str(error)
    pickle.dump((jpmml.__version__, reply), replies)
    replies.flush()
"""


class _Scorer:
    """It is kept for later documents, and ends when its input does."""

    def __init__(self) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        command = [sys.executable, "-P", "-c", _SCORER]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.log)
        atexit.register(self.close)

    def ask(self, request: object) -> Any:
        assert self.process.stdin and self.process.stdout
        try:
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.process.wait()
            self.log.seek(0)
            cause = self.log.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise RulecError(f"JPMML, which needs Java 11 or later, did not run: {cause}") from None

    def close(self) -> None:
        self.process.kill()
        with suppress(OSError), self.log, self.process:
            atexit.unregister(self.close)


# By process, since a fork must not share its parent's.
_idle: dict[int, _Scorer] = {}
_lock = threading.Lock()


def evaluate(document: str, rows: Sequence[Mapping[str, object]], names: Sequence[str]) -> tuple[str, list[Any]]:
    """The engine's name and, for each row, the values of the named outputs or else the text of an error."""
    with _lock:
        scorer = _idle.pop(os.getpid(), None) or _Scorer()
        try:
            version, reply = scorer.ask((document.encode(), rows, names))
        except BaseException:
            scorer.close()
            raise
        _idle[os.getpid()] = scorer
    if isinstance(reply, str):
        raise ExportMismatch(f"The export failed in JPMML: {reply}")
    return f"JPMML (jpmml-evaluator {version})", reply
