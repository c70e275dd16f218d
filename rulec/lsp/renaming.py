"""The edits that give a name another, everywhere in its file."""

from collections.abc import Iterator

from rulec.dsl.errors import FaultyFile
from rulec.dsl.formatting import format_name, format_path, shown
from rulec.dsl.grammar import tokens_in
from rulec.dsl.parser import parse_rules, parse_statements
from rulec.dsl.statements import (
    CollectLine,
    FactorLine,
    Name,
    RequireLine,
    RuleLine,
    TestLine,
    UseLine,
    is_missing,
)
from rulec.dsl.transformer import span_of
from rulec.dsl.using import Opener
from rulec.errors import RulecError
from rulec.ir.syntax import Span
from rulec.lsp.symbols import Symbols, path_of


def renamed(text: str, offset: int, typed: str, opener: Opener) -> list[tuple[Span, str]]:
    """The file must mean the same afterwards, but for that name."""
    symbols = Symbols(text, opener)
    if (symbol := symbols.at(offset)) is None:
        raise RulecError("There is no name here that this file defines.")
    try:
        uses = parse_rules(text, opener=opener).uses
    except FaultyFile:
        raise RulecError("Mend the file's mistakes first, or some uses of the name may be missed.") from None
    old, path = symbol.name, path_of(typed.strip())
    if symbol.used:
        raise RulecError(f"{shown(old)} is named in {symbol.used[0]}. Rename it there.")
    for use in (use for use in uses if any(each.name == old for each in use.passed)):
        raise RulecError(f"{use.file} reads {shown(old)} by that name. Give it its value after `with` first.")
    if (name := ".".join(path)) != old and name in symbols.by_name:
        raise RulecError(f"The name {shown(name)} is taken.")
    new, edits = format_path(path) if len(path) > 1 else format_name(name), []
    results = {each.name for use in uses if use.name == old for _, each in use.results}
    for each in _names(parse_statements(text)[0]):
        if each.text == old or each.text in results:
            # A name's span takes in any parentheses round it.
            token = next(token for token in tokens_in(text, *each.span) if token != "(")
            edits.append((span_of(token), new if each.text == old else format_path((name, *each.path[1:]))))
    edits.sort()
    for (start, end), piece in reversed(edits):
        text = text[:start] + piece + text[end:]
    try:
        parse_rules(text, opener=opener)
    except FaultyFile as faulty:
        raise RulecError(f"With that name the file would have a mistake. {faulty.errors[0]}") from None
    return edits


def _names(node: object) -> Iterator[Name]:
    """Those of values, lists and models. Rules, requirements, factors, tests and used models' inputs have their own."""
    match node:
        case Name():
            yield from () if is_missing(node) else (node,)
        case UseLine():
            yield from _names([node.name, *(operand for _, operand in node.given)])
        case CollectLine():
            yield from node.fields or [node.name]
        case RuleLine() | RequireLine() | FactorLine() | TestLine():
            yield from _names([each for each in node if each is not node.name])
        case tuple() | list():
            yield from (name for each in node for name in _names(each))
