"""What each kind of model promises, for classes and for numbers."""

import re

import numpy as np
import pytest

import rulec
from rulec.dsl.parser import parse_rules
from tests.samples import loans

pytestmark = pytest.mark.filterwarnings("ignore::rulec.errors.RulecWarning")

KINDS = ["rules", "tree", "bagging", "forest", "knn"]


def rents(rows, seed, noise=0.0):
    rng = np.random.default_rng(seed)
    area, town = rng.integers(20, 120, rows), rng.choice(["east", "north", "west"], rows)
    rent = 5.5 * area + np.where(town == "north", 300, 0) + noise * rng.normal(size=rows)
    return {"area": area, "town": town, "shoe": rng.integers(35, 47, rows), "rent": rent}


@pytest.mark.parametrize("kind", KINDS[1:])
def test_classes_are_learned_and_saved(kind, tmp_path):
    model = rulec.learn(loans(1500, 0, noise=0.03), model=kind, jobs=1)
    assert model.evaluate(loans(2000, 1))["accuracy"] > (0.93 if kind == "knn" else 0.98)
    assert str(model) == str(rulec.learn(loans(1500, 0, noise=0.03), model=kind, jobs=3))
    model.save(tmp_path / "model.json")
    assert (rulec.load(tmp_path / "model.json"), model.kind) == (model, kind)


@pytest.mark.parametrize(
    "options", [*({"model": kind} for kind in KINDS), {"method": "classic"}, {"model": "tree", "splits": "multiway"}]
)
def test_numbers_are_learned_and_scored(options):
    with pytest.warns(rulec.RulecWarning, match="this is a regression"):
        model = rulec.learn(rents(600, 0, noise=30), **options)
    test = rents(500, 1)
    errors, report = model.predict(test) - test["rent"], model.evaluate(test)
    expected = [np.sqrt(np.mean(errors**2)), np.abs(errors).mean(), 1 - np.mean(errors**2) / test["rent"].var()]
    assert [report[name] for name in ("rmse", "mae", "r2")] == pytest.approx(expected)
    assert report["r2"] > 0.97


def test_a_regression_list_is_counted_and_limited():
    data = rents(600, 0, noise=30)
    model = rulec.learn(data)
    rules = parse_rules(str(model))
    assert 25 < np.average([each.rmse for each in rules.outcomes], weights=[each.rows for each in rules.outcomes]) < 80
    assert [outcome.rows for outcome in rules.outcomes] == [
        np.sum(model.explain(data)["rule"] == name) for name in rules.names
    ]
    assert rulec.learn(data, simplicity=10).rule_count < model.rule_count < rulec.learn(data, simplicity=0.1).rule_count
    assert rulec.learn(data, max_rules=2).rule_count == 2
    short = parse_rules(str(rulec.learn(data, max_conditions=2))).rules
    assert max(sum(condition.size for condition in rule.conditions) for rule in short) == 2


@pytest.mark.parametrize("kind", KINDS[:-1])
def test_weights_move_a_mean(kind):
    data = {"x": [0, 1] * 200, "w": [9, 9, 1, 1] * 100, "y": [0, 100, 10, 110] * 100}
    model = rulec.learn(data, model=kind, task="regression", weight="w")
    assert model.predict({"x": [0, 1]}) == pytest.approx([1, 101], abs=0.2)


@pytest.mark.parametrize("kind", ["tree", "forest"])
def test_costs_move_a_label(kind):
    data = {"x": [0] * 200 + [1] * 200, "y": ["ok"] * 360 + ["bad"] * 40}
    assert rulec.learn(data, model=kind).predict({"x": [0, 1]}).tolist() == ["ok", "ok"]
    assert rulec.learn(data, model=kind, error_costs={("bad", "ok"): 9}).predict({"x": [0, 1]}).tolist() == [
        "ok",
        "bad",
    ]


