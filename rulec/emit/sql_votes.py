"""Forests and neighbours in a nested query: a row with a column for each voter, and then the count of their votes."""

from collections.abc import Mapping
from typing import Any

from rulec.emit import sql_tallies as voting
from rulec.emit.dialects import Dialect
from rulec.emit.source_text import templates
from rulec.emit.sql_inputs import CleanInput
from rulec.emit.sql_spelling import chain, float_literal, literal
from rulec.ir.knn import FARTHEST, NEAREST, Knn
from rulec.ir.trees import Forest


def vote_sql(model: Forest | Knn, proba: bool, inputs: Mapping[str, CleanInput], dialect: Dialect) -> str:
    """A subquery that gives the label or, for `proba`, JSON with the winner's number and each class's votes."""
    tallies, classes = voting.tallies(model, dialect), range(len(model.classes))
    votes = [f"votes_{code}" for code in classes]
    if not classes:
        result = tallies.pop()
    elif proba:
        cells = [voting.winner(votes, [str(code) for code in classes], dialect)]
        cells += [f"printf('%!.17g', {each})" for each in votes] if has_fractional_votes(model) else votes
        joined = chain([f"{cell} || ','" for cell in cells], " || ", dialect)
        result = f"'[[' || {joined} || '0]]'"
    else:
        result = voting.winner(votes, [literal(label, dialect) for label in model.classes], dialect)
    if isinstance(model, Forest):
        name, own = "forest", {"cases": voting.tree_cases(model, inputs, dialect)}
    else:
        name, own = "knn", _neighbours(model, inputs, dialect)
    template = templates().get_template(f"sql/{name}.sql.j2")
    return template.render(result=result, tallies=tallies, inputs=list(inputs.values()), **own)


def has_fractional_votes(model: Forest | Knn) -> bool:
    """Such votes reach the probabilities as text, which may cost their last digits."""
    return voting.is_weighted(model) or voting.averages_shares(model)


def outputs_of_votes(model: Forest | Knn, dialect: Dialect) -> list[str]:
    """The label and the probabilities, from the JSON."""
    winner, *votes = (f"json_extract(decided.value, '$[{at}]')" for at in range(len(model.classes) + 1))
    labels = "".join(f" WHEN {code} THEN {literal(label, dialect)}" for code, label in enumerate(model.classes))
    total = "1.0" if voting.averages_shares(model) else f"{voting.voter_count(model)}.0"
    if voting.is_weighted(model):
        total = "(SELECT total(value) FROM json_each(decided.value) WHERE key > 0)"
    return [f"CASE {winner}{labels} END", *(f"{each} / {total}" for each in votes)]


def _neighbours(model: Knn, inputs: Mapping[str, CleanInput], dialect: Dialect) -> dict[str, Any]:
    asked = [f"cells.{each.alias}" for each in inputs.values()]
    return {
        "model": model,
        "rows": voting.training_rows(model, dialect),
        "distance": voting.distance(model, asked, "training.column{}".format, dialect),
        "bounds": (float_literal(NEAREST), float_literal(FARTHEST)),
    }
