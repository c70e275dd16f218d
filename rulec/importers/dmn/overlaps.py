"""Makes a table give null where its rules overlap against the hit policy UNIQUE or ANY."""

from dataclasses import replace
from typing import cast

from rulec.analysis.diagnostics import format_row
from rulec.analysis.space import Undecided
from rulec.errors import RulecError
from rulec.importers.dmn.logic import FALSE, NULL, TRUE, all_of, any_of, equal, holds, negation
from rulec.importers.dmn.statements import Listing
from rulec.importers.dmn.values import Item, Record
from rulec.ir.formulas import Formula
from rulec.ir.policy import Policy
from rulec.limits import MAX_DMN_OVERLAPS
from rulec.tables.overlaps import OverlapSearch


def guard_overlaps(model: Policy, listing: Listing) -> str | None:
    """Adds a first rule for each overlap. Gives a notice if a row is known to meet one."""
    rules, word = listing.rules, "UNIQUE" if listing.hit_policy == "U" else "ANY"
    pairs: dict[tuple[int, int], None] = {}
    example = None
    try:
        search = OverlapSearch(model, model.listings[listing.columns[0].name])
        for earlier, later in search.pairs(listing.hit_policy):
            if (pair := (earlier.rule, later.rule)) not in pairs:
                pairs[pair] = None
                if example is None and (row := search.row_in(earlier, later)) is not None:
                    example = f"rules {rules[pair[0]].name} and {rules[pair[1]].name} both hold on {format_row(row)}"
            if len(pairs) > MAX_DMN_OVERLAPS:
                raise RulecError(
                    f"More than {MAX_DMN_OVERLAPS} pairs of rules may overlap, against the hit policy {word}. "
                    "Change them, or make it FIRST."
                )
    except Undecided:
        raise RulecError(f"This table is too intricate to check the hit policy {word}. Make it FIRST.") from None
    guards = [_guard(rules[first], rules[second], word) for first, second in pairs]
    guards = [each for each in guards if each.test != FALSE]
    if guards:
        guards[0] = replace(guards[0], comments=(f"Where these rules overlap, the hit policy {word} gives no result.",))
    listing.rules = guards + rules
    if not (guards and example):
        return None
    return f"Against the hit policy {word}, {example}. The result is missing there, as in DMN."


def _guard(first: Item, second: Item, policy: str) -> Item:
    assert isinstance(first.value, Record) and isinstance(second.value, Record)
    pairs = zip(first.value.fields.values(), second.value.fields.values(), strict=True)
    differ = any_of(negation(equal(cast(Formula, one), cast(Formula, other))) for one, other in pairs if one != other)
    test = holds(all_of([first.test, second.test, differ if policy == "ANY" else TRUE]))
    return Item(test, Record(dict.fromkeys(first.value.fields, NULL)), f"{first.name}_and_{second.name}")
