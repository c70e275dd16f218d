"""Scores models on rows of a lesson that they did not learn from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.engine.answers import answer
from rulec.evaluate.consulting import feature_costs
from rulec.evaluate.scores import lesson_scores
from rulec.ir.models import AnyModel
from rulec.pipeline.lesson import Lesson
from rulec.pipeline.options import LearnOptions

# Enough for a side figure, which should cost little beside the learning.
_MOST_ROWS = 2_000


def at_most(rows: NDArray[np.intp], seed: int) -> NDArray[np.intp]:
    if len(rows) <= _MOST_ROWS:
        return rows
    return np.sort(np.random.default_rng([seed, 3]).choice(rows, _MOST_ROWS, replace=False))


def held_out_scores(
    tested: Sequence[tuple[AnyModel, NDArray[np.intp]]], lesson: Lesson, options: LearnOptions
) -> dict[str, Any]:
    """One set of figures for several models, each with its own rows."""
    tables = [(model, lesson.table.take(rows)) for model, rows in tested]
    predicted = np.concatenate([answer(model, table, options.threads).predicted() for model, table in tables])
    scores = lesson_scores(lesson, np.concatenate([rows for _, rows in tested]), predicted, options)
    if lesson.feature_costs:
        costs = [feature_costs(model, table, lesson.feature_costs) for model, table in tables]
        scores["feature_cost"] = float(np.concatenate(costs).mean())
    return scores
