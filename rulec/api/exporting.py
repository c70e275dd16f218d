"""A model as code that runs without rulec, on request with proof that it agrees with the model."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rulec.api.loading import load
from rulec.api.model import Model
from rulec.api.sources import opened
from rulec.backends.registry import DEFAULT_TABLE, ExportOptions, backend_named
from rulec.backends.sql.dialects import DIALECTS
from rulec.declarations import documents
from rulec.errors import ExportMismatch, RulecError, counted, notify, quoted
from rulec.files import FilePath
from rulec.ir.policy import Policy
from rulec.ir.program import Nearest, Program, Steps, programs_in
from rulec.ir.schema import DEFAULT_OUTPUT_COLUMN
from rulec.lowering import lower

if TYPE_CHECKING:
    from rulec.analysis.space import Row
    from rulec.data.opening import Data
    from rulec.ir.models import AnyModel
    from rulec.tables.sheets import Sheets


@documents(ExportOptions)
def export(
    model: Model | FilePath,
    to: str = "sql",
    dialect: str = DIALECTS[0],
    table: str = DEFAULT_TABLE,
    *,
    output_column: str = DEFAULT_OUTPUT_COLUMN,
    proba: bool = False,
    explain: bool = False,
    reasons: int | None = None,
    plain: bool = False,
    nested: bool = False,
    expression: bool = False,
    verify: Data | None = None,
    verify_table: bool = False,
    connect: str | None = None,
) -> str:
    """The text of a standalone Python or JavaScript module, an SQL query, or a PMML or DMN document.

    Args:
        model: A model, or its file.
        to: python, javascript, sql, pmml or dmn, or table for the CSV text of a decision table.
        verify: Rows on which to run the text first, with generated ones. A difference raises ExportMismatch.
    """
    given = {name: value for name, value in locals().items() if name in ExportOptions.model_fields}
    # A default counts as not given, or Python and JavaScript would refuse it as an option for SQL.
    given |= {
        "dialect": None if dialect == DIALECTS[0] else dialect,
        "table": None if table == DEFAULT_TABLE else table,
    }
    return export_and_report(model, to, ExportOptions.model_construct(**given), verify, lambda summary: None)


def export_and_report(
    model: Model | FilePath, to: str, options: ExportOptions, verify: Data | None, report: Callable[[str], None]
) -> str:
    """`report` is told what was verified."""
    if to == "table":
        from rulec.tables.sheets import csv_text

        return csv_text(decision_tables(model, options, verify))
    if to == "dmn":
        from rulec.backends.dmn.document import emit_dmn

        return emit_dmn(_whole_model(model, to, options, verify))
    backend = backend_named(to)
    if options.verify_table and to != "sql":
        raise RulecError("--verify-table goes only with --to sql.")
    backend.check(options, verify is not None)
    ir = _model_of(model)
    program = lower(ir)
    code = backend.emit(program, options)
    if verify is not None:
        from rulec.verify.comparison import verify_export

        reaching = tested_rows(ir, program) if isinstance(ir, Policy) else []
        verdict = verify_export(
            program,
            partial(backend.run, code, program, options),
            opened(verify),
            reaching,
            plain=options.plain,
            in_range=backend.stays_in_range(options),
            engine_types=backend.engine_types,
        )
        tests = len(ir.tests) if isinstance(ir, Policy) else 0
        report(
            verdict.summary + (f" They include the file's {counted(tests, 'test')}, with no failure." if tests else "")
        )
        for gap in verdict.gaps:
            notify(gap)
    if options.verify_table:
        from rulec.verify.own_table import verify_on_table

        verdict = verify_on_table(code, program, options)
        report(verdict.summary)
        for gap in verdict.gaps:
            notify(gap)
    if any(isinstance(each.decider, Nearest) for each in programs_in(program)):
        notify(
            "A KNN model is its training rows, so this code contains every one of them. Share it as you would the data."
        )
    return code


def decision_tables(model: Model | FilePath, options: ExportOptions, verify: Data | None) -> Sheets:
    from rulec.tables.writing import tabulated

    return tabulated(_whole_model(model, "table", options, verify))


def _whole_model(model: Model | FilePath, to: str, options: ExportOptions, verify: Data | None) -> AnyModel:
    """For a target that holds the rules as they are written."""
    if verify is not None or options.model_dump(exclude_defaults=True):
        raise RulecError(
            f"--to {to} writes the whole rule file, and takes no other option. To check it, use import and diff."
        )
    return _model_of(model)


def _model_of(model: Model | FilePath) -> AnyModel:
    return (load(model) if isinstance(model, str | os.PathLike) else model)._ir


def files_beside(model: Model, to: str, path: str | None) -> dict[Path, str]:
    """What goes with an export that is written to `path`, such as a JavaScript module's declarations."""
    return {} if to == "dmn" else backend_named(to).beside(lower(model._ir), path)


def tested_rows(policy: Policy, program: Program) -> list[Row]:
    """Those of its tests, which must pass, then others that reach its rules."""
    from rulec.analysis.witnesses import Witnesses
    from rulec.evaluate.examples import run_examples

    if policy.tests and (failed := [test["name"] for test in run_examples(policy)["tests"] if not test["passed"]]):
        raise ExportMismatch(f"The file's test {quoted(failed[0])} fails, so no export can pass it. See rulec test.")
    witnesses = Witnesses(policy)
    rows = [witnesses.run(dict(test.given)) for test in policy.tests]
    # The solver finds rows for the rules of a `Lookup`.
    rows += witnesses.varied if isinstance(program.output, Steps) else []
    return [each.row for each in sorted(rows, key=lambda each: each.problem is not None)]
