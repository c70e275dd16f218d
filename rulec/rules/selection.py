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
from rulec.rules.tuning import Tuner

# Added to the list's length, so that its first few comparisons are not the dearest by far.
_FREE_LENGTH = 10
# Rules enter at a discount, since they often pay their way only once their neighbours have adapted.
_DISCOUNT = 0.75
# Adding stops when this many candidates in a row have failed to pay.
_PATIENCE = 20
# The share of rules thrown out before each later round, so that others get a chance.
_RUIN = 0.25
_RESTORE = 1


class Terms(NamedTuple):
    """A list must earn `flat` for each comparison, and `relative` for each step in the logarithm of its length."""

    flat: float
    relative: float
    max_rules: float
    max_conditions: int


class Search:
    """Maximises what a list earns on the evidence, less the price of its length."""

    def __init__(self, evidence: Evidence, terms: Terms, default: int, rng: np.random.Generator) -> None:
        self.ledger = Ledger(evidence, default)
        self._tuner = Tuner(self.ledger, terms.max_conditions)
        self._terms = terms
        self._rng = rng
        self._length = 0.0

    @property
    def objective(self) -> float:
        price = self._terms.flat * self._length + self._terms.relative * math.log(self._length + _FREE_LENGTH)
        return self.ledger.earnings - price

    def adopt(self, rules: Iterable[Candidate]) -> None:
        """Start from rules that were chosen on other rows."""
        for rule in rules:
            self._add(self._tuner.offer(rule.tests, rule.label).entry)

    def draw_from(self, pool: Iterable[Candidate]) -> None:
        """Name the candidates that `improve` may add."""
        distinct = {
            (frozenset(tests), rule.label): tests for rule in pool if (tests := self._tuner.within_limits(rule.tests))
        }
        self._pool = [(tests, label, self._tuner.length(tests)) for (_, label), tests in distinct.items()]
        self._passing, numbers, starts = conjunctions(list(distinct.values()), self.ledger.evidence.binned.codes)
        self._numbers = [numbers[start:end] for start, end in pairwise(starts.tolist())]

    def improve(self, rounds: int, *, swaps: bool = True) -> None:
        """Add rules and tune them all. Each later round rebuilds part of the list, and stands only if it is better."""
        best: tuple[float, list[Entry], int] | None = None
        for _ in range(rounds):
            if best:
                doomed = self._rng.permutation(len(best[1]))[: math.ceil(_RUIN * len(best[1]))]
                for at in doomed:
                    self._remove(best[1][at])
            self._add_from_pool()
            self.retune(swaps=swaps)
            self.retune(swaps=False)
            if best is None or self.objective > best[0]:
                best = self.objective, list(self.ledger.entries), self.ledger.default
            else:
                self._restore(*best[1:])

    def retune(self, *, swaps: bool) -> None:
        """Take each rule out, tune it to the others, and put it back if it pays. Then choose the default."""
        entries, tuner = list(self.ledger.entries), self._tuner
        for at in self._rng.permutation(len(entries)):
            self._set_price()
            self._remove(entries[at])
            best = tuner.tune(tuner.offer(entries[at].tests, entries[at].label, entries[at].passing))
            if swaps:
                best = tuner.swap_tests(best)
            if best.net > 0:
                self._add(best.entry)
        self.ledger.choose_default()

    def _add_from_pool(self) -> None:
        self._set_price(_DISCOUNT)
        # A candidate's worth mostly falls as others are added, so only the one at the top is counted afresh.
        queue = [(-self._net(at), at) for at in range(len(self._pool))]
        heapq.heapify(queue)
        failures = 0
        while queue and failures < _PATIENCE and len(self.ledger.entries) < self._terms.max_rules:
            _, at = heapq.heappop(queue)
            net = self._net(at)
            if queue and -net > queue[0][0]:
                heapq.heappush(queue, (-net, at))
                continue
            tests, label, _ = self._pool[at]
            offer = self._tuner.tune(self._tuner.offer(tests, label, self._passing[self._numbers[at]]))
            failures = 0 if offer.net > 0 else failures + 1
            if offer.net > 0:
                self._add(offer.entry)
                self._set_price(_DISCOUNT)

    def _net(self, at: int) -> float:
        _, label, length = self._pool[at]
        return self.ledger.appraise(self._passing, label, self._numbers[at])[1] - self._tuner.price * length

    def _restore(self, entries: Sequence[Entry], default: int) -> None:
        for entry in self.ledger.entries[::-1]:
            self._remove(entry)
        self.ledger.set_default(default)
        for entry in entries:
            self._add(entry)

    def _set_price(self, discount: float = 1.0) -> None:
        self._tuner.price = discount * (self._terms.flat + self._terms.relative / (self._length + _FREE_LENGTH))

    def _add(self, entry: Entry) -> None:
        self.ledger.add(entry)
        self._length += self._tuner.length(entry.tests)

    def _remove(self, entry: Entry) -> None:
        self.ledger.remove(entry)
        self._length -= self._tuner.length(entry.tests)
