"""Everything that `rulec check` looks for."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rulec.analysis.box_index import members
from rulec.analysis.constraints import Constraints, constraints_of
from rulec.analysis.contest import Contest
from rulec.analysis.diagnostics import Code, Diagnostic, format_row, shown_name
from rulec.analysis.logic_checks import logical_faults
from rulec.analysis.monotone import monotone_faults
from rulec.analysis.solver import BUDGET, Solver
from rulec.analysis.space import Box, BoxedList, Row, SolverList, Undecided
from rulec.analysis.unknown_row import Run
from rulec.analysis.value_checks import long_numbers, long_results, unknown_labels, unknown_values
from rulec.analysis.witnesses import Witness
from rulec.dsl.errors import brief
from rulec.dsl.formatting import format_column
from rulec.ir.formulas import Operation
from rulec.ir.policy import Policy, ValueList
from rulec.ir.rules import OTHERWISE
from rulec.ir.steps import Collect, Factor, Let, formula_parts, names_read
from rulec.ir.syntax import HEAD, leaves

if TYPE_CHECKING:
    from rulec.data.source import Source

# What a rule of a `collect` gets, however many share the budget.
_LEAST_BUDGET = 10_000
_NOT_PROVED = "It depends on computed values, and no row that was tried shows it. Check it against a table."


def _coverage_faults(
    name: str, model: SolverList, constraints: Constraints, budget: int, *, gaps: bool, overlaps: bool
) -> Iterator[Diagnostic]:
    """`name` is the list's."""
    try:
        coverage = _Coverage(name, *constraints.boxed(model), constraints, budget)
        if gaps:
            yield from coverage.gaps()
        for at in range(len(model.rules) if overlaps else 0):
            yield from coverage.overlaps(at)
    except Undecided:
        message = f"The search for gaps and overlaps in {name} ran out of its budget."
        yield Diagnostic("undecided", model.span(OTHERWISE), message, "There may be more than are shown.")


class _Coverage:
    def __init__(self, name: str, boxed: BoxedList, excluded: list[Box], constraints: Constraints, budget: int) -> None:
        self._name, self._boxed, self._excluded, self._constraints = name, boxed, excluded, constraints
        self._model, self._solver = boxed.model, Solver(boxed.space, budget)
        self._contest = Contest(boxed, excluded, self._solver)

    def gaps(self) -> Iterator[Diagnostic]:
        self._solver.next_question()
        others = self._excluded + [arm.box for arm in self._boxed.arms[:-1]]
        # With no rule at all, `otherwise` is plainly meant.
        if self._model.rules and (found := self._solver.outside(self._boxed.space.everything, others)):
            row = self._constraints.example_row(self._boxed.space, found, self._boxed.space.everything, others)
            hint = "Add a rule for such rows, unless the default is meant for them."
            yield from self._fault("gap", f"rows reach the `otherwise` of {self._name}", row, hint, OTHERWISE)

    def overlaps(self, at: int) -> Iterator[Diagnostic]:
        """Each earlier rule that takes some of this rule's rows, and gives them another answer."""
        self._solver.next_question()
        contest, arms, names, seen = self._contest, self._boxed.arms, self._model.names, set[int]()
        skipped = len(self._excluded)
        for own in arms[contest.starts[at] - skipped : contest.starts[at + 1] - skipped]:
            for place in members((contest.near(own.box) & contest.above(at) & ~contest.giving(own.label)) >> skipped):
                if (rival := arms[place]).rule in seen:
                    continue
                others = contest.boxes_near(own.box & rival.box, contest.above(rival.rule))
                if found := self._solver.outside(own.box & rival.box, others):
                    seen.add(rival.rule)
                    first, second = shown_name(names[rival.rule]), shown_name(names[at])
                    claim = f"rows get {rival.label} from rule {first}, where rule {second} would give {own.label}"
                    hint = f"{first} wins by standing first. If that is not meant, narrow one of the two."
                    row = self._constraints.example_row(self._boxed.space, found, own.box & rival.box, others)
                    yield from self._fault("overlap", claim, row, hint, names[at], names[rival.rule])

    def _fault(self, code: Code, claim: str, row: Row | None, hint: str, *rules: str) -> Iterator[Diagnostic]:
        """It is about rows that meet the first of the `rules`, and that the last decides."""
        span, name, space = self._model.span(rules[0]), self._name, self._boxed.space
        boxes = [arm.box for arm in self._boxed.arms if self._model.names[arm.rule] == rules[0]]

        def tests(run: Run) -> list[str]:
            return [run.held[name][rules[0]], run.fired[name][rules[-1]]]

        def shows(witness: Witness) -> bool:
            return witness.rules[name] == rules[-1] and any(not space.point_of(witness.values) & ~box for box in boxes)

        # Boxes do not know that a computed value within its slack of a threshold is on it.
        if row is None or not (self._constraints.is_exact(space) or shows(self._constraints.witnesses.run(row))):
            row = self._constraints.solved(tests, shows)
        if row is not None:
            text = format_row(row, self._constraints.policy.spellings)
            yield Diagnostic(code, span, f"Some {claim}, such as: {text}.", hint, rules, row)
        elif not self._constraints.rules_out(tests):
            yield Diagnostic("undecided", span, f"It is not proved whether any {claim}.", _NOT_PROVED, rules)


