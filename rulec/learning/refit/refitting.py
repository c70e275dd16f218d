"""Brings a hand-edited list up to date with a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rulec.analysis.changes import changes
from rulec.analysis.diagnostics import named
from rulec.data.dataset import Dataset
from rulec.data.source import Source
from rulec.data.target_column import model_target, read_dataset
from rulec.errors import RulecError, notify
from rulec.inference import decide
from rulec.ir.rules import RuleList
from rulec.learning.options import LearnOptions
from rulec.learning.refit.extension import PolicyLearner
from rulec.learning.refit.rule_statistics import RuleStatistics, remeasured
from rulec.learning.refit.simplifying import prune_list, sort_rules
from rulec.metrics.scores import scores_of


def refit_rules(
    model: RuleList,
    source: Source,
    target: str | None = None,
    weight: str | None = None,
    ignore: Sequence[str] | None = None,
    *,
    prune: bool = False,
    sort: bool = False,
    extend: bool = False,
) -> tuple[RuleList, dict[str, Any]]:
    """The list with fresh facts, and a summary of what changed. Rules are pruned, then sorted, then added."""
    options = LearnOptions.checked(target=target, ignore=ignore, weight=weight)
    if options.ignore and not extend:
        raise RulecError("--ignore keeps a column out of new rules, so it needs --extend.")
    answers = model_target(source, model.header, model.classes, target)
    dataset, source = read_dataset(source, model.header, model.used_inputs, answers, weight)
    statistics = RuleStatistics(dataset)

    rules = list(model.rules)
    if prune:
        rules = prune_list(rules, model.otherwise.label, statistics)
    if sort:
        rules = sort_rules(rules, statistics)
    old = {rule.name: rule.precondition for rule in model.rules}
    intact = {rule.name for rule in rules if rule.precondition == old[rule.name]}
    dropped = {("rule", name) for name in old.keys() - {rule.name for rule in rules}}
    written = replace(
        model.written,
        expressions={name: each for name, each in model.written.expressions.items() if name in intact},
        comments={key: lines for key, lines in model.written.comments.items() if key not in dropped},
    )
    new = model.model_copy(update={"rules": tuple(rules), "written": written})
    if extend:
        learner = PolicyLearner(new, source, dataset, options, taken=model.names)
        new, statistics = learner.fit(slice(None), options.threads), learner.statistics

    new = remeasured(new, statistics)
    hits = np.bincount(decide(new, statistics.dataset.table), minlength=len(new.outcomes))
    if idle := [rule.name for rule, rows in zip(new.rules, hits, strict=False) if not rows]:
        notify(f"No row of {source.origin} is decided by {named(idle)}. rulec check says why.")
    summary = {"target": dataset.target, "rows": source.row_count}
    scores = {"old": _score(model, statistics.dataset), "new": _score(new, statistics.dataset)}
    return new, summary | scores | {"changes": changes(model, new)}


def _score(model: RuleList, dataset: Dataset) -> dict[str, float]:
    predicted = dataset.encode([outcome.label for outcome in model.outcomes])[decide(model, dataset.table)]
    scores = scores_of(dataset, predicted).headline()
    measures: dict[str, float] = {name: scores[name] for name in ("accuracy", "cost", "rmse") if name in scores}
    return {"rules": len(model.rules), "conditions": model.size, **measures}
