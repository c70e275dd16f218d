"""Chooses a scorecard's variables and groups: it splits past the bound on size, merges back, and moves the cuts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, count, islice
from operator import or_
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulec.learning import config
from rulec.learning.rules.bin_tests import MISSING_BIT, BinTest, value_bits
from rulec.learning.sample import Sample
from rulec.learning.scorecards.columns import carried_over, with_directions, without_weak_turns
from rulec.learning.scorecards.evidence import noise_among
from rulec.learning.scorecards.logistic import fit_effects, sigmoid
from rulec.learning.scorecards.quadratic import (
    Card,
    Histograms,
    Quadratic,
    Solved,
    first_lines,
    orderings_of,
    running_sums,
)
from rulec.learning.scorecards.variables import Groups, Variable, bins_in, merged, opposites, overlap, pair_of


class PairFinder:
    """Within the rows that pass one test, it looks for a second that parts their residuals."""

    def __init__(
        self, columns: Histograms, residuals: NDArray[np.float64], curvature: NDArray[np.float64], price: float
    ) -> None:
        self._columns, self._residuals, self._curvature, self._price = columns, residuals, curvature, price
        self._parted: dict[BinTest | None, tuple[NDArray[np.float64], NDArray[np.intp], NDArray[np.intp]]] = {}

    def propose(self, card: Card) -> list[Variable]:
        settings, variables = config.Scorecard, self._columns.variables
        firsts = [
            test for each, groups in card.items() if not each.tests and each.can_pair for test in _sides(each, groups)
        ]
        strongest = np.argsort(-self._parting(None)[0], kind="stable")[: settings.pair_columns]
        unused = (at for at in strongest.tolist() if variables[at] not in card and variables[at].can_pair)
        firsts += [test for at in unused for test in self._tests(None, at)]
        if not firsts:
            return []
        gains = np.array([self._parting(first)[0] for first in firsts])
        found: dict[tuple[BinTest, ...], Variable | None] = {}
        tried: list[set[int]] = []
        for place in np.argsort(-gains, axis=None, kind="stable")[: np.count_nonzero(gains > self._price)].tolist():
            first, second = firsts[place // len(variables)], place % len(variables)
            if tried.count({first.feature, second}) < settings.tries_per_pair:
                tried.append({first.feature, second})
                found |= {tuple(sorted(tests)): pair_of(tests, variables) for tests in self._around(first, second)}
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
            lead = low[0] * (whole[1] - low[1]) - (whole[0] - low[0]) * low[1]
            gains[(columns.ways * lead > 0) & (low[2] > 0)] = 0
            cuts = np.lexsort((-gains, columns.owners))[columns.starts]
            gains = gains[cuts] * [each.can_pair for each in columns.variables]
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
    sides += [MISSING_BIT] if MISSING_BIT in groups else []
    return [BinTest(variable.column, each) for each in sides]


class Terms(NamedTuple):
    """What the search is held to."""

    # Of a condition, in log loss.
    price: float
    most_conditions: int
    # That a line must have, by weight.
    min_rows: float


def search_card(
    sample: Sample, truth: Sample, offset: NDArray[np.float64], columns: Sequence[Variable], terms: Terms
) -> tuple[Card, Sequence[Variable]]:
    """With the columns as they ended. A round that ends with noise in use, or a weak turn, is followed by another.

    The sample's `values` are probabilities, `truth` has the same rows' outcomes, and `offset` holds given log odds.
    """
    card: Card = {}
    rounds, own_bins = list(config.Scorecard.rounds), Histograms(columns, sample.binned)
    for done in count():
        fit, used = _Fit.of(card, sample, offset), {at for each in card for at in each.columns}
        if done:
            settled = with_directions(own_bins, card, fit.effects, fit.residuals, fit.curvature)
            if done > 1:
                settled = without_weak_turns(settled, card, fit.effects)
                # At the end all are tested, or other noise would take the place of what is barred.
                tried = [each for each in settled if not each.is_noise and (each.column in used or not rounds)]
                noise = noise_among(tried, card, truth, lambda each: _Fit.of(each, sample, offset).risk)
                # So that the search comes to an end, only the first round that is added may bring in a column.
                if done > len(config.Scorecard.rounds):
                    noise |= {each.column for each in settled if not each.is_noise} - used
                settled = [replace(each, is_noise=True) if each.column in noise else each for each in settled]
            if not rounds and all(settled[at] is columns[at] for at in used):
                break
            if settled != list(columns):
                columns, card, own_bins = settled, carried_over(card, settled), Histograms(settled, sample.binned)
                fit = _Fit.of(card, sample, offset)
        room, with_pairs = rounds.pop(0) if rounds else config.Scorecard.rounds[-1]
        pairs = [each for each in card if each.tests]
        reversals = [(each, other) for each in pairs for other in opposites(each, columns)]
        pairs += [other for _, other in reversals]
        if with_pairs:
            proposed = PairFinder(own_bins, fit.residuals, fit.curvature, terms.price).propose(card)
            pairs += [new for new in proposed if all(new.tests != old.tests for old in pairs)]
        histograms = Histograms([*columns, *pairs], sample.binned) if pairs else own_bins
        search = _Round(Quadratic(histograms, fit.curvature, fit.moments, sample.weights), terms, card)
        for pair, opposite in reversals:
            search.exchange(pair, opposite)
        search.grow(round(room * terms.most_conditions) + 2)
        search.shrink()
        search.move_cuts()
        search.grow(terms.most_conditions)
        card = search.solved.card
    return card, columns


def shortened(card: Card, sample: Sample, offset: NDArray[np.float64], terms: Terms) -> Card:
    """With at least one condition fewer."""
    fit = _Fit.of(card, sample, offset)
    quadratic = Quadratic(Histograms(list(card), sample.binned), fit.curvature, fit.moments, sample.weights)
    search = _Round(quadratic, terms._replace(most_conditions=_size(card) - 1), card)
    search.shrink()
    return search.solved.card


class _Fit(NamedTuple):
    effects: NDArray[np.float64]
    # The others are by row.
    risk: NDArray[np.float64]
    residuals: NDArray[np.float64]
    curvature: NDArray[np.float64]
    moments: NDArray[np.float64]

    @classmethod
    def of(cls, card: Card, sample: Sample, offset: NDArray[np.float64]) -> Self:
        effects, lines = fitted(card, sample, offset)
        log_odds = effects[lines].sum(axis=1)
        risk = sigmoid(log_odds + offset)
        residuals, curvature = sample.weights * (sample.numbers - risk), sample.weights * risk * (1 - risk)
        return cls(effects, risk, residuals, curvature, curvature * log_odds + residuals)


def fitted(card: Card, sample: Sample, offset: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
    """The effects under log loss itself, and each row's lines."""
    lines, firsts = np.zeros((1 + len(card), len(sample)), np.int32), first_lines(card)
    for own, (variable, groups), first in zip(lines[1:], card.items(), firsts, strict=False):
        line_of = first + np.argmax([bins_in(each, variable.feature.bins) for each in groups], axis=0)
        own[:] = line_of.take(variable.codes(sample.binned))
    return fit_effects(lines.T, firsts[-1], sample.numbers, sample.weights, offset, orderings_of(card)), lines.T


