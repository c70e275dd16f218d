"""The Python target: its options, and how to run a generated module."""

import pickle
import subprocess
import sys
from typing import Any

from rulec.backends.python.module import emit_python
from rulec.backends.registry import ODDS_TOLERANCE, Backend, ExportOptions, Run, tuples_of
from rulec.errors import ExportMismatch, notify
from rulec.ir.outputs import has_probabilities, step_columns
from rulec.ir.program import Lookup, Program, Steps
from rulec.limits import MAX_REASONS

_SCORER = """
import pickle, sys, types
code, names, rows, explain, proba, reasons = pickle.load(sys.stdin.buffer)
module = {"__name__": "exported"}
exec(compile(code, "exported.py", "exec"), module)
answers = []
for row in (dict(zip(names, cells)) for cells in rows):
    if reasons is not None:
        options = types.SimpleNamespace(explain=explain, proba=proba, reasons=reasons)
        answers.append(module["_added"](module["_read_row"](row), options))
        continue
    rule = [module["explain"](row)] if explain else []
    answers.append((module["predict"](row), *rule, *(module["predict_proba"](row).values() if proba else ())))
pickle.dump(answers, sys.stdout.buffer)
"""


def _check(options: ExportOptions, verifying: bool) -> None:
    options.refuse_sql_options()
    if options.shapes_outputs:
        flags = "--reasons, " * (options.reasons is not None) + "--proba, --explain and --output-column"
        notify(f"{flags} shape SQL only. Give them to the Python script when you run it.")


def _run(code: str, program: Program, options: ExportOptions, rows: Any) -> Run:
    # The module always offers all that the model can say.
    output, proba = program.output, has_probabilities(program)
    explain, columns, reasons, tolerance = isinstance(output, Lookup | Steps), [], None, 0.0
    if isinstance(output, Steps):
        reasons = min(len(output.scorecard.factors), MAX_REASONS) if output.scorecard else 0
        columns = step_columns(program, output, proba=proba, explain=True, reasons=reasons or None)
        tolerance = ODDS_TOLERANCE
    request = (code.encode(), rows.column_names, list(tuples_of(rows)), explain, proba, reasons)
    # Isolated, and with the standard library alone.
    command = [sys.executable, "-I", "-S", "-c", _SCORER]
    done = subprocess.run(command, input=pickle.dumps(request), capture_output=True, check=False)
    if done.returncode:
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ExportMismatch(f"The export failed in Python: {last_line or f'exit code {done.returncode}'}")
    return Run(
        pickle.loads(done.stdout), explain, proba, f"Python {sys.version.split()[0]}", tolerance, columns=columns
    )


BACKEND = Backend(_check, lambda program, options: emit_python(program), _run)
