"""Cross-validation: several learners on the same folds, with everything fitted inside the fold."""

from collections.abc import Mapping, Sequence
from itertools import islice
from statistics import fmean
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.data.source import Source
from rulec.errors import RulecError
from rulec.evaluate.feature_costs import feature_costs
from rulec.evaluate.folds import Folds, deal_folds, single_rows, with_repeats_grouped
from rulec.evaluate.held_out import Predictions, at_most, headline, predict_rows
from rulec.learning.learner import Learner
from rulec.learning.neighbours import fit_knn, predict_left_out
from rulec.learning.options import LearnOptions
from rulec.learning.training_data import read_training_data, written_out
from rulec.lowering import lower
from rulec.progress import report_stage
from rulec.results import CrossValidation, Folding
from rulec.workers import distribute

_FOLDS = 10
_MEASURES = ("accuracy", "cost", "value_caught", "profit", "auc", "ks", "log_loss", "rmse", "mae", "r2")


class _FoldResult(NamedTuple):
    """One fold's answers for its test rows and for the rows that every fold predicts, and its training scores."""

    predicted: Predictions
    probed: NDArray[Any]
    training: Mapping[str, Any]
    feature_costs: NDArray[np.float64]


def cross_validation_report(
    source: Source,
    models: Sequence[str],
    given: Mapping[str, Any],
    folds: int | None,
    loo: bool,
) -> CrossValidation:
    if loo and (folds is not None or given.get("time") is not None):
        raise RulecError("--loo makes a fold of every row, so it cannot go with --folds or --time.")
    candidates = LearnOptions.for_each(models, given)
    dataset = read_shared(source, candidates)
    count = _FOLDS if folds is None else folds
    dealt = single_rows(dataset) if loo else deal_folds(with_repeats_grouped(dataset), count, candidates[0].seed)
    reports = compare_learners(dataset, candidates, dealt)
    named = [{"model": options.model, **report} for options, report in zip(candidates, reports, strict=True)]
    return cast(CrossValidation, {**describe_folds(dataset, dealt), "models": named})


def read_shared(source: Source, candidates: Sequence[LearnOptions]) -> Dataset:
    """One dataset for all, with the weights and prices that any of them was given, so that their scores compare."""
    merged = {name: value for options in candidates for name, value in options.given.items()}
    # Rules could test types that the others cannot.
    others = [each.model for each in candidates if not each.writes_rules]
    merged["model"] = others[0] if others else candidates[0].model
    if others and "ordered" in merged:
        raise RulecError("--ordered is for rules and scorecards alone, so leave the other models out.")
    shared = LearnOptions(**merged)
    return read_training_data(written_out(source, shared), shared)


def describe_folds(dataset: Dataset, folds: Folds) -> Folding:
    report: Folding = {
        "target": dataset.target,
        "task": dataset.task,
        "rows": len(dataset),
        "method": folds.method,
        "folds": folds.count,
    }
    if not dataset.classes:
        return report
    scored = folds.fold_of >= 0
    report["baseline"] = headline(dataset, scored, Predictions(dataset.y[scored], None), LearnOptions())["baseline"]
    if dataset.positive is not None:
        report["positive"] = dataset.classes[dataset.positive]
    return report


def compare_learners(dataset: Dataset, candidates: Sequence[LearnOptions], folds: Folds) -> list[dict[str, Any]]:
    """A report for each candidate."""
    learners = [Learner(dataset, options) for options in candidates]
    for learner in learners:
        if learner.options.validation and not learner.options.prunes_on_validation:
            raise RulecError("Here the folds do the scoring, so --validation is only for learners that prune on it.")
    scoring = next((options for options in candidates if options.class_weight), candidates[0])
    in_one_pass = [folds.method == "leave-one-out" and options.model == "knn" for options in candidates]
    tasks = [(at, fold) for at, quick in enumerate(in_one_pass) if not quick for fold in range(folds.count)]
    results = distribute(_try_fold, (learners, folds, scoring), tasks, scoring.threads)
    reports = []
    for at, options in enumerate(candidates):
        trials, offered = [], learners[at].offered
        report_stage(f"Model {at + 1} of {len(candidates)} ({options.model})")
        for trial in [_try_each_row(offered, options, scoring)] if in_one_pass[at] else islice(results, folds.count):
            trials.append(trial)
            report_stage(
                f"Model {at + 1} of {len(candidates)} ({options.model}): {len(trials)} of {folds.count} folds done"
            )
        reports.append(_report(dataset, folds, trials, scoring))
    return reports