def check_rules(
    model: Policy,
    text: str,
    source: "Source | None" = None,
    target: str | None = None,
    budget: int = BUDGET,
    *,
    gaps: bool = False,
    overlaps: bool = False,
) -> list[Diagnostic]:
    """The faults of a rule file, from top to bottom. `model` was parsed from `text`."""
    constraints, unmeetable = constraints_of(model, budget)
    faults = [*unknown_labels(model, text), *long_numbers(model), *long_results(model), *_unused_names(model)]
    faults += [*unmeetable, *_listing_faults(constraints, text, budget), *monotone_faults(constraints, budget)]
    faults += _coverage(constraints, budget, gaps, overlaps) if gaps or overlaps else ()
    if source is not None:
        from rulec.analysis.data_checks import data_faults

        dead = [fault.span for fault in faults if fault.severity == "error"]
        faults += data_faults(model, source, target, dead)
    return sorted(faults, key=lambda fault: fault.span.start)


def _coverage(constraints: Constraints, budget: int, gaps: bool, overlaps: bool) -> Iterator[Diagnostic]:
    for name, listing in constraints.policy.listings.items():
        if not isinstance(listing, Collect):
            model = SolverList.of(listing.branches, constraints.columns, listing.written)
            yield from _coverage_faults(name, model, constraints, budget, gaps=gaps, overlaps=overlaps)


def _listing_faults(constraints: Constraints, text: str, budget: int) -> Iterator[Diagnostic]:
    policy = constraints.policy
    for name, listing in policy.listings.items():
        # The rules of a `collect` do not shadow one another.
        groups = [(each,) for each in listing.rules] if isinstance(listing, Collect) else [listing.branches]
        noun = "points" if isinstance(listing, Factor) else "label"
        for branches in groups:
            model = SolverList.of(branches, constraints.columns, listing.written, policy.risk)
            yield from logical_faults(
                name, model, max(budget // len(groups), min(budget, _LEAST_BUDGET)), constraints, noun
            )
        yield from unknown_values(listing.written, policy.columns, text, policy.header.inputs)
    for requirement in policy.requirements:
        yield from unknown_values(requirement.written, policy.columns, text, policy.header.inputs)


def _unused_names(policy: Policy) -> Iterator[Diagnostic]:
    used = {name for step in policy.steps for name in names_read(step)}
    used |= {*(trend.column for trend in policy.header.monotone), policy.header.value or ""}
    expressions = (expression for written in policy.all_written for expression in written.expressions.values())
    used |= {leaf.list_name for expression in expressions for leaf in leaves(expression) if leaf.list_name}
    used |= {part.list_name for part in formula_parts(policy.steps) if isinstance(part, Operation) and part.list_name}
    unused = [("input", each.name, policy.written.spans.get(("input", each.name))) for each in policy.header.inputs]
    for part in policy.parts:
        if isinstance(part, ValueList) or (isinstance(part, Let) and not part.is_output):
            unused.append(("`let`" if isinstance(part, Let) else "list", part.name, part.written.spans[HEAD]))
    for kind, name, span in unused:
        if span and name not in used:
            hint = "Remove it, or look for a rule that names something else in its place."
            yield Diagnostic(
                "unused", span, f"The {kind} {brief(format_column(name, policy.spellings))} is never used.", hint
            )
