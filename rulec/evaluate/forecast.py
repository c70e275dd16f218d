"""Learns a list together with a forecast of its accuracy, from rows that had no part in the list that scores them."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rulec.engine.rules import decide
from rulec.evaluate.scores import Scores, predicted_classes
from rulec.ir.rules import RuleList
from rulec.pipeline.fitting import Learner, Progress
from rulec.pipeline.lesson import Lesson
from rulec.train.sample import stratified_folds
from rulec.train.workers import in_parallel

_FOLDS = 5
# Folds are scored until they hold this many rows.
_ENOUGH_ROWS = 200


def learn_and_forecast(learner: Learner, progress: Progress) -> tuple[RuleList, dict[str, Any] | None]:
    """A table with no rows to spare gives them all to its list, and trial lists stand in for it, a fold at a time."""
    lesson, threads = learner.lesson, learner.options.threads
    if learner.test:
        model = learner.model(threads, progress)
        return model, _scored([model], [learner.test], learner) | {"trials": 0}
    rows = lesson.table.row_count
    if rows < _FOLDS:
        return learner.model(threads, progress), None
    folds = stratified_folds(lesson.labels.codes, _FOLDS, np.random.default_rng([learner.options.seed, 2]))
    trials = range(min(_FOLDS, math.ceil(_ENOUGH_ROWS * _FOLDS / rows)))
    jobs = max(threads // (1 + len(trials)), 1)
    tasks: list[Callable[[], RuleList]] = [partial(learner.model, jobs, progress)]
    tasks += [partial(learner.fit, folds != fold, jobs) for fold in trials]
    model, *others = in_parallel(lambda task: task(), tasks, threads)
    return model, _scored(others, [lesson.take(folds == fold) for fold in trials], learner) | {"trials": len(trials)}


def _scored(models: list[RuleList], tests: list[Lesson], learner: Learner) -> dict[str, Any]:
    balanced = learner.options.class_weight == "balanced"
    predicted = [
        predicted_classes(model, decide(model, test.table), test.labels)
        for model, test in zip(models, tests, strict=True)
    ]
    actual = np.concatenate([test.labels.codes for test in tests])
    weights = None
    if balanced or learner.lesson.weights is not None:
        weights = np.concatenate([test.row_weights(balanced) for test in tests])
    return Scores(
        learner.lesson.labels.classes, actual, np.concatenate(predicted), learner.lesson.costs, weights
    ).headline()
