"""A rule file's statements as parsed, before their names and types are checked."""

from collections.abc import Iterator
from typing import NamedTuple

from rulec.ir.schema import ColumnType, Path, Value
from rulec.ir.syntax import Span


class Name(NamedTuple):
    text: str
    span: Span
    quoted: bool = False
    path: Path = ()


class Literal(NamedTuple):
    value: Value
    # As typed: a long whole number has more digits than its float.
    source: str
    span: Span
    in_parentheses: bool = False


class Call(NamedTuple):
    """Of a function or a sign."""

    operator: str
    operands: list["Operand"]
    span: Span
    depth: int
    is_function: bool
    in_parentheses: bool = False


class Bracketed(NamedTuple):
    """A test in parentheses, or one that stands as a value."""

    operand: "Predicate"
    span: Span
    depth: int = 0


Operand = Name | Literal | Call | Bracketed


class Values(NamedTuple):
    literals: list[Literal]
    # From the bracket or the keyword before the first.
    span: Span


class Relation(NamedTuple):
    """A comparison, or a search in text."""

    left: Operand
    operator: str
    right: Operand


class Between(NamedTuple):
    low: Relation
    high: Relation


class Among(NamedTuple):
    subject: Operand
    values: Values | Name
    negated: bool


class IsMissing(NamedTuple):
    subject: Operand
    missing: bool
    span: Span


class Junction(NamedTuple):
    is_and: bool
    operands: list["Predicate"]


class Negation(NamedTuple):
    operand: "Predicate"
    start: int


class IsTrue(NamedTuple):
    """A value that stands as a test."""

    subject: Operand


Predicate = Relation | Between | Among | IsMissing | IsTrue | Junction | Negation | Bracketed


class Fact(NamedTuple):
    name: str
    value: float | int | list[tuple[Literal, float]]
    span: Span


class Result(NamedTuple):
    """What follows `then` or `otherwise`."""

    operands: list[Operand]
    facts: list[Fact]
    end: int
    because: Literal | None = None


class StatedOdds(NamedTuple):
    ratio: float
    of: Literal
    at: float
    doubled_by: float
    span: Span


class StatedBands(NamedTuple):
    average: float
    rows: tuple[tuple[float, int], ...]
    span: Span


class Items(NamedTuple):
    """The list that a `test` expects. None is `missing`."""

    literals: list[Literal | None]
    span: Span


# A name in a `test`, and its value. None is `missing`.
Pair = tuple[Name, Literal | Items | None]


class VersionLine(NamedTuple):
    span: Span
    number: int


class RankLine(NamedTuple):
    span: Span
    label: Literal


class PercentLine(NamedTuple):
    span: Span
    # Whether the file's version means it without saying so.
    implied: bool = False


class MonotoneLine(NamedTuple):
    span: Span
    name: Name
    rises: bool


class ValueLine(NamedTuple):
    span: Span
    name: Name


class TargetLine(NamedTuple):
    span: Span
    name: Name
    classes: Values


class InputLine(NamedTuple):
    span: Span
    name: Name
    type: ColumnType
    values: Values
    # Whether the file only uses the name, here, and leaves its type to follow from that.
    implied: bool = False
    # Where it says `or other`, and `exact`.
    other: Span | None = None
    exact: Span | None = None


class MissingLine(NamedTuple):
    span: Span
    markers: Values
    # Empty for all columns.
    columns: list[Name]


class CostLine(NamedTuple):
    span: Span
    amount: float
    actual: Literal
    predicted: Literal


class ListLine(NamedTuple):
    span: Span
    name: Name
    values: Values


class LetLine(NamedTuple):
    span: Span
    name: Name
    operand: Operand
    is_output: bool


class UseLine(NamedTuple):
    span: Span
    file: Literal
    name: Name
    given: list[tuple[Name, Operand]]


class RequireLine(NamedTuple):
    span: Span
    name: Name
    predicate: Predicate


class DecideLine(NamedTuple):
    span: Span
    names: list[Name]


class ScoreLine(NamedTuple):
    span: Span
    name: Name
    base: float
    odds: StatedOdds | None
    bands: StatedBands | None


class FactorLine(NamedTuple):
    span: Span
    name: Name
    keep: bool
    average: Literal | None


class CollectLine(NamedTuple):
    span: Span
    # Of the output. Where there are several `fields`, it is their parent.
    name: Name
    fields: list[Name]
    # The word after `collect`, if any.
    kind: Name | None


class TestLine(NamedTuple):
    span: Span
    name: Name
    given: list[Pair]
    expected: list[Pair]


class RuleLine(NamedTuple):
    span: Span
    keep: bool
    name: Name | None
    # None for `otherwise`.
    predicate: Predicate | None
    result: Result


class Unparsed(NamedTuple):
    """Text that was skipped after a syntax error."""

    span: Span
    words: list[str]


Setting = (
    VersionLine | RankLine | PercentLine | MonotoneLine | ValueLine | TargetLine | InputLine | MissingLine | CostLine
)
Definition = ListLine | LetLine | UseLine | RequireLine | DecideLine | ScoreLine | FactorLine | CollectLine | TestLine
Statement = Setting | Definition | RuleLine | Unparsed


def names_defined(statement: Statement) -> list[Name]:
    if isinstance(statement, InputLine | ListLine | LetLine | UseLine | ScoreLine | CollectLine):
        return [statement.name]
    return statement.names if isinstance(statement, DecideLine) else []


def is_missing(operand: Operand) -> bool:
    return isinstance(operand, Name) and not operand.quoted and operand.text.lower() == "missing"


def operands_of(predicate: Predicate) -> Iterator[Operand]:
    """From left to right."""
    match predicate:
        case Relation():
            yield from (predicate.left, predicate.right)
        case Between(low, high):
            yield from (low.left, low.right, high.right)
        case Junction():
            yield from (operand for each in predicate.operands for operand in operands_of(each))
        case Negation() | Bracketed():
            yield from operands_of(predicate.operand)
        case _:
            yield predicate.subject
