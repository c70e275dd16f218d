"""One list of a policy as the solver sees it: its computed columns are free, but some rows are known not to occur."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from functools import partial
from itertools import islice

from rulec.analysis.diagnostics import Diagnostic, shown_name
from rulec.analysis.prover import Prover
from rulec.analysis.script import negated
from rulec.analysis.solver import BUDGET, Solver
from rulec.analysis.space import Box, BoxedList, Row, SolverList, Space, Undecided, solver_columns
from rulec.analysis.unknown_row import Run, UnknownRow
from rulec.analysis.witnesses import Witness, Witnesses
from rulec.ir.conditions import Bound, Condition, Interval, Membership, Precondition, Presence
from rulec.ir.formulas import Constant, Operation
from rulec.ir.policy import Policy
from rulec.ir.rules import Branch, key_of
from rulec.ir.schema import Input
from rulec.ir.steps import Decision, Let, Requirement, Score
from rulec.ir.syntax import HEAD

_RANGES = {"hour": (0.0, 23.0), "weekday": (1.0, 7.0), "month": (1.0, 12.0)}
# A requirement whose opposite takes more boxes than this is not used. That can hide a fault, but never invents one.
_MOST_PIECES = 2000
# Searches for a row that may fail before the rest try only the solver's own row.
_LONG_SEARCHES = 60
# A rule that one of these rows reaches needs no proof.
_ROWS_BEFORE_Z3 = 40
# What is to hold on a row, for Z3.
Tests = Callable[[Run], Iterable[str]]


def requirement_list(requirement: Requirement, columns: Mapping[str, Input]) -> SolverList:
    name, written = requirement.name, requirement.written
    spans = {key_of(name): written.spans[HEAD]} if written.spans else {}
    return SolverList.of([_holding(requirement.precondition, name)], columns, replace(written, spans=spans))


def _holding(precondition: Precondition, name: str = "it") -> Branch:
    return Branch(name, precondition, (Constant(True),))


class Constraints:
    def __init__(
        self, policy: Policy, requirements: Iterable[Requirement], witnesses: Witnesses, budget: int = BUDGET
    ) -> None:
        self.policy, self.witnesses, self.columns = policy, witnesses, solver_columns(policy.header, policy.columns)
        self.requirements = list(requirements)
        self._inputs = {each.name for each in policy.header.inputs}
        self._impossible = list(_impossible(policy))
        self._searches, self._prover = _LONG_SEARCHES, Prover([policy], budget)

    def boxed(self, model: SolverList) -> tuple[BoxedList, list[Box]]:
        """The list as boxes, and the boxes in which no row gets a decision."""
        required = [requirement_list(each, self.columns) for each in self.requirements]
        names = {column.name for each in (model, *required) for column in each.columns.values()}
        never = [_holding(((each,),), str(at)) for at, each in enumerate(self._impossible) if each.column in names]
        space = Space([model, *required, impossible := SolverList.of([*never, Branch("", (), ())], self.columns)])
        excluded = [arm.box for arm in BoxedList(space, impossible).arms[:-1]]
        return BoxedList(space, model), excluded + unmet(space, required)

    def is_exact(self, space: Space) -> bool:
        """Whether each column of the space is an input, so that the solver misses nothing."""
        return all(name in self._inputs for name, _ in space.axes)

    def example(self, space: Space, found: Box, box: Box, others: Sequence[Box]) -> Witness | None:
        """A row that was run, and lies in `box` but none of the `others`. `found` is where the solver saw one."""
        pinned, whole = (self.only_inputs(space.row(found, whole=each)) for each in (False, True))
        for witness in self.witnesses.around(pinned, whole):
            point = space.point_of(witness.values)
            if self._counts(witness) and not point & ~box and all(point & ~other for other in others):
                return witness
            if not self._searches:
                return None
        self._searches -= 1
        return None

    def example_row(self, space: Space, found: Box, box: Box, others: Sequence[Box]) -> Row | None:
        """As `example`, with only the inputs that matter, where that is known."""
        if self.is_exact(space) and not (self.requirements or self.policy.uses):
            return space.row(found)
        if (witness := self.example(space, found, box, others)) is None:
            return None
        return row if self.is_exact(space) and (row := space.row(found)).items() <= witness.row.items() else witness.row

    def _counts(self, witness: Witness) -> bool:
        return witness.problem is None or witness.problem in self._waived

    @property
    def _waived(self) -> set[str]:
        """The requirements that nothing can meet, or that have not yet been asked about."""
        return {each.name for each in self.policy.requirements} - {each.name for each in self.requirements}

    def _claim(self, tests: Tests, row: UnknownRow) -> str:
        (run,), waived = row.runs, self._waived
        return row.script.all(*tests(run), *(negated(has) for name, has in run.problems if name not in waived))

    def rules_out(self, tests: Tests) -> bool:
        """Whether Z3 proves that they never all hold on a row that gets a decision."""
        return self._prover.rules_out(partial(self._claim, tests))

    def solved(self, tests: Tests, shows: Callable[[Witness], bool]) -> Row | None:
        """A row of Z3's on which they should hold, and that `shows` so when it is run."""
        rows = self._prover.rows(partial(self._claim, tests), self.witnesses.usual)
        return next((each.row for each in map(self.witnesses.run, rows) if self._counts(each) and shows(each)), None)

    def is_dead(self, listing: str, rule: str) -> bool:
        """Whether it is proved, through arithmetic, that the rule never gives a row its result."""
        tried = islice(self.witnesses.each_varied(), len(self.policy.tests) + _ROWS_BEFORE_Z3)
        if any(self._counts(each) and rule in each.held(listing) for each in tried):
            return False
        return self._prover.soon_rules_out(partial(self._claim, lambda run: [run.fired[listing][rule]]))

    def only_inputs(self, row: Row) -> Row:
        return {name: value for name, value in row.items() if name in self._inputs}


