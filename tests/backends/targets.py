"""Run a model on rows in each target. Each gives a (label, rule name, *probabilities) for every row.

A vote has None for its rule.
"""

import pickle
import sqlite3
import subprocess
import sys
import warnings
from contextlib import closing
from datetime import date

from rulec.backends.python.module import emit_python
from rulec.backends.registry import ExportOptions, backend_named
from rulec.data.inputs import read_inputs
from rulec.data.opening import open_source
from rulec.engine.predictions import Decided
from rulec.errors import RulecWarning
from rulec.inference import apply_model
from rulec.lowering import lower

_WORKER = """
import pickle, sys
while sys.stdin.buffer.peek():
    source, rows, proba = pickle.load(sys.stdin.buffer)
    try:
        module = {"__name__": "generated"}
        exec(compile(source.encode(), "generated.py", "exec"), module)
        shares = lambda row: module["predict_proba"](row).values() if proba else ()
        explain = module.get("explain", lambda row: None)
        answer = [(module["predict"](row), explain(row), *shares(row)) for row in rows]
    except Exception as error:
        answer = error
    pickle.dump(answer, sys.stdout.buffer)
    sys.stdout.buffer.flush()
"""


def emit_sql(model, **options):
    return backend_named("sql").emit(lower(model), ExportOptions(**options))


class IsolatedPython:
    """One interpreter that sees only the standard library, kept alive to run many modules."""

    def __init__(self, executable=sys.executable):
        command = [executable, "-I", "-S", "-W", "error", "-c", _WORKER]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def run(self, model, rows):
        pickle.dump((emit_python(lower(model)), rows, not model.header.is_regression), self.process.stdin)
        self.process.stdin.flush()
        answer = pickle.load(self.process.stdout)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self):
        self.process.communicate()


def run_engine(model, rows):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RulecWarning)
        source = open_source({name: [row[name] for row in rows] for name in rows[0]})
        answers = apply_model(model, read_inputs(source, model.used_inputs, model.header.missing))
    shares = [()] * len(rows) if model.header.is_regression else answers.probabilities().tolist()
    names = answers.names() if isinstance(answers, Decided) else [None] * len(rows)
    return [(label, name, *share) for label, name, share in zip(answers.labels().tolist(), names, shares, strict=True)]


def database(rows, declaration="", table="data"):
    """An in-memory database that holds the rows, with every column declared alike."""
    connection = sqlite3.connect(":memory:")
    columns = ", ".join('"' + name.replace('"', '""') + f'" {declaration}' for name in rows[0])
    connection.execute(f"CREATE TABLE {table} ({columns})")
    cells = [[str(cell) if isinstance(cell, date) else cell for cell in row.values()] for row in rows]
    connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", cells)
    return connection


def run_sql(model, rows, declaration=""):
    """The rows as SQLite stored them, and its results. Both shapes of query are run, and must agree."""
    named = model.kind in ("rules", "tree")
    with closing(database(rows, declaration)) as connection:
        stored = connection.execute("SELECT * FROM data").fetchall()
        plain = connection.execute(emit_sql(model)).fetchall()
        full = connection.execute(emit_sql(model, explain=named, proba=not model.header.is_regression)).fetchall()
    width = len(rows[0])
    assert [row[:width] for row in full] == stored
    assert repr([row[: width + 1] for row in full]) == repr(plain)
    results = [row[width:] if named else (row[width], None, *row[width + 1 :]) for row in full]
    return [dict(zip(rows[0], row, strict=True)) for row in stored], results
