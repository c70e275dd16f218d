"""Where a column has too many values for a bin each, its cuts fall at round numbers, as people's own cut-offs do."""

import numpy as np
from numpy.typing import NDArray


def roundest_near(cuts: NDArray[np.float64]) -> NDArray[np.float64]:
    """Move each of some ascending numbers to the roundest one that is no nearer to its neighbours than to it."""
    middles = cuts[:-1] / 2 + cuts[1:] / 2
    low, high = np.append(cuts[0], middles), np.append(middles, cuts[-1])
    rounded = cuts.copy()
    with np.errstate(all="ignore"):
        unit = 10 ** np.floor(np.log10(high - low))
        for multiple in (1, 5, 10, 50, 100):
            candidate = np.ceil(low / (unit * multiple)) * (unit * multiple)
            rounded = np.where(candidate < high, candidate, rounded)
    return rounded
