"""CSV and its kin, as a grid of text.

Arrow reads a file that has one row on every line. The standard library reads the rest, and can say on which line
a fault lies.
"""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from rulec.data.arrays import arrow_copy, text_array
from rulec.data.layout import HEAD_ROWS, Grid, check_width, filled, find_start, usual_width
from rulec.errors import RulecError, counted

_SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(rb'"?sep=([^\r\n"\x80-\xff])"?[,;\t|]*(?=[\r\n])', re.IGNORECASE)
_HEAD_BYTES = 2**20
_BATCH_CELLS = 2**18


class _Row(NamedTuple):
    first_line: int
    last_line: int
    cells: list[str]


def read_delimited(content: bytes, separator: str | None, has_header: bool, origin: str) -> tuple[Grid, str]:
    """The grid in this UTF-8 text, and its separator."""
    if b"\0" in content[:_HEAD_BYTES]:
        raise RulecError(
            f"{origin} holds NUL bytes, as no text table does. If it is UTF-16, pass --encoding utf-16-le."
        )
    declared = _SEPARATOR_LINE.match(content)
    separator = separator or (declared[1].decode() if declared else _find_separator(content, origin))
    head = _head(content, separator)[bool(declared) :]
    start = find_start([row.cells for row in head], has_header, origin)
    first = head[start]
    body = [row.cells for row in head[start + has_header :] if filled(row.cells)]
    width = _width(first.cells, body) if has_header else usual_width(body)
    check_width(width, origin)
    names = [*(first.cells if has_header else ()), *[""] * width][:width]
    skipped = first.last_line if has_header else first.first_line - 1
    table = None if first.last_line > first.first_line else _read_regular(content, separator, skipped, width)
    if table is None:
        return Grid(names, *_read_irregular(content, separator, first.first_line, has_header, width, origin)), separator
    return Grid(names, table.columns, np.arange(table.num_rows) + skipped + 1), separator


def _rows(content: bytes, separator: str, skipped: int = 0, strict: bool = False) -> Iterator[_Row]:
    csv.field_size_limit(2**31 - 1)
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8", "ignore", newline="")
    reader = csv.reader(islice(lines, skipped, None), delimiter=separator, skipinitialspace=True, strict=strict)
    done = skipped
    for cells in reader:
        yield _Row(done + 1, done := skipped + reader.line_num, cells)


def _head(content: bytes, separator: str) -> list[_Row]:
    rows = list(islice(_rows(content[:_HEAD_BYTES], separator), HEAD_ROWS))
    # The last may have been cut short.
    return rows[:-1] if len(content) > _HEAD_BYTES and len(rows) > 1 else rows


def _find_separator(content: bytes, origin: str) -> str:
    """The one that splits the most rows into the same number of cells."""
    scores = {}
    for separator in (each for each in _SEPARATORS if content.find(each.encode(), 0, _HEAD_BYTES) >= 0):
        records = [row.cells for row in _head(content, separator) if any(row.cells)]
        width = usual_width(record for record in records if len(record) > 1)
        agreeing = [record for record in records if len(record) == width]
        if agreeing and (2 * len(agreeing) > len(records) or len(records[0]) > 1):
            # Splitting at the wrong character leaves quotes in the cells.
            scores[separator] = (len(agreeing), -sum('"' in cell for record in agreeing for cell in record))
    best = [separator for separator, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        raise RulecError(f"{origin} could be split at {best[0]!r} or at {best[1]!r}. Say which with --separator.")
    return best[0] if best else ","


def _width(header: list[str], body: list[list[str]]) -> int:
    """The header's width, unless only the header or only the rows end with a separator."""
    width = usual_width(body)
    shared = min(width, len(header))
    surplus = any(filled(record[shared:]) for record in [header, *body] if len(record) in (width, len(header)))
    return len(header) if surplus or (width > len(header) and any(len(row) == len(header) for row in body)) else width


def _read_regular(content: bytes, separator: str, skipped: int, width: int) -> pa.Table | None:
    quoted = b'"' in content
    # Arrow does not see a quote that follows a space, nor take a run of spaces for one separator.
    if separator == " " or (quoted and re.search(re.escape(separator.encode()) + b' +"', content)):
        return None
    names = [str(index) for index in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            arrow_copy(content),
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=skipped, block_size=max(2**21, width * 2**13)),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=quoted, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowException:
        return None
    if quoted and (skipped + table.num_rows != _line_count(content) or _ends_inside_quotes(content, separator)):
        return None
    return table


def _line_count(content: bytes) -> int:
    returns = content.count(b"\r") - content.count(b"\r\n") if b"\r" in content else 0
    return content.count(b"\n") + returns + (not content.endswith((b"\n", b"\r")))


def _ends_inside_quotes(content: bytes, separator: str) -> bool:
    last_line = content[-_HEAD_BYTES:].splitlines()[-1]
    return _has_broken_quote(last_line + b"\n", separator)


def _has_broken_quote(content: bytes, separator: str) -> bool:
    try:
        next(_rows(content, separator, strict=True), None)
    except csv.Error:
        return True
    return False


def _read_irregular(
    content: bytes, separator: str, first_line: int, has_header: bool, width: int, origin: str
) -> tuple[list[pa.ChunkedArray], NDArray[np.intp]]:
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    lines: list[int] = []
    rows = islice(_checked_rows(content, separator, first_line, origin), has_header, None)
    while batch := list(islice(rows, _BATCH_CELLS // width + 1)):
        for row in batch:
            if len(row.cells) != width and filled(row.cells):
                raise RulecError(
                    f"{origin}, line {row.first_line}: found {counted(len(row.cells), 'cell')} where the table has "
                    f"{width:,}. Put quotes around values that hold {separator!r}, or pass the right --separator."
                )
        lines += (row.first_line for row in batch)
        records = (row.cells if len(row.cells) == width else [""] * width for row in batch)
        for column, cells in zip(chunks, zip(*records, strict=True), strict=True):
            column.append(text_array(cells))
    return [pa.chunked_array(column, pa.large_string()) for column in chunks], np.array(lines, np.intp)


def _checked_rows(content: bytes, separator: str, first_line: int, origin: str) -> Iterator[_Row]:
    """The rows, refusing a stray quote that would swallow the lines below it."""
    lines = content.splitlines(keepends=True)
    for row in _rows(content, separator, first_line - 1):
        runs_on = row.last_line > row.first_line or (row.last_line == len(lines) and lines[-1].count(b'"') % 2)
        if runs_on and _has_broken_quote(b"".join(lines[row.first_line - 1 : row.last_line]), separator):
            raise RulecError(f"{origin}, line {row.first_line}: a quote is opened and not properly closed.")
        yield row
