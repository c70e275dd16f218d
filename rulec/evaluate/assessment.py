"""Learns a model together with an estimate of its accuracy, from rows that had no part in what scores them."""

import math
from collections.abc import Callable
from contextvars import Context, copy_context
from functools import partial
from typing import Any

import numpy as np

from rulec.evaluate.folds import with_repeats_grouped
from rulec.evaluate.held_out import Predictions, at_most, headline, held_out_scores
from rulec.ir.knn import Knn
from rulec.ir.models import AnyModel
from rulec.learning.goal import is_ranking
from rulec.learning.learner import Learner
from rulec.learning.methods import Fit, fit_forest
from rulec.learning.neighbours import predict_left_out
from rulec.learning.periods import latest_rows
from rulec.learning.sampling import stratified_folds
from rulec.results import Scores
from rulec.workers import in_parallel

_FOLDS, _LATEST_SHARE = 5, 0.2
# Folds are scored until they hold this many rows or, to judge a ranking, this many of the positive class.
_ENOUGH_ROWS, _ENOUGH_POSITIVES = 200, 100


def learn_and_assess(learner: Learner) -> tuple[AnyModel, dict[str, Any] | None]:
    """With no rows held out, a forest is scored out of bag, neighbours by leave-one-out, and others by folds."""
    dataset, options, threads = learner.dataset, learner.options, learner.options.threads
    rows = len(dataset)
    # The learner's own split and a forest's bags may part copies of a row, so repeats need new folds.
    groups = dataset.groups if learner.has_test_table else with_repeats_grouped(dataset).groups
    has_repeats = groups is not dataset.groups
    if learner.test and not has_repeats:
        model = learner.final_model(threads)
        everything = np.arange(len(learner.test))
        method = "held-out" if dataset.times is None or learner.has_test_table else "latest-period"
        return model, _by(held_out_scores([(model, everything)], learner.test, options), method)
    if dataset.times is not None:
        # The model to keep learns from the latest rows too, since they are most like those to come.
        latest, model = latest_rows(dataset.times, _LATEST_SHARE), learner.final_model(threads)
        trial = Context().run(learner.fit, ~latest, threads, learner.goal)
        return model, _by(held_out_scores([(trial, np.flatnonzero(latest))], dataset, options), "latest-period", 1)
    if options.model in ("bagging", "forest") and not has_repeats:
        forest, unseen, votes, shares = fit_forest(Fit(dataset, slice(None), options, threads))
        predicted = Predictions(votes, shares)
        return forest, _by(headline(dataset, unseen, predicted, options), "out-of-bag") if len(unseen) else None
    folds = stratified_folds(dataset.labels, _FOLDS, np.random.default_rng([options.seed, 2]), groups)
    # Leaving one row out would leave the rest of its group in.
    if folds.max() < _FOLDS - 1 or (options.model == "knn" and groups is None):
        model = learner.final_model(threads)
        if not isinstance(model, Knn) or rows <= model.k or groups is not None:
            return model, None
        judged = at_most(np.arange(rows), options.seed)
        predicted = Predictions.of(predict_left_out(model, dataset, options, judged), dataset.classes)
        return model, _by(headline(dataset, judged, predicted, options), "leave-one-out")
    if is_ranking(learner.goal):
        positives = np.cumsum(np.bincount(folds, dataset.y == dataset.positive_class))
        wanted = int(np.searchsorted(positives, _ENOUGH_POSITIVES)) + 1
    else:
        wanted = math.ceil(_ENOUGH_ROWS * _FOLDS / rows)
    trials = range(min(_FOLDS, wanted))
    jobs = max(threads // (1 + len(trials)), 1)
    # Only the final model reports its progress.
    tasks: list[Callable[[], AnyModel]] = [partial(copy_context().run, learner.final_model, jobs)]
    tasks += [partial(Context().run, learner.fit, folds != fold, jobs) for fold in trials]
    model, *others = in_parallel(lambda task: task(), tasks, threads)
    tested = [(other, np.flatnonzero(folds == fold)) for fold, other in enumerate(others)]
    return model, _by(held_out_scores(tested, dataset, options), "held-out", len(trials))


def _by(scores: Scores, method: str, trials: int = 0) -> dict[str, Any]:
    return {**scores, "method": method, "trials": trials}