def _try_fold(shared: tuple[list[Learner], Folds, LearnOptions], task: tuple[int, int]) -> _FoldResult:
    (learners, folds, scoring), (at, fold) = shared, task
    dataset, (learned, scored) = learners[at].dataset, folds.rows(fold)
    model = learners[at].fit(learned, 1)
    seen, probes = at_most(learned, scoring.seed), at_most(np.arange(len(dataset)), scoring.seed)
    asked, place = np.unique(np.concatenate([scored, probes, seen]), return_inverse=True)
    predicted = predict_rows(model, dataset, asked)
    own, probed, trained = map(predicted.take, np.split(place, np.cumsum([len(scored), len(probes)])))
    costs = (
        feature_costs(lower(model), dataset.table.take(scored), dataset.feature_costs)
        if dataset.feature_costs
        else np.empty(0)
    )
    return _FoldResult(own, probed.y, headline(dataset, seen, trained, scoring), costs)


def _try_each_row(dataset: Dataset, options: LearnOptions, scoring: LearnOptions) -> _FoldResult:
    """Neighbours need no fit for each row that is left out."""
    model, rows = fit_knn(dataset, options), np.arange(len(dataset))
    seen = at_most(rows, options.seed)
    trained = predict_rows(model, dataset, seen, options.threads)
    costs = feature_costs(lower(model), dataset.table, dataset.feature_costs) if dataset.feature_costs else np.empty(0)
    predicted = Predictions.of(predict_left_out(model, dataset, options, rows), dataset.classes)
    return _FoldResult(predicted, trained.y, headline(dataset, seen, trained, scoring), costs)


def _report(dataset: Dataset, folds: Folds, trials: list[_FoldResult], scoring: LearnOptions) -> dict[str, Any]:
    by_fold: list[Mapping[str, Any]]
    if folds.method == "leave-one-out":
        # One row has no R² and no spread, so the rows are scored together.
        by_fold = [headline(dataset, slice(None), Predictions.joined([trial.predicted for trial in trials]), scoring)]
    else:
        by_fold = [headline(dataset, folds.rows(at)[1], each.predicted, scoring) for at, each in enumerate(trials)]
    by_fold, trained = list(map(_flat, by_fold)), [_flat(trial.training) for trial in trials]
    report: dict[str, Any] = {}
    for measure in (measure for measure in _MEASURES if any(measure in each for each in by_fold)):
        values = [scores.get(measure) for scores in by_fold]
        mean, training = _mean(values), _mean([scores.get(measure) for scores in trained])
        known = [value for value in values if value is not None]
        report[measure] = {
            "mean": mean,
            "spread": float(np.std(known, ddof=1)) if len(known) > 1 else None,
            "folds": values,
            "training": training,
            "gap": None if mean is None or training is None else training - mean,
        }
    if tables := [scores["gains"] for scores in by_fold if scores.get("gains")]:
        report["gains"] = [
            {key: fmean(line[key] for line in lines) for key in lines[0]} | {"share": lines[0]["share"]}
            for lines in zip(*tables, strict=True)
        ]
    if dataset.feature_costs:
        report["feature_cost"] = float(np.concatenate([trial.feature_costs for trial in trials]).mean())
    probed = np.array([trial.probed for trial in trials])
    return report | {"stability": _stability(probed, not dataset.classes) if len(trials) > 1 else None}


def _flat(scores: Mapping[str, Any]) -> Mapping[str, Any]:
    """With the value's figures in a form that does not depend on the number of rows."""
    if not (value := scores.get("value")):
        return scores
    profit = {"profit": value["profit"] / scores["rows"]} if "profit" in value else {}
    return {**scores, "value_caught": value["share"], **profit}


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
