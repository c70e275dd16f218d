"""Trees as data that a fold walks, for an engine that cannot prepare so many CASEs."""

import json
import math
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from rulec.backends.size_limits import require_few_leaves
from rulec.backends.source_text import listed
from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.input_columns import WORKING_PREFIX, CleanInput, Stages, working_column
from rulec.backends.sql.quoting import literal, macros_of
from rulec.backends.sql.tallies import answers_are_places, require_few_trees
from rulec.backends.sql.tree_case import tested_cells
from rulec.errors import RulecError
from rulec.ir.program import Descend, MeanShares, Program
from rulec.ir.schema import Input

if TYPE_CHECKING:
    from rulec.ir.trees import Nodes

_LEGEND = [
    " Each tree is its root and a list of nodes. A node tests the input i: is it in the set s, or at most t?",
    " If so the next node is l, if not r, and if it is missing m. A leaf has only its answer, t.",
]


def walk_stages(program: Program, descend: Descend, inputs: Mapping[str, CleanInput], dialect: Dialect) -> Stages:
    """The inputs as one array of doubles, then each tree's answer."""
    require_few_trees(descend, dialect)
    require_few_leaves(descend, dialect.max_walked_leaves, dialect.title)
    shares = sum(table.size for table in program.output.tables) if isinstance(program.output, MeanShares) else 0
    if shares > (most := 2 * dialect.max_walked_leaves):
        raise RulecError(
            f"The leaves hold {shares:,} probabilities, and the limit for {dialect.title} is {most:,}. "
            "Import a forest with fewer or smaller trees, or distil it with `rulec rules MODEL DATA`."
        )
    cells = tested_cells(descend, program.inputs, inputs, dialect)
    numbers = [_as_number(each, cells[each.name], dialect) for each in program.inputs]
    row = working_column(WORKING_PREFIX, "cells", macros_of(dialect)["walked_row"](listed(numbers, "()", 8)))
    walk, kind = macros_of(dialect)["walk"], "INT" if answers_are_places(program) else dialect.double
    voters = []
    for at, nodes in enumerate(descend.trees, 1):
        root, *others = _records(nodes, program.inputs)
        answer = walk(row.alias, root, listed(others, "[]", 8), _depth(nodes), kind)
        voters.append(working_column(WORKING_PREFIX, f"answer_{at}", answer))
    return {"row": [row], "voters": [voters[0]._replace(comments=_LEGEND), *voters[1:]]}


def _as_number(column: Input, cell: str, dialect: Dialect) -> str:
    """Text or a boolean is its place among the input's values, or -1."""
    if column.is_ordered:
        number = dialect.days.format(cell) if column.type == "date" else cell
    else:
        arms = "".join(f" WHEN {cell} = {literal(each, dialect)} THEN {at}" for at, each in enumerate(column.values))
        number = f"CASE{arms} WHEN {cell} IS NOT NULL THEN -1 END"
    return f"CAST({number} AS {dialect.double})"


def _records(nodes: "Nodes", columns: Sequence[Input]) -> list[str]:
    """The root, then the others in the order in which they are numbered. Leaves with one answer are one node."""
    features, thresholds, answers = nodes.feature.tolist(), nodes.threshold.tolist(), nodes.answer.tolist()
    left, right, missing_left = nodes.left.tolist(), nodes.right.tolist(), nodes.missing_left.tolist()
    places: dict[str, int] = {}
    place_of: dict[int, int] = {}
    # Children come after their parents, so this numbers them first.
    for node in reversed(range(len(features))):
        record: dict[str, object] = {"t": answers[node]}
        if (feature := features[node]) >= 0:
            yes, no = place_of[left[node]], place_of[right[node]]
            record = {"i": feature, "l": yes, "r": no, "m": yes if missing_left[node] else no}
            if codes := nodes.listed_at(node):
                column = columns[feature]
                record["s"] = [column.values[code] for code in codes] if column.is_ordered else codes
            elif thresholds[node] > -math.inf:
                record["t"] = min(thresholds[node], sys.float_info.max)
        text = json.dumps(record, separators=(",", ":"))
        place_of[node] = places.setdefault(text, len(places))
    return [text, *list(places)[:-1]]


def _depth(nodes: "Nodes") -> int:
    depths = [0] * len(nodes.feature)
    for node, parent in enumerate(nodes.parents.tolist()[1:], 1):
        depths[node] = depths[parent] + 1
    return max(depths)
