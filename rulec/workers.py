"""Threads. Results come back in the order asked, so no outcome depends on how many there are."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(function: Callable[[T], R], items: Iterable[T], jobs: int) -> list[R]:
    """For the parts of one computation, which share this process's memory."""
    return list(_on_threads(function, items, jobs))


def farm_out(function: Callable[[S, T], R], shared: S, tasks: Iterable[T], jobs: int) -> Iterator[R]:
    """For whole fits: a forest's trees, and folds. Everything passed can be pickled, and nothing is written to."""
    return _on_threads(partial(function, shared), tasks, jobs)


def _on_threads(function: Callable[[T], R], items: Iterable[T], jobs: int) -> Iterator[R]:
    if jobs == 1:
        yield from map(function, items)
        return
    executor = ThreadPoolExecutor(jobs)
    try:
        yield from executor.map(function, items)
    finally:
        executor.shutdown(cancel_futures=True)
