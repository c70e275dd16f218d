"""A rule file's statements as parsed, before they are checked against one another."""

from dataclasses import dataclass
from typing import NamedTuple

from rulec.ir.schema import ColumnType, Value
from rulec.ir.syntax import Expression, Span


class Name(NamedTuple):
    text: str
    span: Span


class Literal(NamedTuple):
    value: Value
    # As typed: a long whole-number label has more digits than its float.
    source: str
    span: Span


class Domain(NamedTuple):
    """A type's name, or a `one of` list."""

    type: ColumnType
    values: list[Literal]
    span: Span


class Fact(NamedTuple):
    name: str
    value: float | int | list[tuple[Literal, float]]
    span: Span


class Result(NamedTuple):
    """What follows `then` or `otherwise`."""

    label: Literal
    facts: list[Fact]
    end: int


@dataclass(frozen=True, slots=True)
class Statement:
    span: Span


@dataclass(frozen=True, slots=True)
class VersionLine(Statement):
    number: int


@dataclass(frozen=True, slots=True)
class RankLine(Statement):
    label: Literal


@dataclass(frozen=True, slots=True)
class TargetLine(Statement):
    name: Name
    domain: Domain


@dataclass(frozen=True, slots=True)
class InputLine(Statement):
    name: Name
    domain: Domain


@dataclass(frozen=True, slots=True)
class MissingLine(Statement):
    markers: list[str]


@dataclass(frozen=True, slots=True)
class CostLine(Statement):
    amount: float
    actual: Literal
    predicted: Literal


@dataclass(frozen=True, slots=True)
class RuleBlock(Statement):
    keep: bool
    name: Name | None
    expression: Expression
    result: Result


@dataclass(frozen=True, slots=True)
class OtherwiseLine(Statement):
    result: Result
