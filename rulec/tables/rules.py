"""From a table's rows to its rules, and from those to their text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from rulec.dsl.formatting import format_label, format_name
from rulec.errors import RulecError, quoted
from rulec.ir.rules import OTHERWISE
from rulec.tables.cells import CellReader
from rulec.tables.column_types import Reading, require_one_currency
from rulec.tables.definitions import comment_lines
from rulec.tables.expressions import name_in
from rulec.tables.layout import CellError, Table
from rulec.tables.sheets import Cell, Row, address_in

_COMPARISON = re.compile(r"\s*(?:[<>≤≥]=?|[(\[](?=.*\.\.)) *[-$€£]?\d")
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')


class Rule(NamedTuple):
    name: Cell
    # Each alternative's tests. The default has one alternative with none.
    terms: list[list[Cell]]
    results: list[Cell]
    comments: list[str]
    keep: bool = False
    facts: Sequence[Cell] = ()
    because: Sequence[Cell] = ()

    def pieces(self) -> Iterator[Cell]:
        name, place = self.name
        yield from comment_lines(self.comments, place)
        if self.terms[0]:
            yield Cell(("keep " if self.keep else "") + (name and f"rule {format_name(name)}: "), place)
        for alternative, term in enumerate(self.terms):
            for at, cell in enumerate(term):
                yield cell._replace(text=f"{'and' if at else 'or' if alternative else 'if'} {cell.text} ")
        for at, cell in enumerate(self.results):
            yield cell._replace(text=f"{',' if at else 'then' if self.terms[0] else OTHERWISE} {cell.text}")
        for cell in self.because:
            if (text := cell.text.strip()) != "-":
                yield cell._replace(text=f" because {text if _QUOTED.fullmatch(text) else format_label(text)}")
        yield from (cell._replace(text=f" [{cell.text.strip(' []')}]") for cell in self.facts)
        yield Cell("\n", (self.facts or self.results)[-1].address)


@contextmanager
def blaming(place: str, errors: list[CellError]) -> Iterator[None]:
    try:
        yield
    except RulecError as error:
        errors.append(error if isinstance(error, CellError) else CellError(place, str(error)))


class RuleReader:
    def __init__(
        self,
        table: Table,
        tests: Mapping[int, tuple[str, CellReader]],
        results: Mapping[str, str],
        errors: list[CellError],
    ) -> None:
        """`tests` has each column's subject and reader. `results` has, by address, those that could be read."""
        self._table, self._tests, self._results, self._errors = table, tests, results, errors
        # By column, the values in it.
        self._compared: dict[int, list[Reading]] = {at: [] for at in tests}
        # By the address of a test, what it tests and the address of that heading.
        self.subjects: dict[str, Cell] = {}

    def rules(self) -> list[Rule]:
        table, rules, comments, is_told = self._table, list[Rule](), list[str](), False
        for row in table.rows:
            comments += (row[at].text for at in table.headings("comment") if at in row)
            own = {at: cell for at, cell in row.items() if at not in table.headings("comment")}
            is_ended = bool(rules) and not rules[-1].terms[0]
            if _is_remark(own, table, is_ended):
                comments += dict.fromkeys(cell.text.removeprefix("#").strip() for cell in own.values())
                continue
            with blaming(row[min(row)].address, self._errors):
                rule, comments = self._rule(row, comments), []
                if not is_ended:
                    _add(rule, rules)
                elif not is_told and all(each.text for each in rule.results):
                    is_told = True
                    raise RulecError(
                        f"No row can reach this rule, since the one at {rules[-1].name.address} tests nothing. "
                        "Put that last."
                    )
        for readings in self._compared.values():
            require_one_currency(readings, self._errors)
        if rules:
            rules[-1].comments.extend(comments)
        return rules

    def _rule(self, row: Row, comments: list[str]) -> Rule:
        table = self._table
        if stray := [cell for at, cell in row.items() if at not in table.columns]:
            raise CellError(
                stray[0].address, "This cell's column has no heading. In CSV, a cell with a comma needs quotes."
            )
        roles = ("rule", "because", "keep", "facts")
        named = {role: [row[at] for at in table.headings(role) if at in row] for role in roles}
        term, results = self._term(row), []
        for at in table.headings("then"):
            cell = row.get(at) or Cell("", address_in(row, at))
            # One that could not be read has its error already, and only a cell's first is shown.
            if cell.address not in self._results:
                self._errors.append(CellError(cell.address, "This rule has no result. For a missing one, write null."))
            results.append(cell._replace(text=self._results.get(cell.address, "")))
        name = next(iter(named["rule"]), Cell("", row[min(row)].address))
        if name.text.strip().lower() == OTHERWISE and term:
            raise CellError(term[0].address, "The row `otherwise` tests nothing. Put this test in a row above it.")
        if table.collects and not term:
            term = self._always(name, [name, *(row[at] for at in self._tests if at in row)])
        text = "" if re.fullmatch(r"[\d.]+|-", name.text.strip()) else name_in(name.text)
        keep = any(list(map(_is_yes, named["keep"])))
        return Rule(name._replace(text=text), [term], results, comments, keep, named["facts"], named["because"])

    def _term(self, row: Row) -> list[Cell]:
        term = []
        for at, (subject, reader) in ((at, each) for at, each in self._tests.items() if at in row):
            with blaming(row[at].address, self._errors):
                # Stands in for a faulty test, so that its row is not taken for the default.
                term.append(row[at])
                self.subjects[row[at].address] = Cell(subject, self._table.columns[at].address)
                test = reader.test(subject, row[at].text)
                term[-1:] = [row[at]._replace(text=test)] if test else []
            self._compared[at] += (Reading(row[at].address, each) for each in reader.seen)
            reader.seen.clear()
        return term

    def _always(self, name: Cell, cells: Sequence[Cell]) -> list[Cell]:
        """In DMN, a row of dashes is collected like any other that holds. People also mean it as the default."""
        if any(cell.text.strip().lower() in (OTHERWISE, "else") for cell in cells):
            return []
        if not self._table.policy and self._table.word == "collect":
            raise RulecError("This row tests nothing, and a plain `collect` has no default.")
        if not self._table.policy:
            raise RulecError(
                "Does this row always count, or only where no other does? For the first, give the table a hit policy "
                "such as C+. For the second, write `otherwise` in it."
            )
        return [name._replace(text="true")]


