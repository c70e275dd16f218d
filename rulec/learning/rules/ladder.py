"""Ranking lists: rules from the riskiest down, chosen by log loss.

A row's class says little about its risk, so the search fits mostly a boosted model's probabilities.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.learning import config
from rulec.learning.objective import ProperScore
from rulec.learning.options import SizeLimits
from rulec.learning.rules.alerts import focused, leaving_room, miss_of, splits_at_alert_rate
from rulec.learning.rules.bin_tests import BinTest, Candidate, marks_risk, value_bits, with_unknowns
from rulec.learning.rules.bitsets import rows_passing
from rulec.learning.rules.candidates import grow_mean_pool
from rulec.learning.rules.hill_climbing import Tests
from rulec.learning.rules.ladder_columns import against_their_direction, straightened
from rulec.learning.rules.local_search import LocalSearch
from rulec.learning.rules.mean_list_state import MeanListState
from rulec.learning.rules.search_rows import ScoredRule, mean_rows
from rulec.learning.rules.unknowns import first_use_length, fits, guards_of
from rulec.learning.sample import Sample, at_most_rows
from rulec.learning.teacher.boosting import Booster, base_log_loss
from rulec.learning.teacher.synthetic import with_synthetic_rows
from rulec.progress import report_stage


class Ladder(NamedTuple):
    rules: list[Tests]
    # For each rule and then the default: the probability of the positive class, and the share of the rows' weight.
    rates: NDArray[np.float64]
    shares: NDArray[np.float64]
    # The rules to go above those, each as its alternatives.
    guards: list[Tests]


def search_ladder(
    sample: Sample, teacher: Booster, limits: SizeLimits, alert_rate: float | None, rng: np.random.Generator, jobs: int
) -> Ladder:
    """The sample's `values` are each row's probability of the positive class."""
    settings, features = config.Ranking, sample.binned.features
    risk = teacher.predict(sample.binned.by_row)
    report_stage("Choosing and tuning rules")
    blended = replace(sample, values=risk + settings.label_share * (sample.numbers - risk))
    part = at_most_rows(blended, settings.max_rows, risk, rng)
    real = len(part)
    if teacher.trees and real < settings.min_search_rows:
        part = with_synthetic_rows(
            part, settings.min_search_rows - real, settings.synthetic_weight, teacher.trees, teacher.predict, rng
        )
    pool = grow_mean_pool(part, settings.pool_trees, settings.pool_depth, rng, jobs)
    score, page = (
        _score(sample, len(sample) / real).dearer(limits.simplicity),
        round(settings.page / min(limits.simplicity, 1)),
    )
    if alert_rate:
        score = focused(score, risk, sample.weights, alert_rate)
    limits = limits._replace(max_total_conditions=limits.max_total_conditions or page)
    min_rows = max(min(settings.min_rows, int(len(sample) * min(1 / 50, (alert_rate or 1) / 2))), 1)
    room = leaving_room(limits) if alert_rate else limits
    if room.max_rules and any(feature.guarded for feature in features):
        room = room._replace(max_rules=room.max_rules - 1)
    state = MeanListState(mean_rows(part, real), score, min_rows, falling=True)
    search = LocalSearch(
        state, score, room, rng, thorough=True, surcharges=[first_use_length(each) for each in features]
    )
    search.build(pool, settings.rounds)
    search.shrink(pool)
    final = replace(sample, values=risk + settings.final_label_share * (sample.numbers - risk))
    state = _falling(_supported(state.candidates(), sample, score), final, score, min_rows)
    for at in against_their_direction((entry.tests for entry in state.entries), features):
        state = _falling(_with_other_arm(state, at), final, score, min_rows)
    while not fits([entry.tests for entry in state.entries], features, limits):
        state = _falling(state.candidates()[:-1], final, score, min_rows)
    if alert_rate:
        state = _at_alert_rate(state, final, alert_rate, limits)
    shares = state.decided_weights / state.decided_weights.sum()
    rules = [entry.tests for entry in state.entries]
    if contrary := against_their_direction(rules, features):
        return search_ladder(straightened(sample, contrary), teacher, limits, alert_rate, rng, jobs)
    return Ladder(rules, state.means, shares, guards_of(rules, features, limits))


def _score(sample: Sample, thinning: float) -> ProperScore:
    """Each row of the search stands for `thinning` rows of the table."""
    settings = config.Ranking
    return ProperScore(settings.linear_price * thinning, settings.log_price * base_log_loss(sample), log_loss=True)


def _state_of(rules: Sequence[Candidate], sample: Sample, score: ProperScore, *, falling: bool) -> MeanListState:
    state = MeanListState(mean_rows(sample), score, 0, falling=falling)
    state.restore([ScoredRule(*rule, rows_passing(rule.tests, state.rows.planes)) for rule in rules])
    return state


def _supported(rules: Sequence[Candidate], sample: Sample, score: ProperScore) -> list[Candidate]:
    """Without the rules that fit only the teacher's quirks, and do nothing for the true classes."""
    state = _state_of(rules, sample, score, falling=False)
    for entry in state.entries[::-1]:
        entries, with_it = list(state.entries), state.total_reward
        state.remove(entry)
        if with_it - state.total_reward >= config.Ranking.min_evidence:
            state.restore(entries)
    return state.candidates()


