"""Everything that a learner is given: typed rows, their classes, and what is at stake on each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rulec.data.scoring import read_inputs, read_labels
from rulec.data.source import Source
from rulec.data.table import MISSING_CODE, Labels, Rows, Table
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

    @property
    def header(self) -> Schema:
        return Schema(
            target=Target(name=self.target, classes=self.labels.classes), missing=self.missing, costs=self.costs
        )

    def take(self, rows: Rows) -> "Lesson":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, table=self.table.take(rows), labels=self.labels.take(rows), weights=weights)

    def row_weights(self, balanced: bool, rows: Rows = slice(None)) -> NDArray[np.float64]:
        """How much each row counts, before costs."""
        classes = self.labels.codes[rows]
        weights = np.ones(len(classes)) if self.weights is None else self.weights[rows]
        if not balanced:
            return weights
        totals = np.bincount(classes, weights)
        shares: NDArray[np.float64] = weights / np.where(totals > 0, totals, 1)[classes]
        return shares


def read_lesson(source: Source, options: LearnOptions) -> Lesson:
    weight = None if options.weight is None else source.find(options.weight)
    ignore = [name for name in map(source.find, options.ignore) if name != weight]
    types = {source.find(name): column_type for name, column_type in options.types.items()}
    if weight is not None:
        types[weight] = "number"
    target = options.target or next((name for name in source.names[::-1] if name not in (*ignore, weight)), None)
    missing = tuple(dict.fromkeys(marker.strip(" ") for marker in options.missing_values))
    training = read_training(source, target=target, ignore=ignore, types=types, missing=missing)
    if weight == training.target:
        raise RulecError(f"The target {weight!r} cannot also be the weight.")
    columns = dict(training.table.columns)
    weights = None if weight is None else weights_of(columns.pop(weight), weight)
    for name in identifiers({name: column for name, column in columns.items() if name not in types}):
        notify(f"Left out {name!r}, which looks like an ID. To use it, pass --type '{name}={columns.pop(name).type}'.")
    classes = training.labels.classes
    costs = tuple(_cost(*pair, amount, classes) for pair, amount in options.error_costs.items())
    return Lesson(Table(columns, training.table.row_count), training.labels, weights, training.target, missing, costs)


def read_like(lesson: Lesson, source: Source, weight: str | None) -> Lesson:
    """A second table, typed as the first is. Rows of a class that the first lacks are left out."""
    labels = read_labels(source, lesson.target, lesson.labels.classes, lesson.missing)
    usable = np.flatnonzero((labels.codes != MISSING_CODE) & (labels.codes < len(lesson.labels.classes)))
    if not len(usable):
        raise RulecError(f"{source.origin} has no row whose {lesson.target!r} is a class of the training rows.")
    if lost := source.row_count - len(usable):
        notify(f"Left out {counted(lost, 'row')} of {source.origin} whose {lesson.target!r} is missing or new.")
    inputs = [Input(name=name, type=column.type) for name, column in lesson.table.columns.items()]
    source = source.take(usable)
    return replace(
        lesson,
        table=read_inputs(source, inputs, lesson.missing),
        labels=Labels(lesson.labels.classes, labels.codes[usable]),
        weights=None if weight is None else read_weights(source, weight),
    )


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
