"""From parsed statements to a rule list: the checks that need the whole file."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from rulec.dsl.dnf import ExpansionError, to_dnf
from rulec.dsl.formatting import format_name
from rulec.dsl.literals import TYPE_WORDS, label_reader, trimmed
from rulec.dsl.source_errors import LINE_END, SourceError, brief
from rulec.dsl.statements import (
    CostLine,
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
from rulec.ir.rules import OTHERWISE, Outcome, Rule, RuleList, unstated_probability
from rulec.ir.schema import ColumnType, Cost, Input, Label, Schema, Target, type_of
from rulec.ir.syntax import Expression, Leaf, Span, StatementKey, Written, leaves
from rulec.limits import MAX_CLASSES, MAX_COLUMNS, MAX_FILE_EXPANSION

_EXAMPLES = {"number": "30, without quotes", "text": '"abc", in quotes', "boolean": "true", "date": "2024-12-31"}


def assemble(text: str, statements: list[Statement], comments: list[Span]) -> RuleList:
    otherwise = _closing_statement(text, statements)
    assembler = _Assembler(statements)
    keys = [assembler.add(statement) for statement in statements]
    written = Written(
        assembler.version or 1, _attach(text, comments, statements, keys), assembler.spans, assembler.expressions
    )
    return RuleList(
        header=assembler.header(),
        rules=tuple(assembler.rules),
        otherwise=assembler.outcome(otherwise.result),
        ranks=assembler.ranks,
        written=written,
    )


def _closing_statement(text: str, statements: list[Statement]) -> OtherwiseLine:
    for index, statement in enumerate(statements):
        if isinstance(statement, VersionLine) and index:
            raise SourceError(statement.span, "The `rulec` line must come first, and only once.")
        if isinstance(statement, OtherwiseLine):
            if index + 1 < len(statements):
                raise SourceError(statements[index + 1].span, "Nothing may follow `otherwise`. Move this above it.")
            return statement
    end = statements[-1].span.end if statements else len(text.rstrip())
    raise SourceError(
        Span(end, end), 'Expected a last line such as `otherwise "no"`, for the rows that no rule decides.'
    )


class _Assembler:
    def __init__(self, statements: list[Statement]) -> None:
        self.rules: list[Rule] = []
        self.spans: dict[StatementKey, Span] = {}
        self.expressions: dict[str, Expression] = {}
        self._target: Target | None = None
        self._declared: dict[str, Input] = {}
        self._markers: list[str] = []
        self._costs: list[Cost] = []
        self._tests: list[Leaf] = []
        self._expansion = 0
        self.ranks: Label | None = None
        self.version = statements[0].number if isinstance(statements[0], VersionLine) else None

        self._regression = any(isinstance(each, TargetLine) and not each.domain.values for each in statements)
        labels = [label for statement in statements for label in _labels(statement)]
        self._label = label_reader(labels, self._regression)
        self._classes = set() if self._regression else self._limit_classes(labels)
        given = {each.name.text for each in statements if isinstance(each, RuleBlock) and each.name}
        self._free_names = (name for number in count(1) if (name := f"r{number}") not in given)

    def add(self, statement: Statement) -> StatementKey:
        key: StatementKey
        match statement:
            case TargetLine(span, name, domain):
                key = self._claim(("predict",), span, "A file has only one `predict` line.")
                classes = self._distinct(domain.values)
                self._target = Target(
                    name=name.text, task="classification" if classes else "regression", classes=classes
                )
            case InputLine(_, name, domain):
                key = self._claim(("input", name.text), name.span, f"The input {_shown(name.text)} is declared twice.")
                _limit_columns(len(self._declared), name.span)
                self._declared[name.text] = Input(name=name.text, type=domain.type, values=trimmed(domain.values))
            case MissingLine(_, markers):
                key = ("missing",)
                self._markers += markers
            case CostLine():
                key = self._add_cost(statement)
            case RankLine(span, label):
                self._require_version_2(span, "`rank`")
                if self._regression:
                    raise SourceError(span, "A regression list has no classes, so it takes no `rank` line.")
                key, self.ranks = self._claim(("rank",), span, "A file has only one `rank` line."), self._label(label)
            case RuleBlock():
                key = self._add_rule(statement)
            case _:
                key = ("rulec",) if isinstance(statement, VersionLine) else ("otherwise",)
        self.spans.setdefault(key, statement.span)
        return key

    def header(self) -> Schema:
        inputs = _with_undeclared(self._declared, self._tests)
        return Schema(target=self._target, inputs=inputs, missing=tuple(self._markers), costs=tuple(self._costs))

    def outcome(self, result: Result) -> Outcome:
        allowed = ("rmse", "rows") if self._regression else ("accuracy", "counts", "probability", "share")
        facts: dict[str, Any] = {}
        for name, value, span in result.facts:
            if name not in allowed:
                task = "regression" if self._regression else "classification"
                raise SourceError(span, f"Expected `{allowed[0]}` or `{allowed[1]}`, the facts of a {task} list.")
            if name in facts:
                raise SourceError(span, f"`{name}` is given twice.")
            if name in ("probability", "share"):
                self._require_version_2(span, f"The fact `{name}`")
            facts[name] = self._by_class(value) if isinstance(value, list) else value
            every_class = name == "probability" and len(facts[name]) == len(self._classes)
            if every_class and unstated_probability(chance for _, chance in facts[name]):
                raise SourceError(
                    span, "These probabilities add up to less than 1. Leave a class out to give it the rest."
                )
        return Outcome(label=self._label(result.label), **facts)

    def _require_version_2(self, span: Span, what: str) -> None:
        if self.version == 1:
            raise SourceError(span, f"{what} is part of version 2 of the language. Change the first line to `rulec 2`.")

    def _add_cost(self, line: CostLine) -> StatementKey:
        if self._regression:
            raise SourceError(line.span, "A regression list has no classes, so it takes no `cost` line.")
        cost = Cost(actual=self._label(line.actual), predicted=self._label(line.predicted), amount=line.amount)
        self._costs.append(cost)
        return self._claim(("cost", cost.actual, cost.predicted), line.span, "This error already has a cost.")

    def _add_rule(self, block: RuleBlock) -> StatementKey:
        name, span = block.name or Name(next(self._free_names), block.span)
        if name == OTHERWISE:
            raise SourceError(span, "`otherwise` is the name of the default. Give this rule another name.")
        key = self._claim(("rule", name), span, f"Another rule is already called {_shown(name)}.")
        try:
            precondition, added = to_dnf(block.expression)
        except ExpansionError as error:
            raise SourceError(block.span, str(error)) from None
        self._expansion += added
        if self._expansion > MAX_FILE_EXPANSION:
            raise SourceError(
                block.span,
                f"Multiplying out the `or`s up to this rule adds more than {MAX_FILE_EXPANSION:,} conditions. "
                "Use `in (...)` for the values of one column.",
            )
        self.rules.append(
            Rule(name=name, precondition=precondition, outcome=self.outcome(block.result), keep=block.keep)
        )
        self.expressions[name] = block.expression
        self._tests += leaves(block.expression)
        return key

    def _claim(self, key: StatementKey, span: Span, complaint: str) -> StatementKey:
        if key in self.spans:
            raise SourceError(span, complaint)
        return key

    def _by_class(self, pairs: list[tuple[Literal, float]]) -> tuple[tuple[Label, float], ...]:
        return tuple(zip(self._distinct([label for label, _ in pairs]), (number for _, number in pairs), strict=True))

    def _distinct(self, literals: Sequence[Literal]) -> tuple[Label, ...]:
        labels: dict[Label, None] = {}
        for literal in literals:
            if (label := self._label(literal)) in labels:
                raise SourceError(literal.span, f"The class {brief(literal.source)} is listed twice.")
            labels[label] = None
        return tuple(labels)

    def _limit_classes(self, literals: Sequence[Literal]) -> set[Label]:
        classes: set[Label] = set()
        for literal in literals:
            classes.add(self._label(literal))
            if len(classes) > MAX_CLASSES:
                raise SourceError(
                    literal.span,
                    f"A file may have at most {MAX_CLASSES:,} classes. For regression, add `predict NAME: number`.",
                )
        return classes


def _labels(statement: Statement) -> Iterator[Literal]:
    if isinstance(statement, TargetLine):
        yield from statement.domain.values
    elif isinstance(statement, RankLine):
        yield statement.label
    elif isinstance(statement, CostLine):
        yield from (statement.actual, statement.predicted)
    elif isinstance(statement, RuleBlock | OtherwiseLine):
        yield statement.result.label
        for fact in statement.result.facts:
            if isinstance(fact.value, list):
                yield from (label for label, _ in fact.value)


def _with_undeclared(declared: dict[str, Input], tests: list[Leaf]) -> tuple[Input, ...]:
    """The declared inputs, then the others in order of use, each typed by the first value it is compared with."""
    types: dict[str, ColumnType | None] = {name: column.type for name, column in declared.items()}
    for test in tests:
        name = test.condition.column
        if name not in types:
            _limit_columns(len(types), test.span)
            types[name] = None
        if not test.condition.values:
            continue
        found = type_of(test.condition.values[0])
        expected = types[name] = types[name] or found
        if found != expected:
            reason = "is declared as" if name in declared else "was first compared with"
            raise SourceError(
                test.span,
                f"{_shown(name)} {reason} {TYPE_WORDS[expected]}, but is compared with {TYPE_WORDS[found]} here. "
                f"Expected a value such as {_EXAMPLES[expected]}.",
            )
    return tuple(declared.get(name) or Input(name=name, type=kind or "text") for name, kind in types.items())


def _limit_columns(so_far: int, span: Span) -> None:
    if so_far >= MAX_COLUMNS:
        raise SourceError(span, f"A file may have at most {MAX_COLUMNS:,} inputs.")


def _attach(
    text: str, comments: list[Span], statements: list[Statement], keys: list[StatementKey]
) -> dict[StatementKey, tuple[str, ...]]:
    """A comment belongs to the statement that it is inside or whose line it ends, or else to the next one."""
    starts = [statement.span.start for statement in statements]
    attached: dict[StatementKey, list[str]] = {}
    for start, end in comments:
        index = bisect_right(starts, start) - 1
        if index < 0 or LINE_END.search(text, statements[index].span.end, start):
            index += 1
        attached.setdefault(keys[index] if index < len(keys) else ("end",), []).append(text[start + 1 : end].rstrip())
    return {key: tuple(lines) for key, lines in attached.items()}


def _shown(name: str) -> str:
    return brief(format_name(name))
