"""Forests and neighbours in stages: a column for each voter, and then one for each class."""

from collections.abc import Mapping

from rulec.emit import sql_tallies as voting
from rulec.emit.dialects import Dialect
from rulec.emit.sql_inputs import WORKING_PREFIX, CleanInput, Stages, working_column
from rulec.emit.sql_spelling import literal, macros_of
from rulec.ir.knn import FARTHEST, NEAREST, Knn
from rulec.ir.trees import Forest


def vote_stages(
    model: Forest | Knn, inputs: Mapping[str, CleanInput], dialect: Dialect, proba: bool
) -> tuple[Stages, list[str]]:
    """The stages after the inputs, and the outputs."""
    if isinstance(model, Forest):
        cases = voting.tree_cases(model, inputs, dialect)
        stages = {"voters": [working_column(f"answer_{at}", case) for at, case in enumerate(cases, 1)]}
    else:
        stages = _neighbours(model, inputs, dialect)
    tallies = voting.tallies(model, dialect, WORKING_PREFIX)
    if not model.classes:
        return stages, tallies
    stages["tallies"] = [working_column(f"votes_{code}", tally) for code, tally in enumerate(tallies)]
    votes = [column.alias for column in stages["tallies"]]
    outputs = [voting.winner(votes, [literal(label, dialect) for label in model.classes], dialect)]
    if not proba:
        return stages, outputs
    if voting.averages_shares(model):
        return stages, outputs + votes
    total = literal(float(voting.voter_count(model)), dialect)
    if voting.is_weighted(model):
        stages["tallies"].append(working_column("total", voting.ordered_sum(tallies)))
        total = stages["tallies"][-1].alias
    return stages, outputs + [f"{each} / {total}" for each in votes]


def _neighbours(model: Knn, inputs: Mapping[str, CleanInput], dialect: Dialect) -> Stages:
    macros = macros_of(dialect)
    distance = voting.distance(model, [each.alias for each in inputs.values()], macros["stored"], dialect)
    search = macros["nearest"](voting.training_rows(model, dialect), distance, model.k)
    nearest = working_column("nearest", search)._replace(
        comments=[" The training rows: number, answer, then each input. Dates are days since 1970."]
    )
    voters = []
    for place in range(1, model.k + 1):
        voters.append(working_column(f"answer_{place}", macros["field"](nearest.alias, place, "answer")))
        if voting.is_weighted(model):
            far = macros["field"](nearest.alias, place, "distance")
            square = far if model.distance == "euclidean" else f"{far} * {far}"
            held = f"least(greatest({square}, {literal(NEAREST, dialect)}), {literal(FARTHEST, dialect)})"
            voters.append(working_column(f"weight_{place}", f"1 / {held}"))
    return {"search": [nearest], "voters": voters}
