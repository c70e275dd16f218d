"""Learns a model together with a forecast of its accuracy, from rows that had no part in what scores them."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rulec.evaluate.scores import lesson_scores
from rulec.evaluate.trials import at_most, held_out_scores
from rulec.ir.knn import Knn
from rulec.ir.models import AnyModel
from rulec.pipeline.fitting import Learner, Progress
from rulec.pipeline.neighbours import predict_left_out
from rulec.train.sample import stratified_folds
from rulec.workers import in_parallel

_FOLDS = 5
# Folds are scored until they hold this many rows.
_ENOUGH_ROWS = 200


def learn_and_forecast(learner: Learner, progress: Progress) -> tuple[AnyModel, dict[str, Any] | None]:
    """A table with no rows to spare gives them all to its model. A forest then scores them out of bag, neighbours
    leave one out, and other models have trial ones stand in for them, a fold at a time."""
    lesson, options, threads = learner.lesson, learner.options, learner.options.threads
    rows = lesson.table.row_count
    if learner.test:
        model = learner.model(threads, progress)
        everything = np.arange(learner.test.table.row_count)
        return model, held_out_scores([(model, everything)], learner.test, options) | _by("held-out")
    if options.model in ("bagging", "forest"):
        forest, unseen, predicted = learner.grow_forest(slice(None), threads, progress)
        return forest, lesson_scores(lesson, unseen, predicted, options) | _by("out-of-bag") if len(unseen) else None
    if rows < _FOLDS or options.model == "knn":
        model = learner.model(threads, progress)
        if not isinstance(model, Knn) or rows <= model.k:
            return model, None
        judged = at_most(np.arange(rows), options.seed)
        predicted = predict_left_out(model, lesson, options, judged)
        return model, lesson_scores(lesson, judged, predicted, options) | _by("leave-one-out")
    folds = stratified_folds(lesson.labels.codes, _FOLDS, np.random.default_rng([options.seed, 2]))
    trials = range(min(_FOLDS, math.ceil(_ENOUGH_ROWS * _FOLDS / rows)))
    jobs = max(threads // (1 + len(trials)), 1)
    tasks: list[Callable[[], AnyModel]] = [partial(learner.model, jobs, progress)]
    tasks += [partial(learner.fit, folds != fold, jobs) for fold in trials]
    model, *others = in_parallel(lambda task: task(), tasks, threads)
    tested = [(other, np.flatnonzero(folds == fold)) for fold, other in enumerate(others)]
    return model, held_out_scores(tested, lesson, options) | _by("held-out", len(trials))


def _by(method: str, trials: int = 0) -> dict[str, Any]:
    return {"method": method, "trials": trials}
