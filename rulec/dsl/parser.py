"""From the text of a rule file to a rule list."""

import re
import threading
from collections import deque
from functools import cache

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken

from rulec.dsl.assemble import assemble
from rulec.dsl.formatting import LANGUAGE_VERSION
from rulec.dsl.hints import syntax_error
from rulec.dsl.literals import SURROGATE
from rulec.dsl.source_errors import SourceError, brief, locate
from rulec.dsl.statements import Statement
from rulec.dsl.transformer import StatementBuilder, span_of
from rulec.errors import RulecError
from rulec.ir.rules import RuleList
from rulec.ir.syntax import Span
from rulec.limits import MAX_NESTING
from rulec.resources import read_resource

_VERSION = re.compile(r"(?:[\s\ufeff]|#[^\r\n]*)*+rulec\s++([1-9][0-9]*)", re.IGNORECASE)
_NESTING = ("OPEN", "NOT")
# After these, a parenthesis or a `not` opens a level. Elsewhere it is part of `not in (...)` or `is not missing`.
_BEFORE_A_TEST = ("IF", "_AND", "_OR", *_NESTING)
# Lark builds its lexers on first use, and reports comments to one callback: so one text is parsed at a time.
_PARSING = threading.Lock()


def parse_rules(text: str, origin: str = "<rules>") -> RuleList:
    """The rule list that the text describes. `origin` names the text in messages."""
    try:
        _refuse_foreign_text(text)
        with _PARSING:
            statements, comments = _reader().read(text)
        return assemble(text, statements, comments)
    except SourceError as error:
        raise RulecError(locate(text, origin, error.span, str(error))) from None


def _refuse_foreign_text(text: str) -> None:
    # Checked ahead of the grammar, which would stumble on a newer file's syntax and give the wrong reason.
    if (version := _VERSION.match(text)) and float(version[1]) > LANGUAGE_VERSION:
        raise SourceError(
            Span(*version.span(1)),
            f"This file is in version {brief(version[1])} of the rule language, and this rulec reads up to version "
            f"{LANGUAGE_VERSION}. Upgrade rulec.",
        )
    if broken := SURROGATE.search(text):
        raise SourceError(Span(*broken.span()), "This is not a valid Unicode character.")


class _Reader:
    def __init__(self) -> None:
        self._comments: list[Span] = []
        self._lark = Lark(
            read_resource("grammar/rules.lark"),
            parser="lalr",
            lexer="contextual",
            transformer=StatementBuilder(),
            lexer_callbacks={"COMMENT": self._note_comment},
        )

    def read(self, text: str) -> tuple[list[Statement], list[Span]]:
        self._comments = []
        parser = self._lark.parse_interactive(text)
        tokens: deque[Token] = deque(maxlen=4)
        nesting: list[str] = []
        try:
            # Each token is fed to the parser after the loop has seen it.
            for token in parser.iter_parse():
                if token.type in _NESTING or nesting:
                    _track_nesting(nesting, token, tokens[-1].type if tokens else "")
                tokens.append(token)
            return parser.feed_token(Token("$END", "", len(text))), self._comments
        except UnexpectedCharacters as error:
            position = error.pos_in_stream or 0
        except UnexpectedToken as error:
            position = error.token.start_pos
        accepted = [token for token in tokens if span_of(token).start < position]
        raise syntax_error(text, position, parser.accepts(), accepted[-3:])  # type: ignore[no-untyped-call]

    def _note_comment(self, token: Token) -> Token:
        self._comments.append(span_of(token))
        return token


@cache
def _reader() -> _Reader:
    return _Reader()


def _track_nesting(nesting: list[str], token: Token, previous: str) -> None:
    """Keep the parentheses and `not`s that are still open, so that a deep file is refused on the way in."""
    starts_test = previous in _BEFORE_A_TEST
    if token.type == "OPEN" or (token.type == "NOT" and starts_test):
        nesting.append(token.type)
        if starts_test and len(nesting) > MAX_NESTING:
            raise SourceError(span_of(token), f"Parentheses and `not` may be nested at most {MAX_NESTING} deep.")
    elif token.type in ("_AND", "_OR", "_THEN", "CLOSE"):
        while nesting and nesting[-1] == "NOT":
            nesting.pop()
        if nesting and token.type == "CLOSE":
            nesting.pop()
