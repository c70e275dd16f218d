"""`rulec serve` with its log on, beside an echo endpoint and zen-engine on the same stack; and its memory over time.

python benchmarks/serving.py [SECONDS] [REQUESTS]

It needs Linux, wrk and two idle cores. Each server is one process. They take five turns of SECONDS (3) each, and a
ratio is the median of the turns'. Memory is then followed over REQUESTS (1,000,000). Rows are drawn at random.

The peers keep no log and check nothing. They have rulec's server, JSON libraries and lack of a router, so that none of
these counts in its favour. The model is the table of 20 rules in deciding.py, and then examples/lending.dsl.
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
from statistics import median
from urllib.request import ProxyHandler, build_opener

import jiter
import zen
from deciding import JOBS, tables
from pydantic_core import to_json
from starlette.routing import Router
from starlette.types import Receive, Scope, Send

from rulec.serve.bodies import body_of
from rulec.serve.running import run

RULES, GRAPH = tables(20, narrow_first=True)
LENDING = Path(__file__).parents[1] / "examples" / "lending.dsl"
TURNS = 5
_ROW = '{"age": %d, "income": %.4f, "job": "%s"}'
_APPLICATION = (
    '{"age": %d, "income": %.4f, "email": "%s@mail.example", "repayments": 200, "amount": 12000, "months": 48, '
    '"employment": "employed", "grade": "B", "arrears": 0, "country": "DE", "customer_since": "2015-03-01", '
    '"applied": "2026-03-02T14:05"}'
)
_SCRIPT = """
local row, jobs = [[%s]], {%s}
math.randomseed(os.time())
request = function()
  local body = row:format(math.random(18, 80), 1e4 + 8e4 * math.random(), jobs[math.random(#jobs)])
  return wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
end
"""

Server = tuple[int, str]


def serve_peer(name: str) -> None:
    evaluate = zen.ZenEngine().create_decision(GRAPH).evaluate

    async def application(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await Router()(scope, receive, send)
        row = jiter.from_json(await body_of({}, receive), cache_mode="keys")
        body = to_json(row if name == "echo" else {"outputs": evaluate(row)["result"]})
        headers = [(b"content-length", b"%d" % len(body)), (b"content-type", b"application/json")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": body})

    run(application, "127.0.0.1", 0, 1, lambda url: print(url, file=sys.stderr))


@contextmanager
def server(*arguments: str | Path) -> Iterator[Server]:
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


def race(servers: dict[str, Server], script: Path, seconds: int) -> list[tuple[int, float, float]]:
    """Prints each beside the others, and gives rulec's turns."""
    turns = [{name: load(*each, script, seconds) for name, each in servers.items()} for _ in range(TURNS)]
    for name in servers:
        rate, cost = (median(turn[name][at] for turn in turns) for at in (1, 2))
        print(f"  {name}: {rate:,.0f} requests a second, {cost:.0f} µs of processor each")
    for peer in (name for name in servers if name != "rulec"):
        ratios = [turn["rulec"][1] / turn[peer][1] for turn in turns]
        print(f"  rulec / {peer}: {median(ratios):.2f} (from {min(ratios):.2f} to {max(ratios):.2f})")
    return [turn["rulec"] for turn in turns]


def require_same_answers(own: str, peer: str) -> None:
    draw, post = random.Random(1), build_opener(ProxyHandler({})).open
    for _ in range(100):
        body = (_ROW % (draw.randint(18, 80), draw.uniform(1e4, 9e4), draw.choice(JOBS))).encode()
        assert json.load(post(own, body))["outputs"] == json.load(post(peer, body))["outputs"]


def main(seconds: int = 3, requests: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        rules, log, script = (Path(folder, name) for name in ("rules.dsl", "log.jsonl", "rows.lua"))
        rules.write_text(RULES)
        jobs, serve = ", ".join(map(json.dumps, JOBS)), ("-m", "rulec", "serve", "--port", "0", "--log")
        servers = {name: running.enter_context(server(__file__, name)) for name in ("echo", "zen-engine")}
        pid, url = servers["rulec"] = running.enter_context(server(*serve, log, rules))
        require_same_answers(url, servers["zen-engine"][1])

        print("20 rules. The targets are 0.7 of the echo, and over 1 of zen-engine.")
        script.write_text(_SCRIPT % (_ROW, jobs))
        turns, done = race(servers, script, seconds), 0
        print(f"  Memory: {megabytes(pid):.1f} MB", end="", flush=True)
        while done < requests:
            done += load(pid, url, script, max(round(requests / 10 / turns[-1][1]), 1))[0]
            print(f", {megabytes(pid):.1f} after {done:,}", end="", flush=True)
        with log.open("rb") as lines:
            assert sum(1 for _ in lines) >= done + sum(turn[0] for turn in turns)
        print(". The log has a line for each answer.")

        print("The lending policy.")
        script.write_text(_SCRIPT % (_APPLICATION, jobs))
        with server(*serve, log, LENDING) as lending:
            build_opener(ProxyHandler({})).open(lending[1].replace("decide", "health")).close()
            race({"echo": servers["echo"], "rulec": lending}, script, seconds)


if __name__ == "__main__":
    if sys.argv[1:] in (["echo"], ["zen-engine"]):
        serve_peer(sys.argv[1])
    else:
        main(*map(int, sys.argv[1:]))
