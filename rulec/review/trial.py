"""What the page needs to try a case: the model's JavaScript, and a field for each input."""

from base64 import b64encode
from collections.abc import Callable
from hashlib import sha256
from typing import Any

from markupsafe import Markup

from rulec.analysis.diagnostics import plain_value
from rulec.backends.javascript.backend import emit_javascript
from rulec.backends.module_context import only_output
from rulec.dsl.formatting import format_name
from rulec.ir.models import AnyModel
from rulec.ir.outputs import has_probabilities
from rulec.ir.policy import Policy
from rulec.ir.program import Descend, Nearest, Program, Steps
from rulec.ir.schema import Input
from rulec.ir.steps import PROBLEM
from rulec.resources import read_resource
from rulec.review.words import percentages_of, plain

# More would make the page too slow to open.
_MOST_LEAVES = 200_000


def why_no_trial(program: Program) -> str | None:
    if isinstance(program.decider, Nearest):
        return "This model consists of the rows that it learned from, so it is kept out of this page."
    if isinstance(program.decider, Descend) and program.decider.leaf_count > _MOST_LEAVES:
        return "This model is too large to run in a page."
    return None


def trial(model: AnyModel, program: Program, name_of: Callable[[str], str]) -> dict[str, Any]:
    outputs, main, on_the_way = [only_output(program)], None, list[str]()
    policy = model if isinstance(model, Policy) else None
    if policy:
        outputs, main = [name for name in policy.outputs if name != PROBLEM or not policy.requirements], policy.main
    if policy and isinstance(steps := program.output, Steps):
        hidden = {*outputs, *policy.inline_formulas, *(each.name for each in policy.header.inputs)}
        on_the_way = [name for name in policy.columns if name not in hidden]
        program = program._replace(output=steps._replace(outputs=(*steps.outputs, *on_the_way)))
    # The braces keep the page's names apart from the model's.
    script = f"{emit_javascript(program)}{{\n{read_resource('templates/review/trial.js')}}}\n"
    columns, percentages = (policy.columns, percentages_of(policy)) if policy else ({}, set())
    facts = {
        "inputs": [_about(each.name, each, name_of) for each in program.inputs],
        "values": [
            _about(name, columns.get(name), name_of) | {"isOutput": name in outputs, "isPercent": name in percentages}
            for name in (*outputs, *on_the_way)
        ],
        "main": main or (None if policy else outputs[0]),
        "hasProblem": bool(policy and policy.requirements),
        "chances": _chances(model, program),
        "tests": [each.name for each in policy.tests] if policy else [],
    }
    return {
        "script": Markup(script),
        "digest": b64encode(sha256(script.encode()).digest()).decode(),
        "facts": facts,
        "fields": [_field(each, name_of(each.name)) for each in program.inputs],
    }


def _about(name: str, column: Input | None, name_of: Callable[[str], str]) -> dict[str, Any]:
    return {"name": name, "label": name_of(name), "spelled": format_name(name), "type": column and column.type}


def _field(column: Input, label: str) -> dict[str, Any]:
    is_boolean = column.type == "boolean"
    is_closed = is_boolean or column.is_closed
    values = column.values if column.is_closed else (True, False) if is_boolean else (*column.values, *column.tested)
    cells = [str(each).lower() if is_boolean else str(plain_value(each)) for each in values]
    cells = [each.removesuffix(".0") for each in cells] if column.type == "number" else cells
    choices = list(zip(cells, map(plain, values), strict=True))
    return {"name": column.name, "label": label, "type": column.type, "is_closed": is_closed, "choices": choices}


def _chances(model: AnyModel, program: Program) -> list[int]:
    """The places of the classes whose probability is worth showing. Rules with no facts are only ever certain."""
    if not has_probabilities(program):
        return []
    if isinstance(model, Policy):
        if model.positive is not None:
            return [model.classes.index(model.positive)]
        if not any(each.counts or each.probability for each in model.outcomes):
            return []
    return list(range(len(program.classes)))
