"""JSON Lines: an object for each row."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rulec.data.arrow import arrow_copy
from rulec.data.cells import Unreadable
from rulec.data.frames import Frame, split_table
from rulec.decoding import TextFile
from rulec.errors import RulecError
from rulec.limits import MAX_COLUMNS

# An array of objects too, and objects below a comment, so that each is refused for what it is.
JSON_START = re.compile(rb'(?:\s|(?:#|//|```)[^\r\n]*+)*+(?:\[\s*)?\{\s*"(?:\\.|[^"\\])*"\s*:')
_BLOCK_BYTES = 2**24
_HEAD_BYTES = 2**20
_KEY = re.compile(rb'"[^"\n]*+"(?=\s*:)')
_SPACE = re.compile(r"[\s\ufeff]*")
_NULL_LINE = re.compile(rb"\n\s*+null")
_PLAIN = ({str}, {bool}, {int}, {float}, {int, float}, set[type]())


class _Repeating(dict[str, Any]):
    """An object that has a key twice."""

    pairs: list[tuple[str, Any]]


def read_json_lines(text: TextFile, origin: str) -> Frame:
    """A column whose values share no type is a list of them."""
    content = b"".join(text.blocks(_BLOCK_BYTES))
    # Arrow would make a column for each of a million keys before they could be counted.
    table = None if len(set(_KEY.findall(content, 0, _HEAD_BYTES))) > MAX_COLUMNS else _by_arrow(content)
    return _by_row(content.decode(), origin) if table is None else split_table(table)


def _by_arrow(content: bytes) -> pa.Table | None:
    """The quick way. None where it fails, or would change a value."""
    import pyarrow.json

    if _NULL_LINE.search(content):
        return None
    buffer = arrow_copy(content)

    def read(schema: pa.Schema | None) -> pa.Table:
        # Threads could find the columns in another order.
        how = pyarrow.json.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES)
        return pyarrow.json.read_json(pa.BufferReader(buffer), how, pyarrow.json.ParseOptions(schema))

    try:
        table = read(None)
        # Arrow takes some texts for times, which would change how they are spelled, and their zone.
        if (schema := pa.schema(pa.struct(map(_with_text_times, table.schema)))) != table.schema:
            table = read(schema)
        table.validate(full=True)
    except pa.ArrowException:
        return None
    fields = table
    while any(map(pa.types.is_struct, fields.schema.types)):
        fields = fields.flatten()
    floats = (column for column in fields.columns if pa.types.is_floating(column.type))
    # It makes floats of long codes, which rounds them.
    is_rounded = any((pc.max(pc.abs(column)).as_py() or 0) >= 2**53 for column in floats)
    # Parquet cannot hold an object with no keys.
    return None if is_rounded or "struct<>" in str(schema.types) else table


def _with_text_times(field: pa.Field) -> pa.Field:
    if pa.types.is_struct(field.type):
        return field.with_type(pa.struct(map(_with_text_times, field.type)))
    if pa.types.is_list(field.type):
        return field.with_type(pa.list_(_with_text_times(field.type.value_field)))
    return field.with_type(pa.string()) if pa.types.is_timestamp(field.type) else field


def _by_row(text: str, origin: str) -> Frame:
    rows: list[dict[Any, Any]] = []
    keys: dict[Any, Any] = {}
    for row in _rows(text, origin):
        rows.append(_numbered(row.pairs) if isinstance(row, _Repeating) else row)
        keys |= rows[-1]
        if len(keys) > MAX_COLUMNS:
            raise RulecError(f"{origin} has more than {MAX_COLUMNS:,} different keys, the limit on columns.")
    names = [(key if isinstance(key, str) else key[0]).encode(errors="replace").decode() for key in keys]
    return Frame(names, [typed_column([row.get(key) for row in rows]) for key in keys], len(rows))


def _rows(text: str, origin: str) -> Iterator[dict[str, Any]]:
    decode, end = json.JSONDecoder(object_pairs_hook=_object, parse_int=_whole).raw_decode, 0
    while (space := _SPACE.match(text, end)) and (start := space.end()) < len(text):
        if text.startswith(("#", "//", "```"), start):
            raise _not_json_lines(text, start, origin, "Delete this comment or Markdown fence")
        try:
            row, end = decode(text, start)
        except json.JSONDecodeError as error:
            # A row that is cut short is noticed only on the next line, which is not at fault.
            is_cut = text.find("\n", start, error.pos + 1) >= 0 or error.pos == len(text)
            fault = "The object is not closed" if is_cut else f"{error.msg.removesuffix(' at')} at column {error.colno}"
            raise _not_json_lines(text, start, origin, fault) from error
        except RecursionError as error:
            raise _not_json_lines(text, start, origin, "It is nested too deeply") from error
        if not isinstance(row, dict):
            fault = "Write the array's objects one to a line" if isinstance(row, list) else "It holds no object"
            raise _not_json_lines(text, start, origin, fault)
        yield row


def _not_json_lines(text: str, start: int, origin: str, fault: str) -> RulecError:
    line = text.count("\n", 0, start) + 1
    return RulecError(f"{origin}, line {line}: this is not JSON Lines, with an object on each line. {fault}.")


def _whole(digits: str) -> int | str:
    """Python refuses thousands of digits."""
    return int(digits) if len(digits) < 300 else Unreadable(digits)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(plain := dict(pairs)) == len(pairs):
        return plain
    # Inside a cell, such a key has a list of its values, which no input reads.
    values: dict[str, list[Any]] = {}
    for key, value in pairs:
        values.setdefault(key, []).append(value)
    repeating = _Repeating({key: own if len(own) > 1 else own[0] for key, own in values.items()})
    repeating.pairs = pairs
    return repeating


def _numbered(pairs: list[tuple[str, Any]]) -> dict[Any, Any]:
    """A key's second value is in a second column of that name."""
    row, seen = dict[Any, Any](), Counter[str]()
    for key, value in pairs:
        row[(key, seen[key]) if seen[key] else key] = value
        seen[key] += 1
    return row


def typed_column(values: list[Any]) -> pa.ChunkedArray | list[Any]:
    try:
        is_plain = set(map(type, values)) - {type(None)} in _PLAIN
        return pa.chunked_array([pa.array(values)]) if is_plain else values
    except (pa.ArrowException, OverflowError, UnicodeError):
        return values
