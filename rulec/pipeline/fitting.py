"""The steps that turn a lesson into a rule list."""

from collections.abc import Callable

import numpy as np

from rulec.data.table import Rows
from rulec.engine.costs import cost_matrix
from rulec.errors import RulecError
from rulec.ir.rules import RuleList
from rulec.ir.written import Written
from rulec.pipeline.lesson import Lesson
from rulec.pipeline.options import LearnOptions
from rulec.rules.classic import learn_classic
from rulec.rules.facts import with_counts
from rulec.rules.pooled import Goal, learn_pooled
from rulec.rules.wording import rule_list
from rulec.train.binning import Binned, bin_like, bin_table
from rulec.train.criteria import CRITERIA
from rulec.train.sample import Sample, stratified_share

Progress = Callable[[str], None]

_CLASSIC_VALIDATION = 1 / 3
# A table this large can spare rows to score the finished list on.
_PLENTY, _SPARED_SHARE, _MOST_SPARED = 50_000, 0.05, 20_000
_READING_GUIDE = (
    " Rules are tried from the top. The first that holds decides, and `otherwise` decides the rest.",
    " A test on a missing value never holds, except `is missing`.",
    " accuracy: how often the rule should be right on all rows that meet it. It orders the list.",
    " counts: the true classes of the training rows that the rule decided. Neither changes a decision.",
)
_WEIGHTED_GUIDE = " Rows are weighted in accuracy, by weight and cost, and not in counts."


class Learner:
    """Learns from a lesson, or from any part of it, by one set of options."""

    def __init__(self, lesson: Lesson, options: LearnOptions, validation: Lesson | None = None) -> None:
        if options.estimate == "pessimistic" and (validation or options.validation):
            raise RulecError("--estimate pessimistic takes the place of --validation. Give only one of them.")
        self.lesson, self.options = lesson, options
        pooled = options.method == "pooled"
        # The classic method prunes on validation rows. The pooled one prunes out of bag, and is scored on them.
        self._pruning = None if pooled else validation
        # Rows with no part in the model, where there are any.
        self.test = validation if pooled else None
        self._rows: Rows = slice(None)
        rows = lesson.table.row_count
        share = options.validation if pooled else None
        if share is None and rows >= _PLENTY:
            share = min(_SPARED_SHARE, _MOST_SPARED / rows)
        if share and self.test is None:
            spared = stratified_share(lesson.labels.codes, share, np.random.default_rng([options.seed, 1]))
            if spared.any():
                self.test, self._rows = lesson.take(np.flatnonzero(spared)), ~spared

    def model(self, jobs: int, progress: Progress = lambda stage: None) -> RuleList:
        """The list to keep, with its counts and a guide to reading it."""
        lesson = self.lesson
        model = with_counts(self.fit(self._rows, jobs, progress), lesson.table, lesson.labels)
        weighted = lesson.costs or lesson.weights is not None or self.options.class_weight
        guide = (*_READING_GUIDE, _WEIGHTED_GUIDE) if weighted else _READING_GUIDE
        return model.model_copy(update={"written": Written(comments={("rulec",): guide})})

    def fit(self, rows: Rows, jobs: int, progress: Progress = lambda stage: None) -> RuleList:
        """A list learned from these rows of the lesson alone."""
        options = self.options
        progress("Sorting values into bins")
        binned = bin_table(self.lesson.table, rows, jobs)
        sample = self._sample(self.lesson, binned, rows)
        rng = np.random.default_rng(options.seed)
        if not binned.features or len(np.unique(sample.labels[sample.weights > 0])) < 2:
            return rule_list([], sample.best_constant(), (), self.lesson.header)
        if options.method == "pooled":
            goal = Goal(options.simplicity or 1.0, options.max_rules, options.max_conditions)
            rules, default = learn_pooled(sample, goal, CRITERIA[options.criterion or "gain"], rng, jobs, progress)
        else:
            progress("Growing a tree and pruning its rules")
            criterion = CRITERIA[options.criterion or "gain-ratio"]
            rules, default = learn_classic(*self._hold_out(sample, rng), criterion, jobs)
        return rule_list(rules, default, binned.features, self.lesson.header)

    def _hold_out(self, sample: Sample, rng: np.random.Generator) -> tuple[Sample, Sample | None]:
        if self.options.estimate == "pessimistic":
            return sample, None
        if self._pruning:
            return sample, self._sample(self._pruning, bin_like(sample.binned.features, self._pruning.table))
        held = stratified_share(sample.labels, self.options.validation or _CLASSIC_VALIDATION, rng)
        return (sample.take(~held), sample.take(held)) if held.any() else (sample, None)

    def _sample(self, lesson: Lesson, binned: Binned, rows: Rows = slice(None)) -> Sample:
        costs = cost_matrix(lesson.costs, lesson.labels.classes)
        worst = costs.max(axis=1, keepdims=True)
        labels = lesson.labels.codes[rows]
        weights = lesson.row_weights(self.options.class_weight == "balanced", rows) * worst[labels, 0]
        reward = 1 - costs / np.where(worst > 0, worst, 1)
        return Sample(binned, labels, weights / (weights.mean() or 1), reward)
