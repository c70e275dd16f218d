"""Learns rules for the rows that some fixed rules leave to `otherwise`."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.analysis.truth import read_truth
from rulec.data.scoring import read_inputs
from rulec.data.source import Source
from rulec.data.table import Rows, Table
from rulec.engine.rules import decide
from rulec.errors import RulecError
from rulec.ir.rules import RuleList
from rulec.ir.schema import ColumnType, Input, Target, type_of
from rulec.pipeline.fitting import Learner, Progress
from rulec.pipeline.lesson import Lesson, read_for, read_lesson
from rulec.pipeline.options import LearnOptions
from rulec.pipeline.refit_evidence import Evidence
from rulec.pipeline.refit_facts import with_facts


def learner_around(
    policy: RuleList, data: Any, given: Mapping[str, Any], opened: Callable[[Any], Source]
) -> "LearnerAround":
    """For `learn --keep`: all of the policy's rules become `keep` rules, and its `otherwise` is learned anew.

    The other arguments are those of `read_lessons`.
    """
    held_out = None if isinstance(given.get("validation"), int | float) else given.get("validation")
    options = LearnOptions.checked(**(given if held_out is None else {**given, "validation": None}))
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
    markers = tuple(dict.fromkeys((*header.missing, *(each.strip(" ") for each in options.missing_values))))
    header = header.model_copy(update={"missing": markers})
    truth = read_truth(header, policy.classes, source, options.target)
    if len(truth.rows) < source.row_count:
        source = source.take(truth.rows)
    task = header.target.task if header.target else "classification"
    if options.task not in (None, task):
        raise RulecError(f"The rules after --keep are for {task}, and --task says {options.task}.")
    header = header.model_copy(update={"target": Target(name=truth.target, task=task, classes=truth.classes)})
    rules = tuple(rule.model_copy(update={"keep": True}) for rule in policy.rules)
    fixed = policy.model_copy(update={"header": header, "rules": rules})
    evidence = Evidence(read_inputs(source, fixed.used_inputs, markers), truth, header.costs, None)
    return LearnerAround(fixed, source, evidence, options, None if held_out is None else opened(held_out))


class LearnerAround(Learner):
    """Each list that it learns starts with the fixed rules."""

    def __init__(
        self,
        fixed: RuleList,
        source: Source,
        evidence: Evidence,
        options: LearnOptions,
        validation: Source | None = None,
        taken: Collection[str] = (),
    ) -> None:
        """The source has just the rows of the evidence, whose table has the columns of the fixed rules.

        No new rule gets a name in `taken`.
        """
        self._taken = {*fixed.names, *taken}
        header, truth = fixed.header, evidence.truth
        names = {source.find(name): name for name in evidence.table.columns}
        self._hidden = {names[name] for name in map(source.find, (*options.ignore, truth.target)) if name in names}
        types: dict[str, ColumnType] = {each.name: each.type for each in header.inputs if each.name in source.columns}
        if isinstance(fixed.otherwise.label, str | bool):
            types[truth.target] = type_of(fixed.otherwise.label)
        reading = {
            "target": truth.target,
            "task": "regression" if header.is_regression else "classification",
            # These have been read, as the fixed rules read them.
            "ignore": (*options.ignore, *(name for name in names if name != truth.target)),
            "types": {name: each for name, each in (options.types | types).items() if name not in names},
            "missing_values": header.missing,
        }
        lesson = read_lesson(source, options.model_copy(update=reading))
        table = Table({**evidence.table.columns, **lesson.table.columns}, source.row_count)
        costs = tuple({(cost.actual, cost.predicted): cost for cost in (*header.costs, *lesson.costs)}.values())
        lesson = replace(lesson, table=table, labels=truth.labels or lesson.labels, costs=costs)
        inputs = tuple(Input(name=name, type=column.type) for name, column in table.columns.items())
        typed = lesson.header.model_copy(update={"inputs": inputs})
        held_out = None if validation is None else read_for(typed, validation, options.weight)
        super().__init__(lesson, options, held_out)
        self._fixed = fixed.model_copy(update={"header": header.model_copy(update={"costs": costs})})
        self._left = self._left_of(lesson)
        self._pruning_left = held_out.take(self._left_of(held_out)) if held_out and self.prunes else None
        self.evidence = Evidence(table, truth, costs, lesson.weights)

    def finished(self, model: RuleList, rows: Rows = slice(None)) -> RuleList:
        model, written = super().finished(model, rows), self._fixed.written
        guide, own = (each.comments.get(("rulec",), ()) for each in (model.written, written))
        comments = {**written.comments, ("rulec",): own if set(guide) <= set(own) else (*own, *guide)}
        measured, held = with_facts(model, self.evidence), len(self._fixed.rules)
        rules = (*measured.rules[:held], *model.rules[held:])
        return model.model_copy(update={"rules": rules, "written": replace(written, comments=comments)})

    def fit(self, rows: Rows, jobs: int, progress: Progress = lambda stage: None) -> RuleList:
        left = np.arange(len(self._left))[rows]
        left = left[self._left[left]]
        if not len(left):
            return self._fixed
        columns = {name: column for name, column in self.lesson.table.columns.items() if name not in self._hidden}
        lesson = replace(self.lesson, table=replace(self.lesson.table, columns=columns))
        pruning = self._pruning_left if self._pruning_left and self._pruning_left.table.row_count else None
        return _joined(self._fixed, Learner(lesson, self.options, pruning).fit_rules(left, jobs, progress), self._taken)

    def _left_of(self, lesson: Lesson) -> NDArray[np.bool_]:
        left: NDArray[np.bool_] = decide(self._fixed, lesson.table) == len(self._fixed.rules)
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
