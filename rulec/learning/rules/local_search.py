"""Chooses a short list from a pool of rules, by local search."""

import heapq
import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from rulec.learning import config
from rulec.learning.objective import Objective, SizeLimits
from rulec.learning.rules.bin_tests import Candidate
from rulec.learning.rules.bitsets import conjunctions
from rulec.learning.rules.hill_climbing import HillClimber, Move
from rulec.learning.rules.list_state import ListState, ScoredRule
from rulec.learning.rules.search_rows import SearchRows
from rulec.workers import in_parallel


class LocalSearch:
    """Adds, drops and tunes rules to maximise an objective."""

    def __init__(
        self,
        rows: SearchRows,
        objective: Objective,
        limits: SizeLimits,
        default: int,
        rng: np.random.Generator,
        *,
        thorough: bool = False,
    ) -> None:
        self.state = ListState(rows, default)
        max_conditions = min(limits.max_conditions or config.Length.max_conditions, config.Length.max_conditions)
        self._climber = HillClimber(self.state, objective, max_conditions, thorough=thorough)
        self._objective, self._max_rules, self._rng = objective, limits.max_rules or math.inf, rng
        # What the list costs to read, in comparisons.
        self.length = 0.0

    @property
    def value(self) -> float:
        return self._objective.value(self.state.total_reward, self.length)

    def adopt(self, rules: Iterable[Candidate]) -> None:
        """Start from rules that were chosen on other rows."""
        for rule in rules:
            self._add(self._climber.move(rule.tests, rule.label).entry)

    def build(self, pool: Iterable[Candidate], rounds: int) -> None:
        """Add rules and tune them all. Each later round rebuilds part of the list, and stands only if it is better."""
        candidates = _CandidatePool(pool, self._climber, self.state)
        best: tuple[float, list[ScoredRule], int] | None = None
        for _ in range(rounds):
            if best:
                for at in self._rng.permutation(len(best[1]))[: math.ceil(config.Search.removed_share * len(best[1]))]:
                    self._remove(best[1][at])
            self._add_from(candidates)
            self.retune(vary=True)
            self.retune(vary=False)
            if best is None or self.value > best[0]:
                best = self.value, list(self.state.entries), self.state.default
            else:
                self._restore(*best[1:])

    def extend(self, pool: Iterable[Candidate]) -> None:
        self._add_from(_CandidatePool(pool, self._climber, self.state))

    def add_variations(self, jobs: int) -> None:
        """Add relatives of the rules in the list, which reach the rows that each just misses."""
        starts = [(entry, test.feature) for entry in self.state.entries for test in entry.tests]
        # A batch takes its parents from all over the list, since close relatives tend to find the same rows.
        batches = math.ceil(len(starts) / config.Search.variation_batch)
        for first in range(batches):
            self._set_price(config.Search.entry_discount)
            for entry, net in in_parallel(lambda start: self._climber.variation(*start), starts[first::batches], jobs):
                if net > 0 and self._has_room:
                    self._add_if_it_pays(self._climber.move(entry.tests, entry.label, entry.passing))

    def retune(self, *, vary: bool) -> None:
        """Take each rule out, tune it to the others, and put it back if it pays. Then choose the default."""
        entries, climber = list(self.state.entries), self._climber
        for at in self._rng.permutation(len(entries)):
            entry = entries[at]
            self._set_price()
            self._remove(entry)
            tuned = climber.tune(climber.move(entry.tests, entry.label, entry.passing))
            self._add_if_it_pays(climber.best_variation(tuned) if vary else tuned)
        self.state.choose_default()

    @property
    def _has_room(self) -> bool:
        return len(self.state.entries) < self._max_rules

    def _add_from(self, candidates: "_CandidatePool") -> None:
        self._set_price(config.Search.entry_discount)
        # Lazy greedy: a candidate's gain mostly falls as others are added, so only the top one is evaluated again.
        queue = [(-candidates.net(at), at) for at in range(len(candidates))]
        heapq.heapify(queue)
        failures = 0
        while queue and failures < config.Search.patience and self._has_room:
            _, at = heapq.heappop(queue)
            net = candidates.net(at)
            if queue and -net > queue[0][0]:
                heapq.heappush(queue, (-net, at))
                continue
            failures = 0 if self._add_if_it_pays(self._climber.tune(candidates.move(at))) else failures + 1
            self._set_price(config.Search.entry_discount)

    def _restore(self, entries: Sequence[ScoredRule], default: int) -> None:
        for entry in self.state.entries[::-1]:
            self._remove(entry)
        self.state.set_default(default)
        for entry in entries:
            self._add(entry)

    def _set_price(self, discount: float = 1.0) -> None:
        self._climber.price = discount * self._objective.marginal_price(self.length)

    def _add_if_it_pays(self, move: Move) -> bool:
        if move.net > 0:
            self._add(move.entry)
        return move.net > 0

    def _add(self, entry: ScoredRule) -> None:
        self.state.add(entry)
        self.length += self._climber.length(entry.tests)

    def _remove(self, entry: ScoredRule) -> None:
        self.state.remove(entry)
        self.length -= self._climber.length(entry.tests)


class _CandidatePool:
    """The distinct candidates that keep to the limits, with their tests' rows ready."""

    def __init__(self, pool: Iterable[Candidate], climber: HillClimber, state: ListState) -> None:
        self._climber = climber
        fitted = ((climber.within_limits(rule.tests), rule.label) for rule in pool)
        distinct = {(frozenset(tests), label): tests for tests, label in fitted if tests}
        self._rules = [(tests, label, climber.length(tests)) for (_, label), tests in distinct.items()]
        self._passing, numbers, starts = conjunctions(list(distinct.values()), state.rows.planes)
        self._numbers = [numbers[start:end] for start, end in pairwise(starts.tolist())]

    def __len__(self) -> int:
        return len(self._rules)

    def net(self, at: int) -> float:
        _, label, length = self._rules[at]
        return self._climber.evaluate(self._passing, label, self._numbers[at])[1] - self._climber.price * length

    def move(self, at: int) -> Move:
        tests, label, _ = self._rules[at]
        return self._climber.move(tests, label, self._passing[self._numbers[at]])
