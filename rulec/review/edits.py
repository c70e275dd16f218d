"""The changes that `diff` lists, each tied to the rule or the part of the policy that it is about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from rulec.analysis.changes import changes, retitled_factors, title_of
from rulec.ir.policy import Example, Policy, ValueList
from rulec.ir.rules import Branch
from rulec.ir.schema import Input
from rulec.ir.steps import (
    Collect,
    Decision,
    Factor,
    Let,
    Listing,
    Requirement,
    Score,
    Step,
    Use,
    columns_written,
    listings_of,
    names_read,
)
from rulec.results import Change


class Rule(NamedTuple):
    # The name by which reports know its list.
    within: str
    listing: Listing
    at: int

    @property
    def branch(self) -> Branch:
        return self.listing.branches[self.at]


Subject = Rule | Step | Factor | ValueList | Example | Input


@dataclass(frozen=True, eq=False)
class Edit:
    """Of a setting, such as the costs, there is only `diff`'s own account."""

    old: Subject | None
    new: Subject | None
    changes: tuple[Change, ...]

    @property
    def subject(self) -> Subject | None:
        return self.new or self.old

    @property
    def kinds(self) -> list[str]:
        return [each["change"] for each in self.changes]


def edits_between(old: Policy, new: Policy) -> list[Edit]:
    """In the order of the new file, with what has gone at the end of its kind."""
    pending: dict[str, list[Change]] = {}
    for change in changes(old, new):
        pending.setdefault(change["name"], []).append(change)
    titles = retitled_factors(old, new)
    earlier = {titles.get(name, name): (name, listing) for name, listing in old.listings.items()}
    found: list[Edit] = []
    before, after = dict(_named_parts(old)), dict(_named_parts(new))
    before |= {now: before.pop(was) for was, now in titles.items()}
    for name in {**after, **before}:
        was, now = before.get(name), after.get(name)
        if own := pending.pop(name, None):
            found.append(Edit(was, now, tuple(own)))
        if isinstance(part := now or was, Listing):
            key = name if isinstance(part, Factor) else part.name
            later = (key, now) if isinstance(now, Listing) else None
            rules = list(_rule_edits(earlier.get(key) if was else None, later, key, pending))
            if was and now:
                found += rules
            elif not own:
                found.append(
                    Edit(was, now, (Change(change="added" if now else "removed", name=name, old=None, new=None),))
                )
    return found + [Edit(None, None, (change,)) for own in pending.values() for change in own]


def _named_parts(policy: Policy) -> Iterator[tuple[str, Subject]]:
    """By the names that `changes` gives them."""
    for part in (*policy.used_inputs, *policy.parts, *policy.tests):
        yield title_of(part, policy), part
        if isinstance(part, Score):
            yield from listings_of(part).items()


def _rule_edits(
    old: tuple[str, Listing] | None, new: tuple[str, Listing] | None, name: str, pending: dict[str, list[Change]]
) -> Iterator[Edit]:
    """Takes the changes of one list's rules from those that are `pending`."""
    sides = [each[1] for each in (old, new) if each]
    prefix = "" if all(isinstance(each, Decision) and not each.named for each in sides) else f"{name}."
    before, after = (
        {prefix + branch.name: Rule(*side, at) for at, branch in enumerate(side[1].branches)} if side else {}
        for side in (old, new)
    )
    gone = []
    for key in {**after, **before}:
        own = pending.pop(key, [])
        gone += [Edit(before[key], None, (each,)) for each in own if each["change"] == "removed"]
        own = [each for each in own if each["change"] != "removed"]
        was = next((str(each["old"]) for each in own if each["change"] == "renamed"), key)
        # A rule with no name of its own is numbered afresh when another is put above it.
        own = [
            each
            for each in own
            if each["change"] != "renamed" or not (is_numbered(was[len(prefix) :]) and is_numbered(key[len(prefix) :]))
        ]
        if own:
            yield Edit(None if own[0]["change"] == "added" else before.get(was), after.get(key), tuple(own))
    yield from gone


def is_numbered(name: str) -> bool:
    return name[:1] == "r" and name[1:].isdigit()


def undone(edit: Edit, old: Policy, new: Policy) -> Policy | None:
    """The new policy with just this edit taken back. None where that would be no policy."""
    was, now, parts = edit.old, edit.new, list[Any](new.parts)
    if isinstance(rule := edit.subject, Rule):
        listing = now.listing if isinstance(now, Rule) else new.listings.get(rule.within)
        if listing is None or (isinstance(was, Rule) and _gives(was.listing) != _gives(listing)):
            return None
        branches = [each for each in listing.branches if not (isinstance(now, Rule) and each is now.branch)]
        if isinstance(was, Rule):
            at = now.at if isinstance(now, Rule) and "moved" not in edit.kinds else was.at
            last = sum(bool(each.precondition) for each in branches)
            branches.insert(min(at, last), replace(was.branch, name=f"{was.branch.name}\0"))
        was, now = replace(listing, branches=tuple(branches)), listing
    if isinstance(was, Score) and isinstance(now, Score):
        was = replace(now, base=was.base, odds=was.odds)
    elif isinstance(was or now, Factor):
        owner = next(
            each
            for each in (new if now else old).parts
            if isinstance(each, Score) and any(factor is (now or was) for factor in each.factors)
        )
        if (
            score := next((each for each in parts if isinstance(each, Score) and each.name == owner.name), None)
        ) is None:
            return None
        was, now = replace(score, factors=tuple(_swapped(score.factors, now, was))), score
    elif not (isinstance(was or now, Requirement) or (was and now and isinstance(now, Let | Listing | Use))):
        return None
    inputs = {each.name: each for each in (*old.header.inputs, *new.header.inputs)}
    policy = replace(new, parts=tuple(_swapped(parts, now, was))).with_header(inputs=tuple(inputs.values()))
    return policy if _is_sound(policy := policy.with_inline(old.inline), old, new) else None


def _swapped(items: Sequence[Any], out: object, back: object) -> list[Any]:
    kept = [back if each is out else each for each in items] if out else [*items, back]
    return list(filter(None, kept))


def _gives(listing: Listing) -> list[str]:
    if isinstance(listing, Collect):
        return [listing.kind, *(each.type for each in listing.fields)]
    return [each.type for each in listing.outputs] if isinstance(listing, Decision) else []


def _is_sound(policy: Policy, *sources: Policy) -> bool:
    """Whether each name is defined above its uses, with the type that it has in the policies that it is made from."""
    known = {each.name for each in policy.header.inputs}
    for step in policy.steps:
        if not known.issuperset(names_read(step)) or (isinstance(step, Score) and not step.factors):
            return False
        known.update(each.name for each in columns_written(step))
    return all(each.columns.get(name, own).type == own.type for each in sources for name, own in policy.columns.items())
