"""An input with a path reads the same cell from every kind of table as `decide` does from a row."""

import json

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rulec
from rulec.data import parquet
from rulec.data.opening import open_source
from rulec.storage import model_text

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


def application(at):
    loan = {"amount": at % 10 * 100.0, "if": {"a.b": "xy"[at // 10 % 2]}, "at": f"2024-01-05T{at % 23:02}:30"}
    is_bad = at % 10 > 6 or at // 10 % 2 or at % 23 < 4
    return {"n": at % 3, "loan": loan if at % 50 else None, "truth": {"bad": "yes" if is_bad and at % 50 else "no"}}


APPLICATIONS = [application(at) for at in range(460)]
NESTED = pa.Table.from_pylist(APPLICATIONS)


def assert_reads_both_shapes(model):
    saved = rulec.loads(model_text(model._ir))
    assert saved == model
    assert {("loan", "amount"), ("loan", "if", "a.b")} <= set(saved._ir.header.paths.values())
    labels = saved.predict(NESTED).tolist()
    assert labels == saved.predict(NESTED.flatten().flatten()).tolist()
    assert labels[:20] == [saved.decide(row)["truth.bad"] for row in APPLICATIONS[:20]]
    return labels


def test_fields_are_learned_from_in_every_kind_of_table(tmp_path):
    pq.write_table(NESTED, tmp_path / "rows.parquet")
    model = rulec.learn(tmp_path / "rows.parquet")
    assert "input loan.amount: number" in str(model) and "hour(loan.at)" in str(model)
    assert assert_reads_both_shapes(model) == [row["truth"]["bad"] for row in APPLICATIONS]
    frames = pd.DataFrame(APPLICATIONS), NESTED.to_pandas(types_mapper=pd.ArrowDtype), pl.from_arrow(NESTED)
    tree = rulec.learn(NESTED, model="tree")
    for data in (APPLICATIONS, *frames, lines(tmp_path / "rows.jsonl", APPLICATIONS)):
        assert rulec.learn(data, "Truth.Bad", model="tree") == tree


@pytest.mark.parametrize(
    "options", [{"model": "tree"}, {"model": "scorecard", "value": "loan.amount", "positive": "yes"}]
)
def test_other_models_keep_the_paths(options, tmp_path):
    model = rulec.learn(NESTED, **options)
    model.save(tmp_path / "model")
    assert_reads_both_shapes(rulec.load(tmp_path / "model"))
    assert model.kind == "tree" or "`loan.amount`" not in str(model)
    assert model.kind != "tree" or "input loan.amount" in str(model.to_rules())


def test_a_parent_is_ignored_whole_and_is_no_other_column():
    kept = rulec.loads('rulec 3 input loan.amount: number if loan.amount > 800 then "yes" otherwise "no"')
    assert "loan" not in str(rulec.learn(NESTED, ignore=["loan"]))
    assert str(rulec.learn(NESTED, ignore=["loan"], keep=kept)).count("loan.") == 2
    with pytest.raises(rulec.RulecError, match=r"'loan' holds the fields 'loan\.amount'"):
        rulec.learn(NESTED, protected=["loan"])


def test_a_stray_mapping_and_keys_that_are_data_give_no_fields():
    keyed = [{f"sku{at}_{each}": 1 for each in range(11)} for at in range(100)]
    maps = pa.array([[("a", 1)]] * 100, pa.map_(pa.string(), pa.int8()))
    source = open_source({"x": [{"a": 1}, *range(99)], "keyed": keyed, "maps": maps, "y": [{"a": 1}] + [None] * 99})
    assert source.flattened().names == ("x", "keyed", "maps", "y.a")
