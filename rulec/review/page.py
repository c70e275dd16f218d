"""One self-contained page, on which a policy can be read, tried and signed."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from itertools import count, groupby
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from rulec.analysis.diagnostics import plain_value
from rulec.backends.source_text import comment_lines_of
from rulec.data.source import Source
from rulec.display.description import size_of
from rulec.errors import RulecError
from rulec.evaluate.examples import run_examples
from rulec.ir.models import AnyModel
from rulec.ir.policy import Policy, ValueList
from rulec.ir.rules import Branch, Outcome, key_of
from rulec.ir.schema import Input
from rulec.ir.steps import Factor, Let, Requirement, Use, listings_of
from rulec.ir.syntax import HEAD, Note, StatementKey, Written
from rulec.lowering import lower
from rulec.report.markup import pages
from rulec.review.edits import Edit, Rule, Subject, edits_between, is_numbered
from rulec.review.picture import REQUIREMENTS, feeders, picture
from rulec.review.redline import redlined
from rulec.review.trial import holds_rows, trial, why_no_trial
from rulec.review.words import Words, accepted, joined, plain, spaced, value_words

if TYPE_CHECKING:
    from rulec.review.counts import Counts


def review_page(
    model: AnyModel,
    source: Source | None = None,
    against: Policy | None = None,
    *,
    target: str | None = None,
    name: str | None = None,
    against_name: str,
) -> str:
    """`name` is what the page calls the model, and `against` is the version that it would replace."""
    program, policy = lower(model), model if isinstance(model, Policy) else None
    if policy is None and (source or against):
        raise RulecError(
            f"A {model.kind} model has no rules to count or to compare. Use report, or turn it into rules."
        )
    words, no_trial = Words(policy) if policy else None, why_no_trial(program)
    name_of = words.name if words else spaced
    subject = policy.main if policy else model.header.target and model.header.target.name
    # Users' names cannot serve as ids, so each thing that is linked to or lit gets a number.
    numbers: dict[Hashable, int] = defaultdict(count(1).__next__)
    context: dict[str, Any] = {
        "title": name or (f"Policy for {name_of(subject)}" if subject else "Policy"),
        "size": size_of(model).heading,
        "fingerprint": model.fingerprint,
        "header": model.header,
        "inputs": program.inputs,
        # A neighbours model's lists are made of its rows.
        "shows_values": not holds_rows(program) and not (against and holds_rows(lower(against))),
        "classes": program.classes,
        "trial": None if no_trial else trial(model, program, words),
        "no_trial": no_trial,
        "policy": policy,
        "words": words,
        "name_of": name_of,
        "anchor": lambda *key: f"at{numbers[key]}",
        "counts": None,
        "comparison": None,
        "used_as": None,
    }
    if policy:
        context |= _policy_context(policy, source, target)
        if against:
            context["comparison"] = _comparison(against, policy, source) | {"name": against_name}
        counts, anchor = context["counts"], context["anchor"]
        context["used_rules"] = {use.name: _used_rules(use, counts, anchor) for use in policy.uses}
    return pages().get_template("review/page.html.j2").render(context | _HELPERS)


def _policy_context(policy: Policy, source: Source | None, target: str | None) -> dict[str, Any]:
    run = run_examples(policy)
    branches = [branch for listing in policy.listings.values() for branch in listing.branches]
    context: dict[str, Any] = {
        "picture": picture(policy, Words(policy).name),
        "feeders": feeders(policy),
        "tests": run,
        "untested": {(each["list"], each["rule"]) for each in run["unreached"]} if policy.tests else set(),
        "has_facts": any(_recorded_rows(each) is not None for each in branches),
    }
    if source:
        from rulec.review.counts import count_rows

        context["counts"] = count_rows(policy, source, target)
    return context


def _used_rules(use: Use, counts: "Counts | None", anchor: Callable[..., str]) -> Markup | None:
    """The tables of a used rule file. The files that it uses in turn are only described."""
    if not isinstance(use.model, Policy):
        return None
    words = Words(use.model)
    context = {"policy": use.model, "words": words, "name_of": words.name, "anchor": partial(anchor, "use", use.name)}
    bare: dict[str, Any] = {"comparison": None, "untested": (), "feeders": None, "used_rules": {}}
    stopped = {own: counts.stopped[here] for own, here in use.problems.items()} if counts else {}
    bare["counts"] = counts and counts._replace(hits=counts.used[use.name], stopped=stopped, outcomes={})
    return Markup(pages().get_template("review/rules.html.j2").render(context | bare | _HELPERS, used_as=use.name))


def _sections(policy: Policy) -> list[Any]:
    """In the file's order, so that each name is explained above its uses. Definitions in a row are one list."""
    parts = (each for each in policy.parts if not isinstance(each, Requirement))
    runs = groupby(parts, lambda each: isinstance(each, Let | ValueList))
    return [each for are_definitions, run in runs for each in ([list(run)] if are_definitions else run)]


