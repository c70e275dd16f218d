"""Threads, processes and clusters. Results come back in the order asked, so no outcome depends on who did the work."""

import os
import pickle
import tempfile
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import Context, ContextVar
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Protocol, TypeVar, runtime_checkable

from rulec.errors import RulecError

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

# Each batch that is in the works takes memory.
_MOST_AHEAD = 4


@runtime_checkable
class DaskClient(Protocol):
    def submit(self, func: Any, *args: Any, **kwargs: Any) -> Any: ...

    def scheduler_info(self) -> Any: ...


_chosen: ContextVar[Executor | DaskClient | None] = ContextVar("executor", default=None)


@contextmanager
def using(executor: Executor | DaskClient) -> Iterator[None]:
    """Within the block, a forest's trees and the folds of `cross_validate` and `tune` run on an executor.

    Args:
        executor: One from concurrent.futures, or a Dask client.
    """
    if not isinstance(executor, Executor | DaskClient):
        raise RulecError(f"using() takes a concurrent.futures executor or a Dask client, not {executor!r}.")
    token = _chosen.set(executor)
    try:
        yield
    finally:
        _chosen.reset(token)


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(function: Callable[[T], R], items: Iterable[T], jobs: int) -> list[R]:
    """For the parts of one computation, which share this process's memory."""
    return list(_on_threads(function, items, jobs))


def streamed(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """For the batches of a table: threads work on the next few while the caller has this one."""
    ahead, pending = min(core_count(), _MOST_AHEAD), deque[Future[R]]()
    executor = ThreadPoolExecutor(ahead)
    try:
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        executor.shutdown(cancel_futures=True)


def distribute(function: Callable[[S, T], R], shared: S, tasks: Iterable[T], jobs: int) -> Iterator[R]:
    """For whole fits: a forest's trees, and folds. Everything passed can be pickled, and nothing is written to."""
    executor, work = _chosen.get(), partial(_without_executor, function, shared)
    if executor is None:
        return _on_threads(work, tasks, jobs)
    if isinstance(executor, ThreadPoolExecutor):
        return executor.map(work, tasks)
    payload = _Payload(pickle.dumps(work, pickle.HIGHEST_PROTOCOL))
    return (
        _on_processes(executor, payload, tasks)
        if isinstance(executor, Executor)
        else _on_dask(executor, payload, tasks)
    )


def _without_executor(function: Callable[[S, T], R], shared: S, task: T) -> R:
    """A worker that inherited the executor would submit a fold's trees to it, and deadlock."""
    return Context().run(function, shared, task)


def _on_threads(function: Callable[[T], R], items: Iterable[T], jobs: int) -> Iterator[R]:
    if jobs == 1:
        yield from map(function, items)
        return
    executor = ThreadPoolExecutor(jobs)
    try:
        yield from executor.map(function, items)
    finally:
        executor.shutdown(cancel_futures=True)


class _Payload:
    """A function with its data. It travels as bytes, and a worker unpacks it once for all of its tasks."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self._work: Callable[[Any], Any] | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Payload, (self.content,)

    def __sizeof__(self) -> int:
        return len(self.content)

    def run(self, task: Any) -> Any:
        with self._lock:
            work = self._work = self._work or pickle.loads(self.content)
        return work(task)


class _OutOfReachError(Exception):
    """The worker is on a machine that does not share our temporary folder."""


@lru_cache(maxsize=1)
def _payload_at(path: Path) -> _Payload:
    try:
        return _Payload(path.read_bytes())
    except OSError as error:
        raise _OutOfReachError from error


def _run_from(path: Path, task: Any) -> Any:
    return _payload_at(path).run(task)


def _on_processes(executor: Executor, payload: _Payload, tasks: Iterable[Any]) -> Iterator[Any]:
    """An executor cannot address one worker, so each fetches the data from a file."""
    waiting = deque(tasks)
    with tempfile.TemporaryDirectory(prefix="rulec-") as folder:
        path = Path(folder, "payload")
        path.write_bytes(payload.content)
        try:
            try:
                for result in executor.map(partial(_run_from, path), list(waiting)):
                    waiting.popleft()
                    yield result
            except _OutOfReachError:
                yield from executor.map(payload.run, waiting)
        except BrokenExecutor as error:
            raise RulecError("The executor lost a worker, perhaps for lack of memory, and cannot go on.") from error


def _on_dask(client: DaskClient, payload: _Payload, tasks: Iterable[Any]) -> Iterator[Any]:
    # Scattered data dies with the workers that hold it. The scheduler can make a task's result again.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        held = client.submit(_Payload, payload.content, pure=False)
    # Dask cancels and forgets a task once nothing refers to its future.
    futures = deque(client.submit(_Payload.run, held, task, pure=False) for task in tasks)
    try:
        while futures:
            yield futures.popleft().result()
    finally:
        futures.clear()
