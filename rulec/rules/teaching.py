"""Evidence for a table too small to speak for itself: its own rows, and synthetic ones that a teacher labels."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rulec.rules.bitsets import padded
from rulec.rules.evidence import Evidence
from rulec.train.binning import Codes
from rulec.train.sample import Sample
from rulec.train.synthetic import blend_rows
from rulec.train.teacher import Teacher

# A model that answers in the teacher's place: a row of class probabilities for each row of bins.
Oracle = Callable[[Codes], NDArray[np.float64]]

# The synthetic rows together weigh this much for each real one, where the teacher errs on this share of rows.
# Noisier labels leave more to the teacher; where labels are nearly certain, they speak for themselves.
_TEACHER_WEIGHT, _TYPICAL_ERROR, _TRUST_POWER = 2.5, 0.12, 0.7


class Teaching:
    """The teacher learns how likely each class is. What each class is worth applies to its answers afterwards."""

    def __init__(self, sample: Sample, rng: np.random.Generator, jobs: int) -> None:
        self._sample, self._rng = sample, rng
        rows_of_class = np.maximum(np.bincount(sample.labels, minlength=sample.class_count), 1)
        self._worth = np.bincount(sample.labels, sample.weights, sample.class_count) / rows_of_class
        self._own_weights = sample.weights / np.where(self._worth > 0, self._worth, 1)[sample.labels]
        self.teacher = Teacher(replace(sample, weights=self._own_weights), rng, jobs)

    def loss(self, rows: NDArray[np.bool_]) -> float:
        """The stake that the teacher's trees lose on some real rows, each judged by the trees that did not see it."""
        sample = self._sample
        decisions = ((self.teacher.unseen[rows] * self._worth) @ sample.reward).argmax(axis=1)
        return float((sample.weights[rows] * (1 - sample.reward[sample.labels[rows], decisions])).sum())

    def evidence(self, count: int, oracle: Oracle | None) -> Evidence:
        """The real rows and `count` synthetic ones, with the stake of the real rows alone."""
        sample, teacher = self._sample, self.teacher
        # Rows with more at stake get more offspring, each of less weight.
        chances = (sample.weights / sample.weights.sum() + 1 / len(sample)) / 2
        parents = self._rng.permutation(np.searchsorted(np.cumsum(chances), (np.arange(count) + 0.5) / count))
        blended = blend_rows(sample.binned, parents, teacher.trees, self._rng)
        answers = oracle(blended) if oracle else teacher.probabilities(blended)
        stakes = answers * self._worth * (self._own_weights / chances)[parents, None]

        trust = _TEACHER_WEIGHT * ((teacher.error + 0.005) / _TYPICAL_ERROR) ** _TRUST_POWER
        stakes *= trust * sample.weights.sum() / (stakes.sum() or 1)
        stake = np.append(sample.weights, stakes.sum(axis=1))
        earned = np.vstack([sample.reward[sample.labels] * sample.weights[:, None], stakes @ sample.reward]).T
        binned = replace(sample.binned, codes=padded(np.hstack([sample.binned.codes, blended.T])))
        return Evidence(binned, *(padded((each / (1 + trust)).astype(np.float32)) for each in (stake, earned)))
