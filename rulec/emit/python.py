"""A model as a Python module that needs only the standard library."""

from __future__ import annotations

import json
import keyword
from collections.abc import Mapping
from datetime import date
from typing import TYPE_CHECKING, Any, NamedTuple

from rulec.emit.source_text import (
    comments_on,
    general_comments,
    identifiers,
    listed,
    outcome_comments,
    remedy_for,
    templates,
    title_of,
)
from rulec.ir.conditions import Condition, Interval, Membership, Precondition, Presence
from rulec.ir.outputs import DEFAULT_OUTPUT_COLUMN, RULE_COLUMN, probability_column
from rulec.ir.rules import Outcome, RuleList
from rulec.ir.schema import ALWAYS_MISSING, USUAL_MARKERS, Label, Value, missing_markers

if TYPE_CHECKING:
    from rulec.ir.models import AnyModel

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


def emit_python(model: AnyModel) -> str:
    """The source of a module with `predict`, `predict_proba` and `explain`, which scores a CSV as a script."""
    variables = identifiers((column.name for column in model.used_inputs), _RESERVED)
    own: dict[str, Any]
    if isinstance(model, RuleList):
        tests = [*(_precondition(rule.precondition, variables) for rule in model.rules), []]
        branches = [
            _Branch(outcome_comments(model, name), test, _decision(name, outcome))
            for name, test, outcome in zip(model.names, tests, model.outcomes, strict=True)
        ]
        name, own = "rules", {"branches": branches, "decider": "rule", "shares": None}
    else:
        # On use, so that exporting rules never waits for NumPy.
        from rulec.emit.python_data import embedded_data

        values = [
            (_literal(each.name), each.type, listed([_literal(value) for value in each.values], "[]", 4))
            for each in model.used_inputs
        ]
        name, own = "knn" if model.kind == "knn" else "trees", {"values": values, **embedded_data(model)}
    markers = missing_markers(model.header.missing)
    template = templates().get_template(f"python/{name}.py.j2")
    return template.render(
        fingerprint=model.fingerprint,
        title=title_of(model),
        remedy=remedy_for(model),
        embeds_data=name != "rules",
        comments=general_comments(model),
        target=_literal(model.header.target.name) if model.header.target else None,
        regression=model.header.is_regression,
        classes=listed([_literal(label) for label in model.classes], "[]", 0),
        markers=listed([_literal(marker) for marker in markers], "{}", 0),
        has_own_markers=len(markers) > len(ALWAYS_MISSING),
        usual_markers=listed([_literal(marker) for marker in USUAL_MARKERS], "{}", 0),
        output_column=_literal(DEFAULT_OUTPUT_COLUMN),
        rule_column=_literal(RULE_COLUMN),
        probability_columns=listed([_literal(probability_column(label)) for label in model.classes], "[]", 0),
        types={column.type for column in model.used_inputs},
        inputs=[
            _Input(_literal(each.name), each.type, variables[each.name], comments_on(model, ("input", each.name)))
            for each in model.used_inputs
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


def _decision(name: str, outcome: Outcome) -> str:
    arguments = [_literal(name), _literal(outcome.label)]
    if counts := [f"{_literal(label)}: {rows}" for label, rows in dict(outcome.counts or ()).items() if rows]:
        arguments.append(listed(counts, "{}", 8))
    return f"Decision({', '.join(arguments)})"


def _precondition(precondition: Precondition, variables: Mapping[str, str]) -> list[str]:
    terms = [[_condition(condition, variables[condition.column]) for condition in term] for term in precondition]
    if len(terms) == 1:
        joiner, parts = "and", terms[0]
    else:
        joiner, parts = "or", [f"({' and '.join(term)})" if len(term) > 1 else term[0] for term in terms]
    whole = f" {joiner} ".join(parts)
    return [whole] if len(whole) <= _LONGEST_TEST else [parts[0], *(f"{joiner} {part}" for part in parts[1:])]


def _condition(condition: Condition, variable: str) -> str:
    if isinstance(condition, Presence):
        return f"{variable} is MISSING" if condition.missing else f"{variable} is not MISSING"
    test = _interval(condition, variable) if isinstance(condition, Interval) else _membership(condition, variable)
    return f"({test} or {variable} is MISSING)" if condition.or_missing else test


def _interval(interval: Interval, variable: str) -> str:
    low, high = interval.low, interval.high
    if low and not high:
        return f"{variable} {'>=' if low.inclusive else '>'} {_operand(low.value)}"
    before = f"{_operand(low.value)} {'<=' if low.inclusive else '<'} " if low else ""
    after = f" {'<=' if high.inclusive else '<'} {_operand(high.value)}" if high else ""
    return before + variable + after


def _membership(membership: Membership, variable: str) -> str:
    first, *others = membership.values
    if not others:
        if isinstance(first, bool):
            return f"{variable} is {first != membership.negated}"
        return f"{variable} {'!=' if membership.negated else '=='} {_operand(first)}"
    values = listed([_operand(value) for value in membership.values], "{}", 8)
    if not membership.negated:
        return f"{variable} in {values}"
    # `not in` is the one test that MISSING cannot answer for itself.
    return f"{variable} not in {values}" + ("" if membership.or_missing else f" and {variable} is not MISSING")
