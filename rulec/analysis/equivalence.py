"""Proves that two policies give every row the same outputs, or runs a row on which they do not."""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from rulec.analysis.changes import with_main_name_of
from rulec.analysis.diagnostics import format_row, named, plain_row
from rulec.analysis.differences import outputs_differ
from rulec.analysis.meanings import BoxProver, rank_alike
from rulec.analysis.prover import Prover
from rulec.analysis.readings import read_otherwise
from rulec.analysis.solver import BUDGET
from rulec.analysis.space import Row
from rulec.analysis.witnesses import Pair, Witness, Witnesses
from rulec.dsl.formatting import format_label, format_name
from rulec.dsl.literals import TYPE_WORDS
from rulec.errors import RulecError
from rulec.ir.outputs import label_text
from rulec.ir.policy import Policy
from rulec.ir.schema import Label, Value, literal_type, type_of
from rulec.ir.steps import PROBLEM, Decision
from rulec.results import Counterexample, Proof, RuleAnswer

# Of the places where the solver sees two lists differ, this many are searched for a real row.
_MOST_LEADS = 20
_MOST_AT_BORDERS = 3000
_ON_PAPER = "On paper they agree on every row. It is not proved that no rounding error or overflow tells them apart."


def compare(old: Policy, new: Policy, budget: int = BUDGET) -> Proof:
    """The `verdict` is same, different (with an `example`) or undecided (with a `reason`)."""
    _require_like_labels(old, new)
    old = with_main_name_of(old, new)
    boxes, names = BoxProver(old, new, budget), list(dict.fromkeys((*old.outputs, *new.outputs)))
    unproved, misread = [name for name in names if not boxes.agree_on(name)], read_otherwise(old, new)
    same: Proof = {"verdict": "same", "ranks": new.ranks} if rank_alike(old, new) else {"verdict": "same"}
    if not unproved and not misread and _odds(old) == _odds(new):
        return same
    types = {column.name: column.type for column in old.used_inputs}
    for column in new.used_inputs:
        # No one value could stand in a row for both.
        if literal_type(types.get(column.name, column.type)) != literal_type(column.type):
            earlier, later = TYPE_WORDS[types[column.name]], TYPE_WORDS[column.type]
            return {"verdict": "undecided", "reason": f"{format_name(column.name)} was {earlier}, and is now {later}."}
    search, prover = _Search(old, new), Prover((old, new), budget)
    claim = partial(outputs_differ, names=names if misread else unproved)
    if found := search.likely(boxes.leads, misread) or search.among(prover.rows(claim, search.before.usual)):
        return found
    percentages = [format_name(name) for name, cell in misread if cell is None]
    # A proof for doubles is far harder, and hopeless unless there is one on paper.
    agree_on_paper = prover.rules_out(claim, on_paper=True)
    if agree_on_paper and not percentages and prover.rules_out(claim):
        if _odds(old) == _odds(new):
            return same
        return search.further([], []) or _undecided("The labels are the same, but the odds are not.")
    if found := search.further(boxes.leads, misread):
        return found
    if agree_on_paper:
        if percentages:
            return _undecided(f"The rules agree, but percentages in {percentages[0]} are read otherwise.")
        return _undecided(
            _ON_PAPER if not misread else f"Some cells of {format_name(misread[0][0])} are read otherwise."
        )
    reason = (
        f"It is not proved that {named(unproved or names)} cannot change, and no row that was tried shows a change."
    )
    return _undecided(f"The search ran out of its budget. {reason}" if boxes.ran_out else reason)


def _undecided(reason: str) -> Proof:
    return {"verdict": "undecided", "reason": reason}


