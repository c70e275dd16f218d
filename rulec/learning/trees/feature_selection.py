"""Chooses the feature on which one node is split."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.ir.trees import LEAF
from rulec.jit import step
from rulec.learning.binning import Codes
from rulec.learning.trees.binned_tree import NODE
from rulec.learning.trees.criteria import GAIN_RATIO, bits, impurity_after, priced_gain
from rulec.learning.trees.general_splitting import BranchScratch, best_branches
from rulec.learning.trees.splitting import Histogram, TreeSettings, best_split, clear, draw, fill_histogram


class Scratch(NamedTuple):
    # Each feature's best split of the node in hand, and its gain.
    splits: NDArray[Any]
    gains: NDArray[np.float64]
    features: NDArray[np.int64]
    # Each class's number among those present in the node, or -1, and the way back.
    number_of: NDArray[np.int64]
    class_of: NDArray[np.int64]


def new_scratch(features: int, classes: int) -> Scratch:
    by_feature = np.zeros(features, NODE), np.zeros(features), np.arange(features)
    return Scratch(*by_feature, np.full(classes, -1), np.zeros(classes, np.int64))


@step
def gather(
    rows: NDArray[np.int32],
    labels: NDArray[np.int32],
    values: NDArray[np.float64] | None,
    weights: NDArray[np.float64],
    node: Any,
    work: Histogram,
    scratch: Scratch,
) -> int:
    """Line up the node's targets and weights, label it, and count its classes. Deep nodes have few of them."""
    if values is not None:
        return _gather_values(rows, values, weights, work)
    number_of, class_of, whole = scratch.number_of, scratch.class_of, work.whole
    own_labels, own_weights = work.labels, work.weights
    classes = 0
    for at in range(len(rows)):
        label = labels[rows[at]]
        if number_of[label] < 0:
            number_of[label], class_of[classes], whole[classes] = classes, label, 0.0
            classes += 1
        own_labels[at], own_weights[at] = number_of[label], weights[rows[at]]
        whole[number_of[label]] += own_weights[at]
    most = 0.0
    for number in range(classes):
        number_of[class_of[number]] = -1
        if whole[number] > most or (whole[number] == most and class_of[number] < node.label):
            most, node.label = whole[number], class_of[number]
    return classes


@step
def _gather_values(
    rows: NDArray[np.int32], values: NDArray[np.float64], weights: NDArray[np.float64], work: Histogram
) -> int:
    low, high = math.inf, -math.inf
    for row in rows:
        low, high = min(low, values[row]), max(high, values[row])
    if high <= low:
        return 1
    weight = total = squares = 0.0
    for at in range(len(rows)):
        share, own = (values[rows[at]] - low) / (high - low), weights[rows[at]]
        work.shares[at], work.weights[at] = share, own
        weight, total, squares = weight + own, total + own * share, squares + own * share * share
    work.whole[0], work.whole[1] = total, weight - total
    work.spread[0], work.spread[1] = (high - low) * (high - low) / 2, (squares - total * total / weight) / weight
    return 2


@step
def choose_feature(
    codes: Codes,
    ordered: NDArray[np.bool_],
    rows: NDArray[np.int32],
    values: NDArray[np.float64] | None,
    classes: int,
    settings: TreeSettings,
    work: Histogram,
    scratch: Scratch,
    branching: BranchScratch | None,
) -> int:
    """The feature whose split, left in `scratch.splits`, scores best; or LEAF. What is None is never compiled."""
    features, gains, splits = scratch.features, scratch.gains, scratch.splits
    before, weight = impurity_after(work.whole, work.whole, classes, settings.criterion)
    unit = work.spread[0]
    for at in range(len(features)):
        features[at] = at
    tried = usable = gainful = 0
    gain_sum = 0.0
    # A feature that cannot split the rows does not count as one of those drawn.
    while tried < len(features) and (settings.features == 0 or usable < settings.features):
        if settings.features:
            other = tried + draw(work.random_state, len(features) - tried)
            features[tried], features[other] = features[other], features[tried]
        feature = features[tried]
        split = splits[feature]
        if branching is None:
            filled = fill_histogram(codes[feature], rows, values, work)
            after, left = best_split(filled, len(rows), ordered[feature], classes, settings, work, split)
            ratio = settings.criterion == GAIN_RATIO
            information = bits(weight) - bits(left) - bits(weight - left) if ratio else 0.0
        else:
            searched = (codes[feature], rows, ordered[feature], values is not None, classes)
            filled, after, information = best_branches(
                *searched, settings, work, split, branching, branching.branch_of[feature]
            )
        clear(filled, classes, work)
        gain = before - after
        gains[feature] = gain if gain * unit >= settings.min_gain * weight else 0.0
        tried += 1
        usable += after < math.inf
        if gains[feature] > 1e-9:
            split.gain = gain * unit
            split.score = gain / (information + 1e-9) if settings.criterion == GAIN_RATIO else gain * unit / weight
            if branching is not None:
                split.score = priced_gain(
                    split.score, branching.prices[feature], settings.criterion, settings.cost_exponent
                )
            gain_sum += gain
            gainful += 1
    # A lopsided split has almost no split information, so a ratio only counts where the gain is average or better.
    least = gain_sum / gainful * (1 - 1e-9) if settings.criterion == GAIN_RATIO and gainful else 1e-9
    chosen, best = LEAF, 0.0
    for at in range(tried):
        feature = features[at]
        if gains[feature] > least and splits[feature].score > best * (1 + 1e-9):
            chosen, best = feature, splits[feature].score
    return chosen
