"""A rule list under construction whose answers are means: a probability or a number for each rule.

Every rule's answer is the mean target of the rows that it decides. So the gain of putting a new rule at any place
follows exactly from how much weight and target it would take from each rule below that place.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.jit import kernel, lowest_one, step
from rulec.learning import config
from rulec.learning.objective import Focus, ProperScore, tangent
from rulec.learning.rules.bin_tests import Candidate
from rulec.learning.rules.bitsets import WORD, Bits, Floats
from rulec.learning.rules.search_rows import ScoredRule, SearchRows

# The columns of a table of totals, which has a row for each rule and then the default.
_WEIGHT, _TOTAL, _REAL, _SCORE = range(4)


class MeanListState:
    def __init__(self, rows: SearchRows, score: ProperScore, min_rows: int, *, falling: bool) -> None:
        """In a `falling` list, a ladder, no answer is higher than the one before it."""
        self.rows, self.score, self.min_rows, self._falling = rows, score, min_rows, falling
        self.default = 0
        self.entries: list[ScoredRule] = []
        self._covers: list[Bits] = []
        # The place of the rule that decides each row.
        self.deciders = np.zeros(len(rows.weights), np.int32)
        # For each row, the priority of that rule and what it earns. Worked out on demand.
        self._held: tuple[Floats, Floats] | None = None
        self._counting = np.arange(len(rows.binned.features) + 1)
        self._refresh()

    @property
    def total_reward(self) -> float:
        return float(self._totals[:, _SCORE].sum())

    @property
    def decided_weights(self) -> NDArray[np.float64]:
        return self._totals[:, _WEIGHT]

    @property
    def decided_rows(self) -> NDArray[np.float64]:
        """How many real rows each rule decides, and then the default."""
        return self._totals[:, _REAL]

    def candidates(self) -> list[Candidate]:
        return [Candidate(entry.tests, 0, mean) for entry, mean in zip(self.entries, self.means.tolist(), strict=False)]

    def evaluate(self, passing: Bits, label: int, tests: NDArray[np.int64] | None = None) -> tuple[float, float, float]:
        """For a rule outside the list, at its best place: its answer, what it would earn, and its answer again."""
        _, mean, gain = self._best_place(passing, tests)
        return mean, gain, mean

    def aims(self, mean: float, parent: float | None) -> tuple[float, float]:
        """The answers to make proposals for. A better rule's is further from the default's, as is any parent's."""
        mean = max(mean, mean if parent is None else parent, key=lambda each: abs(each - self.means[-1]))
        bolder = mean + config.Search.boldness * (mean - self.means[-1])
        return min(bolder, (1 + mean) / 2) if self.score.log_loss else bolder, mean

    def gains_by_bin(self, rule: ScoredRule, aim: float) -> NDArray[np.float64]:
        place = np.count_nonzero(self.means[:-1] >= aim) if self._falling else self._best_place(rule.passing)[0]
        if self._held is None:
            slopes = np.array([self.score.tangent(mean) for mean in self.means.tolist()], np.float32)
            self._held = -self.deciders.astype(np.float32), self._rewards(*slopes.T.take(self.deciders, axis=1))
        rewards = self._rewards(*self.score.tangent(aim))
        return self.rows.gains_by_bin(rule, rewards, 0.5 - place, self._held, self.rows.present)

    def add(self, entry: ScoredRule) -> None:
        place = self._best_place(entry.passing)[0]
        self.entries.insert(place, entry)
        self._covers.insert(place, np.bitwise_and.reduce(entry.passing))
        self._refresh()

    def remove(self, entry: ScoredRule) -> None:
        place = next(at for at, other in enumerate(self.entries) if other is entry)
        del self.entries[place], self._covers[place]
        self._refresh()

    def restore(self, entries: Sequence[ScoredRule], default: int = 0) -> None:
        self.entries, self._covers = list(entries), [np.bitwise_and.reduce(entry.passing) for entry in entries]
        self._refresh()

    def choose_default(self) -> None:
        """The default's answer always follows from its rows."""

    def _rewards(self, intercepts: Any, slopes: Any) -> Floats:
        return np.asarray(self.rows.weights * np.float32(intercepts) + self.rows.rewards[0] * np.float32(slopes))

    def _best_place(self, passing: Bits, tests: NDArray[np.int64] | None = None) -> tuple[int, float, float]:
        rows, tests = self.rows, self._counting[: len(passing)] if tests is None else tests
        data = rows.present, rows.weights, rows.rewards[0], rows.real, self.deciders, self._totals
        terms = self.score.log_loss, self.score.focus, self._falling, self.min_rows
        return _best_place(passing, tests, *data, *terms, np.zeros_like(self._totals))

    def _refresh(self) -> None:
        """Sorting a ladder moves rows between its rules, which may unsort it again, though seldom twice."""
        rows = self.rows
        for attempts_left in (3, 2, 1, 0):
            covers = np.array([*self._covers, rows.present])
            self._totals, self.means = np.zeros((len(covers), 4)), np.zeros(len(covers))
            data = rows.weights, rows.rewards[0], rows.real, self.score.log_loss, self.score.focus
            _decide(covers, rows.present.copy(), *data, self.deciders, self._totals, self.means)
            if not (self._falling and attempts_left and (np.diff(self.means[:-1]) > 0).any()):
                break
            order = np.argsort(-self.means[:-1], kind="stable").tolist()
            self.entries, self._covers = [self.entries[at] for at in order], [self._covers[at] for at in order]
        self._held = None


