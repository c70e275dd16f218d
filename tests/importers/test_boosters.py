"""Imported boosters against LightGBM and XGBoost themselves."""

import json
from functools import cache

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb

import rulec
from rulec.data.inputs import read_inputs
from rulec.data.opening import open_source
from rulec.engine.descent import leaves_reached
from rulec.ir.program import NEAR_ZERO
from rulec.lowering import lower

NUMBERS = ["income", "debt", "age", "code"]


@cache
def table():
    rng, rows = np.random.default_rng(0), 600
    frame = pd.DataFrame(
        {
            "income": np.where(rng.random(rows) < 0.15, np.nan, rng.normal(40, 10, rows)),
            "debt": rng.normal(0, 1, rows) * (rng.random(rows) < 0.7),
            "age": rng.integers(18, 70, rows).astype(float),
            "code": rng.choice([0, 1, 2, 5, 33, 70, np.nan], rows),
            "job": pd.Categorical(rng.choice(["nurse", "clerk", "o'pilot", "NA", None], rows)),
            "branch": pd.Categorical(rng.choice([10, 20, 35], rows)),
            "member": rng.random(rows) < 0.5,
        }
    )
    signal = frame.income.fillna(70) / 15 + np.sign(frame.debt) + (frame.debt == 0) + frame.age / 30 + frame.member
    signal += 2 * frame.code.isin([0, 33]) + 2 * frame.job.isin(["clerk", "NA"]) + 2 * (frame.branch == 20)
    signal = (signal + rng.normal(0, 0.3, rows)).to_numpy()
    thirds = np.digitize(signal, np.quantile(signal, [1 / 3, 2 / 3]))
    return frame, {"two": (signal > np.median(signal)).astype(int), "three": thirds, "number": np.abs(signal) + 0.1}


def lightgbm(objective="binary", answers="two", frame=None, categorical="auto", **settings):
    settings = {"num_leaves": 8, "min_data_in_leaf": 5, "min_data_per_group": 5, "cat_smooth": 1} | settings
    settings |= {"objective": objective, "verbose": -1, "num_threads": 1, "learning_rate": 0.3}
    data = lgb.Dataset(table()[0] if frame is None else frame, table()[1][answers], categorical_feature=categorical)
    return lgb.train(settings | ({"num_class": 3} if answers == "three" else {}), data, 8)


def matrix(frame, answers=None, **more):
    return xgb.DMatrix(frame, answers, enable_categorical=True, nthread=1, **more)


def xgboost(objective="binary:logistic", answers="two", frame=None, **settings):
    settings = {"objective": objective, "max_depth": 4, "nthread": 1} | settings
    data = matrix(table()[0] if frame is None else frame, table()[1][answers])
    if objective == "survival:aft":
        data.set_info(label_lower_bound=data.get_label(), label_upper_bound=data.get_label())
    return xgb.train(settings | ({"num_class": 3} if answers == "three" else {}), data, 8)


def thresholds(booster):
    """Each column's, as the library states them."""
    if isinstance(booster, lgb.Booster):
        splits = booster.trees_to_dataframe().query("decision_type == '<='")
        return set(zip(splits.split_feature, splits.threshold.astype(float), strict=True))
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    return {
        (booster.feature_names[at], float(np.float32(cut)))
        for tree in model.get("gbtree", model)["model"]["trees"]
        for at, cut, left in zip(tree["split_indices"], tree["split_conditions"], tree["left_children"], strict=True)
        if left > 0 and at < len(booster.feature_names)
    }


