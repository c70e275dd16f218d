"""The parts of a policy that compute something. A Program holds them as they are."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import TYPE_CHECKING, Literal, NamedTuple, assert_never

from rulec.ir.conditions import Condition, Precondition
from rulec.ir.formulas import Constant, Formula, names_in, parts_of
from rulec.ir.rules import Branch
from rulec.ir.schema import Input, Label, Path, unreadable
from rulec.ir.syntax import Written

if TYPE_CHECKING:
    from rulec.ir.models import AnyModel

# The output that names a row's first unreadable input, or else the first requirement that it breaks.
PROBLEM = "problem"
# Between the labels of a `collect`, where an output must be one text.
SEPARATOR = "; "
# A score's odds are held within this many doublings of the stated ones, so that no target overflows.
MOST_DOUBLINGS = 500.0

Aggregation = Literal["sum", "min", "max", "count"]


@dataclass(frozen=True, kw_only=True)
class Part:
    name: str
    written: Written = field(default=Written(), compare=False, repr=False)


@dataclass(frozen=True, kw_only=True)
class Let(Part):
    column: Input
    formula: Formula
    # Whether it stands in a test, and is named by its own text.
    is_inline: bool = False
    is_output: bool = False


@dataclass(frozen=True, kw_only=True)
class Requirement(Part):
    precondition: Precondition


@dataclass(frozen=True, kw_only=True)
class Decision(Part):
    """The first branch that holds gives every output. It goes by the name of its first."""

    outputs: tuple[Input, ...]
    branches: tuple[Branch, ...]
    # False for a list with no `decide` line.
    named: bool = True

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(output.name for output in self.outputs)


@dataclass(frozen=True, kw_only=True)
class Factor(Part):
    branches: tuple[Branch, ...]
    keep: bool = False
    # The points of the average row.
    average: float | None = None

    @property
    def points(self) -> list[float]:
        return [each for each in literals_of(self.branches) if isinstance(each, float)]

    @property
    def baseline(self) -> Decimal:
        """The average, or else the best line's points. In decimals, so that shortfalls keep their ties."""
        return Decimal(str(max(self.points) if self.average is None else self.average))

    @property
    def shortfalls(self) -> list[float]:
        """How far each line is below the baseline, or 0."""
        baseline = self.baseline
        return [float(max(baseline - Decimal(str(each)), Decimal())) for each in self.points]

    @property
    def reasons(self) -> list[str | None]:
        """What each line gives, if it falls short."""
        pairs = zip(self.branches, self.shortfalls, strict=True)
        return [(branch.because or self.name) if short else None for branch, short in pairs]

    @property
    def reason_by_points(self) -> dict[float, str | None] | None:
        """None where two lines have the same points and different reasons."""
        pairs = set(zip(self.points, self.reasons, strict=True))
        return dict(pairs) if len(dict(pairs)) == len(pairs) else None


@dataclass(frozen=True)
class Odds:
    """At a score of `at`, the class `of` is `ratio` times as likely as the other."""

    ratio: float
    of: Label
    at: float
    doubled_by: float

    def probability(self, label: Label | None, points: float) -> float:
        doublings = max(min((self.at - points) / self.doubled_by, MOST_DOUBLINGS), -MOST_DOUBLINGS)
        against = float(2.0**doublings / self.ratio)
        return (1 if label == self.of else against) / (1 + against)

    @property
    def per_log_odds(self) -> float:
        """The points that make the class `of` e times as likely."""
        return self.doubled_by / math.log(2)

    @property
    def even(self) -> float:
        """The score at which both classes are equally likely."""
        return self.at - self.per_log_odds * math.log(self.ratio)


class ShortLine(NamedTuple):
    """A factor's line that gives a reason."""

    # The factor's name in `listings_of`.
    listing: str
    rule: str
    reason: str
    shortfall: float


