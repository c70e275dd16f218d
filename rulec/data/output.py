"""A source's columns with a model's answers after them, written as CSV or as Parquet."""

import json
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from rulec.data.arrow import from_numpy, is_text, text_array
from rulec.data.cells import text_of
from rulec.data.columns import ColumnReader
from rulec.data.source import Source
from rulec.errors import RulecError, counted, notify, quoted
from rulec.workers import streamed

_BATCH_CELLS = 2**20
_NEEDS_QUOTES = '[",\r\n]'
# What a spreadsheet would run, unless it is a number or a lone sign. templates/python/script.py.j2 has the same rule.
_SIGNS, _SPACES = "-+=@\uff0d\uff0b\uff1d\uff20", " \t\r\n"
_FORMULA = f"^[{_SPACES}]*[{_SIGNS}]"
_FIGURES = "0-9.,'%$€£¥"
_NUMBER = (
    f"^[{_SPACES}]*(-[{_FIGURES} \u00a0\u202f]*|[+][{_FIGURES}]*|[-+][0-9.]*[0-9][eE][-+]*[0-9]+|-inf)[{_SPACES}]*$"
)
_FIRST_BYTES = np.isin(np.arange(256), [each.encode()[0] for each in _SIGNS + _SPACES])
Added = Mapping[str, NDArray[Any]]
# Each batch of rows, and the columns to add to it.
ScoredBatches = Iterable[tuple[Source, Added]]


def write_csv(stream: BinaryIO, parts: ScoredBatches, verbatim: bool = False) -> None:
    """For each batch of rows: the input columns as they were read, then the added ones."""
    count, example = 0, ""
    for lines, formulas in streamed(partial(_as_csv, verbatim=verbatim), _blocks(parts)):
        stream.write(lines)
        count, example = count + sum(map(len, formulas)), example or (formulas[0][0].as_py() if formulas else "")
    if count:
        notify(
            f"An apostrophe was put before {counted(count, 'cell')} that a spreadsheet would run as a formula, such as "
            f"{quoted(example)}. To write cells unchanged, add --verbatim."
        )


def _as_csv(block: list[pa.ChunkedArray], verbatim: bool) -> tuple[memoryview, list[pa.Array]]:
    """Its lines, and by column the cells that were marked as text."""
    apostrophe, nothing = text_array(["'", ""])
    columns, marked = [_joined(column.cast(pa.large_string())) for column in block], []
    for at, column in enumerate(() if verbatim else columns):
        if (formulas := _formulas(column)) is not None:
            marked.append(column.filter(formulas))
            columns[at] = pc.if_else(formulas, pc.binary_join_element_wise(apostrophe, column, nothing), column)
    return _lines(columns), marked


def _joined(column: pa.ChunkedArray) -> pa.Array:
    """Arrow would copy even a lone chunk."""
    return column.chunks[0] if column.num_chunks == 1 else column.combine_chunks()


def _formulas(texts: pa.Array) -> pa.Array | None:
    """Which of them a spreadsheet would run, if any."""
    # A look at the bytes spares both patterns to most columns: those with no sign at a start, and plain numbers.
    content = bytes(_content(texts))
    if not any(each.encode()[0] in content for each in _SIGNS):
        return None
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64, texts.offset + len(texts) + 1)[texts.offset :]
    firsts = np.frombuffer(data, np.uint8)[bounds[:-1][np.diff(bounds) > 0]]
    signed = int(np.count_nonzero(_FIRST_BYTES[firsts]))
    if not signed or content.translate(None, b"0123456789.") == b"-" * signed:
        return None
    found = pc.and_not(pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _NUMBER))
    return found if found.true_count else None


def _blocks(parts: ScoredBatches) -> Iterable[list[pa.ChunkedArray]]:
    """The header, then the rows, as columns of text."""
    for at, (source, added) in enumerate(parts):
        whole = _with_added(source, added)
        if not whole.names:
            return
        columns = [_as_text(ColumnReader(whole, name, ())) for name in whole.names]
        if not at:
            yield [pa.chunked_array([text_array([name])]) for name in whole.names]
        step = _BATCH_CELLS // len(columns) + 1
        for start in range(0, whole.row_count, step):
            yield [column.slice(start, step) for column in columns]


