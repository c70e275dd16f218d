"""The edits that lead from one rule file to another."""

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, assert_never

from rulec.dsl.formatting import (
    format_answer,
    format_column,
    format_formula,
    format_label,
    format_precondition,
)
from rulec.dsl.printer import format_answer_of, format_heading, format_results, format_start, format_use
from rulec.ir.conditions import Condition, Interval, Precondition
from rulec.ir.policy import Example, Policy, ValueList
from rulec.ir.rules import OTHERWISE, Branch, columns_tested
from rulec.ir.schema import Input, Target
from rulec.ir.steps import Collect, Decision, Factor, Let, Part, Requirement, Score, Use, listings_of
from rulec.results import Change


class _Entry(NamedTuple):
    """A rule, or the default."""

    name: str
    precondition: frozenset[frozenset[Condition]]
    results: str
    text: str
    # All that the text says besides the precondition.
    answer: tuple[bool, str]


_KEYWORDS = {Requirement: "require", Decision: "decide", ValueList: "list", Example: "test"}
_Change = tuple[str, str, Any, Any]
# Unnamed rules are numbered afresh when one is put among them, so a rule's text outranks its name.
_LIKENESSES: tuple[Callable[[_Entry], Hashable], ...] = (
    lambda rule: (rule.name, rule.precondition),
    lambda rule: (rule.precondition, rule.results),
    lambda rule: rule.name,
)


def changes(old: Policy, new: Policy) -> list[Change]:
    """Each has a `change`, a `name`, and its `old` and `new` states. A rule's name follows that of its list, if any."""
    old = with_main_name_of(old, new)
    found: list[_Change] = [*_settings(old, new)]
    titles = retitled_factors(old, new)
    found += [("renamed", now, was, now) for was, now in titles.items()]
    before, after = {titles.get(name, name): text for name, text in _headings(old).items()}, _headings(new)
    for name in {**before, **after}:
        if (was := before.get(name)) != (now := after.get(name)):
            found.append(("added" if was is None else "removed" if now is None else "changed", name, was, now))
    found += _moved_parts(old, new, titles)
    earlier = {titles.get(name, name): listing for name, listing in old.listings.items()}
    for name in {**earlier, **new.listings}:
        was_, now_ = (
            _entries(policy, listings[name].branches if name in listings else ())
            for policy, listings in ((old, earlier), (new, new.listings))
        )
        listings = [each[name] for each in (earlier, new.listings) if name in each]
        is_unnamed = all(isinstance(each, Decision) and not each.named for each in listings)
        found += _list_changes(was_, now_, "" if is_unnamed else f"{name}.")
    return [Change(change=change, name=name, old=was, new=now) for change, name, was, now in found]


def with_main_name_of(old: Policy, new: Policy) -> Policy:
    """Two lists with no heading are the same list, whatever their `predict` lines call the target."""
    if old.main == new.main or not (old.is_one_list and new.is_one_list):
        return old
    (was,), (now,) = old.labelled_list.outputs, new.labelled_list.outputs
    renamed = replace(old.labelled_list, name=now.name, outputs=(was.model_copy(update={"name": now.name}),))
    return replace(old, parts=tuple(renamed if part is old.main_list else part for part in old.parts))


def retitled_factors(old: Policy, new: Policy) -> dict[str, str]:
    """From the name of a factor that has gone to that of a new one, of the same score and on the same columns."""

    def lone(policy: Policy, other: Policy) -> Iterator[tuple[Hashable, str]]:
        for score in (step for step in policy.steps if isinstance(step, Score)):
            for name, factor in listings_of(score).items():
                if name not in other.listings:
                    yield (score.name, frozenset(columns_tested(factor.branches))), name

    added = dict(lone(new, old))
    return {name: added.pop(key) for key, name in lone(old, new) if key in added}


def title_of(part: Part | Input, policy: Policy) -> str:
    """The name of a change to it."""
    keyword = _KEYWORDS.get(type(part), type(part).__name__.lower())
    keyword = "output" if isinstance(part, Let) and part.is_output else keyword
    return f"{keyword} {format_column(part.name, {} if isinstance(part, Example) else policy.written.references)}"


def _headings(policy: Policy) -> dict[str, str]:
    """What each part says, besides its rules."""
    texts = {}
    for part in policy.parts:
        title = title_of(part, policy)
        match part:
            case ValueList():
                texts[title] = ", ".join(map(format_label, part.values))
            case Let():
                texts[title] = format_formula(part.formula)
            case Use():
                texts[title] = f"{format_use(part)}, of fingerprint {part.fingerprint}"
            case Requirement():
                texts[title] = format_precondition(part.precondition, policy.spellings)
            case Decision():
                texts[title] = format_heading(part).removeprefix("decide ")
            case Score():
                texts[title] = format_start(part)
                texts |= {f"{part.name}.{each.name}": text for each in part.factors if (text := _factor_text(each))}
            case Collect():
                texts[title] = format_heading(part).removeprefix("collect ")
            case _:
                assert_never(part)
    return texts | {title_of(each, policy): _test_text(each, policy) for each in policy.tests}


def _factor_text(factor: Factor) -> str:
    average = None if factor.average is None else f"average {format_label(factor.average)}"
    return ", ".join(filter(None, ("keep factor" if factor.keep else None, average)))


