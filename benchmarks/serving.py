"""`rulec serve` with its log on, beside an echo endpoint and zen-engine on the same stack; and its memory over time.

python benchmarks/serving.py [SECONDS] [REQUESTS]

It needs Linux and wrk. Each server is one process, and is timed in three turns of SECONDS (5). Memory is then followed
over REQUESTS (1,000,000). The model is the table of 20 rules in deciding.py.
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import zen
from deciding import JOBS, tables
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from rulec.serve.running import run

RULES, GRAPH = tables(20, narrow_first=True)
_SCRIPT = """
local bodies, requests, at = {%s}, {}, 0
init = function()
  for i, body in ipairs(bodies) do requests[i] = wrk.format("POST", nil, {}, body) end
end
request = function() at = at %% #requests + 1; return requests[at] end
"""


def serve_peer(name: str) -> None:
    """By the very function that runs `rulec serve`, and with no log."""
    decision = zen.ZenEngine().create_decision(GRAPH)

    async def echo(request: Request) -> JSONResponse:
        return JSONResponse(await request.json())

    async def decide(request: Request) -> JSONResponse:
        return JSONResponse({"outputs": decision.evaluate(await request.json())["result"]})

    application = Starlette(routes=[Route("/decide", echo if name == "echo" else decide, methods=["POST"])])
    run(application, "127.0.0.1", 0, 1, lambda url: print(url, file=sys.stderr))


@contextmanager
def server(*arguments: str | Path) -> Iterator[tuple[int, str]]:
    environment = os.environ | {"RULEC_TOKEN": ""}
    with subprocess.Popen([sys.executable, *arguments], stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield process.pid, process.stderr.readline().split()[-1] + "/decide"
        finally:
            process.terminate()


def processor_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def load(pid: int, url: str, script: Path, seconds: int) -> tuple[int, float, float]:
    """The requests answered, those in a second, and the server's microseconds of processor for each."""
    before = processor_seconds(pid)
    report = subprocess.check_output(["wrk", "-t1", "-c16", f"-d{seconds}s", "-s", script, url], text=True)
    if "Non-2xx" in report or "Socket errors" in report:
        sys.exit(report)
    count, rate = int(re.findall(r"(\d+) requests in", report)[0]), float(re.findall(r"sec: *(\S+)", report)[0])
    return count, rate, (processor_seconds(pid) - before) / count * 1e6


def main(seconds: int = 5, requests: int = 1_000_000) -> None:
    draw = random.Random(1)
    rows = (
        {"age": draw.randint(18, 80), "income": draw.uniform(1e4, 9e4), "job": draw.choice(JOBS)} for _ in range(500)
    )
    bodies = list(map(json.dumps, rows))
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        rules, log, script = (Path(folder, name) for name in ("rules.dsl", "log.jsonl", "rows.lua"))
        rules.write_text(RULES)
        script.write_text(_SCRIPT % ", ".join(f"[[{body}]]" for body in bodies))
        servers = {name: running.enter_context(server(__file__, name)) for name in ("echo", "zen-engine")}
        servers["rulec"] = running.enter_context(server("-m", "rulec", "serve", rules, "--port", "0", "--log", log))
        post = build_opener(ProxyHandler({})).open
        for body in bodies[:100]:
            own, peer = (json.load(post(servers[name][1], body.encode())) for name in ("rulec", "zen-engine"))
            assert own["outputs"] == peer["outputs"]

        turns = [{name: load(*each, script, seconds) for name, each in servers.items()} for _ in range(3)]
        rates = {name: max(turn[name][1] for turn in turns) for name in servers}
        costs = {name: min(turn[name][2] for turn in turns) for name in servers}
        for name in servers:
            print(
                f"{name}: {rates[name]:,.0f} requests a second, {rates[name] / rates['echo']:.2f} of the echo; "
                f"{costs[name]:.0f} µs of processor each, {costs['echo'] / costs[name]:.2f} of the echo's speed"
            )

        (pid, url), done = servers["rulec"], 0
        print(f"Memory: {megabytes(pid):.1f} MB", end="", flush=True)
        while done < requests:
            done += load(pid, url, script, max(round(requests / 5 / rates["rulec"]), 1))[0]
            print(f", {megabytes(pid):.1f} after {done:,}", end="", flush=True)
        with log.open("rb") as lines:
            assert sum(1 for _ in lines) >= done + sum(turn["rulec"][0] for turn in turns)
        print(". Every answer is in the log.")


if __name__ == "__main__":
    if sys.argv[1:] in (["echo"], ["zen-engine"]):
        serve_peer(sys.argv[1])
    else:
        main(*map(int, sys.argv[1:]))
