"""What an edit does: to every possible row, and to the rows of a table."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.analysis.changes import changes
from rulec.analysis.equivalence import compare, decision_of, rank_alike
from rulec.data.dataset import Dataset
from rulec.data.inputs import read_inputs
from rulec.data.source import Source
from rulec.data.table import Table
from rulec.data.target_column import optional_target
from rulec.inference import decide
from rulec.ir.policy import RuleFile
from rulec.ir.rules import RuleList
from rulec.metrics.losses import row_losses
from rulec.metrics.ranking import log_losses, placements
from rulec.metrics.uncertainty import accuracy_change_interval, paired_auc_change, paired_change

_Decisions = NDArray[np.intp]


def diff_rules(old: RuleList, new: RuleList, source: Source | None = None, target: str | None = None) -> dict[str, Any]:
    """What `rulec diff --json` reports."""
    report = {**compare(old, new), "changes": changes(old, new)}
    return report if source is None else report | {"data": _effect(old, new, source, target)}


def _effect(old: RuleList, new: RuleList, source: Source, target: str | None) -> dict[str, Any]:
    source.require_rows()
    before, after = map(decide, (old, new), read_for_both(old, new, source))
    labels = [[outcome.label for outcome in model.outcomes] for model in (old, new)]
    ends = [
        [decision_of(model, at, rank_alike(old, new)) for at in range(len(model.rules) + 1)] for model in (old, new)
    ]
    code: dict[tuple[Any, ...], int] = {}
    codes = [
        np.array([code.setdefault((end["label"], end.get("probability")), len(code)) for end in each]) for each in ends
    ]
    flipped = np.flatnonzero(codes[0][before] != codes[1][after])
    report: dict[str, Any] = {"rows": source.row_count, "flipped": len(flipped)}
    gain = None
    header = new.header if new.header.target else old.header
    if answers := optional_target(source, header, tuple(dict.fromkeys((*new.classes, *old.classes))), target):
        dataset, labelled = (
            answers.without_inputs(source, new.header.costs or old.header.costs),
            answers.labelled(),
        )
        was, now = dataset.encode(labels[0])[before[labelled]], dataset.encode(labels[1])[after[labelled]]
        report["scores"] = score_changes(dataset, was, now)
        gain = np.zeros(source.row_count)
        gain[labelled] = row_losses(dataset, was) - row_losses(dataset, now)
        if rank_alike(old, new):
            positive = dataset.y == dataset.classes.index(new.ranks)
            earlier, later = (
                np.array([end["probability"] for end in each])[at[labelled]]
                for each, at in zip(ends, (before, after), strict=True)
            )
            report["scores"] |= rank_changes(positive, earlier, later)
            gain[labelled] = log_losses(positive, earlier) - log_losses(positive, later)
    if rank_alike(old, new):
        positive_before, positive_after = (np.array([label == new.ranks for label in each]) for each in labels)
        report["relabelled"] = int(np.count_nonzero(positive_before[before] != positive_after[after]))
    report["moves"] = _moves(ends, before[flipped], after[flipped], None if gain is None else gain[flipped])
    report["flipped_at"] = {"unit": source.position_word, "positions": source.positions[flipped].tolist()}
    return report


def read_for_both(old: RuleFile, new: RuleFile, source: Source) -> tuple[Table, Table]:
    """A column that both files read alike is read once, and so warned of once."""
    table = read_inputs(source, old.used_inputs, old.header.missing)
    read = {each for each in old.used_inputs if old.header.missing == new.header.missing}
    rest = read_inputs(source, [each for each in new.used_inputs if each not in read], new.header.missing)
    return table, Table({**table.columns, **rest.columns}, table.row_count)


def _moves(
    ends: list[list[dict[str, Any]]], before: _Decisions, after: _Decisions, gain: NDArray[np.float64] | None
) -> list[dict[str, Any]]:
    """The flipped rows, by the pair of rules that they moved between. The commonest move is first."""
    width = len(ends[1])
    pairs, move, rows = np.unique(before * width + after, return_inverse=True, return_counts=True)
    counts = {"rows": rows}
    if gain is not None:
        counts["better"], counts["worse"] = (
            np.bincount(move[each], minlength=len(pairs)) for each in (gain > 0, gain < 0)
        )
    return [
        {"old": ends[0][pairs[at] // width], "new": ends[1][pairs[at] % width]}
        | {name: int(each[at]) for name, each in counts.items()}
        for at in np.argsort(-rows, kind="stable")
    ]


def score_changes(dataset: Dataset, was: NDArray[Any], now: NDArray[Any]) -> dict[str, Any]:
    before, after = row_losses(dataset, was), row_losses(dataset, now)
    if not dataset.classes:
        return {"mae": paired_change(np.sqrt(before), np.sqrt(after)), "mse": paired_change(before, after)}
    scores = {"accuracy": paired_change(1 - before, 1 - after) | {"interval": accuracy_change_interval(before - after)}}
    if dataset.costs:
        scores["cost"] = paired_change(*(row_losses(dataset, each, priced=True) for each in (was, now)))
    return scores


def rank_changes(positive: NDArray[np.bool_], was: NDArray[np.float64], now: NDArray[np.float64]) -> dict[str, Any]:
    """From each row's two probabilities of being positive."""
    scores = {"log_loss": paired_change(log_losses(positive, was), log_losses(positive, now))}
    before, after = placements(positive, was), placements(positive, now)
    return scores | {"auc": paired_auc_change(before, after)} if before and after else scores
