"""CSV and its kin, as grids of text, a batch of rows in each.

Arrow reads a file that has one row on every line. The standard library reads the rest, and can say on which line
a fault lies.
"""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from rulec.data.arrow import arrow_copy, text_array
from rulec.data.layout import HEAD_ROWS, Grid, check_width, filled, find_start, usual_width
from rulec.errors import RulecError, counted
from rulec.files import TextFile

_SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(rb'"?sep=([^\r\n"\x80-\xff])"?[,;\t|]*(?=[\r\n])', re.IGNORECASE)
_HEAD_BYTES = 2**20
BATCH_BYTES = 2**24
# A wider table gets larger batches, so that each still holds many rows.
_WIDE = 512
# What a cell takes as a Python string.
_CELL_BYTES = 64


class _Row(NamedTuple):
    first_line: int
    last_line: int
    cells: list[str]


class _IrregularError(Exception):
    """Some line is not one row to Arrow."""


def read_delimited(
    text: TextFile,
    separator: str | None,
    has_header: bool,
    origin: str,
    keep: Callable[[Iterable[Grid]], Iterable[Grid]],
) -> tuple[Iterable[Grid], str]:
    """At least one grid, in whatever `keep` stores them in, and the separator."""
    content = next(text.blocks(2 * _HEAD_BYTES), b"")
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
    if first.last_line == first.first_line and separator != " ":
        try:
            return keep(_regular_grids(text, separator, skipped, names)), separator
        except _IrregularError:
            pass  # The two readers treat spaces differently, so one of them must read all of a file.
    rows = _checked_rows(text, separator, first.first_line, origin)
    return keep(_irregular_grids(islice(rows, has_header, None), separator, names, origin)), separator


def _lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8", "ignore", newline="")


def _rows(lines: Iterable[str], separator: str, skipped: int = 0, strict: bool = False) -> Iterator[_Row]:
    """`skipped` lines came before these."""
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    done = skipped
    for cells in reader:
        yield _Row(done + 1, done := skipped + reader.line_num, cells)


def _head(content: bytes, separator: str) -> list[_Row]:
    rows = list(islice(_rows(_lines(content[:_HEAD_BYTES]), separator), HEAD_ROWS))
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


def _regular_grids(text: TextFile, separator: str, skipped: int, names: list[str]) -> Iterator[Grid]:
    line, first = skipped + 1, b""
    # The first batch must reach past the lines to skip, which all lie in the head.
    blocks = text.blocks(BATCH_BYTES * (len(names) // _WIDE + 1))
    for block in blocks:
        first += block
        if len(first) > _HEAD_BYTES or _line_count(first) > skipped:
            break
    for content in chain([first], blocks):
        table = _read_regular(content, separator, skipped, len(names))
        yield Grid(names, table.columns, np.arange(line, line + table.num_rows))
        line, skipped = line + table.num_rows, 0
    if _has_broken_quote(_last_line(content), separator):
        raise _IrregularError


def _read_regular(content: bytes, separator: str, skipped: int, width: int) -> pa.Table:
    quoted = b'"' in content
    # Arrow does not see a quote that follows a space.
    if quoted and re.search(re.escape(separator.encode()) + b' +"', content):
        raise _IrregularError
    if not skipped and content.startswith(codecs.BOM_UTF8):
        # Where files were joined. Arrow would drop it at the start of a batch, and nowhere else.
        content, skipped = b"-\n" + content, 1
    names = [str(index) for index in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            arrow_copy(content),
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=skipped, block_size=max(2**21, width * 2**13)),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=quoted, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowException as error:
        raise _IrregularError from error
    if quoted and (skipped + table.num_rows != _line_count(content) or _runs_on(_last_line(content), separator)):
        raise _IrregularError
    return table


def _line_count(content: bytes) -> int:
    returns = content.count(b"\r") - content.count(b"\r\n") if b"\r" in content else 0
    return content.count(b"\n") + returns + (not content.endswith((b"\n", b"\r")))


def _last_line(content: bytes) -> bytes:
    return content[-_HEAD_BYTES:].splitlines()[-1] + b"\n"


def _runs_on(line: bytes, separator: str) -> bool:
    return next(_rows(_lines(line + b"\n"), separator)).last_line > 1


def _has_broken_quote(content: bytes, separator: str) -> bool:
    try:
        next(_rows(_lines(content), separator, strict=True), None)
    except csv.Error:
        return True
    return False


def _irregular_grids(rows: Iterable[_Row], separator: str, names: list[str], origin: str) -> Iterator[Grid]:
    width = len(names)

    def grid(batch: list[_Row]) -> Grid:
        records = [row.cells if len(row.cells) == width else [""] * width for row in batch]
        columns = zip(*records, strict=True) if records else [()] * width
        lines = np.array([row.first_line for row in batch], np.intp)
        return Grid(names, [pa.chunked_array([text_array(cells)]) for cells in columns], lines)

    batch: list[_Row] = []
    for row in rows:
        if len(row.cells) != width and filled(row.cells):
            raise RulecError(
                f"{origin}, line {row.first_line}: found {counted(len(row.cells), 'cell')} where the table has "
                f"{width:,}. Put quotes around values that hold {separator!r}, or pass the right --separator."
            )
        if len(batch) * width * _CELL_BYTES > BATCH_BYTES:
            yield grid(batch)
            batch = []
        batch.append(row)
    yield grid(batch)


def _checked_rows(text: TextFile, separator: str, first_line: int, origin: str) -> Iterator[_Row]:
    """The rows, refusing a stray quote that would swallow the lines below it."""
    own_lines: list[str] = []
    at_end = False

    def lines() -> Iterator[str]:
        nonlocal at_end
        every = chain.from_iterable(map(_lines, text.blocks(_HEAD_BYTES)))
        for line, following in pairwise(chain(islice(every, first_line - 1, None), [""])):
            own_lines.append(line)
            at_end = not following
            yield line

    for row in _rows(lines(), separator, first_line - 1):
        suspect = len(own_lines) > 1 or (at_end and own_lines[0].count('"') % 2)
        if suspect and _has_broken_quote("".join(own_lines).encode(), separator):
            raise RulecError(f"{origin}, line {row.first_line}: a quote is opened and not properly closed.")
        own_lines.clear()
        yield row
