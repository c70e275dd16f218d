"""A model's decisions on a whole table, beside the true answers of the rows that have one."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulec.data.batches import Batches
from rulec.data.dataset import Dataset, rarer_of
from rulec.data.table import Table
from rulec.data.target_column import TargetColumn
from rulec.engine.predictions import Decided, Voted
from rulec.engine.steps import Computed
from rulec.errors import RulecError
from rulec.evaluate.held_out import Predictions
from rulec.ir.models import AnyModel
from rulec.ir.schema import Label


class ScoredRows(NamedTuple):
    # Which of the table's rows get a prediction. All else is of just those.
    decided: NDArray[np.bool_]
    predicted: Predictions
    # Which have a true answer, and those answers, with no inputs.
    labelled: NDArray[np.bool_]
    answers: Dataset

    @property
    def flagged(self) -> NDArray[np.bool_]:
        return np.asarray(self.predicted.y == self.answers.positive_class)

    @property
    def positive(self) -> NDArray[np.bool_]:
        """False where there is no answer."""
        positive = self.labelled.copy()
        positive[self.labelled] = self.answers.y == self.answers.positive_class
        return positive

    @property
    def risk(self) -> NDArray[np.float64] | None:
        shares = self.predicted.probabilities
        return None if shares is None else shares[:, self.answers.positive_class]

    def take(self, rows: NDArray[np.bool_]) -> "ScoredRows":
        decided = self.decided.copy()
        decided[self.decided] = rows
        return ScoredRows(
            decided, self.predicted.take(rows), self.labelled[rows], self.answers.take(rows[self.labelled])
        )


class Decisions(NamedTuple):
    """What is kept of a model's run on one batch."""

    # The rows that can be read and meet the requirements, and those of them whose prediction is not missing.
    valid: NDArray[np.bool_]
    decided: NDArray[np.bool_]
    predicted: Predictions

    @classmethod
    def of(cls, result: Decided | Voted | Computed, table: Table, classes: Sequence[Label]) -> Self:
        valid, decided = (result.valid, result.answered()) if isinstance(result, Computed) else (table.readable,) * 2
        return cls(valid, decided, Predictions.of(result, classes))


def require_predictions(rows: int, origin: str) -> None:
    if not rows:
        raise RulecError(f"No row of {origin} gets a prediction. rulec predict shows each row's outputs.")


def scored_rows(
    model: AnyModel,
    batches: Batches,
    parts: Sequence[Decisions],
    answers: TargetColumn | None,
    positive: int | None,
    weights: NDArray[np.float64] | None = None,
) -> ScoredRows:
    """`weights` are of the rows that have an answer. With no `positive` class, it is the one that is given less."""
    classes = answers.classes if answers else model.classes
    decided = np.concatenate([each.decided for each in parts])
    predicted = Predictions.joined([each.predicted for each in parts])
    require_predictions(decided.sum(), batches.first.origin)
    labelled, y = np.zeros_like(decided), predicted.y[:0]
    if answers:
        labelled, y = map(np.concatenate, zip(*map(answers.read, batches), strict=True))
    if positive is None and len(classes) == 2:
        positive = rarer_of(np.bincount(predicted.y[decided], minlength=2))
    name = answers.name if answers else ""
    known = Dataset(Table({}, len(y)), name, classes, y, weights, model.header.costs, positive=positive)
    return ScoredRows(np.ones_like(decided), predicted, labelled, known).take(decided)
