"""How mixed a set of rows is."""

import math

import numpy as np
from numpy.typing import NDArray

from rulec.jit import step

GAIN, GAIN_RATIO, GINI, GAIN_PER_COST, DISCOUNTED_GAIN = range(5)
CRITERIA = {
    "gain": GAIN,
    "gain-ratio": GAIN_RATIO,
    "gini": GINI,
    "gain-per-cost": GAIN_PER_COST,
    "discounted-gain": DISCOUNTED_GAIN,
}


@step
def bits(weight: float) -> float:
    return weight * math.log2(weight) if weight > 1e-12 else 0.0


@step
def impurity_after(
    left: NDArray[np.float64], whole: NDArray[np.float64], classes: int, criterion: int
) -> tuple[float, float]:
    """The summed impurity of two branches, each times its weight, and the weight of the left one."""
    left_weight = right_weight = left_sum = right_sum = 0.0
    for label in range(classes):
        here, there = left[label], whole[label] - left[label]
        left_weight += here
        right_weight += there
        left_sum += here * here if criterion == GINI else bits(here)
        right_sum += there * there if criterion == GINI else bits(there)
    return impurity_of_sides(left_weight, right_weight, left_sum, right_sum, criterion), left_weight


@step
def impurity_of_sides(
    left_weight: float, right_weight: float, left_sum: float, right_sum: float, criterion: int
) -> float:
    """The sums are over the classes: of their weights' squares for Gini, or else of their bits."""
    if criterion == GINI:
        return left_weight + right_weight - (left_sum / (left_weight + 1e-12) + right_sum / (abs(right_weight) + 1e-12))
    return bits(left_weight) + bits(right_weight) - left_sum - right_sum


@step
def priced_gain(gain: float, price: float, criterion: int, exponent: float) -> float:
    """Tan and Schlimmer's Gain² / Cost, or Núñez's (2^Gain - 1) / (Cost + 1)^w. Other criteria ignore the price."""
    if criterion == GAIN_PER_COST:
        return gain * gain / max(price, 1e-9)
    if criterion == DISCOUNTED_GAIN:
        return (math.pow(2.0, gain) - 1) / math.pow(price + 1, exponent)
    return gain
