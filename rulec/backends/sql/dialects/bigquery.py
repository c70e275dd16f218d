"""BigQuery's GoogleSQL, from its documentation. Only the plain form."""

from functools import partial

from rulec.backends.sql.dialect import Dialect, translated
from rulec.errors import RulecError, notify

_MOST_BYTES = 1_000_000
_MOST_IN_VIEW = 256_000


def _require_short(sql: str) -> None:
    if (size := len(sql.encode())) > _MOST_BYTES:
        raise RulecError(
            f"The SQL has {size:,} bytes, and BigQuery takes {_MOST_BYTES:,}. Export a smaller model, such as one "
            "learned with a higher --min-leaf, a lower --max-depth or fewer --trees."
        )
    if size > _MOST_IN_VIEW:
        notify(
            f"The SQL has {size:,} bytes, and a view in BigQuery takes {_MOST_IN_VIEW:,}. Run it as a query, or after "
            "CREATE TABLE ... AS."
        )


DIALECT: Dialect = Dialect(
    title="BigQuery",
    macros="",
    connect=partial(translated, "bigquery"),
    timestamp_type="DATETIME",
    check=_require_short,
    aliases_table=True,
    quotes_paths=True,
    infinity="CAST('inf' AS FLOAT64)",
    without_nan="if(is_nan({0}), NULL, {0})",
    skips_nulls=False,
    contains="strpos({0}, {1}) > 0",
    item="NULLIF(split({}, {end})[SAFE_OFFSET({offset})], '')",
    timestamp="DATETIME '{}'",
    whole_seconds="datetime_trunc({}, SECOND)",
    midnight="CAST({} AS DATETIME)",
    days_between="date_diff({0}, {1}, DAY)",
    seconds_between="datetime_diff({0}, {1}, SECOND)",
    weekday="CAST(format_date('%u', CAST({} AS DATE)) AS INT64)",
    json_string="to_json_string({})",
    number_text="to_json_string({})",
    moment_text="CAST({} AS STRING)",
    dots_in_names=False,
    has_structs=True,
    layout="chained",
    without="EXCEPT",
    name_quote="`",
    bare_name_quote="`",
    folds_case="all",
    unfit_name=(
        r'[!"$()*,./;?@\[\\\]^`{}~\x00-\x1f]|.{301}',
        r'is longer than 300 characters, or holds a control character or one of !"$()*,./;?@[\]^`{}~',
    ),
    escapes=(("\\", "\\\\"), ("'", "\\'")),
    # chr(0) is empty.
    text_holds_nul=False,
    array="",
    double="FLOAT64",
    integer="INT64",
    max_columns=10_000,
    max_leaves=50_000,
)
