"""How well a leaf or a rule will do on new rows, judged from the rows that it has met."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from rulec.jit import step
from rulec.learning import config
from rulec.learning.sample import Sample

_CONFIDENCE = config.Trees.confidence
_DEVIATE = NormalDist().inv_cdf(1 - _CONFIDENCE)


@step
def smoothed_accuracy(right: float, covered: float) -> float:
    """Laplace's estimate: 1 of 1 gives 0.67, and 99 of 100 gives 0.98."""
    return (right + 1) / (covered + 2)


@step
def pessimistic_accuracy(right: float, covered: float) -> float:
    """One less the upper confidence bound of the error rate: exact with no errors, else Wilson's."""
    if right <= 0:
        return 0.0
    faultless = math.exp(math.log(_CONFIDENCE) / covered)
    errors = covered - right
    corrected = (errors if errors > 1 else 1.0) + 0.5
    lower = 0.0
    if corrected < covered:
        square = _DEVIATE * _DEVIATE
        spread = _DEVIATE * math.sqrt(corrected * (1 - corrected / covered) + square / 4)
        lower = 1 - (corrected + square / 2 + spread) / (covered + square)
    # Weighted rows can make less than one error.
    return lower if errors >= 1 else faultless + errors * (lower - faultless)


def pessimistic_variance(squared_error: float, rows: float) -> float:
    """The upper confidence bound of the variance, by Wilson and Hilferty's cube for the chi-squared quantile."""
    freedom = max(rows - 1, 1)
    return squared_error / (freedom * (1 - 2 / (9 * freedom) - _DEVIATE * math.sqrt(2 / (9 * freedom))) ** 3)


def expected_errors(sample: Sample, deciders: NDArray[np.integer], means: NDArray[np.float64]) -> NDArray[np.float64]:
    """The mean squared error to expect of each mean. Each costs two rows: one to fit, one to predict."""
    squares = np.bincount(deciders, sample.weights * (sample.numbers - means[deciders]) ** 2, len(means))
    rows, prior = np.bincount(deciders, sample.weights, len(means)), config.Regression.prior_rows
    usual = squares.sum() / max(rows.sum() - np.count_nonzero(rows), 1)
    return np.asarray((squares + prior * usual) / (np.maximum(rows - 2, 0) + prior))
