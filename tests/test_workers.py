"""Whoever does the work, the result has the same bytes."""

import json
import multiprocessing
import os
import signal
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import rulec
from rulec import RulecError, using, workers
from rulec.cli import run
from rulec.workers import distribute, streamed

FOREST = {"model": "forest", "trees": 12}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    rng = np.random.default_rng(0)
    rows = [(*rng.normal(size=2).round(2), rng.choice(list("abc"))) for _ in range(200)]
    path = tmp_path_factory.mktemp("workers") / "table.csv"
    path.write_text("x,z,c,y\n" + "".join(f"{x},{z},{c},{x + z * z > 1 or c == 'a'}\n" for x, z, c in rows))
    return path


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    # Even with no dashboard, a scheduler would claim port 8787 for its health checks.
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    settings = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": scheduler}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **settings) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        yield pool


@pytest.fixture
def threads():
    with ThreadPoolExecutor(1) as pool:
        yield pool


def results(table):
    winner, report = rulec.tune(table, model="forest", trees=3, folds=2)
    crossed = rulec.cross_validate(table, model=["tree", "forest", "knn"], trees=3, folds=3)
    return str(rulec.learn(table, **FOREST)), str(winner), json.dumps([report, crossed])


def command(*arguments):
    with pytest.raises(SystemExit) as stop:
        run(list(map(str, arguments)))
    return stop.value.code


@pytest.mark.parametrize("executor", ["threads", "processes", "cluster"])
def test_every_executor_gives_the_same_bytes(table, executor, request):
    expected = results(table)
    with using(request.getfixturevalue(executor)):
        assert results(table) == expected


class Stamp:
    """Each time that it is unpacked, it becomes the process's id and a new random number."""

    def __reduce__(self):
        return eval, ("(__import__('os').getpid(), __import__('os').urandom(8))",)


@pytest.mark.parametrize("executor", ["processes", "cluster"])
def test_each_worker_unpacks_the_data_once(executor, request):
    with using(request.getfixturevalue(executor)):
        stamps = set(distribute(tuple.__mul__, Stamp(), [1] * 40, 1))
    ids = [pid for pid, _ in stamps]
    assert len(ids) == len(set(ids)) <= 2
    assert os.getpid() not in ids


def test_a_worker_that_cannot_see_our_files_is_sent_the_data(processes, monkeypatch):
    monkeypatch.setattr(Path, "write_bytes", lambda path, content: 0)
    with using(processes):
        assert list(distribute(pow, 2, range(5), 1)) == [1, 2, 4, 8, 16]


@pytest.mark.parametrize(
    "arguments", [("learn", "--model", "bagging"), ("cv", "--model", "forest", "--folds", 2), ("tune", "--folds", 2)]
)
def test_commands_take_a_scheduler(table, cluster, arguments, capfd, monkeypatch):
    arguments = (*arguments, table, "--trees", 3)
    assert command(*arguments) == 0
    expected = capfd.readouterr().out
    sent, on_dask = [], workers._on_dask
    monkeypatch.setattr(workers, "_on_dask", lambda *given: sent.append(given) or on_dask(*given))
    assert command(*arguments, "--scheduler", cluster.scheduler.address) == 0
    assert capfd.readouterr().out == expected
    assert sent


def test_a_scheduler_that_does_not_answer(table, capfd, monkeypatch):
    def refusing(*_, **__):
        raise OSError("Timed out")

    monkeypatch.setattr(pytest.importorskip("distributed"), "Client", refusing)
    assert command("cv", table, "--scheduler", "unused") == 2
    assert capfd.readouterr().err == "error: Cannot reach a Dask scheduler at unused: Timed out\n"


def test_a_worker_with_another_version_is_refused(table, cluster, capfd, monkeypatch):
    monkeypatch.setattr(type(cluster), "run", lambda *_, **__: {"one": "0.0.0"})
    assert command("cv", table, "--scheduler", cluster.scheduler.address) == 2
    assert "The worker one has rulec 0.0.0" in capfd.readouterr().err


def test_a_forest_survives_the_loss_of_every_worker_that_held_the_data(table, cluster, monkeypatch):
    expected, ids = str(rulec.learn(table, model="forest", trees=60)), set(cluster.run(os.getpid).values())
    on_dask = workers._on_dask

    def losing_workers(*given):
        members = on_dask(*given)
        yield next(members)
        for pid in ids:
            os.kill(pid, signal.SIGKILL)
        yield from members

    monkeypatch.setattr(workers, "_on_dask", losing_workers)
    with using(cluster):
        assert str(rulec.learn(table, model="forest", trees=60)) == expected
    assert not ids & set(cluster.run(os.getpid, on_error="ignore").values())


def test_a_pool_that_loses_a_worker_says_so():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool, using(pool):
        own_worker = pool.submit(os.getpid).result()
        with pytest.raises(RulecError, match="lost a worker"):
            list(distribute(os.kill, own_worker, [signal.SIGKILL], 1))


def test_misuse_is_explained(table, capfd, monkeypatch):
    with pytest.raises(RulecError, match="executor or a Dask client"), using(4):
        pass
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert command("cv", table, "--scheduler", "unused") == 2
    assert "pip install 'dask[distributed]'" in capfd.readouterr().err
    assert command("learn", table, "--scheduler", "unused") == 2
    assert "--model forest" in capfd.readouterr().err


def test_streamed_keeps_the_order_and_reads_only_a_little_ahead():
    taken = []

    def items():
        for each in range(100):
            taken.append(each)
            yield each

    results = streamed(lambda each: 1 / (50 - each), items())
    assert next(results) == 1 / 50 and len(taken) <= 5
    assert [next(results) for _ in range(49)] == [1 / each for each in range(49, 0, -1)]
    with pytest.raises(ZeroDivisionError):
        next(results)
