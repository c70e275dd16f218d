"""A list of means against scoring every row of every list that a new rule could make."""

import math
from dataclasses import replace

import numpy as np
import pytest

from rulec.learning.objective import ProperScore
from rulec.learning.rules.candidates import grow_mean_pool
from rulec.learning.rules.hill_climbing import HillClimber
from rulec.learning.rules.mean_list_state import MeanListState
from rulec.learning.rules.search_rows import mean_rows
from tests.samples import mixed_table, passes, sample_of


def setting(seed, log_loss, falling):
    rng = np.random.default_rng(seed)
    sample = sample_of(*mixed_table(seed, rows=200), weights=rng.integers(1, 4, 200))
    sample = replace(sample, values=0.1 + 0.6 * (sample.labels == 1) + 0.2 * rng.random(200))
    score = ProperScore(0, 0, log_loss)
    state = MeanListState(mean_rows(sample), score, 1, falling=falling)
    return sample, state, HillClimber(state, score, 100), grow_mean_pool(sample, 3, 3, rng, 1), rng


def naive_score(rules, sample, log_loss):
    """And how many rows the default gets."""
    deciders = np.full(len(sample), len(rules))
    for place in reversed(range(len(rules))):
        deciders[passes(rules[place].tests, sample.binned.codes)] = place
    total = 0.0
    for place in set(deciders):
        targets, weights = sample.values[deciders == place], sample.weights[deciders == place]
        mean = np.average(targets, weights=weights)
        logs = targets * math.log(mean) + (1 - targets) * math.log(1 - mean)
        total += weights @ (logs if log_loss else targets**2 - (targets - mean) ** 2)
    return total, np.count_nonzero(deciders == len(rules))


@pytest.mark.parametrize("log_loss", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_a_rule_is_valued_at_its_best_place(seed, log_loss):
    sample, state, climber, pool, rng = setting(seed, log_loss, falling=False)
    for _ in range(25):
        move, rules = climber.move(pool[rng.integers(len(pool))].tests, 0), state.entries
        before = naive_score(rules, sample, log_loss)[0]
        lists = [naive_score([*rules[:at], move.entry, *rules[at:]], sample, log_loss) for at in range(len(rules) + 1)]
        best = max([before, *(score for score, left in lists if left)])
        assert (state.total_reward, move.net) == pytest.approx((before, best - before), abs=1e-3)
        if move.net > 0.01:
            state.add(move.entry)
        if len(state.entries) > 5:
            state.remove(state.entries[rng.integers(6)])
    assert state.entries


@pytest.mark.parametrize("seed", range(3))
def test_a_ladder_stays_in_order(seed):
    sample, state, climber, pool, _ = setting(seed, log_loss=True, falling=True)
    for rule in pool:
        if (move := climber.move(rule.tests, 0)).net > 0.2:
            state.add(move.entry)
            assert (np.diff(state.means[:-1]) <= 0).all()
            assert state.total_reward == pytest.approx(naive_score(state.entries, sample, True)[0], abs=1e-3)
    assert len(state.entries) > 1
