"""Chooses a scorecard's variables and groups: it splits past the bound on size, merges back, and moves the cuts."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.learning import config
from rulec.learning.sample import Sample
from rulec.learning.scorecards.logistic import fit_effects, sigmoid
from rulec.learning.scorecards.pairs import PairFinder
from rulec.learning.scorecards.quadratic import Card, Histograms, Quadratic, Solved, first_lines, orderings_of
from rulec.learning.scorecards.variables import Groups, Variable, bins_in, merged, opposites, overlap


class Terms(NamedTuple):
    """What the search is held to."""

    # Of a condition, in log loss.
    price: float
    most_conditions: int
    # That a line must have, by weight.
    min_rows: float


def search_card(sample: Sample, offset: NDArray[np.float64], columns: Sequence[Variable], terms: Terms) -> Card:
    """The sample's `values` are probabilities, and `offset` holds the log odds that are already given."""
    card: Card = {}
    own_bins = Histograms(columns, sample.binned)
    for room, with_pairs in config.Scorecard.rounds:
        effects, lines = fitted(card, sample, offset)
        log_odds = effects[lines].sum(axis=1)
        risk = sigmoid(log_odds + offset)
        residuals, curvature = sample.weights * (sample.numbers - risk), sample.weights * risk * (1 - risk)
        pairs = [each for each in card if each.tests]
        reversals = [(each, other) for each in pairs for other in opposites(each, sample.binned.features)]
        pairs += [other for _, other in reversals]
        if with_pairs:
            proposed = PairFinder(own_bins, residuals, curvature, terms.price).propose(card)
            pairs += [new for new in proposed if all(new.tests != old.tests for old in pairs)]
        histograms = Histograms([*columns, *pairs], sample.binned) if pairs else own_bins
        search = _Round(Quadratic(histograms, curvature, curvature * log_odds + residuals, sample.weights), terms, card)
        for pair, opposite in reversals:
            search.exchange(pair, opposite)
        search.grow(round(room * terms.most_conditions) + 2)
        search.shrink()
        search.move_cuts()
        search.grow(terms.most_conditions)
        card = search.solved.card
    return card


def fitted(card: Card, sample: Sample, offset: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
    """The effects under log loss itself, and each row's lines."""
    lines, firsts = np.zeros((1 + len(card), len(sample)), np.int32), first_lines(card)
    for own, (variable, groups), first in zip(lines[1:], card.items(), firsts, strict=False):
        line_of = first + np.argmax([bins_in(each, variable.feature.bins) for each in groups], axis=0)
        own[:] = line_of.take(variable.codes(sample.binned))
    return fit_effects(lines.T, firsts[-1], sample.numbers, sample.weights, offset, orderings_of(card)), lines.T


class _Round:
    def __init__(self, quadratic: Quadratic, terms: Terms, card: Card) -> None:
        self._quadratic, self._terms, self.solved = quadratic, terms, quadratic.solve(card)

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
        return self._quadratic.solve({each: own for each, own in card.items() if len(own) > 1})

    def _cost(self, solved: Solved) -> float:
        effects = solved.effects.tolist()
        prices = (each.price(groups, effects[first : first + len(groups)]) for each, groups, first in solved.factors())
        return solved.loss + self._terms.price * sum(prices)


def _size(card: Card) -> int:
    return sum(variable.conditions(groups) for variable, groups in card.items())
