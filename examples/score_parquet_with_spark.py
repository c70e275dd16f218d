"""Score Parquet files where they lie, with a query from `rulec export --to sql --dialect spark`.

    spark-submit score_parquet_with_spark.py score.sql INPUT OUTPUT

INPUT is a Parquet file or a folder of them, and OUTPUT a new folder. The cluster needs neither rulec nor the model.
"""

import argparse
from pathlib import Path

from pyspark.sql import SparkSession


def main() -> None:
    parser = argparse.ArgumentParser(description="Score Parquet files with an exported query.")
    parser.add_argument("query", type=Path)
    parser.add_argument("input")
    parser.add_argument("output")
    arguments = parser.parse_args()

    spark = SparkSession.builder.getOrCreate()
    # The query reads the table `data`, unless it was exported with --table.
    spark.read.parquet(arguments.input).createOrReplaceTempView("data")
    spark.sql(arguments.query.read_text(encoding="utf-8")).write.parquet(arguments.output)


if __name__ == "__main__":
    main()
