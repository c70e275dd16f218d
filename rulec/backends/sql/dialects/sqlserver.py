"""SQL Server 2022 and Azure SQL, from their documentation. Only the plain form."""

import codecs
from functools import partial
from typing import Any

from rulec.backends.sql.dialect import Dialect, translated
from rulec.backends.sql.scanning import nesting
from rulec.errors import RulecError

_MOST_NESTED_CASES = 10
# The server rewrites these functions as CASEs.
_CASES = ("CASE", "iif(", "NULLIF(", "coalesce(")


def _require_shallow(sql: str) -> None:
    if (deepest := nesting(sql, DIALECT, _CASES.__contains__)) > _MOST_NESTED_CASES:
        raise RulecError(
            f"The SQL has {deepest} CASEs inside one another, and SQL Server allows {_MOST_NESTED_CASES}. "
            "Export a query and not an --expression, or a model that nests less."
        )


def _for_duckdb(tree: Any) -> None:
    from sqlglot import exp

    # It holds back half a surrogate pair until the other half comes.
    decoder = codecs.getincrementaldecoder("utf-16-le")()
    for node in reversed(list(tree.find_all(exp.Add))):
        left = node.this.this if isinstance(node.this, exp.Collate) else node.this
        if isinstance(left, exp.Cast) and left.to.is_type("nvarchar"):
            node.replace(exp.DPipe(this=node.this, expression=node.expression))
    for node in list(tree.dfs()):
        if isinstance(node, exp.Collate):
            # DuckDB has no collation of this name, and by itself compares as that one does.
            node.replace(node.this)
        elif isinstance(node, exp.Lateral) and node.parent:
            # sqlglot would write an inner join with no ON.
            node.set("cross_apply", None)
            node.parent.set("kind", "CROSS")
        elif isinstance(node, exp.Anonymous) and node.name == "string_escape":
            quoted = exp.Anonymous(this="to_json", expressions=[node.expressions[0]])
            inside = [quoted, exp.Literal.string('^"(.*)"$'), exp.Literal.number(1)]
            node.replace(exp.Anonymous(this="regexp_extract", expressions=inside))
        elif isinstance(node, exp.Convert):
            node.replace(exp.cast(node.expression, "text"))
        elif isinstance(node, exp.National):
            node.replace(exp.Literal.string(node.name))
        elif isinstance(node, exp.Anonymous) and node.name == "nchar":
            unit = int(node.expressions[0].name).to_bytes(2, "little")
            node.replace(exp.Literal.string(decoder.decode(unit)))


DIALECT: Dialect = Dialect(
    title="SQL Server",
    macros="",
    connect=partial(translated, "tsql", prepare=_for_duckdb),
    boolean_type="bit",
    timestamp_type="datetime2 or datetime",
    text_note="It is nvarchar, or varchar in code page 1252, and is compared by its exact letters.",
    check=_require_shallow,
    max_joined=4000,
    lateral="CROSS APPLY",
    # The usual collations ignore letter case.
    text="{} COLLATE Latin1_General_100_BIN2",
    pads_text=True,
    fails="iif({}, 1, 0) = 0",
    contains="charindex({1}, {0}) > 0",
    starts_with="charindex({1}, {0}) = 1",
    ends_with="charindex(reverse({1}), reverse({0})) = 1",
    is_empty="concat({0}, '.') = '.' AND {0} IS NOT NULL",
    substring="substring({}, {}, {})",
    item="json_value(concat('[', {}, 'null]'), '$[{offset}]')",
    lists_as_json=True,
    timestamp="CAST('{}' AS datetime2)",
    whole_seconds="datetrunc(second, {})",
    midnight="CAST({} AS datetime2)",
    days_between="datediff(day, {1}, {0})",
    seconds_between="datediff_big(second, {1}, {0})",
    year="year({})",
    month="month({})",
    hour="datepart(hour, {})",
    # That day was a Monday. datepart(weekday) would depend on the session's language.
    weekday="(datediff(day, CAST('0001-01-01' AS date), {}) % 7 + 1)",
    day_of_month="day({})",
    ceil="ceiling({})",
    log="log({})",
    # Shorter types are cut off at 4,000 characters.
    joined="(CAST({} AS nvarchar(max)) + {})",
    # len() passes over trailing spaces, and in other collations takes an emoji for two.
    length="(len(CAST({} AS nvarchar(max)) COLLATE Latin1_General_100_CS_AS_SC + N'.') - 1)",
    json_string="concat('\"', string_escape(CAST({} AS nvarchar(max)), 'json'), '\"')",
    number_text="convert(nvarchar(max), {}, 3)",
    moment_text="CAST(CAST({} AS datetime2) AS nvarchar(max))",
    has_booleans=False,
    layout="lateral",
    # Double quotes would make text of a name wherever QUOTED_IDENTIFIER is off.
    name_quote="[]",
    bare_name_quote="[]",
    folds_case="all",
    unfit_name=("(?s).{129}", "is longer than 128 characters"),
    infinity="",
    true="1",
    false="0",
    text_prefix="N",
    text_holds_nul=False,
    concat="concat",
    date="CAST('{}' AS date)",
    character="nchar({})",
    codes_utf16=True,
    array="",
    double="double precision",
    max_columns=4096,
    max_nested_cases=_MOST_NESTED_CASES,
    max_leaves=10_000,
)
