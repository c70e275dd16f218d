"""The SQL dialects. Each is a module here with a DIALECT."""

# The first is the default.
DIALECTS = ("sqlite", "duckdb", "postgres", "mysql", "spark", "snowflake", "bigquery", "sqlserver")
