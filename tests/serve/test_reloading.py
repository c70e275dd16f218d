import pickle
import time
from multiprocessing.reduction import ForkingPickler
from types import SimpleNamespace

import pytest

import rulec
from rulec.serve import reloading
from rulec.serve.reloading import Live
from tests.serve.policies import ROW, client_of, entries, limit_of, wait_for

FAULTY = {
    "does not load, at 4:": limit_of(6).replace(">= 18", ">="),
    "fails 1 test, first 'child'": limit_of(6).replace("18", "8"),
    "fails rulec check with 1 error": limit_of(6).replace("    otherwise", "    if age > 50 then 7\n    otherwise"),
    "does not load": "",
    "is damaged": '{"kind": "tree"',
    "Cannot read the file": None,
}


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(reloading, "POLL_SECONDS", 0.005)
    monkeypatch.setattr(reloading, "SHRUNK_SECONDS", 0)
    (path := tmp_path / "limits.dsl").write_text(limit_of(5))
    return path


def health_once(client, holds):
    deadline = time.monotonic() + 30
    while not holds(health := client.get("/health").json()):
        assert time.monotonic() < deadline, health
        time.sleep(0.01)
    return health


def in_a_worker(live):
    return pickle.loads(ForkingPickler.dumps(live))


def limit(live):
    return live.current.answer(ROW)["outputs"]["limit"]


@pytest.mark.parametrize(("words", "text"), FAULTY.items(), ids=FAULTY)
def test_a_faulty_file_does_not_take_over(path, words, text):
    client = client_of(path)
    path.unlink() if text is None else path.write_text(text)
    health = health_once(client, lambda health: health["status"] == "degraded")
    assert words in health["reload_error"] and health["fingerprint"] == rulec.loads(limit_of(5)).fingerprint
    assert not any(each in str(health) for each in ("/", path.name, "Traceback"))
    assert client.post("/decide", json=ROW).json()["outputs"] == {"limit": 5}
    with pytest.raises(rulec.RulecError, match=path.name):
        rulec.serve.app(path)
    path.write_text(limit_of(7))
    health = health_once(client, lambda health: health["status"] == "ok")
    assert client.post("/decide", json=ROW).json()["outputs"] == {"limit": 7}
    assert client.get("/openapi.json").json()["info"]["version"] == health["fingerprint"]
    assert health["fingerprint"] in client.get("/").text


def test_a_file_that_is_still_being_written_waits(path):
    live, text = Live(path), limit_of(6).replace("18", "8")
    path.write_text(text.partition("test")[0])
    live.poll()
    path.write_text(text)
    live.poll()
    assert (limit(live), live.fault) == (5, None)
    live.poll()
    assert limit(live) == 5 and live.fault
    # As a worker that starts now gets it.
    assert limit(in_a_worker(live)) == 5


def test_a_valid_first_half_waits_longer(path, monkeypatch):
    live, text = Live(path), limit_of(6).replace("18", "8")
    path.write_text(text.partition("test")[0])
    # The rest comes during that wait, which is the only one of no length.
    clock = SimpleNamespace(sleep=lambda seconds: time.sleep(seconds) if seconds else path.write_text(text))
    with monkeypatch.context() as patch:
        patch.setattr(reloading, "time", clock)
        for _ in range(3):
            live.poll()
            assert limit(live) == 5
    assert "fails 1 test" in live.fault
    # It is taken if no more comes.
    path.write_text(text.partition("test")[0])
    live.poll()
    live.poll()
    assert limit(live) == 6


def test_a_worker_that_was_slow_to_start_gets_the_last_sound_version(path):
    live = Live(path)
    sent = ForkingPickler.dumps(live)
    for text in (limit_of(6), "if"):
        path.write_text(text)
        live.poll()
        live.poll()
    worker = pickle.loads(sent)
    wait_for(lambda: worker.fault)
    assert (limit(worker), worker.fault) == (6, live.fault)


def test_a_link_may_be_pointed_elsewhere(path):
    (link := path.with_name("current.dsl")).symlink_to(path)
    live = Live(link)
    (new := path.with_name("new.dsl")).write_text(limit_of(6))
    link.unlink()
    link.symlink_to(new)
    live.poll()
    live.poll()
    assert limit(live) == 6


def test_a_used_file_is_watched_and_vetted_too(path):
    def after_writing(name, text):
        (path.parent / name).write_text(text)
        for _ in range(3):
            live.poll()
        return limit(live), live.fault

    caller = 'rulec 3\nuse "{}" as used\noutput limit = used.limit\n'
    (path.parent / "caller.dsl").write_text(caller.format(path.name))
    live = Live(path.parent / "caller.dsl")
    assert after_writing(path.name, limit_of(6)) == (6, None)
    failing = "limits.dsl fails 1 test, first 'child'. Run rulec test."
    assert after_writing(path.name, limit_of(7).replace("18", "8")) == (6, failing)
    absent = "The file does not load, at 2:5: There is no file new.dsl."
    assert after_writing("caller.dsl", caller.format("new.dsl")) == (6, absent)
    assert after_writing("new.dsl", "if")[1].startswith("The file does not load, at 2:5: new.dsl:1:")
    assert after_writing("new.dsl", limit_of(8)) == (8, None)
    assert limit(in_a_worker(live)) == 8


def test_the_shadow_is_reloaded_too(path, log):
    client = client_of(limit_of(1), log=log, shadow=path)
    path.write_text(limit_of(6))
    new = rulec.loads(limit_of(6)).fingerprint
    health_once(client, lambda health: health["shadow"]["fingerprint"] == new)
    path.write_text("")
    assert health_once(client, lambda health: "reload_error" in health["shadow"])["status"] == "ok"
    assert client.post("/decide", json=ROW).json()["outputs"] == {"limit": 1}
    assert entries(log)[0]["shadow"]["outputs"] == {"limit": 6}