class _Round:
    def __init__(self, quadratic: Quadratic, terms: Terms, card: Card) -> None:
        self._quadratic, self._terms = quadratic, terms
        self.solved = self._untied(quadratic.solve(card))

    def grow(self, most: int) -> None:
        while _size(self.solved.card) < most and (better := self._split(self.solved, self.solved, most)):
            self.solved = better

    def shrink(self) -> None:
        while merges := list(self._merges()):
            loss, variable, groups = min(merges, key=lambda each: each[0])
            if loss > 0 and _size(self.solved.card) <= self._terms.most_conditions:
                return
            self.solved = self._with(self.solved, variable, groups)

    def exchange(self, pair: Variable, opposite: Variable) -> None:
        """`a and not b` beside a factor on `a` may be a roundabout way to say `a and b`."""
        before = self.solved
        rest = {each: groups for each, groups in before.card.items() if each is not pair}
        if pair in before.card and not any(overlap(opposite, each) for each in rest):
            self.solved = self._quadratic.solve({**rest, opposite: before.card[pair]})
            self.shrink()
            self.solved = min(before, self.solved, key=self._cost)

    def move_cuts(self) -> None:
        for variable, groups in list(self.solved.card.items()):
            for low in range(0 if variable.tests else len(groups) - 1):
                if low + 1 < len(now := self.solved.card.get(variable, ())):
                    uncut = self._with(self.solved, variable, merged(now, low, low + 1))
                    self.solved = self._split(uncut, self.solved, self._terms.most_conditions, variable) or self.solved

    def _split(self, start: Solved, rival: Solved, most: int, only: Variable | None = None) -> Solved | None:
        """The first of the most promising splits that proves better than the rival."""
        splits = self._quadratic.splits(start, self._terms.price, self._terms.min_rows, only)
        allowed = (
            each
            for each in splits
            if _size({**start.card, each.variable: each.groups}) <= most
            and each.groups != rival.card.get(each.variable)
            and not any(overlap(each.variable, other) for other in start.card)
        )
        trials = (self._with(start, each.variable, each.groups) for each in islice(allowed, config.Scorecard.tries))
        to_beat = self._cost(rival) - 1e-6
        return next((each for each in trials if self._cost(each) < to_beat), None)

    def _merges(self) -> Iterator[tuple[float, Variable, Groups]]:
        """Each with what it would lose for a condition that it saves, less the price."""
        spread = np.linalg.inv(self.solved.hessian)
        for variable, groups, first in self.solved.factors():
            effects = self.solved.effects[first : first + len(groups)].tolist()
            price = variable.price(groups, effects)
            for one, other in variable.neighbours(groups):
                a, b, fewer = first + one, first + other, merged(groups, one, other)
                loss = (effects[one] - effects[other]) ** 2 / (spread[a, a] + spread[b, b] - 2 * spread[a, b]) / 2
                effect_of = dict(zip(groups, effects, strict=True))
                after = [effect_of.get(each, (effects[one] + effects[other]) / 2) for each in fewer]
                saved = self._terms.price * (price - variable.price(fewer, after))
                yield (loss - saved) / (variable.size or 1), variable, fewer

    def _with(self, solved: Solved, variable: Variable, groups: Groups) -> Solved:
        card = {**solved.card, variable: groups}
        return self._untied(self._quadratic.solve({each: own for each, own in card.items() if len(own) > 1}))

    def _untied(self, solved: Solved) -> Solved:
        """Lines that their order forces to share an effect are one line. Apart, they would mislead the next split."""
        for variable, groups, first in solved.factors():
            for one, other in variable.orderings(groups):
                if solved.effects[first + one] == solved.effects[first + other]:
                    return self._with(solved, variable, merged(groups, one, other))
        return solved

    def _cost(self, solved: Solved) -> float:
        effects = solved.effects.tolist()
        prices = (each.price(groups, effects[first : first + len(groups)]) for each, groups, first in solved.factors())
        return solved.loss + self._terms.price * sum(prices)


def _size(card: Card) -> int:
    return sum(variable.conditions(groups) for variable, groups in card.items())
