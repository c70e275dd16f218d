"""Measures written rules on a table. Sets of rows are packed eight to a byte."""

from functools import reduce
from operator import and_, or_

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.engine.masks import holds
from rulec.inference import decide
from rulec.ir.conditions import Condition, Precondition
from rulec.ir.rules import RuleList
from rulec.ir.schema import Label
from rulec.learning.estimates import smoothed_accuracy
from rulec.metrics.losses import cost_matrix, rmse, row_losses
from rulec.metrics.rule_records import measured_outcomes

PackedRows = NDArray[np.uint8]


class RuleStatistics:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.all_rows = np.packbits(np.ones(len(dataset), np.bool_))
        self.weights = dataset.row_weights() / dataset.row_weights().mean()
        self._passing: dict[Condition, PackedRows] = {}
        if dataset.classes:
            # As in learning, a row counts for as much as the worst error on it would cost.
            self._priced_weights = self.weights * cost_matrix(dataset.costs, dataset.classes).max(axis=1)[dataset.y]
            self._unit = float(self._priced_weights.mean()) or 1.0
        else:
            self._variance = float(dataset.y.var())

    def holding(self, precondition: Precondition) -> PackedRows:
        bits: PackedRows = reduce(or_, (reduce(and_, map(self._rows_passing, term)) for term in precondition))
        return bits

    def rows(self, bits: PackedRows) -> NDArray[np.intp]:
        return np.flatnonzero(np.unpackbits(bits).view(np.bool_))

    def losses(self, label: Label) -> NDArray[np.float64]:
        """What giving each row this label would cost."""
        return np.asarray(self.weights * row_losses(self.dataset, self.dataset.encode([label]), priced=True))

    def estimate(self, bits: PackedRows, losses: NDArray[np.float64]) -> float:
        """A rule's estimated accuracy on these rows or, in a regression, the negative of its estimated error."""
        rows = self.rows(bits)
        lost = float(losses[rows].sum())
        if not self.dataset.classes:
            # A prior of one row with the whole table's variance keeps a rule on a single row from looking perfect.
            return -(rmse(lost + self._variance, float(self.weights[rows].sum()) + 1) or 0)
        total = float(self._priced_weights[rows].sum())
        return smoothed_accuracy((total - lost) / self._unit, total / self._unit)

    def _rows_passing(self, condition: Condition) -> PackedRows:
        if condition not in self._passing:
            self._passing[condition] = np.packbits(holds(condition, self.dataset.table))
        return self._passing[condition]


def remeasured(model: RuleList, statistics: RuleStatistics) -> RuleList:
    """Accuracy describes all the rows that meet a rule, and the other facts those that it decides."""
    dataset = statistics.dataset
    decisions = decide(model, dataset.table)
    outcomes = measured_outcomes(model.outcomes, dataset, decisions)
    if not dataset.classes:
        return model.with_outcomes(
            [each.model_copy(update={"rmse": each.rmse and float(f"{each.rmse:.4g}")}) for each in outcomes]
        )
    meeting = [statistics.holding(rule.precondition) for rule in model.rules]
    if model.otherwise.accuracy is not None:
        meeting.append(np.packbits(decisions == len(model.rules)))
    for at, rows in enumerate(meeting):
        if rows.any():
            accuracy = statistics.estimate(rows, statistics.losses(outcomes[at].label))
            outcomes[at] = outcomes[at].model_copy(update={"accuracy": round(accuracy, 3)})
    return model.with_outcomes(outcomes)
