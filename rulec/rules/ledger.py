"""A rule list under construction, which knows who decides each row and so what any change would earn.

The list is always sorted by estimated accuracy. A rule therefore takes the rows that it covers from every less
accurate rule, and its worth can be counted on those rows alone.
"""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.jit import kernel, lowest_one
from rulec.rules.bintests import BinTest, Candidate
from rulec.rules.bitsets import WORD, Bits
from rulec.rules.evidence import Evidence
from rulec.train.estimates import smoothed_accuracy

Floats = NDArray[np.float32]
_UNCLAIMED = -1.0


class Entry(NamedTuple):
    """A rule, with the rows that pass each of its tests."""

    tests: tuple[BinTest, ...]
    label: int
    accuracy: float
    passing: Bits


class Ledger:
    def __init__(self, evidence: Evidence, default: int) -> None:
        self.evidence = evidence
        self.default = default
        self.entries: list[Entry] = []
        # For each row: the accuracy of the rule that decides it, and what that decision earns.
        self.claim = np.full(len(evidence.stake), _UNCLAIMED, np.float32)
        self.held = evidence.earned[default].copy()
        # Each entry's rows, accuracy and label stay in one slot, so that a move within the list copies nothing.
        self._slots: list[int] = []
        self._free: list[int] = []
        self._covers = np.empty((0, len(evidence.present)), np.uint64)
        self._accuracies = np.empty(0, np.float32)
        self._labels = np.empty(0, np.int64)
        self._scratch = np.empty((2, len(evidence.present)), np.uint64)
        self._counting = np.arange(len(evidence.binned.features) + 1)

    @property
    def earnings(self) -> float:
        return float(self.held.sum(dtype=np.float64))

    @property
    def loss(self) -> float:
        return float((self.evidence.stake - self.held).sum(dtype=np.float64))

    def candidates(self) -> list[Candidate]:
        return [Candidate(entry.tests, entry.label, entry.accuracy) for entry in self.entries]

    def appraise(self, passing: Bits, label: int, tests: NDArray[np.int64] | None = None) -> tuple[float, float, float]:
        """For a rule outside the list: its accuracy, what adding it would earn, and its accuracy where it decides.

        The rule's tests are the rows of `passing` that `tests` names, or all of them.
        """
        evidence = self.evidence
        tests = self._counting[: len(passing)] if tests is None else tests
        state = (evidence.present, evidence.stake, evidence.earned[label], self.claim, self.held)
        return _appraise(passing, tests, *state, np.empty_like(evidence.present))

    def add(self, entry: Entry) -> None:
        if not self._free:
            self._make_room()
        slot = self._free.pop()
        np.bitwise_and.reduce(entry.passing, out=self._covers[slot])
        self._covers[slot] &= self.evidence.present
        self._accuracies[slot], self._labels[slot] = entry.accuracy, entry.label
        position = bisect_right(self.entries, -entry.accuracy, key=lambda other: -other.accuracy)
        self.entries.insert(position, entry)
        self._slots.insert(position, slot)
        _take_rows(self._covers[slot], entry.accuracy, self.evidence.earned[entry.label], self.claim, self.held)

    def remove(self, entry: Entry) -> None:
        position = next(at for at, other in enumerate(self.entries) if other is entry)
        del self.entries[position]
        slot = self._slots.pop(position)
        self._free.append(slot)
        first_equal = position
        while first_equal and self.entries[first_equal - 1].accuracy == entry.accuracy:
            first_equal -= 1
        heirs = np.array(self._slots[first_equal:], np.int64)
        rules = (self._covers, self._accuracies, self._labels)
        _release_rows(slot, heirs, *rules, self.default, self.evidence.earned, self.claim, self.held, self._scratch)

    def choose_default(self) -> None:
        """Give the rows that no rule covers to the class that earns most on them."""
        earnings = self.evidence.earned.compress(self.claim == _UNCLAIMED, axis=1).sum(axis=1, dtype=np.float64)
        if earnings.max() > earnings[self.default]:
            self.set_default(int(earnings.argmax()))

    def set_default(self, label: int) -> None:
        self.default = label
        np.copyto(self.held, self.evidence.earned[label], where=self.claim == _UNCLAIMED)

    def _make_room(self) -> None:
        used = len(self._labels)
        extra = max(used, 16)
        self._covers = np.concatenate([self._covers, np.empty((extra, self._covers.shape[1]), np.uint64)])
        self._accuracies = np.resize(self._accuracies, used + extra)
        self._labels = np.resize(self._labels, used + extra)
        self._free.extend(range(used, used + extra))


@kernel
def _appraise(
    passing: Bits,
    tests: NDArray[np.int64],
    present: Bits,
    stake: Floats,
    earned: Floats,
    claim: Floats,
    held: Floats,
    cover: Bits,
) -> tuple[float, float, float]:
    for word in range(len(present)):
        cover[word] = present[word]
    for at in range(len(tests)):
        passes = passing[tests[at]]
        for word in range(len(present)):
            cover[word] &= passes[word]
    right = covered = gain = right_decided = decided = 0.0
    for word in range(len(present)):
        bits = cover[word]
        while bits:
            row = np.uint64(word * WORD + lowest_one(bits))
            right += earned[row]
            covered += stake[row]
            bits &= bits - np.uint64(1)
    accuracy = np.float32(smoothed_accuracy(right, covered))
    for word in range(len(present)):
        bits = cover[word]
        while bits:
            row = np.uint64(word * WORD + lowest_one(bits))
            taken = np.float32(claim[row] < accuracy)
            gain += (earned[row] - held[row]) * taken
            right_decided += earned[row] * taken
            decided += stake[row] * taken
            bits &= bits - np.uint64(1)
    return float(accuracy), gain, right_decided / (decided + 1e-9) * covered / (covered + 2)


@kernel
def _take_rows(cover: Bits, accuracy: float, earned: Floats, claim: Floats, held: Floats) -> None:
    for word in range(len(cover)):
        bits = cover[word]
        while bits:
            row = np.uint64(word * WORD + lowest_one(bits))
            if claim[row] < accuracy:
                claim[row], held[row] = accuracy, earned[row]
            bits &= bits - np.uint64(1)


@kernel
def _release_rows(
    slot: int,
    heirs: NDArray[np.int64],
    covers: Bits,
    accuracies: Floats,
    labels: NDArray[np.int64],
    default: int,
    earned: Floats,
    claim: Floats,
    held: Floats,
    scratch: Bits,
) -> None:
    """Hand a removed rule's rows to the first of the later rules that covers each, or to the default."""
    words, orphans, count = scratch[0], scratch[1], 0
    for word in range(covers.shape[1]):
        bits, own = covers[slot, word], np.uint64(0)
        while bits:
            bit = lowest_one(bits)
            row = np.uint64(word * WORD + bit)
            if claim[row] == accuracies[slot]:
                claim[row], held[row] = _UNCLAIMED, earned[default, row]
                own |= np.uint64(1) << np.uint64(bit)
            bits &= bits - np.uint64(1)
        if own:
            words[count], orphans[count] = word, own
            count += 1
    for at in range(len(heirs)):
        heir, still = heirs[at], 0
        for index in range(count):
            bits = orphans[index] & covers[heir, words[index]]
            words[still], orphans[still] = words[index], orphans[index] ^ bits
            while bits:
                row = words[index] * np.uint64(WORD) + np.uint64(lowest_one(bits))
                claim[row], held[row] = accuracies[heir], earned[labels[heir], row]
                bits &= bits - np.uint64(1)
            still += orphans[still] != 0
        count = still
