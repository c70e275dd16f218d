"""An ensemble too large for CASEs is data on Spark, and gives the same answers."""

import math
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

import rulec
from rulec.backends.sql.dialects import spark as spark_dialect
from rulec.ir.program import NEAR_ZERO
from rulec.ir.schema import Input, as_number
from tests.backends.sql.test_dialects import assert_agrees, averaging
from tests.backends.targets import emit_sql
from tests.backends.test_fitted import NUMBERS, ROWS, bushy
from tests.fitted_strategies import boosted_of, leaf, nodes_of


@pytest.fixture(scope="module")
def large():
    trees = tuple(bushy(1700, range(60), seed) for seed in range(3))
    shares = np.random.default_rng(0).dirichlet([1, 1, 1], (3, 60)).reshape(3, -1)
    return averaging(3).model_copy(update={"trees": trees, "shares": tuple(shares)})


def test_a_large_forest_is_walked(spark, large):
    assert emit_sql(large, dialect="spark").count("aggregate(sequence(") == 3
    assert_agrees(large, ROWS, "spark")


def test_the_plain_form_keeps_its_limit(large):
    with pytest.raises(rulec.RulecError, match="limit for Spark SQL with --plain is 5,000"):
        emit_sql(large, dialect="spark", plain=True)


def test_too_many_shares_are_refused(large):
    with pytest.raises(rulec.RulecError, match="1,080,000 probabilities"):
        emit_sql(large.model_copy(update={"shares": (np.zeros(360_000),) * 3}), dialect="spark")


def test_every_kind_of_test_is_walked(spark, monkeypatch):
    monkeypatch.setattr(spark_dialect, "DIALECT", replace(spark_dialect.DIALECT, max_leaves=0))
    day = date(2020, 2, 29)
    columns = {
        Input(name="x", type="number"): [0.1, math.nextafter(0.1, 1), -1e308, 1e308],
        Input(name="c", type="text", values=("a", "it's", "A")): ["a", "it's", "A", "unseen"],
        Input(name="b", type="boolean", values=(False, True)): [True, False],
        Input(name="d", type="date"): [day, date(2020, 3, 1)],
        Input(name="code", type="number", values=(7.0, 2.0)): [7.0, 2.0, 0.0, 1.0],
        Input(name="zero", type="number"): [0.0, NEAR_ZERO, 2 * NEAR_ZERO, -1.0],
    }
    # The input, threshold, list, and whether a missing value goes left.
    tests = [
        (0, 0.1, (), 0),
        (0, math.nan, (), 1),
        (1, math.nan, (0, 1), 0),
        (2, math.nan, (1,), 1),
        (3, as_number(day), (), 1),
        (4, math.nan, (0,), 0),
        (5, 1.0, (), 0),
    ]
    # Each tree adds a bit of its own.
    trees = [nodes_of([(at, 1, 2, *test, 0), leaf(2.0**bit), leaf(0)]) for bit, (at, *test) in enumerate(tests)]
    header = NUMBERS.model_copy(update={"inputs": tuple(columns)})
    model = boosted_of(header, [*trees, nodes_of([leaf(0.1)])], "identity", zero_is_missing=(5,))
    rows = [{**{each.name: None for each in columns}, own.name: cell} for own in columns for cell in columns[own]]
    assert "rulec_node" in emit_sql(model, dialect="spark")
    assert_agrees(model, rows, "spark")
