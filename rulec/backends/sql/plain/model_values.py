"""A list, a tree or an ensemble of trees as named values, and the outputs as SQL on those."""

import re
from collections.abc import Sequence
from textwrap import dedent
from typing import assert_never

from rulec.backends.registry import ExportOptions
from rulec.backends.source_text import identifiers
from rulec.backends.sql.input_columns import CleanInput
from rulec.backends.sql.plain.cases import by_rule, first_match, precondition_lines, rule_remarks
from rulec.backends.sql.plain.typed_cells import Cells
from rulec.backends.sql.plain.working import MENTION, Column, Working
from rulec.backends.sql.quoting import literal, quote_name
from rulec.backends.sql.staged import vote_stages
from rulec.backends.sql.tree_case import tree_cases
from rulec.ir.program import Aggregate, Descend, FirstMatch, Lookup, Nearest, Program
from rulec.ir.rules import probabilities


def lookup_outputs(
    program: Program, lookup: Lookup, cells: Cells, working: Working, options: ExportOptions
) -> list[str]:
    dialect = cells.dialect
    labels = [literal(each.label, dialect) for each in lookup.outcomes]
    if not (options.proba or options.explain):
        return [_deciding_case(program, lookup, cells, labels)]
    names = [literal(name, dialect) for name in lookup.names]
    rule = working.add("rule", _deciding_case(program, lookup, cells, names))
    shares = zip(*(probabilities(each, program.classes) for each in lookup.outcomes if options.proba), strict=True)
    columns = [labels, *([literal(share, dialect) for share in column] for column in shares)]
    label, *others = (by_rule(dialect.plain.text.format(rule), names, column) for column in columns)
    return [label, *[rule] * options.explain, *others]


def _deciding_case(program: Program, lookup: Lookup, cells: Cells, results: Sequence[str]) -> str:
    dialect = cells.dialect
    match lookup.of:
        case Descend():
            return next(tree_cases(lookup.of, [results], program.inputs, _read_in_place(cells), dialect, 0, cells.test))
        case FirstMatch(preconditions):
            notes = [
                rule_remarks(name, program.comments, dialect, named=at < len(preconditions))
                for at, name in enumerate(lookup.names)
            ]
            return first_match(
                notes, [precondition_lines(each, cells.test, dialect) for each in preconditions], results
            )
        case _:
            assert_never(lookup.of)


def _read_in_place(cells: Cells) -> dict[str, CleanInput]:
    return {name: CleanInput(cells.read(name), [], "") for name in cells.inputs}


def _read(name: str, cells: Cells) -> str:
    is_number = cells.inputs[name].type == "number"
    return f"CAST({cells.read(name)} AS {cells.dialect.double})" if is_number else cells.read(name)


def named_inputs(cells: Cells) -> dict[str, CleanInput]:
    aliases = identifiers(cells.inputs, cells.dialect.reserved_aliases)
    return {
        name: CleanInput(quote_name(alias, cells.dialect), [], _read(name, cells)) for name, alias in aliases.items()
    }


def aggregate_outputs(program: Program, output: Aggregate, cells: Cells, working: Working, proba: bool) -> list[str]:
    inputs = _read_in_place(cells)
    if isinstance(output.of, Nearest):
        inputs = {name: CleanInput(working.add(f"in {name}", _read(name, cells)), [], "") for name in inputs}
    stages, outputs = vote_stages(program, output, inputs, cells.dialect, proba, MENTION, cells.test)
    legend = ", ".join(f"{code} is {literal(label, cells.dialect)}" for code, label in enumerate(program.classes))
    notes = [f" Classes go by their numbers: {legend}."] * bool(legend)
    for name, stage in stages.items():
        # A stage may also pass on the columns before it.
        for column in (each for each in stage if each.alias != each.expression):
            sql = _tidied(column.expression, is_sum=name == "tallies")
            working.columns[column.alias[1:]] = Column(column.alias[1:], [*notes, *column.comments], sql)
            notes = []
    return [_tidied(each, is_sum=not program.classes) for each in outputs]


def _tidied(sql: str, *, is_sum: bool) -> str:
    """Without the margin that it had in the default form. A sum holds no user's text, and gets a line for each term."""
    if is_sum:
        return re.sub(r" \+\s+", "\n  + ", sql)
    first, newline, rest = sql.partition("\n")
    return first + newline + dedent(rest)
