"""A source becomes what a model scores. The model's schema types the columns, never their look."""

from collections.abc import Sequence

from rulec.data.columns import ColumnReader, read_columns
from rulec.data.labels import encode_labels, label_type
from rulec.data.lookalikes import warn_of_lookalikes
from rulec.data.source import Source
from rulec.data.table import Labels, Table
from rulec.ir.schema import Input, Label


def read_inputs(source: Source, inputs: Sequence[Input], missing: Sequence[str]) -> Table:
    """The columns that a model reads, under the model's names."""
    if not source.row_count and not source.names:
        # An empty list of rows names no columns, and lacks none.
        source = Source(source.origin, {each.name: [] for each in inputs}, source.positions)
    columns = read_columns(source, [(source.find(each.name), each.type) for each in inputs], missing)
    for each, column in zip(inputs, columns, strict=True):
        if each.values:
            warn_of_lookalikes(column.categories, each.name, source.origin, each.values)
    return Table({each.name: column for each, column in zip(inputs, columns, strict=True)}, source.row_count)


def read_labels(source: Source, name: str, classes: Sequence[Label], missing: Sequence[str]) -> Labels:
    """The true labels, typed like `classes`. Any that the model has not seen come after those."""
    reader = ColumnReader(source, source.find(name), missing)
    return encode_labels(reader, type(classes[0]) if classes else label_type(reader), classes)
