"""A Program as a query or an expression, under a comment that says what it assumes."""

from collections.abc import Sequence
from textwrap import wrap

from rulec.backends.registry import ExportOptions
from rulec.backends.source_text import comment_text, comments_on, general_comments, templates
from rulec.backends.sql.cases import remarks
from rulec.backends.sql.cells import Cells
from rulec.backends.sql.dialect import Dialect, dialect_named
from rulec.backends.sql.layouts import Layouts
from rulec.backends.sql.lookups import lookup_outputs
from rulec.backends.sql.policies import PolicyValues
from rulec.backends.sql.quoting import (
    SOURCE,
    WORKING_PREFIX,
    comment_lines,
    literal,
    quote_names,
    require_expressible,
    require_room,
    require_unused,
    table_columns,
    table_parts,
)
from rulec.backends.sql.reading import Row, flag_inputs, read_row
from rulec.backends.sql.unreadable import Unreadable
from rulec.backends.sql.votes import vote_outputs
from rulec.backends.sql.working import LINE_BREAK, Working, finished, mentions_in, quoted_column
from rulec.errors import RulecError, quoted
from rulec.ir.formulas import Operation, is_relation
from rulec.ir.outputs import output_columns, reason_columns
from rulec.ir.program import Aggregate, FirstMatch, Lookup, Nearest, Program, Steps, programs_in
from rulec.ir.schema import Input
from rulec.ir.slack import SLACK_SHARE
from rulec.ir.steps import formula_parts

_WIDTH = 96
_ABOUT_SLACK = (
    "Each term with {} is the most that doubles can be off by there. It makes arithmetic come out as on paper, "
    "where 1.10 + 2.20 is not above 3.30."
)


def output_names(program: Program, options: ExportOptions) -> Sequence[str]:
    if isinstance(program.output, Steps):
        names = [column.name for column in options.step_columns(program, program.output)]
        if not dialect_named(options.dialect).dots_in_names:
            paths = tuple(program.output.paths)
            names = [name.replace(".", "_") if any(each in name for each in paths) else name for name in names]
            if twins := [name for name in names if names.count(name) > 1]:
                raise RulecError(f"With _ for each dot, two outputs would be called {quoted(twins[0])}. Rename one.")
        return names
    reason_columns(program.output, options.reasons)
    if options.expression:
        return [options.output_column]
    return output_columns(program, options.output_column, proba=options.proba, explain=options.explain)


def cell_of(column: Input, dialect: Dialect, nested: bool, source: str = "") -> str:
    """Its column or, if the table is `nested`, the field at its path."""
    if column.path and not (nested or dialect.dots_in_names):
        raise RulecError(f"{dialect.title} has no column like {quoted(column.name)}. To read a struct, add --nested.")
    first, *fields = column.path if nested and column.path else (column.name,)
    return field_of(source + quoted_column(first, dialect, bare=not source), fields, dialect)


def field_of(struct: str, path: Sequence[str], dialect: Dialect) -> str:
    for name in path:
        struct = f"({struct}).{quoted_column(name, dialect)}"
    return struct


def emit_sql(program: Program, dialect: Dialect, options: ExportOptions) -> str:
    """The default form is a step that reads the inputs, followed by the plain form."""
    output, reads, working = program.output, not options.plain, Working()
    for each in (programs := list(programs_in(program))):
        _require_offered(each, dialect, options)
    require_expressible([each.name for each in program.inputs], dialect)
    require_room(len(program.inputs), names := output_names(program, options), dialect)
    # In SQLite a subquery keeps the many columns of a vote out of the result.
    hides = reads or (dialect.layout == "nested" and any(isinstance(each.output, Aggregate) for each in programs))
    source = f"{SOURCE}." if hides and not options.expression else ""
    columns = {each.name: cell_of(each, dialect, options.nested, source) for each in program.inputs}
    row = Row(dialect, columns, options.plain, options.expression, flag_inputs(program) if reads else ())
    read = read_row(program, row, working)
    cells = read.cells
    unreadable = Unreadable(read.unreadable, dialect, working, row.checks, inline=not reads and len(names) == 1)

    if isinstance(output, Steps):
        policy = PolicyValues(program, output, read, unreadable, working, options)
        values = list(map(policy.output, options.step_columns(program, output)))
    elif isinstance(output, Lookup):
        values = lookup_outputs(program, output, cells, unreadable, working, options)
    else:
        values = list(map(unreadable.withheld, vote_outputs(program, output, cells, working, options.proba)))

    notes = []
    if options.expression:
        sql = Layouts(working, cells, options.nested).expression(values[0])
    else:
        table = quote_names(table_parts(options.table, dialect), dialect).replace("\n", LINE_BREAK)
        sql = Layouts(working, cells, options.nested).query(dict(zip(names, values, strict=True)), table, hides=hides)
    if used := [WORKING_PREFIX + name for name in mentions_in(sql)]:
        require_unused(used, table_columns(program.inputs, options.nested), dialect)
        require_room(
            0 if hides and dialect.layout == "nested" else len(program.inputs),
            [*(each for each in used if each[len(WORKING_PREFIX) :] in working.columns), *names],
            dialect,
        )
        shows = not (hides or options.expression or dialect.without or dialect.lateral)
        if shows and any(each[len(WORKING_PREFIX) :] in working.columns for each in used):
            notes.append(
                f"The steps' columns, which start with {WORKING_PREFIX}, come before the outputs in the result."
            )
    if literal(SLACK_SHARE, dialect) in sql:
        notes.append(_ABOUT_SLACK.format(literal(SLACK_SHARE, dialect)))
    assumptions = _what_is_read(dialect) if reads else _what_is_assumed(program, cells, options.nested)
    text = _heading(program, dialect, [*assumptions, *_paragraph(notes)]) + finished(sql, dialect) + "\n"
    if dialect.check:
        dialect.check(text)
    return text


