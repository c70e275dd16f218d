"""Nearest neighbours: the training rows themselves, and the scales on which they are compared."""

from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from rulec.errors import quoted
from rulec.ir.arrays import Numbers
from rulec.ir.fitted import Fitted, are_indices, require
from rulec.limits import MAX_NEIGHBOURS


class Knn(Fitted):
    """Each input adds a term to the distance: for a number or a date, the difference times the input's factor,
    squared or made positive; 1 for a text mismatch; 1 where either value is missing.

    Of equally distant rows the earlier is nearer, and a tied vote goes to the earliest class.
    """

    kind: Literal["knn"] = "knn"
    k: int = Field(ge=1, le=MAX_NEIGHBOURS)
    distance: Literal["euclidean", "manhattan"]
    votes: Literal["plain", "distance"]
    # One over each input's range or standard deviation. Text and booleans have 1.
    factors: Numbers
    # The training rows, input after input, with NaN for missing.
    cells: Numbers
    # Each training row's class or number.
    answers: Numbers

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        inputs = self.header.inputs
        self.require_answers(self.answers)
        require(self.k <= len(self.answers), "k exceeds the number of training rows")
        require(len(self.cells) == len(self.answers) * len(inputs), "the training rows are cut short")
        require(len(self.factors) == len(inputs) and (self.factors > 0).all(), "each input needs a positive factor")
        for column, cells, factor in zip(inputs, self.columns, self.factors, strict=True):
            fits = column.is_ordered or (factor == 1 and are_indices(cells[~np.isnan(cells)], len(column.values)))
            require(fits, f"a value of {quoted(column.name)} is out of range")
        return self

    @property
    def columns(self) -> NDArray[np.float64]:
        """A row for each input, and a column for each training row."""
        return self.cells.reshape(len(self.factors), len(self.answers))
