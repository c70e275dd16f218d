import csv
import gzip
import io
import json
import random
import stat
from datetime import datetime
from pathlib import Path

import pytest

import rulec
from rulec.serve.answers import Answerer
from tests.serve.policies import CARD, NESTED_ROW, ROW, client_of, entries, limit_of, nested_in

TRAFFIC = [
    ROW,
    ROW | {"age": 40, "income": 5000.5, "note": "première\nligne"},
    ROW | {"income": None},
    ROW | {"age": "31", "job": " NURSE", "member": 7},
    {"Age": 40, "INCOME": 9000, "job": "nurse", "member": "yes"},
    ROW | {"AGE": 3, "age\t": 4, "": 5},
    ROW | {"age": 9},
    ROW | {"income": "50k"},
    ROW | {"income": "12%"},
    ROW | {"income": {"gross": 1}},
    ROW | {"income": 10**400},
    ROW | {"job": ["nurse"]},
    ROW | {"member": True},
    {"age": 40, "job": "nurse", "member": "yes"},
    {"age": 40, "income": 1, "job": "nurse"},
    {"Age": 40, "AGE": 41, "income": 1, "job": "nurse", "member": "yes"},
    {},
]


def test_a_line_holds_the_reply_the_row_and_the_time(log):
    client = client_of(log=log)
    replies = [client.post("/decide", json=ROW).json(), *client.post("/decide", json=TRAFFIC).json()]
    assert client.post("/decide", json=[]).status_code == 200
    for entry, reply, row in zip(entries(log), replies, [ROW, *TRAFFIC], strict=True):
        assert datetime.fromisoformat(entry.pop("time")).tzinfo
        assert entry == {"rulec_log": 1, **reply, "row": row}


@pytest.mark.parametrize("exists", [False, True])
def test_only_its_owner_can_read_it(log, exists):
    if exists:
        log.touch()
        log.chmod(0o664)
    client_of(log=log)
    assert stat.S_IMODE(log.stat().st_mode) == 0o600


def test_another_file_is_left_alone(log):
    log.write_text(CARD)
    mode = log.stat().st_mode
    with pytest.raises(rulec.RulecError, match="other than a decision log"):
        client_of(log=log)
    assert (log.read_text(), log.stat().st_mode) == (CARD, mode)
    with pytest.raises(rulec.RulecError, match="Cannot write the log"):
        client_of(log=log.parent / "nowhere" / "log")


def test_a_rotated_log_is_begun_anew_and_a_lost_one_fails_requests(tmp_path):
    (folder := tmp_path / "logs").mkdir()
    client = client_of(log=(log := folder / "log"))
    client.post("/decide", json=ROW)
    old = log.rename(tmp_path / "log.1")
    assert [client.post("/decide", json=ROW).json()["id"]] == [each["id"] for each in entries(log)]
    assert len(entries(old)) == 1 and stat.S_IMODE(log.stat().st_mode) == 0o600
    log.unlink()
    folder.rmdir()
    refusal, health = client.post("/decide", json=ROW), client.get("/health")
    assert (refusal.status_code, list(refusal.json()), health.json()["status"]) == (503, ["error"], "degraded")
    assert tmp_path.name not in refusal.text + health.text
    folder.mkdir()
    assert client.post("/decide", json=ROW).status_code == 200 and client.get("/health").json()["status"] == "ok"


def test_the_shadow_is_logged_and_changes_nothing(log, monkeypatch):
    client, shadow = client_of(limit_of(5), log=log, shadow=rulec.loads(CARD)), rulec.loads(CARD)
    replies = [client.post("/decide", json=row) for row in (ROW, {"age": 30})]
    answer = Answerer.answer
    monkeypatch.setattr(Answerer, "answer", lambda self, row: 1 / 0 if self.model == shadow else answer(self, row))
    replies.append(client.post("/decide", json=ROW))
    assert [(each.status_code, each.json()["outputs"]) for each in replies] == [(200, {"limit": 5})] * 3
    assert not any("shadow" in each.text for each in replies)
    decided, refused, failed = (each["shadow"] for each in entries(log))
    assert (decided["outputs"], decided["fingerprint"]) == (shadow.decide(ROW), shadow.fingerprint)
    assert len(refused["problems"]) == 3 and failed["error"] == "ZeroDivisionError"
    with pytest.raises(rulec.RulecError, match="needs --log"):
        client_of(shadow=shadow)


