"""The versions of the rule language. An earlier file is migrated as it loads, so that no other module knows of them.

Version 1 is one list of literals, whose inputs need no declaration. Version 2 adds policies, and declares every input.
Version 3 closes `one of`, reads 12% as 0.12, takes a date beside a timestamp for the whole day, and reserves
`if` and `missing`.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, time
from typing import Any, assert_never, cast, get_args

from rulec.dsl.errors import LimitError, Mistakes, SourceError, brief
from rulec.dsl.formatting import LANGUAGE_VERSION
from rulec.dsl.grammar import percentages_in, tokens_in
from rulec.dsl.scope import MOMENTS, shown_as_written, unknown_name
from rulec.dsl.statements import (
    Among,
    Between,
    Bracketed,
    Call,
    CollectLine,
    Definition,
    FactorLine,
    InputLine,
    IsMissing,
    IsTrue,
    Junction,
    LetLine,
    ListLine,
    Literal,
    MissingLine,
    MonotoneLine,
    Name,
    Negation,
    Operand,
    PercentLine,
    Predicate,
    RankLine,
    Relation,
    RequireLine,
    Result,
    RuleLine,
    ScoreLine,
    Statement,
    TargetLine,
    UseLine,
    ValueLine,
    Values,
    VersionLine,
    is_missing,
    names_defined,
)
from rulec.dsl.transformer import span_of, span_of_test
from rulec.ir.formulas import Function
from rulec.ir.schema import ColumnType, type_of
from rulec.ir.syntax import Span

_STATED = re.compile(r"(?:[\s\ufeff]|#[^\r\n]*)*+rulec\s++([1-9][0-9]*)", re.IGNORECASE)
_OPENS_IF = re.compile(r"\((?:\s|#[^\r\n]*+)*+if\b", re.IGNORECASE)
_OLD_OPERATORS = (
    "+",
    "-",
    "*",
    "/",
    "negate",
    "min",
    "max",
    "abs",
    "floor",
    "round",
    "year",
    "month",
    "weekday",
    "hour",
)
_DOTTED = re.compile(r"[\w`]\.[^\W\d]|[\w`]\.`")
_RESERVED = ("if", "missing")
# A place, and what to call the syntax there.
_Novelty = tuple[Span, str]
_Test = Relation | Among | IsMissing | IsTrue


def version_kept(text: str) -> int:
    """The version in which to rewrite this file, where that can hold the result."""
    return int(found[1]) if (found := _STATED.match(text)) else 2


def may_call_column_if(text: str) -> bool:
    """Up to version 2, `(if` is the start of a test on a column of that name."""
    return version_kept(text) < 3 and bool(_OPENS_IF.search(text))


def refuse_later_version(text: str) -> None:
    """Ahead of the grammar, which would stumble on a newer file's syntax and give the wrong reason."""
    if (found := _STATED.match(text)) and float(found[1]) > LANGUAGE_VERSION:
        raise LimitError(
            Span(*found.span(1)),
            f"This file is in version {brief(found[1])} of the rule language, and this rulec reads up to version "
            f"{LANGUAGE_VERSION}. Upgrade rulec.",
        )


def migrated(text: str, statements: list[Statement], mistakes: Mistakes) -> list[Statement]:
    """The statements as the current version has them. A file that states no version is of the first that allows it."""
    stated = statements[0].number if statements and isinstance(statements[0], VersionLine) else None
    if stated == LANGUAGE_VERSION:
        return _without_reserved_names(statements, mistakes)
    _refuse_unknown_booleans(statements)
    if novelty := min(_new_in_version_3(text, statements), default=None):
        if stated:
            raise LimitError(
                novelty[0],
                f"{novelty[1]} is part of version 3 of the language. Before you add it, run rulec fmt --upgrade.",
            )
        return _without_reserved_names(statements, mistakes)
    return _from_version_2(statements if stated == 2 else _from_version_1(text, statements, stated, mistakes))


def _refuse_unknown_booleans(statements: list[Statement]) -> None:
    """A list that declares nothing is of version 1, where a name alone is a test that lacks its value."""
    if not any(names_defined(each) for each in statements if not isinstance(each, RuleLine | TargetLine)):
        rules = (each.predicate for each in statements if isinstance(each, RuleLine) and each.predicate)
        for test in (test for rule in rules for test in _tests_in(rule) if isinstance(test, IsTrue)):
            if isinstance(name := test.subject, Name):
                raise LimitError(name.span, f"Expected a test, such as: {shown_as_written(name)} = true")


