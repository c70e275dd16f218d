"""From decision tables to a model. They are spelled as a rule file, whose mistakes are traced back to their cells."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from rulec.data.read_options import ReadOptions
from rulec.dsl.formatting import LANGUAGE_VERSION
from rulec.dsl.using import Opener, no_folder
from rulec.errors import RulecError, notify, quoted
from rulec.ir.policy import Policy
from rulec.ir.rules import key_of
from rulec.ir.schema import DEFAULT_OUTPUT_COLUMN, type_of
from rulec.tables.column_types import Reading, of_one_type, result_types
from rulec.tables.definitions import Defined, comment_lines
from rulec.tables.expressions import name_in
from rulec.tables.layout import CellError, Definitions, Heading, Table, blocks_of
from rulec.tables.overlaps import check_hit_policy
from rulec.tables.rules import Rule, RuleReader, blaming, rule_rows
from rulec.tables.sheets import Cell, read_book
from rulec.tables.source import CellErrors, Source
from rulec.tables.subjects import Subjects

_DECIMAL_COMMA = re.compile(r"(?:[<>=≤≥] *|\.\.)-?0,\d|0,\d+\.\.")


def read_tables(content: bytes, origin: str, options: ReadOptions, opener: Opener = no_folder) -> Policy:
    book = read_book(content, options, origin)
    cells = (cell for rows in book.sheets.values() for row in rows for cell in row.values())
    decimal_comma = book.has_semicolons or any(
        _DECIMAL_COMMA.search(cell.text) for cell in cells if len(cell.text) < 30
    )
    try:
        blocks = [block for sheet, rows in book.sheets.items() for block in blocks_of(rows, sheet)]
        if not any(isinstance(block, Table) for block in blocks):
            raise RulecError(
                f"{origin} holds no decision table: a header that names the columns, and a row for each rule."
            )
        speller = _Speller(blocks, decimal_comma, cache(opener))
        model = speller.model()
    except CellError as error:
        raise CellErrors([error]).in_file(origin) from None
    except CellErrors as errors:
        raise errors.in_file(origin) from None
    for notice in speller.notices:
        notify(notice)
    return model


class _Speller:
    """Each piece of the text is a Cell, with the address that it came from."""

    def __init__(self, blocks: Sequence[Definitions | Table], decimal_comma: bool, opener: Opener) -> None:
        self.notices: list[str] = []
        self._errors: list[CellError] = []
        self._blocks, self._opener = blocks, opener
        self._tables = [each for each in blocks if isinstance(each, Table)]
        self._defined = Defined([each for each in blocks if isinstance(each, Definitions)], opener)
        self._subjects = Subjects(self._tables, self._defined, decimal_comma, self._errors)
        # By the address of a test, what it tests and the address of that heading.
        self._tested: dict[str, Cell] = {}
        self._target: list[Cell] = []

    def model(self) -> Policy:
        pieces = self._pieces()
        if self._errors:
            raise CellErrors(self._errors)
        source = Source(pieces, self._tested)
        model = self._subjects.with_exact_text(source.parsed(self._opener))
        # By the address of each cell, its table's hit policy and the start of its row.
        marked = ((table.policy, row) for table in self._tables if table.policy for row in table.rows)
        rows = {cell.address: (policy, row[min(row)].address) for policy, row in marked for cell in row.values()}
        for listing in model.listings.values():
            starts = (listing.written.spans[key_of(each.name)].start for each in listing.branches if each.precondition)
            if found := [rows[address] for address in map(source.address, starts) if address in rows]:
                self.notices += check_hit_policy(model, listing, found[0][0], [place for _, place in found])
        return model

    def _pieces(self) -> list[Cell]:
        body = (self._list(each) if isinstance(each, Table) else self._defined.pieces(each) for each in self._blocks)
        pieces = [piece for each in body for piece in each]
        head = list(self._subjects.declarations())
        self.notices += self._subjects.notices()
        if not self._defined.version:
            version = Cell(f"rulec {LANGUAGE_VERSION}\n", pieces[0].address if pieces else "")
            return [version, *self._target, *head, *pieces]
        # New inputs follow the version, which must come first.
        at = next((at for at, piece in enumerate(pieces, 1) if re.match(r"(?i)\s*rulec\b", piece.text)), 0)
        return [*pieces[:at], *head, *pieces[at:]]

    def _list(self, table: Table) -> Iterator[Cell]:
        outputs = list(table.headings("then").values())
        tests = {at: self._subjects.of(table, each) for at, each in table.headings("if").items()}
        word, results = self._results(table)
        if word not in ("decide", "collect all") and len(outputs) > 1:
            raise CellError(outputs[1].address, f"A table of the kind {quoted(word)} has only one output.")
        reader = RuleReader(table, tests, {address: value.text for address, value in results}, self._errors)
        rules, is_factor = reader.rules(), word != "decide" and not table.collects
        self._tested |= reader.subjects
        yield from comment_lines(table.comments, (table.kind or outputs[0]).address)
        if is_factor and table.kind:
            yield table.kind._replace(text=f"{table.kind.text}:\n")
        elif not self._is_unnamed(table, results):
            for at, output in enumerate(outputs):
                yield Cell(f"{',' if at else word} {self._defined.declared(output.name)}", output.address)
            yield Cell(":\n", outputs[-1].address)
        if rules and rules[-1].terms[0] and not table.collects:
            last = rules[-1].name.address
            self.notices.append(
                f"{last}: The table has no last row of dashes, so a row that meets no rule gets "
                + ("0 points." if is_factor else "a missing result.")
            )
            rules.append(Rule(Cell("", last), [[]], [Cell("0" if is_factor else "missing", last)] * len(outputs), []))
        yield from (piece for rule in rules for piece in rule.pieces())
        if not is_factor:
            self._defined.names.update(name_in(each.name) for each in outputs)

    def _results(self, table: Table) -> tuple[str, list[Reading]]:
        """The table's kind, and each result that can be read."""
        reader, rows, columns = self._subjects.reader(table), rule_rows(table), dict[Heading, list[Reading]]()
        for at, heading in table.headings("then").items():
            readings = columns[heading] = []
            for cell in (row[at] for row in rows if at in row):
                with blaming(cell.address, self._errors):
                    readings.append(Reading(cell.address, reader.result(cell.text)))
        word, results = table.word, list[Reading]()
        # Under the hit policy C, only one column of text makes a plain `collect`.
        if word == "collect" and table.policy:
            kinds = {value.kind for readings in columns.values() for _, value in readings}
            word = "collect all" if len(columns) > 1 or "text" not in kinds or "expression" in kinds else word
        for heading, readings in columns.items():
            # An exported table has quotes round all of its text, so its long numbers are numbers.
            wanted = self._result_type(word, name_in(heading.name))
            results += of_one_type(readings, wanted, self._errors, may_be_ids=not self._defined.version)
        return word, results

    def _result_type(self, word: str, name: str) -> str | None:
        if word != "decide":
            return {"collect": "text", "collect all": None, "collect count": None}.get(word, "number")
        if (target := self._defined.target) and target.name.text == name:
            return type_of(target.classes.literals[0].value) if target.classes.literals else "number"
        return None

    def _is_unnamed(self, table: Table, results: Sequence[Reading]) -> bool:
        """A lone table of labels predicts its output, so that `eval` knows the answers' column."""
        output, *others = table.headings("then").values()
        if table.kind or others or any(each.kind is None for each in self._tables if each is not table):
            return False
        name, target = name_in(output.name), self._defined.target
        if self._defined.statements:
            return name == (target.name.text if target else DEFAULT_OUTPUT_COLUMN)
        if len(self._tables) == 1 and name != DEFAULT_OUTPUT_COLUMN:
            self._target = _target_line(Cell(self._defined.declared(output.name), output.address), results)
            return bool(self._target)
        return len(self._tables) == 1


def _target_line(name: Cell, results: Sequence[Reading]) -> list[Cell]:
    """Empty where the results are neither numbers nor of known classes."""
    labels: dict[str, str] = {}
    for address, value in (each for each in results if each.value.kind not in ("missing", "expression")):
        labels.setdefault(value.text, address)
    types, is_computed = result_types(results), any(each.value.kind == "expression" for each in results)
    if types <= {"number"} and (is_computed or set(labels) not in ({"0", "1"}, set())):
        return [name._replace(text=f"predict {name.text}: number\n")]
    if not labels or types & {"date", "timestamp"}:
        return []
    listed = (Cell(f"{',' if at else ''} {text}", place) for at, (text, place) in enumerate(labels.items()))
    return [name._replace(text=f"predict {name.text}: one of"), *listed, name._replace(text="\n")]
