"""Runs exported text on rows, whose first column numbers them."""

import pickle
import subprocess
import sys
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from rulec.emit.sql_spelling import table_parts
from rulec.errors import ExportMismatch, RulecError
from rulec.verify.engines import Rows, open_engine, tuples_of

_SCORER = """
import pickle, sys
code, names, rows, explain, proba = pickle.load(sys.stdin.buffer)
module = {"__name__": "exported"}
exec(compile(code, "exported.py", "exec"), module)
answers = []
for row in (dict(zip(names, cells)) for cells in rows):
    rule = [module["explain"](row)] if explain else []
    answers.append((module["predict"](row), *rule, *(module["predict_proba"](row).values() if proba else ())))
pickle.dump(answers, sys.stdout.buffer)
"""


@dataclass(frozen=True)
class Export:
    """Exported text, and how to call it."""

    code: str
    # None for Python.
    dialect: str | None = None
    table: str = "data"
    expression: bool = False
    # Which outputs follow the label.
    explain: bool = False
    proba: bool = False
    connect: str | None = field(default=None, repr=False)


class Run(NamedTuple):
    # For each row in order, its outputs.
    answers: Rows
    # What ran it, with the version.
    runner: str
    # Whether the query had to be pointed at a temporary table of another name.
    renamed: bool = False


def run_export(export: Export, rows: pa.Table) -> Run:
    return _run_python(export, rows) if export.dialect is None else _run_sql(export, export.dialect, rows)


def _run_python(export: Export, rows: pa.Table) -> Run:
    request = (export.code.encode(), rows.column_names, list(tuples_of(rows)), export.explain, export.proba)
    # Isolated, and with the standard library alone.
    command = [sys.executable, "-I", "-S", "-c", _SCORER]
    done = subprocess.run(command, input=pickle.dumps(request), capture_output=True, check=False)
    if done.returncode:
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ExportMismatch(f"The export failed in Python: {last_line or f'exit code {done.returncode}'}")
    return Run(pickle.loads(done.stdout), f"Python {sys.version.split()[0]}")


def _run_sql(export: Export, dialect: str, rows: pa.Table) -> Run:
    with open_engine(dialect, export.connect) as engine:
        runner, wanted = f"{engine.dialect.title} {engine.version}", table_parts(export.table, engine.dialect)
        try:
            stored = engine.load(wanted, rows)
        except engine.error as error:
            raise RulecError(f"{runner} would not store the rows in a temporary table: {_brief(error)}") from None
        query = export.code
        if export.expression:
            query = f"SELECT *,\n{query}FROM {engine.quoted(stored)}"
        elif stored != wanted:
            before, _, after = query.rpartition(f"\nFROM (SELECT * FROM {engine.quoted(wanted)})")
            query = f"{before}\nFROM (SELECT * FROM {engine.quoted(stored)}){after}"
        try:
            results = sorted(engine.run(query), key=lambda row: row[0])
        except engine.error as error:
            raise ExportMismatch(f"The export failed in {runner}: {_brief(error)}") from None
    if [row[0] for row in results] != list(range(rows.num_rows)):
        raise ExportMismatch(
            f"The export lost or repeated rows in {runner}: {rows.num_rows:,} became {len(results):,}."
        )
    return Run([row[rows.num_columns :] for row in results], runner, stored != wanted)


def _brief(error: Exception) -> str:
    # An error from Java starts with a line that says only which call failed.
    first, _, rest = str(error).strip().partition("\n")
    return (rest[2:].partition("\n")[0] if rest.startswith(": ") else first)[:300]
