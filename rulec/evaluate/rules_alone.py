"""What each rule of a file's main list and of its `collect`s does when taken alone, added up a batch at a time."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from rulec.data.dataset import Dataset
from rulec.data.table import Table
from rulec.dsl.printer import format_results
from rulec.engine.first_match import meets
from rulec.engine.matrix import row_blocks
from rulec.evaluate.alerts import alert_lists, rules_of
from rulec.ir.formulas import Constant
from rulec.ir.models import AnyModel
from rulec.ir.policy import Policy
from rulec.ir.rules import Branch
from rulec.ir.schema import Label
from rulec.ir.steps import Collect
from rulec.metrics.rule_records import AloneRecords

# Of rules by rows, at a time.
_BLOCK_CELLS = 2**23


class RulesAlone:
    def __init__(self, model: AnyModel, classes: Sequence[Label], is_only_alerts: bool) -> None:
        self._classes, self._is_valued = classes, False
        self._listed: _Rules | None = None
        # Each with its key in the report.
        self._collected: list[tuple[str, _Rules]] = []
        if not isinstance(model, Policy):
            return
        if (decision := model.main_list) and len(decision.branches) > 1:
            at = decision.names.index(model.main or "")
            rules = {each.name: each for each in decision.branches[:-1]}
            self._listed = _Rules(rules, [each.results[at] for each in decision.branches], classes)
        # A row is in the queue by any alert, but each number is a matter of its own.
        numbers = [[step] for step in model.steps if isinstance(step, Collect) and not step.is_list]
        for at, steps in enumerate([alert_lists(model), *numbers]):
            if rules := {name: rule for name, (_, rule) in rules_of(model, steps).items()}:
                key = "rules" if is_only_alerts and not at else "collected"
                self._collected.append((key, _Rules(rules, [*[True] * len(rules), False], classes)))

    def add(self, table: Table, dataset: Dataset) -> None:
        """The table has all that the file computes."""
        self._is_valued = dataset.values is not None
        for each in filter(None, (self._listed, *(rules for _, rules in self._collected))):
            each.add(table, dataset)

    def report(self, decided: Sequence[Mapping[str, Any]], positive: int | None) -> dict[str, Any]:
        """`decided` is the record of each rule of the main list on the rows that it decides."""
        report: dict[str, Any] = {}
        valued = positive if self._is_valued else None
        if listed := self._listed:
            outcomes = (rule.outcome for rule in listed.rules.values())
            right = [self._classes.index(each.label) if each and self._classes else None for each in outcomes]
            rules = ({**own, **listed.record(at, right[at], valued)} for at, own in enumerate(decided[:-1]))
            report["rules"] = [*rules, decided[-1]]
        for key, collected in self._collected:
            report.setdefault(key, []).extend(collected.as_collected(positive, valued))
        return report


class _Rules:
    def __init__(self, rules: Mapping[str, Branch], answers: Sequence[Hashable], classes: Sequence[Label]) -> None:
        self.rules, self._names, self._records = rules, list(rules), AloneRecords(answers, max(len(classes), 1))

    def add(self, table: Table, dataset: Dataset) -> None:
        labels, stakes = dataset.labels, np.zeros(len(dataset)) if dataset.values is None else dataset.stakes
        for rows in row_blocks(table.row_count, _BLOCK_CELLS // len(self.rules) + 1, 1):
            block = table.take(rows)
            met = np.array([meets(rule.precondition, block) for rule in self.rules.values()])
            self._records.add(met, labels[rows], stakes[rows])

    def record(self, at: int, right: int | None, valued: int | None) -> dict[str, Any]:
        """`right` is the class that the rule is right about, and `valued` the one that puts a value at stake."""
        alone, only, shared = self._records.alone[at], self._records.only[at], self._records.shared
        record: dict[str, Any] = {"alone": int(alone.sum()), "only": int(only.sum())}
        if right is not None:
            record["precision"] = float(alone[right] / alone.sum()) if alone.any() else None
            record["only_caught"] = int(only[right])
        if right is not None and right == valued:
            record["only_value"] = float(self._records.only_value[at, right])
        if shared is not None:
            others = np.argsort(-shared[at], kind="stable")[: np.count_nonzero(shared[at])].tolist()
            record["overlaps"] = [{"name": self._names[n], "rows": int(shared[at, n])} for n in others if n != at]
        return record

    def as_collected(self, positive: int | None, valued: int | None) -> Iterator[dict[str, Any]]:
        for at, (name, rule) in enumerate(self.rules.items()):
            own, alone = self.record(at, positive, valued), self._records.alone[at]
            errors = {} if positive is None else {"errors": int(alone[1 - positive])}
            yield {"name": name, "label": _given_by(rule), "hits": own["alone"]} | errors | own


def _given_by(rule: Branch) -> str:
    match rule.results:
        case [Constant(value=str(text))]:
            return text
    return format_results(rule)
