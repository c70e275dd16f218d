"""Tunes one rule to the list around it: a test at a time is moved, added or dropped while that pays."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.rules.bintests import MOST_LISTED, BinTest, all_bits, comparisons, listed_bits
from rulec.rules.bitsets import Bits, rows_passing
from rulec.rules.ledger import Entry, Ledger
from rulec.rules.proposals import best_tests, tally_benefits
from rulec.train.binning import MAX_BINS, Feature

Tests = tuple[BinTest, ...]

# In comparisons: what it costs to read one more rule, and one more value in a list of categories.
_RULE_LENGTH, _VALUE_LENGTH = 0.3, 0.6
# A change must earn this share of a comparison's price.
_LEAST_GAIN = 0.02
# A better rule is usually a more accurate one, so proposals assume that it closes this share of the gap to 1.
_OPTIMISM = 0.25
# Read alone, a rule should be at least this share as accurate as it is in its place. Otherwise it misleads.
_STANDS_ALONE = 0.8
_PROPOSALS, _MOST_STEPS = 3, 30


class Offer(NamedTuple):
    """A rule outside the list, and what adding it would earn after its price."""

    entry: Entry
    net: float


class _Measure(NamedTuple):
    comparisons: int
    listed: int
    length: float


class Tuner:
    """It only reads the ledger, so threads may share one while the list stands still."""

    def __init__(self, ledger: Ledger, max_conditions: int, *, thorough: bool = False) -> None:
        self._ledger = ledger
        self._max_conditions = max_conditions
        # A thorough tuner, once stuck, also tries the proposals that suit the rule where it stands.
        self._optimisms = (_OPTIMISM, 0.0) if thorough else (_OPTIMISM,)
        # What one comparison must earn.
        self.price = 0.0
        features = ledger.evidence.binned.features
        self._everything = [all_bits(feature) for feature in features]
        self._has_missing = np.array([feature.has_missing for feature in features], np.bool_)
        self._has_rare = np.array([feature.has_rare for feature in features], np.bool_)
        self._measure = cache(partial(_measure, features))

    def length(self, tests: Tests) -> float:
        """What a rule costs to read, in comparisons."""
        return _RULE_LENGTH + sum([self._measure(test).length for test in tests])

    def within_limits(self, tests: Tests) -> Tests:
        """Without long lists of categories, and without the last tests of a rule that has too many."""
        tests = tuple([test for test in tests if self._measure(test).listed <= MOST_LISTED])
        while self._room(tests) < 0:
            tests = tests[:-1]
        return tests

    def offer(self, tests: Tests, label: int, passing: Bits | None = None) -> Offer:
        if passing is None:
            passing = rows_passing(tests, self._ledger.evidence.planes)
        accuracy, gain = self.appraise(passing, label)
        return Offer(Entry(tests, label, accuracy, passing), gain - self.price * self.length(tests))

    def appraise(self, passing: Bits, label: int, numbers: NDArray[np.int64] | None = None) -> tuple[float, float]:
        """A rule's accuracy, and what it earns, marked down if it is right only thanks to the rules above it."""
        accuracy, gain, in_place = self._ledger.appraise(passing, label, numbers)
        if gain > 0 and accuracy < _STANDS_ALONE * in_place:
            gain *= (accuracy / (_STANDS_ALONE * in_place)) ** 4
        return accuracy, gain

    def with_test(self, entry: Entry, test: BinTest) -> Offer:
        """The rule with this test in place of its own on that feature. A test that all rows pass drops it."""
        at = next((at for at, own in enumerate(entry.tests) if own.feature == test.feature), len(entry.tests))
        tests = () if test.passing == self._everything[test.feature] else (test,)
        rows = rows_passing(tests, self._ledger.evidence.planes)
        passing = np.concatenate([entry.passing[:at], rows, entry.passing[at + 1 :]])
        return self.offer(entry.tests[:at] + tests + entry.tests[at + 1 :], entry.label, passing)

    def tune(self, offer: Offer, barred: int | None = None, aim: float = 0.0) -> Offer:
        """Climb while a change of one test helps. The first may not be to `barred`; `aim` is an accuracy in reach."""
        for _ in range(_MOST_STEPS):
            accuracy = max(offer.entry.accuracy, aim)
            attempts = (self._step(offer, barred, accuracy + each * (1 - accuracy)) for each in self._optimisms)
            better = next((attempt for attempt in attempts if attempt is not offer), None)
            if better is None:
                break
            offer, barred = better, None
        return offer

    def variation(self, entry: Entry, feature: int) -> Offer:
        """Drop one test and climb again by another way, which reaches rules that no single change does."""
        without = self.with_test(entry, BinTest(feature, self._everything[feature]))
        offer = self.tune(without, feature, entry.accuracy)
        return offer if offer.entry.tests else offer._replace(net=-np.inf)

    def best_variation(self, offer: Offer) -> Offer:
        for feature, _ in offer.entry.tests:
            if feature in dict(offer.entry.tests):
                offer = max(offer, self.variation(offer.entry, feature), key=lambda each: each.net)
        return offer

    def _step(self, offer: Offer, barred: int | None, accuracy: float) -> Offer:
        for test in self._proposals(offer.entry, accuracy):
            if test.feature != barred:
                change = self.with_test(offer.entry, test)
                tests = change.entry.tests
                if change.net > offer.net + _LEAST_GAIN * self.price and tests and self._room(tests) >= 0:
                    offer = change
        return offer

    def _room(self, tests: Tests) -> int:
        return self._max_conditions - sum([self._measure(test).comparisons for test in tests])

    def _proposals(self, entry: Entry, accuracy: float) -> list[BinTest]:
        """The most promising changes, were the rule of this accuracy. A change moves it, so each needs a check."""
        ledger, evidence = self._ledger, self._ledger.evidence
        binned, count = evidence.binned, len(self._everything)
        features = np.array([test.feature for test in entry.tests], np.int64)
        benefits, scratch = np.empty((count, MAX_BINS)), np.empty((2, len(evidence.present)), np.uint64)
        rows = (
            evidence.present,
            binned.codes,
            evidence.by_row,
            evidence.earned[entry.label],
            ledger.claim,
            ledger.held,
        )
        tally_benefits(entry.passing, features, accuracy, *rows, binned.bins, benefits, scratch)

        room, worth = np.full(count, self._room(entry.tests)), np.zeros(count)
        for test in entry.tests:
            room[test.feature] += self._measure(test).comparisons
            worth[test.feature] = self.price * self._measure(test).length
        passes = np.zeros((count, MAX_BINS), np.uint8)
        kinds = (binned.bins, binned.ordered, self._has_missing, self._has_rare)
        best_tests(benefits, *kinds, room, self.price, self.price * _VALUE_LENGTH, worth, passes)

        own = dict(entry.tests)
        proposals = (
            BinTest(feature, int.from_bytes(np.packbits(passes[feature], bitorder="little").tobytes(), "little"))
            for feature in (-worth).argsort(kind="stable")[:_PROPOSALS].tolist()
        )
        return [test for test in proposals if test.passing != own.get(test.feature, self._everything[test.feature])]


def _measure(features: Sequence[Feature], test: BinTest) -> _Measure:
    feature, size = features[test.feature], comparisons(test, features)
    listed = 0 if feature.is_ordered else listed_bits(test.passing, feature)[0].bit_count()
    return _Measure(size, listed, size + _VALUE_LENGTH * max(listed - 1, 0))
