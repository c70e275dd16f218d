"""A rule list or a tree as one CASE."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from rulec.emit.dialects import Dialect
from rulec.emit.source_text import comment_text, outcome_comments, templates
from rulec.emit.sql_inputs import CleanInput
from rulec.emit.sql_spelling import chain, comment_lines, condition_sql, literal
from rulec.ir.conditions import Precondition
from rulec.ir.rules import RuleList

if TYPE_CHECKING:
    from rulec.ir.trees import Tree

# Where the lines of a WHEN after its first begin.
_MARGIN = 8


class _Branch(NamedTuple):
    comments: list[str]
    # Empty for the default.
    test: str
    result: str


def deciding_case(model: RuleList | Tree, inputs: Mapping[str, CleanInput], dialect: Dialect, *, numbered: bool) -> str:
    """Gives the label or, if `numbered`, the outcome's number from 1."""
    results = [str(at) if numbered else literal(each.label, dialect) for at, each in enumerate(model.outcomes, 1)]
    if isinstance(model, RuleList):
        return _rules(model, results, inputs, dialect)
    # On use, so that exporting rules never waits for NumPy.
    from rulec.emit.sql_trees import cases

    return next(cases((model.nodes,), [results], model.used_inputs, inputs, dialect, 4))


def _rules(model: RuleList, results: Sequence[str], inputs: Mapping[str, CleanInput], dialect: Dialect) -> str:
    tests = [*(_precondition(rule.precondition, inputs, dialect) for rule in model.rules), ""]
    branches = []
    for name, test, result in zip(model.names, tests, results, strict=True):
        heading = f" rule {comment_text(name)}" if test else " otherwise"
        branches.append(_Branch(comment_lines([*outcome_comments(model, name), heading], dialect), test, result))
    return templates().get_template("sql/rules.sql.j2").render(branches=branches).rstrip("\n")


def _precondition(precondition: Precondition, inputs: Mapping[str, CleanInput], dialect: Dialect) -> str:
    terms = [
        [condition_sql(each, inputs[each.column].alias, dialect, _MARGIN) for each in term] for term in precondition
    ]
    new_line = "\n" + " " * _MARGIN
    if len(terms) == 1:
        return chain(terms[0], f"{new_line}AND ", dialect)
    alternatives = [f"({chain(term, ' AND ', dialect)})" if len(term) > 1 else term[0] for term in terms]
    return chain(alternatives, f"{new_line}OR ", dialect)
