"""What an edit does: to every possible row, and to the rows of a table."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.analysis.changes import changes
from rulec.analysis.equivalence import compare
from rulec.analysis.truth import Truth, find_target, read_truth, require_rows
from rulec.data.scoring import read_inputs
from rulec.data.source import Source
from rulec.data.table import Table
from rulec.engine.rules import decide
from rulec.evaluate.scores import NORMAL_95
from rulec.ir.rules import RuleList
from rulec.ir.schema import Cost

_Decisions = NDArray[np.intp]


def diff(old: RuleList, new: RuleList, source: Source | None = None, target: str | None = None) -> dict[str, Any]:
    """What `rulec diff --json` reports."""
    report = {**compare(old, new), "changes": changes(old, new)}
    return report if source is None else report | {"data": _effect(old, new, source, target)}


def _effect(old: RuleList, new: RuleList, source: Source, target: str | None) -> dict[str, Any]:
    require_rows(source)
    before, after = _decisions(old, new, source)
    labels = [[outcome.label for outcome in model.outcomes] for model in (old, new)]
    code = {label: at for at, label in enumerate(dict.fromkeys(labels[0] + labels[1]))}
    codes = [np.array([code[label] for label in each]) for each in labels]
    flipped = np.flatnonzero(codes[0][before] != codes[1][after])
    report: dict[str, Any] = {"rows": source.row_count, "flipped": len(flipped)}
    gain = None
    header = new.header if new.header.target else old.header
    if (target := find_target(header, source, target)) is not None:
        truth = read_truth(header, tuple(dict.fromkeys((*new.classes, *old.classes))), source, target)
        was, now = truth.encode(labels[0])[before[truth.rows]], truth.encode(labels[1])[after[truth.rows]]
        report["scores"] = _scores(truth, was, now, new.header.costs or old.header.costs)
        gain = np.zeros(source.row_count)
        gain[truth.rows] = truth.losses(was) - truth.losses(now)
    report["moves"] = _moves(old, new, before[flipped], after[flipped], None if gain is None else gain[flipped])
    report["flipped_at"] = {"unit": source.position_word, "positions": source.positions[flipped].tolist()}
    return report


def _decisions(old: RuleList, new: RuleList, source: Source) -> tuple[_Decisions, _Decisions]:
    """A column that both lists read alike is read once, and so warned of once."""
    table = read_inputs(source, old.used_inputs, old.header.missing)
    read = {(each.name, each.type) for each in old.used_inputs if old.header.missing == new.header.missing}
    rest = read_inputs(
        source, [each for each in new.used_inputs if (each.name, each.type) not in read], new.header.missing
    )
    return decide(old, table), decide(new, Table({**table.columns, **rest.columns}, table.row_count))


def _moves(
    old: RuleList, new: RuleList, before: _Decisions, after: _Decisions, gain: NDArray[np.float64] | None
) -> list[dict[str, Any]]:
    """The flipped rows, by the pair of rules that they moved between. The commonest move is first."""
    width = len(new.outcomes)
    pairs, move, rows = np.unique(before * width + after, return_inverse=True, return_counts=True)
    counts = {"rows": rows}
    if gain is not None:
        counts["better"], counts["worse"] = (
            np.bincount(move[each], minlength=len(pairs)) for each in (gain > 0, gain < 0)
        )
    ends = [
        [{"rule": name, "label": outcome.label} for name, outcome in zip(model.names, model.outcomes, strict=True)]
        for model in (old, new)
    ]
    return [
        {"old": ends[0][pairs[at] // width], "new": ends[1][pairs[at] % width]}
        | {name: int(each[at]) for name, each in counts.items()}
        for at in np.argsort(-rows, kind="stable")
    ]


def _scores(truth: Truth, was: NDArray[Any], now: NDArray[Any], costs: tuple[Cost, ...]) -> dict[str, Any]:
    before, after = truth.losses(was), truth.losses(now)
    if not truth.classes:
        return {"mae": _paired(np.sqrt(before), np.sqrt(after)), "mse": _paired(before, after)}
    scores = {"accuracy": _paired(1 - before, 1 - after) | {"interval": _accuracy_interval(before - after)}}
    if costs:
        scores["cost"] = _paired(truth.losses(was, costs), truth.losses(now, costs))
    return scores


def _paired(before: NDArray[np.float64], after: NDArray[np.float64]) -> dict[str, Any]:
    """Both lists meet the same rows, so only the spread of each row's own change is in doubt."""
    steps = after - before
    change = float(steps.mean())
    margin = NORMAL_95 * float(steps.std(ddof=len(steps) > 1)) / math.sqrt(len(steps))
    interval = [change - margin, change + margin]
    return {"old": float(before.mean()), "new": float(after.mean()), "change": change, "interval": interval}


def _accuracy_interval(gain: NDArray[np.float64]) -> list[float]:
    """Agresti and Min's: half a row more of each kind keeps the interval honest when few rows flip."""
    better, worse, rows = int((gain > 0).sum()) + 0.5, int((gain < 0).sum()) + 0.5, len(gain) + 2
    margin = NORMAL_95 * math.sqrt(better + worse - (better - worse) ** 2 / rows)
    return [max((better - worse - margin) / rows, -1.0), min((better - worse + margin) / rows, 1.0)]
