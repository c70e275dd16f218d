"""The Python API. Each function imports what it needs, so that loading and exporting never pay for the learner."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rulec.errors import RulecError
from rulec.files import FilePath, replacing
from rulec.ir.rules import RuleList
from rulec.ir.schema import Label
from rulec.storage import model_text, read_model, write_model
from rulec.workers import core_count

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from rulec.data.opening import Data
    from rulec.data.source import Source
    from rulec.engine.answers import Decided, Voted
    from rulec.ir.models import AnyModel


class Model:
    """A model of any kind, from `learn`, `tune`, `load` or `from_sklearn`. `str(model)` is the text of its file."""

    def __init__(self, model: AnyModel, agreement: float | None = None) -> None:
        self._ir, self._agreement = model, agreement

    @property
    def kind(self) -> str:
        """rules, tree, bagging, forest or knn."""
        return self._ir.kind

    @property
    def classes(self) -> tuple[Label, ...]:
        """In the order of `predict_proba`'s columns. Empty for regression."""
        return self._ir.classes

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that a prediction needs."""
        return tuple(column.name for column in self._ir.used_inputs)

    @property
    def agreement(self) -> float | None:
        """For rules just learned from a teacher: the share of held-out rows on which they give its answer."""
        return self._agreement

    @property
    def rule_count(self) -> int:
        return len(self._rule_list().rules)

    @property
    def condition_count(self) -> int:
        """A range counts 2, a list of values 1 and `is missing` 1."""
        return self._rule_list().size

    def predict(self, data: Data) -> NDArray[Any]:
        """Each row's label."""
        return self._answer(data).labels()

    def predict_proba(self, data: Data) -> NDArray[np.float64]:
        """A row for each row of the data, and a column for each of `classes`."""
        return self._answer(data).probabilities()

    def explain(self, data: Data, *, why_not: bool = False) -> dict[str, NDArray[np.object_]]:
        """The columns that `rulec predict --explain` adds."""
        from rulec.data.scoring import read_inputs
        from rulec.evaluate.explain import explanation

        table = read_inputs(_opened(data), self._ir.used_inputs, self._ir.header.missing)
        return explanation(self._ir, table, why_not=why_not, jobs=core_count())

    def evaluate(
        self, data: Data, *, target: str | None = None, weight: str | None = None, by: str | None = None
    ) -> dict[str, Any]:
        """What `rulec eval --json` reports."""
        from rulec.evaluate.testing import evaluate

        return evaluate(self._ir, _opened(data), target, weight, by)

    def describe(self) -> dict[str, Any]:
        """What `rulec show --json` reports: the size and, where there are any, importances and the out-of-bag score."""
        from rulec.showing.facts import describe

        return describe(self._ir)

    def show(self, *, dot: bool = False, max_depth: int | None = None) -> str:
        """What `rulec show` prints."""
        from rulec.showing.views import view

        return view(self._ir, dot, max_depth)

    def to_rules(
        self,
        data: Data | None = None,
        *,
        dnf: bool = False,
        max_rules: int | None = None,
        max_conditions: int | None = None,
        simplicity: float | None = None,
        seed: int | None = None,
        jobs: int | None = None,
    ) -> Model:
        """What `rulec rules` writes: a tree's exact rules or, with data, pruned ones or a list that imitates a vote."""
        given = {name: value for name, value in locals().items() if name not in ("self", "data", "dnf")}
        from rulec.pipeline.conversion import rules_from

        return Model(rules_from(self._ir, None if data is None else _opened(data), dnf, given))

    def save(self, path: FilePath) -> None:
        with replacing(path) as stream:
            write_model(stream, self._ir)

    def _rule_list(self) -> RuleList:
        if not isinstance(self._ir, RuleList):
            raise RulecError(f"A {self.kind} model has no rules to count. Use describe(), or to_rules() first.")
        return self._ir

    def _answer(self, data: Data) -> Decided | Voted:
        from rulec.data.scoring import read_inputs
        from rulec.engine.answers import answer

        return answer(self._ir, read_inputs(_opened(data), self._ir.used_inputs, self._ir.header.missing), core_count())

    def _repr_html_(self) -> str:
        from rulec.report.rule_table import notebook_html

        return notebook_html(self._ir)

    def __str__(self) -> str:
        return model_text(self._ir)

    def __repr__(self) -> str:
        if isinstance(self._ir, RuleList):
            taught = "" if self.agreement is None else f", {self.agreement:.1%} agreement with its teacher"
            return f"<rulec.Model: {self.rule_count} rules, {self.condition_count} conditions{taught}>"
        return f"<rulec.Model: {self.kind} on {len(self.inputs)} inputs>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._ir == other._ir

    def __hash__(self) -> int:
        return hash(self._ir)


