"""What each error costs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rulec.ir.schema import Cost, Label


def cost_matrix(costs: Sequence[Cost], classes: Sequence[Label]) -> NDArray[np.float64]:
    """Indexed by the actual class, then the predicted one."""
    matrix = 1 - np.eye(len(classes))
    index = {label: at for at, label in enumerate(classes)}
    for cost in costs:
        matrix[index[cost.actual], index[cost.predicted]] = cost.amount
    return matrix