def _at_alert_rate(state: MeanListState, sample: Sample, alert_rate: float, limits: SizeLimits) -> MeanListState:
    """A new rule moves rows between the others, and may reorder them. So each list is judged as it then stands."""
    settings = config.Alerts

    def rank(each: MeanListState) -> tuple[float, float]:
        return max(miss_of(each.decided_weights, alert_rate), settings.slack), -each.total_reward

    for _ in range(settings.splits):
        if rank(state)[0] <= settings.slack:
            break
        splits = islice(splits_at_alert_rate(state.candidates(), sample, alert_rate, limits), settings.tries)
        state = min([state, *(_falling(each, sample, state.score, 1) for each in splits)], key=rank)
    return state


def _with_other_arm(state: MeanListState, at: int) -> list[Candidate]:
    """With the best rule that tests this number in the direction that it has on the whole.

    It pays no price, since the data have shown the turn, but it must improve the fit.
    """
    feature, planes = state.rows.binned.features[at], state.rows.planes
    assert feature.permits is not None
    quantity = value_bits(feature) - sum(1 << bin_ for bin_ in feature.permits.codes)
    below = ((1 << bin_) - 1 for bin_ in range(2, feature.bins))
    arms = {quantity & (~bits if feature.permits.direction > 0 else bits) for bits in below} - {0, quantity}
    tests = [with_unknowns(BinTest(at, bits), feature) for bits in sorted(arms)]
    tests = [test for test in tests if marks_risk(test, feature)]
    parents = dict.fromkeys(tuple(test for test in each.tests if test.feature != at) for each in state.entries)
    most, best = 0.0, None
    for rule in ((*parent, test) for parent in parents for test in tests[:: len(tests) // config.Shapes.bands + 1]):
        passing = rows_passing(rule, planes)
        if (gain := state.evaluate(passing, 0)[1]) > most:
            most, best = gain, ScoredRule(rule, 0, 0.0, passing)
    if best:
        state.add(best)
    return state.candidates()


def _falling(rules: Sequence[Candidate], sample: Sample, score: ProperScore, min_rows: int) -> MeanListState:
    """The rates on all rows. A rule goes if it decides too few of them, or is no riskier than the next."""
    state = _state_of(rules, sample, score, falling=True)
    state.min_rows = min_rows
    while len(faulty := np.flatnonzero((np.diff(state.means) >= 0) | (state.decided_rows[:-1] < min_rows))):
        state.remove(state.entries[faulty[-1]])
    return state
