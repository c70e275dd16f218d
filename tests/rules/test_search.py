"""The search's bookkeeping and proposals against counting every row and trying every test."""

from itertools import combinations

import numpy as np
import pytest

from rulec.rules.bintests import BinTest, all_bits
from rulec.rules.evidence import real_evidence
from rulec.rules.ledger import Ledger
from rulec.rules.pool import grow_pool
from rulec.rules.proposals import tally_benefits
from rulec.rules.tuning import Tuner
from rulec.train.criteria import GAIN
from tests.samples import mixed_table, passes, sample_of


def setting(seed):
    rng = np.random.default_rng(seed)
    sample = sample_of(*mixed_table(seed, rows=200), weights=rng.integers(1, 4, 200))
    ledger = Ledger(real_evidence(sample), default=0)
    return sample, ledger, Tuner(ledger, 100), grow_pool(sample, 2, 30, GAIN, rng, jobs=1), rng


def earnings(entries, default, sample):
    decided = np.full(len(sample), default)
    for entry in reversed(entries):
        decided[passes(entry.tests, sample.binned.codes)] = entry.label
    return sample.weights[decided == sample.labels].sum()


@pytest.mark.parametrize("seed", range(3))
def test_the_ledger_tracks_the_first_match(seed):
    sample, ledger, tuner, pool, rng = setting(seed)
    for _ in range(60):
        before = ledger.earnings
        if ledger.entries and rng.random() < 0.35:
            ledger.remove(ledger.entries[rng.integers(len(ledger.entries))])
            ledger.choose_default()
        else:
            rule = pool[rng.integers(len(pool))]
            # A rule with the same accuracy and another label tests the order of ties.
            offer = tuner.offer(rule.tests, rule.label if rng.random() < 0.6 else int(rng.integers(3)))
            _, gain, _ = ledger.appraise(offer.entry.passing, offer.entry.label)
            ledger.add(offer.entry)
            assert ledger.earnings - before == gain
        assert ledger.earnings == earnings(ledger.entries, ledger.default, sample)
        accuracies = [entry.accuracy for entry in ledger.entries]
        assert accuracies == sorted(accuracies, reverse=True)


def test_benefits_count_the_rows_that_pass_the_other_tests():
    sample, ledger, tuner, pool, _ = setting(0)
    evidence, codes = ledger.evidence, sample.binned.codes
    entry = next(tuner.offer(rule.tests, rule.label).entry for rule in pool if len(rule.tests) > 1 and rule.label)
    benefits, features = np.zeros((4, 256)), np.array([test.feature for test in entry.tests])
    state = (
        evidence.present,
        evidence.binned.codes,
        evidence.by_row,
        evidence.earned[entry.label],
        ledger.claim,
        ledger.held,
    )
    tally_benefits(entry.passing, features, 0.9, *state, evidence.binned.bins, benefits, np.empty((2, 4), np.uint64))
    gains = sample.weights * ((sample.labels == entry.label) * 1.0 - (sample.labels == 0))
    for feature in range(4):
        rows = passes([test for test in entry.tests if test.feature != feature], codes)
        assert benefits[feature].tolist() == np.bincount(codes[feature, rows], gains[rows], 256).tolist()


def every_test(index, feature):
    bins = range(1, feature.bins)
    runs = [bins[first:end] for first, end in combinations(range(len(bins) + 1), 2)]
    subsets = [subset for size in bins for subset in combinations(bins, size)] if not feature.is_ordered else runs
    masks = {sum(1 << bin_ for bin_ in subset) | missing for subset in [(), *subsets] for missing in (0, 1)}
    return [BinTest(index, mask) for mask in {mask & all_bits(feature) for mask in masks} - {0}]


@pytest.mark.parametrize("price", [0.5, 3])
@pytest.mark.parametrize("seed", range(3))
def test_no_change_of_one_test_improves_a_tuned_rule(seed, price):
    sample, _, tuner, pool, _ = setting(seed)
    tuner.price = price
    tuned = max((tuner.tune(tuner.offer(rule.tests, rule.label)) for rule in pool), key=lambda offer: offer.net)
    assert tuned.net >= max(tuner.offer(rule.tests, rule.label).net for rule in pool)
    for index, feature in enumerate(sample.binned.features):
        changes = (tuner.with_test(tuned.entry, test) for test in every_test(index, feature))
        assert max(change.net for change in changes if change.entry.tests) <= tuned.net + 0.05 * price
