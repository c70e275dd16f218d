"""Faults that follow from the rules alone, whatever the data."""

from collections.abc import Iterator
from contextlib import suppress

from rulec.analysis.box_index import BoxSet, between, first, members
from rulec.analysis.constraints import Constraints
from rulec.analysis.contest import Contest
from rulec.analysis.diagnostics import Code, Diagnostic, format_row, named, shown_name
from rulec.analysis.solver import Solver
from rulec.analysis.space import BoxedList, SolverList, Undecided, hidden_values
from rulec.dsl.dnf import to_dnf
from rulec.dsl.formatting import format_column, format_label
from rulec.errors import counted
from rulec.ir.conditions import Presence
from rulec.ir.rules import Branch
from rulec.ir.syntax import And, Expression, Group, Leaf, Not, Or, Span, leaves

# What multiplying out one condition costs, in steps of the search.
_STEPS_A_CONDITION = 10


def logical_faults(name: str, model: SolverList, budget: int, constraints: Constraints, noun: str) -> list[Diagnostic]:
    """`name` is the list's, and `noun` is what messages call a label."""
    faults: list[Diagnostic] = []
    undecided: list[str] = []
    try:
        boxed, excluded = constraints.boxed(model)
    except Undecided:
        undecided = [rule.name for rule in model.rules]
    else:
        contest = Contest(boxed, excluded, solver := Solver(boxed.space, budget))
        checkers = [_RuleChecker(contest, at, constraints) for at in range(len(model.rules))]
        # Errors come before warnings, so that hard rules at the top hide no fault below.
        errors: dict[int, Diagnostic | None] = {}
        for at, checker in enumerate(checkers):
            solver.next_question()
            with suppress(Undecided):
                errors[at] = checker.error(name)
        for at, checker in enumerate(checkers):
            solver.next_question()
            try:
                if at not in errors:
                    raise Undecided
                faults.extend([error] if (error := errors[at]) else checker.warnings(noun))
            except Undecided:
                undecided.append(checker.rule.name)
    if undecided:
        message = f"The search ran out of its budget on {counted(len(undecided), 'rule')}: {named(undecided)}."
        hint = "They may have faults that are not shown. Check them against a table: rulec check RULES DATA."
        faults.append(Diagnostic("undecided", model.span(undecided[0]), message, hint, tuple(undecided)))
    return faults


