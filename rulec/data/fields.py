"""The fields of a column of structs or of mappings. A table's row gives the cell that `decide` would read from it."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from rulec.data.cells import text_of
from rulec.data.distinct import Cells
from rulec.data.frames import KeyedCells, as_cells, in_arrow
from rulec.data.json_lines import typed_column
from rulec.data.rows import ABSENT, cell_in, similar_key
from rulec.ir.schema import Input, Path
from rulec.limits import MAX_FIELDS, MAX_NESTING


class Field(str):
    """A field's name, which stands where a column's would."""

    path: Path
    # The input that it is sought for, if any.
    column: Input | None = None

    @classmethod
    def of(cls, column: Input) -> Self:
        field = cls(column.name)
        field.path, field.column = column.path, column
        return field

    @classmethod
    def at(cls, path: Path) -> Self:
        field = cls(".".join(path))
        field.path = path
        return field


def fields_in(name: str, column: Any) -> list[Field]:
    """Those that hold no others. The keys of an Arrow map are data, and so give none."""
    kind = str(getattr(column, "dtype", "object")).lower()
    if kind != "object" and not kind.startswith("struct"):
        return []
    array = in_arrow(column)
    paths = _mapping_paths((name,), list(column)) if array is None else _struct_paths((name,), array.type)
    found = list(islice((path for path in paths if len(path) > 1 and all(map(str.strip, path))), MAX_FIELDS + 1))
    return list(map(Field.at, found)) if len(found) <= MAX_FIELDS else []


def _struct_paths(path: Path, kind: pa.DataType) -> Iterator[Path]:
    if not pa.types.is_struct(kind):
        yield path
        return
    for field in kind:
        yield from _struct_paths((*path, field.name), field.type)


def _mapping_paths(path: Path, cells: list[Any]) -> Iterator[Path]:
    """A few mappings among other values are slips."""
    kinds = {kind for kind in set(map(type, cells)) if issubclass(kind, Mapping)}
    mappings = [each for each in cells if type(each) in kinds] if kinds and len(path) < MAX_NESTING else []
    if not mappings or len(mappings) < sum(bool(text_of(each)) for each in cells if type(each) not in kinds):
        yield path
        return
    by_key: dict[str, list[Any]] = {}
    for mapping in mappings:
        for key, cell in mapping.items():
            by_key.setdefault(str(key), []).append(cell)
    for key, own in by_key.items():
        yield from _mapping_paths((*path, key), own)


def field_cells(field: Field, parents: Any, flat: Any = None) -> Cells | None:
    """None if the parents have no such field. `flat` is any column of the field's own name, for rows that lack it."""
    column, rest = in_arrow(parents), field.path[1:]
    while flat is None and column is not None and rest and pa.types.is_struct(column.type):
        if (key := similar_key(rest[0], column.type.names)) is None:
            return None
        column, rest = pc.struct_field(column, [column.type.names.index(key)]), rest[1:]
    if column is not None and not rest:
        return as_cells(column)
    if column is not None and not pa.types.is_nested(column.type):
        is_null = flat is None and (column.null_count == len(column) or _is_nan(column))
        return as_cells(pa.nulls(len(column))) if is_null else None
    return _by_row(field, _values(parents), None if flat is None else _values(flat))


def _by_row(field: Field, parents: list[Any], flat: list[Any] | None) -> Cells | None:
    if not any(hasattr(each, "keys") for each in parents):
        is_null = flat is None and not any(text_of(each) for each in parents if each is not ABSENT)
        if not is_null:
            return None
    pairs = zip(parents, flat or [ABSENT] * len(parents), strict=True)
    found = [cell_in(field, field.path, {field.path[0]: parent, field: own}) for parent, own in pairs]
    if not any(cell is ABSENT for cell in found):
        return as_cells(typed_column(found))
    # Where no mapping has the key, it is more likely misspelled than missing.
    in_mappings = (cell for cell, parent in zip(found, parents, strict=True) if hasattr(parent, "keys"))
    if flat is None and all(cell is ABSENT for cell in in_mappings):
        return None
    return KeyedCells([{} if cell is ABSENT else {field: cell} for cell in found], field)


def _values(column: Any) -> list[Any]:
    if isinstance(column, KeyedCells):
        return [ABSENT if at in column.absent else cell for at, cell in enumerate(column)]
    if (array := in_arrow(column)) is None:
        return list(column)
    is_map = pa.types.is_map(array.type)
    return [dict(each) if is_map and each is not None else each for each in array.to_pylist()]


def _is_nan(column: pa.ChunkedArray) -> bool:
    """pandas makes floats of a column that has only nulls."""
    return pa.types.is_floating(column.type) and bool(pc.all(pc.is_null(column, nan_is_null=True)).as_py())
