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
    from rulec.data.source import Data

_DEFAULT_TABLE = "data"


def export(
    model: Model | FilePath,
    to: str = "sql",
    dialect: str = "sqlite",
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
    return export_and_report(**locals(), report=lambda summary: None)


def export_and_report(
    *,
    model: Model | FilePath,
    to: str,
    dialect: str,
    table: str,
    output_column: str,
    proba: bool,
    explain: bool,
    expression: bool,
    verify: Data | None,
    connect: str | None,
    report: Callable[[str], None],
) -> str:
    """`report` is told what was verified."""
    from rulec.emit.python import emit_python
    from rulec.emit.sql import emit_expression, emit_sql

    if to not in ("python", "sql"):
        raise RulecError(f"--to takes python or sql, not {to!r}.")
    if expression and (
        to == "python" or proba or explain or (table, output_column) != (_DEFAULT_TABLE, DEFAULT_OUTPUT_COLUMN)
    ):
        raise RulecError(
            "--expression gives SQL for the label alone, to be used in your own query. "
            "It does not go with --to python, --table, --output-column, --proba or --explain."
        )
    needs_server = verify is not None and to == "sql" and dialect == "postgres"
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
        from rulec.data.source import open_source
        from rulec.verify.comparison import verify_export
        from rulec.verify.running import Export

        refuse_url(verify)
        runnable = Export(code, None if to == "python" else dialect, table, expression, explain, proba, connect)
        verdict = verify_export(exported, runnable, open_source(verify))
        report(verdict.summary)
        for gap in verdict.gaps:
            notify(gap)
    if exported.kind == "knn":
        notify(
            "A KNN model is its training rows, so this code contains every one of them. Share it as you would the data."
        )
    return code


def refuse_url(data: object) -> None:
    """A URL in the wrong place would be quoted in an error, password and all."""
    if isinstance(data, str) and ("://" in data or "password=" in data):
        raise RulecError("--verify takes a data file. Give a database's URL after --connect.")
