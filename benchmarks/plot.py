"""Plot accuracy against size, from the peers' results and those that accuracy.py saved."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
from accuracy import REFERENCE, overall, read_results

PEERS = {"c50-rules": "C5.0 rules", "part": "PART", "ripper": "RIPPER"}
FOREST = "sklearn-forest"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path)
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    arguments = parser.parse_args()
    peers = read_results(arguments.peers)
    own = {name: results for path in arguments.runs for name, results in read_results(path).items()}

    figure, axes = plt.subplots(figsize=(7, 4.2), layout="constrained")
    for learners, colour in ((own, "#1565c0"), ({PEERS[name]: peers[name] for name in PEERS}, "#616161")):
        for name, results in learners.items():
            accuracy, size = overall(results, peers[REFERENCE])
            axes.scatter(size, 100 * accuracy, color=colour)
            axes.annotate(name, (size, 100 * accuracy), xytext=(6, -11), textcoords="offset points", color=colour)
    forest = 100 * overall(peers[FOREST], peers[REFERENCE]).accuracy
    axes.axhline(forest, color="#616161", linestyle=":")
    axes.annotate("random forest of 100 trees", (0.125, forest), (6, 4), textcoords="offset points", color="#616161")
    axes.set_xscale("log")
    ticks = [0.125, 0.25, 0.5, 1, 2]
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()
    axes.set(xlabel="conditions, as a multiple of C5.0's", ylabel="ten-fold accuracy, %")
    axes.margins(y=0.1)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(arguments.output, dpi=110, metadata={"Software": None})


if __name__ == "__main__":
    main()
