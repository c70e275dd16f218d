"""Ten-fold accuracy, or R², of each kind of model on a folder of tables, beside the peers' recorded scores."""

import argparse
import csv
import statistics
import tempfile
import warnings
from pathlib import Path

import numpy as np
from common import FOLDS, read_rows, write_fold

import rulec

PEERS = {
    "classification": {"tree": "j48", "bagging": "sklearn-forest", "forest": "sklearn-forest", "knn": "sklearn-knn5"},
    "regression": {
        **dict.fromkeys(("rules", "tree"), "sklearn-cart-tuned"),
        **dict.fromkeys(("bagging", "forest"), "sklearn-forest"),
        "knn": "sklearn-knn5",
    },
}


def score(table: Path, model: str, task: str, options: dict[str, str]) -> tuple[float, float]:
    """The score of all folds' predictions together, and the mean number of rules or leaves."""
    right, predicted, sizes = 0.0, [], []
    with tempfile.TemporaryDirectory() as scratch:
        for fold in range(FOLDS):
            training, test = write_fold(table, fold, Path(scratch))
            learned = rulec.learn(training, model=model, task=task, **options)
            sizes.append(learned.describe().get("rules" if model == "rules" else "leaves", 0))
            if task == "regression":
                predicted.append(learned.predict(test))
            else:
                report = learned.evaluate(test)
                right += report["accuracy"] * report["rows"]
    _, *rows = read_rows(table)
    if task == "classification":
        return right / len(rows), statistics.mean(sizes)
    actual = np.array([float(row[-1]) for fold in range(FOLDS) for row in rows[fold::FOLDS]])
    return 1 - np.mean((np.concatenate(predicted) - actual) ** 2) / actual.var(), statistics.mean(sizes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="CSV tables whose last column is the target")
    parser.add_argument("--task", choices=PEERS, default="classification")
    parser.add_argument("--peers", type=Path, help="a CSV whose columns start with table, learner and score")
    parser.add_argument("--model", action="append", help="repeatable; default: every kind that has a peer")
    parser.add_argument("--option", action="append", default=[], metavar="KEYWORD=VALUE", help="of rulec.learn")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", rulec.RulecWarning)
    options = dict(option.split("=") for option in arguments.option)
    recorded = list(csv.reader(arguments.peers.read_text().splitlines()))[1:] if arguments.peers else []
    peer_scores = {(table, learner): float(value) for table, learner, value, *_ in recorded}
    for model in arguments.model or PEERS[arguments.task]:
        peer, pairs = PEERS[arguments.task].get(model, ""), []
        print(f"{model:16}{'rulec':>8}{peer:>20}{'size':>10}")
        for table in sorted(arguments.folder.glob("*.csv")):
            own, size = score(table, model, arguments.task, options)
            pairs.append((own, peer_scores.get((table.stem, peer), np.nan)))
            print(f"{table.stem:16}{own:8.4f}{pairs[-1][1]:20.4f}{size:10,.0f}", flush=True)
        print("{:16}{:8.4f}{:20.4f}\n".format("mean", *np.mean(pairs, axis=0)), flush=True)


if __name__ == "__main__":
    main()
