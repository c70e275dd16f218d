"""Inputs, lists of rules, tests and comments as the text of a rule file."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rulec.dsl.formatting import format_formula, format_label, format_name, format_path
from rulec.errors import quoted
from rulec.importers.dmn.logic import is_operation
from rulec.importers.dmn.values import Item, Record, Term
from rulec.ir.formulas import Constant, Formula, Reference
from rulec.ir.schema import Input, Path
from rulec.tables.sheets import Cell

_COMMENT_WIDTH = 94


@dataclass
class Listing:
    """A `decide` or a `collect`. Each rule's value is a Record by the names of its columns."""

    heading: str
    columns: Sequence[Reference]
    rules: list[Item]
    default: Term | None
    place: str
    comments: tuple[str, ...]
    # U or A, where its rules must not overlap.
    hit_policy: str = ""
    # Of its `otherwise`.
    last_comments: tuple[str, ...] = ()


def commented(comments: Iterable[str]) -> str:
    return "".join(f"# {line}\n" for each in comments for line in textwrap.wrap(each, _COMMENT_WIDTH))


def path_text(path: Path) -> str:
    return format_path(path) if len(path) > 1 else format_name(path[0])


def check_name(subject: str, word: str) -> str:
    """For a requirement that the DMN model has no name for."""
    return re.sub(r"\W+", "_", f"{subject} {word}")


def input_text(column: Input, tested: Iterable[Formula]) -> Iterator[Cell]:
    """A rule may not test for a value outside a closed list. If one does, a requirement closes the list."""
    place, name = f"input {quoted(column.name)}", path_text(column.path)
    values = ", ".join(map(format_label, column.values))
    is_open = values and any(isinstance(each, Constant) and each.value not in column.values for each in tested)
    domain = f"one of {values}{' or other' if is_open else ''}" if values else column.type
    yield Cell(f"input {name}: {'exact ' if column.type == 'text' else ''}{domain}\n", place)
    if is_open:
        test = f"{name} in ({values}) or {name} is missing"
        yield Cell(f"require {format_name(check_name(column.name, 'listed'))}: {test}\n", place)


def listing_text(listing: Listing) -> Iterator[Cell]:
    def results(value: Term) -> str:
        assert isinstance(value, Record)
        return ", ".join(format_formula(each) for each in value.fields.values() if isinstance(each, Formula))

    yield Cell(commented(listing.comments) + listing.heading, listing.place)
    for rule in listing.rules:
        name = rule.name and f"rule {format_name(rule.name)}: "
        text = f"{commented(rule.comments)}{name}if {test_text(rule.test)} then {results(rule.value)}\n"
        yield Cell(text, f"{listing.place}, rule {rule.name}" if name else listing.place)
    if listing.default is not None:
        yield Cell(f"{commented(listing.last_comments)}otherwise {results(listing.default)}\n", listing.place)


def test_text(test: Formula) -> str:
    """With both ends of a range in one comparison."""
    if is_operation(test, "or"):
        return " or ".join(map(test_text, test.operands))
    texts: list[str] = []
    before = None
    for each in test.operands if is_operation(test, "and") else (test,):
        text = f"({test_text(each)})" if is_operation(each, "or") else format_formula(each)
        if (
            is_operation(before, ">", ">=")
            and is_operation(each, "<", "<=")
            and before.operands[0] == each.operands[0]
            and isinstance(before.operands[1], Constant)
        ):
            text = f"{format_formula(before.operands[1])} {before.operator.replace('>', '<')} {text}"
            texts.pop()
        texts.append(text)
        before = each
    return " and ".join(texts)
