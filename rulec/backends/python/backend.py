"""The Python target: a module that needs only the standard library, and how to run one."""

import pickle
import re
import subprocess
import sys
from collections.abc import Mapping
from functools import partial
from typing import Any

from rulec.backends.module_context import module_context, reader_arguments
from rulec.backends.output_types import OutputType, label_type, nested_types, prediction_type, rule_type
from rulec.backends.python.spelling import PYTHON, python_literal
from rulec.backends.registry import Backend, ExportOptions, Run, tuples_of
from rulec.backends.source_text import templates
from rulec.data.cells import number_spellings
from rulec.errors import ExportMismatch, notify
from rulec.ir.outputs import RULE_COLUMN, has_probabilities, most_reasons, probability_column, step_columns
from rulec.ir.program import FirstMatch, Lookup, Program, Steps, programs_in
from rulec.ir.schema import (
    DEFAULT_OUTPUT_COLUMN,
    Input,
)
from rulec.ir.tested_text import boolean_refusals

_SCORER = """
import pickle, sys, types
code, names, rows, explain, proba, reasons = pickle.load(sys.stdin.buffer)
module = {"__name__": "exported"}
exec(compile(code, "exported.py", "exec"), module)
answers = []
for row in (dict(zip(names, cells)) for cells in rows):
    if reasons is not None:
        options = types.SimpleNamespace(explain=explain, proba=proba, reasons=reasons)
        answers.append(module["_added"](*module["_read_row"](row), options))
        continue
    rule = [module["explain"](row)] if explain else []
    answers.append((module["predict"](row), *rule, *(module["predict_proba"](row).values() if proba else ())))
pickle.dump(answers, sys.stdout.buffer)
"""
# An author's comment, such as "type: fraud", that mypy or ruff would take for an order.
_DIRECTIVE = re.compile(r"(?im)^( *)# *((?:(?:type|mypy|ruff|flake8|fmt|isort) *:|noqa).*)")


def _check(options: ExportOptions, verifying: bool) -> None:
    options.refuse_sql_options()
    if options.shapes_outputs:
        flags = ("" if options.reasons is None else "--reasons, ") + "--proba, --explain and --output-column"
        notify(f"{flags} shape SQL only. Give them to the Python script when you run it.")


def _run(code: str, program: Program, options: ExportOptions, rows: Any) -> Run:
    # The module always offers all that the model can say.
    output, proba = program.output, has_probabilities(program)
    explain, columns, reasons = isinstance(output, Lookup | Steps), [], None
    if isinstance(output, Steps):
        reasons = most_reasons(output) or 0
        columns = step_columns(program, output, proba=proba, explain=True, reasons=reasons or None)
    request = (code.encode(), rows.column_names, list(tuples_of(rows)), explain, proba, reasons)
    # Isolated, and with the standard library alone.
    command = [sys.executable, "-I", "-S", "-c", _SCORER]
    done = subprocess.run(command, input=pickle.dumps(request), capture_output=True, check=False)
    if done.returncode:
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ExportMismatch(f"The export failed in Python: {last_line or f'exit code {done.returncode}'}")
    return Run(pickle.loads(done.stdout), explain, proba, f"Python {sys.version.split()[0]}", columns=columns)


BACKEND = Backend(_check, lambda program, options: emit_python(program), _run)


def emit_python(program: Program, *, is_used: bool = False) -> str:
    """The source of a module with `predict`, `predict_proba` and `explain`, which scores a CSV as a script."""
    refusals = boolean_refusals(program)
    readers = [_reader(program, each, refusals.get(each.name)) for each in program.inputs]
    name, context = module_context(PYTHON, program, readers, partial(emit_python, is_used=True), is_used=is_used)
    own: dict[str, Any] = {
        "needs_json": context.get("json_outputs")
        or any(not isinstance(each.decider, FirstMatch | Steps) for each in programs_in(program)),
        "has_decisions": any(not isinstance(each.output, Steps) for each in programs_in(program)),
        "output_column": python_literal(DEFAULT_OUTPUT_COLUMN),
        "rule_column": python_literal(RULE_COLUMN),
        "probability_columns": PYTHON.array(map(probability_column, program.classes)),
    }
    if isinstance(program.output, Steps) and not is_used:
        columns = step_columns(program, program.output, explain=True)
        for kind in ("value", "rule"):
            own[f"{kind}_columns"] = PYTHON.table((each.of, each.name) for each in columns if each.kind == kind)
    source = templates().get_template(f"python/{name}.py.j2").render(context | own | _annotations(program))
    # Inside a function, one empty line parts definitions.
    return source.replace("\n\n\n", "\n\n") if is_used else _DIRECTIVE.sub(r'\1# "\2"', source)


def loaded_module(program: Program) -> dict[str, Any]:
    """The names of its export, run in this process."""
    module: dict[str, Any] = {"__name__": "exported"}
    exec(compile(emit_python(program), "<model>", "exec"), module)
    return module


def _annotations(program: Program) -> dict[str, str]:
    outputs, prediction = nested_types(program), prediction_type(program)
    return {
        "output_types": PYTHON.table(((name, _annotation(each)) for name, each in outputs.items()), 1),
        "label_type": _annotation(label_type(program)),
        "prediction_type": _annotation(prediction) if prediction else "",
        "rule_type": _annotation(rule_type(program)),
    }


def _annotation(output: OutputType | Mapping[str, Any]) -> str:
    if not isinstance(output, OutputType):
        return "dict[str, Any]"
    name = f"list[{_annotation(output.item)}]" if output.item else output.held_as.__name__.removesuffix("Type")
    return f"{name} | None" if output.may_be_missing else name


def _reader(program: Program, column: Input, refusal: str | None) -> str:
    arguments = [f"{name}={each}" for name, each in reader_arguments(PYTHON, program, column).items()]
    reader = (
        f"_text({', '.join(arguments)})"
        if column.is_text
        else f"_typed({', '.join([f'_{column.type}_in', *arguments])})"
    )
    if spellings := number_spellings(column, program.header.missing):
        reader = f"_spelled({reader}, {PYTHON.table(spellings.items(), 1)})"
    return f"_unless_boolean({reader}, {python_literal(refusal)})" if refusal else reader
