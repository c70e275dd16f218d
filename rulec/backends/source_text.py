"""What every target needs to write source code: templates, identifiers, comments and short lines."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

from rulec.ir.program import Program
from rulec.ir.rules import key_of
from rulec.ir.syntax import StatementKey
from rulec.resources import read_resource

if TYPE_CHECKING:
    from jinja2 import Environment

_WIDTH = 88


@cache
def templates() -> "Environment":
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    return Environment(
        loader=FunctionLoader(lambda name: read_resource(f"templates/{name}")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def identifiers(names: Iterable[str], reserved: Iterable[str]) -> dict[str, str]:
    """For each name a plain word like it, which differs from the others and from `reserved` in any letter case."""
    taken = {word.casefold() for word in reserved}
    next_suffix: dict[str, int] = {}
    words = {}
    for name in names:
        word = stem = _plain_word(name)
        while word.casefold() in taken:
            suffix = next_suffix[stem.casefold()] = next_suffix.get(stem.casefold(), 1) + 1
            word = f"{stem}_{suffix}"
        taken.add(word.casefold())
        words[name] = word
    return words


def _plain_word(name: str) -> str:
    # Python folds identifiers by NFKC, and an older Python does not know newer letters.
    letters = (letter if _is_old_letter(letter) else "_" for letter in unicodedata.normalize("NFKC", name))
    word = re.sub("_+", "_", "".join(letters)).strip("_")
    return word if word.isidentifier() else f"column_{word}".rstrip("_")


def _is_old_letter(letter: str) -> bool:
    category = unicodedata.ucd_3_2_0.category(letter)
    return category in ("Lu", "Ll", "Lo", "Mn", "Mc", "Nd") and f"_{letter}".isidentifier()


def comment_text(text: str) -> str:
    """Users' text with nothing in it that could end a line comment, or hide from a reader."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text.expandtabs(4))


def comment_lines_of(comments: Iterable[str]) -> list[str]:
    """The author's comments, each ready to follow a comment sign."""
    lines = (comment_text(line).rstrip() for line in comments)
    return [line if line[:1] in ("", " ") else f" {line}" for line in lines]


def comments_on(program: Program, key: StatementKey) -> list[str]:
    return comment_lines_of(program.comments.get(key, ()))


def branch_comments(comments: Mapping[StatementKey, Sequence[str]], name: str) -> list[str]:
    return comment_lines_of(comments.get(key_of(name), ()))


def general_comments(program: Program) -> list[str]:
    """The comments on statements that have no place of their own in generated code."""
    placed = {("otherwise",), *(("input", column.name) for column in program.inputs)}
    keys = (key for key in program.comments if key[0] != "rule" and key not in placed)
    return [line for key in keys for line in comments_on(program, key)]


def listed(items: Sequence[str], brackets: str, indent: int, step: int = 4) -> str:
    """Items between brackets: on one line where they fit, else on lines of their own within `indent` spaces."""
    opening, closing = brackets[0], brackets[1]
    if sum(len(item) + 2 for item in items) <= _WIDTH - indent:
        return opening + ", ".join(items) + closing
    lines: list[str] = []
    for item in items:
        if lines and len(lines[-1]) + len(item) <= _WIDTH:
            lines[-1] += f", {item}"
        else:
            lines.append(" " * (indent + step) + item)
    return opening + "\n" + ",\n".join(lines) + "\n" + " " * indent + closing


def helpers_for(source: str, helpers: str, gap: str) -> str:
    """The first part of `helpers`, and those of the definitions after it that `source` comes to call."""
    first, *parts = re.split(r"(?m)\n+(?=(?:^//.*\n)*^(?:def|const|function) _)(?<!\.\n)", helpers.rstrip())
    defined = {re.findall(r"(?m)^(?:def|const|function) (\w+)", part)[0]: part for part in parts}
    needed, pending = set[str](), [source]
    while pending:
        found = set(re.findall(r"\b_\w+", pending.pop())).intersection(defined) - needed
        needed |= found
        pending += (defined[name] for name in found)
    first += "\n" if gap == "\n" else ""
    return first + "".join(gap + part for name, part in defined.items() if name in needed)
