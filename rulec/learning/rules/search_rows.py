"""The rows on which a list is scored, real and synthetic, laid out for the search."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rulec.learning.binning import Binned, Codes
from rulec.learning.rules.bitsets import Bits, bit_planes, padded
from rulec.learning.sample import Sample

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class SearchRows:
    """Rows are padded to whole words, and the padding has no weight."""

    binned: Binned
    weights: Floats
    # rewards[label, row]: what that decision earns on the row, at most the row's weight.
    rewards: Floats

    @classmethod
    def padded(cls, binned: Binned, weights: NDArray[Any], rewards: NDArray[Any]) -> Self:
        floats = (padded(each.astype(np.float32, copy=False)) for each in (weights, rewards))
        return cls(replace(binned, codes=padded(binned.codes)), *floats)

    @cached_property
    def by_row(self) -> Codes:
        return self.binned.by_row

    @cached_property
    def planes(self) -> Bits:
        return bit_planes(self.binned.codes)

    @cached_property
    def present(self) -> Bits:
        return np.packbits(self.weights > 0, bitorder="little").view(np.uint64)

    def best_defaults(self) -> list[int]:
        """The labels, by what each earns as the answer for every row."""
        return [int(label) for label in np.argsort(-self.rewards.sum(axis=1), kind="stable")]

    def as_sample(self, reward: NDArray[np.float64]) -> Sample:
        """Each row under its best decision, to grow trees on."""
        best = self.rewards.argmax(axis=0).astype(np.int32)
        return Sample(self.binned, best, self.rewards.max(axis=0).astype(np.float64), reward)
