"""The strict meaning of one cell. Generated Python and SQL give a cell the same meaning.

A typed value is first spelled as text, which loses nothing, so each type has one reader. Readers take trimmed text,
and return None for what they cannot read.
"""

import math
import re
import sys
from collections.abc import Callable, Collection, Container, Iterable, Mapping
from datetime import date
from decimal import Decimal
from numbers import Number

from rulec.ir.schema import (
    DAY_SECONDS,
    NUMERAL,
    USUAL_MARKERS,
    ColumnType,
    Input,
    Value,
    as_number,
    as_value,
    missing_markers,
)

NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?=\Z|[T ](?:[01]?\d|2[0-3]):[0-5]\d[0-9:.+ ZUTCAPM-]*\Z)", re.ASCII)
# What follows the date. A fraction is dropped.
_ISO_TIME = re.compile(
    r"(?:[T ]([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.\d+)?)? ?(?:Z|UTC|[+-][01]\d(?::?[0-5]\d)?)?)?", re.ASCII
)
# Also in the local spellings of a time.
_OFFSET = re.compile(
    r":\d\d(?:[.,]\d+)? ?(?:[ap]\.?m\.? ?)?(z|utc|gmt)? ?(?:([+-])([01]?\d)(?::?(\d\d))?(?: utc)?)?\Z",
    re.ASCII | re.IGNORECASE,
)
_BOOLEANS = {"false": False, "true": True, "0": False, "1": True}
# How a code such as the postcode 01234 starts, and a quantity does not.
LEADING_ZERO = "^0[0-9]"


class TypedBoolean(str):
    """The text of a bool, which counts as 1 or 0 in a number column where the mere word does not."""


class Unreadable(str):
    """What stands for a cell that no type reads, not even text: a list, or a spreadsheet's error."""


class StoredNumber(str):
    """The text of a number that a workbook holds as one, which is therefore in no local spelling."""


def text_of(value: object) -> str:
    """Any value as text, blank where it is null."""
    if isinstance(value, str):
        return value if isinstance(value, Unreadable | StoredNumber) else str.__str__(value)
    if value is None:
        return ""
    # Only a process that has imported NumPy can hold its scalars, and deciding one row must not import it.
    if (numpy := sys.modules.get("numpy")) and isinstance(value, (numpy.bool_, numpy.floating)):
        value = bool(value) if isinstance(value, numpy.bool_) else float(value)
    if isinstance(value, bool):
        return TypedBoolean("true" if value else "false")
    if isinstance(value, Decimal) and value.is_finite() and value == value.to_integral_value():
        return f"{value.to_integral_value():f}"
    if isinstance(value, float | Decimal):
        number = float(value)
        if number.is_integer() and abs(number) < 2**53:
            return str(int(number))
        return "" if math.isnan(number) else repr(number)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    text = str(value)
    if isinstance(value, Collection):
        return Unreadable(text)
    # The nulls of pandas and NumPy, known by their spelling so that pandas need not be imported.
    return "" if text in ("<NA>", "NaT") else text


def number_spellings(column: Input, missing: Iterable[str]) -> dict[str, str]:
    """For a text input: from a typed number's text to the model's own way to write it, such as "1.0" or "01234".

    Where the model has several ways, the usual one wins, and else the first in sorted order.
    """
    known = {*column.values, *column.tested, *missing_markers((*missing, *column.missing))}
    numerals = sorted((each for each in known if isinstance(each, str) and NUMERAL.fullmatch(each)), reverse=True)
    spellings = {text_of(float(each)): each for each in numerals if abs(float(each)) < 2**53}
    return {usual: own for usual, own in spellings.items() if column.is_text and usual not in known}


def spelled(spellings: Mapping[str, str], value: object) -> str:
    """`text_of`, with the `number_spellings`."""
    text = text_of(value)
    return spellings.get(text, text) if isinstance(value, Number) else text


def trim(text: str) -> str:
    return text if isinstance(text, TypedBoolean | Unreadable | StoredNumber) else text.strip(" ")


def unmarked(text: str, markers: Container[str]) -> str:
    """The text to read a number or a date from: blank for a marker. A typed True is 1, which "true" does not mark."""
    return "" if text in markers and not isinstance(text, TypedBoolean) else text


def number_of(text: str) -> float | None:
    if NUMBER.fullmatch(text):
        number = float(text)
        return number if math.isfinite(number) else None
    return float(text == "true") if isinstance(text, TypedBoolean) else None


def boolean_of(text: str) -> bool | None:
    return _BOOLEANS.get(text.lower())


def day_of(text: str) -> float | None:
    """Days since 1970."""
    return calendar_day(int(text[:4]), int(text[5:7]), int(text[8:10])) if _ISO_DATE.match(text) else None


def second_of(text: str) -> float | None:
    """Seconds since 1970, on the clock that the text shows."""
    if (day := day_of(text)) is None or not (time := _ISO_TIME.fullmatch(text, 10)):
        return None
    hour, minute, second = map(int, time.groups("0"))
    return day * DAY_SECONDS + hour * 3600 + minute * 60 + second


def offset_of(text: str) -> float | None:
    """The seconds by which a timestamp's clock is ahead of UTC, if it says."""
    if not (found := _OFFSET.search(text)) or not (found[1] or found[2]):
        return None
    return (-1 if found[2] == "-" else 1) * (int(found[3] or 0) * 3600 + int(found[4] or 0) * 60)


STRICT_READERS: dict[str, Callable[[str], float | None]] = {
    "number": number_of,
    "date": day_of,
    "timestamp": second_of,
    "boolean": boolean_of,
}


def is_absent(text: str, markers: Container[str]) -> bool:
    """Whether text that is no value of its column is a usual or a declared way to say that there is none."""
    return text in markers or (text.lower() in USUAL_MARKERS and not isinstance(text, Unreadable))


def marker_values(column_type: ColumnType, markers: Iterable[str]) -> list[Value]:
    """The values that never reach a rule, since the reader takes them for missing."""
    texts = missing_markers(markers)
    if column_type in ("text", "ordered", "boolean"):
        return [] if column_type == "boolean" else [*texts]
    return [as_value(number, column_type) for number in map(STRICT_READERS[column_type], texts) if number is not None]


def calendar_day(year: int, month: int, day: int) -> float | None:
    try:
        return as_number(date(year, month, day))
    except ValueError:
        return None
