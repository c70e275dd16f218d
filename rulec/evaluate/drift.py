"""Whether a new table still looks like the one that the rules were made for."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.analysis.diagnostics import named
from rulec.data.inputs import read_inputs
from rulec.data.source import Source
from rulec.data.table import Column, Table
from rulec.data.target_column import optional_target
from rulec.errors import RulecError, notify
from rulec.inference import decide
from rulec.ir.rules import Outcome, RuleList
from rulec.ir.schema import Input, Value
from rulec.metrics.losses import rmse, row_losses
from rulec.metrics.uncertainty import SampleMean, beyond_chance, shift_by_chance, stability_index

_MOST_UNSEEN = 5


@dataclass(frozen=True, eq=False)
class _Record:
    """What a list did on some rows."""

    hits: NDArray[np.intp]
    # For each outcome, its error rate or mean squared error. None where there are no answers.
    losses: list[SampleMean] | None
    # None where only the file's facts are known.
    table: Table | None = None


def measure_drift(
    model: RuleList, source: Source, reference: Source | None, target: str | None, threshold: float
) -> dict[str, Any]:
    """What `rulec drift --json` reports. An alarm is a change past the threshold that chance does not explain."""
    if not 0 <= threshold <= 1:
        raise RulecError(f"--threshold takes a share from 0 to 1, such as 0.05, not {threshold:g}.")
    now = _observed(model, source, target)
    then = _recorded(model) if reference is None else _observed(model, reference, target)
    rows, earlier = int(now.hits.sum()), int(then.hits.sum())
    shares, expected = now.hits / rows, then.hits / earlier
    shift = float(np.abs(shares - expected).sum() / 2)
    alarms = []
    if shift > max(threshold, shift_by_chance(now.hits, then.hits)):
        alarms.append(alarm_of("shift", None, 0.0, shift))
    rules: list[dict[str, Any]] = []
    for at, (name, outcome) in enumerate(zip(model.names, model.outcomes, strict=True)):
        share, was = SampleMean.of_count(now.hits[at], rows), SampleMean.of_count(then.hits[at], earlier)
        rules.append({"name": name, "label": outcome.label, "hits": int(now.hits[at])} | _pair("share", share, was))
        if abs(share.value - was.value) > threshold and beyond_chance(share, was):
            alarms.append(alarm_of("share", name, was.value, share.value))
    report: dict[str, Any] = {"rows": rows, "expected_rows": earlier, "threshold": threshold, "shift": shift}
    report["psi"] = stability_index(now.hits, then.hits)
    if now.losses:
        unknown = [SampleMean(0, 0.0, 0.0)] * len(rules)
        losses, past = ([*each, SampleMean.pooled(each)] for each in (now.losses, then.losses or unknown))
        for entry, loss, was in zip([*rules, report], losses, past, strict=True):
            alarms += _note_errors(entry, loss, was, model.header.is_regression, threshold)
    assert now.table is not None
    columns = [column_entry(model, each, now.table, then.table) for each in model.used_inputs]
    alarms += (alarm for column in columns for alarm in column_alarms(column, rows, earlier, threshold))
    return report | {"rules": rules, "columns": columns, "alarms": alarms}


def _observed(model: RuleList, source: Source, target: str | None) -> _Record:
    source.require_rows()
    table = read_inputs(source, model.used_inputs, model.header.missing)
    decisions, count = decide(model, table), len(model.outcomes)
    means = None
    if answers := optional_target(source, model.header, model.classes, target):
        dataset, known = answers.without_inputs(source), decisions[answers.labelled()]
        losses = row_losses(dataset, dataset.encode([outcome.label for outcome in model.outcomes])[known])
        sums = (np.bincount(known, each, count).tolist() for each in (None, losses, losses**2))
        means = [SampleMean(*each) for each in zip(*sums, strict=True)]
    return _Record(np.bincount(decisions, minlength=count), means, table)


def _recorded(model: RuleList) -> _Record:
    rows = [outcome.recorded_rows for outcome in model.outcomes]
    if not any(rows):
        raise RulecError("The rules have no counts to compare with. Add them with rulec refit, or pass --reference.")
    bare = [rule.name for rule in model.rules if rule.outcome == Outcome(label=rule.outcome.label)]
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
) -> list[Any]:
    """Adds the errors to a rule's entry, or to the whole report, and gives the alarm that they raise, if any."""
    measure = "rmse" if regression else "error_rate"
    entry |= _pair(measure, now, then, root=regression)
    value, was = entry[measure], entry[f"expected_{measure}"]
    if now.rows and then.rows and value - was > threshold * (was if regression else 1) and beyond_chance(now, then):
        return [alarm_of(measure, entry.get("name"), was, value)]
    return []


def column_entry(model: RuleList, column: Input, now: Table, then: Table | None) -> dict[str, Any]:
    cells, before = now.columns[column.name], then.columns[column.name] if then else None
    entry: dict[str, Any] = {"name": column.name, "missing": float(cells.missing().mean())}
    entry["expected_missing"] = float(before.missing().mean()) if before else None
    entry |= {"unseen": None, "unseen_values": []}
    if column.type == "text" and (column.values or before):
        tests = (each for rule in model.rules for each in rule.conditions if each.column == column.name)
        tested = (value for each in tests for value in each.listed)
        entry |= _unseen(cells, {*column.values, *tested, *(before.categories if before else ())})
    return entry


def _unseen(cells: Column, known: set[Value]) -> dict[str, Any]:
    counts = np.bincount(cells.values[~cells.missing()], minlength=len(cells.categories)).tolist()
    new = [(value, rows) for value, rows in zip(cells.categories, counts, strict=True) if value not in known]
    commonest = sorted(new, key=lambda pair: -pair[1])[:_MOST_UNSEEN]
    return {
        "unseen": sum(rows for _, rows in new) / len(cells.values),
        "unseen_values": [{"value": value, "rows": rows} for value, rows in commonest],
    }


def column_alarms(column: dict[str, Any], rows: int, earlier: int, threshold: float) -> Iterator[dict[str, Any]]:
    if (column["unseen"] or 0) > threshold:
        yield alarm_of("unseen", column["name"], 0.0, column["unseen"])
    now, was = column["missing"], column["expected_missing"]
    moved = was is not None and abs(now - was) > threshold
    if moved and beyond_chance(SampleMean.of_count(now * rows, rows), SampleMean.of_count(was * earlier, earlier)):
        yield alarm_of("missing", column["name"], was, now)


def alarm_of(measure: str, name: str | None, expected: float, found: float) -> dict[str, Any]:
    return {"measure": measure, "name": name, "expected": expected, "found": found}
