"""An ordered list of rules: the first that holds decides, and `otherwise` decides the rest."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import count
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, InstanceOf, NonNegativeInt, model_validator

from rulec.errors import quoted
from rulec.ir.conditions import Condition, Term, fits, with_tested
from rulec.ir.schema import Frozen, Input, Label, Schema, type_of
from rulec.ir.syntax import StatementKey, Written

# The name under which the default is reported. No rule may take it.
OTHERWISE = "otherwise"


class Outcome(Frozen):
    """A label, with optional facts that never change it."""

    label: Label
    accuracy: float | None = Field(default=None, ge=0, le=1)
    # The true classes of the rows that it decided.
    counts: tuple[tuple[Label, NonNegativeInt], ...] | None = None
    # In a regression list: the estimated error, and the number of rows that it decided.
    rmse: float | None = Field(default=None, ge=0)
    rows: NonNegativeInt | None = None
    # The estimated probability of some classes on new rows. The others share what is left equally.
    probability: tuple[tuple[Label, Annotated[float, Field(ge=0, le=1)]], ...] | None = None
    # The share of all rows that it decided.
    share: float | None = Field(default=None, ge=0, le=1)

    @property
    def recorded_rows(self) -> int | None:
        """How many rows its facts say that it decided."""
        return self.rows if self.counts is None else sum(rows for _, rows in self.counts)


class Rule(Frozen):
    name: str = Field(min_length=1)
    precondition: tuple[Annotated[Term, Field(min_length=1)], ...] = Field(min_length=1)
    outcome: Outcome
    keep: bool = False

    @property
    def conditions(self) -> Iterator[Condition]:
        return (condition for term in self.precondition for condition in term)


class RuleList(Frozen):
    kind: ClassVar[Literal["rules"]] = "rules"
    header: Schema
    rules: tuple[Rule, ...]
    otherwise: Outcome
    # The class by whose probability the list ranks rows. A rule then matters even if it changes no label.
    ranks: Label | None = None
    written: InstanceOf[Written] = Field(default=Written(), exclude=True, repr=False)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if len(set(self.names)) < len(self.names):
            raise ValueError("two rules share a name")
        types = {column.name: column.type for column in self.header.inputs}
        for rule in self.rules:
            for condition in rule.conditions:
                if condition.column not in types or not fits(condition, types[condition.column]):
                    raise ValueError(f"rule {quoted(rule.name)} does not fit the input {quoted(condition.column)}")
        label_types = {type(label) for label in self._labels()}
        if len(label_types) > 1 or (self.header.is_regression and type_of(self.otherwise.label) != "number"):
            raise ValueError("labels must share one type, which is a number for regression")
        return self

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        # pydantic copies cached properties along with the fields, and they would describe the original.
        copy = super().model_copy(update=update, deep=deep)
        for cached in ("classes", "used_inputs"):
            vars(copy).pop(cached, None)
        return copy

    def risk(self, outcome: Outcome) -> float | None:
        """The outcome's probability of the class that the list ranks by, if it ranks."""
        return None if self.ranks is None else probabilities(outcome, self.classes)[self.classes.index(self.ranks)]

    def with_outcomes(self, outcomes: Sequence[Outcome]) -> Self:
        """One for each rule, then the default's."""
        rules = (rule.model_copy(update={"outcome": new}) for rule, new in zip(self.rules, outcomes[:-1], strict=True))
        return self.model_copy(update={"rules": tuple(rules), "otherwise": outcomes[-1]})

    def with_heading(self, *comments: str) -> Self:
        """With more comments at the top of the file."""
        return self.model_copy(update={"written": self.written.with_heading(*comments)})

    def _labels(self) -> Iterator[Label]:
        if self.header.target:
            yield from self.header.target.classes
        for outcome in self.outcomes:
            yield outcome.label
        for outcome in self.outcomes:
            yield from (label for label, _ in (*(outcome.counts or ()), *(outcome.probability or ())))
        for cost in self.header.costs:
            yield from (cost.actual, cost.predicted)
        if self.ranks is not None:
            yield self.ranks

    @property
    def outcomes(self) -> tuple[Outcome, ...]:
        """One for each rule, then the default's."""
        return (*(rule.outcome for rule in self.rules), self.otherwise)

    @property
    def names(self) -> tuple[str, ...]:
        """One for each outcome."""
        return (*(rule.name for rule in self.rules), OTHERWISE)

    @cached_property
    def classes(self) -> tuple[Label, ...]:
        """The declared classes, then any others in order of first appearance. Empty for regression."""
        return () if self.header.is_regression else tuple(dict.fromkeys(self._labels()))

    @cached_property
    def used_inputs(self) -> tuple[Input, ...]:
        """The inputs that some rule tests: the only columns that a prediction needs."""
        conditions = [condition for rule in self.rules for condition in rule.conditions]
        used = {condition.column for condition in conditions}
        return with_tested((column for column in self.header.inputs if column.name in used), conditions)

    @property
    def size(self) -> int:
        """The number of comparisons: a range counts 2, `in (...)` 1 and `is missing` 1."""
        return sum(condition.size for rule in self.rules for condition in rule.conditions)

    @property
    def version(self) -> int:
        """Of the rule language: the one that its file states, or the lowest that holds it if that is higher."""
        estimates = any(each.probability is not None or each.share is not None for each in self.outcomes)
        needs_version_2 = (
            estimates or self.ranks is not None or any(each.needs_version_2 for each in self.header.inputs)
        )
        return max(self.written.version, 2 if needs_version_2 else 1)

    @property
    def fingerprint(self) -> str:
        """A digest of everything but comments and layout."""
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()[:16]


def unused_rule_names(taken: Collection[str]) -> Iterator[str]:
    return (name for number in count(1) if (name := f"r{number}") not in taken)


def key_of(name: str) -> StatementKey:
    """Of a rule's statement, or of the default's."""
    return (OTHERWISE,) if name == OTHERWISE else ("rule", name)


def probabilities(outcome: Outcome, classes: Sequence[Label]) -> tuple[float, ...]:
    """As the outcome states them, else each class's share of its counts. With neither, its label has it all."""
    if outcome.probability is not None:
        stated = dict(outcome.probability)
        rest = float(unstated_probability(stated.values()) / max(len(classes) - len(stated), 1))
        return tuple(stated.get(label, rest) for label in classes)
    counts = dict(outcome.counts or ())
    if not any(counts.values()):
        counts = {outcome.label: 1}
    total = sum(counts.values())
    return tuple(counts.get(label, 0) / total for label in classes)


def unstated_probability(stated: Iterable[float]) -> Decimal:
    """In decimals, so that 0.3 leaves just 0.7."""
    return 1 - sum((Decimal(repr(each)) for each in stated), Decimal())
