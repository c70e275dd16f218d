"""Learns rules for the rows that some fixed rules leave to `otherwise`."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.data.source import Source
from rulec.data.table import Rows, Table
from rulec.data.target_column import model_target, read_dataset
from rulec.errors import RulecError
from rulec.inference import decide
from rulec.ir.rules import RuleList
from rulec.ir.schema import ColumnType, Target, type_of
from rulec.learning.learner import Learner
from rulec.learning.methods import Fit, fit_rules
from rulec.learning.options import LearnOptions
from rulec.learning.refit.rule_statistics import RuleStatistics, remeasured
from rulec.learning.training_data import read_training_data, read_validation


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
    if options.max_rules:
        if options.max_rules <= len(policy.rules):
            raise RulecError(f"--max-rules counts the kept rules too, so it must be above {len(policy.rules)}.")
        options = options.model_copy(update={"max_rules": options.max_rules - len(policy.rules)})
    stated = {source.find(name): column_type for name, column_type in options.types.items()}
    for column in policy.used_inputs:
        if stated.get(source.find(column.name), column.type) != column.type:
            raise RulecError(f"--type cannot change {column.name!r}, which the kept rules read as {column.type}.")
    markers = tuple(dict.fromkeys((*header.missing, *options.markers)))
    header = header.model_copy(update={"missing": markers})
    answers = model_target(source, header, policy.classes, options.target)
    known, source = read_dataset(source, header, policy.used_inputs, answers)
    task = header.target.task if header.target else "classification"
    if options.task not in (None, task):
        raise RulecError(f"The rules after --keep are for {task}, and --task says {options.task}.")
    header = header.model_copy(update={"target": Target(name=known.target, task=task, classes=known.classes)})
    rules = tuple(rule.model_copy(update={"keep": True}) for rule in policy.rules)
    fixed = policy.model_copy(update={"header": header, "rules": rules})
    return PolicyLearner(fixed, source, known, options, None if held_out is None else opened(held_out))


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
            "missing_values": header.missing,
        }
        dataset = read_training_data(source, options.model_copy(update=reading))
        table = Table({**known.table.columns, **dataset.table.columns}, source.row_count)
        costs = tuple({(cost.actual, cost.predicted): cost for cost in (*header.costs, *dataset.costs)}.values())
        dataset = replace(dataset, table=table, classes=known.classes, y=known.y, costs=costs)
        held_out = (
            None if validation is None else read_validation(validation, dataset.header, table.inputs, options.weight)
        )
        super().__init__(dataset, options, held_out)
        self._fixed = fixed.model_copy(update={"header": header.model_copy(update={"costs": costs})})
        self._left = self._left_of(dataset)
        self._pruning_left = (
            held_out.take(self._left_of(held_out)) if held_out and options.prunes_on_validation else None
        )
        self.statistics = RuleStatistics(dataset)

    def with_facts(self, model: RuleList) -> RuleList:
        model, fixed = super().with_facts(model), len(self._fixed.rules)
        return model.with_outcomes([*remeasured(model, self.statistics).outcomes[:fixed], *model.outcomes[fixed:]])

    def fit(self, rows: Rows, jobs: int) -> RuleList:
        left = np.arange(len(self._left))[rows]
        left = left[self._left[left]]
        if not len(left):
            return self._fixed
        columns = {name: column for name, column in self.dataset.table.columns.items() if name not in self._hidden}
        dataset = replace(self.dataset, table=replace(self.dataset.table, columns=columns))
        return _joined(self._fixed, fit_rules(Fit(dataset, left, self.options, jobs, self._pruning_left)), self._taken)

    def _left_of(self, dataset: Dataset) -> NDArray[np.bool_]:
        left: NDArray[np.bool_] = decide(self._fixed, dataset.table) == len(self._fixed.rules)
        return left


def _joined(fixed: RuleList, learned: RuleList, taken: set[str]) -> RuleList:
    names = (name for number in count(1) if (name := f"r{number}") not in taken)
    rules = (*fixed.rules, *(rule.model_copy(update={"name": next(names)}) for rule in learned.rules))

    inputs = {column.name: column for column in fixed.header.inputs}
    for column in learned.header.inputs:
        own = inputs.setdefault(column.name, column)
        if own.values:
            inputs[column.name] = own.model_copy(update={"values": tuple(dict.fromkeys(own.values + column.values))})
    target = fixed.header.target
    if target and target.classes:
        classes = tuple(dict.fromkeys((*target.classes, *(outcome.label for outcome in learned.outcomes))))
        target = target.model_copy(update={"classes": classes})
    header = fixed.header.model_copy(update={"inputs": tuple(inputs.values()), "target": target})
    return RuleList(header=header, rules=rules, otherwise=learned.otherwise, written=fixed.written)
