"""The log of `rulec serve` as a table: the rows that it was sent, to be read as the server would read them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import IO, Any, NamedTuple

from pydantic_core import from_json

from rulec.data.cells import Unreadable, text_of, trim
from rulec.data.distinct import Cells
from rulec.data.frames import Frame, as_cells
from rulec.data.json_lines import typed_column
from rulec.data.log_format import ABSENT, LOG_KEY, LOG_VERSION, starts_as_log
from rulec.data.rows import ABSENT as NO_CELL
from rulec.data.rows import cell_in
from rulec.errors import RulecError, counted, notify, quoted
from rulec.ir.schema import Input, absent, name_key
from rulec.ir.tested_text import truth_word
from rulec.limits import MAX_COLUMNS, MAX_REQUEST_DEPTH

# A caller can send any keys. Of those that are in under one row of a hundred, only this many become columns.
_MOST_RARE = 50
_AMBIGUOUS = Unreadable("(two keys)")
_STAMPS = {"log_id": "id", "log_time": "time"}

Rows = list[dict[str, Any]]


class Traffic(NamedTuple):
    # As they were sent.
    rows: Rows
    # All that the server found in them.
    problems: set[str]


class LoggedColumns(dict[str, Any]):
    """Columns cannot tell every row's shape, such as "x.y" from a y inside x. So a model reads the rows as sent."""

    def __init__(self, columns: Mapping[str, Any], traffic: Traffic) -> None:
        super().__init__(columns)
        self._traffic, self._read = traffic, dict[Input, Cells | None]()

    def as_served(self, column: Input) -> Cells | None:
        """None for an input that no row has, and that the server never asked for."""
        if column not in self._read:
            refuses_booleans = truth_word(column) is not None
            cells = [_served(column, row, refuses_booleans) for row in self._traffic.rows]
            is_known = absent(column.name) in self._traffic.problems or any(cell is not ABSENT for cell in cells)
            self._read[column] = as_cells(typed_column(cells)) if is_known else None
        return self._read[column]


def _served(column: Input, row: Mapping[str, Any], refuses_booleans: bool) -> Any:
    """What would stop a table's whole run costs only its own row at the server."""
    try:
        cell = cell_in(column.name, column.path, row)
    except RulecError:
        return _AMBIGUOUS
    if refuses_booleans and type(cell) is bool:
        return Unreadable(text_of(cell))
    return ABSENT if cell is NO_CELL else cell


def read_decision_log(stream: IO[bytes], origin: str) -> tuple[Frame, Traffic]:
    """Each decision's id and time, then a column for each key or nested path."""
    stamps: dict[str, list[Any]] = {name: [] for name in _STAMPS}
    traffic = Traffic([], set())
    for entry in _entries(stream, origin):
        traffic.rows.append(entry["row"])
        traffic.problems.update(each["problem"] for each in entry.get("problems", ()))
        for name, key in _STAMPS.items():
            stamps[name].append(entry.get(key))
    rows = list(map(_flat, traffic.rows))
    counts, spellings = Counter(key for row in rows for key in row), dict[str, list[str]]()
    for key in counts:
        spellings.setdefault(name_key(key), []).append(key)
    # A key of the same name takes a stamp's place only if most rows have it.
    columns = {name: typed_column(cells) for name, cells in stamps.items() if counts[name] * 2 <= len(rows)}
    names = [name for name in _column_names(rows, counts, origin) if name_key(name) not in columns]
    columns |= {name: typed_column(_column(rows, name, spellings)) for name in names}
    return Frame(list(columns), list(columns.values()), len(rows)), traffic


def _entries(stream: IO[bytes], origin: str) -> Iterator[dict[str, Any]]:
    stream.seek(0)
    torn = []
    for number, line in enumerate(stream, 1):
        try:
            entry = from_json(line)
        except ValueError:
            if starts_as_log(line):
                torn += [number] if line.strip() else []
                continue
            entry = None
        if not (isinstance(entry, dict) and entry.get(LOG_KEY) == LOG_VERSION and isinstance(entry.get("row"), dict)):
            raise RulecError(f"{origin}, line {number}: this is not a line of a decision log that this rulec can read.")
        yield entry
    if torn:
        notify(f"Left out {counted(len(torn), 'unfinished line')} of {origin}, first line {torn[0]}.")


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    if dict not in map(type, row.values()):
        return row
    cells = {key: value for key, value in row.items() if type(value) is not dict}
    for key in (key for key in row if key not in cells):
        cells |= {f"{key}.{field}": value for field, value in _flat(row[key]).items()}
    return cells


def _column_names(rows: Rows, counts: Counter[str], origin: str) -> list[str]:
    """In the order in which they appear. Keys that differ only in case or spacing go by their commonest spelling."""
    parents = {parent for key in counts for parent in _parents(key)}
    parents -= {key for row in rows for key in parents.intersection(row) if row[key] is not None}
    common, rare, seen = list[str](), list[str](), set[str]()
    for key, count in counts.most_common():
        look = " ".join(key.split()).lower()
        if look and key not in parents and (look not in seen or count * 2 > len(rows)):
            (common if count * 100 >= len(rows) else rare).append(key)
            seen.add(look)
    kept = set([*common, *rare[:_MOST_RARE]][: MAX_COLUMNS - len(_STAMPS)])
    if left := [key for key in (*common, *rare) if key not in kept]:
        notify(f"Left out {counted(len(left), 'rare key')} of {origin}, such as {quoted(left[0])}.")
    return [key for key in counts if key in kept]


def _parents(path: str) -> list[str]:
    # No request is nested deeper, and a key may be nothing but dots.
    parts = path.split(".", MAX_REQUEST_DEPTH)
    return [".".join(parts[:end]) for end in range(1, len(parts))]


def _column(rows: Rows, name: str, spellings: Mapping[str, list[str]]) -> list[Any]:
    """A row that lacks this very key has the cell of the one key like it, or None under a blank parent."""
    alike = set(spellings[name_key(name)]) - {name}
    parents = {key for parent in _parents(name) for key in spellings.get(name_key(parent), ())}
    if not alike and not parents:
        return [row.get(name, ABSENT) for row in rows]

    def otherwise(row: dict[str, Any]) -> Any:
        if found := row.keys() & alike:
            return ABSENT if len(found) > 1 else row[found.pop()]
        return ABSENT if all(trim(text_of(row[key])) for key in row.keys() & parents) else None

    return [row[name] if name in row else otherwise(row) for row in rows]
