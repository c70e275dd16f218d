"""Reads the Dataset that the user's options describe."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.arrow import release_unused
from rulec.data.columns import read_columns
from rulec.data.dataset import Dataset
from rulec.data.inputs import weights_of
from rulec.data.labels import class_named, positive_index
from rulec.data.source import Source
from rulec.data.table import Column, Table
from rulec.data.target_column import model_target, read_dataset
from rulec.data.training import read_training
from rulec.errors import RulecError, counted, notify, quoted, shortened
from rulec.ir.formulas import names_in
from rulec.ir.schema import ColumnType, Cost, Direction, Input, Label, Schema, Trend
from rulec.learning.bad_class import likely_positive
from rulec.learning.options import LearnOptions, Way
from rulec.learning.plain_types import with_calendar, with_inline, with_markers
from rulec.learning.screening import id_columns
from rulec.limits import MAX_CASE_CELLS, MAX_CASES

# Months, quarters and weeks, written so that the order of their text is that of time.
_PERIOD = re.compile(r"\d{4}[-/ ]?([QH]\d|[WM]?\d\d)")


def read_for_learning(
    data: Any, given: Mapping[str, Any], opened: Callable[[Any], Source]
) -> tuple[Dataset, LearnOptions, Dataset | None]:
    """What a Learner takes. `opened` opens the data, so that its text can be freed as soon as it is typed."""
    options, validation = LearnOptions.with_validation_data(given)
    if isinstance(validation, str) and isinstance(data, str) and validation == data:
        raise RulecError("--validation needs rows that are not in the training table. Give a fraction, such as 0.2.")
    dataset = read_training_data(written_out(opened(data), options), options)
    release_unused()
    if dataset.weights is not None and (idle := int(np.count_nonzero(dataset.weights == 0))):
        notify(f"Left out {counted(idle, 'row')} whose {quoted(options.weight)} is 0.")
        dataset = dataset.take(dataset.weights > 0)
    if validation is None:
        return dataset, options, None
    held_out = read_like(opened(validation), dataset, options)
    return dataset, options, replace(held_out, feature_costs=dataset.feature_costs, positive=dataset.positive)


def written_out(source: Source, options: LearnOptions) -> Source:
    """With each field as a column, and each row as many times as its count says."""
    source = source.flattened()
    if options.counts is None:
        return source
    name = source.find(options.counts)
    if name in (source.find(each) for each in (options.target, options.weight, options.time, options.group) if each):
        raise RulecError(f"The count {quoted(name)} cannot also be the target, the weight, the time or the group.")
    counts = read_columns(source, [(name, "number")], options.markers_in(source)[0])[0].values
    if len(wrong := np.flatnonzero(~(counts >= 0) | (counts != np.floor(counts)))):
        raise RulecError(
            f"--counts needs whole numbers from 0, and {quoted(name)} has none in {counted(len(wrong), 'row')}, "
            f"first {source.place(int(wrong[0]))}. For other amounts, use --weight."
        )
    most = min(MAX_CASES, MAX_CASE_CELLS // len(source.names))
    if not 0 < counts.sum() <= most:
        raise RulecError(f"{quoted(name)} adds up to {counts.sum():,.15g} cases, and --counts takes 1 to {most:,}.")
    return source.take(np.repeat(np.arange(len(counts)), counts.astype(np.intp)))


def read_training_data(source: Source, options: LearnOptions) -> Dataset:
    """Of a source that is already `written_out`."""
    markers, own_markers = options.markers_in(source)
    orders = {source.find(name): [value.strip(" ") for value in values] for name, values in options.ordered.items()}
    time = None if options.time is None else source.find(options.time)
    protected = list(dict.fromkeys(map(source.find, options.protected)))
    weight = None if options.weight is None else source.find(options.weight)
    ignore = [each for name in options.ignore for each in source.find_all(name) if each != weight]
    ignore += [] if options.counts is None else [source.find(options.counts)]
    types: dict[str, ColumnType] = {source.find(name): each for name, each in options.types.items()}
    if weight is not None:
        types[weight] = "number"
    group = None if options.group is None else source.find(options.group)
    if group is not None:
        if group in (weight, time, options.target and source.find(options.target)):
            raise RulecError(f"The group {quoted(group)} cannot also be the target, the weight or the time.")
        ignore, types[group] = [name for name in ignore if name != group], "text"
    apart = (*ignore, *protected, weight, group, time)
    target = options.target or next((name for name in source.names[::-1] if name not in apart), None)
    value = None if options.value is None else source.find(options.value)
    if value is not None:
        counts = options.counts and source.find(options.counts)
        if value in (weight, group, time, counts, *protected, target and source.find(target)):
            raise RulecError(
                f"The value {quoted(value)} cannot also be the target, the weight, the count, the time, the group "
                "or protected."
            )
        if types.setdefault(value, "number") != "number" or value in orders:
            raise RulecError(f"The value {quoted(value)} must be read as a number.")
    # The labels need an ignored value. The Learner keeps it from the probabilities.
    unread = [name for name in ignore if name not in (time, value, *protected)]
    training = read_training(
        source,
        target=target,
        ignore=unread,
        task=options.task,
        types=types,
        missing=markers,
        own_markers=own_markers,
        orders=orders,
        for_rules=options.writes_rules,
        exact=[group] if group else [],
    )
    if weight == training.target:
        raise RulecError(f"The target {quoted(weight)} cannot also be the weight.")
    columns = dict(training.table.columns)
    if training.target in protected:
        raise RulecError(f"The target {quoted(training.target)} cannot also be protected.")
    groups_compared = {name: columns[name] for name in protected}
    if weight is not None and options.counts is None:
        _note_counts(columns[weight], weight)
    weights = None if weight is None else weights_of(columns.pop(weight), weight)
    groups = None if group is None else _groups(columns.pop(group))
    times = None if time is None else _times(columns, time)
    columns = {name: column for name, column in columns.items() if name not in (time, *protected)}
    for name in id_columns(
        {name: column for name, column in columns.items() if name not in types and name not in source.typed}
    ):
        notify(
            f"Left out {quoted(name)}, which looks like an ID. To use it, "
            f"pass --type '{shortened(name)}={columns.pop(name).type}'."
        )
    classes = training.classes
    if not classes:
        options.require_fit_for_regression()
    costs = costs_of(options, classes)
    table, prices = Table(columns, training.table.row_count), _prices(source, options.feature_costs, list(columns))
    dataset = replace(
        training, table=table, weights=weights, costs=costs, times=times, feature_costs=prices, groups=groups
    )
    dataset = with_positive(with_calendar(replace(dataset, protected=groups_compared)), options.positive)
    dataset = with_value(dataset, value)
    if value is not None:
        note_values(dataset)
    return with_monotone(dataset, {source.find(name): way for name, way in options.monotone.items()})


def with_value(dataset: Dataset, name: str | None) -> Dataset:
    """`name` is one of its number columns."""
    return dataset if name is None else replace(dataset, value=name, values=dataset.table.columns[name].values)


def note_values(dataset: Dataset) -> None:
    assert dataset.values is not None
    name = quoted(dataset.value)
    if not dataset.stakes.any():
        raise RulecError(f"--value needs amounts above 0, and {name} has none.")
    if blank := int(np.isnan(dataset.values).sum()):
        notify(f"The value {name} is missing in {counted(blank, 'row')}. Flagging takes a blank for the mean value.")
    if negative := int((dataset.values < 0).sum()):
        notify(f"The value {name} is negative in {counted(negative, 'row')}. Nothing is at stake there.")


def _note_counts(column: Column, name: str) -> None:
    """Weights that only undo a sample's design take a value for each class or stratum. Counts take many."""
    values = column.values
    is_named = re.search(r"(?i)count|freq|rows|cases|^n$|^n_|^num", name)
    if (values == np.floor(values)).all() and values.max() > 1 and (is_named or len(np.unique(values)) > 4):
        notify(
            f"A weight makes a row matter more, but it is still one case. "
            f"If {quoted(name)} says how many cases a row stands for, pass --counts {quoted(name)} instead."
        )


