"""How an engine spells the plain form. A default is what most of them do."""

from collections.abc import Callable
from typing import NamedTuple


class PlainForm(NamedTuple):
    # What the head comment asks of each type of column.
    number_types: str = "a double, an integer or a decimal of up to 15 digits"
    boolean_type: str = "boolean"
    date_type: str = "date"
    timestamp_type: str = "timestamp without a time zone"
    text_note: str = "The collation must tell letter cases and accents apart."

    # Joins a subquery that reads the row. With none the steps are WITH clauses.
    lateral: str = ""
    # Ends a step, and keeps the engine from computing its columns anew wherever they are used.
    fence: str = ""
    max_steps: int = 200
    # The most values in an IN list of a tree, for an engine that plans a join for each longer list.
    longest_tree_list: int | None = None
    # The units of UTF-16 past which the engine cuts joined text short, with no error.
    max_joined: int | None = None
    # Refuses SQL that is past a limit of the engine.
    check: Callable[[str], None] | None = None
    # For an engine that takes a column with its table's name for the whole row.
    aliases_table: bool = False

    # Patterns: of a text column as it is compared, a test that is not true, and the floor of a double.
    text: str = "{}"
    fails: str = "({}) IS NOT TRUE"
    floor: str = "floor({})"
    # Whether least() and greatest() pass over a NULL.
    skips_nulls: bool = True
    # {0} is searched for {1}.
    contains: str = "contains({0}, {1})"
    starts_with: str = "starts_with({0}, {1})"
    ends_with: str = "ends_with({0}, {1})"
    # For an engine whose searches never find empty text.
    is_empty: str = ""
    substring: str = "substr({}, {}, {})"
    # One item of a text in which `end` follows each, or NULL past the last. `place` counts from 1, and `offset` from 0.
    item: str = "NULLIF(split_part({}, {end}, {place}), '')"
    # For an engine that cannot split text: each item is a JSON string, and a comma follows it.
    lists_as_json: bool = False

    # Patterns: of a timestamp from its ISO text, one without its fraction of a second, and a date as a timestamp.
    timestamp: str = "TIMESTAMP '{}'"
    whole_seconds: str = "date_trunc('second', {})"
    midnight: str = "CAST({} AS TIMESTAMP)"
    # {0} less {1}: two dates, or two timestamps.
    days_between: str = "{0} - {1}"
    seconds_between: str = "extract(epoch FROM {0}) - extract(epoch FROM {1})"
    year: str = "extract(year FROM {})"
    month: str = "extract(month FROM {})"
    hour: str = "extract(hour FROM {})"
    # Monday is 1.
    weekday: str = "extract(isodow FROM {})"
