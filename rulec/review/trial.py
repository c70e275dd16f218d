"""What the page needs to try a case: the model's JavaScript, and a field for each input."""

from base64 import b64encode
from collections import defaultdict
from hashlib import sha256
from statistics import median_low, mode
from typing import Any

from markupsafe import Markup

from rulec.analysis.diagnostics import plain_value
from rulec.backends.javascript.backend import emit_javascript
from rulec.dsl.formatting import format_column
from rulec.ir.models import AnyModel
from rulec.ir.outputs import has_probabilities
from rulec.ir.policy import Policy
from rulec.ir.program import Descend, Nearest, Program, Steps, programs_in
from rulec.ir.schema import Input
from rulec.ir.steps import PROBLEM, Collect, conditions_of
from rulec.resources import read_resource
from rulec.review.words import Words, percentages_of, plain, spaced

# More would make the page too slow to open.
_MOST_LEAVES = 200_000


def holds_rows(program: Program) -> bool:
    return any(isinstance(each.decider, Nearest) for each in programs_in(program))


def why_no_trial(program: Program) -> str | None:
    if holds_rows(program):
        return "No case can be tried here, since that needs the rows from which a neighbours model learned."
    if (
        sum(each.decider.leaf_count for each in programs_in(program) if isinstance(each.decider, Descend))
        > _MOST_LEAVES
    ):
        return "No case can be tried here, since the model is too large to run in a page."
    return None


def trial(model: AnyModel, program: Program, words: Words | None) -> dict[str, Any]:
    outputs, on_the_way, name_of = [program.header.output_name], list[str](), words.name if words else spaced
    policy = model if isinstance(model, Policy) else None
    if policy:
        outputs = [name for name in policy.outputs if name != PROBLEM or not policy.requirements]
    if policy and isinstance(steps := program.output, Steps):
        hidden = {*outputs, *policy.inline_formulas, *(each.name for each in policy.header.inputs)}
        on_the_way = [name for name in policy.columns if name not in hidden]
        program = program._replace(output=steps._replace(outputs=(*steps.outputs, *on_the_way)))
    # The braces keep the page's names apart from the model's.
    script = f"{emit_javascript(program)}{{\n{read_resource('templates/review/trial.js')}}}\n"
    columns, percentages = (policy.columns, percentages_of(policy)) if policy else ({}, set())
    spellings, uses = (policy.written.references, policy.uses) if policy else ({}, ())
    collects = {step.name: step for step in policy.steps if isinstance(step, Collect)} if policy else {}

    def about(name: str, column: Input | None) -> dict[str, Any]:
        return {
            "name": name,
            "label": name_of(name),
            "spelled": format_column(name, spellings),
            "type": column and column.type,
        }

    def about_value(name: str) -> dict[str, Any]:
        fields, is_list = (collects[name].fields, collects[name].is_list) if name in collects else ((), False)
        keyed = [about(each.name, each) | {"key": each.path[-1]} for each in fields] if len(fields) > 1 else None
        own = {"isOutput": name in outputs, "isPercent": name in percentages, "isList": is_list, "fields": keyed}
        return about(name, fields[0] if len(fields) == 1 else columns.get(name)) | own

    facts = {
        "inputs": [about(each.name, each) for each in program.inputs],
        "values": list(map(about_value, (*outputs, *on_the_way))),
        "main": policy.main if policy else outputs[0],
        "hasProblem": bool(policy and policy.requirements),
        "problems": [(name, words.problem(name)) for use in uses for name in use.problems.values()] if words else [],
        # Each used model, and its list if that is all that it has.
        "uses": [(use.name, use.model.main if isinstance(use.model, Policy) else None) for use in uses],
        "chances": _chances(model, program),
        "tests": [each.name for each in policy.tests] if policy else [],
        "start": [(name, plain_value(value)) for name, value in middling_case(policy).items()] if policy else [],
    }
    return {
        "script": Markup(script),
        "digest": b64encode(sha256(script.encode()).digest()).decode(),
        "facts": facts,
        "fields": [_field(each, name_of(each.name)) for each in program.inputs],
    }


def middling_case(policy: Policy) -> dict[str, Any]:
    """Made of the rules' own values, to start from where no test serves. An empty case is seldom a usual one."""
    named = defaultdict[str, list[Any]](list)
    for use in policy.uses:
        own = middling_case(use.model) if isinstance(use.model, Policy) else {}
        for name in own.keys() & (each.name for each in use.passed):
            named[name].append(own[name])
    for step in policy.steps:
        for condition in conditions_of(step):
            named[condition.column] += condition.values
    return {
        each.name: mode(values) if isinstance(values[0], str | bool) else median_low(values)
        for each in policy.used_inputs
        if (values := named[each.name])
    }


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
        outcomes = (each.outcome for each in model.main_list.branches) if model.main_list else ()
        if not any(each and (each.counts or each.probability) for each in outcomes):
            return []
    return list(range(len(program.classes)))
