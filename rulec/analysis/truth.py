"""A table's true answers, where it has any, and how far predictions are from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.scoring import read_inputs, read_labels
from rulec.data.source import Source
from rulec.data.table import MISSING_CODE, Labels
from rulec.engine.costs import cost_matrix
from rulec.errors import RulecError, counted, notify
from rulec.ir.schema import Cost, Input, Label, Schema
from rulec.limits import MAX_TARGET


@dataclass(frozen=True, eq=False)
class Truth:
    target: str
    # The rows of the source that have an answer.
    rows: NDArray[np.intp]
    # For each of those an index into `classes` or, in a regression, which has none, the number.
    values: NDArray[Any]
    classes: tuple[Label, ...]

    @property
    def labels(self) -> Labels | None:
        return Labels(self.classes, self.values) if self.classes else None

    def encode(self, labels: Sequence[Label]) -> NDArray[Any]:
        """Labels in the form of `values`."""
        index = {label: at for at, label in enumerate(self.classes)}
        return _moderate(np.array([index[label] for label in labels] if index else labels, self.values.dtype))

    def losses(self, predicted: NDArray[Any], costs: Sequence[Cost] = ()) -> NDArray[np.float64]:
        """What each row's error costs, which is 1 unless `costs` say otherwise. In a regression, its square."""
        if not self.classes:
            return np.asarray((_moderate(predicted) - self.values) ** 2, np.float64)
        return np.asarray(cost_matrix(costs, self.classes)[self.values, predicted], np.float64)


def require_rows(source: Source) -> None:
    if not source.row_count:
        raise RulecError(f"{source.origin} has no rows.")


def find_target(header: Schema, source: Source, named: str | None) -> str | None:
    """For work that can do without answers: the column named, else the model's target if the table has it filled."""
    if named is not None:
        return source.find(named)
    if header.target is None:
        return None
    try:
        name = source.find(header.target.name)
    except RulecError:
        return None
    cells = read_inputs(source, [Input(name=name, type="text")], header.missing).columns[name]
    return name if cells.categories else None


def read_truth(header: Schema, classes: Sequence[Label], source: Source, named: str | None) -> Truth:
    """The target is the one named, else the model's, else the last column."""
    require_rows(source)
    target = source.find(named or (header.target.name if header.target else source.names[-1]))
    if header.is_regression:
        values = read_inputs(source, [Input(name=target, type="number")], header.missing).columns[target].values
        rows, found = np.flatnonzero(~np.isnan(values)), tuple(classes)
    else:
        labels = read_labels(source, target, classes, header.missing)
        values, rows, found = labels.codes, np.flatnonzero(labels.codes != MISSING_CODE), labels.classes
    if not len(rows):
        raise RulecError(f"The target {target!r} has no usable value in {source.origin}. Name another with --target.")
    if found and values[rows].min() >= len(classes):
        raise RulecError(f"No value of {target!r} in {source.origin} is a class of the model. Check --target.")
    if lost := source.row_count - len(rows):
        notify(f"{counted(lost, 'row')} of {source.origin} with no {target!r} cannot count as right or wrong.")
    return Truth(target, rows, _moderate(values[rows]), found)


def _moderate(numbers: NDArray[Any]) -> NDArray[Any]:
    if (largest := float(np.abs(numbers).max(initial=0))) > MAX_TARGET:
        raise RulecError(f"An answer as large as {largest:g} cannot be scored. The limit is {MAX_TARGET:g}.")
    return numbers
