"""Compares an export's answers with the library's, on the user's rows and on generated ones."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rulec.analysis.space import Row
from rulec.backends.registry import Run
from rulec.data.columns import ColumnReader
from rulec.data.inputs import read_inputs
from rulec.data.opening import open_source
from rulec.data.source import Source
from rulec.data.table import Column, Table
from rulec.engine.interpreter import run_program
from rulec.engine.predictions import Decided, Voted
from rulec.errors import ExportMismatch, RulecWarning, counted
from rulec.ir.program import FirstMatch, Program
from rulec.verify.probes import probes_for
from rulec.workers import core_count

_ROW_NUMBER = "rulec_row"
_TYPES = {"number": pa.float64(), "text": pa.string(), "boolean": pa.bool_(), "date": pa.date32()}
_MOST_NAMES = 20


class Verdict(NamedTuple):
    summary: str
    # What the comparison did not cover.
    gaps: list[str]


def verify_export(program: Program, run_code: Callable[[pa.Table], Run], source: Source) -> Verdict:
    """Raises ExportMismatch unless every output agrees on every row."""
    probes, missing = probes_for(program), program.header.missing
    table = read_inputs(source, program.inputs, missing)
    rows = _rows(table, probes.rows)
    run = run_code(rows)
    with warnings.catch_warnings():
        # Generated rows are odd on purpose, and the user's have had their notices.
        warnings.simplefilter("ignore", RulecWarning)
        expected = run_program(program, read_inputs(open_source(rows), program.inputs, missing), core_count())
    _compare(expected, run, rows, source)
    gaps = _unexercised(expected) if isinstance(expected, Decided) else []
    gaps += _local_spellings(source, table, missing)
    if probes.skipped_tests:
        gaps.append(f"The model has so many tests that {probes.skipped_tests:,} got no generated rows of their own.")
    gaps += run.gaps
    summary = (
        f"Verified in {run.runner}: all {counted(rows.num_rows, 'row')} agree with the model "
        f"({source.row_count:,} from {source.origin}, {len(probes.rows):,} generated)."
    )
    if isinstance(expected, Decided):
        noun = "rules, counting otherwise" if isinstance(expected.lookup.of, FirstMatch) else "leaves"
        reached = f"{len(np.unique(expected.decisions)):,} of {len(expected.lookup.names):,}"
        summary += f" They reach {reached} {noun}."
    return Verdict(summary, gaps)


def _rows(table: Table, generated: Sequence[Row]) -> pa.Table:
    """The row's number and each input in its own type: the user's rows, then the generated ones."""
    number = _ROW_NUMBER
    while number in {name.lower() for name in table.columns}:
        number += "_"
    columns = {number: pa.array(np.arange(table.row_count + len(generated), dtype=np.int64))}
    for name, column in table.columns.items():
        made = pa.array([row[name] for row in generated], _TYPES[column.type])
        columns[name] = pa.chunked_array([_arrow(column), made])
    return pa.table(columns)


def _arrow(column: Column) -> pa.Array:
    cells = pa.array(column.values, mask=column.missing())
    if column.is_ordered:
        return cells.cast(pa.int32()).cast(pa.date32()) if column.type == "date" else cells
    return pa.array(column.categories, _TYPES[column.type]).take(cells)


def _compare(expected: Decided | Voted, run: Run, rows: pa.Table, source: Source) -> None:
    columns = [expected.labels().tolist()]
    columns += [expected.names().tolist()] if run.explain and isinstance(expected, Decided) else []
    exact = len(columns)
    columns += expected.probabilities().T.tolist() if run.proba else []

    def agree(got: Sequence[Any], wanted: Sequence[Any]) -> bool:
        if len(got) != len(wanted) or None in got or tuple(got[:exact]) != tuple(wanted[:exact]):
            return False
        return all(math.isclose(*pair, rel_tol=run.tolerance) for pair in zip(got[exact:], wanted[exact:], strict=True))

    wanted = list(zip(*columns, strict=True))
    wrong = [at for at, pair in enumerate(zip(run.results, wanted, strict=True)) if not agree(*pair)]
    if wrong:
        at = wrong[0]
        place = f"{source.place(at)} of {source.origin}" if at < source.row_count else "a generated row"
        cells = ", ".join(f"{name} = {_shown(rows[name][at].as_py())}" for name in rows.column_names[1:])
        raise ExportMismatch(
            f"In {run.runner} the export disagrees with the model on {len(wrong):,} of "
            f"{counted(rows.num_rows, 'row')}. The first is {place}:\n  {cells}\n"
            f"  model:  {', '.join(map(_shown, wanted[at]))}\n  export: {', '.join(map(_shown, run.results[at]))}"
        )


def _shown(value: object) -> str:
    return "missing" if value is None else repr(value) if isinstance(value, str) else str(value)


def _local_spellings(source: Source, table: Table, missing: Sequence[str]) -> Iterator[str]:
    """The export was given typed values, so the comparison cannot show that it knows no decimal comma."""
    if source.locale is None:
        return
    for name, column in table.columns.items():
        if column.type == "text":
            continue
        strict = ColumnReader(replace(source, locale=None), source.find(name), missing)
        differs = (strict.read(column.type).values != column.values) & ~column.missing()
        if count := int(differs.sum()):
            flagged = np.isin(np.arange(len(strict.texts)), strict.distinct.codes[differs])
            yield strict.about(
                f"the export would not read {counted(count, 'cell')} as rulec does, {'first ' * (count > 1)}"
                f"{strict.describe(flagged)}. It was verified on their values, and needs plain numbers and ISO dates."
            )


def _unexercised(expected: Decided) -> list[str]:
    reached = set(np.unique(expected.decisions).tolist())
    names = [name for at, name in enumerate(expected.lookup.names) if at not in reached]
    more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    listing = ", ".join(names[:_MOST_NAMES]) + more
    return [f"Not exercised, since no row was found to reach them: {listing}."] if names else []