def _as_text(reader: ColumnReader) -> pa.ChunkedArray:
    stored = reader.source.columns[reader.name]
    if isinstance(stored, pa.ChunkedArray) and pa.types.is_decimal(stored.type):
        # A model reads a decimal as the nearest float, which has other digits.
        return pa.chunked_array([text_array("" if each is None else f"{each:f}" for each in stored.to_pylist())])
    if isinstance(stored, np.ndarray) and stored.dtype.kind == "M":
        return pa.chunked_array([text_array(map(text_of, stored.tolist()))])
    if isinstance(reader.cells, list) and any(issubclass(each, list | dict) for each in set(map(type, reader.cells))):
        return pa.chunked_array([text_array(map(_written, reader.cells))])
    if not isinstance(reader.cells, list) and is_text(reader.cells.type) and not reader.cells.null_count:
        return reader.cells
    distinct = reader.distinct
    return pa.chunked_array([pa.DictionaryArray.from_arrays(from_numpy(distinct.codes), text_array(distinct.texts))])


def _written(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict) else text_of(value)


def _lines(columns: list[pa.Array]) -> memoryview:
    nothing, comma, quote, newline = text_array(["", ",", '"', "\n"])
    # A search of the bytes spares most columns the pattern.
    contents = (bytes(_content(column)) for column in columns)
    have_quoted = [any(character in content for character in b'",\r\n') for content in contents]
    if not any(have_quoted):
        # Arrow's writer is the faster, but quotes all text or none.
        table, sink = pa.table(columns, [""] * len(columns)), pa.BufferOutputStream()
        pyarrow.csv.write_csv(table, sink, pyarrow.csv.WriteOptions(include_header=False, quoting_style="none"))
        return memoryview(sink.getvalue())
    fields = []
    for column, has_quoted in zip(columns, have_quoted, strict=True):
        if has_quoted:
            enclosed = pc.binary_join_element_wise(quote, pc.replace_substring(column, '"', '""'), quote, nothing)
            column = pc.if_else(pc.match_substring_regex(column, _NEEDS_QUOTES), enclosed, column)
        fields.append(column)
    fields[-1] = pc.binary_join_element_wise(fields[-1], newline, nothing)
    return _content(pc.binary_join_element_wise(*fields, comma))


def _content(texts: pa.Array) -> memoryview:
    """The bytes of all the texts, end to end."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64, texts.offset + len(texts) + 1)
    return memoryview(data or b"")[bounds[texts.offset] : bounds[-1]]


def _with_added(source: Source, added: Added) -> Source:
    for name in added:
        if name in source.columns:
            raise RulecError(
                f"{source.origin} already has a column {quoted(name)}. Choose another name with --output-column."
            )
    index = {} if source.carried is None else {name: source.carried[name] for name in source.carried.column_names}
    return Source(source.origin, {**index, **source.columns, **added}, source.positions, carried=source.carried)


def write_parquet(stream: BinaryIO, parts: ScoredBatches) -> None:
    """The input columns in the types that they were stored in, which for a text file is text, then the added ones."""
    from pyarrow import parquet

    tables = (_table(_with_added(source, added)) for source, added in parts)
    first = next(tables)
    try:
        with parquet.ParquetWriter(stream, first.schema) as writer:
            for table in chain([first], tables):
                writer.write_table(table)
    except pa.ArrowNotImplementedError as error:
        raise RulecError(f"The table cannot be written as Parquet: {error}") from error


def _table(source: Source) -> pa.Table:
    columns = [_stored(each) for each in source.columns.values()]
    metadata = None if source.carried is None else source.carried.schema.metadata
    return pa.Table.from_arrays(columns, source.names, metadata=metadata)


def _stored(values: Any) -> pa.Array | pa.ChunkedArray:
    """Values that share no type are written as text."""
    if not isinstance(values, np.ndarray | list):
        return values
    if isinstance(values, list):
        values = np.array([None if each is None else _written(each) for each in values], object)
    if isinstance(values, np.ma.MaskedArray):
        return pa.array(values.data, mask=np.ma.getmaskarray(values))
    if values.dtype.kind == "M":
        return pa.array(values)
    if values.dtype.kind in "biuf":
        return from_numpy(values)
    texts, missing = text_array(map(text_of, values.tolist())), np.equal(values, np.array(None))
    return pc.if_else(from_numpy(missing), pa.nulls(1, texts.type)[0], texts)
