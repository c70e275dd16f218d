"""Scores a saved model on a table that has the true answers, a batch at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from rulec.data.batches import Batches
from rulec.data.dataset import Dataset, rarer_of
from rulec.data.inputs import UnreadableRows, read_weights
from rulec.data.labels import positive_index
from rulec.data.source import Source
from rulec.data.survey import input_reader
from rulec.data.table import Table
from rulec.data.target_column import TargetColumn, has_values, model_target
from rulec.dsl.formatting import format_formula
from rulec.engine.interpreter import run_policy, run_program
from rulec.engine.predictions import Decided
from rulec.engine.steps import Computed
from rulec.errors import RulecError
from rulec.evaluate.alerts import as_one_list, is_judged_by_alerts
from rulec.evaluate.feature_costs import feature_costs
from rulec.evaluate.held_out import Predictions
from rulec.evaluate.pricing import Pricing, read_values
from rulec.evaluate.rules_alone import RulesAlone
from rulec.evaluate.score_record import score_record
from rulec.evaluate.scored_rows import scored_rows
from rulec.evaluate.segments import by_segment, grouping_column
from rulec.ir.models import AnyModel
from rulec.ir.outputs import has_probabilities, main_output
from rulec.ir.policy import Policy
from rulec.ir.program import Lookup
from rulec.ir.schema import DEFAULT_OUTPUT_COLUMN, Label, Schema, Target
from rulec.ir.trees import Tree
from rulec.lowering import lower, lower_policy
from rulec.metrics.losses import rmse, row_losses
from rulec.metrics.ranking import RankScores
from rulec.metrics.rule_records import RuleRecords
from rulec.metrics.scores import RunningSum, new_scores
from rulec.results import Evaluation
from rulec.workers import core_count


def score_model(
    model: AnyModel,
    batches: Batches,
    target: str | None = None,
    weight: str | None = None,
    by: str | None = None,
    positive: Label | None = None,
    pricing: Pricing = Pricing(),  # noqa: B008
) -> Evaluation:
    """What `rulec eval --json` reports."""
    batches.first.require_rows()
    written, answers = model, None
    if isinstance(model, Policy) and is_judged_by_alerts(model, batches, target):
        model, answers, positive = as_one_list(model, batches, target, positive)
    program, header = lower(model), model.header
    inputs_of = input_reader(batches, program.inputs, header.missing)
    answers = answers or (_answers_if_any if by is not None else _answers)(model, batches, target)
    if answers is None:
        assert by is not None
        if any(pricing):
            raise RulecError(f"--value and --error-cost need true answers, and {batches.first.origin} has none.")
        return _without_answers(model, batches, inputs_of, by, weight, positive)
    weights = None if weight is None else read_weights(batches.column(weight).where(answers.labelled()), weight)
    scores, paid = new_scores(answers.classes, pricing.costs(header, answers.classes)), RunningSum()
    lookup = program.output if isinstance(program.output, Lookup) else None
    records, prices = RuleRecords(lookup.outcomes if lookup else ()), _prices(model)
    # Alerts state no probabilities.
    ranking = RankScores() if len(answers.classes) == 2 and has_probabilities(program) and model is written else None
    chosen = positive_of(model, answers.name, answers.classes, positive)
    value = pricing.column(header, batches.first, answers.name, answers.classes)
    if value is not None and chosen is None:
        chosen = rarer_of(sum((np.bincount(answers.read(each)[1], minlength=2) for each in batches), np.zeros(2)))
    done, apart = 0, _Apart(model if isinstance(model, Policy) and not lookup else None)
    unreadable = UnreadableRows()
    card, alone = score_record(model), RulesAlone(written, answers.classes, model is not written)
    for batch in batches:
        dataset = answers.dataset(batch, inputs_of(batch))
        if dataset.table.problems:
            unreadable.add(dataset.table, batch.where(answers.read(batch)[0]))
        dataset = replace(dataset, weights=None if weights is None else weights[done : done + len(dataset)])
        if value is not None:
            values = read_values(batch, value, header)[answers.read(batch)[0]]
            dataset = replace(dataset, value=value, values=values, positive=chosen)
        done += len(dataset)
        if not len(dataset := apart.answered(dataset)):
            continue
        result = run_program(program, dataset.table, core_count())
        predicted, probabilities = Predictions.of(result, answers.classes)
        scores.add(dataset, predicted)
        if ranking and probabilities is not None:
            ranking.add(dataset, probabilities)
        if isinstance(result, Decided):
            records.add(dataset, result.decisions)
        if isinstance(result, Computed):
            apart.record(result, row_losses(dataset, predicted))
        alone.add(result.table if isinstance(result, Computed) else dataset.table, dataset)
        if card and isinstance(result, Computed):
            card.add(result, dataset)
        if prices:
            paid.add(feature_costs(program, dataset.table, prices))
    unreadable.notify()
    about_rules = apart.report(batches.first.origin)
    report: dict[str, Any] = {"target": answers.name, **scores.headline(), **scores.details(), **about_rules}
    if len(answers.classes) == 2 and chosen is None:
        chosen = rarer_of(np.array([each["rows"] for each in report["classes"]]))
    if chosen is not None and (ranking or card):
        report |= {"positive": answers.classes[chosen], **(ranking.headline(chosen) if ranking else {})}
    if card:
        report["score"] = card.report(chosen)
    if by is not None:
        scored = scored_rows(model, batches, inputs_of, answers, chosen, weights)
        report["by"] = by_segment(*grouping_column(model, batches, by, inputs_of), scored)
    if prices:
        report["feature_cost"] = paid.total / int(np.concatenate(apart.kept).sum())
    if lookup:
        report["rules"] = [
            {"name": name, "label": outcome.label, "hits": int(records.hits[at])}
            | ({"errors": int(records.losses[at])} if model.classes else {"rmse": records.rmse(at)})
            for at, (name, outcome) in enumerate(zip(lookup.names, lookup.outcomes, strict=True))
        ]
    return cast(Evaluation, report | alone.report(report.get("rules", []), chosen))


def _answers(model: AnyModel, batches: Batches, target: str | None) -> TargetColumn:
    return model_target(batches, scored_header(model), model.classes, target)


def _answers_if_any(model: AnyModel, batches: Batches, target: str | None) -> TargetColumn | None:
    header = scored_header(model)
    if target is None and header.target:
        name = header.target.name
        if not (batches.first.has(name) and has_values(batches.column(name), name, header)):
            return None
    try:
        return _answers(model, batches, target)
    except RulecError:
        if target is None and not header.target:
            # The last column was only a guess.
            return None
        raise


def _without_answers(
    model: AnyModel,
    batches: Batches,
    inputs_of: Callable[[Source], Table],
    by: str,
    weight: str | None,
    positive: Label | None,
) -> Evaluation:
    """Only how each group is decided."""
    target, unreadable, broken = scored_header(model).target, UnreadableRows(), 0
    name = target.name if target else DEFAULT_OUTPUT_COLUMN
    if weight is not None:
        raise RulecError(f"--weight counts errors, and {batches.first.origin} has no true answers.")
    for batch in batches:
        unreadable.add(table := inputs_of(batch), batch)
        broken += int((~(run_policy(model, table).valid if isinstance(model, Policy) else table.readable)).sum())
    unreadable.notify()
    scored = scored_rows(model, batches, inputs_of, None, positive_of(model, name, model.classes, positive))
    return {
        "target": name,
        "rows": len(scored.labelled),
        "problems": broken,
        "unanswered": int((~scored.decided).sum()) - broken,
        "by": by_segment(*grouping_column(model, batches, by, inputs_of), scored),
    }


def scored_header(model: AnyModel) -> Schema:
    """A policy with no `predict` line is scored as a regression if it computes a number."""
    if not isinstance(model, Policy) or model.header.target or model.classes:
        return model.header
    name = main_output(lower_policy(model))
    return model.header.model_copy(update={"target": Target(name=name, task="regression")})


class _Apart:
    """The rows that get no prediction, which are counted apart, and the record of a policy's main list."""

    def __init__(self, policy: Policy | None) -> None:
        self._policy, self._decision = policy, policy and policy.main_list
        self._broken = 0
        self.kept: list[NDArray[np.bool_]] = []
        self._hits, self._losses = np.zeros((2, len(self._decision.branches) if self._decision else 0))

    def answered(self, dataset: Dataset) -> Dataset:
        result = self._policy and run_policy(self._policy, dataset.table)
        valid = result.valid if result else dataset.table.readable
        self._broken += int((~valid).sum())
        self.kept.append(kept := result.answered() if result else valid)
        return dataset if kept.all() else dataset.take(kept)

    def record(self, result: Computed, losses: NDArray[np.float64]) -> None:
        if self._decision:
            fired = result.fired[self._decision.name]
            self._hits += np.bincount(fired, minlength=len(self._hits))
            self._losses += np.bincount(fired, losses, len(self._hits))

    def report(self, origin: str) -> dict[str, Any]:
        kept, policy = np.concatenate(self.kept), self._policy
        if not kept.any():
            raise RulecError(f"No row of {origin} gets a prediction. rulec predict shows each row's outputs.")
        report: dict[str, Any] = {"problems": self._broken, "unanswered": int((~kept).sum()) - self._broken}
        if policy and (decision := self._decision):
            at = decision.names.index(policy.main or "")
            report["rules"] = [
                {"name": each.name, "label": each.outcome.label if each.outcome else format_formula(each.results[at])}
                | {"hits": int(hits)}
                | ({"errors": int(loss)} if policy.classes else {"rmse": rmse(loss, hits) if hits else None})
                for each, hits, loss in zip(decision.branches, self._hits.tolist(), self._losses.tolist(), strict=True)
            ]
        return report


def positive_of(model: AnyModel, target: str, classes: Sequence[Label], named: Label | None) -> int | None:
    """The class named, else the model's own. None leaves it to be the rarer."""
    if named is None and isinstance(model, Policy) and len(classes) == 2:
        named = model.positive
    return positive_index(named, classes, target)


def _prices(model: AnyModel) -> dict[str, float]:
    """Only a tree keeps the prices that it was learned with."""
    prices = model.feature_costs if isinstance(model, Tree) else ()
    return {column.name: price for column, price in zip(model.used_inputs, prices, strict=False)}
