"""Columns that would mislead a learner: IDs, dates, and those that leak the target."""

import re
from collections.abc import Mapping

import numpy as np

from rulec.data.dataset import Dataset
from rulec.data.table import Column

_FEWEST_ROWS = 10
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|index|row|rowid|no|nr|number|#)$|(^|[\W_])id[\W_]|^(unnamed|column.?1$))|[a-z]I[Dd]$"
)
# These name an ID even where it repeats, as a customer's does over several loans.
_SURE_ID_NAME = re.compile(r"(?i:(^|[\W_])id$)|[a-z]I[Dd]$")
_YEAR_NAME = re.compile(r"(?i)year|(^|[\W_])yr|vintage|cohort")
_CALENDAR_NUMBER = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?")
# Of a serial number: its rows, and the repeats that chance would give a quantity of that range.
_SERIAL_ROWS, _REPEATS_MISSED = 500, 20
# A leak shows as well in this many rows as in all of them.
_ROWS_SCREENED = 5_000


def name_words(name: str) -> list[str]:
    """In small letters: `isFraud` has `is` and `fraud`."""
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def id_columns(columns: Mapping[str, Column]) -> list[str]:
    """Text that seldom repeats, and whole numbers that seldom repeat under a name such as `customer_id`."""
    return [name for name, column in columns.items() if _is_identifier(name, column)]


def _is_identifier(name: str, column: Column) -> bool:
    # Numbers need the name as well, since prices and amounts seldom repeat either.
    if not (column.type == "text" or (column.type == "number" and _ID_NAME.search(name))):
        return False
    if column.type == "number" and not column.is_whole:
        return False
    present = column.values[~column.missing()]
    distinct = len(column.categories) if column.type == "text" else len(np.unique(present))
    return len(present) >= _FEWEST_ROWS and distinct >= 0.9 * len(present)


def passing_columns(dataset: Dataset) -> dict[str, str]:
    """Those on which a threshold would not last, each with what it is. Later rows all fall on one side of it.

    A model of risk leaves them out, unless the user has given one a direction, or set it free.
    """
    asked = {*dataset.free, *(each.column for each in dataset.monotone)}
    kinds = {name: _passing_kind(name, each) for name, each in dataset.table.columns.items() if name not in asked}
    return {name: kind for name, kind in kinds.items() if kind}


def _passing_kind(name: str, column: Column) -> str | None:
    if column.type in ("date", "timestamp"):
        return "a date"
    if not column.is_whole:
        return None
    distinct, rows = np.unique(column.values[~column.missing()]), np.count_nonzero(~column.missing())
    if len(distinct) < 2:
        return None
    if _YEAR_NAME.search(name) and distinct[0] >= 1900 and distinct[-1] <= 2100:
        return "a date"
    if all(_CALENDAR_NUMBER.fullmatch(f"{each:.0f}") for each in distinct):
        return "a date"
    is_serial = len(distinct) == rows >= _SERIAL_ROWS and rows**2 / 2 >= _REPEATS_MISSED * np.ptp(distinct)
    return "an ID" if is_serial or (_SURE_ID_NAME.search(name) and len(distinct) > 2 * _FEWEST_ROWS) else None


def leaking_columns(dataset: Dataset) -> list[str]:
    """The columns that alone remove 98% of the errors of always answering the commonest class."""
    rows = np.random.default_rng(0).choice(len(dataset), min(len(dataset), _ROWS_SCREENED), replace=False)
    baseline = len(rows) - np.bincount(dataset.labels[rows]).max()
    if len(dataset.table.columns) < 2 or baseline < _FEWEST_ROWS:
        return []
    screened = dataset.take(rows)
    return [
        name for name, column in screened.table.columns.items() if _errors_alone(column, screened) <= 0.02 * baseline
    ]


def _errors_alone(column: Column, dataset: Dataset) -> int:
    """The rows that the column's value gets wrong, plus one for each exception that it takes to get the rest."""
    values, group = np.unique(column.values, return_inverse=True)
    classes = len(dataset.classes)
    counts = np.bincount(group * classes + dataset.y, minlength=len(values) * classes).reshape(-1, classes)
    wrong = len(group) - counts.max(axis=1).sum()
    if column.is_ordered:
        changes = np.count_nonzero(np.diff(counts.argmax(axis=1)))
        return int(wrong + max(changes - np.count_nonzero(counts.sum(axis=0) > 1), 0))
    return int(wrong + np.count_nonzero(counts.sum(axis=1) == 1))
