"""The command, in processes of its own and over real sockets."""

import json
import os
import pickle
import resource
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import pytest

import rulec
from rulec.serve import answers, running
from tests.serve.policies import ROW, entries, limit_of, wait_for


@contextmanager
def serving(path, *flags, program=("-m", "rulec")):
    command = [sys.executable, *program, "serve", path, "--port", "0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            line = process.stderr.readline()
            assert "at http://127.0.0.1:" in line
            yield process, int(line.rpartition(":")[2])
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        assert "Traceback" not in process.stderr.read()


def ask(port, path, value=None, **headers):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("GET" if value is None else "POST", path, value and json.dumps(value), headers)
        response = connection.getresponse()
        return response.status, json.load(response)


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "limits.dsl").write_text(limit_of(5))
    return path


def test_no_request_is_lost_to_a_reload_and_no_decision_to_a_kill(path, log):
    answered, killed = [], []

    def keep_asking():
        try:
            while True:
                answered.append(ask(port, "/decide", ROW))
                time.sleep(0.01)
        except (OSError, HTTPException):
            assert killed

    with ThreadPoolExecutor(3) as pool, serving(path, "--log", log) as (process, port):
        callers = [pool.submit(keep_asking) for _ in range(3)]
        wait_for(lambda: answered)
        path.write_text(limit_of(6))
        wait_for(lambda: answered[-1][1]["outputs"] == {"limit": 6})
        killed.append(True)
        process.kill()
    assert [each.result() for each in callers] == [None] * 3
    versions = {(200, limit, rulec.loads(limit_of(limit)).fingerprint) for limit in (5, 6)}
    assert {(status, each["outputs"]["limit"], each["fingerprint"]) for status, each in answered} == versions
    assert {each["id"] for _, each in answered} <= set(rulec.read(log).cells("log_id").to_pylist())


@pytest.mark.skipif(sys.platform != "linux", reason="It limits another process")
def test_a_full_disk_fails_the_request_and_leaves_no_part_of_it(path, log):
    with serving(path, "--log", log) as (process, port):
        assert ask(port, "/decide", ROW)[0] == 200
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (log.stat().st_size * 3, resource.RLIM_INFINITY))
        assert ask(port, "/decide", [ROW] * 5)[0] == 503 and len(entries(log)) == 1
        assert ask(port, "/health")[1]["log_error"] == "The log cannot be written: File too large."
        assert ask(port, "/decide", ROW)[0] == 200 and len(entries(log)) == 2

        assert ask(port, "/decide", ROW, host="shop.example")[0] == 403
        head = b"POST /decide HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n{"
        with socket.create_connection(("127.0.0.1", port)) as raw:
            raw.sendall(head % 10**12)
            assert raw.recv(12) == b"HTTP/1.1 413"
        with socket.create_connection(("127.0.0.1", port)) as raw:
            raw.sendall(head % 50)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130


@pytest.mark.skipif(sys.platform != "linux", reason="It finds the workers in /proc")
def test_workers_share_one_log(path, log, monkeypatch):
    def workers():
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        return [each for each in children if b"spawn_main" in Path(f"/proc/{each}/cmdline").read_bytes()]

    def is_ready(pid):
        with suppress(OSError):
            return str(log) in {str(each.readlink()) for each in Path(f"/proc/{pid}/fd").iterdir()}

    def is_closed():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port))

    monkeypatch.setenv("RULEC_TOKEN", "sesame")
    rows, token = [ROW | {"note": "x" * 5000}] * 10, {"authorization": "Bearer sesame"}
    with serving(path, "--log", log, "--workers", "2") as (process, port), ThreadPoolExecutor(6) as pool:
        wait_for(lambda: [is_ready(each) for each in workers()] == [True, True])
        assert ask(port, "/decide", ROW)[0] == 401
        replies = list(pool.map(lambda _: ask(port, "/decide", rows, **token)[1], range(60)))
        assert sorted(each["id"] for each in entries(log)) == sorted(one["id"] for each in replies for one in each)
        path.write_text(limit_of(6))
        wait_for(lambda: all(ask(port, "/decide", ROW, **token)[1]["outputs"] == {"limit": 6} for _ in range(10)))
        process.kill()
        wait_for(is_closed)


def test_a_stalled_caller_does_not_keep_it_from_stopping(path):
    code = "from rulec.serve import running; running.STOP_SECONDS = 0.1; from rulec.__main__ import main; main()"
    with (
        serving(path, program=("-c", code)) as (process, port),
        socket.create_connection(("127.0.0.1", port)) as raw,
    ):
        raw.sendall(b"POST /decide HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\n")
        assert raw.recv(1000).startswith(b"HTTP/1.1 100")
        raw.sendall(b"{")
        process.terminate()
        assert process.wait(30) == -signal.SIGTERM
        with raw.makefile("rb") as stream:
            head, _, body = stream.read().partition(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 503") and list(json.loads(body)) == ["error"]


def test_a_worker_is_not_taken_for_dead_while_it_compiles_a_large_model(path, monkeypatch):
    sent, compiled = pickle.dumps(running._Factory(rulec.serve.app(path))), []
    monkeypatch.setattr(answers.Answerer, "answer", lambda *_: compiled.append(True))
    monkeypatch.setattr(running, "_started", lambda application: application)
    factory = pickle.loads(sent)
    assert not compiled
    assert factory() and compiled


@pytest.mark.parametrize("token", [None, " "])
@pytest.mark.parametrize("host", ["0.0.0.0", "::", ""])
def test_other_addresses_need_a_token(rulec_command, monkeypatch, host, token):
    if token:
        monkeypatch.setenv("RULEC_TOKEN", token)
    # There is no such model, so nothing can come to listen.
    status, _, err = rulec_command("serve", "absent.dsl", "--host", host)
    assert status == 2 and "Set RULEC_TOKEN" in err
    monkeypatch.setenv("RULEC_TOKEN", "sesame")
    assert "Cannot read absent.dsl" in rulec_command("serve", "absent.dsl", "--host", host).err


def test_a_port_in_use_is_named(rulec_command, path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, err = rulec_command("serve", path, "--port", taken.getsockname()[1])
    assert status == 2 and "Address already in use." in err