def read_like(source: Source, dataset: Dataset, options: LearnOptions) -> Dataset:
    """A second table, with the same columns as the dataset."""
    computed = {each.name for each in dataset.inline}
    read = Schema(inputs=tuple(each for each in dataset.table.inputs if each.name not in computed))
    inputs = with_markers(read, dataset.own_markers).inputs
    cases = written_out(source, options)
    held_out = with_inline(read_validation(cases, dataset.header, inputs, options.weight), dataset.inline)
    return with_value(held_out, dataset.value)


def read_validation(source: Source, header: Schema, inputs: Sequence[Input], weight: str | None = None) -> Dataset:
    """A second table, typed by the header of the first. Rows of a class that the header lacks are left out."""
    assert header.target is not None
    classes = header.target.classes
    dataset, _ = read_dataset(source, header, inputs, model_target(source, header, classes, None), weight)
    if new := int(np.count_nonzero(dataset.labels >= max(len(classes), 1))):
        notify(f"Left out {counted(new, 'row')} of {source.origin} whose {quoted(dataset.target)} is a new class.")
        dataset = dataset.take(dataset.y < len(classes))
    return replace(dataset, classes=classes, target=header.target.name)


def typed_columns(source: Source, names: Sequence[str], options: LearnOptions) -> dict[str, Column]:
    types = {source.find(name): column_type for name, column_type in options.types.items()}
    if options.ordered or options.markers_in(source)[1] or "timestamp" in types.values():
        raise RulecError("With an estimator, no column can be ordered or a timestamp, or have markers of its own.")
    columns = read_columns(source, [(name, types.get(name)) for name in names], options.missing_values)
    return dict(zip(names, columns, strict=True))