def _without_reserved_names(statements: list[Statement], mistakes: Mistakes) -> list[Statement]:
    names = (name for each in statements if not isinstance(each, RuleLine) for name in names_defined(each))
    for name in (name for name in names if not name.quoted and name.text.lower() in _RESERVED):
        mistakes.add(SourceError(name.span, f"As a name, {name.text} goes in backticks: `{name.text}`."))
    return statements


def _new_in_version_3(text: str, statements: Sequence[Statement]) -> Iterator[_Novelty]:
    yield from ((span_of(token), "A percentage") for token in percentages_in(text))
    in_factor, types = False, {each.name.text: each.type for each in statements if isinstance(each, InputLine)}
    for statement in statements:
        yield from _new_expressions(statement, types)
        if isinstance(statement, RuleLine):
            if because := statement.result.because:
                yield because.span, "`because`"
            if in_factor:
                yield from ((fact.span, "A factor's `rows`") for fact in statement.result.facts if fact.name == "rows")
            in_factor = in_factor and statement.predicate is not None
        elif isinstance(statement, FactorLine):
            in_factor = True
            if statement.average:
                yield statement.average.span, "`average`"
        elif isinstance(statement, ScoreLine) and statement.bands:
            yield statement.bands.span, "`bands`"
        elif isinstance(statement, PercentLine):
            yield statement.span, "`percent as points`"
        elif isinstance(statement, ValueLine):
            yield statement.span, "`value`"
        elif isinstance(statement, InputLine):
            words = (statement.other, "`or other`"), (statement.exact, "`exact`")
            yield from ((span, word) for span, word in words if span)
        elif isinstance(statement, UseLine) or (isinstance(statement, LetLine) and statement.is_output):
            yield _word_at(text, statement.span.start)
        elif isinstance(statement, CollectLine) and statement.kind:
            yield statement.kind.span, f"`collect {statement.kind.text}`"
    tokens = tokens_in(text, 0, len(text)) if _DOTTED.search(text) else ()
    yield from ((span_of(token), "A path") for token in tokens if token.type == "PATH")


def _new_expressions(statement: Statement, types: Mapping[str, ColumnType]) -> Iterator[_Novelty]:
    pending: list[Operand] = []
    if isinstance(statement, RuleLine | RequireLine) and statement.predicate:
        for test in _tests_in(statement.predicate):
            if isinstance(test, IsTrue):
                yield test.subject.span, "A value that stands alone as a test"
            pending += (test.left, test.right) if isinstance(test, Relation) else (test.subject,)
    if isinstance(statement, LetLine):
        pending.append(statement.operand)
    for result in statement.result.operands if isinstance(statement, RuleLine) else ():
        pending.append(result)
        if isinstance(result, Name) and types.get(result.text) in MOMENTS:
            yield result.span, "A date as a result"
    for operand in pending:
        if isinstance(operand, Bracketed):
            yield operand.span, "A test as a value"
        elif isinstance(operand, Call):
            pending += operand.operands
            # An unknown function is more likely a name with brackets, in a file of any version.
            is_known = not operand.is_function or operand.operator in (*get_args(Function), "probability")
            if is_known and operand.operator not in _OLD_OPERATORS:
                yield operand.span, f"`{operand.operator}{'(...)' if operand.is_function else ''}`"


def _from_version_2(statements: list[Statement]) -> list[Statement]:
    midnights, has_numbers, upgraded = _Midnights(), False, []
    for statement in statements:
        match statement:
            case InputLine(type=kind, values=values):
                statement, has_numbers = statement._replace(other=values.span), has_numbers or kind == "number"
            case TargetLine(classes=classes):
                has_numbers = has_numbers or all(isinstance(each.value, float) for each in classes.literals)
        upgraded.append(midnights.stated_in(statement))
    if any(name.text.lower() == "missing" for statement in upgraded for name in names_defined(statement)):
        upgraded = list(map(_quoting_missing, upgraded))
    if has_numbers:
        upgraded.insert(isinstance(upgraded[0], VersionLine), PercentLine(upgraded[0].span, implied=True))
    return upgraded


def _quoting_missing(part: Any) -> Any:
    """With `missing` as a column's name wherever it is not a whole result."""
    if isinstance(part, Name):
        return part._replace(quoted=True) if is_missing(part) else part
    if isinstance(part, Result):
        return part._replace(operands=[each if is_missing(each) else _quoting_missing(each) for each in part.operands])
    if isinstance(part, list):
        return list(map(_quoting_missing, part))
    return part._make(map(_quoting_missing, part)) if hasattr(part, "_make") else part


