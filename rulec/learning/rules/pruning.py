"""Prunes each rule alone, counting its coverage on packed bitsets."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from rulec.jit import count_ones, kernel, step
from rulec.learning.binning import Codes
from rulec.learning.estimates import pessimistic_accuracy, smoothed_accuracy
from rulec.learning.rules.bin_tests import Candidate, merge
from rulec.learning.rules.bitsets import WORD, Bits, as_bits, bit_planes, conjunctions
from rulec.learning.rules.paths import Path
from rulec.learning.sample import Sample


def prune_rules(paths: Sequence[tuple[Path, int]], validation: Sample, *, pessimistic: bool = False) -> list[Candidate]:
    """Drop from each rule the precondition whose loss helps most, until its estimated accuracy would fall."""
    codes, present, word_labels, word_weights = _group_rows(validation)
    rules = conjunctions([path for path, _ in paths], bit_planes(codes))
    labels = np.array([label for _, label in paths], np.int64)
    kept, accuracies = np.ones(len(rules.tests), np.bool_), np.empty(len(paths))
    rewards = np.ascontiguousarray(validation.reward[word_labels].T * word_weights)
    scratch = np.empty((2, len(present)), np.uint64)
    _prune(*rules, labels, present, word_weights, rewards, pessimistic, kept, accuracies, scratch)
    flags = kept.tolist()
    return [
        Candidate(merge(compress(path, flags[start : start + len(path)])), label, accuracy)
        for (path, label), start, accuracy in zip(paths, rules.starts.tolist(), accuracies.tolist(), strict=False)
    ]


def _group_rows(sample: Sample) -> tuple[Codes, Bits, NDArray[np.int32], NDArray[np.float64]]:
    """Lay rows out so that each word holds one class and one weight, and a weighted count is a count of bits.

    Weights within a fifth of each other share their mean. Also returns which places hold a row.
    """
    rows = np.flatnonzero(sample.weights > 0)
    grades = np.round(4 * np.log2(sample.weights[rows])).astype(np.int64)
    _, first, group, sizes = np.unique(
        grades * sample.class_count + sample.labels[rows], return_index=True, return_inverse=True, return_counts=True
    )
    words = -(-sizes // WORD)
    padding_before = np.repeat(np.cumsum(words * WORD - sizes) - (words * WORD - sizes), sizes)
    places = np.arange(len(rows)) + padding_before
    source = np.full(words.sum() * WORD, -1)
    source[places] = rows[np.argsort(group, kind="stable")]
    present = as_bits(source >= 0)
    weights = np.bincount(group, sample.weights[rows]) / sizes
    codes = sample.binned.codes.take(source, axis=1)
    return codes, present, np.repeat(sample.labels[rows[first]], words), np.repeat(weights, words)


@kernel
def _prune(
    passing: Bits,
    tests: NDArray[np.int64],
    starts: NDArray[np.int64],
    labels: NDArray[np.int64],
    present: Bits,
    weights: NDArray[np.float64],
    rewards: NDArray[np.float64],
    pessimistic: bool,
    kept: NDArray[np.bool_],
    accuracies: NDArray[np.float64],
    scratch: Bits,
) -> None:
    fail_none, fail_one = scratch[0], scratch[1]
    for rule in range(len(labels)):
        gains = rewards[labels[rule]]
        for remaining in range(starts[rule + 1] - starts[rule], 0, -1):
            # Dropping a test adds just the rows that fail it and no other, so one pass prices every removal.
            for word in range(len(present)):
                fail_none[word], fail_one[word] = present[word], 0
            for at in range(starts[rule], starts[rule + 1]):
                if kept[at]:
                    passes = passing[tests[at]]
                    for word in range(len(present)):
                        fail_one[word] = (fail_one[word] & passes[word]) | (fail_none[word] & ~passes[word])
                        fail_none[word] &= passes[word]
            right, covered = _count(fail_none, fail_none, np.uint64(0), gains, weights)
            accuracies[rule] = _estimate(right, covered, pessimistic)
            weakest, best = -1, accuracies[rule] - 1e-12
            for at in range(starts[rule], starts[rule + 1]):
                if kept[at] and remaining > 1:
                    more_right, more = _count(fail_one, passing[tests[at]], ~np.uint64(0), gains, weights)
                    accuracy = _estimate(right + more_right, covered + more, pessimistic)
                    # On a tie the deepest test goes, since the fewest rows chose it.
                    if accuracy >= best:
                        weakest, best = at, accuracy
            if weakest < 0:
                break
            kept[weakest] = False


@step
def _count(
    rows: Bits, within: Bits, flip: np.uint64, gains: NDArray[np.float64], weights: NDArray[np.float64]
) -> tuple[float, float]:
    right = covered = 0.0
    for word in range(len(rows)):
        count = count_ones(rows[word] & (within[word] ^ flip))
        right += count * gains[word]
        covered += count * weights[word]
    return right, covered


@step
def _estimate(right: float, covered: float, pessimistic: bool) -> float:
    return pessimistic_accuracy(right, covered) if pessimistic else smoothed_accuracy(right, covered)