def test_a_replay_gives_what_was_answered(log, rulec_command):
    client = client_of(log=log)
    replies = client.post("/decide", json=TRAFFIC).json()
    replies.append(client.post("/decide", content=json.dumps(ROW).replace("1000", "1e999")).json())
    assert len(entries(log)) == len(replies)
    Path("card.dsl").write_text(CARD)
    status, out, err = rulec_command("predict", "card.dsl", log)
    assert status == 0, err
    replayed = [(each["log_id"], each["decision"], each["points"]) for each in csv.DictReader(io.StringIO(out))]
    outputs = [each.get("outputs", {"decision": "", "points": ""}) for each in replies]
    assert replayed == [(r["id"], o["decision"], str(o["points"])) for r, o in zip(replies, outputs, strict=True)]
    assert rulec_command("predict", "card.dsl", log, "-o", "out.parquet").status == 0
    (packed := Path("log.gz")).write_bytes(gzip.compress(log.read_bytes()))
    with pytest.warns(rulec.RulecWarning):
        assert list(rulec.loads(CARD).decide_all(packed)["decision"]) == [each["decision"] or None for each in outputs]


@pytest.mark.filterwarnings("ignore::rulec.RulecWarning")
@pytest.mark.parametrize("count", [2, None])
def test_so_does_one_of_nested_rows(log, count):
    loans = [None, NESTED_ROW["loan"], " ", 5, [], {}, {"amount": 7}, {"AMOUNT": 8, "start": None}]
    rows = [NESTED_ROW | {"loan": loan} for loan in loans]
    rows += [NESTED_ROW | {"loan.amount": 9}, NESTED_ROW | {"loan": {"start": None}, "loan.amount": 3}]
    rows += [NESTED_ROW | cells for cells in ({"member": True}, {"job": "chef"}, {"applicant": {"age": 9}})]
    replies = client_of(path := nested_in(log.parent), log=log).post("/decide", json=rows[:count]).json()
    replayed = rulec.load(path).decide_all(log)
    pairs = [
        tuple(None if each != each else each for each in pair)
        for pair in zip(replayed["points"], replayed["offer.amount"], strict=True)
    ]
    outputs = (each.get("outputs") for each in replies)
    assert pairs == [(each["points"], each["offer"]["amount"]) if each else (None, None) for each in outputs]


def test_yesterday_is_replayed_on_tomorrows_rules(log, rulec_command):
    client_of(limit_of(5), log=log).post("/decide", json=[{"age": 30, "income": at} for at in range(40)] + [{}])
    Path("old.dsl").write_text(limit_of(5))
    Path("new.dsl").write_text(
        limit_of(5).replace("decide", "input income: number\ndecide").replace("18", "18 and income > 9")
    )
    report = json.loads(rulec_command("diff", "old.dsl", "new.dsl", log, "--json").out)
    assert report["data"]["flipped"] == 10
    Path("before.csv").write_text("age,income\n" + "30,50\n" * 400)
    status, out, _ = rulec_command("drift", "new.dsl", log, "--reference", "before.csv", "--json")
    assert status == 1 and json.loads(out)["shift"] == pytest.approx(0.25)


@pytest.mark.parametrize("end", [b'{"ru', b'{"rulec_log":1,"row":{"note":"\xc3'])
def test_an_unfinished_line_costs_no_other(log, end):
    model, client = rulec.loads(limit_of(5)), client_of(limit_of(5), log=log)
    client.post("/decide", json={"age": 30})
    with log.open("ab") as file:
        file.write(end)
    with pytest.warns(rulec.RulecWarning, match="1 unfinished line.*line 2"):
        assert list(model.predict(log)) == [5]
    client.post("/decide", json={"age": 3})
    with pytest.warns(rulec.RulecWarning, match="1 unfinished line.*line 2"):
        assert list(model.predict(log)) == [5, 0]


def test_a_foreign_line_is_an_error(log):
    client_of(log=log).post("/decide", json=ROW)
    log.write_bytes(log.read_bytes() + b'{"age": 3}\n')
    with pytest.raises(rulec.RulecError, match="line 2"):
        rulec.read(log)


def test_one_callers_keys_do_not_spoil_the_log(log):
    junk = {"age": 3} | {f"k{at}": 1 for at in range(12_000)}
    client_of(limit_of(5), log=log).post("/decide", json=[{"age": 30}] * 200 + [junk])
    with pytest.warns(rulec.RulecWarning, match="rare keys"):
        assert list(rulec.loads(limit_of(5)).predict(log)) == [5] * 200 + [0]


@pytest.mark.parametrize("stray", ["pending", "yes"])
def test_nor_does_a_key_named_as_the_target_or_a_stamp(log, rulec_command, stray):
    Path("old.dsl").write_text(rules := 'predict ok: one of "no", "yes"\nif age > 20 then "yes"\notherwise "no"\n')
    Path("new.dsl").write_text(rules.replace("20", "40"))
    rows = [{"age": 30}] * 9 + [{"age": 30, "ok": stray, "log_id": 1, "LOG_TIME": 2}]
    replies = client_of(rules, log=log).post("/decide", json=rows).json()
    assert rulec.read(log).cells("log_id").to_pylist() == [each["id"] for each in replies]
    _, out, err = rulec_command("diff", "old.dsl", "new.dsl", log, "--json")
    assert (json.loads(out)["data"]["flipped"], err) == (10, "")
    assert rulec_command("drift", "old.dsl", log, "--reference", log).status == 0


