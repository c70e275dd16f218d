"""The log of `rulec serve` as a table: the rows that it was sent, to be read as the server would read them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import IO, Any

from pydantic_core import from_json

from rulec.data.cells import Unreadable, text_of, trim
from rulec.data.frames import Frame
from rulec.data.json_lines import typed_column
from rulec.data.log_format import ABSENT, LOG_KEY, LOG_VERSION, starts_as_log
from rulec.errors import RulecError, counted, notify, quoted
from rulec.ir.schema import absent, name_key, unreadable
from rulec.limits import MAX_COLUMNS, MAX_REQUEST_DEPTH

# A caller can send any keys. Of those that are in under one row of a hundred, only this many become columns.
_MOST_RARE = 50
_STAMPS = {"log_id": "id", "log_time": "time"}

Rows = list[dict[str, Any]]


def read_decision_log(stream: IO[bytes], origin: str) -> Frame:
    """Each decision's id and time, then a column for each key. Nested objects have a column for each path."""
    stamps: dict[str, list[Any]] = {name: [] for name in _STAMPS}
    rows = []
    for entry in _entries(stream, origin):
        rows.append(_cells(entry))
        for name, key in _STAMPS.items():
            stamps[name].append(entry.get(key))
    counts, spellings = Counter(key for row in rows for key in row), dict[str, list[str]]()
    for key in counts:
        spellings.setdefault(name_key(key), []).append(key)
    # A key of the same name takes a stamp's place only if most rows have it.
    columns = {name: typed_column(cells) for name, cells in stamps.items() if counts[name] * 2 <= len(rows)}
    names = [name for name in _column_names(rows, counts, origin) if name_key(name) not in columns]
    columns |= {name: typed_column(_column(rows, name, spellings)) for name in names}
    return Frame(list(columns), list(columns.values()), len(rows))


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


def _cells(entry: Mapping[str, Any]) -> dict[str, Any]:
    cells = _flat(entry["row"])
    # In a table, one boolean where the rules test for "yes" would stop the whole run.
    refused = {name_key(each["problem"]) for each in entry.get("problems", ())}
    for name, cell in cells.items() if refused else ():
        if type(cell) is bool and name_key(unreadable(name)) in refused:
            cells[name] = Unreadable(text_of(cell))
        # A dot in a name may or may not be a path. The server knew.
        elif "." in name and name_key(absent(name)) in refused:
            cells[name] = ABSENT
    return cells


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
