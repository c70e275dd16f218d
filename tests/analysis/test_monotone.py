"""`check` proves a `monotone` line just where no two rows break it."""

import random
from itertools import combinations

import pytest

import rulec
from tests.analysis.worlds import World, as_read, text_of

pytestmark = pytest.mark.filterwarnings("ignore::rulec.RulecWarning")
HEAD = 'rulec 2 predict bad: one of "no", "yes" '
SCORE = 'score points from 600 [odds 50 of "no" at 600, doubled by 20]:'
DECIDE = ' decide bad: if points < 590 then "yes" otherwise "no"'


def findings(model):
    return [each for each in model.check()["diagnostics"] if "monotone" in each["code"] + each["message"]]


def random_file(world, column, direction):
    draw = world.random

    def rules(result):
        return " ".join(f"if {world.expression(1)} then {result()}" for _ in range(draw.randint(1, 3)))

    def rate():
        return f'"no" [probability {{"yes": 0.{draw.randint(1, 3)}}}]'

    lines = [world.lines()[0], f"monotone {column} {direction}"]
    lines += [f"require r: {world.expression(1)}"] * (draw.random() < 0.3)
    if draw.random() < 0.4:
        return HEAD + text_of([*lines, 'rank "yes" decide bad:', rules(rate), f"otherwise {rate()}"])
    factors = [f'factor "{at}": {rules(lambda: draw.randint(-2, 2))} otherwise 0' for at in range(draw.randint(1, 3))]
    return HEAD + text_of([*lines, SCORE, *factors, DECIDE])


def test_the_verdict_is_that_of_trying_every_row():
    verdicts = []
    for seed in range(120):
        world = World(random.Random(seed))
        if not (ordered := [name for name in world.columns if name != "t"]):
            continue
        column, sign = ordered[0], world.random.choice([1, -1])
        model = rulec.loads(random_file(world, column, "up" if sign > 0 else "down"))
        lines = {}
        for row, risk in zip(world.rows, model.predict_proba(world.rows)[:, 1], strict=True):
            if as_read(model._ir, row)[column] is not None:
                lines.setdefault(repr({**row, column: None}), []).append(risk)
        broken = any((high - low) * sign < 0 for risks in lines.values() for low, high in combinations(risks, 2))
        found = findings(model)
        assert [each["code"] for each in found] == ["not-monotone"] * broken, seed
        if broken:
            low, high = found[0]["row"], found[0]["other_row"]
            assert low[column] < high[column] and {**low, column: None} == {**high, column: None}
            risks = model.predict_proba([low, high])[:, 1]
            assert (risks[1] - risks[0]) * sign < 0
        verdicts.append(broken)
    assert 20 < sum(verdicts) < len(verdicts) - 20


@pytest.mark.parametrize(
    ("text", "factors", "codes"),
    [
        ("monotone x up", 'factor "a": if x > 1 then -5 otherwise 0 factor "b": if x > 1 then 5 otherwise 0', []),
        ("monotone g down", 'factor "a": if g >= "B" then 5 otherwise 0', []),
        ("monotone g down", 'factor "a": if g = "B" then 5 otherwise 0', ["not-monotone"]),
        ("monotone z up let z = x / y", 'factor "a": if z > 1 then -5 otherwise 0', []),
        ("monotone z up let z = x / y", 'factor "a": if z > 1 then 5 otherwise 0', ["not-monotone"]),
        ("monotone x up", 'factor "a": if x + y > 1 then 5 otherwise 0', ["not-monotone"]),
        ("monotone x up", 'factor "a": if x + y > 1 then -5 otherwise 0', ["undecided"]),
        ("monotone x up", 'factor "a": if y > 1 then 5 otherwise 0', []),
    ],
)
def test_computed_and_ordered_columns(text, factors, codes):
    inputs = 'input x: number input y: number input g: ordered "C", "B", "A"'
    model = rulec.loads(f"{HEAD} {inputs} {text} {SCORE} {factors} {DECIDE}")
    assert [each["code"] for each in findings(model)] == codes


def test_the_message_has_both_rows():
    factor = 'factor "Debt": if x > 5 and y = 2 then 20 otherwise 0'
    (found,) = findings(rulec.loads(f"{HEAD} input x: number input y: number monotone x up {SCORE} {factor} {DECIDE}"))
    assert found["message"] == (
        'The probability of "yes" falls as x rises: it is 0.01961 where x = 5, and 0.009901 where x = 6. '
        "Both rows have y = 2."
    )
    assert found["hint"].startswith("points.Debt goes from otherwise to r1.")