class _Search:
    """For a row that the two policies answer differently."""

    def __init__(self, old: Policy, new: Policy) -> None:
        self._old, self._new, self.before, self._after = old, new, Witnesses(old, new), Witnesses(new, old)

    def likely(self, leads: Sequence[tuple[Row, Row]], misread: Sequence[tuple[str, Value | None]]) -> Proof | None:
        """`leads` are where boxes differ: the values that matter, and all of them."""
        cells: list[Row] = [{name: cell} for name, cell in misread[:_MOST_LEADS] if cell is not None]
        if self._old.is_one_list and self._new.is_one_list:
            # Boxes have seen the whole of both files.
            for pinned, whole in [*leads, *[(each, each) for each in cells]]:
                if name := self._changed(pair := self._run(whole)):
                    return self._shown(pair, name, format_row(pinned, self._new.spellings))
        return self.among({**self.before.usual, **each} for each in [{}, *(pinned for pinned, _ in leads), *cells])

    def further(self, leads: Sequence[tuple[Row, Row]], misread: Sequence[tuple[str, Value | None]]) -> Proof | None:
        """Z3 cannot see into a used booster, or a logarithm. Rows that are run can."""
        varied = (each.row for side in (self.before, self._after) for each in side.each_varied())
        spelled = (each.row | {name: cell} for name, cell in misread[:_MOST_LEADS] for each in self.before.varied)
        near = (each.row for lead in leads[:_MOST_LEADS] for each in self.before.around(*lead))
        at_borders = (each.now.row for each in islice(self._at_borders(), _MOST_AT_BORDERS))
        return self.among(chain(varied, spelled, near, at_borders))

    def _at_borders(self) -> Iterator[Pair]:
        draw, rows = random.Random(0), [each.row for each in self.before.varied]
        tests = [name for name, column in self._old.columns.items() if column.type == "boolean"]
        while True:
            ends = [self._run(each) for each in draw.choices(rows, k=2)]
            name = draw.choice([*self._old.listings, *tests, PROBLEM])
            yield from self.before.toward_border(ends, self._run, partial(_outcome, name))

    def among(self, rows: Iterable[Mapping[str, Any]]) -> Proof | None:
        for pair in map(self._run, rows):
            if name := self._changed(pair):
                row = self.before.plainest(pair.was.row, partial(self._changes, name))
                return self._shown(self._run(row), name, self.before.described(row))
        return None

    def _run(self, row: Mapping[str, Any]) -> Pair:
        return Pair(self.before.run(row), self._after.run(row))

    def _answers(self, pair: Pair) -> tuple[dict[str, Any], dict[str, Any]]:
        return _answers(self._old, pair.was, self._new), _answers(self._new, pair.now, self._old)

    def _changed(self, pair: Pair) -> str | None:
        answers = self._answers(pair)
        return next((name for name in (PROBLEM, *answers[0], *answers[1]) if _differ(answers, name)), None)

    def _changes(self, name: str, row: Row) -> bool:
        return self._changed(self._run(row)) == name

    def _shown(self, pair: Pair, name: str, text: str) -> Proof:
        answers = self._answers(pair)
        old, new = _decision(self._old, pair.was, name, answers[0]), _decision(self._new, pair.now, name, answers[1])
        return {
            "verdict": "different",
            "example": Counterexample(row=plain_row(pair.was.row), text=text, old=old, new=new),
        }


def _outcome(name: str, pair: Pair) -> object:
    return pair.was.problem, pair.was.rules.get(name, pair.was.values.get(name))


def _require_like_labels(old: Policy, new: Policy) -> None:
    if not (old.is_one_list and new.is_one_list):
        return
    if old.header.is_regression != new.header.is_regression:
        raise RulecError("One list predicts classes and the other predicts numbers, so they cannot be compared.")
    before, after = old.outcomes[-1].label, new.outcomes[-1].label
    if type_of(before) != type_of(after):
        raise RulecError(
            f"One list has labels like {format_label(before)} and the other like {format_label(after)}, "
            "so they differ on every row. Write the labels of both alike."
        )


def _odds(policy: Policy) -> list[object]:
    """Equal however they are stated: 50 at 600 is 100 at 620."""
    score = policy.scorecard
    if not (score and score.odds):
        return []
    is_first = score.odds.of == min(policy.classes, key=repr)
    return [score.name, round(score.odds.even, 9), score.odds.doubled_by * (1 if is_first else -1)]


class _Ranked(NamedTuple):
    label: Label | None
    probability: float | None


def _answers(policy: Policy, witness: Witness, other: Policy) -> dict[str, Any]:
    """Each output, with the probability that both files rank by."""
    if witness.problem:
        return {PROBLEM: witness.problem}
    answers = {name: witness.values[name] for name in policy.outputs}
    if (score := policy.scorecard) and score.odds:
        points = witness.values[score.name]
        assert isinstance(points, int | float)
        # Of the same class in both files, and rounded so that odds which are stated otherwise agree.
        label = max(policy.classes, key=repr)
        share = score.odds.probability(label, points)
        answers[f"probability of {label_text(label)}"] = float(f"{share:.10g}")
    elif rank_alike(policy, other) and (decision := policy.main_list):
        branch = next(each for each in decision.branches if each.name == witness.rules[decision.name])
        answers[policy.main or ""] = _Ranked(answers[policy.main or ""], policy.risk(branch.outcome))
    return answers


def _differ(answers: Sequence[dict[str, Any]], name: str) -> bool:
    was, now = (each.get(name) for each in answers)
    return bool(was != now or isinstance(was, bool) != isinstance(now, bool))


def _decision(policy: Policy, witness: Witness, name: str, answers: dict[str, Any]) -> RuleAnswer:
    steps = (step for step in policy.steps if isinstance(step, Decision) and name in step.names and not witness.problem)
    rule, answer = next((witness.rules[step.name] for step in steps), None), answers.get(name)
    if isinstance(answer, _Ranked):
        return RuleAnswer(output=name, rule=rule, label=answer.label, probability=answer.probability)
    return RuleAnswer(output=name, rule=rule, label=answer)
