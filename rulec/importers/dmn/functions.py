"""The built-in functions of FEEL that rules can hold with the same meaning."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import partial, reduce
from typing import NamedTuple

from rulec.errors import quoted
from rulec.importers.dmn.draft import Draft
from rulec.importers.dmn.logic import NULL, TRUE, all_of, any_of, applied, choice, negation, or_else, ordered
from rulec.importers.dmn.operators import alike, compared, members, towards_zero
from rulec.importers.dmn.values import Items, Temporal, Term, refusal
from rulec.ir.formulas import Constant, Formula, Operator, Reference, names_in
from rulec.ir.schema import ColumnType
from rulec.limits import MAX_DECIMALS

_DURATION = re.compile(r"(-)?P(?=.)(?:(\d{1,6})D)?(?:T(?=.)(?:(\d{1,6})H)?(?:(\d{1,6})M)?(?:(\d{1,9})S)?)?", re.ASCII)
_ZERO, _MIDNIGHT = Constant(0.0), Temporal("midnight", NULL)


class BuiltIn(NamedTuple):
    # Those after the first `required` may be left out.
    parameters: tuple[str, ...]
    call: Callable[..., Term]
    required: int | None = None


def temporal(text: str) -> Term:
    """A date, a local timestamp or a duration in days, from its text."""
    if found := _DURATION.fullmatch(text):
        days, hours, minutes, seconds = (int(each or 0) for each in found.groups()[1:])
        length = timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds) / timedelta(days=1)
        return Temporal("a duration in days", Constant(0.0 - length if found[1] else length))
    with suppress(ValueError):
        if re.fullmatch(r"\d{4}-\d\d-\d\d(T[0-2]\d:\d\d:\d\d)?", text):
            return Constant(datetime.fromisoformat(text) if "T" in text else date.fromisoformat(text))
    raise refusal(f"{quoted(text)}. It holds dates, timestamps with no zone or fraction, and durations in days")


def _parsed(wanted: ColumnType | None, draft: Draft, source: Term) -> Term:
    if isinstance(source, Constant) and isinstance(source.value, str):
        if draft.kind(value := temporal(source.value)) == wanted:
            return value
    elif wanted and draft.kind(source) in (wanted, None):
        return draft.formula(source, wanted)
    elif (wanted, draft.kind(source)) == ("date", "timestamp"):
        return Temporal("a timestamp's date", draft.formula(source))
    raise refusal("this conversion to a date, a timestamp or a duration")


def _date(draft: Draft, *parts: Term) -> Term:
    if len(parts) == 1:
        return _parsed("date", draft, *parts)
    return temporal("-".join(f"{_whole(draft, each, 'a date'):02}" for each in parts))


def _time(draft: Draft, text: Term) -> Term:
    if text != Constant("00:00:00"):
        raise refusal("a time of day")
    return _MIDNIGHT


def _timestamp(draft: Draft, source: Term, time: Term | None = None) -> Term:
    if time is None:
        return _parsed("timestamp", draft, source)
    if time != _MIDNIGHT:
        raise refusal("a time of day")
    return applied("timestamp", draft.formula(source, "date"))


def _years(draft: Draft, *ends: Term) -> Term:
    dates = (
        each.formula
        if isinstance(each, Temporal) and each.kind == "a timestamp's date"
        else draft.formula(each, "date")
        for each in ends
    )
    return Temporal("a duration in years", applied("years", *dates))


def _whole(draft: Draft, term: Term, use: str) -> int:
    match draft.possible(draft.formula(term, "number")):
        case [Constant(float() as value)] if value.is_integer():
            return int(value)
    raise refusal(f"{use} from anything but whole literals")


def _plain(name: Operator, kind: ColumnType, draft: Draft, *operands: Term) -> Formula:
    return applied(name, *(draft.formula(each, kind) for each in operands))


def _recased(name: Operator, draft: Draft, text: Term) -> Formula:
    formula = draft.formula(text, "text")
    if not all(
        each == NULL or (isinstance(each, Constant) and str(each.value).isascii()) for each in draft.possible(formula)
    ):
        raise refusal(f"`{name} case` of open text, since `{name}` changes only ASCII letters")
    return applied(name, formula)


def _rounded(rounding: Callable[[Formula, int], Formula], draft: Draft, term: Term, scale: Term = _ZERO) -> Formula:
    number = draft.formula(term, "number")
    # Most ways to round repeat their number.
    if len(names_in(rounding(Reference("n"), 0))) > 1:
        number = draft.formula(draft.shared(number, "unrounded"))
    if abs(digits := _whole(draft, scale, "a scale")) > MAX_DECIMALS:
        raise refusal(f"a scale beyond {MAX_DECIMALS} digits")
    if digits < 0:
        return applied("*", rounding(applied("/", number, 10**-digits), 0), 10**-digits)
    return rounding(number, digits)


def _by(whole: Callable[[Formula], Formula]) -> Callable[[Formula, int], Formula]:
    """From a way to round to a whole number."""
    return lambda n, digits: applied("/", whole(applied("*", n, 10**digits)), 10**digits) if digits else whole(n)


def _half_up(number: Formula, digits: int) -> Formula:
    return applied("round", number, digits)


def _unless_half(number: Formula, digits: int, at_half: Formula) -> Formula:
    nearest = _half_up(number, digits)
    is_half = applied("=", applied("abs", applied("-", nearest, number)), float(f"5e-{digits + 1}"))
    return choice(is_half, at_half, nearest)


def _half_even(number: Formula, digits: int) -> Formula:
    # Half of a half is a quarter, which rounds towards the even neighbour's half.
    return _unless_half(number, digits, applied("*", 2, _half_up(applied("/", number, 2), digits)))


def _half_down(number: Formula, digits: int) -> Formula:
    return _unless_half(number, digits, _by(towards_zero)(number, digits))


def _away(number: Formula) -> Formula:
    return choice(ordered("<", number, _ZERO), applied("floor", number), applied("ceil", number))


def _modulo(draft: Draft, *operands: Term) -> Formula:
    pairs = zip(operands, ("dividend", "divisor"), strict=True)
    dividend, divisor = (draft.formula(draft.shared(each, name), "number") for each, name in pairs)
    return applied("-", dividend, applied("*", divisor, applied("floor", applied("/", dividend, divisor))))


def _list(term: Term) -> Items:
    if not isinstance(term, Items):
        raise refusal("a function of lists on what is no list")
    return term


def _fixed(draft: Draft, term: Term, kind: ColumnType) -> list[Formula]:
    items = members(_list(term))
    if not items or any(test != TRUE for test, _ in items):
        raise refusal("this function of a list that may be empty. Let its table aggregate")
    return [draft.formula(value, kind) for _, value in items]


def _total(numbers: Sequence[Formula]) -> Formula:
    return reduce(partial(applied, "+"), numbers) if numbers else _ZERO


def _count(draft: Draft, term: Term) -> Formula:
    items = _list(term)
    return choice(items.exists, _total([choice(test, Constant(1.0), _ZERO) for test, _ in members(items)]), NULL)


def _sum(draft: Draft, term: Term) -> Formula:
    items = members(_list(term))
    total = _total([choice(test, draft.formula(value, "number"), _ZERO) for test, value in items])
    return choice(any_of(test for test, _ in items), total, NULL)


def _extreme(name: Operator, draft: Draft, term: Term) -> Formula:
    first, *rest = _fixed(draft, term, "number")
    return applied(name, first, *rest) if rest else first


def _contains(draft: Draft, term: Term, element: Term) -> Formula:
    items = _list(term)
    found = any_of(all_of([test, compared(draft, "=", element, value)]) for test, value in members(items))
    return choice(items.exists, found, NULL)


def _number(name: Operator) -> BuiltIn:
    return BuiltIn(("n" if name == "abs" else "number",), partial(_plain, name, "number"))


def _rounding(rounding: Callable[[Formula, int], Formula], required: int = 2) -> BuiltIn:
    return BuiltIn(("n", "scale"), partial(_rounded, rounding), required)


def _search(name: Operator) -> BuiltIn:
    return BuiltIn(("string", "match"), partial(_plain, name, "text"))


BUILT_INS = {
    "not": BuiltIn(("negand",), lambda draft, test: negation(draft.formula(test, "boolean"))),
    "abs": _number("abs"),
    "log": _number("log"),
    "exp": _number("exp"),
    "sqrt": BuiltIn(("number",), lambda draft, number: applied("^", draft.formula(number, "number"), 0.5)),
    "modulo": BuiltIn(("dividend", "divisor"), _modulo),
    "floor": _rounding(_by(partial(applied, "floor")), required=1),
    "ceiling": _rounding(_by(partial(applied, "ceil")), required=1),
    "decimal": _rounding(_half_even),
    "round up": _rounding(_by(_away)),
    "round down": _rounding(_by(towards_zero)),
    "round half up": _rounding(_half_up),
    "round half down": _rounding(_half_down),
    "contains": _search("contains"),
    "starts with": _search("starts with"),
    "ends with": _search("ends with"),
    "string length": BuiltIn(("string",), partial(_plain, "length", "text")),
    "upper case": BuiltIn(("string",), partial(_recased, "upper")),
    "lower case": BuiltIn(("string",), partial(_recased, "lower")),
    "min": BuiltIn(("list",), partial(_extreme, "min")),
    "max": BuiltIn(("list",), partial(_extreme, "max")),
    "sum": BuiltIn(("list",), _sum),
    "mean": BuiltIn(("list",), lambda draft, term: applied("/", _sum(draft, term), _count(draft, term))),
    "all": BuiltIn(("list",), lambda draft, term: all_of(_fixed(draft, term, "boolean"))),
    "any": BuiltIn(("list",), lambda draft, term: any_of(_fixed(draft, term, "boolean"))),
    "count": BuiltIn(("list",), _count),
    "list contains": BuiltIn(("list", "element"), _contains),
    "get or else": BuiltIn(("value", "default"), lambda draft, *sides: or_else(*alike(draft, *sides))),
    "date": BuiltIn(("year", "month", "day"), _date, required=1),
    "date and time": BuiltIn(("date", "time"), _timestamp, required=1),
    "time": BuiltIn(("from",), _time),
    "duration": BuiltIn(("from",), partial(_parsed, None)),
    "years and months duration": BuiltIn(("from", "to"), _years),
}
# Given one value, these call it `from`.
CONVERSIONS = ("date", "date and time")
# These take their items one by one too.
SPREAD = ("min", "max", "sum", "mean", "all", "any")
