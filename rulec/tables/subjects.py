"""What each `if` column tests. A name that nothing defines becomes an input, of the type that its cells suggest."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import get_args

from rulec.dsl.formatting import format_name
from rulec.dsl.statements import Call, Name, Operand
from rulec.errors import RulecError, did_you_mean, quoted
from rulec.ir.formulas import Function
from rulec.ir.policy import Policy
from rulec.ir.schema import literal_type
from rulec.tables.cells import CellReader
from rulec.tables.column_types import Reading, input_type
from rulec.tables.definitions import Defined
from rulec.tables.expressions import (
    as_operand,
    expression_in,
    expression_names,
    is_backticked,
    name_in,
    parts_in,
    path_in,
    type_given,
    type_taken,
)
from rulec.tables.layout import CellError, Heading, Table
from rulec.tables.rules import rule_rows
from rulec.tables.sheets import Cell

_QUOTED_WORDS = re.compile(r'(?:^|[(,] *)"[^\W\d][\w ]*"')


class Subjects:
    def __init__(self, tables: Sequence[Table], defined: Defined, decimal_comma: bool, errors: list[CellError]) -> None:
        self._tables, self._defined, self._errors = tables, defined, errors
        # The name in each heading, by its spelling in small letters; and by name, the first heading that has it.
        self._headings, self._typed = dict[str, str](), dict[str, str]()
        for each in (each for table in tables for each in table.headings("if").values()):
            self._headings.setdefault(name_in(each.name).casefold(), name_in(each.name))
            self._typed.setdefault(name_in(each.name), each.name)
        self._blank = CellReader(
            defined.names, defined.lists, self._headings, decimal_comma, percent_as_points=defined.in_points
        )
        # Inputs that no definition declares: the type of each, and where it is first named.
        self._new: dict[str, Cell] = {}
        self._exact: set[str] = set()
        # By heading, what its cells say before its type is known, and their faults.
        self._read: dict[str, tuple[list[Reading], list[CellError]]] = {}

    def reader(self, table: Table) -> CellReader:
        cells = (row[at] for row in table.rows for role in ("if", "then") for at in table.headings(role) if at in row)
        quotes_text = bool(table.policy) and any(_QUOTED_WORDS.search(cell.text) for cell in cells)
        return replace(self._blank, is_dmn=bool(table.policy), quotes_text=quotes_text, seen=[])

    def of(self, table: Table, heading: Heading) -> tuple[str, CellReader]:
        """What its cells test, and their reader."""
        text, name, defined = heading.name, name_in(heading.name), self._defined
        if (operand := self._expression(text)) is not None:
            for each in (each for each in expression_names(text) or () if each.text not in defined.names):
                self._add_operand(each, type_taken(operand, each.text) or "number", heading.address)
            return as_operand(text), self.reader(table)
        if re.search(r"\w\( *\)", text) and not is_backticked(text) and text not in defined.names:
            advice = "If it is a column's name, put it in backticks."
            self._errors.append(
                CellError(heading.address, f"{quoted(text)} calls a function that rulec lacks. {advice}")
            )
        if name not in defined.names:
            alike = (each for each in sorted(defined.names) if each.casefold() == name.casefold())
            name = next(alike, self._headings[name.casefold()])
        if name not in defined.names and name not in self._new:
            self._new[name] = Cell(self._type_of(name) or "text", heading.address)
        if table.policy:
            self._exact.add(name)
        line = defined.inputs.get(name)
        kind = line.type if line else self._new[name].text if name in self._new else None
        return format_name(name), replace(self.reader(table), kind=kind, values=defined.values(name))

    def declarations(self) -> Iterator[Cell]:
        for name, (kind, place) in self._new.items():
            typed = self._typed.get(name) or format_name(name)
            # A column cannot be a value and have fields too.
            is_flat = bool(path := path_in(typed)) and (path[0] in self._new or path[0] in self._defined.names)
            yield Cell(f"input {format_name(name) if is_flat else self._defined.declared(typed)}: {kind}\n", place)

    def notices(self) -> Iterator[str]:
        for name, (_, place) in self._new.items() if self._defined.inputs else ():
            yield f"{place}: {quoted(name)} is a new input.{did_you_mean(name, self._defined.inputs)}"

    def with_exact_text(self, model: Policy) -> Policy:
        """In DMN, case and spacing count."""
        exact = {name for name in self._exact if name in self._new and self._new[name].text == "text"}
        inputs = model.header.inputs
        return model.with_header(
            inputs=tuple(each.model_copy(update={"exact": True}) if each.name in exact else each for each in inputs)
        )

    def _expression(self, text: str) -> Operand | None:
        """None for a name, which may well look like an expression, as `length (cm)` and `R & D` do."""
        operand, names = expression_in(text), self._defined.names
        if operand is None or isinstance(operand, Name) or text in names:
            return None
        calls = {each.operator for each in parts_in(operand) if isinstance(each, Call) and each.is_function}
        used = (each.text for each in expression_names(text) or ())
        is_known = all(each in names or each in self._headings.values() for each in used)
        is_meant = is_known or (calls and re.search(r"\w\(", text)) or re.search(r" ([*/+^]|\?\?) |^\(if ", text)
        return operand if is_meant and calls <= {*get_args(Function), "probability"} else None

    def _add_operand(self, name: Name, kind: str, place: str) -> None:
        known = self._new.get(name.text) or Cell(self._type_of(name.text) or kind, place)
        # Dates beside a timestamp are whole days, so the column's own tests keep their meaning.
        self._new[name.text] = known._replace(text=kind) if (known.text, kind) == ("date", "timestamp") else known
        self._typed.setdefault(name.text, ".".join(map(format_name, name.path or (name.text,))))

    def _type_of(self, name: str) -> str | None:
        """Of an input that nothing declares. None if no cell says."""
        readings, errors = self._readings(name)
        self._errors += errors
        if kind := input_type(readings, self._errors):
            return kind
        compared = [(name_in(each.text), each) for _, each in readings if each.kind == "expression"]
        for other in self._headings.values():
            uses = (each for _, each in self._readings(other)[0] if each.kind == "expression")
            for use in (each for each in uses if name in (used.text for used in expression_names(each.text) or ())):
                if name_in(use.text) != name and (operand := expression_in(use.text)):
                    return type_taken(operand, name) or "number"
                compared.append((other, use))
        for other, _ in compared:
            line = self._defined.inputs.get(other)
            if kind := literal_type(line.type) if line else input_type(self._readings(other)[0], []):
                return kind
        operands = [expression_in(each.text) for _, each in compared]
        if any(each.is_bound for _, each in compared):
            return "number"
        return next(filter(None, map(type_given, operands)), None)

    def _readings(self, name: str) -> tuple[list[Reading], list[CellError]]:
        """What the cells below its headings compare it with."""
        if name in self._read:
            return self._read[name]
        readings, errors = self._read[name] = list[Reading](), list[CellError]()
        for table in self._tables:
            headings = table.headings("if").items()
            places = [at for at, each in headings if name_in(each.name).casefold() == name.casefold()]
            reader = self.reader(table) if places else self._blank
            for cell in (row[at] for row in (rule_rows(table) if places else ()) for at in places if at in row):
                try:
                    reader.test("x", cell.text)
                except RulecError as error:
                    errors.append(CellError(cell.address, str(error)))
                readings += (Reading(cell.address, each) for each in reader.seen)
                reader.seen.clear()
        return readings, errors
