"""What each production of the grammar builds, as soon as it is parsed. Nothing here keeps state."""

from datetime import date
from typing import cast

from lark import Token, Transformer, v_args

from rulec.dsl.formatting import LANGUAGE_VERSION, format_name
from rulec.dsl.literals import TYPE_WORDS, read_count, read_literal, read_number, require_one_type, trimmed
from rulec.dsl.source_errors import SourceError, brief
from rulec.dsl.statements import (
    CostLine,
    Domain,
    Fact,
    InputLine,
    Literal,
    MissingLine,
    Name,
    OtherwiseLine,
    RankLine,
    Result,
    RuleBlock,
    Statement,
    TargetLine,
    VersionLine,
)
from rulec.ir.conditions import Bound, Condition, Interval, Membership, Presence
from rulec.ir.rules import unstated_probability
from rulec.ir.schema import ColumnType, type_of
from rulec.ir.syntax import And, Expression, Group, Leaf, Not, Or, Span

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}

_Placed = Token | Name | Literal | Domain


def span_of(first: _Placed, last: _Placed | None = None) -> Span:
    if last is not None:
        return Span(span_of(first).start, span_of(last).end)
    return Span(first.start_pos or 0, first.end_pos or 0) if isinstance(first, Token) else first.span


@v_args(inline=True)
class StatementBuilder(Transformer[Token, list[Statement]]):
    def start(self, *statements: Statement) -> list[Statement]:
        return list(statements)

    def version(self, keyword: Token, number: Token) -> VersionLine:
        if number not in map(str, range(1, LANGUAGE_VERSION + 1)):
            raise SourceError(span_of(number), f"Expected the version of the language, from 1 to {LANGUAGE_VERSION}.")
        return VersionLine(span_of(keyword, number), int(number))

    def target(self, keyword: Token, name: Name, domain: Domain) -> TargetLine:
        if not domain.values and domain.type != "number":
            raise SourceError(
                domain.span, 'Expected the classes, as in `one of "no", "yes"`, or `number` for regression.'
            )
        return TargetLine(span_of(keyword, domain), name, domain)

    def input(self, keyword: Token, name: Name, domain: Domain) -> InputLine:
        return InputLine(span_of(keyword, domain), name, domain)

    def domain(self, given: Token | list[Literal]) -> Domain:
        if isinstance(given, Token):
            return Domain(cast(ColumnType, given.lower()), [], span_of(given))
        require_one_type(given, "The values after `one of`")
        return Domain(type_of(given[0].value), given, span_of(given[0], given[-1]))

    def markers(self, keyword: Token, literals: list[Literal]) -> MissingLine:
        markers = [each.value if isinstance(each.value, str) else each.source for each in literals]
        return MissingLine(span_of(keyword, literals[-1]), markers)

    def cost(self, keyword: Token, number: Token, _if: Token, actual: Literal, predicted: Literal) -> CostLine:
        if (amount := read_number(number, span_of(number))) < 0:
            raise SourceError(span_of(number), "Expected a cost of 0 or more.")
        return CostLine(span_of(keyword, predicted), amount, actual, predicted)

    def rank(self, keyword: Token, label: Literal) -> RankLine:
        return RankLine(span_of(keyword, label), label)

    def rule(
        self, keep: Token | None, rule: Token | None, name: Name | None, if_: Token, test: Expression, result: Result
    ) -> RuleBlock:
        return RuleBlock(Span(span_of(keep or rule or if_).start, result.end), keep is not None, name, test, result)

    def default(self, keyword: Token, result: Result) -> OtherwiseLine:
        return OtherwiseLine(Span(span_of(keyword).start, result.end), result)

    def outcome(self, label: Literal, _open: Token | None, facts: list[Fact] | None, close: Token | None) -> Result:
        return Result(label, facts or [], span_of(close or label).end)

    def facts(self, *facts: Fact) -> list[Fact]:
        return list(facts)

    def fact(self, keyword: Token, number: Token) -> Fact:
        name, span = keyword.casefold(), span_of(number)
        value = read_count(number, span) if name == "rows" else read_number(number, span)
        if name in ("accuracy", "share") and not 0 <= value <= 1:
            raise SourceError(
                span, f"Expected {'a share' if name == 'share' else 'an accuracy'} from 0 to 1, such as 0.95."
            )
        if value < 0:
            raise SourceError(span, "Expected an error of 0 or more.")
        return Fact(name, value, span_of(keyword))

    def counts(self, keyword: Token, *counts: tuple[Literal, int]) -> Fact:
        return Fact("counts", list(counts), span_of(keyword))

    def count(self, label: Literal, number: Token) -> tuple[Literal, int]:
        return label, read_count(number, span_of(number))

    def probability(self, keyword: Token, *chances: tuple[Literal, float]) -> Fact:
        if unstated_probability(chance for _, chance in chances) < 0:
            raise SourceError(span_of(keyword), "These probabilities add up to more than 1.")
        return Fact("probability", list(chances), span_of(keyword))

    def chance(self, label: Literal, number: Token) -> tuple[Literal, float]:
        if not 0 <= (value := read_number(number, span_of(number))) <= 1:
            raise SourceError(span_of(number), "Expected a probability from 0 to 1, such as 0.05.")
        return label, value

    def disjunction(self, *operands: Expression) -> Or:
        return Or(operands)

    def conjunction(self, *operands: Expression) -> And:
        return And(operands)

    def negation(self, _not: Token, operand: Expression) -> Not:
        return Not(operand)

    def group(self, open_: Token, operand: Expression, close: Token) -> Expression:
        merged = _test_or_missing(operand)
        return Leaf(merged, span_of(open_, close)) if merged else Group(operand)

    def comparison(self, name: Name, operator: Token, literal: Literal) -> Leaf:
        return Leaf(_compare(name, str(operator), literal), span_of(name, literal))

    def mirrored(self, literal: Literal, operator: Token, name: Name) -> Leaf:
        return Leaf(_compare(name, _MIRRORED[operator], literal), span_of(literal, name))

    def between(self, left: Literal, first: Token, name: Name, second: Token, right: Literal) -> Leaf:
        span, column = span_of(left, right), brief(format_name(name.text))
        low, high = _bound(left, first), _bound(right, second)
        require_one_type([left, right], "The ends of a range")
        if first[0] == second[0] == ">":
            ascending = f"{brief(right.source)} {_MIRRORED[second]} {column} {_MIRRORED[first]} {brief(left.source)}"
            raise SourceError(span, f"A range goes from low to high. Write: {ascending}")
        if not first[0] == second[0] == "<":
            raise SourceError(span, f"A range takes `<` or `<=` on both sides, as in: 1 < {column} <= 5")
        if low.value > high.value:  # type: ignore[operator]  # both ends are of one type
            raise SourceError(span, "No value is in this range. Expected the lower end first.")
        return Leaf(Interval(column=name.text, low=low, high=high), span)

    def membership(self, name: Name, not_: Token | None, _open: Token, literals: list[Literal], close: Token) -> Leaf:
        require_one_type(literals, "The values in a list")
        condition = Membership(column=name.text, values=trimmed(literals), negated=not_ is not None)
        return Leaf(condition, span_of(name, close))

    def presence(self, name: Name, not_: Token | None, keyword: Token) -> Leaf:
        return Leaf(Presence(column=name.text, missing=not_ is None), span_of(name, keyword))

    def name(self, token: Token) -> Name:
        text = str(token) if token.type == "WORD" else token[1:-1].replace("``", "`")
        if not text:
            raise SourceError(span_of(token), "Expected a name between the backticks.")
        return Name(text, span_of(token))

    def literals(self, *literals: Literal) -> list[Literal]:
        return list(literals)

    def literal(self, token: Token) -> Literal:
        return read_literal(token.type, str(token), span_of(token))


def _compare(name: Name, operator: str, literal: Literal) -> Condition:
    if operator in ("=", "!="):
        return Membership(column=name.text, values=trimmed([literal]), negated=operator == "!=")
    bound = _bound(literal, operator)
    return Interval(column=name.text, low=bound) if operator[0] == ">" else Interval(column=name.text, high=bound)


def _bound(literal: Literal, operator: str) -> Bound:
    if not isinstance(literal.value, float | date):
        raise SourceError(
            literal.span,
            f"`{operator}` needs a number or a date here, without quotes, but this is "
            f"{TYPE_WORDS[type_of(literal.value)]}, which has no order. Use `=`, `!=` or `in (...)` for that.",
        )
    return Bound(value=literal.value, inclusive=operator.endswith("="))


def _test_or_missing(expression: Expression) -> Condition | None:
    """The one condition that `test or x is missing` on a single column stands for."""
    match expression:
        case Or((Leaf(test), Leaf(Presence() as presence))) | Or((Leaf(Presence() as presence), Leaf(test))):
            plain = not isinstance(test, Presence) and not test.or_missing
            if plain and presence.missing and presence.column == test.column:
                return test.model_copy(update={"or_missing": True})
    return None
