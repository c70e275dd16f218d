"""Export, then import."""

import csv
import io
import zipfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings

import rulec
from rulec.api.model import Model
from rulec.data.read_options import ReadOptions
from rulec.dsl.using import opener_of
from rulec.errors import NoDecision, RulecError
from rulec.tables.reading import read_tables
from rulec.tables.sheets import file_content
from rulec.tables.writing import tabulated
from tests.rich_policies import drawn_policy, loaded
from tests.samples import ROOT
from tests.strategies import rule_lists

BOTH = pytest.mark.parametrize("name", ["policy.csv", "policy.xlsx"])
SCORECARD = """rulec 2
predict default: one of "no", "yes"
input debt: number
# By law.
monotone debt up
score points from 612 [odds 50 of "no" at 600, doubled by 20]:
    # Agreed in May.
    keep factor "Debt: all/any?":
        if debt >= 10 and debt < 20 then -140
        otherwise 0
    factor "Debt  all any":
        otherwise 5
decide default:
    if points < 487 then "yes"  [counts {"no": 1, "yes": 9}]
    otherwise "no"
"""
VERSION_3 = """rulec 3
input job: one of "clerk", "nurse"
input region: one of "north", "south" or other
input code: exact text
input gene: exact one of "Aa", "aa" or other
input share: number
input at: timestamp
input due: date
list holidays = (2026-12-25, 2026-12-26)
decide band, rate:
    if job = "clerk" and region != "east" and code = "aB" and gene = "Aa" then "a", 4.9%
    if 10% <= share < 12.5% then "b", share * 2%
    if share in (-1%, 5.%) then "c", -0.5%
    if 2026-01-01 <= at <= 2026-03-31 then "d", 0
    if at = 2026-04-01 then "e", 0
    if at in holidays then "f", 0
    if at > timestamp(due) then "g", 0
    if at <= due then "h", 0
    if timestamp(due) < 2026-05-01T12:00 then "i", 0
    otherwise "j", 100%
"""
IN_POINTS = "rulec 3 input share: number percent as points if share > 12 then 1 otherwise 0"
HOSTILE = """# =cmd|' /C calc'!A0
input `=1+1`: text
input null: number
input Order_x0020_ID: number
input any: number
input `two
lines`: boolean
#   @SUM(A1), indented
# '+1
rule `=HYPERLINK("x")`: if `=1+1` = "=2+2" and null in (-5, 3) then "+A1", -any
# then call the branch
rule `12`: if any = null and Order_x0020_ID = 12345678901234567890 then "-", null
# -1+1 \x07
rule decide: if `two
lines` = true and any != 1 and any != 2 then "#N/A", 0.1234567890123456
# definition
otherwise "@", 1 - 2
""".replace("#   @", "decide a, b:\n#   @")


def saved(model, name):
    return file_content(tabulated(model._ir), name)


def assert_comes_back(model, name):
    again = Model(read_tables(saved(model, name), name, ReadOptions(), opener_of(model._ir)))
    report = model.diff(again)
    assert (report["verdict"], report["changes"]) == ("same", [])
    assert _details(again._ir) == _details(model._ir)
    return again


def decided(model, row):
    try:
        return model.decide(row)
    except NoDecision as error:
        return error.problems


def _details(model):
    policy = model
    rules = [(name, b.name, b.keep, b.outcome) for name, each in policy.listings.items() for b in each.branches]
    comments = [{key: lines for key, lines in each.comments.items() if lines} for each in model.all_written]
    return type(model), model.header, model.ranks, policy.tests, [part.name for part in policy.parts], rules, comments


@BOTH
def test_a_whole_policy_comes_back_to_the_letter(name):
    model = rulec.load(ROOT / "examples/lending.dsl")
    assert str(assert_comes_back(model, name)) == str(model)


@BOTH
def test_a_list_keeps_its_facts_and_comments(name):
    assert_comes_back(rulec.load(ROOT / "tests/dsl/credit.dsl"), name)


@BOTH
def test_a_scorecard_keeps_its_constraints(name):
    text = str(assert_comes_back(rulec.loads(SCORECARD), name))
    assert "# By law.\nmonotone debt up" in text
    assert 'keep factor "Debt: all/any?":\n        if 10 <= debt < 20 then -140' in text


@pytest.mark.parametrize("seed", range(18))
def test_random_policies(seed):
    drawn = drawn_policy(seed)
    model = loaded(drawn)
    again = assert_comes_back(model, "policy.csv" if seed % 6 else "policy.xlsx")
    for row in drawn.rows(20):
        assert decided(again, row) == decided(model, row)


@settings(max_examples=40)
@given(rule_lists())
def test_random_lists(rules):
    assert_comes_back(rulec.loads(str(Model(rules))), "policy.csv")


@BOTH
def test_text_stays_text(name):
    assert "12345678901234567890" in str(assert_comes_back(rulec.loads(HOSTILE), name))


@BOTH
@pytest.mark.parametrize("text", [VERSION_3, IN_POINTS], ids=["version 3", "in points"])
def test_what_is_new_in_version_3_comes_back_to_the_letter(text, name):
    model = rulec.loads(text)
    assert str(assert_comes_back(model, name)) == str(model)


