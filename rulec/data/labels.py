"""The target column becomes Labels, which all share one type."""

import re
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from rulec.data.cells import LEADING_ZERO, boolean_of, number_of
from rulec.data.columns import ColumnReader
from rulec.data.lookalikes import warn_of_lookalikes
from rulec.data.table import MISSING_CODE, Labels
from rulec.errors import RulecError, counted, notify
from rulec.ir.schema import ColumnType, Label
from rulec.limits import MAX_CLASSES

_EXPECTED: dict[type, str] = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
# Three digits after a comma could be thousands.
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,(?:\d\d?|\d{4,})")


def label_type(reader: ColumnReader, stated: ColumnType | None = None) -> type:
    """The type of a target's labels, when no model fixes it."""
    if stated in ("text", "date"):
        return str
    if stated == "boolean" or (stated is None and reader.looks_boolean()):
        return bool
    present = [text for text, absent in zip(reader.texts, reader.absent, strict=True) if not absent]
    if stated is None and (
        not present or any(_label(reader, text, float) is None or re.match(LEADING_ZERO, text) for text in present)
    ):
        return str
    fractional = (_label(reader, text, int) is None and _label(reader, text, float) is not None for text in present)
    if any(fractional):
        return float
    # No target holds a larger whole number exactly, so such codes are text.
    return str if any(abs(number_of(text) or 0) >= 2**63 for text in present) and stated is None else int


def encode_labels(reader: ColumnReader, kind: type, known: Sequence[Label] = ()) -> Labels:
    """The classes are the `known` ones, then the others in sorted order."""
    labels = [_label(reader, text, kind) for text in reader.texts]
    reader.report_unreadable(np.array([label is None for label in labels], np.bool_) & ~reader.absent, _EXPECTED[kind])
    hidden = {number_of(marker) for marker in reader.markers} if kind in (int, float) else set()
    new = {label for label in labels if label is not None} - hidden - set(known)
    if len(new) > MAX_CLASSES:
        raise RulecError(
            f"The target {reader.name!r} has {counted(len(new), 'new class' if known else 'class')}; "
            f"the limit is {MAX_CLASSES:,}. If it is the wrong column, name the right one with --target. "
            "If it is a quantity, pass --task regression."
        )
    classes = (*known, *sorted(label for label in new if label is not None))
    for notice in reader.notices:
        notify(notice)
    warn_of_lookalikes(classes, reader.name, reader.source.origin, known)
    code_of: dict[Label | None, int] = {label: code for code, label in enumerate(classes) if label not in hidden}
    return Labels(classes, reader.distinct.spread([code_of.get(label, MISSING_CODE) for label in labels], np.int32))


def _label(reader: ColumnReader, text: str, kind: type) -> Label | None:
    if kind is bool and (truth := boolean_of(text)) is not None:
        return truth
    if text in reader.markers:
        return None
    if kind is str:
        return str.__str__(text)
    if reader.source.locale and _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    number = number_of(text)
    if number is None and kind is int:
        number = boolean_of(text)
    if number is None or kind is float:
        return number
    if kind is bool:
        return bool(number) if number in (0, 1) else None
    if number != int(number):
        return None
    # A float would round the last digits of a long code.
    return int(number if abs(number) < 2**53 else Decimal(text))
