import shutil
import zipfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest
from lxml import etree

import rulec
from rulec.backends.pmml import backend, jpmml
from rulec.errors import ExportMismatch, RulecError
from tests.samples import ROOT

pytestmark = pytest.mark.filterwarnings("ignore:Not exercised")
needs_java = pytest.mark.skipif(shutil.which("java") is None, reason="Java is not installed")
PENGUINS = ROOT / "examples/penguins.csv"

CARD = """rulec 3
# Signed <off> & filed --
predict default: one of "no", "yes"
input arrears: number
input debt: number
input income: number
input housing: one of "own", "rent", "with parents" or other
input grade: ordered "C", "B", "A"
missing "-9", "unknown"
let burden = debt / income
score points from 500 [odds 50 of "no" at 600, doubled by 20]:
    factor "Housing" [average 8.1]:
        if housing in ("own", "with parents") then 14
        otherwise 8 because "Housing is rent or unknown"
    factor "Arrears" [average 0.3]:
        if arrears > 0 or arrears is missing then 0.2 because "Payments overdue"
        otherwise 30
    factor "Burden" [average 10]:
        if burden > 0.3 and grade < "A" then 0
        if burden is missing then 10
        otherwise 20
decide default:
    rule cut_off: if points < 520 then "yes"
    otherwise "no"
"""
GOOD = {"arrears": 0, "debt": 1, "income": 10, "housing": "own", "grade": "B"}


@cache
def schema():
    (jar,) = Path(find_spec("jpmml_evaluator").origin).parent.glob("dependencies/pmml-model-[0-9]*.jar")
    with zipfile.ZipFile(jar) as archive:
        return etree.XMLSchema(etree.fromstring(archive.read("pmml.xsd")))


def exported(model, rows=None, **options):
    text = rulec.export(rulec.loads(model) if isinstance(model, str) else model, to="pmml", verify=rows, **options)
    schema().assertValid(etree.fromstring(text))
    # That copy of the schema also allows JPMML's own additions.
    assert " x-" not in text and '"x-' not in text
    return text


def answers(text, rows, *names):
    """None for a row that gets no decision."""
    return [None if isinstance(each, str) else each for each in jpmml.evaluate(text, rows, names)[1]]


def test_a_card_is_a_scorecard_with_its_reasons_and_baselines():
    card = etree.fromstring(exported(CARD)).find("{*}Scorecard")
    assert (card.get("initialScore"), card.get("baselineMethod")) == ("500", "mean")
    factors = card.findall(".//{*}Characteristic")
    assert [each.get("reasonCode") for each in factors] == ["Housing", "Arrears", "Burden"]
    assert [float(each.get("baselineScore")) for each in factors] == pytest.approx([8.1, 0.3, 10], abs=1e-11)
    assert [dict(each.attrib) for each in factors[1]] == [
        {"partialScore": "0.2", "reasonCode": "Payments overdue"},
        {"partialScore": "30"},
    ]


def test_a_baseline_is_the_very_average_where_that_keeps_the_order():
    text = exported(CARD.replace("8.1", "9.1").replace("average 10", "average 10.4"))
    assert all(f'baselineScore="{each}"' in text for each in (9.1, 0.3, 10.4))


@needs_java
def test_a_card_gives_its_score_label_probability_and_reasons():
    rows = [GOOD, GOOD | {"housing": "RENT\t", "arrears": -9.0, "income": 0}, GOOD | {"debt": 4, "housing": None}]
    text = exported(CARD, rows)
    # In doubles 8.1 - 8 is below 0.3 - 0.2, and on paper they tie. A line at its average gives no reason.
    assert answers(text, rows, "points", "prediction", "rule", "factor_1", "factor_2", "factor_3") == [
        [564, "no", "otherwise", None, None, None],
        [518.2, "yes", "cut_off", "Housing is rent or unknown", "Payments overdue", None],
        [538, "no", "otherwise", "Burden", "Housing is rent or unknown", None],
    ]
    assert answers(text, [GOOD], "probability_yes") == [[pytest.approx(1 / (1 + 50 * 2**-1.8))]]


@needs_java
def test_exact_ties_are_in_file_order():
    factors = "".join(f'factor "{name}" [average 1]: if x > 0 then 0 otherwise 2\n' for name in "zamb")
    text = exported(f"input x: number\nscore s from 0:\n{factors}", reasons=3)
    assert answers(text, [{"x": 1}], "factor_1", "factor_2", "factor_3") == [["z", "a", "m"]]
    assert "factor_4" not in text


