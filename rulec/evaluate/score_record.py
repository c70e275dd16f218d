"""What a `score` does on a table: the rows on each line of each factor, and what each cut-off would approve."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.dsl.formatting import format_precondition
from rulec.engine.steps import Computed
from rulec.ir.conditions import Interval
from rulec.ir.models import AnyModel
from rulec.ir.policy import Policy
from rulec.ir.rules import OTHERWISE
from rulec.ir.steps import Factor, Score, conditions_of, listings_of
from rulec.lowering import lower_policy
from rulec.metrics.cut_offs import Cut, cut_off_table
from rulec.results import CardRecord, FactorLine, FactorRecord


def factor_lines(policy: Policy, factor: Factor) -> list[FactorLine]:
    tests = (format_precondition(each.precondition, policy.spellings) for each in factor.branches)
    return [
        {"name": branch.name, "test": test or OTHERWISE, "points": points}
        for branch, test, points in zip(factor.branches, tests, factor.points, strict=True)
    ]


class ScoreRecord:
    """Added up a batch at a time. Unless the target has two classes, all rows are taken to be of the first."""

    def __init__(self, policy: Policy, score: Score) -> None:
        self._policy, self.score = policy, score
        self._factors = dict(zip(listings_of(score), score.factors, strict=True))
        # For each line: its rows, then the weight of each class.
        self._lines = {name: np.zeros((len(factor.branches), 3)) for name, factor in self._factors.items()}
        # The distinct scores in order, and the weight of each class at each.
        self.levels: NDArray[np.float64] = np.empty(0)
        self.weights: NDArray[np.float64] = np.empty((0, 2))

    def add(self, result: Computed, dataset: Dataset) -> None:
        """Every row must meet the requirements."""
        labels = dataset.labels if len(dataset.classes) == 2 else np.zeros(len(dataset), np.int32)
        weights = dataset.row_weights()
        for name, lines in self._lines.items():
            lines[:, 0] += np.bincount(result.fired[name], minlength=len(lines))
            np.add.at(lines, (result.fired[name], labels + 1), weights)
        known, every = len(self.levels), np.append(self.levels, result.table.columns[self.score.name].values)
        self.levels, level = np.unique(every, return_inverse=True)
        earlier, self.weights = self.weights, np.zeros((len(self.levels), 2))
        self.weights[level[:known]] = earlier
        np.add.at(self.weights, (level[known:], labels), weights)

    def report(self, positive: int | None) -> CardRecord:
        """`positive` is the class whose rates are given, where there are two."""
        factors: list[FactorRecord] = []
        for name, factor in self._factors.items():
            lines, tallies = factor_lines(self._policy, factor), self._lines[name]
            for line, (hits, *weights) in zip(lines, tallies.tolist(), strict=True):
                line |= {"hits": int(hits), "share": hits / float(tallies[:, 0].sum())}
                if positive is not None:
                    line["rate"] = weights[positive] / sum(weights) if any(weights) else None
            factors.append({"name": factor.name, "lines": lines})
        report: CardRecord = {"name": self.score.name, "base": self.score.base, "factors": factors}
        if positive is not None and self.weights.any():
            rises, (bad, good) = self.rises(positive), self.weights.T[[positive, 1 - positive]]
            report["cut_offs"] = cut_off_table(self.levels, bad, good, list(self.cuts(rises=rises)), rises=rises)
        return report

    def rises(self, positive: int) -> bool:
        """Whether higher scores are safer: by the odds, or else by the table."""
        if odds := self.score.odds:
            return (odds.of != self._policy.classes[positive]) == (odds.doubled_by > 0)
        sums, weights = self.levels @ self.weights, self.weights.sum(axis=0)
        return bool(sums[positive] * weights[1 - positive] <= sums[1 - positive] * weights[positive])

    def cuts(self, *, rises: bool = True) -> Iterator[Cut]:
        """Where the main list tests the score."""
        decision = self._policy.main_list
        tests = conditions_of(decision) if decision else ()
        for test in (each for each in tests if each.column == self.score.name):
            for end, is_safe in ((test.low, rises), (test.high, not rises)) if isinstance(test, Interval) else ():
                if end and isinstance(end.value, float):
                    yield end.value, end.inclusive == is_safe


def score_record(model: AnyModel) -> ScoreRecord | None:
    """Of the score that gives the reasons, if there is one."""
    if isinstance(model, Policy) and (score := lower_policy(model).scorecard):
        return ScoreRecord(model, score)
    return None
