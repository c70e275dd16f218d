"""Peak memory of whole `learn`, `predict` and `eval` processes as a table grows from 1 to 10 million rows."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from common import RULEC, timed

NUMBERS, TEXTS, BLOCK_ROWS = 15, 5, 10_000
SIZES = (1_000_000, 10_000_000)


def write_table(path: Path, rows: int) -> None:
    """15 numbers, 5 categories and a noisy class. In small blocks: a child's peak counts its parent's memory."""
    rng = np.random.default_rng(0)
    amounts = np.array(["", *(f"{cents / 100:.2f}" for cents in range(1, 10_000))], object)
    kinds = np.array([f"k{kind}" for kind in range(30)], object)
    with path.open("w", encoding="utf-8") as stream:
        print(*(f"x{at}" for at in range(NUMBERS)), *(f"c{at}" for at in range(TEXTS)), "risk", sep=",", file=stream)
        for start in range(0, rows, BLOCK_ROWS):
            count = min(BLOCK_ROWS, rows - start)
            x = rng.normal(5000, 1500, (NUMBERS, count)).clip(1, 9999).astype(int)
            c = rng.integers(0, np.linspace(3, 30, TEXTS).astype(int)[:, None], (TEXTS, count))
            score = x[0] + x[1] * (c[0] == 1) - np.minimum(x[2], x[3]) + 2000 * (c[2] < 4) + rng.normal(0, 800, count)
            x[rng.random(x.shape) < 0.02] = 0
            columns = [*amounts[x], *kinds[c], np.where(score > 3500, "high", "low").tolist()]
            stream.writelines(",".join(row) + "\n" for row in zip(*columns, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="*", help="files to measure, in place of the generated ones")
    tables = parser.parse_args().tables
    with tempfile.TemporaryDirectory() as folder:
        model, output = Path(folder, "rules.dsl"), Path(folder, "scored.csv")
        if not tables:
            tables = [Path(folder, f"{rows}-rows.csv") for rows in SIZES]
            for table, rows in zip(tables, SIZES, strict=True):
                write_table(table, rows)
        print(f"{'MB':24}{'file':>8}{'learn':>8}{'predict':>8}{'eval':>8}")
        for table in tables:
            commands = (("learn", table, "-o", model), ("predict", model, table, "-o", output), ("eval", model, table))
            peaks = [table.stat().st_size / 2**20, *(timed(*RULEC, *command).megabytes for command in commands)]
            print(f"{table.name:24}" + "".join(f"{peak:8,.0f}" for peak in peaks), flush=True)


if __name__ == "__main__":
    main()
