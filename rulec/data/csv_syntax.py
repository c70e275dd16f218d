"""Which characters part and enclose the cells of a delimited file, and its rows as these make them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from rulec.data.grids import Row
from rulec.data.layout import HEAD_ROWS, usual_width
from rulec.data.read_options import ReadOptions
from rulec.errors import RulecError

HEAD_BYTES = 2**20
_SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(rb'"?sep=([^\r\n"\x80-\xff])"?[,;\t|]*(?=[\r\n])', re.IGNORECASE)
_SINGLE_QUOTED_ROW = re.compile(r"(?:'[^']*')+(?:[,;\t|] *(?:'[^']*')+)+\s*")
_LOOSE_COMMA = re.compile(r"(?<!\d),|,(?!\d)")
# As R's write.table starts.
_SPACED_NAMES = re.compile(r'"[^"]*"(?: "[^"]*")+\s*')


class Syntax(NamedTuple):
    separator: str
    quote: str

    def rows(self, lines: Iterable[str], skipped: int = 0, strict: bool = False) -> Iterator[Row]:
        """`skipped` lines came before these."""
        csv.field_size_limit(2**31 - 1)
        reader = csv.reader(lines, delimiter=self.separator, quotechar=self.quote, skipinitialspace=True, strict=strict)
        done = skipped
        for cells in reader:
            yield Row(done + 1, done := skipped + reader.line_num, cells)

    def head(self, content: bytes, skipped: int) -> list[Row]:
        """The first rows below the skipped lines."""
        rows = list(islice(self.rows(islice(lines_of(content[:HEAD_BYTES]), skipped, None), skipped), HEAD_ROWS))
        # The last may have been cut short.
        return rows[:-1] if len(content) > HEAD_BYTES and len(rows) > 1 else rows


def lines_of(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8", "ignore", newline="")


def find_syntax(content: bytes, options: ReadOptions, origin: str) -> tuple[Syntax, int]:
    """From the start of a file. Also how many of its lines are known to stand above the table."""
    declared = _SEPARATOR_LINE.match(content)
    skipped = options.header_line - 1 if options.header_line else int(bool(declared))
    top = list(islice(lines_of(content[:HEAD_BYTES]), skipped, skipped + 5))
    quote = options.quote or ("'" if any(map(_SINGLE_QUOTED_ROW.fullmatch, top)) else '"')
    separator = options.separator_character or (declared[1].decode() if declared else None)
    if not separator and top and _SPACED_NAMES.fullmatch(top[0]):
        separator = " "
    return Syntax(separator or _find_separator(content, quote, skipped, origin), quote), skipped


def _find_separator(content: bytes, quote: str, skipped: int, origin: str) -> str:
    """The one that splits the most rows into the same number of cells."""
    scores = {}
    for separator in (each for each in _SEPARATORS if content.find(each.encode(), 0, HEAD_BYTES) >= 0):
        records = [row.cells for row in Syntax(separator, quote).head(content, skipped) if any(row.cells)]
        width = usual_width(record for record in records if len(record) > 1)
        agreeing = [record for record in records if len(record) == width]
        if agreeing and (2 * len(agreeing) > len(records) or len(records[0]) > 1):
            # Splitting at the wrong character leaves quotes in the cells.
            scores[separator] = (len(agreeing), -sum(quote in cell for record in agreeing for cell in record))
        if separator != "," and 2 * len(agreeing) > len(records) and _has_decimal_commas(agreeing):
            # A title with a comma in it would pass for the header of such rows.
            scores.pop(",", None)
    best = [separator for separator, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        raise RulecError(f"{origin} could be split at {best[0]!r} or at {best[1]!r}. Say which with --separator.")
    return best[0] if best else ","


def _has_decimal_commas(records: list[list[str]]) -> bool:
    """Whether the header has no comma, and the rows have them only between digits."""
    return "," not in "".join(records[0]) and not any(_LOOSE_COMMA.search(cell) for row in records for cell in row)
