"""Everything that a learner is given: typed rows, their classes or numbers, and what is at stake on each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.arrays import release_unused
from rulec.data.scoring import read_inputs, read_labels, read_numbers
from rulec.data.source import Source
from rulec.data.table import MISSING_CODE, Column, Labels, Rows, Table
from rulec.data.training import read_training
from rulec.data.weights import read_weights, weights_of
from rulec.errors import RulecError, counted, did_you_mean, notify
from rulec.ir.outputs import label_text
from rulec.ir.schema import Cost, Input, Label, Schema, Target
from rulec.pipeline.options import LearnOptions
from rulec.pipeline.screening import identifiers


@dataclass(frozen=True, eq=False)
class Lesson:
    table: Table
    labels: Labels
    # From --weight, or None where all rows count alike.
    weights: NDArray[np.float64] | None
    target: str
    missing: tuple[str, ...]
    costs: tuple[Cost, ...]
    # In a regression: each row's number. There are then no classes, and every code is 0.
    values: NDArray[np.float64] | None = None
    # From --time.
    times: NDArray[np.float64] | None = None
    # The price of consulting each column, in the table's order. Empty unless the user priced some.
    feature_costs: Mapping[str, float] = field(default_factory=dict)

    @property
    def header(self) -> Schema:
        target = Target(
            name=self.target,
            task="classification" if self.values is None else "regression",
            classes=self.labels.classes,
        )
        return Schema(target=target, missing=self.missing, costs=self.costs)

    @property
    def truth(self) -> NDArray[Any]:
        """Each row's number, or the index of its class."""
        return self.labels.codes if self.values is None else self.values

    def take(self, rows: Rows) -> "Lesson":
        weights, values, times = (
            None if each is None else each[rows] for each in (self.weights, self.values, self.times)
        )
        table, labels = self.table.take(rows), self.labels.take(rows)
        return replace(self, table=table, labels=labels, weights=weights, values=values, times=times)

    def row_weights(self, balanced: bool, rows: Rows = slice(None)) -> NDArray[np.float64]:
        """How much each row counts, before costs."""
        classes = self.labels.codes[rows]
        weights = np.ones(len(classes)) if self.weights is None else self.weights[rows]
        if not balanced:
            return weights
        totals = np.bincount(classes, weights)
        shares: NDArray[np.float64] = weights / np.where(totals > 0, totals, 1)[classes]
        return shares


def read_lessons(
    data: Any, given: Mapping[str, Any], opened: Callable[[Any], Source]
) -> tuple[Lesson, LearnOptions, Lesson | None]:
    """What a Learner takes, from the user's options. Their `validation` is a share, or more data to open."""
    validation = given.get("validation")
    is_share = validation is None or isinstance(validation, int | float)
    if isinstance(validation, str) and isinstance(data, str) and validation == data:
        raise RulecError("--validation needs rows that are not in the training table. Give a fraction, such as 0.2.")
    options = LearnOptions.checked(**{**given, "validation": validation if is_share else None})
    lesson = read_lesson(opened(data), options)
    release_unused()
    if lesson.weights is not None and (idle := int(np.count_nonzero(lesson.weights == 0))):
        notify(f"Left out {counted(idle, 'row')} whose {options.weight!r} is 0.")
        lesson = lesson.take(lesson.weights > 0)
    if is_share:
        return lesson, options, None
    inputs = tuple(Input(name=name, type=column.type) for name, column in lesson.table.columns.items())
    held_out = read_for(lesson.header.model_copy(update={"inputs": inputs}), opened(validation), options.weight)
    return lesson, options, replace(held_out, feature_costs=lesson.feature_costs)


