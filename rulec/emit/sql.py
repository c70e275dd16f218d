"""A model as one SELECT: the table's columns, then the outputs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from rulec.emit.dialects import Dialect, dialect_named
from rulec.emit.source_text import (
    comment_text,
    general_comments,
    listed,
    outcome_comments,
    remedy_for,
    templates,
    title_of,
)
from rulec.emit.sql_inputs import CleanInput, clean_inputs
from rulec.emit.sql_spelling import chain, condition_sql, float_literal, literal, quote_name, quote_table
from rulec.errors import RulecError
from rulec.ir.conditions import Precondition
from rulec.ir.outputs import DEFAULT_OUTPUT_COLUMN, output_columns
from rulec.ir.rules import Outcome, RuleList, probabilities

if TYPE_CHECKING:
    from rulec.ir.models import AnyModel
    from rulec.ir.trees import Tree

_SOURCE = "source"
# Where the lines of a WHEN after its first begin.
_MARGIN = 8


class _Branch(NamedTuple):
    name: str
    comments: list[str]
    # Empty for the default.
    test: str
    result: str


def emit_sql(
    model: AnyModel,
    *,
    dialect: str = "sqlite",
    table: str = "data",
    output_column: str = DEFAULT_OUTPUT_COLUMN,
    proba: bool = False,
    explain: bool = False,
) -> str:
    """A query that scores every row of `table`, which may be schema-qualified."""
    engine = dialect_named(dialect)
    outputs = output_columns(model, output_column, proba=proba, explain=explain)
    inputs = clean_inputs(model, engine, _SOURCE)
    if len(inputs) + len(outputs) > engine.max_columns:
        raise RulecError(
            f"The inputs and outputs make {len(inputs) + len(outputs):,} columns, and {engine.title} allows "
            f"{engine.max_columns:,}. Export without --proba and --explain."
        )
    names = [quote_name(name, engine) for name in outputs]
    outcomes: list[str] = []
    from_votes: list[tuple[str, str]] = []
    if model.kind == "rules" or model.kind == "tree":
        # With several outputs the model gives a number, which is looked up in a table of outcomes.
        outcomes = _outcome_rows(model, proba, engine) if proba or explain else []
        results = [
            str(number) if outcomes else literal(each.label, engine) for number, each in enumerate(model.outcomes, 1)
        ]
        if model.kind == "rules":
            decision = _rules(model, results, inputs, engine)
        else:
            # On use, so that exporting rules never waits for NumPy.
            from rulec.emit.sql_trees import tree_sql

            decision = tree_sql(model, results, inputs, engine)
    else:
        from rulec.emit.sql_votes import outputs_of_votes, vote_sql

        decision = vote_sql(model, proba, inputs, engine)
        from_votes = list(zip(names, outputs_of_votes(model, engine), strict=True)) if proba else []
    # Where each output stands in a row of outcomes.
    positions = [3, *([2] if explain else []), *(range(4, 4 + len(model.classes)) if proba else [])]
    template = templates().get_template("sql/query.sql.j2")
    return template.render(
        engine=engine.title,
        kind=model.kind,
        title=title_of(model),
        remedy=remedy_for(model),
        fingerprint=model.fingerprint,
        comments=general_comments(model),
        table=quote_table(table, engine),
        source=_SOURCE,
        hidden_columns=[quote_name(name, engine) for name in inputs if name.lower() in engine.hidden_columns],
        decision=decision.rstrip("\n"),
        outputs=list(zip(positions, names, strict=True)),
        proba=proba,
        outcomes=outcomes,
        from_votes=from_votes,
    )


def _rules(model: RuleList, results: list[str], inputs: Mapping[str, CleanInput], dialect: Dialect) -> str:
    tests = [*(_precondition(rule.precondition, inputs, dialect) for rule in model.rules), ""]
    branches = [
        _Branch(comment_text(name), outcome_comments(model, name), test, result)
        for name, test, result in zip(model.names, tests, results, strict=True)
    ]
    return templates().get_template("sql/rules.sql.j2").render(inputs=list(inputs.values()), branches=branches)


def _outcome_rows(model: RuleList | Tree, proba: bool, dialect: Dialect) -> list[str]:
    rows = []
    for number, (name, outcome) in enumerate(zip(model.names, model.outcomes, strict=True), 1):
        shares = _probabilities(model, outcome) if proba else []
        rows.append(listed([str(number), literal(name, dialect), literal(outcome.label, dialect), *shares], "()", 2))
    return rows


def _precondition(precondition: Precondition, inputs: Mapping[str, CleanInput], dialect: Dialect) -> str:
    terms = [
        [condition_sql(each, inputs[each.column].alias, dialect, _MARGIN) for each in term] for term in precondition
    ]
    new_line = "\n" + " " * _MARGIN
    if len(terms) == 1:
        return chain(terms[0], f"{new_line}AND ", dialect)
    alternatives = [f"({chain(term, ' AND ', dialect)})" if len(term) > 1 else term[0] for term in terms]
    return chain(alternatives, f"{new_line}OR ", dialect)


def _probabilities(model: RuleList | Tree, outcome: Outcome) -> list[str]:
    """As fractions they are exact, and show how many rows stand behind them."""
    counts = dict(outcome.counts or ())
    total = sum(counts.values())
    return [
        f"{counts[label]}.0 / {total}" if 0 < share < 1 and total < 2**53 else float_literal(share)
        for label, share in zip(model.classes, probabilities(outcome, model.classes), strict=True)
    ]
