import csv
import json
import sys
from importlib import import_module

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

import rulec
from rulec.limits import MAX_REQUEST_BYTES, MAX_REQUEST_DEPTH, MAX_REQUEST_ROWS
from tests.released.test_released import HERE, SAVED
from tests.serve.policies import CARD, NESTED_ROW, ROW, client_of, nested_in

MODEL = rulec.loads(CARD)


@pytest.fixture(scope="module")
def client():
    with client_of(token="") as opened:
        yield opened


@pytest.fixture(scope="module")
def nesting(tmp_path_factory):
    return client_of(nested_in(tmp_path_factory.mktemp("nested")), token="")


def faults(reply):
    return [(each["field"], each["problem"]) for each in reply["problems"]]


def with_income(text):
    return json.dumps(ROW | {"income": "@"}).encode().replace(b'"@"', text)


def fits(document, name, value):
    return jsonschema.Draft202012Validator(document | {"$ref": f"#/components/schemas/{name}"}).is_valid(value)


def test_a_row_gets_its_outputs_reasons_and_rules(client):
    first, second = (client.post("/decide", json=ROW).json() for _ in range(2))
    assert first.pop("id") != second.pop("id")
    assert first == {
        "fingerprint": rulec.loads(CARD).fingerprint,
        "outputs": {"problem": None, "points": 100, "flags": ["not a member"], "decision": "refer"},
        "reasons": ["Income", "Short adult history"],
        "rules": {"points.Age": "r1", "points.Income": "otherwise", "flags": ["new"], "decision": "otherwise"},
    }


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (ROW | {"age": 9}, [("age", "adult")]),
        (ROW | {"age": "old", "job": "chef"}, [("age", "unreadable age"), ("job", "unreadable job")]),
        (ROW | {"age": 9, "income": [1]}, [("income", "unreadable income"), ("age", "adult")]),
        ({"age": 30, "job": {}, "member": ""}, [("income", "absent income"), ("job", "unreadable job")]),
        (ROW | {"member": True, "income": "50k"}, [("income", "unreadable income"), ("member", "unreadable member")]),
        ({"Age": 1, "AGE": 30, "job": None, "member": ""}, [("age", "unreadable age"), ("income", "absent income")]),
    ],
)
def test_a_row_with_no_decision_has_its_problems_by_field(client, row, expected):
    response = client.post("/decide", json=row)
    assert (response.status_code, list(response.json())) == (422, ["id", "fingerprint", "problems"])
    assert faults(response.json()) == expected


def test_an_array_gets_a_reply_for_each_row(client):
    response = client.post("/decide", json=[ROW, {}] * 200)
    assert response.status_code == 200
    assert ["outputs" in each for each in response.json()] == [True, False] * 200
    assert len({each["id"] for each in response.json()}) == 400
    assert client.post("/decide", json=[]).json() == []


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b"", 400, "not valid JSON"),
        (with_income(b"1") + b"{}", 400, "not valid JSON"),
        (with_income(b"NaN"), 400, "send null"),
        (with_income(b"-Infinity"), 400, "send null"),
        (with_income(b"9" * 5000), 400, "out of range"),
        (with_income(b"9" * 400), 422, "unreadable income"),
        (with_income(b"1e999"), 422, "unreadable income"),
        (with_income(b'"\xff"'), 400, "UTF-8"),
        (with_income(b'"\\ud800"'), 400, "UTF-8"),
        (json.dumps(ROW).encode("utf-16"), 400, "UTF-8"),
        (json.dumps(ROW).encode("utf-8-sig"), 200, "refer"),
        (with_income(b'1, "\\u0061ge": 99'), 400, "duplicate key"),
        (b"null", 400, "JSON object"),
        (b"[{}, 3]", 400, "index 1"),
        (with_income(b"[" * (MAX_REQUEST_DEPTH - 1) + b"]" * (MAX_REQUEST_DEPTH - 1)), 422, "income"),
        (with_income(b"[" * MAX_REQUEST_DEPTH + b"]" * MAX_REQUEST_DEPTH), 400, "32 levels"),
        (b"[" * 100_000, 400, "32 levels"),
        (json.dumps(ROW | {"member": "[{" * 99}).encode(), 200, "refer"),
        (json.dumps([{}] * (MAX_REQUEST_ROWS + 1)).encode(), 413, "10,000"),
        (with_income(b"1").ljust(MAX_REQUEST_BYTES), 200, "refer"),
        (with_income(b"1").ljust(MAX_REQUEST_BYTES + 1), 413, "4 MB"),
    ],
    ids=lambda value: len(value) if isinstance(value, bytes) else value,
)
def test_odd_bodies(client, body, status, words):
    response = client.post("/decide", content=body)
    assert response.status_code == status and words in response.text and response.json()


