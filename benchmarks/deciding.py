"""One row at a time, beside zen-engine; the start-up of a process that decides one row; and parsing a long file.

python benchmarks/deciding.py [CHECKOUT]

With the folder of another checkout, its parser is timed too. All times are of the processor.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import zen
from common import ENVIRONMENT

import rulec

JOBS = ("clerk", "nurse", "pilot", "farmer", "chef")
_PARSE = """import sys, time, rulec
rulec.loads('if x > 1 then 1 otherwise 0')
text = open(sys.argv[1]).read()
start = time.process_time()
rulec.loads(text)
print(time.process_time() - start)"""


def tables(count: int, narrow_first: bool = False) -> tuple[str, str]:
    """The same first-match table for each engine. With the narrow rules first, each can fire, as `check` demands."""
    draw, lines, rows = random.Random(0), [], []
    tests = [(draw.randint(18, 80), draw.randint(10_000, 90_000), draw.choice(JOBS)) for _ in range(count)]
    for at, (age, income, job) in enumerate(sorted(tests, key=lambda each: each[1]) if narrow_first else tests):
        label = f"band {at % 7}"
        lines.append(f'rule r{at}: if age >= {age} and income < {income} and job = "{job}" then "{label}"')
        rows.append(
            {"_id": str(at), "age": f">= {age}", "income": f"< {income}", "job": f'"{job}"', "band": f'"{label}"'}
        )
    text = (
        "rulec 2\ninput age: number\ninput income: number\ninput job: text\n"
        + "\n".join(lines)
        + '\notherwise "none"\n'
    )
    rows.append({"_id": "last", "age": "", "income": "", "job": "", "band": '"none"'})
    content = {
        "hitPolicy": "first",
        "inputs": [{"id": name, "name": name, "field": name} for name in ("age", "income", "job")],
        "outputs": [{"id": "band", "name": "band", "field": "prediction"}],
        "rules": rows,
    }
    nodes = [
        {"id": "in", "name": "in", "type": "inputNode"},
        {"id": "table", "name": "table", "type": "decisionTableNode", "content": content},
        {"id": "out", "name": "out", "type": "outputNode"},
    ]
    edges = [{"id": a, "sourceId": a, "targetId": b} for a, b in (("in", "table"), ("table", "out"))]
    return text, json.dumps({"nodes": nodes, "edges": edges})


def microseconds(decide: Callable[[Any], Any], rows: list[dict[str, Any]]) -> float:
    start = time.process_time()
    for row in rows:
        decide(row)
    return (time.process_time() - start) / len(rows) * 1e6


def process_seconds(code: str) -> float:
    usage = os.wait4(subprocess.Popen([sys.executable, "-c", code], env=ENVIRONMENT).pid, 0)
    if usage[1]:
        sys.exit(f"This failed: {code}")
    return usage[2].ru_utime + usage[2].ru_stime


def parse_seconds(path: Path, checkout: str | Path) -> float:
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    return float(subprocess.check_output([sys.executable, "-P", "-c", _PARSE, path], env=environment))


def main() -> None:
    text, graph = tables(20)
    model, peer, draw = rulec.loads(text), zen.ZenEngine().create_decision(graph), random.Random(1)
    rows = [
        {"age": draw.randint(18, 80), "income": draw.uniform(1e4, 9e4), "job": draw.choice(JOBS)} for _ in range(5000)
    ]
    assert [model.decide(row) for row in rows] == [peer.evaluate(row)["result"] for row in rows]
    trials = [(microseconds(model.decide, rows), microseconds(peer.evaluate, rows)) for _ in range(5)]
    own, other = map(min, zip(*trials, strict=True))
    print(f"One row, 20 rules: {own:.1f} µs, against {other:.1f} µs for zen-engine: {other / own:.1f} times as fast")

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rules.dsl")
        path.write_text(text)
        programs = (
            f"import rulec, sys; rulec.load({str(path)!r}).decide({rows[0]}); "
            "assert not {'numba', 'pyarrow', 'numpy'} & set(sys.modules)",
            "import lark, pydantic",
            "import lark; from pydantic import BaseModel",
        )
        own, *others = map(min, zip(*([*map(process_seconds, programs)] for _ in range(9)), strict=True))
        for program, other in zip(programs[1:], others, strict=True):
            print(
                f"Start-up: {own * 1000:.0f} ms, against {other * 1000:.0f} ms for `{program}`: {own / other:.2f} times"
            )

        path.write_text(tables(10_000)[0].replace("rulec 2", "rulec 1"))
        checkouts = [Path(rulec.__file__).parent.parent, *sys.argv[1:]]
        own, *others = map(
            min, zip(*([parse_seconds(path, each) for each in checkouts] for _ in range(3)), strict=True)
        )
        print(
            f"Parsing 10,000 rules: {own:.2f} s", *(f"against {each:.2f} s: {own / each:.2f} of it" for each in others)
        )


if __name__ == "__main__":
    main()
