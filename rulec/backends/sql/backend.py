"""The SQL target: its options, and how to run a query on a real engine."""

import os
from collections.abc import Sequence
from typing import Any

from rulec.backends.registry import Backend, ExportOptions, ResultRows, Run
from rulec.backends.sql.dialect import dialect_named
from rulec.backends.sql.dialects import DIALECTS
from rulec.backends.sql.query import emit_sql, output_names
from rulec.backends.sql.quoting import quote_names, table_parts
from rulec.errors import ExportMismatch, RulecError
from rulec.ir.outputs import nested
from rulec.ir.program import Program, Steps

_RENAMED = "A temporary table has no schema, so the query was run with the table's name unqualified."
_TRANSLATED = (
    "Nothing was run on {0}. This SQL is written from its documentation, and only a translation was verified. "
    "Try it on some rows in {0} before you deploy."
)
_TYPED = "The plain form was run on typed values in the model's spelling. Your table must be as its head comment says."


def _check(options: ExportOptions, verifying: bool) -> None:
    if options.expression and ((options.table is not None and not options.verify_table) or options.shapes_outputs):
        raise RulecError(
            "--expression gives SQL for the label alone, to be used in your own query. "
            "It does not go with --table, --output-column, --proba, --explain or --reasons."
        )
    dialect = dialect_named(options.dialect)
    if not (options.plain or dialect.macros):
        raise RulecError(f"{dialect.title} has only the plain form, for columns of the declared types. Add --plain.")
    if options.nested and not dialect.has_structs:
        raise RulecError(f"--nested reads structs, which {dialect.title} lacks. Give each path a column, in a view.")
    if options.verify_table and dialect.open_own is None:
        raise RulecError(
            f"--verify-table cannot reach {dialect.title}. Save some rows to a file, and use --verify DATA."
        )
    connects = options.verify_table or (verifying and dialect.server_url)
    if connects and options.connect is None:
        needed = (
            f"a server. Add --connect {dialect.server_url}" if dialect.server_url else "its file. Add --connect FILE"
        )
        raise RulecError(f"Verifying on {dialect.title} needs {needed}.")
    served = (
        "|".join(name for name in DIALECTS if dialect_named(name).server_url) if options.connect is not None else ""
    )
    if options.connect is not None and not connects:
        raise RulecError(f"--connect goes only with --verify-table, or with --dialect {served} --verify DATA.")
    if options.connect is not None and not dialect.server_url and not os.path.isfile(options.connect):  # noqa: PTH113
        # It is not quoted, since it may be a URL with a password.
        raise RulecError(
            f"For {dialect.title}, --connect takes a file that exists. For a server, add --dialect {served}."
        )


def _run(code: str, program: Program, options: ExportOptions, rows: Any) -> Run:
    dialect = dialect_named(options.dialect)
    rows = rows if dialect.infinity else _finite(rows)
    with dialect.connect(options.connect) as connection:
        runner = connection.stand_in or f"{dialect.title} {connection.version}"
        wanted = table_parts(options.table, dialect)
        table = _with_timestamps(rows, program) if options.plain else rows
        table = _with_structs(table, program) if options.nested else table
        try:
            stored = connection.load(wanted, table)
        except connection.error as error:
            raise RulecError(f"{runner} would not store the rows in a temporary table: {brief(error)}") from None
        if options.expression:
            code = f"SELECT *,\n{code}FROM {quote_names(stored, dialect)}"
        elif stored != wanted:
            before, _, after = code.rpartition(f"FROM {quote_names(wanted, dialect)}")
            code = f"{before}FROM {quote_names(stored, dialect)}{after}"
        try:
            results = sorted(connection.run(code), key=lambda row: row[0])
        except connection.error as error:
            raise ExportMismatch(f"The export failed in {runner}: {brief(error)}") from None
    if [row[0] for row in results] != list(range(rows.num_rows)):
        raise ExportMismatch(
            f"The export lost or repeated rows in {runner}: {rows.num_rows:,} became {len(results):,}."
        )
    # In the plain form some engines also give the steps' columns.
    first = -len(output_names(program, options)) if options.plain else table.num_columns
    caveats = {_RENAMED: stored != wanted, _TYPED: options.plain, _TRANSLATED: connection.stand_in}
    gaps = [text.format(dialect.title) for text, applies in caveats.items() if applies]
    return as_run([row[first:] for row in results], runner, program, options, gaps)._replace(rows=rows)


def as_run(outputs: ResultRows, runner: str, program: Program, options: ExportOptions, gaps: Sequence[str] = ()) -> Run:
    columns = options.step_columns(program, program.output) if isinstance(program.output, Steps) else ()
    return Run(outputs, options.explain, options.proba, runner, gaps, columns)


def _finite(rows: Any) -> Any:
    """With NULL for NaN and infinity."""
    import pyarrow.compute as pc

    for at, column in enumerate(rows.columns):
        if column.type == "double":
            rows = rows.set_column(at, rows.column_names[at], pc.if_else(pc.is_finite(column), column, None))
    return rows


def _with_timestamps(rows: Any, program: Program) -> Any:
    """Verification holds them as text."""
    for name in (each.name for each in program.inputs if each.type == "timestamp"):
        rows = rows.set_column(rows.column_names.index(name), name, rows[name].cast("timestamp[us]"))
    return rows


def _with_structs(rows: Any, program: Program) -> Any:
    """Verification holds each path as a column."""
    import pyarrow as pa

    def packed(own: Any) -> Any:
        return pa.StructArray.from_arrays([*map(packed, own.values())], [*own]) if isinstance(own, dict) else own

    flat = {name: rows[name].combine_chunks() for name in rows.column_names}
    columns = nested(flat, {each.name: each.path for each in program.inputs if each.path})
    return pa.table({name: packed(own) for name, own in columns.items()})


def brief(error: Exception) -> str:
    # An error from Java starts with a line that says only which call failed.
    first, _, rest = str(error).strip().partition("\n")
    return (rest[2:].partition("\n")[0] if rest.startswith(": ") else first)[:300]


BACKEND = Backend(
    _check,
    lambda program, options: emit_sql(program, dialect_named(options.dialect), options),
    _run,
    stays_in_range=lambda options: options.plain or not dialect_named(options.dialect).finite,
)
