"""A model's decisions and errors in each part of a table, such as each region or band of age."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.analysis.truth import Truth
from rulec.data.columns import read_columns
from rulec.data.source import Source
from rulec.data.table import Column
from rulec.evaluate.explain import cell_text
from rulec.evaluate.scores import Scores
from rulec.ir.schema import Schema

# A number or a date with more values than this is cut into bands with about equal numbers of rows.
_FEW_VALUES, _BANDS = 12, 5
_MOST_SEGMENTS = 50


def by_segment(source: Source, by: str, header: Schema, truth: Truth, predicted: NDArray[Any]) -> dict[str, Any]:
    """`predicted` is in the form of `truth.values`. The column need not be an input of the model."""
    name = source.find(by)
    declared = next((each.type for each in header.inputs if each.name == name), None)
    (column,) = read_columns(source, [(name, declared)], header.missing)
    segments = [
        {"segment": text, "rows": int(rows.sum())} | _record(header, truth, truth.values[rows], predicted[rows])
        for text, rows in _segments(column.take(truth.rows))
        if rows.any()
    ]
    return {"column": name, "segments": segments}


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


def _record(header: Schema, truth: Truth, actual: NDArray[Any], predicted: NDArray[Any]) -> dict[str, Any]:
    if not truth.classes:
        errors = predicted - actual
        means = {"mean_actual": actual, "mean_predicted": predicted, "mae": np.abs(errors)}
        return {name: float(each.mean()) for name, each in means.items()} | {"rmse": float((errors**2).mean() ** 0.5)}
    scores = Scores(truth.classes, actual, predicted, header.costs)
    said = scores.confusion().sum(axis=0).tolist()
    classes = [each | {"predicted": count} for each, count in zip(scores.by_class(), said, strict=True)]
    return scores.headline() | {"errors": int((actual != predicted).sum()), "classes": classes}
