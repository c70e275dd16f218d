"""The PMML target, and how to run a document."""

from decimal import Decimal
from importlib.util import find_spec
from typing import Any

from rulec.backends.pmml.cells import ENGINE_TYPES
from rulec.backends.pmml.document import emit_pmml, pmml_columns
from rulec.backends.pmml.jpmml import evaluate
from rulec.backends.registry import Backend, ExportOptions, Run, tuples_of
from rulec.data.cells import text_of
from rulec.errors import RulecError
from rulec.ir.outputs import has_probabilities
from rulec.ir.program import Program


def _check(options: ExportOptions, verifying: bool) -> None:
    options.refuse_sql_options()
    if verifying and find_spec("jpmml_evaluator") is None:
        raise RulecError("Verifying PMML needs JPMML and Java. Install the first with: pip install 'rulec[pmml]'")


def _run(code: str, program: Program, options: ExportOptions, rows: Any) -> Run:
    columns, names = pmml_columns(program, options), rows.column_names[1:]
    given = [dict(zip(names, map(_cell, row[1:]), strict=True)) for row in tuples_of(rows)]
    runner, answers = evaluate(code, given, [each.name for each in columns])
    refused = {at: each for at, each in enumerate(answers) if isinstance(each, str)}
    results = [() if at in refused else each for at, each in enumerate(answers)]
    return Run(results, True, has_probabilities(program), runner, columns=columns, refused=refused)


def _cell(cell: object) -> object:
    """As Java would hold it, but a date goes as its text."""
    if isinstance(cell, Decimal):
        return int(cell) if cell == cell.to_integral_value() else float(cell)
    return cell if cell is None or isinstance(cell, int | float) else text_of(cell)


BACKEND = Backend(_check, emit_pmml, _run, engine_types=ENGINE_TYPES)
