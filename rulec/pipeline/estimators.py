"""What importing, distilling and being a scikit-learn estimator have in common."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rulec.data.columns import read_columns
from rulec.data.source import Source
from rulec.data.table import Column, Labels, Table
from rulec.errors import RulecError, counted, notify
from rulec.ir.schema import Label
from rulec.limits import MAX_CLASSES
from rulec.pipeline.lesson import Lesson
from rulec.pipeline.options import LearnOptions
from rulec.pipeline.screening import identifiers


def labels_of(classes: Any) -> tuple[Label, ...]:
    """An estimator's `classes_`, in their order, as plain values."""
    if any(np.ndim(each) for each in classes):
        raise RulecError("The estimator predicts several targets, and a rulec model predicts one.")
    if len(classes) > MAX_CLASSES:
        raise RulecError(f"There are {counted(len(classes), 'class')}; the limit is {MAX_CLASSES:,}.")
    labels = tuple(each.item() if isinstance(each, np.generic) else each for each in classes)
    if set(map(type, labels)) not in ({bool}, {int}, {float}, {str}):
        raise RulecError("The classes must be all text, all whole numbers, all fractional numbers or all booleans.")
    return labels


def fitted_columns(estimator: Any, source: Source, target: str | None) -> list[str]:
    """The source's columns that the estimator takes, in its order: by name where it knows any, else by place."""
    if hasattr(estimator, "feature_names_in_"):
        return [source.find(str(name)) for name in estimator.feature_names_in_]
    names = [name for name in source.names if name != target]
    wanted = getattr(estimator, "n_features_in_", len(names))
    if len(names) != wanted:
        raise RulecError(
            f"The estimator takes {counted(wanted, 'unnamed column')}, and {source.origin} has {len(names):,}. "
            "Give just those, in order, and name any target among them with target=."
        )
    return names


def unused_name(name: str, taken: Sequence[str]) -> str:
    """For a target that is not among the columns, which are found in any letter case."""
    keys = {each.strip(" ").lower() for each in taken}
    while name.strip(" ").lower() in keys:
        name += "_"
    return name


def typed_columns(source: Source, names: Sequence[str], options: LearnOptions) -> dict[str, Column]:
    types = {source.find(name): column_type for name, column_type in options.types.items()}
    columns = read_columns(source, [(name, types.get(name)) for name in names], options.missing_values)
    return dict(zip(names, columns, strict=True))


def lesson_on(source: Source, columns: dict[str, Column], labels: Labels, target: str, options: LearnOptions) -> Lesson:
    """Columns that the user chose as an estimator's inputs, so no number among them is taken for an ID."""
    ignored, stated = (set(map(source.find, names)) for names in (options.ignore, options.types))
    inputs = {name: column for name, column in columns.items() if name not in ignored}
    for name in identifiers(
        {name: each for name, each in inputs.items() if each.type == "text" and name not in stated}
    ):
        notify(f"Left out {name!r}, which looks like an ID. To use it, pass types={{{name!r}: 'text'}}.")
        del inputs[name]
    missing = tuple(dict.fromkeys(marker.strip(" ") for marker in options.missing_values))
    return Lesson(Table(inputs, source.row_count), labels, None, target, missing, ())
