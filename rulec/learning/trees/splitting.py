"""The best split of one node on one feature, from a histogram of its rows."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.jit import lowest_one, step
from rulec.learning import config
from rulec.learning.binning import MAX_BINS, MISSING_BIN, Codes
from rulec.learning.trees.binned_tree import BY_CATEGORY
from rulec.learning.trees.criteria import GAIN, GINI, bits, impurity_of_sides

# Kernels can read only plain globals.
_RANKINGS = config.Trees.category_rankings

LEARNED, MOST_COMMON, FRACTIONAL = range(3)
MISSING_METHODS = {"learned": LEARNED, "most-common": MOST_COMMON, "fractional": FRACTIONAL}


class TreeSettings(NamedTuple):
    """How a tree is grown."""

    criterion: int = GAIN
    min_leaf: int = 1
    max_depth: int = 100
    # How many features to draw at each split; 0 tries them all.
    features: int = 0
    # Try one random cut on each feature in place of every cut.
    random_cuts: bool = False
    # Charge a split the bits that name its cut or subset, so that columns with many values win no unfair lead.
    charge_choice: bool = False
    # The most categories on the shorter side of a split.
    most_listed: int = MAX_BINS
    # The least fall in impurity that is worth a split.
    min_gain: float = 0.0
    # A branch for each category, and several intervals of a number.
    multiway: bool = False
    missing: int = LEARNED
    cost_exponent: float = 1.0


class Histogram(NamedTuple):
    """One thread's working space for the node in hand."""

    # The node's rows: each one's class, numbered among those present, and its weight.
    labels: NDArray[np.int32]
    weights: NDArray[np.float64]
    # A regression's row belongs to class 0 by this share, its place in the node's range, and to class 1 by the rest.
    # The fall in Gini impurity is then twice the fall in squared error, so one search serves both tasks.
    shares: NDArray[np.float64]
    # What turns a gain into the target's own units, and the variance of the shares.
    spread: NDArray[np.float64]
    # Weight by class: of the node, of the branch being tried, and of each bin.
    whole: NDArray[np.float64]
    left: NDArray[np.float64]
    by_bin: NDArray[np.float64]
    rows_in_bin: NDArray[Any]
    # The bins that hold rows, in the order in which they join the left branch, and what ranks them.
    order: NDArray[np.int64]
    rank: NDArray[np.float64]
    # For each cut: the weight on its left and right, and the sum of the classes' squares or bits on each.
    cuts: NDArray[np.float64]
    # A bit for each bin that holds rows.
    occupied: NDArray[np.uint64]
    random_state: NDArray[np.uint64]


