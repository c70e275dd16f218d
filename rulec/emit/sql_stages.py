"""The query as stages, each of which adds working columns to a row: inputs, then the decision or the votes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from rulec.emit.dialects import Dialect
from rulec.emit.source_text import listed, templates
from rulec.emit.sql_inputs import SOURCE, WORKING_PREFIX, CleanInput, Stages, require_unused, working_column
from rulec.emit.sql_rules import deciding_case
from rulec.emit.sql_spelling import literal, looked_up, quote_name
from rulec.ir.rules import RuleList, probabilities

if TYPE_CHECKING:
    from rulec.ir.models import AnyModel
    from rulec.ir.trees import Tree


def staged_query(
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
    if model.kind == "rules" or model.kind == "tree":
        stages, outputs = _decision(model, inputs, dialect, proba, explain)
    else:
        from rulec.emit.sql_staged_votes import vote_stages

        stages, outputs = vote_stages(model, inputs, dialect, proba)
    require_unused((each.alias for columns in stages.values() for each in columns), inputs, dialect)
    stages = {WORKING_PREFIX + name: each for name, each in {"inputs": [*inputs.values()], **stages}.items() if each}
    template = templates().get_template(f"sql/{dialect.layout}.sql.j2")
    return template.render(
        table=table,
        source=SOURCE,
        cells=[f"{SOURCE}.{quote_name(name, dialect)}" for name in inputs],
        stages=stages,
        without=dialect.without,
        working=listed([column.alias for columns in stages.values() for column in columns], "()", 2),
        outputs=list(zip(names, outputs, strict=True)),
    )


def _decision(
    model: RuleList | Tree, inputs: Mapping[str, CleanInput], dialect: Dialect, proba: bool, explain: bool
) -> tuple[Stages, list[str]]:
    decided = working_column("outcome", deciding_case(model, inputs, dialect, numbered=proba or explain))
    if not (proba or explain):
        return {"decided": [decided]}, [decided.alias]
    facts = [
        (each.label, *([name] if explain else ()), *(probabilities(each, model.classes) if proba else ()))
        for name, each in zip(model.names, model.outcomes, strict=True)
    ]
    by_output = ([literal(fact, dialect) for fact in column] for column in zip(*facts, strict=True))
    return {"decided": [decided]}, [looked_up(values, decided.alias, dialect, 2) for values in by_output]
