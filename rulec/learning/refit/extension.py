"""Learns rules for the rows that some fixed rules leave to `otherwise`."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.data.source import Source
from rulec.data.table import Rows, Table
from rulec.data.target_column import model_target, read_dataset
from rulec.errors import RulecError, quoted
from rulec.inference import decide
from rulec.ir.rules import RuleList
from rulec.ir.schema import ColumnType, Label, Target, type_of
from rulec.learning.goal import Goal
from rulec.learning.learner import Learner
from rulec.learning.methods import Fit, fit_rules
from rulec.learning.naming import unused_rule_names
from rulec.learning.new_types import with_calendar, with_markers
from rulec.learning.options import LearnOptions, flag
from rulec.learning.refit.rule_statistics import RuleStatistics, remeasured
from rulec.learning.training_data import read_like, read_training_data, with_positive


def policy_learner(
    policy: RuleList, data: Any, given: Mapping[str, Any], opened: Callable[[Any], Source]
) -> "PolicyLearner":
    """For `learn --keep`: all of the policy's rules become `keep` rules, and its `otherwise` is learned anew.

    The other arguments are those of `read_for_learning`.
    """
    options, held_out = LearnOptions.with_validation_data(given)
    if options.model != "rules":
        raise RulecError("--keep puts a policy above learned rules, so it needs --model rules.")
    header, source = policy.header, opened(data)
    for name, used in (("max_rules", len(policy.rules)), ("max_total_conditions", policy.size)):
        if most := getattr(options, name):
            if most <= used:
                raise RulecError(f"{flag(name)} counts the kept rules too, so it must be above {used}.")
            options = options.model_copy(update={name: most - used})
    if policy.ranks is not None and options.learner == "pooled" and options.goal is None:
        options = options.model_copy(update={"goal": "rank"})
    stated = {source.find(name): column_type for name, column_type in options.types.items()}
    for column in policy.used_inputs:
        if stated.get(source.find(column.name), column.type) != column.type:
            raise RulecError(f"--type cannot change {quoted(column.name)}, which the kept rules read as {column.type}.")
    markers, own_markers = options.markers_in(source)
    header = header.model_copy(update={"missing": tuple(dict.fromkeys((*header.missing, *markers)))})
    header = with_markers(
        header, {each.name: own_markers.get(source.find(each.name), ()) for each in policy.used_inputs}
    )
    policy = policy.model_copy(update={"header": header})
    answers = model_target(source, header, policy.classes, options.target)
    known, source = read_dataset(source, header, policy.used_inputs, answers)
    task = header.target.task if header.target else "classification"
    if options.task not in (None, task):
        raise RulecError(f"The rules after --keep are for {task}, and --task says {options.task}.")
    header = header.model_copy(update={"target": Target(name=known.target, task=task, classes=known.classes)})
    rules = tuple(rule.model_copy(update={"keep": True}) for rule in policy.rules)
    fixed = policy.model_copy(update={"header": header, "rules": rules})
    validation = None if held_out is None else opened(held_out)
    return PolicyLearner(fixed, source, known, options, validation, new_types=not _states_version_1(policy))


class PolicyLearner(Learner):
    """Each list that it learns starts with the fixed rules."""

    def __init__(
        self,
        fixed: RuleList,
        source: Source,
        known: Dataset,
        options: LearnOptions,
        validation: Source | None = None,
        taken: Collection[str] = (),
        *,
        new_types: bool = False,
    ) -> None:
        """`known` has the same rows as the source, with just the columns that the fixed rules test.

        No new rule gets a name in `taken`.
        """
        self._taken = {*fixed.names, *taken}
        header = fixed.header
        names = {source.find(name): name for name in known.table.columns}
        self._hidden = {names[name] for name in map(source.find, (*options.ignore, known.target)) if name in names}
        types: dict[str, ColumnType] = {each.name: each.type for each in header.inputs if each.name in source.columns}
        if isinstance(fixed.otherwise.label, str | bool):
            types[known.target] = type_of(fixed.otherwise.label)
        reading = {
            "target": known.target,
            "task": "regression" if header.is_regression else "classification",
            # These have been read, as the fixed rules read them.
            "ignore": (*options.ignore, *(name for name in names if name != known.target)),
            "types": {name: each for name, each in (options.types | types).items() if name not in names},
            "missing_values": (*header.missing, *options.markers),
            "positive": None,
        }
        dataset = read_training_data(source, options.model_copy(update=reading), new_types=new_types)
        table = Table({**known.table.columns, **dataset.table.columns}, source.row_count)
        costs = tuple({(cost.actual, cost.predicted): cost for cost in (*header.costs, *dataset.costs)}.values())
        dataset = replace(dataset, table=table, classes=known.classes, y=known.y, costs=costs)
        if new_types:
            more = with_calendar(dataset, [*self._hidden])
            dataset = replace(more, inline=(*dataset.inline, *more.inline))
        ranked = fixed.ranks if len(known.classes) == 2 else None
        dataset = with_positive(dataset, ranked if options.positive is None else options.positive)
        held_out = None if validation is None else read_like(validation, dataset, options.weight)
        super().__init__(dataset, options, held_out)
        self._fixed = fixed.model_copy(update={"header": header.model_copy(update={"costs": costs})})
        self._left = self._left_of(dataset)
        self._pruning_left = (
            held_out.take(self._left_of(held_out)) if held_out and options.prunes_on_validation else None
        )
        self.statistics = RuleStatistics(dataset, fixed)

    def with_facts(self, model: RuleList) -> RuleList:
        model, fixed = super().with_facts(model), len(self._fixed.rules)
        measured = remeasured(model, RuleStatistics(self.dataset, model), model.otherwise.probability is not None)
        return model.with_outcomes([*measured.outcomes[:fixed], *model.outcomes[fixed:]])

    def fit(self, rows: Rows, jobs: int, goal: Goal | None = None) -> RuleList:
        left = np.arange(len(self._left))[rows]
        left = left[self._left[left]]
        if not len(left):
            return self._fixed
        columns = {name: column for name, column in self.dataset.table.columns.items() if name not in self._hidden}
        dataset = replace(self.dataset, table=replace(self.dataset.table, columns=columns))
        goal = goal or self._goal(rows)
        fit = Fit(
            dataset, left, self._options_for(rows), jobs, self._pruning_left, ranks=bool(goal and goal.name == "rank")
        )
        joined = _joined(self._fixed, fit_rules(fit), self._taken)
        if joined.ranks is None:
            return joined
        # The fixed rules need probabilities too, or they would rank by their labels.
        measured, fixed = (
            remeasured(joined, RuleStatistics(self.dataset.take(rows), joined), True),
            len(self._fixed.rules),
        )
        return joined.with_outcomes([*measured.outcomes[:fixed], *joined.outcomes[fixed:]])

    def _options_for(self, rows: Rows) -> LearnOptions:
        """The rows that the fixed rules flag count towards the alert rate."""
        if not self.options.alert_rate:
            return self.options
        dataset, left = self.dataset.take(rows), self._left[rows]
        labels = dataset.encode([outcome.label for outcome in self._fixed.outcomes])[decide(self._fixed, dataset.table)]
        weights = dataset.row_weights()
        unspent = self.options.alert_rate * weights.sum() - weights[~left & (labels == dataset.positive_class)].sum()
        return self.options.model_copy(update={"alert_rate": float(np.clip(unspent / weights[left].sum(), 1e-9, 1))})

    def _left_of(self, dataset: Dataset) -> NDArray[np.bool_]:
        left: NDArray[np.bool_] = decide(self._fixed, dataset.table) == len(self._fixed.rules)
        return left


def _states_version_1(model: RuleList) -> bool:
    return ("rulec",) in model.written.spans and model.version == 1


def _joined(fixed: RuleList, learned: RuleList, taken: set[str]) -> RuleList:
    names = unused_rule_names(taken)
    if learned.ranks is None and _states_version_1(fixed):
        # The file says that it is of version 1, which has no estimates.
        learned = learned.with_outcomes([each.model_copy(update={"probability": None}) for each in learned.outcomes])
    rules = (*fixed.rules, *(rule.model_copy(update={"name": next(names)}) for rule in learned.rules))

    inputs = {column.name: column for column in fixed.header.inputs}
    for column in learned.header.inputs:
        own = inputs.setdefault(column.name, column)
        if own.values and own.type != "ordered":
            inputs[column.name] = own.model_copy(update={"values": tuple(dict.fromkeys(own.values + column.values))})
    target = fixed.header.target
    if target and target.classes:
        classes = tuple(dict.fromkeys((*target.classes, *_named_classes(learned))))
        target = target.model_copy(update={"classes": classes})
    header = fixed.header.model_copy(update={"inputs": tuple(inputs.values()), "target": target})
    return RuleList(
        header=header,
        rules=rules,
        otherwise=learned.otherwise,
        ranks=fixed.ranks if learned.ranks is None else learned.ranks,
        written=fixed.written,
    )


def _named_classes(model: RuleList) -> Iterator[Label]:
    for outcome in model.outcomes:
        yield from (outcome.label, *(label for label, _ in outcome.probability or ()))
