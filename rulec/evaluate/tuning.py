"""Chooses a model and its options by cross-validation, then scores the winner once on rows set aside."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

from rulec.data.source import Source
from rulec.declarations import declared
from rulec.errors import RulecError
from rulec.evaluate.cross_validation import compare_learners, describe_folds, read_shared
from rulec.evaluate.folds import deal_folds, set_aside
from rulec.evaluate.held_out import held_out_scores
from rulec.ir.models import AnyModel
from rulec.learning.learner import Learner
from rulec.learning.options import LearnOptions, flag, misplaced

# The most readable come first, among models and among values, since a tie goes to the earliest.
_MODELS = ("rules", "tree", "forest", "knn")
_GRIDS: dict[str, dict[str, tuple[Any, ...]]] = {
    "pooled": {"simplicity": (3, 1, 0.3)},
    "classic": {"min_leaf": (20, 5, 2)},
    "tree": {"min_leaf": (20, 5, 2)},
    "bagging": {"min_leaf": (5, 1)},
    "forest": {"min_leaf": (5, 1)},
    "knn": {"k": (15, 5, 1), "scaling": ("min-max", "z-score")},
}
_MOST_CANDIDATES = 1_000


def tune_options(
    source: Source,
    models: Sequence[str] | None,
    grid: Mapping[str, Sequence[Any]] | None,
    given: Mapping[str, Any],
    folds: int,
    test_share: float,
    time: str | None,
) -> tuple[AnyModel, dict[str, Any]]:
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
    dataset = read_shared(source, bases, time)
    working, test = set_aside(dataset, test_share, bases[0].seed)
    development = dataset.take(working)
    dealt = deal_folds(development, folds, bases[0].seed)
    fewest = min(len(dealt.rows(fold)[0]) for fold in range(dealt.count))
    settings = [each for base in bases for each in _candidates(base, axes, fewest)]
    reports = compare_learners(development, [options for options, _ in settings], dealt)
    measure = next(measure for measure in ("rmse", "cost", "accuracy") if measure in reports[0])
    losses = [round(-each[measure]["mean"], 12) if measure == "accuracy" else each[measure]["mean"] for each in reports]
    winner = losses.index(min(losses))
    options = settings[winner][0]
    model = Learner(development, options).final_model(options.threads, slice(None))
    return model, {
        **describe_folds(development, dealt),
        "measure": measure,
        "candidates": [
            {"model": each.model, "options": {name: getattr(each, name) for name in varied}, **report}
            for (each, varied), report in zip(settings, reports, strict=True)
        ],
        "winner": winner,
        "test": held_out_scores([(model, test)], dataset, options),
    }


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
