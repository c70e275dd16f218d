"""The lines of a statement: its comments, its lists of values and its tests."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat

from rulec.dsl.dnf import to_dnf
from rulec.dsl.formatting import NOTATION, Inline, format_condition, format_label, format_name
from rulec.ir.conditions import Precondition
from rulec.ir.schema import Label, Value
from rulec.ir.syntax import And, Expression, Group, Leaf, Not, Note, Or, leaves

WIDTH = 100
INDENT = "    "
# A stretch up to and including the next comma that is outside quotes and backticks.
_LIST_ITEM = re.compile(r'(?:"(?:[^"\\]|\\.)*+"|`[^`]*+`|[^,"`])++,?')
# Stands for a line break inside a list with comments, until its depth is known. No text can hold half a character.
_BREAK = "\ud800"


def commented(comments: Iterable[str], margin: str = "", notes: Iterable[Note] = ()) -> str:
    """The lines above a statement: its comments, less those that its values keep."""
    left = list(comments)
    for comment in (comment for note in notes for comment in note.comments):
        if comment in left:
            left.remove(comment)
    return "".join(f"{margin}#{line.rstrip()}\n" for comment in left for line in re.split("\r\n?|\n", comment))


def value_list(values: Sequence[Label | Value], notes: Sequence[Note], after: str = "") -> str:
    """With a space before it. A list with comments keeps its author's lines."""
    pairs = list(zip(values, chain(notes, repeat(Note())), strict=False))
    if not any(note.comments for note in notes):
        return " " + ", ".join(note.digits or format_label(value) for value, note in pairs) + (after and f" {after}")
    text, is_ended = "", True
    for at, (value, note) in enumerate(pairs, 1):
        text += "".join(f"{_BREAK}{INDENT}#{comment}" for comment in note.above)
        text += _BREAK + INDENT if is_ended or note.new_line or note.above else " "
        text += (note.digits or format_label(value)) + "," * (at < len(pairs))
        text += f"  #{note.beside}" if (is_ended := note.beside is not None) else ""
    return text + (after and _BREAK + after)


def bracketed_list(values: Sequence[Value], notes: Sequence[Note]) -> str:
    text = value_list(values, notes)
    return f"({text}{_BREAK})" if _BREAK in text else f"({text[1:]})"


def wrapped(line: str) -> str:
    """The line with its end, broken after commas where it is too long."""
    margin = " " * (len(line) - len(line.lstrip(" ")))
    if len(line) <= WIDTH or _BREAK in line:
        return line.replace(_BREAK, "\n" + margin) + "\n"
    first, *items = _LIST_ITEM.findall(line)
    lines = [first]
    for item in items:
        if len(lines[-1]) + len(item) <= WIDTH:
            lines[-1] += item
        else:
            lines.append(margin + INDENT + item.lstrip(" "))
    return "\n".join(lines) + "\n"


class TestText:
    """A precondition, as its author grouped it where that is known."""

    def __init__(self, precondition: Precondition, written: Expression | None, inline: Inline) -> None:
        self._inline = inline
        self.notes: list[Note] = []
        # An expression left over from before a change to the rule must never reach the file.
        if written is not None and to_dnf(written)[0] == precondition:
            self._terms = [list(map(self._expression, _operands(term, And))) for term in _operands(written, Or)]
            self.notes = [note for leaf in leaves(written) for note in leaf.notes]
        else:
            self._terms = [[format_condition(each, inline) for each in term] for term in precondition]

    def on_one_line(self, before: str, after: str = "") -> str | None:
        """None if it would not fit."""
        line = before + " or ".join(map(" and ".join, self._terms)) + after
        return line + "\n" if len(line) <= WIDTH and _BREAK not in line else None

    def lines(self, margin: str, keyword: str = "if ") -> Iterator[str]:
        """One condition a line. Among alternatives the layout shows that `and` binds tighter than `or`."""
        several = len(self._terms) > 1
        for index, (first, *rest) in enumerate(self._terms):
            opening = f"{margin}{'or ' if index else keyword}{first}"
            whole = " and ".join([opening, *rest])
            if several and len(whole) <= WIDTH:
                yield wrapped(whole)
            else:
                yield wrapped(opening)
                yield from (wrapped(f"{margin}{INDENT * several}and {condition}") for condition in rest)

    def _expression(self, expression: Expression) -> str:
        if isinstance(expression, Leaf):
            return self._leaf(expression)
        if isinstance(expression, Not):
            return f"not {self._expression(expression.operand)}"
        if isinstance(expression, Group):
            return f"({self._expression(expression.operand)})"
        return (" and " if isinstance(expression, And) else " or ").join(map(self._expression, expression.operands))

    def _leaf(self, leaf: Leaf) -> str:
        condition, notation = leaf.condition, NOTATION
        if leaf.list_name is not None:
            name = format_name(leaf.list_name)
            notation = replace(NOTATION, value=lambda _: name, value_list=lambda _: name)
            notation = replace(notation, equal=NOTATION.among, unequal=NOTATION.not_among)
        elif leaf.notes:
            digits = (note.digits for note in leaf.notes)
            notation = replace(
                NOTATION,
                value=lambda value: next(digits) or format_label(value),
                value_list=lambda _: bracketed_list(condition.values, leaf.notes),
            )
        return format_condition(condition, self._inline, notation)


def _operands(expression: Expression, kind: type[And] | type[Or]) -> tuple[Expression, ...]:
    return expression.operands if isinstance(expression, kind) else (expression,)
