"""Proves that two lists give every possible row the same label, or finds a row that they do not."""

from collections.abc import Iterator, Sequence
from typing import Any

from rulec.analysis.diagnostics import format_row, plain_row
from rulec.analysis.solver import BUDGET, Solver
from rulec.analysis.space import Arm, Box, BoxedList, Space, Undecided
from rulec.dsl.formatting import format_label, format_name
from rulec.dsl.literals import TYPE_WORDS
from rulec.errors import RulecError
from rulec.ir.rules import OTHERWISE, RuleList
from rulec.ir.schema import literal_type, type_of


def compare(old: RuleList, new: RuleList, budget: int = BUDGET) -> dict[str, Any]:
    """The `verdict` is same, different (with an `example`) or undecided (with a `reason`)."""
    _require_like_labels(old, new)
    try:
        space = Space([old, new])
        boxed_lists = BoxedList(space, old), BoxedList(space, new)
        found = next(disagreements(*boxed_lists, Solver(space, budget)), None)
    except Undecided:
        return {"verdict": "undecided", "reason": "The search ran out of its budget."}
    if found is None:
        return {"verdict": "same"} | ({"ranks": new.ranks} if rank_alike(old, new) else {})
    # The search lets the two readings of such a column vary freely, so its row may not exist.
    types = {column.name: column.type for column in old.used_inputs}
    for column in new.used_inputs:
        if literal_type(types.get(column.name, column.type)) != literal_type(column.type):
            before, after = TYPE_WORDS[types[column.name]], TYPE_WORDS[column.type]
            return {"verdict": "undecided", "reason": f"{format_name(column.name)} was {before}, and is now {after}."}
    row = space.row(found, whole=True)
    example: dict[str, Any] = {
        "row": plain_row(row),
        "text": format_row(space.row(found)),
    }
    for side, boxed in zip(("old", "new"), boxed_lists, strict=True):
        at = boxed.decider(found)
        example[side] = decision_of(boxed.model, at, rank_alike(old, new))
    return {"verdict": "different", "example": example}


def rank_alike(old: RuleList, new: RuleList) -> bool:
    """Whether both rank by one class. A row's answer is then its probability of that class as well as its label."""
    return old.ranks is not None and old.ranks == new.ranks


def decision_of(model: RuleList, at: int, ranked: bool) -> dict[str, Any]:
    outcome = model.otherwise if at == len(model.rules) else model.rules[at].outcome
    name = OTHERWISE if at == len(model.rules) else model.rules[at].name
    return {"rule": name, "label": outcome.label} | ({"probability": model.risk(outcome)} if ranked else {})


def disagreements(old: BoxedList, new: BoxedList, solver: Solver, excluded: Sequence[Box] = ()) -> Iterator[Box]:
    # A row that gets past an arm of the old list gets past its twin in the new, so a small edit leaves little to ask.
    rivals: dict[Box, Arm] = {}
    for arm in new.arms:
        rivals.setdefault(arm.box, arm)
    passed = list(excluded)
    ranked = rank_alike(old.model, new.model)
    for arm in old.arms:
        if found := solver.find_disagreement(arm.box, arm.label, passed, rivals.values(), arm.risk if ranked else None):
            yield found
        passed.append(arm.box)
        rivals.pop(arm.box, None)


def _require_like_labels(old: RuleList, new: RuleList) -> None:
    if old.header.is_regression != new.header.is_regression:
        raise RulecError("One list predicts classes and the other predicts numbers, so they cannot be compared.")
    before, after = old.otherwise.label, new.otherwise.label
    if type_of(before) != type_of(after):
        raise RulecError(
            f"One list has labels like {format_label(before)} and the other like {format_label(after)}, "
            "so they differ on every row. Write the labels of both alike."
        )
