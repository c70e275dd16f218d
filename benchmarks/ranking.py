"""How well and how fast ranking lists order the rows of two-class tables, beside LightGBM on the same five folds."""

import argparse
import json
import time
import warnings
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import log_loss, roc_auc_score, roc_curve
from sklearn.model_selection import train_test_split

import rulec

FOLDS = 5
HEADINGS = ("AUC", "log loss", "top 10%", "top 2%", "seconds", "conditions")


def measures(bad: NDArray[np.bool_], risks: NDArray[np.float64]) -> list[float]:
    alarms, caught, _ = roc_curve(bad, risks)
    flagged = alarms + (caught - alarms) * bad.mean()
    return [roc_auc_score(bad, risks), log_loss(bad, risks), *np.interp([0.1, 0.02], flagged, caught)]


def ladder(table: pd.DataFrame, bad: NDArray[np.bool_], test: NDArray[np.bool_], options: Any) -> list[float]:
    start = time.perf_counter()
    model = rulec.learn(table[~test].assign(is_bad=bad[~test]), jobs=1, **options)
    seconds = time.perf_counter() - start
    return [*measures(bad[test], model.predict_proba(table[test])[:, 1]), seconds, model.condition_count]


def boosted(table: pd.DataFrame, bad: NDArray[np.bool_], test: NDArray[np.bool_], options: Any) -> list[float]:
    grown, held, grown_bad, held_bad = train_test_split(
        table[~test], bad[~test], test_size=0.15, stratify=bad[~test], random_state=0
    )
    model = lightgbm.LGBMClassifier(n_estimators=2000, learning_rate=0.03, colsample_bytree=0.7, n_jobs=1, verbose=-1)
    start = time.perf_counter()
    model.fit(grown, grown_bad, eval_set=[(held, held_bad)], callbacks=[lightgbm.early_stopping(50, verbose=False)])
    seconds = time.perf_counter() - start
    splits = sum(tree["num_leaves"] - 1 for tree in model.booster_.dump_model()["tree_info"])
    return [*measures(bad[test], model.predict_proba(table[test])[:, 1]), seconds, splits]


def show(name: str, learner: str, figures: NDArray[np.float64]) -> None:
    print(f"{name:12}{learner:9}" + "".join(f"{each:11.4g}" for each in figures), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+", help="CSV tables, each with its target last")
    parser.add_argument("--options", type=json.loads, default={}, help="keywords for rulec.learn, as JSON")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    results: dict[str, list[NDArray[np.float64]]] = {"rulec": [], "LightGBM": []}
    print(" " * 21 + "".join(f"{heading:>11}" for heading in HEADINGS))
    for path in arguments.tables:
        table = pd.read_csv(path)
        labels = table.pop(table.columns[-1])
        table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
        bad, folds = (labels == labels.value_counts().idxmin()).to_numpy(), np.arange(len(table)) % FOLDS
        # The first fit loads the compiled kernels.
        ladder(table, bad, folds > 0, arguments.options)
        for (learner, means), fit in zip(results.items(), (ladder, boosted), strict=True):
            means.append(np.mean([fit(table, bad, folds == fold, arguments.options) for fold in range(FOLDS)], axis=0))
            show(path.name.split(".")[0], learner, means[-1])
    for learner, means in results.items():
        show("mean", learner, np.mean(means, axis=0))


if __name__ == "__main__":
    main()
