"""One list of rules or a single tree, whose answers are all known in advance."""

from collections.abc import Sequence
from typing import assert_never

from rulec.backends.registry import ExportOptions
from rulec.backends.sql.cases import (
    by_number,
    by_rule,
    first_match,
    precondition_lines,
    rule_remarks,
)
from rulec.backends.sql.cells import Cells
from rulec.backends.sql.quoting import literal
from rulec.backends.sql.trees import tree_cases
from rulec.backends.sql.unreadable import Unreadable
from rulec.backends.sql.working import Working
from rulec.ir.program import Descend, FirstMatch, Lookup, Program
from rulec.ir.rules import OTHERWISE, probabilities

# Among more rules or leaves than this, the outputs find the deciding one by its number and not by its name.
_MOST_NAMED = 32


def lookup_outputs(
    program: Program, lookup: Lookup, cells: Cells, unreadable: Unreadable, working: Working, options: ExportOptions
) -> list[str]:
    dialect = cells.dialect
    labels = [literal(each.label, dialect) for each in lookup.outcomes]
    if not (options.proba or options.explain):
        return [unreadable.withheld(_deciding_case(program, lookup, cells, labels))]
    names = [literal(name, dialect) for name in lookup.names]
    shares = zip(*(probabilities(each, program.classes) for each in lookup.outcomes if options.proba), strict=True)
    columns = [
        labels,
        *([names] if options.explain else []),
        *([literal(each, dialect) for each in own] for own in shares),
    ]
    if len(names) > _MOST_NAMED:
        numbers = [str(at) for at in range(1, len(names) + 1)]
        number = working.add("rule", _deciding_case(program, lookup, cells, numbers), kind="integer")
        values = [by_number(number, column, dialect) for column in columns]
    else:
        rule = working.add("rule", _deciding_case(program, lookup, cells, names), kind="text")
        values = [rule if column is names else by_rule(cells.text.format(rule), names, column) for column in columns]
    pairs = zip(columns, values, strict=True)
    return [unreadable.or_else(value) if column is names else unreadable.withheld(value) for column, value in pairs]


def _deciding_case(program: Program, lookup: Lookup, cells: Cells, results: Sequence[str]) -> str:
    dialect = cells.dialect
    match lookup.of:
        case Descend():
            return next(tree_cases(lookup.of, [results], cells))
        case FirstMatch(preconditions):
            notes = [rule_remarks(name, program.comments, dialect, named=name != OTHERWISE) for name in lookup.names]
            return first_match(
                notes, [precondition_lines(each, cells.test, dialect) for each in preconditions], results
            )
        case _:
            assert_never(lookup.of)
