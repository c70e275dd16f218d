"""Tables that are already typed: dicts, rows, arrays and frames."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rulec.data.arrow import from_numpy
from rulec.data.distinct import Cells
from rulec.errors import RulecError, counted, quoted

_UNNAMED_INDEX = "__index_level_"


class Frame(NamedTuple):
    names: list[str]
    # Not yet converted.
    columns: list[Any]
    row_count: int
    carried: pa.Table | None = None


class KeyedCells(list[Any]):
    """One key's values in a list of dicts."""

    def __init__(self, rows: Sequence[Mapping[Any, Any]], key: object) -> None:
        super().__init__(row.get(key) for row in rows)
        self.absent = {at for at, cell in enumerate(self) if cell is None and key not in rows[at]}


def numbered_names(count: int) -> list[str]:
    """The names under which an array's columns are read."""
    return [f"column{at + 1}" for at in range(count)]


def split_frame(data: Any) -> Frame:
    if isinstance(data, Mapping):
        return _split_columns(data)
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        # pandas is taken by column, since its own way to Arrow refuses columns of mixed types.
        return Frame([str(name) for name in data.columns], [column for _, column in data.items()], len(data))
    if hasattr(data, "collect_schema") and hasattr(data, "lazy"):
        # So is polars, whose widest integers Arrow lacks.
        frame = data.collect() if hasattr(data, "collect") else data
        return Frame(frame.columns, frame.get_columns(), frame.height)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _split_columns({name: data[name] for name in data.dtype.names})
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return Frame(numbered_names(data.shape[1]), list(data.T), len(data))
    if isinstance(data, Sequence) and all(isinstance(row, Mapping) for row in data):
        keys = dict.fromkeys(key for row in data for key in row)
        return Frame([str(key) for key in keys], [KeyedCells(data, key) for key in keys], len(data))
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):
        try:
            table = pa.RecordBatchReader.from_stream(data).read_all()
        except pa.ArrowException as error:
            raise RulecError(f"Cannot read the data as a table: {error}") from error
        return split_table(table)
    raise RulecError(
        f"Cannot read this {type(data).__name__} as a table. "
        "Give a file's path, a data frame, a dict of columns or a list of dicts."
    )


def split_table(table: pa.Table, start: int = 0, total: int | None = None) -> Frame:
    """pandas stores its index last, where it would pass for the target. A named one goes first, and others aside.

    Where `table` is a batch, it has the rows from `start`, of `total` in all.
    """
    table = _with_range_index(table, start, table.num_rows if total is None else total)
    index, names = set(_index_columns(table.schema)), table.column_names
    unnamed = [at for at, name in enumerate(names) if name.startswith(_UNNAMED_INDEX)]
    kept = sorted((at for at in range(len(names)) if at not in unnamed), key=lambda at: names[at] not in index)
    carried = table.select(unnamed).replace_schema_metadata(lasting_metadata(table.schema))
    return Frame([names[at] for at in kept], [table.column(at) for at in kept], table.num_rows, carried)


def _split_columns(data: Mapping[Any, Any]) -> Frame:
    names, columns = [str(name) for name in data], list(data.values())
    for name, column in zip(names, columns, strict=True):
        is_list = hasattr(column, "__len__") and not isinstance(column, str | bytes | Mapping | set | frozenset)
        if not is_list or getattr(column, "ndim", 1) != 1:
            raise RulecError(
                f"Column {quoted(name)} must be a list of values. For a single row, put its dict in a list."
            )
        if len(column) != len(columns[0]):
            raise RulecError(
                f"Column {quoted(name)} has {counted(len(column), 'value')}, "
                f"but {quoted(names[0])} has {len(columns[0]):,}."
            )
    return Frame(names, columns, len(columns[0]) if columns else 0)


def as_cells(column: Any) -> Cells:
    """Any kind of column, in Arrow where its type is one that the readers know."""
    if (array := in_arrow(column)) is not None:
        return _from_arrow(array)
    return _from_values(column.tolist() if isinstance(column, np.ndarray) else column)


