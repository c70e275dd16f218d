"""Runs the table that Lark made from the grammar. Making it anew would cost every process a third of a second."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from rulec.dsl.source_errors import LimitError, SourceError
from rulec.ir.syntax import Span
from rulec.limits import MAX_NESTING
from rulec.resources import read_resource

# Its `lastgroup` is its terminal, except that every keyword is a WORD.
Token = re.Match[str]
END = "$END"

_SIGN = re.compile("(?P<PLUS>[+])|(?P<MINUS>-)")


class _Table(NamedTuple):
    scanner: re.Pattern[str]
    keywords: dict[str, str]
    # For each rule: what it makes, from how many parts, and the builder's method, unless it passes its part through.
    rules: list[tuple[str, int, str | None]]
    # By the next symbol: the state to go to, or the complement of the rule to reduce by.
    states: list[dict[str, int]]


@cache
def _table() -> _Table:
    parts = json.loads(read_resource("grammar/rules.json"))
    scanner = "|".join(f"(?P<{name}>{pattern})" for name, pattern in parts["patterns"].items())
    return _Table(
        re.compile(rf"{scanner}|(?P<UNKNOWN>[^\s\ufeff])"), parts["keywords"], parts["rules"], parts["states"]
    )


def keywords() -> list[str]:
    return list(_table().keywords)


def tokens_in(text: str, start: int, end: int) -> Iterator[Token]:
    return (token for token in _table().scanner.finditer(text, start, end) if token.lastgroup != "COMMENT")


class Unexpected(Exception):
    """The next token fits no rule."""


class Parse:
    """One pass over a text, from a place where a statement starts."""

    def __init__(self, text: str, builder: object, comments: list[Span]) -> None:
        self._text, self._comments = text, comments
        self._rules = [(made, size, getattr(builder, name) if name else None) for made, size, name in _table().rules]
        self._states = [0]
        # Tokens, and what the builder made of them.
        self.values: list[Any] = []
        # Where the token starts at which parsing stopped.
        self.position = 0

    def run(self, start: int, end: int) -> None:
        """Leaves what the start symbol built as the first of `values`."""
        scanner, words, _, moves = _table()
        text, states, values = self._text, self._states, self.values
        rules: list[tuple[str, int, Callable[..., Any] | None]] = self._rules
        state, scan = 0, scanner.finditer(text, start, end)
        while True:
            token: Any = next(scan, None)
            kind = token.lastgroup if token else END
            if kind == "WORD":
                if (keyword := words.get(token[0].lower())) in moves[state]:
                    kind = keyword
            elif kind == "COMMENT":
                self._comments.append(Span(*token.span()))
                continue
            elif kind == "NUMBER" and kind not in moves[state] and (sign := _SIGN.match(text, token.start())):
                # After an operand, `-1` is a subtraction.
                token, kind = sign, sign.lastgroup
                scan = scanner.finditer(text, sign.end(), end)
            try:
                while (move := moves[state].get(kind)) is not None and move < 0:
                    made, size, build = rules[~move]
                    if size == 1:
                        if build:
                            values[-1] = build(values[-1])
                        states[-1] = state = moves[states[-2]][made]
                        continue
                    assert build is not None
                    cut = len(values) - size
                    values[cut:] = (build(*values[cut:]),)
                    state = moves[states[cut]][made]
                    states[cut + 1 :] = (state,)
                if move is None:
                    if kind == END and len(states) == 2:
                        return
                    raise Unexpected
            except (SourceError, Unexpected):
                self.position = token.start() if token else end
                raise
            states.append(state := move)
            values.append(token)
            if len(values) > MAX_NESTING:
                self._limit_nesting()

    def expected(self) -> set[str]:
        """The terminals that could have come next."""
        _, _, rules, moves = _table()
        found = set()
        for terminal in (END, *(symbol for symbol in moves[self._states[-1]] if symbol.isupper())):
            states = self._states[:]
            while (move := moves[states[-1]].get(terminal)) is not None and move < 0:
                made, size, _ = rules[~move]
                del states[len(states) - size :]
                states.append(moves[states[-1]][made])
            if move is not None or (terminal == END and len(states) == 2):
                found.add(terminal)
        return found

    def _limit_nesting(self) -> None:
        """Refuses a deep file on the way in. After an operand, or after `in` or `is`, none of these opens a level."""
        # For each value: a token's text, True for a rule's heading (the only plain tuple), or None for the rest.
        words = [each[0].lower() if isinstance(each, re.Match) else type(each) is tuple or None for each in self.values]
        pairs = zip(words[1:], words, strict=False)
        if sum(word in ("(", "not", "-") and before not in (None, "in", "is") for word, before in pairs) > MAX_NESTING:
            span = Span(*self.values[-1].span())
            raise LimitError(span, f"Parentheses and `not` may be nested at most {MAX_NESTING} deep.")
