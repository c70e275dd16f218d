"""What runs: inputs to read, and a tree of operations on them. Every model is lowered to this.

`FirstMatch`, `Descend` and `Nearest` decide which rule, leaves or neighbours a row gets. `Lookup`, `Vote`, `Mean`,
`MeanShares` and `Margins` aggregate those into an output. `Steps` computes named values one after another, some of
which are outputs. Nothing here imports NumPy, so that exporting rules does not either.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

from rulec.ir.conditions import Precondition
from rulec.ir.formulas import Constant, Formula, Operation
from rulec.ir.rules import Branch, Outcome
from rulec.ir.schema import Input, Label, Path, Schema
from rulec.ir.steps import Collect, Decision, Let, Requirement, Score, Step, formula_parts, outputs_of
from rulec.ir.syntax import StatementKey

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from rulec.ir.trees import Nodes

# Every target adds floats left to right in blocks of this many, and then the blocks.
SUM_BLOCK = 256
# A weighted vote counts 1 / distance². The square is held between these, so exact matches outvote all others.
NEAREST, FARTHEST = 2.0**-200, 2.0**200
# An exponent is held within this of zero, since some engines fail on an overflow or an underflow.
MOST_EXPONENT = 700.0
# Where zero is missing, so is any number no further from it than this: LightGBM's 1e-35, as a float32.
NEAR_ZERO = 1.0000000180025095e-35

# Among the inputs of `Steps`, the cells that used models read for themselves. No input has this name.
CELLS = ""

Link = Literal["identity", "exp", "logistic", "softmax"]


class FirstMatch(NamedTuple):
    """The index of the first precondition that holds, or their number if none does."""

    preconditions: tuple[Precondition, ...]

    @classmethod
    def of(cls, branches: Iterable[Branch]) -> FirstMatch:
        return cls(tuple(branch.precondition for branch in branches if branch.precondition))


class Descend(NamedTuple):
    """The leaf that a row reaches in each tree, and that leaf's answer."""

    trees: tuple[Nodes, ...]
    # The number inputs that are read as text is: by their place among the input's `values`, or as unseen.
    coded: tuple[int, ...] = ()
    # The number inputs that are missing where they are within NEAR_ZERO of zero.
    zero_is_missing: tuple[int, ...] = ()

    @property
    def leaf_count(self) -> int:
        return sum(len(nodes.leaves) for nodes in self.trees)


class Nearest(NamedTuple):
    """The answers of the k nearest stored rows, by the distance that `Knn` defines."""

    k: int
    euclidean: bool
    # Whether nearer rows count for more.
    weighted: bool
    factors: NDArray[np.float64]
    # A row for each input, and a column for each stored row.
    columns: NDArray[np.float64]
    answers: NDArray[np.float64]


class Lookup(NamedTuple):
    """The outcome at the index of the deciding rule, or of the leaf of a single tree."""

    of: FirstMatch | Descend
    names: tuple[str, ...]
    outcomes: tuple[Outcome, ...]


class Vote(NamedTuple):
    """The class with the most votes. A tie goes to the earliest."""

    of: Descend | Nearest


class Mean(NamedTuple):
    """The mean of numeric answers, added in blocks of this size."""

    of: Descend | Nearest
    block: int = SUM_BLOCK


class MeanShares(NamedTuple):
    """The class with the highest mean probability. A tree's answer is a row of its table."""

    of: Descend
    tables: tuple[NDArray[np.float64], ...]
    block: int


class Margins(NamedTuple):
    """Sums of the trees' answers, each added in blocks of SUM_BLOCK. Tree i belongs to sum i % sums.

    The label is the class with the greatest sum, and a tie goes to the earliest. With two classes and one sum m, their
    sums are -m and m. The link gives the probabilities or, for regression, the number: m itself, exp(m),
    1 / (1 + exp(-m)), or exp(m - the greatest m) over the total of those. No label depends on it, since each target
    has its own exp(), whose last digit may differ.
    """

    of: Descend
    sums: int
    link: Link


