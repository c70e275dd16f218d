"""Labels a ranking's rows by their probability times their value. No probability changes."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.analysis.solver import Solver
from rulec.analysis.space import BoxedList, SolverList, Space, Undecided, solver_columns
from rulec.data.dataset import Dataset
from rulec.data.estimators import unused_name
from rulec.data.table import Column, Table
from rulec.engine.interpreter import run_policy
from rulec.ir.conditions import Bound, Condition, Interval, Presence, Term
from rulec.ir.formulas import Constant, Formula, Operation, Reference
from rulec.ir.policy import Policy
from rulec.ir.rules import Branch
from rulec.ir.schema import Input, Label
from rulec.ir.steps import Let
from rulec.learning import config
from rulec.learning.plain_types import declaring_value, reference_to
from rulec.learning.rules.alerts import cut_at_share
from rulec.learning.rules.unknowns import is_guard
from rulec.metrics.losses import cost_matrix


class _Stakes(NamedTuple):
    table: Table
    # Each row's share of the weight, and what it has at stake.
    shares: NDArray[np.float64]
    amounts: NDArray[np.float64]
    # What a blank counts as. It is the mean, so that leaving the value out does not help.
    usual: float

    @classmethod
    def of(cls, dataset: Dataset) -> "_Stakes":
        """The learner may have been denied the column."""
        assert dataset.value is not None and dataset.values is not None
        weights, known = dataset.row_weights(), ~np.isnan(dataset.values)
        mean = float(weights @ dataset.stakes / (weights @ known or 1))
        usual = float(f"{mean:.3g}")
        table = replace(
            dataset.table, columns={dataset.value: Column("number", dataset.values), **dataset.table.columns}
        )
        return cls(table, weights / weights.sum(), np.where(known, dataset.stakes, usual), usual)


def ladder_by_value(ladder: Policy, dataset: Dataset, alert_rate: float | None) -> Policy:
    """Each rule is flagged from the value at which its rows' expected loss reaches the cut-off, by a copy above it.

    With no rate, the costs give the cut-off or, failing those, as many rows are flagged as before.
    """
    policy, rows = replace(ladder, header=declaring_value(ladder.header, dataset)), _Stakes.of(dataset)
    name, bad, good = policy.header.value, *(dataset.classes[at] for at in _classes(dataset))
    assert name is not None
    fired = run_policy(policy, rows.table).fired[policy.labelled_list.name]
    branches = [labelled(each, bad) if is_guard(each) and not each.keep else each for each in policy.branches]
    is_fixed = np.array([each.keep or is_guard(each) for each in branches])
    risks = np.array([policy.risk(each.outcome) for each in branches], np.float64)
    flags = np.array([each.facts.label == bad for each in branches])
    if alert_rate is None and dataset.costs:
        miss, alarm = _prices(dataset)
        with np.errstate(divide="ignore", invalid="ignore"):
            starts, budget = alarm * (1 - risks) / (miss * risks), 0.0
    else:
        budget = alert_rate or float(rows.shares @ flags[fired])
        unspent = budget - rows.shares @ (flags & is_fixed)[fired]
        starts = _starts(risks, fired, rows._replace(shares=rows.shares * ~is_fixed[fired]), unspent)
    parts, blanks_left = list[tuple[Branch | None, Branch]](), True
    for at, branch in enumerate(branches):
        if is_fixed[at]:
            parts.append((None, branch))
            blanks_left &= (Presence(column=name, missing=True),) not in branch.precondition
        elif not starts[at] <= rows.amounts.max():
            parts.append((None, labelled(branch, good)))
        else:
            low = _rounded(float(starts[at]), rows.amounts[fired == at], rows.shares[fired == at], budget)
            if _height(low) % 1 and rows.table.columns[name].is_whole:
                low = Bound(value=_height(low) // 1, inclusive=False)
            test = Interval(column=name, low=low, or_missing=blanks_left and bool(_reach(np.array(rows.usual), low)))
            terms = tuple(each for term in branch.precondition or ((),) for each in _narrowed(term, test))
            large = replace(labelled(branch, bad), name=copy_name(branch, policy.names), precondition=terms)
            parts.append((large if terms else None, labelled(branch, good)))
    return policy.with_branches(_reachable(parts, policy))


def _starts(risks: NDArray[np.float64], fired: NDArray[np.intp], rows: _Stakes, budget: float) -> NDArray[np.float64]:
    """The value from which each rule is flagged. The lowest rules would catch too little to be worth their copies."""
    losses = risks[fired] * rows.amounts
    flagged = losses >= cut_at_share(losses, rows.shares, budget)
    from_here = np.cumsum(np.bincount(fired, rows.shares * losses * flagged, len(risks))[::-1])[::-1]
    is_worth = from_here >= config.Alerts.tail * from_here[0]
    with np.errstate(divide="ignore"):
        return np.where(is_worth, cut_at_share(losses, rows.shares * is_worth[fired], budget) / risks, np.inf)


def copy_name(branch: Branch, taken: Sequence[str]) -> str:
    return unused_name(f"{branch.name if branch.precondition else 'any'}_large", taken)


def value_copies(policy: Policy) -> list[int]:
    """The places of the rules that flag the next one's rows of high value, and have its rate."""
    if (name := policy.header.value) is None:
        return []

    def other_tests(branch: Branch) -> set[frozenset[Condition]]:
        return {frozenset(each for each in term if each.column != name) for term in branch.precondition or ((),)}

    return [
        at
        for at, (rule, below) in enumerate(pairwise(policy.branches))
        if rule.facts.label == policy.ranks != below.facts.label
        and rule.facts.probability == below.facts.probability
        and all(any(each.column == name for each in term) for term in rule.precondition)
        and other_tests(rule) <= other_tests(below)
        and not is_guard(rule)
    ]


