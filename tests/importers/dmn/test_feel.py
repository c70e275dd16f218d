from decimal import ROUND_DOWN, ROUND_HALF_DOWN, ROUND_HALF_EVEN, ROUND_HALF_UP, ROUND_UP, Decimal
from itertools import product

import pytest

import rulec
from tests.dmn_models import decision, definitions, given, imported, table

TYPES = {"a": "number", "b": "number", "p": "boolean", "q": "boolean", "s": "string", "d": "date", "t": "date and time"}


@pytest.fixture
def model_of(tmp_path):
    def build(logic, types=TYPES):
        return imported(tmp_path, definitions(*map(given, types, types.values()), decision("out", logic, *types)))

    return build


@pytest.mark.parametrize(
    ("text", "row", "expected"),
    [
        ("-a ** 2", {"a": 3}, 9),
        ("2 ** 3 ** 2", {}, 64),
        ("1 + if p then 1 else 2 + 3 // no more", {}, 6),
        ("a / 0", {"a": 1}, None),
        ("a = 1", {}, False),
        ("a != 1", {}, True),
        ("a = b", {}, True),
        ("a != b", {"a": 1}, True),
        ("a < 1", {}, None),
        ("not(a in (1, 2))", {}, True),
        ("a in (< 0, [5..6[, 9)", {"a": 6}, False),
        ("a in ]5..6]", {"a": 6}, True),
        ("a between 1 and b and p", {"a": 0}, False),
        ("if a > 1 then 1 else if a != 1 then 2 else 3", {}, 2),
        (r'"\"\u00e9\ud83d\ude00 // " + s', {"s": "x"}, '"é😀 // x'),
        ("modulo(a, 5)", {"a": -12}, 3),
        ("decimal(scale: -1, n: a)", {"a": 25}, 20),
        ("max([a, 2]) + min(a, 2) + mean(a, 3)", {"a": 1}, 5),
        ("list contains([1, null], a)", {}, True),
        ("{x: a, y z: x + 1}.y z", {"a": 1}, 2),
        ('d - date(2024, 2, 1) > duration("P28D")', {"d": "2024-03-01"}, True),
        ('date(from: "2024-03-01") = d', {"d": "2024-03-01"}, True),
        ('date(t) = @"2024-03-01" and t.hour = 23', {"t": "2024-03-01T23:00:00"}, True),
        ('years and months duration(d, date("2025-02-28")).years', {"d": "2004-02-29"}, 20),
    ],
)
def test_an_expression_keeps_its_meaning(model_of, text, row, expected):
    got = model_of(text).decide(dict.fromkeys(TYPES) | row)["out"]
    assert got == expected and isinstance(got, bool) == isinstance(expected, bool)


def test_logic_has_three_values(model_of):
    model, rank = model_of("{both: p and q, either: p or q, neither: not(p or q)}"), [False, None, True]
    for p, q in product(rank, repeat=2):
        either = max(p, q, key=rank.index)
        expected = {"both": min(p, q, key=rank.index), "either": either, "neither": rank[2 - rank.index(either)]}
        assert model.decide({"p": p, "q": q})["out"] == expected


@pytest.mark.parametrize(
    ("function", "mode"),
    [
        ("decimal", ROUND_HALF_EVEN),
        ("round half up", ROUND_HALF_UP),
        ("round half down", ROUND_HALF_DOWN),
        ("round up", ROUND_UP),
        ("round down", ROUND_DOWN),
    ],
)
def test_rounding_is_that_of_decimals(model_of, function, mode):
    model = model_of(f"{function}(a * 0.075, 2)")
    for cents in (*range(-2000, 2000, 20), *range(99_999_000, 99_999_200)):
        amount = Decimal(cents) / 100
        expected = (amount * Decimal("0.075")).quantize(Decimal("0.01"), mode)
        assert model.decide({"a": float(amount)})["out"] == float(expected)


@pytest.mark.parametrize(
    ("cell", "passing"),
    [
        ("-", [None, 1, 2, 3]),
        ("null", [None]),
        ("not(null)", [1, 2, 3]),
        ("not(1, 2)", [None, 3]),
        ("not(1, null)", [2, 3]),
        ("not(< 2)", [2, 3]),
        ("not([2..3), 1)", [3]),
        ("< 2, null", [None, 1]),
        ("!= 2", [None, 1, 3]),
        ("? * 2 > b + 1", [2, 3]),
        ("[1, b]", [1, 2]),
    ],
)
def test_a_cell_lets_null_pass_only_where_feel_does(model_of, cell, passing):
    model = model_of(table("FIRST", ["a"], [f"{cell}|true", "-|false"]))
    assert [each for each in (None, 1, 2, 3) if model.decide({"a": each, "b": 2})["out"]] == passing


def test_a_name_may_hold_keywords_and_operators(model_of):
    types = dict.fromkeys(("years in job", "years", "debt/income", "debt", "income"), "number")
    model = model_of("years in\n job + years + debt/income + debt / income", types)
    assert model.decide(dict(zip(types, (1, 10, 100, 2000, 2), strict=True))) == {"out": 1111}


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("for x in [1, 2] return x", "`for`"),
        ("some x in [1] satisfies x > a", "`some`"),
        ("[1, 2][1]", "a filter"),
        ("a instance of number", "`instance of`"),
        ("substring(s, 1)", "the function 'substring'"),
        ("upper case(s)", "only ASCII"),
        ('s < "b"', "between texts"),
        ('s = " b"', "trims text"),
        ('a + "b"', "Expected a number"),
        ("a + 1.00000000000000000001", "beyond a 64-bit float"),
        ('t > date and time("2024-01-01T00:00:00+02:00")', "no zone"),
        ("d - d", "a duration"),
        ("if p then [1] else null", "a list"),
        ("decimal(a, b)", "a scale"),
        ("a +", "ends too soon"),
        ("c", "'c' is not among what this requires"),
        ("-" * 2000 + "a", "nested too deeply"),
    ],
)
def test_what_cannot_be_held_is_refused_by_name_and_place(model_of, text, named):
    with pytest.raises(rulec.RulecError, match=f"model.dmn, decision 'out': .*{named}"):
        model_of(text)
