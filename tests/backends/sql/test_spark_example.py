import runpy
import sys
from pathlib import Path

import pyarrow as pa
from pyarrow import csv, parquet

import rulec


def test_the_example_scores_a_folder_of_parquet_files(spark, rulec_command, monkeypatch):
    penguins = csv.read_csv("penguins.csv")
    # As a warehouse might store it.
    narrow = penguins["bill_length_mm"].cast(pa.float32())
    penguins = penguins.drop_columns("bill_length_mm").append_column("bill_length_mm", narrow)
    Path("input").mkdir()
    for start in (0, 200):
        parquet.write_table(penguins.slice(start, 200), f"input/{start}.parquet")
    export = ("export", "penguins-edited.dsl", "--to", "sql", "--dialect", "spark", "--explain", "-o", "score.sql")
    assert rulec_command(*export).status == 0
    monkeypatch.setattr(sys, "argv", ["example", "score.sql", str(Path("input").resolve()), str(Path("out").resolve())])
    runpy.run_path("score_parquet_with_spark.py", run_name="__main__")

    scored, model = parquet.read_table("out"), rulec.load("penguins-edited.dsl")
    assert (scored.num_rows, scored.column_names) == (344, [*penguins.column_names, "prediction", "rule"])
    assert scored["prediction"].to_pylist() == model.predict(scored.select(penguins.column_names)).tolist()
