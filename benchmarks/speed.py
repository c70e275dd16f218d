"""Time and memory of rulec beside a peer, both measured in this run. Run it on an otherwise idle machine."""

import argparse
import json
import sys
import tempfile
import timeit
import warnings
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from common import RULEC, median_run, timed

import rulec
from rulec.engine.interpreter import run_program
from rulec.lowering import lower

FOREST_SCRIPT = """
import csv, sys
from sklearn.ensemble import RandomForestClassifier
def number(cell, codes={}):
    try:
        return float(cell or "nan")
    except ValueError:
        return codes.setdefault(cell, len(codes))
_, *rows = csv.reader(open(sys.argv[1]))
RandomForestClassifier(100).fit([[number(cell) for cell in row[:-1]] for row in rows], [row[-1] for row in rows])
"""
BOOSTER_SCRIPT = """
import sys, lightgbm, numpy as np, pyarrow as pa, pyarrow.compute as pc, pyarrow.csv
table = pyarrow.csv.read_csv(sys.argv[1])
levels = {name: table[name].unique() for name in table.column_names if table[name].type == pa.string()}
def arrays(table):
    coded = (pc.index_in(table[name], levels[name]) if name in levels else table[name] for name in table.column_names)
    *inputs, target = (each.to_numpy() for each in coded)
    return np.column_stack(inputs), target
inputs, target = arrays(table)
classes, texts = target.max() + 1, [at for at, name in enumerate(table.column_names[:-1]) if name in levels]
goal = {"objective": "multiclass", "num_class": classes} if classes > 2 else {"objective": "binary"}
rows = lightgbm.Dataset(inputs, target, categorical_feature=texts)
model = lightgbm.train(goal | {"num_leaves": 255, "learning_rate": 1, "verbose": -1}, rows, 1 if classes > 2 else 3)
for path in sys.argv[2:]:
    inputs, target = arrays(pyarrow.csv.read_csv(path))
    shares = model.predict(inputs)
    print(np.mean((shares.argmax(1) if classes > 2 else shares > 0.5) == target))
"""
DUCKDB_SCRIPT = """
import sys, duckdb
table, query, output = sys.argv[1:]
duckdb.sql(f"CREATE VIEW data AS FROM read_csv('{table}')")
duckdb.sql(f"COPY ({open(query).read().rstrip().removesuffix(';')}) TO '{output}'")
"""


def paired(title: str, own: Sequence[str | Path], peer: Sequence[str | Path], repeats: int = 5) -> None:
    """Two commands by turns, so that a slow spell of the machine falls on both."""
    pairs = [(timed(*own).seconds, timed(*peer).seconds) for _ in range(repeats)]
    ratios, (ours, theirs) = sorted(a / b for a, b in pairs), map(median, zip(*pairs, strict=True))
    spread = f"{ratios[0]:.2f} to {ratios[-1]:.2f}"
    print(f"{title}: {ours:.2f} s against {theirs:.2f} s, {median(ratios):.2f} times as long ({spread})", flush=True)


def commands(training: Path, test: Path, scratch: Path) -> None:
    """Whole processes: `learn` against three LightGBM trees, and `predict` against DuckDB running the plain export."""
    rules, query, booster = scratch / "rules.dsl", scratch / "query.sql", (sys.executable, "-c", BOOSTER_SCRIPT)
    learn = (*RULEC, "learn", training, "--goal", "accuracy", "-o", rules)
    timed(*learn)
    own, peer = rulec.load(rules).evaluate(test)["accuracy"], float(timed(*booster, training, test).output)
    print(f"accuracy: {own:.2%} against {peer:.2%}")
    paired("learn", learn, (*booster, training))
    query.write_text(rulec.export(rules, dialect="duckdb", plain=True), encoding="utf-8")
    duckdb = (sys.executable, "-c", DUCKDB_SCRIPT, training, query, scratch / "peer.csv")
    paired("predict", (*RULEC, "predict", rules, training, "-o", scratch / "own.csv"), duckdb)


