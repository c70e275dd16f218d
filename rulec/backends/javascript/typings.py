"""What a generated ES module offers, and its declaration file for TypeScript."""

from collections.abc import Mapping
from datetime import date, datetime
from types import NoneType
from typing import Any, NamedTuple

from rulec.backends.javascript.spelling import javascript_for, javascript_literal
from rulec.backends.language import Language
from rulec.backends.output_types import OutputType, label_type, nested_types, prediction_type, rule_type
from rulec.backends.source_text import templates
from rulec.ir.outputs import has_probabilities, nested
from rulec.ir.program import Lookup, Program, Steps

_TYPES = {bool: "boolean", int: "number", float: "number", NoneType: "null"} | dict.fromkeys(
    (str, date, datetime), "string"
)


class Function(NamedTuple):
    name: str
    about: str
    # Its type in TypeScript.
    gives: str


def public_functions(program: Program) -> list[Function]:
    language, _ = javascript_for(program)
    output, prediction = program.output, prediction_type(program)
    steps = output if isinstance(output, Steps) else None
    functions = []
    if prediction:
        about = "the main output" if steps else "the label" if program.classes else "the predicted number"
        gives = "Label | null" if program.classes and not steps else _type(language, prediction)
        functions.append(Function("predict", f"{about}, or null if the row gets no decision", gives))
    about = "an object of the outputs, or throws NoDecision"
    functions.append(Function("decide", about, "Outputs"))
    if has_probabilities(program):
        gives = "Record<`${Label}`, number | null>"
        functions.append(Function("predictProba", "each class's probability", gives))
    if isinstance(output, Lookup) or (steps and steps.main_list):
        about = (
            f"the name of the {'leaf' if program.kind == 'tree' else 'rule'} that decided, or which cell is unreadable"
        )
        functions.append(Function("explain", about, _type(language, rule_type(program))))
    if steps and steps.scorecard:
        functions.append(Function("reasons", "the factors that cost the row points, the costliest first", "string[]"))
    return functions


def emit_declarations(program: Program) -> str:
    language, _ = javascript_for(program)
    steps, target = program.output if isinstance(program.output, Steps) else None, program.header.target
    types = nested_types(program).items()
    cells = {each.name: "DateCell" if each.type in ("date", "timestamp") else "Cell" for each in program.inputs}
    paths = {each.name: each.path for each in program.inputs if each.path}
    context = {
        "fingerprint": program.fingerprint(),
        "target": target and language.literal(target.name),
        "main": steps and steps.main and language.literal(steps.main),
        "has_problem": steps and steps.requirements,
        "label_type": has_probabilities(program) and _type(language, label_type(program)),
        "row": [(javascript_literal(name), _cell_type(each)) for name, each in nested(cells, paths).items()],
        "outputs": [(javascript_literal(name), _type(language, each)) for name, each in types],
        "functions": public_functions(program),
    }
    return templates().get_template("javascript/types.d.ts.j2").render(context)


def _cell_type(cell: str | Mapping[str, Any]) -> str:
    if isinstance(cell, str):
        return cell
    fields = (f"readonly {javascript_literal(name)}: {_cell_type(each)}" for name, each in cell.items())
    return f"{{ {'; '.join(fields)} }} | null"


def _type(language: Language, output: OutputType | Mapping[str, Any]) -> str:
    if not isinstance(output, OutputType):
        fields = (f"{javascript_literal(name)}: {_type(language, each)}" for name, each in output.items())
        return f"{{ {'; '.join(fields)} }}"
    if output.item:
        return f"({item})[]" if "|" in (item := _type(language, output.item)) else f"{item}[]"
    choices = [*map(language.literal, output.values)] or [_TYPES[output.held_as]]
    return " | ".join([*choices, "null"] if output.may_be_missing else choices)
