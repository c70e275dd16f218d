"""A policy as the text of a rule file."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from itertools import chain, groupby, repeat
from typing import assert_never

from rulec.dsl.dnf import to_dnf
from rulec.dsl.formatting import (
    LANGUAGE_VERSION,
    NOTATION,
    Inline,
    format_answer,
    format_column,
    format_condition,
    format_formula,
    format_label,
    format_name,
    format_path,
)
from rulec.ir.conditions import Precondition
from rulec.ir.formulas import without_midnights
from rulec.ir.policy import Example, Policy, ValueList
from rulec.ir.rules import OTHERWISE, Branch, Outcome
from rulec.ir.schema import Input, Label, Value, fraction_of
from rulec.ir.steps import Collect, Decision, Factor, Let, Listing, Part, Requirement, Score, Step, Use
from rulec.ir.syntax import HEAD, And, Expression, Group, Leaf, Not, Note, Or, StatementKey, Written, leaves

WIDTH = 100
INDENT = "    "
# A stretch up to and including the next comma that is outside quotes and backticks.
_LIST_ITEM = re.compile(r'(?:"(?:[^"\\]|\\.)*+"|`[^`]*+`|[^,"`])++,?')
# Stands for a line break inside a list with comments, until its depth is known. No text can hold half a character.
_BREAK = "\ud800"


def _percentage(value: Value) -> str:
    """A plain number where the percentage would not read back as the same."""
    digits = f"{Decimal(repr(value)).scaleb(2):f}"
    return f"{digits}%" if fraction_of(float(digits)) == value else format_label(value)


_PERCENT = replace(NOTATION, value=_percentage)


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
        return (
            " "
            + ", ".join(note.digits or format_label(value) for value, note in pairs)
            + (f" {after}" if after else "")
        )
    text, is_ended = "", True
    for at, (value, note) in enumerate(pairs, 1):
        text += "".join(f"{_BREAK}{INDENT}#{comment}" for comment in note.above)
        text += _BREAK + INDENT if is_ended or note.new_line or note.above else " "
        text += (note.digits or format_label(value)) + ("," if at < len(pairs) else "")
        text += f"  #{note.beside}" if (is_ended := note.beside is not None) else ""
    return text + _BREAK + after if after else text


def _bracketed_list(values: Sequence[Value], notes: Sequence[Note]) -> str:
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

    def __init__(self, precondition: Precondition, name: str, part: Written, inline: Inline) -> None:
        self._inline, written = inline, part.expressions.get(name)
        self.notes: list[Note] = []
        # An expression left over from before a change to the rule must never reach the file.
        if written is not None and to_dnf(written)[0] == precondition:
            self._terms = [list(map(self._expression, _operands(term, And))) for term in _operands(written, Or)]
            self.notes = [note for leaf in leaves(written) for note in leaf.notes]
        else:
            self._terms = [
                [
                    format_condition(each, inline, _PERCENT if each.column in part.percentages else NOTATION)
                    for each in term
                ]
                for term in precondition
            ]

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
                yield from (wrapped(f"{margin}{INDENT if several else ''}and {condition}") for condition in rest)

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
                value_list=lambda _: _bracketed_list(condition.values, leaf.notes),
            )
        return format_condition(condition, self._inline, notation, is_bare=leaf.is_bare)


def _operands(expression: Expression, kind: type[And] | type[Or]) -> tuple[Expression, ...]:
    return expression.operands if isinstance(expression, kind) else (expression,)


def print_rules(model: Policy, version: int = LANGUAGE_VERSION) -> str:
    """The file's text, with the author's comments and grouping where the model has them."""
    # Up to version 2, a bare date beside a timestamp is its midnight, lists are open and percentages are points.
    inline = {name: each if version >= 3 else without_midnights(each) for name, each in model.spellings.items()}
    body = [*_parts(model, inline), *(_test(each, inline) for each in model.tests)]
    paragraphs = [*_header(model, version), *body, commented(model.written.comments.get(("end",), ()))]
    return "\n".join(filter(None, paragraphs))


def format_results(branch: Branch) -> str:
    """What follows `then`, without the facts."""
    if branch.outcome and len(branch.results) == 1 and not format_formula(branch.results[0]).endswith("%"):
        return format_label(branch.outcome.label)
    return ", ".join(map(format_formula, branch.results))


def format_answer_of(policy: Policy, branch: Branch) -> str:
    """All that a row gets from it: in a ranking list, the probability too."""
    risk = policy.risk(branch.outcome)
    return format_results(branch) + _because(branch) + ("" if risk is None else f" at probability {risk:.15g}")


def _because(branch: Branch) -> str:
    return f" because {format_label(branch.because)}" if branch.because else ""


def _header(model: Policy, version: int) -> Iterator[str]:
    header, written = model.header, model.written
    named = partial(format_column, inline=written.references)

    def line(key: StatementKey, text: str, values: tuple[Label | Value, ...] = (), after: str = "") -> str:
        notes = written.notes.get(key, ())[: len(values)]
        text += value_list(values, notes, after) if values else ""
        return commented(written.comments.get(key, ()), "", notes) + wrapped(text)

    yield line(("rulec",), f"rulec {version}")
    if target := header.target:
        domain = "one of" if target.classes else "number"
        yield line(("predict",), f"predict {named(target.name)}: {domain}", target.classes)
    inputs, settings = [], [line(("missing",), "missing", header.missing)] if header.missing else []
    for each in (each for each in header.inputs if not each.inherited):
        name, domain = named(each.name), "one of" if each.values and each.type != "ordered" else each.type
        other = "or other" if domain == "one of" and not each.closed and version >= 3 else ""
        domain = f"exact {domain}" if each.exact else domain
        inputs.append(line(("input", each.name), f"input {name}: {domain}", each.values, other))
        settings += [line(("missing", each.name), "missing", each.missing, f"in {name}")] if each.missing else []
    yield "".join(inputs)
    if header.percent_as_points and version >= 3:
        settings.append(line(("percent",), "percent as points"))
    for cost in header.costs:
        amount, actual, predicted = map(format_label, (cost.amount, cost.actual, cost.predicted))
        text = f"cost {amount} if {actual} is taken for {predicted}"
        settings.append(line(("cost", cost.actual, cost.predicted), text))
    if model.ranks is not None:
        settings.append(line(("rank",), f"rank {format_label(model.ranks)}"))
    if header.value is not None:
        settings.append(line(("value",), f"value {named(header.value)}"))
    for trend in header.monotone:
        settings.append(line(("monotone", trend.column), f"monotone {named(trend.column)} {trend.direction}"))
    yield "".join(settings)


def _parts(policy: Policy, inline: Inline) -> Iterator[str]:
    """A paragraph for each list of rules, and for each run of other statements of one kind."""
    for kind, run in groupby(policy.parts, type):
        texts = [_format_part(part, inline) for part in run]
        yield from ["".join(texts)] if kind in (ValueList, Let, Use, Requirement) else texts


def _format_part(part: Step | ValueList, inline: Inline) -> str:
    name = format_name(part.name) if isinstance(part, Requirement) else format_column(part.name, inline)
    match part:
        case ValueList():
            return _head(part, f"list {name} = {_bracketed_list(part.values, part.written.notes.get(HEAD, ()))}")
        case Let():
            return _head(part, f"{'output' if part.is_output else 'let'} {name} = {format_formula(part.formula)}")
        case Use():
            return _head(part, format_use(part))
        case Requirement():
            test = TestText(part.precondition, part.name, part.written, inline)
            text = test.on_one_line(f"require {name}: ") or f"require {name}:\n" + "".join(test.lines(INDENT, ""))
            return commented(part.written.comments.get(HEAD, ()), "", test.notes) + text
        case Decision() if not part.named:
            return "\n".join(_spread(part.branches, part.written, inline))
        case Decision() | Collect():
            return _head(part, f"{format_heading(part)}:") + _compact(part, inline, INDENT)
        case Score():
            factors = (
                _head(each, f"{format_factor(each)}:", INDENT) + _compact(each, inline, INDENT * 2)
                for each in part.factors
            )
            bands = _bands(part)
            return _head(part, f"score {name} {format_start(part)}{'' if bands else ':'}") + bands + "".join(factors)
        case _:
            assert_never(part)


def format_heading(listing: Decision | Collect) -> str:
    """Without its colon."""
    named: Sequence[Input | Collect] = listing.outputs if isinstance(listing, Decision) else listing.fields or [listing]
    names = ", ".join(format_path(each.path) or format_name(each.name) for each in named)
    if isinstance(listing, Decision):
        return f"decide {names}"
    return f"collect {names}" if listing.kind == "labels" else f"collect {listing.kind} {names}"


def format_use(use: Use) -> str:
    paths = {each.name: format_path(each.path) for each in use.model.header.inputs}
    given = ", ".join(f"{paths[name] or format_name(name)} = {format_formula(each)}" for name, each in use.given)
    return f"use {format_label(use.file)} as {format_name(use.name)}" + (f" with {given}" if given else "")


def _bands(score: Score) -> str:
    if score.average is None:
        return ""
    bands = ", ".join(f"{format_label(start)}: {rows}" for start, rows in score.bands)
    return wrapped(f"{INDENT}[average {format_label(score.average)}, bands {{{bands}}}]:")


def format_factor(factor: Factor) -> str:
    average = "" if factor.average is None else f" [average {format_label(factor.average)}]"
    return f"{'keep ' if factor.keep else ''}factor {format_label(factor.name)}{average}"


def format_start(score: Score) -> str:
    """Its base and its odds."""
    if not (odds := score.odds):
        return f"from {format_label(score.base)}"
    ratio, of, at, step = map(format_label, (odds.ratio, odds.of, odds.at, odds.doubled_by))
    return f"from {format_label(score.base)} [odds {ratio} of {of} at {at}, doubled by {step}]"


def _head(part: Part, text: str, margin: str = "") -> str:
    written = part.written
    return commented(written.comments.get(HEAD, ()), margin, written.notes.get(HEAD, ())) + wrapped(margin + text)


def _spread(branches: tuple[Branch, ...], written: Written, inline: Inline) -> Iterator[str]:
    """A list at the top of a file: a paragraph for each rule."""
    for branch in branches:
        if not branch.precondition:
            yield commented(written.comments.get((OTHERWISE,), ())) + _answer_lines("", "otherwise", branch)
            continue
        test = TestText(branch.precondition, branch.name, written, inline)
        comments = commented(written.comments.get(("rule", branch.name), ()), "", test.notes)
        heading = f"{'keep ' if branch.keep else ''}rule {format_name(branch.name)}:\n"
        yield comments + heading + "".join(test.lines(INDENT)) + _answer_lines(INDENT, "then", branch)


def _compact(listing: Listing, inline: Inline, margin: str) -> str:
    """A list under a heading: a line for each rule that fits on one, and no name where it would get the same."""
    written, text = listing.written, ""
    # A rule with no name gets the first that is free, so the names r1, r2, ... can go as long as they are in order.
    free = 1
    for branch in listing.branches:
        if not branch.precondition:
            text += commented(written.comments.get((OTHERWISE,), ()), margin)
            return text + wrapped(f"{margin}otherwise {_outcome(branch)}")
        is_numbered = branch.name == f"r{free}"
        free += is_numbered
        heading = ("keep " if branch.keep else "") + ("" if is_numbered else f"rule {format_name(branch.name)}: ")
        test, then = TestText(branch.precondition, branch.name, written, inline), _outcome(branch)
        text += commented(written.comments.get(("rule", branch.name), ()), margin, test.notes)
        if line := test.on_one_line(f"{margin}{heading}if ", f" then {then}"):
            text += line
        elif is_numbered:
            text += "".join(test.lines(margin, f"{heading}if ")) + wrapped(f"{margin}then {then}")
        else:
            inner = margin + INDENT
            text += f"{margin}{heading.rstrip()}\n{''.join(test.lines(inner))}{wrapped(f'{inner}then {then}')}"
    return text


def _test(test: Example, inline: Inline) -> str:
    notes = iter(test.written.notes.get(HEAD, ()))
    text = commented(test.written.comments.get(HEAD, ())) + f"test {format_name(test.name)}:\n"
    for keyword, pairs in (("given", test.given), ("expect", test.expected)):
        values = [next(notes, Note()).digits or format_answer(value) for _, value in pairs]
        cells = [f"{format_column(name, inline)} = {value}" for (name, _), value in zip(pairs, values, strict=True)]
        text += wrapped(f"{INDENT}{keyword} {', '.join(cells)}") if cells else ""
    return text


def _answer_lines(margin: str, keyword: str, branch: Branch) -> str:
    """Facts with a probability are long, and read better whole on the next line than broken on this one."""
    line = f"{margin}{keyword} {_outcome(branch)}"
    if len(line) <= WIDTH or not branch.outcome or branch.outcome.probability is None:
        return wrapped(line)
    return wrapped(f"{margin}{keyword} {format_results(branch)}") + wrapped(
        INDENT + format_facts(branch.outcome).lstrip()
    )


def _outcome(branch: Branch) -> str:
    return format_results(branch) + _because(branch) + format_facts_of(branch)


def format_facts_of(branch: Branch) -> str:
    if branch.rows is not None:
        return f"  [rows {branch.rows}]"
    return format_facts(branch.outcome) if branch.outcome else ""


def format_facts(outcome: Outcome) -> str:
    facts = []
    for name in ("accuracy", "probability", "share", "rmse", "rows", "counts"):
        if isinstance(fact := getattr(outcome, name), tuple):
            facts.append(f"{name} {{{', '.join(': '.join(map(format_label, pair)) for pair in fact)}}}")
        elif fact is not None:
            facts.append(f"{name} {format_label(fact)}")
    return f"  [{', '.join(facts)}]" if facts else ""
