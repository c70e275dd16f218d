"""The query for SQLite, which has no lateral joins: the model is a subquery, and JSON carries several values out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from rulec.emit.dialects import Dialect
from rulec.emit.source_text import listed, templates
from rulec.emit.sql_inputs import SOURCE, CleanInput
from rulec.emit.sql_rules import deciding_case
from rulec.emit.sql_spelling import float_literal, literal, quote_name
from rulec.ir.rules import Outcome, RuleList, probabilities

if TYPE_CHECKING:
    from rulec.ir.models import AnyModel
    from rulec.ir.trees import Tree


def nested_query(
    model: AnyModel,
    inputs: Mapping[str, CleanInput],
    dialect: Dialect,
    table: str,
    names: Sequence[str],
    *,
    proba: bool,
    explain: bool,
) -> str:
    """`table` and the outputs' `names` are already quoted."""
    outcomes: list[str] = []
    from_votes: list[tuple[str, str]] = []
    if model.kind == "rules" or model.kind == "tree":
        # With several outputs the model gives a number, which is looked up in a table of outcomes.
        outcomes = _outcome_rows(model, proba, dialect) if proba or explain else []
        decision = as_subquery(deciding_case(model, inputs, dialect, numbered=bool(outcomes)), inputs, dialect)
    else:
        from rulec.emit.sql_votes import outputs_of_votes, vote_sql

        decision = vote_sql(model, proba, inputs, dialect)
        from_votes = list(zip(names, outputs_of_votes(model, dialect), strict=True)) if proba else []
    # Where each output stands in a row of outcomes.
    positions = [3, *([2] if explain else []), *(range(4, 4 + len(model.classes)) if proba else [])]
    template = templates().get_template("sql/nested.sql.j2")
    return template.render(
        engine=dialect.title,
        table=table,
        source=SOURCE,
        hidden_columns=[quote_name(name, dialect) for name in inputs if name.lower() in dialect.hidden_columns],
        decision=decision.rstrip("\n"),
        outputs=list(zip(positions, names, strict=True)),
        proba=proba,
        outcomes=outcomes,
        from_votes=from_votes,
    )


def as_subquery(case: str, inputs: Mapping[str, CleanInput], dialect: Dialect) -> str:
    """A CASE on the inputs' aliases, with the reading of those inputs."""
    template = templates().get_template("sql/subquery.sql.j2")
    return template.render(case=case, inputs=list(inputs.values()), fenced=dialect.layout == "lateral")


def _outcome_rows(model: RuleList | Tree, proba: bool, dialect: Dialect) -> list[str]:
    rows = []
    for number, (name, outcome) in enumerate(zip(model.names, model.outcomes, strict=True), 1):
        shares = _probabilities(model, outcome) if proba else []
        rows.append(listed([str(number), literal(name, dialect), literal(outcome.label, dialect), *shares], "()", 2))
    return rows


def _probabilities(model: RuleList | Tree, outcome: Outcome) -> list[str]:
    """As fractions they are exact, and show how many rows stand behind them."""
    counts = dict(outcome.counts or ())
    total = sum(counts.values())
    return [
        f"{counts[label]}.0 / {total}" if 0 < share < 1 and total < 2**53 else float_literal(share)
        for label, share in zip(model.classes, probabilities(outcome, model.classes), strict=True)
    ]