def test_a_body_of_undeclared_length_has_the_same_limit(client):
    assert client.post("/decide", content=iter([b" " * MAX_REQUEST_BYTES, b"{}"])).status_code == 413


CELLS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("1e.?é\0", max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("a"), inner, max_size=2),
    max_leaves=3,
)


@settings(max_examples=settings().max_examples // 2)
@given(st.dictionaries(st.sampled_from([*ROW, "AGE", ""]), CELLS, max_size=2))
def test_any_cells_get_what_decide_gives(client, cells):
    response = client.post("/decide", content=json.dumps(ROW | cells))
    if response.status_code == 400:
        assert "JSON has no NaN" in response.text
    elif response.status_code == 200:
        assert response.json()["outputs"] == MODEL.decide(ROW | cells)
    else:
        assert response.status_code == 422 and response.json()["problems"]
        with pytest.raises(rulec.RulecError):
            MODEL.decide(ROW | cells)


def test_other_paths_and_methods_get_json(client):
    assert [client.get(path).status_code for path in ("/decide", "/decide/", "/%2e%2e/x")] == [405, 404, 404]
    assert client.get("/nothing").json() == {"error": "No such path. The paths are /decide, /health, /openapi.json, /."}


def test_the_openapi_document_is_of_this_model(client):
    document, reply = client.get("/openapi.json").json(), client.post("/decide", json=ROW).json()
    assert document["info"]["version"] == reply["fingerprint"]
    assert fits(document, "Row", ROW) and fits(document, "Row", dict.fromkeys(ROW))
    assert not any(fits(document, "Row", row) for row in ({"age": 1}, ROW | {"job": "chef"}, ROW | {"age": "x"}))
    assert fits(document, "Decision", reply) and fits(document, "Health", client.get("/health").json())
    assert not fits(document, "Outputs", reply["outputs"] | {"decision": "decline"})
    assert fits(document, "NoDecision", client.post("/decide", json={}).json())


def test_paths_records_and_dates_are_answered_and_described(nesting):
    document, reply = nesting.get("/openapi.json").json(), nesting.post("/decide", json=NESTED_ROW).json()
    assert reply["outputs"] == {
        "offer": {"amount": 1000, "ends": "2026-03-31"},
        "points": 100,
        "fee": 15,
        "check": [{"name": "low score", "team": "credit"}],
    }
    for row in (NESTED_ROW, NESTED_ROW | {"loan": None, "income": 9000}):
        assert fits(document, "Row", row) and fits(document, "Decision", nesting.post("/decide", json=row).json())
    for wrong in ({"loan": {"amount": 1}}, {"applicant": {"age": "x"}}, {"job": "chef"}):
        assert not fits(document, "Row", NESTED_ROW | wrong)
    for wrong in ({"check": ["low score"]}, {"check": [{"name": "low score"}]}, {"offer": {"amount": 1}}):
        assert not fits(document, "Outputs", reply["outputs"] | wrong)


@pytest.mark.parametrize(
    ("cells", "expected", "words"),
    [
        ({"applicant": {"age": 9}}, [("applicant.age", "card.adult")], "In 'card': The row breaks"),
        ({"applicant": 5}, [("applicant.age", "unreadable applicant.age")], "a finite number"),
        ({"loan": {"amount": 1}}, [("loan.start", "absent loan.start")], "send null"),
        ({"job": "chef"}, [("job", "unreadable job")], "one of clerk, nurse"),
        ({"member": True}, [("member", "unreadable member")], "is boolean"),
        ({"applicant": {"Age": 1, "AGE": 2}}, [("applicant.age", "unreadable applicant.age")], "both"),
    ],
)
def test_problems_of_paths_and_used_models_name_the_callers_fields(nesting, cells, expected, words):
    reply = nesting.post("/decide", json=NESTED_ROW | cells).json()
    assert faults(reply) == expected and words in reply["problems"][0]["message"]


def test_a_used_models_problem_names_only_the_fields_behind_it(tmp_path):
    path = nested_in(tmp_path)
    path.with_name("card.dsl").write_text(CARD.replace("age >= 18", "income > 0"))
    path.write_text(path.read_text().replace("with age", "with job = lower(job) & job, age"))
    assert faults(client_of(path).post("/decide", json=NESTED_ROW | {"income": 0}).json()) == [
        ("job", "unreadable card.job"),
        ("income", "card.adult"),
    ]


@pytest.mark.parametrize("name", [name for name in SAVED if name.endswith(".json")])
def test_every_kind_of_model_is_served(name):
    model, client = rulec.load(HERE / name), client_of(HERE / name)
    rows = list(csv.DictReader((HERE / name).with_name("rows.csv").read_text(encoding="utf-8").splitlines()))[:20]
    *replies, refusal = client.post("/decide", json=[*rows, rows[0] | {model.inputs[0]: []}]).json()
    (output,), labels = model.outputs, SAVED[name]["labels"][:20]
    assert [each["outputs"][output] for each in replies] == (labels if model.classes else pytest.approx(labels, 1e-15))
    if model.kind == "tree":
        assert [each["rules"] for each in replies] == [{output: each} for each in model.explain(rows)["rule"]]
    assert fits(client.get("/openapi.json").json(), "Decision", replies[0])
    assert faults(refusal) == [(model.inputs[0], f"unreadable {model.inputs[0]}")]
    assert model.fingerprint in client.get("/").text


def test_the_front_page_is_the_review_page(client):
    page = client.get("/")
    assert page.text == MODEL.review() and page.headers["content-type"] == "text/html; charset=utf-8"
    assert page.headers["content-security-policy"] == "frame-ancestors 'none'"


def test_it_can_be_mounted_in_another_application():
    client = TestClient(Starlette(routes=[Mount("/loans", rulec.serve.app(MODEL))]), "http://localhost")
    assert client.post("/loans/decide", json=ROW).status_code == 200
    assert client.get("/loans/openapi.json").json()["servers"] == [{"url": "/loans"}]


def statuses(client, **options):
    gets = [client.get(path, **options).status_code for path in ("/", "/openapi.json", "/health")]
    return [client.post("/decide", json=ROW, **options).status_code, *gets]


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8000", "127.0.0.1:1", "[::1]:8000"])
def test_local_names_are_answered(client, host):
    assert statuses(client, headers={"host": host, "origin": f"http://{host}"}) == [200] * 4


@pytest.mark.parametrize("host", ["shop.example", "localhost.example", "127.0.0.1.example", "a@localhost", "[", ""])
def test_other_names_are_not(client, host):
    assert statuses(client, headers={"host": host}) == [403] * 4


def test_nor_are_other_sites_or_other_interfaces(client):
    assert statuses(client, headers={"origin": "https://shop.example"}) == [403] * 4
    # The client calls the application in this process, and only tells it of this address.
    assert statuses(client_of(base_url="http://192.0.2.1"), headers={"host": "localhost"}) == [403] * 4


def test_a_token_is_needed_once_it_is_set(monkeypatch):
    monkeypatch.setenv("RULEC_TOKEN", "sesame\n")
    client = client_of(base_url="http://rules.example")
    assert statuses(client, headers={"authorization": "bearer sesame"}) == [200] * 4
    for wrong in (b"Bearer sesam", b"Bearer", b"sesame", b"Bearer \xe9", b"Basic ?a"):
        assert statuses(client, headers={"authorization": wrong}) == [401] * 4
    assert statuses(client) == [401, 401, 401, 200] and client.get("/health").json() == {"status": "ok"}
    assert client.get("/").headers["www-authenticate"] == 'Basic realm="rulec"'
    assert statuses(client, auth=("anyone", "sesame")) == [401, 200, 200, 200]
    assert client.get("/openapi.json", auth=("", "sesame")).json()["security"] == [{"token": []}]


def test_the_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, import_module("rulec.serve").__name__)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(rulec.RulecError, match=r"rulec\[serve\]"):
        import_module("rulec.serve")
