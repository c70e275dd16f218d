"""Tunes one rule to the list around it: a test at a time is moved, added or dropped while that pays."""

from typing import NamedTuple

import numpy as np

from rulec.rules.bintests import MOST_LISTED, BinTest, all_bits, comparisons, listed_bits
from rulec.rules.bitsets import Bits, rows_passing
from rulec.rules.ledger import Entry, Ledger
from rulec.rules.proposals import best_tests, tally_benefits
from rulec.train.binning import MAX_BINS

# In comparisons: what it costs to read one more rule, and one more value in a list of categories.
_RULE_LENGTH, _VALUE_LENGTH = 0.3, 0.25
# A change must earn this share of a comparison's price.
_LEAST_GAIN = 0.02
# A better rule is usually a more accurate one, so proposals assume that it climbs this far up the list.
_OPTIMISM = 0.2
_PROPOSALS, _MOST_STEPS = 3, 30


class Offer(NamedTuple):
    """A rule outside the list, and what adding it would earn after its price."""

    entry: Entry
    net: float


class Tuner:
    def __init__(self, ledger: Ledger, max_conditions: int) -> None:
        self.ledger = ledger
        self.max_conditions = max_conditions
        # What one comparison must earn.
        self.price = 0.0
        self.features = ledger.evidence.binned.features
        count = len(self.features)
        self._has_missing = np.array([feature.has_missing for feature in self.features], np.bool_)
        self._has_rare = np.array([feature.has_rare for feature in self.features], np.bool_)
        self._benefits = np.zeros((count, MAX_BINS))
        self._passes = np.zeros((count, MAX_BINS), np.uint8)
        self._worth = np.zeros(count)
        self._rows = np.empty(len(ledger.claim) + 1, np.uint32)
        self._lengths: dict[BinTest, float] = {}

    def length(self, tests: tuple[BinTest, ...]) -> float:
        """What a rule costs to read, in comparisons."""
        return _RULE_LENGTH + sum(map(self._test_length, tests))

    def size(self, tests: tuple[BinTest, ...]) -> int:
        return sum(comparisons(test, self.features) for test in tests)

    def offer(self, tests: tuple[BinTest, ...], label: int, passing: Bits | None = None) -> Offer:
        if passing is None:
            passing = rows_passing(tests, self.ledger.evidence.binned.codes)
        accuracy, gain = self.ledger.appraise(passing, label)
        return Offer(Entry(tests, label, accuracy, passing), gain - self.price * self.length(tests))

    def tune(self, offer: Offer, barred: int | None = None) -> Offer:
        """Climb to a rule that no change of one test improves. The first change may not be to `barred`."""
        for _ in range(_MOST_STEPS):
            changes = (self.with_test(offer.entry, test) for test in self._proposals(offer.entry, barred))
            better = next((change for change in changes if change.net > offer.net + _LEAST_GAIN * self.price), None)
            if better is None:
                break
            offer, barred = better, None
        return offer

    def with_test(self, entry: Entry, test: BinTest) -> Offer:
        """The rule with this test in place of its own on that feature. A test that all rows pass drops it."""
        at = next((at for at, own in enumerate(entry.tests) if own.feature == test.feature), len(entry.tests))
        tests = () if test.passing == all_bits(self.features[test.feature]) else (test,)
        rows = [rows_passing(tests, self.ledger.evidence.binned.codes)] if tests else []
        passing = np.concatenate([entry.passing[:at], *rows, entry.passing[at + 1 :]])
        return self.offer(entry.tests[:at] + tests + entry.tests[at + 1 :], entry.label, passing)

    def swap_tests(self, offer: Offer) -> Offer:
        """Drop each test in turn and climb again by another way, which reaches rules that one change cannot."""
        for feature, _ in offer.entry.tests:
            if feature in dict(offer.entry.tests):
                without = self.with_test(offer.entry, BinTest(feature, all_bits(self.features[feature])))
                other = self.tune(without, barred=feature)
                if other.net > offer.net and other.entry.tests:
                    offer = other
        return offer

    def within_limits(self, tests: tuple[BinTest, ...]) -> tuple[BinTest, ...]:
        """Without long lists of categories, and without the last tests of a rule that has too many."""
        tests = tuple(test for test in tests if self._listed(test) <= MOST_LISTED)
        while 3 * len(tests) > self.max_conditions and self.size(tests) > self.max_conditions:
            tests = tests[:-1]
        return tests

    def _listed(self, test: BinTest) -> int:
        feature = self.features[test.feature]
        return 0 if feature.is_ordered else listed_bits(test.passing, feature)[0].bit_count()

    def _proposals(self, entry: Entry, barred: int | None) -> list[BinTest]:
        """The most promising changes. They take the rule's place in the list as fixed, so each needs a check."""
        ledger, evidence, worth = self.ledger, self.ledger.evidence, self._worth
        binned = evidence.binned
        features = np.array([test.feature for test in entry.tests], np.int64)
        accuracy = entry.accuracy + _OPTIMISM * (1 - entry.accuracy)
        state = (evidence.present, evidence.by_row, evidence.earned[entry.label], ledger.claim, ledger.held)
        tally_benefits(entry.passing, features, accuracy, *state, binned.bins, self._benefits, self._rows)
        room = np.full(len(worth), self.max_conditions - self.size(entry.tests))
        for test in entry.tests:
            room[test.feature] += comparisons(test, self.features)
        kinds = (binned.bins, binned.ordered, self._has_missing, self._has_rare)
        best_tests(self._benefits, *kinds, room, self.price, self.price * _VALUE_LENGTH, worth, self._passes)
        for test in entry.tests:
            worth[test.feature] += self.price * self._test_length(test)
        proposals = []
        own = dict(entry.tests)
        for feature in np.argsort(-worth, kind="stable")[:_PROPOSALS].tolist():
            passing = int.from_bytes(np.packbits(self._passes[feature], bitorder="little").tobytes(), "little")
            everything = all_bits(self.features[feature])
            empties_rule = passing == everything and len(own) == 1
            if feature != barred and passing != own.get(feature, everything) and not empties_rule:
                proposals.append(BinTest(feature, passing))
        return proposals

    def _test_length(self, test: BinTest) -> float:
        if test not in self._lengths:
            self._lengths[test] = comparisons(test, self.features) + _VALUE_LENGTH * max(self._listed(test) - 1, 0)
        return self._lengths[test]
