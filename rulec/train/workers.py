"""Threads. Results come back in the order asked, so no outcome depends on how many there are."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

T = TypeVar("T")
R = TypeVar("R")


def seeds(rng: np.random.Generator, count: int) -> list[int]:
    """One for each task, drawn before any of them runs."""
    return [int(seed) for seed in rng.integers(2**62, size=count)]


def in_parallel(function: Callable[[T], R], items: Iterable[T], jobs: int) -> list[R]:
    if jobs == 1:
        return [function(item) for item in items]
    executor = ThreadPoolExecutor(jobs)
    try:
        return list(executor.map(function, items))
    finally:
        executor.shutdown(cancel_futures=True)
