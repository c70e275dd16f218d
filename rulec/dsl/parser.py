"""From the text of a rule file to a rule list."""

import re
import threading
from collections import deque
from functools import cache
from importlib.resources import files

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken
from lark.parsers.lalr_interactive_parser import InteractiveParser

from rulec.dsl.assemble import assemble
from rulec.dsl.hints import syntax_mistake
from rulec.dsl.literals import SURROGATE
from rulec.dsl.mistakes import Mistake, brief, locate
from rulec.dsl.spelling import LANGUAGE_VERSION
from rulec.dsl.statements import Statement
from rulec.dsl.transformer import StatementBuilder, span_of
from rulec.errors import RulecError
from rulec.ir.rules import RuleList
from rulec.ir.written import Span
from rulec.limits import MAX_NESTING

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
    except Mistake as mistake:
        raise RulecError(locate(text, origin, mistake.span, str(mistake))) from None


def _refuse_foreign_text(text: str) -> None:
    # Checked ahead of the grammar, which would stumble on a newer file's syntax and give the wrong reason.
    if (version := _VERSION.match(text)) and float(version[1]) > LANGUAGE_VERSION:
        raise Mistake(
            Span(*version.span(1)),
            f"This file is in version {brief(version[1])} of the rule language, and this rulec reads up to version "
            f"{LANGUAGE_VERSION}. Upgrade rulec.",
        )
    if broken := SURROGATE.search(text):
        raise Mistake(Span(*broken.span()), "This is not a valid Unicode character.")


class _Reader:
    def __init__(self) -> None:
        self._comments: list[Span] = []
        self._lark = Lark(
            files("rulec").joinpath("grammar", "rules.lark").read_text(encoding="utf-8"),
            parser="lalr",
            lexer="contextual",
            transformer=StatementBuilder(),
            lexer_callbacks={"COMMENT": self._note_comment},
        )

    def read(self, text: str) -> tuple[list[Statement], list[Span]]:
        self._comments = []
        parser = self._lark.parse_interactive(text)
        recent: deque[Token] = deque(maxlen=3)
        try:
            for token in parser.lexer_thread.lex(parser.parser_state):  # type: ignore[no-untyped-call]
                parser.feed_token(token)
                if token.type in _NESTING and recent[-1].type in _BEFORE_A_TEST:
                    _limit_nesting(parser, token)
                recent.append(token)
            return parser.feed_token(Token("$END", "", len(text))), self._comments
        except UnexpectedCharacters as error:
            position = error.pos_in_stream or 0
        except UnexpectedToken as error:
            position = error.token.start_pos
        raise syntax_mistake(text, position, parser.accepts(), recent)  # type: ignore[no-untyped-call]

    def _note_comment(self, token: Token) -> Token:
        self._comments.append(span_of(token))
        return token


@cache
def _reader() -> _Reader:
    return _Reader()


def _limit_nesting(parser: InteractiveParser, token: Token) -> None:
    """Refuse on the way in: the parser's stack holds every parenthesis and `not` that is still open."""
    stack = parser.parser_state.value_stack
    if sum(isinstance(entry, Token) and entry.type in _NESTING for entry in stack) > MAX_NESTING:
        raise Mistake(span_of(token), f"Parentheses and `not` may be nested at most {MAX_NESTING} deep.")
