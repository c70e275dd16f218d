"""Adds a model's answers to a table of any length, a batch at a time."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, BinaryIO

from rulec.backends.registry import ExportOptions
from rulec.data.added_columns import ScoredBatches
from rulec.data.batches import Batches
from rulec.data.source import Source
from rulec.data.survey import input_reader
from rulec.engine.interpreter import run_program
from rulec.evaluate.explain import explanation
from rulec.ir.outputs import named_after, output_columns
from rulec.ir.program import Program
from rulec.workers import core_count


def write_predictions(
    program: Program,
    batches: Batches,
    shape: ExportOptions,
    why_not: bool,
    output: Callable[[], AbstractContextManager[BinaryIO]],
    write: Callable[[BinaryIO, ScoredBatches], None],
) -> None:
    """`output` is opened only once the whole table is known to be readable."""
    taken = batches.first.names
    label, *shares = output_columns(program, shape.output_column, proba=shape.proba, taken=taken)
    inputs_of = input_reader(batches, program.inputs, program.header.missing)

    def added_to(batch: Source) -> dict[str, Any]:
        table = inputs_of(batch)
        result = run_program(program, table, core_count())
        added = {label: result.labels()}
        if shape.explain:
            columns = explanation(program, table, why_not=why_not, jobs=core_count())
            added |= zip(named_after(program, label, columns, taken)[1:], columns.values(), strict=True)
        if shape.proba:
            added |= zip(shares, result.probabilities().T, strict=True)
        return added

    with output() as stream:
        write(stream, ((batch, added_to(batch)) for batch in batches))
