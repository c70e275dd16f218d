"""A score's odds and reasons."""

import json
from collections.abc import Callable, Mapping
from itertools import chain, count

from rulec.backends.sql.cases import case, require_joinable
from rulec.backends.sql.cells import Cells
from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.quoting import clamped, concatenated, literal
from rulec.backends.sql.working import Working, indented
from rulec.ir.steps import MOST_DOUBLINGS, Odds, Score


def odds_against(odds: Odds, points: str, dialect: Dialect) -> str:
    at, step, ratio = (literal(each, dialect) for each in (odds.at, odds.doubled_by, odds.ratio))
    doublings = clamped(f"({at} - {points}) / {step}", -MOST_DOUBLINGS, MOST_DOUBLINGS, dialect)
    return f"power({literal(2.0, dialect)}, {doublings}) / {ratio}"


def reason_values(
    score: Score,
    tests: Mapping[str, Mapping[str, str]],
    wanted: int,
    cells: Cells,
    working: Working,
    withheld: Callable[[str], str],
) -> list[str]:
    """The first `wanted` reasons. `tests` say, by factor and line, whether a row has it."""
    dialect = cells.dialect
    # Lines with the same points and reason share a test.
    lines = dict.fromkeys((tests[name][rule], reason, short) for name, rule, reason, short in score.short_lines)
    arms = [(f"WHEN {test} THEN", reason, f"/* {short:g} short */") for test, reason, short in lines]
    if wanted == 1 and arms:
        first = case([f"{test} {literal(name, dialect)} {note}" for test, name, note in arms])
        return [working.add("reason", withheld(first), [" The reason: the factor that falls furthest short."], "text")]
    taken = set("".join(name for _, name, _ in arms))
    end = next(each for each in chain(";|", map(chr, count(0xA6))) if each not in taken and each.isprintable())

    def item(name: str) -> str:
        return json.dumps(name, ensure_ascii=False) + "," if dialect.lists_as_json else name + end

    longest = "".join(max(map(item, filter(None, each.reasons)), key=len, default="") for each in score.factors)
    require_joinable(f"[{longest}null]" if dialect.lists_as_json else longest, "the names of the factors", dialect)
    pieces = [f"CASE {test} {literal(item(name), dialect)} ELSE '' END {note}" for test, name, note in arms]
    about = " The reasons: the factors that fall short, furthest first."
    joined = indented(concatenated(pieces or ["''"], dialect, "\n"), 2)
    reasons = working.add("reasons", withheld(joined), [about], "text")
    return [dialect.item.format(reasons, end=literal(end, dialect), place=at + 1, offset=at) for at in range(wanted)]
