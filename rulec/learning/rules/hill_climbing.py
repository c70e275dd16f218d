"""Tunes one rule to the list around it: a test at a time is moved, added or dropped while that pays."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.learning import config
from rulec.learning.binning import MAX_BINS, Feature
from rulec.learning.objective import Objective
from rulec.learning.rules.bin_tests import BinTest, all_bits, comparisons, listed_bits
from rulec.learning.rules.bitsets import Bits, rows_passing
from rulec.learning.rules.list_state import ListState, ScoredRule
from rulec.learning.rules.proposals import best_tests, gain_histograms

Tests = tuple[BinTest, ...]


class Move(NamedTuple):
    """A rule outside the list, and what adding it would earn after its price."""

    entry: ScoredRule
    net: float


class _Measure(NamedTuple):
    comparisons: int
    listed: int
    length: float


class HillClimber:
    """It only reads the list's state, so threads may share one while the list does not change."""

    def __init__(self, state: ListState, objective: Objective, max_conditions: int, *, thorough: bool = False) -> None:
        self._state, self._objective = state, objective
        self._max_conditions = max_conditions
        # A thorough climber, once stuck, also tries proposals made for the rule's present accuracy.
        self._optimisms = (config.Search.optimism, 0.0) if thorough else (config.Search.optimism,)
        # What one comparison must earn.
        self.price = 0.0
        features = state.rows.binned.features
        self._everything = [all_bits(feature) for feature in features]
        self._has_missing = np.array([feature.has_missing for feature in features], np.bool_)
        self._has_rare = np.array([feature.has_rare for feature in features], np.bool_)
        self._measure = cache(partial(_measure, features))

    def length(self, tests: Tests) -> float:
        """What a rule costs to read, in comparisons."""
        return config.Length.per_rule + sum([self._measure(test).length for test in tests])

    def within_limits(self, tests: Tests) -> Tests:
        """Without long lists of categories, and without the last tests of a rule that has too many."""
        tests = tuple([test for test in tests if self._measure(test).listed <= config.Length.max_listed])
        while self._room(tests) < 0:
            tests = tests[:-1]
        return tests

    def move(self, tests: Tests, label: int, passing: Bits | None = None) -> Move:
        if passing is None:
            passing = rows_passing(tests, self._state.rows.planes)
        accuracy, gain = self.evaluate(passing, label)
        return Move(ScoredRule(tests, label, accuracy, passing), gain - self.price * self.length(tests))

    def evaluate(self, passing: Bits, label: int, numbers: NDArray[np.int64] | None = None) -> tuple[float, float]:
        """A rule's accuracy, and what adding it would gain by the objective."""
        accuracy, gain, in_place = self._state.evaluate(passing, label, numbers)
        return accuracy, self._objective.credited_gain(gain, accuracy, in_place)

    def with_test(self, entry: ScoredRule, test: BinTest) -> Move:
        """The rule with this test in place of its own on that feature. A test that all rows pass drops it."""
        at = next((at for at, own in enumerate(entry.tests) if own.feature == test.feature), len(entry.tests))
        tests = () if test.passing == self._everything[test.feature] else (test,)
        rows = rows_passing(tests, self._state.rows.planes)
        passing = np.concatenate([entry.passing[:at], rows, entry.passing[at + 1 :]])
        return self.move(entry.tests[:at] + tests + entry.tests[at + 1 :], entry.label, passing)

    def tune(self, move: Move, barred: int | None = None, aim: float = 0.0) -> Move:
        """Change a test at a time while that helps. The first avoids `barred`; proposals assume at least `aim`."""
        for _ in range(config.Search.max_steps):
            accuracy = max(move.entry.accuracy, aim)
            attempts = (self._step(move, barred, accuracy + each * (1 - accuracy)) for each in self._optimisms)
            better = next((attempt for attempt in attempts if attempt is not move), None)
            if better is None:
                break
            move, barred = better, None
        return move

    def variation(self, entry: ScoredRule, feature: int) -> Move:
        """Drop one test and climb again by another way, which reaches rules that no single change does."""
        without = self.with_test(entry, BinTest(feature, self._everything[feature]))
        move = self.tune(without, feature, entry.accuracy)
        return move if move.entry.tests else move._replace(net=-np.inf)

    def best_variation(self, move: Move) -> Move:
        for feature, _ in move.entry.tests:
            if feature in dict(move.entry.tests):
                move = max(move, self.variation(move.entry, feature), key=lambda each: each.net)
        return move

    def _step(self, move: Move, barred: int | None, accuracy: float) -> Move:
        for test in self._proposals(move.entry, accuracy):
            if test.feature != barred:
                change = self.with_test(move.entry, test)
                tests = change.entry.tests
                if change.net > move.net + config.Search.min_gain * self.price and tests and self._room(tests) >= 0:
                    move = change
        return move

    def _room(self, tests: Tests) -> int:
        return self._max_conditions - sum([self._measure(test).comparisons for test in tests])

    def _proposals(self, entry: ScoredRule, accuracy: float) -> list[BinTest]:
        """The most promising changes, assuming this accuracy. A change alters it, so each must then be evaluated."""
        state, rows = self._state, self._state.rows
        binned, count = rows.binned, len(self._everything)
        features = np.array([test.feature for test in entry.tests], np.int64)
        gains, scratch = np.empty((count, MAX_BINS)), np.empty((2, len(rows.present)), np.uint64)
        cells = rows.present, binned.codes, rows.by_row
        rewards = rows.rewards[entry.label], state.decider_accuracy, state.current_reward
        gain_histograms(entry.passing, features, accuracy, *cells, *rewards, binned.bins, gains, scratch)

        room, net_gains = np.full(count, self._room(entry.tests)), np.zeros(count)
        for test in entry.tests:
            room[test.feature] += self._measure(test).comparisons
            net_gains[test.feature] = self.price * self._measure(test).length
        passes = np.zeros((count, MAX_BINS), np.uint8)
        kinds = (binned.bins, binned.ordered, self._has_missing, self._has_rare)
        best_tests(gains, *kinds, room, self.price, self.price * config.Length.per_extra_value, net_gains, passes)

        own = dict(entry.tests)
        proposals = (
            BinTest(feature, int.from_bytes(np.packbits(passes[feature], bitorder="little").tobytes(), "little"))
            for feature in (-net_gains).argsort(kind="stable")[: config.Search.proposals].tolist()
        )
        return [test for test in proposals if test.passing != own.get(test.feature, self._everything[test.feature])]


def _measure(features: Sequence[Feature], test: BinTest) -> _Measure:
    feature, size = features[test.feature], comparisons(test, features)
    listed = 0 if feature.is_ordered else listed_bits(test.passing, feature)[0].bit_count()
    return _Measure(size, listed, size + config.Length.per_extra_value * max(listed - 1, 0))
