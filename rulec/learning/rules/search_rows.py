"""The rows on which a list is scored, real and synthetic, laid out for the search."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulec.learning.binning import MAX_BINS, Binned, Codes
from rulec.learning.rules.bin_tests import BinTest
from rulec.learning.rules.bitsets import Bits, Floats, as_bits, bit_planes, padded
from rulec.learning.rules.proposals import gain_histograms
from rulec.learning.sample import Sample


class ScoredRule(NamedTuple):
    """A rule, with the rows that pass each of its tests."""

    tests: tuple[BinTest, ...]
    label: int
    # What orders the list: its estimated accuracy or, under a ProperScore, its answer.
    accuracy: float
    passing: Bits


@dataclass(frozen=True, eq=False)
class SearchRows:
    """Rows are padded to whole words, and the padding has no weight."""

    binned: Binned
    # How many of the rows, from the first, are real.
    real: int
    weights: Floats
    # rewards[label, row]: what that decision earns on the row, at most the row's weight.
    # Under a ProperScore there is one row: the weights times the targets.
    rewards: Floats

    @classmethod
    def padded(cls, binned: Binned, real: int, weights: NDArray[Any], rewards: NDArray[Any]) -> Self:
        floats = (padded(each.astype(np.float32, copy=False)) for each in (weights, rewards))
        return cls(replace(binned, codes=padded(binned.codes)), real, *floats)

    @cached_property
    def by_row(self) -> Codes:
        return self.binned.by_row

    @cached_property
    def planes(self) -> Bits:
        return bit_planes(self.binned.codes)

    @cached_property
    def present(self) -> Bits:
        return as_bits(self.weights > 0)

    def gains_by_bin(
        self, rule: ScoredRule, rewards: Floats, priority: float, held: tuple[Floats, Floats], among: Bits
    ) -> NDArray[np.float64]:
        """For each feature and bin, what the rule would gain there if it had no test on that feature.

        `held` has, for each row, the priority of the rule that decides it and what that earns. Only the rows
        `among` are counted.
        """
        features, gains = (
            np.array([test.feature for test in rule.tests], np.int64),
            np.empty((len(self.binned.bins), MAX_BINS)),
        )
        cells, scratch = (among, self.binned.codes, self.by_row), np.empty((2, len(self.present)), np.uint64)
        gain_histograms(rule.passing, features, priority, *cells, rewards, *held, self.binned.bins, gains, scratch)
        return gains

    def best_defaults(self) -> list[int]:
        """The labels, by what each earns as the answer for every row."""
        return [int(label) for label in np.argsort(-self.rewards.sum(axis=1), kind="stable")]

    def as_sample(self, reward: NDArray[np.float64]) -> Sample:
        """Each row under its best decision, to grow trees on."""
        best = self.rewards.argmax(axis=0).astype(np.int32)
        return Sample(self.binned, best, self.rewards.max(axis=0).astype(np.float64), reward)


def mean_rows(sample: Sample, real: int | None = None) -> SearchRows:
    """For a ProperScore, whose targets are the sample's `values`."""
    targets = (sample.weights * sample.numbers)[None]
    return SearchRows.padded(sample.binned, len(sample) if real is None else real, sample.weights, targets)
