"""The edits that lead from one rule file to another."""

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from rulec.dsl.formatting import format_label, format_name, format_precondition
from rulec.ir.rules import OTHERWISE, Outcome, Rule, RuleList

# Unnamed rules are numbered afresh when one is put among them, so a rule's text outranks its name.
_LIKENESSES: tuple[Callable[[Rule], Hashable], ...] = (
    lambda rule: (rule.name, rule.precondition),
    lambda rule: (rule.precondition, rule.outcome.label),
    lambda rule: rule.name,
)


def changes(old: RuleList, new: RuleList) -> list[dict[str, Any]]:
    """Each has a `change` (removed, added, renamed, moved or changed), a `name`, and its `old` and `new` states."""
    sources = _matches(old, new)
    kept, unmoved = set(sources.values()), _longest_rise([sources[at] for at in sorted(sources)])
    edits = [("removed", rule.name, _rule_text(old, rule), None) for at, rule in enumerate(old.rules) if at not in kept]
    found: list[tuple[str, str, Any, Any]] = [*_settings(old, new), *edits]
    for at, rule in enumerate(new.rules):
        if at not in sources:
            found.append(("added", rule.name, None, _rule_text(new, rule)))
            continue
        before = old.rules[sources[at]]
        if before.name != rule.name:
            found.append(("renamed", rule.name, before.name, rule.name))
        if sources[at] not in unmoved:
            found.append(("moved", rule.name, sources[at] + 1, at + 1))
        if _rule_text(old, before) != _rule_text(new, rule):
            found.append(("changed", rule.name, _rule_text(old, before), _rule_text(new, rule)))
    if len(defaults := dict.fromkeys(_answer_text(model, model.otherwise) for model in (old, new))) > 1:
        was, now = defaults
        found.append(("changed", OTHERWISE, was, now))
    return [dict(zip(("change", "name", "old", "new"), each, strict=True)) for each in found]


def _answer_text(model: RuleList, outcome: Outcome) -> str:
    risk = model.risk(outcome)
    return format_label(outcome.label) + ("" if risk is None else f" at probability {risk:.15g}")


def _rule_text(model: RuleList, rule: Rule) -> str:
    return f"{'keep ' * rule.keep}if {format_precondition(rule.precondition)} then {_answer_text(model, rule.outcome)}"


def _matches(old: RuleList, new: RuleList) -> dict[int, int]:
    """From a new rule's place to that of the old rule that it was."""
    sources: dict[int, int] = {}
    for likeness in _LIKENESSES:
        taken = set(sources.values())
        free = {likeness(rule): at for at, rule in enumerate(old.rules) if at not in taken}
        for at, rule in enumerate(new.rules):
            if at not in sources and (key := likeness(rule)) in free:
                sources[at] = free.pop(key)
    return sources


def _longest_rise(places: list[int]) -> set[int]:
    """The most places that are still in order. The rest are the fewest moves that explain the new order."""
    ends: list[int] = []
    previous: dict[int, int] = {}
    for place in places:
        length = bisect_left(ends, place)
        previous[place] = ends[length - 1] if length else -1
        ends[length : length + 1] = [place]
    rise, place = set(), ends[-1] if ends else -1
    while place >= 0:
        rise.add(place)
        place = previous[place]
    return rise


def _settings(old: RuleList, new: RuleList) -> Iterator[tuple[str, str, str, str]]:
    before, after = _settings_of(old), _settings_of(new)
    for name, setting in after.items():
        if before.get(name, setting) != setting:
            yield "changed", name, before[name], setting


def _settings_of(model: RuleList) -> dict[str, str]:
    costs = (
        f"{format_label(cost.amount)} if {format_label(cost.actual)} is taken for {format_label(cost.predicted)}"
        for cost in model.header.costs
    )
    return {
        **{f"input {format_name(column.name)}": column.type for column in model.used_inputs},
        "missing": ", ".join(map(format_label, sorted(model.header.missing))) or "none",
        "rank": "none" if model.ranks is None else format_label(model.ranks),
        "cost": ", ".join(sorted(costs)) or "none",
    }
