"""Measures the overfitting curve, from trial models of many sizes."""

from collections.abc import Iterator
from copy import copy

import numpy as np
from numpy.typing import NDArray

from rulec.engine.answers import answer
from rulec.ir.models import AnyModel
from rulec.ir.rules import RuleList
from rulec.ir.trees import Tree
from rulec.pipeline.fitting import Learner, Progress
from rulec.pipeline.lesson import Lesson
from rulec.report.curve_drawing import Curve, Point

# One row in this many is held out.
_FOLDS = 4
_FEWEST_ROWS = 20
# Multiples of the simplicity that was asked for.
_SIMPLICITIES = (32, 8, 3, 1, 1 / 2, 1 / 4, 1 / 8, 1 / 32)
_DEPTHS = (1, 2, 3, 4, 6, 8, 11, 15, None)


def overfitting_curve(learner: Learner, model: AnyModel, progress: Progress = lambda stage: None) -> Curve | None:
    """None for a model that votes, whose size is not a choice of this kind, and for a table too small to split."""
    lesson = learner.lesson
    if not isinstance(model, RuleList | Tree) or lesson.table.row_count < _FEWEST_ROWS:
        return None
    training = np.random.default_rng([learner.options.seed, 3]).permutation(lesson.table.row_count) % _FOLDS > 0
    parts = lesson.take(training), lesson.take(~training)
    points: dict[int, Point] = {}
    progress("Learning models of other sizes for the report")
    for trial in _trials(learner, isinstance(model, Tree), training):
        points.setdefault(_size(trial), Point(_size(trial), *(_score(trial, part) for part in parts)))
    return Curve("leaves" if isinstance(model, Tree) else "rules", sorted(points.values()), _size(model))


def _trials(learner: Learner, trees: bool, rows: NDArray[np.bool_]) -> Iterator[AnyModel]:
    options = learner.options

    def trial(**changes: object) -> AnyModel:
        # A copy, so that a learner around a policy stays one.
        changed = copy(learner)
        changed.options = options.model_copy(update=changes)
        return changed.fit(rows, options.threads)

    if trees:
        unpruned = (options.model_copy(update={"max_depth": depth, "prune": "none"}) for depth in _DEPTHS)
        return (Learner(learner.lesson, each).fit(rows, options.threads) for each in unpruned)
    if options.method == "classic":
        return (trial(max_depth=depth) for depth in _DEPTHS)
    return (trial(simplicity=(options.simplicity or 1) * factor, max_rules=None) for factor in _SIMPLICITIES)


def _size(model: AnyModel) -> int:
    assert isinstance(model, RuleList | Tree)
    return len(model.rules if isinstance(model, RuleList) else model.outcomes)


def _score(model: AnyModel, part: Lesson) -> float:
    predicted = answer(model, part.table).predicted()
    if part.values is not None:
        return float(np.sqrt(np.mean((predicted - part.values) ** 2)))
    codes = np.array([part.labels.classes.index(label) for label in model.classes])
    return float((codes[predicted] == part.labels.codes).mean())
