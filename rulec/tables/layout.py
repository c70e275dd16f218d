"""Finds the tables and the definitions on a sheet, and what each column of a table is for."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rulec.errors import RulecError, notify, quoted
from rulec.tables.hit_policies import CHOICES, KINDS, hit_policy, mentioned_policy
from rulec.tables.sheets import Cell, Row

_HEADING = re.compile(
    r'(decide|collect(?: +(?:all|sum|min|max|count))?|(?:keep +)?factor +".*"(?: *\[.*\])?):?', re.IGNORECASE
)
_ROLES = {
    "if": "if|when|inputs?|conditions?",
    "then": "then|outputs?|actions?|results?",
    "comment": "comments?|notes?|annotations?|remarks?|description",
    "rule": r"rules?|rule[ _]?(name|id|no\.?|number|#)|#|n[or]\.?",
}
_MARKED = re.compile(r"(?:(if|when|then)\s|(input|output) ?:)\s*(\S.*)", re.IGNORECASE | re.DOTALL)
_MISPLACED = "A hit policy goes in the first cell of its table's header."
_RULE_ID = re.compile(r"(r|rule|#)\W?\d+", re.IGNORECASE)
_LIKE_A_TEST = re.compile(r"[-<>≤≥\[]|[\d.]+$|not\(")


class CellError(RulecError):
    def __init__(self, address: str, message: str) -> None:
        super().__init__(message)
        self.address = address


class Heading(NamedTuple):
    """Of a column."""

    # rule, if, then, because, keep, facts or comment.
    role: str
    name: str
    address: str


class Definitions(NamedTuple):
    """Statements of the rule language, in the given column, with comments to their right."""

    column: int
    rows: list[Row]


class Table(NamedTuple):
    # decide, a kind of collect or a factor's line, if a cell above the table says so.
    kind: Cell | None
    comments: list[str]
    columns: dict[int, Heading]
    rows: list[Row]
    # DMN's letter, and any sign after it.
    policy: Cell | None = None

    @property
    def word(self) -> str:
        return _word(self.kind) if self.kind else "decide"

    @property
    def collects(self) -> bool:
        return self.word.startswith("collect")

    def headings(self, role: str) -> dict[int, Heading]:
        return {at: each for at, each in self.columns.items() if each.role == role}


def blocks_of(rows: Sequence[Row], sheet: str) -> Iterator[Definitions | Table]:
    runs: list[list[Row]] = [[]]
    # Whether a header that comes now belongs to the rows above it.
    is_open = True
    for row in rows:
        is_header = _is_header(row)
        if _starts_definitions(row) or _kind(row) or (is_header and not is_open):
            runs.append([])
            is_open = not _starts_definitions(row)
        is_open &= not is_header
        runs[-1].append(row)
    for run in filter(None, runs):
        if _starts_definitions(run[0]):
            yield Definitions(min(run[0]), run[1:])
        elif _kind(run[0]) or any(map(_is_header, run)) or sum(len(_texts(row)) > 1 for row in run) > 1:
            yield _table(run)
        elif misplaced := _misplaced_policy(run):
            raise misplaced
        elif len(runs) > 1 and hit_policy(" ".join(_texts(run[-1]))):
            raise CellError(run[-1][min(run[-1])].address, _MISPLACED)
        elif len(runs) == 1 and sheet:
            notify(f"The sheet {quoted(sheet)} holds no table, and was left out.")


def _texts(row: Row) -> list[str]:
    """A merged cell counts once."""
    return [cell.text.strip() for cell in dict.fromkeys(row.values())]


def _starts_definitions(row: Row) -> bool:
    first, *others = (text.lower() for text in _texts(row))
    return first in ("definition", "definitions") and [_role(each) for each in others] in ([], ["comment"])


def _kind(row: Row) -> Cell | None:
    first = row[min(row)]
    found = _HEADING.fullmatch(first.text.strip()) if set(row) <= {min(row), min(row) + 1} else None
    return first._replace(text=found[1]) if found else None


def _word(kind: Cell) -> str:
    """Its keywords, without a factor's name."""
    return "factor" if '"' in kind.text else " ".join(kind.text.lower().split())