class _RuleChecker:
    """The questions about one rule."""

    def __init__(self, contest: Contest, at: int, constraints: Constraints) -> None:
        self._contest, self._at, self._constraints = contest, at, constraints
        self.boxed, self.solver, self.model = contest.boxed, contest.solver, contest.boxed.model
        self.rule = self.model.rules[at]
        self.name, self.label, self.risk = shown_name(self.rule.name), self.model.labels[at], self.model.risks[at]
        self._places = slice(*contest.starts[at : at + 2])
        self.own = contest.boxes[self._places]

    def error(self, listing: str) -> Diagnostic | None:
        """Why the rule can never fire, if so."""
        if not self.own:
            return self._contradiction()
        if (shadow := self._shadow()) or self._contest.covered(self.own, self._contest.above(self._at)):
            return self._unreachable(shadow)
        if not self._constraints.is_exact(self.boxed.space) and self._constraints.is_dead(listing, self.rule.name):
            message = f"Rule {self.name} can never fire: the way its values are computed leaves it no row."
            return self._fault("unreachable", message, "Check its test against the rules and requirements above it.")
        return None

    def warnings(self, noun: str) -> Iterator[Diagnostic]:
        """Of a rule that can fire."""
        self.solver.spend(1)
        for part in _redundant_parts(self.rule, self.boxed, self.solver):
            what = "condition" if isinstance(part, Leaf) else "part"
            message = f"Rule {self.name} holds on the same rows without this {what}."
            yield self._fault("redundant-condition", message, "Remove it, or correct it.", span=span_of(part))
        if self.rule.keep:
            yield from self._outvoted()
            yield from self._missing_value_gaps()
        elif not self._contest.won(self.own, *self._others_and_rivals(self.risk)):
            answer = noun if self.risk is None else f"{noun} and probability"
            message = f"Without rule {self.name}, every row would get the same {answer}."
            hint = f"What follows it already gives its rows {self.label}. Remove it, or check its {noun}."
            yield self._fault("no-effect", message, hint)

    def _shadow(self) -> list[int]:
        """Where each alternative lies inside a single earlier one, the rules of those. This takes no budget."""
        contest = self._contest
        earlier = contest.above(self._at) ^ contest.excluded
        groups = [contest.index.containing(limits) & earlier for limits in contest.index.limits[self._places]]
        return sorted({contest.rules[first(group)] for group in groups}) if all(groups) else []

    def _others_and_rivals(self, risk: float | None) -> tuple[BoxSet, BoxSet]:
        """Of the arms that are not the rule's own. Rivals come later, and give another answer."""
        contest = self._contest
        rivals = contest.index.all & ~contest.above(self._at + 1) & ~contest.giving(self.label, risk)
        return contest.index.all ^ rivals ^ contest.arms_of(self._at), rivals

    def _fault(self, code: Code, message: str, hint: str, *others: str, span: Span | None = None) -> Diagnostic:
        name = self.rule.name
        return Diagnostic(code, span or self.model.span(name), message, hint, (name, *others))

    def _column(self, name: str) -> str:
        return format_column(name, self._constraints.policy.spellings)

    def _tests(self) -> list[Leaf]:
        return leaves(self.model.written.expressions[self.rule.name])

    def _contradiction(self) -> Diagnostic:
        term = self.rule.precondition[0]
        column = next(
            each.column
            for each in term
            if not self.boxed.boxes((tuple(other for other in term if other.column == each.column),))
        )
        tests = [leaf for leaf in self._tests() if leaf.condition.column == column]
        markers = hidden_values(self.model.columns[column])
        listed = (value for leaf in tests for value in leaf.condition.listed)
        hint = "Correct a value, or use `or` where `and` is not meant."
        if (marker := next((value for value in listed if value in markers), None)) is not None:
            hint = f"{format_label(marker)} is read as missing. Write: {self._column(column)} is missing"
        message = f"Rule {self.name} can never hold: no value of {self._column(column)} passes its tests."
        return self._fault("contradiction", message, hint, span=tests[-1].span)

    def _unreachable(self, shadow: list[int]) -> Diagnostic:
        excluded = self._contest.excluded
        try:
            is_excluded = bool(excluded) and self._contest.covered(self.own, excluded)
        except Undecided:
            if not shadow:
                raise
            is_excluded = False
        if is_excluded:
            message = f"Rule {self.name} can never fire: the requirements, or the values computed above, rule it out."
            return self._fault("unreachable", message, "Correct its test, or remove it.")
        culprits = [self.model.names[at] for at in self._covering_rules(shadow)]
        verb = "decides" if len(culprits) == 1 else "together decide"
        message = f"Rule {self.name} can never fire: {named(culprits)} {verb} all of its rows first."
        return self._fault("unreachable", message, f"Move it above {shown_name(culprits[0])}, or remove it.", *culprits)

    def _covering_rules(self, shadow: list[int]) -> list[int]:
        """One earlier rule that covers this one, else several of which none can be spared."""
        if len(shadow) == 1:
            return shadow
        contest = self._contest
        given, spare = contest.excluded, contest.near(*self.own) & (contest.above(self._at) ^ contest.excluded)
        needed: list[int] = []
        # The fault is proved. With the budget gone, it merely names more rules than it needs to.
        with suppress(Undecided):
            if (alone := self._sole_cover(spare)) is not None:
                return [alone]
            while spare and (at := self._last_needed(given, spare)) is not None:
                needed.append(at)
                given, spare = given | contest.arms_of(at), spare & contest.above(at)
            return needed[::-1]
        return shadow or sorted({*needed, *(contest.rules[at] for at in members(spare))})

    def _sole_cover(self, near: BoxSet) -> int | None:
        contest = self._contest
        candidates = contest.rules_in(near)
        while candidates:
            at = contest.rules[first(candidates)]
            if not (holding := contest.won(self.own, contest.excluded | contest.arms_of(at), contest.default)):
                return at
            # The row that this rule leaves is one that a cover must hold.
            candidates &= contest.rules_in(holding)
        return None

    def _last_needed(self, given: BoxSet, spare: BoxSet) -> int | None:
        contest = self._contest
        last = contest.rules[spare.bit_length() - 1]
        # Where a rule follows many that share its rows out, each is needed, and its own rows show that at once.
        arms = contest.boxes[contest.starts[last] : contest.starts[last + 1]]
        shared = [arm & box for arm in arms for box in self.solver.overlapping(arm, self.own)]
        if not contest.covered(shared, given | spare & contest.above(last)):
            return last
        return contest.last_needed(self.own, given, spare)

    def _outvoted(self) -> Iterator[Diagnostic]:
        """One `keep` rule above another is the author's own order of precedence."""
        contest = self._contest
        earlier = contest.above(self._at)
        rivals = earlier & ~(contest.excluded | contest.kept | contest.giving(self.label))
        if not rivals or not contest.won(self.own, earlier ^ rivals, rivals):
            return
        for at in members(contest.near(*self.own) & rivals):
            arm = self.boxed.arms[at - contest.starts[0]]
            for box in self.solver.overlapping(arm.box, self.own):
                found = self.solver.outside(box & arm.box, above := contest.boxes_near(box & arm.box, between(0, at)))
                if (
                    found
                    and (example := self._constraints.example_row(self.boxed.space, found, box & arm.box, above))
                    is not None
                ):
                    other, row = self.model.names[arm.rule], format_row(example, self._constraints.policy.spellings)
                    message = (
                        f"Rule {shown_name(other)} comes first, and gives {arm.label} to rows that "
                        f"the keep rule {self.name} holds on, such as: {row}."
                    )
                    hint = f"Move {self.name} to the top, or mark {shown_name(other)} `keep` if it should win."
                    yield self._fault("keep-outvoted", message, hint, other)
                    return

    def _missing_value_gaps(self) -> Iterator[Diagnostic]:
        """Rows that pass all of an alternative but for one missing value, and so get another label further down."""
        spans = {leaf.condition.column: leaf.span for leaf in reversed(self._tests())}
        contest, (_, rivals) = self._contest, self._others_and_rivals(None)
        others = contest.index.all ^ rivals
        for term in self.rule.precondition:
            meant = {each.column for each in term if isinstance(each, Presence)}
            for column in dict.fromkeys(each.column for each in term if each.column not in meant):
                self.solver.spend(len(term))
                gap = (*(each for each in term if each.column != column), Presence(column=column, missing=True))
                for box in self.boxed.boxes((gap,)) if column in spans and self.boxed.boxes((term,)) else ():
                    found = contest.won([box], others, rivals) and contest.place_won(box, others, rivals)
                    if found and self._constraints.example_row(self.boxed.space, found, found, []) is not None:
                        decider = contest.rules[first(contest.holding(found))]
                        yield self._missing_value_gap(column, decider, spans.pop(column))

    def _missing_value_gap(self, column: str, decider: int, span: Span) -> Diagnostic:
        other, name = self.model.names[decider], self._column(column)
        message = (
            f"A row with no {name} slips past the keep rule {self.name}, and can get "
            f"{self.model.labels[decider]} from {shown_name(other)}."
        )
        hint = f"To catch it, write `(... or {name} is missing)`. To let it past, add `and {name} is not missing`."
        return self._fault("keep-missing", message, hint, other, span=span)


