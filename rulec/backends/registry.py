"""The targets, and what each must offer."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel, ConfigDict

from rulec.backends.sql.dialects import DIALECTS
from rulec.declarations import Option, option
from rulec.errors import RulecError
from rulec.ir.outputs import OutputColumn, main_output, step_columns
from rulec.ir.schema import DEFAULT_OUTPUT_COLUMN, ColumnType

if TYPE_CHECKING:
    import pyarrow as pa

    from rulec.ir.program import Program, Steps

# Each names a package here whose `backend` module has a BACKEND.
TARGETS = ("python", "javascript", "pmml", "sql")
DEFAULT_TABLE = "data"


ResultRows = Sequence[Sequence[Any]]


class ExportOptions(BaseModel):
    """None where the user did not say."""

    model_config = ConfigDict(frozen=True, defer_build=True, hide_input_in_errors=True)

    dialect: str | None = option(Option(f"One of {', '.join(DIALECTS)}. Default: {DIALECTS[0]}.", "NAME"))
    table: str | None = option(Option(f"The table that the query reads. Default: {DEFAULT_TABLE}.", "NAME"))
    output_column: str = option(Option("Call the label's column this, not prediction.", "NAME"), DEFAULT_OUTPUT_COLUMN)
    proba: bool = option(Option("Add each class's probability."), False)
    explain: bool = option(Option("Add the name of the deciding rule or leaf."), False)
    reasons: int | None = option(Option("Add the N factors of the score that cost the row most points.", "N"))
    plain: bool = option(Option("Write short, fast SQL for columns that already have their declared types."), False)
    nested: bool = option(Option("Read a path such as loan.amount from a struct, not a flat column."), False)
    expression: bool = option(Option("Write only the SQL expression for the label."), False)
    verify_table: bool = option(Option("First run the SQL on rows of --table itself. Exit 1 if it differs."), False)
    connect: str | None = option(Option("The server, or SQLite or DuckDB file, on which to verify.", "URL"), repr=False)

    @property
    def shapes_outputs(self) -> bool:
        return self.proba or self.explain or self.reasons is not None or self.output_column != DEFAULT_OUTPUT_COLUMN

    def refuse_sql_options(self) -> None:
        if self.dialect is not None or self.table is not None:
            raise RulecError("--dialect and --table go only with --to sql. A module is given its rows.")
        if self.plain or self.nested:
            raise RulecError(f"{'--plain' if self.plain else '--nested'} goes only with --to sql.")
        if self.expression or self.connect is not None:
            raise RulecError(f"{'--expression' if self.expression else '--connect'} goes only with --to sql.")

    def step_columns(self, program: Program, steps: Steps, taken: Iterable[str] = ()) -> list[OutputColumn]:
        if self.expression:
            return [OutputColumn(self.output_column, "value", main_output(steps))]
        extras: dict[str, Any] = {"proba": self.proba, "explain": self.explain, "reasons": self.reasons}
        return step_columns(program, steps, self.output_column, **extras, taken=taken)


class Run(NamedTuple):
    """What exported code gave."""

    # For each row in order: its label, then the rule's name and the probabilities where it has them.
    results: ResultRows
    explain: bool
    proba: bool
    # What ran it, with the version.
    runner: str
    # What the run could not cover.
    gaps: Sequence[str] = ()
    # Of `Steps`: what each place in a result holds.
    columns: Sequence[OutputColumn] = ()
    # The rows that it ran on, where the target could not hold those that it was given.
    rows: pa.Table | None = None
    # By row, the error of a target that has no other way to give no decision.
    refused: Mapping[int, str] = {}


class Backend(NamedTuple):
    # Refuses the options that do not apply. The second argument says whether the code will be verified.
    check: Callable[[ExportOptions, bool], None]
    emit: Callable[[Program, ExportOptions], str]
    # Runs the code on rows whose first column numbers them.
    run: Callable[[str, Program, ExportOptions, pa.Table], Run]
    # The files that go with the code, given the name of its own file if it has one.
    beside: Callable[[Program, str | None], dict[Path, str]] = lambda program, path: {}
    # Whether the code needs its arithmetic to stay within the range of a double.
    stays_in_range: Callable[[ExportOptions], bool] = lambda options: False
    # The types of input whose text is parsed by what runs the code, in its own way.
    engine_types: tuple[ColumnType, ...] = ()


def backend_named(name: str) -> Backend:
    if name not in TARGETS:
        raise RulecError(f"--to takes {', '.join(TARGETS)}, dmn or table, not {name!r}.")
    backend: Backend = import_module(f"rulec.backends.{name}.backend").BACKEND
    return backend


def tuples_of(rows: pa.Table) -> Iterator[tuple[Any, ...]]:
    for batch in rows.to_batches(10_000):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
