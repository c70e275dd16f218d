"""FEEL's operators. Where FEEL would give null for values of the wrong types, the model is refused."""

from typing import Any, cast

from rulec.errors import RulecError, did_you_mean, quoted
from rulec.importers.dmn.draft import Draft
from rulec.importers.dmn.logic import (
    FALSE,
    NULL,
    all_of,
    any_of,
    applied,
    choice,
    equal,
    fails,
    holds,
    negation,
    or_else,
    ordered,
)
from rulec.importers.dmn.values import Item, Items, Range, Record, Temporal, Term, Untyped, described, refusal
from rulec.ir.formulas import Comparator, Constant, Formula, Operation, Operator
from rulec.ir.schema import ALWAYS_MISSING, CONTINUOUS, ColumnType
from rulec.limits import MAX_DECIMALS

_PARTS: dict[str, Operator] = {"year": "year", "month": "month", "weekday": "weekday", "hour": "hour"}
_SCALES = [Constant(float(10**digits)) for digits in range(MAX_DECIMALS + 1)]


def alike(draft: Draft, left: Term, right: Term, usual: ColumnType | None = None) -> tuple[Formula, Formula]:
    """`usual` is their type if neither tells one."""
    kind = draft.kind(left) or draft.kind(right) or usual
    return draft.formula(left, kind), draft.formula(right, kind)


def compared(draft: Draft, sign: str, left: Term, right: Term) -> Formula:
    if isinstance(left, Items) and right == NULL and sign in ("=", "!="):
        exists = or_else(left.exists, FALSE)
        return negation(exists) if sign == "=" else exists
    if isinstance(left, Temporal) or isinstance(right, Temporal):
        first, second = _temporal_sides(draft, left, right)
    else:
        first, second = alike(draft, left, right, None if sign in ("=", "!=") else "number")
    if sign not in ("=", "!="):
        if (draft.kind(first) or draft.kind(second) or "number") not in CONTINUOUS:
            raise refusal(f"`{sign}` between texts or between booleans")
        return ordered(cast(Comparator, sign), first, second)
    match [each.value for each in (first, second) if isinstance(each, Constant)]:
        case [str(text)] if NULL not in (first, second) and (text != text.strip(" ") or text in ALWAYS_MISSING):
            raise refusal(f"a test for {quoted(text)}: rulec trims text, and reads a blank or ? as missing")
    return equal(first, second) if sign == "=" else negation(equal(first, second))


def _temporal_sides(draft: Draft, left: Term, right: Term) -> tuple[Formula, Formula]:
    match left, right:
        case Temporal("a duration in days", first), Temporal("a duration in days", second):
            return first, second
        case Temporal("a timestamp's date", first), other:
            second = draft.formula(other, "date")
            return (applied("day", first), second)
        case other, Temporal("a timestamp's date", second):
            return draft.formula(other, "date"), applied("day", second)
    raise refusal(f"this comparison of {described(left if isinstance(left, Temporal) else right)}")


def passes(draft: Draft, subject: Term, test: Term) -> Formula:
    """`subject in test`."""
    if isinstance(test, Range):
        if any(end == NULL and sign not in ("=", "!=") for sign, end in test.bounds):
            raise refusal("a range that ends at null")
        return all_of(compared(draft, sign, subject, end) for sign, end in test.bounds)
    if not isinstance(test, Items):
        return compared(draft, "=", subject, test)
    if any(isinstance(each.value, Items) for each in test.items):
        raise refusal("a list of lists")
    return any_of(all_of([is_listed, passes(draft, subject, value)]) for is_listed, value in members(test))


def members(items: Items) -> list[tuple[Formula, Term]]:
    """Each value, after a test of whether it is in the list. That test is never null."""
    found = [(each.test, each.value) for each in items.items]
    if items.default is not None:
        found.append((all_of(fails(each.test) for each in items.items), items.default))
    return [(or_else(test, FALSE), value) for test, value in found]


def calculated(draft: Draft, sign: str, left: Term, right: Term) -> Term:
    match sign, left, right:
        case "/", Temporal("a duration in days", first), Temporal("a duration in days", second):
            return first if second == Constant(1.0) else applied("/", first, second)
    first, second = alike(draft, left, right, "number")
    kind = draft.kind(first) or draft.kind(second)
    if (sign, kind) == ("+", "text"):
        return applied("&", first, second)
    if sign == "-" and kind in ("date", "timestamp"):
        return Temporal("a duration in days", applied("days", first, second))
    if sign == "/" and (rounded := _as_round(first, second)):
        return rounded
    name: Any = "^" if sign == "**" else sign
    return applied(name, draft.formula(first, "number"), draft.formula(second, "number"))


def _as_round(dividend: Formula, divisor: Formula) -> Formula | None:
    """Before DMN 1.4 it has to be written out: `(if n < 0 then -1 else 1) * floor(abs(n) * 100 + 0.5) / 100`."""
    match dividend:
        case Operation("*", (Operation("if", (Operation("<", (number, _)), _, _)), _)) if divisor in _SCALES:
            sign = choice(ordered("<", number, Constant(0.0)), Constant(-1.0), Constant(1.0))
            whole = applied("floor", applied("+", applied("*", applied("abs", number), divisor), 0.5))
            return applied("round", number, _SCALES.index(divisor)) if dividend == applied("*", sign, whole) else None
    return None


def negative(number: Formula) -> Formula:
    if isinstance(number, Constant) and isinstance(number.value, float):
        return Constant(0.0 - number.value)
    return applied("negate", number)


def towards_zero(number: Formula) -> Formula:
    return choice(ordered("<", number, Constant(0.0)), applied("ceil", number), applied("floor", number))


def field_of(draft: Draft, term: Term, name: str) -> Term:
    match term, name:
        case Record(fields), _:
            if name not in fields:
                raise RulecError(f"This structure has no field {quoted(name)}.{did_you_mean(name, fields)}")
            return fields[name]
        case Untyped(path), _ if draft.kind(term) is None:
            return Untyped((*path, name))
        case Temporal("a duration in years", years), "years":
            return years
        case Temporal("a duration in days", days), "days":
            return towards_zero(days)
    formula, kind = draft.formula(term), draft.kind(term)
    if formula == NULL:
        return NULL
    if name in _PARTS and (kind == "timestamp" or (kind == "date" and name != "hour")):
        return applied(_PARTS[name], formula)
    raise refusal(f"the property {quoted(name)}")


def chosen(draft: Draft, test: Formula, first: Term, second: Term) -> Term:
    """`if test then first else second`. A null structure has null fields."""
    draft.spend()
    if isinstance(first, Record) or isinstance(second, Record):
        shapes = [each.fields for each in (first, second) if isinstance(each, Record)]
        if shapes[0].keys() != shapes[-1].keys() or (len(shapes) == 1 and NULL not in (first, second)):
            raise refusal("a choice between values of different shapes")
        pairs = {name: [field_of(draft, each, name) for each in (first, second)] for name in shapes[0]}
        return Record({name: chosen(draft, test, *pair) for name, pair in pairs.items()})
    if isinstance(first, Items) and isinstance(second, Items):
        sides = ((test, first), (fails(test), second))
        items = tuple(Item(holds(all_of([side, own])), value) for side, each in sides for own, value in members(each))
        for item in items:
            draft.spend(item.test)
        return Items(items, exists=choice(test, first.exists, second.exists))
    return choice(test, *alike(draft, first, second))
