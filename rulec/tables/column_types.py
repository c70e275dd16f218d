"""The type of a column that nothing declares. Most of its cells decide, so that a slip is blamed and they are not."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rulec.dsl.literals import TYPE_WORDS
from rulec.errors import RulecError
from rulec.ir.schema import NUMERAL
from rulec.tables.cells import Value, require_all_digits
from rulec.tables.expressions import expression_in, type_given
from rulec.tables.layout import CellError

# Such as 007, 2A, V58.6 and X, but not 50K.
_CODE = re.compile(r'"(?![\d.]+[KM]")([A-Z]|[A-Z]*\d[A-Z\d.-]*)"')
_PADDED = re.compile(r'"0\d+"')
_UNTYPED = ("list", "expression", "missing")


class Reading(NamedTuple):
    address: str
    value: Value


def input_type(readings: Sequence[Reading], errors: list[CellError]) -> str | None:
    """None if its cells have no literal."""
    readings = [each for each in readings if each.value.kind not in _UNTYPED]
    values = [each.value for each in readings]
    if not values:
        return None
    _require_digits([each for each in readings if not each.value.is_bound], errors)
    texts, others = ([each for each in readings if (each.value.kind == "text") == flag] for flag in (True, False))
    if not others:
        return "text"
    if any(each.is_bound for each in values):
        if _cells(texts) > _cells(others):
            return "text"
    elif (texts or any(map(_is_long, values))) and all(_may_be_text(each.value) for each in others):
        words = [each for each in texts if not _CODE.fullmatch(each.value.text)]
        if words and all(each.value.is_bare for each in texts):
            # Among numbers, a word may be a name, or stand for any value.
            are_slips = _cells(words) <= _cells(readings) - _cells(words)
            for address, value in words if are_slips else others:
                other = (others if are_slips else words)[0]
                message = (
                    f"{value.text} is {TYPE_WORDS[value.kind]}, but {other.address} tests for "
                    f"{TYPE_WORDS[other.value.kind]}. If the column holds text, put this in double quotes."
                )
                errors.append(CellError(address, message))
        return "text"
    kind = _commonest(sorted(others, key=lambda each: not each.value.is_bound))
    for address, value in others if kind == "number" else ():
        if _is_long(value) and not (value.is_bound and len(value.text.strip("-0")) <= 15):
            message = f"{value.text} has more digits than a number holds. An ID is text: list it, or use `starts with`."
            errors.append(CellError(address, message))
    return "timestamp" if kind == "date" and any(each.kind == "timestamp" for each in values) else kind


def of_one_type(
    results: Sequence[Reading], wanted: str | None, errors: list[CellError], *, may_be_ids: bool
) -> list[Reading]:
    """An output's results, less those at fault. Among codes, a whole number is a code too."""
    values = [each.value for each in results]
    require_one_currency(results, errors)
    if may_be_ids:
        _require_digits(results, errors)
    has_codes = any(
        (each.is_bare and _PADDED.fullmatch(each.text)) or (may_be_ids and _is_long(each)) for each in values
    )
    if has_codes and wanted in (None, "text") and all(each.text.isdigit() for each in values if each.kind == "number"):
        results = [
            Reading(address, Value(f'"{value.text}"', "text") if value.kind == "number" else value)
            for address, value in results
        ]
    literals = [each for each in results if each.value.kind not in _UNTYPED]
    wanted, kept = wanted or (_commonest([*_computed(results), *literals]) if literals else None), []
    for address, value in results:
        if value.kind not in (*_UNTYPED, wanted) and (value.kind, wanted) != ("timestamp", "date"):
            message = f"This column gives {TYPE_WORDS[str(wanted)]}, but {value.text} is {TYPE_WORDS[value.kind]}."
            errors.append(CellError(address, message + (" Put it in double quotes." if wanted == "text" else "")))
        else:
            kept.append(Reading(address, value))
    return kept


def require_one_currency(readings: Sequence[Reading], errors: list[CellError]) -> None:
    signs = Counter(value.currency for _, value in readings if value.currency)
    for usual, _ in signs.most_common(1):
        errors += (
            CellError(
                address, f"This is in {value.currency}, and other cells of its column are in {usual}. Convert it."
            )
            for address, value in readings
            if value.currency not in ("", usual)
        )


def result_types(results: Sequence[Reading]) -> set[str]:
    return {each.value.kind for each in (*results, *_computed(results))} - set(_UNTYPED)


def _computed(results: Sequence[Reading]) -> list[Reading]:
    """The expressions whose look tells their type, as values of that type."""
    expressions = (each for each in results if each.value.kind == "expression")
    kinds = ((address, value, type_given(expression_in(value.text))) for address, value in expressions)
    return [Reading(address, value._replace(kind=kind)) for address, value, kind in kinds if kind]


def _may_be_text(value: Value) -> bool:
    """Whether the data would spell it as the cell does, which is not so of a date or a percentage."""
    return value.kind == "boolean" or bool(NUMERAL.fullmatch(value.text))


def _is_long(value: Value) -> bool:
    """Whether it is a whole number that a float cannot tell from its neighbours."""
    return value.kind == "number" and value.text.lstrip("-").isdigit() and abs(float(value.text)) >= 2**53


def _require_digits(readings: Sequence[Reading], errors: list[CellError]) -> None:
    for address, value in readings:
        try:
            require_all_digits(value.text)
        except RulecError as error:
            errors.append(CellError(address, str(error)))


def _cells(readings: Sequence[Reading]) -> int:
    return len({each.address for each in readings})


def _commonest(readings: Sequence[Reading]) -> str:
    """The type that most cells have, or of those that tie, the first. A timestamp counts as a date."""
    kinds = dict.fromkeys((address, "date" if value.kind == "timestamp" else value.kind) for address, value in readings)
    return Counter(kind for _, kind in kinds).most_common(1)[0][0]
