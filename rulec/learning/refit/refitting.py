"""Brings a hand-edited list up to date with a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.analysis.changes import changes
from rulec.analysis.diagnostics import named
from rulec.data.dataset import Dataset
from rulec.data.source import Source
from rulec.data.target_column import model_target, read_dataset
from rulec.engine.interpreter import decide
from rulec.errors import RulecError, notify
from rulec.ir.policy import Policy
from rulec.ir.rules import probabilities
from rulec.ir.schema import Cost
from rulec.learning.by_value import ladder_by_value, loose_copies, without_copies
from rulec.learning.goal import Goal
from rulec.learning.kept_trends import following_monotone, note_broken_trends
from rulec.learning.options import LearnOptions
from rulec.learning.refit.keeping import KeptRulesLearner, require_one_output
from rulec.learning.refit.kept_data import computed_source, unusable_columns
from rulec.learning.refit.pruning import prune_list, sort_rules
from rulec.learning.refit.rule_statistics import RuleStatistics, recounted, remeasured
from rulec.learning.refit.scorecards import refit_scorecard
from rulec.learning.refit.tuning import flagged_by
from rulec.learning.rules.unknowns import is_guard
from rulec.learning.training_data import with_value
from rulec.metrics.ranking import rank_headline
from rulec.metrics.scores import scores_of
from rulec.results import Scores

# Of a false alarm, where the list catches nothing.
_LEAST_PRICE = 1e-6


def refit_rules(
    model: Policy,
    source: Source,
    target: str | None = None,
    weight: str | None = None,
    ignore: Sequence[str] | None = None,
    *,
    prune: bool = False,
    sort: bool = False,
    extend: bool = False,
) -> tuple[Policy, dict[str, Any]]:
    """The list with fresh facts, and a summary of what changed. Rules are pruned, then sorted, then added."""
    options = LearnOptions.checked(target=target, ignore=ignore, weight=weight)
    estimates = any(outcome.probability is not None for outcome in model.outcomes)
    if options.ignore and not extend:
        raise RulecError("--ignore keeps a column out of new rules, so it needs --extend.")
    answers = model_target(source, model.header, model.classes, target)
    dataset, source = read_dataset(source, model.header, model.tested_columns, answers, weight)
    statistics = RuleStatistics(dataset, model)

    # The copies that flag by value follow from the rules, so they are written anew once those have changed.
    flags_anew = (prune or sort or extend) and bool(loose_copies(model))
    current = without_copies(model) if flags_anew else model
    # A ranking list is pruned by its probabilities, which an edit may have left stale.
    current = current if model.ranks is None else remeasured(current, statistics, estimates)
    rules = list(current.rules)
    if prune:
        rules = prune_list(rules, current.outcomes[-1], _for_pruning(model, statistics))
    if sort:
        rules = sort_rules(rules, statistics)
    new = model.with_branches([*rules, model.branches[-1]])
    if extend:
        goal = Goal("accuracy" if model.ranks is None else "rank", "as the list does")
        learner = KeptRulesLearner(new, source, dataset, options, taken=model.names)
        new, statistics = learner.in_file(learner.fit(slice(None), options.threads, goal)), learner.statistics

    new = remeasured(new, statistics, estimates)
    hits = np.bincount(decide(new, statistics.dataset.table), minlength=len(new.outcomes))
    if idle := [
        rule.name
        for rule, rows in zip(new.rules, hits, strict=False)
        if not rows and not (statistics.ranks and is_guard(rule))
    ]:
        notify(f"No row of {source.origin} is decided by {named(idle)}. rulec check says if none can be.")
    rates = [(rule.name, new.risk(rule.outcome) or 0) for rule in new.rules if not rule.keep]
    if risen := [name for (_, above), (name, rate) in pairwise(rates) if rate > above]:
        stay = "" if flags_anew else " Labels stay."
        notify(f"On {source.origin}, the rate of {named(risen)} is higher than that of the rule above.{stay}")
    if flags_anew:
        new = _flagged_as(model, new, statistics)
    summary = {"target": dataset.target, "rows": source.row_count}
    scores = {"old": _score(model, statistics.dataset), "new": _score(new, statistics.dataset)}
    return new, summary | scores | {"changes": changes(model, new)}


def _flagged_as(old: Policy, new: Policy, statistics: RuleStatistics) -> Policy:
    """By value, on as many rows."""
    dataset = _with_own_value(old, statistics.dataset)
    share = float(np.average(flagged_by(old, dataset), weights=dataset.row_weights()))
    return recounted(ladder_by_value(new, dataset, share), statistics)


def _with_own_value(model: Policy, dataset: Dataset) -> Dataset:
    if model.header.value not in dataset.table.columns or len(dataset.classes) != 2:
        return dataset
    bad = None if model.ranks is None else dataset.classes.index(model.ranks)
    return replace(with_value(dataset, model.header.value), positive=bad)


def _for_pruning(model: Policy, statistics: RuleStatistics) -> RuleStatistics:
    """Never to flag a rare class is accurate, so there errors get the prices at which a lower loss is a higher F1."""
    dataset = statistics.dataset
    caught = _headline(model, dataset, decide(model, dataset.table)).get("caught")
    if not caught or statistics.ranks or dataset.costs:
        return statistics
    rare, alarm = caught["label"], max(caught["f1"] / 2, _LEAST_PRICE)
    common = dataset.classes[1 - dataset.classes.index(rare)]
    costs = Cost(actual=rare, predicted=common, amount=1 - alarm), Cost(actual=common, predicted=rare, amount=alarm)
    return RuleStatistics(replace(dataset, costs=costs), model)


def _headline(model: Policy, dataset: Dataset, decisions: NDArray[np.intp]) -> Scores:
    return scores_of(dataset, dataset.encode([outcome.label for outcome in model.outcomes])[decisions]).headline()


def _score(model: Policy, dataset: Dataset) -> dict[str, float]:
    decisions, dataset = decide(model, dataset.table), _with_own_value(model, dataset)
    headline = _headline(model, dataset, decisions)
    scores: dict[str, Any] = {**headline, **headline.get("caught", {})}
    if model.ranks is not None:
        scores |= rank_headline(
            dataset, np.array([probabilities(each, dataset.classes) for each in model.outcomes])[decisions]
        )
    names = ("recall", "precision", "f1", "accuracy", "cost", "auc", "log_loss", "rmse")
    measures: dict[str, float] = {name: scores[name] for name in names if scores.get(name) is not None}
    return {"rules": model.rule_count, "conditions": model.size, **measures}


def refit_file(
    model: Policy, source: Source, target: str | None, weight: str | None, ignore: Sequence[str] | None, **steps: bool
) -> tuple[Policy, dict[str, Any]]:
    """As `refit_rules`."""
    new, summary = _refitted(model, source, target, weight, ignore, steps)
    note_broken_trends(new)
    return new, summary


def _refitted(
    model: Policy,
    source: Source,
    target: str | None,
    weight: str | None,
    ignore: Sequence[str] | None,
    steps: Mapping[str, bool],
) -> tuple[Policy, dict[str, Any]]:
    if model.scorecard:
        if ignore or any(steps.values()):
            raise RulecError(
                "A scorecard is refitted as it stands, with no --prune, --sort, --extend or --ignore. "
                "To add factors, use rulec learn --model scorecard --keep."
            )
        return refit_scorecard(model, source, target, weight)
    if any(steps.values()):
        require_one_output(model, "--prune, --sort and --extend")
    source = computed_source(model, source, every_input=steps["extend"])
    ignore = [*(ignore or ()), *(unusable_columns(model, source) if steps["extend"] else ())]
    if steps["extend"]:
        held = {each.column for each in model.header.monotone}
        ignore += [name for name in following_monotone(model, held) - {model.main} if name in source.columns]
    return refit_rules(model, source, target, weight, ignore, **steps)
