"""Trees and training rows as JSON for a generated module, which reads it far faster than it would compile code."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.emit.sizes import require_few_cells, require_few_leaves
from rulec.ir.fitted import SUM_BLOCK
from rulec.ir.knn import FARTHEST, NEAREST, Knn
from rulec.ir.trees import LEAF, Forest, Nodes, Tree

# Beyond these, the module would need gigabytes.
_MOST_LEAVES, _MOST_CELLS = 5_000_000, 50_000_000


def embedded_data(model: Tree | Forest | Knn) -> dict[str, Any]:
    """What the model's template needs. The JSON holds only numbers, so no user's text can break out of it."""
    common = {"sum_block": SUM_BLOCK, "shares": None, "decider": "leaf" if isinstance(model, Tree) else None}
    if isinstance(model, Knn):
        require_few_cells(model, _MOST_CELLS, "Python")
        rows = [
            [*_numbers(cells), *_numbers(answer)]
            for cells, answer in zip(model.columns.T, model.answers[:, None], strict=True)
        ]
        factors = [
            factor if each.is_ordered else None
            for each, factor in zip(model.used_inputs, model.factors.tolist(), strict=True)
        ]
        return common | {"model": model, "data": _lines(rows), "factors": factors, "bounds": (NEAREST, FARTHEST)}
    trees = (model.nodes,) if isinstance(model, Tree) else model.trees
    require_few_leaves(trees, _MOST_LEAVES, "Python")
    if isinstance(model, Forest):
        tables = [[_numbers(row) for row in table] for table in model.share_tables]
        return common | {
            "data": _lines([_arrays(nodes, _numbers(nodes.answer)) for nodes in trees]),
            "shares": _lines(tables) if tables else None,
            "sum_block": model.sum_block,
        }
    leaves = [
        [answer, *model.class_counts[leaf].tolist()]
        for leaf, answer in zip(model.nodes.leaves, _numbers(model.nodes.answer[model.nodes.leaves]), strict=True)
    ]
    numbers = np.searchsorted(model.nodes.leaves, np.arange(len(model.rows))).tolist()
    return common | {"data": _lines(_arrays(model.nodes, numbers)), "leaves": _lines(leaves)}


def _arrays(nodes: Nodes, answers: list[Any]) -> list[list[Any]]:
    tests = _numbers(nodes.threshold)
    for node in np.flatnonzero(np.isnan(nodes.threshold) | (nodes.feature == LEAF)).tolist():
        tests[node] = nodes.listed_at(node) if nodes.feature[node] != LEAF else answers[node]
    return [
        nodes.feature.tolist(),
        tests,
        nodes.missing_left.astype(int).tolist(),
        nodes.left.tolist(),
        nodes.right.tolist(),
    ]


def _numbers(array: NDArray[np.float64]) -> list[Any]:
    return [
        None if each != each else int(each) if each.is_integer() and abs(each) < 2**53 else each
        for each in array.tolist()
    ]


def _lines(rows: list[Any]) -> str:
    return "[\n" + ",\n".join(json.dumps(row, separators=(",", ":")) for row in rows) + "\n]"