def large(folder: Path, rscript: str, scratch: Path) -> None:
    """Whole-process `rulec learn` against C5.0's fit alone, on each NAME.train.csv and NAME.test.csv of a folder."""
    print(f"{'table':16}{'learner':8}{'seconds':>9}{'peak MB':>9}{'accuracy':>10}{'conditions':>12}")
    for training in sorted(folder.glob("*.train.csv")):
        name = training.name.removesuffix(".train.csv")
        test = folder / f"{name}.test.csv"
        own = median_run(3, *RULEC, "learn", training, "--goal", "accuracy", "-o", scratch / "rules.dsl")
        model = rulec.load(scratch / "rules.dsl")
        accuracy, size = model.evaluate(test)["accuracy"], model.condition_count
        print(f"{name:16}{'rulec':8}{own.seconds:9.2f}{own.megabytes:9.0f}{accuracy:10.2%}{size:12,}", flush=True)
        if rscript:
            run = timed(rscript, Path(__file__).with_name("c50.R"), training, test)
            seconds, accuracy, conditions = json.loads(run.output).values()
            print(f"{'':16}{'C5.0':8}{seconds:9.2f}{run.megabytes:9.0f}{accuracy:10.2%}{conditions:12,}")
            ratios = f"{own.megabytes / run.megabytes:.2f} of its memory, {size / conditions:.2f} of its conditions"
            print(f"{'':16}rulec is {seconds / own.seconds:.1f} times faster, with {ratios}", flush=True)


def small(table: Path, scratch: Path) -> None:
    """Whole-process `rulec learn`, compiled and not, against a script that fits a scikit-learn forest."""
    learn = (*RULEC, "learn", table, "-o", scratch / "rules.dsl")
    timed(*learn)
    first = median(timed(*learn, NUMBA_CACHE_DIR=str(scratch / f"empty-{at}")).seconds for at in range(3))
    own, peer = (median_run(7, *command).seconds for command in (learn, (sys.executable, "-c", FOREST_SCRIPT, table)))
    print(f"rulec {own:.2f} s, scikit-learn {peer:.2f} s: {own / peer:.2f} times as long")
    print(f"with compilation {first:.1f} s: {first / own:.1f} later runs, or {first / peer:.1f} of scikit-learn")


def predict(training: Path, test: Path) -> None:
    """50 rules against a scikit-learn tree with leaves of 20, each on rows that are already in memory."""
    import pandas as pd
    from sklearn.tree import DecisionTreeClassifier

    from rulec.data.inputs import read_inputs
    from rulec.data.opening import open_source

    frames = [pd.read_csv(path) for path in (training, test)]
    for name in frames[0].columns.difference(frames[0].select_dtypes("number").columns):
        for frame in frames:
            frame[name] = frame[name].astype(pd.CategoricalDtype(sorted(frames[0][name].dropna().unique())))
    matrices = [
        frame.iloc[:, :-1].apply(lambda column: column.cat.codes if column.dtype == "category" else column).to_numpy()
        for frame in frames
    ]
    tree = DecisionTreeClassifier(min_samples_leaf=20, random_state=0).fit(matrices[0], frames[0].iloc[:, -1])
    model = rulec.learn(training, max_rules=50, simplicity=0.25)
    typed = read_inputs(open_source(frames[1]), model._ir.used_inputs, ())
    calls = {
        "a scikit-learn tree, on an encoded matrix": lambda: tree.predict(matrices[1]),
        f"{model.rule_count} rules, on a typed table": lambda: run_program(lower(model._ir), typed).labels(),
        f"{model.rule_count} rules, on a pandas frame": lambda: model.predict(frames[1]),
    }
    seconds = [min(timeit.repeat(call, number=1, repeat=30)) for call in calls.values()]
    for name, each in zip(calls, seconds, strict=True):
        print(f"{name:44}{each * 1000:6.1f} ms: {each / seconds[0]:.2f} times as long")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choices, jobs = parser.add_subparsers(dest="command", required=True), (commands, large, small, predict)
    parsers = {job.__name__: choices.add_parser(job.__name__, help=job.__doc__) for job in jobs}
    parsers["large"].add_argument("folder", type=Path)
    parsers["large"].add_argument("--rscript", default="Rscript", help="with C50 and data.table; '' leaves C5.0 out")
    parsers["small"].add_argument("table", type=Path)
    for name in ("commands", "predict"):
        parsers[name].add_argument("tables", type=Path, nargs=2, help="a training file, then a test file")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", rulec.RulecWarning)
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.command == "large":
            large(arguments.folder, arguments.rscript, Path(scratch))
        elif arguments.command == "commands":
            commands(*arguments.tables, Path(scratch))
        elif arguments.command == "small":
            small(arguments.table, Path(scratch))
        else:
            predict(*arguments.tables)


if __name__ == "__main__":
    main()
