"""Adds a model's answers to a table of any length, a batch at a time."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, BinaryIO

from rulec.backends.registry import ExportOptions
from rulec.data.batches import Batches
from rulec.data.inputs import UnreadableRows
from rulec.data.output import ScoredBatches
from rulec.data.source import Source
from rulec.data.survey import input_reader
from rulec.engine.interpreter import run_program
from rulec.engine.steps import Computed
from rulec.errors import counted, notify
from rulec.evaluate.explain import explanation
from rulec.ir.outputs import output_columns, prefix_of, reason_columns, require_free
from rulec.ir.program import Program, Steps
from rulec.workers import core_count


def write_predictions(
    program: Program,
    batches: Batches,
    shape: ExportOptions,
    why_not: bool,
    output: Callable[[], AbstractContextManager[BinaryIO]],
    write: Callable[[BinaryIO, ScoredBatches], None],
) -> int:
    """`output` is opened only once the whole table is known to be readable. Gives the rows with no decision."""
    taken, steps, broken = batches.first.names, program.output, []
    if isinstance(steps, Steps):
        columns = shape.model_copy(update={"explain": False}).step_columns(program, steps, taken)
        names, labels = [column.name for column in columns], len(steps.outputs)
    else:
        reason_columns(steps, shape.reasons)
        names, labels = [*output_columns(program, shape.output_column, proba=shape.proba, taken=taken)], 1
    inputs_of = input_reader(batches, program.inputs, program.header.missing)

    unreadable = UnreadableRows()

    def added_to(batch: Source) -> dict[str, Any]:
        table = inputs_of(batch)
        unreadable.add(table, batch)
        result = run_program(program, table, core_count())
        if isinstance(result, Computed):
            cells = list(map(result.cells, columns))
            broken.append(int((~result.valid & table.readable).sum()))
        else:
            cells = [result.label_cells(), *(result.probabilities().T if shape.proba else ())]
        added = list(zip(names, cells, strict=True))
        if shape.explain:
            words = explanation(program, table, why_not=why_not, jobs=core_count())
            added[labels:labels] = [(prefix_of(shape.output_column) + name, each) for name, each in words.items()]
            require_free(program, [name for name, _ in added], taken)
        return dict(added)

    with output() as stream:
        write(stream, ((batch, added_to(batch)) for batch in batches))
    unreadable.notify()
    if count := sum(broken):
        has_problem = isinstance(steps, Steps) and steps.requirements
        outcome = "a problem in place of a decision" if has_problem else "no decision. --explain names it"
        notify(f"{counted(count, 'row')} broke a requirement, and got {outcome}.")
    return unreadable.count + count
