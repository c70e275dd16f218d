"""A rule file that holds more than one list of labels: requirements, derived values, several outputs or tests."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar, Literal

from rulec.ir.conditions import with_tested
from rulec.ir.formulas import Constant, Formula
from rulec.ir.rules import RuleList, probabilities
from rulec.ir.schema import Frozen, Input, Label, Schema, Value, type_of
from rulec.ir.steps import (
    PROBLEM,
    Branch,
    Collect,
    Decision,
    Let,
    Listing,
    Part,
    Requirement,
    Score,
    Step,
    branches_of,
    columns_written,
    conditions_of,
    listings_of,
    literals_of,
    names_read,
)
from rulec.ir.syntax import Written

# What a name has on one row: None is missing, and a `collect` has its labels.
Answer = Value | tuple[str, ...] | None


@dataclass(frozen=True, kw_only=True)
class ValueList(Part):
    values: tuple[Value, ...]


@dataclass(frozen=True, kw_only=True)
class Example(Part):
    """A `test`."""

    given: tuple[tuple[str, Answer], ...]
    expected: tuple[tuple[str, Answer], ...]


@dataclass(frozen=True, kw_only=True)
class Policy:
    kind: ClassVar[Literal["policy"]] = "policy"
    header: Schema
    parts: tuple[Step | ValueList, ...]
    # An expression inside a test is a `let` that is named by its own text, so every condition is on one column.
    inline: tuple[Let, ...] = ()
    tests: tuple[Example, ...] = ()
    ranks: Label | None = None
    written: Written = field(default=Written(), compare=False, repr=False)

    @cached_property
    def inline_formulas(self) -> Mapping[str, Formula]:
        return {each.name: each.formula for each in self.inline}

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """In file order, with each inline expression before the first step that tests it."""
        pending, steps = {each.name: each for each in self.inline}, list[Step]()
        for part in self.parts:
            if not isinstance(part, ValueList):
                steps += [*(pending.pop(name) for name in names_read(part) if name in pending), part]
        return tuple(steps)

    @cached_property
    def used_inputs(self) -> tuple[Input, ...]:
        used = {name for step in self.steps for name in names_read(step)}
        conditions = chain.from_iterable(map(conditions_of, self.steps))
        return with_tested((each for each in self.header.inputs if each.name in used), conditions)

    @cached_property
    def columns(self) -> Mapping[str, Input]:
        written = (column for step in self.steps for column in columns_written(step))
        return {column.name: column for column in (*self.header.inputs, *written)}

    @cached_property
    def listings(self) -> Mapping[str, Listing]:
        return {name: listing for step in self.steps for name, listing in listings_of(step).items()}

    @cached_property
    def requirements(self) -> tuple[Requirement, ...]:
        return tuple(step for step in self.steps if isinstance(step, Requirement))

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        names: list[str] = []
        for step in self.steps:
            names += step.names if isinstance(step, Decision) else [step.name] * isinstance(step, Score | Collect)
        return (*names, *[PROBLEM] * bool(self.requirements))

    @cached_property
    def main(self) -> str | None:
        """The output that `predict` names, or else that of the first `decide`, or else the first score."""
        if self.header.target and self.header.target.name in self.outputs:
            return self.header.target.name
        return next((step.name for kind in (Decision, Score) for step in self.steps if isinstance(step, kind)), None)

    @property
    def main_decision(self) -> Decision | None:
        return next((step for step in self.steps if isinstance(step, Decision) and self.main in step.names), None)

    @cached_property
    def whole(self) -> frozenset[str]:
        """The outputs that are built only of whole literals, and so are integers."""
        names = set()
        for step in self.steps:
            if isinstance(step, Score) and _are_whole([step.base, *(p for each in step.factors for p in each.points)]):
                names.add(step.name)
            elif isinstance(step, Decision):
                for at, output in enumerate(step.outputs):
                    literals, given = literals_of(step.branches, at), [each.results[at] for each in step.branches]
                    if len(literals) + given.count(None) == len(given) and _are_whole(literals):
                        names.add(output.name)
        return frozenset(names - {self.main} if self.header.is_regression else names)

    @cached_property
    def classes(self) -> tuple[Label, ...]:
        """The declared classes, then the main output's other literals. Empty where it is a quantity."""
        return () if self.header.is_regression else tuple(dict.fromkeys(self._labels()))

    def _labels(self) -> Iterator[Any]:
        yield from self.header.target.classes if self.header.target else ()
        if (decision := self.main_decision) and self.main is not None:
            column, outcomes = self.columns[self.main], [each.outcome for each in decision.branches if each.outcome]
            if self.header.target or column.values:
                literals: list[Any] = literals_of(decision.branches, decision.names.index(self.main))
                yield from map(int, literals) if self.main in self.whole else literals
            yield from (label for each in outcomes for label, _ in (*(each.counts or ()), *(each.probability or ())))
        yield from (label for cost in self.header.costs for label in (cost.actual, cost.predicted))
        yield from () if self.ranks is None else (self.ranks,)

    @property
    def scorecard(self) -> Score | None:
        """The score that states odds."""
        return next((part for part in self.parts if isinstance(part, Score) and part.odds), None)

    @property
    def positive(self) -> Label | None:
        """The class that `rank` names, or else the one that the odds are against."""
        odds = self.scorecard and self.scorecard.odds
        return next(each for each in self.classes if each != odds.of) if odds and self.ranks is None else self.ranks

    def risk(self, branch: Branch) -> float | None:
        """Its probability of the class that the policy ranks by, if it ranks."""
        if self.ranks is None or branch.outcome is None:
            return None
        return probabilities(branch.outcome, self.classes)[self.classes.index(self.ranks)]

    @property
    def rule_count(self) -> int:
        return sum(bool(branch.precondition) for listing in self.listings.values() for branch in listing.branches)

    @property
    def size(self) -> int:
        return sum(condition.size for step in self.steps for condition in conditions_of(step))

    @property
    def fingerprint(self) -> str:
        """A digest of everything but comments and layout."""
        return hashlib.sha256(json.dumps(self, default=_plain).encode()).hexdigest()[:16]


