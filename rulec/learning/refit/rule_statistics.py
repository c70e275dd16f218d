"""Measures written rules on a table. Sets of rows are packed eight to a byte."""

from functools import reduce
from operator import and_, or_

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.engine.first_match import holds
from rulec.engine.interpreter import decide
from rulec.ir.conditions import Condition, Precondition
from rulec.ir.policy import Policy
from rulec.ir.rules import Branch, Outcome
from rulec.learning import config
from rulec.learning.by_value import value_copies
from rulec.learning.estimates import smoothed_accuracy
from rulec.learning.kept_trends import orderings_in
from rulec.learning.probabilities import (
    class_totals,
    rounded_probability,
    shrunk_rates,
    shrunk_shares,
    stated_probability,
)
from rulec.learning.rules.unknowns import is_guard
from rulec.learning.scorecards.logistic import solve_ordered
from rulec.metrics.losses import cost_matrix, rmse, row_losses
from rulec.metrics.ranking import log_losses
from rulec.metrics.rule_records import measured_outcomes, share_of

PackedRows = NDArray[np.uint8]


class RuleStatistics:
    def __init__(self, dataset: Dataset, model: Policy) -> None:
        """Where the model ranks, losses are log losses, and a rule's estimate is its rate."""
        self.dataset, self._risk, self.ranks = dataset, model.risk, model.ranks is not None
        self._positive = None if model.ranks is None else dataset.y == dataset.classes.index(model.ranks)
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

    def guards(self, rule: Branch) -> bool:
        """Whether it is a ladder's rule for unknown values, of which these rows have too few to judge it by."""
        few = config.Shapes.few_rows * len(rule.precondition)
        return self.ranks and is_guard(rule) and len(self.rows(self.holding(rule.precondition))) < few

    def rows(self, bits: PackedRows) -> NDArray[np.intp]:
        return np.flatnonzero(np.unpackbits(bits).view(np.bool_))

    def losses(self, outcome: Outcome) -> NDArray[np.float64]:
        """What giving each row this outcome would cost."""
        if self._positive is not None:
            return np.asarray(self.weights * log_losses(self._positive, np.array([self._risk(outcome)])))
        return np.asarray(self.weights * row_losses(self.dataset, self.dataset.encode([outcome.label]), priced=True))

    def rate(self, bits: PackedRows) -> float:
        """Of the class that a ladder ranks by."""
        assert self._positive is not None
        rows = self.rows(bits)
        return smoothed_accuracy(self.weights[rows] @ self._positive[rows], self.weights[rows].sum())

    def estimate(self, bits: PackedRows, losses: NDArray[np.float64]) -> float:
        """A rule's estimated accuracy on these rows or, in a regression, the negative of its estimated error."""
        if self.ranks:
            return self.rate(bits)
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


def remeasured(model: Policy, statistics: RuleStatistics, estimates: bool) -> Policy:
    """Accuracy describes all the rows that meet a rule, and the other facts those that it decides.

    The `probability` fact is given only with `estimates`.
    """
    dataset = statistics.dataset
    decisions = decide(model, dataset.table)
    outcomes = measured_outcomes(model.outcomes, dataset, decisions)
    if not dataset.classes:
        return model.with_outcomes(
            [each.model_copy(update={"rmse": each.rmse and float(f"{each.rmse:.4g}")}) for each in outcomes]
        )
    if estimates or model.ranks is not None:
        outcomes = _with_estimates(model, outcomes, statistics, decisions)
    if model.ranks is not None:
        for at, rule in reversed(list(enumerate(model.rules))):
            if statistics.guards(rule):
                riskiest = max(outcomes[at + 1 :], key=lambda each: model.risk(each) or 0)
                outcomes[at] = outcomes[at].model_copy(update={"probability": riskiest.probability})
        return model.with_outcomes(outcomes)
    meeting = [statistics.holding(rule.precondition) for rule in model.rules]
    if model.outcomes[-1].accuracy is not None:
        meeting.append(np.packbits(decisions == len(model.rules)))
    for at, rows in enumerate(meeting):
        if rows.any():
            accuracy = statistics.estimate(rows, statistics.losses(outcomes[at]))
            outcomes[at] = outcomes[at].model_copy(update={"accuracy": round(accuracy, 3)})
    return model.with_outcomes(outcomes)


def recounted(ladder: Policy, statistics: RuleStatistics) -> Policy:
    """As `remeasured`, but the probabilities that it states stay."""
    pairs = zip(remeasured(ladder, statistics, True).outcomes, ladder.outcomes, strict=True)
    return ladder.with_outcomes(
        own.model_copy(update={"probability": old.probability or own.probability}) for own, old in pairs
    )


def _with_estimates(
    model: Policy, measured: list[Outcome], statistics: RuleStatistics, decisions: NDArray[np.intp]
) -> list[Outcome]:
    """A rule that decides no row keeps the probability that it had."""
    dataset, labels = statistics.dataset, statistics.dataset.encode([each.label for each in measured])
    totals = class_totals(decisions, dataset.y, statistics.weights, (len(measured), len(dataset.classes)))
    is_met, copies = [bool(each.counts) for each in measured], value_copies(model)
    for at in copies:
        is_met[at] = is_met[at + 1] = is_met[at] or is_met[at + 1]
    if model.ranks is None:
        facts = [
            stated_probability(row, dataset.classes, at)
            for row, at in zip(shrunk_shares(totals, labels), labels, strict=True)
        ]
    else:
        rates = shrunk_rates(totals[:, dataset.classes.index(model.ranks)], totals.sum(axis=1))
        if model.header.monotone or copies:
            rates = _pooled(model, statistics, rates, totals.sum(axis=1) + 1)
        facts = [((model.ranks, rounded_probability(rate)),) for rate in rates.tolist()]
    return [
        new.model_copy(update={"probability": fact if met else old.probability, "share": share_of(new, model, dataset)})
        for old, new, fact, met in zip(model.outcomes, measured, facts, is_met, strict=True)
    ]


def _pooled(
    model: Policy, statistics: RuleStatistics, rates: NDArray[np.float64], rows: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Rules whose rates would break a `monotone` line share one, as a copy does with its rule.

    No rule is riskier than a guard above it.
    """
    guards = [at for at, rule in enumerate(model.rules) if statistics.guards(rule)]
    below = {(lower, at) for at in guards if at for lower in range(at + 1, len(rates))}
    equal = {pair for at in value_copies(model) for pair in ((at, at + 1), (at + 1, at))}
    orderings = {*orderings_in(model, model.labelled_list), *below, *equal}
    return solve_ordered(np.diag(rows), rows * rates, sorted(orderings))
