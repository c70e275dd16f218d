"""Columns that would mislead a learner: IDs, and those that leak the target."""

import re
from collections.abc import Mapping

import numpy as np

from rulec.data.dataset import Dataset
from rulec.data.table import Column

_FEWEST_ROWS = 10
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|index|row|rowid|no|nr|number|#)$|^(id[\W_]|unnamed|column.?1$))|[a-z]I[Dd]$"
)
# A leak shows as well in this many rows as in all of them.
_ROWS_SCREENED = 5_000


def id_columns(columns: Mapping[str, Column]) -> list[str]:
    """Text that seldom repeats, and whole numbers that seldom repeat under a name such as `customer_id`."""
    return [name for name, column in columns.items() if _is_identifier(name, column)]


def _is_identifier(name: str, column: Column) -> bool:
    # Numbers need the name as well, since prices and amounts seldom repeat either.
    if not (column.type == "text" or (column.type == "number" and _ID_NAME.search(name))):
        return False
    present = column.values[~column.missing()]
    if column.type == "number" and (present != np.round(present)).any():
        return False
    distinct = len(column.categories) if column.type == "text" else len(np.unique(present))
    return len(present) >= _FEWEST_ROWS and distinct >= 0.9 * len(present)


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
