"""The search's bookkeeping and proposals against counting every row and trying every test."""

from itertools import combinations

import numpy as np
import pytest

from rulec.learning.objective import Accuracy
from rulec.learning.rules.bin_tests import BinTest, all_bits
from rulec.learning.rules.candidates import grow_pool
from rulec.learning.rules.hill_climbing import HillClimber
from rulec.learning.rules.list_state import ListState
from rulec.learning.rules.proposals import gain_histograms
from rulec.learning.trees.criteria import GAIN
from tests.samples import mixed_table, passes, sample_of


def setting(seed):
    rng = np.random.default_rng(seed)
    sample = sample_of(*mixed_table(seed, rows=200), weights=rng.integers(1, 4, 200))
    objective = Accuracy.for_sample(sample, 0.0, 1.0)
    state = ListState(objective.rows(sample), default=0)
    return sample, state, HillClimber(state, objective, 100), grow_pool(sample, 2, 30, GAIN, rng, jobs=1), rng


def total_reward(entries, default, sample):
    decided = np.full(len(sample), default)
    for entry in reversed(entries):
        decided[passes(entry.tests, sample.binned.codes)] = entry.label
    return sample.weights[decided == sample.labels].sum()


@pytest.mark.parametrize("seed", range(3))
def test_the_ledger_tracks_the_first_match(seed):
    sample, state, climber, pool, rng = setting(seed)
    for _ in range(60):
        before = state.total_reward
        if state.entries and rng.random() < 0.35:
            state.remove(state.entries[rng.integers(len(state.entries))])
            state.choose_default()
        else:
            rule = pool[rng.integers(len(pool))]
            # A rule with the same accuracy and another label tests the order of ties.
            move = climber.move(rule.tests, rule.label if rng.random() < 0.6 else int(rng.integers(3)))
            _, gain, _ = state.evaluate(move.entry.passing, move.entry.label)
            held = state.rows.rewards[move.entry.label], 0.9, (state.decider_accuracy, state.current_reward)
            on_all_rows = state.rows.gains_by_bin(move.entry, *held, state.rows.present)
            for own, full, bins in zip(
                state.gains_by_bin(move.entry, 0.9), on_all_rows, sample.binned.bins, strict=True
            ):
                assert own[:bins].tolist() == full[:bins].tolist()
            state.add(move.entry)
            assert state.total_reward - before == gain
        assert state.total_reward == total_reward(state.entries, state.default, sample)
        accuracies = [entry.accuracy for entry in state.entries]
        assert accuracies == sorted(accuracies, reverse=True)


def test_gains_count_the_rows_that_pass_the_other_tests():
    sample, state, climber, pool, _ = setting(0)
    evidence, codes = state.rows, sample.binned.codes
    entry = next(climber.move(rule.tests, rule.label).entry for rule in pool if len(rule.tests) > 1 and rule.label)
    gains, features = np.zeros((4, 256)), np.array([test.feature for test in entry.tests])
    state = (
        evidence.present,
        evidence.binned.codes,
        evidence.by_row,
        evidence.rewards[entry.label],
        state.decider_accuracy,
        state.current_reward,
    )
    gain_histograms(entry.passing, features, 0.9, *state, evidence.binned.bins, gains, np.empty((2, 4), np.uint64))
    changes = sample.weights * ((sample.labels == entry.label) * 1.0 - (sample.labels == 0))
    for feature in range(4):
        rows = passes([test for test in entry.tests if test.feature != feature], codes)
        assert gains[feature].tolist() == np.bincount(codes[feature, rows], changes[rows], 256).tolist()


def every_test(index, feature):
    bins = range(1, feature.bins)
    runs = [bins[first:end] for first, end in combinations(range(len(bins) + 1), 2)]
    subsets = [subset for size in bins for subset in combinations(bins, size)] if not feature.is_ordered else runs
    masks = {sum(1 << bin_ for bin_ in subset) | missing for subset in [(), *subsets] for missing in (0, 1)}
    return [BinTest(index, mask) for mask in {mask & all_bits(feature) for mask in masks} - {0}]


@pytest.mark.parametrize("price", [0.5, 3])
@pytest.mark.parametrize("seed", range(3))
def test_no_change_of_one_test_improves_a_tuned_rule(seed, price):
    sample, _, climber, pool, _ = setting(seed)
    climber.price = price
    tuned = max((climber.tune(climber.move(rule.tests, rule.label)) for rule in pool), key=lambda move: move.net)
    assert tuned.net >= max(climber.move(rule.tests, rule.label).net for rule in pool)
    for index, feature in enumerate(sample.binned.features):
        changes = (climber.with_test(tuned.entry, test) for test in every_test(index, feature))
        assert max(change.net for change in changes if change.entry.tests) <= tuned.net + 0.05 * price