def new_histogram(rows: int, classes: int, bins: int = MAX_BINS, counts: type = np.int64) -> Histogram:
    return Histogram(
        np.empty(rows, np.int32),
        np.empty(rows),
        np.empty(rows),
        np.ones(2),
        np.zeros(classes),
        np.zeros(classes),
        np.zeros((bins, classes)),
        np.zeros(bins, counts),
        np.zeros(bins, np.int64),
        np.zeros(MAX_BINS),
        np.zeros((bins, 4)),
        np.zeros(MAX_BINS // 64, np.uint64),
        np.zeros(1, np.uint64),
    )


@step
def draw(state: NDArray[np.uint64], below: int) -> int:
    """A random whole number from 0 up to `below`, by a 64-bit linear congruential generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return int(np.int64(state[0] >> np.uint64(33)) * below >> 31)


@step
def fill_histogram(column: Codes, rows: NDArray[np.int32], values: NDArray[np.float64] | None, work: Histogram) -> int:
    """Fill the histogram, and list in `work.order` the bins of values that hold rows. Returns how many do."""
    by_bin, rows_in_bin, order = work.by_bin, work.rows_in_bin, work.order
    labels, weights, shares = work.labels, work.weights, work.shares
    lowest, highest = MAX_BINS, 0
    for at in range(len(rows)):
        code = column[np.uint32(rows[at])]
        if values is None:
            by_bin[code, np.uint32(labels[at])] += weights[at]
        else:
            by_bin[code, 0] += weights[at] * shares[at]
            by_bin[code, 1] += weights[at] * (1 - shares[at])
        rows_in_bin[code] += 1
        lowest = code if code < lowest else lowest
        highest = code if code > highest else highest
    filled, occupied = 0, work.occupied
    if 3 * len(rows) > highest - lowest:
        for code in range(lowest + (lowest == MISSING_BIN), highest + 1):
            order[np.uint64(filled)] = code
            filled += rows_in_bin[np.uint64(code)] > 0
        return filled
    # Most nodes are small, and would spend longer on their empty bins than on their rows.
    for at in range(len(rows)):
        code = column[np.uint32(rows[at])]
        occupied[code >> 6] |= np.uint64(code != MISSING_BIN) << np.uint64(code & 63)
    for word in range(len(occupied)):
        while occupied[word]:
            order[np.uint64(filled)] = 64 * word + lowest_one(occupied[word])
            occupied[word] &= occupied[word] - np.uint64(1)
            filled += 1
    return filled


@step
def best_split(
    filled: int, rows: float, ordered: bool, classes: int, settings: TreeSettings, work: Histogram, split: Any
) -> tuple[float, float]:
    """Describe the best split in two in the node record `split`. Returns the impurity after it, and its left weight.

    The impurity is infinite where the feature cannot split the rows.
    """
    rows_in_bin, order = work.rows_in_bin, work.order
    best, best_weight = math.inf, 0.0
    by_class = not ordered and classes > 2 and filled > 2 and not settings.random_cuts
    for ranking in range((classes if classes < _RANKINGS else _RANKINGS) if by_class else 1):
        if not ordered:
            _rank_categories(filled, ranking, classes, settings.random_cuts, work)
        first, last, cut = 0 if rows_in_bin[MISSING_BIN] else 1, filled - 1, -1
        if settings.random_cuts and filled > 1:
            last = 1 + draw(work.random_state, filled - 1)
            if ordered:
                cut = order[0] + draw(work.random_state, order[filled - 1] - order[0])
                last = 1
                while order[last] <= cut:
                    last += 1
            first = last
        impurity, taken, missing_left, weight = _scan(
            first, last, 0 if ordered else filled, rows, classes, settings, work
        )
        if settings.charge_choice and taken > 0:
            listed = taken if 2 * taken < filled else filled - taken
            impurity += math.log2(filled - 1.0) if ordered else listed * math.log2(filled / (2.0 * listed))
        if impurity < best:
            best, best_weight = impurity, weight
            split.missing_left = missing_left
            if taken == 0:
                split.cut = 0
            elif ordered:
                # The middle of any empty bins between the two sides.
                split.cut = cut if cut >= 0 else (order[taken - 1] + order[taken] - 1) // 2
            else:
                _record_members(split, taken, filled, order)
    return best, best_weight


@step
def clear(filled: int, classes: int, work: Histogram) -> None:
    by_bin, rows_in_bin, order = work.by_bin, work.rows_in_bin, work.order
    order[filled] = MISSING_BIN
    for label in range(classes):
        for at in range(filled + 1):
            code = np.uint64(order[at])
            rows_in_bin[code], by_bin[code, label] = 0, 0.0


@step
def _rank_categories(filled: int, label: int, classes: int, at_random: bool, work: Histogram) -> None:
    """Sort categories by their share of one class. With two classes, the best subset is then a leading run."""
    order, rank, by_bin = work.order, work.rank, work.by_bin
    for at in range(filled):
        code, weight = order[at], 1e-12
        for other in range(classes):
            weight += by_bin[code, other]
        key = draw(work.random_state, 1 << 30) if at_random else by_bin[code, label] / weight
        place = at
        while place > 0 and rank[place - 1] > key:
            order[place], rank[place] = order[place - 1], rank[place - 1]
            place -= 1
        order[place], rank[place] = code, key


@step
def _scan(
    first: int, last: int, categories: int, rows: float, classes: int, settings: TreeSettings, work: Histogram
) -> tuple[float, int, bool, float]:
    """Try sending from `first` to `last` of the ordered bins left, with the missing values on either side."""
    rows_in_bin, order, cuts = work.rows_in_bin, work.order, work.cuts
    missing = rows_in_bin[MISSING_BIN]
    best, best_taken, best_missing_left, best_weight = math.inf, 0, False, 0.0
    for missing_left in range(2 if missing else 1):
        _sum_sides(first, last, missing_left, classes, settings.criterion, work)
        left_rows = missing * missing_left
        for taken in range(last + 1):
            too_long = settings.most_listed < taken < categories - settings.most_listed
            if (
                (taken >= first or taken == 0)
                and not too_long
                and settings.min_leaf <= left_rows <= rows - settings.min_leaf
            ):
                at = np.uint64(taken)
                impurity = impurity_of_sides(cuts[at, 0], cuts[at, 1], cuts[at, 2], cuts[at, 3], settings.criterion)
                if impurity < best - 1e-9:
                    best, best_taken, best_weight = impurity, taken, cuts[at, 0]
                    # Where none was missing, a missing value later takes the larger branch.
                    best_missing_left = missing_left == 1 if missing else 2 * left_rows > rows
            left_rows += rows_in_bin[np.uint64(order[np.uint64(taken)])]
    return best, best_taken, best_missing_left, best_weight


@step
def _sum_sides(first: int, last: int, missing_left: int, classes: int, criterion: int, work: Histogram) -> None:
    """Fill `work.cuts` a class at a time, so that the long loop is the inner one and keeps its sum in a register."""
    by_bin, order, cuts = work.by_bin, work.order, work.cuts
    for label in range(classes):
        here, whole = by_bin[MISSING_BIN, label] * missing_left, work.whole[label]
        known, here_bits, there_bits = -1.0, 0.0, 0.0
        for taken in range(last + 1):
            at, there = np.uint64(taken), whole - here
            if taken >= first or taken == 0:
                if criterion != GINI and here != known:
                    known, here_bits, there_bits = here, bits(here), bits(there)
                cuts[at, 0] = here + (cuts[at, 0] if label else 0.0)
                cuts[at, 1] = there + (cuts[at, 1] if label else 0.0)
                cuts[at, 2] = (here * here if criterion == GINI else here_bits) + (cuts[at, 2] if label else 0.0)
                cuts[at, 3] = (there * there if criterion == GINI else there_bits) + (cuts[at, 3] if label else 0.0)
            here += by_bin[np.uint64(order[at]), np.uint64(label)]


@step
def _record_members(split: Any, taken: int, filled: int, order: NDArray[np.int64]) -> None:
    """List the side with fewer categories. Those absent from the node go with the other."""
    split.cut = BY_CATEGORY
    list_left = 2 * taken <= filled
    members = split.members
    for byte in range(len(members)):
        members[byte] = 0 if list_left else 255
    for at in range(0 if list_left else taken, taken if list_left else filled):
        members[order[at] >> 3] ^= 1 << (order[at] & 7)
