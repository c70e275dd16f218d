"""Scores a saved model on a table that has the true answers, a batch at a time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.batches import Batches
from rulec.data.columns import read_columns
from rulec.data.dataset import Dataset
from rulec.data.inputs import read_weights
from rulec.data.labels import positive_index
from rulec.data.survey import input_reader
from rulec.data.table import Table
from rulec.data.target_column import model_target
from rulec.engine.interpreter import run_program
from rulec.engine.predictions import Decided
from rulec.evaluate.feature_costs import feature_costs
from rulec.evaluate.held_out import Predictions
from rulec.evaluate.segments import by_segment
from rulec.ir.models import AnyModel
from rulec.ir.program import Lookup
from rulec.ir.rules import RuleList
from rulec.ir.schema import Label
from rulec.ir.trees import Tree
from rulec.lowering import lower
from rulec.metrics.ranking import RankScores
from rulec.metrics.rule_records import RuleRecords
from rulec.metrics.scores import RunningSum, new_scores
from rulec.workers import core_count


def score_model(
    model: AnyModel,
    batches: Batches,
    target: str | None = None,
    weight: str | None = None,
    by: str | None = None,
    positive: Label | None = None,
) -> dict[str, Any]:
    """What `rulec eval --json` reports."""
    program, header = lower(model), model.header
    batches.first.require_rows()
    inputs_of = input_reader(batches, program.inputs, header.missing)
    answers = model_target(batches, header, model.classes, target)
    weights = None if weight is None else read_weights(batches.column(weight).where(answers.labelled()), weight)
    scores, paid = new_scores(answers.classes, header.costs), RunningSum()
    lookup = program.output if isinstance(program.output, Lookup) else None
    records, prices = RuleRecords(lookup.outcomes if lookup else ()), _prices(model)
    ranking = RankScores() if len(answers.classes) == 2 else None
    chosen = positive_of(model, answers.name, answers.classes, positive)
    pairs: list[tuple[NDArray[Any], NDArray[Any]]] = []
    done = 0
    for batch in batches:
        dataset = answers.dataset(batch, inputs_of(batch))
        dataset = replace(dataset, weights=None if weights is None else weights[done : done + len(dataset)])
        done += len(dataset)
        result = run_program(program, dataset.table, core_count())
        predicted, probabilities = Predictions.of(result, answers.classes)
        scores.add(dataset, predicted)
        if ranking and probabilities is not None:
            ranking.add(dataset, probabilities)
        if isinstance(result, Decided):
            records.add(dataset, result.decisions)
        if prices:
            paid.add(feature_costs(program, dataset.table, prices))
        if by is not None:
            pairs.append((dataset.y, predicted))
    report = {"target": answers.name, **scores.headline(), **scores.details()}
    if ranking:
        chosen = ranking.rarer_class() if chosen is None else chosen
        report |= {"positive": answers.classes[chosen], **ranking.headline(chosen)}
    if by is not None:
        y, predicted = map(np.concatenate, zip(*pairs, strict=True))
        whole = Dataset(Table({}, done), answers.name, answers.classes, y, weights, header.costs)
        name = batches.first.find(by)
        stated = next((each.type for each in header.inputs if each.name == name), None)
        (column,) = read_columns(batches.column(name), [(name, stated)], header.missing)
        report["by"] = {"column": name, "segments": by_segment(column.take(answers.labelled()), whole, predicted)}
    if prices:
        report["feature_cost"] = paid.total / done
    if lookup:
        report["rules"] = [
            {"name": name, "label": outcome.label, "hits": int(records.hits[at])}
            | ({"errors": int(records.losses[at])} if model.classes else {"rmse": records.rmse(at)})
            for at, (name, outcome) in enumerate(zip(lookup.names, lookup.outcomes, strict=True))
        ]
    return report


def positive_of(model: AnyModel, target: str, classes: Sequence[Label], named: Label | None) -> int | None:
    """The class named, else the one that the model ranks by. None leaves it to be the rarer."""
    if named is None and isinstance(model, RuleList) and len(classes) == 2:
        named = model.ranks
    return positive_index(named, classes, target)


def _prices(model: AnyModel) -> dict[str, float]:
    """Only a tree keeps the prices that it was learned with."""
    prices = model.feature_costs if isinstance(model, Tree) else ()
    return {column.name: price for column, price in zip(model.used_inputs, prices, strict=False)}
