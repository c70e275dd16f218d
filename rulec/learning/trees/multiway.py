"""Parts a histogram's bins among many branches. Each function fills `branch_of`, and returns how many there are."""

import math

import numpy as np
from numpy.typing import NDArray

from rulec.jit import step
from rulec.learning.binning import MAX_BINS
from rulec.learning.trees.criteria import GAIN, GINI, impurity_after
from rulec.learning.trees.splitting import Histogram, TreeSettings


@step
def branch_by_category(filled: int, settings: TreeSettings, work: Histogram, branch_of: NDArray[np.uint8]) -> int:
    """A branch for each. The commonest comes last, with those too small for a leaf and those too rare for a name."""
    order, rows_in_bin = work.order, work.rows_in_bin
    commonest = order[0]
    for at in range(filled):
        commonest = order[at] if rows_in_bin[order[at]] >= rows_in_bin[commonest] else commonest
    last, branches = MAX_BINS - 1, 0
    for at in range(filled):
        code = order[at]
        apart = code != commonest and code != last and rows_in_bin[code] >= settings.min_leaf
        branch_of[code] = branches if apart else last
        branches += apart
    for at in range(filled):
        branch_of[order[at]] = min(branch_of[order[at]], branches)
    return branches + 1


@step
def branch_by_interval(
    filled: int,
    regression: bool,
    classes: int,
    settings: TreeSettings,
    work: Histogram,
    stretch: NDArray[np.float64],
    branch_of: NDArray[np.uint8],
) -> int:
    """Make the best cut, then cut each side again for as long as the cut pays for its description."""
    order, rows_in_bin, by_bin, left = work.order, work.rows_in_bin, work.by_bin, work.left
    # Until the end, `branch_of` marks the bins that start an interval.
    for at in range(filled):
        branch_of[order[at]] = 0
    first, branches = 0, 1
    while first < filled and branches < MAX_BINS - 1:
        for label in range(classes):
            stretch[label] = left[label] = 0.0
        end, rows = first, 0.0
        while end < filled and (end == first or not branch_of[order[end]]):
            rows += rows_in_bin[order[end]]
            for label in range(classes):
                stretch[label] += by_bin[order[end], label]
            end += 1
        best, cut, left_rows, accepted = math.inf, 0, 0.0, False
        for at in range(first, end - 1):
            left_rows += rows_in_bin[order[at]]
            for label in range(classes):
                left[label] += by_bin[order[at], label]
            if settings.min_leaf <= left_rows <= rows - settings.min_leaf:
                impurity = impurity_after(left, stretch, classes, settings.criterion)[0]
                if impurity < best - 1e-9:
                    best, cut = impurity, at + 1
                    accepted = branches == 1 or _passes_mdl_test(
                        left, stretch, rows, classes, work.spread[1] * regression
                    )
        if accepted:
            branch_of[order[cut]] = 1
            branches += 1
        else:
            first = end
    for at in range(1, filled):
        branch_of[order[at]] += branch_of[order[at - 1]]
    return branches


@step
def _passes_mdl_test(
    left: NDArray[np.float64], whole: NDArray[np.float64], rows: float, classes: int, variance: float
) -> bool:
    """Fayyad and Irani's test. A regression, which has a variance, pays for the cut and one more mean."""
    criterion = GINI if variance > 0 else GAIN
    before, weight = impurity_after(whole, whole, classes, criterion)
    after, left_weight = impurity_after(left, whole, classes, criterion)
    gain = (before - after) / weight * rows
    if variance > 0:
        return gain / 2 > 3 * variance * math.log(rows)
    present = on_left = on_right = 0
    for label in range(classes):
        present += whole[label] > 1e-9
        on_left += left[label] > 1e-9
        on_right += whole[label] - left[label] > 1e-9
    in_left = impurity_after(left, left, classes, criterion)[0]
    code = present * math.log2(3.0) + math.log2(1 - 2 * math.pow(3.0, -max(present, 1))) - present * before / weight
    code += on_left * in_left / left_weight + on_right * (after - in_left) / (weight - left_weight)
    return gain > math.log2(rows - 1) + code
