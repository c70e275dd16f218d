"""A rule list as one SELECT: the table's columns, then the outputs."""

from collections.abc import Mapping
from typing import NamedTuple

from rulec.emit.dialects import Dialect, dialect_named
from rulec.emit.source_text import comment_text, general_comments, listed, outcome_comments, templates
from rulec.emit.sql_inputs import CleanInput, clean_inputs
from rulec.emit.sql_spelling import chain, condition_sql, float_literal, literal, quote_name, quote_table
from rulec.errors import RulecError, counted
from rulec.ir.conditions import Precondition
from rulec.ir.outputs import DEFAULT_OUTPUT_COLUMN, output_columns
from rulec.ir.rules import Outcome, RuleList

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
    model: RuleList,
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
    # With several outputs the rules give a number, which is looked up in a table of outcomes.
    looked_up = proba or explain
    tests = [*(_precondition(rule.precondition, inputs, engine) for rule in model.rules), ""]
    branches, outcomes = [], []
    for number, (name, outcome, test) in enumerate(zip(model.names, model.outcomes, tests, strict=True), 1):
        label = literal(outcome.label, engine)
        result = str(number) if looked_up else label
        branches.append(_Branch(comment_text(name), outcome_comments(model, name), test, result))
        if looked_up:
            shares = _probabilities(model, outcome) if proba else []
            outcomes.append(listed([str(number), literal(name, engine), label, *shares], "()", 2))
    # Where each output stands in a row of outcomes.
    positions = [3, *([2] if explain else []), *(range(4, 4 + len(model.classes)) if proba else [])]
    template = templates().get_template("sql/rules.sql.j2")
    return template.render(
        engine=engine.title,
        fingerprint=model.fingerprint,
        rule_count=counted(len(model.rules), "rule"),
        comments=general_comments(model),
        table=quote_table(table, engine),
        source=_SOURCE,
        hidden_columns=[quote_name(name, engine) for name in inputs if name.lower() in engine.hidden_columns],
        inputs=list(inputs.values()),
        branches=branches,
        outputs=[(position, quote_name(name, engine)) for position, name in zip(positions, outputs, strict=True)],
        proba=proba,
        outcomes=outcomes,
    )


def _precondition(precondition: Precondition, inputs: Mapping[str, CleanInput], dialect: Dialect) -> str:
    terms = [
        [condition_sql(each, inputs[each.column].alias, dialect, _MARGIN) for each in term] for term in precondition
    ]
    new_line = "\n" + " " * _MARGIN
    if len(terms) == 1:
        return chain(terms[0], f"{new_line}AND ", dialect)
    alternatives = [f"({chain(term, ' AND ', dialect)})" if len(term) > 1 else term[0] for term in terms]
    return chain(alternatives, f"{new_line}OR ", dialect)


def _probabilities(model: RuleList, outcome: Outcome) -> list[str]:
    """As fractions they are exact, and show how many rows stand behind them."""
    counts = dict(outcome.counts or ())
    total = sum(counts.values())
    return [
        f"{counts[label]}.0 / {total}" if 0 < share < 1 and total < 2**53 else float_literal(share)
        for label, share in zip(model.classes, model.probabilities(outcome), strict=True)
    ]
