"""A feature's best split under the textbook options: any number of bins and branches, and three ways with gaps."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.jit import step
from rulec.train.binning import MAX_BINS, MISSING_BIN, Codes
from rulec.train.criteria import bits, impurity_after
from rulec.train.multiway import branch_by_category, branch_by_interval
from rulec.train.splitting import FRACTIONAL, LEARNED, MOST_COMMON, Growth, Histogram, best_split
from rulec.train.tree import goes_left


class Toolbox(NamedTuple):
    # How much of each row of the table is in the node in hand.
    fractions: NDArray[np.float64]
    prices: NDArray[np.float64]
    # The outcome of the search: by feature, the branch of the missing values and of each bin that holds rows.
    branch_of: NDArray[np.uint8]
    # Weight by class: of each branch, of the node, and of a stretch of bins.
    by_branch: NDArray[np.float64]
    whole: NDArray[np.float64]
    stretch: NDArray[np.float64]
    rows_in_branch: NDArray[np.float64]


def new_toolbox(rows: int, classes: int, bins: int, prices: NDArray[np.float64]) -> Toolbox:
    by_class = np.zeros((MAX_BINS, classes)), np.zeros(classes), np.zeros(classes)
    return Toolbox(np.ones(rows), prices, np.zeros((len(prices), bins), np.uint8), *by_class, np.zeros(MAX_BINS))


@step
def best_branches(
    column: Codes,
    rows: NDArray[np.int32],
    ordered: bool,
    regression: bool,
    classes: int,
    growth: Growth,
    work: Histogram,
    split: Any,
    tools: Toolbox,
    branch_of: NDArray[np.uint8],
) -> tuple[int, float, float]:
    """Returns the number of bins filled, the impurity after the split, and its split information."""
    by_bin, rows_in_bin, order, whole = work.by_bin, work.rows_in_bin, work.order, work.whole
    filled = _tally_sparsely(column, rows, regression, work, tools.fractions)
    if filled == 0:
        return 0, math.inf, 0.0
    commonest, total = order[0], rows_in_bin[MISSING_BIN]
    for at in range(filled):
        total += rows_in_bin[order[at]]
        commonest = order[at] if rows_in_bin[order[at]] > rows_in_bin[commonest] else commonest
    before, weight = impurity_after(whole, whole, classes, growth.criterion)
    for label in range(classes):
        tools.whole[label] = whole[label]
        if growth.missing == MOST_COMMON:
            by_bin[commonest, label] += by_bin[MISSING_BIN, label]
        elif growth.missing == FRACTIONAL:
            whole[label] -= by_bin[MISSING_BIN, label]
        by_bin[MISSING_BIN, label] *= growth.missing == LEARNED
    rows_in_bin[commonest] += rows_in_bin[MISSING_BIN] * (growth.missing == MOST_COMMON)
    total -= rows_in_bin[MISSING_BIN] * (growth.missing == FRACTIONAL)
    rows_in_bin[MISSING_BIN] *= growth.missing == LEARNED
    # As in C4.5, rows that are shared out add nothing to the gain, and are one more branch in the split information.
    known_before, known_weight = impurity_after(whole, whole, classes, growth.criterion)

    if not growth.multiway:
        after, branches = best_split(filled, total, ordered, classes, growth, work, split)[0], 2
        for at in range(filled):
            branch_of[order[at]] = not goes_left(split, order[at])
        branch_of[MISSING_BIN] = not split.missing_left
        _sum_branches(filled, branches, classes, work, tools, branch_of)
    else:
        if ordered:
            branches = branch_by_interval(filled, regression, classes, growth, work, tools.stretch, branch_of)
        else:
            branches = branch_by_category(filled, growth, work, branch_of)
        # Where the values cannot be parted, the missing ones can still be a branch of their own.
        alone = branches == 1 and growth.min_leaf <= rows_in_bin[MISSING_BIN] <= total - growth.min_leaf
        for at in range(filled if alone else 0):
            branch_of[order[at]] = 1
        branches += alone
        _sum_branches(filled, branches, classes, work, tools, branch_of)
        branch_of[MISSING_BIN] = 0 if alone else _branch_for_missing(branches, classes, growth, work, tools)
        after = 0.0 if branches > 1 else math.inf
        if growth.charge_choice and ordered and filled > 1:
            after += (branches - 1) * math.log2(filled - 1.0)
    if growth.missing == MOST_COMMON:
        branch_of[MISSING_BIN] = branch_of[commonest]

    information = bits(weight) - bits(weight - known_weight)
    for label in range(classes):
        tools.by_branch[branch_of[MISSING_BIN], label] += by_bin[MISSING_BIN, label]
        whole[label] = tools.whole[label]
    for branch in range(branches):
        impurity, own = impurity_after(tools.by_branch[branch], tools.by_branch[branch], classes, growth.criterion)
        after += impurity * growth.multiway
        information -= bits(own)
    return filled, after + before - known_before, information


@step
def _tally_sparsely(
    column: Codes, rows: NDArray[np.int32], regression: bool, work: Histogram, fractions: NDArray[np.float64]
) -> int:
    """As `tally` does, in a time that does not grow with the number of empty bins."""
    by_bin, rows_in_bin, order = work.by_bin, work.rows_in_bin, work.order
    filled = 0
    for at in range(len(rows)):
        code, weight = column[rows[at]], work.weights[at]
        if code != MISSING_BIN and rows_in_bin[code] == 0:
            order[filled] = code
            filled += 1
        rows_in_bin[code] += fractions[rows[at]]
        if regression:
            by_bin[code, 0] += weight * work.shares[at]
            by_bin[code, 1] += weight * (1 - work.shares[at])
        else:
            by_bin[code, work.labels[at]] += weight
    # Shell's sort, which needs no space.
    gap = filled
    while gap > 1:
        gap = max(gap * 3 // 8, 1)
        for at in range(gap, filled):
            moved, place = order[at], at
            while place >= gap and order[place - gap] > moved:
                order[place] = order[place - gap]
                place -= gap
            order[place] = moved
    return filled


@step
def _sum_branches(
    filled: int, branches: int, classes: int, work: Histogram, tools: Toolbox, branch_of: NDArray[np.uint8]
) -> None:
    for branch in range(branches):
        tools.rows_in_branch[branch] = 0.0
        for label in range(classes):
            tools.by_branch[branch, label] = 0.0
    for at in range(filled):
        code = work.order[at]
        tools.rows_in_branch[branch_of[code]] += work.rows_in_bin[code]
        for label in range(classes):
            tools.by_branch[branch_of[code], label] += work.by_bin[code, label]


@step
def _branch_for_missing(branches: int, classes: int, growth: Growth, work: Histogram, tools: Toolbox) -> int:
    """The one that they make least impure or, where there are none, the largest."""
    chosen, least = 0, math.inf
    for branch in range(branches):
        harm, own = -tools.rows_in_branch[branch], tools.by_branch[branch]
        if work.rows_in_bin[MISSING_BIN]:
            for label in range(classes):
                work.left[label] = own[label] + work.by_bin[MISSING_BIN, label]
            harm = impurity_after(work.left, work.left, classes, growth.criterion)[0]
            harm -= impurity_after(own, own, classes, growth.criterion)[0]
        if harm < least - 1e-9:
            chosen, least = branch, harm
    return chosen
