"""A source becomes what a model scores. The model's schema types the columns, never their look."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rulec.data.columns import ColumnReader, read_columns
from rulec.data.labels import encode_labels, label_type
from rulec.data.lookalikes import warn_of_lookalikes
from rulec.data.source import Source
from rulec.data.table import MISSING_CODE, Column, Labels, Table
from rulec.errors import RulecError
from rulec.ir.schema import Input, Label
from rulec.limits import MAX_TARGET


def read_inputs(source: Source, inputs: Sequence[Input], missing: Sequence[str]) -> Table:
    """The columns that a model reads, under the model's names."""
    if not source.row_count and not source.names:
        # An empty list of rows names no columns, and lacks none.
        source = Source(source.origin, {each.name: [] for each in inputs}, source.positions)
    columns = read_columns(source, [(source.find(each.name), each.type) for each in inputs], missing)
    compare_with_model(inputs, columns, source.origin)
    return Table({each.name: column for each, column in zip(inputs, columns, strict=True)}, source.row_count)


def compare_with_model(inputs: Sequence[Input], columns: Sequence[Column], origin: str) -> None:
    for each, column in zip(inputs, columns, strict=True):
        if each.values:
            warn_of_lookalikes(column.categories, each.name, origin, each.values)


def read_labels(source: Source, name: str, classes: Sequence[Label], missing: Sequence[str]) -> Labels:
    """The true labels, typed like `classes`. Any that the model has not seen come after those."""
    reader = ColumnReader(source, source.find(name), missing)
    return encode_labels(reader, type(classes[0]) if classes else label_type(reader), classes)


def read_numbers(source: Source, name: str, missing: Sequence[str]) -> tuple[Labels, NDArray[np.float64]]:
    """A regression's true values, after labels that have no classes and say only which are missing."""
    return as_target(read_columns(source, [(source.find(name), "number")], missing)[0].values, name)


def as_target(values: NDArray[np.float64], name: str) -> tuple[Labels, NDArray[np.float64]]:
    if (np.abs(values) > MAX_TARGET).any():
        raise RulecError(f"The target {name!r} has a number beyond the limit of {MAX_TARGET:g}. Rescale it.")
    return Labels((), np.where(np.isnan(values), MISSING_CODE, 0).astype(np.int32)), values
