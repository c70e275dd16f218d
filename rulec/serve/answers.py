"""What the server says of one row, from one pass through the code that `Model.decide` runs."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from rulec.api.deciding import fitted_row_function
from rulec.api.model import Model
from rulec.backends.python.row_function import reasons_of, row_function
from rulec.data.rows import RowReader, row_reader
from rulec.errors import NoDecision, RulecError, quoted, shortened
from rulec.ir.policy import Policy
from rulec.ir.program import Steps
from rulec.ir.schema import Input, unreadable
from rulec.ir.steps import inputs_behind
from rulec.lowering import lower, lower_stepwise
from rulec.serve.bodies import Row

Answer = dict[str, Any]

_EXPECTED = {
    "number": "a finite number",
    "boolean": "true or false",
    "date": "a date such as 2026-03-31",
    "timestamp": "a timestamp such as 2026-03-31T14:05:00",
}


class Answerer:
    """One version of a model, compiled."""

    def __init__(self, model: Model) -> None:
        self.model, self.fingerprint = model, model.fingerprint
        self.steps: Steps | None = None
        if isinstance(model._ir, Policy):
            self.program, self.steps = lower_stepwise(model._ir)
            self._trace = row_function(self.program, self.steps, self.steps.outputs)
        else:
            self.program = lower(model._ir)
            self._trace = fitted_row_function(self.program)
        self._reasons = reasons_of(self.steps) if self.steps and self.steps.scorecard else None
        self._behind = inputs_behind(self.steps.steps) if self.steps else {}
        self._cell_faults = _cell_faults(self.program.inputs)
        # So that no request waits for a kernel to compile.
        self.answer(dict.fromkeys(model.inputs))

    def answer(self, row: Row) -> Answer:
        """A reply, but for its id."""
        try:
            outputs, rules, problems = self._trace(row)
        except NoDecision as refusal:
            problems = refusal.problems
        except RulecError:
            return {"fingerprint": self.fingerprint, "problems": list(self._field_by_field(row))}
        if problems:
            return {"fingerprint": self.fingerprint, "problems": self._described(problems)}
        reasons = self._reasons(rules) if self._reasons else []
        return {"fingerprint": self.fingerprint, "outputs": outputs, "reasons": reasons, "rules": rules}

    def __reduce__(self) -> tuple[type["Answerer"], tuple[Model]]:
        return Answerer, (self.model,)

    def _described(self, problems: list[str]) -> list[Answer]:
        """A broken requirement is listed for each input on which it depends."""
        described = []
        for problem in problems:
            if problem in self._cell_faults:
                described.append(self._cell_faults[problem])
                continue
            fields: list[str | None] = [
                each.name for each in self.program.inputs if each.name in self._behind.get(problem, ())
            ]
            message = f"The row breaks the requirement {quoted(problem)}."
            described += (_fault(field, problem, message) for field in fields or [None])
        return described

    def _field_by_field(self, row: Row) -> Iterator[Answer]:
        """For a row at which the reader stopped, as at two keys that differ only in case."""
        for name, read in self._readers.items():
            try:
                yield from self._described(read(row)[1])
            except NoDecision as refusal:
                yield from self._described(refusal.problems)
            except RulecError as error:
                yield _fault(name, unreadable(name), str(error))

    @cached_property
    def _readers(self) -> dict[str, RowReader]:
        program = self.program._replace(output=self.steps._replace(offsets={})) if self.steps else self.program
        return {each.name: row_reader(program._replace(inputs=(each,)), None) for each in program.inputs}


def _cell_faults(inputs: tuple[Input, ...]) -> dict[str, Answer]:
    faults = []
    for each in inputs:
        listed = f"one of {shortened(', '.join(map(str, each.values)), 200)}"
        expected = listed if each.is_closed else _EXPECTED.get(each.type, "text")
        faults.append(_fault(each.name, unreadable(each.name), f"Expected {expected}."))
        faults.append(_fault(each.name, f"absent {each.name}", "The row lacks this key. For missing, send null."))
    return {fault["problem"]: fault for fault in faults}


def _fault(field: str | None, problem: str, message: str) -> Answer:
    return {"field": field, "problem": problem, "message": message}
