"""CSV and its kin, as grids of text, a batch of rows in each.

Arrow reads a file that has one row on every line. The standard library reads the rest, and can say on which line
a fault lies.
"""

import codecs
import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.csv

from rulec.data.arrow import arrow_copy
from rulec.data.csv_syntax import HEAD_BYTES, Syntax, find_syntax, lines_of
from rulec.data.grids import Grid, Row, grids_of
from rulec.data.layout import check_width, filled, find_start, usual_width
from rulec.data.read_options import ReadOptions
from rulec.decoding import TextFile
from rulec.errors import RulecError, counted, notify, quoted
from rulec.limits import MAX_COLUMNS

BATCH_BYTES = 2**24
# A wider table gets larger batches, so that each still holds many rows.
_WIDE = 512


class _IrregularError(Exception):
    """Some line is not one row to Arrow."""


def read_delimited(
    text: TextFile, options: ReadOptions, origin: str, keep: Callable[[Iterable[Grid]], Iterable[Grid]]
) -> tuple[Iterable[Grid], str]:
    """At least one grid, in whatever `keep` stores them in, and the separator."""
    content, has_header = next(text.blocks(2 * HEAD_BYTES), b""), options.header
    _check_is_text(content, options.encoding, origin)
    syntax, above = find_syntax(content, options, origin)
    head, lines = syntax.head(content, above), list(lines_of(content[:HEAD_BYTES]))
    prose = {at for at, row in enumerate(head) if _is_prose(lines[row.first_line - 1], syntax.separator)}
    start = find_start([row.cells for row in head], options, origin, prose)
    first, body = head[start], [row for row in head[start + has_header :] if filled(row.cells)]
    if len(first.cells) > MAX_COLUMNS and not body:
        # The head may hold only the start of so long a row.
        first = next(syntax.rows(islice(lines_of(content), first.first_line - 1, None), first.first_line - 1))
        body = [first]
    header, records = first.cells if has_header else [], [row.cells for row in body]
    if _has_row_names(header, body, lines, syntax.quote):
        header = ["", *header]
    width = _width(header, records) if has_header else usual_width(records)
    check_width(width, origin)
    if not options.quote and syntax.quote != "'":
        _note_single_quotes(records, origin)
    names = [*header, *[""] * width][:width]
    skipped = first.last_line if has_header else first.first_line - 1
    if first.last_line == first.first_line and syntax.separator != " ":
        try:
            return keep(_regular_grids(text, syntax, skipped, names)), syntax.separator
        except _IrregularError:
            pass  # The two readers treat spaces differently, so one of them must read all of a file.
    rows = islice(_checked_rows(text, syntax, first.first_line, origin), has_header, None)
    fitted = _fitted_rows(rows, width, syntax.separator, options.pad_rows, origin)
    return keep(grids_of(fitted, names, BATCH_BYTES)), syntax.separator


def _check_is_text(content: bytes, encoding: str | None, origin: str) -> None:
    start = content[:200]
    if 3 * start.count(0) > len(start) and b"\0\0" not in start:
        raise RulecError(f"{origin} looks like UTF-16 text. Pass --encoding utf-16-{'le' if start[0] else 'be'}.")
    if (nul := content.find(0)) >= 0:
        raise _stray_nul(origin, _line_count(content[: nul + 1]))
    # UTF-16 makes one long word of any other text.
    if encoding and not content.isascii() and not re.search(rb"[\r\n,;\t|]", content):
        raise RulecError(f"{origin} has no lines or cells when it is read as {encoding}. Check --encoding.")


def _stray_nul(origin: str, line: int) -> RulecError:
    return RulecError(f"{origin}, line {line}: found a NUL byte. The file is damaged there, or is not a text table.")


def _is_prose(line: str, separator: str) -> bool:
    return line.count(separator) == line.count(separator + " ") > 0


def _has_row_names(header: list[str], body: list[Row], lines: list[str], quote: str) -> bool:
    """R starts each row with its name, in quotes, and gives that column no place in the header."""
    return (
        len({row.cells[0] for row in body}) == len(body) > 0 < len(header)
        and all(len(row.cells) == len(header) + 1 and lines[row.first_line - 1].startswith(quote) for row in body)
        and any(row.cells[-1].strip() for row in body)
    )


def _note_single_quotes(records: list[list[str]], origin: str) -> None:
    for column in zip(*records, strict=False):
        if len(column) > 1 and all(len(cell) > 1 and cell[0] == cell[-1] == "'" for cell in column):
            notify(f'{origin}: cells such as {quoted(column[0])} keep their quotes. To drop them, pass --quote "\'".')
            return


def _width(header: list[str], body: list[list[str]]) -> int:
    """The header's width, unless only the header or only the rows end with a separator."""
    width = usual_width(body)
    shared = min(width, len(header))
    surplus = any(filled(record[shared:]) for record in [header, *body] if len(record) in (width, len(header)))
    return len(header) if surplus or (width > len(header) and any(len(row) == len(header) for row in body)) else width


