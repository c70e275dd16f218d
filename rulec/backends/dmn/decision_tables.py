"""A list of rules as a decision table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from rulec.backends.dmn.feel import TYPES, Feel, unary_tests
from rulec.backends.dmn.marks import RULE_NAMES
from rulec.backends.source_text import comment_text
from rulec.backends.xml_text import element
from rulec.ir.conditions import Condition, Interval, Term
from rulec.ir.formulas import Constant
from rulec.ir.rules import OTHERWISE, Branch, key_of
from rulec.ir.steps import Collect, Listing
from rulec.ir.syntax import StatementKey, Written


class _Column(NamedTuple):
    expression: str
    type: str
    # A rule may test one value twice.
    repeat: int = 0


_Cells = dict[_Column, str]


def description(written: Written, key: StatementKey) -> list[Element]:
    lines = [comment_text(each).strip() for each in written.comments.get(key, ())]
    return [element("description", text="\n".join(lines))] if any(lines) else []


def text_in(tag: str, text: str, **attributes: str | None) -> Element:
    return element(tag, element("text", text=text), text=None, **attributes)


def decision_table(feel: Feel, listing: Listing, outputs: Sequence[Element]) -> Element:
    rows = list(_collected(feel, listing) if isinstance(listing, Collect) else _first_hit(feel, listing))
    columns = list(dict.fromkeys(column for _, cells in rows for column in cells)) or [_Column("true", "boolean")]
    kind = listing.kind if isinstance(listing, Collect) else None
    rules = (
        element(
            "rule",
            *description(listing.written, key_of(branch.name)),
            *(text_in("inputEntry", cells.get(column, "-")) for column in columns),
            *(text_in("outputEntry", each) for each in _results(feel, branch, kind)),
            text_in("annotationEntry", comment_text(branch.name)),
        )
        for branch, cells in rows
    )
    inputs = (element("input", text_in("inputExpression", each.expression, typeRef=each.type)) for each in columns)
    # Engines differ on whether COUNT counts equal results twice, so a count is a sum of ones.
    aggregation = {"sum": "SUM", "count": "SUM", "min": "MIN", "max": "MAX"}.get(kind or "")
    policy = "COLLECT" if aggregation else "RULE ORDER" if kind else "FIRST"
    names = element("annotation", name=RULE_NAMES)
    return element("decisionTable", *inputs, *outputs, names, *rules, hitPolicy=policy, aggregation=aggregation)


def _results(feel: Feel, branch: Branch, kind: str | None) -> list[str]:
    return ["1"] if kind == "count" and branch.precondition else list(map(feel.formula, branch.results))


def _first_hit(feel: Feel, listing: Listing) -> Iterator[tuple[Branch, _Cells]]:
    """A row for each alternative of each rule."""
    return ((branch, _cells(feel, term)) for branch in listing.branches for term in branch.precondition or [()])


def _collected(feel: Feel, listing: Collect) -> Iterator[tuple[Branch, _Cells]]:
    """A rule must count once, so its alternatives share a row, and a column that tests for any of them."""

    def any_of(branches: Sequence[Branch]) -> _Column:
        return _Column(feel.precondition(tuple(term for each in branches for term in each.precondition)), "boolean", -1)

    earlier: dict[object, list[Branch]] = {}
    for branch in listing.rules:
        first, *others = branch.precondition
        cells = {any_of([branch])._replace(repeat=0): "true"} if others else _cells(feel, first)
        if listing.kind == "labels":
            same = earlier.setdefault(branch.results, [])
            cells |= {any_of(same): "not(true)"} if same else {}
            same.append(branch)
        yield branch, cells
    default = listing.default or (Branch(OTHERWISE, (), (Constant(0.0),)) if listing.kind == "count" else None)
    if default:
        yield default, {any_of(listing.rules): "not(true)"} if listing.default and listing.rules else {}


def _cells(feel: Feel, term: Term) -> _Cells:
    cells, seen = _Cells(), Counter[str]()
    for condition in _with_ranges(list(map(feel.unordered, term))):
        expression, kind = feel.formula(feel.column(condition.column)), feel.columns[condition.column].type
        cells[_Column(expression, TYPES[kind], seen[expression])] = unary_tests(condition)
        seen[expression] += 1
    return cells


def _with_ranges(conditions: Sequence[Condition]) -> list[Condition]:
    """With a lower and an upper bound of one column as one range."""
    joined: list[Condition] = []
    for each in conditions:
        for at, other in enumerate(joined):
            if (
                isinstance(each, Interval)
                and isinstance(other, Interval)
                and (each.column, each.or_missing) == (other.column, other.or_missing)
            ):
                lows, highs = list(filter(None, (each.low, other.low))), list(filter(None, (each.high, other.high)))
                if len(lows) == len(highs) == 1 and _is_below(lows[0].value, highs[0].value):
                    joined[at] = each.model_copy(update={"low": lows[0], "high": highs[0]})
                    break
        else:
            joined.append(each)
    return joined


def _is_below(low: Any, high: Any) -> bool:
    return bool(low < high)
