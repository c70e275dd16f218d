"""Forests and neighbours in SQL: a row with a column for each voter, and then the count of their votes."""

from collections.abc import Mapping, Sequence
from typing import Any

from rulec.emit.dialects import Dialect
from rulec.emit.sizes import require_few_cells
from rulec.emit.source_text import listed, templates
from rulec.emit.sql_inputs import CleanInput
from rulec.emit.sql_spelling import chain, float_literal, literal, operand
from rulec.emit.sql_trees import cases
from rulec.errors import RulecError
from rulec.ir.fitted import SUM_BLOCK
from rulec.ir.knn import FARTHEST, NEAREST, Knn
from rulec.ir.schema import Input
from rulec.ir.trees import Forest


def vote_sql(model: Forest | Knn, proba: bool, inputs: Mapping[str, CleanInput], dialect: Dialect) -> str:
    """A subquery that gives the label or, for `proba`, JSON with the winner's number and each class's votes."""
    count = len(model.trees) if isinstance(model, Forest) else model.k
    weighted = isinstance(model, Knn) and model.votes == "distance"
    voters, classes = range(1, count + 1), range(len(model.classes))
    weight = " * weight_{}" if weighted else ""
    tallies = [_ordered_sum([f"(answer_{at} = {code}){weight.format(at)}" for at in voters]) for code in classes]
    votes = [f"votes_{code}" for code in classes]
    if not classes:
        divisor = _ordered_sum([f"weight_{at}" for at in voters]) if weighted else count
        result = f"{_ordered_sum([f'answer_{at}{weight.format(at)}' for at in voters])} / {divisor}"
    elif proba:
        cells = [_winner(votes, [str(code) for code in classes], dialect)]
        cells += [f"printf('%!.17g', {each})" for each in votes] if weighted else votes
        joined = chain([f"{cell} || ','" for cell in cells], " || ", dialect)
        result = f"'[[' || {joined} || '0]]'"
    else:
        result = _winner(votes, [literal(label, dialect) for label in model.classes], dialect)
    own = _trees(model, inputs, dialect) if isinstance(model, Forest) else _neighbours(model, inputs, dialect)
    template = templates().get_template("sql/forest.sql.j2" if isinstance(model, Forest) else "sql/knn.sql.j2")
    return template.render(result=result, tallies=tallies, inputs=list(inputs.values()), **own)


def outputs_of_votes(model: Forest | Knn, dialect: Dialect) -> list[str]:
    """The label and the probabilities, from the JSON."""
    winner, *votes = (f"json_extract(decided.value, '$[{at}]')" for at in range(len(model.classes) + 1))
    labels = "".join(f" WHEN {code} THEN {literal(label, dialect)}" for code, label in enumerate(model.classes))
    total = str(len(model.trees) if isinstance(model, Forest) else model.k) + ".0"
    if isinstance(model, Knn) and model.votes == "distance":
        total = "(SELECT total(value) FROM json_each(decided.value) WHERE key > 0)"
    return [f"CASE {winner}{labels} END", *(f"{each} / {total}" for each in votes)]


def _winner(votes: list[str], results: Sequence[str], dialect: Dialect) -> str:
    """The first WHEN that matches is the earliest class."""
    most, size = votes, dialect.max_chain
    while len(most) > 1:
        groups = (most[start : start + size] for start in range(0, len(most), size))
        most = [dialect.greatest.format(", ".join(group)) if len(group) > 1 else group[0] for group in groups]
    return (
        f"CASE {most[0]}"
        + "".join(f"\n      WHEN {each} THEN {result}" for each, result in zip(votes, results, strict=True))
        + "\n    END"
    )


def _ordered_sum(terms: Sequence[str]) -> str:
    blocks = [f"({' + '.join(terms[start : start + SUM_BLOCK])})" for start in range(0, len(terms), SUM_BLOCK)]
    return blocks[0] if len(blocks) == 1 else f"({' + '.join(blocks) or '0.0'})"


def _answers(model: Forest | Knn, answers: list[float]) -> list[str]:
    return [str(int(answer)) if model.classes else float_literal(answer) for answer in answers]


def _trees(model: Forest, inputs: Mapping[str, CleanInput], dialect: Dialect) -> dict[str, Any]:
    if len(model.trees) > dialect.max_columns:
        raise RulecError(
            f"Each tree is a column, and {dialect.title} allows {dialect.max_columns:,}. Learn fewer --trees."
        )
    results = [_answers(model, nodes.answer[nodes.leaves].tolist()) for nodes in model.trees]
    return {"cases": list(cases(model.trees, results, model.used_inputs, inputs, dialect, 6))}


def _neighbours(model: Knn, inputs: Mapping[str, CleanInput], dialect: Dialect) -> dict[str, Any]:
    require_few_cells(model, dialect.max_stored_cells, dialect.title)
    if len(inputs) + 2 > dialect.max_columns:
        raise RulecError(
            f"The training rows need more than the {dialect.max_columns:,} columns that {dialect.title} allows. "
            "Leave some out with --ignore."
        )
    columns = [[str(number) for number in range(1, len(model.answers) + 1)], _answers(model, model.answers.tolist())]
    terms = []
    for each, cells, factor in zip(model.used_inputs, model.columns, model.factors.tolist(), strict=True):
        columns.append([_stored(each, cell, dialect) for cell in cells.tolist()])
        asked, stored = f"cells.{inputs[each.name].alias}", f"training.column{len(columns)}"
        scaled = (
            f"({dialect.days.format(asked) if each.type == 'date' else asked} - {stored}) * {float_literal(factor)}"
        )
        size = f"({scaled}) * ({scaled})" if model.distance == "euclidean" else f"abs({scaled})"
        terms.append(f"\n          coalesce({size if each.is_ordered else f'{asked} <> {stored}'}, 1.0)")
    return {
        "model": model,
        "distance": _ordered_sum(terms).replace(" + \n", " +\n"),
        "bounds": (float_literal(NEAREST), float_literal(FARTHEST)),
        "rows": [listed(row, "()", 10) for row in zip(*columns, strict=True)],
    }


def _stored(column: Input, cell: float, dialect: Dialect) -> str:
    if cell != cell:
        return "NULL"
    return operand(cell, dialect) if column.is_ordered else literal(column.values[int(cell)], dialect)
