"""Take each table through learn, reload and both exports, and count the rows on which any target disagrees."""

import argparse
import csv
import io
import sqlite3
import sys
import tempfile
import warnings
from contextlib import closing
from pathlib import Path

from common import read_rows, timed, write_rows

import rulec


def sql_predictions(query: str, header: list[str], rows: list[list[str]], declared: list[str]) -> list[str]:
    with closing(sqlite3.connect(":memory:")) as database:
        columns = ('"' + name.replace('"', '""') + f'" {kind}' for name, kind in zip(header, declared, strict=True))
        database.execute(f"CREATE TABLE data ({', '.join(columns)})")
        database.executemany(f"INSERT INTO data VALUES ({', '.join('?' * len(header))})", rows)
        return [str(row[-1]) for row in database.execute(query)]


def disagreements(table: Path, method: str, folder: Path) -> tuple[int, int, dict[str, int]]:
    """Rows, rules, and each target's count of rows that differ from the model as it was learned."""
    header, *rows = read_rows(table)
    learned = rulec.learn(table, method=method)
    learned.save(folder / "rules.dsl")
    loaded = rulec.load(folder / "rules.dsl")
    (folder / "classifier.py").write_text(rulec.export(loaded, to="python"), encoding="utf-8")
    plain = write_rows(folder / "data.csv", [header, *rows])
    scored = timed(sys.executable, "-I", "-S", folder / "classifier.py", plain).output
    query = rulec.export(loaded, to="sql")
    numbers = [any(f"input {quote}{name}{quote}: number" in str(loaded) for quote in ("", "`")) for name in header]
    targets = {
        "reloaded": list(map(str, loaded.predict(table))),
        "python": [row[-1] for row in csv.reader(io.StringIO(scored))][1:],
        "sql, all text": sql_predictions(query, header, rows, ["TEXT"] * len(header)),
        "sql, typed": sql_predictions(query, header, rows, ["REAL" if number else "TEXT" for number in numbers]),
    }
    expected = list(map(str, learned.predict(table)))
    counts = {name: sum(a != b for a, b in zip(expected, labels, strict=True)) for name, labels in targets.items()}
    return len(rows), learned.rule_count, counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+", help="CSV files whose labels are text or whole numbers")
    parser.add_argument("--method", default="pooled")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", rulec.RulecWarning)
    total = 0
    for table in arguments.tables:
        with tempfile.TemporaryDirectory() as folder:
            rows, rules, counts = disagreements(table, arguments.method, Path(folder))
        print(f"{table.name:20}{rows:9,} rows{rules:7,} rules   disagreeing: {counts}", flush=True)
        total += sum(counts.values())
    return 1 if total else 0


if __name__ == "__main__":
    sys.exit(main())
