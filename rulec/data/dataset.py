"""Typed inputs with their true answers and weights: what is learned from, and what a model is scored on."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rulec.data.table import Column, Rows, Table
from rulec.ir.schema import Cost, Label, Path, Schema, Target, Trend
from rulec.ir.steps import Let

# Below this share of the weight, one of two classes is clearly the rarer.
RARE_SHARE = 0.4


@dataclass(frozen=True, eq=False)
class Dataset:
    table: Table
    target: str
    # Empty in a regression.
    classes: tuple[Label, ...]
    # Each row's class, as an int32 index into `classes`, or its number. None is missing.
    y: NDArray[Any]
    # None where all rows count alike.
    weights: NDArray[np.float64] | None = None
    costs: tuple[Cost, ...] = ()
    # The markers that were read as missing.
    missing: tuple[str, ...] = ()
    # What orders the rows, for folds in time.
    times: NDArray[np.float64] | None = None
    # The price of reading each column, in the table's order. Empty unless the user priced some.
    feature_costs: Mapping[str, float] = field(default_factory=dict)
    # A code for each row's group, such as its customer. No split parts a group.
    groups: NDArray[np.int32] | None = None
    # With two classes, the index of the one to rank by. None for the rarer.
    positive: int | None = None
    # Whether the user or a rule file named that class.
    is_positive_stated: bool = False
    # By column, the further markers that it alone was read with.
    own_markers: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Of the columns that are fields of others.
    paths: Mapping[str, Path] = field(default_factory=dict)
    # Whether 12% was read as 12, as the model that it is for reads it.
    percent_as_points: bool = False
    # The columns that were computed from others, such as a timestamp's hour.
    inline: tuple[Let, ...] = ()
    monotone: tuple[Trend, ...] = ()
    # The columns along which the user lets risk move in any way.
    free: frozenset[str] = frozenset()
    # Each row's probability of the positive class, by a model that the user gave as a teacher.
    taught: NDArray[np.float64] | None = None
    # Columns that are no inputs, and by whose groups the outcomes are compared.
    protected: Mapping[str, Column] = field(default_factory=dict)
    # The column that says how much is at stake on each row, and its numbers. NaN is missing.
    value: str | None = None
    values: NDArray[np.float64] | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def task(self) -> Literal["classification", "regression"]:
        return "classification" if self.classes else "regression"

    @property
    def labels(self) -> NDArray[np.int32]:
        """Each row's class. In a regression all rows are of class 0."""
        return self.y if self.classes else np.zeros(len(self), np.int32)

    @property
    def stakes(self) -> NDArray[np.float64]:
        """The `values`, of a dataset that has them, with 0 for those that are missing or negative."""
        assert self.values is not None
        return np.fmax(self.values, 0)

    @property
    def header(self) -> Schema:
        """That of a model learned from these rows, less its inputs."""
        target = Target(name=self.target, task=self.task, classes=self.classes)
        return Schema(target=target, missing=self.missing, costs=self.costs, percent_as_points=self.percent_as_points)

    @property
    def positive_class(self) -> int:
        """Unless it is settled, the rarer by weight or, where the weights about balance the classes, by rows."""
        if self.positive is not None:
            return self.positive
        totals = np.bincount(self.y, self.weights, 2)
        return rarer_of(totals if totals.min() < RARE_SHARE * totals.sum() else np.bincount(self.y, minlength=2))

    def take(self, rows: Rows) -> "Dataset":
        by_row = ("y", "weights", "times", "groups", "taught", "values")
        taken = {name: cells[rows] for name in by_row if (cells := getattr(self, name)) is not None}
        protected = {name: column.take(rows) for name, column in self.protected.items()}
        return replace(self, table=self.table.take(rows), protected=protected, **taken)

    def without(self, names: Collection[str]) -> "Dataset":
        columns = {name: column for name, column in self.table.columns.items() if name not in names}
        return replace(self, table=replace(self.table, columns=columns))

    def encode(self, labels: Sequence[Label]) -> NDArray[Any]:
        """Labels in the form of `y`."""
        index = {label: at for at, label in enumerate(self.classes)}
        return np.array([index[label] for label in labels] if index else labels, self.y.dtype)

    def row_weights(self, balanced: bool = False, rows: Rows = slice(None)) -> NDArray[np.float64]:
        """How much each row counts, before costs. If `balanced`, each class adds up to the same."""
        labels = self.labels[rows]
        weights = np.ones(len(labels)) if self.weights is None else self.weights[rows]
        if not balanced:
            return weights
        totals = np.bincount(labels, weights)
        return np.asarray(weights / np.where(totals > 0, totals, 1)[labels])


def rarer_of(totals: NDArray[Any]) -> int:
    """Of two equally common, the later."""
    return int(totals[1] <= totals[0])
