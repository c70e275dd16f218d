"""From the text of a rule file to a rule list or a policy. After a mistake, parsing goes on at the next statement."""

import gc
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from rulec.dsl.assemble import assemble
from rulec.dsl.formatting import LANGUAGE_VERSION
from rulec.dsl.hints import syntax_error
from rulec.dsl.lalr import END, Parse, Token, Unexpected, tokens_in
from rulec.dsl.literals import SURROGATE
from rulec.dsl.source_errors import LINE_END, FaultyFile, LimitError, Mistakes, SourceError, brief
from rulec.dsl.statements import Statement, Unparsed
from rulec.dsl.transformer import StatementBuilder, span_of
from rulec.ir.policy import RuleFile
from rulec.ir.syntax import Span

_VERSION = re.compile(r"(?:[\s\ufeff]|#[^\r\n]*)*+rulec\s++([1-9][0-9]*)", re.IGNORECASE)
# A line that starts with a statement's keyword, unless a sign after it shows that the word is a column.
_STATEMENT = (
    r"(?i)[\r\n][ \t]*+(?=(?:predict|input|missing|cost|rank|monotone|list|let|require|decide|score|factor|collect"
    r"|test|keep|rule|if|otherwise)\b(?! *[<>=!]))"
)


def parse_rules(text: str, origin: str = "<rules>") -> RuleFile:
    """The model that the text describes. `origin` names the text in messages."""
    mistakes = Mistakes()
    try:
        _refuse_foreign_text(text)
        with _no_collections():
            builder, comments = StatementBuilder(), list[Span]()
            statements = _statements(text, builder, comments, mistakes)
            model = assemble(text, statements, comments, builder, mistakes)
    except LimitError as error:
        mistakes.found.append(error)
    else:
        if model is not None:
            return model
    raise FaultyFile(text, origin, mistakes.found)


def parse_statements(text: str) -> tuple[list[Statement], list[Span]]:
    """As many as can be read, unchecked, and the comments."""
    comments: list[Span] = []
    try:
        return _statements(text, StatementBuilder(), comments, Mistakes()), comments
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
    # Checked ahead of the grammar, which would stumble on a newer file's syntax and give the wrong reason.
    if (version := _VERSION.match(text)) and float(version[1]) > LANGUAGE_VERSION:
        raise LimitError(
            Span(*version.span(1)),
            f"This file is in version {brief(version[1])} of the rule language, and this rulec reads up to version "
            f"{LANGUAGE_VERSION}. Upgrade rulec.",
        )
    if not text.isascii() and (broken := SURROGATE.search(text)):
        raise LimitError(Span(*broken.span()), "This is not a valid Unicode character.")


def _ends_unfinished(text: str, sign: Token, word: Token) -> bool:
    """Keywords are not reserved, so one that starts the next statement is at first taken for the missing value."""
    following = re.compile(_STATEMENT).search(text, sign.end())
    return sign[0][-1] in "+-*/=<>" and following is not None and following.end() == word.start()


def _statements(text: str, builder: StatementBuilder, comments: list[Span], mistakes: Mistakes) -> list[Statement]:
    statements: list[Statement] = []
    start = 0
    while True:
        parse, fault = Parse(text, builder, comments), None
        try:
            parse.run(start, len(text))
        except LimitError:
            raise
        except SourceError as error:
            fault = error
        except Unexpected:
            pass
        else:
            return statements + list(parse.values[0])
        statements += parse.values[0] if parse.values else []
        start = max(start, statements[-1].span.end if statements else 0)
        recent = deque(tokens_in(text, start, parse.position), maxlen=3)
        if not fault and len(recent) > 1 and _ends_unfinished(text, recent[-2], recent[-1]):
            fault = SourceError(
                span_of(recent[-2]), f"Expected a value after `{recent[-2][0]}`, but the line ends here."
            )
            parse.position = recent[-1].start()
        mistakes.add(fault or syntax_error(text, parse.position, parse.expected(), recent))
        # A whole statement is not at fault for what starts the next line.
        if not fault and recent and END in parse.expected() and LINE_END.search(text, recent[-1].end(), parse.position):
            whole = Parse(text, builder, [])
            with mistakes:
                whole.run(start, parse.position)
                statements += whole.values[0]
                start = parse.position
        first = next(tokens_in(text, start, len(text))).start()
        line = max(text.rfind("\n", 0, parse.position), text.rfind("\r", 0, parse.position))
        later = (each.end() for each in re.compile(_STATEMENT).finditer(text, max(line, first)))
        start = next((place for place in later if place >= parse.position), len(text))
        builder.forget_from(first)
        statements.append(Unparsed(Span(first, start), [each[0].strip("`") for each in tokens_in(text, first, start)]))
