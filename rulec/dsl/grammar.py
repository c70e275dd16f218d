"""Lark's LALR parser for grammar/rules.lark, and the grammar's tokens in text that may not parse."""

import os
import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import lark
from platformdirs import user_cache_path

from rulec.dsl.transformer import StatementBuilder
from rulec.ir.syntax import Span
from rulec.resources import read_resource

# The keywords that can start a statement, but for `rulec`, which comes only first.
OPENERS = (
    "predict", "input", "missing", "cost", "rank", "percent", "monotone", "value", "list", "let", "output", "use",
    "require", "decide", "score", "factor", "collect", "test", "keep", "rule", "if", "otherwise",
)  # fmt: skip


@cache
def parser() -> lark.Lark:
    """It gives a list of statements. Making its table costs a third of a second, so Lark keeps that in a file."""
    grammar = read_resource("grammar/rules.lark")
    try:
        # Lark checks that the file is of this grammar and this Python, and otherwise makes it anew.
        cache = str(_private_folder() / "rules-{}.{}.pickle".format(*sys.version_info))
    except OSError:
        cache = ""
    return lark.Lark(grammar, parser="lalr", transformer=StatementBuilder(), cache=cache or False)


def _private_folder() -> Path:
    """The cache is a pickle, so whoever can write it can run code as this user."""
    folder = user_cache_path("rulec")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if sys.platform != "win32" and ((status := folder.lstat()).st_uid != os.getuid() or status.st_mode & 0o022):
        raise PermissionError(folder)
    return folder


@cache
def keywords() -> dict[str, list[str]]:
    """The words of each terminal that is a keyword."""
    word = parser().get_terminal("WORD")
    own = (each for each in parser().terminals if each.priority == word.priority + 1)
    return {each.name: re.findall(r"(?<!\\)\b[a-z]+", each.pattern.value) for each in own}


@cache
def _scanner(*names: str) -> re.Pattern[str]:
    """Of these terminals, or else of all but the keywords and white space."""
    terminals = sorted(parser().terminals, key=lambda each: -each.priority)
    wanted = names or {each.name for each in terminals} - {*keywords(), "SPACE"}
    patterns = [f"(?P<{each.name}>{each.pattern.to_regexp()})" for each in terminals if each.name in wanted]
    return re.compile("|".join(patterns if names else [*patterns, r"(?P<UNKNOWN>[^\s\ufeff])"]))


def tokens_in(text: str, start: int, end: int) -> Iterator[lark.Token]:
    """With no regard to the syntax, so that every keyword is a WORD."""
    for found in _scanner().finditer(text, start, end):
        if found.lastgroup != "COMMENT":
            yield lark.Token(found.lastgroup or "", found[0], start_pos=found.start(), end_pos=found.end())


def percentages_in(text: str) -> Iterator[lark.Token]:
    found = _scanner("COMMENT", "TEXT", "QUOTED_NAME", "PERCENTAGE").finditer(text) if "%" in text else ()
    return (next(tokens_in(text, *each.span())) for each in found if each.lastgroup == "PERCENTAGE")


def comments_in(text: str) -> list[Span]:
    found = _scanner("COMMENT", "TEXT", "QUOTED_NAME").finditer(text) if "#" in text else ()
    return [Span(*each.span()) for each in found if each.lastgroup == "COMMENT"]
