"""A score's reasons. Every shortfall is known in advance, so they are sorted here and the query only picks."""

import json
from collections.abc import Sequence
from itertools import chain, count

from rulec.backends.sql.plain.cases import case, require_joinable
from rulec.backends.sql.plain.typed_cells import Cells
from rulec.backends.sql.plain.working import Working, indented
from rulec.backends.sql.quoting import concatenated, literal
from rulec.ir.steps import Score


def reason_values(score: Score, points: Sequence[str], wanted: int, cells: Cells, working: Working) -> list[str]:
    """The first `wanted` reasons, given each factor's points."""
    dialect, form = cells.dialect, cells.dialect.plain
    losses = {
        (-short, at, given)
        for at, factor in enumerate(score.factors)
        for short, given in zip(factor.shortfalls, factor.points, strict=True)
        if short
    }
    arms = [
        (f"WHEN {points[at]} = {cells.value(given)} THEN", score.factors[at].name, f"/* {-loss:g} short */")
        for loss, at, given in sorted(losses)
    ]
    if wanted == 1 and arms:
        first = case([f"{test} {literal(name, dialect)} {note}" for test, name, note in arms])
        return [working.add("reason", first, [" The reason: the factor that falls furthest short of its best points."])]
    taken = set("".join(factor.name for factor in score.factors))
    end = next(each for each in chain(";|", map(chr, count(0xA6))) if each not in taken and each.isprintable())

    def item(name: str) -> str:
        return json.dumps(name, ensure_ascii=False) + "," if form.lists_as_json else name + end

    longest = "".join(item(factor.name) for factor in score.factors if any(factor.shortfalls))
    require_joinable(f"[{longest}null]" if form.lists_as_json else longest, "the names of the factors", dialect)
    pieces = [f"CASE {test} {literal(item(name), dialect)} ELSE '' END {note}" for test, name, note in arms]
    about = " The reasons: the factors that fall short of their best points, furthest first."
    reasons = working.add("reasons", indented(concatenated(pieces or ["''"], dialect, "\n"), 2), [about])
    return [form.item.format(reasons, end=literal(end, dialect), place=at + 1, offset=at) for at in range(wanted)]
