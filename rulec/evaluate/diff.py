"""What an edit does: to every possible row, and to the rows of a table."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from rulec.analysis.changes import changes, retitled_factors, with_main_name_of
from rulec.analysis.equivalence import compare
from rulec.analysis.meanings import rank_alike
from rulec.analysis.reasons import compare_reasons
from rulec.data.dataset import Dataset
from rulec.data.inputs import read_inputs
from rulec.data.source import Source
from rulec.data.table import Table
from rulec.data.target_column import optional_target
from rulec.engine.interpreter import run_policy
from rulec.engine.steps import Computed
from rulec.evaluate.pricing import Pricing, read_values
from rulec.ir.outputs import OutputColumn, has_probabilities
from rulec.ir.policy import Policy
from rulec.ir.schema import Label
from rulec.ir.steps import Factor, Score
from rulec.metrics.losses import row_losses
from rulec.metrics.ranking import log_losses, placements
from rulec.metrics.uncertainty import accuracy_change_interval, paired_auc_change, paired_change
from rulec.results import Diff, Effect, Move, Rescoring, ScoreChange

# Each row's rule and its value and, in a list that ranks, its probability.
_Ends = Sequence[NDArray[Any]]


def diff_rules(old: Policy, new: Policy, source: Source | None = None, target: str | None = None) -> Diff:
    proof = compare(old, new)
    if proof["verdict"] != "different":
        proof = compare_reasons(old, new) or proof
    report = cast(Diff, {**proof, "outputs": list(new.outputs), "changes": changes(old, new)})
    if source is not None:
        report["data"] = _effect(with_main_name_of(old, new), new, source.require_rows(), target)
    return report


def _effect(old: Policy, new: Policy, source: Source, target: str | None) -> Effect:
    before, after = map(run_policy, (old, new), _read_for_both(old, new, source))
    flipped, outputs = np.zeros(source.row_count, np.bool_), dict[str, int]()
    are_ranked = old.positive == new.positive and all(has_probabilities(each.program) for each in (before, after))
    positive = new.positive if are_ranked else None
    scores, gain = _scores(before, after, source, target, positive)
    # A score that both files have moves by its factors' lines, since its totals are too many to list.
    totals = {step.name for step in _scores_of(old)} & {step.name for step in _scores_of(new)}
    moves, rescored = list[Move](), dict[str, Rescoring]()
    for name in dict.fromkeys((*old.outputs, *new.outputs)):
        was, now = _values(before, name), _values(after, name)
        flipped |= (changed := was != now)
        outputs[name] = int(changed.sum())
        if name not in totals:
            ends = [_rules(before, name), was], [_rules(after, name), now]
            if positive is not None and rank_alike(old, new) and name == old.main == new.main:
                for end, result in zip(ends, (before, after), strict=True):
                    end.append(_or_none(_risks(result, positive)))
                changed = changed | (ends[0][2] != ends[1][2])
            moves += _moves(name, ends, changed, gain if name == old.main == new.main else None)
        elif (changed := changed & before.valid & after.valid).any():
            steps = (now[changed] - was[changed]).astype(np.float64)
            rescored[name] = Rescoring(
                up=int((steps > 0).sum()),
                down=int((steps < 0).sum()),
                least=float(steps.min()),
                most=float(steps.max()),
                mean=float(steps.mean()),
            )
    if positive is not None:
        flipped |= ~np.isclose(_risks(before, positive), _risks(after, positive), rtol=1e-12, atol=0, equal_nan=True)
    effect = Effect(
        rows=source.row_count,
        flipped=int(flipped.sum()),
        flipped_at={"unit": source.position_word, "positions": source.positions[flipped].tolist()},
        outputs=outputs,
        moves=[*_commonest_first(moves), *_commonest_first(_factor_moves(old, new, before, after))],
    )
    if positive is not None:
        effect["relabelled"] = int((_values(before, old.main or "") != _values(after, new.main or "")).sum())
    if reworded := _rows_with_other_reasons(before, after):
        effect["reasons"] = reworded
    if rescored:
        effect["rescored"] = rescored
    if scores:
        effect["scores"] = scores
    return effect


def _rows_with_other_reasons(before: Computed, after: Computed) -> int:
    was, now = before.steps.scorecard, after.steps.scorecard
    if was is None or now is None:
        return 0
    columns = (OutputColumn("", "factor", place=at) for at in range(max(len(was.factors), len(now.factors))))
    differs = np.zeros(len(before.valid), np.bool_)
    for column in columns:
        differs |= before.cells(column) != after.cells(column)
    return int((differs & before.valid & after.valid).sum())


def _scores_of(policy: Policy) -> list[Score]:
    return [step for step in policy.steps if isinstance(step, Score)]


def _moves(
    name: str, ends: Sequence[_Ends], changed: NDArray[np.bool_], gain: NDArray[np.float64] | None = None
) -> Iterator[Move]:
    """The changed rows, by the rule and the value that they had in each file."""
    pairs = list(zip(*(zip(*(each[changed] for each in end), strict=True) for end in ends), strict=True))
    tallies = {"rows": Counter(pairs)}
    if gain is not None:
        tallies["better"], tallies["worse"] = (Counter(compress(pairs, each[changed])) for each in (gain > 0, gain < 0))
    for pair in tallies["rows"]:
        was, now = ({"output": name, **dict(zip(("rule", "label", "probability"), end, strict=False))} for end in pair)
        yield cast(Move, {"old": was, "new": now} | {key: each[pair] for key, each in tallies.items()})


def _factor_moves(old: Policy, new: Policy, before: Computed, after: Computed) -> Iterator[Move]:
    """Of the factors that both files have. The list of changes names the others."""
    titles = retitled_factors(old, new)
    for name, was in old.listings.items():
        if isinstance(was, Factor) and isinstance(now := new.listings.get(later := titles.get(name, name)), Factor):
            ends = _lines(was, before.fired[name]), _lines(now, after.fired[later])
            yield from _moves(now.name, ends, (ends[0][1] != ends[1][1]) & before.valid & after.valid)


def _lines(factor: Factor, fired: NDArray[np.intp]) -> _Ends:
    return np.array([each.name for each in factor.branches], object)[fired], np.array(factor.points, object)[fired]


def _commonest_first(moves: Iterable[Move]) -> list[Move]:
    return sorted(moves, key=lambda move: -move["rows"])


def _values(result: Computed, name: str) -> NDArray[np.object_]:
    if name not in result.steps.outputs:
        return np.full(len(result.valid), None)
    return _or_none(result.output(name))


def _or_none(values: NDArray[Any]) -> NDArray[np.object_]:
    return np.where(values != values, np.array(None), values.astype(object))


def _risks(result: Computed, positive: Label) -> NDArray[np.float64]:
    return result.probabilities()[:, result.program.classes.index(positive)]


def _rules(result: Computed, name: str) -> NDArray[np.object_]:
    for step in result.steps.decisions:
        if name in step.names:
            return result.cells(OutputColumn("", "rule", step.name))
    return np.full(len(result.valid), None)


def _scores(
    before: Computed, after: Computed, source: Source, target: str | None, positive: Label | None
) -> tuple[dict[str, ScoreChange], NDArray[np.float64] | None]:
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
    priced = new.header if new.header.costs else old.header
    if dataset.costs and (value := Pricing().column(priced, source, dataset.target, dataset.classes)):
        values = read_values(source, value, priced)[answers.labelled()]
        bad = None if positive is None else dataset.classes.index(positive)
        dataset = replace(dataset, value=value, values=values, positive=bad)
    rows, gain = np.flatnonzero(both)[answers.labelled()], np.zeros(len(both))
    was, now = (dataset.encode(each[rows].tolist()) for each in (was, now))
    scores, gain[rows] = _score_changes(dataset, was, now), row_losses(dataset, was) - row_losses(dataset, now)
    if positive is not None:
        earlier, later = (_risks(each, positive)[rows] for each in (before, after))
        is_positive = dataset.y == dataset.classes.index(positive)
        scores |= _rank_changes(is_positive, earlier, later)
        if before.steps.scorecard is None:
            # A rule's probability may change where its label does not.
            gain[rows] = log_losses(is_positive, earlier) - log_losses(is_positive, later)
    return scores, gain


def _read_for_both(old: Policy, new: Policy, source: Source) -> tuple[Table, Table]:
    """A column that both files read alike is read once, and so warned of once."""
    table = read_inputs(source, old.used_inputs, old.header.missing)
    read = {each for each in old.used_inputs if old.header.missing == new.header.missing}
    rest = read_inputs(source, [each for each in new.used_inputs if each not in read], new.header.missing)
    columns = {**table.columns, **rest.columns}
    return table, Table({each.name: columns[each.name] for each in new.used_inputs}, table.row_count)


def _score_changes(dataset: Dataset, was: NDArray[Any], now: NDArray[Any]) -> dict[str, ScoreChange]:
    before, after = row_losses(dataset, was), row_losses(dataset, now)
    if not dataset.classes:
        return {"mae": paired_change(np.sqrt(before), np.sqrt(after)), "mse": paired_change(before, after)}
    scores = {"accuracy": paired_change(1 - before, 1 - after) | {"interval": accuracy_change_interval(before - after)}}
    if dataset.costs:
        # A miss is priced by the unit of value.
        units = 1 if dataset.value is None else np.where(dataset.y == dataset.positive_class, dataset.stakes, 1)
        scores["cost"] = paired_change(*(units * row_losses(dataset, each, priced=True) for each in (was, now)))
    return scores


def _rank_changes(
    positive: NDArray[np.bool_], was: NDArray[np.float64], now: NDArray[np.float64]
) -> dict[str, ScoreChange]:
    """From each row's two probabilities of being positive."""
    scores = {"log_loss": paired_change(log_losses(positive, was), log_losses(positive, now))}
    before, after = placements(positive, was), placements(positive, now)
    return scores | {"auc": paired_auc_change(before, after)} if before and after else scores
