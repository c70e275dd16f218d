"""A rule file as sheets: a table for each list, and its other statements as they are, in the file's order."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, time
from typing import assert_never

from rulec.dsl.formatting import Inline, format_formula, format_label, format_name, format_path
from rulec.dsl.parser import parse_rules, parse_statements
from rulec.dsl.printer import format_facts_of, print_rules
from rulec.dsl.statements import CollectLine, DecideLine, FactorLine, RuleLine
from rulec.dsl.using import opener_of
from rulec.errors import RulecError
from rulec.ir.conditions import Bound, Condition, Interval, Membership, Presence, Term
from rulec.ir.formulas import Formula, Operation, Reference, is_between_values, names_in
from rulec.ir.models import AnyModel
from rulec.ir.policy import Policy
from rulec.ir.rules import OTHERWISE, Branch, key_of
from rulec.ir.steps import Collect, Decision, Factor, Listing
from rulec.ir.syntax import Leaf, leaves
from rulec.tables.cells import SPECIAL_WORDS
from rulec.tables.expressions import as_operand
from rulec.tables.sheets import Line, Sheets, sheet_title

_DEFINITIONS = Line(("definition", "comment"), "header")
# A longer statement goes on in the next row.
_MOST_LINES = 20


def tabulated(model: AnyModel) -> Sheets:
    if not isinstance(model, Policy):
        raise RulecError(f"A {model.kind} model has no rules to put in a table. Make some with: rulec rules MODEL")
    text = print_rules(model)
    if any(each.percentages for each in model.all_written):
        # Only the text says which of its learned thresholds are percentages.
        model = parse_rules(text, opener=opener_of(model))
    listings = iter(model.listings.values())
    sheets: Sheets = {}
    pending: list[Line] = []
    done = rules_left = 0
    for statement in parse_statements(text)[0]:
        start, end = statement.span[0], text.index("\n", statement.span[1])
        source, comment, done = text[start:end], _comment(re.findall("#(.*)", text[done:start])), end
        is_rule = isinstance(statement, RuleLine)
        if rules_left:
            rules_left -= 1
        elif is_rule or isinstance(statement, DecideLine | CollectLine | FactorLine):
            if pending and not sheets:
                sheets["definitions"], pending = [_DEFINITIONS, *pending], []
            listing, lines = next(listings), [_DEFINITIONS, *pending, Line(())] if pending else []
            if not is_rule:
                is_kind = isinstance(listing, Collect) and listing.kind != "labels"
                title = (
                    source.removesuffix(":") if isinstance(listing, Factor) else " ".join(source.split()[: 1 + is_kind])
                )
                lines.append(Line((title, comment), "title"))
            sheets[sheet_title(listing.name, sheets)] = [*lines, *_table(model, listing)]
            pending, rules_left = [], len(listing.branches) - is_rule
        else:
            parts = source.split("\n")
            for at in range(0, len(parts), _MOST_LINES):
                pending.append(Line(("\n".join(parts[at : at + _MOST_LINES]), "" if at else comment)))
    if last := _comment(re.findall("#(.*)", text[done:])):
        pending.append(Line(("", last)))
    if pending:
        sheets[sheet_title("tests" if model.tests else "end", sheets)] = [_DEFINITIONS, *pending]
    return sheets


def _comment(lines: Sequence[str]) -> str:
    return "\n".join(line.removeprefix(" ") for line in lines)


def _table(model: Policy, listing: Listing) -> Iterator[Line]:
    branches, written, inline = listing.branches, listing.written, model.spellings
    outputs = _outputs(model, listing)
    rows: list[dict[tuple[str, int], str]] = []
    for branch in branches:
        spelled = leaves(written.expressions[branch.name]) if branch.name in written.expressions else []
        notes = {
            "keep": ("yes" if branch.keep else ""),
            "because": format_label(branch.because) if branch.because else "",
            "facts": format_facts_of(branch).strip(" []"),
            "comment": _comment(written.comments.get(key_of(branch.name), ())),
        }
        for term in branch.precondition or ((),):
            name = format_name(branch.name) if term else OTHERWISE
            results = {(f"then {each}", 0): text for each, text in zip(outputs, _results(branch), strict=True)}
            rows.append({("rule", 0): name, **_tests(term, inline, spelled), **results})
            rows[-1] |= {(key, 0): note for key, note in notes.items() if note}
            notes = {}
    used = dict.fromkeys(key for row in rows for key in row) | {("comment", 0): None}
    order = ("rule", "if", "then", "because", "keep", "facts", "comment")
    columns = sorted(used, key=lambda key: order.index(key[0].split()[0]))
    yield Line([heading for heading, _ in columns], "header")
    yield from (Line([row.get(key, "-" if key[0].startswith("if ") else "") for key in columns]) for row in rows)


def _outputs(model: Policy, listing: Listing) -> list[str]:
    if isinstance(listing, Factor):
        return ["points"]
    names = listing.names if isinstance(listing, Decision) else [each.name for each in listing.fields] or [listing.name]
    if isinstance(listing, Decision) and not listing.named:
        names = [model.header.output_name]
    return [format_path(model.paths.get(name, ())) or format_name(name) for name in names]


def _results(branch: Branch) -> list[str]:
    return ["null" if each is None else _operand(each) for each in branch.results]


def _operand(formula: Formula) -> str:
    text = format_formula(formula)
    if isinstance(formula, Operation) and not names_in(formula) and "(" not in text:
        return f"({text})"
    return f"`{text}`" if text.lower() in SPECIAL_WORDS and isinstance(formula, Reference) else text


def _tests(term: Term, inline: Inline, spelled: Sequence[Leaf]) -> dict[tuple[str, int], str]:
    """By heading. Where a rule tests one value twice, the table has that column twice."""
    cells, seen = {}, Counter[str]()
    for condition in _with_ranges(term):
        alike = [each for each in spelled if each.condition.column == condition.column]
        subject, text = _cell(condition, inline, alike)
        cells[f"if {subject}", seen[subject]] = text
        seen[subject] += 1
    return cells


def _with_ranges(term: Term) -> list[Condition]:
    """A lower and an upper bound on one number or date go in one cell."""
    conditions: list[Condition] = []
    halves: dict[str, tuple[int, Interval]] = {}
    for each in term:
        if isinstance(each, Interval) and each.size == 1 and not isinstance(each.values[0], str):
            at, other = halves.pop(each.column, (0, each))
            low, high = each.low or other.low, each.high or other.high
            if low and high and low.value < high.value:  # type: ignore[operator]
                conditions[at] = Interval(column=each.column, low=low, high=high)
                continue
            halves[each.column] = len(conditions), each
        conditions.append(each)
    return conditions


def _end(bound: Bound, spelled: Sequence[Leaf], *, is_low: bool) -> str:
    """As its author typed it: a percentage, or a whole day where this end is at the day's edge."""
    value = bound.value
    if isinstance(value, datetime) and (value.time() == time()) != (bound.inclusive == is_low):
        return format_label(value)
    notes = (pair for leaf in spelled for pair in zip(leaf.condition.values, leaf.notes, strict=False))
    return next((note.digits for own, note in notes if own == value and note.digits), format_label(value))


