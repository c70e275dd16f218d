"""`refit --alert-rate`: tunes a file on some rows, and measures the effect on the others."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rulec.analysis.changes import changes
from rulec.analysis.diagnostics import named
from rulec.data.batches import Batches
from rulec.data.dataset import Dataset
from rulec.data.inputs import read_inputs
from rulec.data.source import Source
from rulec.data.table import Column, Table
from rulec.data.target_column import TargetColumn, model_target, read_dataset
from rulec.dsl.parser import parse_rules
from rulec.dsl.printer import print_rules
from rulec.dsl.using import opener_of
from rulec.engine.first_match import Mask
from rulec.engine.interpreter import run_policy
from rulec.errors import RulecError, counted, notify, quoted
from rulec.evaluate.alerts import alert_lists, as_one_list, from_one_list, is_only_alerts
from rulec.evaluate.examples import run_examples
from rulec.evaluate.folds import set_aside, with_repeats_grouped
from rulec.evaluate.pricing import Pricing, read_values
from rulec.ir.policy import Policy
from rulec.ir.schema import Label
from rulec.ir.steps import Step
from rulec.learning import config
from rulec.learning.bad_class import require_bad_class
from rulec.learning.goal import require_two_classes
from rulec.learning.kept_trends import note_broken_trends
from rulec.learning.options import LearnOptions
from rulec.learning.refit.offering import barred_columns, offered_columns
from rulec.learning.refit.refitting import refit_file
from rulec.learning.refit.rule_statistics import RuleStatistics, recounted, remeasured
from rulec.learning.refit.tuning import Tuner, flagged_by
from rulec.learning.scorecards.policy import with_counts
from rulec.learning.training_data import note_values, with_positive
from rulec.metrics.losses import ratio
from rulec.results import AlertEffect, Alerts


def refitted(
    policy: Policy, source: Source, given: Mapping[str, Any], steps: Mapping[str, bool]
) -> tuple[Policy, dict[str, Any]]:
    """All that `refit` does. `given` are options of learning, and `steps` those of `refit_rules`."""
    if given["alert_rate"] is None:
        for name in ("value", "positive", "protected"):
            if given[name] not in (None, (), []):
                raise RulecError(f"--{name} is for tuning rules to a budget, so it needs --alert-rate.")
        if is_only_alerts(policy):
            raise RulecError("A `collect` has no facts to measure. To tune its rules, pass --alert-rate.")
        return refit_file(policy, source, given["target"], given["weight"], given["ignore"], **steps)
    if any(steps.values()):
        raise RulecError("--alert-rate does not go with --prune, --sort or --extend. Run them one after the other.")
    return _to_alert_rate(policy, source, LearnOptions.checked(**given))


def _to_alert_rate(written: Policy, source: Source, options: LearnOptions) -> tuple[Policy, dict[str, Any]]:
    """The summary's `effect` is on rows whose answers had no part in the edits."""
    assert options.alert_rate is not None
    positive: Label | None
    if is_only_alerts(written):
        old, answers, positive = as_one_list(written, Batches(source), options.target, options.positive)
        first: Step = alert_lists(written)[0]
    else:
        old, first, positive = written, written.labelled_list, options.positive
        answers = model_target(source, old.header, old.classes, options.target)
    dataset, source = _read(old, source, answers, positive, options)
    dataset = _with_value(dataset, old, source, options.value)
    seen = _seen_rows(old, dataset)
    _require_evidence(dataset, seen, source.origin)

    apart = [*options.ignore, *options.protected, *filter(None, [options.weight])]
    barred = barred_columns(old, dataset, _named_in(old, source, apart))
    new = Tuner(old, dataset, seen, options.alert_rate, barred, offered_columns(old, dataset, first, barred)).tuned()
    before, after = (flagged_by(each, dataset) for each in (old, new))
    if before.any() and not after.any():
        raise RulecError(f"refit found no edits that leave any alert within {options.alert_rate:.2%} of the rows.")
    new = _with_facts(new, dataset) if old is written else from_one_list(written, new)
    # What a list's outputs can be, and so what later steps may test, follows from its rules.
    new = parse_rules(print_rules(new), opener=opener_of(written))

    if dataset.value is not None and dataset.value not in new.columns:
        notify(f"The file has no input {quoted(dataset.value)}, so no rule can test it. Declare it to allow that.")
    _note_failing_tests(written, new)
    note_broken_trends(new)
    held = dataset.take(~seen)
    effect: AlertEffect = {
        "alert_rate": options.alert_rate,
        "label": dataset.classes[dataset.positive_class],
        "rows": len(held),
        "positives": int(np.count_nonzero(held.y == held.positive_class)),
        "old": _alerts(held, before[~seen]),
        "new": _alerts(held, after[~seen]),
    }
    if dataset.value is not None:
        effect["value"] = dataset.value
    sizes = {
        side: {"rules": model.rule_count, "conditions": model.size, "flagged": _alerts(dataset, flags)["flagged"]}
        for side, model, flags in (("old", written, before), ("new", new, after))
    }
    summary = {"target": dataset.target, "rows": len(dataset), **sizes, "changes": changes(written, new)}
    return new, summary | {"effect": effect}


