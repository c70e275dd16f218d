"""A Program as a Python module that needs only the standard library."""

import keyword
from collections.abc import Sequence
from typing import Any, NamedTuple

from rulec.backends.python.embedded_data import embedded_data
from rulec.backends.python.spelling import python_literal, test_lines
from rulec.backends.python.step_source import steps_source
from rulec.backends.source_text import branch_comments, comments_on, general_comments, identifiers, listed, templates
from rulec.data.cells import number_spellings
from rulec.ir.outputs import (
    DEFAULT_OUTPUT_COLUMN,
    RULE_COLUMN,
    branch_probabilities,
    has_probabilities,
    probability_column,
    step_columns,
)
from rulec.ir.program import FirstMatch, Lookup, Program, Steps
from rulec.ir.rules import Outcome, probabilities
from rulec.ir.schema import ALWAYS_MISSING, USUAL_MARKERS, Input, Label, literal_type, missing_markers
from rulec.ir.steps import MOST_DOUBLINGS, listings_of
from rulec.ir.tested_text import boolean_refusals

# A variable must not hide what the deciding function itself uses.
_RESERVED = (*keyword.kwlist, "inputs", "date", "Decision", "MISSING")


class _Input(NamedTuple):
    name: str
    reader: str
    variable: str
    comments: list[str]


class _Branch(NamedTuple):
    comments: list[str]
    # The lines of the test. The default has none.
    test: list[str]
    decision: str


def emit_python(program: Program) -> str:
    """The source of a module with `predict`, `predict_proba` and `explain`, which scores a CSV as a script."""
    types = {literal_type(column.type) for column in program.inputs}
    variables = identifiers(
        (column.name for column in program.inputs), (*_RESERVED, *["datetime"] * ("timestamp" in types))
    )
    output, columns = program.output, {column.name: column for column in program.inputs}
    if isinstance(output, Steps):
        name, own = "steps", _steps_context(program, output)
    elif isinstance(output, Lookup) and isinstance(output.of, FirstMatch):
        tests = [*(test_lines(each, variables, columns) for each in output.of.preconditions), []]
        stated = any(outcome.probability is not None for outcome in output.outcomes)
        branches = [
            _Branch(
                branch_comments(program.comments, name),
                test,
                _decision(name, outcome, program.classes if stated else ()),
            )
            for name, test, outcome in zip(output.names, tests, output.outcomes, strict=True)
        ]
        name, own = "rules", dict[str, Any](branches=branches, decider="rule", shares=stated)
    else:
        name, own = embedded_data(program, output)
        own["values"] = [
            (python_literal(each.name), each.type, listed([python_literal(value) for value in each.values], "[]", 4))
            for each in program.inputs
        ]
    markers, target = missing_markers(program.header.missing), program.header.target
    refusals = boolean_refusals(program)
    spellings = {each.name: number_spellings(each, program.header.missing) for each in program.inputs}
    template = templates().get_template(f"python/{name}.py.j2")
    return template.render(
        fingerprint=program.fingerprint(),
        title=program.title,
        how_to_change=program.how_to_change,
        embeds_data=name != "rules",
        comments=general_comments(program),
        target=python_literal(target.name) if target else None,
        regression=not has_probabilities(program),
        classes=listed([python_literal(label) for label in program.classes], "[]", 0),
        markers=listed([python_literal(marker) for marker in markers], "{}", 0),
        has_own_markers=len(markers) > len(ALWAYS_MISSING),
        usual_markers=listed([python_literal(marker) for marker in USUAL_MARKERS], "{}", 0),
        output_column=python_literal(DEFAULT_OUTPUT_COLUMN),
        rule_column=python_literal(RULE_COLUMN),
        probability_columns=listed([python_literal(probability_column(label)) for label in program.classes], "[]", 0),
        types=types,
        has_ordered=any(column.type == "ordered" for column in program.inputs),
        has_column_markers=any(column.missing for column in program.inputs),
        spells_numbers=any(spellings.values()),
        refuses_booleans=bool(refusals),
        output_name=python_literal(target.name if target else DEFAULT_OUTPUT_COLUMN) if program.version > 1 else None,
        is_steps=name == "steps",
        inputs=[
            _Input(
                python_literal(each.name),
                _reader(each, refusals.get(each.name), spellings[each.name]),
                variables[each.name],
                comments_on(program, ("input", each.name)),
            )
            for each in program.inputs
        ],
        **own,
    )


def _decision(name: str, outcome: Outcome, classes: Sequence[Label]) -> str:
    """With the probability of each of the `classes`, if any are given, and otherwise with the counts."""
    arguments = [python_literal(name), python_literal(outcome.label)]
    counts = {label: rows for label, rows in outcome.counts or () if rows}
    numbers = dict(zip(classes, probabilities(outcome, classes), strict=True)) or counts
    if pairs := [f"{python_literal(label)}: {number}" for label, number in numbers.items()]:
        arguments.append(listed(pairs, "{}", 8))
    return f"Decision({', '.join(arguments)})"


def _reader(column: Input, refusal: str | None, spellings: dict[str, str]) -> str:
    reader = f"_read_{column.type}"
    if column.type == "ordered":
        reader = f"_among({listed([python_literal(value) for value in column.values], '{}', 4)})"
    markers = [python_literal(marker.strip(" ")) for marker in column.missing]
    reader = f"_marked({reader}, {listed(markers, '{}', 4)})" if markers else reader
    pairs = [f"{python_literal(usual)}: {python_literal(own)}" for usual, own in spellings.items()]
    reader = f"_spelled({reader}, {listed(pairs, '{}', 4)})" if pairs else reader
    return f"_unless_boolean({reader}, {python_literal(refusal)})" if refusal else reader


def _steps_context(program: Program, steps: Steps) -> dict[str, Any]:
    columns, score, decision = step_columns(program, steps, explain=True), steps.scorecard, steps.main_decision
    context: dict[str, Any] = {
        "source": steps_source(program, steps, steps.outputs),
        "has_problem": bool(steps.requirements),
        "has_probabilities": has_probabilities(program),
        "main": steps.main and python_literal(steps.main),
        "main_list": decision and python_literal(decision.name),
        "odds": score and score.odds,
        "shortfalls": [],
    }
    for kind in ("value", "rule"):
        pairs = [f"{python_literal(each.of)}: {python_literal(each.name)}" for each in columns if each.kind == kind]
        context[f"{kind}_columns"] = listed(pairs, "{}", 0)
    if decision:
        shares = zip(decision.branches, branch_probabilities(decision, program.classes), strict=True)
        context["probabilities"] = [(python_literal(branch.name), list(each)) for branch, each in shares]
    if score:
        context |= {"score": python_literal(score.name), "most_doublings": MOST_DOUBLINGS}
        context["odds_of"] = score.odds and python_literal(score.odds.of)
        for name, factor in zip(listings_of(score), score.factors, strict=True):
            pairs = [
                f"{python_literal(rule.name)}: {short}"
                for rule, short in zip(factor.branches, factor.shortfalls, strict=True)
            ]
            context["shortfalls"].append((python_literal(name), python_literal(factor.name), listed(pairs, "{}", 4)))
    return context
