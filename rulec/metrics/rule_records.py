"""The record of each rule of a list, or of each leaf of a tree, on the rows that it decides, and taken alone."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.ir.policy import Policy
from rulec.ir.rules import Outcome
from rulec.metrics.losses import rmse, row_losses

# Overlaps take time as the square of the rules, so a longer list gets none.
_MOST_OVERLAPPING = 500


class RuleRecords:
    """Added up a batch at a time."""

    def __init__(self, rules: int) -> None:
        self.hits = np.zeros(rules, np.intp)
        # Errors are counted, and a regression's squared errors are weighted.
        self.losses, self._weights = np.zeros((2, rules))

    def add(self, dataset: Dataset, decisions: NDArray[np.intp], predicted: NDArray[Any]) -> None:
        weights = np.ones(len(dataset)) if dataset.classes else dataset.row_weights()
        np.add.at(self.hits, decisions, 1)
        np.add.at(self._weights, decisions, weights)
        np.add.at(self.losses, decisions, weights * row_losses(dataset, predicted))

    def rmse(self, at: int) -> float | None:
        return rmse(self.losses[at], self._weights[at])


class AloneRecords:
    """The rows that meet each rule, and those whose answer rests on it alone, by true class."""

    def __init__(self, answers: Sequence[Hashable], classes: int) -> None:
        """`answers` are what each rule gives, and last what a row gets that meets none."""
        codes = {answer: code for code, answer in enumerate(answers)}
        self._answers, rules = np.array([codes[each] for each in answers]), len(answers) - 1
        self.alone, self.only = np.zeros((2, rules, classes), np.intp)
        self.only_value = np.zeros((rules, classes))
        self.shared = np.zeros((rules, rules), np.intp) if rules <= _MOST_OVERLAPPING else None

    def add(self, met: NDArray[np.bool_], labels: NDArray[np.int32], stakes: NDArray[np.float64]) -> None:
        """`met` has a line for each rule, and a column for each of under 2^24 rows."""
        rules, classes = self.alone.shape
        first, second = np.full((2, len(labels)), rules)
        for at in reversed(range(rules)):
            rows = np.flatnonzero(met[at])
            self.alone[at] += np.bincount(labels[rows], minlength=classes)
            second[rows], first[rows] = first[rows], at
        rests = self._answers[first] != self._answers[second]
        np.add.at(self.only, (first[rests], labels[rests]), 1)
        np.add.at(self.only_value, (first[rests], labels[rests]), stakes[rests])
        if self.shared is not None:
            several = met[:, second < rules].astype(np.float32)
            self.shared += (several @ several.T).astype(np.intp)


def measured_outcomes(outcomes: Sequence[Outcome], dataset: Dataset, decisions: NDArray[np.intp]) -> list[Outcome]:
    """Each label with the facts of the rows that it decided: their classes, or their number and error."""
    if not dataset.classes:
        records = RuleRecords(len(outcomes))
        records.add(dataset, decisions, dataset.encode([each.label for each in outcomes])[decisions])
        hits = records.hits.tolist()
        return [Outcome(label=each.label, rows=hits[at], rmse=records.rmse(at)) for at, each in enumerate(outcomes)]
    shape = len(outcomes), len(dataset.classes)
    counts = np.bincount(decisions * shape[1] + dataset.y, minlength=shape[0] * shape[1]).reshape(shape)
    return [
        Outcome(label=each.label, counts=tuple((dataset.classes[at], int(row[at])) for at in row.nonzero()[0]))
        for each, row in zip(outcomes, counts, strict=True)
    ]


def share_of(measured: Outcome, model: Policy, dataset: Dataset) -> float | None:
    """The `share` fact, which only a ranking list has."""
    return None if model.ranks is None else float(f"{(measured.recorded_rows or 0) / len(dataset):.3g}")
