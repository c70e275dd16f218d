"""A model as one SELECT of the table's columns and then the outputs, or as an expression for the label alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rulec.emit.dialects import Dialect, dialect_named
from rulec.emit.source_text import general_comments, remedy_for, templates, title_of
from rulec.emit.sql_inputs import SOURCE, WORKING_PREFIX, clean_inputs, require_unused
from rulec.emit.sql_nested import as_subquery, nested_query
from rulec.emit.sql_rules import deciding_case
from rulec.emit.sql_spelling import comment_lines, macros_of, quote_name, quote_table
from rulec.emit.sql_stages import staged_query
from rulec.errors import RulecError
from rulec.ir.outputs import DEFAULT_OUTPUT_COLUMN, output_columns

if TYPE_CHECKING:
    from rulec.ir.models import AnyModel

_RECORD = f"{WORKING_PREFIX}inputs"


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
    inputs = clean_inputs(model, engine, SOURCE)
    _require_room(len(inputs), outputs, engine)
    names = [quote_name(name, engine) for name in outputs]
    layout = nested_query if engine.layout == "nested" else staged_query
    query = layout(model, inputs, engine, quote_table(table, engine), names, proba=proba, explain=explain)
    return _heading(model, engine) + query


def emit_expression(model: AnyModel, dialect: str = "sqlite") -> str:
    """The label, as an expression on the columns of whatever query it stands in."""
    engine = dialect_named(dialect)
    if not (model.kind == "rules" or model.kind == "tree"):
        raise RulecError(f"A {model.kind} model needs a whole query for its vote. Export it without --expression.")
    inputs = clean_inputs(model, engine, None)
    if engine.layout != "chained" or not inputs:
        expression = as_subquery(deciding_case(model, inputs, engine, numbered=False), inputs, engine)
    else:
        # These engines would turn a subquery into a join. A lambda names the inputs at no such cost.
        require_unused([_RECORD], inputs, engine)
        fields = {name: each._replace(alias=f"{_RECORD}.{each.alias}") for name, each in inputs.items()}
        case = deciding_case(model, fields, engine, numbered=False)
        expression = macros_of(engine)["with_inputs"](_RECORD, list(inputs.values()), case)
    return f"{_heading(model, engine)}{expression.rstrip()}\n"


def _heading(model: AnyModel, dialect: Dialect) -> str:
    template = templates().get_template("sql/heading.sql.j2")
    return template.render(
        engine=dialect.title,
        kind=model.kind,
        title=title_of(model),
        remedy=remedy_for(model),
        fingerprint=model.fingerprint,
        comments=comment_lines(general_comments(model), dialect),
    )


def _require_room(input_count: int, outputs: Sequence[str], dialect: Dialect) -> None:
    if input_count + len(outputs) > dialect.max_columns:
        raise RulecError(
            f"The inputs and outputs make {input_count + len(outputs):,} columns, and {dialect.title} allows "
            f"{dialect.max_columns:,}. Export without --proba and --explain."
        )
    for name in outputs:
        if dialect.max_name_bytes and len(name.encode()) > dialect.max_name_bytes:
            raise RulecError(
                f"{dialect.title} would cut the output column {name!r} at {dialect.max_name_bytes} bytes. "
                "Choose a shorter --output-column, or export without --proba."
            )
