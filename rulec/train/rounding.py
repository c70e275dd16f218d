"""Where a column has too many values for a bin each, its cuts fall at round numbers, as people's own cut-offs do."""

import numpy as np
from numpy.typing import NDArray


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