def probes(booster, frame):
    """The rows, and some with a cell on or beside each threshold, as a float64 and as a float32."""
    cells = [(name, each) for name in NUMBERS for each in (np.nan, 0.0, 1e-36, -1e-36, NEAR_ZERO, -NEAR_ZERO)]
    for name, cut in sorted(each for each in thresholds(booster) if each[0] in NUMBERS and abs(each[1]) < 1e38):
        single = np.float32(cut)
        beside = [float(np.nextafter(single, np.float32(way))) for way in (-np.inf, np.inf)]
        marks = [cut, *beside, *((float(single) + each) / 2 for each in beside)]
        cells += [(name, np.nextafter(mark, way)) for mark in marks for way in (-np.inf, mark, np.inf)]
    cells *= 6
    rows = frame.sample(len(cells), replace=True, random_state=0).reset_index(drop=True)
    names, values = map(np.array, zip(*cells, strict=True))
    for name in NUMBERS:
        rows[name] = np.where(names == name, values, rows[name])
    return pd.concat([frame, rows], ignore_index=True)


def assert_same(model, booster, rows, theirs=None, order=slice(None)):
    """`theirs` is the rows as the library takes them, and `order` is that of its trees in the model."""
    theirs = rows if theirs is None else theirs
    if isinstance(booster, lgb.Booster):
        expected, leaves = (booster.predict(theirs, pred_leaf=each, num_threads=1) for each in (False, True))
    else:
        expected, leaves = (booster.predict(matrix(theirs), pred_leaf=each) for each in (False, True))
    program = lower(model._ir)
    inputs = read_inputs(open_source(rows), program.inputs, ())
    reached = leaves_reached(program.decider, program.inputs, inputs, slice(None))
    for ours, wanted in zip(reached, leaves.reshape(len(rows), -1).T[order], strict=True):
        assert len(set(zip(ours, wanted, strict=True))) == len(set(ours)) == len(set(wanted))
    if not model.classes:
        np.testing.assert_allclose(model.predict(rows), expected, rtol=2e-6, atol=1e-6)
        return
    expected = expected if expected.ndim == 2 else np.column_stack([1 - expected, expected])
    np.testing.assert_allclose(model.predict_proba(rows), expected, rtol=0, atol=1e-6)
    assert model.predict(rows).tolist() == [model.classes[at] for at in expected.argmax(axis=1)]


@pytest.mark.parametrize(
    ("objective", "answers", "settings"),
    [
        ("binary", "two", {}),
        ("binary", "two", {"sigmoid": 0.7, "zero_as_missing": True}),
        ("binary", "two", {"use_missing": False, "boosting": "dart"}),
        ("binary", "two", {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.6}),
        ("cross_entropy", "two", {}),
        ("multiclass", "three", {}),
        ("multiclass", "three", {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.6}),
        ("multiclassova", "three", {"sigmoid": 2}),
        *((name, "number", {}) for name in ("l2", "l1", "huber", "fair", "quantile", "mape")),
        *((name, "number", {}) for name in ("poisson", "gamma", "tweedie")),
    ],
)
def test_lightgbm_on_and_beside_every_threshold(objective, answers, settings, tmp_path):
    booster = lightgbm(objective, answers, **settings)
    model = rulec.from_lightgbm(booster)
    assert len(model.classes) == {"two": 2, "three": 3, "number": 0}[answers]
    assert_same(model, booster, probes(booster, table()[0]))
    (tmp_path / "dump.json").write_text(json.dumps(booster.dump_model()))
    assert_same(rulec.from_lightgbm(tmp_path / "dump.json"), booster, probes(booster, table()[0]))


@pytest.mark.parametrize(
    ("objective", "answers", "settings"),
    [
        ("binary:logistic", "two", {}),
        ("binary:logistic", "two", {"base_score": 0.2, "max_cat_to_onehot": 1}),
        ("binary:logistic", "two", {"booster": "dart", "rate_drop": 0.5}),
        ("reg:logistic", "two", {}),
        ("multi:softprob", "three", {}),
        *((f"reg:{name}", "number", {}) for name in ("squarederror", "squaredlogerror", "absoluteerror", "gamma")),
        ("reg:pseudohubererror", "number", {"base_score": 7}),
        ("reg:quantileerror", "number", {"quantile_alpha": 0.3}),
        *((name, "number", {}) for name in ("reg:tweedie", "count:poisson", "survival:cox", "survival:aft")),
        *((f"rank:{name}", "two", {}) for name in ("pairwise", "ndcg", "map")),
    ],
)
def test_xgboost_on_and_beside_every_threshold(objective, answers, settings):
    booster = xgboost(objective, answers, **settings)
    assert_same(rulec.from_xgboost(booster), booster, probes(booster, table()[0]))


