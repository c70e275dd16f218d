"""What each error costs, row by row and on average."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.errors import RulecError
from rulec.ir.schema import Cost, Label
from rulec.limits import MAX_TARGET


def cost_matrix(costs: Sequence[Cost], classes: Sequence[Label]) -> NDArray[np.float64]:
    """Indexed by the actual class, then the predicted one."""
    matrix = 1 - np.eye(len(classes))
    index = {label: at for at, label in enumerate(classes)}
    for cost in costs:
        matrix[index[cost.actual], index[cost.predicted]] = cost.amount
    return matrix


def residuals(dataset: Dataset, predicted: NDArray[Any]) -> NDArray[np.float64]:
    """Predicted less true, in a regression."""
    if (largest := float(np.abs(predicted).max(initial=0))) > MAX_TARGET:
        raise RulecError(f"An answer as large as {largest:g} cannot be scored. The limit is {MAX_TARGET:g}.")
    return np.asarray(predicted - dataset.y, np.float64)


def row_losses(dataset: Dataset, predicted: NDArray[Any], *, priced: bool = False) -> NDArray[np.float64]:
    """The squared error or, for classes, 1 for an error unless it is `priced` by the costs. Not weighted."""
    if not dataset.classes:
        return residuals(dataset, predicted) ** 2
    return np.asarray(cost_matrix(dataset.costs if priced else (), dataset.classes)[dataset.y, predicted])


def rmse(squared_error: float, weight: float) -> float | None:
    """From the weighted sum of squared errors and the sum of the weights."""
    return math.sqrt(squared_error / weight) if weight else None


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
