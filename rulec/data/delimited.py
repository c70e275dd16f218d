"""CSV and its kin, as grids of text, a batch of rows in each."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from rulec.data.arrow import from_numpy, text_array
from rulec.data.csv_syntax import HEAD_BYTES, Records, Syntax, find_syntax, line_count, lines_of
from rulec.data.grids import Grid, Row
from rulec.data.layout import check_width, filled, find_start, usual_width
from rulec.data.read_options import ReadOptions
from rulec.decoding import TextFile
from rulec.errors import RulecError, counted, quoted
from rulec.limits import MAX_COLUMNS, MAX_LINE_BYTES
from rulec.workers import streamed

BATCH_BYTES = 2**22
# A wider table gets larger batches, so that each still holds many rows.
_WIDE = 512
_LINE_END = re.compile(rb"\r\n?|\n")


def read_delimited(text: TextFile, options: ReadOptions, origin: str) -> tuple[Iterator[Grid], str]:
    """At least one grid, and the separator."""
    content, has_header = next(text.blocks(2 * HEAD_BYTES), b""), options.header
    _check_is_text(content, options.encoding, origin)
    syntax, above = find_syntax(content, options, origin)
    head, lines = syntax.head(content, above), list(lines_of(content[:HEAD_BYTES]))
    prose = {at for at, row in enumerate(head) if _is_prose(lines[row.first_line - 1], syntax.separator)}
    start = find_start([row.cells for row in head], options, origin, prose)
    first, body = head[start], [row for row in head[start + has_header :] if filled(row.cells)]
    if len(first.cells) > MAX_COLUMNS and not body:
        # The head may hold only the start of so long a row.
        first = next(syntax.rows(content.splitlines()[first.first_line - 1], first.first_line - 1))
        body = [first]
    header, records = first.cells if has_header else [], [row.cells for row in body]
    if _has_row_names(header, body, lines, syntax.quote):
        header = ["", *header]
    width = _width(header, records) if has_header else usual_width(records)
    check_width(width, origin)
    if not options.quote and syntax.quote != "'":
        _refuse_single_quotes(records, origin)
    names = [*header, *[""] * width][:width]
    skipped = first.last_line if has_header else first.first_line - 1
    if first.last_line > first.first_line and not syntax.is_well_quoted(
        "".join(lines[first.first_line - 1 : first.last_line]).encode()
    ):
        raise _open_quote(origin, first.first_line)
    batches = _batches(text, syntax, skipped, width, origin)
    grids = (_fitted(*each, names, syntax.separator, options.pad_rows, origin) for each in batches)
    return grids, syntax.separator


def _check_is_text(content: bytes, encoding: str | None, origin: str) -> None:
    start = content[:200]
    if 3 * start.count(0) > len(start) and b"\0\0" not in start:
        raise RulecError(f"{origin} looks like UTF-16 text. Pass --encoding utf-16-{'le' if start[0] else 'be'}.")
    if (nul := content.find(0)) >= 0:
        raise _stray_nul(origin, line_count(content[: nul + 1]))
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


def _refuse_single_quotes(records: list[list[str]], origin: str) -> None:
    for column in zip(*records, strict=False):
        if len(column) > 1 and all(len(cell) > 1 and cell[0] == cell[-1] == "'" for cell in column):
            raise RulecError(
                f"{origin}: cells such as {quoted(column[0])} stand in single quotes. To drop those, pass "
                f"""--quote "'". If they are part of the text, pass --quote '"'."""
            )


def _width(header: list[str], body: list[list[str]]) -> int:
    """The header's width, unless only the header or only the rows end with a separator."""
    width = usual_width(body)
    shared = min(width, len(header))
    surplus = any(filled(record[shared:]) for record in [header, *body] if len(record) in (width, len(header)))
    widths = [len(row) for row in body]
    return (
        len(header) if surplus or (width > len(header) and widths.count(len(header)) == widths.count(width)) else width
    )


def _batches(text: TextFile, syntax: Syntax, skipped: int, width: int, origin: str) -> Iterator[tuple[Records, int]]:
    """At least one, each with the number of lines above it. A stray quote, which would swallow lines, is refused."""
    above, left = skipped, b""
    blocks = _below(skipped, text.blocks(BATCH_BYTES * (width // _WIDE + 1)))
    for content, records in streamed(lambda block: (block, syntax.records(block or b"\n", width)), blocks):
        if left:
            # The block starts inside a row, which the thread that parsed it could not know.
            content, left = left + content, b""
            records = syntax.records(content, width)
        if (nul := content.find(0)) >= 0:
            raise _stray_nul(origin, above + line_count(content[: nul + 1]))
        starts = records.lines[: -1 if records.runs_on else None]
        lines = content.splitlines(keepends=True) if records.runs_on or starts[-1] >= len(starts) else []
        for at in np.flatnonzero(np.diff(starts) > 1).tolist():
            if not syntax.is_well_quoted(b"".join(lines[starts[at] : starts[at + 1]])):
                raise _open_quote(origin, above + starts[at] + 1)
        if records.runs_on:
            # Its last row goes on in the next block.
            content, left = b"".join(lines[: starts[-1]]), b"".join(lines[starts[-1] :])
            records = syntax.records(content or b"\n", width)
        if not content:
            records = Records({width: records.tables[width][:0]}, records.widths[:0], records.lines[:1], runs_on=False)
        yield records, above
        above += int(records.lines[-1])
        if len(left) > MAX_LINE_BYTES:
            raise RulecError(
                f"{origin}, line {above + 1}: a quote is opened and not closed within {MAX_LINE_BYTES >> 20} MB, "
                "the limit for a row of a table."
            )
    if left:
        raise _open_quote(origin, above + 1)


def _below(lines: int, blocks: Iterable[bytes]) -> Iterator[bytes]:
    for block in blocks:
        while lines and block:
            block, lines = block[found.end() if (found := _LINE_END.search(block)) else len(block) :], lines - 1
        yield block


def _open_quote(origin: str, line: int) -> RulecError:
    return RulecError(f"{origin}, line {line}: a quote is opened and not properly closed.")


def _fitted(records: Records, above: int, names: list[str], separator: str, pad: bool, origin: str) -> Grid:
    """With a cell for each name. An empty row may have any number."""
    width, tables, lines = len(names), records.tables, above + 1 + records.lines[:-1]
    if (records.widths == width).all():
        return Grid(names, tables[width].columns, lines)
    unfit = {size for size in tables if size > width or (size < width and not pad)}
    if any(filled(cells.to_pylist()) for size in unfit for cells in tables[size].columns):
        previous = None
        for row in records.rows(above):
            if len(row.cells) in unfit and filled(row.cells):
                raise RulecError(
                    f"{origin}, line {row.first_line}: found {counted(len(row.cells), 'cell')} where the table has "
                    f"{width:,}. {_advice(row, previous, width, separator)}"
                )
            previous = row
    parts = []
    for size, table in sorted(tables.items()):
        blank = text_array([""] * table.num_rows).cast(pa.string())
        parts.append(pa.table([*table.columns, *[blank] * (width - size)][:width], tables[width].column_names))
    places = np.argsort(np.argsort(records.widths, kind="stable"))
    return Grid(names, pa.concat_tables(parts).take(from_numpy(places)).columns, lines)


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