@dataclass(frozen=True, kw_only=True)
class Score(Part):
    base: float
    factors: tuple[Factor, ...]
    odds: Odds | None = None
    # The scores when it was fitted: their mean, and where each band starts with its rows.
    average: float | None = None
    bands: tuple[tuple[float, int], ...] = ()
    path: Path = ()

    @property
    def short_lines(self) -> list[ShortLine]:
        """In the order of a row's reasons: the largest shortfall first, and ties as in the file."""
        lines = (
            ShortLine(name, rule.name, reason, shortfall)
            for name, factor in zip(listings_of(self), self.factors, strict=True)
            for rule, reason, shortfall in zip(factor.branches, factor.reasons, factor.shortfalls, strict=True)
            if reason
        )
        return sorted(lines, key=lambda line: -line.shortfall)


@dataclass(frozen=True, kw_only=True)
class Collect(Part):
    """Every rule that holds counts. If the last branch has no precondition, it counts where no other does."""

    branches: tuple[Branch, ...]
    # `labels` is a plain `collect`, which gives each of its texts once.
    kind: Literal["labels", "all"] | Aggregation = "labels"
    path: Path = ()
    # Of `collect all`: its one column, or the fields of its records.
    fields: tuple[Input, ...] = ()

    @property
    def is_list(self) -> bool:
        return self.kind in ("labels", "all")

    @property
    def keys(self) -> tuple[str, ...]:
        """Of its records, if it gives any."""
        return tuple(each.path[-1] for each in self.fields) if len(self.fields) > 1 else ()

    @property
    def labels(self) -> list[str]:
        return [each for each in literals_of(self.branches) if isinstance(each, str)]

    @property
    def rules(self) -> tuple[Branch, ...]:
        return self.branches[:-1] if self.default else self.branches

    @property
    def default(self) -> Branch | None:
        return None if self.branches[-1].precondition else self.branches[-1]

    @property
    def fallback(self) -> Formula | None:
        """Of one that gives a number: its value where no rule holds."""
        if self.default:
            return self.default.results[0]
        return Constant(0.0) if self.kind == "count" else None


@dataclass(frozen=True, kw_only=True)
class Use(Part):
    """Another saved model. It reads each cell, and each value that it is given, by its own declarations."""

    file: str
    model: "AnyModel" = field(compare=False, repr=False)
    # The model's, so that a change there is a change here.
    fingerprint: str
    # By the model's name for an input, its value.
    given: tuple[tuple[str, Formula], ...] = ()
    # By the model's name for an output, and by class, the column that holds it here.
    results: tuple[tuple[str, Input], ...] = ()
    probabilities: tuple[tuple[Label, Input], ...] = ()

    @property
    def passed(self) -> tuple[Input, ...]:
        """The inputs that it reads from the caller's row."""
        given = dict(self.given)
        return tuple(each for each in self.model.used_inputs if each.name not in given)

    @property
    def problems(self) -> dict[str, str]:
        """Each problem that the model can have, and what the caller calls it."""
        steps = self.model.steps if self.model.kind == "rules" else ()
        own = [step.name for step in steps if isinstance(step, Requirement)]
        own += (name for step in steps if isinstance(step, Use) for name in step.problems.values())
        own += (unreadable(name) for name, _ in self.given)
        marker = unreadable("")
        found = {
            each: unreadable(f"{self.name}.{each[len(marker) :]}") if each.startswith(marker) else f"{self.name}.{each}"
            for each in own
        }
        return found | {unreadable(each.name): unreadable(each.name) for each in self.passed}


Step = Let | Requirement | Decision | Score | Collect | Use
Listing = Decision | Factor | Collect


def literals_of(branches: tuple[Branch, ...], at: int = 0) -> list[object]:
    """The results in one place that are literals."""
    return [result.value for branch in branches if isinstance(result := branch.results[at], Constant)]


def listings_of(step: Step) -> dict[str, Listing]:
    """Its lists of rules, each by the name that reports give it."""
    match step:
        case Decision() | Collect():
            return {step.name: step}
        case Score():
            return {f"{step.name}.{factor.name}": factor for factor in step.factors}
        case Let() | Requirement() | Use():
            return {}
        case _:
            assert_never(step)


