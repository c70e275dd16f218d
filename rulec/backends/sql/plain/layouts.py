"""Steps and outputs as one SELECT."""

from collections.abc import Sequence

from rulec.backends.source_text import listed
from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.input_columns import SOURCE
from rulec.backends.sql.plain.cases import remarks
from rulec.backends.sql.plain.working import MENTION, Column, Layout, indented
from rulec.errors import RulecError


def shows_steps(layout: Layout, dialect: Dialect) -> bool:
    """Whether the engine has no way to keep the steps' columns out of the result."""
    return bool(layout.steps) and not (dialect.without or dialect.plain.lateral)


def select(layout: Layout, table: str, dialect: Dialect) -> str:
    """The table's columns and then the outputs, whose names are already quoted."""
    if len(layout.steps) > (most := dialect.plain.max_steps):
        raise RulecError(
            f"The policy has a chain of {len(layout.steps):,} values that each need the last, and the limit for "
            f"{dialect.title} is {most:,}. Shorten the chain, or export to Python."
        )
    if not layout.steps:
        return f"{_select(['*'], layout.outputs, dialect)}\nFROM {table};"
    if lateral := dialect.plain.lateral:
        joins = (
            f"\n{lateral} (\n  {indented(_step([], step, '', layout, dialect), 2)}\n) AS {MENTION}step_{at}"
            for at, step in enumerate(layout.steps, 1)
        )
        return f"{_select([f'{SOURCE}.*'], layout.outputs, dialect)}\nFROM {table} AS {SOURCE}{''.join(joins)};"
    names = [MENTION + column.name for step in layout.steps for column in step]
    kept = f"* {dialect.without} {listed(names, '()', 0)}" if dialect.without else "*"
    return _chained(layout, table, [kept], dialect) + ";"


def subquery(layout: Layout, dialect: Dialect) -> str:
    """Of one output, from the row of whatever query it stands in."""
    return f"(\n  {indented(_chained(layout, '', [], dialect), 2)}\n)"


def _chained(layout: Layout, source: str, kept: Sequence[str], dialect: Dialect) -> str:
    clauses = []
    for at, step in enumerate(layout.steps, 1):
        body, source = _step(["*"] * bool(source), step, source, layout, dialect), f"{MENTION}step_{at}"
        clauses.append(f"{source} AS (\n  {indented(body, 2)}\n)")
    return "WITH " + ",\n".join(clauses) + f"\n{_select(kept, layout.outputs, dialect)}\nFROM {source}"


def _step(kept: Sequence[str], step: Sequence[Column], source: str, layout: Layout, dialect: Dialect) -> str:
    columns = [column._replace(name=MENTION + column.name) for column in step]
    lines = [_select(kept, columns, dialect), source and f"FROM {source}", dialect.plain.fence * layout.repeats]
    return "\n".join(filter(None, lines))


def _select(kept: Sequence[str], columns: Sequence[Column], dialect: Dialect) -> str:
    named = ("\n".join([*remarks(each.comments, dialect), f"{each.sql} AS {each.name}"]) for each in columns)
    return indented("SELECT\n" + ",\n".join([*kept, *named]), 2)
