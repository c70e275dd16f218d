"""The number that a rule prints for a cut between two neighbouring values."""

from decimal import Decimal

from rulec.train.binning import Feature

# A midpoint longer than this comes from values that carry rounding noise themselves.
_PLAIN_DIGITS = 9


def threshold_after(feature: Feature, bin_: int) -> float:
    """For a date, in whole days."""
    low, high = float(feature.below[bin_ - 1]), float(feature.above[bin_ - 1])
    return (low + high) // 2 if feature.type == "date" else midpoint(low, high)


def midpoint(low: float, high: float) -> float:
    """Halfway between two values, free of noise digits, with low <= result < high."""
    exact = (Decimal(repr(low)) + Decimal(repr(high))) / 2
    middle = float(exact)
    if len(exact.normalize().as_tuple().digits) > _PLAIN_DIGITS:
        roundings = (float(f"{middle:.{digits}e}") for digits in range(17))
        middle = next(rounded for rounded in roundings if abs(rounded - middle) <= high / 1000 - low / 1000)
    return middle if low <= middle < high else low
