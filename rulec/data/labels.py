"""The target column becomes class labels, which all share one type."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from rulec.data.cells import Unreadable, boolean_of, number_of
from rulec.data.cleaning import merged_labels
from rulec.data.columns import MANY_VALUES, ColumnReader
from rulec.data.lookalikes import warn_of_lookalikes
from rulec.data.table import MISSING_CODE
from rulec.errors import RulecError, counted, did_you_mean, notify, quoted, shortened
from rulec.ir.outputs import label_text
from rulec.ir.schema import USUAL_MARKERS, ColumnType, Label
from rulec.limits import MAX_CLASSES

_EXPECTED: dict[type, str] = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
# "None" is as often a real class.
_GAP_WORDS = set(USUAL_MARKERS) - {"none"}
_SECTION = re.compile(r"[0-9]+[.,][1-9][0-9]*")
_ROWS_A_CLASS = 5
_MOST_CODES = 100
_ROUND_SHARE = 0.8
# Beside these, NA is North America or Namibia.
_REGION = re.compile(r"(?!NO$|OK$|NA$)[A-Z]{2}|EMEA|APAC|LATAM")


def label_type(reader: ColumnReader, stated: ColumnType | None = None, *, as_classes: bool = False) -> type:
    """The type of a target's labels, when no model fixes it."""
    if stated in ("text", "date", "timestamp"):
        return str
    if stated == "boolean" or (stated is None and reader.looks_boolean()):
        return bool
    parsed = reader.parse("number")
    numbers = [number for number in parsed.values if number is not None]
    kind = float if any(number % 1 for number in numbers) else int
    if stated:
        return kind
    if not numbers or not reader.holds("number", parsed):
        reader.note_units()
        return str
    # Beside a few numbers, a word that recurs is a class, however rare.
    if len(numbers) <= MANY_VALUES and not reader.fits(parsed, rare_share=0):
        return str
    if kind is float and (len(numbers) <= MANY_VALUES or as_classes) and (merged := merged_spellings(reader)):
        advice = "" if as_classes else " If they are quantities, pass --task regression."
        reader.notices.append(reader.about(f"its labels are text, since {merged} would be one number.{advice}"))
        return str
    # No target holds a larger whole number exactly, so such codes are text.
    return str if kind is int and max(map(abs, numbers)) >= 2**63 else kind


def merged_spellings(reader: ColumnReader) -> str | None:
    """Two texts such as 7.1 and 7.10, which are one number but may be two sections."""
    texts = set(reader.texts) - reader.markers
    longer = (text for text in reader.texts if text.endswith("0") and text in texts and _SECTION.fullmatch(text))
    return next(
        (f"{quoted(each.rstrip('0'))} and {quoted(each)}" for each in longer if each.rstrip("0") in texts), None
    )


def are_quantities(reader: ColumnReader) -> bool:
    """Whether whole numbers look like amounts, or are too many to be learned as classes."""
    parsed = reader.parse("number")
    numbers = {number for number in parsed.values if number is not None}
    rows = int(reader.distinct.counts[parsed.readable].sum())
    if len(numbers) <= MANY_VALUES or max(map(abs, numbers)) >= 2**53:
        return False
    low, high = min(numbers), max(numbers)
    if len(numbers) > MAX_CLASSES:
        return True
    if high - low < 2 * len(numbers):
        # Classes are often numbered 1, 2, 3, or 101, 102, 103. Ages and scores start anywhere.
        is_code = low >= 100 and len(numbers) <= _MOST_CODES and len(str(low)) == len(str(high))
        return abs(low) > 1 and not is_code
    # Prices and salaries are round, or just short of it.
    is_round = sum(number % 5 == 0 or number % 10 == 9 for number in numbers) >= _ROUND_SHARE * len(numbers)
    is_even = math.gcd(*(int(number - low) for number in numbers)) > 1
    return rows < _ROWS_A_CLASS * len(numbers) or is_round or is_even


