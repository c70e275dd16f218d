"""Tests of whether stated probabilities come true. Both take the rows to be independent."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rulec.metrics.ranking import LEAST_PROBABILITY


class Grade(NamedTuple):
    name: str
    rows: int
    positives: int
    # The mean of the rows' probabilities.
    stated: float

    @property
    def chance(self) -> float:
        return min(max(self.stated, LEAST_PROBABILITY), 1 - LEAST_PROBABILITY)

    @property
    def p_value(self) -> float:
        """Of the exact binomial test, two-sided: the chance of a count that is no likelier than this one."""
        counts = np.arange(1, self.rows + 1)
        steps = np.log((self.rows - counts + 1) / counts * self.chance / (1 - self.chance))
        logs = self.rows * math.log1p(-self.chance) + np.append(0, np.cumsum(steps))
        return min(float(np.exp(logs[logs <= logs[self.positives] + 1e-7]).sum()), 1.0)


def hosmer_lemeshow(grades: Sequence[Grade]) -> tuple[float, float]:
    """The statistic and its p-value, with a degree of freedom for each grade, as is right for new rows."""
    statistic = sum((x.positives - x.rows * x.chance) ** 2 / (x.rows * x.chance * (1 - x.chance)) for x in grades)
    return statistic, _chi_square_tail(statistic, len(grades))


def _chi_square_tail(statistic: float, degrees: int) -> float:
    if not (half := statistic / 2):
        return 1.0
    powers = (degrees / 2 - step for step in range(1, degrees // 2 + 1))
    terms = sum(math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
    return min(terms + (math.erfc(math.sqrt(half)) if degrees % 2 else 0), 1.0)
