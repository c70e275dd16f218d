"""The inputs of a nearest-neighbour model, and the scales that make them comparable."""

import numpy as np
from numpy.typing import NDArray

from rulec.data.table import MISSING_CODE, Table
from rulec.ir.schema import Input


def inputs_of(table: Table) -> tuple[Input, ...]:
    """The columns that have any value, each with the categories that these rows hold."""
    inputs = []
    for name, column in table.columns.items():
        codes = () if column.is_ordered else np.unique(column.values[column.values != MISSING_CODE])
        if not column.missing().all():
            inputs.append(Input(name=name, type=column.type, values=tuple(column.categories[code] for code in codes)))
    return tuple(inputs)


def factor_of(cells: NDArray[np.float64], scaling: str) -> float:
    """One over the range or the standard deviation. A constant has 1."""
    present = cells[~np.isnan(cells)]
    with np.errstate(all="ignore"):
        spread = np.ptp(present) if len(present) else 0.0
        return float(_inverse(present.std() if spread and scaling == "z-score" else spread))


def factors_without_each(cells: NDArray[np.float64], scaling: str) -> NDArray[np.float64]:
    """For each row, the factor that the other rows give."""
    factors, present = np.full(len(cells), factor_of(cells, scaling)), np.flatnonzero(~np.isnan(cells))
    if scaling == "z-score" and (count := len(present)) > 2 and np.ptp(cells[present]):
        with np.errstate(all="ignore"):
            squares = (cells[present] - cells[present].mean()) ** 2
            factors[present] = _inverse(np.sqrt((squares.sum() - squares * count / (count - 1)) / (count - 1)))
    # Only an extreme row can change the range, or hold so much of the variance that the subtraction loses it.
    for row in (np.nanargmin(cells), np.nanargmax(cells)):
        factors[row] = factor_of(np.delete(cells, row), scaling)
    return factors


def _inverse(spread: float | NDArray[np.float64]) -> NDArray[np.float64]:
    inverse = np.divide(1.0, spread)
    return np.where(np.isfinite(inverse) & (inverse > 0), inverse, 1.0)
