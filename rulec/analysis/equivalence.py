"""Proves that two policies give every row the same outputs, or runs a row on which they do not."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, takewhile
from typing import Any, NamedTuple, assert_never

from rulec.analysis.axes import Axis
from rulec.analysis.changes import with_main_name_of
from rulec.analysis.constraints import unmet
from rulec.analysis.diagnostics import format_row, named, plain_row
from rulec.analysis.solver import BUDGET, Solver
from rulec.analysis.space import Arm, Box, BoxedList, Row, SolverList, Space, Undecided, solver_columns
from rulec.analysis.witnesses import Witness, Witnesses
from rulec.dsl.formatting import format_label, format_name
from rulec.dsl.literals import TYPE_WORDS
from rulec.errors import RulecError
from rulec.ir.conditions import Precondition
from rulec.ir.formulas import Constant, Formula, Operation, Reference
from rulec.ir.outputs import label_text
from rulec.ir.policy import Policy
from rulec.ir.rules import Branch
from rulec.ir.schema import Input, Label, Value, literal_type, missing_markers, type_of
from rulec.ir.steps import PROBLEM, Collect, Decision, Let, Requirement, Score, Step, Use
from rulec.results import Counterexample, Proof, RuleAnswer

# Of the places where the solver sees two lists differ, this many are searched for a real row.
_MOST_LEADS = 20
_MOST_MISSING_NAMED = 3
# An output's meaning: something that must be equal, and first-match lists that must agree.
_Meaning = tuple[Hashable, tuple[tuple[Branch, ...], ...]]


def compare(old: Policy, new: Policy, budget: int = BUDGET) -> Proof:
    """The `verdict` is same, different (with an `example`) or undecided (with a `reason`)."""
    _require_like_labels(old, new)
    old = with_main_name_of(old, new)
    prover = _Prover(old, new, budget)
    unproved = [name for name in dict.fromkeys((*old.outputs, *new.outputs)) if not prover.agree_on(name)]
    misread = _read_otherwise(old, new)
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
        yield from ((witness, None) for witness in before.varied)
        for name, value in misread:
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


def _read_otherwise(old: Policy, new: Policy) -> list[tuple[str, Value | None]]:
    """Inputs of both files, each with a cell that they read differently. None is a percentage, which no row holds."""
    earlier, found = {each.name: each for each in old.used_inputs}, list[tuple[str, Value | None]]()
    for was, now in ((earlier[each.name], each) for each in new.used_inputs if each.name in earlier):
        named = dict.fromkeys((*was.values, *now.values, *was.tested, *now.tested))
        if was.is_closed or now.is_closed:
            cells = [*named, *Axis(now.type, named).values] if literal_type(was.type) == literal_type(now.type) else []
            found += [(now.name, cell) for cell in cells if _is_readable(was, cell) != _is_readable(now, cell)][:1]
        if was.exact != now.exact:
            found += [(now.name, each.swapcase()) for each in named if isinstance(each, str)][:_MOST_LEADS]
        if now.type == "number" and was.percent_as_points != now.percent_as_points:
            found.append((now.name, None))
    return found


def _is_readable(column: Input, value: Value) -> bool:
    return not column.is_closed or value in column.values


def rank_alike(old: Policy, new: Policy) -> bool:
    """Whether the main lists of both rank by one class. A row's answer is then its probability as well as its label."""
    return old.ranks is not None and old.ranks == new.ranks and not (old.scorecard or new.scorecard)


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


class _Prover:
    """Columns are renamed by what they mean, so the solver sees one column wherever both files compute the same."""

    def __init__(self, old: Policy, new: Policy, budget: int) -> None:
        self._budget = budget
        self._ids: dict[Hashable, str] = {}
        self._required: list[tuple[Branch, ...]] = []
        # Rows at which the solver saw a difference: the values that matter, and all of them.
        self.leads: list[tuple[Row, Row]] = []
        self.ran_out, ranked = False, rank_alike(old, new)
        self._old = _Side(old, self._ids, ranked)
        for step in old.steps:
            self._old.add(step)
        # Rows that break a requirement of both files get no decision from either, so the proofs leave them out.
        # Only the new file's leading run of shared requirements is used.
        plain = _Side(new, self._ids, ranked)
        for step in new.steps:
            plain.add(step)
        shared = {self._old.key(each) for each in self._old.requirements.values()}
        self._required = list(takewhile(lambda each: plain.key(each) in shared, plain.requirements.values()))
        self._plain, self._new = plain, _Side(new, self._ids, ranked)
        for step in new.steps:
            for name in self._new.add(step):
                if name in self._old.meanings and self._prove(self._old.meanings[name], self._new.meanings[name]):
                    self._new.rename(name, self._old.names[name])

    def agree_on(self, name: str) -> bool:
        if self._old.uses != self._new.uses:
            # Either may give no decision where the other does.
            return False
        if name == PROBLEM and (self._old.requirements or self._new.requirements):
            self._required = []
            meanings = (((*side.requirements,), (*side.requirements.values(),)) for side in (self._old, self._new))
            return self._prove(*meanings)
        return self._old.names.get(name) == self._new.names.get(name)

    def _prove(self, old: _Meaning, new: _Meaning) -> bool:
        if old[0] != new[0] or len(old[1]) != len(new[1]):
            return False
        # Every pair is tried, even after one differs, since each adds rows to `leads`.
        verdicts = [
            self._old.key(a) == self._new.key(b) or self._same(a, b) for a, b in zip(old[1], new[1], strict=True)
        ]
        return all(verdicts)

    def _same(self, old: Sequence[Branch], new: Sequence[Branch]) -> bool:
        lists = [SolverList.of(each, side.columns) for each, side in ((old, self._old), (new, self._new))]
        required = [SolverList.of(each, self._plain.columns) for each in self._required]
        with suppress(Undecided):
            space, inputs = Space([*lists, *required]), self._old.inputs | self._new.inputs
            boxed = BoxedList(space, lists[0]), BoxedList(space, lists[1])
            places = list(islice(_disagreements(*boxed, Solver(space, self._budget), unmet(space, required)), 5))
            for place in places:
                pinned, whole = (
                    {n: v for n, v in space.row(place, whole=w).items() if n in inputs} for w in (False, True)
                )
                self.leads.append((pinned, whole))
            return not places
        self.ran_out = True
        return False


