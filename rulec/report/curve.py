"""Measures the overfitting curve, from trial models of many sizes."""

from collections.abc import Iterator, Mapping
from copy import copy
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.display.description import size_of
from rulec.evaluate.held_out import headline, predict_rows
from rulec.ir.models import AnyModel
from rulec.learning.goal import is_ranking
from rulec.learning.learner import Learner
from rulec.learning.options import LearnOptions
from rulec.learning.sampling import stratified_folds
from rulec.progress import report_stage
from rulec.report.curve_drawing import Curve, Point

# One row in this many is held out.
_FOLDS = 4
_FEWEST_ROWS = 20
# Multiples of the simplicity that was asked for.
_SIMPLICITIES = (32, 8, 3, 1, 1 / 2, 1 / 4, 1 / 8, 1 / 32)
_SCORECARD_SIMPLICITIES = (100, 32, 8, 3, 1, 1 / 2, 1 / 3)
_DEPTHS = (1, 2, 3, 4, 6, 8, 11, 15, None)


def overfitting_curve(learner: Learner, model: AnyModel) -> Curve | None:
    """None for a model that votes, whose size is not a choice of this kind, and for a table too small to split."""
    dataset, trees = learner.dataset, learner.options.model == "tree"
    if learner.options.model not in ("rules", "scorecard", "tree") or len(dataset) < _FEWEST_ROWS:
        return None
    training = (
        stratified_folds(dataset.labels, _FOLDS, np.random.default_rng([learner.options.seed, 3]), dataset.groups) > 0
    )
    if training.all() or not training.any():
        return None
    measure = "AUC" if is_ranking(learner.goal) else "Accuracy" if dataset.classes else "RMSE"
    parts = dataset.take(training), dataset.take(~training)
    points: dict[int, Point] = {}
    unit: Literal["leaves", "conditions", "rules"] = (
        "leaves" if trees else "conditions" if learner.options.model == "scorecard" else "rules"
    )
    report_stage("Learning models of other sizes for the report")
    for trial in _trials(learner, trees, training):
        size = size_of(trial).figures[unit]
        points.setdefault(size, Point(size, *(_score(trial, part, measure) for part in parts)))
    return Curve(unit, sorted(points.values()), size_of(model).figures[unit], measure)


def _trials(learner: Learner, trees: bool, rows: NDArray[np.bool_]) -> Iterator[AnyModel]:
    options = learner.options

    def trial(**changes: object) -> AnyModel:
        # A copy, so that a learner around a policy stays one.
        changed = copy(learner)
        changed.options = options.model_copy(update=changes)
        return changed.fit(rows, options.threads, learner.goal)

    if trees:
        unpruned = (options.model_copy(update={"max_depth": depth, "prune": "none"}) for depth in _DEPTHS)
        return (Learner(learner.dataset, each).fit(rows, options.threads) for each in unpruned)
    if options.method == "classic":
        return (trial(max_depth=depth) for depth in _DEPTHS)
    return (
        trial(simplicity=(options.simplicity or 1) * factor, max_rules=None, max_total_conditions=None)
        for factor in (_SCORECARD_SIMPLICITIES if options.model == "scorecard" else _SIMPLICITIES)
    )


def _score(model: AnyModel, part: Dataset, measure: str) -> float:
    """A part of one class has no AUC, and is given that of chance."""
    scores: Mapping[str, Any] = headline(part, slice(None), predict_rows(model, part), LearnOptions())
    score: float | None = scores[measure.lower()]
    return 0.5 if score is None else score
