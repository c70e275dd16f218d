"""One row at a time, for the models that are not rule files."""

from collections.abc import Callable, Mapping
from typing import Any

from rulec.backends.python.backend import loaded_module
from rulec.backends.python.row_function import Decider, RowFunction, Trace
from rulec.data.rows import no_decision, row_reader
from rulec.ir.outputs import reason_columns
from rulec.ir.program import Descend, Lookup, Program
from rulec.ir.schema import CONTINUOUS, as_number

# Past this, the generated module takes seconds to load.
_MOST_LEAVES = 200_000

# From clean inputs to the deciding leaf, if it is of a single tree, and the label.
_Labeller = Callable[[dict[str, Any]], tuple[Any, ...]]


def fitted_row_function(program: Program) -> RowFunction:
    """Trees run as their generated Python. Neighbours and huge forests are quicker in the engine."""
    label_of: _Labeller
    if isinstance(trees := program.decider, Descend) and trees.leaf_count <= _MOST_LEAVES:
        module = loaded_module(program)
        read, label_of = row_reader(program, module["MISSING"]), module["_decide"]
    else:
        read, label_of = row_reader(program, None), _by_engine(program)
    name = program.header.output_name

    def trace(row: Mapping[str, Any]) -> Trace:
        inputs, problems = read(row)
        leaf, label, *_ = (None, None) if problems else label_of(inputs)
        return {name: label}, {name: leaf} if leaf else {}, problems

    return trace


def fitted_decider(program: Program) -> Decider:
    trace = fitted_row_function(program)

    def decide(row: Mapping[str, Any], reasons: int | None) -> dict[str, Any]:
        outputs, _, problems = trace(row)
        if problems:
            raise no_decision(program, problems, row)
        # It refuses a request for any.
        reason_columns(program.output, reasons)
        return outputs

    return decide


def _by_engine(program: Program) -> _Labeller:
    import numpy as np

    from rulec.data.table import MISSING_CODE, Column, Table
    from rulec.engine.interpreter import run_program

    def column(kind: Any, value: Any) -> Column:
        if kind in CONTINUOUS:
            return Column(kind, np.array([np.nan if value is None else as_number(value)]))
        code, categories = (MISSING_CODE, ()) if value is None else (0, (value,))
        return Column(kind, np.array([code], np.int32), categories)

    def label_of(inputs: dict[str, Any]) -> tuple[Any, ...]:
        table = Table({each.name: column(each.type, inputs[each.name]) for each in program.inputs}, 1)
        result: Any = run_program(program, table)
        return result.names()[0] if isinstance(program.output, Lookup) else None, result.labels().item(0)

    return label_of
