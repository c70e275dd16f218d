"""Checks a hit policy: that no row meets two rules where DMN would then answer otherwise than the list does."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time
from functools import reduce
from itertools import permutations, product
from operator import or_
from typing import Any

from rulec.analysis.constraints import Constraints
from rulec.analysis.diagnostics import format_row
from rulec.analysis.solver import Solver
from rulec.analysis.space import Arm, Row, SolverList, Undecided
from rulec.analysis.witnesses import Witnesses
from rulec.dsl.printer import format_results
from rulec.ir.conditions import Bound, Condition, Interval, Membership, Term
from rulec.ir.formulas import Constant, Formula, Operation, Reference, is_relation, type_of_formula
from rulec.ir.policy import Policy
from rulec.ir.rules import Branch
from rulec.ir.schema import Input, as_number, as_value
from rulec.ir.steps import Collect, Let, Listing
from rulec.tables.layout import CellError
from rulec.tables.sheets import Cell

_ADVICE = {
    "U": "The hit policy U lets only one rule hold. Change one of them, or write F to let the first win.",
    "A": "The hit policy A needs them to agree. Change one of them, or write F to let the first win.",
    "C": "The hit policy C would list it twice. For that, write R. To list it once, write `collect` above the table.",
    "C#": "DMN's engines differ on counting it twice. For that, write `collect count` above the table in place of C#.",
}
# The signs of one side less the other under which each comparison holds.
_SIGNS = {"<": {-1}, "<=": {-1, 0}, "=": {0}, "!=": {-1, 1}, ">=": {0, 1}, ">": {1}}
_RUN = 64
_MOST_SEARCHES, _MOST_DAYS = 200, 400
# A relation between two values, and whether it is to hold.
_Relation = tuple[Operation, bool]


def check_hit_policy(model: Policy, listing: Listing, policy: Cell, places: Sequence[str]) -> list[str]:
    """`places` are the rules' addresses. Gives a notice if it is neither proved nor shown to be broken."""
    keeps_repeats = policy.text == "C" and isinstance(listing, Collect) and listing.kind == "all"
    if policy.text not in _ADVICE or keeps_repeats:
        return []
    notices = []
    try:
        search = OverlapSearch(model, listing)
        for earlier, later in search.pairs(policy.text):
            if (row := search.row_in(earlier, later)) is not None:
                first, second = (format_results(listing.branches[each.rule]) for each in (earlier, later))
                raise CellError(
                    places[later.rule],
                    f"This rule gives {second}, and the one at {places[earlier.rule]} gives {first}, on this row: "
                    f"{format_row(row)}. {_ADVICE[policy.text]}",
                )
            notices.append(
                f"{places[later.rule]}: No row was found that meets both this rule and the one at "
                f"{places[earlier.rule]}, but their expressions are beyond a proof that there is none."
            )
            if len(notices) > _MOST_SEARCHES:
                raise Undecided
    except Undecided:
        message = (
            f"This table is too intricate to check the hit policy {policy.text}. Write F to let the first rule win."
        )
        raise CellError(policy.address, message) from None
    return notices[:1]


