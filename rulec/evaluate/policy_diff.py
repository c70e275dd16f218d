"""What an edit to a policy does: to every possible row, and to the rows of a table."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.analysis.changes import policy_changes
from rulec.analysis.policy_equivalence import compare_policies
from rulec.data.inputs import read_inputs
from rulec.data.source import Source
from rulec.data.table import Table
from rulec.data.target_column import optional_target
from rulec.engine.computed import Computed
from rulec.evaluate.diff import score_changes
from rulec.inference import apply_policy
from rulec.ir.outputs import OutputColumn
from rulec.ir.policy import Policy


def diff_policies(old: Policy, new: Policy, source: Source | None = None, target: str | None = None) -> dict[str, Any]:
    """What `rulec diff --json` reports."""
    report = {**compare_policies(old, new), "outputs": list(new.outputs), "changes": policy_changes(old, new)}
    return report if source is None else report | {"data": _effect(old, new, source.require_rows(), target)}


def _effect(old: Policy, new: Policy, source: Source, target: str | None) -> dict[str, Any]:
    table = read_inputs(source, old.used_inputs, old.header.missing)
    # A column that both read alike is warned of once.
    rest = [each for each in new.used_inputs if each not in old.used_inputs or old.header.missing != new.header.missing]
    again = Table({**table.columns, **read_inputs(source, rest, new.header.missing).columns}, table.row_count)
    before, after = apply_policy(old, table), apply_policy(new, again)
    flipped, moves, outputs = np.zeros(source.row_count, np.bool_), list[dict[str, Any]](), {}
    for name in dict.fromkeys((*old.outputs, *new.outputs)):
        was, now = _values(before, name), _values(after, name)
        flipped |= (changed := was != now)
        outputs[name] = int(changed.sum())
        ends = (
            zip(_rules(each, name)[changed], values[changed], strict=True)
            for each, values in ((before, was), (after, now))
        )
        for pair, rows in Counter(zip(*ends, strict=True)).items():
            sides = ({"output": name, "rule": rule, "label": label} for rule, label in pair)
            moves.append(dict(zip(("old", "new"), sides, strict=True)) | {"rows": rows})
    report = {"rows": source.row_count, "flipped": int(flipped.sum()), "outputs": outputs}
    if scores := _scores(before, after, source, target):
        report["scores"] = scores
    report["moves"] = sorted(moves, key=lambda move: -move["rows"])
    return report | {"flipped_at": {"unit": source.position_word, "positions": source.positions[flipped].tolist()}}


def _values(result: Computed, name: str) -> NDArray[np.object_]:
    if name not in result.steps.outputs:
        return np.full(len(result.valid), None)
    values = result.output(name).astype(object)
    return np.where(values != values, np.array(None), values)


def _rules(result: Computed, name: str) -> NDArray[np.object_]:
    for step in result.steps.decisions:
        if name in step.names:
            return result.cells(OutputColumn("", "rule", step.name))
    return np.full(len(result.valid), None)


def _scores(before: Computed, after: Computed, source: Source, target: str | None) -> dict[str, Any] | None:
    """On the rows to which both give a prediction."""
    old, new = before.program, after.program
    if before.steps.main is None or after.steps.main is None or bool(old.classes) != bool(new.classes):
        return None
    was, now = (_values(each, each.steps.main or "") for each in (before, after))
    both = np.not_equal(was, np.array(None)) & np.not_equal(now, np.array(None))
    labels = (*new.classes, *old.classes, *was[both], *now[both]) if new.classes else ()
    header, source = new.header if new.header.target else old.header, source.where(both)
    if not both.any() or not (answers := optional_target(source, header, tuple(dict.fromkeys(labels)), target)):
        return None
    dataset = answers.dataset(source, Table({}, source.row_count), new.header.costs or old.header.costs)
    return score_changes(dataset, *(dataset.encode(each[both][answers.labelled()].tolist()) for each in (was, now)))
