"""Trees, ensembles and neighbours give the same answer in the engine, and in every target."""

import math
import random

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import rulec
from rulec.ir.knn import Knn
from rulec.ir.schema import Input, Schema, Target
from tests.backends.targets import emit_sql, run_engine, run_sql, type_in_node
from tests.backends.test_agreement import DECLARATIONS, within_sqlite_precision
from tests.fitted_strategies import assert_same_answer, boosted_of, fitted_rows, forest_of, leaf, nodes_of, tree_of

INPUTS = (Input(name="x", type="number"), Input(name="c", type="text", values=tuple("abcdefgh")))
CLASSES = Schema(target=Target(name="y", classes=("no", "yes", "maybe")), inputs=INPUTS)
NUMBERS = Schema(target=Target(name="y", task="regression"), inputs=INPUTS)
CODE = Input(name="code", type="number", values=(2.0,), whole=True, missing=("-9.5",))
CODED = boosted_of(
    NUMBERS.model_copy(update={"inputs": (CODE,)}),
    [nodes_of([(0, 1, 2, math.nan, (0,), False, 0), leaf(10), leaf(20)])],
    "identity",
)
ROWS = [{"x": x, "c": c} for x, c in zip([None, *range(0, 260, 7)], [*"abcdefghz?" * 4], strict=False)]


@given(fitted_rows())
def test_python_agrees_with_the_engine(python, case):
    model, rows = case
    results, expected = python.run(model, rows), run_engine(model, rows)
    for result, wanted in zip(results, expected, strict=True):
        assert_same_answer(model, result, wanted)
    assert type(results[0][0]) is type(expected[0][0])


@given(fitted_rows())
def test_javascript_agrees_with_the_engine(node, case):
    model, rows = case
    for result, wanted in zip(node.run(model, rows), run_engine(model, rows), strict=True):
        assert_same_answer(model, result, wanted)
        assert type(result[0]) is type_in_node(wanted[0], model.classes)


@given(fitted_rows(), st.sampled_from(DECLARATIONS))
def test_sql_agrees_with_the_engine(case, declaration):
    model, rows = case
    assume(not any("\0" in str(label) for label in model.classes))
    stored, results = run_sql(model, rows, declaration)
    numbers = [column.name for column in model.used_inputs if column.type == "number"]
    # Weighted votes reach SQL's probabilities as text.
    tolerance = 1e-13 if getattr(model, "votes", "") == "distance" else 0
    for row, result, expected in zip(stored, results, run_engine(model, stored), strict=True):
        if all(within_sqlite_precision(row[name]) for name in numbers):
            assert_same_answer(model, result, expected, tolerance)


def bushy(leaves, answers, seed, even=False):
    chance, records = random.Random(seed), []

    def grow(count):
        at = len(records)
        records.append(leaf(chance.choice(answers)))
        if count > 1:
            part = count // 2 if even else chance.randint(1, count - 1)
            test = (1, math.nan, tuple(chance.sample(range(8), 3))) if at % 5 == 4 else (0, chance.randrange(256), ())
            records[at] = (test[0], grow(part), grow(count - part), *test[1:], at % 2, answers[0])
        return at

    grow(leaves)
    return nodes_of(records)


def assert_all_agree(python, node, model, rows):
    assert python.run(model, rows) == node.run(model, rows) == run_sql(model, rows)[1] == run_engine(model, rows)


def test_a_hundred_trees_of_five_hundred_leaves_run(python, node):
    assert_all_agree(python, node, forest_of(CLASSES, [bushy(500, [0, 1, 2], seed) for seed in range(100)]), ROWS)


def test_means_of_more_than_one_block_are_added_in_one_order(python, node):
    answers = np.random.default_rng(0).lognormal(0, 5, 50).tolist()
    assert_all_agree(python, node, forest_of(NUMBERS, [bushy(2, answers, seed) for seed in range(600)]), ROWS)


def test_distances_of_more_than_one_block_are_added_in_one_order(python, node):
    rng = np.random.default_rng(0)
    header = NUMBERS.model_copy(update={"inputs": tuple(Input(name=f"x{at}", type="number") for at in range(301))})
    arrays = {"factors": rng.random(301), "cells": rng.random(301 * 8), "answers": rng.random(8)}
    rows = [{f"x{at}": cell for at, cell in enumerate(row)} for row in rng.random((5, 301)).tolist()]
    assert_all_agree(python, node, Knn(header=header, k=3, distance="euclidean", votes="distance", **arrays), rows)


def test_a_vote_among_hundreds_of_classes_runs(python, node):
    header = Schema(target=Target(name="y", classes=tuple(range(301))), inputs=INPUTS)
    assert_all_agree(python, node, forest_of(header, [bushy(9, range(301), seed) for seed in range(3)]), ROWS)


def test_a_tree_of_any_depth_runs(python, node):
    records = [each for at in range(1200) for each in ((0, 2 * at + 1, 2 * at + 2, at, (), 0, 0), leaf(at % 3))]
    model = tree_of(CLASSES, nodes_of([*records, leaf(0)]))
    assert_all_agree(python, node, model, ROWS)
    assert run_engine(model, [{"x": 1198.5, "c": "a"}])[0][:2] == ("maybe", "r1200")


def test_the_bushiest_tree_allowed_runs_and_one_more_level_is_refused(python, node):
    assert_all_agree(python, node, forest_of(CLASSES, [bushy(2**11, [0, 1], 0, even=True)] * 2), ROWS)
    with pytest.raises(rulec.RulecError, match=r"12 CASEs.*--min-leaf"):
        emit_sql(tree_of(CLASSES, bushy(2**12, [0, 1], 0, even=True)))


def test_models_too_large_for_sqlite_are_refused_with_a_remedy():
    with pytest.raises(rulec.RulecError, match=r"300,000 leaves.*--min-leaf.*--trees"):
        emit_sql(forest_of(CLASSES, [bushy(3000, [0, 1], 0)] * 100))
    with pytest.raises(rulec.RulecError, match="fewer --trees"):
        emit_sql(forest_of(CLASSES, [bushy(1, [0], 0)] * 2001))
    stored = {"factors": [1, 1], "cells": np.zeros(1_400_000), "answers": np.zeros(700_000)}
    with pytest.raises(rulec.RulecError, match=r"2,100,000 cells.*--ignore"):
        emit_sql(Knn(header=CLASSES, k=1, distance="manhattan", votes="plain", **stored))


@pytest.mark.filterwarnings("ignore::rulec.errors.RulecWarning")
@pytest.mark.parametrize("kind", ["tree", "forest", "knn"])
def test_a_model_with_no_inputs_runs(runtime, kind):
    model = rulec.learn({"x": [None] * 5, "y": list("abbbb")}, model=kind)._ir
    assert runtime.run(model, ROWS)[0][0] == run_sql(model, ROWS)[1][0][0] == run_engine(model, ROWS)[0][0] == "b"


@pytest.mark.filterwarnings("ignore::rulec.RulecWarning")
def test_a_code_with_a_fraction_is_unreadable(python, node):
    rows = [{"code": each} for each in (2, "2.0", 7, 2.5, "-0.5", -9.5, "-9.50", None)]
    for results in (python.run(CODED, rows), node.run(CODED, rows), run_engine(CODED, rows)):
        assert [each[0] for each in results] == [10, 10, 20, None, None, 20, 20, 20]
    model = rulec.loads("".join(CODED.json_pieces()))
    assert [model.decide(rows[at])["y"] for at in (0, 1, 2, 5)] == [10, 10, 20, 20]
    with pytest.raises(rulec.NoDecision, match="unreadable 'code'"):
        model.decide(rows[3])