def loose_copies(policy: Policy) -> list[int]:
    """Those that may be written anew: neither they nor their rules are `keep` rules."""
    return [at for at in value_copies(policy) if not any(each.keep for each in policy.branches[at : at + 2])]


def without_copies(policy: Policy) -> Policy:
    copies = loose_copies(policy)
    return policy.with_branches(each for at, each in enumerate(policy.branches) if at not in copies)


def card_by_value(
    card: Policy,
    dataset: Dataset,
    scores: NDArray[np.float64],
    left: NDArray[np.bool_],
    share: float | None,
) -> tuple[Policy, Interval]:
    """The card with the arithmetic from its score to money, and the test that flags this share among the rows `left`.

    With no share, the test flags where the costs say that an alert pays.
    """
    score, value, rows = card.scorecard, card.header.value, _Stakes.of(dataset)
    assert score and score.odds and value is not None
    odds, one = score.odds, Constant(1.0)
    above = Operation("-", (Reference(score.name), Constant(odds.at)))
    doubling = Operation("^", (Constant(2.0), Operation("/", (above, Constant(odds.doubled_by)))))
    against = Operation("*", (Constant(odds.ratio), doubling))
    card, risk = _with_let(card, "risk", Operation("/", (one, Operation("+", (one, against)))), dataset)
    amount = Operation("??", (reference_to(value, card.header.paths), Constant(rows.usual)))
    card, loss = _with_let(card, "expected_loss", Operation("*", (risk, amount)), dataset)
    if share is None:
        miss, alarm = _prices(dataset)
        saved = loss if miss == 1 else Operation("*", (Constant(miss), loss))
        spent = Operation("*", (Constant(alarm), Operation("-", (one, risk))))
        card, profit = _with_let(card, "expected_profit", Operation("-", (saved, spent)), dataset)
        return card, Interval(column=profit.name, low=Bound(value=0.0, inclusive=False))
    levels, places = np.unique(scores, return_inverse=True)
    risks = np.array([1 - odds.probability(odds.of, each) for each in levels.tolist()])
    losses, shares = risks[places] * rows.amounts, rows.shares * left
    low = _rounded(cut_at_share(losses, shares, share), losses, shares, max(share, 0))
    return card, Interval(column=loss.name, low=low)


