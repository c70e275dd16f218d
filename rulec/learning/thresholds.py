"""Where cuts fall between values, and the numbers that rules print for them."""

from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

# A midpoint longer than this comes from values that carry rounding noise themselves.
_PLAIN_DIGITS = 9


def midpoint(low: float, high: float) -> float:
    """Halfway between two values, free of noise digits, with low <= result < high."""
    exact = (Decimal(repr(low)) + Decimal(repr(high))) / 2
    middle = float(exact)
    if len(exact.normalize().as_tuple().digits) > _PLAIN_DIGITS:
        roundings = (float(f"{middle:.{digits}e}") for digits in range(17))
        middle = next(rounded for rounded in roundings if abs(rounded - middle) <= high / 1000 - low / 1000)
    return middle if low <= middle < high else low


def roundest_near(values: NDArray[np.float64], cuts: NDArray[np.intp]) -> NDArray[np.intp]:
    """Move each cut, up to halfway to its neighbours, so that the roundest number there is the last on its low side.

    The values are distinct and ascending, and a cut is the index of the one before it.
    """
    borders = values[np.concatenate([cuts[:1], (cuts[:-1] + cuts[1:]) // 2 + 1, cuts[-1:]])]
    low, high, rounded = borders[:-1], borders[1:], values[cuts]
    with np.errstate(all="ignore"):
        unit = 10 ** np.floor(np.log10(high - low))
        for multiple in (1, 5, 10, 50, 100):
            candidate = np.ceil(low / (unit * multiple)) * (unit * multiple)
            rounded = np.where((low <= candidate) & (candidate < high), candidate, rounded)
    return np.searchsorted(values, rounded, side="right") - 1
