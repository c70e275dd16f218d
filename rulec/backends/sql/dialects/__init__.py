"""The SQL dialects. Each is a module here with a DIALECT."""

# The first is the default.
DIALECTS = ("sqlite", "duckdb", "postgres", "mysql", "spark", "snowflake", "bigquery", "sqlserver")
# What users also call them. By spelling alone, mssql would be taken for mysql.
OTHER_NAMES = {"mssql": "sqlserver", "tsql": "sqlserver", "t-sql": "sqlserver", "mariadb": "mysql"}
