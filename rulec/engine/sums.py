"""The one order in which every target adds floats."""

from collections.abc import Iterable
from functools import reduce
from itertools import islice
from operator import add

import numpy as np
from numpy.typing import NDArray

from rulec.ir.program import SUM_BLOCK


def ordered_sum(terms: Iterable[NDArray[np.float64]], block: int = SUM_BLOCK) -> NDArray[np.float64]:
    """Left to right in blocks, then the blocks. There is at least one term."""
    remaining = iter(terms)
    blocks = (reduce(add, islice(remaining, block - 1), first) for first in remaining)
    total: NDArray[np.float64] = reduce(add, blocks)
    return total


def interleaved_sums(terms: Iterable[NDArray[np.float64]], count: int) -> list[NDArray[np.float64]]:
    """The `ordered_sum` of every `count`th term, from each start. There is a whole number of rounds."""
    rounds = zip(*[iter(terms)] * count, strict=True)
    return list(ordered_sum(map(np.array, rounds)))
