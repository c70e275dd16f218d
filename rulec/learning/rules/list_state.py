"""A rule list under construction, with the rule that decides each row, so that the gain of any change is cheap to find.

The list is always sorted by estimated accuracy. A rule therefore takes the rows that it covers from every less
accurate rule, and its gain can be counted on those rows alone.
"""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rulec.jit import kernel, lowest_one
from rulec.learning import config
from rulec.learning.estimates import smoothed_accuracy
from rulec.learning.rules.bin_tests import Candidate
from rulec.learning.rules.bitsets import WORD, Bits, Floats, as_bits
from rulec.learning.rules.search_rows import ScoredRule, SearchRows

_NO_RULE = -1.0


class ListState:
    def __init__(self, rows: SearchRows, default: int, min_rows: Sequence[int] | None = None) -> None:
        """`min_rows` has, for each label, the fewest real rows that a rule should decide."""
        self.rows, self.min_rows = rows, min_rows or [0] * len(rows.rewards)
        self.default = default
        self.entries: list[ScoredRule] = []
        # For each row: the accuracy of the rule that decides it, and what that decision earns.
        self.decider_accuracy = np.full(len(rows.weights), _NO_RULE, np.float32)
        self.current_reward = rows.rewards[default].copy()
        # By label, the rows on which it would earn something else. Worked out on demand.
        self._at_stake: dict[int, Bits] = {}
        # Each entry's rows, accuracy and label stay in one slot, so that a move within the list copies nothing.
        self._slots: list[int] = []
        self._free: list[int] = []
        self._covers = np.empty((0, len(rows.present)), np.uint64)
        self._accuracies = np.empty(0, np.float32)
        self._labels = np.empty(0, np.int64)
        self._scratch = np.empty((2, len(rows.present)), np.uint64)
        self._counting = np.arange(len(rows.binned.features) + 1)

    @property
    def total_reward(self) -> float:
        return float(self.current_reward.sum(dtype=np.float64))

    @property
    def loss(self) -> float:
        return float((self.rows.weights - self.current_reward).sum(dtype=np.float64))

    def candidates(self) -> list[Candidate]:
        return [Candidate(entry.tests, entry.label, entry.accuracy) for entry in self.entries]

    def evaluate(self, passing: Bits, label: int, tests: NDArray[np.int64] | None = None) -> tuple[float, float, float]:
        """For a rule outside the list: its accuracy, what adding it would earn, and its accuracy where it decides.

        The rule's tests are the rows of `passing` that `tests` names, or all of them.
        """
        rows = self.rows
        tests = self._counting[: len(passing)] if tests is None else tests
        state = (rows.present, rows.weights, rows.rewards[label], self.decider_accuracy, self.current_reward)
        accuracy, gain, in_place, real = _evaluate(passing, tests, rows.real, *state, np.empty_like(rows.present))
        return accuracy, gain if real >= self.min_rows[label] else min(gain, 0), in_place

    def aims(self, accuracy: float, parent: float | None) -> tuple[float, float]:
        """The accuracies to make proposals for. A better rule is more accurate, and at least as much as any parent."""
        accuracy = max(accuracy, parent or 0.0)
        return accuracy + config.Search.optimism * (1 - accuracy), accuracy

    def gains_by_bin(self, rule: ScoredRule, aim: float) -> NDArray[np.float64]:
        rewards, held = self.rows.rewards[rule.label], (self.decider_accuracy, self.current_reward)
        if rule.label not in self._at_stake:
            self._at_stake[rule.label] = as_bits(rewards != self.current_reward)
        return self.rows.gains_by_bin(rule, rewards, aim, held, self._at_stake[rule.label])

    def restore(self, entries: Sequence[ScoredRule], default: int) -> None:
        for entry in self.entries[::-1]:
            self.remove(entry)
        self.set_default(default)
        for entry in entries:
            self.add(entry)

    def add(self, entry: ScoredRule) -> None:
        if not self._free:
            self._make_room()
        slot = self._free.pop()
        np.bitwise_and.reduce(entry.passing, out=self._covers[slot])
        self._covers[slot] &= self.rows.present
        self._accuracies[slot], self._labels[slot] = entry.accuracy, entry.label
        position = bisect_right(self.entries, -entry.accuracy, key=lambda other: -other.accuracy)
        self.entries.insert(position, entry)
        self._slots.insert(position, slot)
        self._at_stake.clear()
        _take_rows(
            self._covers[slot],
            entry.accuracy,
            self.rows.rewards[entry.label],
            self.decider_accuracy,
            self.current_reward,
        )

    def remove(self, entry: ScoredRule) -> None:
        position = next(at for at, other in enumerate(self.entries) if other is entry)
        del self.entries[position]
        slot = self._slots.pop(position)
        self._free.append(slot)
        self._at_stake.clear()
        first_equal = position
        while first_equal and self.entries[first_equal - 1].accuracy == entry.accuracy:
            first_equal -= 1
        later_rules = np.array(self._slots[first_equal:], np.int64)
        rules = (self._covers, self._accuracies, self._labels)
        _release_rows(
            slot,
            later_rules,
            *rules,
            self.default,
            self.rows.rewards,
            self.decider_accuracy,
            self.current_reward,
            self._scratch,
        )

    def choose_default(self) -> None:
        """Give the rows that no rule covers to the class that earns most on them."""
        total_reward = self.rows.rewards.compress(self.decider_accuracy == _NO_RULE, axis=1).sum(
            axis=1, dtype=np.float64
        )
        if total_reward.max() > total_reward[self.default]:
            self.set_default(int(total_reward.argmax()))

    def set_default(self, label: int) -> None:
        self.default = label
        self._at_stake.clear()
        np.copyto(self.current_reward, self.rows.rewards[label], where=self.decider_accuracy == _NO_RULE)

    def _make_room(self) -> None:
        used = len(self._labels)
        extra = max(used, 16)
        self._covers = np.concatenate([self._covers, np.empty((extra, self._covers.shape[1]), np.uint64)])
        self._accuracies = np.resize(self._accuracies, used + extra)
        self._labels = np.resize(self._labels, used + extra)
        self._free.extend(range(used, used + extra))


