"""One model of each stored kind, small enough to follow by eye."""

import numpy as np

from rulec.ir.knn import Knn
from rulec.ir.schema import Input, Schema, Target
from rulec.ir.trees import Forest, Nodes, Tree

HEADER = Schema(
    target=Target(name="y", classes=("no", "yes")),
    inputs=(Input(name="age", type="number"), Input(name="job", type="text", values=("cook", "nurse"))),
)
TABLE = {"age": [20, 40, 50, None], "job": ["cook", "cook", "pilot", "nurse"], "y": ["no", "yes", "yes", "no"]}


def nodes(threshold):
    """Yes for cooks older than the threshold."""
    return Nodes(
        feature=[0, -1, 1, -1, -1],
        left=[1, 0, 3, 0, 0],
        right=[2, 0, 4, 0, 0],
        threshold=[threshold, None, None, None, None],
        listed_count=[0, 0, 1, 0, 0],
        listed=[0],
        missing_left=[True, False, False, False, False],
        answer=[0, 0, 1, 1, 0],
    )


TREE = Tree(
    header=HEADER,
    nodes=nodes(30),
    joined=[False] * 5,
    criterion="gain",
    score=np.full(5, np.nan),
    rows=[10, 5, 5, 3, 2],
    counts=[7, 3, 5, 0, 2, 3, 0, 3, 2, 0],
    rmse=[],
    gain_importance=(0.5, 0.5),
)
FOREST = Forest(
    header=HEADER, trees=tuple(map(nodes, (10, 30, 35))), gain_importance=(0.5, 0.5), permutation_importance=(0.0, 0.0)
)
KNN = Knn(
    header=HEADER,
    k=2,
    distance="euclidean",
    votes="plain",
    factors=[0.1, 1],
    cells=[20, 25, 45, 0, 0, 1],
    answers=[0, 1, 1],
)

SCORECARD = """predict bad: one of "no", "yes"
input late: number
input debt: number
require sane: debt >= 0
score points from 600 [odds 9 of "no" at 600, doubled by 20]:
    # From the bureau.
    factor "Late":
        if late >= 2 then -60
        if late >= 1 then -20
        otherwise 0
    factor "Debt":
        if debt > 5 then -10
        otherwise 10
decide bad:
    if points < 560 then "yes"
    otherwise "no"
"""
# Their scores are 530, 550, 570, 590, 590, 610, 610 and 610. The last row breaks the requirement.
APPLICANTS = {
    "late": [2, 2, 1, 1, 0, 0, 0, 0, 0],
    "debt": [9, 0, 9, 0, 9, 0, 0, 0, -1],
    "bad": ["yes", "no", "yes", "no", "no", "no", "no", "yes", "yes"],
}
