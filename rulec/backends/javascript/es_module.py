"""A Program as an ES module with no imports."""

import re
from typing import Any

from rulec.backends.javascript.es_spelling import javascript_for
from rulec.backends.javascript.typings import public_functions
from rulec.backends.language import Language
from rulec.backends.module_context import module_context
from rulec.backends.source_text import templates
from rulec.data.cells import marker_values, number_spellings
from rulec.ir.program import Program, Steps
from rulec.ir.schema import ALWAYS_MISSING, Input, literal_type
from rulec.ir.tested_text import boolean_refusals

# What would end the module early, or late, if it stood inside an HTML page. Only users' text can hold it.
_OPENS_MARKUP = re.compile("<(?=/script|!--)", re.IGNORECASE)


def emit_javascript(program: Program) -> str:
    language, sets = javascript_for(program)
    refusals, output = boolean_refusals(program), program.output
    readers = [_reader(language, program, each, refusals.get(each.name)) for each in program.inputs]
    name, context = module_context(language, program, readers)
    own: dict[str, Any] = {
        "functions": public_functions(program),
        "sets": [(name, values) for values, name in sets.items()],
        "always_missing": language.array(ALWAYS_MISSING),
        "has_dates": not {"date", "timestamp"}.isdisjoint(context["all_types"]),
        "collects": isinstance(output, Steps) and bool(output.collections),
    }
    return _OPENS_MARKUP.sub(r"\\x3c", templates().get_template(f"javascript/{name}.js.j2").render(context | own))


def _reader(language: Language, program: Program, column: Input, refusal: str | None) -> str:
    """Its properties in `_INPUTS`."""
    properties = [f"read: _read{literal_type(column.type).title()}"]
    markers = marker_values(column.type, (*program.header.missing, *column.missing))
    if own := [marker for marker in markers if marker not in ALWAYS_MISSING]:
        properties.append(f"markers: {language.array(own, 1)}")
    if column.type == "ordered":
        properties.append(f"among: {language.array(column.values, 1)}")
    if spellings := number_spellings(column, program.header.missing):
        properties.append(f"spellings: new Map({language.table(spellings.items(), 1)})")
    if refusal:
        properties.append(f"ifBoolean: {language.literal(refusal)}")
    return ", ".join(properties)
