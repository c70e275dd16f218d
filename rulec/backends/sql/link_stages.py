"""The links of `Margins` in SQL: from the columns of sums to probabilities or a predicted number."""

from collections.abc import Sequence
from typing import assert_never

from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.quoting import literal, nested_calls
from rulec.backends.sql.tallies import sql_sum
from rulec.ir.program import MOST_EXPONENT, Link


def linked_sql(
    margins: Sequence[str], link: Link, dialect: Dialect, prefix: str = ""
) -> tuple[list[dict[str, str]], list[str]]:
    """Stages that each add working columns, by name, and then a result for each margin."""
    one = literal(1.0, dialect)
    match link:
        case "identity":
            return [], list(margins)
        case "exp":
            return [], [_exp(each, dialect) for each in margins]
        case "logistic":
            return [], [f"{one} / ({one} + {_exp(f'-{each}', dialect)})" for each in margins]
        case "softmax":
            top, total = f"{prefix}top", f"{prefix}total"
            powers = [_exp(f"{each} - {top}", dialect) for each in margins]
            stages = [{top: nested_calls(dialect.greatest, margins, dialect)}, {total: sql_sum(powers)}]
            return stages, [f"{each} / {total}" for each in powers]
        case _:
            assert_never(link)


def _exp(exponent: str, dialect: Dialect) -> str:
    raised = dialect.greatest.format(f"{exponent}, {literal(-MOST_EXPONENT, dialect)}")
    return f"exp({dialect.least.format(f'{raised}, {literal(MOST_EXPONENT, dialect)}')})"
