"""The query as stages, each of which adds working columns to a row: inputs, then the decision or the votes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import assert_never

from rulec.backends.registry import ExportOptions
from rulec.backends.source_text import listed, templates
from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.input_columns import SOURCE, WORKING_PREFIX, CleanInput, Stages, require_unused, working_column
from rulec.backends.sql.link_stages import linked_sql
from rulec.backends.sql.quoting import literal, looked_up, macros_of, quote_name
from rulec.backends.sql.rule_case import deciding_case
from rulec.backends.sql.tallies import (
    distance_sql,
    is_weighted,
    sql_sum,
    tallies_of,
    training_rows,
    voter_cases,
    voter_count,
    winner_sql,
)
from rulec.backends.sql.tree_walk import walk_stages
from rulec.ir.conditions import Condition
from rulec.ir.program import FARTHEST, NEAREST, Aggregate, Descend, Lookup, Margins, MeanShares, Nearest, Program
from rulec.ir.rules import probabilities


def staged_query(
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
    if isinstance(output, Lookup):
        stages, outputs = _decision(program, output, inputs, dialect, proba, explain)
    else:
        stages, outputs = vote_stages(program, output, inputs, dialect, proba)
    require_unused((each.alias for columns in stages.values() for each in columns), inputs, dialect)
    stages = {WORKING_PREFIX + name: each for name, each in {"inputs": [*inputs.values()], **stages}.items() if each}
    return render_stages(stages, list(zip(names, outputs, strict=True)), inputs, dialect, table, carried=False)


def render_stages(
    stages: Stages,
    outputs: Sequence[tuple[str, str]],
    inputs: Iterable[str],
    dialect: Dialect,
    table: str,
    *,
    carried: bool,
) -> str:
    """If `carried`, a stage sees all the earlier ones, and not just the last."""
    template = templates().get_template(f"sql/{dialect.layout}.sql.j2")
    return template.render(
        table=table,
        source=SOURCE,
        cells=[f"{SOURCE}.{quote_name(name, dialect)}" for name in inputs],
        stages=stages,
        without=dialect.without,
        working=listed([column.alias for columns in stages.values() for column in columns], "()", 2),
        outputs=outputs,
        carried=carried,
    )


def json_subquery(stages: Stages, value: str) -> str:
    return templates().get_template("sql/json.sql.j2").render(stages=stages, value=value).rstrip()


def _decision(
    program: Program, lookup: Lookup, inputs: Mapping[str, CleanInput], dialect: Dialect, proba: bool, explain: bool
) -> tuple[Stages, list[str]]:
    decided = working_column(
        WORKING_PREFIX, "outcome", deciding_case(program, lookup, inputs, dialect, numbered=proba or explain)
    )
    if not (proba or explain):
        # A column of a JSON_TABLE would need the label's type.
        return ({}, [decided.expression]) if dialect.layout == "json" else ({"decided": [decided]}, [decided.alias])
    facts = [
        (each.label, *([name] if explain else ()), *(probabilities(each, program.classes) if proba else ()))
        for name, each in zip(lookup.names, lookup.outcomes, strict=True)
    ]
    by_output = ([literal(fact, dialect) for fact in column] for column in zip(*facts, strict=True))
    return {"decided": [decided]}, [looked_up(values, decided.alias, dialect, 2) for values in by_output]


def vote_stages(
    program: Program,
    output: Aggregate,
    inputs: Mapping[str, CleanInput],
    dialect: Dialect,
    proba: bool,
    prefix: str = WORKING_PREFIX,
    typed_test: Callable[[Condition], str] | None = None,
) -> tuple[Stages, list[str]]:
    """The stages after the inputs, and the outputs. Their columns start with `prefix`."""
    match output.of:
        case Descend() if dialect.max_walked_leaves and not typed_test and output.of.leaf_count > dialect.max_leaves:
            stages = walk_stages(program, output.of, inputs, dialect)
        case Descend():
            cases = voter_cases(program, output.of, inputs, dialect, typed_test)
            stages = {"voters": [working_column(prefix, f"answer_{at}", case) for at, case in enumerate(cases, 1)]}
        case Nearest():
            stages = _neighbours(program, output.of, inputs, dialect, prefix)
        case _:
            assert_never(output.of)
    tallies = tallies_of(output, len(program.classes), dialect, prefix)
    if not program.classes and not isinstance(output, Margins):
        return stages, tallies
    stages["tallies"] = [working_column(prefix, f"votes_{code}", tally) for code, tally in enumerate(tallies)]
    votes = [column.alias for column in stages["tallies"]]
    labels = [literal(label, dialect) for label in program.classes]
    outputs = [winner_sql(votes, labels, dialect)] if labels else []
    if labels and not proba:
        return stages, outputs
    if isinstance(output, Margins):
        steps, results = linked_sql(votes, output.link, dialect, prefix)
        for at, step in enumerate(steps, 1):
            # A lateral stage sees only the last one, and a chained stage has all their columns already.
            kept = [each.alias for each in stages[next(reversed(stages))]] if dialect.layout == "lateral" else []
            columns = {**{name: name for name in kept}, **step}
            stages[f"link_{at}"] = [CleanInput(name, [], each) for name, each in columns.items()]
        return stages, outputs + results
    if isinstance(output, MeanShares):
        return stages, outputs + votes
    total = literal(float(voter_count(output)), dialect)
    if is_weighted(output):
        stages["tallies"].append(working_column(prefix, "total", sql_sum(tallies)))
        total = stages["tallies"][-1].alias
    return stages, outputs + [f"{each} / {total}" for each in votes]


def _neighbours(
    program: Program, nearest: Nearest, inputs: Mapping[str, CleanInput], dialect: Dialect, prefix: str
) -> Stages:
    macros = macros_of(dialect)
    distance = distance_sql(program, nearest, [each.alias for each in inputs.values()], macros["stored"], dialect)
    search = macros["nearest"](training_rows(program, nearest, dialect), len(inputs) + 2, distance, nearest.k)
    found = working_column(prefix, "nearest", search)._replace(
        comments=[" The training rows: number, answer, then each input. Dates are days since 1970."]
    )
    voters = []
    for place in range(1, nearest.k + 1):
        voters.append(working_column(prefix, f"answer_{place}", macros["field"](found.alias, place, "answer")))
        if nearest.weighted:
            far = macros["field"](found.alias, place, "distance")
            square = far if nearest.euclidean else f"{far} * {far}"
            held = f"least(greatest({square}, {literal(NEAREST, dialect)}), {literal(FARTHEST, dialect)})"
            voters.append(working_column(prefix, f"weight_{place}", f"1 / {held}"))
    return {"search": [found], "voters": voters}
