"""Each expression, kind of `collect` and `use` gives the value that a person would work out, in every target."""

import json
from datetime import date

import pytest

import rulec
from rulec.backends.sql.dialects import DIALECTS
from tests.backends.test_policies import plain, run_on
from tests.rich_policies import flat
from tests.samples import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::rulec.RulecWarning")
INPUTS = """rulec 3
input a: number
input b: number
input t: text
input ok: boolean
input d: date
input e: date
"""
CELLS = {
    "a": [2.0, -8.0, None],
    "b": [10.0, 0.5, 0.0],
    "t": ["Éa", "b😀", None],
    "ok": [True, False, None],
    "d": [date(2000, 2, 29), date(2000, 3, 1), None],
    "e": [date(2021, 2, 28), date(2021, 3, 1), date(2020, 1, 1)],
}
EXPRESSIONS = {
    "a ^ b": [1024, None, None],
    "b ^ (-1)": [0.1, 2, None],
    "2 * b ^ 2": [200, 0.5, 0],
    "ceil(b)": [10, 1, 0],
    "ceil((1.1 + 2.2) * b)": [33, 2, 0],
    "round(log(b), 4)": [2.3026, -0.6931, None],
    "round(exp(b * 100), 0) > 1": [None, True, False],
    "a ?? b": [2, -8, 0],
    "a + missing": [None, None, None],
    't & "-" & upper(t)': ["Éa-ÉA", "b😀-B😀", None],
    "lower(t)": ["Éa", "b😀", None],
    "length(t)": [2, 2, None],
    '(if ok then "y" else "n")': ["y", "n", "n"],
    "(if a > 0 then missing else b)": [None, 0.5, 0],
    "a > 0 or b = 0": [True, False, True],
    "a > 0 and b = 0": [False, False, None],
    "not ok": [False, True, None],
    "a in (2, 3)": [True, False, None],
    "t is missing": [False, False, True],
    "years(d, e)": [20, 21, None],
    "years(e, d)": [-20, -21, None],
    "d ?? e": ["2000-02-29", "2000-03-01", "2020-01-01"],
}
RULES = "if a > 0 then 1.5 if b > 0.1 then b if b > 0.1 then 1.5"
COLLECTS = {
    f"sum {{}}: {RULES}": [13, 2, None],
    f"sum {{}}: {RULES} otherwise -1": [13, 2, -1],
    f"min {{}}: {RULES}": [1.5, 0.5, None],
    f"max {{}}: {RULES}": [10, 1.5, None],
    f"count {{}}: {RULES}": [3, 2, 0],
    "sum {}: if b < 1 then a if b < 20 then 1": [1, -7, None],
}
LISTS = r"""
collect all amounts: if a > 0 then 1.5 if b > 0.1 then b if b > 0.1 then 1.5
collect all check.name, check.on:
    if b > 0.1 then t & "\"\\", ok
    otherwise missing, false
"""
LISTED = {
    "amounts": [[1.5, 10, 1.5], [0.5, 1.5], []],
    "check": [[{"name": 'Éa"\\', "on": True}], [{"name": 'b😀"\\', "on": False}], [{"name": None, "on": False}]],
}
CARD = """rulec 3
predict bad: one of "no", "yes"
input age: number
input grade: one of "a", "b"
require adult: age >= 18
score points from 600 [odds 4 of "no" at 600, doubled by 20]:
    factor "Grade": if grade = "a" then 20 otherwise -40
decide bad: if points < 600 then "yes" otherwise "no"
"""
CALLER = """rulec 3
input applicant.age: number
use "models/card.dsl" as card with age = applicant.age + 1
output risk.points = card.points
output risk.share = round(probability(card, "yes"), 3)
output risk.bad = card.bad = "yes"
"""


TARGETS = ["engine", "decide", "python", "javascript", *DIALECTS[:5], *(f"{each} plain" for each in DIALECTS)]


