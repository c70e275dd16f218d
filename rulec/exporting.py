"""`rulec.export`: a model as code that runs without rulec."""

import os

from rulec.api import Model, load
from rulec.errors import RulecError, notify
from rulec.files import FilePath


def export(
    model: Model | FilePath,
    to: str = "sql",
    dialect: str = "sqlite",
    table: str = "data",
    *,
    output_column: str = "prediction",
    proba: bool = False,
    explain: bool = False,
) -> str:
    """The text of a standalone Python module or an SQL query. The arguments after `to` shape the query."""
    from rulec.emit.python import emit_python
    from rulec.emit.sql import emit_sql

    if to not in ("python", "sql"):
        raise RulecError(f"--to takes python or sql, not {to!r}.")
    exported = (load(model) if isinstance(model, str | os.PathLike) else model)._ir
    if to == "python":
        code = emit_python(exported)
    else:
        code = emit_sql(
            exported, dialect=dialect, table=table, output_column=output_column, proba=proba, explain=explain
        )
    if exported.kind == "knn":
        notify(
            "A KNN model is its training rows, so this code contains every one of them. Share it as you would the data."
        )
    return code