@needs_java
def test_a_row_with_an_unreadable_cell_gets_no_decision():
    cells = [("grade", "D"), ("housing", "#Ref!"), ("debt", "50k"), ("debt", "Infinity"), ("debt", "1e999")]
    assert answers(exported(CARD), [GOOD | {name: cell} for name, cell in cells], "points") == [None] * len(cells)
    # Also where the rule that holds has no need of the cell.
    assert answers(exported("if x > 1 and y > 1 then 1 otherwise 0"), [{"x": 0, "y": "50k"}], "prediction") == [None]
    rules = 'rulec 3 input x: one of 1, 2 input g: one of "a", "b" if x = 1 then 5 if g = "a" then 6 otherwise 7'
    rows = [{"x": 1, "g": "c"}, {"x": 3, "g": "a"}, {"x": 2, "g": " A"}, {"x": None, "g": "n/A"}]
    assert answers(exported(rules), rows, "prediction") == [None, None, [6], [7]]


@needs_java
def test_markers_are_missing():
    rules = 'input x: number input b: boolean missing "-9", "tbd" if x is missing and b is missing then 1 otherwise 0'
    rows = [{"x": each, "b": each} for each in (None, "", " ", "?", "NA", "NaN", "null", "tbd", "-9")]
    rows += [{"x": each, "b": None} for each in (-9, -9.0, "-9.00", float("nan"))]
    assert answers(exported(rules), rows, "prediction") == [[1]] * len(rows)


@needs_java
@pytest.mark.parametrize("kind", ["rules", "tree"])
def test_a_list_or_a_tree_is_a_rule_set(kind):
    model = rulec.learn(PENGUINS, model=kind, jobs=1) if kind == "tree" else ROOT / "examples/penguins-edited.dsl"
    text = exported(model, PENGUINS)
    assert etree.fromstring(text).find("{*}RuleSetModel//{*}RuleSelectionMethod").get("criterion") == "firstHit"


POLICIES = {
    "numbers": (
        "predict y: number input x: number if x <= 0 then 1.5 if x in (3, 4.5) then 2 if x != 7 then -1e20 otherwise 0",
        [{"x": -0.0}, {"x": 3}],
    ),
    "booleans": (
        "input b: boolean input x: number if b = true and x >= 0 then true if b in (true, false) and x = 0 then true "
        "otherwise false",
        [{"b": "TRUE", "x": -0.0}, {"b": "0", "x": -0.0}],
    ),
    "moments": (
        """rulec 3 input d: date input t: timestamp input u: timestamp missing "1900-01-01"
        decide kind, span, parts:
            if d < 1969-06-01 then "old", t - d, year(d) * 100 + month(d)
            if t > 2040-01-01T09:30:15 or d in (2020-02-29, 2021-01-01) then "late", d - t, year(t) + month(t)
            if t < u then "before", u - t, hour(t) * 10 + weekday(t)
            if d is missing or t <= d then "other", t - u, weekday(d)
            otherwise "after", t - u, missing""",
        [
            {"d": "2020-03-01 00:00:00", "t": "2020-03-02 23:10:59.9-0330", "u": "2020-03-03T01:00 UTC"},
            {"d": "1960-12-31", "t": "1961-01-01", "u": ""},
            {"d": "1900-01-01", "t": "1955-05-05 05:05-01", "u": "1955-05-05 05:05+01:30"},
        ],
    ),
    "arithmetic": (
        """rulec 3 input a: number input b: number
        let total = a + b
        score first from 1: factor "A": if total > 3.30 then 0.1 if total in (0.3, 1) then 0.2 otherwise 0
        score second from 0: factor "B": if first = 1.2 or a > b then 5 otherwise 0
        decide size, rest:
            if second > 0 then round(a * 7.5%, 2), floor(-total)
            if total not in (3.3, 4) then min(a / b, abs(b), 3), max(a * b, -a)
            otherwise a - b, missing""",
        [{"a": a, "b": b} for a, b in ((1.1, 2.2), (0.1, 0.2), (13.4, 1), (-1, 0), (1e200, 1e201), (5e12, 0.5))],
    ),
    "text": (
        r"""rulec 3 input `a <b> & "c"`: text input e: exact text input prediction_: one of "École", "ab", "AB"
        if `a <b> & "c"` in ("x\\", "say \"no\"", "a  b", "]]>", "l1\r\nl2") then " <&amp;>\r\n\t"
        if e in ("p q", "😀", "$1") then ""
        if e contains " .*" or e starts with "\\E" or e ends with "$" then "found"
        if prediction_ in ("École", "AB") then "1.0"
        if e = `a <b> & "c"` then "same"
        otherwise "NaN" """,
        [
            {'a <b> & "c"': a, "e": e, "prediction_": p}
            for a, e, p in (("L1\r\nl2", "", "ab"), ("z", "a .*", "ÉCOLE"), ("z", "\\Ez", "Ab"), ("z", "z", "ab"))
        ],
    ),
    "orders": (
        'input a: ordered "C", "B", "A" input b: ordered "C", "B", "A" input s: text input t: text '
        "if a < b then 1 if s starts with t then 2 otherwise 3",
        [{"a": a, "b": "B", "s": "x.y", "t": t} for a, t in (("C", ""), ("A", "x."), ("B", ".."))],
    ),
    "gaps": (
        'predict y: one of "a", "b" input x: number decide y: if x > 1 then "a" if x > 0 then missing otherwise "b"',
        [{"x": 0.5}],
    ),
    "long": (
        'input x: number score s from 0: factor "X": if x > 1 then 1 otherwise 0 decide band: '
        + " ".join(f"if x < {at} then x + {at}" for at in range(45))
        + " otherwise 0",
        [{"x": 30}],
    ),
}