@pytest.fixture(params=TARGETS)
def decided(request):
    """From a model and columns to its output columns, as a table would hold them."""
    target, *form = request.param.split()
    if needed := {"spark": "spark", "javascript": "node"}.get(target):
        request.getfixturevalue(needed)

    def decide(model, row):
        try:
            return dict(flat(model.decide(row)))
        except rulec.NoDecision:
            return dict.fromkeys(model.outputs)

    def columns(model, cells):
        options = dict.fromkeys(form, True) | ({"nested": True} if target == "bigquery" else {})
        if request.param == "engine":
            found = {name: plain(column) for name, column in model.decide_all(cells).items()}
        else:
            rows = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
            results = (
                [decide(model, row) for row in rows]
                if request.param == "decide"
                else run_on(target, model, cells, **options)
            )
            found = {name: [row[name] for row in results] for name in model.outputs}
        return {name: [str(each) if isinstance(each, date) else each for each in own] for name, own in found.items()}

    columns.target = target
    return columns


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "card.dsl").write_text(CARD)
    return tmp_path


def test_expressions_and_sums(decided):
    lines = [*(f"output {{}} = {each}" for each in EXPRESSIONS), *(f"collect {each}" for each in COLLECTS)]
    model = rulec.loads(INPUTS + "\n".join(line.format(f"v{at}") for at, line in enumerate(lines)))
    wanted = EXPRESSIONS | COLLECTS
    assert dict(zip(wanted, decided(model, CELLS).values(), strict=True)) == wanted
    assert rulec.loads(str(model)) == model


def test_collect_all_keeps_repeats_and_gives_records(decided):
    found = decided(rulec.loads(INPUTS + LISTS), CELLS)
    assert {
        name: [json.loads(each) if isinstance(each, str) else each for each in own] for name, own in found.items()
    } == LISTED


def test_a_used_model_decides_or_refuses_for_its_caller(decided, folder):
    cells = {"applicant.age": [17.0, 30.0, 16.0, 30.0], "grade": ["a", "b", "a", "c"]}
    assert decided(rulec.loads(CALLER, folder=folder), cells) == {
        "risk.points": [620, 560, None, None],
        "risk.share": [0.111, 0.5, None, None],
        "risk.bad": [False, True, None, None],
    }


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    folder, penguins = tmp_path_factory.mktemp("models"), ROOT / "examples" / "penguins.csv"
    kinds = {"tree": {}, "forest": {"trees": 3}, "rules": {}, "knn": {}}
    models = {kind: rulec.learn(penguins, model=kind, **options) for kind, options in kinds.items()}
    for kind, model in models.items():
        model.save(folder / kind)
    return folder, models


def test_any_model_can_be_used(decided, learned):
    folder, models = learned
    kinds = [kind for kind in models if kind != "knn" or decided.target not in DIALECTS[5:]]
    line = 'use "{0}" as {0} output {0}_label = {0}.species output {0}_share = probability({0}, "Gentoo")'
    cells = {"island": ["Biscoe", "Dream", None], "sex": ["male", None, "female"], "year": [2007.0] * 3}
    cells |= {"bill_length_mm": [50.0, 36.0, None], "bill_depth_mm": [15.0, 18.0, 19.0]}
    cells |= {"flipper_length_mm": [220.0, 185.0, 195.0], "body_mass_g": [5500.0, 3400.0, None]}
    found = decided(rulec.loads("rulec 3 " + " ".join(map(line.format, kinds)), folder=folder), cells)
    for kind, used in ((kind, models[kind]) for kind in kinds):
        assert found[f"{kind}_label"] == used.predict(cells).tolist()
        shares = used.predict_proba(cells)[:, list(used.classes).index("Gentoo")]
        assert found[f"{kind}_share"] == pytest.approx(shares.tolist())


def test_a_used_model_reads_given_text_in_its_own_spelling(decided, folder):
    text = 'rulec 3 input t: text use "models/card.dsl" as card with age = 30, grade = upper(t) output p = card.points'
    assert decided(rulec.loads(text, folder=folder), {"t": ["a", "b", "c", None]}) == {"p": [620, 560, None, 560]}


def test_an_ordered_output_keeps_its_order_in_the_caller(decided, folder):
    ranks = 'ordered "low", "mid", "high"'
    (folder / "grades.dsl").write_text(f"rulec 3 input g: {ranks} output grade = g")
    text = f"""rulec 3 input t: text input floor: {ranks} use "grades.dsl" as card with g = t
        output fair = card.grade >= "mid" output enough = card.grade >= floor
        decide band: if "low" < card.grade <= "mid" then 1 otherwise 2"""
    cells = {"t": ["low", "mid", "high", None], "floor": ["low", "high", "mid", "low"]}
    assert decided(rulec.loads(text, folder=folder), cells) == {
        "fair": [False, True, True, None],
        "enough": [True, False, True, None],
        "band": [2, 1, 2, 2],
    }


