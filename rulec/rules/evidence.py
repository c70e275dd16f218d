"""The rows on which a list is judged, real and synthetic, laid out for the search."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rulec.rules.bitsets import Bits, bit_planes, padded
from rulec.train.binning import Binned, Codes
from rulec.train.sample import Sample
from rulec.train.synthetic import blend_rows
from rulec.train.teacher import Teacher

# The synthetic rows together weigh this much for each real one, where the teacher errs on this share of rows.
# Noisier labels leave more to the teacher; where labels are nearly certain, they speak for themselves.
_TEACHER_WEIGHT, _TYPICAL_ERROR, _TRUST_POWER = 2.5, 0.12, 0.7
# A model that answers in the teacher's place: a row of class probabilities for each row of bins.
Oracle = Callable[[Codes], NDArray[np.float64]]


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


def taught_evidence(sample: Sample, count: int, rng: np.random.Generator, jobs: int, oracle: Oracle | None) -> Evidence:
    """The real rows and `count` synthetic ones, with the stake of the real rows alone."""
    # The teacher learns how likely each class is. What each class is worth applies to its answers afterwards.
    rows_of_class = np.maximum(np.bincount(sample.labels, minlength=sample.class_count), 1)
    worth = np.bincount(sample.labels, sample.weights, sample.class_count) / rows_of_class
    own_weights = sample.weights / np.where(worth > 0, worth, 1)[sample.labels]
    teacher = Teacher(replace(sample, weights=own_weights), rng, jobs)

    # Rows with more at stake get more offspring, each of less weight.
    chances = (sample.weights + 1) / (sample.weights + 1).sum()
    parents = rng.permutation(np.searchsorted(np.cumsum(chances), (np.arange(count) + 0.5) / count))
    blended = blend_rows(sample.binned, parents, teacher.trees, rng)
    answers = oracle(blended) if oracle else teacher.probabilities(blended)
    stakes = answers * worth * (own_weights / chances)[parents, None]

    trust = _TEACHER_WEIGHT * ((teacher.error + 0.005) / _TYPICAL_ERROR) ** _TRUST_POWER
    stakes *= trust * sample.weights.sum() / (stakes.sum() or 1)
    stake = np.append(sample.weights, stakes.sum(axis=1)) / (1 + trust)
    earned = np.vstack([sample.reward[sample.labels] * sample.weights[:, None], stakes @ sample.reward]) / (1 + trust)
    binned = replace(sample.binned, codes=padded(np.hstack([sample.binned.codes, blended.T])))
    return Evidence(binned, padded(stake.astype(np.float32)), padded(earned.T.astype(np.float32)))
