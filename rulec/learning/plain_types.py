"""Ordered text and timestamps, which the learners see as numbers and dates."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from math import ceil, floor
from typing import Any

import numpy as np

from rulec.data.dataset import Dataset
from rulec.data.table import Column, Table
from rulec.dsl.formatting import format_formula, format_path
from rulec.engine.arithmetic import evaluated
from rulec.ir.conditions import Bound, Condition, Interval
from rulec.ir.formulas import Operation, Reference, names_in
from rulec.ir.policy import Policy
from rulec.ir.schema import DAY_SECONDS, Input, Path, Schema
from rulec.ir.steps import Let, Score


def with_calendar(dataset: Dataset, hidden: Sequence[str] = ()) -> Dataset:
    """With the hour and the weekday of each timestamp, as columns named by their expressions."""
    lets = []
    for source in (
        name for name, each in dataset.table.columns.items() if each.type == "timestamp" and name not in hidden
    ):
        moment = reference_to(source, dataset.paths)
        for formula in (Operation("hour", (moment,)), Operation("weekday", (moment,))):
            if (name := format_formula(formula)) not in dataset.table.columns:
                lets.append(Let(name=name, column=Input(name=name, type="number"), formula=formula, is_inline=True))
    prices = dict(dataset.feature_costs)
    prices |= {each.name: prices[names_in(each.formula)[0]] for each in lets if prices}
    return replace(with_inline(dataset, lets), feature_costs=prices)


def reference_to(name: str, paths: Mapping[str, Path]) -> Reference:
    return Reference(name, format_path(paths[name]) if name in paths else None)


def with_inline(dataset: Dataset, lets: Sequence[Let]) -> Dataset:
    columns = {**dataset.table.columns, **{each.name: evaluated(each.formula, dataset.table) for each in lets}}
    return replace(dataset, table=replace(dataset.table, columns=columns), inline=tuple(lets))


def in_plain_types(dataset: Dataset) -> Dataset:
    """An ordered value is its place in the order, and a timestamp its day."""
    columns = dict(dataset.table.columns)
    for name, column in columns.items():
        if column.type == "ordered":
            columns[name] = Column("number", np.where(column.missing(), np.nan, column.values))
        elif column.type == "timestamp":
            columns[name] = Column("date", column.values // DAY_SECONDS)
    return replace(dataset, table=Table(columns, dataset.table.row_count))


def own_types(inputs: Iterable[Input]) -> dict[str, Input]:
    """Those that the learners see as another type."""
    return {each.name: each for each in inputs if each.type in ("ordered", "timestamp")}


def in_own_types(model: Policy, dataset: Dataset) -> Policy:
    """A list that was learned from `in_plain_types(dataset)`, for the dataset itself."""
    own = own_types(dataset.table.inputs)
    branches = (
        replace(rule, precondition=tuple(tuple(in_own_type(each, own) for each in term) for term in rule.precondition))
        for rule in model.branches
    )
    inputs = tuple(own.get(each.name, each) for each in model.header.inputs)
    return model.with_header(inputs=inputs).with_branches(branches)


def in_own_type(condition: Condition, own: Mapping[str, Input]) -> Condition:
    if not isinstance(condition, Interval) or (column := own.get(condition.column)) is None:
        return condition
    low, high = condition.low, condition.high
    return condition.model_copy(
        update={"low": low and _bound(low, column, True), "high": high and _bound(high, column, False)}
    )


def _bound(bound: Bound, column: Input, is_low: bool) -> Bound:
    # Whether the bound's own value is on the high side of the cut.
    goes_high = bound.inclusive == is_low
    if isinstance(bound.value, date):
        return Bound(value=datetime.combine(bound.value + timedelta(not goes_high), time()), inclusive=is_low)
    assert isinstance(bound.value, float)
    first_above = ceil(bound.value) if goes_high else floor(bound.value) + 1
    return Bound(value=column.values[first_above - (not is_low)], inclusive=True)


def with_markers(header: Schema, markers: Mapping[str, Sequence[str]]) -> Schema:
    """With these among the markers of the inputs that they name."""
    inputs = (
        each.model_copy(update={"missing": tuple(dict.fromkeys((*each.missing, *markers.get(each.name, ()))))})
        for each in header.inputs
    )
    return header.model_copy(update={"inputs": tuple(inputs)}) if markers else header


def with_exact(header: Schema, names: Container[str]) -> Schema:
    inputs = (each.model_copy(update={"exact": True}) if each.name in names else each for each in header.inputs)
    return header.model_copy(update={"inputs": tuple(inputs)})


def with_paths(header: Schema, paths: Mapping[str, Path]) -> Schema:
    inputs = (each.model_copy(update={"path": paths.get(each.name, each.path)}) for each in header.inputs)
    return header.model_copy(update={"inputs": tuple(inputs)})


def as_read(header: Schema, dataset: Dataset) -> Schema:
    """So that its inputs are read as the dataset's columns were."""
    exact = {name for name, each in dataset.table.columns.items() if each.is_exact}
    return with_markers(with_exact(with_paths(header, dataset.paths), exact), dataset.own_markers)


def with_paths_spelled(policy: Policy) -> Policy:
    paths = policy.header.paths
    references = {name: reference_to(name, paths) for name in paths}
    return replace(policy, written=replace(policy.written, references={**references, **policy.written.references}))


def as_written(policy: Policy, dataset: Dataset) -> Policy:
    """With its paths printed as such, and its thresholds as percentages where the cells were."""
    policy = with_paths_spelled(policy)
    names = frozenset(name for name, each in dataset.table.columns.items() if each.is_percent)
    if not names or policy.header.percent_as_points:
        return policy

    def marked(part: Any) -> Any:
        part = replace(part, factors=tuple(map(marked, part.factors))) if isinstance(part, Score) else part
        return replace(part, written=replace(part.written, percentages=names))

    return replace(policy, parts=tuple(map(marked, policy.parts)))


def declaring(header: Schema, dataset: Dataset, *, ranks: bool) -> Schema:
    """With the columns from which its inputs are computed, their markers and, if the model ranks, their trends."""
    declared = {each.name for each in header.inputs}
    # A model may test a timestamp's hour, and not the timestamp.
    wanted = {name for each in dataset.inline if each.name in declared for name in names_in(each.formula)}
    stated = (*header.monotone, *dataset.monotone) if ranks else header.monotone
    trends = {each.column: each for each in stated if each.column not in dataset.free}
    more = (each for each in dataset.table.inputs if each.name in {*wanted, *trends} - declared)
    header = header.model_copy(update={"inputs": (*header.inputs, *more), "monotone": tuple(trends.values())})
    return as_read(declaring_value(header, dataset) if ranks else header, dataset)


def declaring_value(header: Schema, dataset: Dataset) -> Schema:
    if dataset.value is None:
        return header
    inputs = {each.name: each for each in header.inputs}
    inputs.setdefault(dataset.value, Input(name=dataset.value, type="number"))
    return header.model_copy(update={"inputs": tuple(inputs.values()), "value": dataset.value})
