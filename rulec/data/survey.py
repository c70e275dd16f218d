"""Types each batch just as if the table had been read whole.

How a cell is read can hang on the rest of its column: one 25/12/2026 makes every date day-first. So the batches are
surveyed first, for one example of each form of cell and how many cells have that form. The ordinary reader finds
the same errors and notices in these examples as in the whole column, and reads a batch in their light.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rulec.data.batches import Batches
from rulec.data.columns import ColumnReader
from rulec.data.distinct import Distinct
from rulec.data.inputs import (
    compare_with_model,
    is_blank,
    note_blank_columns,
    note_blank_inputs,
    read_inputs,
    readings_of,
)
from rulec.data.lookalikes import MOST_COMPARED
from rulec.data.source import Source
from rulec.data.table import Column, Rows, Table
from rulec.errors import notify
from rulec.ir.schema import Input
from rulec.workers import core_count, in_parallel


class _Examples:
    """The first cell of each form in a column, where it is, and how many cells it stands for."""

    def __init__(self) -> None:
        self.index_of: dict[Hashable, int] = {}
        self.texts: list[str] = []
        self.positions: list[int] = []
        self.counts: list[int] = []

    def add(self, reader: ColumnReader, forms: Sequence[Hashable]) -> None:
        distinct, first_rows = reader.distinct, None
        for code, (form, count) in enumerate(zip(forms, distinct.counts.tolist(), strict=True)):
            index = self.index_of.setdefault(form, len(self.texts))
            if index == len(self.texts):
                if first_rows is None:
                    first_rows = np.unique(distinct.codes, return_index=True)[1]
                self.texts.append(distinct.texts[code])
                self.positions.append(reader.source.positions[first_rows[code]])
                self.counts.append(0)
            self.counts[index] += count

    def reader(self, like: Source, name: str, missing: Sequence[str], wanted: Input | None = None) -> ColumnReader:
        source = replace(like, columns={name: self.texts}, positions=np.array(self.positions, np.intp))
        codes = np.arange(len(self.texts), dtype=np.int32)
        return ColumnReader(source, name, missing, Distinct(self.texts, codes, np.array(self.counts, np.intp)), wanted)

    def before(self, batch: Distinct) -> Distinct:
        """A batch's texts, below the examples, which already count them."""
        counts = np.concatenate([self.counts, np.zeros(len(batch.texts), np.intp)])
        return Distinct(self.texts + batch.texts, batch.codes + np.int32(len(self.texts)), counts)


class _Survey:
    """Of one input."""

    def __init__(self, wanted: Input, name: str, missing: Sequence[str]) -> None:
        self.wanted, self.name, self.missing = wanted, name, missing
        self.examples = _Examples()
        # Numbers or dates that every batch converts whole, and that so need examples only of unreadable cells.
        self.is_clean = wanted.is_ordered
        self.needs_second_look = False

    def look(self, source: Source) -> None:
        reader, kind = self._reader(source), self.wanted.type
        if self.is_clean:
            column = reader.cast_whole(kind, allow_codes=True)
            self.is_clean = column is not None
            self.needs_second_look = not self.is_clean
            if self.needs_second_look:
                self.examples = _Examples()
            elif column and column.unreadable:
                self.look_closely(source.where(~column.unreadable.missing()))
        elif kind == "boolean":
            self.look_closely(source)
        elif self.wanted.known_texts and len(self.examples.texts) <= MOST_COMPARED + len(reader.markers):
            self.examples.add(reader, reader.meanings)
        elif not self.wanted.is_ordered:
            self.examples.add(reader, [None if each is None else "" for each in reader.meanings])

    def look_closely(self, source: Source) -> None:
        reader = self._reader(source)
        self.examples.add(reader, reader.forms(self.wanted.type))

    def read(self, source: Source) -> Column:
        reader = self._reader(source)
        if self.needs_second_look:
            reader = self._reader(source, self.examples.before(reader.distinct))
        return reader.read(self.wanted.type)

    def _reader(self, source: Source, given: Distinct | None = None) -> ColumnReader:
        return ColumnReader(source, self.name, self.missing, given, self.wanted)


def input_reader(
    batches: Batches, inputs: Sequence[Input], missing: Sequence[str], *, note_blanks: bool = True
) -> Callable[[Source], Table]:
    """`read_inputs` for each batch. The errors and notices of the whole table come now."""
    first = batches.first
    if not batches.parts:
        table = read_inputs(first, inputs, missing)
        if note_blanks:
            note_blank_columns(table, first.origin)
        return lambda _: table
    names = [each.name for each in inputs]
    surveys = [_Survey(each, first.find_input(each, names), missing) for each in inputs]

    def by_column(step: Callable[[_Survey, Source], Any], chosen: list[_Survey], source: Source) -> list[Any]:
        return in_parallel(lambda survey: step(survey, source), chosen, core_count())

    for source in batches:
        by_column(_Survey.look, surveys, source)
    if doubtful := [survey for survey in surveys if survey.needs_second_look]:
        for source in batches:
            by_column(_Survey.look_closely, doubtful, source)
    readers = [survey.examples.reader(first, survey.name, missing, survey.wanted) for survey in surveys]
    columns = [reader.read(each.type) for reader, each in zip(readers, inputs, strict=True)]
    for notice in (notice for reader in readers for notice in reader.notices):
        notify(notice)
    compare_with_model(inputs, columns, first.origin)
    if note_blanks:
        _note_blanks(surveys, batches)
    others = {use: input_reader(batches, own, (), note_blanks=False) for use, own in readings_of(inputs).items()}

    def read(source: Source) -> Table:
        table = Table(dict(zip(names, by_column(_Survey.read, surveys, source), strict=True)), source.row_count)
        return table.with_readings({use: own(source) for use, own in others.items()})

    return read


def _note_blanks(surveys: Sequence[_Survey], batches: Batches) -> None:
    """The first batch is nearly always enough to show that no input is blank."""
    surveys = [survey for survey in surveys if is_blank(survey.read(batches.first))]
    row_count = 0
    for source in batches if surveys else ():
        surveys = [survey for survey in surveys if is_blank(survey.read(source))]
        row_count += source.row_count
        if not surveys:
            break
    note_blank_inputs((survey.wanted.name for survey in surveys), row_count, batches.first.origin)


def distinct_cells(
    batches: Batches, name: str, missing: Sequence[str]
) -> tuple[ColumnReader, Callable[[Source], Rows]]:
    """A reader that has seen every text of a column, and a function that finds a batch's rows among the reader's."""
    if not batches.parts:
        return ColumnReader(batches.first, name, missing), lambda batch: slice(None)
    examples = _Examples()
    for source in batches:
        reader = ColumnReader(source, name, missing)
        examples.add(reader, reader.texts)

    def rows_of(batch: Source) -> Rows:
        reader = ColumnReader(batch, name, missing)
        return reader.distinct.spread([examples.index_of[text] for text in reader.texts], np.intp)

    return examples.reader(batches.first, name, missing), rows_of