def _cell(condition: Condition, inline: Inline, spelled: Sequence[Leaf]) -> tuple[str, str]:
    """What is tested, and the test. `spelled` are the rule's tests of that column, as they were typed."""
    formula = inline.get(condition.column, Reference(condition.column))
    is_plain = isinstance(condition, Membership) and len(condition.values) == 1 and not condition.or_missing
    if is_between_values(formula) and isinstance(condition, Membership) and is_plain:
        left, right = formula.operands
        text = f"{formula.operator} {as_operand(_operand(right))}"
        if formula.operator == "=":
            text = _operand(right) if isinstance(right, Reference) else f"({_operand(right)})"
        return format_formula(left), text if (True in condition.values) != condition.negated else f"not({text})"
    match condition:
        case Presence():
            return format_formula(formula), "null" if condition.missing else "not(null)"
        case Membership():
            lists = (each for each in spelled if isinstance(each.condition, Membership))
            leaf = next((each for each in lists if each.condition.values == condition.values), None)
            values = list(map(format_label, condition.values))
            if leaf and leaf.notes:
                values = [note.digits or text for note, text in zip(leaf.notes, values, strict=True)]
            text = _operand(Reference(leaf.list_name)) if leaf and leaf.list_name else ", ".join(values)
            text = f"not({text})" if condition.negated else text
        case Interval(low=low, high=high):
            values = [_end(end, spelled, is_low=is_low) for end, is_low in ((low, True), (high, False)) if end]
            if low and high:
                text = f"{'(['[low.inclusive]}{values[0]}..{values[1]}{')]'[high.inclusive]}"
            else:
                equal = "=" if any(end.inclusive for end in (low, high) if end) else ""
                text = f"{'>' if low else '<'}{equal} {values[0]}"
        case _:
            assert_never(condition)
    return format_formula(formula), text + (", null" if condition.or_missing else "")
