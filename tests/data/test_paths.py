"""An input with a path reads the same cell from every kind of table as `decide` does from a row."""

import json

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rulec
from rulec.data import parquet

pytestmark = pytest.mark.filterwarnings("ignore::rulec.RulecWarning")
RULES = """rulec 3
predict truth.band: one of "low", "high", "none", "Ann"
input loan.amount: number
input loan.to.name: text
decide truth.band:
    if loan.to.name = "Ann" then "Ann"
    if loan.amount is missing then "none"
    if loan.amount > 5 then "high"
    otherwise "low"
"""
LOANS = [
    {"amount": 1, "to": {"name": "Ann"}},
    {"amount": 9, "to": None},
    None,
    {"amount": None, "to": {"name": None}},
    {"amount": 2, "to": {"name": "Bo"}},
]
BANDS = ["Ann", "high", "none", "none", "low"]
ROWS = [{"loan": loan, "truth": {"band": band}} for loan, band in zip(LOANS, BANDS, strict=True)]
TABLE = pa.Table.from_pylist(ROWS)
FLAT = TABLE.flatten().flatten()
MODEL = rulec.loads(RULES)


def lines(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


@pytest.mark.parametrize(
    "data",
    [
        ROWS,
        {"loan": LOANS},
        TABLE,
        pa.concat_tables([TABLE, TABLE]).slice(5),
        pl.from_arrow(TABLE),
        pd.DataFrame(ROWS),
        TABLE.to_pandas(types_mapper=pd.ArrowDtype),
        FLAT,
        [*ROWS[:2], *FLAT.to_pylist()[2:]],
        [{"Loan ": loan and {key.upper(): cell for key, cell in loan.items()}} for loan in LOANS],
    ],
)
def test_tables_in_memory(data):
    assert MODEL.predict(data).tolist() == BANDS


@pytest.mark.parametrize("name", ["rows.jsonl", "rows.parquet"])
def test_commands_read_nested_files(rulec_command, tmp_path, monkeypatch, name):
    monkeypatch.setattr(parquet, "BATCH_CELLS", 3)
    (tmp_path / "p.dsl").write_text(RULES)
    lines(tmp_path / "rows.jsonl", ROWS)
    pq.write_table(TABLE, tmp_path / "rows.parquet")
    assert rulec_command("predict", "p.dsl", name, "-o", "out.parquet").status == 0
    assert pq.read_table("out.parquet").to_pydict() == TABLE.to_pydict() | {"prediction": BANDS}
    assert json.loads(rulec_command("eval", "p.dsl", name, "--json").out)["accuracy"] == 1
    assert rulec_command("export", "p.dsl", "--to", "python", "--verify", name).status == 0
    status, out, err = rulec_command("test", "p.dsl", "--cases", name)
    assert (status, "5 tests passed" in out, err) == (0, True, "")


@pytest.mark.parametrize("nulls", [[None, None], pd.Series([None, None], dtype=float), pa.nulls(2)])
def test_parents_that_are_all_null_have_missing_fields(nulls):
    assert MODEL.predict({"loan": nulls}).tolist() == ["none", "none"]


@pytest.mark.parametrize("parent", [5, "soon", [{"amount": 1}]])
def test_a_parent_that_has_no_fields_is_unreadable(parent):
    assert MODEL.predict({"loan": [LOANS[1], parent]}).tolist() == ["high", None]


@pytest.mark.parametrize("loans", [[{"amont": 1, "to": None}, None], [5, 6], ["a", "b"]])
def test_a_field_that_no_row_has_is_an_error(loans):
    for column in (loans, pa.array(loans)):
        with pytest.raises(rulec.RulecError, match=r"has no column 'loan\.amount'"):
            MODEL.predict({"loan": column})


def test_a_key_that_one_row_lacks_is_an_error_in_dicts_and_missing_in_json_lines(tmp_path):
    rows = [ROWS[1], {"loan": {"to": None}}, {"loan": {"amount": "50k", "to": None}}]
    with pytest.raises(rulec.RulecError, match=r"row 2 has no 'loan\.amount'"):
        MODEL.predict(rows)
    assert MODEL.predict(lines(tmp_path / "rows.jsonl", rows)).tolist() == ["high", "none", None]


def test_a_field_comes_before_a_column_of_its_name_unless_the_dot_is_quoted():
    rows = [{"a": {"b": 1}, "a.b": 2}, {"a": None, "a.b": 3}]
    for name, wanted in (("a.b", [1, 3]), ("`a.b`", [2, 3])):
        model = rulec.loads(f"rulec 3 input {name}: number output y = {name}")
        assert [model.decide(row)["y"] for row in rows] == wanted
        assert model.predict(rows).tolist() == model.predict(pa.Table.from_pylist(rows)).tolist() == wanted


def test_json_lines_lose_nothing_inside_an_object(tmp_path):
    model, path = rulec.loads("rulec 3 input a.id: text output y = a.id"), tmp_path / "rows.jsonl"
    path.write_text('{"a": {"id": 9007199254740993}}\n{"a": {"id": 0.5}}\n')
    assert model.predict(path).tolist() == ["9007199254740993", "0.5"]
    path.write_text('{"a": {"id": "x", "id": "y"}}\n{"a": {"id": "z"}}\n')
    assert model.predict(path).tolist() == [None, "z"]
