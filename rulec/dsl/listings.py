"""From a block of rules to a `decide`, a `score` or a `collect`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, cast

from rulec.dsl.blocks import Block, ScoreBlock
from rulec.dsl.comments import Comments
from rulec.dsl.errors import Mistakes, SourceError, brief
from rulec.dsl.expressions import is_always_missing, typed
from rulec.dsl.formatting import shown
from rulec.dsl.header import Header
from rulec.dsl.literals import TYPE_WORDS, read_points
from rulec.dsl.predicates import PredicateReader
from rulec.dsl.scope import Scope
from rulec.dsl.statements import CollectLine, FactorLine, Literal, Name, Operand, Result, StatedOdds
from rulec.errors import counted
from rulec.ir.conditions import Precondition
from rulec.ir.formulas import Constant, Formula
from rulec.ir.rules import OTHERWISE, Branch, unused_rule_names
from rulec.ir.schema import ColumnType, Input, literal_type
from rulec.ir.steps import Collect, Decision, Factor, Odds, Score, literals_of
from rulec.ir.syntax import HEAD, Expression, Span, StatementKey, Written


class ListingReader:
    def __init__(
        self, scope: Scope, header: Header, predicates: PredicateReader, comments: Comments, mistakes: Mistakes
    ) -> None:
        self._scope, self._header, self._predicates = scope, header, predicates
        self._comments, self._mistakes = comments, mistakes

    def branches(self, block: Block, read: Callable[[Result], Branch]) -> tuple[tuple[Branch, ...], Written]:
        """`read` gives a rule's answer, as an `otherwise`."""
        given = {rule.name.text for rule in block.rules if rule.name}
        free_names = unused_rule_names(given)
        spans: dict[StatementKey, Span] = {HEAD: block.head.span} if block.head else {}
        expressions: dict[str, Expression] = {}
        branches = []
        for rule in block.rules:
            name = OTHERWISE if rule.predicate is None else rule.name.text if rule.name else next(free_names)
            key: StatementKey = ("otherwise",) if rule.predicate is None else ("rule", name)
            precondition: Precondition = ()
            try:
                if rule.name and (key in spans or name == OTHERWISE):
                    raise _name_taken(rule.name)
                spans[key] = rule.span
                if rule.predicate is not None:
                    expressions[name], precondition = self._predicates.read(rule.predicate, rule.span)
            except SourceError as error:
                self._mistakes.add(error)
            try:
                if rule.result.because and not isinstance(block.head, FactorLine):
                    raise SourceError(rule.result.because.span, "`because` goes only on the lines of a `factor`.")
                branches.append(replace(read(rule.result), name=name, precondition=precondition, keep=rule.keep))
            except SourceError as error:
                self._mistakes.add(error)
        by_start = self._comments.by_start
        comments = {key: tuple(by_start[span[0]]) for key, span in spans.items() if span[0] in by_start}
        return tuple(branches), Written(comments=comments, spans=spans, expressions=expressions)

    def decision(self, block: Block, names: Sequence[Name], labelled: int | None) -> Decision:
        """`labelled` is the place of the main output, if it is here and takes only literals."""
        kinds: list[ColumnType | None] = [None] * len(names)

        def read(result: Result) -> Branch:
            _require_count(result, len(names))
            results = tuple(self._result(operand, kinds, at) for at, operand in enumerate(result.operands))
            if labelled is not None and isinstance(label := result.operands[labelled], Literal):
                return Branch(OTHERWISE, (), results, outcome=self._header.outcome(label, result.facts))
            _refuse_facts(result)
            return Branch(OTHERWISE, (), results)

        before = self._mistakes.count
        branches, written = self.branches(block, read)
        outputs = self._columns(names, kinds, branches, before == self._mistakes.count and block.is_closed)
        self._scope.columns |= {output.name: output for output in outputs}
        named = block.head is not None
        return Decision(name=names[0].text, outputs=outputs, branches=branches, named=named, written=written)

    def _columns(
        self, names: Sequence[Name], kinds: Sequence[ColumnType | None], branches: tuple[Branch, ...], is_whole: bool
    ) -> tuple[Input, ...]:
        """`is_whole` says that all the list's rules could be read."""
        columns = []
        for at, (name, kind) in enumerate(zip(names, kinds, strict=True)):
            if kind is None:
                if is_whole:
                    self._mistakes.add(SourceError(name.span, f"{shown(name.text)} is always missing."))
                self._scope.excused.add(name.text)
                continue
            literals: list[Any] = literals_of(branches, at)
            closed = len(literals) == sum(branch.results[at] is not None for branch in branches)
            values = tuple(dict.fromkeys(literals)) if closed else ()
            columns.append(Input(name=name.text, type=kind, values=values, path=name.path))
        return tuple(columns)

    def score(self, block: ScoreBlock) -> Score:
        def read(result: Result) -> Branch:
            complaint = "A factor gives its points as a number, such as -45."
            points = Constant(read_points(_only_literal(result._replace(facts=[]), float, complaint)) + 0.0)
            because = str(result.because.value) if result.because else None
            return Branch(OTHERWISE, (), (points,), because=because, rows=_rows_of_line(result))

        head, factors, odds = block.head, dict[str, Factor](), None
        for factor in block.factors:
            assert isinstance(factor.head, FactorLine)
            title, (branches, written) = factor.head.name, self.branches(factor, read)
            if title.text in factors:
                self._mistakes.add(SourceError(title.span, "Another factor of this score has this title."))
            average = None
            with self._mistakes:
                average = read_points(factor.head.average) + 0.0 if factor.head.average else None
            factors[title.text] = Factor(
                name=title.text, branches=branches, keep=factor.head.keep, average=average, written=written
            )
        with self._mistakes:
            odds = head.odds and self._odds(head.odds)
        self._scope.columns[head.name.text] = Input(name=head.name.text, type="number", path=head.name.path)
        written = Written(comments={HEAD: self._comments.on(head)}, spans={HEAD: head.span})
        average, bands = (head.bands.average, head.bands.rows) if head.bands else (None, ())
        return Score(
            name=head.name.text,
            base=head.base + 0.0,
            factors=(*factors.values(),),
            odds=odds,
            average=average,
            bands=bands,
            path=head.name.path,
            written=written,
        )

    def collection(self, block: Block, head: CollectLine) -> Collect:
        if head.kind is None:
            return self._labels(block, head.name)
        kind: Any = head.kind.text
        name = head.name
        kinds: list[ColumnType | None] = [None] * len(head.fields) if head.fields else ["number"]
        default = block.rules[-1].result if block.is_closed else None

        def read(result: Result) -> Branch:
            _require_count(result, len(kinds))
            _refuse_facts(result)
            # The results of the rules that are counted only say what is counted.
            own: list[ColumnType | None] = [None] if kind == "count" and result is not default else kinds
            return Branch(OTHERWISE, (), tuple(self._result(each, own, at) for at, each in enumerate(result.operands)))

        before = self._mistakes.count
        branches, written = self.branches(block, read)
        fields = self._columns(head.fields, kinds, branches, before == self._mistakes.count) if head.fields else ()
        if head.fields:
            self._scope.collections |= {name.text: None} | {each.name: each.type for each in fields}
        else:
            self._scope.columns[name.text] = Input(name=name.text, type="number", path=name.path)
        return Collect(name=name.text, branches=branches, kind=kind, path=name.path, fields=fields, written=written)

    def _labels(self, block: Block, name: Name) -> Collect:
        def read(result: Result) -> Branch:
            label = _only_literal(
                result, str, "A plain `collect` gives text in quotes. For other results, write `collect all`."
            )
            if ";" in str(label.value) or not str(label.value).strip():
                raise SourceError(label.span, "A collected label is not blank, and has no `;`, which parts the labels.")
            return Branch(OTHERWISE, (), (Constant(label.value),))

        branches, written = self.branches(block, read)
        self._scope.collections[name.text] = "text"
        return Collect(name=name.text, branches=branches, path=name.path, written=written)

    def _odds(self, odds: StatedOdds) -> Odds:
        header, line = self._header, self._header.target_line
        if line is None or len(line.classes.literals) != 2 or len(header.classes) > 2:
            raise SourceError(odds.span, 'Odds need a target of just two classes: predict default: one of "no", "yes"')
        label = next((each for each in line.classes.literals if each.value == odds.of.value), None)
        if label is None:
            raise SourceError(odds.of.span, f"{brief(odds.of.source)} is not a class of {shown(line.name.text)}.")
        return Odds(odds.ratio, header.label(label), odds.at, odds.doubled_by)

    def _result(self, operand: Operand, kinds: list[ColumnType | None], at: int) -> Formula | None:
        formula, kind = typed(operand, self._scope)
        if is_always_missing(formula):
            return None
        found = literal_type(kind)
        if (expected := kinds[at] or found) != found:
            message = f"Results must be of one type. Expected {TYPE_WORDS[expected]}, but this is {TYPE_WORDS[found]}."
            raise SourceError(operand.span, message)
        kinds[at] = found
        return formula