def encode_labels(
    reader: ColumnReader, kind: type, known: Sequence[Label] = (), *, is_stated: bool = False
) -> tuple[tuple[Label, ...], NDArray[np.int32]]:
    """The classes are the `known` ones, then the others in sorted order. Each row gets an index or MISSING_CODE."""
    labels = _labels(reader, kind)
    if kind is str:
        labels = _in_one_spelling(reader, labels, known)
    if kind is str and not is_stated:
        labels = _without_gap_words(reader, labels, known)
    unreadable = np.array([label is None for label in labels], np.bool_) & ~reader.absent
    reader.report_unreadable(unreadable, _EXPECTED[kind], "" if known or kind is str else reader.how_to_keep_text)
    hidden = {number_of(marker) for marker in reader.markers} if kind in (int, float) else set()
    new = {label for label in labels if label is not None} - hidden - set(known)
    for notice in reader.notices:
        notify(notice)
    if len(new) > MAX_CLASSES:
        raise RulecError(
            f"The target {quoted(reader.name)} has {counted(len(new), 'new class' if known else 'class')}; "
            f"the limit is {MAX_CLASSES:,}. If it is the wrong column, name the right one with --target. "
            "If it is a quantity, pass --task regression."
        )
    classes = (*known, *sorted(label for label in new if label is not None))
    warn_of_lookalikes(classes, reader.name, reader.source.origin, known)
    code_of: dict[Label | None, int] = {label: code for code, label in enumerate(classes) if label not in hidden}
    return classes, reader.distinct.spread([code_of.get(label, MISSING_CODE) for label in labels], np.int32)


def _without_gap_words(reader: ColumnReader, labels: list[Label | None], known: Sequence[Label]) -> list[Label | None]:
    """NA and NULL are how programs write that there is no answer, unless the model has such a class."""
    kept = known or (["NA"] if any(map(_REGION.fullmatch, reader.texts)) else [])
    gaps = np.array([str(label).lower() in _GAP_WORDS and label not in kept for label in labels], np.bool_)
    if gaps.any() and not known:
        remark = f"{reader.describe(gaps)} is taken for no answer.{reader.how_to_keep_text}"
        reader.notices.append(reader.about(remark))
    return [None if is_gap else label for label, is_gap in zip(labels, gaps, strict=True)]


def _in_one_spelling(reader: ColumnReader, labels: list[Label | None], known: Sequence[Label]) -> list[Label | None]:
    texts = [str(each or "") for each in labels]
    meant = merged_labels(texts, reader.distinct.counts, [*map(str, known)])
    if pair := next((each for each in zip(texts, meant, strict=True) if each[0] != each[1] and each[1]), None):
        reader.notices.append(
            reader.about(f"other spellings were merged, such as {quoted(pair[0])} into {quoted(pair[1])}.")
        )
    return [each or None for each in meant]


def _labels(reader: ColumnReader, kind: type) -> list[Label | None]:
    """One for each distinct text."""
    if kind is str:
        pairs = zip(reader.texts, reader.distinct.texts, strict=True)
        return [
            None if text in reader.markers or isinstance(cell, Unreadable) else str.__str__(text)
            for text, cell in pairs
        ]
    parsed = reader.parse("number")
    reader.keep_remarks(parsed)
    return [
        _label(text, number, kind, text in reader.markers)
        for text, number in zip(reader.texts, parsed.values, strict=True)
    ]


def _label(text: str, number: float | None, kind: type, is_marker: bool) -> Label | None:
    truth = boolean_of(text)
    if kind is bool:
        return bool(number) if number in (0, 1) else truth
    if number is None:
        return int(truth) if kind is int and truth is not None and not is_marker else None
    if kind is float:
        return number
    if number % 1:
        return None
    # A float would round the last digits of a long code.
    return int(Decimal(text) if abs(number) >= 2**53 and number == number_of(text) else number)


def class_named(name: Label, classes: Sequence[Label], flag: str) -> Label:
    by_text = {label_text(label): label for label in classes}
    text = label_text(name).lower() if isinstance(classes[0], bool) else label_text(name)
    if text not in by_text:
        hint = did_you_mean(text, by_text) or f" The classes are {', '.join(map(shortened, list(by_text)[:20]))}."
        raise RulecError(f"{flag} names {quoted(name)}, which is not a class of the target.{hint}")
    return by_text[text]


def positive_index(name: Label | None, classes: Sequence[Label], target: str) -> int | None:
    if name is not None and len(classes) != 2:
        raise RulecError(f"--positive needs two classes, and {quoted(target)} has {len(classes):,}.")
    return None if name is None else classes.index(class_named(name, classes, "--positive"))
