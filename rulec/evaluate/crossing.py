"""Cross-validation: several learners on the same folds, with everything fitted inside the fold."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.data.source import Source
from rulec.engine.answers import answer
from rulec.errors import RulecError
from rulec.evaluate.consulting import feature_costs
from rulec.evaluate.folds import Folds, deal_folds, single_rows
from rulec.evaluate.scores import lesson_scores
from rulec.evaluate.trials import at_most
from rulec.pipeline.fitting import Learner, Progress
from rulec.pipeline.lesson import Lesson, read_lesson
from rulec.pipeline.neighbours import fit_knn, predict_left_out
from rulec.pipeline.options import LearnOptions
from rulec.workers import farm_out

_FOLDS = 10
_MEASURES = ("accuracy", "cost", "rmse", "mae", "r2")


class _Trial(NamedTuple):
    """One fold's model: its answers for its test rows and for the rows that all are asked, and its training scores."""

    predicted: NDArray[Any]
    probed: NDArray[Any]
    training: dict[str, Any]
    feature_costs: NDArray[np.float64]


def cross_validate(
    source: Source,
    models: Sequence[str],
    given: Mapping[str, Any],
    folds: int | None,
    loo: bool,
    time: str | None,
    progress: Progress = lambda stage: None,
) -> dict[str, Any]:
    if loo and (folds is not None or time is not None):
        raise RulecError("--loo makes a fold of every row, so it cannot go with --folds or --time.")
    candidates = LearnOptions.for_each(models, given)
    lesson = read_shared(source, candidates, time)
    dealt = single_rows(lesson) if loo else deal_folds(lesson, _FOLDS if folds is None else folds, candidates[0].seed)
    reports = compare(lesson, candidates, dealt, progress)
    named = [{"model": options.model, **report} for options, report in zip(candidates, reports, strict=True)]
    return {**describe(lesson, dealt), "models": named}


def read_shared(source: Source, candidates: Sequence[LearnOptions], time: str | None) -> Lesson:
    """One lesson for all, with the stakes and prices that any of them was given, so that their scores compare."""
    merged = {name: value for options in candidates for name, value in options.given.items()}
    return read_lesson(source, LearnOptions(**merged), time)


def describe(lesson: Lesson, folds: Folds) -> dict[str, Any]:
    task = "classification" if lesson.values is None else "regression"
    report = {
        "target": lesson.target,
        "task": task,
        "rows": lesson.table.row_count,
        "method": folds.method,
        "folds": folds.count,
    }
    if lesson.values is not None:
        return report
    counts = np.bincount(lesson.labels.codes[folds.fold_of >= 0])
    baseline = {"label": lesson.labels.classes[counts.argmax()], "accuracy": float(counts.max() / counts.sum())}
    return report | {"baseline": baseline}


def compare(
    lesson: Lesson, candidates: Sequence[LearnOptions], folds: Folds, progress: Progress
) -> list[dict[str, Any]]:
    """A report for each candidate."""
    learners = [Learner(lesson, options) for options in candidates]
    for learner in learners:
        if learner.options.validation and not learner.prunes:
            raise RulecError("Here the folds do the scoring, so --validation is only for learners that prune on it.")
    stakes = next((options for options in candidates if options.class_weight), candidates[0])
    in_one_pass = [folds.method == "leave-one-out" and options.model == "knn" for options in candidates]
    tasks = [(at, fold) for at, quick in enumerate(in_one_pass) if not quick for fold in range(folds.count)]
    results = farm_out(_try_fold, (learners, folds, stakes), tasks, stakes.threads)
    reports = []
    for at, options in enumerate(candidates):
        trials = []
        progress(f"Model {at + 1} of {len(candidates)} ({options.model})")
        for trial in [_try_each_row(lesson, options, stakes)] if in_one_pass[at] else islice(results, folds.count):
            trials.append(trial)
            progress(
                f"Model {at + 1} of {len(candidates)} ({options.model}): {len(trials)} of {folds.count} folds done"
            )
        reports.append(_report(lesson, folds, trials, stakes))
    return reports


def _try_fold(shared: tuple[list[Learner], Folds, LearnOptions], task: tuple[int, int]) -> _Trial:
    (learners, folds, stakes), (at, fold) = shared, task
    lesson, (learned, scored) = learners[at].lesson, folds.rows(fold)
    model = learners[at].fit(learned, 1)
    seen, probes = at_most(learned, stakes.seed), at_most(np.arange(lesson.table.row_count), stakes.seed)
    asked, place = np.unique(np.concatenate([scored, probes, seen]), return_inverse=True)
    predicted = answer(model, lesson.table.take(asked)).predicted()[place]
    own, probed, trained = np.split(predicted, np.cumsum([len(scored), len(probes)]))
    costs = (
        feature_costs(model, lesson.table.take(scored), lesson.feature_costs) if lesson.feature_costs else np.empty(0)
    )
    return _Trial(own.copy(), probed.copy(), lesson_scores(lesson, seen, trained, stakes), costs)


def _try_each_row(lesson: Lesson, options: LearnOptions, stakes: LearnOptions) -> _Trial:
    """Neighbours need no fit for each row that is left out."""
    model, rows = fit_knn(lesson, options), np.arange(lesson.table.row_count)
    seen = at_most(rows, options.seed)
    trained = answer(model, lesson.table.take(seen), options.threads).predicted()
    costs = feature_costs(model, lesson.table, lesson.feature_costs) if lesson.feature_costs else np.empty(0)
    predicted = predict_left_out(model, lesson, options, rows)
    return _Trial(predicted, trained, lesson_scores(lesson, seen, trained, stakes), costs)


def _report(lesson: Lesson, folds: Folds, trials: list[_Trial], stakes: LearnOptions) -> dict[str, Any]:
    if folds.method == "leave-one-out":
        # One row has no R² and no spread, so the rows are scored together.
        by_fold = [lesson_scores(lesson, slice(None), np.concatenate([trial.predicted for trial in trials]), stakes)]
    else:
        by_fold = [lesson_scores(lesson, folds.rows(at)[1], each.predicted, stakes) for at, each in enumerate(trials)]
    report: dict[str, Any] = {}
    for measure in (measure for measure in _MEASURES if measure in by_fold[0]):
        values = [scores[measure] for scores in by_fold]
        mean, training = _mean(values), _mean([trial.training[measure] for trial in trials])
        known = [value for value in values if value is not None]
        report[measure] = {
            "mean": mean,
            "spread": float(np.std(known, ddof=1)) if len(known) > 1 else None,
            "folds": values,
            "training": training,
            "gap": None if mean is None or training is None else training - mean,
        }
    if lesson.feature_costs:
        report["feature_cost"] = float(np.concatenate([trial.feature_costs for trial in trials]).mean())
    probed = np.array([trial.probed for trial in trials])
    return report | {"stability": _stability(probed, lesson.values is not None) if len(trials) > 1 else None}


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None


def _stability(probed: NDArray[Any], regression: bool) -> float:
    """How often two fold models give a row the same class. For numbers, the share of variance that they share."""
    models = len(probed)
    if regression:
        return max(1 - float(probed.var(axis=0, ddof=1).mean() / (probed.var(ddof=1) or 1)), 0.0)
    _, alike = np.unique(probed + np.arange(probed.shape[1]) * (probed.max() + 1), return_counts=True)
    return float((alike * (alike - 1)).sum() / (models * (models - 1) * probed.shape[1]))