def rule_rows(table: Table) -> list[Row]:
    notes = table.headings("comment")
    rows = ({at: cell for at, cell in row.items() if at not in notes} for row in table.rows)
    return [row for row in rows if not _is_remark(row, table, is_ended=True)]


def _is_yes(cell: Cell) -> bool:
    is_yes = cell.text.strip().lower() in ("yes", "y", "x", "true", "1", "keep")
    if not is_yes and cell.text.strip().lower() not in ("no", "n", "-", "false", "0"):
        raise CellError(cell.address, f"Expected yes or no, but found {quoted(cell.text)}.")
    return is_yes


def _is_remark(row: Row, table: Table, is_ended: bool) -> bool:
    """A row with a subheading or a footnote, or with nothing but a comment."""
    if len(set(row.values())) != 1:
        return not row
    role = table.columns[min(row)].role if min(row) in table.columns else None
    if role == "if" and _COMPARISON.match(row[min(row)].text):
        return False
    is_marked = bool(re.match(r"(?i)#|notes?:", row[min(row)].text))
    return role != "then" and (is_ended or is_marked or role == "rule" or len(row) == len(table.columns) > 1)


def _add(rule: Rule, rules: list[Rule]) -> None:
    """Neighbouring rows of one name are one rule's alternatives."""
    above = rules[-1] if rules else None
    if not (above and rule.name.text and rule.name.text == above.name.text and rule.terms[0]):
        rules.append(rule)
        return
    for cell, expected in zip([*rule.results, *rule.because], [*above.results, *above.because], strict=False):
        # A result that could not be read is blank, and has its own error.
        if cell.text and expected.text and cell.text != expected.text:
            message = f"This row has the name of the rule above, but not its result in {expected.address}. Rename it."
            raise CellError(cell.address, message)
    comments = above.comments + [each for each in rule.comments if each not in above.comments]
    rules[-1] = above._replace(
        keep=above.keep or rule.keep,
        terms=above.terms + rule.terms,
        because=above.because or rule.because,
        facts=above.facts or rule.facts,
        comments=comments,
    )