def preconditions_of(step: Step) -> list[Precondition]:
    if isinstance(step, Requirement):
        return [step.precondition]
    return [branch.precondition for listing in listings_of(step).values() for branch in listing.branches]


def conditions_of(step: Step) -> Iterator[Condition]:
    return (each for precondition in preconditions_of(step) for term in precondition for each in term)


def formulas_of(step: Step) -> list[Formula | None]:
    if isinstance(step, Decision | Collect):
        return [result for branch in step.branches for result in branch.results]
    if isinstance(step, Use):
        return [formula for _, formula in step.given]
    return [step.formula] if isinstance(step, Let) else []


def with_formulas(step: Step, change: Callable[[Formula], Formula]) -> Step:
    if isinstance(step, Decision | Collect):
        results = (tuple(each and change(each) for each in branch.results) for branch in step.branches)
        pairs = zip(step.branches, results, strict=True)
        return replace(step, branches=tuple(replace(branch, results=own) for branch, own in pairs))
    if isinstance(step, Use):
        return replace(step, given=tuple((name, change(formula)) for name, formula in step.given))
    return replace(step, formula=change(step.formula)) if isinstance(step, Let) else step


def formula_parts(steps: Iterable[Step]) -> Iterator[Formula]:
    """Their formulas, and all that are inside those."""
    return (part for step in steps for formula in formulas_of(step) for part in parts_of(formula))


def names_read(step: Step) -> Iterator[str]:
    yield from (each.column for each in conditions_of(step))
    yield from (name for formula in formulas_of(step) for name in names_in(formula))
    yield from (each.name for each in step.passed) if isinstance(step, Use) else ()


def columns_written(step: Step) -> tuple[Input, ...]:
    """What later steps can read."""
    match step:
        case Let():
            return (step.column,)
        case Decision():
            return step.outputs
        case Score():
            return (Input(name=step.name, type="number", path=step.path),)
        case Collect():
            return () if step.is_list else (Input(name=step.name, type="number", path=step.path),)
        case Use():
            return tuple(column for _, column in (*step.results, *step.probabilities))
        case Requirement():
            return ()
        case _:
            assert_never(step)


def outputs_of(step: Step) -> tuple[str, ...]:
    if isinstance(step, Decision):
        return step.names
    return (step.name,) if isinstance(step, Score | Collect) or (isinstance(step, Let) and step.is_output) else ()


def input_sources(steps: Iterable[Step]) -> Callable[[Iterable[str]], set[str]]:
    """From names to the inputs on which their values depend."""
    sources: dict[str, set[str]] = {}

    def behind(names: Iterable[str]) -> set[str]:
        return {source for name in set(names) for source in sources.get(name, (name,))}

    for step in steps:
        read = behind(names_read(step))
        sources |= {column.name: read for column in columns_written(step)}
    return behind


def inputs_behind(steps: Sequence[Step]) -> dict[str, set[str]]:
    """By requirement, and by each problem of a used model, the inputs on which it depends."""
    behind, found = input_sources(steps), dict[str, set[str]]()
    for step in steps:
        found |= {step.name: behind(names_read(step))} if isinstance(step, Requirement) else {}
        if isinstance(step, Use):
            # The model minds the cells that it reads for itself.
            given = behind(name for _, each in step.given for name in names_in(each))
            passed = {unreadable(each.name): {each.name} for each in step.passed}
            found |= dict.fromkeys(step.problems.values(), given) | passed
    return found


def needed_steps(steps: Sequence[Step], needed: set[str]) -> tuple[Step, ...]:
    """Without the `let`s and results that are not `needed` and that nothing reads. `needed` gains what is read."""
    kept = []
    for step in reversed(steps):
        if isinstance(step, Decision) and not needed.issuperset(step.names):
            places = [at for at, name in enumerate(step.names) if name in needed]
            branches = (replace(each, results=tuple(each.results[at] for at in places)) for each in step.branches)
            step = replace(step, outputs=tuple(step.outputs[at] for at in places), branches=tuple(branches))
        if not isinstance(step, Let) or step.name in needed:
            needed.update(names_read(step))
            kept.append(step)
    return tuple(reversed(kept))