def unmet(space: Space, requirements: Iterable[SolverList]) -> list[Box]:
    """Boxes that hold the rows on which one of these lists has no rule."""
    boxes: list[Box] = []
    for requirement in requirements:
        pieces = [space.everything]
        for arm in BoxedList(space, requirement).arms[:-1]:
            pieces = list(dict.fromkeys(part for piece in pieces for part in space.less(piece, arm.box)))
            if len(pieces) > _MOST_PIECES:
                break
        else:
            boxes += pieces
    return boxes


def _impossible(policy: Policy) -> Iterator[Condition]:
    """What a computed column never is."""
    for step in policy.steps:
        ends = None
        if isinstance(step, Let) and isinstance(step.formula, Operation):
            ends = _RANGES.get(step.formula.operator)
        elif isinstance(step, Score):
            yield Presence(column=step.name, missing=True)
            # As on paper, since that is how a score is compared.
            points = [[Decimal(repr(each)) for each in own] for own in ([step.base], *(f.points for f in step.factors))]
            ends = float(sum(map(min, points))), float(sum(map(max, points)))
        elif isinstance(step, Decision):
            for at, output in enumerate(step.outputs):
                if output.values:
                    yield Membership(column=output.name, values=output.values, negated=True)
                if all(isinstance(branch.results[at], Constant) for branch in step.branches):
                    yield Presence(column=output.name, missing=True)
        if ends:
            yield Interval(column=step.name, high=Bound(value=ends[0], inclusive=False))
            yield Interval(column=step.name, low=Bound(value=ends[1], inclusive=False))


def constraints_of(policy: Policy, budget: int) -> tuple[Constraints, list[Diagnostic]]:
    """With the requirements that can be met, and the faults of the others."""
    constraints, faults = Constraints(policy, (), Witnesses(policy), budget), list[Diagnostic]()
    for requirement in policy.requirements:
        fault = None
        with suppress(Undecided):
            fault = _unmeetable(requirement, constraints, budget)
        faults += [fault] if fault else []
        if fault is None or fault.code == "undecided":
            constraints.requirements.append(requirement)
    return constraints, faults


def _unmeetable(requirement: Requirement, constraints: Constraints, budget: int) -> Diagnostic | None:
    boxed, excluded = constraints.boxed(requirement_list(requirement, constraints.columns))
    solver, span, name = Solver(boxed.space, budget), requirement.written.spans[HEAD], shown_name(requirement.name)
    solver.next_question()
    places = [(found, arm.box) for arm in boxed.arms[:-1] if (found := solver.outside(arm.box, excluded))]
    together = " together with those above it" if boxed.arms[:-1] and constraints.requirements else ""
    if places and (
        constraints.is_exact(boxed.space)
        or any(constraints.example(boxed.space, *place, excluded) for place in places[:5])
    ):
        return None

    def is_met(run: Run) -> list[str]:
        return [run.meets(requirement.precondition)]

    if not places or constraints.rules_out(is_met):
        message = f"No row can meet the requirement {name}{together}."
        hint = "Every row would have a problem, and none a decision. Correct a value, or use `or` for `and`."
        return Diagnostic("impossible-requirement", span, message, hint, (requirement.name,))
    if constraints.solved(is_met, lambda witness: witness.problem != requirement.name) is not None:
        return None
    message = f"It is not proved that a row can meet the requirement {name}{together}."
    hint = "It depends on computed values, and no row that was tried meets it. Add a `test` with one that does."
    return Diagnostic("undecided", span, message, hint, (requirement.name,))
