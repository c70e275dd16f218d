"""Proves that two policies give every row the same outputs, or runs a row on which they do not."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from rulec.analysis.changes import with_main_name_of
from rulec.analysis.diagnostics import format_row, named, plain_row
from rulec.analysis.meanings import BoxProver, rank_alike
from rulec.analysis.readings import read_otherwise
from rulec.analysis.solver import BUDGET
from rulec.analysis.space import Row
from rulec.analysis.witnesses import Witness, Witnesses
from rulec.dsl.formatting import format_label, format_name
from rulec.dsl.literals import TYPE_WORDS
from rulec.errors import RulecError
from rulec.ir.outputs import label_text
from rulec.ir.policy import Policy
from rulec.ir.schema import Label, literal_type, type_of
from rulec.ir.steps import PROBLEM, Decision
from rulec.results import Counterexample, Proof, RuleAnswer

# Of the places where the solver sees two lists differ, this many are searched for a real row.
_MOST_LEADS = 20
_MOST_MISSING_NAMED = 3


def compare(old: Policy, new: Policy, budget: int = BUDGET) -> Proof:
    """The `verdict` is same, different (with an `example`) or undecided (with a `reason`)."""
    _require_like_labels(old, new)
    old = with_main_name_of(old, new)
    prover = BoxProver(old, new, budget)
    unproved = [name for name in dict.fromkeys((*old.outputs, *new.outputs)) if not prover.agree_on(name)]
    misread = read_otherwise(old, new)
    if not unproved and not misread and _odds(old) == _odds(new):
        return {"verdict": "same", "ranks": new.ranks} if rank_alike(old, new) else {"verdict": "same"}
    types = {column.name: column.type for column in old.used_inputs}
    for column in new.used_inputs:
        # No one value could stand in a row for both.
        if literal_type(types.get(column.name, column.type)) != literal_type(column.type):
            earlier, later = TYPE_WORDS[types[column.name]], TYPE_WORDS[column.type]
            return {"verdict": "undecided", "reason": f"{format_name(column.name)} was {earlier}, and is now {later}."}
    before, after = Witnesses(old, new), Witnesses(new, old)

    def witnesses() -> Iterator[tuple[Witness, Row | None]]:
        """Each with the values that alone make the difference, where the solver has seen the whole of both files."""
        is_exact = old.is_one_list and new.is_one_list
        yield from ((before.run(whole), pinned if is_exact else None) for pinned, whole in prover.leads)
        yield from ((before.run({name: value}), None) for name, value in misread[:_MOST_LEADS] if is_exact)
        yield from ((witness, None) for witness in before.varied)
        for name, value in misread[:_MOST_LEADS]:
            yield from ((before.run({**each.row, name: value}), None) for each in before.varied if value is not None)
        yield from ((before.run(witness.row), None) for witness in after.varied)
        yield from ((witness, None) for lead in prover.leads[:_MOST_LEADS] for witness in before.around(*lead))

    for was, pinned in witnesses():
        now = after.run(was.row)
        answers = _answers(old, was, new), _answers(new, now, old)
        for name in (name for name in (PROBLEM, *answers[0], *answers[1]) if _differ(answers, name)):
            example: Counterexample = {
                "row": plain_row(was.row),
                "text": row_text(was.row) if pinned is None else format_row(pinned),
                "old": _decision(old, was, name, answers[0]),
                "new": _decision(new, now, name, answers[1]),
            }
            return {"verdict": "different", "example": example}
    if misread and not unproved:
        name, value = misread[0]
        how = "percentages" if value is None else "some spellings"
        return {
            "verdict": "undecided",
            "reason": f"The rules agree, but {how} in {format_name(name)} are read otherwise.",
        }
    reason = f"It is not proved that {named(unproved)} cannot change, and no row that was tried shows a change."
    if prover.ran_out:
        reason = f"The search ran out of its budget. {reason}"
    return {"verdict": "undecided", "reason": reason if unproved else "The labels are the same, but the odds are not."}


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


def row_text(row: Row) -> str:
    """A scorecard has many inputs, and an edit shows in few of them."""
    given = {name: value for name, value in row.items() if value is not None}
    if len(row) - len(given) <= _MOST_MISSING_NAMED:
        return format_row(row)
    return f"{format_row(given)}, and every other input is missing" if given else "every input is missing"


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
