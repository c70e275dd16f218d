"""What each alternative of the grammar builds, as soon as it is parsed."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any, TypeVar, cast, get_args

from lark import Token, Transformer, v_args

from rulec.dsl.errors import LimitError, SourceError
from rulec.dsl.formatting import LANGUAGE_VERSION, PART, bare_name
from rulec.dsl.literals import read_count, read_moment, read_number, read_points, read_text, require_one_type
from rulec.dsl.statements import (
    Among,
    Between,
    Bracketed,
    Call,
    CollectLine,
    CostLine,
    DecideLine,
    Fact,
    FactorLine,
    InputLine,
    IsMissing,
    IsTrue,
    Items,
    Junction,
    LetLine,
    ListLine,
    Literal,
    MissingLine,
    MonotoneLine,
    Name,
    Negation,
    Operand,
    Pair,
    PercentLine,
    Predicate,
    RankLine,
    Relation,
    RequireLine,
    Result,
    RuleLine,
    ScoreLine,
    StatedBands,
    StatedOdds,
    Statement,
    TargetLine,
    TestLine,
    UseLine,
    ValueLine,
    Values,
    VersionLine,
    operands_of,
)
from rulec.ir.rules import unstated_probability
from rulec.ir.schema import ColumnType, fraction_of, literal_type, type_of
from rulec.ir.steps import Aggregation
from rulec.ir.syntax import Span
from rulec.limits import MAX_EXPRESSION_DEPTH

_Placed = Token | Operand | Values
_Parsed = Operand | Predicate
_Part = TypeVar("_Part", bound=_Parsed)
_Amount = tuple[Literal, Token]
# With the place of any `or other`.
_Domain = tuple[ColumnType, Values, Span | None]
# Makes a named tuple without the call in Python that its class would spend.
_new: Any = tuple.__new__
_DEFAULT_APART = "Beside another operator, `??` needs parentheses, as in: (rate ?? 0) / 12"


def span_of(first: _Placed, last: _Placed | None = None) -> Span:
    if last is not None:
        return Span(span_of(first).start, span_of(last).end)
    return first.span if isinstance(first, tuple) else _new(Span, (first.start_pos, first.end_pos))


def _number(token: Token) -> float:
    return read_number(token.value, span_of(token))


@v_args(inline=True)
class StatementBuilder(Transformer[Token, list[Statement]]):
    def begin(self) -> list[Any]:
        return []

    def nothing(self, *words: Token) -> None:
        return None

    def first(self, item: object) -> list[Any]:
        return [item]

    def more(self, items: list[Any], *rest: object) -> list[Any]:
        items.append(rest[-1])
        return items

    def version(self, keyword: Token, number: Token) -> VersionLine:
        if number.value not in map(str, range(1, LANGUAGE_VERSION + 1)):
            raise SourceError(span_of(number), f"Expected the version of the language, from 1 to {LANGUAGE_VERSION}.")
        return VersionLine(span_of(keyword, number), int(number.value))

    def target(self, keyword: Token, name: Name, _colon: Token, domain: _Domain) -> TargetLine:
        kind, values, other = domain
        if other:
            raise SourceError(other, "The classes need no `or other`: rules may give labels outside them.")
        if kind == "ordered" or (not values.literals and kind != "number"):
            raise SourceError(
                values.span, 'Expected the classes, as in `one of "no", "yes"`, or `number` for regression.'
            )
        return TargetLine(span_of(keyword, values), name, values)

    def input(self, keyword: Token, name: Name, _colon: Token, *rest: Any) -> InputLine:
        (kind, values, other), exact = rest[-1], span_of(rest[0]) if len(rest) > 1 else None
        if exact and literal_type(kind) != "text":
            raise SourceError(exact, "`exact` is about the spelling of text, and this input is not text.")
        span = Span(span_of(keyword).start, (other or values.span).end)
        return InputLine(span, name, kind, values, other=other, exact=exact)

    def domain(self, keyword: Token, *rest: Any) -> _Domain:
        word = keyword.value.lower()
        if not rest:
            return cast(ColumnType, word), Values([], span_of(keyword)), None
        literals, other = (rest[1], span_of(rest[2], rest[3])) if len(rest) > 2 else (rest[-1], None)
        require_one_type(literals, f"The values after `{'one of' if word == 'one' else word}`")
        if word == "ordered" and not isinstance(literals[0].value, str):
            raise SourceError(literals[0].span, "Expected text in quotes. Numbers and dates have an order already.")
        kind = type_of(literals[0].value) if word == "one" else "ordered"
        return kind, Values(literals, span_of(keyword, literals[-1])), other

    def markers(self, keyword: Token, literals: list[Literal], in_: Token | None = None, *names: Any) -> MissingLine:
        values = Values(literals, span_of(keyword, literals[-1]))
        if in_ is None:
            return MissingLine(values.span, values, [])
        return MissingLine(span_of(keyword, names[0][-1]), values, names[0])

    def cost(self, keyword: Token, number: Token, _if: Token, actual: Literal, *rest: Any) -> CostLine:
        if (amount := _number(number)) < 0:
            raise SourceError(span_of(number), "Expected a cost of 0 or more.")
        return CostLine(span_of(keyword, rest[-1]), amount, actual, rest[-1])

    def rank(self, keyword: Token, label: Literal) -> RankLine:
        return RankLine(span_of(keyword, label), label)

    def percent(self, keyword: Token, _as: Token, points: Token) -> PercentLine:
        return PercentLine(span_of(keyword, points))

    def monotone(self, keyword: Token, name: Name, direction: Token) -> MonotoneLine:
        return MonotoneLine(span_of(keyword, direction), name, direction.value.lower() == "up")

    def value(self, keyword: Token, name: Name) -> ValueLine:
        return ValueLine(Span(span_of(keyword).start, name.span.end), name)

    def value_list(self, keyword: Token, name: Name, _equal: Token, *rest: Any) -> ListLine:
        return ListLine(span_of(keyword, rest[-1]), name, self.bracketed(*rest))

    def let(self, keyword: Token, name: Name, _equal: Token, parsed: _Parsed) -> LetLine:
        operand = _as_value(parsed)
        return LetLine(span_of(keyword, operand), name, operand, keyword.type == "OUTPUT")

    def use(self, keyword: Token, file: Literal, _as: Token, name: Name, *rest: Any) -> UseLine:
        if name.path:
            raise SourceError(name.span, "Expected a plain name for the model, such as card.")
        given = rest[1] if rest else []
        return UseLine(span_of(keyword, given[-1][1] if given else name), file, name, given)

    def binding(self, name: Name, _equal: Token, parsed: _Parsed) -> tuple[Name, Operand]:
        return name, _as_value(parsed)

    def require(self, keyword: Token, name: Name, _colon: Token, parsed: _Parsed) -> RequireLine:
        predicate = _as_test(parsed)
        return RequireLine(Span(span_of(keyword).start, span_of_test(predicate).end), name, predicate)

    def decide(self, keyword: Token, names: list[Name], colon: Token) -> DecideLine:
        return DecideLine(span_of(keyword, colon), names)

    def score(self, keyword: Token, name: Name, _from: Token, base: Token, facts: Any, colon: Token) -> ScoreLine:
        odds, bands = facts.get(StatedOdds), facts.get(StatedBands)
        return ScoreLine(span_of(keyword, colon), name, read_points(self.number(base)), odds, bands)

    def score_facts(self, *facts: StatedOdds | StatedBands) -> dict[type, StatedOdds | StatedBands]:
        return {type(each): each for each in facts}

    def bands(self, _open: Token, _average: Token, average: Token, *rest: Any) -> StatedBands:
        _, keyword, _, amounts, _, _ = rest
        for start, _ in amounts:
            if not isinstance(start.value, float):
                raise SourceError(start.span, "Expected the score at which a band starts, such as 520.")
        rows = tuple((cast(float, start.value) + 0.0, read_count(n.value, span_of(n))) for start, n in amounts)
        if any(low >= high for (low, _), (high, _) in pairwise(rows)):
            raise SourceError(span_of(keyword), "Expected the bands in order, from the lowest score.")
        return StatedBands(_number(average) + 0.0, rows, span_of(keyword))

    def odds(self, open_: Token, _odds: Token, ratio: Token, _of: Token, of: Literal, *rest: Token) -> StatedOdds:
        _, at, _, _, _, doubled_by, close = rest
        if not 1e-9 <= _number(ratio) <= 1e9:
            raise SourceError(span_of(ratio), "Expected odds from 1e-09 to 1e+09, such as 50 for fifty to one.")
        if abs(step := read_points(self.number(doubled_by))) < 1e-9:
            raise SourceError(span_of(doubled_by), "Expected the points that double the odds, such as 20.")
        return StatedOdds(_number(ratio), of, read_points(self.number(at)), step, span_of(open_, close))

    def factor(self, keyword: Token, *rest: Any) -> FactorLine:
        *after_keep, title, average, colon = rest
        if not str(title.value).strip():
            raise SourceError(title.span, "Expected the factor's title, which is given as a reason.")
        return FactorLine(span_of(keyword, colon), Name(str(title.value), title.span), bool(after_keep), average)

    def average(self, _open: Token, _keyword: Token, number: Token, _close: Token) -> Any:
        return self.number(number)

    def because(self, _keyword: Token, text: Literal) -> Literal:
        if not str(text.value).strip():
            raise SourceError(text.span, "Expected the words that are given as this line's reason.")
        return text

    def collect(self, keyword: Token, *rest: Any) -> CollectLine:
        span = span_of(keyword, rest[-1])
        if len(rest) == 2:
            return CollectLine(span, rest[0], [], None)
        kind, (first, *others) = Name(rest[0].value.lower(), span_of(rest[0])), rest[1]
        if kind.text not in ("all", *get_args(Aggregation)):
            message = "Expected `all`, `sum`, `min`, `max` or `count` here. A name with spaces goes in backticks."
            raise SourceError(kind.span, message)
        if others and kind.text != "all":
            raise SourceError(others[0].span, f"`collect {kind.text}` gives one number, and so has one name.")
        parent = first.path[:-1]
        for each in (each for each in (first, *others) if others and (not parent or each.path[:-1] != parent)):
            raise SourceError(each.span, "The outputs of a `collect all` share one prefix: check.name, check.team")
        name = Name(".".join(parent), first.span, True, parent if len(parent) > 1 else ()) if others else first
        return CollectLine(span, name, [first, *others] if kind.text == "all" else [], kind)

    def test(self, keyword: Token, name: Name, _colon: Token, given: Any, _expect: Token, expected: Any) -> TestLine:
        span = Span(span_of(keyword).start, expected[-1][1])
        return TestLine(span, name, [pair for pair, _ in given or ()], [pair for pair, _ in expected])

    def given(self, _keyword: Token, pairs: list[Any]) -> list[Any]:
        return pairs

    def pair(self, name: Name, _equal: Token, *parts: Any) -> tuple[Pair, int]:
        """With where it ends."""
        value = parts[0] if isinstance(parts[0], Literal) else None
        if len(parts) > 1:
            literals = parts[1] if len(parts) == 3 else []
            return (name, Items(literals, span_of(parts[0], parts[-1]))), parts[-1].end_pos
        return (name, value), span_of(parts[0]).end

    def heading(self, first: Token, *rest: Any) -> tuple[int, bool, Name | None]:
        return span_of(first).start, first.value.lower() == "keep", rest[-3] if len(rest) > 2 else None

    def rule(self, heading: tuple[int, bool, Name | None], test: _Parsed, _then: Token, result: Result) -> Any:
        return _new(RuleLine, (_new(Span, (heading[0], result.end)), heading[1], heading[2], _as_test(test), result))

    def default(self, keyword: Token, result: Result) -> RuleLine:
        return RuleLine(Span(span_of(keyword).start, result.end), False, None, None, result)

    def outcome(self, parsed: list[_Parsed], because: Literal | None, *facts: Any) -> Any:
        operands = list(map(_as_value, parsed))
        end = facts[2].end_pos if facts else (because or operands[-1]).span.end
        return _new(Result, (operands, facts[1] if facts else [], end, because))

    def fact(self, keyword: Token, number: Token) -> Fact:
        name, span = keyword.value.lower(), span_of(number)
        value = read_count(number.value, span) if name == "rows" else read_number(number.value, span)
        if name in ("accuracy", "share") and not 0 <= value <= 1:
            raise SourceError(
                span, f"Expected {'a share' if name == 'share' else 'an accuracy'} from 0 to 1, such as 0.95."
            )
        if value < 0:
            raise SourceError(span, "Expected an error of 0 or more.")
        return Fact(name, value, span_of(keyword))

    def amount(self, label: Literal, _colon: Token, number: Token) -> _Amount:
        return label, number

    def counts(self, keyword: Token, *rest: Any) -> Fact:
        amounts = rest[1] if len(rest) == 3 else []
        return Fact("counts", [(label, read_count(n.value, span_of(n))) for label, n in amounts], span_of(keyword))

    def probability(self, keyword: Token, _open: Token, amounts: list[_Amount], _close: Token) -> Fact:
        for _, number in amounts:
            if not 0 <= _number(number) <= 1:
                raise SourceError(span_of(number), "Expected a probability from 0 to 1, such as 0.05.")
        chances = [(label, _number(number)) for label, number in amounts]
        if unstated_probability(chance for _, chance in chances) < 0:
            raise SourceError(span_of(keyword), "These probabilities add up to more than 1.")
        return Fact("probability", chances, span_of(keyword))

    def junction(self, left: _Parsed, word: Token, right: _Parsed) -> Any:
        is_and = len(word.value) == 3
        if isinstance(left, Junction) and left.is_and == is_and:
            left.operands.append(_as_test(_apart(right)))
            return left
        return _new(Junction, (is_and, [_as_test(_apart(left)), _as_test(_apart(right))]))

    def negation(self, keyword: Token, operand: _Parsed) -> Negation:
        return Negation(_as_test(_apart(operand)), span_of(keyword).start)

    def comparison(self, left: Operand, operator: Token, right: Operand) -> Any:
        return _new(Relation, (_apart(left), operator.value, _apart(right)))

    def between(self, low: Operand, first: Token, subject: Operand, second: Token, high: Operand) -> Between:
        return Between(self.comparison(low, first, subject), self.comparison(subject, second, high))

    def membership(self, subject: Operand, *rest: Any) -> Among:
        return Among(_apart(subject), rest[-1], len(rest) == 3)

    def presence(self, subject: Operand, *words: Token) -> IsMissing:
        return IsMissing(_apart(subject), len(words) == 2, span_of(subject, words[-1]))

    def search(self, text: Operand, word: Token, *rest: Any) -> Relation:
        return Relation(_apart(text), word.value.lower() + (" with" if len(rest) > 1 else ""), _apart(rest[-1]))

    def bracketed(self, open_: Token, literals: list[Literal], close: Token) -> Values:
        require_one_type(literals, "The values in a list")
        return Values(literals, span_of(open_, close))

    def arithmetic(self, left: Operand, sign: Token, right: Operand) -> Call:
        before, after, span = _outer_sign(left), _outer_sign(right), span_of(left, right)
        if sign == "^" and (before or (isinstance(left, Literal) and _is_signed(left))):
            choices = "(a ^ b) ^ c or a ^ (b ^ c)" if before == "^" else "(-a) ^ b or -(a ^ b)"
            raise SourceError(span, f"This could be read in two ways. Write {choices}.")
        if (sign == "??" and (before not in ("", "??") or after not in ("", "negate"))) or before == "??" != sign:
            raise SourceError(span, _DEFAULT_APART)
        return self._call(sign, sign.value, [left, right], span)

    def negative(self, sign: Token, operand: Operand) -> Operand:
        if isinstance(operand, Literal) and isinstance(operand.value, float):
            digits = operand.source.lstrip("+")
            return Literal(-operand.value, digits[1:] if digits[0] == "-" else f"-{digits}", span_of(sign, operand))
        return self._call(sign, "negate", [operand], span_of(sign, operand))

    def parenthesised(self, open_: Token, inside: _Parsed, close: Token) -> Operand:
        span = span_of(open_, close)
        if isinstance(inside, Call | Literal):
            return inside._replace(span=span, in_parentheses=True)
        return inside._replace(span=span) if isinstance(inside, Name) else _bracketed(inside, span)

    def choice(self, open_: Token, keyword: Token, *rest: Any) -> Call:
        operands = list(map(_as_value, rest[::2]))
        return self._call(keyword, "if", operands, span_of(open_, rest[-1]))._replace(in_parentheses=True)

    def call(self, function: Token, _open: Token, operands: list[_Parsed], close: Token) -> Call:
        return self._call(function, function.value.lower(), list(map(_as_value, operands)), span_of(function, close))

    def _call(self, token: Token, operator: str, operands: list[Operand], span: Span) -> Call:
        is_function = token.type == "WORD"
        depth = 1 + _depth(operands)
        if depth > MAX_EXPRESSION_DEPTH:
            raise LimitError(
                span_of(token),
                f"An expression may be at most {MAX_EXPRESSION_DEPTH} operations deep. Name a part of it with `let`.",
            )
        return Call(operator, operands, span, depth, is_function)

    def name(self, token: Token) -> Any:
        return _new(Name, (token.value, _new(Span, (token.start_pos, token.end_pos)), False, ()))

    def quoted_name(self, token: Token) -> Name:
        if not (text := bare_name(token.value)):
            raise SourceError(span_of(token), "Expected a name between the backticks.")
        return Name(text, span_of(token), True)

    def path(self, token: Token) -> Name:
        if not all(parts := tuple(map(bare_name, PART.findall(token.value)))):
            raise SourceError(span_of(token), "Expected a name between the backticks.")
        return Name(".".join(parts), span_of(token), True, parts)

    def percentage(self, token: Token) -> Literal:
        digits = token.value.rstrip(" %")
        return Literal(fraction_of(read_number(digits, span_of(token))), f"{digits}%", span_of(token))

    def number(self, token: Token) -> Any:
        source, span = token.value, _new(Span, (token.start_pos, token.end_pos))
        return _new(Literal, (read_number(source, span), source, span, False))

    def text(self, token: Token) -> Any:
        source, span = token.value, _new(Span, (token.start_pos, token.end_pos))
        return _new(Literal, (read_text(source, span), source, span, False))

    def moment(self, token: Token) -> Literal:
        return Literal(read_moment(token.value, span_of(token)), token.value, span_of(token))

    def boolean(self, token: Token) -> Literal:
        return Literal(token.value.lower() == "true", token.value, span_of(token))


def span_of_test(predicate: Predicate) -> Span:
    match predicate:
        case Relation():
            return span_of(predicate.left, predicate.right)
        case Between(first, last) | Junction(_, [first, *_, last]):
            return Span(span_of_test(first).start, span_of_test(last).end)
        case Negation(operand, start):
            return Span(start, span_of_test(operand).end)
        case Among():
            return span_of(predicate.subject, predicate.values)
        case IsTrue():
            return predicate.subject.span
    return cast(IsMissing | Bracketed, predicate).span


def _as_test(parsed: _Parsed) -> Predicate:
    return IsTrue(parsed) if isinstance(parsed, (Name, Literal, Call)) else parsed


def _as_value(parsed: _Parsed) -> Operand:
    return parsed if isinstance(parsed, (Literal, Name, Call, Bracketed)) else _bracketed(parsed, span_of_test(parsed))


def _bracketed(predicate: Predicate, span: Span) -> Bracketed:
    return Bracketed(predicate, span, _depth(operands_of(predicate)))


def _depth(operands: Iterable[Operand]) -> int:
    return max((each.depth for each in operands if isinstance(each, Call | Bracketed)), default=0)


def _outer_sign(parsed: _Parsed) -> str:
    """The operator that was applied last, unless parentheses hide it."""
    return parsed.operator if type(parsed) is Call and not (parsed.is_function or parsed.in_parentheses) else ""


def _is_signed(literal: Literal) -> bool:
    return literal.source[0] == "-" and not literal.in_parentheses


def _apart(parsed: _Part) -> _Part:
    if type(parsed) is Call and _outer_sign(parsed) == "??":
        raise SourceError(cast(Call, parsed).span, _DEFAULT_APART)
    return parsed
