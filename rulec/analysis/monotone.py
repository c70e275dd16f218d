"""Proves a file's `monotone` lines, or finds two rows that break one."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, combinations, islice, pairwise
from typing import Any, NamedTuple

from rulec.analysis.constraints import Constraints, requirement_list, unmet
from rulec.analysis.diagnostics import Diagnostic, format_row, shown_name
from rulec.analysis.solver import BUDGET, Solver
from rulec.analysis.space import Arm, Box, BoxedList, Row, SolverList, Space, Undecided, solver_columns
from rulec.analysis.witnesses import Witness
from rulec.dsl.formatting import format_label
from rulec.ir.conditions import Presence
from rulec.ir.policy import Policy
from rulec.ir.rules import columns_tested
from rulec.ir.schema import Trend, Value, literal_type
from rulec.ir.steps import Listing, columns_written, names_read
from rulec.ir.syntax import Span

# Where the solver cannot see: the rows to start from, and the values of an input to try on each.
_STARTS, _VALUES = 200, 12


class _Crossing(NamedTuple):
    """The rows that pass from one rule of a list to another, or stay, as the column moves between two values."""

    before: int
    after: int
    box: Box
    others: list[Box]


def monotone_faults(constraints: Constraints, budget: int) -> Iterator[Diagnostic]:
    for trend in constraints.policy.header.monotone:
        if fault := _Proof(constraints, trend, budget).fault():
            yield fault


def line_orderings(policy: Policy, listing: Listing) -> set[tuple[int, int]]:
    """The places of two of a list's rules, of which the `monotone` lines say that the first may not be the riskier."""
    model, found = SolverList.of(listing.branches, solver_columns(policy.header, policy.columns)), set()
    for trend in policy.header.monotone:
        if trend.column in columns_tested(listing.branches):
            line = _Line([model], [], trend, BUDGET)
            found |= {each[:2] for pair in pairwise(line.values) for each in line.crossings(0, *pair)}
    return {(before, after) for before, after in found if before != after}


def computed_from(policy: Policy, column: str) -> set[str]:
    names = {column}
    for step in policy.steps:
        if names.intersection(names_read(step)):
            names |= {each.name for each in columns_written(step)}
    return names - {column}


class _Line:
    """Some lists, seen as one column moves the way in which risk may not fall."""

    def __init__(self, lists: Sequence[SolverList], required: Sequence[SolverList], trend: Trend, budget: int) -> None:
        self.space = Space([*lists, *required])
        self._lists, self._solver = [BoxedList(self.space, each) for each in lists], Solver(self.space, budget)
        self._unmet = unmet(self.space, required)
        column = lists[0].columns[trend.column]
        key = column.name, literal_type(column.type)
        self._axis, self._offset = self.space.axes[key], self.space.offsets[key]
        present = self._lists[0].boxes(((Presence(column=column.name, missing=False),),))
        values = column.values if column.type == "ordered" else self._axis.values
        self.values = [each for each in values if any(self._at(box, each) for box in present)][:: trend.sign]

    def _at(self, box: Box, value: Value) -> Box:
        """The box's rows with this value, whatever value they are then given. 0 if there are none."""
        return box | self._axis.full << self._offset if box >> self._offset & self._axis.bit(value) else 0

    def crossings(self, at: int, start: Value, end: Value) -> Iterator[_Crossing]:
        """None where the list cannot tell the two values apart."""
        self._solver.next_question()
        self._solver.spend(len(self._lists[at].arms))
        before, after = (self._arms(at, value) for value in (start, end))
        for first, one in enumerate(before if before != after else ()):
            self._solver.spend(len(after))
            for second, other in enumerate(after):
                if self.space.is_satisfiable(box := one.box & other.box):
                    others = [each.box for each in (*before[:first], *after[:second])]
                    if self._solver.outside(box, others):
                        yield _Crossing(one.rule, other.rule, box, others)

    def _arms(self, at: int, value: Value) -> list[Arm]:
        return [arm._replace(box=box) for arm in self._lists[at].arms if (box := self._at(arm.box, value))]

    def fall(self, risks: Sequence[Sequence[float]], start: Value, end: Value) -> Box | None:
        """Rows on which the sum of the lists' risks is lower at `end` than at `start`."""
        moves = [
            sorted((own[each.after] - own[each.before], each) for each in self.crossings(at, start, end))
            for at, own in enumerate(risks)
        ]
        moves = [each for each in moves if each]
        least = [*list(accumulate(each[0][0] for each in moves[::-1]))[::-1], 0.0]
        excluded = [part for box in self._unmet for value in (start, end) if (part := self._at(box, value))]
        pending = [(0, 0.0, self.space.everything, excluded)]
        while pending:
            depth, change, box, others = pending.pop()
            if change + least[depth] >= 0 or not self.space.is_satisfiable(box):
                continue
            if (found := self._solver.outside(box, others)) and depth == len(moves):
                return found
            for step, each in moves[depth][::-1] if found else ():
                pending.append((depth + 1, change + step, box & each.box, others + each.others))
        return None


