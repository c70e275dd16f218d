"""Lays out the top of a tree from left to right."""

from typing import Any

from rulec.dsl.spelling import format_condition
from rulec.ir.schema import Label
from rulec.ir.trees import LEAF, Tree
from rulec.report.markup import number, shown, slices

_DEEPEST = 4
_WIDTH, _HEIGHT, _COLUMN, _LINE = 184, 50, 208, 58
_LETTERS = 27


def tree_drawing(tree: Tree, colours: dict[Label, str]) -> dict[str, Any]:
    nodes = tree.nodes
    boxes: list[dict[str, Any]] = []
    links: list[str] = []
    ends: list[int] = []

    def place(node: int, depth: int, test: str) -> float:
        """Adds the node and all below it, and gives the height of its middle."""
        is_leaf, x = nodes.feature[node] == LEAF, depth * _COLUMN
        if is_leaf or depth == _DEEPEST:
            y = len(ends) * _LINE + _LINE / 2
            ends.append(node)
        else:
            below = [
                place(int(child), depth + 1, format_condition(nodes.condition(node, tree.header.inputs, left=left)))
                for child, left in ((nodes.left[node], True), (nodes.right[node], False))
            ]
            y = sum(below) / 2
            links.extend(f"M{x + _WIDTH} {y}h{(_COLUMN - _WIDTH) / 2}V{each}H{x + _COLUMN}" for each in below)
        outcome = tree.outcome(node)
        label = shown(outcome.label) if tree.classes else number(float(outcome.label))
        boxes.append(
            {
                "x": x,
                "y": y - _HEIGHT / 2,
                "test": test,
                "short": _cut(test, _LETTERS),
                "note": f"{_cut(label, _LETTERS // 2)} \N{MIDDLE DOT} {tree.rows[node]:,} rows",
                "slices": slices(outcome.counts or (), colours, outcome.label),
                "leaf": is_leaf,
                "cut": not is_leaf and depth == _DEEPEST,
            }
        )
        return y

    place(0, 0, "all rows")
    size = (max(box["x"] for box in boxes) + _COLUMN, len(ends) * _LINE)
    return {"boxes": boxes, "links": links, "size": size, "box": (_WIDTH, _HEIGHT)}


def _cut(text: str, letters: int) -> str:
    """From the middle, since a test ends in its threshold."""
    head = (letters - 1) // 2
    return text if len(text) <= letters else f"{text[:head]}\N{HORIZONTAL ELLIPSIS}{text[-head:]}"
