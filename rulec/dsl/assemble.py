"""From parsed statements to a model: the checks that need the whole file."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from operator import itemgetter

from rulec.dsl.blocks import Block, Item, ScoreBlock, grouped
from rulec.dsl.comments import Comments
from rulec.dsl.errors import Mistakes, SourceError, brief
from rulec.dsl.expressions import typed
from rulec.dsl.formatting import format_path, shown
from rulec.dsl.grammar import percentages_in
from rulec.dsl.header import Header
from rulec.dsl.joins import check_joins
from rulec.dsl.listings import ListingReader
from rulec.dsl.literals import TYPE_WORDS, as_typed, trimmed
from rulec.dsl.predicates import PredicateReader
from rulec.dsl.scope import Scope, shown_as_written
from rulec.dsl.statements import (
    CollectLine,
    DecideLine,
    InputLine,
    Items,
    LetLine,
    ListLine,
    Literal,
    Name,
    PercentLine,
    RequireLine,
    RuleLine,
    ScoreLine,
    Statement,
    TestLine,
    Unparsed,
    UseLine,
    is_missing,
    names_defined,
)
from rulec.dsl.transformer import span_of
from rulec.dsl.using import Opener, read_use
from rulec.errors import did_you_mean
from rulec.ir.formulas import Reference
from rulec.ir.policy import Answer, Example, Policy, ValueList, free_name
from rulec.ir.rules import Branch
from rulec.ir.schema import ColumnType, Input, type_of, unreadable
from rulec.ir.steps import PROBLEM, Let, Requirement, Score, Step
from rulec.ir.syntax import HEAD, Note, Written

_PROBLEM_IS_TAKEN = "In a file with a `require`, `problem` is an output. Rename this."


def assemble(
    text: str, statements: list[Statement], comments: Comments, mistakes: Mistakes, opener: Opener
) -> Policy | None:
    """None if there are mistakes."""
    others = [each for each in statements if not isinstance(each, RuleLine)]
    scope = Scope({name.text for statement in others for name in names_defined(statement)})
    if any(isinstance(each, PercentLine) for each in others):
        for token in percentages_in(text):
            message = (
                "With `percent as points`, a cell of 12% is 12. Write this number with no sign, as cells are read."
            )
            mistakes.add(SourceError(span_of(token), message))
    for skipped in (each for each in others if isinstance(each, Unparsed)):
        if skipped.words[0].lower() not in ("if", "rule", "keep", "otherwise", "require", "test", "missing"):
            scope.excused |= set(skipped.words)
    return _Assembler(statements, grouped(text, statements, mistakes), scope, comments, mistakes, opener).policy()


class _Assembler:
    def __init__(
        self,
        statements: list[Statement],
        items: list[Item],
        scope: Scope,
        comments: Comments,
        mistakes: Mistakes,
        opener: Opener,
    ) -> None:
        self._items, self._scope, self._comments, self._mistakes = items, scope, comments, mistakes
        self._header = Header(statements, scope, comments)
        self._predicates = PredicateReader(scope, comments)
        self._listings = ListingReader(scope, self._header, self._predicates, comments, mistakes)
        self._parts: list[Step | ValueList] = []
        self._tests: dict[str, Example] = {}
        self._requirements: set[str] = set()
        self._outputs: list[Name] = []
        self._has_problem = any(isinstance(item, RequireLine) for item in items)
        self._inputs = {item.name.text: item for item in items if isinstance(item, InputLine)}
        self._opener = opener
        self._main, self._labelled = self._main_list()

    def policy(self) -> Policy | None:
        header, scope = self._header, self._scope
        header.settle_labels([] if self._labelled is None else list(self._main_labels()), self._mistakes)
        for item in self._items:
            self._add(item)
        has_odds = any(isinstance(item, ScoreBlock) and item.head.odds for item in self._items)
        for trend in header.trends:
            with self._mistakes:
                header.check_trend(trend, has_odds)
        for names in ([each.name for each in self._inputs.values()], self._outputs):
            with self._mistakes:
                _check_parents(names)
        if self._mistakes.count:
            return None
        policy = Policy(
            header=header.schema(),
            parts=tuple(self._parts),
            inline=tuple(scope.inline[name] for name in sorted(scope.inline)),
            tests=tuple(self._tests.values()),
            ranks=header.ranks,
            written=self._written(),
        )
        with self._mistakes:
            check_joins(policy.steps)
            self._check_target(policy)
        return None if self._mistakes.count else policy

    def _written(self) -> Written:
        header = self._header
        spans = dict(sorted(header.spans.items(), key=itemgetter(1)))
        comments = {key: header.comments[key] for key in spans if key in header.comments}
        if last := self._comments.by_start.get(None):
            comments["end",] = tuple(last)
        return Written(comments=comments, spans=spans, notes=header.notes, references=self._scope.references)

    def _output_names(self, block: Block) -> list[Name]:
        if isinstance(block.head, DecideLine):
            return block.head.names
        line = self._header.target_line
        name = free_name(line.name.text if line else None, self._inputs)
        if line and name == line.name.text:
            return [line.name]
        return [Name(name, line.name.span if line else block.rules[0].span)]

    def _main_list(self) -> tuple[Block | None, int | None]:
        """The list that the file predicts by, and the output's place in it if it takes only literals."""
        line = self._header.target_line
        wanted = line.name.text if line else None
        heads = (item.head if isinstance(item, Block | ScoreBlock) else item for item in self._items)
        others = (each for each in heads if isinstance(each, ScoreLine | CollectLine) or _is_output_line(each))
        if any(name.text == wanted for each in others if each for name in names_defined(each)):
            return None, None
        lists = [item for item in self._items if isinstance(item, Block) and isinstance(item.head, DecideLine | None)]
        named = ((block, at) for block in lists for at, n in enumerate(self._output_names(block)) if n.text == wanted)
        main, at = next(named, (lists[0] if lists else None, 0))
        if main is None:
            return None, None
        results = (rule.result.operands[at] for rule in main.rules if at < len(rule.result.operands))
        # A name that is defined nowhere is `missing`, or else a label that lacks its quotes.
        are_labels = (
            (type(each) is Literal and (bool(line) or not isinstance(each.value, date)))
            or (type(each) is Name and (is_missing(each) or not self._is_defined(each)))
            for each in results
        )
        return main, at if all(are_labels) else None

    def _is_defined(self, name: Name) -> bool:
        """Anywhere in the file. What a used model brings is not yet known."""
        return name.text in self._scope.all_names or any(isinstance(item, UseLine) for item in self._items)

    def _main_labels(self) -> Iterator[Literal]:
        assert self._main is not None and self._labelled is not None
        for rule in self._main.rules:
            operands, facts = rule.result.operands, rule.result.facts
            if self._labelled < len(operands) and isinstance(label := operands[self._labelled], Literal):
                yield label
            for fact in facts:
                if isinstance(fact.value, list):
                    yield from (label for label, _ in fact.value)

    def _check_target(self, policy: Policy) -> None:
        line, main = self._header.target_line, policy.main
        if line is None:
            if (policy.header.costs or policy.ranks is not None) and self._labelled is None:
                span = next(span for key, span in self._header.spans.items() if key[0] in ("cost", "rank"))
                raise SourceError(span, "This line needs the classes. Add a `predict` line.")
            return
        if main is not None and main not in policy.columns:
            raise SourceError(line.name.span, "`predict` names an output that is one value, not a list.")
        expected = type_of(line.classes.literals[0].value) if line.classes.literals else "number"
        if main is not None and (found := policy.columns[main].type) != expected:
            message = f"This line says {TYPE_WORDS[expected]}, but {shown(main)} gives {TYPE_WORDS[found]}."
            raise SourceError(line.span, message + " `predict` names the output to score, or else means the first.")
        is_score = any(isinstance(part, Score) and part.name == main for part in policy.parts)
        if is_score and line.classes.literals:
            raise SourceError(line.span, "A score has no classes. Add a `decide` that turns its points into a label.")

    def _add(self, item: Item) -> None:
        head = item.head if isinstance(item, Block | ScoreBlock) else item
        names = [] if isinstance(head, InputLine) else names_defined(head) if head else []
        if isinstance(item, Block) and head is None:
            names = self._output_names(item)
        if isinstance(item, Block | ScoreBlock) or _is_output_line(item):
            self._outputs += names
        if isinstance(head, CollectLine) and len(head.fields) > 1:
            names = [*names, *head.fields]
        for name in names:
            with self._mistakes:
                self._scope.claim(name)
                if name.text == PROBLEM and self._has_problem:
                    raise SourceError(name.span, _PROBLEM_IS_TAKEN)
        try:
            self._define(item)
        except SourceError as error:
            self._mistakes.add(error)
            self._scope.excused |= {name.text for name in names}
            self._scope.lacks_model |= isinstance(item, UseLine)

    def _define(self, item: Item) -> None:
        scope = self._scope
        match item:
            case Block(DecideLine() | None):
                labelled = self._labelled if item is self._main else None
                self._parts.append(self._listings.decision(item, self._output_names(item), labelled))
            case Block(CollectLine() as head):
                self._parts.append(self._listings.collection(item, head))
            case Block():
                # Its first line is broken, but its tests can still be checked.
                self._listings.branches(item, lambda result: Branch("", (), ()))
            case ScoreBlock(line):
                self._parts.append(self._listings.score(item))
                if line.odds and sum(isinstance(each, Score) and bool(each.odds) for each in self._parts) > 1:
                    raise SourceError(line.odds.span, "Only one score in a file may state odds.")
            case ListLine(_, name, values):
                listed = scope.lists[name.text] = trimmed(values.literals)
                written = self._own(item, self._comments.notes(values))
                self._parts.append(ValueList(name=name.text, values=listed, written=written))
            case LetLine(_, name, operand, is_output):
                formula, kind = typed(operand, scope)
                known = scope.columns[formula.name].values if isinstance(formula, Reference) else ()
                column = scope.columns[name.text] = Input(name=name.text, type=kind, values=known, path=name.path)
                written = self._own(item)
                self._parts.append(
                    Let(name=name.text, column=column, formula=formula, is_output=is_output, written=written)
                )
            case UseLine():
                self._parts.append(read_use(item, scope, self._inputs, self._opener, self._own(item)))
            case RequireLine(span, name, predicate):
                if name.text in self._requirements:
                    raise SourceError(name.span, f"Another requirement is already called {shown(name.text)}.")
                self._requirements.add(name.text)
                expression, precondition = self._predicates.read(predicate, span)
                written = replace(self._own(item), expressions={name.text: expression})
                self._parts.append(Requirement(name=name.text, precondition=precondition, written=written))
            case TestLine():
                self._add_test(item)
            case _:
                self._header.add(item)
                if isinstance(item, InputLine) and item.name.text == PROBLEM and self._has_problem:
                    raise SourceError(item.name.span, _PROBLEM_IS_TAKEN)

    def _own(self, line: Statement, notes: tuple[Note, ...] = ()) -> Written:
        return Written(comments={HEAD: self._comments.on(line)}, spans={HEAD: line.span}, notes={HEAD: notes})

    def _add_test(self, line: TestLine) -> None:
        if line.name.text in self._tests:
            raise SourceError(line.name.span, f"Another test is already called {shown(line.name.text)}.")
        sides: list[dict[str, Answer]] = [{}, {}]
        for pairs, side in zip((line.given, line.expected), sides, strict=True):
            for name, value in pairs:
                with self._mistakes:
                    if name.text in side:
                        raise SourceError(name.span, f"{shown(name.text)} is named twice.")
                    side[name.text] = self._answer(name, value, is_given=side is sides[0])
        values = (value for _, value in (*line.given, *line.expected))
        notes = tuple(Note(as_typed(value) if isinstance(value, Literal) else None) for value in values)
        given, expected = (tuple(side.items()) for side in sides)
        self._tests[line.name.text] = Example(
            name=line.name.text, given=given, expected=expected, written=self._own(line, notes)
        )

    def _answer(self, name: Name, value: Literal | Items | None, is_given: bool) -> Answer:
        scope, word = self._scope, shown(name.text)
        is_problem = name.text == PROBLEM and self._has_problem
        if not (is_problem or name.text in scope.collections):
            scope.column(name)
        if is_given != (name.text in scope.inputs):
            side = "an input, so it goes after `given`" if not is_given else "not an input, so it goes after `expect`"
            raise SourceError(name.span, f"{word} is {side}.")
        if name.text in scope.collections:
            return _expected_list(name, value, scope.collections[name.text])
        if isinstance(value, Items):
            raise SourceError(value.span, f"{word} has one value. Write it without brackets.")
        if value is None:
            return None
        if not is_problem:
            fitted = scope.fitted(name.text, value.value, value.span)
            if scope.columns[name.text].type == "ordered" and not is_given:
                scope.tested_for(name.text, value.value, value.span)
            return value.value if isinstance(value.value, str) else fitted
        refusals = (problem for use in scope.uses.values() for problem in use.problems.values())
        if value.value not in (*self._requirements, *map(unreadable, scope.inputs), *refusals):
            guess = did_you_mean(str(value.value), self._requirements)
            raise SourceError(
                value.span,
                f'Expected the name of a requirement above, in quotes, "unreadable NAME", or `missing`.{guess}',
            )
        return value.value


def _is_output_line(line: object) -> bool:
    return isinstance(line, LetLine) and line.is_output


def _expected_list(name: Name, value: Literal | Items | None, kind: ColumnType | None) -> Answer:
    """`kind` is that of the items, or None for records."""
    word = shown_as_written(name)
    if not isinstance(value, Items):
        raise SourceError(name.span, f'{word} is a `collect`. Expect its items as ("a", "b"), or none as ().')
    if kind is None and value.literals:
        raise SourceError(name.span, f'{word} has records. Expect each field apart, as in: {word}.name = ("a", "b")')
    for each in (each for each in value.literals if each and kind and type_of(each.value) != kind):
        raise SourceError(each.span, f"Expected {TYPE_WORDS[kind or 'text']}, as are the items of {word}.")
    return tuple(each and each.value for each in value.literals)


def _check_parents(names: Sequence[Name]) -> None:
    """Among inputs, or among outputs, no name is both a value and the parent of others."""
    values = {each.path or (each.text,) for each in names}
    for name in names:
        for parent in (name.path[:end] for end in range(1, len(name.path)) if name.path[:end] in values):
            message = f"{brief(format_path(parent))} is one value, so it cannot also hold {shown_as_written(name)}."
            raise SourceError(name.span, message)