class _Midnights:
    """Writes out as its midnight each date that is compared with a timestamp. It is given the statements in order."""

    def __init__(self) -> None:
        self._types: dict[str, ColumnType | None] = {}
        self._lists: dict[str, Values] = {}
        self._has_timestamps = False

    def stated_in(self, statement: Statement) -> Statement:
        match statement:
            case InputLine(name=name, type=kind):
                self._types[name.text] = kind
                self._has_timestamps = self._has_timestamps or kind == "timestamp"
            case LetLine(name=name, operand=operand):
                self._types[name.text] = own = self._type(operand)
                self._has_timestamps = self._has_timestamps or own == "timestamp"
            case ListLine(name=name, values=values):
                self._lists[name.text] = values
            case RuleLine(predicate=test) | RequireLine(predicate=test) if test and self._has_timestamps:
                return statement._replace(predicate=self._predicate(test))
        return statement

    def _type(self, operand: Operand) -> ColumnType | None:
        if isinstance(operand, Literal):
            return type_of(operand.value)
        return self._types.get(operand.text) if isinstance(operand, Name) else None

    def _predicate(self, test: Predicate) -> Predicate:
        match test:
            case Relation():
                return self._relation(test)
            case Between(low, high):
                return Between(self._relation(low), self._relation(high))
            case Among(subject, values):
                if isinstance(values, Name) and (listed := self._lists.get(values.text)):
                    values = Values([each._replace(span=values.span) for each in listed.literals], values.span)
                if isinstance(values, Name) or self._beside(values.literals[0], subject) is values.literals[0]:
                    return test
                return test._replace(values=values._replace(literals=list(map(_midnight, values.literals))))
            case Junction():
                return test._replace(operands=list(map(self._predicate, test.operands)))
            case Negation() | Bracketed():
                return test._replace(operand=self._predicate(test.operand))
            case IsMissing() | IsTrue():
                return test
            case _:
                assert_never(test)

    def _relation(self, test: Relation) -> Relation:
        return Relation(self._beside(test.left, test.right), test.operator, self._beside(test.right, test.left))

    def _beside(self, operand: Operand, other: Operand) -> Operand:
        if (self._type(operand), self._type(other)) != ("date", "timestamp"):
            return operand
        return (
            _midnight(operand) if isinstance(operand, Literal) else Call("timestamp", [operand], operand.span, 1, True)
        )


def _midnight(day: Literal) -> Literal:
    return day._replace(value=datetime.combine(cast(date, day.value), time()))


def _from_version_1(text: str, statements: list[Statement], stated: int | None, mistakes: Mistakes) -> list[Statement]:
    """A file that states no version is left as it is if it has syntax of version 2."""
    rules = [each for each in statements if isinstance(each, RuleLine)]
    tests = [test for rule in rules if rule.predicate for test in _tests_in(rule.predicate)]
    declared = {name.text for statement in statements for name in names_defined(statement)}
    words = list(_bare_words(rules, tests))
    novelties = [*_novel_statements(text, statements), *_novel_tests(text, tests)]
    novelties += [
        (word.span, "A name in the place of a value") for word in words if word.text in declared or is_missing(word)
    ]
    if novelties and stated == 1:
        raise LimitError(*_only_in_version_2(*min(novelties)))
    if novelties:
        return statements
    for novelty in _estimates(statements) if stated == 1 else ():
        mistakes.add(SourceError(*_only_in_version_2(*novelty)))
    if not mistakes.found:
        _refuse_after_otherwise(statements, mistakes)
    inputs = [each for each in statements if isinstance(each, InputLine)] + _implied_inputs(tests, declared)
    lists = {test.values for test in tests if isinstance(test, Among) and isinstance(test.values, Name)}
    for word in (word for word in words if word not in lists):
        mistakes.add(
            unknown_name(word, [each.name.text for each in inputs if each.name.text != word.text], " under `rulec 2`")
        )
    # Version 1 lets a declaration follow its use.
    first = statements.index(rules[0]) if rules else len(statements)
    above = [each for each in statements[:first] if isinstance(each, InputLine)]
    below = (each for each in statements[first:] if not isinstance(each, InputLine))
    return [*statements[:first], *inputs[len(above) :], *below]


def _only_in_version_2(span: Span, what: str) -> tuple[Span, str]:
    return span, f"{what} is part of version 2 of the language. Change the first line to `rulec 2`."


