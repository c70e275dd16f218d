"""The query for SQLite, which has no lateral joins: the model is a subquery, and JSON carries several values out."""

from collections.abc import Mapping, Sequence
from typing import Any, assert_never

from rulec.backends.registry import ExportOptions
from rulec.backends.source_text import listed, templates
from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.input_columns import SOURCE, CleanInput
from rulec.backends.sql.link_stages import linked_sql
from rulec.backends.sql.quoting import float_literal, join_operands, literal, quote_name
from rulec.backends.sql.rule_case import deciding_case
from rulec.backends.sql.tallies import (
    distance_sql,
    has_fractional_votes,
    is_weighted,
    tallies_of,
    training_rows,
    voter_cases,
    voter_count,
    winner_sql,
)
from rulec.ir.program import FARTHEST, NEAREST, Aggregate, Descend, Lookup, Margins, MeanShares, Nearest, Program
from rulec.ir.rules import Outcome, probabilities
from rulec.ir.schema import Label


def nested_query(
    program: Program,
    output: Lookup | Aggregate,
    inputs: Mapping[str, CleanInput],
    dialect: Dialect,
    table: str,
    names: Sequence[str],
    options: ExportOptions,
) -> str:
    """`table` and the outputs' `names` are already quoted."""
    proba, explain = options.proba, options.explain
    outcomes: list[str] = []
    from_votes: list[tuple[str, str]] = []
    if isinstance(output, Lookup):
        # With several outputs the model gives a number, which is looked up in a table of outcomes.
        outcomes = _outcome_rows(output, program.classes if proba else (), dialect) if proba or explain else []
        decision = as_subquery(
            deciding_case(program, output, inputs, dialect, numbered=bool(outcomes)), inputs, dialect
        )
    else:
        decision = vote_subquery(program, output, proba, inputs, dialect)
        from_votes = list(zip(names, _outputs_of_votes(program, output, dialect), strict=True)) if proba else []
    # Where each output stands in a row of outcomes.
    positions = [3, *([2] if explain else []), *(range(4, 4 + len(program.classes)) if proba else [])]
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


def _outcome_rows(lookup: Lookup, classes: Sequence[Label], dialect: Dialect) -> list[str]:
    rows = []
    for number, (name, outcome) in enumerate(zip(lookup.names, lookup.outcomes, strict=True), 1):
        shares = _probabilities(outcome, classes)
        rows.append(listed([str(number), literal(name, dialect), literal(outcome.label, dialect), *shares], "()", 2))
    return rows


def _probabilities(outcome: Outcome, classes: Sequence[Label]) -> list[str]:
    """As fractions they are exact, and show how many rows stand behind them."""
    counts = dict(outcome.counts or ())
    total = sum(counts.values()) if outcome.probability is None else 0
    return [
        f"{counts[label]}.0 / {total}" if 0 < share < 1 and 0 < total < 2**53 else float_literal(share)
        for label, share in zip(classes, probabilities(outcome, classes), strict=True)
    ]


def vote_subquery(
    program: Program, output: Aggregate, proba: bool, inputs: Mapping[str, CleanInput], dialect: Dialect
) -> str:
    """A subquery that gives the label or, for `proba`, JSON with the winner's number and each class's votes."""
    tallies, classes = tallies_of(output, len(program.classes), dialect), range(len(program.classes))
    votes = [f"votes_{code}" for code in classes]
    shares, steps = votes, list[dict[str, str]]()
    if isinstance(output, Margins) and (proba or not classes):
        steps, shares = linked_sql(votes or ["votes_0"], output.link, dialect)
    if not classes:
        result = shares[0] if shares else tallies.pop()
    elif proba:
        cells = [winner_sql(votes, [str(code) for code in classes], dialect)]
        cells += [f"printf('%!.17g', {each})" for each in shares] if has_fractional_votes(output) else votes
        joined = join_operands([f"{cell} || ','" for cell in cells], " || ", dialect)
        result = f"'[[' || {joined} || '0]]'"
    else:
        result = winner_sql(votes, [literal(label, dialect) for label in program.classes], dialect)
    match output.of:
        case Descend():
            name, own = "forest", {"cases": voter_cases(program, output.of, inputs, dialect)}
        case Nearest():
            name, own = "knn", _neighbours(program, output.of, inputs, dialect)
        case _:
            assert_never(output.of)
    template = templates().get_template(f"sql/{name}.sql.j2")
    return template.render(result=result, tallies=tallies, steps=steps, inputs=list(inputs.values()), **own)


def _outputs_of_votes(program: Program, output: Aggregate, dialect: Dialect) -> list[str]:
    """The label and the probabilities, from the JSON."""
    winner, *votes = (f"json_extract(decided.value, '$[{at}]')" for at in range(len(program.classes) + 1))
    labels = "".join(f" WHEN {code} THEN {literal(label, dialect)}" for code, label in enumerate(program.classes))
    total = "1.0" if isinstance(output, MeanShares | Margins) else f"{voter_count(output)}.0"
    if is_weighted(output):
        total = "(SELECT total(value) FROM json_each(decided.value) WHERE key > 0)"
    return [f"CASE {winner}{labels} END", *(f"{each} / {total}" for each in votes)]


def _neighbours(
    program: Program, nearest: Nearest, inputs: Mapping[str, CleanInput], dialect: Dialect
) -> dict[str, Any]:
    asked = [f"cells.{each.alias}" for each in inputs.values()]
    return {
        "nearest": nearest,
        "rows": training_rows(program, nearest, dialect),
        "distance": distance_sql(program, nearest, asked, "training.column{}".format, dialect),
        "bounds": (float_literal(NEAREST), float_literal(FARTHEST)),
    }