def span_of(expression: Expression) -> Span:
    tests = leaves(expression)
    return Span(tests[0].span.start, tests[-1].span.end)


def _redundant_parts(rule: Branch, boxed: BoxedList, solver: Solver) -> Iterator[Expression]:
    """Parts that can all go while the rule, taken alone, holds on the same rows."""
    whole = boxed.model.written.expressions[rule.name]
    boxes = boxed.boxes(rule.precondition)
    gone: set[int] = set()
    for part in _parts(whole, gone):
        # In a `keep` rule, this is how an author says that letting missing values past is meant.
        if rule.keep and isinstance(part, Leaf) and isinstance(part.condition, Presence) and not part.condition.missing:
            continue
        solver.spend(_STEPS_A_CONDITION * sum(map(len, rule.precondition)))
        shorter = boxed.boxes(to_dnf(_without(whole, gone | {id(part)}))[0])
        if solver.covered(shorter, boxes) and solver.covered(boxes, shorter):
            gone.add(id(part))
            yield part


def _parts(expression: Expression, gone: set[int]) -> Iterator[Expression]:
    """Operands that still have a sibling, each before its own parts. Later ones come first: a repeat is the later."""
    if isinstance(expression, Not | Group):
        yield from _parts(expression.operand, gone)
    elif isinstance(expression, And | Or):
        left = len(expression.operands)
        for operand in reversed(expression.operands):
            if left > 1:
                yield operand
            if id(operand) in gone:
                left -= 1
            else:
                yield from _parts(operand, gone)


def _without(expression: Expression, gone: set[int]) -> Expression:
    if isinstance(expression, Leaf):
        return expression
    if isinstance(expression, Not | Group):
        return type(expression)(_without(expression.operand, gone))
    return type(expression)(tuple(_without(each, gone) for each in expression.operands if id(each) not in gone))