def _comparison(old: Policy, new: Policy, source: Source | None) -> dict[str, Any]:
    from rulec.evaluate.diff import diff_rules
    from rulec.review.turning import can_turn, turning_cases

    report, edits = diff_rules(old, new, source), edits_between(old, new)
    effect = report.get("data")
    marks: dict[Hashable, Edit] = {_key(each.new): each for each in edits if each.new}
    losses = defaultdict[str, list[Edit]](list)
    for edit in (each for each in edits if not each.new):
        losses[edit.old.within if isinstance(edit.old, Rule) else ""].append(edit)
    return {
        "old": old,
        "words": Words(old),
        "verdict": report["verdict"],
        "flipped": effect and effect["flipped"],
        "relabelled": effect and effect["outputs"].get(new.main or ""),
        "edits": edits,
        "turns": {} if report["verdict"] == "same" else turning_cases(old, new, edits),
        "can_turn": can_turn,
        "marks": marks,
        "losses": dict(losses),
    }


def _key(subject: Subject) -> Hashable:
    """Equal for the template's `mark` of it."""
    if isinstance(subject, Rule):
        return subject.within, subject.branch.name
    return subject.name if isinstance(subject, Input) else id(subject)


def _recorded_rows(branch: Branch) -> int | None:
    return branch.outcome.recorded_rows if branch.outcome else branch.rows


def _share_borne_out(policy: Policy, outcome: Outcome) -> float | None:
    """Of its counts: those of the class that the policy ranks by, or else of its own label."""
    rows, judged = outcome.recorded_rows, outcome.label if policy.positive is None else policy.positive
    return dict(outcome.counts).get(judged, 0) / rows if outcome.counts and rows else None


def _comment(written: Written, key: StatementKey = HEAD, notes: Sequence[Note] = ()) -> str:
    """Less those that the `notes` of its values keep."""
    kept = {line for note in notes for line in note.comments}
    lines = comment_lines_of(line for line in written.comments.get(key, ()) if line not in kept)
    return " ".join(map(str.strip, lines)).strip()


def _cells(row: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """As the form takes them."""
    return [(name, plain_value(value)) for name, value in dict(row).items() if value is not None]


def _bar(factors: tuple[Factor, ...]) -> tuple[float, float]:
    """The least points on a score's bars, and their span."""
    points = [0.0, *(each for factor in factors for each in factor.points)]
    return min(points), max(points) - min(points) or 1.0


_HELPERS = {
    "HEAD": HEAD,
    "REQUIREMENTS": REQUIREMENTS,
    "accepted": accepted,
    "bar_of": _bar,
    "cells_of": _cells,
    "comment": _comment,
    "identity": id,
    "is_numbered": is_numbered,
    "joined": joined,
    "key_of": key_of,
    "kind": lambda part: type(part).__name__,
    "listings_of": listings_of,
    "plain": plain,
    "recorded_rows": _recorded_rows,
    "redlined": redlined,
    "sections_of": _sections,
    "share_borne_out": _share_borne_out,
    "size_of": size_of,
    "spaced": spaced,
    "value": value_words,
}
