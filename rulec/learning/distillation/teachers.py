"""A classifier to imitate, with the rows of one table to ask it about."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.data.estimators import unused_name
from rulec.data.inputs import read_inputs
from rulec.data.source import Source
from rulec.data.table import Rows, Table
from rulec.engine.interpreter import run_program
from rulec.errors import RulecError, quoted
from rulec.ir.models import AnyModel
from rulec.ir.policy import Policy
from rulec.learning.options import LearnOptions, flag
from rulec.lowering import lower


class Answers(NamedTuple):
    # The columns that rules may test, with the teacher's labels as the truth.
    dataset: Dataset
    probabilities: NDArray[np.float64] | None

    def take(self, rows: Rows) -> "Answers":
        return Answers(self.dataset.take(rows), None if self.probabilities is None else self.probabilities[rows])


class Teacher(Protocol):
    # To follow "Distilled from".
    description: str
    source: Source
    # Its inputs.
    names: Sequence[str]
    answers: Answers

    def ask(self, rows: Sequence[NDArray[np.intp]]) -> NDArray[np.int32]:
        """The class of each row that is put together from these rows of each input."""

    def answers_on(self, data: Any, source: Source) -> Answers:
        """For a second table, typed like the first."""


class ModelTeacher:
    """A tree, a forest, boosted trees or neighbours."""

    def __init__(self, model: AnyModel, source: Source, options: LearnOptions) -> None:
        if isinstance(model, Policy):
            raise RulecError("The teacher is a rule file already. Give a tree, a forest, boosted trees or neighbours.")
        if not model.classes:
            raise RulecError("A teacher gives classes, and this one gives a number. Use rulec rules MODEL DATA.")
        for name in sorted({"types", "missing_values", "ordered"} & options.given.keys()):
            raise RulecError(f"The teacher says how its columns are read, so leave out {flag(name)}.")
        self._program, self._jobs = lower(model), options.threads
        self.description, self.source = f"a {model.kind} model", source.require_rows()
        self.names: Sequence[str] = [each.name for each in self._program.inputs]
        assert model.header.target is not None
        self._target = options.target or model.header.target.name
        if unused_name(self._target, self.names) != self._target:
            raise RulecError(
                f"The target {quoted(self._target)} is an input of the teacher. Give its answers another name."
            )
        flat = source.flattened()
        ignored = {each for name in options.ignore for each in flat.find_all(name)}
        self._hidden = [name for name in self.names if flat.find(name) in ignored]
        self._table = self._read(source)
        self.answers = self._answers(self._table)

    def ask(self, rows: Sequence[NDArray[np.intp]]) -> NDArray[np.int32]:
        columns = {name: self._table.columns[name].take(own) for name, own in zip(self.names, rows, strict=True)}
        table = replace(self._table, columns=columns, row_count=len(rows[0]))
        return run_program(self._program, table, self._jobs).predicted().astype(np.int32)

    def answers_on(self, data: Any, source: Source) -> Answers:
        return self._answers(self._read(source.require_rows()))

    def _read(self, source: Source) -> Table:
        return read_inputs(source, self._program.inputs, self._program.header.missing).past_slips()

    def _answers(self, table: Table) -> Answers:
        result, header = run_program(self._program, table, self._jobs), self._program.header
        markers = {each.name: each.missing for each in header.inputs if each.missing}
        y = result.predicted().astype(np.int32)
        dataset = Dataset(
            table,
            self._target,
            self._program.classes,
            y,
            missing=header.missing,
            own_markers=markers,
            paths=header.paths,
            percent_as_points=header.percent_as_points,
        )
        return Answers(dataset.without(self._hidden), result.probabilities())
