"""What the columns cost that a model has to look at before it can decide a row."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from rulec.data.table import Table
from rulec.engine.answers import Decided, answer
from rulec.engine.conditions import compile_condition
from rulec.ir.models import AnyModel
from rulec.ir.rules import RuleList
from rulec.ir.trees import Tree


def feature_costs(model: AnyModel, table: Table, prices: Mapping[str, float]) -> NDArray[np.float64]:
    """For each row. A column is paid for once, however often it is tested. A vote needs every input."""
    if isinstance(model, RuleList):
        paid = np.zeros(table.row_count)
        for name, rows in _consulted_by_rules(model, table).items():
            paid[rows] += prices[name]
        return paid
    if not isinstance(model, Tree):
        return np.full(table.row_count, sum(prices[column.name] for column in model.used_inputs), np.float64)
    nodes, inputs = model.nodes, model.header.inputs
    on_path: list[frozenset[int]] = [frozenset()]
    for parent in nodes.parents[1:].tolist():
        on_path.append(on_path[parent] | {int(nodes.feature[parent])})
    by_leaf = np.array(
        [sum(prices[inputs[at].name] for at in sorted(on_path[leaf])) for leaf in nodes.leaves], np.float64
    )
    answers = answer(model, table)
    assert isinstance(answers, Decided)
    return by_leaf[answers.decisions]


def _consulted_by_rules(model: RuleList, table: Table) -> dict[str, NDArray[np.bool_]]:
    """Tests are made in the order written, and only while the outcome hangs on them."""
    consulted: dict[str, NDArray[np.bool_]] = defaultdict(lambda: np.zeros(table.row_count, np.bool_))
    undecided = np.ones(table.row_count, np.bool_)
    for term in (term for rule in model.rules for term in rule.precondition):
        holding = undecided.copy()
        for condition in term:
            column = table.columns[condition.column]
            consulted[condition.column] |= holding
            holding &= compile_condition(condition, column)(column.values)
        undecided &= ~holding
    return consulted