def _is_header(row: Row) -> bool:
    """Whether it is surely a header. One `then` is not enough, since a rule's comment may start so."""
    marks = [(found[1] or found[2]).lower() if (found := _MARKED.match(text)) else _role(text) for text in _texts(row)]
    named = any(map(_MARKED.match, _texts(row)))
    if hit_policy(_texts(row)[0]) and _marks_inputs(row):
        marks[0] = "rule"
    return named and len(marks) > 1 and marks[0] is not None and not {"then", "output"}.isdisjoint(marks[1:])


def _role(text: str) -> str | None:
    return next((role for role, words in _ROLES.items() if re.fullmatch(f"({words}):?", text.strip(), re.I)), None)


def _table(run: list[Row]) -> Table:
    kind, comments, beside = _kind(run[0]), [], Row()
    if kind:
        beside, run = dict([*run[0].items()][1:]), run[1:]
        comments = [cell.text for cell in beside.values()]
        if not run:
            raise CellError(kind.address, "Expected a table below this.")
    at = _header_place(run)
    band = run[at - 1] if at and _is_band(run[at - 1], run[at]) else {}
    titles = run[: at - bool(band)]
    comments += (" ".join(_texts(row)) for row in titles)
    # The corner may stand in either row.
    header, rows = {at: cell for at, cell in band.items() if at < min(run[at])} | run[at], run[at + 1 :]
    corner, first = min(header), header[min(header)]
    if not rows:
        raise CellError(first.address, "This table has no rules below its header.")
    if misplaced := _misplaced_policy(rows):
        raise misplaced
    # In an exported table, what stands beside the kind is a comment of the rule file.
    titles += [beside] if beside and (first.text, header[max(header)].text) != ("rule", "comment") else []
    stated = [each for row in titles if (each := _policy_in_title(row))]
    stated += [cell for cell in band.values() if cell != first and hit_policy(cell.text)]
    if hit_policy(first.text) and (len(first.text.strip()) > 1 or first in band.values() or _is_corner(header, rows)):
        stated.append(first)
        header[corner] = first._replace(text="rule")
    elif (letter := first.text.strip()) in ("U", "F"):
        raise CellError(
            first.address,
            f"Is {letter} a hit policy or an input? Number the rules from 1, or head each input `if NAME`.",
        )
    elif mentioned_policy(first.text) is not None:
        raise CellError(first.address, f"Expected a hit policy here: {CHOICES}.")
    elif corner and _are_numbered(rows, corner - 1):
        header = {corner - 1: first._replace(text="rule")} | header
    policy = _one_policy(stated, kind)
    if policy and not kind and (word := KINDS[policy.text][0]) != "decide":
        kind = policy._replace(text=word)
    return Table(kind, comments, _columns(header, band), rows, policy)


def _policy_in_title(row: Row) -> Cell | None:
    first = row[min(row)]
    if (text := mentioned_policy(" ".join(_texts(row)))) is not None:
        return first._replace(text=text)
    # A table may well be called Priority.
    return first if hit_policy(first.text) and first.text.strip().lower() != "priority" else None


def _misplaced_policy(rows: Sequence[Row]) -> CellError | None:
    for row in (row for row in rows if len(_texts(row)) <= 2):
        if hit_policy(mentioned_policy(" ".join(_texts(row))) or "") and mentioned_policy(_texts(row)[0]) is not None:
            return CellError(row[min(row)].address, _MISPLACED)
    return None


def _one_policy(stated: Sequence[Cell], kind: Cell | None) -> Cell | None:
    policy = None
    for text, address in stated:
        if (letter := hit_policy(text)) not in KINDS:
            raise CellError(address, f"The hit policy {text.strip()} is not supported. Use {CHOICES}.")
        assert letter
        if policy and policy.text != letter:
            raise CellError(address, f"This hit policy is not the one in {policy.address}. Keep one of them.")
        if kind and _word(kind) not in KINDS[letter]:
            raise CellError(address, f"The hit policy {letter} does not go with {quoted(kind.text)} in {kind.address}.")
        policy = Cell(letter, address)
    return policy


