import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

import rulec


@pytest.fixture(scope="module")
def pipeline(loans):
    # The encoder refuses any value that it has not seen.
    encode = make_column_transformer((OneHotEncoder(), ["job", "area", "member"]), remainder="passthrough")
    return make_pipeline(encode, RandomForestClassifier(15, min_samples_leaf=5, random_state=0)).fit(*loans)


def agreement(model, teacher, rows):
    return np.mean(model.predict(rows) == teacher.predict(rows))


def test_a_pipeline_becomes_rules_that_say_how_well_they_agree(loans, pipeline, tmp_path):
    frame, risk = loans
    model = rulec.learn(frame.assign(risk=risk)[:600], teacher=pipeline)
    assert model.rule_count <= 6 and agreement(model, pipeline, frame[600:]) > 0.95
    assert f"agreed with it on {model.agreement:.1%} of 120 held-out rows" in str(model)
    assert f"{model.agreement:.1%}" in repr(model)
    assert sum(count for outcome in model._ir.outcomes for _, count in outcome.counts or ()) == 480
    # The true labels play no part, and nor does the order of the columns.
    assert rulec.learn(frame[frame.columns[::-1]][:600], "risk", teacher=pipeline) == model
    model.save(tmp_path / "rules.dsl")
    assert rulec.load(tmp_path / "rules.dsl") == model


def test_the_agreement_is_measured_on_the_rows_given(loans, pipeline):
    frame = loans[0]
    model = rulec.learn(frame[:600], teacher=pipeline, validation=frame[600:], max_rules=1)
    assert model.agreement == agreement(model, pipeline, frame[600:]) < 0.95


@pytest.mark.parametrize("form", ["csv", "dict", "polars"])
def test_other_forms_of_table(loans, pipeline, form, tmp_path):
    frame = loans[0]
    frame[:600].to_csv(tmp_path / "rows.csv", index=False)
    columns = frame[:600].to_dict("list")
    data = {"csv": tmp_path / "rows.csv", "dict": columns, "polars": pl.DataFrame(columns)}[form]
    assert agreement(rulec.learn(data, teacher=pipeline), pipeline, frame[600:]) > 0.95


@pytest.mark.parametrize(("cell", "given"), [(" a", "'a'"), ("?", "missing")])
def test_a_files_cell_that_reaches_the_teacher_changed_is_named(cell, given, tmp_path):
    frame = pd.DataFrame({"job": [cell, "b"] * 20})
    frame.to_csv(tmp_path / "rows.csv", index=False)
    teacher = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression()).fit(frame, [0, 1] * 20)
    with pytest.warns(rulec.RulecWarning, match=re.escape(f"the teacher gets {cell!r} as {given}.")):
        rulec.learn(tmp_path / "rows.csv", teacher=teacher)
    assert rulec.learn(frame, teacher=teacher).predict(frame[:2]).tolist() == [0, 1]


def test_a_teacher_that_needs_the_frames_own_types(loans):
    frame = loans[0].astype({"job": "category", "age": "Int64"})
    teacher = HistGradientBoostingClassifier(max_iter=15, max_depth=3).fit(frame, loans[1])
    assert agreement(rulec.learn(frame[:600], teacher=teacher), teacher, frame[600:]) > 0.95


def test_an_ignored_column_still_reaches_the_teacher(loans, pipeline):
    model = rulec.learn(loans[0], teacher=pipeline, ignore=["job"])
    assert "job" not in model.inputs and 0.5 < model.agreement < 0.9


def test_arrays_and_a_teacher_without_probabilities():
    cells = np.random.default_rng(0).normal(size=(900, 3))
    teacher = LinearSVC().fit(cells, 7 * (cells[:, 0] + cells[:, 2] > 0))
    model = rulec.learn(cells[:400], teacher=teacher)
    assert model.classes == (0, 7) and agreement(model, teacher, cells[400:]) > 0.9


class Seasonal:
    """Not of scikit-learn, and it notes what it is asked."""

    classes_ = ("early", "late", "never")

    def __init__(self):
        self.asked = []

    def predict(self, frame):
        self.asked.append(frame)
        return np.where(frame["day"] < pd.Timestamp("2020-06-01"), "early", "late")


def test_held_out_rows_lend_nothing_to_the_synthetic_ones():
    teacher, days = Seasonal(), pd.date_range("2020-01-01", periods=300)
    model = rulec.learn({"day": days.to_numpy()}, teacher=teacher, validation=0.5)
    assert [frame["day"].nunique() for frame in teacher.asked] == [300, 150]
    assert model.rule_count == 1 and model.agreement > 0.95


_ROWS = {"a": [0.0, 1, 2, 3], "b": [1.0, 0, 1, 0]}
_FITTED = LogisticRegression().fit(pd.DataFrame(_ROWS), [0, 0, 1, 1])


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (_ROWS, {"teacher": LogisticRegression()}, "a fitted classifier"),
        (_ROWS, {"teacher": LinearRegression().fit([[0], [1]], [0, 1])}, "a fitted classifier"),
        (_ROWS, {"teacher": RandomForestClassifier(1).fit([[0, 0], [1, 1]], np.eye(2))}, "several targets"),
        (_ROWS, {"model": "tree"}, "leave out model"),
        (_ROWS, {"class_weight": "balanced"}, "cannot go with a teacher"),
        (_ROWS, {"target": "b"}, "is an input of the teacher"),
        (_ROWS, {"validation": {"a": [], "b": []}}, "no rows"),
        ({"a": [1]}, {}, "no column 'b'"),
        ({"a": [1], "b": [1]}, {}, "too few rows"),
        ({"a": [1, None], "b": [1, 2]}, {}, "cannot predict.*NaN"),
    ],
)
def test_what_cannot_be_distilled(data, options, message):
    with pytest.raises(rulec.RulecError, match=message):
        rulec.learn(data, **{"teacher": _FITTED, **options})


@pytest.mark.parametrize("form", ["arrow", "dict"])
def test_a_typed_tables_cells_reach_the_teacher_as_they_are(form):
    columns = {"job": [" a", "b", "?", None] * 20, "code": ["1", "2"] * 40, "n": [1, None, 3, 4] * 20}
    frame = pd.DataFrame(columns)
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["job", "code"]), remainder="passthrough")
    teacher = make_pipeline(encode, RandomForestClassifier(5, random_state=0)).fit(frame, [1, 0, 0, 0] * 20)
    data = pl.DataFrame(columns).to_arrow() if form == "arrow" else columns
    assert rulec.learn(data, teacher=teacher).predict(frame[:4]).tolist() == [1, 0, 0, 0]
