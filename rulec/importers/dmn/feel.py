"""Parses FEEL with grammar/feel.lark."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any, Literal

import lark

from rulec.errors import RulecError, quoted
from rulec.resources import read_resource

Tree = lark.Tree[Any]

_ESCAPE = re.compile(r"""\\(?:u([0-9a-fA-F]{4})|U(0[0-9a-fA-F]{5}|10[0-9a-fA-F]{4})|(["'\\nrt]))""")
_LETTERS = {"n": "\n", "r": "\r", "t": "\t"}
_LEFT_ALONE = r'"(?:[^"\\]++|\\.)*+"?|`[^`]*+`?|//[^\n]*|/\*.*?(?:\*/|\Z)'
# The built-in functions whose names have a keyword in them.
_BUILT_IN = ("date and time", "years and months duration", "get or else")


@cache
def _parser() -> lark.Lark:
    return lark.Lark(read_resource("grammar/feel.lark"), parser="lalr", start=["expression", "tests"])


def parse(text: str, start: Literal["expression", "tests"], names: Iterable[str], fields: frozenset[str]) -> Tree:
    """`names` are those in scope, and `fields` those that may follow a dot."""
    dotted = fields if "." in text else ()
    return _parsed(text, start, _likely(compound(names), text), _likely(dotted, text))


def _likely(names: Iterable[str], text: str) -> frozenset[str]:
    return frozenset(each for each in names if each.partition(" ")[0] in text)


@lru_cache(maxsize=1024)
def _parsed(text: str, start: str, names: frozenset[str], fields: frozenset[str]) -> Tree:
    pattern = _name_pattern(names, fields)
    marked = pattern.sub(lambda found: found["kept"] or f"{found['dot'] or ''}`{found['field'] or found[0]}`", text)
    try:
        return _parser().parse(marked, start)
    except lark.UnexpectedInput as error:
        is_cut_short = isinstance(error, lark.UnexpectedToken) and error.token.type == "$END"
        fault = "it ends too soon" if is_cut_short else f"see {quoted(marked[error.pos_in_stream :])}"
        raise RulecError(f"{quoted(text)} is not FEEL that rulec reads: {fault}.") from None


def compound(names: Iterable[str]) -> frozenset[str]:
    """Those that are more than one word."""
    return frozenset(each for each in names if each[:1].isidentifier() and not each.isidentifier() and "`" not in each)


@lru_cache(maxsize=64)
def _name_pattern(names: frozenset[str], fields: frozenset[str]) -> re.Pattern[str]:
    def longest_of(choices: Iterable[str]) -> str:
        spaced = (r"\s+".join(map(re.escape, each.split())) for each in sorted(choices, key=len, reverse=True))
        return rf"(?:{'|'.join(spaced) or '(?!)'})(?!\w)"

    field = rf"(?P<dot>(?<!\.)\.\s*)(?P<field>{longest_of(fields)})"
    # What follows a single dot is a field, whatever else has that name.
    name = rf"(?<!\w)(?<![^.]\.){longest_of((*names, *_BUILT_IN))}"
    return re.compile(f"(?P<kept>{_LEFT_ALONE})|{field}|{name}", re.DOTALL)


def plain_name(text: str) -> str:
    """FEEL counts any white space in a name as one space."""
    return " ".join(text.split())


def name_of(tree: Tree) -> str:
    return plain_name(" ".join(map(str, tree.children)).strip("`"))


def text_of(literal: str) -> str:
    def letter(found: re.Match[str]) -> str:
        return _LETTERS.get(found[3], found[3]) if found[3] else chr(int(found[1] or found[2], 16))

    try:
        # Two escapes may be the halves of one character.
        return _ESCAPE.sub(letter, literal[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise RulecError(f"{quoted(literal)} has half a character in it.") from None
