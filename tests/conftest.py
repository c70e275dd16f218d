"""Shared fixtures. Property tests are seeded and short; `--hypothesis-profile thorough` runs many more examples."""

import gc
import os
import shutil
from contextlib import closing
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

from rulec.cli import run
from tests.backends.servers import connection_for, local_spark
from tests.backends.targets import IsolatedPython, Node
from tests.samples import ROOT

settings.register_profile(
    "quick", max_examples=40, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=1000)
settings.load_profile("quick")


def pytest_configure():
    # Each worker has one core, on which the idle threads of boosters and BLAS would spin.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # No test needs a certificate, and each connection to MySQL would load them all.
    os.environ["SSL_CERT_FILE"] = os.devnull
    gc.set_threshold(100_000)


def pytest_collection_finish():
    """What is imported by now stays, so the collector need not walk it again."""
    gc.freeze()


def pytest_collection_modifyitems(items):
    """Spark's tests come first, and so all fall to one worker: a second session would take as long to start."""
    items.sort(key=lambda item: "spark" not in item.name and "spark" not in item.fixturenames)


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def rulec_command(tmp_path, monkeypatch, capfd):
    """Runs `rulec` in a scratch folder that holds the examples."""
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        with pytest.raises(SystemExit) as stop:
            run([str(argument) for argument in arguments])
        return Result(stop.value.code, *capfd.readouterr())

    return command


@pytest.fixture(scope="session")
def python():
    with closing(IsolatedPython()) as interpreter:
        yield interpreter


@pytest.fixture(scope="session")
def node():
    if shutil.which("node") is None:
        pytest.skip("Node.js is not installed")
    with closing(Node()) as process:
        yield process


@pytest.fixture(params=["python", "node"])
def runtime(request):
    """Each that runs a generated module."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def spark():
    with local_spark():
        yield


@pytest.fixture(params=["duckdb", "postgres", "mysql", "spark"])
def dialect(request):
    """Each engine whose columns have types."""
    if request.param == "spark":
        request.getfixturevalue("spark")
    connection_for(request.param)
    return request.param


@pytest.fixture(scope="session")
def loans():
    """Columns of every kind, some with gaps, and a noisy class that three of them decide."""
    rng, rows = np.random.default_rng(0), 900
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 70, rows),
            "income": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(40, 10, rows).round(1)),
            "job": rng.choice(["clerk", "nurse", "pilot"], rows),
            "area": pd.Categorical(rng.choice(["north", "south"], rows)),
            "member": rng.random(rows) < 0.5,
        }
    )
    good = ((frame["age"] > 40) & (frame["job"] != "clerk")) | (frame["member"] & (frame["job"] == "pilot"))
    frame.index = rng.permutation(rows)
    return frame, pd.Series(np.where(good ^ (rng.random(rows) < 0.05), "good", "bad"), frame.index, name="risk")
