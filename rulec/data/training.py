"""A source becomes what a learner fits: typed inputs, and a class or a number for every row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from rulec.data.columns import MANY_VALUES, ColumnReader, read_columns
from rulec.data.labels import encode_labels, label_type
from rulec.data.lookalikes import warn_of_lookalikes
from rulec.data.scoring import read_numbers
from rulec.data.source import Source
from rulec.data.table import MISSING_CODE, Labels, Table
from rulec.errors import RulecError, counted, notify
from rulec.ir.schema import ColumnType


@dataclass(frozen=True, eq=False)
class Training:
    # The inputs, in the source's order.
    table: Table
    # Sorted classes, and no missing codes.
    labels: Labels
    target: str
    # In a regression: each row's number. There are then no classes, and every code is 0.
    values: NDArray[np.float64] | None = None


def read_training(
    source: Source,
    *,
    target: str | None,
    ignore: Sequence[str],
    types: Mapping[str, ColumnType],
    missing: Sequence[str],
    task: str | None = None,
) -> Training:
    """The target defaults to the last column that is not ignored. `types` overrule the guesses."""
    if not source.row_count:
        raise RulecError(f"{source.origin} has no rows to learn from.")
    ignored = {source.find(name) for name in ignore}
    stated = {source.find(name): _checked(column_type) for name, column_type in types.items()}
    names = [name for name in source.names if name not in ignored]
    if not names:
        raise RulecError(f"{source.origin} has no columns to learn from.")
    target = names[-1] if target is None else source.find(target)
    if target in ignored:
        raise RulecError(f"The target {target!r} cannot also be ignored.")
    if len(source.names) == 1:
        hint = " If its cells should be split, pass --separator." if source.position_word == "line" else ""
        raise RulecError(f"{source.origin} has only the column {target!r}, and learning needs inputs too.{hint}")
    names.remove(target)

    labels, values = _read_target(source, target, stated.get(target), missing, task)
    unlabelled = labels.codes == MISSING_CODE
    if unlabelled.all():
        wanted = "values" if values is None else "numbers"
        raise RulecError(f"The target {target!r} has no {wanted} in {source.origin}. Choose another with --target.")
    if count := int(unlabelled.sum()):
        first = source.place(int(unlabelled.argmax()))
        notify(f"Left out {counted(count, 'row')} of {source.origin} with no {target!r}, from {first}.")
        # Before typing, so that a footer or a line of totals has no say in it.
        rows = np.flatnonzero(~unlabelled)
        source, labels, values = source.take(rows), labels.take(rows), None if values is None else values[rows]

    columns = dict(zip(names, read_columns(source, [(name, stated.get(name)) for name in names], missing), strict=True))
    for name, column in columns.items():
        _require_unicode(name, column.categories)
        warn_of_lookalikes(column.categories, name, source.origin)
    _require_unicode(target, labels.classes)
    return Training(Table(columns, source.row_count), labels, target, values)


def _require_unicode(name: str, values: Sequence[object]) -> None:
    """Python's own strings can hold half a character, which no saved model could."""
    try:
        "".join([name, *map(str, values)]).encode()
    except UnicodeEncodeError:
        raise RulecError(f"Column {name!r} holds broken Unicode. Decode its text with the right encoding.") from None


def _read_target(
    source: Source, name: str, stated: ColumnType | None, missing: Sequence[str], task: str | None
) -> tuple[Labels, NDArray[np.float64] | None]:
    if task == "regression" and stated not in (None, "number"):
        raise RulecError(f"--task regression predicts a number, so the target {name!r} cannot have --type {stated}.")
    if task != "regression":
        reader = ColumnReader(source, name, missing)
        kind = label_type(reader, stated)
        if task or kind is not float:
            labels = encode_labels(reader, kind)
            if not task and kind is int and len(labels.classes) > MANY_VALUES:
                notify(
                    f"The target {name!r} has {len(labels.classes)} whole numbers, each taken as a class. "
                    "If they are quantities, pass --task regression."
                )
            return labels, None
        notify(
            f"The target {name!r} has fractional numbers, so this is a regression. "
            "For classes, pass --task classification."
        )
    return read_numbers(source, name, missing)


def _checked(column_type: ColumnType) -> ColumnType:
    if column_type not in get_args(ColumnType):
        raise RulecError(f"{column_type!r} is not a column type. Choose from {', '.join(get_args(ColumnType))}.")
    return column_type
