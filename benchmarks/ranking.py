"""How well and how fast ladders and scorecards rank two-class tables, beside their peers on the same five folds."""

import argparse
import json
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score, roc_curve
from sklearn.model_selection import train_test_split

import rulec

FOLDS = 5
HEADINGS = ("AUC", "log loss", "top 10%", "top 2%", "seconds", "size")


def measures(bad: NDArray[np.bool_], risks: NDArray[np.float64]) -> list[float]:
    alarms, caught, _ = roc_curve(bad, risks)
    flagged = alarms + (caught - alarms) * bad.mean()
    return [roc_auc_score(bad, risks), log_loss(bad, risks), *np.interp([0.1, 0.02], flagged, caught)]


class Fitted(NamedTuple):
    model: Any
    # Conditions, bins or splits.
    size: int


def learned(table: pd.DataFrame, bad: NDArray[np.bool_], **options: Any) -> Fitted:
    model = rulec.learn(table.assign(is_bad=bad), jobs=1, **options)
    return Fitted(model, model.condition_count)


def taught(table: pd.DataFrame, bad: NDArray[np.bool_], *, classes: bool, **options: Any) -> Fitted:
    """The time includes the teacher's."""
    rows = table.assign(is_bad=bad) if classes else table
    model = rulec.learn(rows, "is_bad", teacher=boosted(table, bad).model, goal="rank", jobs=1, **options)
    return Fitted(model, model.condition_count)


def boosted(table: pd.DataFrame, bad: NDArray[np.bool_], **_: Any) -> Fitted:
    grown, held, grown_bad, held_bad = train_test_split(table, bad, test_size=0.15, stratify=bad, random_state=0)
    model = lightgbm.LGBMClassifier(n_estimators=2000, learning_rate=0.03, colsample_bytree=0.7, n_jobs=1, verbose=-1)
    model.fit(grown, grown_bad, eval_set=[(held, held_bad)], callbacks=[lightgbm.early_stopping(50, verbose=False)])
    return Fitted(model, sum(tree["num_leaves"] - 1 for tree in model.booster_.dump_model()["tree_info"]))


def binned(table: pd.DataFrame, bad: NDArray[np.bool_], **_: Any) -> Fitted:
    # Imported here, so that the other learners run without it.
    import optbinning

    process = optbinning.BinningProcess(list(table), categorical_variables=list(table.select_dtypes("category")))
    model = optbinning.Scorecard(process, LogisticRegression(max_iter=1000)).fit(table, bad.astype(int))
    return Fitted(model, int(model.binning_process_.summary()["n_bins"].sum()))


LEARNERS: dict[str, Callable[..., Fitted]] = {
    "ladder": learned,
    "scorecard": partial(learned, model="scorecard"),
    "taught-ladder": partial(taught, classes=True),
    "taught-scorecard": partial(taught, classes=True, model="scorecard"),
    "blind-ladder": partial(taught, classes=False),
    "blind-scorecard": partial(taught, classes=False, model="scorecard"),
    "optbinning": binned,
    "LightGBM": boosted,
}


def scored(fit: Callable[..., Fitted], table: pd.DataFrame, bad: NDArray[np.bool_], fold: int) -> list[float]:
    test, start = np.arange(len(table)) % FOLDS == fold, time.perf_counter()
    model, size = fit(table[~test], bad[~test])
    seconds = time.perf_counter() - start
    return [*measures(bad[test], model.predict_proba(table[test])[:, 1]), seconds, size]


def read_table(path: Path) -> tuple[pd.DataFrame, NDArray[np.bool_]]:
    """The inputs, and which rows are of the last column's rarer class."""
    table = pd.read_csv(path)
    labels = table.pop(table.columns[-1])
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
    return table, (labels == labels.value_counts().idxmin()).to_numpy()


def show(name: str, learner: str, figures: NDArray[np.float64]) -> None:
    print(f"{name:11.11} {learner:17}" + "".join(f"{each:11.4g}" for each in figures), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+", help="CSV tables, each with its target last")
    parser.add_argument("--options", type=json.loads, default={}, help="keywords for rulec.learn, as JSON")
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=LEARNERS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    results: dict[str, list[NDArray[np.float64]]] = {name: [] for name in arguments.learners}
    print(" " * 29 + "".join(f"{heading:>11}" for heading in HEADINGS))
    for path in arguments.tables:
        table, bad = read_table(path)
        for learner, means in results.items():
            fit = partial(LEARNERS[learner], **arguments.options)
            if not means:
                # The first fit loads libraries and compiled kernels.
                scored(fit, table, bad, 0)
            means.append(np.mean([scored(fit, table, bad, fold) for fold in range(FOLDS)], axis=0))
            show(path.name.split(".")[0], learner, means[-1])
    for learner, means in results.items():
        show("mean", learner, np.mean(means, axis=0))


if __name__ == "__main__":
    main()