@step
def _score(weight: float, total: float, log_loss: bool, focus: Focus) -> float:
    """What rows of this weight and weighted sum of targets earn when they get their mean."""
    if weight < 1e-9:
        return 0.0
    intercept, slope = tangent(total / weight, log_loss, focus)
    return weight * intercept + total * slope


@kernel
def _decide(
    covers: Bits,
    undecided: Bits,
    weights: Floats,
    targets: Floats,
    real_rows: int,
    log_loss: bool,
    focus: Focus,
    deciders: NDArray[np.int32],
    totals: NDArray[np.float64],
    means: NDArray[np.float64],
) -> None:
    for place in range(len(covers)):
        weight = total = real = 0.0
        for word in range(len(undecided)):
            bits = covers[place, word] & undecided[word]
            undecided[word] ^= bits
            while bits:
                row = np.uint64(word * WORD + lowest_one(bits))
                deciders[row] = place
                weight, total, real = weight + weights[row], total + targets[row], real + (np.int64(row) < real_rows)
                bits &= bits - np.uint64(1)
        own = totals[place]
        own[_WEIGHT], own[_TOTAL], own[_REAL], own[_SCORE] = weight, total, real, _score(weight, total, log_loss, focus)
        # A rule that decides nothing takes the answer before it, and so keeps its place.
        means[place] = total / weight if weight > 0 else means[place - 1] if place else 0.0


@kernel
def _best_place(
    passing: Bits,
    tests: NDArray[np.int64],
    present: Bits,
    weights: Floats,
    targets: Floats,
    real_rows: int,
    deciders: NDArray[np.int32],
    totals: NDArray[np.float64],
    log_loss: bool,
    focus: Focus,
    falling: bool,
    min_rows: int,
    taken: NDArray[np.float64],
) -> tuple[int, float, float]:
    """The place at which a rule gains most, its answer there, and that gain."""
    for word in range(len(present)):
        bits = present[word]
        for at in range(len(tests)):
            bits &= passing[tests[at], word]
        while bits:
            row = np.uint64(word * WORD + lowest_one(bits))
            place = np.uint32(deciders[row])
            taken[place, _WEIGHT] += weights[row]
            taken[place, _TOTAL] += targets[row]
            taken[place, _REAL] += np.int64(row) < real_rows
            bits &= bits - np.uint64(1)
    last = len(totals) - 1
    best_place, best_mean, best_gain = last, totals[last, _TOTAL] / (totals[last, _WEIGHT] + 1e-9), 0.0
    weight = total = real = others = 0.0
    for below in range(last, -1, -1):
        left, left_total = totals[below, _WEIGHT] - taken[below, _WEIGHT], totals[below, _TOTAL] - taken[below, _TOTAL]
        if taken[below, _WEIGHT] > 0:
            weight, total, real = (
                weight + taken[below, _WEIGHT],
                total + taken[below, _TOTAL],
                real + taken[below, _REAL],
            )
            others += _score(left, left_total, log_loss, focus) - totals[below, _SCORE]
        elif not falling:
            continue
        if below == last and totals[last, _REAL] - real < min_rows:
            break
        if weight <= 0 or real < min_rows:
            continue
        mean = total / weight
        if falling and (
            mean * left < left_total or (below and mean * totals[below - 1, _WEIGHT] > totals[below - 1, _TOTAL])
        ):
            continue
        gain = others + _score(weight, total, log_loss, focus)
        if gain > best_gain:
            best_place, best_mean, best_gain = below, mean, gain
    return best_place, best_mean, best_gain
