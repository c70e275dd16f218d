"""Whether a new table still looks like the one that the rules were made for."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from rulec.analysis.diagnostics import named
from rulec.data.dataset import Dataset
from rulec.data.inputs import read_inputs
from rulec.data.source import Source
from rulec.data.table import Column
from rulec.data.target_column import optional_target
from rulec.dsl.printer import format_results
from rulec.engine.interpreter import run_policy
from rulec.engine.steps import Computed
from rulec.errors import RulecError, notify
from rulec.evaluate.population import Population
from rulec.evaluate.score_record import factor_lines
from rulec.ir.policy import Policy
from rulec.ir.rules import Branch, Outcome, columns_tested
from rulec.ir.schema import Input, Label
from rulec.ir.steps import PROBLEM, Collect, Score, listings_of
from rulec.lowering import lower_policy
from rulec.metrics.losses import rmse, row_losses
from rulec.metrics.ranking import placements
from rulec.metrics.uncertainty import (
    SampleMean,
    auc_falls,
    beyond_chance,
    beyond_zero,
    shift_by_chance,
    stability_index,
)
from rulec.results import Alarm, ColumnDrift, Drift

_MOST_UNSEEN = 5


class Answers(NamedTuple):
    """Of the rows that have one."""

    positive: NDArray[np.bool_]
    risk: NDArray[np.float64]


def _score_drift(policy: Policy, score: Score, now: Population, then: Population) -> dict[str, Any]:
    """What was expected is None where `then` does not say."""
    assert now.scores is not None
    report: dict[str, Any] = {"name": score.name, "mean": float(now.scores.mean()), "expected_mean": then.mean(score)}
    report |= {"psi": then.bands.psi(now.scores) if then.bands else None, "factors": []}
    for name, factor in zip(listings_of(score), score.factors, strict=True):
        counts, before = now.lines[name], then.lines.get(name)
        lines = [dict(each) for each in factor_lines(policy, factor)]
        entry: dict[str, Any] = {
            "name": factor.name,
            "psi": None if before is None else stability_index(counts, before),
        }
        for prefix, each in (("", counts), ("expected_", before)):
            entry[f"{prefix}mean"] = None if each is None else float(np.average(factor.points, weights=each))
            for at, line in enumerate(lines):
                line[f"{prefix}share"] = None if each is None else float(each[at] / each.sum())
        report["factors"].append(entry | {"lines": lines})
    return report


def _score_alarms(score: Score, now: Population, then: Population, threshold: float) -> Iterator[Alarm]:
    for name, before in then.lines.items():
        counts = now.lines[name]
        moves = np.abs(counts / counts.sum() - before / before.sum())
        # Against a reference, a line that moves as much alone has an alarm of its own.
        is_told = then.scores is not None and moves.max() > threshold
        if not is_told and (shift := moves.sum() / 2) > max(threshold, shift_by_chance(counts, before)):
            yield _alarm_of("factor", name, 0.0, float(shift))
    if now.scores is None or then.bands is None:
        return
    # The score at which the cumulative shares lie furthest apart. A file knows them only where its bands start.
    starts, rows = then.bands if then.scores is None else np.unique(then.scores, return_counts=True)
    levels = np.union1d(now.scores, starts)
    edges = starts if then.scores is None else levels
    below = np.append(0, np.searchsorted(np.sort(now.scores), edges[1:]))
    expected = np.append(0, np.cumsum(rows))[np.searchsorted(starts, edges)]
    at = int(np.abs(below / len(now.scores) - expected / rows.sum()).argmax())
    share, old = SampleMean.of_count(below[at], len(now.scores)), SampleMean.of_count(expected[at], int(rows.sum()))
    if abs(share.value - old.value) > threshold and beyond_chance(share, old):
        at_most = float(levels[levels < edges[at]][-1])
        yield _alarm_of("score", score.name, old.value, share.value) | {"at_most": at_most}


def _odds_drift(name: str, now: Answers, then: Answers | None, threshold: float) -> tuple[dict[str, Any], list[Alarm]]:
    """Whether the odds still come true, and the score still ranks as well as it did."""
    report: dict[str, Any] = {}
    alarms, places = [], [each and placements(*each) for each in (now, then)]
    for prefix, each, own in zip(("", "expected_"), (now, then), places, strict=True):
        report[f"{prefix}rate"] = each and float(each.positive.mean())
        report[f"{prefix}stated_rate"] = each and float(each.risk.mean())
        report[f"{prefix}auc"] = own and float(own[0].mean())
    gap, was = (each and SampleMean.of(each.positive - each.risk) for each in (now, then))
    assert gap is not None
    # Odds that were already off in the earlier table have not drifted.
    is_worse = abs(gap.value) > threshold and (not was or abs(gap.value - was.value) > threshold)
    if is_worse and (beyond_chance(gap, was) if was else beyond_zero(gap)):
        alarms.append(_alarm_of("calibration", name, report["stated_rate"], report["rate"]))
    if (
        places[0]
        and places[1]
        and report["expected_auc"] - report["auc"] > threshold
        and auc_falls(places[1], places[0])
    ):
        alarms.append(_alarm_of("auc", name, report["expected_auc"], report["auc"]))
    return report, alarms


def _alarm_of(measure: str, name: str | None, expected: float, found: float) -> Alarm:
    return {"measure": measure, "name": name, "expected": expected, "found": found}


class _Record(NamedTuple):
    """What a list did on some rows."""

    hits: NDArray[np.intp]
    # For each outcome, its error rate or mean squared error. None where there are no answers.
    losses: list[SampleMean] | None


class _Run(NamedTuple):
    """A policy on one table."""

    result: Computed
    # The true answers of the rows that meet the requirements, and which of the table's rows have one.
    truth: Dataset | None
    labelled: NDArray[np.intp]

    @classmethod
    def of(cls, policy: Policy, source: Source, target: str | None) -> Self:
        result = run_policy(policy, read_inputs(source.require_rows(), policy.used_inputs, policy.header.missing))
        source, rows = result.valid_rows(source), np.flatnonzero(result.valid)
        has_classes = policy.is_labelled or policy.scorecard
        if not (answers := has_classes and optional_target(source, policy.header, policy.classes, target)):
            return cls(result, None, rows[:0])
        return cls(result, answers.without_inputs(source), rows[answers.labelled()])

    def record(self, name: str, branches: Sequence[Branch]) -> _Record:
        fired, means = self.result.fired[name], None
        if self.truth and all(each.outcome for each in branches):
            known = fired[self.labelled]
            losses = row_losses(self.truth, self.truth.encode([each.facts.label for each in branches])[known])
            sums = (np.bincount(known, each, len(branches)).tolist() for each in (None, losses, losses**2))
            means = [SampleMean(*each) for each in zip(*sums, strict=True)]
        return _Record(np.bincount(fired[self.result.valid], minlength=len(branches)), means)

    def column(self, name: str, only_valid: bool) -> Column:
        return self.result.table.columns[name].take(self.result.valid if only_valid else self.result.table.readable)

    def answers(self, positive: Label | None) -> Answers | None:
        if not self.truth:
            return None
        risks = self.result.probabilities()[self.labelled, self.result.program.classes.index(positive)]
        return Answers(self.truth.y == self.truth.classes.index(positive), risks)


def measure_drift(
    policy: Policy, source: Source, reference: Source | None, target: str | None, threshold: float
) -> Drift:
    """What `rulec drift --json` reports. An alarm is a change past the threshold that chance does not explain.

    Only the main list and the score have counts, so the rest is judged only by a reference.
    """
    if not 0 <= threshold <= 1:
        raise RulecError(f"--threshold takes a share from 0 to 1, such as 0.05, not {threshold:g}.")
    lists = {name: each for name, each in policy.listings.items() if not isinstance(each, Collect)}
    if not lists:
        raise RulecError("This file has no `decide` and no `score` whose rules could be watched.")
    score = lower_policy(policy).scorecard
    earlier = Population.recorded(score) if score and not reference else Population({}, None)
    if not policy.is_labelled and (not (reference or earlier.lines) or target is not None):
        raise RulecError("The main output is computed, so it has no facts. Pass --reference, and no --target.")
    main = policy.main_list.name if policy.main_list else next(iter(lists))
    if not (policy.is_labelled or reference):
        main = next(iter(earlier.lines))
    branches = lists[main].branches
    run, past = _Run.of(policy, source, target), _Run.of(policy, reference, target) if reference else None
    if past:
        record = past.record(main, branches)
    else:
        record = _recorded(policy) if policy.is_labelled else _Record(earlier.lines[main], None)
    report, alarms = _list_drift(branches, run.record(main, branches), record, policy.header.is_regression, threshold)
    now, then = run.result, past.result if past else None

    unread, was_unread = (float((~each.table.readable).mean()) if each else 0.0 for each in (now, then))
    if unread - was_unread > threshold:
        alarms.append(_alarm_of("unreadable", None, was_unread, unread))

    report["columns"], tested = [], columns_tested(branches)
    used = {each.name: each for each in policy.used_inputs}
    for name in (name for name in policy.columns if name in tested or name in used):
        # What the main list tests is judged on the rows that reach it.
        cells, before = run.column(name, name in tested), past.column(name, name in tested) if past else None
        report["columns"].append(entry := _column_entry(used.get(name, policy.columns[name]), cells, before))
        alarms += _column_alarms(entry, len(cells.values), len(before.values) if before else 0, threshold)

    shares, report["others"] = _shares(then, main) if then else {}, []
    for name, share in _shares(now, main).items():
        was = shares.get(name)
        report["others"].append({"name": name, "share": share.value, "expected_share": was.value if was else None})
        if was and abs(share.value - was.value) > threshold and beyond_chance(share, was):
            alarms.append(_alarm_of("share", name, was.value, share.value))

    if score:
        if not (then or earlier.lines):
            notify(
                "The factors have no counts, so they are not compared. Pass --reference, or write [average 0] on a "
                "factor of a version 3 file and run rulec refit."
            )
        populations = Population.of(score, now), Population.of(score, then) if then else earlier
        report["score"] = _score_drift(policy, score, *populations)
        alarms += _score_alarms(score, *populations, threshold)
        if score.odds and (answers := run.answers(policy.positive)):
            figures, more = _odds_drift(score.name, answers, past.answers(policy.positive) if past else None, threshold)
            report["score"] |= {"positive": policy.positive, **figures}
            alarms += more
    return cast(Drift, report | {"alarms": alarms})


def _list_drift(
    branches: Sequence[Branch], now: _Record, then: _Record, regression: bool, threshold: float
) -> tuple[dict[str, Any], list[Alarm]]:
    rows, earlier = int(now.hits.sum()), int(then.hits.sum())
    shares, expected = now.hits / rows, then.hits / earlier
    shift = float(np.abs(shares - expected).sum() / 2)
    alarms = []
    if shift > max(threshold, shift_by_chance(now.hits, then.hits)):
        alarms.append(_alarm_of("shift", None, 0.0, shift))
    rules: list[dict[str, Any]] = []
    for at, branch in enumerate(branches):
        name, label = branch.name, branch.outcome.label if branch.outcome else format_results(branch)
        share, was = SampleMean.of_count(now.hits[at], rows), SampleMean.of_count(then.hits[at], earlier)
        rules.append({"name": name, "label": label, "hits": int(now.hits[at])} | _pair("share", share, was))
        if abs(share.value - was.value) > threshold and beyond_chance(share, was):
            alarms.append(_alarm_of("share", name, was.value, share.value))
    report: dict[str, Any] = {"rows": rows, "expected_rows": earlier, "threshold": threshold, "shift": shift}
    report["psi"] = stability_index(now.hits, then.hits)
    if now.losses:
        unknown = [SampleMean(0, 0.0, 0.0)] * len(rules)
        losses, past = ([*each, SampleMean.pooled(each)] for each in (now.losses, then.losses or unknown))
        for entry, loss, was in zip([*rules, report], losses, past, strict=True):
            alarms += _note_errors(entry, loss, was, regression, threshold)
    return report | {"rules": rules}, alarms


def _shares(result: Computed, main: str) -> dict[str, SampleMean]:
    rows, shares = int(result.valid.sum()), {}
    for requirement in result.steps.requirements:
        broken = int(result.breaking(requirement.name).sum())
        shares[f"{PROBLEM}.{requirement.name}"] = SampleMean.of_count(broken, len(result.valid))
    for name, hits in result.hits().items():
        shares |= {f"{name}.{rule}": SampleMean.of_count(count, rows) for rule, count in hits.items() if name != main}
    return shares


def _recorded(model: Policy) -> _Record:
    rows = [outcome.recorded_rows for outcome in model.outcomes]
    if not any(rows):
        raise RulecError(
            "The rules have no counts to compare with. Pass --reference, or write [average 0] on a factor "
            "of a version 3 file and run rulec refit."
        )
    bare = [rule.name for rule in model.rules if rule.outcome == Outcome(label=rule.facts.label)]
    if bare:
        notify(f"No facts are recorded for {named(bare)}, so the others may be stale. Refresh them with rulec refit.")
    hits = [count or 0 for count in rows]
    return _Record(np.array(hits), [_recorded_loss(*each) for each in zip(model.outcomes, hits, strict=True)])


def _recorded_loss(outcome: Outcome, rows: int) -> SampleMean:
    if outcome.counts is not None:
        return SampleMean.of_count(rows - dict(outcome.counts).get(outcome.label, 0), rows)
    if outcome.rmse is None:
        return SampleMean(0, 0.0, 0.0)
    # The fourth moment of normal errors, since the file records only the second.
    squared = outcome.rmse * outcome.rmse
    return SampleMean(rows, rows * squared, 3 * rows * squared * squared)


def _pair(measure: str, now: SampleMean, then: SampleMean, *, root: bool = False) -> dict[str, float | None]:
    values = [(rmse(each.total, each.rows) if root else each.value) if each.rows else None for each in (now, then)]
    return {measure: values[0], f"expected_{measure}": values[1]}


def _note_errors(
    entry: dict[str, Any], now: SampleMean, then: SampleMean, regression: bool, threshold: float
) -> list[Alarm]:
    """Adds the errors to a rule's entry, or to the whole report, and gives the alarm that they raise, if any."""
    measure = "rmse" if regression else "error_rate"
    entry |= _pair(measure, now, then, root=regression)
    value, was = entry[measure], entry[f"expected_{measure}"]
    if now.rows and then.rows and value - was > threshold * (was if regression else 1) and beyond_chance(now, then):
        return [_alarm_of(measure, entry.get("name"), was, value)]
    return []


