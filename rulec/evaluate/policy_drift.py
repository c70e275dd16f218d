"""Drift in a policy: in its main list as in any other, and in the shares of its other rules and its requirements."""

from dataclasses import replace
from typing import Any

import numpy as np

from rulec.analysis.surroundings import list_of
from rulec.data.source import Source
from rulec.data.target_column import optional_target
from rulec.engine.computed import Computed
from rulec.errors import RulecError
from rulec.evaluate.drift import alarm_of, column_alarms, column_entry, measure_drift
from rulec.evaluate.score_drift import Answers, odds_drift, score_drift
from rulec.ir.policy import Policy
from rulec.ir.steps import PROBLEM, Collect
from rulec.main_list import computed_source, is_labelled, main_list
from rulec.metrics.uncertainty import SampleMean, beyond_chance


def policy_drift(
    policy: Policy, source: Source, reference: Source | None, target: str | None, threshold: float
) -> dict[str, Any]:
    """What `rulec drift --json` reports. Only the main list has facts, so the rest is judged only by a reference."""
    lists = {name: each for name, each in policy.listings.items() if not isinstance(each, Collect)}
    if not lists:
        raise RulecError("This file has no `decide` and no `score` whose rules could be watched.")
    main = policy.main_decision.name if policy.main_decision else next(iter(lists))
    if not is_labelled(policy) and (reference is None or target is not None):
        raise RulecError("The main output is computed, so it has no facts. Pass --reference, and no --target.")
    rules = main_list(policy) if is_labelled(policy) else list_of(lists[main].branches, policy.columns)
    source, now = computed_source(policy, source)
    reference, then = computed_source(policy, reference) if reference else (None, None)
    answers, past = _answers(policy, source, now, target), _answers(policy, reference, then, target)
    if not is_labelled(policy):
        # Its list may stand below the first score, and test what that computes.
        source, reference = _with_all(source, now), _with_all(reference, then) if reference and then else None
    report = measure_drift(rules, source, reference, target, threshold)
    seen = {column["name"] for column in report["columns"]}
    for each in (each for each in policy.used_inputs if each.name not in seen):
        report["columns"].append(entry := column_entry(rules, each, now.table, then.table if then else None))
        report["alarms"] += column_alarms(entry, now.table.row_count, then.table.row_count if then else 0, threshold)
    earlier, report["others"] = _shares(then, main) if then else {}, []
    for name, share in _shares(now, main).items():
        was = earlier.get(name)
        report["others"].append({"name": name, "share": share.value, "expected_share": was.value if was else None})
        if was and abs(share.value - was.value) > threshold and beyond_chance(share, was):
            report["alarms"].append(alarm_of("share", name, was.value, share.value))
    if score := now.steps.scorecard:
        report["score"], alarms = score_drift(policy, score, now, then, threshold)
        report["alarms"] += alarms
        if answers:
            figures, alarms = odds_drift(score.name, answers, past, threshold)
            report["score"] |= {"positive": policy.positive, **figures}
            report["alarms"] += alarms
    return report


def _answers(policy: Policy, source: Source | None, result: Computed | None, target: str | None) -> Answers | None:
    """For a score with odds. The source has only the result's valid rows."""
    if not (policy.scorecard and source and result):
        return None
    if not (answers := optional_target(source, policy.header, policy.classes, target)):
        return None
    at, dataset = policy.classes.index(policy.positive), answers.without_inputs(source)
    positive = dataset.y == dataset.classes.index(policy.positive)
    return Answers(positive, result.probabilities()[result.valid, at][answers.labelled()])


def _with_all(source: Source, result: Computed) -> Source:
    typed = result.table.take(result.valid).columns
    return replace(source, columns={name: column.values for name, column in typed.items()}, typed=typed)


def _shares(result: Computed, main: str) -> dict[str, SampleMean]:
    rows, shares = int(result.valid.sum()), {}
    for at, requirement in enumerate(result.steps.requirements):
        broken = int(np.count_nonzero(result.table.columns[PROBLEM].values == at))
        shares[f"{PROBLEM}.{requirement.name}"] = SampleMean.of_count(broken, len(result.valid))
    for name, hits in result.hits().items():
        shares |= {f"{name}.{rule}": SampleMean.of_count(count, rows) for rule, count in hits.items() if name != main}
    return shares