@needs_java
@pytest.mark.parametrize("name", POLICIES)
@pytest.mark.filterwarnings("ignore::rulec.errors.RulecWarning")
def test_jpmml_agrees_with_the_engine(name):
    root = etree.fromstring(exported(*POLICIES[name]))
    assert max(len(list(each.iterancestors())) for each in root.iter()) < 50


@needs_java
@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ('reasonCode="Payments overdue"', 'reasonCode="Late"', "export: .*'Late'"),
        ('"greaterThan" value="0"', '"greaterOrEqual" value="0"', "disagrees"),
        ('<SimplePredicate field="row is readable" operator="equal" value="true" />', "<True />", "model:  missing"),
        ('property="missing"', 'property="invalid"', "export: org.jpmml"),
        ("<Characteristics>", "<Characteristics", "failed in JPMML"),
    ],
)
def test_verifying_catches_a_faulty_document(monkeypatch, old, new, shown):
    faulty = exported(CARD).replace(old, new)
    monkeypatch.setattr(backend, "BACKEND", backend.BACKEND._replace(emit=lambda program, options: faulty))
    with pytest.raises(ExportMismatch, match=shown):
        exported(CARD, [GOOD])


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (CARD.replace("let burden", "require owes: debt > 0 let burden"), "`require owes`"),
        (CARD + 'collect flags: if debt > 1 then "x"', "`collect flags`"),
        (CARD.replace("Payments overdue", "Burden"), "'Burden' in both 'Arrears' and 'Burden'"),
        (CARD.replace("Payments overdue", r"a\u0001"), r"U\+0001"),
        ("if x > 1 then 9007199254740993 otherwise 0", "label 9007199254740993"),
    ],
)
def test_what_it_cannot_hold_is_refused_by_name(text, named):
    with pytest.raises(RulecError, match=named):
        exported(text)


def test_the_command_replaces_only_its_own_unedited_file(rulec_command):
    Path("card.dsl").write_text(CARD)
    command = "export", "card.dsl", "--to", "pmml", "-o", "card.pmml"
    assert [rulec_command(*command).status for _ in range(2)] == [0, 0]
    schema().assertValid(etree.parse("card.pmml"))
    Path("card.pmml").write_text(Path("card.pmml").read_text().replace("overdue", "late"))
    assert "has been changed" in rulec_command(*command).err


def test_a_forest_is_refused():
    with pytest.raises(RulecError, match="cannot hold a forest model"):
        exported(rulec.learn(PENGUINS, model="forest", trees=2, jobs=1))


def test_verifying_names_what_is_not_installed(monkeypatch):
    monkeypatch.setattr(jpmml, "_idle", {})
    monkeypatch.setattr(jpmml, "_SCORER", "raise SystemExit('No JVM found')")
    with pytest.raises(RulecError, match=r"needs Java.*No JVM found"):
        exported(CARD, [GOOD])
    monkeypatch.setattr(backend, "find_spec", lambda name: None)
    with pytest.raises(RulecError, match=r"rulec\[pmml\]"):
        exported(CARD, [GOOD])
