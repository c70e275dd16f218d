"""Runs an SQL export on the user's own table, whose column types and collations no copy of its rows would have."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from rulec.backends.registry import DEFAULT_TABLE, ExportOptions, Run
from rulec.backends.sql.backend import as_run, brief
from rulec.backends.sql.dialect import dialect_named
from rulec.backends.sql.query import field_of, output_names
from rulec.backends.sql.quoting import quote_names, table_parts
from rulec.data.inputs import read_inputs
from rulec.data.source import Source
from rulec.engine.interpreter import run_program
from rulec.errors import ExportMismatch, RulecError, counted, quoted
from rulec.ir.program import Program
from rulec.verify.comparison import Verdict, compare, coverage
from rulec.workers import core_count

SAMPLE_ROWS = 10_000
_PLAIN_ADVICE = (
    "\nThe plain form needs each column to have its input's type, and text to be spelled as in the model. "
    "Cast or clean it in a view, or export without --plain."
)


def verify_on_table(code: str, program: Program, options: ExportOptions) -> Verdict:
    """Raises ExportMismatch unless every output agrees on the rows that the database gives first."""
    try:
        return _verdict(*_sample(code, program, options), program)
    except ExportMismatch as mismatch:
        raise ExportMismatch(f"{mismatch}{_PLAIN_ADVICE if options.plain else ''}") from None


def _verdict(source: Source, run: Run, program: Program) -> Verdict:
    expected = run_program(program, read_inputs(source, program.inputs, program.header.missing), core_count())
    compare(expected, run, source, lambda at: f"a row of {source.origin}")
    rows = f"{'the first' if source.row_count == SAMPLE_ROWS else 'all'} {counted(source.row_count, 'row')}"
    reach, gaps = coverage(expected, "no row of the sample reached them")
    return Verdict(
        f"Verified in {run.runner}: {rows} of {source.origin} agree with the model.{reach}", [*gaps, *run.gaps]
    )


def _sample(code: str, program: Program, options: ExportOptions) -> tuple[Source, Run]:
    """The cells of the inputs, and what the export made of them. One query gives both, so they are of the same rows."""
    dialect = dialect_named(options.dialect)
    assert dialect.open_own and options.connect is not None
    table, origin = quote_names(table_parts(options.table, dialect), dialect), f"table {options.table or DEFAULT_TABLE}"
    query = f"SELECT *,\n{code}FROM {table}" if options.expression else code.rstrip().removesuffix(";")
    with dialect.open_own(options.connect) as database:
        runner, cursor = f"{dialect.title} {database.version}", database.cursor
        try:
            cursor.execute(f"SELECT * FROM {table} LIMIT 0")
        except database.error as error:
            raise RulecError(f"{runner} cannot read the {origin}: {brief(error)}") from None
        own = list(cursor.description)
        place_of = {column[0]: at for at, column in enumerate(own)}
        empty = Source(origin, place_of, np.arange(0))
        paths = [each.path if options.nested and each.path else (each.name,) for each in program.inputs]
        places = [place_of[empty.find(path[0], [each[0] for each in paths])] for path in paths]
        if not options.expression:
            _require_new(origin, place_of, output_names(program, options), exact=dialect.folds_case == "none")
        try:
            cursor.execute(f"{query}\nLIMIT 0")
            # By place, since two outputs may differ only in letter case.
            names = [f"c{at}" for at in range(len(cursor.description))]
            sample = f"rulec_sample({', '.join(names)}) AS (\n{query}\nLIMIT {SAMPLE_ROWS})"
            fields = [field_of(names[at], path[1:], dialect) for at, path in zip(places, paths, strict=True)]
            types = [own[at][1] for at in places]
            if options.nested and fields:
                cursor.execute(f"WITH {sample}\nSELECT {', '.join(fields)} FROM rulec_sample LIMIT 0")
                types = [column[1] for column in cursor.description]
            wanted = [database.fetched(kind).format(field) for kind, field in zip(types, fields, strict=True)]
            wanted += names[-len(output_names(program, options)) :]
            cursor.execute(f"WITH {sample}\nSELECT {', '.join(wanted)} FROM rulec_sample")
            rows = cursor.fetchall()
        except database.error as error:
            raise ExportMismatch(f"The export failed on the {origin} in {runner}: {brief(error)}") from None
    cells = {each.name: [row[at] for row in rows] for at, each in enumerate(program.inputs)}
    source = replace(empty, columns=cells, positions=np.arange(1, len(rows) + 1)).require_rows()
    return source, as_run([row[len(places) :] for row in rows], runner, program, options)


def _require_new(origin: str, columns: Iterable[str], outputs: Sequence[str], *, exact: bool) -> None:
    """The query would fail too, but in the engine's words."""
    names = set(outputs if exact else map(str.lower, outputs))
    for name in columns:
        if (name if exact else name.lower()) in names:
            raise RulecError(
                f"The {origin} already has a column {quoted(name)}, which is the name of an output. "
                "Choose another name with --output-column, or score a view without that column."
            )