Aggregate = Vote | Mean | MeanShares | Margins


class Steps(NamedTuple):
    """Values computed in order. No step can fail, and a row that gets no decision has its outputs made missing."""

    steps: tuple[Step, ...]
    # Every name that a step reads or writes, with its type. A `collect`'s list has none, since nothing reads it.
    columns: Mapping[str, Input]
    outputs: tuple[str, ...]
    # The outputs that are integers.
    whole: frozenset[str]
    # The output that stands for the model's prediction.
    main: str | None
    # Whether that output's column is called `prediction`, and not by its own name.
    renames_main: bool
    # By computed number: how far from a condition's value it may be, and still be on it. See `ir/slack.py`.
    slacks: Mapping[str, Formula]
    # By timestamp input, the name of the number that is read beside it. See `ir/instants.py`.
    offsets: Mapping[str, str]
    # For printing conditions: the expressions in tests as their author wrote them, with no slack, and the paths.
    inline: Mapping[str, Formula]
    # Of the outputs that `decide` gives nested.
    paths: Mapping[str, Path]
    # By the name of each `use`.
    programs: Mapping[str, Program]

    @property
    def requirements(self) -> list[Requirement]:
        return [step for step in self.steps if isinstance(step, Requirement)]

    @property
    def decisions(self) -> list[Decision]:
        return [step for step in self.steps if isinstance(step, Decision)]

    @property
    def collections(self) -> dict[str, Collect]:
        """Those that give lists."""
        return {step.name: step for step in self.steps if isinstance(step, Collect) and step.is_list}

    @property
    def single_outputs(self) -> list[str]:
        """Those that a caller can use: no list, and not `problem`."""
        return [name for name in self.outputs if name in self.columns]

    @property
    def main_list(self) -> Decision | None:
        return next((step for step in self.decisions if self.main in step.names), None)

    @property
    def is_inexact(self) -> bool:
        """Whether it takes powers or logarithms, whose last digit differs from one target to the next."""
        parts = formula_parts(self.steps)
        has_powers = any(isinstance(each, Operation) and each.operator in ("^", "log", "exp") for each in parts)
        return has_powers or bool(self.programs)

    def may_lack(self, name: str) -> bool:
        """Whether the output can be missing on a row that has no unreadable cell."""
        return bool(self.requirements or self.programs) or self.may_be_missing(name)

    def may_be_missing(self, name: str) -> bool:
        """Whether the output can be missing on a row that gets a decision."""
        step = next(step for step in self.steps if name in outputs_of(step))
        if isinstance(step, Decision):
            return not all(isinstance(each.results[step.names.index(name)], Constant) for each in step.branches)
        if isinstance(step, Collect) and not step.is_list:
            results = [] if step.kind == "count" else [each.results[0] for each in step.rules]
            return not all(isinstance(each, Constant) for each in (*results, step.fallback))
        return isinstance(step, Let)

    @property
    def scorecard(self) -> Score | None:
        """The score that gives the reasons: the one with odds, or else the first."""
        return min((step for step in self.steps if isinstance(step, Score)), key=lambda s: not s.odds, default=None)


class Program(NamedTuple):
    # It declares every input, the missing markers and the target.
    header: Schema
    # The inputs to read, in the order in which trees and stored rows number them.
    inputs: tuple[Input, ...]
    classes: tuple[Label, ...]
    output: Lookup | Aggregate | Steps
    # The rest describes the model in messages and in generated comments, and has no effect on a result.
    kind: str
    title: str
    how_to_change: str
    comments: Mapping[StatementKey, tuple[str, ...]]
    # A function, since it costs a pass over the whole model.
    fingerprint: Callable[[], str]

    @property
    def decider(self) -> FirstMatch | Descend | Nearest | Steps:
        return self.output if isinstance(self.output, Steps) else self.output.of


def programs_in(program: Program) -> Iterator[Program]:
    """It, and all that it uses."""
    yield program
    for used in program.output.programs.values() if isinstance(program.output, Steps) else ():
        yield from programs_in(used)
