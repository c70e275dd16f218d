"""What a forest costs on Spark, as CASEs and, past 5,000 leaves, as data.

python benchmarks/spark_forest.py TABLE.csv [--rows N]

The table's last column is the target. Its rows are repeated to make N.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow.csv
import pyarrow.parquet
from pyspark.sql import SparkSession

import rulec

# With 100 trees, the first stays within 5,000 leaves.
DEPTHS = (5, 8, None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("--rows", type=int, default=100_000)
    arguments = parser.parse_args()
    table = pyarrow.csv.read_csv(arguments.table)
    spark = SparkSession.builder.master("local[1]").config("spark.driver.host", "127.0.0.1").getOrCreate()
    print(f"{'depth':>8}{'SQL, MB':>10}{'one row, s':>12}{'all rows, s':>13}")
    with tempfile.TemporaryDirectory() as scratch:
        for depth in DEPTHS:
            model = rulec.learn(arguments.table, model="forest", trees=100, max_depth=depth)
            query, seconds = rulec.export(model, dialect="spark"), []
            for count in (1, arguments.rows):
                path = Path(scratch, f"{depth}-{count}.parquet")
                pyarrow.parquet.write_table(table.take(np.arange(count) % table.num_rows), path)
                spark.read.parquet(str(path)).createOrReplaceTempView("data")
                start = time.perf_counter()
                spark.sql(query).groupBy("prediction").count().collect()
                seconds.append(time.perf_counter() - start)
            print(f"{depth or 'any':>8}{len(query) / 1e6:10.1f}{seconds[0]:12.1f}{seconds[1]:13.1f}", flush=True)


if __name__ == "__main__":
    main()
