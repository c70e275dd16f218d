"""Ranking lists: rules from the riskiest down, chosen by log loss.

A row's class says little about its risk, so the search fits mostly a boosted model's probabilities.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.learning import config
from rulec.learning.objective import ProperScore
from rulec.learning.options import SizeLimits
from rulec.learning.rules.alerts import leaving_room, split_at_alert_rate
from rulec.learning.rules.bin_tests import Candidate
from rulec.learning.rules.bitsets import rows_passing
from rulec.learning.rules.candidates import grow_mean_pool
from rulec.learning.rules.hill_climbing import Tests
from rulec.learning.rules.local_search import LocalSearch
from rulec.learning.rules.mean_list_state import MeanListState
from rulec.learning.rules.search_rows import ScoredRule, mean_rows
from rulec.learning.sample import Sample, at_most_rows
from rulec.learning.teacher.boosting import base_log_loss, risk_teacher
from rulec.learning.teacher.synthetic import with_synthetic_rows
from rulec.progress import report_stage


class Ladder(NamedTuple):
    rules: list[Tests]
    # For each rule and then the default: the probability of the positive class, and the share of the rows' weight.
    rates: NDArray[np.float64]
    shares: NDArray[np.float64]


def search_ladder(
    sample: Sample, limits: SizeLimits, alert_rate: float | None, rng: np.random.Generator, jobs: int
) -> Ladder:
    """The sample's `values` are each row's probability of the positive class."""
    settings = config.Ranking
    report_stage("Training the teacher")
    sample = at_most_rows(sample, settings.max_measured_rows, sample.numbers, rng)
    teacher = risk_teacher(sample, rng)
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
        max(round(settings.page / min(limits.simplicity, 1)), 1),
    )
    limits = limits._replace(max_total_conditions=limits.max_total_conditions or page)
    min_rows = max(min(settings.min_rows, int(len(sample) * min(1 / 50, (alert_rate or 1) / 2))), 1)
    state = MeanListState(mean_rows(part, real), score, min_rows, falling=True)
    search = LocalSearch(state, score, leaving_room(limits) if alert_rate else limits, rng, thorough=True)
    search.build(pool, settings.rounds)
    search.shrink(pool)
    final = replace(sample, values=risk + settings.final_label_share * (sample.numbers - risk))
    state = _falling(_supported(state.candidates(), sample, score), final, score, min_rows)
    if alert_rate:
        state = _falling(split_at_alert_rate(state.candidates(), final, alert_rate, limits), final, score, 1)
    shares = state.decided_weights / state.decided_weights.sum()
    return Ladder([entry.tests for entry in state.entries], state.means, shares)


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


def _falling(rules: Sequence[Candidate], sample: Sample, score: ProperScore, min_rows: int) -> MeanListState:
    """The rates on all rows. A rule goes if it decides too few of them, or is no riskier than the next."""
    state = _state_of(rules, sample, score, falling=True)
    while len(faulty := np.flatnonzero((np.diff(state.means) >= 0) | (state.decided_rows[:-1] < min_rows))):
        state.remove(state.entries[faulty[-1]])
    return state
