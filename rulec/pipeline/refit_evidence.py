"""What a labelled table says about any precondition. Sets of rows are packed eight to a byte."""

import math
from collections.abc import Sequence
from functools import reduce
from operator import and_, or_

import numpy as np
from numpy.typing import NDArray

from rulec.analysis.truth import Truth
from rulec.data.table import Table
from rulec.engine.conditions import compile_condition
from rulec.engine.costs import cost_matrix
from rulec.ir.conditions import Condition, Precondition
from rulec.ir.schema import Cost, Label
from rulec.train.estimates import smoothed_accuracy

Bits = NDArray[np.uint8]


class Evidence:
    def __init__(self, table: Table, truth: Truth, costs: Sequence[Cost], weights: NDArray[np.float64] | None) -> None:
        """The table and the weights hold just the rows that have answers."""
        self.table, self.truth = table, truth
        self.everyone = np.packbits(np.ones(table.row_count, np.bool_))
        self.weights = np.ones(table.row_count) if weights is None else weights / weights.mean()
        self._prices = cost_matrix(costs, truth.classes)
        self._passing: dict[Condition, Bits] = {}
        if truth.classes:
            # As in learning, a row counts for as much as the worst error on it would cost.
            self._stakes = self.weights * self._prices.max(axis=1)[truth.values]
            self._unit = float(self._stakes.mean()) or 1.0
        else:
            self._variance = float(truth.values.var())

    def holding(self, precondition: Precondition) -> Bits:
        bits: Bits = reduce(or_, (reduce(and_, map(self._rows_passing, term)) for term in precondition))
        return bits

    def rows(self, bits: Bits) -> NDArray[np.intp]:
        return np.flatnonzero(np.unpackbits(bits).view(np.bool_))

    def losses(self, label: Label) -> NDArray[np.float64]:
        """What giving each row this label would cost."""
        (predicted,), values = self.truth.encode([label]), self.truth.values
        unweighted = self._prices[values, predicted] if self.truth.classes else (values - predicted) ** 2
        return np.asarray(self.weights * unweighted, np.float64)

    def merit(self, bits: Bits, losses: NDArray[np.float64]) -> float:
        """A rule's estimated accuracy on these rows or, in a regression, the negative of its estimated error."""
        rows = self.rows(bits)
        lost = float(losses[rows].sum())
        if not self.truth.classes:
            # One imagined row, as hard as the whole table, keeps a rule on a single row from looking perfect.
            return -math.sqrt((lost + self._variance) / (float(self.weights[rows].sum()) + 1))
        at_stake = float(self._stakes[rows].sum())
        return smoothed_accuracy((at_stake - lost) / self._unit, at_stake / self._unit)

    def _rows_passing(self, condition: Condition) -> Bits:
        if condition not in self._passing:
            column = self.table.columns[condition.column]
            self._passing[condition] = np.packbits(compile_condition(condition, column)(column.values))
        return self._passing[condition]
