"""Whether a list should label its rows or rank them."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset, rarer_of
from rulec.data.table import Rows
from rulec.errors import RulecError, counted, quoted
from rulec.ir.outputs import label_text
from rulec.learning import config
from rulec.learning.bad_class import require_bad_class
from rulec.learning.binning import Binned, bin_table
from rulec.learning.options import LearnOptions
from rulec.learning.sample import Sample, unpriced_sample
from rulec.learning.teacher.boosting import Booster
from rulec.metrics.losses import cost_matrix


class Goal(NamedTuple):
    name: Literal["accuracy", "rank"]
    reason: str


def is_ranking(goal: Goal | None) -> bool:
    return goal is not None and goal.name == "rank"


def choose_goal(dataset: Dataset, rows: Rows, options: LearnOptions) -> Goal:
    """For a list to be learned from these rows."""
    if asked := options.asks_to_rank:
        require_two_classes(dataset, asked)
        if options.model == "scorecard" or options.alert_rate or options.value:
            require_bad_class(dataset, asked)
        return Goal("rank", _by_risk(dataset) + (", as asked" if dataset.is_positive_stated else ""))
    if options.goal == "accuracy":
        return Goal("accuracy", "as asked")
    if len(dataset.classes) != 2:
        return Goal("accuracy", "since ranking needs two classes")
    y, weights, test = dataset.y[rows], dataset.row_weights(rows=rows), config.AutoGoal
    totals = np.bincount(y, weights, 2)
    rarer = rarer_of(totals)
    share, count = totals[rarer] / totals.sum(), int(np.count_nonzero(y == rarer))
    name = label_text(dataset.classes[rarer])
    if share >= test.uncommon:
        return Goal("accuracy", f"since {name} is not rare: it has {share:.0%} of the rows")
    if count < test.min_rare_rows:
        return Goal("accuracy", f"since {counted(count, 'row')} of {name} are too few to estimate rates from")
    if share < test.rare or not dataset.table.columns:
        return Goal("rank", f"{_by_risk(dataset)}, since only {share:.1%} of the rows are {name}")
    removed = _errors_removed(dataset, np.arange(len(dataset))[rows], rarer, options.seed)
    if removed < test.min_errors_removed:
        reason = f"labels would avoid only {removed:.0%} of the errors of never saying so"
        return Goal("rank", f"{_by_risk(dataset)}, since {share:.0%} of the rows are {name}, and {reason}")
    return Goal("accuracy", f"since labels should avoid {removed:.0%} of the errors of never saying {name}")


def _by_risk(dataset: Dataset) -> str:
    at = dataset.positive_class
    is_guess = not dataset.is_positive_stated and at == rarer_of(np.bincount(dataset.y, dataset.weights, 2))
    return f"by the risk of {label_text(dataset.classes[at])}" + (", the rarer class" if is_guess else "")


def require_two_classes(dataset: Dataset, option: str) -> None:
    if len(dataset.classes) != 2:
        raise RulecError(f"{option} needs two classes, and {quoted(dataset.target)} has {len(dataset.classes):,}.")


def risk_sample(dataset: Dataset, binned: Binned, rows: Rows, positive: int) -> Sample:
    """Its `values` are the `risks_of` the rows."""
    return replace(unpriced_sample(dataset, binned, rows), values=risks_of(dataset, positive)[rows])


def risks_of(dataset: Dataset, positive: int) -> NDArray[np.float64]:
    """A teacher's probabilities of a class, or else 1 for its rows and 0 for the others."""
    if dataset.taught is None:
        return np.asarray(dataset.y == positive, np.float64)
    return dataset.taught if positive == dataset.positive_class else 1 - dataset.taught


def _errors_removed(dataset: Dataset, rows: NDArray[np.intp], rarer: int, seed: int) -> float:
    """By a boosted model's own probabilities, which vary far less between samples than a count of its errors."""
    rng = np.random.default_rng([seed, 6])
    rows = np.sort(rng.permutation(rows)[: config.AutoGoal.max_rows])
    sample = risk_sample(dataset, bin_table(dataset.table, rows), rows, rarer)
    risk = Booster(sample, rng, log_loss=True).predict(sample.binned.by_row)
    return float(1 - sample.weights @ np.minimum(risk, 1 - risk) / (sample.weights @ risk))


def cut_by_cost(dataset: Dataset, balanced: bool) -> float:
    """The probability of the positive class above which it is the cheaper label."""
    positive = dataset.positive_class
    errors = cost_matrix(dataset.costs, dataset.classes).sum(axis=1)
    if balanced:
        errors /= np.bincount(dataset.y, dataset.weights, 2)
    return float(errors[1 - positive] / errors.sum()) if errors.any() else 0.5


def steps_with_best_f1(rates: NDArray[np.float64], weights: NDArray[np.float64]) -> int:
    """How many of a ranking's steps to flag, from the riskiest down: at least one, and never all."""
    caught, flagged = np.cumsum(rates * weights), np.cumsum(weights)
    return int((caught / (flagged + caught[-1]))[:-1].argmax()) + 1
