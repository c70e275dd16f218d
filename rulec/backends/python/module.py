"""A Program as a Python module that needs only the standard library."""

import json
import keyword
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

from rulec.backends.python.embedded_data import embedded_data
from rulec.backends.source_text import comments_on, general_comments, identifiers, listed, outcome_comments, templates
from rulec.ir.conditions import Precondition
from rulec.ir.notation import Notation
from rulec.ir.outputs import DEFAULT_OUTPUT_COLUMN, RULE_COLUMN, probability_column
from rulec.ir.program import FirstMatch, Lookup, Program
from rulec.ir.rules import Outcome, probabilities
from rulec.ir.schema import ALWAYS_MISSING, USUAL_MARKERS, Label, Value, missing_markers

# A variable must not hide what the deciding function itself uses.
_RESERVED = (*keyword.kwlist, "inputs", "date", "Decision", "MISSING")
_LONGEST_TEST = 90


class _Input(NamedTuple):
    name: str
    type: str
    variable: str
    comments: list[str]


class _Branch(NamedTuple):
    comments: list[str]
    # The lines of the test. The default has none.
    test: list[str]
    decision: str


def emit_python(program: Program) -> str:
    """The source of a module with `predict`, `predict_proba` and `explain`, which scores a CSV as a script."""
    variables = identifiers((column.name for column in program.inputs), _RESERVED)
    output = program.output
    if isinstance(output, Lookup) and isinstance(output.of, FirstMatch):
        tests = [*(_precondition(each, variables) for each in output.of.preconditions), []]
        stated = any(outcome.probability is not None for outcome in output.outcomes)
        branches = [
            _Branch(outcome_comments(program, name), test, _decision(name, outcome, program.classes if stated else ()))
            for name, test, outcome in zip(output.names, tests, output.outcomes, strict=True)
        ]
        name, own = "rules", dict[str, Any](branches=branches, decider="rule", shares=stated)
    else:
        name, own = embedded_data(program)
        own["values"] = [
            (_literal(each.name), each.type, listed([_literal(value) for value in each.values], "[]", 4))
            for each in program.inputs
        ]
    markers = missing_markers(program.header.missing)
    template = templates().get_template(f"python/{name}.py.j2")
    return template.render(
        fingerprint=program.fingerprint(),
        title=program.title,
        how_to_change=program.how_to_change,
        embeds_data=name != "rules",
        comments=general_comments(program),
        target=_literal(program.header.target.name) if program.header.target else None,
        regression=program.header.is_regression,
        classes=listed([_literal(label) for label in program.classes], "[]", 0),
        markers=listed([_literal(marker) for marker in markers], "{}", 0),
        has_own_markers=len(markers) > len(ALWAYS_MISSING),
        usual_markers=listed([_literal(marker) for marker in USUAL_MARKERS], "{}", 0),
        output_column=_literal(DEFAULT_OUTPUT_COLUMN),
        rule_column=_literal(RULE_COLUMN),
        probability_columns=listed([_literal(probability_column(label)) for label in program.classes], "[]", 0),
        types={column.type for column in program.inputs},
        inputs=[
            _Input(_literal(each.name), each.type, variables[each.name], comments_on(program, ("input", each.name)))
            for each in program.inputs
        ],
        **own,
    )


def _literal(value: Label | Value) -> str:
    if isinstance(value, str):
        # JSON's escapes are Python's too, and give double quotes. They cannot spell every invisible character.
        return json.dumps(value, ensure_ascii=False) if value.isprintable() else repr(value)
    return f"date({value.year}, {value.month}, {value.day})" if isinstance(value, date) else repr(value)


def _operand(value: Value) -> str:
    """A value in a test, where 18 compares just as 18.0 does."""
    return _literal(value).removesuffix(".0")


_NOTATION = Notation(
    value=_operand,
    value_list=lambda values: listed(values, "{}", 8),
    missing="{0} is MISSING",
    present="{0} is not MISSING",
    equal="{0} == {1}",
    boolean="{0} is {1}",
    # MISSING makes every comparison false, but `not in` negates that.
    unless_missing=" and {0} is not MISSING",
)


def _decision(name: str, outcome: Outcome, classes: Sequence[Label]) -> str:
    """With the probability of each of the `classes`, if any are given, and otherwise with the counts."""
    arguments = [_literal(name), _literal(outcome.label)]
    counts = {label: rows for label, rows in outcome.counts or () if rows}
    numbers = dict(zip(classes, probabilities(outcome, classes), strict=True)) or counts
    if pairs := [f"{_literal(label)}: {number}" for label, number in numbers.items()]:
        arguments.append(listed(pairs, "{}", 8))
    return f"Decision({', '.join(arguments)})"


def _precondition(precondition: Precondition, variables: Mapping[str, str]) -> list[str]:
    terms = [
        [_NOTATION.condition(condition, variables[condition.column]) for condition in term] for term in precondition
    ]
    if len(terms) == 1:
        joiner, parts = "and", terms[0]
    else:
        joiner, parts = "or", [f"({' and '.join(term)})" if len(term) > 1 else term[0] for term in terms]
    whole = f" {joiner} ".join(parts)
    return [whole] if len(whole) <= _LONGEST_TEST else [parts[0], *(f"{joiner} {part}" for part in parts[1:])]
