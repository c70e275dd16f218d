"""Any row at all, as Z3 sees it, and what each of some policies makes of it."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple, assert_never

from rulec.analysis.operators import Operators
from rulec.analysis.readings import UNREADABLE, all_readers, disputed_spellings, named_cells, own_readers
from rulec.analysis.script import FALSE, SORTS, TRUE, Script, Term, call, literal, negated
from rulec.analysis.space import Undecided
from rulec.data.cells import marker_values
from rulec.data.rows import cell_reader
from rulec.ir.conditions import Precondition
from rulec.ir.formulas import Formula
from rulec.ir.models import AnyModel
from rulec.ir.outputs import branch_probabilities
from rulec.ir.policy import Policy
from rulec.ir.rules import Branch
from rulec.ir.schema import ColumnType, Input, Label, Value, literal_type, missing_markers, unreadable
from rulec.ir.steps import Collect, Decision, Let, Requirement, Score, Step, Use, columns_written, listings_of
from rulec.lowering import lower_policy

_ENDS = {"date": (date.min, date.max), "timestamp": (datetime.min, datetime.max.replace(microsecond=0))}
# Whole numbers add up exactly while they stay below this.
_EXACT = 2.0**53


class _Reading(NamedTuple):
    term: Term
    is_unreadable: str


class Cell:
    """It holds a value of its type or, where `choice` is the place of one, one of the `odd` cells."""

    def __init__(self, script: Script, readers: Sequence[Input]) -> None:
        self._script, self._readers, name, kind = script, readers, readers[0].name, literal_type(readers[0].type)
        if any(literal_type(each.type) != kind for each in readers):
            raise Undecided
        self.term, self.choice = Term(kind, script.unknown(name, SORTS[kind])), script.unknown((name, "choice"), "Int")
        reads = [cell_reader(each, UNREADABLE) for each in readers]
        markers = () if kind == "text" else (text for each in readers for text in missing_markers(each.missing))
        words = (text for text in dict.fromkeys(markers) if any(read(text) is UNREADABLE for read in reads))
        self.odd: list[str | None] = [None, *words, *disputed_spellings(readers)]
        script.state(self.choice, f"(<= (- 1) {self.choice} {len(self.odd) - 1})")
        if ends := _ENDS.get(kind):
            script.state(self.term.value, call("<=", literal(ends[0]), self.term.value, literal(ends[1])))
        # A cell that nothing can read says nothing about the rules.
        script.state(self.choice, script.any(*(negated(self.read(each).is_unreadable) for each in readers)))

    def holding(self, cell: Any) -> str:
        if cell in self.odd:
            return f"(= {self.choice} {self.odd.index(cell)})"
        return f"(and (< {self.choice} 0) (= {self.term.value} {self._script.constant(cell).value}))"

    def read(self, reader: Input) -> _Reading:
        script, read, term = self._script, cell_reader(reader, UNREADABLE), self.term
        if reader.percent_as_points and term.type == "number" and not all(e.percent_as_points for e in self._readers):
            # The same cell, such as 12%, may be another number to this reader.
            term = term if script.on_paper else Term("number", script.unknown((reader.name, "points"), "Real"))
        term, is_unreadable = _typed(script, term, reader, named_cells(self._readers))
        for cell in self.odd:
            held, value = self.holding(cell), read(cell)
            if cell is not None and value == cell and not script.on_paper:
                # It stands for all the spellings of its group, and this reader leaves each as it is.
                term = script.first([(held, self.term)], term)
            else:
                term = script.first([(held, _term_of(script, value, term.type))], term)
            is_unreadable = script.either("Bool", held, TRUE if value is UNREADABLE else FALSE, is_unreadable)
        return _Reading(term, is_unreadable)


def _term_of(script: Script, value: Any, kind: ColumnType) -> Term:
    if value is None or value is UNREADABLE:
        return Term.missing(kind)
    return script.constant(float(value) if type(value) is int else value)


def _typed(script: Script, term: Term, reader: Input, named: Sequence[Value]) -> _Reading:
    """How it reads a value of its type. Text that is not `named` is taken to be no other spelling of anything."""
    read = cell_reader(reader, UNREADABLE)
    cells = named if term.type == "text" else marker_values(reader.type, reader.missing)
    others = {cell: value for cell in cells if (value := read(cell)) != cell}
    readable = [*reader.values, *(cell for cell, value in others.items() if value is not UNREADABLE)]
    refused = script.among(term, (cell for cell, value in others.items() if value is UNREADABLE))
    is_unreadable = script.all(term.known, negated(script.among(term, readable)) if reader.is_closed else refused)
    is_hidden = script.among(term, (cell for cell, value in others.items() if value is None))
    respelled = [(script.among(term, [c]), script.constant(v)) for c, v in others.items() if isinstance(v, str)]
    value = script.first(respelled, term).value
    return _Reading(Term(term.type, value, script.all(term.known, negated(is_hidden))), is_unreadable)


class UnknownRow:
    def __init__(self, policies: Sequence[Policy], *, on_paper: bool) -> None:
        self.script, readers = Script(on_paper=on_paper), dict[str, list[Input]]()
        for reader in (each for policy in policies for own in own_readers(policy) for each in all_readers(own)):
            readers.setdefault(reader.name, []).append(reader)
        self.cells = {name: Cell(self.script, own) for name, own in readers.items()}
        self.runs = [Run(self, policy, {}) for policy in policies]

    def inputs(self, model: AnyModel, given: Mapping[str, Term]) -> Iterator[tuple[str, _Reading]]:
        for reader in own_readers(model):
            name = reader.name
            yield name, self._given(given[name], reader) if name in given else self.cells[name].read(reader)

    def _given(self, term: Term, reader: Input) -> _Reading:
        script, named = self.script, named_cells([reader])
        plain = _typed(script, term, reader, named)
        if term.type != "text" or script.on_paper:
            return plain
        # Computed text may be any spelling of anything.
        sorts = enumerate(("String", "Bool", "Bool"))
        value, known, is_unreadable = (script.opaque((reader, at), sort, [term]) for at, sort in sorts)
        is_named = script.any(negated(term.known), script.among(term, named))
        read = script.first([(is_named, plain.term)], Term("text", value, known))
        return _Reading(read, script.either("Bool", is_named, plain.is_unreadable, is_unreadable))


class Run:
    """One policy on the row. It mirrors `engine/steps.py`."""

    def __init__(self, row: UnknownRow, policy: Policy, given: Mapping[str, Term]) -> None:
        self._row, self._script, self._given, self.policy = row, row.script, given, policy
        if policy.is_one_list and any(
            type(each.label) is int and abs(each.label) >= _EXACT for each in policy.outcomes
        ):
            # Such a label keeps digits that no double has.
            raise Undecided
        self.values: dict[str, Term] = {}
        # By list, and by rule: whether it holds, and whether it gives the result.
        self.held, self.fired = dict[str, dict[str, str]](), dict[str, dict[str, str]]()
        # Of each `collect` that gives a list: the items that it may have, each after whether it does.
        self.lists: dict[str, list[tuple[str, list[Term]]]] = {}
        # Each with whether the row has it. The first counts.
        self.problems: list[tuple[str, str]] = []
        self._slacks: dict[str, Term] = {}
        for name, reading in row.inputs(policy, given):
            self.values[name] = reading.term
            self.problems.append((unreadable(name), reading.is_unreadable))
        lowered = None if row.script.on_paper else lower_policy(policy)
        for name, offset in lowered.offsets.items() if lowered else ():
            own = (row.script.unknown((name, "offset", sort), sort) for sort in ("Real", "Bool"))
            self.values[offset] = Term.missing("number") if name in given else Term("number", *own)
        self._operators = Operators(row.script, (lowered or policy).columns, self.values)
        for step in (lowered or policy).steps:
            self._add(step)
            for name in (each.name for each in columns_written(step)):
                if lowered and name in lowered.slacks:
                    self._slacks[name] = self._operators.term(lowered.slacks[name])
        self.is_decided = negated(row.script.any(*(has for _, has in self.problems)))

    @property
    def problem(self) -> Term:
        names = ((has, self._script.constant(name)) for name, has in self.problems if has != FALSE)
        return self._script.first(names, Term.missing("text"))

    def meets(self, precondition: Precondition) -> str:
        holds, script = self._operators.holds, self._script
        terms = (script.all(*(holds(each, self._slacks.get(each.column)) for each in term)) for term in precondition)
        return script.any(*terms) if precondition else TRUE

    def by_rule(self, name: str, answers: Sequence[Value | None], kind: ColumnType = "number") -> Term:
        """Of the answers, one for each branch of a list, that of the first branch which holds."""
        return self._chosen(name, [_term_of(self._script, each, kind) for each in answers])

    def _chosen(self, name: str, terms: Sequence[Term]) -> Term:
        return self._script.first(zip(self.held[name].values(), terms[:-1], strict=False), terms[-1])

    def _result(self, formula: Formula | None, kind: ColumnType) -> Term:
        return Term.missing(kind) if formula is None else self._operators.term(formula)

    def _add(self, step: Step) -> None:
        for name, listing in listings_of(step).items():
            self._try(name, listing.branches, is_collected=isinstance(listing, Collect))
        match step:
            case Let():
                self.values[step.name] = self._operators.term(step.formula)
            case Requirement():
                self.problems.append((step.name, negated(self.meets(step.precondition))))
            case Decision():
                for at, output in enumerate(step.outputs):
                    results = [self._result(each.results[at], output.type) for each in step.branches]
                    self.values[output.name] = self._chosen(step.name, results)
            case Score():
                is_exact = _add_exactly([step.base, *(points for each in step.factors for points in each.points)])
                parts = (self.by_rule(name, f.points) for name, f in zip(listings_of(step), step.factors, strict=True))
                total = self._script.constant(step.base)
                for part in parts:
                    total = self._operators.arithmetic("+", total, part, is_exact=is_exact)
                self.values[step.name] = Term("number", total.value)
            case Collect():
                (self._list if step.is_list else self._aggregate)(step)
            case Use():
                self._use(step)
            case _:
                assert_never(step)

    def _try(self, name: str, branches: Sequence[Branch], *, is_collected: bool) -> None:
        self.held[name], self.fired[name], none_yet = {}, {}, TRUE
        for branch in branches:
            held = self.held[name][branch.name] = self.meets(branch.precondition)
            is_enough = is_collected and branch.precondition
            self.fired[name][branch.name] = held if is_enough else self._script.all(none_yet, held)
            none_yet = self._script.all(none_yet, negated(held))

    def _list(self, step: Collect) -> None:
        script, items = self._script, list[tuple[str, list[Term]]]()
        kinds: list[ColumnType] = [each.type for each in step.fields] or ["text"]
        for branch, fired in zip(step.branches, self.fired[step.name].values(), strict=True):
            item = [self._result(*pair) for pair in zip(branch.results, kinds, strict=True)]
            repeats = (has for has, earlier in items if step.kind == "labels" and earlier == item)
            items.append((script.all(fired, negated(script.any(*repeats))), item))
        self.lists[step.name] = items

    def _aggregate(self, step: Collect) -> None:
        script, operators, counts = self._script, self._operators, step.kind == "count"
        is_exact = counts or _add_exactly([getattr(each.results[0], "value", 0.5) for each in step.rules])
        total, is_started = script.constant(0.0) if counts else Term.missing("number"), FALSE
        for branch, fired in zip(step.branches, self.fired[step.name].values(), strict=True):
            own = script.constant(1.0) if counts and branch.precondition else self._result(branch.results[0], "number")
            if step.kind in ("min", "max"):
                joined = operators.extreme(step.kind, total, own)
            else:
                joined = operators.arithmetic("+", total, own, is_exact=is_exact)
            total = script.first([(negated(fired), total), (is_started, joined)], own)
            is_started = script.any(is_started, fired)
        self.values[step.name] = total

    def _use(self, step: Use) -> None:
        script, model = self._script, step.model
        given = {**self._given, **{name: self._operators.term(formula) for name, formula in step.given}}
        if isinstance(model, Policy):
            used = Run(self._row, model, given)
            self.values |= {column.name: used.values[name] for name, column in step.results}
            self.values |= {column.name: used.probability(label) for label, column in step.probabilities}
            problems = used.problems
        else:
            readings = dict(self._row.inputs(model, given))
            problems = [(unreadable(name), each.is_unreadable) for name, each in readings.items()]
            terms = [each.term for each in readings.values()]
            operands = [each for term in terms for each in (Term("boolean", term.known), script.or_blank(term))]
            for at, column in enumerate(columns_written(step)):
                term = Term(column.type, script.opaque((step.fingerprint, at), SORTS[column.type], operands))
                script.state(term.value, script.among(term, column.values) if column.values else TRUE)
                self.values[column.name] = term
            for _, column in step.probabilities:
                script.state(share := self.values[column.name].value, f"(<= 0.0 {share} 1.001)")
        self.problems += [(step.problems.get(name, name), has) for name, has in problems]

    def probability(self, label: Label) -> Term:
        policy, script = self.policy, self._script
        if (score := policy.scorecard) and score.odds:
            share = script.opaque((score.odds, label == score.odds.of), "Real", [self.values[score.name]])
            script.state(share, f"(<= 0.0 {share} 1.0)")
            return Term("number", share)
        assert policy.main_list
        shares, at = branch_probabilities(policy.main_list, policy.classes), policy.classes.index(label)
        return self.by_rule(policy.main_list.name, [each[at] for each in shares])


def _add_exactly(numbers: Sequence[float]) -> bool:
    return not any(each % 1 for each in numbers) and sum(map(abs, numbers)) < _EXACT
