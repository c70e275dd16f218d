"""Any file or frame, opened as a Source."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from rulec.data.arff import ARFF_START, read_arff
from rulec.data.decision_log import LoggedColumns, read_decision_log
from rulec.data.delimited import read_delimited
from rulec.data.foreign import START_BYTES, refuse_foreign_file, refuse_table_format
from rulec.data.frames import Frame, split_frame
from rulec.data.grids import Grid, Spool, joined
from rulec.data.json_lines import JSON_START, read_json_lines
from rulec.data.layout import check_width
from rulec.data.local_numbers import usual_decimal
from rulec.data.locales import Locale
from rulec.data.log_format import LOG_START
from rulec.data.parquet import split_parquet, split_parquet_folder
from rulec.data.read_options import ReadOptions
from rulec.data.source import IN_MEMORY, Source
from rulec.data.tidying import namesakes, tidy, unique_names
from rulec.data.unpacking import PARQUET, WORKBOOKS, open_bytes
from rulec.data.workbook import Marks, read_workbook, with_marks
from rulec.decoding import TextFile
from rulec.files import FilePath, refuse_url


class ArrowStream(Protocol):
    """A pandas, polars or Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


# Enough to reach past the comments that describe an ARFF file.
_OPENING_BYTES = 2**18
_DECLARED = {"header": True, "header_line": 1}
_DEFAULTS = ReadOptions.model_construct()
Data = Source | FilePath | Mapping[str, Any] | Sequence[Mapping[str, Any]] | ArrowStream | NDArray[Any]


def open_source(data: Data, options: ReadOptions = _DEFAULTS) -> Source:
    """`data` is a path, "-" for standard input, a frame, a dict of columns or a list of rows."""
    if isinstance(data, Source):
        return data
    if not isinstance(data, str | os.PathLike):
        options.check()
        return next(_typed_parts(lambda: [split_frame(data)], IN_MEMORY)())
    with ExitStack() as files:
        return next(read_parts(data, options, files, in_batches=False)())


def read_parts(
    path: FilePath, options: ReadOptions, files: ExitStack, in_batches: bool
) -> Callable[[], Iterator[Source]]:
    """A function that goes through a file's rows, in one part or in batches, for as long as `files` is open."""
    refuse_url(path)
    options.check()
    origin = "standard input" if path == "-" else str(path)
    if path and path != "-" and Path(path).is_dir():
        refuse_table_format(origin)
        return _typed_parts(partial(split_parquet_folder, origin, in_batches), origin)
    stream = open_bytes(path, origin, files)
    start, separator = stream.read(START_BYTES), None
    refuse_foreign_file(start, origin)
    if start.startswith(PARQUET) and (origin.endswith(".parquet") or _ending(stream) == PARQUET):
        return _typed_parts(partial(split_parquet, stream, origin, in_batches), origin)
    # Before its encoding is guessed, since a last line that is cut short may end within a character.
    if start.startswith(LOG_START):
        logged, traffic = read_decision_log(stream, origin)
        (whole,) = _typed_parts(lambda: [logged], origin)()
        served = replace(whole, columns=LoggedColumns(whole.columns, traffic))
        return lambda: iter([served])
    grids: Iterable[Grid]
    marks: Marks = {}
    if start.startswith(WORKBOOKS):
        sheet, marks = read_workbook(start + stream.read(), options, origin)
        grids = [sheet]
    else:
        text = TextFile(stream, origin, options.encoding)
        opening = next(text.blocks(_OPENING_BYTES), b"")
        if JSON_START.match(opening):
            frame = read_json_lines(text, origin)
            return _typed_parts(lambda: [frame], origin)
        if ARFF_START.match(opening):
            # Its names are declared, so their look is not in question.
            grids, separator, options = read_arff(text, origin), ",", options.model_copy(update=_DECLARED)
        else:
            grids, separator = read_delimited(text, options, origin)
        grids = Spool(grids, files) if in_batches else list(grids)
    word = "line" if separator else "row"
    top, kept, tidied = tidy(grids, options, origin, word)
    # A workbook's own numbers arrive with points, and so say nothing about those that were typed as text.
    hint = usual_decimal(top.columns, separator) if separator else None
    locale = Locale(options.decimal, options.date_format, hint, separator, options.latest_year)
    names = unique_names(top.names, origin)
    twins = namesakes(top.names, names)

    def source(grid: Grid) -> Source:
        columns = (with_marks(each, grid.lines, marks.get(at)) for each, at in zip(grid.columns, kept, strict=True))
        return Source(origin, dict(zip(names, columns, strict=True)), grid.lines, word, locale, namesakes=twins)

    return lambda: map(source, tidied() if in_batches else [joined(tidied())])


def _ending(stream: IO[bytes]) -> bytes:
    stream.seek(-len(PARQUET), os.SEEK_END)
    return stream.read()


def _typed_parts(frames: Callable[[], Iterable[Frame]], origin: str) -> Callable[[], Iterator[Source]]:
    names: list[str] = []
    twins: dict[str, tuple[str, ...]] = {}

    def parts() -> Iterator[Source]:
        row = 1
        for given, columns, row_count, carried in frames():
            check_width(len(given), origin)
            # Only once, since renaming gives a notice.
            if not names:
                names[:] = unique_names(given, origin)
                twins.update(namesakes(given, names))
            positions = np.arange(row, row + row_count)
            yield Source(origin, dict(zip(names, columns, strict=True)), positions, carried=carried, namesakes=twins)
            row += row_count

    return parts
