"""From the text of a rule file to a policy. After a mistake, parsing goes on at the next statement."""

import gc
import re
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, NamedTuple

from lark import TextSlice, Token, UnexpectedInput, UnexpectedToken

from rulec.dsl.assemble import assemble
from rulec.dsl.comments import Comments
from rulec.dsl.errors import LINE_END, FaultyFile, LimitError, Mistakes, SourceError
from rulec.dsl.grammar import OPENERS, comments_in, parser, tokens_in
from rulec.dsl.hints import syntax_error
from rulec.dsl.literals import SURROGATE
from rulec.dsl.statements import Statement, Unparsed
from rulec.dsl.transformer import span_of
from rulec.dsl.using import Opener, no_folder
from rulec.dsl.versions import may_call_column_if, migrated, refuse_later_version
from rulec.ir.policy import Policy
from rulec.ir.syntax import Span
from rulec.limits import MAX_NESTING

# A line that starts with a statement's keyword, unless a sign after it shows that the word is a column.
_STATEMENT = rf"(?i)[\r\n][ \t]*+(?=(?:{'|'.join(OPENERS)})\b(?! *[<>=!]))"


def parse_rules(text: str, origin: str = "<rules>", opener: Opener = no_folder) -> Policy:
    """The model that the text describes. `origin` names the text in messages, and `opener` finds what it uses."""
    mistakes = Mistakes()
    try:
        _refuse_foreign_text(text)
        with _no_collections():
            statements = _statements(text, mistakes)
            comments = Comments(text, comments_in(text), statements)
            model = assemble(text, migrated(text, statements, mistakes), comments, mistakes, opener)
    except LimitError as error:
        mistakes.found.append(error)
    else:
        if model is not None:
            return model
    raise FaultyFile(text, origin, mistakes.found)


def parse_statements(text: str) -> tuple[list[Statement], list[Span]]:
    """As many as can be read, unchecked, and the comments."""
    try:
        return _statements(text, Mistakes()), comments_in(text)
    except LimitError:
        return [], []


@contextmanager
def _no_collections() -> Iterator[None]:
    """Parsing makes many objects and no cycles, and the collector's passes over them would double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _refuse_foreign_text(text: str) -> None:
    refuse_later_version(text)
    if not text.isascii() and (broken := SURROGATE.search(text)):
        raise LimitError(Span(*broken.span()), "This is not a valid Unicode character.")


def _statements(text: str, mistakes: Mistakes) -> list[Statement]:
    if may_call_column_if(text):
        read, stop = _parse(text, 0, len(text), if_is_name=True)
        if stop is None:
            return read
    statements: list[Statement] = []
    start = 0
    while True:
        read, stop = _parse(text, start, len(text))
        statements += read
        if stop is None:
            return statements
        position, expected, fault = stop
        start = max(start, statements[-1].span.end if statements else 0)
        recent = deque(tokens_in(text, start, position), maxlen=3)
        if not fault and len(recent) > 1 and _ends_unfinished(text, recent[-2], recent[-1]):
            fault = SourceError(span_of(recent[-2]), f"Expected a value after `{recent[-2]}`, but the line ends here.")
            position = span_of(recent[-1]).start
        mistakes.add(fault or syntax_error(text, position, expected, recent))
        # A whole statement is not at fault for what starts the next line.
        if not fault and recent and "$END" in expected and LINE_END.search(text, span_of(recent[-1]).end, position):
            read, stop = _parse(text, start, position)
            if stop is None:
                statements, start = statements + read, position
            elif stop.fault:
                mistakes.add(stop.fault)
        first = span_of(next(tokens_in(text, start, len(text)))).start
        line = max(text.rfind("\n", 0, position), text.rfind("\r", 0, position))
        later = (each.end() for each in re.compile(_STATEMENT).finditer(text, max(line, first)))
        start = next((place for place in later if place >= position), len(text))
        statements.append(Unparsed(Span(first, start), [each.strip("`") for each in tokens_in(text, first, start)]))


class _Stop(NamedTuple):
    """The token at which parsing stopped, what could have stood there, and any fault in what came before it."""

    position: int
    expected: Collection[str]
    fault: SourceError | None = None


def _parse(text: str, start: int, end: int, if_is_name: bool = False) -> tuple[list[Statement], _Stop | None]:
    """The whole statements from `start` on, up to the first mistake."""
    parse = parser().parse_interactive(TextSlice(text, start, end))
    values, token = parse.parser_state.value_stack, None
    try:
        for token in parse.iter_parse():
            if if_is_name and token.type == "IF" and values and values[-1] == "(":
                token.type = "WORD"
            if len(values) > MAX_NESTING:
                _limit_nesting(values)
        token = None
        return parse.feed_eof(), None
    except LimitError:
        raise
    except SourceError as error:
        stop = _Stop(end if token is None else span_of(token).start, (), error)
    except UnexpectedInput as error:
        is_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        stop = _Stop(end if is_end else error.pos_in_stream or 0, parse.accepts())
    return values[0] if values else [], stop


def _limit_nesting(values: list[Any]) -> None:
    """Refuses a deep file on the way in. After an operand, or after `in` or `is`, none of these opens a level."""
    # For each value: a token's text, True for a rule's heading (the only plain tuple), or None for the rest.
    words = [each.lower() if isinstance(each, Token) else type(each) is tuple or None for each in values]
    if (
        sum(word in ("(", "not", "-") and before not in (None, "in", "is") for before, word in pairwise(words))
        > MAX_NESTING
    ):
        raise LimitError(span_of(values[-1]), f"Parentheses and `not` may be nested at most {MAX_NESTING} deep.")


def _ends_unfinished(text: str, sign: Token, word: Token) -> bool:
    """Keywords are not reserved, so one that starts the next statement is at first taken for the missing value."""
    following = re.compile(_STATEMENT).search(text, span_of(sign).end)
    return sign[-1] in "+-*/^&?=<>" and following is not None and following.end() == word.start_pos
