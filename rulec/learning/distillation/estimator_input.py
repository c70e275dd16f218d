"""Rows in the form that a foreign estimator was fitted on: the user's own kind of frame, with its own cells."""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.distinct import Cells
from rulec.data.source import Source
from rulec.data.table import Column
from rulec.errors import RulecError

# From the rows to take of each column, a table for the estimator.
Assemble = Callable[[Sequence[NDArray[np.intp]]], Any]


def assembler(estimator: Any, data: Any, source: Source, columns: Mapping[str, Column]) -> Assemble:
    """`columns` are the estimator's, in its order. They stand in for the data where that is a text file."""
    places = [source.names.index(name) for name in columns]
    names = list(getattr(estimator, "feature_names_in_", columns))
    library = type(data).__module__.partition(".")[0]
    if hasattr(data, "iloc"):
        cells = [data.iloc[:, place].array for place in places]
    elif library == "polars" and hasattr(data, "to_series"):
        cells = [data.to_series(place) for place in places]
    elif isinstance(data, np.ndarray) and data.ndim == 2:
        cells = [data[:, place] for place in places]
    elif source.locale is None:
        cells = [_own(source.cells(name)) for name in columns]
    else:
        cells = [_plain(column) for column in columns.values()]

    def assemble(rows: Sequence[NDArray[np.intp]]) -> Any:
        taken = [column[own] for column, own in zip(cells, rows, strict=True)]
        if not hasattr(estimator, "feature_names_in_") and (hasattr(estimator, "n_features_in_") or library == "numpy"):
            return np.column_stack([np.asarray(column) for column in taken])
        return (type(data) if library == "polars" else _pandas_frame())(dict(zip(names, taken, strict=True)))

    return assemble


def _pandas_frame() -> Any:
    try:
        return import_module("pandas").DataFrame
    except ImportError:
        raise RulecError("The teacher takes a data frame. Pass one, or install pandas: pip install pandas") from None


def _own(cells: Cells) -> NDArray[Any]:
    """A typed table's cells, untouched: the teacher knows " a" and "1" as they were."""
    if not isinstance(cells, list):
        return np.asarray(cells)
    if any(isinstance(cell, str) for cell in cells):
        return np.array(cells, object)
    return np.array([np.nan if cell is None else cell for cell in cells])


def _plain(column: Column) -> NDArray[Any]:
    """As pandas would read it, which leaves a text file's dates as text."""
    if column.type == "number":
        return column.values
    if column.type == "date":
        days = column.values.astype("datetime64[D]")
        return np.where(column.missing(), np.nan, days.astype(str).astype(object))
    # A missing code is -1, which picks the last entry.
    cells: NDArray[Any] = np.array([*column.categories, np.nan], object)[column.values]
    return cells.astype(np.bool_) if column.type == "boolean" and not column.missing().any() else cells
