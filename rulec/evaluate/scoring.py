"""Scores a saved model on a table that has the true answers, a batch at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from rulec.data.batches import Batches
from rulec.data.columns import ColumnReader
from rulec.data.dataset import rarer_of
from rulec.data.inputs import UnreadableRows, read_weights
from rulec.data.labels import positive_index
from rulec.data.source import Source
from rulec.data.survey import input_reader
from rulec.data.table import Table
from rulec.data.target_column import TargetColumn, has_values, model_target
from rulec.dsl.formatting import format_formula, format_name
from rulec.engine.interpreter import run_program
from rulec.engine.predictions import Decided
from rulec.engine.steps import Computed
from rulec.errors import RulecError, quoted
from rulec.evaluate.alerts import as_one_list, is_judged_by_alerts
from rulec.evaluate.feature_costs import feature_costs
from rulec.evaluate.pricing import Pricing, read_values
from rulec.evaluate.rules_alone import RulesAlone
from rulec.evaluate.score_record import score_record
from rulec.evaluate.scored_rows import Decisions, require_predictions, scored_rows
from rulec.evaluate.segments import by_segment, grouping_column
from rulec.ir.models import AnyModel
from rulec.ir.outputs import has_probabilities, main_output
from rulec.ir.policy import Policy
from rulec.ir.program import Lookup, Program
from rulec.ir.schema import DEFAULT_OUTPUT_COLUMN, Label, Schema, Target
from rulec.ir.trees import Tree
from rulec.lowering import lower, lower_policy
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
    answers = answers or (_answers_if_any if by is not None else answers_for)(model, batches, target)
    if answers is None:
        assert by is not None
        if any(pricing):
            raise RulecError(f"--value and --error-cost need true answers, and {batches.first.origin} has none.")
        return _without_answers(model, batches, inputs_of, by, weight, positive)
    weights = None if weight is None else read_weights(batches.column(weight).where(answers.labelled()), weight)
    scores, paid = new_scores(answers.classes, pricing.costs(header, answers.classes)), RunningSum()
    rules, prices = _named_answers(model, program), _prices(model)
    # Alerts state no probabilities.
    ranking = RankScores() if len(answers.classes) == 2 and has_probabilities(program) and model is written else None
    chosen = positive_of(model, answers.name, answers.classes, positive)
    value = pricing.column(header, batches.first, answers.name, answers.classes)
    if value is not None and chosen is None:
        chosen = rarer_of(sum((np.bincount(answers.read(each)[1], minlength=2) for each in batches), np.zeros(2)))
    card, alone = score_record(model), RulesAlone(written, answers.classes, model is not written)
    records, unreadable, whole = RuleRecords(len(rules)), UnreadableRows(), list[Decisions]()
    done = valid = scored = 0
    for batch in batches:
        dataset = answers.dataset(batch, table := inputs_of(batch))
        if dataset.table.problems:
            unreadable.add(dataset.table, batch.where(answers.read(batch)[0]))
        dataset = replace(dataset, weights=None if weights is None else weights[done : done + len(dataset)])
        if value is not None:
            values = read_values(batch, value, header)[answers.read(batch)[0]]
            dataset = replace(dataset, value=value, values=values, positive=chosen)
        done += len(dataset)
        result = run_program(program, dataset.table, core_count())
        own = Decisions.of(result, dataset.table, answers.classes)
        if by is not None:
            # Groups are compared on the rows with no answer too.
            whole.append(own if dataset.table is table else _decisions(program, table, answers.classes))
        valid, scored = valid + int(own.valid.sum()), scored + int(own.decided.sum())
        if not own.decided.any():
            continue
        if not own.decided.all():
            dataset = dataset.take(own.decided)
            result = run_program(program, dataset.table, core_count())
        predicted, probabilities = own.predicted.take(own.decided)
        scores.add(dataset, predicted)
        if ranking and probabilities is not None:
            ranking.add(dataset, probabilities)
        if isinstance(result, Decided):
            records.add(dataset, result.decisions, predicted)
        elif isinstance(result, Computed) and (decision := result.steps.main_list):
            records.add(dataset, result.fired[decision.name], predicted)
        alone.add(result.table if isinstance(result, Computed) else dataset.table, dataset)
        if card and isinstance(result, Computed):
            card.add(result, dataset)
        if prices:
            paid.add(feature_costs(program, dataset.table, prices))
    unreadable.notify()
    require_predictions(scored, batches.first.origin)
    report: dict[str, Any] = {"target": answers.name, **scores.headline(), **scores.details()}
    report |= {"problems": done - valid, "unanswered": valid - scored}
    if len(answers.classes) == 2 and chosen is None:
        chosen = rarer_of(np.array([each["rows"] for each in report["classes"]]))
    if chosen is not None and (ranking or card):
        report |= {"positive": answers.classes[chosen], **(ranking.headline(chosen) if ranking else {})}
    if card:
        report["score"] = card.report(chosen)
    if by is not None:
        rows = scored_rows(model, batches, whole, answers, chosen, weights)
        report["by"] = by_segment(*grouping_column(model, batches, by, inputs_of), rows)
    if prices:
        report["feature_cost"] = paid.total / scored
    if rules:
        report["rules"] = [
            {"name": name, "label": label, "hits": int(records.hits[at])}
            | ({"errors": int(records.losses[at])} if model.classes else {"rmse": records.rmse(at)})
            for at, (name, label) in enumerate(rules)
        ]
    return cast(Evaluation, report | alone.report(report.get("rules", []), chosen))


def _decisions(program: Program, table: Table, classes: Sequence[Label]) -> Decisions:
    return Decisions.of(run_program(program, table, core_count()), table, classes)


def _named_answers(model: AnyModel, program: Program) -> list[tuple[str, Label]]:
    """Of a tree's leaves, or of the main list's rules."""
    if isinstance(lookup := program.output, Lookup):
        return [(name, outcome.label) for name, outcome in zip(lookup.names, lookup.outcomes, strict=True)]
    if not (isinstance(model, Policy) and (decision := model.main_list)):
        return []
    at = decision.names.index(model.main or "")
    return [
        (each.name, each.outcome.label if each.outcome else format_formula(each.results[at]))
        for each in decision.branches
    ]


def answers_for(model: AnyModel, batches: Batches, target: str | None) -> TargetColumn:
    header = _scored_header(model)
    if target is not None and header.target and not model.header.target:
        column = ColumnReader(batches.first, batches.first.find(target), header.missing)
        if column.read("number").missing().all() and not column.absent.all():
            raise RulecError(
                f"{quoted(header.target.name)} is a number, and {quoted(column.name)} holds none to compare it with. "
                "Add a list that turns it into that column's classes, such as: "
                f'decide verdict: if {format_name(header.target.name)} >= 1 then "yes" otherwise "no"'
            )
    return model_target(batches, header, model.classes, target)


def _answers_if_any(model: AnyModel, batches: Batches, target: str | None) -> TargetColumn | None:
    header = _scored_header(model)
    if target is None and header.target:
        name = header.target.name
        if not (batches.first.has(name) and has_values(batches.column(name), name, header)):
            return None
    try:
        return answers_for(model, batches, target)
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
    program, target, unreadable, parts = lower(model), _scored_header(model).target, UnreadableRows(), []
    name = target.name if target else DEFAULT_OUTPUT_COLUMN
    if weight is not None:
        raise RulecError(f"--weight counts errors, and {batches.first.origin} has no true answers.")
    for batch in batches:
        unreadable.add(table := inputs_of(batch), batch)
        parts.append(_decisions(program, table, model.classes))
    unreadable.notify()
    broken = sum(int((~each.valid).sum()) for each in parts)
    scored = scored_rows(model, batches, parts, None, positive_of(model, name, model.classes, positive))
    return {
        "target": name,
        "rows": len(scored.labelled),
        "problems": broken,
        "unanswered": int((~scored.decided).sum()) - broken,
        "by": by_segment(*grouping_column(model, batches, by, inputs_of), scored),
    }


def _scored_header(model: AnyModel) -> Schema:
    """A policy with no `predict` line is scored as a regression if it computes a number."""
    if isinstance(model, Policy) and model.main and (kind := model.columns[model.main].type) in ("date", "timestamp"):
        raise RulecError(
            f"The main output {quoted(model.main)} is a {kind}, and only classes and numbers can be scored. "
            "Name another output in a `predict` line."
        )
    if not isinstance(model, Policy) or model.header.target or model.classes:
        return model.header
    name = main_output(lower_policy(model))
    return model.header.model_copy(update={"target": Target(name=name, task="regression")})


def positive_of(model: AnyModel, target: str, classes: Sequence[Label], named: Label | None) -> int | None:
    """The class named, else the model's own. None leaves it to be the rarer."""
    if named is None and isinstance(model, Policy) and len(classes) == 2:
        named = model.positive
    return positive_index(named, classes, target)


def _prices(model: AnyModel) -> dict[str, float]:
    """Only a tree keeps the prices that it was learned with."""
    prices = model.feature_costs if isinstance(model, Tree) else ()
    return {column.name: price for column, price in zip(model.used_inputs, prices, strict=False)}
