"""An imported LightGBM or XGBoost model, in rulec and in its exports, beside the library's own prediction.

python benchmarks/boosters.py TABLE... [--rows N] [--trees N]

A table's last column has two classes. Everything runs on one thread, on rows that are already in memory or in the
database, and must give the library's probabilities. Each ratio is a time over the library's, so less is faster.
"""

import argparse
import os
import sqlite3
import timeit
import warnings
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import lightgbm
import numpy as np
import pandas as pd
import xgboost

import rulec

# Rows that are scored one call each.
SINGLE_ROWS = 1_000
REPEATS = 3
Call = Callable[[], Any]


def seconds(call: Call, wanted: Any) -> float:
    """The first call is checked and not timed, since it may compile."""
    np.testing.assert_allclose(call(), wanted, rtol=0, atol=1e-6)
    return min(timeit.repeat(call, number=1, repeat=REPEATS))


def in_sql(database: Any, query: str) -> Call:
    """The mean probability, so that no rows travel. Parsing and planning are in the time."""
    mean = f"SELECT avg(probability_1) FROM (\n{query.rstrip().removesuffix(';')}\n) AS scored"
    return lambda: database.execute(mean).fetchone()[0]


def whole_table(estimator: Any, model: rulec.Model, rows: pd.DataFrame) -> tuple[float, list[float]]:
    wanted = estimator.predict_proba(rows)[:, 1].astype(float)
    peer = seconds(lambda: estimator.predict_proba(rows)[:, 1], wanted)
    own = [seconds(lambda: model.predict_proba(rows)[:, 1], wanted)]
    # A table of the user's would have text, where a frame has categories.
    stored = rows.astype(dict.fromkeys(rows.select_dtypes("category"), object))
    with closing(duckdb.connect(config={"threads": 1})) as duck, closing(sqlite3.connect(":memory:")) as lite:
        duck.from_df(stored).create("data")
        stored.to_sql("data", lite, index=False)
        for dialect, database in (("duckdb", duck), ("sqlite", lite)):
            for plain in (True, False):
                query = rulec.export(model, dialect=dialect, table="data", proba=True, plain=plain)
                own.append(seconds(in_sql(database, query), wanted.mean()))
    return peer / len(rows), [each / peer for each in own]


def one_row(estimator: Any, model: rulec.Model, rows: pd.DataFrame) -> tuple[float, list[float]]:
    """The module gets a dict of raw values. The library gets its fastest input, an array with categories as codes."""
    module: dict[str, Any] = {"__name__": "exported"}
    exec(rulec.export(model, to="python"), module)
    codes = {name: rows[name].cat.codes.replace(-1, np.nan) for name in rows.select_dtypes("category")}
    arrays, records = list(rows.assign(**codes).to_numpy(float)[:, None]), rows.to_dict("records")
    if isinstance(estimator, lightgbm.LGBMClassifier):
        predict = partial(estimator.booster_.predict, num_threads=1)
    else:
        predict = estimator.get_booster().inplace_predict
    wanted = estimator.predict_proba(rows)[:, 1]
    peer = seconds(lambda: [predict(each)[0] for each in arrays], wanted)
    own = seconds(lambda: [module["predict_proba"](each)[1] for each in records], wanted)
    return peer / len(rows), [own / peer]


def measure(table: Path, row_count: int, trees: int) -> None:
    frame = pd.read_csv(table)
    answers = pd.factorize(frame.pop(frame.columns[-1]), sort=True)[0]
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude=["number", "bool"]), "category"))
    rows = frame.sample(row_count, replace=True, random_state=0, ignore_index=True)
    for library, estimator, convert in (
        ("LightGBM", lightgbm.LGBMClassifier(n_estimators=trees, n_jobs=1, verbose=-1), rulec.from_lightgbm),
        ("XGBoost", xgboost.XGBClassifier(n_estimators=trees, n_jobs=1, enable_categorical=True), rulec.from_xgboost),
    ):
        model, cells = convert(estimator.fit(frame, answers), frame), [table.stem, library]
        for peer, ratios in (whole_table(estimator, model, rows), one_row(estimator, model, rows[:SINGLE_ROWS])):
            cells += [f"{peer * 1e6:,.1f}", *(f"{ratio:.2f}" for ratio in ratios)]
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+", metavar="TABLE")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--trees", type=int, default=100)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", rulec.RulecWarning)
    if hasattr(os, "sched_setaffinity"):  # rulec's prediction would use every core.
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    titles = [
        "table",
        "library",
        "whole table, µs a row",
        "rulec",
        "DuckDB, plain",
        "DuckDB",
        "SQLite, plain",
        "SQLite",
    ]
    titles += ["one row, µs", "Python"]
    print(f"| {' | '.join(titles)} |\n{'|---' * len(titles)}|")
    for table in arguments.tables:
        measure(table, arguments.rows, arguments.trees)


if __name__ == "__main__":
    main()