@pytest.mark.parametrize(
    "test",
    [
        "at >= 2026-03-31 or at > 2026-03-31T00:00 and n = 1",
        "at > 2026-03-31T00:00 and n = 1 or at >= 2026-03-31 and n = 2",
        "at < 2026-03-31T23:59:59 and n = 1 or at <= 2026-03-31 and n = 2",
        "at = 2026-03-31T00:00 and n = 1 or at < 2026-03-31 and n = 2",
        "not 2026-03-30 < at <= 2026-03-31",
        "at > 2026-03-30 and at < 2026-04-01",
        "not at in (2026-03-31, 2026-04-01)",
    ],
)
def test_a_whole_day_is_not_taken_for_its_first_or_last_second(test):
    model = rulec.loads(f"rulec 3 input at: timestamp input n: number if {test} then 1 otherwise 0")
    again = read_tables(saved(model, "t.csv"), "t.csv", ReadOptions())
    assert rulec.loads(str(Model(again))).diff(model)["verdict"] == "same"


def test_a_table_of_version_2_keeps_its_meaning():
    table = '''definition,comment,,,
rulec 2,,,,
"input job: one of ""clerk"", ""nurse""",,,,
input share: number,,,,
input at: timestamp,,,,
input due: date,,,,
,,,,
rule,if job,if share,if at,then prediction
r1,"not(""clerk"")",> 50,<= due,1
otherwise,-,-,-,2.5%
'''
    model = Model(read_tables(table.encode(), "t", ReadOptions()))
    row = {"job": "pilot", "share": 60, "due": "2026-03-31"}
    assert model.decide(row | {"at": "2026-03-31T00:00"}) == {"prediction": 1}
    assert model.decide(row | {"at": "2026-03-31T14:00"}) == {"prediction": 0.025}
    assert "percent as points" in str(model)
    with pytest.raises(RulecError, match=r"^t, C9: .* reads 50% in the data as 50\. Write 50 .* or 0\.50"):
        read_tables(table.replace("> 50", "> 50%").encode(), "t", ReadOptions())


def test_no_cell_is_a_formula():
    model = rulec.loads(HOSTILE)
    cells = [cell for row in csv.reader(io.StringIO(rulec.export(model, to="table"))) for cell in row]
    assert {cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))} == {"-"}
    assert "'-5, 3" in cells
    content = io.BytesIO(saved(model, "policy.xlsx"))
    kinds = {cell.data_type for sheet in openpyxl.load_workbook(content) for row in sheet for cell in row}
    assert kinds == {"s", "n"}
    with zipfile.ZipFile(content) as archive:
        assert not any(b"<f>" in archive.read(each) for each in archive.namelist())


def test_a_workbook_has_a_sheet_for_each_list(rulec_command):
    assert rulec_command("export", "lending.dsl", "--to", "table", "-o", "policy.xlsx").status == 0
    assert "17 rules" in rulec_command("import", "policy.xlsx", "-o", "back.dsl").err
    assert "Proved" in rulec_command("diff", "lending.dsl", "back.dsl").out
    book = openpyxl.load_workbook("policy.xlsx")
    factors = ["Credit grade", "Debt against income", "Missed payments", "Time as a customer"]
    assert book.sheetnames == ["definitions", *factors, "flags", "decision", "rate", "tests"]
    assert [*book["Credit grade"].values][1:4] == [
        ("rule", "if grade", "then points", "comment"),
        ("r1", '>= "B"', 60, None),
        ("r2", '"C"', 10, None),
    ]


def test_a_table_finds_what_it_uses_where_its_rules_are_to_be(rulec_command):
    Path("card.dsl").write_text(SCORECARD)
    Path("p.dsl").write_text('rulec 3 use "card.dsl" as card decide y: if card.points < debt then 1 otherwise 0')
    Path("sent").mkdir()
    assert rulec_command("export", "p.dsl", "--to", "table", "-o", "sent/p.csv").status == 0
    assert rulec_command("import", "sent/p.csv", "-o", "back.dsl").status == 0
    assert rulec.load("back.dsl") == rulec.load("p.dsl") == rulec.from_table("sent/p.csv", folder=".")
    with pytest.raises(RulecError, match=r"p\.csv, A\d: There is no file sent.card\.dsl"):
        rulec.from_table("sent/p.csv")


def test_a_long_list_of_values_is_split_among_rows():
    values = ", ".join(f'"value {at}"' for at in range(4000))
    assert_comes_back(rulec.loads(f"input x: text list many = ({values}) if x in many then 1 otherwise 0"), "a.xlsx")
    with pytest.raises(RulecError, match=r"prediction!B2 would pass Excel's limit"):
        saved(rulec.loads(f"if x in ({values}) then 1 otherwise 0"), "a.xlsx")


def test_what_cannot_be_a_table_is_refused(rulec_command):
    for arguments, message in [
        (["lending.dsl", "--proba"], "takes no other option"),
        (["lending.dsl", "-o", "old.xls"], "not as .xls"),
        ([ROOT / "tests/backends/models/plain-knn.json"], "no rules to put in a table"),
    ]:
        status, _, err = rulec_command("export", "--to", "table", *arguments)
        assert status == 2
        assert message in err


def test_import_refuses_what_it_would_ignore_or_destroy(rulec_command):
    Path("policy.csv").write_text("if x,then y\n-,1\n")
    for arguments, message in [
        (["--target", "y"], "takes no option but"),
        (["--decimal", ","], "takes no option but"),
        (["--sheet", "Rules"], "is for a workbook"),
        (["-o", "lending.csv"], "is a table's name"),
    ]:
        status, _, err = rulec_command("import", "policy.csv", *arguments)
        assert status == 2
        assert message in err
