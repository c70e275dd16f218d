"""Where the table starts among a file's rows, and how wide it is."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from rulec.data.headers import Record, could_head, is_value
from rulec.data.read_options import ReadOptions
from rulec.errors import RulecError, counted, notify
from rulec.limits import MAX_COLUMNS

# How many rows at the top of a file are studied for its layout.
HEAD_ROWS = 100
# The most lines of a title above a table.
TITLE_ROWS = 4


def filled(record: Record) -> int:
    return sum(bool(cell.strip()) for cell in record)


def usual_width(records: Iterable[Record]) -> int:
    """The commonest number of cells, and the earliest among equals."""
    widths = Counter(len(record) for record in records)
    return widths.most_common(1)[0][0] if widths else 0


def check_width(width: int, origin: str) -> None:
    if width > MAX_COLUMNS:
        raise RulecError(f"{origin} has {counted(width, 'column')}; the limit is {MAX_COLUMNS:,}.")


def find_start(head: Sequence[Record], options: ReadOptions, origin: str, prose: Collection[int] = ()) -> int:
    """The index of the header, or of the first row where there is none: past any title and empty rows.

    `head` starts at the header's line, where that is stated. The rows in `prose` have a space after each separator.
    """
    used, has_header = [index for index, record in enumerate(head) if filled(record)], options.header
    if options.header_line:
        if 0 not in used:
            raise RulecError(f"{origin} has no names on line {options.header_line}. Check --header-line.")
        return 0
    if not used:
        raise RulecError(f"{origin} is empty.")
    width = usual_width(head[index] for index in used if len(head[index]) > 1)
    fullest = max((filled(head[index]) for index in used if len(head[index]) == width), default=1)

    def is_title(index: int) -> bool:
        record = head[index]
        if not has_header:
            return len(record) == 1 < width
        if record[0].startswith("#") and len(record) != width:
            return True
        if filled(record) >= fullest or (fullest == 2 and len(record) == 2 and not record[0].strip()):
            return False
        stands_apart = index + 1 not in used and any(filled(below) == fullest for below in head[index + 2 : index + 4])
        # pandas leaves the names of an index blank.
        if len(record) == width and not stands_apart and 1 < filled(record) == filled(record[-filled(record) :]):
            return False
        return 2 * filled(record) <= fullest or (stands_apart and filled(record) <= 2)

    start = next((index for index in used if not is_title(index)), used[0])
    if has_header and all(is_value(cell) for cell in head[start] if cell.strip()):
        return used[0]  # That is a row of data, so what stood above it was the header after all.
    if has_header:
        start = _below_wide_title(head, used[used.index(start) :], prose)
    if start != used[0]:
        notify(f"{origin}: skipped {counted(used.index(start), 'title line')} above the table.")
    return start


def _below_wide_title(head: Sequence[Record], used: list[int], prose: Collection[int]) -> int:
    """A title with commas in it has several cells. Its spacing or its width gives it away, if names follow it."""
    for count, index in enumerate(used[1:TITLE_ROWS], 1):
        record, below = head[index], [head[each] for each in used[count + 1 :]]
        widths = {len(each) for each in below}
        if index not in prose and len(record) == usual_width(below):
            odd = all(each in prose or len(head[each]) not in widths for each in used[:count])
            if odd and could_head(record, below):
                return index
    return used[0]