@kernel
def _evaluate(
    passing: Bits,
    tests: NDArray[np.int64],
    real_rows: int,
    present: Bits,
    weights: Floats,
    rewards: Floats,
    decider_accuracy: Floats,
    current_reward: Floats,
    cover: Bits,
) -> tuple[float, float, float, float]:
    for word in range(len(present)):
        cover[word] = present[word]
    for at in range(len(tests)):
        passes = passing[tests[at]]
        for word in range(len(present)):
            cover[word] &= passes[word]
    right = covered = gain = right_decided = decided = real = 0.0
    for word in range(len(present)):
        bits = cover[word]
        while bits:
            row = np.uint64(word * WORD + lowest_one(bits))
            right += rewards[row]
            covered += weights[row]
            bits &= bits - np.uint64(1)
    accuracy = np.float32(smoothed_accuracy(right, covered))
    for word in range(len(present)):
        bits = cover[word]
        while bits:
            row = np.uint64(word * WORD + lowest_one(bits))
            taken = np.float32(decider_accuracy[row] < accuracy)
            gain += (rewards[row] - current_reward[row]) * taken
            right_decided += rewards[row] * taken
            decided += weights[row] * taken
            real += np.float64(taken) * (np.int64(row) < real_rows)
            bits &= bits - np.uint64(1)
    return float(accuracy), gain, right_decided / (decided + 1e-9) * covered / (covered + 2), real


@kernel
def _take_rows(cover: Bits, accuracy: float, rewards: Floats, decider_accuracy: Floats, current_reward: Floats) -> None:
    for word in range(len(cover)):
        bits = cover[word]
        while bits:
            row = np.uint64(word * WORD + lowest_one(bits))
            if decider_accuracy[row] < accuracy:
                decider_accuracy[row], current_reward[row] = accuracy, rewards[row]
            bits &= bits - np.uint64(1)


@kernel
def _release_rows(
    slot: int,
    later_rules: NDArray[np.int64],
    covers: Bits,
    accuracies: Floats,
    labels: NDArray[np.int64],
    default: int,
    rewards: Floats,
    decider_accuracy: Floats,
    current_reward: Floats,
    scratch: Bits,
) -> None:
    """Hand a removed rule's rows to the first of the later rules that covers each, or to the default."""
    words, released, count = scratch[0], scratch[1], 0
    for word in range(covers.shape[1]):
        bits, own = covers[slot, word], np.uint64(0)
        while bits:
            bit = lowest_one(bits)
            row = np.uint64(word * WORD + bit)
            if decider_accuracy[row] == accuracies[slot]:
                decider_accuracy[row], current_reward[row] = _NO_RULE, rewards[default, row]
                own |= np.uint64(1) << np.uint64(bit)
            bits &= bits - np.uint64(1)
        if own:
            words[count], released[count] = word, own
            count += 1
    for at in range(len(later_rules)):
        later, still = later_rules[at], 0
        for index in range(count):
            bits = released[index] & covers[later, words[index]]
            words[still], released[still] = words[index], released[index] ^ bits
            while bits:
                row = words[index] * np.uint64(WORD) + np.uint64(lowest_one(bits))
                decider_accuracy[row], current_reward[row] = accuracies[later], rewards[labels[later], row]
                bits &= bits - np.uint64(1)
            still += released[still] != 0
        count = still
