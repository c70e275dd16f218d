"""Where learning starts: which rows a model is fitted on, which are kept to score it, and its final facts."""

from functools import cached_property

import numpy as np

from rulec.data.dataset import Dataset
from rulec.data.table import Rows
from rulec.errors import RulecError
from rulec.inference import decide
from rulec.ir.formulas import names_in
from rulec.ir.models import AnyModel
from rulec.ir.policy import Policy
from rulec.ir.rules import RuleList
from rulec.learning import config
from rulec.learning.goal import Goal, choose_goal
from rulec.learning.methods import Fit, OutsideTeacher, fit_model, fit_rules
from rulec.learning.new_types import in_plain_types, with_markers
from rulec.learning.options import LearnOptions
from rulec.learning.sampling import stratified_share
from rulec.main_list import with_main_list
from rulec.metrics.rule_records import measured_outcomes, share_of

_READING_GUIDE = (
    " Rules are tried from the top. The first that holds decides, and `otherwise` decides the rest.",
    " A test on a missing value never holds, except `is missing`.",
)
_CLASS_FACTS = (
    " accuracy: how often the rule should be right on all rows that meet it. It orders the list.",
    " probability: what to expect on new rows that the rule decides.",
    " counts: the true classes of the training rows that it decided. No fact changes a decision.",
)
_RANK_FACTS = (
    " probability: the rate to expect on the rows that the rule decides. Learning puts the riskiest first.",
    " share and counts: the training rows that the rule decided, and their true classes.",
)
_NUMBER_FACTS = (
    " rmse: the error to expect on the rows that the rule decides.",
    " rows: how many training rows the rule decided. Neither changes a decision.",
)
_WEIGHTED_GUIDE = " Rows are weighted in accuracy, by weight and cost, and not in counts."


class Learner:
    """Learns from a dataset, or from any part of it, by one set of options."""

    def __init__(self, dataset: Dataset, options: LearnOptions, validation: Dataset | None = None) -> None:
        if options.estimate == "pessimistic" and (validation or options.validation):
            raise RulecError("--estimate pessimistic takes the place of --validation. Give only one of them.")
        if not dataset.classes:
            options.require_fit_for_regression()
        self.dataset, self.options = dataset, options
        # The file whose main list is being learned.
        self.kept: Policy | None = None
        # Some learners prune on validation rows. The others are scored on them, as rows with no part in the model.
        prunes = options.prunes_on_validation
        self._pruning = validation if prunes else None
        self.test = None if prunes else validation
        self.has_test_table = self.test is not None
        self._rows: Rows = slice(None)
        share = None if prunes else options.validation
        if share is None and len(dataset) >= config.Regimes.hold_out_from and options.model in ("rules", "tree"):
            share = min(config.HoldOut.test_share, config.HoldOut.max_test_rows / len(dataset))
        if share and self.test is None:
            held = stratified_share(dataset.labels, share, np.random.default_rng([options.seed, 1]), dataset.groups)
            if held.any():
                self.test, self._rows = dataset.take(np.flatnonzero(held)), ~held

    @cached_property
    def goal(self) -> Goal | None:
        """Of the final model, where its method has a choice."""
        return self._goal(self._rows)

    def _goal(self, rows: Rows) -> Goal | None:
        chooses = self.options.learner == "pooled" and self.dataset.classes
        return choose_goal(in_plain_types(self.dataset), rows, self.options) if chooses else None

    def final_model(self, jobs: int, rows: Rows | None = None) -> AnyModel:
        """The model to keep: by default, from all rows but those of `test`."""
        model = self.fit(self._rows, jobs, self.goal) if rows is None else self.fit(rows, jobs)
        return self.with_facts(model) if isinstance(model, RuleList) else model

    def finished(self, model: AnyModel) -> AnyModel:
        """A model of the dataset's columns, as one that reads the user's table."""
        if isinstance(model, Policy):
            return model
        header, inline = model.header, self.dataset.inline
        if isinstance(model, RuleList):
            # A list may test a timestamp's hour, and not the timestamp.
            read = {name for each in inline if each.column in model.used_inputs for name in names_in(each.formula)}
            read -= {each.name for each in header.inputs}
            inputs = (*header.inputs, *(each for each in self.dataset.table.inputs if each.name in read))
            header = header.model_copy(update={"inputs": inputs})
        model = model.model_copy(update={"header": with_markers(header, self.dataset.own_markers)})
        return with_main_list(self.kept, model, inline) if isinstance(model, RuleList) else model

    def final_rules(self, teacher: OutsideTeacher | None = None) -> RuleList:
        """The list to keep, from every row, for callers that do their own scoring. A teacher's answers are labels."""
        ranks = teacher is None and _ranks(self._goal(slice(None)))
        return self.with_facts(
            fit_rules(Fit(self.dataset, slice(None), self.options, self.options.threads, None, teacher, ranks))
        )

    def fit(self, rows: Rows, jobs: int, goal: Goal | None = None) -> AnyModel:
        """A model learned from these rows alone, with no facts added. They also choose the goal, unless it is given."""
        return fit_model(
            Fit(self.dataset, rows, self.options, jobs, self._pruning, ranks=_ranks(goal or self._goal(rows)))
        )

    def with_facts(self, model: RuleList) -> RuleList:
        """The list with the counts of all rows, and a guide to reading it."""
        dataset = self.dataset
        measured = measured_outcomes(model.outcomes, dataset, decide(model, dataset.table))
        facts = (
            {"counts": each.counts or None, "rows": each.rows, "share": share_of(each, model, dataset)}
            for each in measured
        )
        model = model.with_outcomes(
            [each.model_copy(update=own) for each, own in zip(model.outcomes, facts, strict=True)]
        )
        weighted = dataset.costs or dataset.weights is not None or self.options.balanced
        guide = (*_CLASS_FACTS, *[_WEIGHTED_GUIDE] * bool(weighted)) if dataset.classes else _NUMBER_FACTS
        guide = (*_READING_GUIDE, *(guide if model.ranks is None else _RANK_FACTS))
        return model if set(guide) <= set(model.written.comments.get(("rulec",), ())) else model.with_heading(*guide)


def _ranks(goal: Goal | None) -> bool:
    return goal is not None and goal.name == "rank"
