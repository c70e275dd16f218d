"""A ridge logistic regression in which each row has one line of each factor, and each line has one effect."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rulec.jit import kernel
from rulec.learning import config

# The first line's effect may not exceed the second's.
Ordering = tuple[int, int]


def sigmoid(log_odds: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)


def fit_effects(
    lines: NDArray[np.int32],
    count: int,
    targets: NDArray[np.float64],
    weights: NDArray[np.float64],
    offset: NDArray[np.float64],
    orderings: Sequence[Ordering] = (),
) -> NDArray[np.float64]:
    """In log odds. `lines` has each row's lines, in rising order, out of `count`. Line 0 is the intercept."""
    effects, lines = np.zeros(count), np.ascontiguousarray(lines)
    rate = (weights @ targets + 0.5) / (weights.sum() + 1)
    effects[0] = np.log(rate / (1 - rate)) - np.average(offset, weights=weights)
    for _ in range(config.Scorecard.newton_steps):
        hessian, gradient = np.zeros((count, count)), np.zeros(count)
        _add_derivatives(lines, effects, offset, targets, weights, hessian, gradient)
        hessian += np.triu(hessian, 1).T
        step = solve_ordered(with_ridge(hessian), gradient + hessian @ effects, orderings) - effects
        longest = np.abs(step).max()
        # Where a line is nearly pure, a whole Newton step overshoots.
        effects += step / max(longest / config.Scorecard.longest_step, 1)
        if longest < config.Scorecard.tolerance:
            break
    return effects


def with_ridge(hessian: NDArray[np.float64]) -> NDArray[np.float64]:
    ridge = np.full(len(hessian), config.Scorecard.ridge)
    ridge[0] = 1e-6
    return hessian + np.diag(ridge)


def solve_ordered(
    hessian: NDArray[np.float64], moments: NDArray[np.float64], orderings: Sequence[Ordering]
) -> NDArray[np.float64]:
    """Least squares. Two lines that come out in the wrong order are made to share one effect, the worst pair first."""
    effects, shared = np.linalg.solve(hessian, moments), np.arange(len(moments))
    while orderings:
        low, high = max(orderings, key=lambda pair: effects[pair[0]] - effects[pair[1]])
        if effects[low] <= effects[high]:
            break
        shared[shared == shared[high]] = shared[low]
        distinct, place = np.unique(shared, return_inverse=True)
        members = np.eye(len(distinct))[place]
        effects = np.linalg.solve(members.T @ hessian @ members, moments @ members)[place]
    return np.asarray(effects)


@kernel
def _add_derivatives(
    lines: NDArray[np.int32],
    effects: NDArray[np.float64],
    offset: NDArray[np.float64],
    targets: NDArray[np.float64],
    weights: NDArray[np.float64],
    hessian: NDArray[np.float64],
    gradient: NDArray[np.float64],
) -> None:
    """Of the log likelihood. Only the upper half of the Hessian is filled, and without its sign."""
    for row in range(len(lines)):
        own, log_odds = lines[row], offset[row]
        for line in own:
            log_odds += effects[line]
        risk = 1 / (1 + np.exp(-log_odds))
        curvature = weights[row] * risk * (1 - risk)
        for at in range(len(own)):
            gradient[own[at]] += weights[row] * (targets[row] - risk)
            for other in range(at, len(own)):
                hessian[own[at], own[other]] += curvature
