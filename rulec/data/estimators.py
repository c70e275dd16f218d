"""The classes and columns of a scikit-learn estimator, in rulec's terms."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rulec.data.source import Source
from rulec.errors import RulecError, counted
from rulec.ir.schema import Label, name_key
from rulec.limits import MAX_CLASSES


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
    keys = {name_key(each) for each in taken}
    while name_key(name) in keys:
        name += "_"
    return name
