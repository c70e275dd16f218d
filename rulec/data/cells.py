"""The strict meaning of one cell. Generated Python and SQL give a cell the same meaning.

A typed value is first spelled as text, which loses nothing, so each type has one reader. Readers take trimmed text,
and return None for what they cannot read.
"""

import math
import re
from datetime import date
from decimal import Decimal

import numpy as np

from rulec.ir.schema import as_number

_NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_BOOLEANS = {"false": False, "true": True, "0": False, "1": True}
# How a code such as the postcode 01234 starts, and a quantity does not.
LEADING_ZERO = "^0[0-9]"


class _TypedBoolean(str):
    """The text of a bool, which counts as 1 or 0 in a number column where the mere word does not."""


def text_of(value: object) -> str:
    """Any value as text, blank where it is null."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bool | np.bool_):
        return _TypedBoolean("true" if value else "false")
    if isinstance(value, Decimal) and value.is_finite() and value == value.to_integral_value():
        return f"{value.to_integral_value():f}"
    if isinstance(value, float | np.floating | Decimal):
        number = float(value)
        if number.is_integer() and abs(number) < 2**53:
            return str(int(number))
        return "" if math.isnan(number) else repr(number)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    text = str(value)
    # The nulls of pandas and NumPy, known by their spelling so that pandas need not be imported.
    return "" if value is None or text in ("<NA>", "NaT") else text


def trim(text: str) -> str:
    return text if isinstance(text, _TypedBoolean) else text.strip(" ")


def number_of(text: str) -> float | None:
    if _NUMBER.fullmatch(text):
        number = float(text)
        return number if math.isfinite(number) else None
    return float(text == "true") if isinstance(text, _TypedBoolean) else None


def boolean_of(text: str) -> bool | None:
    return _BOOLEANS.get(text.lower())


def day_of(text: str) -> float | None:
    """Days since 1970."""
    return calendar_day(int(text[:4]), int(text[5:7]), int(text[8:10])) if _ISO_DATE.match(text) else None


def calendar_day(year: int, month: int, day: int) -> float | None:
    try:
        return as_number(date(year, month, day))
    except ValueError:
        return None