def _require_offered(program: Program, dialect: Dialect, options: ExportOptions) -> None:
    searches = isinstance(program.decider, Nearest)
    if searches and not dialect.macros:
        raise RulecError(f"A knn model is not offered for {dialect.title}. Distil it with `rulec rules MODEL DATA`.")
    if options.expression and not options.plain and isinstance(program.output, Aggregate):
        raise RulecError(f"A {program.kind} model needs a whole query for its vote. Export it without --expression.")
    if searches and options.expression and dialect.layout == "json":
        raise RulecError(f"In {dialect.title} a knn model needs a whole query. Export it without --expression.")


def _heading(program: Program, dialect: Dialect, assumptions: Sequence[str]) -> str:
    return (
        templates()
        .get_template("sql/heading.sql.j2")
        .render(
            engine=dialect.title,
            first_match=isinstance(program.decider, FirstMatch),
            title=program.title,
            how_to_change=program.how_to_change,
            fingerprint=program.fingerprint(),
            assumptions=assumptions,
            comments=comment_lines(general_comments(program), dialect),
        )
    )


def _what_is_read(dialect: Dialect) -> list[str]:
    about = (
        "The first steps read columns of any type, and a row with an unreadable cell gets no decision. "
        "Where the columns have their declared types, --plain writes less."
    )
    jit = ["Run `SET jit = off` first if the model is large: compiling it can take far longer than scoring."]
    return ["--", *_paragraph([about, *(jit if dialect.layout == "lateral" else [])])]


def _paragraph(sentences: Sequence[str]) -> list[str]:
    return wrap(" ".join(sentences), _WIDTH, initial_indent="-- ", subsequent_indent="-- ", break_on_hyphens=False)


def _what_is_assumed(program: Program, cells: Cells, nested: bool) -> list[str]:
    dialect, kinds = cells.dialect, {each.type for each in program.inputs}
    names = {
        each.name: comment_text(cell_of(each, dialect, nested).replace(LINE_BREAK, "\n")) for each in program.inputs
    }
    width = min(max(map(len, names.values()), default=0), 32)
    lines = ["", " It needs these columns, with NULL for a missing value:"] if names else []
    for name, shown in names.items():
        first, *others = cells.described(name).split("\n")
        lines += [f"   {shown:<{width}}  {first}", *others]
        lines += [" " * (width + 4) + line for line in comments_on(program, ("input", name))]
    assumed = {
        "It trusts their types. A row gets no decision if it holds infinity, or a value outside a list above.": bool(
            names
        ),
        f"A number is {dialect.number_types}.": "number" in kinds,
        "Text must be spelled as in the model, with no outer spaces: rulec reads other spellings, and this SQL does "
        f"not. {dialect.text_note}": bool(kinds & {"text", "ordered"}),
        "Arithmetic must stay within the range of a double.": _computes(program),
    }
    paragraphs = [line for text, applies in assumed.items() if applies for line in _paragraph([text])]
    return [*remarks(lines, dialect), *paragraphs]


def _computes(program: Program) -> bool:
    outputs = (each.output for each in programs_in(program))
    parts = formula_parts(step for each in outputs if isinstance(each, Steps) for step in each.steps)
    return any(isinstance(part, Operation) and not is_relation(part.operator) for part in parts)
