"""Chooses a short list from a pool of rules, by local search."""

import heapq
import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulec.rules.bintests import Candidate
from rulec.rules.bitsets import conjunctions
from rulec.rules.evidence import Evidence
from rulec.rules.ledger import Entry, Ledger
from rulec.rules.tuning import Offer, Tuner
from rulec.workers import in_parallel

# Added to the list's length, so that its first few comparisons are not the dearest by far.
_FREE_LENGTH = 10
# Rules enter at a discount, since they often pay their way only once their neighbours have adapted.
_DISCOUNT = 0.75
# Adding stops when this many candidates in a row have failed to pay.
_PATIENCE = 20
# The share of rules thrown out before each later round, so that others get a chance.
_RUIN = 0.25
# Variations are tuned this many at a time against one state of the list, however many threads share them.
_BATCH = 24


class Terms(NamedTuple):
    """A list must earn `flat` for each comparison, and `relative` for each step in the logarithm of its length."""

    flat: float
    relative: float
    max_rules: float
    max_conditions: int


class Search:
    """Maximises what a list earns on the evidence, less the price of its length."""

    def __init__(
        self, evidence: Evidence, terms: Terms, default: int, rng: np.random.Generator, *, thorough: bool = False
    ) -> None:
        self.ledger = Ledger(evidence, default)
        self._tuner = Tuner(self.ledger, terms.max_conditions, thorough=thorough)
        self._terms = terms
        self._rng = rng
        # What the list costs to read, in comparisons.
        self.length = 0.0

    @property
    def objective(self) -> float:
        price = self._terms.flat * self.length + self._terms.relative * math.log(self.length + _FREE_LENGTH)
        return self.ledger.earnings - price

    def adopt(self, rules: Iterable[Candidate]) -> None:
        """Start from rules that were chosen on other rows."""
        for rule in rules:
            self._add(self._tuner.offer(rule.tests, rule.label).entry)

    def build(self, pool: Iterable[Candidate], rounds: int) -> None:
        """Add rules and tune them all. Each later round rebuilds part of the list, and stands only if it is better."""
        shelf = _Shelf(pool, self._tuner, self.ledger)
        best: tuple[float, list[Entry], int] | None = None
        for _ in range(rounds):
            if best:
                for at in self._rng.permutation(len(best[1]))[: math.ceil(_RUIN * len(best[1]))]:
                    self._remove(best[1][at])
            self._add_from(shelf)
            self.retune(vary=True)
            self.retune(vary=False)
            if best is None or self.objective > best[0]:
                best = self.objective, list(self.ledger.entries), self.ledger.default
            else:
                self._restore(*best[1:])

    def extend(self, pool: Iterable[Candidate]) -> None:
        self._add_from(_Shelf(pool, self._tuner, self.ledger))

    def add_variations(self, jobs: int) -> None:
        """Add relatives of the rules in the list, which reach the rows that each just misses."""
        starts = [(entry, test.feature) for entry in self.ledger.entries for test in entry.tests]
        # A batch takes its parents from all over the list, since close relatives tend to find the same rows.
        batches = math.ceil(len(starts) / _BATCH)
        for first in range(batches):
            self._set_price(_DISCOUNT)
            for entry, net in in_parallel(lambda start: self._tuner.variation(*start), starts[first::batches], jobs):
                if net > 0 and self._has_room:
                    self._add_if_it_pays(self._tuner.offer(entry.tests, entry.label, entry.passing))

    def retune(self, *, vary: bool) -> None:
        """Take each rule out, tune it to the others, and put it back if it pays. Then choose the default."""
        entries, tuner = list(self.ledger.entries), self._tuner
        for at in self._rng.permutation(len(entries)):
            entry = entries[at]
            self._set_price()
            self._remove(entry)
            tuned = tuner.tune(tuner.offer(entry.tests, entry.label, entry.passing))
            self._add_if_it_pays(tuner.best_variation(tuned) if vary else tuned)
        self.ledger.choose_default()

    @property
    def _has_room(self) -> bool:
        return len(self.ledger.entries) < self._terms.max_rules

    def _add_from(self, shelf: "_Shelf") -> None:
        self._set_price(_DISCOUNT)
        # A candidate's worth mostly falls as others are added, so only the one at the top is counted afresh.
        queue = [(-shelf.net(at), at) for at in range(len(shelf))]
        heapq.heapify(queue)
        failures = 0
        while queue and failures < _PATIENCE and self._has_room:
            _, at = heapq.heappop(queue)
            net = shelf.net(at)
            if queue and -net > queue[0][0]:
                heapq.heappush(queue, (-net, at))
                continue
            failures = 0 if self._add_if_it_pays(self._tuner.tune(shelf.offer(at))) else failures + 1
            self._set_price(_DISCOUNT)

    def _restore(self, entries: Sequence[Entry], default: int) -> None:
        for entry in self.ledger.entries[::-1]:
            self._remove(entry)
        self.ledger.set_default(default)
        for entry in entries:
            self._add(entry)

    def _set_price(self, discount: float = 1.0) -> None:
        self._tuner.price = discount * (self._terms.flat + self._terms.relative / (self.length + _FREE_LENGTH))

    def _add_if_it_pays(self, offer: Offer) -> bool:
        if offer.net > 0:
            self._add(offer.entry)
        return offer.net > 0

    def _add(self, entry: Entry) -> None:
        self.ledger.add(entry)
        self.length += self._tuner.length(entry.tests)

    def _remove(self, entry: Entry) -> None:
        self.ledger.remove(entry)
        self.length -= self._tuner.length(entry.tests)


class _Shelf:
    """The distinct candidates that keep to the limits, with their tests' rows ready."""

    def __init__(self, pool: Iterable[Candidate], tuner: Tuner, ledger: Ledger) -> None:
        self._tuner = tuner
        fitted = ((tuner.within_limits(rule.tests), rule.label) for rule in pool)
        distinct = {(frozenset(tests), label): tests for tests, label in fitted if tests}
        self._rules = [(tests, label, tuner.length(tests)) for (_, label), tests in distinct.items()]
        self._passing, numbers, starts = conjunctions(list(distinct.values()), ledger.evidence.planes)
        self._numbers = [numbers[start:end] for start, end in pairwise(starts.tolist())]

    def __len__(self) -> int:
        return len(self._rules)

    def net(self, at: int) -> float:
        _, label, length = self._rules[at]
        return self._tuner.appraise(self._passing, label, self._numbers[at])[1] - self._tuner.price * length

    def offer(self, at: int) -> Offer:
        tests, label, _ = self._rules[at]
        return self._tuner.offer(tests, label, self._passing[self._numbers[at]])
