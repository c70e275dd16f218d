"""The one reader of a table's true answers, whether they are to be learned or to score a model."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.batches import Batches
from rulec.data.columns import MANY_VALUES, ColumnReader
from rulec.data.dataset import Dataset
from rulec.data.inputs import read_inputs, read_weights, readable_rows
from rulec.data.labels import are_quantities, encode_labels, label_type, merged_spellings
from rulec.data.log_format import ABSENT
from rulec.data.source import Source
from rulec.data.survey import distinct_cells, input_reader
from rulec.data.table import MISSING_CODE, Table
from rulec.errors import RulecError, counted, notify, quoted, shortened
from rulec.ir.schema import ColumnType, Cost, Input, Label, Schema
from rulec.limits import MAX_TARGET


class TargetColumn:
    """Every error and notice about the column comes when this is made. `read` then gives any batch's answers."""

    def __init__(
        self,
        batches: Batches,
        name: str,
        missing: Sequence[str],
        task: str | None,
        known: Sequence[Label] = (),
        stated: ColumnType | None = None,
        *,
        note_blanks: bool = True,
    ) -> None:
        """`known` are a model's classes, which keep their places. With no `task`, the column's look decides."""
        self.name, self._batches = name, batches
        self.classes: tuple[Label, ...] = ()
        values = None if task == "regression" else self._classes_reader(missing, task, known, stated)
        self._values = values or self._numbers_reader(missing)
        self._check(len(known), note_blanks)

    def read(self, batch: Source) -> tuple[NDArray[np.bool_], NDArray[Any]]:
        """Which rows have an answer, and those answers."""
        values = self._values(batch)
        labelled = values != MISSING_CODE if self.classes else ~np.isnan(values)
        return labelled, values if labelled.all() else values[labelled]

    def labelled(self) -> NDArray[np.bool_]:
        """Which rows of the whole table have an answer."""
        return np.concatenate([self.read(batch)[0] for batch in self._batches])

    def dataset(self, batch: Source, table: Table, costs: tuple[Cost, ...] = ()) -> Dataset:
        """The rows of a batch that have an answer. `table` holds the inputs of all its rows."""
        labelled, y = self.read(batch)
        return Dataset(
            table if len(y) == len(labelled) else table.take(labelled), self.name, self.classes, y, None, costs
        )

    def without_inputs(self, batch: Source, costs: tuple[Cost, ...] = ()) -> Dataset:
        return self.dataset(batch, Table({}, batch.row_count), costs)

    def _classes_reader(
        self, missing: Sequence[str], task: str | None, known: Sequence[Label], stated: ColumnType | None
    ) -> Callable[[Source], NDArray[Any]] | None:
        """None where the column turns out to hold a quantity."""
        reader, rows_of = distinct_cells(self._batches, self.name, missing)
        kind = type(known[0]) if known else label_type(reader, stated, as_classes=bool(task))
        if not task and (kind is float or (kind is int and are_quantities(reader))):
            numbers = "fractional numbers" if kind is float else "many different numbers"
            merged = f", in which {pair} are one number" if (pair := merged_spellings(reader)) else ""
            notify(
                f"The target {quoted(self.name)} has {numbers}, so this is a regression{merged}. "
                "For classes, pass --task classification."
            )
            return None
        self.classes, codes = encode_labels(reader, kind, known, is_stated=bool(stated))
        if kind is int and not task and len(self.classes) > MANY_VALUES:
            notify(
                f"The target {quoted(self.name)} has {len(self.classes)} whole numbers, each taken as a class. "
                "If they are quantities, pass --task regression."
            )
        return (lambda batch: codes[rows_of(batch)]) if self.classes else lambda batch: np.full(batch.row_count, np.nan)

    def _numbers_reader(self, missing: Sequence[str]) -> Callable[[Source], NDArray[Any]]:
        table_of = input_reader(self._batches, [Input(name=self.name, type="number")], missing, note_blanks=False)
        return lambda batch: table_of(batch).columns[self.name].values

    def _check(self, known: int, note_blanks: bool) -> None:
        origin, name = self._batches.first.origin, self.name
        usable = familiar = unusable = 0
        first = ""
        for batch in self._batches:
            labelled, y = self.read(batch)
            if (beyond := np.abs(y) > MAX_TARGET).any():
                place = batch.place(int(np.flatnonzero(labelled)[beyond.argmax()]))
                raise RulecError(
                    f"The target {quoted(name)} has a number beyond the limit of {MAX_TARGET:g}, on {place}. "
                    "Rescale it."
                )
            usable, familiar = usable + len(y), familiar + int(np.count_nonzero(y < known))
            unusable += len(labelled) - len(y)
            first = first or (batch.place(int(labelled.argmin())) if unusable else "")
        if not usable:
            raise RulecError(
                f"The target {quoted(name)} has no usable value in {origin}. Choose another with --target."
            )
        if known and not familiar:
            own, others = (shortened(", ".join(map(quoted, x))) for x in (self.classes[:known], self.classes[known:]))
            raise RulecError(
                f"No value of {quoted(name)} in {origin} is a class of the model: it has {others}, and the model "
                f"gives {own}. Check --target, or rename the model's answers to match the column."
            )
        if unusable and note_blanks:
            notify(f"Left out {counted(unusable, 'row')} of {origin} with no {quoted(name)}, from {first}.")


def model_target(data: Source | Batches, header: Schema, classes: Sequence[Label], named: str | None) -> TargetColumn:
    """For a model with this header: the column named, else the model's target, else the last column."""
    batches = data if isinstance(data, Batches) else Batches(data)
    batches = batches.changed(Source.in_points) if header.percent_as_points else batches
    first = batches.first.require_rows()
    name = first.find(named or (header.target.name if header.target else first.names[-1]))
    return TargetColumn(
        batches, name, header.missing, "regression" if header.is_regression else "classification", classes
    )


def has_values(source: Source, name: str, header: Schema) -> bool:
    return bool(ColumnReader(source, source.find(name), header.missing).read("text").categories)


def optional_target(source: Source, header: Schema, classes: Sequence[Label], named: str | None) -> TargetColumn | None:
    """For work that can do without answers: the column named, else the model's target if the table has it filled."""
    if named is None:
        named = source.find(header.target.name) if header.target and source.has(header.target.name) else None
        if not named or not has_values(source, named, header):
            return None
        # In a decision log, a key that only some callers sent is no record of the truth.
        if isinstance(cells := source.cells(named), list) and any(each is ABSENT for each in cells):
            return None
    return model_target(source, header, classes, named)


def read_dataset(
    source: Source, header: Schema, inputs: Sequence[Input], target: TargetColumn, weight: str | None = None
) -> tuple[Dataset, Source]:
    """The rows that have an answer, typed as a model reads them, and as they were given."""
    labelled, y = target.read(source)
    source = source.where(labelled)
    table = read_inputs(source, inputs, header.missing)
    if not (readable := readable_rows(table, source)).all():
        source, table, y = source.where(readable), table.take(readable), y[readable]
    return Dataset(
        table,
        target.name,
        target.classes,
        y,
        read_weights(source, weight),
        header.costs,
        header.missing,
        percent_as_points=header.percent_as_points,
    ), source