def read_lesson(source: Source, options: LearnOptions, time: str | None = None) -> Lesson:
    """The `time` column orders the rows. It is an input too, unless it is ignored."""
    time = None if time is None else source.find(time)
    weight = None if options.weight is None else source.find(options.weight)
    ignore = [name for name in map(source.find, options.ignore) if name != weight]
    types = {source.find(name): column_type for name, column_type in options.types.items()}
    if weight is not None:
        types[weight] = "number"
    target = options.target or next((name for name in source.names[::-1] if name not in (*ignore, weight)), None)
    missing = tuple(dict.fromkeys(marker.strip(" ") for marker in options.missing_values))
    unread = [name for name in ignore if name != time]
    training = read_training(source, target=target, ignore=unread, task=options.task, types=types, missing=missing)
    if weight == training.target:
        raise RulecError(f"The target {weight!r} cannot also be the weight.")
    columns = dict(training.table.columns)
    weights = None if weight is None else weights_of(columns.pop(weight), weight)
    times = None if time is None else _times(columns, time)
    if time in ignore:
        del columns[time]
    for name in identifiers({name: column for name, column in columns.items() if name not in types}):
        notify(f"Left out {name!r}, which looks like an ID. To use it, pass --type '{name}={columns.pop(name).type}'.")
    classes = training.labels.classes
    if not classes:
        options.require_fit_for_regression()
    costs = tuple(_cost(*pair, amount, classes) for pair, amount in options.error_costs.items())
    table, prices = Table(columns, training.table.row_count), _prices(source, options.feature_costs, list(columns))
    return Lesson(table, training.labels, weights, training.target, missing, costs, training.values, times, prices)


def read_for(header: Schema, source: Source, weight: str | None = None) -> Lesson:
    """A table typed by a model's header. Rows of a class that it lacks are left out."""
    assert header.target is not None
    target, classes, values = header.target.name, header.target.classes, None
    if classes:
        labels = read_labels(source, target, classes, header.missing)
    else:
        labels, values = read_numbers(source, target, header.missing)
    usable = np.flatnonzero((labels.codes != MISSING_CODE) & (labels.codes < max(len(classes), 1)))
    if not len(usable):
        wanted = "a class of the training rows" if classes else "a number"
        raise RulecError(f"{source.origin} has no row whose {target!r} is {wanted}.")
    if lost := source.row_count - len(usable):
        notify(f"Left out {counted(lost, 'row')} of {source.origin} whose {target!r} is missing or new.")
    source, labels = source.take(usable), Labels(classes, labels.codes[usable])
    table, weights = (
        read_inputs(source, header.inputs, header.missing),
        None if weight is None else read_weights(source, weight),
    )
    return Lesson(
        table, labels, weights, target, header.missing, header.costs, None if values is None else values[usable]
    )


def _times(columns: Mapping[str, Column], name: str) -> NDArray[np.float64]:
    if name not in columns or not columns[name].is_ordered:
        raise RulecError(
            f"--time needs a column of dates or numbers that is not the target or the weight, unlike {name!r}."
        )
    if absent := int(columns[name].missing().sum()):
        raise RulecError(f"The time {name!r} is missing in {counted(absent, 'row')}.")
    return columns[name].values


def _prices(source: Source, stated: Mapping[str, float], inputs: Sequence[str]) -> dict[str, float]:
    prices = {source.find(name): price for name, price in stated.items()}
    for name in prices:
        if name not in inputs:
            raise RulecError(f"--feature-cost names {name!r}, which is not an input.")
    return {name: prices.get(name, 1.0) for name in inputs} if prices else {}


def _cost(actual: Label, predicted: Label, amount: float, classes: Sequence[Label]) -> Cost:
    cost = Cost(actual=_class_named(actual, classes), predicted=_class_named(predicted, classes), amount=amount)
    if cost.actual == cost.predicted:
        raise RulecError(f"--error-cost prices an error, so it needs two different classes, not {actual!r} twice.")
    return cost


def _class_named(name: Label, classes: Sequence[Label]) -> Label:
    by_text = {label_text(label): label for label in classes}
    text = label_text(name).lower() if isinstance(classes[0], bool) else label_text(name)
    if text not in by_text:
        hint = did_you_mean(text, by_text) or f" The classes are {', '.join(list(by_text)[:20])}."
        raise RulecError(f"--error-cost names {name!r}, which is not a class of the target.{hint}")
    return by_text[text]