class OverlapSearch:
    def __init__(self, model: Policy, listing: Listing) -> None:
        self._rules = [_without_days(each, model.inline_formulas) for each in listing.branches if each.precondition]
        self._relations = {
            name: each
            for name, each in model.inline_formulas.items()
            if isinstance(each, Operation) and is_relation(each.operator)
        }
        # With a name for each right side, a row that was run tells its value.
        self._sides = {each.operands[1]: f"\0{name}" for name, each in self._relations.items()}
        lets = (
            Let(name=name, column=Input(name=name, type=type_of_formula(side, model.columns)), formula=side)
            for side, name in self._sides.items()
        )
        self._model = model = replace(model, parts=(*model.parts, *lets))
        self._constraints = Constraints(model, model.requirements, Witnesses(model))
        self._boxed, self._excluded = self._constraints.boxed(SolverList.of(self._rules, self._constraints.columns))
        self._solver = Solver(self._boxed.space)

    def pairs(self, policy: str) -> Iterator[tuple[Arm, Arm]]:
        """Alternatives of two rules that may both hold, and must not."""
        arms, space, solver = self._boxed.arms[:-1], self._boxed.space, self._solver
        # Most runs of rules can be passed over at once.
        runs = {at: reduce(or_, (each.box for each in arms[at : at + _RUN])) for at in range(0, len(arms), _RUN)}
        for at, later in enumerate(arms):
            solver.next_question()
            for start in (each for each in range(0, at, _RUN) if space.is_satisfiable(runs[each] & later.box)):
                solver.spend(_RUN)
                for earlier in arms[start : min(start + _RUN, at)]:
                    if (
                        earlier.rule != later.rule
                        and space.is_satisfiable(earlier.box & later.box)
                        and (policy == "U" or self._agree(earlier, later) == (policy != "A"))
                        and solver.outside(earlier.box & later.box, self._excluded)
                        and not (self._relations and self._exclude(earlier, later))
                    ):
                        yield earlier, later

    def row_in(self, earlier: Arm, later: Arm) -> Row | None:
        space, box, constraints = self._boxed.space, earlier.box & later.box, self._constraints
        found = self._solver.outside(box, self._excluded)
        assert found
        row = constraints.only_inputs(space.row(found, whole=True))
        for lead in self._leads(row, self._related(earlier, later)) if self._relations else ():
            witness = constraints.witnesses.run(lead)
            if not witness.problem and not space.point_of(witness.values) & ~box:
                return witness.row
        return constraints.example_row(space, found, box, self._excluded)

    def _agree(self, earlier: Arm, later: Arm) -> bool:
        return self._rules[earlier.rule].results == self._rules[later.rule].results

    def _exclude(self, *arms: Arm) -> bool:
        """What the solver cannot see, since it takes each relation for a column of its own."""
        relations = self._related(*arms)
        listings = (
            each for arm in arms for each in self._term(arm) if isinstance(each, Membership) and not each.negated
        )
        return _contradict(relations) or any(
            not any(_finds(search, str(value)) == holds for value in listed.values)
            for listed in listings
            for search, holds in relations
            if _is_search(search) and search.operands[0] == Reference(listed.column)
        )

    def _related(self, *arms: Arm) -> list[_Relation]:
        return [
            (self._relations[each.column], (True in each.values) != each.negated)
            for arm in arms
            for each in self._term(arm)
            if each.column in self._relations and isinstance(each, Membership)
        ]

    def _term(self, arm: Arm) -> Term:
        return next(term for term in self._rules[arm.rule].precondition if self._boxed.boxes((term,)) == [arm.box])

    def _leads(self, row: Row, relations: Sequence[_Relation]) -> Iterator[Row]:
        """Rows in which each input is on or beside what it is compared with, which chance would seldom find."""
        witnesses, inputs = self._constraints.witnesses, {each.name: each for each in self._model.used_inputs}
        for step, _ in product((0, 1, -1), range(3)):
            lead: dict[str, Any] = {name: row[name] if name in row else witnesses.value(name) for name in inputs}
            values, texts = witnesses.run(lead).values, dict[str, str]()
            for relation in (each for each, holds in relations if holds or each.operator in _SIGNS):
                left, value = relation.operands[0], values[self._sides[relation.operands[1]]]
                if not isinstance(left, Reference) or left.name not in inputs or value is None:
                    continue
                if relation.operator not in _SIGNS:
                    known = texts.get(left.name, "")
                    value = texts[left.name] = value + known if relation.operator == "starts with" else known + value
                elif inputs[left.name].is_ordered:
                    with suppress(OverflowError, ValueError):
                        number = value if isinstance(value, int | float) else as_number(value)
                        value = as_value(number + step, inputs[left.name].type)
                lead[left.name] = value
            yield lead


def _without_days(rule: Branch, inline: Mapping[str, Formula]) -> Branch:
    """With a range of a timestamp for each day that it is to be on, so that the solver sees one column."""

    def options(test: Condition) -> list[Condition]:
        match inline.get(test.column), test:
            case Operation("day", (Reference(name),)), Membership(negated=False, or_missing=False):
                days = (each for each in test.values if isinstance(each, date))
                ends = ([datetime.combine(day, edge) for edge in (time(), time(23, 59, 59))] for day in days)
                bounds = ([Bound(value=each, inclusive=True) for each in pair] for pair in ends)
                return [Interval(column=name, low=low, high=high) for low, high in bounds]
        return [test]

    def terms(term: Term) -> Iterator[Term]:
        choices = list(map(options, term))
        return product(*choices) if math.prod(map(len, choices)) <= _MOST_DAYS else iter([term])

    return replace(rule, precondition=tuple(each for term in rule.precondition for each in terms(term)))


def _is_search(relation: Operation) -> bool:
    """For a literal."""
    return relation.operator not in _SIGNS and isinstance(relation.operands[1], Constant)


def _sought(search: Operation) -> str:
    literal = search.operands[1]
    assert isinstance(literal, Constant)
    return str(literal.value)


def _finds(search: Operation, text: str) -> bool:
    if search.operator == "contains":
        return _sought(search) in text
    return (text.startswith if search.operator == "starts with" else text.endswith)(_sought(search))


def _contradict(relations: Sequence[_Relation]) -> bool:
    signs: dict[tuple[Formula, ...], set[int]] = {}
    for relation, holds in relations:
        if own := _SIGNS.get(relation.operator):
            signs.setdefault(relation.operands, {-1, 0, 1}).intersection_update(own if holds else {-1, 0, 1} - own)
    searches = [(each, holds) for each, holds in relations if _is_search(each)]
    for (one, is_found), (other, holds) in permutations(searches, 2):
        if is_found and (one.operator, one.operands[0]) == (other.operator, other.operands[0]):
            is_implied = _finds(other, _sought(one))
            is_ruled_out = one.operator != "contains" and not (is_implied or _finds(one, _sought(other)))
            if is_ruled_out if holds else is_implied:
                return True
    return not all(signs.values())
