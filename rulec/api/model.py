"""`Model`, the public face of every kind of model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rulec.api.sources import opened_for, opened_if_given, table_for
from rulec.declarations import documents
from rulec.errors import RulecError
from rulec.files import FilePath, replacing
from rulec.ir.outputs import reason_columns
from rulec.ir.policy import Policy
from rulec.ir.schema import Label
from rulec.learning.options import LearnOptions
from rulec.lowering import lower
from rulec.storage import model_pieces, model_text, require_uses_beside
from rulec.workers import core_count

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from rulec.backends.python.row_function import Decider
    from rulec.data.opening import Data
    from rulec.engine.predictions import Decided, Voted
    from rulec.engine.steps import Computed
    from rulec.ir.models import AnyModel
    from rulec.results import AlertEffect, Check, Description, Diff, Drift, Evaluation, Fidelity, TestRun


class Model:
    """A model of any kind, from `learn`, `tune`, `load` or the like. `str(model)` is the text of its file."""

    def __init__(self, model: AnyModel, *, text: str | None = None, fidelity: Fidelity | None = None) -> None:
        # `text` is the rule file that it was read from, to which `check` points.
        self._ir, self._text, self._fidelity = model, text, fidelity
        # The rule file whose version it keeps.
        self._like = text
        self._effect: AlertEffect | None = None

    @property
    def kind(self) -> str:
        """rules, tree, bagging, forest, boosted or knn."""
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
    def outputs(self) -> tuple[str, ...]:
        """The names of what `decide` gives. A model with one output calls it by its target, or else `prediction`."""
        if isinstance(self._ir, Policy):
            return self._ir.outputs
        return (self._ir.header.output_name,)

    @property
    def agreement(self) -> float | None:
        """For rules just learned from a teacher: the share of held-out rows on which they give its answer."""
        return self._fidelity["agreement"] if self._fidelity else None

    @property
    def fidelity(self) -> Fidelity | None:
        """For a model just learned from a teacher: what `rulec learn --teacher --json` reports as `fidelity`."""
        return None if self._fidelity is None else self._fidelity.copy()

    @property
    def effect(self) -> AlertEffect | None:
        """For rules just refitted to an alert rate: their alerts on held-out rows, before and after."""
        return deepcopy(self._effect)

    @property
    def fingerprint(self) -> str:
        """A digest of all but comments and layout. Exports and reports carry it, to show which model they are of."""
        return self._ir.fingerprint

    @property
    def rule_count(self) -> int:
        """The number of rules in a rule file, besides `otherwise`."""
        return self._rules("count").rule_count

    @property
    def condition_count(self) -> int:
        """A range counts 2, a list of values 1 and `is missing` 1."""
        return self._rules("count").size

    def decide(self, row: Mapping[str, Any], *, reasons: int | None = None) -> dict[str, Any]:
        """One row's outputs, with None for missing. Raises NoDecision for a faulty row. Safe for threads.

        Args:
            row: A value, as text or typed, for each of `inputs`. None is missing.
            reasons: Add factor_1 to factor_N: the factors of the score that cost the row most points.
        """
        if type(row) is not dict and not hasattr(row, "keys"):
            raise RulecError(f"decide takes one row as a mapping, not a {type(row).__name__}. Use decide_all.")
        return self._decider(row, reasons)

    def decide_all(self, data: Data, *, reasons: int | None = None) -> dict[str, NDArray[Any]]:
        """Each output's column. In a row that gets no decision all are missing, but for the file's `problem`.

        Args:
            data: As for `predict`.
            reasons: As for `decide`.
        """
        from rulec.engine.steps import Computed

        extras, result = reason_columns(lower(self._ir).output, reasons), self._apply(data)
        if not isinstance(result, Computed):
            return {self.outputs[0]: result.labels()}
        outputs = {name: result.output(name, as_lists=True) for name in self.outputs}
        return outputs | {column.name: result.cells(column) for column in extras}

    def test(self, cases: Data | None = None) -> TestRun:
        """What `rulec test --json` reports.

        Args:
            cases: More tests: a table with a column for each input, and for each output to expect.
        """
        from rulec.evaluate.examples import run_examples

        return run_examples(self._rules("test"), opened_if_given(cases))

    def predict(self, data: Data) -> NDArray[Any]:
        """Each row's label. It is None, or NaN among floats, where the row gets no decision.

        Args:
            data: A path, a frame, an array, a dict of columns or a list of dicts.
        """
        return self._apply(data).labels()

    def predict_proba(self, data: Data) -> NDArray[np.float64]:
        """A row for each row of the data, and a column for each of `classes`.

        Args:
            data: As for `predict`.
        """
        return self._apply(data).probabilities()

    def explain(self, data: Data, *, why_not: bool = False) -> dict[str, NDArray[np.object_]]:
        """The columns that `rulec predict --explain` adds.

        Args:
            data: As for `predict`.
            why_not: Also give the condition on which each earlier rule failed.
        """
        from rulec.evaluate.explain import explanation

        return explanation(lower(self._ir), table_for(self._ir, data), why_not=why_not, jobs=core_count())

    def evaluate(
        self,
        data: Data,
        *,
        target: str | None = None,
        weight: str | None = None,
        by: str | None = None,
        positive: Label | None = None,
        value: str | None = None,
        error_costs: Mapping[tuple[Label, Label], float] | None = None,
    ) -> Evaluation:
        """What `rulec eval --json` reports.

        Args:
            data: A table with the true answers.
            target: Their column. Default: the model's target.
            weight: The column that says how much each row counts in the cost, or in a regression's errors.
            by: A column or an output by whose values to break the scores down. The table then needs no answers.
            positive: Of two classes, the one that counts as flagged. Default: the model's own, or else the rarer.
            value: The column that says how much is at stake on each row. Default: the model's `value`.
            error_costs: As for `learn`, in place of the model's own. With a value, they give the profit.
        """
        from rulec.data.batches import Batches
        from rulec.evaluate.pricing import Pricing
        from rulec.evaluate.scoring import score_model

        batches = Batches(opened_for(self._ir, data))
        return score_model(self._ir, batches, target, weight, by, positive, Pricing(value, error_costs))

    def describe(self) -> Description:
        """What `rulec show --json` reports: the size and, where there are any, importances and the out-of-bag score."""
        from rulec.display.description import describe

        return describe(self._ir)

    def show(self, *, dot: bool = False, max_depth: int | None = None) -> str:
        """What `rulec show` prints.

        Args:
            dot: Draw a tree for Graphviz.
            max_depth: Draw only this many levels of a tree.
        """
        from rulec.display.views import view

        return view(self._ir, dot, max_depth, self._like)

    def check(
        self, data: Data | None = None, *, target: str | None = None, gaps: bool = False, overlaps: bool = False
    ) -> Check:
        """What `rulec check --json` reports. Places are in the text that was loaded, or else in `str(model)`.

        Args:
            data: A table to try the rules on.
            target: Its column of true answers. Default: the model's target, if the table has it.
            gaps: Also show a row that reaches each `otherwise`.
            overlaps: Also show rows on which two rules hold and disagree.
        """
        from rulec.analysis.check import check_rules
        from rulec.analysis.diagnostics import diagnostics_report
        from rulec.dsl.parser import parse_rules
        from rulec.dsl.using import opener_of

        rules, text = self._rules("check"), self._text or str(self)
        rules, source = (
            rules if self._text else parse_rules(text, opener=opener_of(rules)),
            opened_if_given(data, target),
        )
        return diagnostics_report(check_rules(rules, text, source, target, gaps=gaps, overlaps=overlaps), text)

    def diff(self, other: Model, data: Data | None = None, *, target: str | None = None) -> Diff:
        """What `rulec diff --json` reports, with this model as the old one.

        Args:
            other: The new model.
            data: A table on which to count the rows that change.
            target: As for `check`.
        """
        from rulec.evaluate.diff import diff_rules

        if not isinstance(other, Model):
            raise RulecError(f"diff compares two models, not a model and a {type(other).__name__}. Use rulec.load.")
        old, new = self._rules("compare"), other._rules("compare")
        return diff_rules(old, new, opened_if_given(data, target), target)

    def drift(
        self, data: Data, *, reference: Data | None = None, threshold: float = 0.05, target: str | None = None
    ) -> Drift:
        """What `rulec drift --json` reports.

        Args:
            data: The new table. It needs no true answers.
            reference: The table to compare it with. Default: the counts in the rules.
            threshold: The largest change in a share that raises no alarm.
            target: As for `check`.
        """
        from rulec.evaluate.drift import measure_drift

        rules, tables = self._rules("watch"), (opened_for(self._ir, data), opened_if_given(reference))
        return measure_drift(rules, *tables, target, threshold)

    def refit(
        self,
        data: Data,
        *,
        prune: bool = False,
        sort: bool = False,
        extend: bool = False,
        ignore: Sequence[str] = (),
        target: str | None = None,
        weight: str | None = None,
        alert_rate: float | None = None,
        value: str | None = None,
        positive: Label | None = None,
        protected: Sequence[str] = (),
    ) -> Model:
        """What `rulec refit` writes: the list with fresh facts. Rules change only on request, and `keep` rules never.

        Args:
            data: A table with the true answers.
            prune: Drop the conditions and rules that do not help on it.
            sort: Put the most accurate rules first.
            extend: Learn more rules for the rows left to `otherwise`.
            ignore: Columns to keep out of new rules and conditions.
            target: As for `evaluate`.
            weight: The column that says how much each row counts.
            alert_rate: Tune the rules to flag at most this share of the rows. The new model has the `effect`.
            value: With it, the column whose sum is to be caught. Default: the file's `value`.
            positive: With it, the class that counts as flagged. Default: the file's own, or else the rarer.
            protected: With it, columns whose tests must not be added or moved.
        """
        from rulec.evaluate.alert_refit import refitted

        given = {"target": target, "weight": weight, "ignore": ignore, "protected": protected}
        tuning = {"alert_rate": alert_rate, "value": value, "positive": positive}
        steps = {"prune": prune, "sort": sort, "extend": extend}
        rules, summary = refitted(self._rules("refit"), opened_for(self._ir, data), given | tuning, steps)
        new = Model(rules)
        new._like, new._effect = self._like, summary.get("effect")
        return new

    def report(
        self,
        data: Data,
        *,
        target: str | None = None,
        name: str | None = None,
        by: str | None = None,
        positive: Label | None = None,
        reference: Data | None = None,
        time: str | None = None,
        against: Model | None = None,
        against_name: str = "the other model",
        value: str | None = None,
        error_costs: Mapping[tuple[Label, Label], float] | None = None,
    ) -> str:
        """The HTML that `rulec report` writes.

        Args:
            data: A table with the true answers.
            target: As for `evaluate`.
            name: What the page calls the model.
            by: As for `evaluate`.
            positive: As for `evaluate`.
            reference: An earlier table, to measure stability against. Default: the counts in a scorecard.
            time: A column by whose periods to break the ranking and the stability down.
            against: The champion, which this model would replace.
            against_name: What the page calls it.
            value: As for `evaluate`.
            error_costs: As for `evaluate`.
        """
        from rulec.evaluate.pricing import Pricing
        from rulec.report.page import report_page

        _check_against(against)
        source, earlier = opened_for(self._ir, data), opened_if_given(reference)
        champion = None if against is None else (against_name, against._ir)
        return report_page(
            self._ir,
            source,
            target,
            name,
            positive=positive,
            by=by,
            reference=earlier,
            time=time,
            against=champion,
            pricing=Pricing(value, error_costs),
        )

    def review(
        self,
        data: Data | None = None,
        against: Model | None = None,
        *,
        target: str | None = None,
        name: str | None = None,
        against_name: str = "the earlier version",
    ) -> str:
        """The HTML that `rulec review` writes.

        Args:
            data: A table whose rows to count, for each rule. None of them goes into the page.
            against: The earlier version, since which to mark changes.
            target: As for `check`.
            name: What the page calls the model.
            against_name: What it calls the earlier version.
        """
        from rulec.review.page import review_page

        _check_against(against)
        source = opened_if_given(data, target) if data is None else opened_for(self._ir, data)
        old = None if against is None else against._rules("compare")
        return review_page(self._ir, source, old, target=target, name=name, against_name=against_name)

    @documents(LearnOptions)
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
        """What `rulec rules` writes: a tree's exact rules or, with data, pruned ones or a list that imitates a vote.

        Args:
            data: Rows on which to prune a tree's rules, or to imitate a forest or neighbours.
            dnf: Join a tree's exact rules into one formula for each class.
        """
        given = {name: value for name, value in locals().items() if name in LearnOptions.model_fields}
        from rulec.learning.distillation.from_model import rules_from

        return Model(rules_from(self._ir, opened_if_given(data), dnf, given))

    def save(self, path: FilePath) -> None:
        """Write a rule file or a model.json, replacing any old file atomically.

        Args:
            path: Its name, which need not end in .dsl or .json.
        """
        require_uses_beside(self._ir, path)
        with replacing(path) as stream:
            stream.writelines(model_pieces(self._ir, like=self._like))

    def _rules(self, verb: str) -> Policy:
        if not isinstance(self._ir, Policy):
            raise RulecError(f"A {self.kind} model has no rules to {verb}. Use describe(), or to_rules() first.")
        return self._ir

    @cached_property
    def _decider(self) -> Decider:
        from rulec.backends.python.row_function import decider_of

        if isinstance(self._ir, Policy):
            return decider_of(self._ir)
        from rulec.api.deciding import fitted_decider

        return fitted_decider(lower(self._ir))

    def __getstate__(self) -> dict[str, Any]:
        # Compiled code cannot be pickled, and is made again on first use.
        return {name: value for name, value in vars(self).items() if name != "_decider"}

    def _apply(self, data: Data) -> Decided | Voted | Computed:
        from rulec.engine.interpreter import run_program

        return run_program(lower(self._ir), table_for(self._ir, data), core_count())

    def _repr_html_(self) -> str:
        from rulec.report.rule_table import notebook_html

        return notebook_html(self._ir)

    def __str__(self) -> str:
        return model_text(self._ir, self._like)

    def __repr__(self) -> str:
        if isinstance(self._ir, Policy):
            taught = "" if self.agreement is None else f", {self.agreement:.1%} agreement with its teacher"
            return f"<rulec.Model: {self.rule_count} rules, {self.condition_count} conditions{taught}>"
        return f"<rulec.Model: {self.kind} on {len(self.inputs)} inputs>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._ir == other._ir

    def __hash__(self) -> int:
        return hash(self._ir)


def _check_against(against: object) -> None:
    if not isinstance(against, Model | None):
        raise RulecError(f"against takes a model, not a {type(against).__name__}. Use rulec.load.")
