"""Arbitrary trees, forests, boosters and neighbours, and rows that probe them. Values repeat, so ties are common."""

import math

import numpy as np
import pytest
from hypothesis import strategies as st

from rulec.ir.boosted import Boosted
from rulec.ir.knn import Knn
from rulec.ir.program import NEAR_ZERO
from rulec.ir.schema import Input, Schema, Target, as_number
from rulec.ir.trees import LEAF, Forest, Nodes, Tree
from rulec.verify.comparison import ODDS_TOLERANCE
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


def boosted_of(header, trees, link, margins=1, zero_is_missing=()):
    facts = {"origin": "a test", "gain_importance": (0.0,) * len(header.inputs), "zero_is_missing": zero_is_missing}
    return Boosted(header=header, trees=tuple(trees), link=link, margins=margins, **facts)


def assert_same_answer(model, result, expected, tolerance=0):
    """Of a label, perhaps a rule, and probabilities. Only what has been through exp() may differ, and only a little."""
    is_linked = model.kind == "boosted" and model.link != "identity"
    tolerance = max(tolerance, ODDS_TOLERANCE * is_linked)
    for at, (got, wanted) in enumerate(zip(result, expected, strict=True)):
        may_differ = isinstance(wanted, float) and (at > 0 or (is_linked and not model.classes))
        assert got == (pytest.approx(wanted, rel=tolerance, abs=0) if may_differ else wanted)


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
            elif inputs[feature].is_ordered and not inputs[feature].values:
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


def _random_boosted(random, header, pools):
    classes = len(header.target.classes)
    if classes == 1:
        header, classes = header.model_copy(update={"target": Target(name="y", task="regression")}), 0
    inputs = tuple(
        column.model_copy(update={"values": pool}) if column.type == "number" and random.random() < 0.3 else column
        for column, pool in zip(header.inputs, pools, strict=True)
    )
    plain = [at for at, column in enumerate(inputs) if column.type == "number" and not column.values]
    links = ["logistic", "softmax"] if classes else ["identity", "exp", "logistic"]
    link = random.choice(links)
    margins = 1 if not classes or (classes == 2 and link == "logistic" and random.random() < 0.8) else classes
    answers = random.choice([_NUMBERS, (0.1, 0.2, -0.3, 0.3, -0.1, 0.0), (-800.0, 750.0, 0.5)])
    trees = [_random_nodes(random, inputs, pools, answers) for _ in range(margins * random.randint(1, 4))]
    zeroed = tuple(at for at in plain if random.random() < 0.4)
    return boosted_of(header.model_copy(update={"inputs": inputs}), trees, link, margins, zeroed)


@st.composite
def fitted_rows(draw, kinds=("tree", "forest", "boosted", "knn"), count=25):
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
    elif kind == "boosted":
        model = _random_boosted(random, header, pools)
    else:
        model = forest_of(header, trees) if kind == "forest" else _random_knn(random, header, pools, answers)
    probes = {
        column.name: [cell for value in pool for cell in _near(value)]
        for column, pool in zip(inputs, pools, strict=True)
    }
    for at in getattr(model, "zero_is_missing", ()):
        probes[inputs[at].name] += [0.0, NEAR_ZERO, -NEAR_ZERO, 2 * NEAR_ZERO]
    rows = [
        {name: random.choice(cells if random.random() < 0.75 else JUNK) for name, cells in probes.items()}
        for _ in range(count)
    ]
    return model, without_refused(model, rows)
