"""Why each row got its answer, in words and with the row's own values."""

from collections.abc import Iterator, Sequence
from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray

from rulec.data.table import Column, Table
from rulec.dsl.formatting import format_condition, format_label, format_name
from rulec.engine.interpreter import decisions_of, run_program
from rulec.engine.masks import holds
from rulec.errors import RulecError, counted
from rulec.ir.conditions import Condition, Membership, Presence, Term
from rulec.ir.outputs import RULE_COLUMN
from rulec.ir.program import Descend, FirstMatch, Lookup, Nearest, Program, Vote
from rulec.ir.schema import Input, as_date

Texts = NDArray[np.object_]
_Rows = NDArray[np.intp]


def explanation(program: Program, table: Table, *, why_not: bool = False, jobs: int = 1) -> dict[str, Texts]:
    """The columns `rule`, unless the model votes, `reason` and, on request, `why_not`."""
    output = program.output
    if why_not and not isinstance(output.of, FirstMatch):
        raise RulecError(f"A {program.kind} model has no earlier rules that a row could have failed.")
    if not isinstance(output, Lookup):
        return {"reason": _voters(program, output.of, table, jobs)}
    decisions = decisions_of(output.of, program.inputs, table)
    columns = {RULE_COLUMN: np.array(output.names, object)[decisions]}
    match output.of:
        case Descend():
            return columns | {"reason": _paths(output.of, program.inputs, table, decisions)}
        case FirstMatch():
            columns["reason"] = _conditions_met(output.of, table, decisions)
            return columns | ({"why_not": _failures(output.of, output.names, table, decisions)} if why_not else {})
        case _:
            assert_never(output.of)


def _voters(program: Program, voters: Descend | Nearest, table: Table, jobs: int) -> Texts:
    match voters:
        case Descend():
            return _votes(program, len(voters.trees), table, jobs)
        case Nearest():
            return _neighbours(program, voters, table, jobs)
        case _:
            assert_never(voters)


def _paths(tree: Descend, inputs: Sequence[Input], table: Table, decisions: _Rows) -> Texts:
    (nodes,), texts = tree.trees, np.full(table.row_count, "the tree has no test", object)
    for at, rows in _groups(decisions):
        if path := nodes.path_to(int(nodes.leaves[at]), inputs):
            texts[rows] = _met(path, table, rows)
    return texts


def _conditions_met(rules: FirstMatch, table: Table, decisions: _Rows) -> Texts:
    texts = np.full(table.row_count, "no rule holds", object)
    for at, rows in _groups(decisions):
        for term in rules.preconditions[at] if at < len(rules.preconditions) else ():
            met = np.logical_and.reduce([holds(condition, table, rows) for condition in term])
            texts[rows[met]] = _met(term, table, rows[met])
            rows = rows[~met]
    return texts


def _failures(rules: FirstMatch, names: Sequence[str], table: Table, decisions: _Rows) -> Texts:
    """For each row, every rule above the deciding one, with the first condition of each alternative that it failed."""
    failed: list[list[str]] = [[] for _ in range(table.row_count)]
    for at, precondition in enumerate(rules.preconditions):
        rows = np.flatnonzero(decisions > at)
        alternatives = [_first_failed(term, table, rows) for term in precondition]
        for row, *texts in zip(rows.tolist(), *alternatives, strict=True):
            failed[row].append(f"{format_name(names[at])} needs {' or '.join(dict.fromkeys(texts))}")
    return np.array(["; ".join(each) for each in failed], object)


def _groups(keys: NDArray[np.intp]) -> Iterator[tuple[int, _Rows]]:
    order = np.argsort(keys, kind="stable")
    found, starts = np.unique(keys[order], return_index=True)
    return zip(found.tolist(), np.split(order, starts[1:]), strict=False)


def _met(term: Term, table: Table, rows: _Rows) -> list[str]:
    parts = (_worded(condition, table, rows, held=True) for condition in term)
    return [" and ".join(each) for each in zip(*parts, strict=True)]


def _first_failed(term: Term, table: Table, rows: _Rows) -> Texts:
    texts, open_places = np.empty(len(rows), object), np.arange(len(rows))
    for condition in term:
        passed = holds(condition, table, rows[open_places])
        texts[open_places[~passed]] = _worded(condition, table, rows[open_places[~passed]], held=False)
        open_places = open_places[passed]
    return texts


def _worded(condition: Condition, table: Table, rows: _Rows, *, held: bool) -> Texts:
    """`age > 30 (is 45)`. The value is left out where the condition already says it."""
    text, column = format_condition(condition), table.columns[condition.column]
    if held and _names_its_value(condition):
        return np.full(len(rows), text, object)
    values, places = np.unique(column.values[rows], return_inverse=True)
    return np.array([f"{text} (is {cell_text(column, value)})" for value in values.tolist()], object)[places]


def _names_its_value(condition: Condition) -> bool:
    if isinstance(condition, Membership):
        return len(condition.values) == 1 and not (condition.negated or condition.or_missing)
    return isinstance(condition, Presence) and condition.missing


def cell_text(column: Column, value: Any) -> str:
    """One of a column's `values`, as a rule file would spell it."""
    if column.is_ordered:
        return "missing" if value != value else format_label(as_date(value) if column.type == "date" else value)
    return "missing" if value < 0 else format_label(column.categories[value])


def _votes(program: Program, count: int, table: Table, jobs: int) -> Texts:
    trees, answers = counted(count, "tree"), run_program(program, table, jobs)
    if not program.classes:
        return np.full(table.row_count, f"the mean of {trees}", object)
    labels = [format_label(label) for label in program.classes]
    tallies, places = np.unique(answers.probabilities(), axis=0, return_inverse=True)
    opening, style = f"averaged over {trees}", ".3g"
    if isinstance(program.output, Vote):
        opening, style, tallies = f"of {trees}", ".0f", np.rint(tallies * count)
    texts = (
        ", ".join(f"{votes[at]:{style}} for {labels[at]}" for at in np.argsort(-votes, kind="stable") if votes[at])
        for votes in tallies
    )
    return np.array([f"{opening}, {text}" for text in texts], object)[places.ravel()]


def _neighbours(program: Program, nearest: Nearest, table: Table, jobs: int) -> Texts:
    from rulec.engine.nearest import neighbours_of

    found = neighbours_of(nearest, program.inputs, table, jobs)
    distances = np.sqrt(found.sums) if nearest.euclidean else found.sums
    labels = [
        format_label(program.classes[int(each)] if program.classes else each) for each in nearest.answers.tolist()
    ]
    texts = (
        ", ".join(f"{row + 1} ({labels[row]}, at {distance:.3g})" for row, distance in zip(*each, strict=True))
        for each in zip(found.rows.tolist(), distances.tolist(), strict=True)
    )
    return np.array([f"nearest training rows: {text}" for text in texts], object)
