"""A model's decisions and errors in each part of a table, such as each region or band of age."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.data.table import Column
from rulec.evaluate.explain import cell_text
from rulec.metrics.scores import NumberScores, scores_of

# A number or a date with more values than this is cut into bands with about equal numbers of rows.
_FEW_VALUES, _BANDS = 12, 5
_MOST_SEGMENTS = 50


def by_segment(column: Column, dataset: Dataset, predicted: NDArray[Any]) -> list[dict[str, Any]]:
    """The column has the dataset's rows, and need not be an input of the model."""
    parts = ((text, rows) for text, rows in _segments(column) if rows.any())
    return [{"segment": text, **_record(dataset.take(rows), predicted[rows])} for text, rows in parts]


def _segments(column: Column) -> list[tuple[str, NDArray[np.bool_]]]:
    values, missing = column.values, column.missing()
    distinct, counts = np.unique(values[~missing], return_counts=True)
    if column.is_ordered and len(distinct) > _FEW_VALUES:
        cuts = np.unique(np.quantile(values[~missing], np.arange(1, _BANDS) / _BANDS, method="lower"))
        bands = [(np.searchsorted(cuts, values) == at) & ~missing for at in range(len(cuts) + 1)]
        parts = [(_band(column, values[rows]), rows) for rows in bands if rows.any()]
    else:
        commonest = np.sort(distinct[np.argsort(-counts, kind="stable")[:_MOST_SEGMENTS]])
        parts = [(cell_text(column, value), values == value) for value in commonest.tolist()]
        parts.append(("all others", ~np.isin(values, commonest) & ~missing))
    return [*parts, ("missing", missing)]


def _band(column: Column, values: NDArray[np.float64]) -> str:
    return " to ".join(dict.fromkeys(cell_text(column, float(end)) for end in (values.min(), values.max())))


def _record(part: Dataset, predicted: NDArray[Any]) -> dict[str, Any]:
    scores = scores_of(part, predicted)
    if isinstance(scores, NumberScores):
        weights = part.weights if part.weights is not None and part.weights.any() else None
        means = {"mean_actual": part.y, "mean_predicted": predicted}
        return scores.headline() | {name: float(np.average(each, weights=weights)) for name, each in means.items()}
    said = scores.confusion.sum(axis=0).tolist()
    classes = [each | {"predicted": count} for each, count in zip(scores.details()["classes"], said, strict=True)]
    return scores.headline() | {"errors": len(part) - int(scores.confusion.trace()), "classes": classes}
