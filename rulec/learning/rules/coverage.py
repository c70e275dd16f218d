"""What a finished list does on binned rows: which rules get to decide, and what it loses."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rulec.learning.binning import Binned
from rulec.learning.rules.bin_tests import Candidate
from rulec.learning.rules.bitsets import Bits, bit_planes, first_rows, rows_passing
from rulec.learning.sample import Sample


def drop_unused(rules: Sequence[Candidate], binned: Binned) -> tuple[list[Candidate], NDArray[np.bool_]]:
    """The rules that decide at least one row, and the rows that none covers.

    Duplicates and rules that earlier ones cover go too, and each rule that stays has a row to prove that it can fire.
    """
    planes, uncovered = bit_planes(binned.codes), first_rows(binned.row_count)
    kept = []
    for rule in rules:
        decided = np.bitwise_and.reduce(rows_passing(rule.tests, planes)) & uncovered
        if decided.any():
            kept.append(rule)
            uncovered ^= decided
    return kept, _flags(uncovered, binned.row_count)


def deciders_of(rules: Sequence[Candidate], binned: Binned) -> NDArray[np.intp]:
    """The place of the rule that decides each row. The default's is after the last."""
    planes, deciders = bit_planes(binned.codes), np.full(binned.row_count, len(rules))
    for place, rule in reversed(list(enumerate(rules))):
        deciders[_flags(np.bitwise_and.reduce(rows_passing(rule.tests, planes)), binned.row_count)] = place
    return deciders


def loss_of(rules: Sequence[Candidate], default: int, sample: Sample) -> float:
    """The weighted loss of a list on these rows."""
    decisions = np.array([*(rule.label for rule in rules), default])[deciders_of(rules, sample.binned)]
    return float((sample.weights * (1 - sample.reward[sample.labels, decisions])).sum())


def _flags(rows: Bits, count: int) -> NDArray[np.bool_]:
    return np.unpackbits(rows.view(np.uint8), count=count, bitorder="little").view(np.bool_)