def test_whole_numbers_are_classes_unless_asked():
    data = {"x": range(60), "y": [at // 2 for at in range(60)]}
    with pytest.warns(rulec.RulecWarning, match="30 whole numbers.*--task regression"):
        assert len(rulec.learn(data, model="knn").classes) == 30
    assert rulec.learn(data, model="knn", task="regression").classes == ()
    halves = {"x": [0, 1] * 9, "y": [0.5, 2] * 9}
    assert rulec.learn(halves, model="tree", task="classification").classes == (0.5, 2.0)


def test_a_forest_knows_its_error_and_its_important_columns():
    facts = rulec.learn(loans(2000, 0, noise=0.1), model="forest").describe()
    assert (facts["trees"], facts["out_of_bag"]) == (100, pytest.approx(0.885, abs=0.02))
    assert sum(facts["importance"]["gain"].values()) == pytest.approx(1, abs=1e-4)
    shuffled = facts["importance"]["permutation"]
    assert list(shuffled) == ["debt", "age", "job", "shoe"]
    assert abs(shuffled["shoe"]) < 0.005 < 0.03 < shuffled["job"]


def test_only_a_forest_draws_features():
    data = loans(400, 0) | {"debt": np.arange(400), "loan": np.arange(400) > 200}
    roots = {
        kind: [nodes.feature[0] for nodes in rulec.learn(data, model=kind)._ir.trees] for kind in ("bagging", "forest")
    }
    assert len(set(roots["bagging"])) == 1
    # Two of the four features are drawn, so the telling one is among them half of the time.
    assert np.bincount(roots["forest"]).max() == pytest.approx(50, abs=15)


def test_neighbours_are_scaled():
    data = {"x": [0, 2, 10, None], "flat": [7] * 4, "y": list("abab")}
    assert rulec.learn(data, model="knn")._ir.factors.tolist() == [0.1, 1]
    assert rulec.learn(data, model="knn", scaling="z-score")._ir.factors.tolist() == [1 / np.std([0, 2, 10]), 1]
    with pytest.warns(rulec.RulecWarning, match="contains every one"):
        rulec.export(rulec.learn(data, model="knn"))


@pytest.mark.parametrize("make", [loans, rents])
@pytest.mark.parametrize("kind", ["tree", "forest", "knn"])
def test_a_model_becomes_a_shorter_list(kind, make):
    data, options = make(800, 0, 0.05), {"prune": "none"} if kind == "tree" else {}
    model = rulec.learn(data, model=kind, **options)
    rules = model.to_rules(data if kind == "tree" else dict(list(data.items())[:-1]))
    report = rules.evaluate(make(1000, 1))
    assert report.get("accuracy", report.get("r2")) > 0.94
    assert rules.condition_count < (model.to_rules().condition_count if kind == "tree" else 80)


def test_categories_too_rare_for_a_bin_go_the_same_way_in_growing_and_predicting():
    shops = np.random.default_rng(0).zipf(1.2, 6000) % 900
    data = {"shop": [f"s{shop}" for shop in shops], "y": (shops % 2 == 0) | (shops > 200)}
    for splits in ("binary", "multiway"):
        model = rulec.learn(data, model="tree", splits=splits, prune="none")
        report = model.evaluate(data)
        assert [rule["hits"] for rule in report["rules"]] == model._ir.rows[model._ir.nodes.leaves].tolist()
        assert model.to_rules().evaluate(data)["accuracy"] == report["accuracy"] > 0.95


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("options", [*({"model": kind} for kind in KINDS), {"model": "tree", "missing": "fractional"}])
def test_tables_with_nothing_to_learn_give_a_constant(options, task):
    for data in (
        {"x": [1], "y": [4]},
        {"x": [1, 2, None], "z": [None] * 3, "y": [4] * 3},
        {"id": range(20), "y": [4] * 20},
    ):
        assert rulec.learn(data, task=task, **options).predict(data)[0] == pytest.approx(4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 3}, "--k needs --model knn."),
        ({"max_depth": 3}, "--max-depth needs --model tree|bagging|forest or --method classic."),
        ({"model": "forest", "prune": "none"}, "--prune needs --model tree or --method classic."),
        ({"model": "tree", "max_rules": 3}, "--max-rules needs --method pooled and --model rules."),
        (
            {"model": "knn", "class_weight": "balanced"},
            "--class-weight needs --model rules|tree|bagging|forest|scorecard.",
        ),
        ({"model": "knn", "k": 51}, "--k 51 is more than the 50 rows"),
        ({"model": "tree", "bins": 1}, "--bins should be all, or a whole number from 2"),
        ({"model": "tree", "criterion": "gain-per-cost"}, "needs --feature-cost"),
        ({"model": "tree", "feature_costs": {"loan": 1}}, "'loan', which is not an input"),
        ({"target": "debt", "criterion": "gini"}, "--criterion needs classes"),
        ({"task": "regression"}, "'loan' has no usable value"),
    ],
)
def test_an_option_that_does_not_apply_is_an_error(options, message):
    with pytest.raises(rulec.RulecError, match=re.escape(message)):
        rulec.learn(loans(50, 0), **options)


def test_a_regression_list_follows_a_smooth_trend_with_far_fewer_rules_than_a_tree():
    x = np.random.default_rng(0).random((4000, 3)).round(3)
    y = 10 * x[:, 0] * x[:, 1] + np.random.default_rng(1).normal(0, 0.2, 4000)
    train, test = ({"a": x[at, 0], "b": x[at, 1], "c": x[at, 2], "y": y[at]} for at in (slice(2000), slice(2000, None)))
    rules, tree = rulec.learn(train), rulec.learn(train, model="tree", prune="none", min_leaf=5)
    assert rules.evaluate(test)["r2"] > tree.evaluate(test)["r2"] - 0.01
    assert rules.rule_count < tree.to_rules().rule_count / 2
