"""One sheet of an Excel workbook, as a grid of text."""

import io
from datetime import datetime, time

import numpy as np
import pyarrow as pa

from rulec.data.arrow import text_array
from rulec.data.cells import text_of
from rulec.data.grids import Grid
from rulec.data.layout import HEAD_ROWS, check_width, find_start
from rulec.data.read_options import ReadOptions
from rulec.errors import RulecError, did_you_mean, notify, quoted


def read_workbook(content: bytes, options: ReadOptions, origin: str) -> Grid:
    rows = [[_text(value) for value in row] for row in _values(content, options.sheet, origin)]
    above, has_header = (options.header_line or 1) - 1, options.header
    start = above + find_start(rows[above : above + HEAD_ROWS], options, origin)
    width = len(rows[start])
    check_width(width, origin)
    body = rows[start + has_header :]
    columns = [pa.chunked_array([text_array(row[index] for row in body)]) for index in range(width)]
    return Grid(rows[start] if has_header else [""] * width, columns, np.arange(start + has_header, len(rows)) + 1)


def _text(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return text_of(value)


def _values(content: bytes, sheet: str | None, origin: str) -> list[list[object]]:
    try:
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum
    except ImportError as error:
        raise RulecError(f"Reading {origin} needs an extra package: pip install python-calamine") from error
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is None:
            visible = (each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible)
            used = [each for each in map(book.get_sheet_by_name, visible) if each.height]
            if not used:
                return []
            # A cover sheet has a single row or column.
            sheet = next((each for each in used if min(each.height, each.width) > 1), used[0]).name
            if others := ", ".join(quoted(each.name) for each in used if each.name != sheet):
                notify(f"{origin}: reading the sheet {quoted(sheet)}. Pass --sheet for {others}.")
        elif sheet not in book.sheet_names:
            hint = did_you_mean(sheet, book.sheet_names) or f" It has {', '.join(map(quoted, book.sheet_names))}."
            raise RulecError(f"{origin} has no sheet {quoted(sheet)}.{hint}")
        return [list(row) for row in book.get_sheet_by_name(sheet).to_python(skip_empty_area=False)]
    except CalamineError as error:
        raise RulecError(f"{origin} is not a readable Excel workbook: {error}") from error