def in_arrow(column: Any) -> pa.ChunkedArray | None:
    """None for a column of Python's own objects."""
    if isinstance(column, pa.ChunkedArray | pa.Array):
        return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
    if isinstance(column, np.ma.MaskedArray):
        return None
    if isinstance(column, np.ndarray):
        if column.dtype.kind in "biuf" and column.itemsize <= 8:
            return pa.chunked_array([from_numpy(column)])
        return pa.chunked_array([pa.array(column.astype("datetime64[us]"))]) if column.dtype.kind == "M" else None
    if isinstance(kind := getattr(column, "dtype", None), np.dtype) and kind.kind in "biuf":
        # Arrow would search a pandas column for NaN, which the readers take for missing as it is.
        return in_arrow(np.asarray(column))
    if hasattr(column, "dtype") and str(column.dtype).lower() != "object":
        try:
            array = column.to_arrow() if hasattr(column, "to_arrow") else pa.array(column)
            # Intervals and periods print well only as the frame's own objects.
            if not isinstance(getattr(array.type, "value_type", array.type), pa.BaseExtensionType):
                return in_arrow(array)
        except (pa.ArrowException, TypeError):
            pass  # Such as categories of mixed types, which are read one by one.
    return None


def _from_values(column: Iterable[object]) -> Cells:
    values = list(column)
    if values and all(value is None or type(value) is float for value in values):
        return pa.chunked_array([from_numpy(np.array(values, np.float64))])
    return values


def _from_arrow(column: pa.ChunkedArray) -> Cells:
    kind, types = column.type, pa.types
    if types.is_dictionary(kind):
        if types.is_string_view(kind.value_type):
            return column.cast(pa.dictionary(kind.index_type, pa.large_string()))
        return column
    if types.is_string_view(kind) or types.is_null(kind):
        return column.cast(pa.large_string())
    if types.is_decimal(kind) and kind.bit_width < 128:
        return column.cast(pa.decimal128(kind.precision, kind.scale))
    if types.is_floating(kind):
        return column.cast(pa.float64())
    if types.is_nested(kind) or types.is_binary_view(kind) or isinstance(kind, pa.BaseExtensionType):
        return list(column.to_pylist())
    return column


def _index_columns(schema: pa.Schema) -> list[str]:
    names = schema.names
    return [each for each in _noted(schema, "index_columns") if each in names]


def _with_range_index(table: pa.Table, start: int, total: int) -> pa.Table:
    """An evenly spaced index is stored as its ends, and becomes a column unless it only counts the rows.

    `table` has the rows from `start`, of `total` in all.
    """
    match _noted(table.schema, "index_columns"):
        case [{"name": name, "start": int(first), "stop": int(stop), "step": int(step)}] if step:
            index, field = range(first, stop, step), f"{_UNNAMED_INDEX}0__" if name is None else str(name)
        case _:
            return table
    # A table that was cut after pandas wrote it keeps a range that is no longer its own.
    if len(index) != total or (name is None and index == range(total)) or field in table.column_names:
        return table
    values = first + step * np.arange(start, start + table.num_rows, dtype=np.int64)
    column = {"name": name, "field_name": field, "pandas_type": "int64", "numpy_type": "int64", "metadata": None}
    metadata = _metadata([field], [*_noted(table.schema, "columns"), column])
    return table.append_column(field, from_numpy(values)).replace_schema_metadata(metadata)


def lasting_metadata(schema: pa.Schema) -> dict[str, str] | None:
    """The part that holds for these columns whatever rows and columns are put beside them."""
    names = set(schema.names)
    columns = [each for each in _noted(schema, "columns") if each.get("field_name") in names]
    return _metadata(_index_columns(schema), columns) if columns else None


def _noted(schema: pa.Schema, key: str) -> list[Any]:
    return list((schema.pandas_metadata or {}).get(key, []))


def _metadata(index: list[str], columns: list[Any]) -> dict[str, str]:
    return {"pandas": json.dumps({"index_columns": index, "column_indexes": [], "columns": columns})}
