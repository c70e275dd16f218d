"""Arbitrary trees, forests and neighbours, and rows that probe them. Values repeat, so ties are common."""

import math

import numpy as np
from hypothesis import strategies as st

from rulec.ir.knn import Knn
from rulec.ir.schema import Input, Schema, Target, as_number
from rulec.ir.trees import LEAF, Forest, Nodes, Tree
from tests.strategies import _LABELS, _MARKERS, JUNK, VALUES, _near, _tuples, names, without_refused

_NUMBERS = (0.1, 0.2, 0.3, -7.0, 1e15, 111.836036, 1 / 3, 0.0)


def nodes_of(records):
    """From (feature, left, right, threshold, listed, missing_left, answer) for each node."""
    feature, left, right, threshold, lists, missing_left, answer = zip(*records, strict=True)
    arrays = {"feature": feature, "left": left, "right": right, "threshold": threshold, "answer": answer}
    arrays |= {"missing_left": missing_left, "listed_count": map(len, lists), "listed": sum(lists, ())}
    return Nodes(**{name: list(values) for name, values in arrays.items()})


def leaf(answer):
    return LEAF, 0, 0, math.nan, (), False, answer


def tree_of(header, nodes, counts=None):
    size, classes = len(nodes.feature), len(header.target.classes)
    facts = {"joined": [0] * size, "score": [0.5] * size, "rows": [1] * size, "rmse": [] if classes else [1] * size}
    facts |= {"counts": counts or [0] * size * classes, "gain_importance": (0.0,) * len(header.inputs)}
    return Tree(header=header, nodes=nodes, criterion="gain", **facts)


def forest_of(header, trees):
    none = (0.0,) * len(header.inputs)
    return Forest(header=header, trees=tuple(trees), gain_importance=none, permutation_importance=none)


def _random_nodes(random, inputs, pools, answers):
    records = []

    def grow(depth):
        at = len(records)
        records.append(leaf(random.choice(answers)))
        if depth < 4 and random.random() < 0.8:
            feature = random.randrange(len(inputs))
            threshold, listed, missing_left = math.nan, (), random.random() < 0.5
            if random.random() < 0.1:
                missing_left = True
            elif inputs[feature].is_ordered:
                threshold = as_number(random.choice(pools[feature]))
            else:
                listed = tuple(random.sample(range(len(pools[feature])), random.randint(1, len(pools[feature]))))
            records[at] = (feature, grow(depth + 1), grow(depth + 1), threshold, listed, missing_left, records[at][-1])
        return at

    grow(0)
    return nodes_of(records)


def _random_knn(random, header, pools, answers):
    rows = random.randint(1, 12)
    cells, factors = [], []
    for column, pool in zip(header.inputs, pools, strict=True):
        choices = [as_number(value) for value in pool] if column.is_ordered else range(len(pool))
        cells += [random.choice([*choices, *choices, math.nan]) for _ in range(rows)]
        factors.append(random.choice([1, 0.1, 1 / 3, 1e-9]) if column.is_ordered else 1)
    return Knn(
        header=header,
        k=random.randint(1, min(rows, 5)),
        distance=random.choice(["euclidean", "manhattan"]),
        votes=random.choice(["plain", "distance"]),
        factors=factors,
        cells=np.array(cells, float),
        answers=[random.choice(answers) for _ in range(rows)],
    )


@st.composite
def fitted_rows(draw, kinds=("tree", "forest", "knn"), count=25):
    classes = draw(st.just(()) | st.sampled_from(_LABELS).flatmap(lambda labels: _tuples(labels, 1, 4, unique=True)))
    target = Target(name=draw(names), task="classification" if classes else "regression", classes=classes)
    inputs, pools = [], []
    for name in draw(_tuples(names.filter(str.strip), 1, 5, unique_by=lambda name: name.strip().lower())):
        kind = draw(st.sampled_from(list(VALUES)))
        pools.append(draw(_tuples(VALUES[kind], 1, 4, unique=True)))
        inputs.append(Input(name=name, type=kind, values=pools[-1] if kind in ("text", "boolean") else ()))
    header = Schema(target=target, inputs=tuple(inputs), missing=draw(_tuples(_MARKERS, 0, 2)))
    random, kind = draw(st.randoms(use_true_random=True)), draw(st.sampled_from(kinds))
    answers = range(len(classes)) or _NUMBERS
    trees = [_random_nodes(random, inputs, pools, answers) for _ in range(random.randint(1, 6))]
    if kind == "tree":
        counts = [random.choice([0, 0, 1, 7]) for _ in range(len(trees[0].feature) * len(classes))]
        model = tree_of(header, trees[0], counts)
    else:
        model = forest_of(header, trees) if kind == "forest" else _random_knn(random, header, pools, answers)
    probes = {
        column.name: [cell for value in pool for cell in _near(value)]
        for column, pool in zip(inputs, pools, strict=True)
    }
    rows = [
        {name: random.choice(cells if random.random() < 0.75 else JUNK) for name, cells in probes.items()}
        for _ in range(count)
    ]
    return model, without_refused(model, rows)
