"""A `collect` on every row of a table."""

from collections.abc import Container, Iterator
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.data.table import Column, Table
from rulec.engine.arithmetic import on_rows
from rulec.engine.first_match import meets
from rulec.ir.formulas import Missing, names_in
from rulec.ir.outputs import list_text
from rulec.ir.rules import Branch
from rulec.ir.steps import Collect

_COMBINED = {"sum": np.add, "count": np.add, "min": np.minimum, "max": np.maximum}


class Lists(NamedTuple):
    # Each list as one text.
    column: Column
    # For each of the column's categories.
    items: list[tuple[Any, ...]]


def branches_held(step: Collect, table: Table) -> Iterator[tuple[Branch, NDArray[np.bool_]]]:
    """Each with the rows on which it counts."""
    none_held = np.ones(table.row_count, np.bool_)
    for branch in step.rules:
        held = meets(branch.precondition, table)
        none_held &= ~held
        yield branch, held
    if step.default:
        yield step.default, none_held


def aggregated(step: Collect, table: Table) -> Column:
    counts = step.kind == "count"
    values, is_started = np.full(table.row_count, 0.0 if counts else np.nan), np.zeros(table.row_count, np.bool_)
    for branch, held in branches_held(step, table):
        rows, (result,) = np.flatnonzero(held), branch.results
        own: Any = 1.0 if counts and branch.precondition else on_rows(result, table, rows).values if result else np.nan
        with np.errstate(all="ignore"):
            values[rows] = np.where(is_started[rows], _COMBINED[step.kind](values[rows], own), own)
        is_started |= held
    return Column("number", np.where(np.isfinite(values), values + 0.0, np.nan))


def listed(step: Collect, table: Table, whole: Container[str]) -> Lists:
    """`whole` has the names of the fields that are integers."""
    codes, found = np.zeros(table.row_count, np.intp), [tuple[Any, ...]()]
    are_whole = [each.name in whole for each in step.fields] or [False]
    for branch, held in branches_held(step, table):
        rows = np.flatnonzero(held)
        columns = [on_rows(each or Missing("number"), table, rows) for each in branch.results]
        # Rows that had the same list and gain the same item have the same list again.
        keys = codes[rows]
        for column in compress(columns, map(names_in, branch.results)):
            keys = _ranks(keys) * len(rows) + _ranks(column.values)
        _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        before, codes[rows] = codes[rows[firsts]].tolist(), len(found) + places
        for code, row in zip(before, firsts.tolist(), strict=True):
            cells: list[Any] = [each.value(each.values[row]) for each in columns]
            cells = [
                int(cell) if is_whole and cell is not None else cell
                for cell, is_whole in zip(cells, are_whole, strict=True)
            ]
            item = dict(zip(step.keys, cells, strict=True)) if step.keys else cells[0]
            found.append(found[code] if step.kind == "labels" and item in found[code] else (*found[code], item))
    items = [found[code] for code in np.unique(codes).tolist()]
    return Lists(Column("text", _ranks(codes).astype(np.int32), tuple(list_text(step, each) for each in items)), items)


def _ranks(values: NDArray[Any]) -> NDArray[np.intp]:
    return np.unique(values, return_inverse=True)[1]
