"""The pooled method: many trees supply rules, and a search keeps the few that earn their length."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rulec.rules.bintests import Candidate
from rulec.rules.evidence import Evidence, Oracle, real_evidence, taught_evidence
from rulec.rules.pool import grow_pool
from rulec.rules.selection import Search, Terms
from rulec.rules.sifting import drop_idle
from rulec.train.sample import Sample
from rulec.train.workers import in_parallel, seeds

# Up to this many rows, a teacher adds synthetic ones. Larger tables speak for themselves.
_MOST_TAUGHT = 40_000
_SYNTHETIC_ROWS, _SYNTHETIC_PER_ROW = 10_000, 3
# The price of a comparison, in rows. Without a teacher it must also outweigh chance.
_FLAT_TAUGHT, _FLAT_REAL = 0.05, 1.0
# On 1,000 rows of typical noise, the share of all rows that a list must win by growing e-fold.
_RELATIVE, _TYPICAL_ERROR, _NOISE_POWER, _SIZE_POWER = 0.012, 0.12, 0.5, 0.25
_ROUNDS = 3
_DEFAULTS_TRIED = 3
_ANY_LENGTH = 1_000
_POOL, _SYN_POOL = 8, 4
_FIRST_STAGE, _MOST_SEARCHED, _MOST_TUNED = 32_768, 300_000, 2_000_000
_LEAVES = 500
_LARGE_ROUNDS, _LATER_ROUNDS = 2, 1


class Goal(NamedTuple):
    """What the user asks of the list's length."""

    simplicity: float = 1.0
    max_rules: int | None = None
    max_conditions: int | None = None


def learn_pooled(
    sample: Sample,
    goal: Goal,
    criterion: int,
    rng: np.random.Generator,
    jobs: int,
    progress: Callable[[str], None],
    oracle: Oracle | None = None,
) -> tuple[list[Candidate], int]:
    """The rules in order, and the default class. An oracle labels the synthetic rows of a table that gets any."""
    if len(sample) <= _MOST_TAUGHT:
        ledger = _learn_taught(sample, goal, criterion, rng, jobs, progress, oracle).ledger
    else:
        ledger = _learn_in_stages(sample, goal, criterion, rng, jobs, progress).ledger
    return drop_idle(ledger.candidates(), sample.binned)[0], ledger.default


def _learn_taught(
    sample: Sample,
    goal: Goal,
    criterion: int,
    rng: np.random.Generator,
    jobs: int,
    progress: Callable[[str], None],
    oracle: Oracle | None,
) -> Search:
    progress("Training the teacher")
    evidence, error = taught_evidence(sample, max(_SYNTHETIC_ROWS, _SYNTHETIC_PER_ROW * len(sample)), rng, jobs, oracle)
    progress("Growing trees and pruning their rules")
    pool = grow_pool(sample, _POOL, 2 * _LEAVES, criterion, rng, jobs)
    pool += grow_pool(evidence.as_sample(sample.reward), _SYN_POOL, max(200, len(sample) // 10), criterion, rng, jobs)
    progress("Choosing and tuning rules")
    return _search_afresh(evidence, pool, _terms(sample, goal, _FLAT_TAUGHT, error), _ROUNDS, rng, jobs)


def _search_afresh(
    evidence: Evidence, pool: list[Candidate], terms: Terms, rounds: int, rng: np.random.Generator, jobs: int
) -> Search:
    """A list with room to grow can work round any default class. One with a limit on it tries several."""
    limited = terms.max_rules < math.inf or terms.max_conditions < _ANY_LENGTH
    defaults = np.argsort(-evidence.earned.sum(axis=1), kind="stable")[: _DEFAULTS_TRIED if limited else 1].tolist()

    def search_from(start: tuple[int, int]) -> Search:
        search = Search(evidence, terms, start[0], np.random.default_rng(start[1]))
        search.draw_from(pool)
        search.improve(rounds)
        return search

    searches = in_parallel(search_from, zip(defaults, seeds(rng, len(defaults)), strict=True), jobs)
    return max(searches, key=lambda search: search.objective)


def _learn_in_stages(
    sample: Sample, goal: Goal, criterion: int, rng: np.random.Generator, jobs: int, progress: Callable[[str], None]
) -> Search:
    """Most of the search runs on a few of the rows. Each later stage starts from its list, on four times as many."""
    progress("Growing trees and pruning their rules")
    pool = grow_pool(sample, _POOL, _LEAVES, criterion, rng, jobs)
    shuffled = rng.permutation(len(sample))
    sizes = [min(len(sample), _MOST_TUNED)]
    while sizes[0] > _FIRST_STAGE:
        sizes.insert(0, sizes[0] // 4)
    rules: list[Candidate] = []
    default, error = sample.best_constant(), _TYPICAL_ERROR
    for size in sizes:
        progress(f"Choosing and tuning rules on {size:,} rows")
        part = sample.take(np.sort(shuffled[:size]))
        search = Search(real_evidence(part), _terms(part, goal, _FLAT_REAL, error), default, rng)
        search.adopt(rules)
        if size <= _MOST_SEARCHED:
            search.draw_from(pool)
            search.improve(_LATER_ROUNDS if rules else _LARGE_ROUNDS, swaps=not rules)
        else:
            search.retune(swaps=False)
        rules, default = search.ledger.candidates(), search.ledger.default
        error = 1 - search.ledger.earnings / (part.weights.sum() or 1)
    return search


def _terms(sample: Sample, goal: Goal, flat: float, error: float) -> Terms:
    """Noise raises the price of length. More rows lower it, since smaller gains are then real."""
    stake = float(sample.weights.sum())
    # Uneven weights make a table act as fewer, heavier rows.
    heavy_row = float(sample.weights @ sample.weights) / (stake or 1) or 1
    noise = ((max(error, 0) + 0.02) / _TYPICAL_ERROR) ** _NOISE_POWER
    relative = _RELATIVE * stake * noise * min(1, 1000 * heavy_row / (stake or 1)) ** _SIZE_POWER
    limits = goal.max_rules or math.inf, min(goal.max_conditions or _ANY_LENGTH, _ANY_LENGTH)
    return Terms(goal.simplicity * flat * heavy_row, goal.simplicity * relative, *limits)