def _test_text(test: Example, policy: Policy) -> str:
    """In the order of the names, since another order makes the same test."""
    named = partial(format_column, inline=policy.written.references)
    return " ".join(
        f"{word} {', '.join(sorted(f'{named(name)} = {format_answer(value)}' for name, value in pairs))}"
        for word, pairs in (("given", test.given), ("expect", test.expected))
        if pairs
    )


def _moved_parts(old: Policy, new: Policy, titles: dict[str, str]) -> Iterator[_Change]:
    before = _orders(old)
    for group, names in _orders(new).items():
        places = {titles.get(name, name): at for at, name in enumerate(before.get(group, ()), 1)}
        unmoved = _longest_rise([places[name] for name in names if name in places])
        for at, name in enumerate(names, 1):
            if name in places and places[name] not in unmoved:
                yield "moved", name, places[name], at


def _orders(policy: Policy) -> dict[Hashable, list[str]]:
    """Those that show: of the columns, of which problem is named, and of reasons that tie."""
    return {
        "outputs": list(policy.outputs),
        "requirements": [title_of(each, policy) for each in policy.requirements],
        **{(Score, step.name): list(listings_of(step)) for step in policy.steps if isinstance(step, Score)},
    }


def _entries(policy: Policy, branches: Sequence[Branch]) -> list[_Entry]:
    entries = []
    for branch in branches:
        results, answer = format_results(branch), format_answer_of(policy, branch)
        test = format_precondition(branch.precondition, policy.spellings)
        text = f"{'keep ' if branch.keep else ''}if {test} then {answer}" if test else answer
        entries.append(_Entry(branch.name, _unordered(branch.precondition), results, text, (branch.keep, answer)))
    return entries


def _unordered(precondition: Precondition) -> frozenset[frozenset[Condition]]:
    """To put a rule's conditions in another order, or two bounds in one range, does not change it."""
    return frozenset(frozenset(end for each in term for end in _ends(each)) for term in precondition)


def _ends(condition: Condition) -> list[Condition]:
    if isinstance(condition, Interval) and condition.low and condition.high:
        return [condition.model_copy(update={end: None}) for end in ("low", "high")]
    return [condition]


def _list_changes(old: list[_Entry], new: list[_Entry], prefix: str) -> Iterator[_Change]:
    defaults = [next((each.text for each in side if not each.precondition), None) for side in (old, new)]
    old, new = ([each for each in side if each.precondition] for side in (old, new))
    sources = _matches(old, new)
    kept, unmoved = set(sources.values()), _longest_rise([sources[at] for at in sorted(sources)])
    yield from (("removed", prefix + rule.name, rule.text, None) for at, rule in enumerate(old) if at not in kept)
    for at, rule in enumerate(new):
        name = prefix + rule.name
        if at not in sources:
            yield "added", name, None, rule.text
            continue
        before = old[sources[at]]
        if before.name != rule.name:
            yield "renamed", name, prefix + before.name, name
        if sources[at] not in unmoved:
            yield "moved", name, sources[at] + 1, at + 1
        if (before.precondition, before.answer) != (rule.precondition, rule.answer):
            yield "changed", name, before.text, rule.text
    if (was := defaults[0]) != (now := defaults[1]):
        yield "added" if was is None else "removed" if now is None else "changed", prefix + OTHERWISE, was, now


def _matches(old: list[_Entry], new: list[_Entry]) -> dict[int, int]:
    """From a new rule's place to that of the old rule that it was."""
    sources: dict[int, int] = {}
    for likeness in _LIKENESSES:
        taken = set(sources.values())
        free = {likeness(rule): at for at, rule in enumerate(old) if at not in taken}
        for at, rule in enumerate(new):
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


def _settings(old: Policy, new: Policy) -> Iterator[tuple[str, str, str, str]]:
    before, after = _settings_of(old), _settings_of(new)
    for name, setting in after.items():
        if before.get(name, setting) != setting:
            yield "changed", name, before[name], setting


def _settings_of(model: Policy) -> dict[str, str]:
    costs = (
        f"{format_label(cost.amount)} if {format_label(cost.actual)} is taken for {format_label(cost.predicted)}"
        for cost in model.header.costs
    )
    named = partial(format_column, inline=model.written.references)
    return {
        "predict": _target(model.header.target, named),
        **{title_of(column, model): _reading(column) for column in model.used_inputs},
        "missing": ", ".join(map(format_label, sorted(model.header.missing))) or "none",
        "percent": "as points" if model.header.percent_as_points else "as fractions",
        "rank": "none" if model.ranks is None else format_label(model.ranks),
        "value": named(model.header.value) if model.header.value else "none",
        "monotone": ", ".join(sorted(f"{named(each.column)} {each.direction}" for each in model.header.monotone))
        or "none",
        "cost": ", ".join(sorted(costs)) or "none",
    }


def _target(target: Target | None, named: Callable[[str], str]) -> str:
    if target is None:
        return "none"
    classes = ", ".join(map(format_label, target.classes))
    return f"{named(target.name)}: {f'one of {classes}' if classes else 'number'}"


def _reading(column: Input) -> str:
    values = list(map(format_label, column.values))
    if column.type == "ordered":
        domain = f"ordered {', '.join(values)}"
    else:
        domain = f"one of {', '.join(sorted(values))}{'' if column.closed else ' or other'}" if values else column.type
    markers = f", missing {', '.join(map(format_label, sorted(column.missing)))}" if column.missing else ""
    return ("exact " if column.exact else "") + domain + markers
