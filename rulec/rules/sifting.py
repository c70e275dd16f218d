"""Removes the rules of a list that never get to decide."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rulec.rules.bintests import Candidate
from rulec.rules.bitsets import bit_planes, first_rows, rows_passing
from rulec.train.binning import Binned


def drop_idle(rules: Sequence[Candidate], binned: Binned) -> tuple[list[Candidate], NDArray[np.bool_]]:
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
    return kept, np.unpackbits(uncovered.view(np.uint8), count=binned.row_count, bitorder="little").view(np.bool_)
