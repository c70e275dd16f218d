"""How many one-token edits to the example policies `diff` decides, whether rightly, and how long `check` takes.

    python benchmarks/proofs.py [RULES...] [--edits 200] [--seed 0] [--rows 20000] [--no-timing]

An edit changes a number, a comparison, an operator, a text or a name, outside comments, tests, declarations and counts.
Those that do not load are drawn again. Each verdict is then put to the table engine, which `diff` does not use to reach
it: "different" on its example, and "same" on random rows and on rows at the borders between rules.
"""

import argparse
import random
import re
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from pathlib import Path
from statistics import median
from typing import Any

from common import RULEC, median_run

import rulec
from rulec.analysis.witnesses import Pair, Witnesses

EXAMPLES = Path(__file__).parent.parent / "examples"
TOKEN = re.compile(r'#.*|"[^"]*"|\d+(?:\.\d+)?|[<>!]=|[-+*/<>=]|[^\W\d][\w.]*')
INERT = re.compile(r"^(rulec|input|predict|monotone) .*|\[(rows|counts|average [\d.]+, bands)[^]]*]", re.MULTILINE)
KIN = [("<", "<=", ">", ">=", "=", "!="), ("+", "-", "*", "/"), ("and", "or"), ("min", "max"), ("floor", "ceil")]


def tokens_of(text: str) -> list[re.Match[str]]:
    body = INERT.sub(lambda part: " " * len(part[0]), text.split("\ntest ")[0])
    return [each for each in TOKEN.finditer(body) if not each[0].startswith("#")]


def edits(path: Path, draw: random.Random) -> Iterator[tuple[str, str]]:
    """Without end: the edited line, and the whole text."""
    text = path.read_text("utf-8")
    tokens = tokens_of(text)
    names, texts = re.findall(r"(?m)^(?:input|let|score) ([\w.]+)", text), re.findall(r'"[^"]*"', text)
    while True:
        token = draw.choice(tokens)
        if (old := token[0])[0].isdigit():
            number, last = float(old), 10.0 ** -len(old.partition(".")[2])
            options = [f"{each:g}" for each in (number + last, number - last, number * 0.9, number * 1.1, number * 2)]
        else:
            options = next((list(each) for each in (*KIN, names, texts) if old in each), [old])
        if (new := draw.choice(options)) != old:
            edited = text[: token.start()] + new + text[token.end() :]
            yield edited.split("\n")[text.count("\n", 0, token.start())].strip(), edited


def hard_rows(old: Any, new: Any, count: int, draw: random.Random) -> list[dict[str, Any]]:
    """Half are random, with some extreme values. The others close in on where the rules that fire change."""
    before, after = Witnesses(old, new), Witnesses(new, old)
    starts = [each.row for each in before.varied if not each.problem]

    def nudged(value: Any) -> Any:
        if isinstance(value, float):
            return draw.choice([value, value, value, value * (1 + 2**-52), value * (1 - 2**-53), 1e300, 1e-300, -value])
        return value + timedelta(seconds=draw.choice((-1, 0, 1))) if isinstance(value, datetime) else value

    def drawn() -> dict[str, Any]:
        row = draw.choice(starts)
        return row | {name: nudged(before.value(name)) for name in row if draw.random() < 0.3}

    def run(row: Any) -> Pair:
        return Pair(before.run(row), after.run(row))

    rows = [drawn() for _ in range(count // 2)]
    while len(rows) < count:
        ends = [run(drawn()), run(drawn())]
        rows += (each.was.row for each in before.toward_border(ends, run, lambda pair: pair.was.rules))
    return rows


def changes_any(old: rulec.Model, new: rulec.Model, rows: list[dict[str, Any]]) -> bool:
    cells = [{name: v.isoformat() if isinstance(v, date) else v for name, v in row.items()} for row in rows]
    effect = old.diff(new, cells)["data"]
    return bool(effect["flipped"] or "reasons" in effect)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rules", nargs="*", type=Path, default=sorted(EXAMPLES.rglob("*.dsl")))
    parser.add_argument("--edits", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--no-timing", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore", rulec.RulecWarning)
    draw, paths = random.Random(options.seed), options.rules
    sources, seen = {path: edits(path, draw) for path in paths}, set[str]()
    weights = [len(tokens_of(path.read_text("utf-8"))) for path in paths]
    counts, seconds = Counter[str](), []
    while len(seconds) < options.edits:
        (path,) = draw.choices(paths, weights)
        line, text = next(each for each in sources[path] if each[1] not in seen)
        seen.add(text)
        try:
            old, new = rulec.load(path), rulec.loads(text, folder=path.parent)
        except rulec.RulecError:
            continue
        start = time.process_time()
        report = old.diff(new)
        seconds.append(time.process_time() - start)
        if (verdict := report["verdict"]) == "different":
            verdict = verdict if changes_any(old, new, [report["example"]["row"]]) else "wrong"
        elif verdict == "same":
            rows = hard_rows(old._ir, new._ir, options.rows, random.Random(0))
            verdict = "wrong" if changes_any(old, new, rows) else verdict
        counts[verdict] += 1
        if verdict != "different":
            print(f"{verdict:10}{path.name}: {line}", flush=True)
    print(*(f"{counts[each]} {each}" for each in ("different", "same", "undecided", "wrong")), sep=", ")
    print(f"Decided: {(counts['different'] + counts['same']) / options.edits:.1%}")
    if not options.no_timing:
        print(f"diff: {median(seconds):.2f} s of CPU at the median, {max(seconds):.2f} s at most")
        print(f"check lending.dsl: {median_run(5, *RULEC, 'check', EXAMPLES / 'lending.dsl').seconds:.2f} s")


if __name__ == "__main__":
    main()
