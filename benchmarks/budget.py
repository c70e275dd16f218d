"""What ladders and scorecards catch when 1%, 2% or 5% of the rows can be reviewed, as a share of LightGBM's catch."""

import argparse
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from ranking import FOLDS, boosted, learned, read_table, show
from sklearn.metrics import roc_auc_score

RATES = (0.01, 0.02, 0.05)
HEADINGS = ("caught", "LightGBM", "ratio", "flags/rate", "AUC", "size")


def top_share(priorities: NDArray[np.float64], losses: NDArray[np.float64], rate: float) -> float:
    """The share of the losses in this share of the rows. Tied rows count in proportion."""
    levels = np.unique(-priorities, return_inverse=True)[1]
    rows, sums = (np.append(0, np.bincount(levels, each).cumsum()) for each in (None, losses))
    return float(np.interp(rate * len(levels), rows, sums) / losses.sum())


def measured(table: pd.DataFrame, bad: NDArray[np.bool_], value: str | None, options: dict[str, Any]) -> list[float]:
    """Reviewers take the flagged rows first, then the rest by probability times value."""
    amounts = table[value].fillna(0).clip(lower=0).to_numpy(float) if value else np.ones(len(table))
    trials = []
    for fold in range(FOLDS):
        test = np.arange(len(table)) % FOLDS == fold
        stakes, losses = amounts[test], (amounts * bad)[test]
        peer = boosted(table[~test], bad[~test]).model.predict_proba(table[test])[:, 1] * stakes
        for rate in RATES:
            model, size = learned(table[~test], bad[~test], positive=True, alert_rate=rate, value=value, **options)
            flags, risks = model.predict(table[test]).astype(bool), model.predict_proba(table[test])[:, 1]
            caught = (top_share(each, losses, rate) for each in (risks * stakes + flags * (stakes.max() + 1), peer))
            trials.append([*caught, flags.mean() / rate, roc_auc_score(bad[test], risks), size])
    own, peers, *others = np.mean(trials, axis=0).tolist()
    return [own, peers, own / peers, *others]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", help="CSV tables, each with its target last. TABLE=COLUMN counts money.")
    parser.add_argument("--model", choices=("rules", "scorecard"), default="rules")
    parser.add_argument("--options", type=json.loads, default={}, help="keywords for rulec.learn, as JSON")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print(" " * 29 + "".join(f"{heading:>11}" for heading in HEADINGS))
    results = []
    for name, _, value in (each.partition("=") for each in arguments.tables):
        results.append(measured(*read_table(Path(name)), value or None, {"model": arguments.model} | arguments.options))
        show(Path(name).name.split(".")[0], arguments.model, np.array(results[-1]))
    show("mean", arguments.model, np.mean(results, axis=0))


if __name__ == "__main__":
    main()
