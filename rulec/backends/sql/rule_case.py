"""A `Lookup` as one CASE."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, assert_never

from rulec.backends.source_text import branch_comments, comment_text, templates
from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.input_columns import CleanInput
from rulec.backends.sql.quoting import comment_lines, join_operands, literal, sql_notation
from rulec.backends.sql.tree_case import tree_cases
from rulec.ir.conditions import Precondition, without_order
from rulec.ir.program import Descend, FirstMatch, Lookup, Program
from rulec.ir.schema import Input
from rulec.ir.syntax import StatementKey

# Where the lines of a WHEN after its first begin.
_MARGIN = 8


class _Branch(NamedTuple):
    comments: list[str]
    # Empty for the default.
    test: str
    result: str


def deciding_case(
    program: Program, lookup: Lookup, inputs: Mapping[str, CleanInput], dialect: Dialect, *, numbered: bool
) -> str:
    """Gives the label or, if `numbered`, the outcome's number from 1."""
    results = [str(at) if numbered else literal(each.label, dialect) for at, each in enumerate(lookup.outcomes, 1)]
    match lookup.of:
        case Descend():
            return next(tree_cases(lookup.of, [results], program.inputs, inputs, dialect, 4))
        case FirstMatch(preconditions):
            aliases, columns = (
                {name: each.alias for name, each in inputs.items()},
                {each.name: each for each in program.inputs},
            )
            tests = [*(precondition_sql(each, aliases, columns, dialect) for each in preconditions), ""]
            return first_match_case(lookup.names, tests, results, program.comments, dialect)
        case _:
            assert_never(lookup.of)


def first_match_case(
    names: Sequence[str],
    tests: Sequence[str],
    results: Sequence[str],
    comments: Mapping[StatementKey, Sequence[str]],
    dialect: Dialect,
) -> str:
    """The last test is empty."""
    branches = []
    for name, test, result in zip(names, tests, results, strict=True):
        lines = [*branch_comments(comments, name), f" rule {comment_text(name)}" if test else " otherwise"]
        branches.append(_Branch(comment_lines(lines, dialect), test, result))
    return templates().get_template("sql/rules.sql.j2").render(branches=branches).rstrip("\n")


def precondition_sql(
    precondition: Precondition, aliases: Mapping[str, str], columns: Mapping[str, Input], dialect: Dialect
) -> str:
    notation = sql_notation(dialect, _MARGIN)
    terms = [
        [notation.condition(without_order(each, columns[each.column].values), aliases[each.column]) for each in term]
        for term in precondition
    ]
    new_line = "\n" + " " * _MARGIN
    if len(terms) == 1:
        return join_operands(terms[0], f"{new_line}AND ", dialect)
    alternatives = [f"({join_operands(term, ' AND ', dialect)})" if len(term) > 1 else term[0] for term in terms]
    return join_operands(alternatives, f"{new_line}OR ", dialect)