def _column_entry(column: Input, cells: Column, before: Column | None) -> ColumnDrift:
    missing, was = float(cells.missing().mean()), float(before.missing().mean()) if before else None
    entry = ColumnDrift(name=column.name, missing=missing, expected_missing=was, unseen=None, unseen_values=[])
    if column.type == "text" and (column.values or before):
        known = {*column.known_texts, *(before.categories if before else ())}
        counts = np.bincount(cells.values[~cells.missing()], minlength=len(cells.categories)).tolist()
        new = [(value, rows) for value, rows in zip(cells.categories, counts, strict=True) if value not in known]
        commonest = sorted(new, key=lambda pair: -pair[1])[:_MOST_UNSEEN]
        entry["unseen"] = sum(rows for _, rows in new) / len(cells.values)
        entry["unseen_values"] = [{"value": value, "rows": rows} for value, rows in commonest]
    return entry


def _column_alarms(column: ColumnDrift, rows: int, earlier: int, threshold: float) -> Iterator[Alarm]:
    if (unseen := column["unseen"] or 0) > threshold:
        yield _alarm_of("unseen", column["name"], 0.0, unseen)
    now, was = column["missing"], column["expected_missing"]
    if was is None or abs(now - was) <= threshold:
        return
    if beyond_chance(SampleMean.of_count(now * rows, rows), SampleMean.of_count(was * earlier, earlier)):
        yield _alarm_of("missing", column["name"], was, now)
