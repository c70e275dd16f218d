"""What an edit to a policy does: to every possible row, and to the rows of a table."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.analysis.changes import policy_changes, retitled_factors
from rulec.analysis.policy_equivalence import compare_policies
from rulec.data.source import Source
from rulec.data.target_column import optional_target
from rulec.engine.computed import Computed
from rulec.evaluate.diff import rank_changes, read_for_both, score_changes
from rulec.inference import apply_policy
from rulec.ir.outputs import OutputColumn, has_probabilities
from rulec.ir.policy import Policy
from rulec.ir.schema import Label
from rulec.ir.steps import Factor, Score
from rulec.metrics.losses import row_losses

# Each row's rule, and its value.
_Ends = tuple[NDArray[np.object_], NDArray[np.object_]]


def diff_policies(old: Policy, new: Policy, source: Source | None = None, target: str | None = None) -> dict[str, Any]:
    """What `rulec diff --json` reports."""
    report = {**compare_policies(old, new), "outputs": list(new.outputs), "changes": policy_changes(old, new)}
    return report if source is None else report | {"data": _effect(old, new, source.require_rows(), target)}


def _effect(old: Policy, new: Policy, source: Source, target: str | None) -> dict[str, Any]:
    before, after = map(apply_policy, (old, new), read_for_both(old, new, source))
    flipped, outputs = np.zeros(source.row_count, np.bool_), dict[str, int]()
    are_ranked = old.positive == new.positive and all(has_probabilities(each.program) for each in (before, after))
    positive = new.positive if are_ranked else None
    scores, gain = _scores(before, after, source, target, positive)
    report: dict[str, Any] = {"rows": source.row_count}
    # A score that both files have moves by its factors' lines, since its totals are too many to list.
    totals = {step.name for step in _scores_of(old)} & {step.name for step in _scores_of(new)}
    moves, rescored = list[dict[str, Any]](), dict[str, dict[str, float]]()
    for name in dict.fromkeys((*old.outputs, *new.outputs)):
        was, now = _values(before, name), _values(after, name)
        flipped |= (changed := was != now)
        outputs[name] = int(changed.sum())
        if name not in totals:
            ends = (_rules(before, name), was), (_rules(after, name), now)
            moves += _moves(name, ends, changed, gain if name == old.main == new.main else None)
        elif (changed := changed & before.valid & after.valid).any():
            steps = (now[changed] - was[changed]).astype(np.float64)
            rescored[name] = {"up": int((steps > 0).sum()), "down": int((steps < 0).sum())}
            rescored[name] |= {"least": float(steps.min()), "most": float(steps.max()), "mean": float(steps.mean())}
    if positive is not None:
        flipped |= ~np.isclose(_risks(before, positive), _risks(after, positive), rtol=1e-12, atol=0, equal_nan=True)
        report["relabelled"] = int((_values(before, old.main or "") != _values(after, new.main or "")).sum())
    report |= {"flipped": int(flipped.sum()), "outputs": outputs}
    report |= {key: value for key, value in (("rescored", rescored), ("scores", scores)) if value}
    report["moves"] = [*_commonest_first(moves), *_commonest_first(_factor_moves(old, new, before, after))]
    return report | {"flipped_at": {"unit": source.position_word, "positions": source.positions[flipped].tolist()}}


def _scores_of(policy: Policy) -> list[Score]:
    return [step for step in policy.steps if isinstance(step, Score)]


def _moves(
    name: str, ends: Sequence[_Ends], changed: NDArray[np.bool_], gain: NDArray[np.float64] | None = None
) -> Iterator[dict[str, Any]]:
    """The changed rows, by the rule and the value that they had in each file."""
    pairs = list(zip(*(zip(rules[changed], values[changed], strict=True) for rules, values in ends), strict=True))
    tallies = {"rows": Counter(pairs)}
    if gain is not None:
        tallies["better"], tallies["worse"] = (Counter(compress(pairs, each[changed])) for each in (gain > 0, gain < 0))
    for pair in tallies["rows"]:
        was, now = ({"output": name, "rule": rule, "label": label} for rule, label in pair)
        yield {"old": was, "new": now} | {key: each[pair] for key, each in tallies.items()}


def _factor_moves(old: Policy, new: Policy, before: Computed, after: Computed) -> Iterator[dict[str, Any]]:
    """Of the factors that both files have. The list of changes names the others."""
    titles = retitled_factors(old, new)
    for name, was in old.listings.items():
        if isinstance(was, Factor) and isinstance(now := new.listings.get(later := titles.get(name, name)), Factor):
            ends = _lines(was, before.fired[name]), _lines(now, after.fired[later])
            yield from _moves(now.name, ends, (ends[0][1] != ends[1][1]) & before.valid & after.valid)


def _lines(factor: Factor, fired: NDArray[np.intp]) -> _Ends:
    return np.array([each.name for each in factor.branches], object)[fired], np.array(factor.points, object)[fired]


def _commonest_first(moves: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(moves, key=lambda move: -move["rows"])


def _values(result: Computed, name: str) -> NDArray[np.object_]:
    if name not in result.steps.outputs:
        return np.full(len(result.valid), None)
    values = result.output(name).astype(object)
    return np.where(values != values, np.array(None), values)


def _risks(result: Computed, positive: Label) -> NDArray[np.float64]:
    return result.probabilities()[:, result.program.classes.index(positive)]


def _rules(result: Computed, name: str) -> NDArray[np.object_]:
    for step in result.steps.decisions:
        if name in step.names:
            return result.cells(OutputColumn("", "rule", step.name))
    return np.full(len(result.valid), None)


def _scores(
    before: Computed, after: Computed, source: Source, target: str | None, positive: Label | None
) -> tuple[dict[str, Any], NDArray[np.float64] | None]:
    """On the rows to which both give a prediction, and by how much less each of the source's rows is wrong."""
    old, new = before.program, after.program
    if before.steps.main is None or after.steps.main is None or bool(old.classes) != bool(new.classes):
        return {}, None
    was, now = (_values(each, each.steps.main or "") for each in (before, after))
    both = np.not_equal(was, np.array(None)) & np.not_equal(now, np.array(None))
    labels = (*new.classes, *old.classes, *was[both], *now[both]) if new.classes else ()
    header, source = new.header if new.header.target else old.header, source.where(both)
    if not both.any() or not (answers := optional_target(source, header, tuple(dict.fromkeys(labels)), target)):
        return {}, None
    dataset = answers.without_inputs(source, new.header.costs or old.header.costs)
    rows, gain = np.flatnonzero(both)[answers.labelled()], np.zeros(len(both))
    was, now = (dataset.encode(each[rows].tolist()) for each in (was, now))
    scores, gain[rows] = score_changes(dataset, was, now), row_losses(dataset, was) - row_losses(dataset, now)
    if positive is not None:
        earlier, later = (_risks(each, positive)[rows] for each in (before, after))
        scores |= rank_changes(dataset.y == dataset.classes.index(positive), earlier, later)
    return scores, gain
