"""One list of a policy as the solver sees it: its computed columns are free, but some rows are known not to occur."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from rulec.analysis.space import Box, BoxedList, Row, Space
from rulec.analysis.trials import Trial, Trials
from rulec.dsl.printer import format_results
from rulec.ir.conditions import Bound, Condition, Interval, Membership, Precondition, Presence
from rulec.ir.formulas import Constant, Operation
from rulec.ir.policy import Policy
from rulec.ir.rules import Outcome, Rule, RuleList, key_of
from rulec.ir.schema import Input, Schema
from rulec.ir.steps import Branch, Decision, Let, Requirement, Score
from rulec.ir.syntax import HEAD, Written

_RANGES = {"hour": (0.0, 23.0), "weekday": (1.0, 7.0), "month": (1.0, 12.0)}
# A requirement whose opposite takes more boxes than this is not used. That can hide a fault, but never invents one.
_MOST_PIECES = 2000
# Searches for a row that may fail before the rest try only the solver's own row.
_LONG_SEARCHES = 60


def solver_columns(policy: Policy) -> dict[str, Input]:
    """Each input has the file's markers as its own, since they do not apply to computed columns."""
    general = policy.header.missing
    inputs = (each.model_copy(update={"missing": (*general, *each.missing)}) for each in policy.header.inputs)
    return {**policy.columns, **{each.name: each for each in inputs}}


def list_of(
    branches: Sequence[Branch],
    columns: Mapping[str, Input],
    written: Written = Written(),  # noqa: B008
    label: Callable[[Branch], str] = format_results,
) -> RuleList:
    """Its labels are the text of its results. With no `otherwise`, it gets one that differs from every rule."""
    rules = tuple(
        Rule(name=each.name, precondition=each.precondition, outcome=Outcome(label=label(each)), keep=each.keep)
        for each in branches
        if each.precondition
    )
    used = dict.fromkeys(condition.column for rule in rules for condition in rule.conditions)
    otherwise = Outcome(label=label(branches[-1]) if len(rules) < len(branches) else "nothing")
    header = Schema(inputs=tuple(columns[name] for name in used))
    return RuleList(header=header, rules=rules, otherwise=otherwise, written=written)


def requirement_list(requirement: Requirement, columns: Mapping[str, Input]) -> RuleList:
    name, written = requirement.name, requirement.written
    spans = {key_of(name): written.spans[HEAD]} if written.spans else {}
    return list_of([_holding(requirement.precondition, name)], columns, replace(written, spans=spans))


def _holding(precondition: Precondition, name: str = "it") -> Branch:
    return Branch(name, precondition, (Constant(True),))


class Surroundings:
    def __init__(self, policy: Policy, requirements: Iterable[Requirement], trials: Trials) -> None:
        self.policy, self.trials, self.columns = policy, trials, solver_columns(policy)
        self.requirements = list(requirements)
        self._inputs = {each.name for each in policy.header.inputs}
        self._impossible = list(_impossible(policy))
        self._searches = _LONG_SEARCHES

    def boxed(self, model: RuleList) -> tuple[BoxedList, list[Box]]:
        """The list as boxes, and the boxes in which no row gets a decision."""
        required = [requirement_list(each, self.columns) for each in self.requirements]
        names = {column.name for each in (model, *required) for column in each.used_inputs}
        never = [_holding(((each,),), str(at)) for at, each in enumerate(self._impossible) if each.column in names]
        space = Space([model, *required, impossible := list_of([*never, Branch("", (), ())], self.columns)])
        excluded = [arm.box for arm in BoxedList(space, impossible).arms[:-1]]
        return BoxedList(space, model), excluded + unmet(space, required)

    def is_exact(self, space: Space) -> bool:
        """Whether each column of the space is an input, so that the solver misses nothing."""
        return all(name in self._inputs for name, _ in space.axes)

    def example(self, space: Space, found: Box, box: Box, others: Sequence[Box]) -> Trial | None:
        """A row that was run, and lies in `box` but none of the `others`. `found` is where the solver saw one."""
        pinned, whole = (self.only_inputs(space.row(found, whole=each)) for each in (False, True))
        required = {each.name for each in self.requirements}
        for trial in self.trials.around(pinned, whole):
            point = space.point_of(trial.values)
            if trial.problem not in required and not point & ~box and all(point & ~other for other in others):
                return trial
            if not self._searches:
                return None
        self._searches -= 1
        return None

    def only_inputs(self, row: Row) -> Row:
        return {name: value for name, value in row.items() if name in self._inputs}

    def shown(self, space: Space, found: Box, trial: Trial) -> Row:
        """Only the inputs that matter, where that is known."""
        if self.is_exact(space) and (row := space.row(found)).items() <= trial.row.items():
            return row
        return trial.row


def unmet(space: Space, requirements: Iterable[RuleList]) -> list[Box]:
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
            # Added in the same order as a row's points, so that rounding cannot take a score past these ends.
            low = high = step.base
            for factor in step.factors:
                low, high = low + min(factor.points), high + max(factor.points)
            ends = low, high
        elif isinstance(step, Decision):
            for at, output in enumerate(step.outputs):
                if output.values:
                    yield Membership(column=output.name, values=output.values, negated=True)
                if all(isinstance(branch.results[at], Constant) for branch in step.branches):
                    yield Presence(column=output.name, missing=True)
        if ends:
            yield Interval(column=step.name, high=Bound(value=ends[0], inclusive=False))
            yield Interval(column=step.name, low=Bound(value=ends[1], inclusive=False))
