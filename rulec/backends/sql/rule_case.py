"""A `Lookup` as one CASE."""

from collections.abc import Mapping
from typing import NamedTuple, assert_never

from rulec.backends.source_text import comment_text, outcome_comments, templates
from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.input_columns import CleanInput
from rulec.backends.sql.quoting import comment_lines, join_operands, literal, sql_notation
from rulec.backends.sql.tree_case import tree_cases
from rulec.ir.conditions import Precondition
from rulec.ir.program import Descend, FirstMatch, Lookup, Program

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
            tests = [*(_precondition(each, inputs, dialect) for each in preconditions), ""]
            branches = []
            for name, test, result in zip(lookup.names, tests, results, strict=True):
                comments = [*outcome_comments(program, name), f" rule {comment_text(name)}" if test else " otherwise"]
                branches.append(_Branch(comment_lines(comments, dialect), test, result))
            return templates().get_template("sql/rules.sql.j2").render(branches=branches).rstrip("\n")
        case _:
            assert_never(lookup.of)


def _precondition(precondition: Precondition, inputs: Mapping[str, CleanInput], dialect: Dialect) -> str:
    notation = sql_notation(dialect, _MARGIN)
    terms = [[notation.condition(each, inputs[each.column].alias) for each in term] for term in precondition]
    new_line = "\n" + " " * _MARGIN
    if len(terms) == 1:
        return join_operands(terms[0], f"{new_line}AND ", dialect)
    alternatives = [f"({join_operands(term, ' AND ', dialect)})" if len(term) > 1 else term[0] for term in terms]
    return join_operands(alternatives, f"{new_line}OR ", dialect)