def estimator_inputs(source: Source, columns: dict[str, Column], options: LearnOptions) -> Table:
    """Columns that the user chose as an estimator's inputs, so no number among them is taken for an ID."""
    ignored, stated = (set(map(source.find, names)) for names in (options.ignore, options.types))
    inputs = {name: column for name, column in columns.items() if name not in ignored}
    for name in id_columns({name: each for name, each in inputs.items() if each.type == "text" and name not in stated}):
        notify(f"Left out {quoted(name)}, which looks like an ID. To use it, pass types={{{quoted(name)}: 'text'}}.")
        del inputs[name]
    return Table(inputs, source.row_count).past_slips()


def with_positive(dataset: Dataset, positive: Label | None) -> Dataset:
    """With its positive class settled, so that every part of it has the same."""
    stated = positive_index(positive, dataset.classes, dataset.target)
    dataset = replace(dataset, positive=stated, is_positive_stated=stated is not None)
    is_open = stated is None and len(dataset.classes) == 2
    return replace(dataset, positive=likely_positive(dataset)) if is_open else dataset


def with_monotone(dataset: Dataset, ways: Mapping[str, Way]) -> Dataset:
    """Without the hour and weekday of a monotone timestamp, which rise and fall as it rises."""
    directions: dict[str, Direction] = {name: way for name, way in ways.items() if way != "free"}
    for name in ways:
        if (column := dataset.table.columns.get(name)) is None:
            raise RulecError(f"--monotone names {quoted(name)}, which is not an input.")
        if not column.is_ordered and column.type != "ordered":
            remedy = (
                " If its values have an order, state it with --ordered COLUMN=A,B,C." if column.type == "text" else ""
            )
            raise RulecError(f"--monotone needs a column with an order, and {quoted(name)} is {column.type}.{remedy}")
    cyclic = {each.name for each in dataset.inline if directions.keys() & names_in(each.formula)}
    return replace(
        dataset.without(cyclic),
        inline=tuple(each for each in dataset.inline if each.name not in cyclic),
        monotone=tuple(Trend(column=name, direction=way) for name, way in directions.items()),
        free=frozenset(ways.keys() - directions.keys()),
    )


def _groups(column: Column) -> NDArray[np.int32]:
    """A row with no group is one of its own."""
    alone = len(column.categories) + np.cumsum(column.missing(), dtype=np.int32) - 1
    return np.where(column.missing(), alone, column.values)


def _times(columns: Mapping[str, Column], name: str) -> NDArray[np.float64]:
    column = columns.get(name)
    is_period = column and column.type == "text" and all(_PERIOD.fullmatch(str(each)) for each in column.categories)
    if column is None or not (column.is_ordered or column.type == "ordered" or is_period):
        raise RulecError(
            f"--time needs a column of dates or numbers that is not the target or the weight, unlike {quoted(name)}."
        )
    if absent := int(columns[name].missing().sum()):
        raise RulecError(
            f"The time {quoted(name)} is missing in {counted(absent, 'row')}. Fill it in, or delete those rows."
        )
    if not np.ptp(column.values):
        raise RulecError(f"--time needs two different times, and {quoted(name)} has one.")
    return np.asarray(column.values, np.float64)


def _prices(source: Source, stated: Mapping[str, float], inputs: Sequence[str]) -> dict[str, float]:
    prices = {source.find(name): price for name, price in stated.items()}
    for name in prices:
        if name not in inputs:
            raise RulecError(f"--feature-cost names {quoted(name)}, which is not an input.")
    return {name: prices.get(name, 1.0) for name in inputs} if prices else {}


def costs_of(options: LearnOptions, classes: Sequence[Label]) -> tuple[Cost, ...]:
    return tuple(_cost(*pair, amount, classes) for pair, amount in options.error_costs.items())


def _cost(actual: Label, predicted: Label, amount: float, classes: Sequence[Label]) -> Cost:
    cost = Cost(
        actual=class_named(actual, classes, "--error-cost"),
        predicted=class_named(predicted, classes, "--error-cost"),
        amount=amount,
    )
    if cost.actual == cost.predicted:
        raise RulecError(
            f"--error-cost prices an error, so it needs two different classes, not {quoted(actual)} twice."
        )
    return cost
