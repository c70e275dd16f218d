"""The user's cells as they stand, in the few types that every target can be given."""

import pyarrow as pa

from rulec.data.cells import text_of
from rulec.data.distinct import Cells

_MOST_DIGITS = 38


def as_they_stand(cells: Cells) -> pa.Array | pa.ChunkedArray:
    """Text stays untrimmed and unread. A column of mixed types, or of one such as a timestamp, goes as its text."""
    try:
        return _typed(pa.array(cells) if isinstance(cells, list) else cells)
    except (pa.ArrowException, TypeError, OverflowError):
        values = cells if isinstance(cells, list) else cells.to_pylist()
        return pa.array([None if value is None else str.__str__(text_of(value)) for value in values], pa.string())


def _typed(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    kind, types = column.type, pa.types
    if types.is_dictionary(kind):
        return _typed(column.cast(kind.value_type))
    if types.is_decimal(kind) and kind.precision <= _MOST_DIGITS and 0 <= kind.scale <= kind.precision:
        return column.cast(pa.decimal128(kind.precision, kind.scale))
    for fits, stored in (
        (types.is_boolean, pa.bool_()),
        (types.is_integer, pa.int64()),
        (types.is_floating, pa.float64()),
        (types.is_date, pa.date32()),
        (types.is_string, pa.string()),
        (types.is_large_string, pa.string()),
    ):
        if fits(kind):
            return column.cast(stored)
    raise TypeError(kind)
