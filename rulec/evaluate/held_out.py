"""Scores models on rows that they did not learn from."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.data.table import Rows, Table
from rulec.evaluate.feature_costs import feature_costs
from rulec.inference import apply_model
from rulec.ir.models import AnyModel
from rulec.learning.options import LearnOptions
from rulec.lowering import lower
from rulec.metrics.scores import scores_of

# Enough for a side figure, which should cost little beside the learning.
_MOST_ROWS = 2_000


def at_most(rows: NDArray[np.intp], seed: int) -> NDArray[np.intp]:
    if len(rows) <= _MOST_ROWS:
        return rows
    return np.sort(np.random.default_rng([seed, 3]).choice(rows, _MOST_ROWS, replace=False))


def headline(dataset: Dataset, rows: Rows, predicted: NDArray[Any], options: LearnOptions) -> dict[str, Any]:
    """The main figures of the predictions for some rows, weighted as the learner weighted them."""
    answers = replace(dataset, table=Table({}, len(dataset))).take(rows)
    return scores_of(answers, predicted, balanced=options.balanced).headline()


def held_out_scores(
    tested: Sequence[tuple[AnyModel, NDArray[np.intp]]], dataset: Dataset, options: LearnOptions
) -> dict[str, Any]:
    """One set of figures for several models, each with its own rows."""
    tables = [(model, dataset.table.take(rows)) for model, rows in tested]
    predicted = np.concatenate([apply_model(model, table, options.threads).predicted() for model, table in tables])
    scores = headline(dataset, np.concatenate([rows for _, rows in tested]), predicted, options)
    if dataset.feature_costs:
        costs = [feature_costs(lower(model), table, dataset.feature_costs) for model, table in tables]
        scores["feature_cost"] = float(np.concatenate(costs).mean())
    return scores
