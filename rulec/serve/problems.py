"""Why a row gets no decision, field by field."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from rulec.analysis.readings import all_readers
from rulec.data.rows import RowReader, row_reader
from rulec.errors import NoDecision, RulecError, quoted, shortened
from rulec.ir.formulas import Reference, names_in
from rulec.ir.program import Program, Steps
from rulec.ir.schema import Input, Value, absent, unreadable
from rulec.ir.steps import Use, input_sources, names_read
from rulec.serve.bodies import Row

Fault = dict[str, str | None]

_EXPECTED = {
    "number": "a finite number",
    "boolean": "true or false",
    "date": "a date such as 2026-03-31",
    "timestamp": "a timestamp such as 2026-03-31T14:05:00",
}


class Problems:
    def __init__(self, program: Program) -> None:
        self._program, self._faults = program, dict[str, list[Fault]]()
        for problem, (inputs, message) in _causes(program).items():
            fields: list[str | None] = [each.name for each in program.inputs if each.name in inputs]
            self._faults[problem] = [_fault(field, problem, message) for field in fields or [None]]
        for each in program.inputs:
            problem = absent(each.name)
            self._faults[problem] = [_fault(each.name, problem, "The row lacks this key. For missing, send null.")]

    def described(self, problems: Iterable[str]) -> list[Fault]:
        """A problem is listed for each input on which it depends."""
        return [fault for problem in problems for fault in self._faults[problem]]

    def field_by_field(self, row: Row) -> list[Fault]:
        """For a row at which a reader stopped, as at two keys that differ only in case."""
        found: dict[str, Fault] = {}
        for name, read in self._readers:
            try:
                faults = self.described(read(row)[1])
            except NoDecision as refusal:
                faults = self.described(refusal.problems)
            except RulecError as error:
                faults = [_fault(name, unreadable(name), str(error))]
            if faults:
                found.setdefault(name, faults[0])
        return list(found.values())

    @cached_property
    def _readers(self) -> list[tuple[str, RowReader]]:
        return list(_readers(self._program, self._program.inputs))


def allowed_values(column: Input) -> tuple[Value, ...] | None:
    """None unless its list is closed, here or in a used model that reads the same cell."""
    allowed = column.values if column.is_closed else None
    for _, own in column.readings:
        if (theirs := allowed_values(own)) is not None:
            allowed = theirs if allowed is None else tuple(each for each in allowed if each in theirs)
    return allowed


def _causes(program: Program) -> dict[str, tuple[set[str], str]]:
    """By problem, the inputs behind it and its message."""
    causes = {unreadable(each.name): ({each.name}, f"Expected {_expected(each)}.") for each in program.inputs}
    if not isinstance(steps := program.output, Steps):
        return causes
    behind = input_sources(steps.steps)
    for each in steps.requirements:
        causes[each.name] = behind(names_read(each)), f"The row breaks the requirement {quoted(each.name)}."
    for use in (step for step in steps.steps if isinstance(step, Use)):
        given, names = dict(use.given), use.problems
        for problem, (inputs, message) in _causes(steps.programs[use.name]).items():
            read = (name for each in inputs for name in names_in(given.get(each, Reference(each))))
            causes.setdefault(names[problem], (behind(read), f"In {quoted(use.name)}: {message}"))
    return causes


def _expected(column: Input) -> str:
    if (allowed := allowed_values(column)) is None:
        is_whole = any(each.whole for each in all_readers(column))
        return "a whole number" if is_whole else _EXPECTED.get(column.type, "text")
    return f"one of {shortened(', '.join(map(str, allowed)), 200)}"


def _readers(program: Program, inputs: Sequence[Input]) -> Iterator[tuple[str, RowReader]]:
    """One for each of these inputs alone, and then those of the used models that read the same cells."""
    steps = program.output if isinstance(program.output, Steps) else None
    alone = program._replace(output=steps._replace(offsets={})) if steps else program
    for each in inputs:
        yield each.name, row_reader(alone._replace(inputs=(each,)), None)
        for use, own in each.readings:
            assert steps is not None
            yield from _readers(steps.programs[use], [own])


def _fault(field: str | None, problem: str, message: str) -> Fault:
    return {"field": field, "problem": problem, "message": message}
