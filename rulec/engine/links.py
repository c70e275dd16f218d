"""The links of `Margins`, which turn sums into probabilities or predicted numbers."""

from typing import assert_never

import numpy as np
from numpy.typing import NDArray

from rulec.engine.sums import ordered_sum
from rulec.ir.program import MOST_EXPONENT, Link


def linked(margins: NDArray[np.float64], link: Link) -> NDArray[np.float64]:
    """Both have a column for each margin."""
    match link:
        case "identity":
            return margins
        case "exp":
            return _exp(margins)
        case "logistic":
            return 1 / (1 + _exp(-margins))
        case "softmax":
            powers = _exp(margins - margins.max(axis=1, keepdims=True))
            return powers / ordered_sum(powers.T)[:, None]
        case _:
            assert_never(link)


def _exp(exponents: NDArray[np.float64]) -> NDArray[np.float64]:
    powers: NDArray[np.float64] = np.exp(np.clip(exponents, -MOST_EXPONENT, MOST_EXPONENT))
    return powers
