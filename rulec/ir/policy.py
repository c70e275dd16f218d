"""A rule file, whether it holds one list or requirements, derived values, several outputs and tests."""

import hashlib
import json
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar, Literal

from pydantic import TypeAdapter

from rulec.errors import RulecError
from rulec.ir.conditions import texts_tested, with_tested
from rulec.ir.formulas import Formula, Operation
from rulec.ir.rules import Branch, Outcome, probabilities
from rulec.ir.schema import DEFAULT_OUTPUT_COLUMN, Frozen, Input, Label, Path, Schema, Value, apart_from, type_of
from rulec.ir.steps import (
    PROBLEM,
    Collect,
    Decision,
    Let,
    Listing,
    Part,
    Requirement,
    Score,
    Step,
    Use,
    columns_written,
    conditions_of,
    listings_of,
    literals_of,
    names_read,
    outputs_of,
)
from rulec.ir.syntax import Written
from rulec.ir.tested_text import texts_named

# What a name has on one row: None is missing, and a `collect` has its list.
Answer = Value | tuple[Value | None, ...] | None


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
    kind: ClassVar[Literal["rules"]] = "rules"
    header: Schema
    parts: tuple[Step | ValueList, ...]
    # An expression inside a test is a `let` that is named by its own text, so every condition is on one column.
    inline: tuple[Let, ...] = ()
    tests: tuple[Example, ...] = ()
    # The class by whose probability the main list ranks rows. A rule then matters even if it changes no label.
    ranks: Label | None = None
    written: Written = field(default=Written(), compare=False, repr=False)

    @classmethod
    def of_list(cls, header: Schema, branches: Iterable[Branch], ranks: Label | None = None) -> "Policy":
        """A file of one list. The last branch is its `otherwise`."""
        return cls(header=header, parts=(), ranks=ranks).with_branches(branches)

    @cached_property
    def inline_formulas(self) -> Mapping[str, Formula]:
        return {each.name: each.formula for each in self.inline}

    @cached_property
    def spellings(self) -> Mapping[str, Formula]:
        """What to print for each column that is not written as its plain name."""
        return {**self.inline_formulas, **self.written.references}

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """In file order, with each inline expression before the first step that tests it."""
        pending, steps = {each.name: each for each in self.inline}, list[Step]()
        for part in self.parts:
            if not isinstance(part, ValueList):
                steps += (pending.pop(name) for name in (names_read(part) if pending else ()) if name in pending)
                steps.append(part)
        return tuple(steps)

    @cached_property
    def used_inputs(self) -> tuple[Input, ...]:
        used = {name for step in self.steps for name in names_read(step)}
        inputs = self.header.to_read(each for each in self.header.inputs if each.name in used)
        inputs, readings = with_tested(inputs, texts_named(self.steps, inputs)), dict[str, list[tuple[str, Input]]]()
        for use in self.uses:
            for each in use.passed:
                readings.setdefault(each.name, []).append((use.name, each.with_markers(use.model.header.missing)))
        return tuple(
            each.model_copy(update={"readings": tuple(readings[each.name])}) if each.name in readings else each
            for each in inputs
        )

    @cached_property
    def uses(self) -> tuple[Use, ...]:
        return tuple(part for part in self.parts if isinstance(part, Use))

    @cached_property
    def paths(self) -> Mapping[str, Path]:
        """Of the inputs and computed values that have one."""
        collects = [part for part in self.parts if isinstance(part, Collect)]
        columns = (*self.columns.values(), *(column for each in collects for column in each.fields))
        paths = {each.name: each.path for each in columns} | {each.name: each.path for each in collects}
        return {name: path for name, path in paths.items() if path}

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
        names = [name for step in self.steps for name in outputs_of(step)]
        return (*names, PROBLEM) if self.requirements else tuple(names)

    @cached_property
    def main(self) -> str | None:
        """The output that `predict` names, or else that of the first `decide`, the first score, or any but a list."""
        if self.header.target and self.header.target.name in self.outputs:
            return self.header.target.name
        listed = (step.name for kind in (Decision, Score) for step in self.steps if isinstance(step, kind))
        return next(chain(listed, (name for name in self.outputs if name in self.columns)), None)

    @cached_property
    def main_list(self) -> Decision | None:
        """The list that the file predicts by."""
        return next((step for step in self.steps if isinstance(step, Decision) and self.main in step.names), None)

    @cached_property
    def is_labelled(self) -> bool:
        """Whether every rule of the main list gives a literal, and so can have facts."""
        return self.main_list is not None and all(branch.outcome for branch in self.main_list.branches)

    @property
    def is_one_list(self) -> bool:
        """Whether all that it computes is a label from a list with no heading."""
        is_plain = self.is_labelled and not (self.labelled_list.named or self.labelled_list.outputs[0].path)
        return len(self.steps) == 1 and is_plain

    @property
    def labelled_list(self) -> Decision:
        """The main list, for work that needs its facts."""
        if self.main_list is None:
            raise RulecError("This needs a list of rules with an `otherwise` as the main output. Write a `decide`.")
        if not self.is_labelled:
            raise RulecError("This needs a list whose every rule gives a literal. Name such an output with `predict`.")
        return self.main_list

    @property
    def branches(self) -> tuple[Branch, ...]:
        """The main list's rules, then its `otherwise`."""
        return self.labelled_list.branches

    @property
    def rules(self) -> tuple[Branch, ...]:
        return self.branches[:-1]

    @cached_property
    def outcomes(self) -> tuple[Outcome, ...]:
        return tuple(branch.facts for branch in self.branches)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(branch.name for branch in self.branches)

    @property
    def tested_columns(self) -> tuple[Input, ...]:
        """The inputs and the computed values that the main list tests."""
        conditions = list(conditions_of(self.labelled_list))
        tested = {each.column for each in conditions}
        inputs = {each.name: each for each in self.used_inputs}
        columns = with_tested((each for each in self.columns.values() if each.name in tested), texts_tested(conditions))
        return tuple(inputs.get(each.name, each) for each in columns)

    @cached_property
    def whole(self) -> frozenset[str]:
        """The outputs that are built only of whole literals, and so are integers."""
        names = set()
        for step in self.steps:
            if isinstance(step, Score) and _are_whole([step.base, *(p for each in step.factors for p in each.points)]):
                names.add(step.name)
            elif isinstance(step, Decision):
                names.update(each.name for at, each in enumerate(step.outputs) if _gives_whole(step.branches, at))
            elif isinstance(step, Collect) and step.fields:
                names.update(each.name for at, each in enumerate(step.fields) if _gives_whole(step.branches, at))
            elif isinstance(step, Collect) and _adds_up_whole(step):
                names.add(step.name)
        return frozenset(names - {self.main} if self.header.is_regression else names)

    @cached_property
    def classes(self) -> tuple[Label, ...]:
        """The declared classes, then the main output's other literals. Empty where it is a quantity."""
        return () if self.header.is_regression else tuple(dict.fromkeys(self._labels()))

    def _labels(self) -> Iterator[Any]:
        yield from self.header.target.classes if self.header.target else ()
        if (decision := self.main_list) and self.main is not None:
            column, outcomes = self.columns[self.main], [each.outcome for each in decision.branches if each.outcome]
            if self.is_one_list:
                # These keep every digit of a long whole number, where a computed value is a float.
                yield from (each.label for each in outcomes)
            elif self.header.target or column.values:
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

    def risk(self, outcome: Outcome | None) -> float | None:
        """Its probability of the class that the policy ranks by, if it ranks."""
        if self.ranks is None or outcome is None:
            return None
        return probabilities(outcome, self.classes)[self.classes.index(self.ranks)]

    @property
    def rule_count(self) -> int:
        return sum(bool(branch.precondition) for listing in self.listings.values() for branch in listing.branches)

    @property
    def size(self) -> int:
        return sum(condition.size for step in self.steps for condition in conditions_of(step))

    @property
    def fingerprint(self) -> str:
        """A digest of everything but comments and layout. Deployed code carries it, so no release may change it."""
        if self.is_one_list and len(self.parts) == 1 and not (self.tests or self.paths):
            rules = [
                {"name": each.name, "precondition": each.precondition, "outcome": each.outcome}
                | ({"keep": True} if each.keep else {})
                for each in self.rules
            ]
            plain = {"header": self.header.fingerprinted, "rules": rules, "otherwise": self.outcomes[-1]}
            plain |= {} if self.ranks is None else {"ranks": self.ranks}
            content = TypeAdapter(Any).dump_json(plain, exclude_defaults=True)
        else:
            content = json.dumps(replace(self, header=self.header.fingerprinted), default=_plain).encode()
        return hashlib.sha256(content).hexdigest()[:16]

    @property
    def all_written(self) -> list[Written]:
        """The file's, then each part's."""
        factors = (factor for part in self.parts if isinstance(part, Score) for factor in part.factors)
        return [self.written, *(part.written for part in (*self.parts, *factors, *self.tests))]

    def with_header(self, **changes: object) -> "Policy":
        return replace(self, header=self.header.model_copy(update=changes))

    def with_heading(self, *comments: str) -> "Policy":
        """With more comments at the top of the file."""
        return replace(self, written=self.written.with_heading(*comments))

    def with_outcomes(self, outcomes: Iterable[Outcome]) -> "Policy":
        """With other facts beside the main list's labels."""
        return self.with_branches(replace(old, outcome=new) for old, new in zip(self.branches, outcomes, strict=True))

    def with_branches(self, branches: Iterable[Branch]) -> "Policy":
        """With these as its main list. Rules that stay keep their comments and, if unchanged, their grouping."""
        # Below a `collect` or a score, rules with no heading would seem to be more of its own.
        named = any(isinstance(part, Collect | Score) for part in self.parts)
        old, branches = self.main_list, tuple(branches)
        new = old or Decision(name="", outputs=(), branches=(), named=named)
        if old is None or not (
            old.named or any(old.name in names_read(each) for each in self.steps if each is not old)
        ):
            target = self.header.target
            new = replace(
                new, name=free_name(target.name if target else None, {each.name for each in self.header.inputs})
            )
        if len(new.outputs) < 2:
            values: tuple[Any, ...] = tuple(dict.fromkeys(literals_of(branches)))
            path = self.paths.get(new.name, ())
            new = replace(new, outputs=(Input(name=new.name, type=type_of(values[0]), values=values, path=path),))
        before, tests = new.written, {each.name: each.precondition for each in branches}
        intact = {each.name for each in new.branches if tests.get(each.name) == each.precondition}
        written = replace(
            before,
            comments={key: lines for key, lines in before.comments.items() if key[0] != "rule" or key[1] in tests},
            expressions={name: each for name, each in before.expressions.items() if name in intact},
        )
        new = replace(new, branches=branches, written=written)
        parts = tuple(new if part is old else part for part in self.parts) if old else (*self.parts, new)
        return replace(self, parts=parts).with_inline(()) if self.inline else replace(self, parts=parts)

    def with_inline(self, lets: Iterable[Let]) -> "Policy":
        """With those of these expressions and of its own that its rules test. Nothing that it computes is an input."""
        known = {each.name: each for each in (*self.inline, *lets)}
        steps = [part for part in self.parts if not isinstance(part, ValueList)]
        tested = known.keys() & {name for step in steps for name in names_read(step)}
        computed = {*known, *(column.name for step in steps for column in columns_written(step))}
        policy = self.with_header(inputs=tuple(each for each in self.header.inputs if each.name not in computed))
        return replace(policy, inline=tuple(known[name] for name in sorted(tested)))