def test_xgboost_with_pruned_nodes():
    frame = table()[0][NUMBERS]
    booster = xgboost(frame=frame, tree_method="exact", gamma=4, max_depth=6)
    assert b'"num_deleted":"0"' not in booster[:1].save_raw("json")
    assert_same(rulec.from_xgboost(booster), booster, probes(booster, frame))


def test_xgboost_with_several_trees_in_a_round():
    booster = xgboost("multi:softprob", "three", num_parallel_tree=2, subsample=0.6)
    order = np.arange(48).reshape(8, 3, 2).transpose(0, 2, 1).ravel()
    assert_same(rulec.from_xgboost(booster), booster, table()[0], order=order)


@pytest.mark.parametrize("objective", ["lambdarank", "rank_xendcg"])
def test_a_lightgbm_ranker_gives_its_scores(objective):
    frame, answers = table()
    ranker = lgb.LGBMRanker(objective=objective, n_estimators=4, verbose=-1, n_jobs=1)
    ranker.fit(frame, answers["three"], group=[20] * 30)
    assert_same(rulec.from_lightgbm(ranker), ranker.booster_, frame)


def test_codes_in_an_array():
    array = table()[0][NUMBERS].to_numpy()
    rows = np.vstack([array, *(np.column_stack([array[:50, :3], [code] * 50]) for code in (-1, 3, 32, 64, 1000))])
    booster = lightgbm(frame=array, categorical=[3])
    model = rulec.from_lightgbm(booster)
    assert model._ir.coded
    assert_same(model, booster, rows)
    booster = xgb.train({"nthread": 1}, matrix(array, table()[1]["number"], feature_types=[*"qqqc"]), 5)
    model = rulec.from_xgboost(booster)
    assert model._ir.coded
    assert_same(model, booster, rows)
    named = rulec.from_xgboost(booster, table()[0][NUMBERS])
    assert named.predict(table()[0]).tolist() == model.predict(array).tolist()


@pytest.mark.filterwarnings("ignore::rulec.RulecWarning")
def test_a_code_with_a_fraction_gets_no_decision():
    array, answers = table()[0][NUMBERS].fillna(-999.5).to_numpy(), table()[1]["number"]
    estimator = xgb.XGBRegressor(
        n_estimators=5, missing=-999.5, feature_types=[*"qqqc"], enable_categorical=True, n_jobs=1
    )
    light = lightgbm("l2", "number", table()[0][NUMBERS].to_numpy(), [3])
    rows = np.array([[40, 0, 30, code] for code in (33, 33.5, -0.5, -999.5)])
    for theirs, convert, decided in (
        (estimator.fit(array, answers), rulec.from_xgboost, [True, False, False, True]),
        (light, rulec.from_lightgbm, [True, False, False, False]),
    ):
        ours = rulec.loads(str(convert(theirs))).predict(rows)
        np.testing.assert_allclose(ours, np.where(decided, theirs.predict(rows), np.nan), rtol=2e-6)


def test_a_file_answers_as_xgboost_does_from_it_whatever_its_training_had(tmp_path):
    frame, path, loaded = table()[0][NUMBERS].fillna(-999), tmp_path / "saved.json", xgb.XGBRegressor(n_jobs=1)
    estimator = xgb.XGBRegressor(n_estimators=5, missing=-999, n_jobs=1)
    estimator.fit(frame, table()[1]["number"], base_margin=frame.age / 30).save_model(path)
    loaded.load_model(path)
    for given, theirs in ((estimator, estimator), (path, loaded)):
        np.testing.assert_allclose(rulec.from_xgboost(given).predict(frame), theirs.predict(frame), rtol=2e-6)


