"""Whether two scores that give every row the same points also give it the same reasons."""

from itertools import chain, combinations

from rulec.analysis.diagnostics import plain_row
from rulec.analysis.differences import reasons_differ
from rulec.analysis.prover import Prover
from rulec.analysis.space import Row
from rulec.analysis.witnesses import Witnesses
from rulec.backends.python.row_function import decider_of
from rulec.ir.outputs import reason_columns
from rulec.ir.policy import Policy
from rulec.ir.rules import columns_tested
from rulec.ir.steps import Factor, Score, columns_written, names_read
from rulec.limits import MAX_REASONS
from rulec.lowering import lower_policy
from rulec.results import Counterexample, Proof, RuleAnswer


def compare_reasons(old: Policy, new: Policy) -> Proof | None:
    """None where a proof that the outputs are the same covers the reasons too."""
    steps = lower_policy(new)
    was, now = lower_policy(old).scorecard, steps.scorecard
    if was is None or now is None or _are_alike(was, now, now.name in new.whole, _redefined(old, new)):
        return None
    count, deciders = min(max(len(was.factors), len(now.factors), 1), MAX_REASONS), (decider_of(old), decider_of(new))
    before, after = Witnesses(old, new), Witnesses(new, old)
    if (prover := Prover((old, new))).soon_rules_out(reasons_differ):
        return None

    def changed(row: Row) -> tuple[RuleAnswer, RuleAnswer] | None:
        if before.run(row).problem or after.run(row).problem:
            return None
        answers = [decide(row, count) for decide in deciders]
        for name in (column.name for column in reason_columns(steps, count)):
            first, second = (RuleAnswer(output=name, rule=None, label=each[name]) for each in answers)
            if first != second:
                return first, second
        return None

    solved = (before.run(row) for row in prover.rows(reasons_differ, before.usual))
    tried = (each.row for each in chain([before.run(before.usual)], solved, before.each_varied()))
    if (row := next(filter(changed, tried), None)) is not None:
        row = before.plainest(row, lambda each: bool(changed(each)))
        if sides := changed(row):
            example = Counterexample(row=plain_row(row), text=before.described(row), old=sides[0], new=sides[1])
            return {"verdict": "different", "example": example}
    if prover.rules_out(reasons_differ):
        return None
    reason = "It is not proved that the score's reasons cannot change, and no row that was tried shows a change."
    return {"verdict": "undecided", "reason": reason}


def _redefined(old: Policy, new: Policy) -> set[str]:
    """The names that a row may have another value for."""
    names = {each.name for each in new.used_inputs if each not in old.used_inputs}
    for step in new.steps:
        if step not in old.steps or not names.isdisjoint(names_read(step)):
            names |= {each.name for each in columns_written(step)}
    return names


def _same_reasons(old: Factor, new: Factor, redefined: set[str]) -> bool:
    """On rows to which they give the same points."""
    was, now = (dict(zip(each.points, each.shortfalls, strict=True)) for each in (old, new))
    shared = was.keys() & now.keys()
    if any(was[points] != now[points] for points in shared):
        return False
    if (before := old.reason_by_points) and (after := new.reason_by_points):
        return all(before[points] == after[points] for points in shared)
    tests = [[line.precondition for line in each.branches] for each in (old, new)]
    return tests[0] == tests[1] and old.reasons == new.reasons and redefined.isdisjoint(columns_tested(new.branches))


def _are_alike(old: Score, new: Score, is_whole: bool, redefined: set[str]) -> bool:
    """That proof pairs the factors by title if the points are whole, and else by place."""
    was, now = ({each.name: each for each in score.factors if any(each.shortfalls)} for score in (old, new))
    if old.name != new.name or was.keys() != now.keys():
        return False
    if not all(_same_reasons(each, now[title], redefined) for title, each in was.items()):
        return False
    places = {title: at for at, title in enumerate(now)}
    swapped = ((was[a], was[b]) for a, b in combinations(was, 2) if places[a] > places[b])
    # Of two factors that fall equally short, the earlier is named first.
    return all(is_whole and set(a.shortfalls) & set(b.shortfalls) <= {0} for a, b in swapped)
