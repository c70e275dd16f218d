"""Ten-fold accuracy, size and time of rule lists on a folder of CSV tables, beside the peers' results."""

import argparse
import csv
import json
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any, NamedTuple

from common import FOLDS, write_fold

import rulec

REFERENCE = "c50-rules"


class Result(NamedTuple):
    accuracy: float
    conditions: float | None


def score_fold(options: dict[str, Any], table: Path, fold: int) -> tuple[float, int, int, float]:
    """Rows right, rows scored, conditions and seconds."""
    warnings.simplefilter("ignore", rulec.RulecWarning)
    with tempfile.TemporaryDirectory() as folder:
        training, test = write_fold(table, fold, Path(folder))
        start = time.perf_counter()
        model = rulec.learn(training, jobs=1, **options)
        seconds = time.perf_counter() - start
        report = model.evaluate(test)
    return report["accuracy"] * report["rows"], report["rows"], model.condition_count, seconds


def read_results(path: Path) -> dict[str, dict[str, Result]]:
    """By learner, then by table, from a CSV with the columns table, learner, accuracy and conditions."""
    results: dict[str, dict[str, Result]] = {}
    with path.open(encoding="utf-8") as stream:
        for row in csv.DictReader(stream):
            conditions = None if row["conditions"] == "NA" else float(row["conditions"])
            results.setdefault(row["learner"], {})[row["table"]] = Result(float(row["accuracy"]), conditions)
    return results


def overall(results: dict[str, Result], reference: dict[str, Result]) -> Result:
    """The mean accuracy, and the geometric mean of the ratios of size to the reference's."""
    sizes = [(result.conditions, reference.get(table, Result(0, None)).conditions) for table, result in results.items()]
    # An empty list counts as one condition, or the mean would be zero.
    is_known = all(own is not None and other for own, other in sizes)
    ratio = geometric_mean(max(own, 1) / other for own, other in sizes) if is_known else None
    return Result(fmean(result.accuracy for result in results.values()), ratio)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="CSV tables, each with its target last")
    parser.add_argument("--peers", type=Path, help="a CSV of table, learner, accuracy, conditions")
    parser.add_argument("--options", type=json.loads, default={}, help="keywords for rulec.learn, as JSON")
    parser.add_argument("--name", default="rulec", help="what to call this run")
    parser.add_argument("--save", type=Path, help="write the results here, in the peers' format")
    arguments = parser.parse_args()
    learners = read_results(arguments.peers) if arguments.peers else {}
    reference = learners.get(REFERENCE, {})
    tables, own = sorted(arguments.folder.glob("*.csv")), {}

    print(f"{'table':16}{'accuracy':>9}{'conditions':>11}{'s a fit':>9}{'C5.0 rules':>12}{'conditions':>11}")
    with ProcessPoolExecutor() as executor:
        runs = [executor.map(partial(score_fold, arguments.options, table), range(FOLDS)) for table in tables]
        for table, folds in zip(tables, runs, strict=True):
            right, rows, conditions, seconds = map(sum, zip(*folds, strict=True))
            result = own[table.stem] = Result(right / rows, conditions / FOLDS)
            line = f"{table.stem:16}{result.accuracy:9.2%}{result.conditions:11.1f}{seconds / FOLDS:9.2f}"
            peer = reference.get(table.stem)
            print(line + (f"{peer.accuracy:12.2%}{peer.conditions:11.1f}" if peer else ""), flush=True)

    print(f"\n{'learner':24}{'accuracy':>9}  conditions against C5.0 rules")
    for name, results in {arguments.name: own, **learners}.items():
        if own.keys() <= results.keys():
            accuracy, ratio = overall({table: results[table] for table in own}, reference)
            print(f"{name:24}{accuracy:9.2%}  {f'{ratio:.2f}' if ratio else ''}")
    if arguments.save:
        with arguments.save.open("w", encoding="utf-8", newline="") as stream:
            rows = [(table, arguments.name, *result) for table, result in own.items()]
            csv.writer(stream).writerows([("table", "learner", *Result._fields), *rows])


if __name__ == "__main__":
    main()
