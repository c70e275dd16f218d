"""How an author wrote a rule file: grouping, comments and positions. None of it bears on meaning or equality."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rulec.ir.conditions import Condition
from rulec.ir.formulas import Reference
from rulec.ir.schema import Label


class Span(NamedTuple):
    """Character offsets into the file's text."""

    start: int
    end: int


class Note(NamedTuple):
    """What the printer must keep of one value."""

    # As typed, where the value would not print so: a percentage, a whole day, or more digits than a float holds.
    digits: str | None = None
    # Comments on the lines above it, and at the end of its own.
    above: tuple[str, ...] = ()
    beside: str | None = None
    # Whether it starts a line, in a list that has comments.
    new_line: bool = False

    @property
    def comments(self) -> tuple[str, ...]:
        return self.above if self.beside is None else (*self.above, self.beside)


class Leaf(NamedTuple):
    condition: Condition
    span: Span
    # One for each of the condition's values, or none at all.
    notes: tuple[Note, ...] = ()
    # The `list` that the values came from.
    list_name: str | None = None
    # Whether a boolean stands for `= true`.
    is_bare: bool = False


@dataclass(frozen=True, slots=True)
class Not:
    operand: "Expression"


@dataclass(frozen=True, slots=True)
class And:
    operands: tuple["Expression", ...]


@dataclass(frozen=True, slots=True)
class Or:
    operands: tuple["Expression", ...]


@dataclass(frozen=True, slots=True)
class Group:
    """The author's parentheses."""

    operand: "Expression"


Expression = Leaf | Not | And | Or | Group

# A statement's keyword, then what tells it from others of its kind: ("rulec",), ("predict",), ("input", name),
# ("missing",), ("cost", actual, predicted), ("rank",), ("value",), ("percent",), ("monotone", name), ("rule", name),
# ("otherwise",). ("missing", name) is a column's own markers, and ("end",) is the end of the file.
StatementKey = tuple[Label, ...]
# Each part of a policy has a `Written` of its own, in which this is its first line.
HEAD: StatementKey = ("head",)


@dataclass(frozen=True)
class Written:
    # Each comment is the text after its `#`.
    comments: Mapping[StatementKey, tuple[str, ...]] = field(default_factory=dict, compare=False)
    spans: Mapping[StatementKey, Span] = field(default_factory=dict, compare=False)
    # By rule name. Whoever changes a rule's precondition drops its entry.
    expressions: Mapping[str, Expression] = field(default_factory=dict, compare=False)
    # For a statement that lists values, one for each.
    notes: Mapping[StatementKey, tuple[Note, ...]] = field(default_factory=dict, compare=False)
    # The columns whose values print as percentages, in rules that have no entry among the `expressions`.
    percentages: frozenset[str] = field(default=frozenset(), compare=False)
    # By column, the paths and used models' probabilities.
    references: Mapping[str, Reference] = field(default_factory=dict, compare=False)

    def with_heading(self, *comments: str) -> "Written":
        """With more comments at the top of the file."""
        return replace(self, comments={**self.comments, ("rulec",): (*self.comments.get(("rulec",), ()), *comments)})


def leaves(expression: Expression) -> list[Leaf]:
    if isinstance(expression, Leaf):
        return [expression]
    if isinstance(expression, Not | Group):
        return leaves(expression.operand)
    return [leaf for operand in expression.operands for leaf in leaves(operand)]
