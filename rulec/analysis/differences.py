"""Claims for Z3: that a row gets other answers from two policies."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from rulec.analysis.meanings import rank_alike
from rulec.analysis.script import FALSE, Script, Term, call
from rulec.analysis.unknown_row import Run, UnknownRow
from rulec.ir.steps import listings_of
from rulec.lowering import lower_policy


class _Item(NamedTuple):
    """What a list may have."""

    is_there: str
    place: str
    fields: Sequence[Term]


def outputs_differ(row: UnknownRow, names: Collection[str]) -> str:
    """One of these outputs does, or the reason for which it gets no decision."""
    script, (old, new) = row.script, row.runs
    changed = [_output_differs(script, old, new, name) for name in names]
    if old.policy.main in names and rank_alike(old.policy, new.policy):
        changed.append(script.differ(_risk(old), _risk(new)))
    return script.any(script.differ(old.problem, new.problem), script.all(old.is_decided, script.any(*changed)))


def reasons_differ(row: UnknownRow) -> str:
    script, (old, new) = row.script, row.runs
    return script.all(old.is_decided, new.is_decided, _lists_differ(script, *(_reasons(script, e) for e in row.runs)))


def _risk(run: Run) -> Term:
    decision = run.policy.main_list
    assert decision
    return run.by_rule(decision.name, [run.policy.risk(each.outcome) for each in decision.branches])


def _output_differs(script: Script, old: Run, new: Run, name: str) -> str:
    shapes = [(name in run.policy.outputs, name in run.lists, _keys(run, name)) for run in (old, new)]
    if shapes[0] != shapes[1]:
        return new.is_decided
    if name in old.lists:
        return _lists_differ(script, _items(script, old, name), _items(script, new, name))
    # `problem` is no value.
    return script.differ(old.values[name], new.values[name]) if name in old.values else FALSE


def _keys(run: Run, name: str) -> object:
    return getattr(run.policy.listings.get(name), "keys", ())


def _count(script: Script, tests: Sequence[str]) -> str:
    return script.define("Int", call("+", "0", "0", *(f"(ite {each} 1 0)" for each in tests)))


def _items(script: Script, run: Run, name: str) -> list[_Item]:
    items, place = [], "0"
    for is_there, fields in run.lists[name]:
        items.append(_Item(is_there, place, fields))
        place = script.define("Int", f"(+ {place} (ite {is_there} 1 0))")
    return items


def _reasons(script: Script, run: Run) -> list[_Item]:
    score = lower_policy(run.policy).scorecard
    assert score
    factors = list(zip(listings_of(score), score.factors, strict=True))
    shortfalls = [run.by_rule(name, each.shortfalls).value for name, each in factors]
    items = []
    for at, (name, factor) in enumerate(factors):
        ahead = [call(">=" if other < at else ">", each, shortfalls[at]) for other, each in enumerate(shortfalls)]
        reason = run.by_rule(name, factor.reasons, "text")
        items.append(_Item(reason.known, _count(script, ahead), [reason]))
    return items


def _lists_differ(script: Script, old: Sequence[_Item], new: Sequence[_Item]) -> str:
    if old == new:
        return FALSE
    lengths = (_count(script, [each.is_there for each in side]) for side in (old, new))
    clashes = (
        script.all(script.any(*map(script.differ, one.fields, other.fields)), one.is_there, other.is_there, meet)
        for one in old
        for other in new
        for meet in [call("=", one.place, other.place)]
    )
    return script.any(call("distinct", *lengths), *clashes)