RuleFile = RuleList | Policy


def as_policy(model: RuleFile) -> Policy:
    """A plain list is one `decide` with no name."""
    if isinstance(model, Policy):
        return model
    name = model.header.target.name if model.header.target else "prediction"
    while name in {column.name for column in model.header.inputs}:
        name += "_"
    values = [each.label if isinstance(each.label, bool | str) else float(each.label) for each in model.outcomes]
    pairs = zip(branches_of(model), values, strict=True)
    branches = tuple(replace(branch, results=(Constant(value),)) for branch, value in pairs)
    output = Input(name=name, type=type_of(values[0]), values=tuple(dict.fromkeys(values)))
    decision = Decision(name=name, outputs=(output,), branches=branches, named=False, written=model.written)
    return Policy(header=model.header, parts=(decision,), ranks=model.ranks, written=model.written)


def all_written(model: RuleFile) -> list[Written]:
    """The file's, then each part's."""
    if isinstance(model, RuleList):
        return [model.written]
    factors = (factor for part in model.parts if isinstance(part, Score) for factor in part.factors)
    return [model.written, *(part.written for part in (*model.parts, *factors, *model.tests))]


def _are_whole(values: list[Any]) -> bool:
    return bool(values) and all(isinstance(each, float) and each.is_integer() and abs(each) < 2**53 for each in values)


def _plain(value: Any) -> Any:
    # Defaults are left out, so that a field which a later release adds changes no fingerprint.
    if isinstance(value, Frozen):
        return value.model_dump(mode="json", exclude_defaults=True)
    if is_dataclass(value):
        own = ((each, getattr(value, each.name)) for each in fields(value) if each.compare)
        return [type(value).__name__, {each.name: held for each, held in own if held != each.default}]
    return value.isoformat()
