"""Snowflake, from its documentation. Only the plain form."""

from functools import partial

from rulec.backends.sql.dialect import Dialect, translated
from rulec.errors import notify

_KEPT_BYTES = 1_000_000
_MOST_IN_VIEW = 95_000


def _note_length(sql: str) -> None:
    if (size := len(sql.encode())) > _MOST_IN_VIEW:
        retry = f" Nor can it retry a statement of over {_KEPT_BYTES:,}." if size > _KEPT_BYTES else ""
        notify(
            f"The SQL has {size:,} bytes, and Snowflake may refuse a view of over {_MOST_IN_VIEW:,}.{retry} "
            "Run it as a query, or after CREATE TABLE ... AS."
        )


DIALECT: Dialect = Dialect(
    title="Snowflake",
    macros="",
    connect=partial(translated, "snowflake"),
    timestamp_type="TIMESTAMP_NTZ",
    fails="NOT coalesce({}, FALSE)",
    skips_nulls=False,
    starts_with="startswith({0}, {1})",
    ends_with="endswith({0}, {1})",
    timestamp="'{}'::TIMESTAMP_NTZ",
    midnight="CAST({} AS TIMESTAMP_NTZ)",
    days_between="datediff(day, {1}, {0})",
    seconds_between="datediff(second, {1}, {0})",
    weekday="dayofweekiso({})",
    json_string="to_json(to_variant({}))",
    number_text="to_json(to_variant({}))",
    # A cast would follow the session's format.
    moment_text="to_char(CAST({} AS TIMESTAMP_NTZ), 'YYYY-MM-DD HH24:MI:SS')",
    layout="chained",
    without="EXCLUDE",
    upper_words=True,
    unfit_name=("(?s).{256}", "is longer than 255 characters"),
    doubles="text",
    infinity="'inf'::DOUBLE",
    without_nan="NULLIF({}, 'NaN'::DOUBLE)",
    check=_note_length,
    escapes=(("\\", "\\\\"), ("'", "''")),
    array="",
    max_leaves=50_000,
)
