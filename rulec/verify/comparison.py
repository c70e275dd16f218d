"""Compares an export's answers with the library's, on the user's rows and on generated ones."""

import json
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rulec.analysis.space import Row
from rulec.backends.registry import Run
from rulec.data.cells import text_of
from rulec.data.columns import ColumnReader
from rulec.data.distinct import Cells
from rulec.data.inputs import read_inputs
from rulec.data.opening import open_source
from rulec.data.source import Source
from rulec.data.table import Column, Table
from rulec.engine.interpreter import run_program
from rulec.engine.predictions import Decided, Voted
from rulec.engine.steps import Computed
from rulec.errors import ExportMismatch, RulecWarning, counted
from rulec.ir.program import Descend, Margins, Program, Steps
from rulec.ir.schema import apart_from
from rulec.verify.probes import probes_for, within_assumptions
from rulec.workers import core_count

_ROW_NUMBER = "rulec_row"
_TYPES = {
    "number": pa.float64(),
    "text": pa.string(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "ordered": pa.string(),
    "timestamp": pa.string(),
}
# Targets compute a score's odds and a margin's link with their own `pow` and `exp`, whose last digit may differ.
ODDS_TOLERANCE = 1e-12
# A last digit of a power or a logarithm can grow by this much in what is computed from it.
_POWER_TOLERANCE = 1e-9
_MOST_NAMES = 20
_MOST_DIGITS = 38


class Verdict(NamedTuple):
    summary: str
    # What the comparison did not cover.
    gaps: list[str]


def verify_export(
    program: Program,
    run_code: Callable[[pa.Table], Run],
    source: Source,
    reaching: Sequence[Row] = (),
    *,
    plain: bool = False,
    in_range: bool = False,
    engine_types: Sequence[str] = (),
) -> Verdict:
    """Raises ExportMismatch unless every output agrees on every row. `reaching` are rows for the rules of `Steps`."""
    probes, missing = probes_for(program, reaching, engine_types), program.header.missing
    table = read_inputs(source, program.inputs, missing)
    rows = _rows(table, within_assumptions(probes.rows, program, plain=plain, in_range=in_range))

    def place(at: int) -> str:
        return f"{source.place(at)} of {source.origin}" if at < source.row_count else "a generated row"

    run, expected = _run_both(program, run_code, rows, place)
    # The library has read those rows already, so they say nothing of how the export reads a cell.
    names = [each.name for each in program.inputs]
    raw = {each.name: _as_they_stand(source.cells(source.find_input(each, names))) for each in program.inputs}
    given = pa.table({rows.column_names[0]: rows.column(0)[: source.row_count], **raw})
    if not plain and not given.equals(rows[: source.row_count]) and source.row_count:
        _run_both(program, run_code, given, lambda at: f"{place(at)}, with its cells as they stand there")
    written = probes.written if program.inputs and not plain else []
    if written:
        texts = {each.name: pa.array([row[each.name] for row in written], pa.string()) for each in program.inputs}
        numbered = pa.table({rows.column_names[0]: np.arange(len(written), dtype=np.int64), **texts})
        _run_both(program, run_code, numbered, lambda at: "a generated row of text")
    reach, gaps = coverage(expected, "no row was found to reach them")
    gaps += _local_spellings(source, table, missing)
    if probes.skipped_tests:
        gaps.append(f"The model has so many tests that {probes.skipped_tests:,} got no generated rows of their own.")
    gaps += run.gaps
    summary = (
        f"Verified in {run.runner}: all {counted(rows.num_rows + len(written), 'row')} agree with the model "
        f"({source.row_count:,} from {source.origin}, {len(probes.rows) + len(written):,} generated)."
    )
    return Verdict(summary + reach, gaps)


def _run_both(
    program: Program, run_code: Callable[[pa.Table], Run], rows: pa.Table, place: Callable[[int], str]
) -> tuple[Run, Decided | Voted | Computed]:
    run = run_code(rows)
    source = open_source(rows := rows if run.rows is None else run.rows)
    with warnings.catch_warnings():
        # Generated rows are odd on purpose, and the user's have had their notices.
        warnings.simplefilter("ignore", RulecWarning)
        expected = run_program(program, read_inputs(source, program.inputs, program.header.missing), core_count())
    compare(expected, run, replace(source, columns={name: rows[name] for name in rows.column_names[1:]}), place)
    return run, expected


def _rows(table: Table, generated: Sequence[Row]) -> pa.Table:
    """The row's number and each input in its own type: the user's rows, then the generated ones."""
    number = apart_from({name.lower() for name in table.columns}, _ROW_NUMBER)
    columns = {number: pa.array(np.arange(table.row_count + len(generated), dtype=np.int64))}
    for name, column in table.columns.items():
        made = pa.array([_cell(row[name]) for row in generated], _TYPES[column.type])
        columns[name] = pa.chunked_array([_arrow(column), made])
    return pa.table(columns)


def _cell(value: object) -> object:
    """A timestamp goes as text, so that the engine's time zone plays no part."""
    return str(value) if isinstance(value, datetime) else value


def _arrow(column: Column) -> pa.Array:
    if column.type == "timestamp":
        return pa.array([_cell(column.value(each)) for each in column.values.tolist()], pa.string())
    cells = pa.array(column.values, mask=column.missing())
    if column.is_ordered:
        return cells.cast(pa.int32()).cast(pa.date32()) if column.type == "date" else cells
    return pa.array(column.categories, _TYPES[column.type]).take(cells)


def compare(expected: Decided | Voted | Computed, run: Run, inputs: Source, place: Callable[[int], str]) -> None:
    """Raises ExportMismatch, which shows the first row that differs and says its `place`."""
    tolerance = 0.0
    if isinstance(expected, Computed):
        columns = [expected.cells(each).tolist() for each in run.columns]
        is_exact = [each.kind != "probability" and not expected.steps.is_inexact for each in run.columns]
        tolerance = _POWER_TOLERANCE if expected.steps.is_inexact else ODDS_TOLERANCE
        for at, each in enumerate(run.columns):
            if each.kind == "value" and (read := _reader_of(expected.steps, each.of)):
                columns[at] = [cell and read(cell) for cell in columns[at]]
                run = run._replace(
                    results=[(*row[:at], row[at] and read(row[at]), *row[at + 1 :]) for row in run.results]
                )
    else:
        columns = [expected.labels().tolist()]
        columns += [expected.names().tolist()] if run.explain and isinstance(expected, Decided) else []
        is_exact = [True] * len(columns)
        if isinstance(output := expected.program.output, Margins) and output.link != "identity":
            # Numbers and probabilities go through the target's own exp(), so only a class must match exactly.
            tolerance, is_exact = ODDS_TOLERANCE, [bool(expected.program.classes)]
        columns += expected.probabilities().T.tolist() if run.proba else []
        is_exact += [False] * (len(columns) - len(is_exact))
    columns = [[None if cell != cell else cell for cell in column] for column in columns]

    def agree(got: Sequence[Any], wanted: Sequence[Any]) -> bool:
        return len(got) == len(wanted) and all(
            a == b or (not exact and _is_near(a, b, tolerance))
            for a, b, exact in zip(got, wanted, is_exact, strict=True)
        )

    wanted = list(zip(*columns, strict=True))
    wrong = [at for at, pair in enumerate(zip(run.results, wanted, strict=True)) if not agree(*pair)]
    if run.refused and expected.problems:
        is_decided = expected.problems.missing()
        wrong = [at for at in wrong if is_decided[at] or at not in run.refused]
    if wrong:
        at = wrong[0]
        given = run.refused.get(at) or ", ".join(map(_shown, run.results[at]))
        cells = ", ".join(f"{name} = {_shown(column[at])}" for name, column in inputs.columns.items())
        raise ExportMismatch(
            f"In {run.runner} the export disagrees with the model on {len(wrong):,} of "
            f"{counted(len(wanted), 'row')}. The first is {place(at)}:\n  {cells}\n"
            f"  model:  {', '.join(map(_shown, wanted[at]))}\n  export: {given}"
        )


def _reader_of(steps: Steps, name: str) -> Callable[[Any], Any] | None:
    """For an output that targets write in their own ways: JSON, a date or a timestamp."""
    if step := steps.collections.get(name):
        return json.loads if step.kind == "all" else None
    is_moment = name in steps.columns and steps.columns[name].type in ("date", "timestamp")
    return (lambda cell: str(cell).replace("T", " ")) if is_moment else None


def _is_near(got: Any, wanted: Any, tolerance: float) -> bool:
    if isinstance(got, list) and isinstance(wanted, list):
        return len(got) == len(wanted) and all(_is_near(*pair, tolerance) for pair in zip(got, wanted, strict=True))
    if isinstance(got, dict) and isinstance(wanted, dict):
        return got.keys() == wanted.keys() and all(_is_near(got[key], wanted[key], tolerance) for key in got)
    if isinstance(wanted, float) and isinstance(got, int | float | Decimal):
        return math.isclose(got, wanted, rel_tol=tolerance)
    return bool(got == wanted)


def _shown(value: Any) -> str:
    value = value.as_py() if isinstance(value, pa.Scalar) else value
    return "missing" if value is None else repr(value) if isinstance(value, str) else str(value)


def _local_spellings(source: Source, table: Table, missing: Sequence[str]) -> Iterator[str]:
    """Raw cells are compared by their strict meaning, in which there is no decimal comma."""
    if source.locale is None:
        return
    for name, column in table.columns.items():
        if column.type in ("text", "ordered"):
            continue
        strict = ColumnReader(replace(source, locale=None), source.find(name, table.columns), missing)
        differs = (strict.read(column.type).values != column.values) & ~column.missing()
        if count := int(differs.sum()):
            flagged = np.isin(np.arange(len(strict.texts)), strict.distinct.codes[differs])
            yield strict.about(
                f"the export would not read {counted(count, 'cell')} as rulec does, {'first ' if count > 1 else ''}"
                f"{strict.describe(flagged)}. It needs plain numbers and ISO dates, and was verified on those."
            )


def _reached(expected: Decided | Voted | Computed) -> dict[str, bool]:
    """For each rule or leaf, whether it decided a row."""
    if isinstance(expected, Decided):
        decided = expected.decisions[expected.problems.missing() if expected.problems else slice(None)]
        hits = np.bincount(decided, minlength=len(expected.lookup.names))
        return dict(zip(expected.lookup.names, (hits > 0).tolist(), strict=True))
    if isinstance(expected, Voted):
        return {}
    return {f"{name}.{rule}": bool(rows) for name, hits in expected.hits().items() for rule, rows in hits.items()}


def coverage(expected: Decided | Voted | Computed, reason: str) -> tuple[str, list[str]]:
    """A sentence on how many rules or leaves the rows reach, and a notice of the others."""
    reached = _reached(expected)
    noun = (
        "leaves"
        if isinstance(expected, Decided) and isinstance(expected.lookup.of, Descend)
        else "rules, counting otherwise"
    )
    names = [name for name, is_reached in reached.items() if not is_reached]
    more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    reach = f" They reach {sum(reached.values()):,} of {len(reached):,} {noun}." if reached else ""
    return reach, [f"Not exercised, since {reason}: {', '.join(names[:_MOST_NAMES])}{more}."] if names else []


def _as_they_stand(cells: Cells) -> pa.Array | pa.ChunkedArray:
    """Text stays untrimmed and unread. A column of mixed types, or of one such as a timestamp, goes as its text."""
    try:
        return _typed(pa.array(cells) if isinstance(cells, list) else cells)
    except (pa.ArrowException, TypeError, OverflowError):
        values = cells if isinstance(cells, list) else cells.to_pylist()
        return pa.array([None if value is None else str.__str__(text_of(value)) for value in values], pa.string())


def _typed(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    kind, types = column.type, pa.types
    if column.is_null(nan_is_null=True).to_numpy(zero_copy_only=False).all():
        # Its type is a guess, and PostgreSQL takes no date from a column of numbers.
        return pa.nulls(len(column), pa.string())
    if types.is_dictionary(kind):
        return _typed(column.cast(kind.value_type))
    if types.is_decimal(kind) and kind.precision <= _MOST_DIGITS and 0 <= kind.scale <= kind.precision:
        return column.cast(pa.decimal128(kind.precision, kind.scale))
    for fits, stored in (
        (types.is_boolean, pa.bool_()),
        (types.is_integer, pa.int64()),
        (types.is_floating, pa.float64()),
        (types.is_date, pa.date32()),
        (types.is_string, pa.string()),
        (types.is_large_string, pa.string()),
    ):
        if fits(kind):
            return column.cast(stored)
    raise TypeError(kind)
