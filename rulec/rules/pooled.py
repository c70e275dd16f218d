"""The pooled method: many trees supply rules, and a search keeps the few that earn their length."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.rules.bintests import Candidate
from rulec.rules.evidence import Evidence, real_evidence
from rulec.rules.pool import grow_pool
from rulec.rules.selection import Search, Terms
from rulec.rules.sifting import drop_idle, loss_of
from rulec.rules.teaching import Oracle, Teaching
from rulec.train.criteria import GINI
from rulec.train.grower import grow_tree
from rulec.train.sample import Sample, seeds, stratified_share
from rulec.train.splitting import Growth
from rulec.workers import in_parallel

# Up to this many rows, a teacher adds synthetic ones. Larger tables speak for themselves.
_MOST_TAUGHT = 40_000
# From this many, it is heeded only if its loss is at most this share of that of a list learned without it.
_FEWEST_UNTAUGHT, _TEACHER_LEAD = 2_000, 0.9
_SYNTHETIC_ROWS, _SYNTHETIC_PER_ROW = 8_000, 3
# The price of a comparison, in rows. Without a teacher it must also outweigh chance.
_FLAT_TAUGHT, _FLAT_REAL, _FLAT_FAULTLESS = 0.04, 2.0, 0.2
# It rises by up to this much where the teacher is not reliable, and where a few rows carry most of the weight.
_FLAT_DOUBTED, _FLAT_DOUBTED_REAL, _FLAT_UNEVEN = 0.8, 5.0, 0.4
_RELIABLE, _ROWS_TO_DOUBT = 0.8, 500
# The share of all rows that a list must win to grow e-fold. Past 1,000 rows it falls as this power of their number.
_RELATIVE, _SIZE_POWER = 0.011, 1 / 3
_MOST_PER_ERROR = 20
_ROUNDS, _FIRST_STAGE_ROUNDS = 3, 2
# A faultless list is sought where the taught one errs on this share of rows at most, and trusted on so many rows.
_NEARLY_FAULTLESS, _ROWS_PER_COMPARISON = 0.02, 25
_DEFAULTS_TRIED = 3
_ANY_LENGTH = 1_000
_TREES, _TREES_ON_EVIDENCE = 8, 4
# The stages of a large table: the first has at most so many rows, the pool is drawn on up to so many, the last ends.
_FIRST_STAGE, _MOST_POOLED, _LAST_STAGE = 32_768, 300_000, 1_500_000
# Evidence holds a number for each row and class.
_MOST_CELLS = 2**26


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
    # Uneven weights make a table act as fewer, heavier rows. One of those is the unit of all prices and estimates.
    sample = replace(sample, weights=sample.weights * (sample.weights.sum() / np.square(sample.weights).sum()))
    run = _Run(sample, goal, criterion, rng, jobs, progress)
    ledger = run.best(oracle).ledger
    return drop_idle(ledger.candidates(), sample.binned)[0], ledger.default


@dataclass(frozen=True)
class _Run:
    sample: Sample
    goal: Goal
    criterion: int
    rng: np.random.Generator
    jobs: int
    progress: Callable[[str], None]

    def best(self, oracle: Oracle | None) -> Search:
        if len(self.sample) > _MOST_TAUGHT:
            return self.in_stages()
        self.progress("Training the teacher")
        teaching = Teaching(self.sample, self.rng, self.jobs)
        # Where the teacher's claims fail on unseen rows, most patterns are chance, and rules must earn more.
        doubt = max(1 - teaching.teacher.reliability / _RELIABLE, 0) * min(len(self.sample) / _ROWS_TO_DOUBT, 1) ** 2
        if oracle or len(self.sample) < _FEWEST_UNTAUGHT or self._has_much_to_teach(teaching):
            return self._taught(teaching, oracle, _FLAT_TAUGHT + _FLAT_DOUBTED * doubt)
        return self.in_stages(_FLAT_REAL + _FLAT_DOUBTED_REAL * doubt**2)

    def _has_much_to_teach(self, teaching: Teaching) -> bool:
        """A teacher that is little better than a list learned without it would only blur the list."""
        held = stratified_share(self.sample.labels, 1 / 4, self.rng)
        trial = replace(self, sample=self.sample.take(~held), goal=Goal()).in_stages().ledger
        return teaching.loss(held) <= _TEACHER_LEAD * loss_of(trial.candidates(), trial.default, self.sample.take(held))

    def _taught(self, teaching: Teaching, oracle: Oracle | None, flat: float) -> Search:
        sample = self.sample
        count = min(max(_SYNTHETIC_ROWS, _SYNTHETIC_PER_ROW * len(sample)), _MOST_CELLS // 4 // sample.class_count)
        evidence = teaching.evidence(count, oracle)
        pool = self._pool(sample, _TREES, 1_000)
        pool += self._pool(evidence.as_sample(sample.reward), _TREES_ON_EVIDENCE, max(200, len(sample) // 10))
        self.progress("Choosing and tuning rules")
        search = self._search_afresh(evidence, pool, self._terms(sample, flat), _ROUNDS)
        return self._faultless(search, pool) or search

    def _faultless(self, taught: Search, pool: list[Candidate]) -> Search | None:
        """Where labels follow a short list exactly, that list is the truth, and a teacher can only blur it."""
        sample = self.sample
        evidence, terms = real_evidence(sample), self._terms(sample, _FLAT_FAULTLESS)._replace(relative=0)
        on_real_rows = Search(evidence, terms, taught.ledger.default, self.rng)
        on_real_rows.adopt(taught.ledger.candidates())
        if on_real_rows.ledger.loss > _NEARLY_FAULTLESS * sample.weights.sum():
            return None
        longest = min(len(sample) / _ROWS_PER_COMPARISON, 1.5 * taught.length + 5)
        found = []
        for default in _commonest(evidence)[:2]:
            # With the default's rows dear, no broad rule gets in that would need exceptions later.
            weights = sample.weights * np.where(sample.labels == default, 10, 1)
            search = Search(real_evidence(replace(sample, weights=weights)), terms, default, self.rng)
            search.build(pool, rounds=2)
            if search.length <= longest and search.ledger.loss == 0:
                found.append(search)
        if not found:
            return None
        # The accuracies to print are those of the rows at their true weights.
        shortest = min(found, key=lambda search: search.length).ledger
        search = Search(evidence, terms, shortest.default, self.rng)
        search.adopt(shortest.candidates())
        return search if search.ledger.loss == 0 else None

    def in_stages(self, flat: float = _FLAT_REAL) -> Search:
        """Most of the search runs on a few of the rows. Each later stage starts from its list, on four times more."""
        sample = self.sample
        pool = self._pool(sample, _TREES, min(max(len(sample) // 500, 200), 500))
        together, draw = self._similar_rows_together(), self.rng.permutation(len(sample))
        sizes = [min(len(sample), _LAST_STAGE, _MOST_CELLS // sample.class_count)]
        while sizes[0] > _FIRST_STAGE:
            sizes.insert(0, sizes[0] // 4)

        def stage(size: int) -> tuple[Evidence, Terms]:
            self.progress(f"Choosing and tuning rules on {size:,} rows")
            part = sample.take(together[draw < size])
            return real_evidence(part), self._terms(part, flat)

        evidence, terms = stage(sizes[0])
        search = self._search_afresh(evidence, pool, terms, _FIRST_STAGE_ROUNDS)
        for size in sizes[1:]:
            rules, default = search.ledger.candidates(), search.ledger.default
            search = Search(*stage(size), default, self.rng, thorough=True)
            search.adopt(rules)
            search.retune(vary=False)
            if size <= _MOST_POOLED:
                search.extend(pool)
            # Where the pool is too dear to draw on, variations are the only new rules, and get a second turn.
            for _ in range(1 if size <= _MOST_POOLED else 2):
                search.add_variations(self.jobs)
                search.retune(vary=False)
        return search

    def _pool(self, sample: Sample, trees: int, most_leaves: int) -> list[Candidate]:
        self.progress("Growing trees and pruning their rules")
        return grow_pool(sample, trees, most_leaves, self.criterion, self.rng, self.jobs)

    def _similar_rows_together(self) -> NDArray[np.intp]:
        """The rows in the order of one tree's leaves. A rule's rows then share words and cache lines."""
        some = self.rng.random(len(self.sample)) < _FIRST_STAGE / 4 / len(self.sample)
        tree = grow_tree(self.sample, Growth(GINI, min_leaf=25, max_depth=14), times=some)
        return np.argsort(tree.leaves(self.sample.binned.by_row).astype(np.int16), kind="stable")

    def _search_afresh(self, evidence: Evidence, pool: list[Candidate], terms: Terms, rounds: int) -> Search:
        """A list with room to grow can work round any default class. One with a limit on it tries several."""
        defaults = _commonest(evidence)[: _DEFAULTS_TRIED if self.goal.max_rules or self.goal.max_conditions else 1]

        def search_from(start: tuple[int, int]) -> Search:
            search = Search(evidence, terms, start[0], np.random.default_rng(start[1]))
            search.build(pool, rounds)
            return search

        searches = in_parallel(search_from, zip(defaults, seeds(self.rng, len(defaults)), strict=True), self.jobs)
        return max(searches, key=lambda search: search.objective)

    def _terms(self, sample: Sample, flat: float) -> Terms:
        """More rows lower the price of length, since smaller gains are then real."""
        goal, stake = self.goal, float(sample.weights.sum()) or 1
        flat += _FLAT_UNEVEN * max(1 - stake / len(sample), 0)
        # Where nearly all rows are of one class, there is little to win, and a share of all rows would be too much.
        to_win = stake - np.bincount(sample.labels, sample.weights).max()
        relative = _RELATIVE * min(stake, _MOST_PER_ERROR * to_win) * min(1, 1000 / stake) ** _SIZE_POWER
        limits = goal.max_rules or math.inf, min(goal.max_conditions or _ANY_LENGTH, _ANY_LENGTH)
        return Terms(goal.simplicity * flat, goal.simplicity * relative, *limits)


def _commonest(evidence: Evidence) -> list[int]:
    """The classes, by what each earns as the answer for every row."""
    return [int(label) for label in np.argsort(-evidence.earned.sum(axis=1), kind="stable")]