def _name_taken(name: Name) -> SourceError:
    if name.text == OTHERWISE:
        return SourceError(name.span, "`otherwise` is the name of the default. Give this rule another name.")
    return SourceError(name.span, f"Another rule is already called {shown(name.text)}.")


def _require_count(result: Result, outputs: int) -> None:
    operands = result.operands
    if len(operands) != outputs:
        separated = any(left.span.end + 1 == right.span.start for left, right in pairwise(operands))
        raise SourceError(
            Span(operands[0].span.start, operands[-1].span.end),
            f"Expected {counted(outputs, 'result')}, one for each output, but found {len(operands)}."
            + (
                " A number has no thousands separators, and a point for decimals."
                if separated and len(operands) > outputs
                else ""
            ),
        )


def _refuse_facts(result: Result) -> None:
    if result.facts:
        raise SourceError(result.facts[0].span, "Facts go only in the list that the file predicts by, after literals.")


def _rows_of_line(result: Result) -> int | None:
    for at, fact in enumerate(result.facts):
        if at or fact.name != "rows":
            raise SourceError(fact.span, "A factor's line has one fact, its count, such as [rows 120].")
    return cast(int, result.facts[0].value) if result.facts else None


def _only_literal(result: Result, kind: type, complaint: str) -> Literal:
    _require_count(result, 1)
    _refuse_facts(result)
    if not isinstance(literal := result.operands[0], Literal) or not isinstance(literal.value, kind):
        raise SourceError(literal.span, complaint)
    return literal
