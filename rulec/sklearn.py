"""Rule lists as scikit-learn estimators. They take text columns and missing values as they are."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rulec.api import Model
from rulec.data.frames import split_frame
from rulec.data.opening import open_source
from rulec.data.scoring import read_inputs, read_numbers
from rulec.data.source import Source
from rulec.data.table import Labels
from rulec.engine.answers import Decided, Voted, answer
from rulec.errors import RulecError
from rulec.pipeline.estimators import labels_of, lesson_on, typed_columns, unused_name
from rulec.pipeline.fitting import Learner
from rulec.pipeline.lesson import Lesson
from rulec.pipeline.options import LearnOptions
from rulec.workers import core_count

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import assert_all_finite, check_consistent_length, check_random_state, column_or_1d
    from sklearn.utils.class_weight import compute_sample_weight
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        'rulec.sklearn needs scikit-learn 1.6 or later. Install it with: pip install "scikit-learn>=1.6"'
    ) from error

__all__ = ["RuleClassifier", "RuleRegressor"]


class _RuleEstimator(BaseEstimator):  # type: ignore[misc]
    model_: Model

    def __init__(
        self,
        *,
        method: str = "pooled",
        max_rules: int | None = None,
        max_conditions: int | None = None,
        simplicity: float | None = None,
        types: Mapping[str, str] | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.simplicity = simplicity
        self.types = types
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the rules, which are then `model_`."""
        options = self._options()
        # Only for its complaint about an absent y.
        validate_data(self, y=y, skip_check_array=True)
        source, name = self._source(X, reset=True), getattr(y, "name", None)
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_consistent_length(source.positions, y)
        target = unused_name(name if name and isinstance(name, str) else "target", source.names)
        unlabelled = Labels((), np.zeros(len(y), np.int32))
        lesson = lesson_on(source, typed_columns(source, source.names, options), unlabelled, target, options)
        lesson = self._with_answers(lesson, y)
        learner = Learner(lesson, options)
        # On every row: scoring is the caller's business, so none is spared for it.
        self.model_ = Model(learner.finished(learner.fit_rules(slice(None), options.threads, lambda stage: None)))
        self._columns = tuple(getattr(self, "feature_names_in_", source.names))
        return self

    def _with_answers(self, lesson: Lesson, y: NDArray[Any]) -> Lesson:
        numbers = read_numbers(open_source({"y": y.astype(np.float64)}), "y", ())[1]
        if np.isnan(numbers).any():
            raise RulecError("y must hold a finite number for every row.")
        return replace(lesson, values=numbers)

    def _options(self) -> LearnOptions:
        seed, jobs = self.random_state, self.n_jobs or 1
        return LearnOptions.checked(
            method=self.method,
            max_rules=self.max_rules,
            max_conditions=self.max_conditions,
            simplicity=self.simplicity,
            types=self.types,
            seed=int(seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31 - 1)),
            jobs=jobs if jobs > 0 else max(core_count() + 1 + jobs, 1),
        )

    def _source(self, X: Any, reset: bool) -> Source:
        # A frame is not made an array, which would lose its columns' types.
        is_frame = hasattr(X, "columns")
        X = validate_data(self, X, reset=reset, skip_check_array=is_frame, dtype=None, ensure_all_finite=False)
        names, columns, rows = split_frame(X)
        if not rows or not columns:
            raise RulecError("X needs at least one row and one column.")
        if reset and not hasattr(self, "feature_names_in_"):
            names = [f"column{at + 1}" for at in range(len(columns))]
        # As everywhere in scikit-learn, later columns are matched by place.
        return open_source(dict(zip(names if reset else self._columns, columns, strict=True)))

    def _answer(self, X: Any) -> Decided | Voted:
        check_is_fitted(self, "model_")
        rules = self.model_._ir
        return answer(rules, read_inputs(self._source(X, reset=False), rules.used_inputs, rules.header.missing))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class RuleRegressor(RegressorMixin, _RuleEstimator):  # type: ignore[misc]
    """An ordered list of rules that predicts a number. The fitted `model_` is a `rulec.Model`.

    `random_state` and `n_jobs` are as usual in scikit-learn. The other parameters are those of `rulec.learn`.
    """

    def predict(self, X: Any) -> NDArray[np.float64]:
        return self._answer(X).predicted()


class RuleClassifier(ClassifierMixin, _RuleEstimator):  # type: ignore[misc]
    """An ordered list of rules that predicts a class. The fitted `model_` is a `rulec.Model`.

    `class_weight`, `random_state` and `n_jobs` are as usual in scikit-learn. The others are those of `rulec.learn`.
    """

    classes_: NDArray[Any]

    def __init__(
        self,
        *,
        method: str = "pooled",
        max_rules: int | None = None,
        max_conditions: int | None = None,
        simplicity: float | None = None,
        types: Mapping[str, str] | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            method=method,
            max_rules=max_rules,
            max_conditions=max_conditions,
            simplicity=simplicity,
            types=types,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.class_weight = class_weight

    def predict(self, X: Any) -> NDArray[Any]:
        codes = self._answer(X).predicted()
        labels: NDArray[Any] = self.classes_[codes]
        return labels

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The shares of the classes among the training rows that the deciding rule decided."""
        return self._answer(X).probabilities()

    def _with_answers(self, lesson: Lesson, y: NDArray[Any]) -> Lesson:
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        weights = None if self.class_weight is None else compute_sample_weight(self.class_weight, y)
        if weights is not None and not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
            raise RulecError("class_weight needs finite weights, none negative and not all zero.")
        return replace(lesson, labels=Labels(labels_of(self.classes_), codes.astype(np.int32)), weights=weights)
