"""What the search for a rule list maximises: the score that the list earns on its rows, less a price on its length."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rulec.jit import step
from rulec.learning import config
from rulec.learning.binning import Binned
from rulec.learning.rules.search_rows import SearchRows
from rulec.learning.sample import Sample

# A probability, how near to it counts as near, and the extra reward for putting rows on their right side of it.
Focus = tuple[float, float, float]
NO_FOCUS = (0.0, 1.0, 0.0)


@dataclass(frozen=True)
class Objective:
    # What a list must earn for each comparison, and for each step in the logarithm of its length.
    linear_price: float
    log_price: float
    log_offset: float = field(default=config.Length.log_offset, kw_only=True)

    def value(self, total_reward: float, length: float) -> float:
        return total_reward - (self.linear_price * length + self.log_price * math.log(length + self.log_offset))

    def marginal_price(self, length: float) -> float:
        """What one more comparison must earn."""
        return self.linear_price + self.log_price / (length + self.log_offset)

    def dearer(self, factor: float) -> Self:
        return replace(self, linear_price=factor * self.linear_price, log_price=factor * self.log_price)

    def credited_gain(self, gain: float, accuracy_alone: float, accuracy_in_place: float) -> float:
        return gain


@dataclass(frozen=True)
class Accuracy(Objective):
    """A row earns its weight if it gets its class, less the share that any other label costs."""

    # reward[actual, predicted], as in a Sample.
    reward: NDArray[np.float64]

    @classmethod
    def for_sample(cls, sample: Sample, linear_price: float, simplicity: float) -> Self:
        """More rows lower the price of length, since smaller gains are then real."""
        length, weight = config.Length, float(sample.weights.sum()) or 1
        linear_price += length.surcharge_uneven * max(1 - weight / len(sample), 0)
        minority = weight - np.bincount(sample.labels, sample.weights).max()
        decay = min(1, length.log_price_rows / weight) ** length.log_price_decay
        log_price = length.log_price * min(weight, length.max_rows_per_error * minority) * decay
        return cls(simplicity * linear_price, simplicity * log_price, sample.reward)

    def rows(self, sample: Sample) -> SearchRows:
        """Real rows, with what each label would earn on each."""
        weights = sample.weights.astype(np.float32)
        return SearchRows.padded(
            sample.binned, len(sample), weights, self.reward.T.astype(np.float32).take(sample.labels, axis=1) * weights
        )

    def soft_rows(self, binned: Binned, real: int, class_weights: NDArray[np.float64], scale: float) -> SearchRows:
        """The same for rows whose weight is spread over the classes, and then divided by `scale`."""
        return SearchRows.padded(
            binned, real, class_weights.sum(axis=1) / scale, (class_weights @ self.reward).T / scale
        )

    def credited_gain(self, gain: float, accuracy_alone: float, accuracy_in_place: float) -> float:
        """A rule's gain, marked down if it is right only thanks to the rules above it, which misleads a reader."""
        least = config.Search.min_standalone * accuracy_in_place
        return gain * (accuracy_alone / least) ** 4 if gain > 0 and accuracy_alone < least else gain


@dataclass(frozen=True)
class ProperScore(Objective):
    """Log loss or squared error, negated. Under either, the best answer for some rows is the mean of their targets."""

    log_loss: bool
    focus: Focus = NO_FOCUS

    def tangent(self, answer: float) -> tuple[float, float]:
        return tangent(answer, self.log_loss, self.focus)


@step
def tangent(answer: float, log_loss: bool, focus: Focus) -> tuple[float, float]:
    """A row of weight w and target t that gets this answer earns w * (a + b * t). Gives a and b."""
    if not log_loss:
        return -answer * answer, 2 * answer
    answer = min(max(answer, 1e-6), 1 - 1e-6)
    cut, width, strength = focus
    # The tangent of a rounded hinge at the cut. Any convex curve gives a proper score.
    height = math.sqrt((answer - cut) ** 2 + width**2)
    slope = (answer - cut) / height
    return (
        math.log(1 - answer) + strength * (height - answer * slope),
        math.log(answer / (1 - answer)) + strength * slope,
    )