def test_a_nested_key_is_not_replayed_as_a_name_with_a_dot(log):
    model = rulec.loads("if `sepal.length` > 5 then 1 otherwise 0")
    replies = client_of(model, log=log).post("/decide", json=[{"sepal.length": 6}, {"sepal": {"length": 6}}]).json()
    assert ["outputs" in each for each in replies] == [True, False]
    with pytest.warns(rulec.RulecWarning):
        assert [each == 1 for each in model.decide_all(log)["prediction"]] == [True, False]


ODD_POLICY = """rulec 3
input t: text
input word: text
input kind: one of "yes", "maybe" or other
input code: one of "01", "2.5", "x"
input n: number
input flag: boolean
input day: date
input at: timestamp
input x.y: number
input x.deep.t: text
input `a.b`: number
use "inner.dsl" as inner
output all = t & "|" & x.deep.t
output which = code
output total = (n ?? 0) + (x.y ?? 10) + (`a.b` ?? 100) + inner.twice
output agreed = (if word = "yes" then 1 else 0) + (if flag then 2 else 0) + (if kind = "maybe" then 4 else 0)
output when = (weekday(day) ?? 0) + (hour(at) ?? 0)
"""
SOUND = {"t": '"a"', "word": '"yes"', "kind": '"maybe"', "code": '"x"', "n": "1", "flag": "true", "a.b": "3", "m": "4"}
SOUND |= {"day": '"2026-03-31"', "at": '"2026-03-31T10:00Z"', "x": '{"y": 2, "deep": {"t": "b"}}'}
ODD_KEYS = [*SOUND, "T", "N ", "X", "x.y", "X.Y", "x.deep", "x.deep.t", "a", "M", "log_id", ""]
ODD_CELLS = [
    *["null", "true", "false", "0", "-0.0", "1", "1.0", "2.5", "1e22", "1e999", "-1e999", "1e-999", "[]", "[1]", "{}"],
    *map(str, [2**53, 2**53 + 1, 2**64, 10**400]),
    *map(json.dumps, ["", " ", "?", "NA", "inf", "Infinity", '"Infinity', "true", " 7 ", "7\t", "1,5", "#REF!", "é\0"]),
    *map(json.dumps, ["YES", "2026-01-02", "2026-01-02 03:04:05+01:00", "2026-02-30"]),
]


def odd_object(draw, cells, keys):
    cells = dict(cells)
    for key in draw.sample(keys, draw.randint(1, 2)):
        cells[key] = draw.choice(ODD_CELLS)
        if key.lower() in ("x", "a", "deep") and draw.random() < 0.7:
            cells[key] = odd_object(draw, {"y": "5", "deep": '{"t": "c"}'}, ["y", "Y", "b", "t", "deep", "deep.t"])
        if draw.random() < 0.2:
            cells.pop(key.lower().strip(), None)
    return "{" + ", ".join(f"{json.dumps(key)}: {cell}" for key, cell in cells.items()) + "}"


@pytest.mark.filterwarnings("ignore::rulec.RulecWarning")
def test_any_row_is_replayed_as_it_was_answered(log):
    (log.parent / "inner.dsl").write_text("rulec 3\ninput m: number\noutput twice = (m ?? 0) * 2\n")
    model, draw = rulec.loads(ODD_POLICY, folder=log.parent), random.Random(0)
    client = client_of(model, log=log)
    # A long log mixes types in each column. A short one has columns of one type, or none for an input.
    for count in (600, *[1] * 20):
        log.unlink()
        rows = [odd_object(draw, SOUND, ODD_KEYS) for _ in range(count)]
        replies = client.post("/decide", content=f"[{', '.join(rows)}]").json()
        replayed = model.decide_all(log)
        for at, (row, reply) in enumerate(zip(rows, replies, strict=True)):
            outputs = {name: None if each[at] != each[at] else each[at] for name, each in replayed.items()}
            assert outputs == reply.get("outputs", dict.fromkeys(outputs)), row


def test_predict_and_diff_read_a_row_as_their_own_rules_would_be_served(log, rulec_command):
    Path("old.dsl").write_text(old := 'rulec 3\ninput x.y: text\nif x.y in ("yes", "inf") then 1\notherwise 0\n')
    Path("new.dsl").write_text(old.replace('"yes"', '"true"'))
    rows = '[{"x": {"y": 1e999}}, {"x": {"y": "yes"}, "x.y": "no"}, {"x": {"y": true}}]'
    client_of(old, log=log).post("/decide", content=rows)
    for rules, expected in (("old.dsl", ["1", "1", ""]), ("new.dsl", ["1", "0", "1"])):
        replayed = csv.DictReader(io.StringIO(rulec_command("predict", rules, log).out))
        assert [each["prediction"] for each in replayed] == expected
    assert json.loads(rulec_command("diff", "old.dsl", "new.dsl", log, "--json").out)["data"]["flipped"] == 2
