"""What the benchmarks share: tables as text, their folds, and timed processes."""

import csv
import gzip
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

FOLDS = 10
RULEC = (sys.executable, "-m", "rulec")
# Timed processes keep their bytecode on file, as after an install. Otherwise each would compile all that it imports.
ENVIRONMENT = os.environ | {
    "PYTHONDONTWRITEBYTECODE": "",
    "PYTHONPYCACHEPREFIX": str(Path(tempfile.gettempdir(), "rulec-bytecode")),
}


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def read_rows(path: Path) -> list[list[str]]:
    """The header, then the rows."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as stream:
        return list(csv.reader(stream))


def write_rows(path: Path, rows: Iterable[Sequence[str]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerows(rows)
    return path


def write_fold(table: Path, fold: int, folder: Path) -> tuple[Path, Path]:
    """A training and a test file. Data row i, counted from 0, is in fold i mod 10."""
    header, *rows = read_rows(table)
    training = [row for at, row in enumerate(rows) if at % FOLDS != fold]
    return write_rows(folder / "train.csv", [header, *training]), write_rows(
        folder / "test.csv", [header, *rows[fold::FOLDS]]
    )


def timed(*command: str | Path, **environment: str) -> Run:
    """Run a whole process, and take its wall time and peak memory."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=errors, env=ENVIRONMENT | environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
        return Run(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), output.read())


def median_run(repeats: int, *command: str | Path) -> Run:
    return sorted(timed(*command) for _ in range(repeats))[repeats // 2]
