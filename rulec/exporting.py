"""`rulec.export`: a model as code that runs without rulec, on request with proof that it agrees with the model."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from rulec.api import Model, load
from rulec.errors import RulecError, notify
from rulec.files import FilePath
from rulec.ir.outputs import DEFAULT_OUTPUT_COLUMN

if TYPE_CHECKING:
    from rulec.data.opening import Data

_DEFAULT_DIALECT, _DEFAULT_TABLE = "sqlite", "data"


def export(
    model: Model | FilePath,
    to: str = "sql",
    dialect: str = _DEFAULT_DIALECT,
    table: str = _DEFAULT_TABLE,
    *,
    output_column: str = DEFAULT_OUTPUT_COLUMN,
    proba: bool = False,
    explain: bool = False,
    expression: bool = False,
    verify: Data | None = None,
    connect: str | None = None,
) -> str:
    """The text of a standalone Python module or an SQL query. The keywords are the flags of `rulec export`.

    With `verify`, the text is first run on those rows and on generated ones, and a difference raises ExportMismatch.
    """
    given = dict(locals())
    # Here a default cannot be told from the same value given.
    given["dialect"] = None if dialect == _DEFAULT_DIALECT else dialect
    given["table"] = None if table == _DEFAULT_TABLE else table
    return export_and_report(**given, report=lambda summary: None)


def export_and_report(
    *,
    model: Model | FilePath,
    to: str,
    dialect: str | None,
    table: str | None,
    output_column: str,
    proba: bool,
    explain: bool,
    expression: bool,
    verify: Data | None,
    connect: str | None,
    report: Callable[[str], None],
) -> str:
    """`dialect` and `table` are None unless they were given. `report` is told what was verified."""
    from rulec.emit.python import emit_python
    from rulec.emit.sql import emit_expression, emit_sql

    if to not in ("python", "sql"):
        raise RulecError(f"--to takes python or sql, not {to!r}.")
    if to == "python" and (dialect, table) != (None, None):
        raise RulecError("--dialect and --table go only with --to sql. The Python module reads rows or a CSV file.")
    shapes_outputs = proba or explain or output_column != DEFAULT_OUTPUT_COLUMN
    if expression and (to == "python" or table is not None or shapes_outputs):
        raise RulecError(
            "--expression gives SQL for the label alone, to be used in your own query. "
            "It does not go with --to python, --table, --output-column, --proba or --explain."
        )
    dialect, table = _DEFAULT_DIALECT if dialect is None else dialect, _DEFAULT_TABLE if table is None else table
    needs_server = verify is not None and dialect == "postgres"
    if needs_server and connect is None:
        raise RulecError("Verifying on PostgreSQL needs a server. Add --connect postgresql://USER@HOST:PORT/DATABASE.")
    if connect is not None and not needs_server:
        raise RulecError("--connect goes only with --to sql --dialect postgres --verify DATA.")
    exported = (load(model) if isinstance(model, str | os.PathLike) else model)._ir
    if to == "python":
        code = emit_python(exported)
        # The module always offers all that the model can say.
        proba, explain = bool(exported.classes), exported.kind in ("rules", "tree")
    elif expression:
        code = emit_expression(exported, dialect)
    else:
        code = emit_sql(
            exported, dialect=dialect, table=table, output_column=output_column, proba=proba, explain=explain
        )
    if verify is not None:
        from rulec.data.opening import open_source
        from rulec.verify.comparison import verify_export
        from rulec.verify.running import Export

        refuse_url(verify)
        runnable = Export(code, None if to == "python" else dialect, table, expression, explain, proba, connect)
        verdict = verify_export(exported, runnable, open_source(verify))
        report(verdict.summary)
        for gap in verdict.gaps:
            notify(gap)
    if to == "python" and shapes_outputs:
        notify("--proba, --explain and --output-column shape SQL only. Give them to the Python script when you run it.")
    if exported.kind == "knn":
        notify(
            "A KNN model is its training rows, so this code contains every one of them. Share it as you would the data."
        )
    return code


def refuse_url(data: object) -> None:
    """A URL in the wrong place would be quoted in an error, password and all."""
    if isinstance(data, str) and ("://" in data or "password=" in data):
        raise RulecError("--verify takes a data file. Give a database's URL after --connect.")
