"""Fits nearest neighbours, and judges training rows by the others in one pass."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.engine.answers import Voted
from rulec.engine.cells import cells_of
from rulec.engine.knn import LeftOut, neighbours_of, votes_among
from rulec.errors import RulecError, counted
from rulec.ir.knn import Knn
from rulec.pipeline.lesson import Lesson
from rulec.pipeline.options import LearnOptions
from rulec.train.scales import factor_of, factors_without_each, inputs_of

_K, _SCALING = 5, "min-max"


def fit_knn(lesson: Lesson, options: LearnOptions) -> Knn:
    inputs = inputs_of(lesson.table)
    columns = cells_of(lesson.table, inputs).T
    scaling = options.scaling or _SCALING
    factors = [
        factor_of(cells, scaling) if each.is_ordered else 1.0 for each, cells in zip(inputs, columns, strict=True)
    ]
    return Knn(
        header=lesson.header.model_copy(update={"inputs": inputs}),
        k=_neighbour_count(options, lesson.table.row_count),
        distance=options.distance or "manhattan",
        votes=options.votes or "distance",
        factors=np.array(factors),
        cells=columns.ravel(),
        answers=lesson.truth,
    )


def predict_left_out(model: Knn, lesson: Lesson, options: LearnOptions, rows: NDArray[np.intp]) -> NDArray[Any]:
    """What each of these rows of the model's own lesson would get from a model fitted, scales and all, without it."""
    model = model.model_copy(update={"k": _neighbour_count(options, lesson.table.row_count - 1)})
    factors = np.ones((len(rows), len(model.factors)))
    for at, each in enumerate(model.header.inputs):
        if each.is_ordered:
            factors[:, at] = factors_without_each(model.columns[at], options.scaling or _SCALING)[rows]
    neighbours = neighbours_of(model, lesson.table.take(rows), options.threads, LeftOut(rows, factors))
    return Voted(model, votes_among(model, neighbours)).predicted()


def _neighbour_count(options: LearnOptions, rows: int) -> int:
    if options.k and options.k > rows:
        raise RulecError(f"--k {options.k} is more than the {counted(rows, 'row')} that there are to learn from.")
    return options.k or min(_K, rows)