def _with_let(card: Policy, name: str, formula: Formula, dataset: Dataset) -> tuple[Policy, Reference]:
    """Just above the main list, unless a kept file computes it there already."""
    parts = list(card.parts)
    at = next((at for at, part in enumerate(parts) if part is card.main_list), len(parts))
    for part in parts[:at]:
        if isinstance(part, Let) and part.formula == formula:
            return card, Reference(part.name)
    name = unused_name(name, [dataset.target, *dataset.table.columns, *card.columns, *(each.name for each in parts)])
    parts.insert(at, Let(name=name, column=Input(name=name, type="number"), formula=formula))
    return replace(card, parts=tuple(parts)), Reference(name)


def _classes(dataset: Dataset) -> tuple[int, int]:
    return dataset.positive_class, 1 - dataset.positive_class


def _prices(dataset: Dataset) -> tuple[float, float]:
    """Of each unit of value that is missed, and of a false alarm."""
    costs, (bad, good) = cost_matrix(dataset.costs, dataset.classes), _classes(dataset)
    return float(costs[bad, good]), float(costs[good, bad])


def labelled(branch: Branch, label: Label) -> Branch:
    return Branch.giving(branch.facts.model_copy(update={"label": label}), branch.name, branch.precondition)


def _rounded(cut: float, amounts: NDArray[np.float64], shares: NDArray[np.float64], budget: float) -> Bound:
    """To two digits, or to as many more as keep about the same rows above it. Amounts are often round themselves."""
    for digits in range(2, 18):
        near = float(f"{cut:.{digits}g}")
        low = Bound(value=near, inclusive=near >= cut > 0)
        if shares @ (_reach(amounts, low) != (amounts >= cut)) <= config.Alerts.rounding * budget:
            break
    return low


def _reach(amounts: NDArray[np.float64], low: Bound) -> NDArray[np.bool_]:
    return amounts >= _height(low) if low.inclusive else amounts > _height(low)


def _narrowed(term: Term, test: Interval) -> Iterator[Term]:
    """The term and the test, with one range on the column. Nothing if no row can pass both."""
    own = next((each for each in term if isinstance(each, Interval) and each.column == test.column), None)
    if own is None:
        yield (*term, test)
        return
    assert test.low is not None
    low = max(own.low or test.low, test.low, key=lambda each: (_height(each), not each.inclusive))
    blanks = own.or_missing and test.or_missing
    if own.high is None or _height(low) < _height(own.high):
        both = own.model_copy(update={"low": low, "or_missing": blanks})
        yield tuple(both if each is own else each for each in term)
    elif blanks or (own.high.inclusive and low.inclusive and _height(low) == _height(own.high)):
        yield (*term, test)


def _height(bound: Bound) -> float:
    return bound.value if isinstance(bound.value, float) else math.nan


def _reachable(parts: Sequence[tuple[Branch | None, Branch]], policy: Policy) -> Iterator[Branch]:
    """The rules above, or a rule's own tests, may leave nothing to its copy or to itself."""
    branches = [each for pair in parts for each in pair if each]
    model = SolverList.of(branches, solver_columns(policy.header, policy.columns))
    live = {each.name for each in branches}
    with suppress(Undecided):
        arms = BoxedList(space := Space([model]), model).arms
        solver, boxes = Solver(space), [each.box for each in arms]
        live = {model.names[arm.rule] for at, arm in enumerate(arms) if solver.outside(arm.box, boxes[:at])}
    for large, rest in parts:
        if large is None or large.name not in live:
            yield rest
        else:
            yield from (large, rest) if rest.name in live else (labelled(rest, large.facts.label),)
