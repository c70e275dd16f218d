"""A Program as one SELECT of the table's columns and then the outputs, or as an expression for the label alone."""

from collections.abc import Sequence

from rulec.backends.registry import ExportOptions
from rulec.backends.source_text import general_comments, templates
from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.input_columns import SOURCE, WORKING_PREFIX, clean_inputs, require_unused
from rulec.backends.sql.nested import as_subquery, nested_query
from rulec.backends.sql.quoting import comment_lines, macros_of, quote_name, quote_names, table_parts
from rulec.backends.sql.rule_case import deciding_case
from rulec.backends.sql.staged import json_subquery, staged_query
from rulec.backends.sql.step_query import StepQuery
from rulec.errors import RulecError, quoted
from rulec.ir.outputs import output_columns, reason_columns
from rulec.ir.program import FirstMatch, Lookup, Program, Steps

_RECORD = f"{WORKING_PREFIX}inputs"
_SEE_PLAIN = "-- It reads columns of any type. Where they have their declared types, --plain is shorter and faster."


def emit_query(program: Program, dialect: Dialect, options: ExportOptions) -> str:
    """A query that scores every row of the table, whose name may have a schema."""
    output, table = program.output, quote_names(table_parts(options.table, dialect), dialect)
    if isinstance(output, Steps):
        columns, inputs = options.step_columns(program, output), clean_inputs(program, dialect, SOURCE)
        require_room(len(inputs), [column.name for column in columns], dialect)
        return heading(program, dialect) + StepQuery(program, output, inputs, dialect).query(table, columns)
    reason_columns(output, options.reasons)
    outputs = output_columns(program, options.output_column, proba=options.proba, explain=options.explain)
    inputs = clean_inputs(program, dialect, SOURCE)
    require_room(len(inputs), outputs, dialect)
    names = [quote_name(name, dialect) for name in outputs]
    layout = nested_query if dialect.layout == "nested" else staged_query
    return heading(program, dialect) + layout(program, output, inputs, dialect, table, names, options)


def emit_expression(program: Program, dialect: Dialect) -> str:
    """The label, as an expression on the columns of whatever query it stands in."""
    if isinstance(steps := program.output, Steps):
        expression = StepQuery(program, steps, clean_inputs(program, dialect, None), dialect).expression()
        return f"{heading(program, dialect)}{expression}\n"
    if not isinstance(lookup := program.output, Lookup):
        raise RulecError(f"A {program.kind} model needs a whole query for its vote. Export it without --expression.")
    inputs = clean_inputs(program, dialect, None)
    if dialect.layout == "json":
        case = deciding_case(program, lookup, inputs, dialect, numbered=False)
        expression = json_subquery({_RECORD: [*inputs.values()]} if inputs else {}, case)
    elif dialect.layout != "chained" or not inputs:
        expression = as_subquery(deciding_case(program, lookup, inputs, dialect, numbered=False), inputs, dialect)
    else:
        # These engines would turn a subquery into a join. A lambda names the inputs at no such cost.
        require_unused([_RECORD], inputs, dialect)
        fields = {name: each._replace(alias=f"{_RECORD}.{each.alias}") for name, each in inputs.items()}
        case = deciding_case(program, lookup, fields, dialect, numbered=False)
        expression = macros_of(dialect)["with_inputs"](_RECORD, list(inputs.values()), case)
    return f"{heading(program, dialect)}{expression.rstrip()}\n"


def heading(program: Program, dialect: Dialect, assumptions: Sequence[str] = ("--", _SEE_PLAIN)) -> str:
    template = templates().get_template("sql/heading.sql.j2")
    return template.render(
        engine=dialect.title,
        first_match=isinstance(program.decider, FirstMatch),
        title=program.title,
        how_to_change=program.how_to_change,
        fingerprint=program.fingerprint(),
        assumptions=assumptions,
        comments=comment_lines(general_comments(program), dialect),
    )


def require_room(input_count: int, outputs: Sequence[str], dialect: Dialect) -> None:
    if input_count + len(outputs) > dialect.max_columns:
        raise RulecError(
            f"The inputs and outputs make {input_count + len(outputs):,} columns, and {dialect.title} allows "
            f"{dialect.max_columns:,}. Export without --proba and --explain."
        )
    for name in outputs:
        if dialect.max_name_bytes and len(name.encode()) > dialect.max_name_bytes:
            raise RulecError(
                f"{dialect.title} would cut the output column {quoted(name)} at {dialect.max_name_bytes} bytes. "
                "Choose a shorter --output-column, or export without --proba."
            )