def read(
    path: FilePath,
    *,
    separator: str | None = None,
    encoding: str | None = None,
    header: bool = True,
    sheet: str | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
) -> Source:
    """Open a file whose look is not enough to read it. The result goes wherever data is taken."""
    from rulec.data.opening import open_source
    from rulec.data.options import ReadOptions

    options = ReadOptions(
        separator=separator, encoding=encoding, header=header, sheet=sheet, date_format=date_format, decimal=decimal
    )
    return open_source(path, options)


def learn(
    data: Data,
    target: str | None = None,
    model: str = "rules",
    task: str | None = None,
    seed: int = 0,
    *,
    jobs: int | None = None,
    ignore: Sequence[str] = (),
    types: Mapping[str, str] | None = None,
    missing_values: Sequence[str] = (),
    method: str | None = None,
    criterion: str | None = None,
    validation: float | Data | None = None,
    estimate: str | None = None,
    max_rules: int | None = None,
    max_conditions: int | None = None,
    simplicity: float | None = None,
    error_costs: Mapping[tuple[Label, Label], float] | None = None,
    class_weight: str | None = None,
    weight: str | None = None,
    splits: str | None = None,
    bins: int | str | None = None,
    missing: str | None = None,
    max_depth: int | None = None,
    min_leaf: int | None = None,
    min_gain: float | None = None,
    prune: str | None = None,
    feature_costs: Mapping[str, float] | None = None,
    cost_exponent: float | None = None,
    trees: int | None = None,
    features_per_split: int | None = None,
    k: int | None = None,
    scaling: str | None = None,
    distance: str | None = None,
    votes: str | None = None,
    teacher: Any = None,
) -> Model:
    """Learn a model from a path, a frame or a dict of columns. The keywords are the flags of `rulec learn`.

    With a fitted classifier as `teacher`, the rules imitate its answers on the data, which needs no target.
    """
    given = {name: value for name, value in locals().items() if name not in ("data", "teacher")}
    if teacher is not None:
        from rulec.pipeline.distilling import distil

        return Model(*distil(teacher, data, given))
    from rulec.pipeline.advice import advise
    from rulec.pipeline.fitting import Learner
    from rulec.pipeline.lesson import read_lessons

    learner = Learner(*read_lessons(data, given, _opened))
    learned = learner.model(learner.options.threads)
    advise(learned, learner.lesson, learner.options)
    return Model(learned)


def cross_validate(
    data: Data,
    target: str | None = None,
    model: str | Sequence[str] = "rules",
    *,
    folds: int | None = None,
    loo: bool = False,
    time: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """What `rulec cv --json` reports, for one model or several on the same folds. `options` are those of `learn`."""
    from rulec.evaluate import crossing

    models = [model] if isinstance(model, str) else model
    return crossing.cross_validate(_opened(data), models, {"target": target, **options}, folds, loo, time)


def tune(
    data: Data,
    target: str | None = None,
    model: str | Sequence[str] | None = None,
    *,
    grid: Mapping[str, Sequence[Any]] | None = None,
    folds: int = 5,
    test_share: float = 0.2,
    time: str | None = None,
    **options: Any,
) -> tuple[Model, dict[str, Any]]:
    """The best model, and what `rulec tune --json` reports. `grid` and `options` take the keywords of `learn`."""
    from rulec.evaluate import tuning

    models = [model] if isinstance(model, str) else model
    winner, report = tuning.tune(_opened(data), models, grid, {"target": target, **options}, folds, test_share, time)
    return Model(winner), report


def load(path: FilePath) -> Model:
    """Read a rule file or a model.json."""
    return Model(read_model(path))


def from_sklearn(estimator: Any, data: Data | None = None, *, target: str = "target") -> Model:
    """A fitted decision tree, random forest or extra trees of scikit-learn, with the same predictions.

    `data`, a table like the one that it was fitted on, tells which columns are booleans and names any unnamed ones.
    """
    from rulec.pipeline.importing import imported

    return Model(imported(estimator, None if data is None else _opened(data), target))


def _opened(data: Data) -> Source:
    from rulec.data.opening import open_source

    return open_source(data)
