"""Where cuts fall between values, and the numbers that rules print for them."""

from decimal import Decimal
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# A midpoint longer than this comes from values that carry rounding noise themselves.
_PLAIN_DIGITS = 9
_MOST_DIGITS = 15
# A number this close below a power of ten is rounded at that power's scale, so between 9 and 10 gives 10.
_NEARLY = 1.06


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


class RoundCuts(NamedTuple):
    """For each gap between values: the roundest number in it, either end included, and its significant digits."""

    values: NDArray[np.float64]
    # A last digit of 5 counts a half.
    digits: NDArray[np.float64]


def round_numbers(low: NDArray[np.float64], high: NDArray[np.float64]) -> RoundCuts:
    """Of equally round numbers, the nearest to the middle."""
    middle, zero = low / 2 + high / 2, (low <= 0) & (high >= 0)
    cuts = RoundCuts(np.where(zero, 0.0, low), np.where(zero, 1.0, _MOST_DIGITS + 1))

    def offer(numbers: NDArray[np.float64], digits: float) -> None:
        taken = (cuts.digits > _MOST_DIGITS) & (low <= numbers) & (numbers <= high)
        cuts.values[taken], cuts.digits[taken] = numbers[taken], digits

    with np.errstate(all="ignore"):
        first = np.floor(np.log10(np.abs(middle) * _NEARLY))
        for digits in range(1, _MOST_DIGITS + 1):
            # Powers of ten are exact only when they are whole, so a fraction is reached by dividing.
            up, down = 10 ** np.maximum(first + 1 - digits, 0), 10 ** np.maximum(digits - 1 - first, 0)
            for step in (5, 1) if digits > 1 else (1,):
                multiples = np.ceil(middle * down / up / step - 0.5 - 1e-9) * step
                offer(multiples * up / down, digits - (step == 5) / 2)
            if cuts.digits.max(initial=0) <= _MOST_DIGITS:
                break
    return cuts


def round_dates(low: NDArray[np.float64], high: NDArray[np.float64]) -> RoundCuts:
    """In days. The first of a year counts as one digit, of a month as two, and any other day as three."""
    cuts = RoundCuts((low + high) // 2, np.full(len(low), 3.0))
    for unit, digits in (("M", 2), ("Y", 1)):
        starts = high.astype("datetime64[D]").astype(f"datetime64[{unit}]").astype("datetime64[D]").astype(np.float64)
        cuts.values[starts > low], cuts.digits[starts > low] = starts[starts > low], digits
    return cuts
