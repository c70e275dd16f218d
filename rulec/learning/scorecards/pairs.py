"""Proposes tests on two columns, from what the scorecard so far leaves unexplained."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from operator import or_

import numpy as np
from numpy.typing import NDArray

from rulec.learning import config
from rulec.learning.rules.bin_tests import MISSING_BIT, BinTest, value_bits
from rulec.learning.scorecards.quadratic import Card, Histograms, running_sums
from rulec.learning.scorecards.variables import Variable, pair_of


class PairFinder:
    """Within the rows that pass one test, it looks for a second that parts their residuals."""

    def __init__(
        self, columns: Histograms, residuals: NDArray[np.float64], curvature: NDArray[np.float64], price: float
    ) -> None:
        self._columns, self._residuals, self._curvature, self._price = columns, residuals, curvature, price
        self._parted: dict[BinTest | None, tuple[NDArray[np.float64], NDArray[np.intp], NDArray[np.intp]]] = {}

    def propose(self, card: Card) -> list[Variable]:
        settings, variables = config.Scorecard, self._columns.variables
        firsts = [test for each, groups in card.items() if not each.tests for test in _sides(each, groups)]
        strongest = np.argsort(-self._parting(None)[0], kind="stable")[: settings.pair_columns]
        firsts += [test for at in strongest.tolist() if variables[at] not in card for test in self._tests(None, at)]
        if not firsts:
            return []
        gains = np.array([self._parting(first)[0] for first in firsts])
        features = [each.feature for each in variables]
        found: dict[tuple[BinTest, ...], Variable | None] = {}
        tried: list[set[int]] = []
        for place in np.argsort(-gains, axis=None, kind="stable")[: np.count_nonzero(gains > self._price)].tolist():
            first, second = firsts[place // len(variables)], place % len(variables)
            if tried.count({first.feature, second}) < settings.tries_per_pair:
                tried.append({first.feature, second})
                found |= {tuple(sorted(tests)): pair_of(tests, features) for tests in self._around(first, second)}
            if len(found) >= settings.pairs:
                break
        return [each for each in found.values() if each]

    def _around(self, first: BinTest, column: int) -> Iterator[tuple[BinTest, BinTest]]:
        """Each side of the second test, with the first as it is and as it would best be for that side."""
        for second in self._tests(first, column):
            yield first, second
            if self._parting(second)[0][first.feature] > self._price:
                tuned = self._tests(second, first.feature)
                yield max(tuned, key=lambda each: -(each.passing ^ first.passing).bit_count()), second

    def _tests(self, within: BinTest | None, column: int) -> list[BinTest]:
        """The two sides of the column's best cut. Missing values pass only a test of their own."""
        _, order, cuts = self._parting(within)
        values = value_bits(self._columns.variables[column].feature)
        low = sum(
            1 << bin_ for bin_ in self._columns.bins[order[self._columns.starts[column] : cuts[column] + 1]].tolist()
        )
        sides = (low & values, values & ~low) if 0 < low & values < values else (MISSING_BIT, values)
        return [BinTest(column, each) for each in sides]

    def _parting(self, within: BinTest | None) -> tuple[NDArray[np.float64], NDArray[np.intp], NDArray[np.intp]]:
        """Each column's gain, all bins in cutting order, and each column's cut as a place in that order."""
        if within not in self._parted:
            columns, settings = self._columns, config.Scorecard
            rows = within and columns.rows_in(columns.variables[within.feature], within.passing)
            residuals, curvature = (columns.of(each, rows) for each in (self._residuals, self._curvature))
            keys = np.where(columns.ordered, columns.bins, residuals / (curvature + settings.ridge))
            order = np.lexsort((np.where(columns.bins > 0, keys, -np.inf), columns.owners))
            amounts = np.array([residuals, curvature, columns.bins > 0])[:, order]
            low, _, ends = running_sums(amounts, columns.owners)
            whole = low[:, ends]
            parted, unparted = (_fall(low) + _fall(whole - low)), _fall(whole)
            listed = (np.minimum(low[2], whole[2] - low[2]) - 1).clip(0) * ~columns.ordered
            gains = parted - unparted - self._price * columns.value_prices * listed
            cuts = np.lexsort((-gains, columns.owners))[columns.starts]
            gains = gains[cuts]
            if within:
                gains[within.feature] = 0
            self._parted[within] = gains, order, cuts
        return self._parted[within]


def _fall(sums: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(sums[0] ** 2 / (sums[1] + config.Scorecard.ridge) / 2)


def _sides(variable: Variable, groups: Sequence[int]) -> list[BinTest]:
    """The tests that a factor suggests: either side of a number's cuts, and each group of categories."""
    values = value_bits(variable.feature)
    sides = [each & values for each in groups if each != MISSING_BIT]
    if variable.feature.is_ordered:
        below = list(accumulate(sides, or_))[:-1]
        sides = [*below, *(values & ~each for each in below)]
    return [BinTest(variable.column, each) for each in [*sides, *[MISSING_BIT] * (MISSING_BIT in groups)]]