@pytest.mark.parametrize("form", [{}, {"plain": True}])
def test_nested_sql_reads_structs(dialect, folder, form):
    model = rulec.loads(CALLER.replace("applicant.age", "applicant.born.age"), folder=folder)
    cells = {"applicant.born.age": [17.0, 16.0], "grade": ["a", "a"]}
    if dialect == "mysql":
        with pytest.raises(rulec.RulecError, match="reads structs"):
            rulec.export(model, dialect=dialect, nested=True, **form)
    else:
        assert [row["risk.points"] for row in run_on(dialect, model, cells, nested=True, **form)] == [620, None]


def test_paths_are_read_from_nested_rows(folder):
    model = rulec.loads(CALLER, folder=folder)
    assert model.decide({"applicant": {"age": 30}, "grade": "A"}) == {
        "risk": {"points": 620, "share": 0.111, "bad": False}
    }
    with pytest.raises(rulec.NoDecision) as refusal:
        model.decide({"applicant": None, "grade": "a"})
    assert list(refusal.value.problems) == ["card.adult"]


def test_the_fingerprint_covers_what_is_used(folder):
    before = rulec.loads(CALLER, folder=folder).fingerprint
    (folder / "models" / "card.dsl").write_text(CARD.replace("-40", "-41"))
    assert rulec.loads(CALLER, folder=folder).fingerprint != before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('use "../card.dsl" as c output x = 1', "in the folder of the file"),
        ('use "/card.dsl" as c output x = 1', "in the folder of the file"),
        ('use "none.dsl" as c output x = 1', "There is no file"),
        ('use "loop.dsl" as c output x = 1', "uses itself"),
        ('use "models/card.dsl" as c with agee = 1 output x = 1', "Did you mean 'age'"),
        ('use "models/card.dsl" as c with age = "old" output x = 1', "but text here"),
        ('input age: text use "models/card.dsl" as c output x = 1', "but text here"),
        ('use "models/card.dsl" as c output x = probability(c, "maybe")', "not a class"),
        ("input a: number output x = a = missing", "is missing"),
        ("input a: number output x = -a ^ 2", "two ways"),
        ("input a: number output x = a ^ 2 ^ 3", "two ways"),
        ("input a: number output x = a ?? 1 + 2", "parentheses"),
        ('input a: number output x = a & "s"', "needs text"),
        ('input a: number output x = (if a > 1 then 1 else "s")', "of one type"),
        ("input a: number input a.b: number output x = 1", "cannot also hold"),
        ("input if: number output x = 1", "backticks"),
        ('let v0 = "a"' + "".join(f" output v{at + 1} = v{at} & v{at}" for at in range(10)), "1,000 pieces"),
    ],
)
def test_mistakes(folder, text, message):
    (folder / "loop.dsl").write_text('rulec 3 use "loop.dsl" as again output x = 1')
    with pytest.raises(rulec.RulecError, match=message):
        rulec.loads(f"rulec 3 {text}", folder=folder)


def test_text_with_no_folder_uses_no_file(folder, monkeypatch):
    monkeypatch.chdir(folder)
    with pytest.raises(rulec.RulecError, match="folder"):
        rulec.loads(CALLER)


@pytest.mark.parametrize("line", ["let a = x > 1", "let a = x ^ 2", "output a = x", "collect sum a: if x > 1 then 1"])
def test_an_earlier_version_does_not_have_them(line):
    with pytest.raises(rulec.RulecError, match="part of version 3"):
        rulec.loads(f"rulec 2 input x: number {line} decide b: otherwise 1")


def test_the_pricing_example_ships_as_one_query():
    model, rows = rulec.load(ROOT / "examples/pricing/policy.dsl"), ROOT / "examples/pricing/applications.csv"
    assert plain(model.decide_all(rows)["decision"]) == ["approve", "decline", "approve", "refer", None]
    assert rulec.export(model, dialect="sqlite", explain=True, verify=rows).count(";\n") == 1
