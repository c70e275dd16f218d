"""The rows on which a list is judged, real and synthetic, laid out for the search."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rulec.rules.bitsets import Bits, bit_planes, padded
from rulec.train.binning import Binned, Codes
from rulec.train.sample import Sample


@dataclass(frozen=True, eq=False)
class Evidence:
    """Rows are padded to whole words, with nothing at stake on the padding."""

    binned: Binned
    stake: NDArray[np.float32]
    # earned[label, row]: how much of the row's stake that decision is expected to earn.
    earned: NDArray[np.float32]

    @cached_property
    def by_row(self) -> Codes:
        return self.binned.by_row

    @cached_property
    def planes(self) -> Bits:
        return bit_planes(self.binned.codes)

    @cached_property
    def present(self) -> Bits:
        return np.packbits(self.stake > 0, bitorder="little").view(np.uint64)

    def as_sample(self, reward: NDArray[np.float64]) -> Sample:
        """Each row under its best decision, to grow trees on."""
        best = self.earned.argmax(axis=0).astype(np.int32)
        return Sample(self.binned, best, self.earned.max(axis=0).astype(np.float64), reward)


def real_evidence(sample: Sample) -> Evidence:
    stake = sample.weights.astype(np.float32)
    earned = sample.reward.T.astype(np.float32).take(sample.labels, axis=1) * stake
    return Evidence(replace(sample.binned, codes=padded(sample.binned.codes)), padded(stake), padded(earned))