@pytest.mark.parametrize("settings", [{}, {"zero_as_missing": True}, {"use_missing": False}])
def test_lightgbm_with_ordered_and_unseen_categories(settings):
    frame = table()[0].assign(job=table()[0].job.cat.as_ordered())
    booster = lightgbm(frame=frame, **settings)
    unseen = frame.assign(job=frame.job.cat.rename_categories({"nurse": "cook"}))
    unseen["branch"] = frame.branch.cat.rename_categories({35: 36})
    for data in (frame, frame.astype({"job": object, "branch": int})):
        model = rulec.from_lightgbm(booster, data)
        assert_same(model, booster, frame)
        assert_same(model, booster, unseen)


def test_lightgbm_is_not_guessed_at_where_two_columns_fit_its_categories():
    frame = table()[0][["branch", "member"]].assign(branch=table()[0].branch.cat.as_ordered())
    booster = lightgbm(frame=frame)
    with pytest.raises(rulec.RulecError, match=r"which column has the categories 10, 20, 35.*--data"):
        rulec.from_lightgbm(booster)
    assert_same(rulec.from_lightgbm(booster, frame), booster, frame)


@pytest.mark.parametrize(("train", "convert"), [(lightgbm, rulec.from_lightgbm), (xgboost, rulec.from_xgboost)])
def test_categories_that_rulec_reads_otherwise(train, convert):
    frame = table()[0].assign(job=table()[0].job.fillna("nurse"))
    refusals = []
    for job in ("clerk", "nurse", "o'pilot"):
        marked = frame.assign(job=frame.job.cat.rename_categories({job: "?", "NA": " cook"}))
        booster = train(frame=marked)
        try:
            model = convert(booster)
        except rulec.RulecError as error:
            refusals.append(str(error))
        else:
            assert_same(model, booster, pd.concat([marked, marked.assign(job=marked.job.mask(marked.age > 0))]))
    assert refusals and all("'job' has the category '?', which rulec reads as missing" in each for each in refusals)
    with pytest.raises(rulec.RulecError, match="'nurse ' and 'nurse', which rulec reads as one"):
        convert(train(frame=frame.assign(job=frame.job.cat.rename_categories({"clerk": "nurse "}))))


def test_xgboost_needs_data_for_categories_that_it_saves_cut_short():
    frame = table()[0].assign(job=pd.Categorical(table()[0].job.astype(object).replace({"clerk": "employé"})))
    booster = xgboost(frame=frame)
    for data in (None, table()[0]):
        with pytest.raises(rulec.RulecError, match="categories of 'job' whole"):
            rulec.from_xgboost(booster, data)
    for data in (frame, frame.astype({"job": object})):
        assert_same(rulec.from_xgboost(booster, data), booster, frame)


def test_an_xgboost_file_without_categories_needs_typed_data(tmp_path):
    frame, booster, path = table()[0], xgboost(), tmp_path / "old.json"
    saved = json.loads(booster.save_raw("json"))
    del saved["learner"]["gradient_booster"]["model"]["cats"]
    saved["learner"]["learner_model_param"]["base_score"] = "5E-1"
    path.write_text(json.dumps(saved))
    assert_same(rulec.from_xgboost(path, frame), booster, frame)
    codes = frame.assign(**{name: frame[name].cat.codes.replace(-1, np.nan) for name in ("job", "branch")})
    assert_same(rulec.from_xgboost(path, codes), booster, codes, frame)
    codes.to_csv(tmp_path / "rows.csv", index=False)
    # Saved again by a later version, it has an empty `cats`.
    for given, data in ((path, None), (path, tmp_path / "rows.csv"), (xgb.Booster(model_file=path), None)):
        with pytest.raises(rulec.RulecError, match="categories of 'job', but not what they stand for"):
            rulec.from_xgboost(given, data)


