"""Why each row got its answer, in words and with the row's own values."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.table import Column, Table
from rulec.dsl.spelling import format_condition, format_label, format_name
from rulec.engine.answers import answer
from rulec.engine.conditions import compile_condition
from rulec.engine.rules import decide
from rulec.errors import RulecError, counted
from rulec.ir.conditions import Condition, Membership, Presence, Term
from rulec.ir.knn import Knn
from rulec.ir.models import AnyModel
from rulec.ir.outputs import RULE_COLUMN
from rulec.ir.rules import RuleList
from rulec.ir.schema import as_date
from rulec.ir.trees import Forest, Tree

Texts = NDArray[np.object_]
_Rows = NDArray[np.intp]


def explanation(model: AnyModel, table: Table, *, why_not: bool = False, jobs: int = 1) -> dict[str, Texts]:
    """The columns `rule`, unless the model votes, `reason` and, on request, `why_not`."""
    earlier = {"why_not": failures(model, table)} if why_not else {}
    deciding = {RULE_COLUMN: answer(model, table).names()} if isinstance(model, RuleList | Tree) else {}
    return {**deciding, "reason": reasons(model, table, jobs), **earlier}


def reasons(model: AnyModel, table: Table, jobs: int = 1) -> Texts:
    """For each row: the conditions of the rule that it met, its path in a tree, a forest's vote, or its neighbours."""
    if isinstance(model, Forest):
        return _votes(model, table, jobs)
    if isinstance(model, Knn):
        return _neighbours(model, table, jobs)
    if isinstance(model, Tree):
        from rulec.engine.trees import leaves_of

        texts = np.full(table.row_count, "the tree has no test", object)
        for leaf, rows in _groups(leaves_of(model, table)):
            if path := path_to(model, leaf):
                texts[rows] = _met(path, table, rows)
        return texts
    texts = np.full(table.row_count, "no rule holds", object)
    for at, rows in _groups(decide(model, table)):
        for term in model.rules[at].precondition if at < len(model.rules) else ():
            met = np.logical_and.reduce([_holds(condition, table, rows) for condition in term])
            texts[rows[met]] = _met(term, table, rows[met])
            rows = rows[~met]
    return texts


def failures(model: AnyModel, table: Table) -> Texts:
    """For each row, every rule above the deciding one, with the first condition of each alternative that it failed."""
    if not isinstance(model, RuleList):
        raise RulecError(f"A {model.kind} model has no earlier rules that a row could have failed.")
    decisions = decide(model, table)
    failed: list[list[str]] = [[] for _ in range(table.row_count)]
    for at, rule in enumerate(model.rules):
        rows = np.flatnonzero(decisions > at)
        alternatives = [_first_failed(term, table, rows) for term in rule.precondition]
        for row, *texts in zip(rows.tolist(), *alternatives, strict=True):
            failed[row].append(f"{format_name(rule.name)} needs {' or '.join(dict.fromkeys(texts))}")
    return np.array(["; ".join(each) for each in failed], object)


def path_to(tree: Tree, node: int) -> Term:
    """The tests from the root down."""
    nodes, path = tree.nodes, []
    while (parent := int(nodes.parents[node])) >= 0:
        path.append(nodes.condition(parent, tree.header.inputs, left=bool(nodes.left[parent] == node)))
        node = parent
    return tuple(reversed(path))


def _groups(keys: NDArray[np.intp]) -> Iterator[tuple[int, _Rows]]:
    order = np.argsort(keys, kind="stable")
    found, starts = np.unique(keys[order], return_index=True)
    return zip(found.tolist(), np.split(order, starts[1:]), strict=False)


def _holds(condition: Condition, table: Table, rows: _Rows) -> NDArray[np.bool_]:
    column = table.columns[condition.column]
    return compile_condition(condition, column)(column.values[rows])


def _met(term: Term, table: Table, rows: _Rows) -> list[str]:
    parts = (_worded(condition, table, rows, held=True) for condition in term)
    return [" and ".join(each) for each in zip(*parts, strict=True)]


def _first_failed(term: Term, table: Table, rows: _Rows) -> Texts:
    texts, open_places = np.empty(len(rows), object), np.arange(len(rows))
    for condition in term:
        holds = _holds(condition, table, rows[open_places])
        texts[open_places[~holds]] = _worded(condition, table, rows[open_places[~holds]], held=False)
        open_places = open_places[holds]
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


def _votes(forest: Forest, table: Table, jobs: int) -> Texts:
    trees, answers = counted(len(forest.trees), "tree"), answer(forest, table, jobs)
    if not forest.classes:
        return np.full(table.row_count, f"the mean of {trees}", object)
    labels = [format_label(label) for label in forest.classes]
    tallies, places = np.unique(answers.probabilities(), axis=0, return_inverse=True)
    opening, style = f"averaged over {trees}", ".3g"
    if not forest.shares:
        opening, style, tallies = f"of {trees}", ".0f", np.rint(tallies * len(forest.trees))
    texts = (
        ", ".join(f"{votes[at]:{style}} for {labels[at]}" for at in np.argsort(-votes, kind="stable") if votes[at])
        for votes in tallies
    )
    return np.array([f"{opening}, {text}" for text in texts], object)[places.ravel()]


def _neighbours(model: Knn, table: Table, jobs: int) -> Texts:
    from rulec.engine.knn import neighbours_of

    found = neighbours_of(model, table, jobs)
    distances = np.sqrt(found.sums) if model.distance == "euclidean" else found.sums
    labels = [format_label(model.label(each)) for each in model.answers.tolist()]
    texts = (
        ", ".join(f"{row + 1} ({labels[row]}, at {distance:.3g})" for row, distance in zip(*each, strict=True))
        for each in zip(found.rows.tolist(), distances.tolist(), strict=True)
    )
    return np.array([f"nearest training rows: {text}" for text in texts], object)
