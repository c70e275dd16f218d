"""The steps that turn a lesson into each kind of model."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from rulec.data.table import Rows
from rulec.engine.costs import cost_matrix
from rulec.errors import RulecError
from rulec.ir.models import AnyModel
from rulec.ir.rules import RuleList
from rulec.ir.trees import Tree
from rulec.ir.written import Written
from rulec.pipeline.growing import criterion_of, growth_of, most_cuts, pruned_tree
from rulec.pipeline.lesson import Lesson
from rulec.pipeline.neighbours import fit_knn
from rulec.pipeline.options import LearnOptions
from rulec.rules.classic import classic_rules
from rulec.rules.facts import with_counts
from rulec.rules.pooled import Goal, learn_pooled
from rulec.rules.regression import learn_regression, regression_list
from rulec.rules.wording import rule_list
from rulec.train.binning import Binned, Codes, bin_like, bin_table
from rulec.train.criteria import CRITERIA
from rulec.train.forest import GrownForest, grow_forest
from rulec.train.sample import Sample, stratified_share
from rulec.train.unbinning import tree_model

Progress = Callable[[str], None]
# Given the real rows' bins: the class probabilities, or the number, for each synthetic row of bins.
Teacher = Callable[[Binned, Codes], NDArray[np.float64]]

_PRUNING_SHARE = 1 / 3
_TREES = 100
# A table this large can spare rows to score the finished list or tree on.
_PLENTY, _SPARED_SHARE, _MOST_SPARED = 50_000, 0.05, 20_000
_READING_GUIDE = (
    " Rules are tried from the top. The first that holds decides, and `otherwise` decides the rest.",
    " A test on a missing value never holds, except `is missing`.",
)
_CLASS_FACTS = (
    " accuracy: how often the rule should be right on all rows that meet it. It orders the list.",
    " counts: the true classes of the training rows that the rule decided. Neither changes a decision.",
)
_NUMBER_FACTS = (
    " rmse: the error to expect on the rows that the rule decides. It orders the list.",
    " rows: how many training rows the rule decided. Neither changes a decision.",
)
_WEIGHTED_GUIDE = " Rows are weighted in accuracy, by weight and cost, and not in counts."


class Learner:
    """Learns from a lesson, or from any part of it, by one set of options."""

    def __init__(self, lesson: Lesson, options: LearnOptions, validation: Lesson | None = None) -> None:
        if options.estimate == "pessimistic" and (validation or options.validation):
            raise RulecError("--estimate pessimistic takes the place of --validation. Give only one of them.")
        if lesson.values is not None:
            options.require_fit_for_regression()
        self.lesson, self.options = lesson, options
        # Some learners prune on validation rows. The others are scored on them.
        classic = options.learner == "classic" and options.estimate != "pessimistic"
        self.prunes = classic or options.prune == "reduced-error"
        self._pruning = validation if self.prunes else None
        # Rows with no part in the model, where there are any.
        self.test = None if self.prunes else validation
        self._rows: Rows = slice(None)
        rows = lesson.table.row_count
        share = None if self.prunes else options.validation
        if share is None and rows >= _PLENTY and options.model in ("rules", "tree"):
            share = min(_SPARED_SHARE, _MOST_SPARED / rows)
        if share and self.test is None:
            spared = stratified_share(lesson.labels.codes, share, np.random.default_rng([options.seed, 1]))
            if spared.any():
                self.test, self._rows = lesson.take(np.flatnonzero(spared)), ~spared

    def model(self, jobs: int, progress: Progress = lambda stage: None) -> AnyModel:
        """The model to keep."""
        model = self.fit(self._rows, jobs, progress)
        return self.finished(model) if isinstance(model, RuleList) else model

    def finished(self, model: RuleList, rows: Rows = slice(None)) -> RuleList:
        """The list with the counts of these rows, and a guide to reading it."""
        lesson = self.lesson.take(rows)
        guide: tuple[str, ...] = (*_READING_GUIDE, *_NUMBER_FACTS)
        if lesson.values is None:
            weighted = lesson.costs or lesson.weights is not None or self.options.class_weight
            guide = (*_READING_GUIDE, *_CLASS_FACTS, *([_WEIGHTED_GUIDE] if weighted else []))
        model = with_counts(model, lesson.table, lesson.labels)
        return model.model_copy(update={"written": Written(comments={("rulec",): guide})})

    def fit(self, rows: Rows, jobs: int, progress: Progress = lambda stage: None) -> AnyModel:
        """A model learned from these rows of the lesson alone."""
        if self.options.model == "knn":
            return fit_knn(self.lesson.take(rows), self.options)
        if self.options.model == "rules":
            return self.fit_rules(rows, jobs, progress)
        if self.options.model == "tree":
            return self._fit_tree(rows, jobs, progress)
        return self.grow_forest(rows, jobs, progress).model

    def fit_rules(self, rows: Rows, jobs: int, progress: Progress, teacher: Teacher | None = None) -> RuleList:
        """A teacher answers for the synthetic rows of the pooled method."""
        options, header = self.options, self.lesson.header
        sample, rng = self._binned(rows, jobs, progress), np.random.default_rng(options.seed)
        features, regression = sample.binned.features, sample.values is not None
        if not regression and (not features or len(np.unique(sample.labels[sample.weights > 0])) < 2):
            return rule_list([], sample.best_constant(), (), header)
        if options.method == "classic":
            progress("Growing a tree and pruning its rules")
            growing, validation = self._hold_out(sample, rng)
            tree = pruned_tree(self.lesson, options, growing, validation, jobs)
            if regression:
                return regression_list(tree, _together(growing, validation), header)
            return rule_list(*classic_rules(tree, growing, validation), features, header)

        goal = Goal(options.simplicity or 1.0, options.max_rules, options.max_conditions)
        oracle = partial(teacher, sample.binned) if teacher else None
        if regression:
            return learn_regression(sample, header, goal, rng, jobs, progress, oracle)
        rules, default = learn_pooled(sample, goal, CRITERIA[criterion_of(options)], rng, jobs, progress, oracle)
        return rule_list(rules, default, features, header)

    def grow_forest(self, rows: Rows, jobs: int, progress: Progress) -> GrownForest:
        options, sample = self.options, self._binned(rows, jobs, progress)
        shape = growth_of(options, sample), options.trees or _TREES, np.random.default_rng(options.seed)
        return grow_forest(
            sample, self.lesson.header, "bagging" if options.model == "bagging" else "forest", *shape, jobs, progress
        )

    def _fit_tree(self, rows: Rows, jobs: int, progress: Progress) -> Tree:
        lesson, options = self.lesson, self.options
        growing, validation = self._hold_out(self._binned(rows, jobs, progress), np.random.default_rng(options.seed))
        progress("Growing a tree")
        tree = pruned_tree(lesson, options, growing, validation, jobs)
        criterion = criterion_of(options) if lesson.values is None else "squared-error"
        return tree_model(tree, growing, _together(growing, validation), lesson.header, criterion, lesson.feature_costs)

    def _binned(self, rows: Rows, jobs: int, progress: Progress) -> Sample:
        progress("Sorting values into bins")
        table = self.lesson.table
        binned = bin_table(table, rows, jobs, most_cuts(self.options, table.row_count))
        return sample_of(self.lesson, binned, self.options.class_weight == "balanced", rows)

    def _hold_out(self, sample: Sample, rng: np.random.Generator) -> tuple[Sample, Sample | None]:
        if not self.prunes:
            return sample, None
        if self._pruning:
            binned = bin_like(sample.binned.features, self._pruning.table)
            return sample, sample_of(self._pruning, binned, self.options.class_weight == "balanced")
        held = stratified_share(sample.labels, self.options.validation or _PRUNING_SHARE, rng)
        return (sample.take(~held), sample.take(held)) if held.any() else (sample, None)


def sample_of(lesson: Lesson, binned: Binned, balanced: bool = False, rows: Rows = slice(None)) -> Sample:
    labels, weights = lesson.labels.codes[rows], lesson.row_weights(balanced, rows)
    if lesson.values is not None:
        return Sample(binned, labels, weights / (weights.mean() or 1), np.eye(1), lesson.values[rows])
    costs = cost_matrix(lesson.costs, lesson.labels.classes)
    worst = costs.max(axis=1, keepdims=True)
    # With one class no error has a price, and the rows still count.
    weights = weights * worst[labels, 0] if worst.any() else weights
    return Sample(binned, labels, weights / (weights.mean() or 1), 1 - costs / np.where(worst > 0, worst, 1))


def _together(growing: Sample, validation: Sample | None) -> Sample:
    return growing if validation is None else growing.followed_by(validation)