def _regular_grids(text: TextFile, syntax: Syntax, skipped: int, names: list[str]) -> Iterator[Grid]:
    line, first = skipped + 1, b""
    # The first batch must reach past the lines to skip, which all lie in the head.
    blocks = text.blocks(BATCH_BYTES * (len(names) // _WIDE + 1))
    for block in blocks:
        first += block
        if len(first) > HEAD_BYTES or _line_count(first) > skipped:
            break
    for content in chain([first], blocks):
        table = _read_regular(content, syntax, skipped, len(names))
        yield Grid(names, table.columns, np.arange(line, line + table.num_rows))
        line, skipped = line + table.num_rows, 0
    if _has_broken_quote(_last_line(content), syntax):
        raise _IrregularError


def _read_regular(content: bytes, syntax: Syntax, skipped: int, width: int) -> pa.Table:
    separator, quote = syntax
    has_quotes = quote.encode() in content
    # Arrow does not see a quote that follows a space.
    if b"\0" in content or (has_quotes and re.search(f"{re.escape(separator)} +{quote}".encode(), content)):
        raise _IrregularError
    if not skipped and content.startswith(codecs.BOM_UTF8):
        # Where files were joined. Arrow would drop it at the start of a batch, and nowhere else.
        content, skipped = b"-\n" + content, 1
    names = [str(index) for index in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            arrow_copy(content),
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=skipped, block_size=max(2**21, width * 2**13)),
            pyarrow.csv.ParseOptions(
                delimiter=separator, quote_char=quote, newlines_in_values=has_quotes, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowException as error:
        raise _IrregularError from error
    if has_quotes and (skipped + table.num_rows != _line_count(content) or _runs_on(_last_line(content), syntax)):
        raise _IrregularError
    return table


def _line_count(content: bytes) -> int:
    returns = content.count(b"\r") - content.count(b"\r\n") if b"\r" in content else 0
    return content.count(b"\n") + returns + (not content.endswith((b"\n", b"\r")))


def _last_line(content: bytes) -> bytes:
    return content[-HEAD_BYTES:].splitlines()[-1] + b"\n"


def _runs_on(line: bytes, syntax: Syntax) -> bool:
    return next(syntax.rows(lines_of(line + b"\n"))).last_line > 1


def _has_broken_quote(content: bytes, syntax: Syntax) -> bool:
    try:
        next(syntax.rows(lines_of(content), strict=True), None)
    except csv.Error:
        return True
    return False


def _fitted_rows(rows: Iterable[Row], width: int, separator: str, pad: bool, origin: str) -> Iterator[Row]:
    """Each with `width` cells."""
    previous: Row | None = None
    for row in rows:
        count = len(row.cells)
        if count != width:
            if filled(row.cells) and not (pad and count < width):
                advice = _advice(row, previous, width, separator)
                raise RulecError(
                    f"{origin}, line {row.first_line}: found {counted(count, 'cell')} where the table has "
                    f"{width:,}. {advice}"
                )
            row = row._replace(cells=(row.cells + [""] * width)[:width])
        yield (previous := row)


def _advice(row: Row, previous: Row | None, width: int, separator: str) -> str:
    """For a row with the wrong number of cells."""
    if row.cells[0].startswith("```"):
        return "This line is a Markdown fence, and no part of the table. Delete it."
    if len(row.cells) < width:
        advice = "Cells are lacking. If they are the last ones, --pad-rows reads them as missing."
    elif any(cell.startswith("'") for cell in row.cells):
        advice = 'If values stand in single quotes, pass --quote "\'".'
    else:
        advice = f"Put quotes around values that hold {separator!r}, or pass the right --separator."
    if previous is None and len(row.cells) == width + 1:
        return f"{advice} If each row starts with its own name, add a name for that column to the header."
    if previous and not filled(previous.cells):
        return f"{advice} If the table has ended at the empty line above, delete what follows it."
    return advice


def _checked_rows(text: TextFile, syntax: Syntax, first_line: int, origin: str) -> Iterator[Row]:
    """The rows, refusing a NUL byte, and a stray quote that would swallow the lines below it."""
    own_lines: list[str] = []
    at_end = False

    def lines() -> Iterator[str]:
        nonlocal at_end
        every = islice(chain.from_iterable(map(lines_of, text.blocks(HEAD_BYTES))), first_line - 1, None)
        for number, (line, following) in enumerate(pairwise(chain(every, [""])), first_line):
            if "\0" in line:
                raise _stray_nul(origin, number)
            own_lines.append(line)
            at_end = not following
            yield line

    for row in syntax.rows(lines(), first_line - 1):
        suspect = len(own_lines) > 1 or (at_end and own_lines[0].count(syntax.quote) % 2)
        if suspect and _has_broken_quote("".join(own_lines).encode(), syntax):
            raise RulecError(f"{origin}, line {row.first_line}: a quote is opened and not properly closed.")
        own_lines.clear()
        yield row
