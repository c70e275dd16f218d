"""Each form of the language has its own meaning on JPMML, or is refused by name."""

from datetime import date, timedelta

import pytest
from hypothesis import settings

import rulec
from rulec.errors import RulecError
from tests.backends.pmml.test_export import answers, exported, needs_java
from tests.backends.test_expressions import CALLER, CARD, CELLS, COLLECTS, EXPRESSIONS, INPUTS
from tests.random_policies import MODERATE, VALUES
from tests.rich_policies import RichPolicy, years

pytestmark = pytest.mark.filterwarnings("ignore::rulec.RulecWarning")
ROWS = [
    {name: str(cell) if isinstance(cell, date) else cell for name, cell in zip(CELLS, row, strict=True)}
    for row in zip(*CELLS.values(), strict=True)
]
MODEL = "decide last: if a > 0 then 1 otherwise 0\n"
MORE = {
    "b ^ b": [1e10, 0.5**0.5, 1],
    "a ^ 3": [8, -512, None],
    "log(a) > 0": [True, None, None],
    "b * (-1) in (0, 5)": [False, False, True],
    "d in (2000-02-29, 2001-01-01)": [True, False, None],
    't in ("Éa", "x")': [True, False, None],
    't ?? ""': ["Éa", "b😀", ""],
    'length(t ?? "")': [2, 2, 0],
    "ok ?? true": [True, False, True],
    "ok or a > 5 or b > 5 or t is missing": [True, False, True],
    "ok or a > 5 or b > 5": [True, False, None],
    "ok and a < 5 and b < 5": [False, False, None],
    "years(d, 2001-02-28)": [0, 0, None],
    "(d ?? e) > 2010-01-01": [False, False, True],
}


@needs_java
@pytest.mark.parametrize("layout", ["{}" + MODEL, MODEL + "{}"], ids=["above the model", "below it"])
def test_expressions_and_sums(layout):
    wanted = {text: own for text, own in (EXPRESSIONS | MORE).items() if text != "d ?? e"}
    lines = [*(f"output {{}} = {each}" for each in wanted), *(f"collect {each}" for each in COLLECTS)]
    body, names = "".join(f"{line.format(f'v{at}')}\n" for at, line in enumerate(lines)), range(len(lines))
    columns = zip(*answers(exported(INPUTS + layout.format(body)), ROWS, *(f"v{at}" for at in names)), strict=True)
    wanted |= COLLECTS
    assert dict(zip(wanted, map(list, columns), strict=True)) == wanted


@needs_java
def test_a_computed_date_has_its_year_and_month():
    firsts = [date(year, month, 1) for year in (2, 1900, 1970, 2000, 2024, 9999) for month in (1, 2, 3, 8, 12)]
    days, born = [each - timedelta(back) for each in firsts for back in (0, 1)], date(2000, 2, 29)
    lets = f"let m = d ?? {born} output y = year(m) output n = month(m) output age = years({born}, m)"
    text = exported(f"rulec 3 input d: date {lets} decide k: otherwise 1")
    assert answers(text, [{"d": each.isoformat()} for each in days], "y", "n", "age") == [
        [each.year, each.month, years(born, each).value] for each in days
    ]


@needs_java
def test_ordered_text_is_compared_by_its_place():
    text = exported('rulec 3 input g: ordered "C", "B", "A" decide low: otherwise g < "B"')
    assert answers(text, [{"g": each} for each in ("C", "B", "A", None)], "low") == [[True], [False], [False], [None]]


@needs_java
def test_a_path_is_the_field_of_that_name():
    text = exported(
        """rulec 3 input loan.amount: number output fee.base = loan.amount * 1%
        score risk.points from 5: factor "Amount": if loan.amount > 100 then 0 otherwise 2
        decide risk.band: if risk.points > 5 then "low" otherwise "high" """,
        [{"loan.amount": 200}],
    )
    assert answers(text, [{"loan.amount": 200}], "fee.base", "risk.points", "risk.band") == [[2, 5, "high"]]


@needs_java
def test_the_prediction_may_be_an_output_beside_a_list():
    text = exported(
        "rulec 3 predict y: number input x: number decide k: if x > 1 then 2 otherwise 3 output y = k * x", [{"x": 5}]
    )
    assert answers(text, [{"x": 5}], "k", "prediction") == [[2, 10]]


@needs_java
def test_a_file_needs_no_inputs():
    assert answers(exported("rulec 3 output a = 2 ^ 3 decide b: otherwise a + 1"), [{}], "a", "b") == [[8, 9]]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (INPUTS + MODEL + "collect all fees: if a > 0 then 1", "`collect all fees`"),
        (INPUTS + MODEL + 'collect all c.x, c.y: if a > 0 then 1, "k"', "`collect all c`"),
        (INPUTS + MODEL + "output first = d ?? e", "'first', an output that is a date"),
        (INPUTS + "decide due: if ok then 2020-01-01 otherwise 2021-01-01", "'due', an output that is a date"),
        (INPUTS + "output twice = a * 2", "no `decide` and no `score`"),
        (CALLER, "'card', a `use`"),
    ],
)
def test_what_it_cannot_hold_is_refused_by_name(tmp_path, text, named):
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "card.dsl").write_text(CARD)
    with pytest.raises(RulecError, match=f"cannot hold .*{named}"):
        exported(rulec.loads(text, folder=tmp_path))


class HeldPolicy(RichPolicy):
    results = ("number", "text", "boolean")

    def let(self, name, keyword="let"):
        super().let(name, keyword)
        # A copy of an ordered input is ordered too, and later draws take it for open text.
        if self.types.get(self.lines[-1].partition(" = ")[2]) == "ordered":
            self.lines[-1] += ' & ""'

    require, collect, every, use = let, RichPolicy.score, RichPolicy.total, RichPolicy.output


@needs_java
def test_random_files_agree_with_the_engine():
    for seed in range(settings().max_examples // 20):
        drawn = HeldPolicy(seed, MODERATE if seed % 2 else VALUES)
        exported(drawn.text, drawn.rows(20))