def free_name(target: str | None, inputs: Container[str]) -> str:
    """Of the output of a list that has no heading."""
    return apart_from(inputs, target or DEFAULT_OUTPUT_COLUMN)


def _are_whole(values: list[Any]) -> bool:
    return bool(values) and all(isinstance(each, float) and each.is_integer() and abs(each) < 2**53 for each in values)


def _gives_whole(branches: tuple[Branch, ...], at: int = 0) -> bool:
    literals, given = literals_of(branches, at), [each.results[at] for each in branches]
    return len(literals) + given.count(None) == len(given) and _are_whole(literals)


def _adds_up_whole(step: Collect) -> bool:
    if step.kind == "count":
        return step.default is None or step.default.results == (None,) or _gives_whole((step.default,))
    literals: list[Any] = literals_of(step.branches)
    return _gives_whole(step.branches) and sum(map(abs, literals)) < 2**53


def _plain(value: Any) -> Any:
    # Defaults are left out, so that a field which a later release adds changes no fingerprint.
    if isinstance(value, Frozen):
        fields_ = value.model_dump(mode="json", exclude_defaults=True)
        inputs = value.inputs if isinstance(value, Schema) else (value,) if isinstance(value, Input) else ()
        return fields_ | ({"paths": paths} if (paths := [each.path for each in inputs if each.path]) else {})
    if isinstance(value, Operation) and value.operator == "timestamp":
        return value.operands[0]
    if is_dataclass(value):
        own = ((each, getattr(value, each.name)) for each in fields(value) if each.compare)
        return [type(value).__name__, {each.name: held for each, held in own if held != each.default}]
    return value.isoformat()
