import pickle
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import rulec
from rulec.sklearn import RuleClassifier, RuleRegressor


# One check puts a dict among numbers, which is read as missing, with a notice.
@pytest.mark.filterwarnings("ignore:.*taken as missing:rulec.RulecWarning")
@pytest.mark.parametrize("estimator", [RuleClassifier(), RuleRegressor()], ids=repr)
def test_scikit_learns_own_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    # That one runs only where SciPy was started in its array API mode.
    assert {each["check_name"] for each in results if each["status"] != "passed"} <= {"check_array_api_input"}
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def test_a_search_over_a_pipeline_on_text_columns(loans):
    frame, risk = loans
    fill = make_column_transformer(
        (SimpleImputer(), ["income"]), remainder="passthrough", verbose_feature_names_out=False
    )
    pipeline = make_pipeline(fill.set_output(transform="pandas"), RuleClassifier())
    search = GridSearchCV(pipeline, {"ruleclassifier__max_conditions": [1, 3]}, cv=2).fit(frame[:600], risk[:600])
    assert search.best_params_ == {"ruleclassifier__max_conditions": 3}
    assert search.score(frame[600:], risk[600:]) > 0.9
    copy = pickle.loads(pickle.dumps(search))
    assert np.array_equal(copy.predict_proba(frame), search.predict_proba(frame))
    assert str(copy.best_estimator_[-1].model_) == str(search.best_estimator_[-1].model_)


def test_the_rules_are_those_of_learn_and_can_leave(loans, tmp_path):
    frame, risk = loans
    estimator = RuleClassifier().fit(frame, risk)
    assert estimator.model_ == rulec.learn(frame.assign(risk=risk))
    estimator.model_.save(tmp_path / "rules.dsl")
    assert rulec.load(tmp_path / "rules.dsl").predict(frame).tolist() == estimator.predict(frame).tolist()
    assert RuleClassifier().fit(pl.DataFrame(frame.to_dict("list")), risk).model_ == estimator.model_


def test_regression_on_text_columns(loans):
    frame = loans[0]
    pay = 100 * (frame["job"] == "pilot") + frame["age"]
    assert cross_val_score(RuleRegressor(), frame, pay, cv=2).min() > 0.95


def test_a_gap_among_the_numbers_to_predict_is_refused():
    with pytest.raises(rulec.RulecError, match="finite number for every row"):
        RuleRegressor().fit([[1], [2]], [None, 1.5])


def test_a_first_column_of_distinct_numbers_is_not_taken_for_an_id():
    cells = np.random.default_rng(0).permutation(200)[:, None]
    estimator = RuleClassifier().fit(cells, np.where(cells[:, 0] < 90, "1", "2"))
    assert estimator.predict([[-5], [500]]).tolist() == ["1", "2"]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"max_rules": 0}, "greater than or equal to 1"),
        ({"types": {"agee": "text"}}, "Did you mean 'age'"),
        ({"class_weight": {"good": -1, "bad": 1}}, "none negative"),
    ],
)
def test_bad_parameters(loans, parameters, message):
    with pytest.raises(rulec.RulecError, match=message):
        RuleClassifier(**parameters).fit(*loans)


_WITHOUT_SKLEARN = """
import sys, rulec
rulec.from_sklearn, rulec.learn
assert "sklearn" not in sys.modules
sys.modules["sklearn"] = None
for use in (lambda: rulec.sklearn, lambda: rulec.from_sklearn(None)):
    try:
        use()
    except (ImportError, rulec.RulecError) as error:
        print(error)
"""


def test_scikit_learn_is_optional():
    lines = subprocess.check_output([sys.executable, "-c", _WITHOUT_SKLEARN], text=True).splitlines()
    assert ["scikit-learn" in line.partition("pip install")[2] for line in lines] == [True, True]
