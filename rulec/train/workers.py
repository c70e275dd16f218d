"""Random work on threads."""

import numpy as np

from rulec.workers import in_parallel

__all__ = ["in_parallel", "seeds"]


def seeds(rng: np.random.Generator, count: int) -> list[int]:
    """One for each task, drawn before any of them runs."""
    return [int(seed) for seed in rng.integers(2**62, size=count)]