def _read(
    policy: Policy, source: Source, answers: TargetColumn, positive: Label | None, options: LearnOptions
) -> tuple[Dataset, Source]:
    """The rows that have an answer and get a decision, with all that the file declares or computes."""
    dataset, source = read_dataset(source, policy.header, policy.used_inputs, answers, options.weight)
    require_two_classes(dataset, "--alert-rate")
    dataset = with_positive(dataset, policy.positive if positive is None else positive)
    if policy.positive not in (None, dataset.classes[dataset.positive_class]):
        raise RulecError(f"The file ranks by {quoted(policy.positive)}, so leave out --positive.")
    require_bad_class(dataset, "--alert-rate")
    result = run_policy(policy, dataset.table)
    source = result.valid_rows(source)
    dataset = replace(dataset, table=result.table).take(result.valid)
    unused = [each for each in policy.header.inputs if each.name not in result.table.columns and source.has(each.name)]
    spare = read_inputs(source, policy.header.to_read(unused), policy.header.missing).columns
    # A condition on a column with unreadable cells would take their rows' decisions away.
    columns = {**dataset.table.columns, **{name: each for name, each in spare.items() if not each.unreadable}}
    return replace(dataset, table=Table(columns, len(dataset))), source


def _with_value(dataset: Dataset, policy: Policy, source: Source, named: str | None) -> Dataset:
    """The column goes by the file's name for it, if it has one."""
    column = Pricing(named or policy.header.value).column(policy.header, source, dataset.target, dataset.classes)
    if column is None:
        return dataset
    own = [each.name for each in policy.header.inputs if source.has(each.name) and column in source.find_all(each.name)]
    if own and policy.columns[own[0]].type != "number":
        raise RulecError(f"The value {quoted(column)} must be an input of type `number`.")
    dataset = replace(dataset, value=own[0] if own else column, values=read_values(source, column, policy.header))
    note_values(dataset)
    assert dataset.value is not None and dataset.values is not None
    columns = {dataset.value: Column("number", dataset.values), **dataset.table.columns}
    return replace(dataset, table=Table(columns, len(dataset)))


def _seen_rows(policy: Policy, dataset: Dataset) -> Mask:
    """Computed columns follow their inputs, so they would make rows look like copies."""
    names = {dataset.value, *(each.name for each in policy.header.inputs)}
    inputs = Table({name: each for name, each in dataset.table.columns.items() if name in names}, len(dataset))
    seen = np.ones(len(dataset), np.bool_)
    seen[set_aside(with_repeats_grouped(replace(dataset, table=inputs)), config.Tuning.held_out, 0)[1]] = False
    return seen


def _named_in(policy: Policy, source: Source, names: Sequence[str]) -> set[str]:
    """What the file calls these columns of the table, or of its own."""
    source = source.flattened()
    found = {each for name in names if name not in policy.columns for each in source.find_all(name)}
    return {*names, *(name for name in policy.columns if source.has(name) and found & {*source.find_all(name)})}


def _require_evidence(dataset: Dataset, seen: Mask, origin: str) -> None:
    for at, rows in enumerate(np.bincount(dataset.y, dataset.row_weights() > 0, 2).tolist()):
        if rows < config.Tuning.least_rows or not dataset.row_weights()[seen & (dataset.y == at)].any():
            raise RulecError(
                f"--alert-rate needs {config.Tuning.least_rows} rows of each class, to tune on some and hold out "
                f"others. {origin} has {counted(int(rows), 'row')} of {quoted(dataset.classes[at])}."
            )


def _alerts(dataset: Dataset, flagged: Mask) -> Alerts:
    weights, bad = dataset.row_weights(), dataset.y == dataset.positive_class
    caught = float(weights @ (flagged & bad))
    alerts: Alerts = {
        "alerts": int(flagged.sum()),
        "flagged": float(weights @ flagged / (weights.sum() or 1)),
        "caught": int((flagged & bad).sum()),
        "recall": ratio(caught, float(weights @ bad)),
        "precision": ratio(caught, float(weights @ flagged)),
    }
    if dataset.value is not None:
        stakes = weights * dataset.stakes * bad
        alerts["value_caught"] = ratio(stakes @ flagged, stakes.sum())
    return alerts


def _with_facts(policy: Policy, dataset: Dataset) -> Policy:
    """A card's points and a ladder's probabilities stay, and with them all that its `monotone` lines promise."""
    if score := policy.scorecard:
        return with_counts(policy, dataset, by_line=bool(score.bands))
    if policy.ranks is not None:
        return recounted(policy, RuleStatistics(dataset, policy))
    estimates = any(each.probability is not None for each in policy.outcomes)
    return remeasured(policy, RuleStatistics(dataset, policy), estimates)


def _note_failing_tests(old: Policy, new: Policy) -> None:
    if old.tests:
        pairs = zip(run_examples(old)["tests"], run_examples(new)["tests"], strict=True)
        if broken := [was["name"] for was, now in pairs if was["passed"] and not now["passed"]]:
            notify(f"These tests no longer pass: {named(broken)}. Correct them, or write `keep` before their rules.")