class _Proof:
    def __init__(self, constraints: Constraints, trend: Trend, budget: int) -> None:
        self._constraints, self._policy, self._trend, self._budget = constraints, constraints.policy, trend, budget
        self._risks = _risks_of(constraints.policy)
        self._dependent = computed_from(constraints.policy, trend.column)
        self._tested = columns_tested(branch for listing, _ in self._risks for branch in listing.branches)

    def fault(self) -> Diagnostic | None:
        column, why = self._trend.column, "It depends on computed values, and no rows that were tried break it."
        try:
            suspects = self._suspects()
        except Undecided:
            suspects, why = [], "The search ran out of its budget."
        if suspects is None and not self._dependent & self._tested:
            return None
        span = self._policy.written.spans.get(("monotone", column), Span(0, 0))
        pairs = (pair for each in (suspects or (), self._varied()) for pair in each)
        if broken := next((pair for pair in pairs if self._breaks(*pair)), None):
            return self._shown(span, *broken)
        message = f"It is not proved that the probability is monotone in {shown_name(column)}."
        return Diagnostic("undecided", span, message, why)

    def _suspects(self) -> Iterable[tuple[Witness, Witness]] | None:
        """Rows near those on which the solver sees risk fall. None if it proves that there are none."""
        constraints, column = self._constraints, self._trend.column
        direct = [(listing, risks) for listing, risks in self._risks if column in columns_tested(listing.branches)]
        if not direct:
            return None
        fixed = [each for each in self._policy.requirements if not self._dependent.intersection(names_read(each))]
        line = _Line(
            [SolverList.of(listing.branches, constraints.columns) for listing, _ in direct],
            [requirement_list(each, constraints.columns) for each in fixed],
            self._trend,
            self._budget,
        )
        # A requirement may rule out the values between two others.
        has_holes = any(column in names_read(each) for each in fixed)
        for start, end in combinations(line.values, 2) if has_holes else pairwise(line.values):
            if found := line.fall([risks for _, risks in direct], start, end):
                pinned, whole = (constraints.only_inputs(line.space.row(found, whole=each)) for each in (False, True))
                run, rows = (
                    constraints.witnesses.run,
                    (each.row for each in constraints.witnesses.around(pinned, whole)),
                )
                return ((run({**row, column: start}), run({**row, column: end})) for row in rows)
        return None

    def _varied(self) -> Iterator[tuple[Witness, Witness]]:
        """Rows that differ in one input, which is the column or goes into it."""
        policy, witnesses, column = self._policy, self._constraints.witnesses, self._trend.column
        names = [each.name for each in policy.used_inputs if column in {each.name, *computed_from(policy, each.name)}]
        for start in islice(witnesses.varied, _STARTS):
            for name in names:
                tried = (witnesses.run({**start.row, name: witnesses.value(name)}) for _ in range(_VALUES))
                yield from pairwise(sorted((each for each in tried if self._counts(each)), key=self._place))

    def _counts(self, witness: Witness) -> bool:
        return witness.problem is None and witness.values.get(self._trend.column) is not None

    def _place(self, witness: Witness) -> Any:
        column, value = self._policy.columns[self._trend.column], witness.values[self._trend.column]
        return column.values.index(value) if column.type == "ordered" else value

    def _breaks(self, one: Witness, other: Witness) -> bool:
        if not (self._counts(one) and self._counts(other)) or self._place(one) == self._place(other):
            return False
        low, high = sorted((one, other), key=self._place)
        held = self._tested - self._dependent - {self._trend.column}
        is_alone = all(low.values[name] == high.values[name] for name in held)
        return is_alone and (self._probability(high) - self._probability(low)) * self._trend.sign < 0

    def _probability(self, witness: Witness) -> float:
        if (score := self._policy.scorecard) and score.odds:
            return score.odds.probability(self._policy.positive, witness.values[score.name])
        ((listing, risks),) = self._risks
        return risks[[branch.name for branch in listing.branches].index(witness.rules[listing.name])]

    def _shown(self, span: Span, *witnesses: Witness) -> Diagnostic:
        (low, high), column = sorted(witnesses, key=self._place), self._trend.column
        moved = [name for name in low.row if low.row[name] != high.row[name]]
        rest: Row = {name: value for name, value in low.row.items() if name not in moved and value is not None}
        paths = self._policy.spellings
        ends = (
            f"{self._probability(each):.4g} where "
            + format_row({name: each.values[name] for name in (column, *moved)}, paths)
            for each in (low, high)
        )
        others = f"Both rows have {format_row(rest, paths)}" if rest else ""
        if len(rest) + len(moved) < len(low.row):
            others = f"{others}, and no other input" if rest else "Both rows have no other input"
        positive, way = self._policy.positive, "falls" if self._trend.sign > 0 else "rises"
        assert positive is not None
        message = f"The probability of {format_label(positive)} {way} as {shown_name(column)} rises: it is "
        message += ", and ".join(ends) + "." + (f" {others}." if others else "")
        changed = [
            f"{name} goes from {low.rules[name]} to {high.rules[name]}"
            for name, listing in self._policy.listings.items()
            if any(listing is each for each, _ in self._risks) and low.rules[name] != high.rules[name]
        ]
        hint = f"{'; '.join(changed)}. Correct those rules, or remove this line."
        return Diagnostic("not-monotone", span, message, hint, row=low.row, other_row=high.row)


def _risks_of(policy: Policy) -> list[tuple[Listing, list[float]]]:
    """The lists that make the probability, with a number for each rule. The probability rises with their sum."""
    if (score := policy.scorecard) and score.odds:
        sign = 1 if (score.odds.of == policy.positive) == (score.odds.doubled_by > 0) else -1
        return [(factor, [sign * each for each in factor.points]) for factor in score.factors]
    decision = policy.main_list
    return [(decision, [policy.risk(branch.outcome) or 0.0 for branch in decision.branches])] if decision else []
