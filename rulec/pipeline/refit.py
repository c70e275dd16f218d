"""Brings a hand-edited list up to date with a table."""

from dataclasses import replace
from typing import Any

import numpy as np

from rulec.analysis.diagnostics import named
from rulec.analysis.truth import read_truth
from rulec.data.scoring import read_inputs
from rulec.data.source import Source
from rulec.data.weights import read_weights
from rulec.engine.rules import decide
from rulec.errors import RulecError, notify
from rulec.ir.rules import RuleList
from rulec.pipeline.options import LearnOptions
from rulec.pipeline.refit_evidence import Evidence
from rulec.pipeline.refit_extension import LearnerAround
from rulec.pipeline.refit_facts import with_facts
from rulec.pipeline.refit_pruning import prune_rules, sort_rules


def refit(
    model: RuleList,
    source: Source,
    options: LearnOptions,
    *,
    prune: bool = False,
    sort: bool = False,
    extend: bool = False,
) -> tuple[RuleList, dict[str, Any]]:
    """The list with fresh facts, and its score before and after. Rules are pruned, then sorted, then added."""
    if options.ignore and not extend:
        raise RulecError("--ignore keeps a column out of new rules, so it needs --extend.")
    header = model.header
    truth = read_truth(header, model.classes, source, options.target)
    if len(truth.rows) < source.row_count:
        source = source.take(truth.rows)
    weights = None if options.weight is None else read_weights(source, options.weight)
    evidence = Evidence(read_inputs(source, model.used_inputs, header.missing), truth, header.costs, weights)

    rules = list(model.rules)
    if prune:
        rules = prune_rules(rules, model.otherwise.label, evidence)
    if sort:
        rules = sort_rules(rules, evidence)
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
        learner = LearnerAround(new, source, evidence, options, taken=model.names)
        new, evidence = learner.fit(slice(None), options.threads), learner.evidence

    new = with_facts(new, evidence)
    hits = np.bincount(decide(new, evidence.table), minlength=len(new.outcomes))
    if idle := [rule.name for rule, rows in zip(new.rules, hits, strict=False) if not rows]:
        notify(f"No row of {source.origin} is decided by {named(idle)}. rulec check says why.")
    summary = {"target": truth.target, "rows": source.row_count}
    return new, summary | {"old": _score(model, evidence), "new": _score(new, evidence)}


def _score(model: RuleList, evidence: Evidence) -> dict[str, float]:
    truth, costs = evidence.truth, model.header.costs
    predicted = truth.encode([outcome.label for outcome in model.outcomes])[decide(model, evidence.table)]
    loss = float(truth.losses(predicted).mean())
    score = {"rules": len(model.rules), "conditions": model.size}
    if model.header.is_regression:
        return {**score, "rmse": loss**0.5}
    cost = float(np.average(truth.losses(predicted, costs), weights=evidence.weights))
    return {**score, "accuracy": 1 - loss, **({"cost": cost} if costs else {})}
