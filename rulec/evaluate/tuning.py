"""Chooses a model and its options by cross-validation, then scores the winner once on rows set aside."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any, cast

from rulec.data.dataset import Dataset
from rulec.data.source import Source
from rulec.declarations import declared
from rulec.errors import RulecError, quoted
from rulec.evaluate.cross_validation import compare_learners, describe_folds, read_shared
from rulec.evaluate.folds import deal_folds, set_aside, with_repeats_grouped
from rulec.evaluate.held_out import held_out_scores
from rulec.ir.models import AnyModel
from rulec.learning.goal import is_ranking
from rulec.learning.learner import Learner
from rulec.learning.options import LearnOptions, flag, misplaced
from rulec.results import Tuning

# The most readable come first, among models and among values, since a tie goes to the earliest.
_MODELS = ("rules", "tree", "forest", "knn")
_GRIDS: dict[str, dict[str, tuple[Any, ...]]] = {
    "pooled": {"simplicity": (3, 1, 0.3)},
    "scorecard": {"simplicity": (10, 3, 1)},
    "classic": {"min_leaf": (20, 5, 2)},
    "tree": {"min_leaf": (20, 5, 2)},
    "bagging": {"min_leaf": (5, 1)},
    "forest": {"min_leaf": (5, 1)},
    "knn": {"k": (15, 5, 1), "scaling": ("min-max", "z-score")},
}
_MOST_CANDIDATES = 1_000
_MORE_IS_BETTER = {
    "accuracy": True,
    "cost": False,
    "value_caught": True,
    "auc": True,
    "ks": True,
    "log_loss": False,
    "rmse": False,
    "mae": False,
}


def tune_options(
    source: Source,
    models: Sequence[str] | None,
    grid: Mapping[str, Sequence[Any]] | None,
    given: Mapping[str, Any],
    folds: int,
    test_share: float,
    measure: str | None,
) -> tuple[AnyModel, Tuning]:
    """The winner is fitted on all but the test rows, so that the score is of the very model returned."""
    axes = _axes(grid or {}, given)
    bases = LearnOptions.for_each(models or _MODELS, given)
    if not models:
        # Of the usual models, only those are tried that can follow every option given, and that the grid varies.
        names = {name for base in bases for name in base.given}
        bases = [base for base in bases if all(map(base.uses, names))] or bases
        bases = [base for base in bases if not axes or any(map(base.uses, axes))] or bases
    for name in axes:
        if not any(base.uses(name) for base in bases):
            raise misplaced(name)
    dataset = read_shared(source, bases)
    grouped = with_repeats_grouped(dataset)
    working, test = set_aside(grouped, test_share, bases[0].seed)
    development = dataset.take(working)
    dealt = deal_folds(development if grouped is dataset else grouped.take(working), folds, bases[0].seed)
    fewest = min(len(dealt.rows(fold)[0]) for fold in range(dealt.count))
    settings = [each for base in bases for each in _candidates(base, axes, fewest)]
    measure = _measure(measure, development, [options for options, _ in settings])
    reports = compare_learners(development, [options for options, _ in settings], dealt)
    means = [each[measure]["mean"] for each in reports]
    if None in means:
        raise RulecError(f"No fold has rows of both classes, so {measure} cannot choose. Lower --folds.")
    losses = [round(-mean, 12) if _MORE_IS_BETTER[measure] else mean for mean in means]
    winner = losses.index(min(losses))
    options = settings[winner][0]
    learner = Learner(development, options)
    model = learner.final_model(options.threads, slice(None))
    report = {
        **describe_folds(development, dealt),
        "measure": measure,
        "candidates": [
            {"model": each.model, "options": {name: getattr(each, name) for name in varied}, **report}
            for (each, varied), report in zip(settings, reports, strict=True)
        ],
        "winner": winner,
        "test": held_out_scores([(model, test)], dataset, options),
    }
    return learner.finished(model), cast(Tuning, report)


def _measure(asked: str | None, dataset: Dataset, candidates: Sequence[LearnOptions]) -> str:
    """By default RMSE for numbers, AUC if a list would rank, the cost where errors have one, and else accuracy."""
    priced = dataset.costs or dataset.weights is not None or any(options.balanced for options in candidates)
    offered = ["cost", "accuracy"] if priced else ["accuracy"]
    offered += [] if dataset.value is None else ["value_caught"]
    offered += ["auc", "ks", "log_loss"] if len(dataset.classes) == 2 else []
    offered = offered if dataset.classes else ["rmse", "mae"]
    if asked is None and dataset.value is not None:
        return _measure_of_value(dataset, candidates)
    if asked is None:
        # An explicit cost says what to choose by, unless ranking was asked for too.
        goals = (Learner(dataset, each).goal for each in candidates[:1] if not priced or each.goal or each.asks_to_rank)
        return "auc" if any(map(is_ranking, goals)) else offered[0]
    if (measure := str(asked).lower().replace("-", "_")) not in offered:
        raise RulecError(f"--measure takes one of {', '.join(offered).replace('_', '-')} here, not {quoted(asked)}.")
    return measure


def _measure_of_value(dataset: Dataset, candidates: Sequence[LearnOptions]) -> str:
    """The value that is caught compares only models that flag as many rows."""
    if dataset.costs:
        return "cost"
    if len({each.alert_rate for each in candidates}) == 1 and candidates[0].alert_rate:
        return "value_caught"
    raise RulecError(
        "By --value alone, the model that flags most would win. "
        "Add --error-cost, or one --alert-rate that every model takes, or choose a --measure."
    )


def _axes(grid: Mapping[str, Sequence[Any]], given: Mapping[str, Any]) -> dict[str, list[Any]]:
    axes, size = {}, 1
    for spelled, values in grid.items():
        name = spelled.lstrip("-").replace("-", "_")
        if name in declared(LearnOptions) and not declared(LearnOptions)[name].tunable:
            raise RulecError(f"--grid cannot vary {spelled}. Give {flag(name)} as an option of its own.")
        if given.get(name) is not None:
            raise RulecError(f"{flag(name)} is both fixed and in --grid. Give it once.")
        axes[name] = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else []
        if not axes[name]:
            raise RulecError(f"--grid needs a list of values for {spelled}.")
        size *= len(axes[name])
    if size > _MOST_CANDIDATES:
        raise RulecError(f"--grid makes {size:,} combinations; the limit is {_MOST_CANDIDATES:,}.")
    return axes


def _candidates(base: LearnOptions, axes: Mapping[str, list[Any]], rows: int) -> list[tuple[LearnOptions, list[str]]]:
    """Each set of options, and the names of those that vary."""
    own = {name: values for name, values in axes.items() if base.uses(name)}
    if not axes:
        usual = _GRIDS[base.learner].items()
        own = {
            name: [each for each in values if name != "k" or each <= rows]
            for name, values in usual
            if name not in base.given
        }
    combinations = (dict(zip(own, values, strict=True)) for values in product(*own.values()))
    return [(LearnOptions.checked(**base.given | varied), list(own)) for varied in combinations]
