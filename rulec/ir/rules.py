"""A rule: its precondition, its results, and the facts that are printed beside them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import count
from typing import Annotated, Self

from pydantic import Field, NonNegativeInt

from rulec.ir.conditions import Condition, Precondition
from rulec.ir.formulas import Constant, Formula
from rulec.ir.schema import Frozen, Label
from rulec.ir.syntax import StatementKey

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


@dataclass(frozen=True, slots=True)
class Branch:
    """A rule or, with no precondition, `otherwise`."""

    name: str
    precondition: Precondition
    # One for each output. None is `missing`.
    results: tuple[Formula | None, ...]
    keep: bool = False
    # The label and its facts, in the list that the policy predicts by, if that list gives only literals.
    outcome: Outcome | None = None
    # On a factor's line: the reason that it gives in place of the title, and how many rows it held when it was fitted.
    because: str | None = None
    rows: int | None = None

    @classmethod
    def giving(
        cls, outcome: Outcome, name: str = OTHERWISE, precondition: Precondition = (), keep: bool = False
    ) -> Self:
        """One whose only result is the outcome's label."""
        label = outcome.label
        if isinstance(label, bool | str):
            return cls(name, precondition, (Constant(label),), keep, outcome)
        digits = str(label) if isinstance(label, int) and abs(label) >= 2**53 else None
        return cls(name, precondition, (Constant(label + 0.0, digits),), keep, outcome)

    @property
    def facts(self) -> Outcome:
        """Its outcome, in a list whose every rule has one."""
        assert self.outcome is not None
        return self.outcome

    @property
    def conditions(self) -> Iterator[Condition]:
        return (condition for term in self.precondition for condition in term)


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


def columns_tested(branches: Iterable[Branch]) -> set[str]:
    return {each.column for branch in branches for each in branch.conditions}