class _Side:
    def __init__(self, policy: Policy, ids: dict[Hashable, str], ranked: bool) -> None:
        self._ranked = ranked
        self._policy, self._ids, self._own = policy, ids, solver_columns(policy.header, policy.columns)
        self.inputs = {each.name for each in policy.header.inputs}
        self.columns = {name: self._own[name] for name in self.inputs}
        # The name of each value's meaning. An input's includes how it is read.
        self.names = {name: self._id(_reading(self._own[name])) for name in self.inputs}
        self.meanings: dict[str, _Meaning] = {}
        self.requirements: dict[str, tuple[Branch, ...]] = {}
        self.uses: list[Hashable] = []

    def add(self, step: Step) -> list[str]:
        """Gives the outputs that the step defines."""
        meanings: dict[str, _Meaning] = {}
        match step:
            case Let():
                self.rename(step.name, self._formula(step.formula))
            case Requirement():
                self.requirements[step.name] = (self._branch(Branch("it", step.precondition, ()), "met"),)
            case Decision():
                for at, name in enumerate(step.names):
                    is_ranked = self._ranked and name == self._policy.main
                    risks = [self._policy.risk(each.outcome) if is_ranked else None for each in step.branches]
                    pairs = zip(step.branches, risks, strict=True)
                    branches = (self._branch(each, (self._result(each, at), risk)) for each, risk in pairs)
                    meanings[name] = "decide", (tuple(branches),)
            case Score():
                # Whole points add up to the same in any order.
                is_whole = step.name in self._policy.whole
                factors = sorted(step.factors, key=lambda factor: factor.name) if is_whole else step.factors
                lists = (tuple(self._branch(b, self._formula(b.results[0])) for b in each.branches) for each in factors)
                meanings[step.name] = step.base, tuple(lists)
            case Collect():
                results = tuple(tuple(map(self._formula, each.results)) for each in step.branches)
                lists = ((self._branch(each, "held"),) for each in step.rules)
                meanings[step.name] = (step.kind, step.keys, results), tuple(lists)
            case Use():
                given = frozenset((name, self._formula(each)) for name, each in step.given)
                for own, column in (*step.results, *((("of", label), each) for label, each in step.probabilities)):
                    self.rename(column.name, self._id((step.fingerprint, given, own)))
                self.uses.append((step.name, step.fingerprint, given))
            case _:
                assert_never(step)
        for name, (fixed, lists_) in meanings.items():
            self.rename(name, self._id((fixed, *map(self.key, lists_))))
        self.meanings |= meanings
        return list(meanings)

    def rename(self, name: str, meaning: str) -> None:
        self.names[name] = meaning
        if name in self._own:
            self.columns[meaning] = self._own[name].model_copy(update={"name": meaning, "missing": ()})

    def key(self, branches: Sequence[Branch]) -> Hashable:
        """Equal for lists that are written alike on columns that mean the same."""
        used = (each.column for branch in branches for each in branch.conditions)
        readings = frozenset(self.names[name] for name in used if name in self.inputs)
        return readings, tuple((branch.precondition, branch.results) for branch in branches)

    def _id(self, meaning: Hashable) -> str:
        return self._ids.setdefault(meaning, f"\0{len(self._ids)}")

    def _result(self, branch: Branch, at: int) -> str:
        if self._policy.is_one_list:
            # Its label keeps every digit.
            return self._id((type_of(branch.facts.label), branch.facts.label))
        return self._formula(branch.results[at])

    def _formula(self, formula: Formula | None) -> str:
        if isinstance(formula, Reference):
            return self.names[formula.name]
        if not isinstance(formula, Operation):
            return self._id((type_of(formula.value), formula.value) if isinstance(formula, Constant) else None)
        return self._id((formula.operator, *map(self._formula, formula.operands)))

    def _branch(self, branch: Branch, answer: Hashable) -> Branch:
        precondition: Precondition = tuple(
            tuple(
                each if each.column in self.inputs else each.model_copy(update={"column": self.names[each.column]})
                for each in term
            )
            for term in branch.precondition
        )
        return replace(
            branch, precondition=precondition, results=(Constant(self._id(("answer", answer))),), outcome=None
        )


def _reading(column: Input) -> Hashable:
    order = column.values if column.type != literal_type(column.type) else ()
    return column.name, column.type, frozenset(missing_markers(column.missing)), order


def _disagreements(old: BoxedList, new: BoxedList, solver: Solver, excluded: Sequence[Box] = ()) -> Iterator[Box]:
    # A row that gets past an arm of the old list gets past its twin in the new, so a small edit leaves little to ask.
    rivals: dict[Box, Arm] = {}
    for arm in new.arms:
        rivals.setdefault(arm.box, arm)
    passed = list(excluded)
    for arm in old.arms:
        if found := solver.find_disagreement(arm.box, arm.label, passed, rivals.values()):
            yield found
        passed.append(arm.box)
        rivals.pop(arm.box, None)