def _implied_inputs(tests: Sequence[_Test], declared: set[str]) -> list[InputLine]:
    """A column with no `input` line has the type of the first value that it is compared with, or else is text."""
    lines: dict[str, InputLine] = {}
    kinds: dict[str, ColumnType] = {}
    for test in tests:
        match test:
            case Relation(left, _, right):
                subject, value = (right, left) if isinstance(left, Literal) else (left, right)
                ends = left.span, right.span
            case Among(subject, values):
                value, ends = values.literals[0] if isinstance(values, Values) else values, (subject.span, values.span)
            case IsMissing(subject) | IsTrue(subject):
                value, ends = subject, (span_of_test(test),) * 2
        if isinstance(subject, Name) and subject.text not in declared:
            if subject.text not in lines:
                span = Span(min(ends).start, max(ends).end)
                lines[subject.text] = InputLine(span, subject, "text", Values([], span), implied=True)
            if isinstance(value, Literal):
                kinds.setdefault(subject.text, type_of(value.value))
            elif isinstance(value, Name) and value.text in kinds:
                kinds.setdefault(subject.text, kinds[value.text])
    return [line._replace(type=kinds.get(name, "text")) for name, line in lines.items()]


def _refuse_after_otherwise(statements: Sequence[Statement], mistakes: Mistakes) -> None:
    is_closed = False
    for statement in statements:
        if is_closed:
            mistakes.add(SourceError(statement.span, "Nothing may follow `otherwise`. Move this above it."))
        if isinstance(statement, RuleLine):
            is_closed = statement.predicate is None


def _tests_in(predicate: Predicate) -> Iterator[_Test]:
    match predicate:
        case Relation() | Among() | IsMissing() | IsTrue():
            yield predicate
        case Junction():
            for operand in predicate.operands:
                yield from _tests_in(operand)
        case Between(low, high):
            yield from (Relation(low.right, low.operator, low.left), high)
        case Negation() | Bracketed():
            yield from _tests_in(predicate.operand)
        case _:
            assert_never(predicate)


def _bare_words(rules: Sequence[RuleLine], tests: Sequence[_Test]) -> Iterator[Name]:
    """Names where version 1 has only values. They may be text that lacks its quotes."""
    yield from (result for rule in rules if isinstance(result := rule.result.operands[0], Name))
    for test in tests:
        if isinstance(test, Relation) and isinstance(test.left, Name) and isinstance(test.right, Name):
            yield test.right
        elif isinstance(test, Among) and isinstance(test.values, Name):
            yield test.values


def _estimates(statements: Sequence[Statement]) -> Iterator[_Novelty]:
    """What `rulec 1` forbids, but does not make a file with no version declare its inputs."""
    for statement in statements:
        if isinstance(statement, RankLine):
            yield statement.span, "`rank`"
        for fact in statement.result.facts if isinstance(statement, RuleLine) else ():
            if fact.name in ("probability", "share"):
                yield fact.span, f"The fact `{fact.name}`"


def _novel_statements(text: str, statements: Sequence[Statement]) -> Iterator[_Novelty]:
    for statement in statements:
        match statement:
            case RuleLine(result=result):
                yield from ((each.span, "A second result") for each in result.operands[1:2])
                yield from _novel_operand(text, result.operands[0])
            case InputLine(type="timestamp" | "ordered"):
                yield _word_at(text, statement.values.span.start)
            case InputLine(values=values) | MissingLine(markers=values, columns=[]):
                yield from (each for literal in values.literals for each in _novel_operand(text, literal))
            case MissingLine():
                yield span_of(next(tokens_in(text, statement.markers.span.end, len(text)))), "`missing ... in`"
            case _ if isinstance(statement, Definition | MonotoneLine):
                yield _word_at(text, statement.span.start)


def _novel_tests(text: str, tests: Sequence[_Test]) -> Iterator[_Novelty]:
    for test in tests:
        operands: list[Operand] = [test.left, test.right] if isinstance(test, Relation) else [test.subject]
        if isinstance(test, Relation) and test.operator[0].isalpha():
            yield _word_at(text, test.left.span.end)
        elif isinstance(test, Among) and isinstance(test.values, Values):
            operands.append(test.values.literals[0])
        for operand in operands:
            yield from _novel_operand(text, operand)


def _novel_operand(text: str, operand: Operand) -> Iterator[_Novelty]:
    if isinstance(operand, Call):
        is_prefix = operand.is_function or operand.operator == "negate"
        # An unknown function is more likely a name with brackets, in a file of any version.
        if not operand.is_function or operand.operator in get_args(Function):
            yield _word_at(text, operand.span.start if is_prefix else operand.operands[0].span.end)
    elif isinstance(operand, Literal) and isinstance(operand.value, datetime):
        yield operand.span, "A timestamp"
    if text[start := operand.span.start] == "(":
        yield Span(start, start + 1), "A value in parentheses"


def _word_at(text: str, start: int) -> _Novelty:
    """The next keyword, function or sign."""
    token = next(tokens_in(text, start, len(text)))
    word, start = token if token.type == "WORD" else token[0], span_of(token).start
    return Span(start, start + len(word)), f"`{word.lower()}`"
