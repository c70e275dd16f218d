"""Groups a file's statements: each rule under its `decide`, `factor` or `collect`, and each factor under its score."""

from collections.abc import Sequence
from typing import NamedTuple

from rulec.dsl.errors import LimitError, Mistakes, SourceError
from rulec.dsl.statements import (
    CollectLine,
    DecideLine,
    Definition,
    FactorLine,
    LetLine,
    ListLine,
    RequireLine,
    RuleLine,
    ScoreLine,
    Setting,
    Statement,
    TestLine,
    Unparsed,
    UseLine,
)
from rulec.ir.syntax import Span
from rulec.limits import MAX_STATEMENTS

_NO_DEFAULT = 'Expected a last line such as `otherwise "no"`, for the rows that no rule decides.'


class Block(NamedTuple):
    # None for the list that has no `decide` line.
    head: DecideLine | FactorLine | CollectLine | Unparsed | None
    rules: list[RuleLine]

    @property
    def is_closed(self) -> bool:
        return bool(self.rules) and self.rules[-1].predicate is None


class ScoreBlock(NamedTuple):
    head: ScoreLine
    factors: list[Block]


Item = Setting | ListLine | LetLine | UseLine | RequireLine | TestLine | Block | ScoreBlock


def grouped(text: str, statements: Sequence[Statement], mistakes: Mistakes) -> list[Item]:
    # After a syntax error the structure is not known, and complaints about it would mislead.
    grouping = _Grouping(Mistakes() if any(isinstance(each, Unparsed) for each in statements) else mistakes)
    for statement in statements:
        grouping.add(statement)
    end = statements[-1].span.end if statements else len(text.rstrip())
    grouping.close(end)
    if not grouping.definitions and not any(isinstance(item, Block) for item in grouping.items):
        grouping.complain(Span(end, end), _NO_DEFAULT)
    return grouping.items


class _Grouping:
    def __init__(self, mistakes: Mistakes) -> None:
        self._mistakes = mistakes
        self.items: list[Item] = []
        self.definitions = 0
        self._block: Block | None = None
        self._score: ScoreBlock | None = None
        self._has_unnamed = self._has_named = self._is_after_collect = False
        self._end = 0

    def complain(self, span: Span, message: str) -> None:
        self._mistakes.add(SourceError(span, message))

    def add(self, statement: Statement) -> None:
        if isinstance(statement, RuleLine):
            self._add_rule(statement)
        elif isinstance(statement, Unparsed):
            self._skip(statement)
        elif isinstance(statement, Definition):
            self._define(statement)
        else:
            if self._block is None or self._block.head is not None:
                self.close(self._end)
            # A declaration may stand among the rules of a list with no heading.
            self.items.insert(len(self.items) - (self._block is not None), statement)
        self._end = statement.span[1]

    def close(self, end: int, *, score_too: bool = True) -> None:
        block, self._block = self._block, None
        if block and isinstance(block.head, CollectLine):
            if not block.rules:
                self.complain(block.head.span, 'Expected a rule after this, such as: if age < 18 then "minor"')
        elif block:
            is_factor = isinstance(block.head, FactorLine)
            self.complain(Span(end, end), _NO_DEFAULT.replace('"no"', "0") if is_factor else _NO_DEFAULT)
        if score_too and self._score:
            if not self._score.factors:
                self.complain(self._score.head.span, 'Expected a factor after this, such as: factor "Age":')
            self._score = None

    def _add_rule(self, rule: RuleLine) -> None:
        if self._block is None:
            head = None
            if self._score and (self._has_named or not self._score.factors):
                head = "A rule in a score stands under a `factor` line, and above that factor's `otherwise`."
            elif self._has_unnamed or self._has_named:
                head = "This rule is in no list. Move it above the `otherwise`, or start a list with `decide NAME:`."
            elif self._is_after_collect:
                head = "Below a `collect`, a list needs a heading: decide NAME:"
            if head:
                self.complain(rule.span, head)
            else:
                self._score = None
            self._has_unnamed |= not head
            self._open(Block(Unparsed(rule.span, []) if head else None, []))
        assert self._block is not None
        if rule.predicate is None and isinstance(line := self._block.head, CollectLine) and not line.kind:
            self.complain(rule.span, "A plain `collect` has no `otherwise`: where no rule holds, it is empty.")
            return
        self._block.rules.append(rule)
        if rule.predicate is None:
            self._block = None

    def _define(self, line: Definition) -> None:
        self.definitions += 1
        if self.definitions > MAX_STATEMENTS:
            raise LimitError(
                line.span, f"A file may have at most {MAX_STATEMENTS:,} statements besides rules and inputs."
            )
        self.close(self._end, score_too=not isinstance(line, FactorLine))
        # A `test` does not end the reach of a `collect`, since the printer moves tests to the end.
        self._is_after_collect = isinstance(line, CollectLine) or (
            self._is_after_collect and isinstance(line, TestLine)
        )
        if isinstance(line, FactorLine):
            if self._score:
                self._block = Block(line, [])
                self._score.factors.append(self._block)
            else:
                self.complain(line.span, "A `factor` belongs under a line such as: score points from 600:")
                self._open(Block(Unparsed(line.span, []), []))
        elif isinstance(line, ScoreLine):
            self._score = ScoreBlock(line, [])
            self.items.append(self._score)
        elif isinstance(line, DecideLine | CollectLine):
            if isinstance(line, DecideLine):
                if self._has_unnamed:
                    self.complain(line.span, "In a file with a `decide`, every list needs one. Name the list above.")
                self._has_named = True
            self._open(Block(line, []))
        else:
            self.items.append(line)

    def _skip(self, unparsed: Unparsed) -> None:
        keyword = unparsed.words[0].lower()
        if keyword in ("decide", "collect", "factor", "score"):
            self._open(Block(unparsed, []))
        elif keyword == "otherwise":
            self._block = None

    def _open(self, block: Block) -> None:
        self._block = block
        self.items.append(block)
