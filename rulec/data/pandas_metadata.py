"""What pandas notes beside an Arrow or Parquet table: which columns are its index, and its own types."""

import json
from typing import Any

import numpy as np
import pyarrow as pa

from rulec.data.arrow import from_numpy

UNNAMED_INDEX = "__index_level_"


def index_columns(schema: pa.Schema) -> list[str]:
    names = schema.names
    return [each for each in _noted(schema, "index_columns") if each in names]


def with_range_index(table: pa.Table, start: int, total: int) -> pa.Table:
    """An evenly spaced index is stored as its ends, and becomes a column unless it only counts the rows.

    `table` has the rows from `start`, of `total` in all.
    """
    match _noted(table.schema, "index_columns"):
        case [{"name": name, "start": int(first), "stop": int(stop), "step": int(step)}] if step:
            index, field = range(first, stop, step), f"{UNNAMED_INDEX}0__" if name is None else str(name)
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
    return _metadata(index_columns(schema), columns) if columns else None


def _noted(schema: pa.Schema, key: str) -> list[Any]:
    return list((schema.pandas_metadata or {}).get(key, []))


def _metadata(index: list[str], columns: list[Any]) -> dict[str, str]:
    return {"pandas": json.dumps({"index_columns": index, "column_indexes": [], "columns": columns})}
