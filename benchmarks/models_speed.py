"""Forests and KNN beside scikit-learn's, on two threads each, in one run. Run it on an otherwise idle machine."""

import argparse
import sys
import tempfile
import timeit
import warnings
from collections.abc import Callable
from pathlib import Path

from common import RULEC, timed

THREADS = "2"
# The peer's whole job: read, encode, fit and save.
FOREST_SCRIPT = f"""
import pickle, sys
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
frame = pd.read_csv(sys.argv[1])
forest = RandomForestClassifier(100, n_jobs={THREADS}, random_state=0)
forest.fit(pd.get_dummies(frame.iloc[:, :-1]).astype("float32"), frame.iloc[:, -1])
with open(sys.argv[2], "wb") as stream:
    pickle.dump(forest, stream)
"""


def seconds(call: Callable[[], object], repeats: int) -> float:
    return min(timeit.repeat(call, number=1, repeat=repeats))


def compare(title: str, own: float, peer: float) -> None:
    print(f"{title:24}rulec {own:6.2f} s, peer {peer:6.2f} s: {peer / own:.2f} times as fast", flush=True)


def measure(training: Path, test: Path, scratch: Path) -> None:
    learn = (*RULEC, "learn", training, "--model", "forest", "--jobs", THREADS, "-o", scratch / "forest.json")
    timed(*learn, "--trees", "1")  # Compiles, where that is still to do.
    own, peer = timed(*learn), timed(sys.executable, "-c", FOREST_SCRIPT, training, scratch / "forest.pickle")
    compare("forest, whole process", own.seconds, peer.seconds)
    share = own.megabytes / peer.megabytes
    print(f"{'':24}rulec {own.megabytes:.0f} MB, peer {peer.megabytes:.0f} MB: {share:.2f} of its memory")

    # Imported only now, since a child's peak memory starts from this process's.
    import pandas as pd
    from sklearn import impute, neighbors, pipeline, preprocessing

    import rulec

    warnings.simplefilter("ignore", rulec.RulecWarning)
    known, new = pd.read_csv(training), pd.read_csv(test)
    encoded = pd.get_dummies(known.iloc[:, :-1]).astype("float32")
    asked = pd.get_dummies(new.iloc[:, :-1]).reindex(columns=encoded.columns, fill_value=0).astype("float32")
    forest, peer_forest = rulec.load(scratch / "forest.json"), pd.read_pickle(scratch / "forest.pickle")
    accuracies = forest.evaluate(test)["accuracy"], peer_forest.score(asked, new.iloc[:, -1])
    print("{:24}rulec {:.2%}, peer {:.2%}".format("forest, test accuracy", *accuracies))
    compare(
        "forest, prediction", seconds(lambda: forest.predict(new), 3), seconds(lambda: peer_forest.predict(asked), 3)
    )

    knn = rulec.learn(known, model="knn", distance="euclidean", votes="plain")
    knn.predict(new[:1])
    steps = impute.SimpleImputer(), preprocessing.MinMaxScaler(), neighbors.KNeighborsClassifier(5, n_jobs=int(THREADS))
    peer_knn = pipeline.make_pipeline(*steps).fit(encoded.astype(float), known.iloc[:, -1])
    one_pass = seconds(lambda: knn.predict(new), 1)
    compare("KNN, prediction", one_pass, seconds(lambda: peer_knn.predict(asked.astype(float)), 1))
    left_out = seconds(
        lambda: rulec.cross_validate(known, model="knn", distance="euclidean", votes="plain", loo=True), 1
    )
    print(f"{'KNN, leave one out':24}{left_out / (one_pass * len(known) / len(new)):.2f} passes over the training rows")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=f"{__doc__} Prediction uses every core: allow it two, as with taskset."
    )
    parser.add_argument("folder", type=Path, help="with a NAME.train.csv and a NAME.test.csv for each table")
    for training in sorted(parser.parse_args().folder.glob("*.train.csv")):
        name = training.name.removesuffix(".train.csv")
        print(name)
        with tempfile.TemporaryDirectory() as scratch:
            measure(training, training.with_name(f"{name}.test.csv"), Path(scratch))


if __name__ == "__main__":
    main()