def _is_corner(header: Row, rows: Sequence[Row]) -> bool:
    """Whether the first column is of the rules' numbers or names, and no input that happens to be called A."""
    corner = min(header)
    texts = [row[corner].text.strip() for row in rows if corner in row and len(_texts(row)) > 1]
    return _marks_inputs(header) or _are_numbered(rows, corner) or all(map(_RULE_ID.fullmatch, texts))


def _are_numbered(rows: Sequence[Row], column: int) -> bool:
    numbers = [row[column].text.strip(" .") for row in rows[:2] if column in row]
    full = [row[column].text.strip(" .") for row in rows if column in row and len(_texts(row)) > 1]
    return numbers == ["1", "2"][: len(rows)] or full[:2] == ["1", "2"]


def _marks_inputs(header: Row) -> bool:
    marked = (_MARKED.match(each.text.strip()) for each in header.values())
    return any(_role(found[1] or found[2]) == "if" for found in marked if found)


def _header_place(run: list[Row]) -> int:
    """Below any titles, and below a row that marks the inputs and the outputs."""
    places = range(len(run))
    marked = (
        at + _is_band(*run[at : at + 2]) for at in places[:-1] if _is_header(run[at]) or _is_band(*run[at : at + 2])
    )
    filled = Counter(column for row in run for column in row)
    # The corner above the rules' numbers may be empty.
    usual = sorted(column for column, rows in filled.items() if 2 * rows > len(run))[1:]
    wide = (at for at in places if len(_texts(run[at])) > 1 and run[at].keys() >= set(usual))
    return next(marked, next(wide, 0))


def _is_band(row: Row, below: Row) -> bool:
    roles = {_role(text) for text in _texts(row) if not hit_policy(text)}
    is_header = len(below) == 2 and _texts(row)[0].lower() == "condition"
    return None not in roles and roles >= {"if", "then"} and not is_header


def _columns(header: Row, band: Row) -> dict[int, Heading]:
    columns, unmarked = dict[int, Heading](), []
    marks_inputs = _marks_inputs(header)
    for at, (text, address) in header.items():
        text, own = text.strip(), _role(text)
        above = next((_role(band[each].text) for each in sorted(band, reverse=True) if each <= at), None)
        if found := _MARKED.match(text):
            role, text = _role(found[1] or found[2]), found[3]
        elif _LIKE_A_TEST.match(text):
            raise CellError(address, f"Expected a header row that names each column, but found {quoted(text)}.")
        elif (
            (at == min(header) or marks_inputs) and (own == "rule" or text.lower() in ("name", "id")) and above != "if"
        ):
            role = "rule"
        elif own == "comment" and not (at in band and above in ("if", "then")):
            role = own
        elif text.lower() in ("because", "keep", "facts") and (
            marks_inputs or any(each.role == "then" for each in columns.values())
        ):
            role = text.lower()
        elif (role := above) is None:
            unmarked.append(at)
        columns[at] = Heading(role or "if", text, address)
    if not any(each.role == "then" for each in columns.values()):
        if not unmarked:
            raise CellError(header[min(header)].address, "This table has no output. Head its column `then NAME`.")
        at = unmarked.pop()
        output = columns[at] = columns[at]._replace(role="then")
        inputs = ", ".join(each.name for each in columns.values() if each.role == "if") or "nothing"
        notify(
            f"{output.address}: {output.name} is taken to be the output, decided by {inputs}. For other outputs, "
            "head each of their columns `then NAME`."
        )
    if marks_inputs and unmarked:
        _, name, address = columns[unmarked[0]]
        raise CellError(
            address,
            f"Is {quoted(name)} an input, an output or a note? Head it `if {name}`, `then {name}` or `comment`.",
        )
    return columns
