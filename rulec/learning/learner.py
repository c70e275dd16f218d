"""Where learning starts: which rows a model is fitted on, which are kept to score it, and its final facts."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np

from rulec.data.dataset import Dataset
from rulec.data.table import Rows
from rulec.engine.interpreter import decide
from rulec.errors import RulecError
from rulec.ir.models import AnyModel
from rulec.ir.policy import Policy
from rulec.ir.schema import name_key
from rulec.ir.syntax import StatementKey
from rulec.learning import config
from rulec.learning.goal import Goal, choose_goal, is_ranking
from rulec.learning.kept_trends import following_monotone, with_lasting_trends
from rulec.learning.methods import Fit, OutsideTeacher, fit_model, fit_rules
from rulec.learning.options import LearnOptions
from rulec.learning.periods import fleeting_columns, latest_rows
from rulec.learning.plain_types import as_read, as_written, declaring, in_plain_types
from rulec.learning.rules.unknowns import is_guard
from rulec.learning.sampling import stratified_share
from rulec.learning.scorecards.policy import with_counts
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
_UNKNOWN_GUIDE = (
    " The first rule takes blanks and values that learning hardly met, at the highest rate, so that they never help."
)
_VALUE_GUIDE = " Labels go by probability times value: a rule's copy, above it, flags its rows of high enough value."
_TAUGHT_FACTS = (_RANK_FACTS[0], " share: the training rows that the rule decided.")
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
        self._hidden: Collection[str] = ()
        # Some learners prune on validation rows. The others are scored on them, as rows with no part in the model.
        prunes = options.prunes_on_validation
        self._pruning = validation if prunes else None
        self.test = None if prunes else validation
        self.has_test_table = self.test is not None
        self._rows: Rows = slice(None)
        share = None if prunes else options.validation
        if (
            share is None
            and dataset.times is None
            and len(dataset) >= config.Regimes.hold_out_from
            and options.model in ("rules", "scorecard", "tree")
        ):
            share = min(config.HoldOut.test_share, config.HoldOut.max_test_rows / len(dataset))
        if share and self.test is None:
            if dataset.times is None:
                held = stratified_share(dataset.labels, share, np.random.default_rng([options.seed, 1]), dataset.groups)
            else:
                held = latest_rows(dataset.times, share)
            if held.any():
                self.test, self._rows = dataset.take(np.flatnonzero(held)), ~held

    @cached_property
    def goal(self) -> Goal | None:
        """Of the final model, where its method has a choice."""
        return self._goal(self._rows)

    def _goal(self, rows: Rows) -> Goal | None:
        chooses = self.options.learner in ("pooled", "scorecard") and self.dataset.classes
        return choose_goal(in_plain_types(self.dataset), rows, self.options) if chooses else None

    @property
    def offered(self) -> Dataset:
        """With just the columns that a new rule may test."""
        held = [each.column for each in (*self.dataset.monotone, *(self.kept.header.monotone if self.kept else ()))]
        value = self.dataset.value
        ignored = [value] if value and name_key(value) in map(name_key, self.options.ignore) else []
        return self.dataset.without({*self._hidden, *ignored, *following_monotone(self.kept, held)})

    @cached_property
    def fleeting(self) -> dict[str, str]:
        """The columns that the final model is denied since they do not last, each with the cause."""
        return self._fleeting(self._rows)

    def _fleeting(self, rows: Rows) -> dict[str, str]:
        return {} if self.dataset.times is None else fleeting_columns(self.offered.take(rows))

    def lasting(self, rows: Rows) -> Dataset:
        """What is offered, less the columns that do not last across the periods of these rows."""
        return self.offered.without(self.fleeting if rows is self._rows else self._fleeting(rows))

    def final_model(self, jobs: int, rows: Rows | None = None) -> AnyModel:
        """The model to keep: by default, from all rows but those of `test`."""
        model = self.fit(self._rows, jobs, self.goal) if rows is None else self.fit(rows, jobs)
        if not isinstance(model, Policy):
            return model
        return with_counts(model, self.dataset) if model.scorecard else self.with_facts(model)

    def finished(self, model: AnyModel) -> AnyModel:
        """A model of the dataset's columns, as one that reads the user's table."""
        if not isinstance(model, Policy):
            return model.model_copy(update={"header": as_read(model.header, self.dataset)})
        return as_written(model, self.dataset) if model.scorecard else self.in_file(model)

    def in_file(self, learned: Policy) -> Policy:
        """A learned list takes computed columns for inputs. Here it is the main list of a file that computes them."""
        if self.kept:
            learned = with_lasting_trends(learned, self.kept)
        kept, header = self.kept or learned, declaring(learned.header, self.dataset, ranks=learned.ranks is not None)
        inputs = {each.name: each for each in (*kept.header.inputs, *header.inputs)}
        heading: dict[StatementKey, tuple[str, ...]] = {("rulec",): learned.written.comments.get(("rulec",), ())}
        written = replace(kept.written, comments={**kept.written.comments, **heading})
        model = replace(kept, header=header, ranks=learned.ranks, written=written)
        model = model.with_header(inputs=tuple(inputs.values())).with_branches(learned.branches)
        return as_written(model.with_inline(self.dataset.inline), self.dataset)

    def final_rules(self, teacher: OutsideTeacher) -> Policy:
        """The list, from every row, that imitates a teacher's labels."""
        return self.with_facts(
            fit_rules(Fit(self.dataset, slice(None), self.options, self.options.threads, None, teacher))
        )

    def fit(self, rows: Rows, jobs: int, goal: Goal | None = None) -> AnyModel:
        """A model learned from these rows alone, with no facts added. They also choose the goal, unless it is given."""
        return fit_model(
            Fit(self.lasting(rows), rows, self.options, jobs, self._pruning, ranks=is_ranking(goal or self._goal(rows)))
        )

    def with_facts(self, model: Policy) -> Policy:
        """The list with the counts of all rows, and a guide to reading it."""
        dataset = self.dataset
        measured = measured_outcomes(model.outcomes, dataset, decide(model, dataset.table))
        facts = (
            {
                "counts": each.counts if each.counts and dataset.taught is None else None,
                "rows": each.rows,
                "share": share_of(each, model, dataset),
            }
            for each in measured
        )
        model = model.with_outcomes(
            [each.model_copy(update=own) for each, own in zip(model.outcomes, facts, strict=True)]
        )
        weighted = dataset.costs or dataset.weights is not None or self.options.balanced
        guide = [*_READING_GUIDE]
        if model.ranks is not None:
            guide += _RANK_FACTS if dataset.taught is None else _TAUGHT_FACTS
            guide += [_UNKNOWN_GUIDE] if any(map(is_guard, model.rules[:1])) else []
            guide += [] if dataset.value is None else [_VALUE_GUIDE]
        elif dataset.classes:
            guide += [*_CLASS_FACTS, _WEIGHTED_GUIDE] if weighted else _CLASS_FACTS
        else:
            guide += _NUMBER_FACTS
        return model if set(guide) <= set(model.written.comments.get(("rulec",), ())) else model.with_heading(*guide)
