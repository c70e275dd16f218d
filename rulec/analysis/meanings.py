"""Proves outputs equal with boxes alone: list by list, where both files compute the same columns."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, takewhile
from typing import assert_never

from rulec.analysis.constraints import unmet
from rulec.analysis.solver import Solver
from rulec.analysis.space import Arm, Box, BoxedList, Row, SolverList, Space, Undecided, solver_columns
from rulec.ir.conditions import Precondition
from rulec.ir.formulas import Constant, Formula, Operation, Reference
from rulec.ir.policy import Policy
from rulec.ir.rules import Branch, columns_tested
from rulec.ir.schema import Input, literal_type, missing_markers, type_of
from rulec.ir.steps import PROBLEM, Collect, Decision, Let, Requirement, Score, Step, Use

# An output's meaning: something that must be equal, and first-match lists that must agree.
_Meaning = tuple[Hashable, tuple[tuple[Branch, ...], ...]]


def rank_alike(old: Policy, new: Policy) -> bool:
    """Whether the main lists of both rank by one class. A row's answer is then its probability as well as its label."""
    return old.ranks is not None and old.ranks == new.ranks and not (old.scorecard or new.scorecard)


class BoxProver:
    """Columns are renamed by what they mean, so the solver sees one column wherever both files compute the same."""

    def __init__(self, old: Policy, new: Policy, budget: int) -> None:
        self._budget, self._shared_outputs = budget, {*old.outputs} & {*new.outputs}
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
        return name in self._shared_outputs and self._old.names[name] == self._new.names[name]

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
                # Its place among the requirements settles which problem is named.
                self.uses.append((step.name, step.fingerprint, given, tuple(self.requirements)))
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
        readings = frozenset(self.names[name] for name in columns_tested(branches) & self.inputs)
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