def test_dart_weights_where_xgboost_3_4_keeps_them(tmp_path):
    booster, path = xgboost("multi:softprob", "three", booster="dart", rate_drop=0.5), tmp_path / "dart.json"
    saved = json.loads(booster.save_raw("json"))
    if "gbtree" in (outer := saved["learner"]["gradient_booster"]):
        outer["gbtree"]["model"]["weight_drop"] = outer["weight_drop"]
        saved["learner"]["gradient_booster"] = outer["gbtree"]
    weights = saved["learner"]["gradient_booster"]["model"]["weight_drop"]
    assert min(weights) < 0.9
    path.write_text(json.dumps(saved))
    assert_same(rulec.from_xgboost(path), booster, table()[0])
    weights.pop()
    path.write_text(json.dumps(saved))
    with pytest.raises(rulec.RulecError, match="a weight for each tree"):
        rulec.from_xgboost(path)


def test_the_missing_value_that_an_early_estimator_saved_in_its_file(tmp_path):
    frame, path = table()[0][NUMBERS], tmp_path / "old.json"
    estimator = xgb.XGBRegressor(n_estimators=8, missing=0, n_jobs=1).fit(frame, table()[1]["number"])
    estimator.get_booster().set_attr(scikit_learn=json.dumps({"missing": 0}))
    estimator.get_booster().save_model(path)
    np.testing.assert_allclose(rulec.from_xgboost(path).predict(frame), estimator.predict(frame), rtol=2e-6)


def test_estimators_bring_their_classes_and_stop_where_they_stopped(tmp_path):
    frame, labels = table()[0], np.array(["low", "mid", "high"])[table()[1]["three"]]
    noise = np.random.default_rng(0).permutation(table()[1]["three"])
    light = lgb.LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1).fit(frame, labels)
    assert rulec.from_lightgbm(light).predict(frame).tolist() == light.predict(frame).tolist()
    stopped = xgb.XGBClassifier(early_stopping_rounds=2, enable_categorical=True, n_jobs=1)
    stopped.fit(frame, table()[1]["three"], eval_set=[(frame, noise)], verbose=False)
    stopped.save_model(tmp_path / "stopped.json")
    for given in (stopped, tmp_path / "stopped.json"):
        np.testing.assert_allclose(
            rulec.from_xgboost(given).predict_proba(frame), stopped.predict_proba(frame), 0, 1e-6
        )
    with pytest.warns(rulec.RulecWarning, match=r"import booster\[:1\]"):
        assert_same(rulec.from_xgboost(stopped.get_booster()), stopped.get_booster(), frame)


@pytest.mark.parametrize("missing", [0, 33])
def test_an_xgboost_estimator_brings_its_missing_value(missing):
    frame = table()[0]
    estimator = xgb.XGBRegressor(n_estimators=8, missing=missing, enable_categorical=True, n_jobs=1)
    estimator.fit(frame, table()[1]["number"])
    np.testing.assert_allclose(rulec.from_xgboost(estimator).predict(frame), estimator.predict(frame), rtol=2e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_missing_value_that_float32_rounds(dtype):
    frame = table()[0][NUMBERS].fillna(-999.9).astype(dtype)
    estimator = xgb.XGBRegressor(n_estimators=8, missing=-999.9, n_jobs=1).fit(frame, table()[1]["number"])
    np.testing.assert_allclose(rulec.from_xgboost(estimator).predict(frame), estimator.predict(frame), rtol=2e-6)


def test_a_model_that_tests_nothing():
    booster = lightgbm(min_gain_to_split=1e9)
    model = rulec.from_lightgbm(booster)
    np.testing.assert_allclose(model.predict_proba(table()[0])[:, 1], booster.predict(table()[0]))
