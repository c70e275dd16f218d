"""Frames, arrays and Parquet go in as they are, with their categorical and nullable types."""

import sys
from datetime import date
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

import rulec

TABLE = {
    "whole": [1, None, 3],
    "real": [0.5, None, None],
    "exact": [1.25, None, 2],
    "flag": [True, None, False],
    "text": ["a", None, "b"],
    "category": ["2", None, "1"],
    "day": ["2020-01-01", None, "1969-12-31"],
    "moment": ["2020-01-01", None, "1969-12-31"],
    "y": ["p", "q", "p"],
}


def arrow_table():
    return pa.table(
        {
            "whole": pa.array([1, None, 3], pa.uint8()),
            "real": pa.array([0.5, None, float("nan")], pa.float32()),
            "exact": pa.array([Decimal("1.25"), None, Decimal(2)], pa.decimal128(5, 2)),
            "flag": [True, None, False],
            "text": ["a", None, "b"],
            "category": pa.array(["2", None, "1"]).dictionary_encode(),
            "day": [date(2020, 1, 1), None, date(1969, 12, 31)],
            "moment": np.array(["2020-01-01T23:00", "NaT", "1969-12-31T23:00"], "datetime64[us]"),
            "y": pa.array(["p", "q", "p"]).dictionary_encode(),
        }
    )


def polars_frame():
    return pytest.importorskip("polars").from_arrow(arrow_table())


def polars_enum():
    frame, pl = polars_frame(), pytest.importorskip("polars")
    return frame.with_columns(pl.col("category").cast(pl.String).cast(pl.Enum(["unused", "2", "1"])))


def pandas_arrow_backed():
    pandas = pytest.importorskip("pandas")
    return arrow_table().to_pandas(types_mapper=pandas.ArrowDtype)


def pandas_nullable():
    pytest.importorskip("pandas")
    return arrow_table().to_pandas().convert_dtypes()


FORMS = {
    "arrow": arrow_table,
    "arrow batch": lambda: arrow_table().to_batches()[0],
    "arrow in chunks": lambda: pa.concat_tables([arrow_table().slice(0, 1), arrow_table().slice(1)]),
    "polars": polars_frame,
    "polars enum": polars_enum,
    "polars series": lambda: polars_frame().to_dict(),
    "pandas on arrow": pandas_arrow_backed,
    "pandas nullable": pandas_nullable,
}


@pytest.mark.parametrize("form", FORMS)
def test_typed_tables(learned, form):
    assert learned(FORMS[form]()) == TABLE


def test_parquet_from_arrow(learned, tmp_path):
    pyarrow.parquet.write_table(arrow_table(), path := tmp_path / "data.parquet")
    assert learned(path) == TABLE


def test_parquet_from_polars(learned, tmp_path):
    polars_enum().write_parquet(path := tmp_path / "data.parquet")
    assert learned(path) == TABLE


def test_numpy(learned):
    assert learned(np.array([[1.5, 0], [np.nan, 1]])) == {"column1": [1.5, None], "column2": [0, 1]}
    assert learned(np.array([[1, "a"], [None, "b"]], object)) == {"column1": [1, None], "column2": ["a", "b"]}
    masked = np.ma.masked_equal([[7, 0], [-1, 1]], -1)
    assert learned(masked) == {"column1": [7, None], "column2": [0, 1]}
    records = np.array([("2020-01-01", "a", True), ("NaT", "b", False)], [("d", "M8[D]"), ("t", "U1"), ("y", "?")])
    assert learned(records) == {"d": ["2020-01-01", None], "t": ["a", "b"], "y": [True, False]}


def test_a_polars_frame_gives_the_model_and_predictions_of_its_csv(tmp_path):
    pl, rng = pytest.importorskip("polars"), np.random.default_rng(0)
    sizes, colours = rng.integers(0, 50, 200), rng.choice(["red", "blue", "green"], 200)
    frame = pl.DataFrame(
        {
            "size": pl.Series(sizes).replace(7, None),
            "colour": pl.Series(colours, dtype=pl.Categorical),
            "y": (sizes > 20) & (colours != "red"),
        }
    )
    frame.write_csv(path := tmp_path / "data.csv")
    model = rulec.learn(frame, model="tree")
    assert str(model) == str(rulec.learn(path, model="tree"))
    assert model.predict(frame).tolist() == model.predict(path).tolist() == frame["y"].to_list()


def test_a_lazy_frame(learned):
    assert learned(polars_frame().lazy()) == TABLE


def test_the_widest_integers_of_polars(learned, tmp_path, monkeypatch):
    pl = pytest.importorskip("polars", minversion="1.19")
    frame = pl.DataFrame({"x": pl.Series([1, None], dtype=pl.Int128), "y": ["a", "b"]})
    assert learned(frame)["x"] == [1, None]
    frame.write_parquet(tmp_path / "wide.parquet")
    assert learned(tmp_path / "wide.parquet") == {"x": [1, None], "y": ["a", "b"]}
    monkeypatch.setitem(sys.modules, "polars", None)
    with pytest.raises(rulec.RulecError, match=r"the type Int128.*Cast it to Int64"):
        learned(tmp_path / "wide.parquet")


@pytest.mark.parametrize("kind", [pa.decimal32(5, 2), pa.decimal64(5, 2), pa.decimal256(5, 2)], ids=str)
def test_decimals_of_any_width(learned, kind):
    assert learned(pa.table({"x": pa.array([Decimal("1.25"), None], kind), "y": ["a", "b"]}))["x"] == [1.25, None]
