"""Adds to a small table synthetic rows, which a teacher labels."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rulec.learning import config
from rulec.learning.binning import Codes
from rulec.learning.objective import Accuracy
from rulec.learning.rules.search_rows import SearchRows
from rulec.learning.sample import Sample
from rulec.learning.teacher.ensemble import Teacher
from rulec.learning.teacher.synthetic import blend_rows

# A model that answers in the teacher's place: a row of class probabilities for each row of bins.
Oracle = Callable[[Codes], NDArray[np.float64]]


class Augmenter:
    """The teacher learns each class's probability. Class weights and costs apply to its answers afterwards."""

    def __init__(self, sample: Sample, rng: np.random.Generator, jobs: int) -> None:
        self._sample, self._rng = sample, rng
        rows_of_class = np.maximum(np.bincount(sample.labels, minlength=sample.class_count), 1)
        self._class_weights = np.bincount(sample.labels, sample.weights, sample.class_count) / rows_of_class
        self._own_weights = sample.weights / np.where(self._class_weights > 0, self._class_weights, 1)[sample.labels]
        self.teacher = Teacher(replace(sample, weights=self._own_weights), rng, jobs)

    def loss(self, rows: NDArray[np.bool_]) -> float:
        """The weighted out-of-bag loss of the teacher's trees on some real rows."""
        sample = self._sample
        decisions = ((self.teacher.unseen[rows] * self._class_weights) @ sample.reward).argmax(axis=1)
        return float((sample.weights[rows] * (1 - sample.reward[sample.labels[rows], decisions])).sum())

    def augmented(self, objective: Accuracy, count: int, oracle: Oracle | None) -> SearchRows:
        """The real rows and `count` synthetic ones, which together weigh as much as the real rows did."""
        sample, teacher = self._sample, self.teacher
        # Heavier rows are the parents of more synthetic ones, each of less weight.
        chances = (sample.weights / sample.weights.sum() + 1 / len(sample)) / 2
        parents = self._rng.permutation(np.searchsorted(np.cumsum(chances), (np.arange(count) + 0.5) / count))
        blended = blend_rows(sample.binned, parents, teacher.trees, self._rng)
        answers = oracle(blended) if oracle else teacher.probabilities(blended)
        class_weights = answers * self._class_weights * (self._own_weights / chances)[parents, None]

        teacher_weight = (
            config.Teacher.weight
            * ((teacher.error + 0.005) / config.Teacher.typical_error) ** config.Teacher.error_power
        )
        class_weights *= teacher_weight * sample.weights.sum() / (class_weights.sum() or 1)
        real = np.eye(sample.class_count)[sample.labels] * sample.weights[:, None]
        binned = replace(sample.binned, codes=np.hstack([sample.binned.codes, blended.T]))
        return objective.soft_rows(binned, len(sample), np.vstack([real, class_weights]), 1 + teacher_weight)
