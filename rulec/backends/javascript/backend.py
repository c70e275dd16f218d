"""The JavaScript target: an ES module with no imports, and how to run one."""

import json
import math
import re
import shutil
import subprocess
import tempfile
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

from rulec.backends.javascript.spelling import javascript_for
from rulec.backends.javascript.typings import emit_declarations, public_functions
from rulec.backends.language import Language
from rulec.backends.module_context import module_context, reader_arguments
from rulec.backends.registry import Backend, ExportOptions, Run, tuples_of
from rulec.backends.source_text import templates
from rulec.data.cells import number_spellings, text_of
from rulec.errors import ExportMismatch, RulecError, notify
from rulec.ir.outputs import (
    RULE_COLUMN,
    OutputColumn,
    has_probabilities,
    most_reasons,
    probability_column,
    reason_columns,
)
from rulec.ir.program import FirstMatch, Lookup, Program, Steps
from rulec.ir.schema import Input
from rulec.ir.tested_text import boolean_refusals
from rulec.resources import read_resource

# The ending under which TypeScript looks for a module's declarations.
_DECLARATIONS = {".js": ".d.ts", ".mjs": ".d.mts"}
# What would end the module early, or late, if it stood inside an HTML page. Only users' text can hold it.
_OPENS_MARKUP = re.compile("<(?=/script|!--)", re.IGNORECASE)


def _check(options: ExportOptions, verifying: bool) -> None:
    options.refuse_sql_options()
    if options.shapes_outputs:
        notify(
            "--reasons, --proba, --explain and --output-column shape SQL only. "
            "The JavaScript module has a function for each thing that the model can say."
        )
    if verifying and shutil.which("node") is None:
        raise RulecError("Verifying JavaScript needs Node.js 18 or later, and `node` is not on the PATH.")


def _beside(program: Program, path: str | None) -> dict[Path, str]:
    if path is None or (suffix := _DECLARATIONS.get(Path(path).suffix)) is None:
        notify("For TypeScript's declarations too, give -o a name that ends in .mjs or .js.")
        return {}
    return {Path(path).with_suffix(suffix): emit_declarations(program)}


def _columns(program: Program) -> list[OutputColumn]:
    """All that the module's functions say of a row."""
    steps = program.output if isinstance(program.output, Steps) else None
    columns = [OutputColumn(name, "value", name) for name in (steps.outputs if steps else [program.header.output_name])]
    decision = steps.main_list if steps else None
    if decision or isinstance(program.output, Lookup):
        columns.append(OutputColumn(RULE_COLUMN, "rule", decision.name if decision else ""))
    classes = program.classes if has_probabilities(program) else ()
    columns += [OutputColumn(probability_column(label), "probability", place=at) for at, label in enumerate(classes)]
    return columns + reason_columns(steps, most_reasons(steps) if steps else None)


def _run(code: str, program: Program, options: ExportOptions, rows: Any) -> Run:
    output, columns = program.output, _columns(program)
    main = output.main if isinstance(output, Steps) else program.header.output_name
    with tempfile.TemporaryDirectory() as folder:
        (module := Path(folder, "exported.mjs")).write_bytes(code.encode())
        request: dict[str, Any] = {"url": module.as_uri(), "names": rows.column_names, "main": main, "columns": columns}
        request["hasProblem"] = isinstance(output, Steps) and bool(output.requirements)
        steps = output if isinstance(output, Steps) else None
        paths = ((name, steps.paths.get(name, [name])) for name in steps.outputs) if steps else [(main, [main])]
        request["paths"] = list(paths)
        request["lists"] = [name for name, each in steps.collections.items() if each.kind == "all"] if steps else []
        lines = [json.dumps(request), *(json.dumps([*map(_cell, row)]) for row in tuples_of(rows))]
        (script := Path(folder, "verify.mjs")).write_text(read_resource("templates/javascript/verify.js"), "utf-8")
        done = subprocess.run(["node", script], input="\n".join(lines).encode(), capture_output=True, check=False)
    if done.returncode:
        problem = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise ExportMismatch(f"The export failed in Node.js: {problem or f'exit code {done.returncode}'}")
    version, *results = map(answer_in, done.stdout.splitlines())
    explain = isinstance(output, Lookup | Steps)
    return Run(results, explain, has_probabilities(program), f"Node.js {version}", columns=columns)


def _cell(cell: object) -> object:
    """As JavaScript would hold it. An object stands for a BigInt or a Number that JSON cannot carry."""
    if isinstance(cell, Decimal):
        cell = int(cell) if cell == cell.to_integral_value() else float(cell)
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else {"float": json.dumps(cell)}
    if isinstance(cell, int):
        return cell if abs(cell) < 2**53 else {"int": str(cell)}
    return None if cell is None else text_of(cell)


def answer_in(line: bytes) -> Any:
    """A Number is a float, though it is printed with no point. An object stands for what JSON cannot hold."""
    return json.loads(
        line, parse_int=float, object_hook=lambda held: int(held["int"]) if "int" in held else float(held["float"])
    )


BACKEND = Backend(_check, lambda program, options: emit_javascript(program), _run, _beside)


def emit_javascript(program: Program, *, is_used: bool = False) -> str:
    language, sets = javascript_for(program)
    refusals = boolean_refusals(program)
    readers = [_reader(language, program, each, refusals.get(each.name)) for each in program.inputs]
    name, context = module_context(language, program, readers, partial(emit_javascript, is_used=True), is_used=is_used)
    own: dict[str, Any] = {
        "functions": public_functions(program),
        "sets": [(name, values) for values, name in sets.items()],
        "has_dates": not {"date", "timestamp"}.isdisjoint(context["all_types"]),
    }
    return _OPENS_MARKUP.sub(r"\\x3c", templates().get_template(f"javascript/{name}.js.j2").render(context | own))


def _reader(language: Language, program: Program, column: Input, refusal: str | None) -> str:
    """Its properties in `_INPUTS`."""
    given = ({} if column.is_text else {"parse": f"_{column.type}In"}) | reader_arguments(language, program, column)
    arguments = ", ".join(f"{name}: {each}" for name, each in given.items())
    properties = [f"read: {'_text' if column.is_text else '_typed'}({f'{{ {arguments} }}' if arguments else ''})"]
    if column.path:
        properties.append(f"path: {language.array(column.path)}")
    if column.type == "date" and not isinstance(program.decider, FirstMatch | Steps):
        properties.append("isDate: true")
    if isinstance(program.output, Steps) and (offset := program.output.offsets.get(column.name)):
        properties.append(f"offset: {language.literal(offset)}")
    if spellings := number_spellings(column, program.header.missing):
        properties.append(f"spellings: new Map({language.table(spellings.items(), 1)})")
    if refusal:
        properties.append(f"ifBoolean: {language.literal(refusal)}")
    return ", ".join(properties)
