"""Opens the data that the public functions are given. The readers are imported on first use."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rulec.errors import RulecError

if TYPE_CHECKING:
    from rulec.data.opening import Data
    from rulec.data.source import Source
    from rulec.data.table import Table
    from rulec.ir.models import AnyModel


def opened(data: Data) -> Source:
    from rulec.data.opening import open_source

    return open_source(data)


def opened_if_given(data: Data | None, target: str | None = None) -> Source | None:
    if data is None and target is not None:
        raise RulecError("--target names a column of DATA, and no DATA was given.")
    return None if data is None else opened(data)


def opened_for(model: AnyModel, data: Data) -> Source:
    """In a list of dicts, a row that lacks an input is an error."""
    source = opened(data)
    if complaint := source.absent_key(model.used_inputs):
        raise RulecError(complaint)
    return source


def table_for(model: AnyModel, data: Data) -> Table:
    from rulec.data.inputs import UnreadableRows, note_blank_columns, read_inputs

    source = opened_for(model, data)
    table = read_inputs(source, model.used_inputs, model.header.missing)
    note_blank_columns(table, source.origin)
    tally = UnreadableRows()
    tally.add(table, source)
    tally.notify()
    return table
