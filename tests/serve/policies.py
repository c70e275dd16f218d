"""Rules and rows for the server's tests, and a client that needs no socket."""

import json
import time

from starlette.testclient import TestClient

import rulec

CARD = """rulec 3
input age: number
input income: number
input job: one of "clerk", "nurse"
input member: text

require adult: age >= 18

score points from 100:
    factor "Age":
        if age < 25 then 0 because "Short adult history"
        otherwise 20
    factor "Income":
        if income >= 3000 then 50
        otherwise 0

collect flags:
    rule new: if member = "no" then "not a member"

decide decision:
    rule strong: if points >= 150 and job = "nurse" then "approve"
    otherwise "refer"
"""
ROW = {"age": 22, "income": 1000, "job": "nurse", "member": "no"}

# It uses CARD, as card.dsl.
NESTED = """rulec 3
input applicant.age: number
input loan.amount: number
input loan.start: date
input job: text

use "card.dsl" as card with age = applicant.age

output offer.amount = loan.amount * 2
output offer.ends = loan.start
output points = card.points

collect sum fee:
    rule large: if loan.amount > 100 then 15

collect all check.name, check.team:
    rule low: if card.points < 120 then "low score", "credit"
"""
NESTED_ROW = {
    "applicant": {"age": 22},
    "loan": {"amount": 500, "start": "2026-03-31"},
    "income": 1000,
    "job": "nurse",
    "member": "no",
}


def nested_in(folder):
    (folder / "card.dsl").write_text(CARD)
    (path := folder / "policy.dsl").write_text(NESTED)
    return path


def limit_of(limit):
    """A policy whose versions give ROW different answers."""
    return f"""rulec 3
input age: number
decide limit:
    if age >= 18 then {limit}
    otherwise 0
test child:
    given age = 9
    expect limit = 0
"""


def client_of(model=CARD, base_url="http://localhost", **options):
    return TestClient(rulec.serve.app(rulec.loads(model) if isinstance(model, str) else model, **options), base_url)


def wait_for(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def entries(log):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return [json.loads(line, parse_constant=refuse) for line in log.read_bytes().splitlines()]
