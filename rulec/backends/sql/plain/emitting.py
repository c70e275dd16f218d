"""A Program in the plain form: a query or an expression, under a comment that says what it assumes."""

from collections.abc import Sequence
from functools import partial
from textwrap import wrap

from rulec.backends.registry import ExportOptions
from rulec.backends.source_text import comment_text, comments_on
from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.input_columns import SOURCE, WORKING_PREFIX, require_expressible, require_unused
from rulec.backends.sql.nested import nested_query, vote_subquery
from rulec.backends.sql.plain.cases import remarks
from rulec.backends.sql.plain.layouts import select, shows_steps, subquery
from rulec.backends.sql.plain.model_values import aggregate_outputs, lookup_outputs, named_inputs
from rulec.backends.sql.plain.step_values import PlainPolicy
from rulec.backends.sql.plain.typed_cells import Cells
from rulec.backends.sql.plain.working import LINE_BREAK, Working, finished
from rulec.backends.sql.query import heading, require_room
from rulec.backends.sql.quoting import quote_name, quote_names, table_parts
from rulec.errors import RulecError
from rulec.ir.formulas import Operation, is_relation
from rulec.ir.outputs import output_columns, reason_columns
from rulec.ir.program import Lookup, Nearest, Program, Steps
from rulec.ir.steps import formula_parts

_WIDTH = 96


def output_names(program: Program, options: ExportOptions) -> Sequence[str]:
    if isinstance(program.output, Steps):
        return [column.name for column in options.step_columns(program, program.output)]
    reason_columns(program.output, options.reasons)
    if options.expression:
        return [options.output_column]
    return output_columns(program, options.output_column, proba=options.proba, explain=options.explain)


def emit_plain(program: Program, dialect: Dialect, options: ExportOptions) -> str:
    if isinstance(program.decider, Nearest) and not dialect.macros:
        raise RulecError(f"A knn model is not offered for {dialect.title}. Distil it with `rulec rules MODEL DATA`.")
    sql = _emitted(program, dialect, options)
    if dialect.plain.check:
        dialect.plain.check(sql)
    return sql


def _emitted(program: Program, dialect: Dialect, options: ExportOptions) -> str:
    require_expressible([each.name for each in program.inputs], dialect)
    require_room(len(program.inputs), names := output_names(program, options), dialect)
    cells, working, output = Cells(program, dialect), Working(), program.output
    names = [quote_name(name, dialect).replace("\n", LINE_BREAK) for name in names]
    table = quote_names(table_parts(options.table, dialect), dialect).replace("\n", LINE_BREAK)
    table += f" AS {WORKING_PREFIX}{SOURCE}" * dialect.plain.aliases_table
    searches = isinstance(program.decider, Nearest)
    if searches and options.expression and dialect.layout == "json":
        raise RulecError(f"In {dialect.title} a knn model needs a whole query. Export it without --expression.")
    if isinstance(output, Steps):
        policy = PlainPolicy(program, output, cells, working, options)
        values = list(map(policy.output, options.step_columns(program, output)))
    elif isinstance(output, Lookup):
        values = lookup_outputs(program, output, cells, working, options)
    elif dialect.layout == "nested" and (searches or not options.expression):
        # A subquery keeps the voters' columns out of the result.
        inputs = named_inputs(cells)
        if options.expression:
            return _head(program, cells) + finished(vote_subquery(program, output, False, inputs, dialect))
        return _head(program, cells) + finished(nested_query(program, output, inputs, dialect, table, names, options))
    else:
        values = aggregate_outputs(program, output, cells, working, options.proba)
    if options.expression and not searches:
        return _head(program, cells) + finished(working.inlined(values[0], partial(remarks, dialect=dialect))) + "\n"
    layout = working.layout(dict(zip(names, values, strict=True)))
    layout = layout._replace(repeats=layout.repeats or searches)
    used = [WORKING_PREFIX + column.name for step in layout.steps for column in step]
    require_unused(used, cells.inputs, dialect)
    require_room(len(program.inputs), [*used, *output_names(program, options)], dialect)
    notes = [f"The table must have no column that starts with {WORKING_PREFIX}."] * bool(used)
    notes += ["The steps' columns, which do, come before the outputs in the result."] * shows_steps(layout, dialect)
    sql = subquery(layout, dialect) if options.expression else select(layout, table, dialect)
    return _head(program, cells, _paragraph(notes)) + finished(sql) + "\n"


def _paragraph(sentences: Sequence[str]) -> list[str]:
    return wrap(" ".join(sentences), _WIDTH, initial_indent="-- ", subsequent_indent="-- ", break_on_hyphens=False)


def _head(program: Program, cells: Cells, more: Sequence[str] = ()) -> str:
    dialect, form, kinds = cells.dialect, cells.dialect.plain, {each.type for each in program.inputs}
    names = {name: comment_text(finished(cells.stored(name))) for name in cells.inputs}
    width = min(max(map(len, names.values()), default=0), 32)
    lines = ["", " It needs these columns, with NULL for a missing value:"] * bool(names)
    for name, shown in names.items():
        first, *others = cells.described(name).split("\n")
        lines += [f"   {shown:<{width}}  {first}", *others]
        lines += [" " * (width + 4) + line for line in comments_on(program, ("input", name))]
    assumed = {
        f"A number is {form.number_types}. NaN and infinity must be stored as NULL: rulec takes them for missing, "
        "and this SQL would compare them.": "number" in kinds,
        "Text must have no outer spaces: rulec trims it, and this SQL does not. " + form.text_note: bool(
            kinds & {"text", "ordered"}
        ),
        "Arithmetic must stay within the range of a double.": _computes(program),
    }
    paragraphs = [line for text, applies in assumed.items() if applies for line in _paragraph([text])]
    return heading(program, dialect, [*remarks(lines, dialect), *paragraphs, *more])


def _computes(program: Program) -> bool:
    steps = program.output.steps if isinstance(program.output, Steps) else ()
    parts = formula_parts(steps)
    return any(isinstance(part, Operation) and not is_relation(part.operator) for part in parts)
