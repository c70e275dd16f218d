"""The pooled method: many trees supply rules, and a search keeps the few that earn their length."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rulec.rules.bintests import Candidate
from rulec.rules.evidence import real_evidence, taught_evidence
from rulec.rules.pool import grow_pool
from rulec.rules.selection import Search, Terms
from rulec.rules.sifting import drop_idle
from rulec.train.sample import Sample

# Up to this many rows, a teacher adds synthetic ones. Larger tables speak for themselves.
_MOST_TAUGHT = 40_000
_SYNTHETIC_ROWS, _SYNTHETIC_PER_ROW = 10_000, 3
# The price of a comparison, in rows. Without a teacher it must also outweigh chance.
_FLAT_TAUGHT, _FLAT_REAL = 0.05, 1.0
# On 1,000 rows of typical noise, the share of all rows that a list must win by growing e-fold.
_RELATIVE, _TYPICAL_ERROR, _NOISE_POWER, _SIZE_POWER = 0.012, 0.12, 0.5, 0.25
_ROUNDS = 3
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
    sample: Sample, goal: Goal, criterion: int, rng: np.random.Generator, jobs: int, progress: Callable[[str], None]
) -> tuple[list[Candidate], int]:
    """The rules in order, and the default class."""
    learn = _learn_taught if len(sample) <= _MOST_TAUGHT else _learn_in_stages
    ledger = learn(sample, goal, criterion, rng, jobs, progress).ledger
    return drop_idle(ledger.candidates(), sample.binned)[0], ledger.default


def _learn_taught(
    sample: Sample, goal: Goal, criterion: int, rng: np.random.Generator, jobs: int, progress: Callable[[str], None]
) -> Search:
    progress("Training the teacher")
    evidence, error = taught_evidence(sample, max(_SYNTHETIC_ROWS, _SYNTHETIC_PER_ROW * len(sample)), rng, jobs)
    progress("Growing trees and pruning their rules")
    pool = grow_pool(sample, _POOL, 2 * _LEAVES, criterion, rng, jobs)
    pool += grow_pool(evidence.as_sample(sample.reward), _SYN_POOL, max(200, len(sample) // 10), criterion, rng, jobs)
    progress("Choosing and tuning rules")
    search = Search(evidence, _terms(sample, goal, _FLAT_TAUGHT, error), sample.best_constant(), rng)
    search.draw_from(pool)
    search.improve(_ROUNDS)
    return search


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
    limits = goal.max_rules or math.inf, min(goal.max_conditions or 1000, 1000)
    return Terms(goal.simplicity * flat * heavy_row, goal.simplicity * relative, *limits)
