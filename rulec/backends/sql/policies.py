"""A policy as named values, and each output as SQL on those."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, assert_never

from rulec.backends.registry import ExportOptions
from rulec.backends.source_text import comment_lines_of, comment_text
from rulec.backends.sql.arithmetic import Term
from rulec.backends.sql.cases import (
    by_rule,
    case,
    first_match,
    precondition_lines,
    remarks,
    rule_remarks,
    when,
)
from rulec.backends.sql.collecting import Collection, added_up
from rulec.backends.sql.formulas import STOP, Formulas
from rulec.backends.sql.lookups import lookup_outputs
from rulec.backends.sql.quoting import literal
from rulec.backends.sql.reading import Read, read_used
from rulec.backends.sql.scores import odds_against, reason_values
from rulec.backends.sql.unreadable import Unreadable
from rulec.backends.sql.votes import vote_outputs
from rulec.backends.sql.working import Kind, Working
from rulec.ir.conditions import Condition, Membership, Presence, without_order
from rulec.ir.formulas import Constant, Formula, Operation, Reference, is_relation
from rulec.ir.outputs import OutputColumn, branch_probabilities, scorecard_of
from rulec.ir.program import Lookup, Program, Steps
from rulec.ir.rules import Branch
from rulec.ir.schema import Value
from rulec.ir.schema import unreadable as unreadable_problem
from rulec.ir.steps import (
    PROBLEM,
    Collect,
    Decision,
    Factor,
    Let,
    Listing,
    Part,
    Requirement,
    Score,
    Step,
    Use,
    listings_of,
    names_read,
)
from rulec.ir.syntax import HEAD

# Whole points that add up to less than this are integers.
_INTEGER_LIMIT = 2**31
_UNNAMED = re.compile(r"r[0-9]+")
_SEARCHES = {"contains": str.__contains__, "starts with": str.startswith, "ends with": str.endswith}


class _Fault(NamedTuple):
    """Why a row may get no decision."""

    test: str
    problem: str
    notes: Sequence[str] = ()


class PolicyValues:
    def __init__(
        self,
        program: Program,
        steps: Steps,
        read: Read,
        unreadable: Unreadable,
        working: Working,
        options: ExportOptions,
    ) -> None:
        self._read, self._unreadable, self._options, cells = read, unreadable, options, read.cells
        self._program, self._steps, self._cells, self._working = program, steps, cells, working
        self._dialect, self._formulas = cells.dialect, Formulas(cells, steps, working)
        self._slacks: dict[str, str] = {}
        # By `decide`, the name of the rule that held. By score, each factor's points.
        self._fired: dict[str, str] = {}
        self._points: dict[str, list[str]] = {}
        self._faults: list[_Fault] = []
        self._problem = self._odds = ""
        last_check = next((step for step in reversed(steps.steps) if isinstance(step, Requirement | Use)), None)
        for step in steps.steps:
            self._add(step)
            if step is last_check:
                self._add_problem()

    def output(self, column: OutputColumn) -> str:
        match column.kind:
            case "value":
                if column.of == PROBLEM and self._steps.requirements:
                    return self._problem
                value = self._formulas.computed[column.of].sql
            case "rule":
                value = self._fired[column.of]
            case "probability":
                value = self._probability(column.place)
            case "factor":
                return self._reasons[column.place]
            case _:
                assert_never(column.kind)
        if column.kind == "rule" and self._problem and not self._steps.requirements:
            return f"coalesce({self._problem}, {value})"
        if column.kind == "rule":
            return self._unreadable.or_else(self._withheld(value) if self._problem else value)
        return self._withheld(value)

    def _withheld(self, value: str) -> str:
        """NULL on a row that gets no decision."""
        if not self._problem:
            return self._unreadable.withheld(value)
        arm = when(f"{self._problem} IS NULL", value)
        return case([arm]) if "\n" in arm else f"CASE {arm} END"

    @cached_property
    def _reasons(self) -> list[str]:
        score = scorecard_of(self._steps)
        factors = zip(listings_of(score), score.factors, self._points[score.name], strict=True)
        tests = {name: self._line_tests(factor, points) for name, factor, points in factors}
        return reason_values(score, tests, self._options.reasons or 0, self._cells, self._working, self._withheld)

    def _line_tests(self, factor: Factor, points: str) -> dict[str, str]:
        """By line, a test that holds where a row has its points and its reason."""
        if factor.reason_by_points is not None:
            subject, values = points, list(map(self._cells.value, factor.points))
        else:
            values = [str(at + 1) for at in range(len(factor.branches))]
            subject = self._working.add(f"{factor.name} line", self._case(factor, values), kind="integer")
        return {line.name: f"{subject} = {value}" for line, value in zip(factor.branches, values, strict=True)}

    def _add(self, step: Step) -> None:
        match step:
            case Let(is_inline=True):
                self._formulas.inline[step.name] = step.formula
            case Let():
                about = self._about(step, "output" if step.is_output else "let")
                self._define(step.name, self._formulas.result(step.formula), about)
                self._note_collation(step.name, [step.formula])
            case Requirement():
                test = precondition_lines(step.precondition, self._test, self._dialect)
                notes = remarks(self._about(step), self._dialect)
                self._faults.append(_Fault(self._dialect.fails.format(test), step.name, notes))
            case Decision():
                self._add_decision(step)
            case Score():
                self._add_score(step)
            case Collect():
                notes_of = [self._notes(step, branch) for branch in step.branches]
                collection = Collection(step, self._tests(step.rules), notes_of, self._formulas, self._working)
                self._define(step.name, collection.sql(self._steps.whole), self._about(step, "collect"))
            case Use():
                self._add_use(step)
            case _:
                assert_never(step)

    def _literal(self, value: Value) -> str:
        return literal(value, self._dialect)

    def _about(self, part: Part, keyword: str = "", name: str = "") -> list[str]:
        title = [f" {keyword} {comment_text(name or part.name)}"] if keyword else []
        return [*title, *comment_lines_of(part.written.comments.get(HEAD, ()))]

    def _define(self, name: str, sql: str, comments: Sequence[str]) -> None:
        column = self._steps.columns.get(name)
        is_whole = column is not None and name in self._steps.whole
        mention = self._working.add(name, sql, comments, "integer" if is_whole else column.type if column else "text")
        self._formulas.computed[name] = Term(mention, not is_whole, (mention,))

    def _test(self, condition: Condition) -> str:
        name = condition.column
        if name in self._cells.inputs:
            return self._cells.test(condition)
        formula = self._formulas.inline.get(name, Reference(name))
        if isinstance(formula, Operation) and is_relation(formula.operator) and len(condition.values) < 2:
            return self._relation(condition, formula)
        condition = without_order(condition, self._steps.columns[name].values)
        if name in self._steps.slacks and name not in self._slacks:
            self._slacks[name] = self._formulas.repeatable(self._formulas.value(self._steps.slacks[name])).sql
        subject = self._formulas.term(formula).sql
        if self._formulas.loses_spaces and isinstance(condition, Membership) and self._steps.columns[name].is_text:
            condition = condition.model_copy(update={"values": tuple(f"{each}{STOP}" for each in condition.values)})
            subject = self._formulas.with_stop(subject)
        return self._cells.notation.condition(condition, subject, self._slacks.get(name, ""))

    def _relation(self, condition: Condition, relation: Operation) -> str:
        """A test between two values, or its opposite."""
        term = self._formulas.test(relation)
        unknown = " OR ".join(f"{each} IS NULL" for each in term.nullable) or "1 = 0"
        if isinstance(condition, Presence):
            return f"({unknown})" if condition.missing else f"NOT ({unknown})"
        assert isinstance(condition, Membership)
        (value,) = condition.values
        test = term.sql if value != condition.negated else f"NOT ({term.sql})"
        match relation:
            case Operation(operator, (Reference(name), Constant(str() as part))) if operator in _SEARCHES:
                column, markers = self._cells.inputs.get(name), self._cells.markers.get(name, ())
                is_swayed = test != term.sql or any(_SEARCHES[operator](str(each), part) for each in markers)
                if column and column.type == "text" and not (column.is_closed or is_swayed) and is_relation(operator):
                    test = self._cells.notation.relation(operator, self._cells.compared(name), self._literal(part))
        return f"({test} OR {unknown})" if condition.or_missing else test

    def _notes(self, listing: Listing, branch: Branch) -> list[str]:
        """Only a `decide` reports its rules' names, so those that rulec gave to other rules are left out."""
        named = bool(branch.precondition) and (isinstance(listing, Decision) or not _UNNAMED.fullmatch(branch.name))
        return rule_remarks(branch.name, listing.written.comments, self._dialect, named=named)

    def _tests(self, branches: Sequence[Branch]) -> list[str]:
        return [precondition_lines(each.precondition, self._test, self._dialect) for each in branches]

    def _case(self, listing: Listing, results: Sequence[str]) -> str:
        notes = [self._notes(listing, branch) for branch in listing.branches]
        return first_match(notes, self._tests(listing.branches[:-1]), results)

    def _by_rule(self, step: Decision, results: Sequence[str]) -> str:
        rule = self._cells.text.format(self._fired[step.name])
        return by_rule(rule, [self._literal(branch.name) for branch in step.branches], results)

    def _add_decision(self, step: Decision) -> None:
        outputs = [name for name in step.names if name in self._steps.outputs]
        about = self._about(step, "decide" if step.named else "", ", ".join(outputs))
        is_alone = len(step.names) == 1 and not self._options.explain
        names = self._case(step, [self._literal(branch.name) for branch in step.branches])
        self._fired[step.name] = self._working.add(f"{step.name} rule", names, () if is_alone else about, "text")
        for at, name in enumerate(step.names):
            formulas, is_whole = [branch.results[at] for branch in step.branches], name in self._steps.whole
            results = [
                self._formulas.term(each).sql if each and is_whole else self._formulas.result(each) for each in formulas
            ]
            sql = self._case(step, results) if is_alone else self._by_rule(step, results)
            self._define(name, sql, about if is_alone else ())
            self._note_collation(name, formulas)

    def _note_collation(self, name: str, formulas: Sequence[Formula | None]) -> None:
        if self._options.expression and not all(isinstance(each, Constant | None) for each in formulas):
            self._formulas.collated.add(name)

    def _are_integers(self, score: Score) -> bool:
        most = abs(score.base) + sum(max(map(abs, factor.points)) for factor in score.factors)
        return score.name in self._steps.whole and most < _INTEGER_LIMIT

    def _add_score(self, score: Score) -> None:
        are_integers = self._are_integers(score)
        kind: Kind = "integer" if are_integers else "number"
        spelled = self._cells.value if are_integers else self._literal
        points = self._points[score.name] = [
            self._working.add(
                f"{each.name} {score.name}",
                self._case(each, [*map(spelled, each.points)]),
                self._about(each, "factor"),
                kind,
                score.name,
            )
            for each in score.factors
        ]
        total = added_up(score.name, [spelled(score.base), *points], kind, self._dialect, self._working)
        if score.name in self._steps.whole and not are_integers:
            total = f"CAST({total} AS {self._dialect.integer})"
        self._define(score.name, total, self._about(score, "score"))

    def _add_use(self, step: Use) -> None:
        program, formulas, working = self._steps.programs[step.name], self._formulas, self._working
        given, about = dict(step.given), self._about(step, "use")
        with working.within(step.name):
            values = {
                each.name: working.add(each.name, formulas.result(given[each.name]), (), each.type)
                for each in program.inputs
                if each.name in given
            }
            read = read_used(program, self._read, values, working)
            faults = [_Fault(test, unreadable_problem(name)) for name, test in read.unreadable.items()]
            unchecked = Unreadable({}, self._dialect, working, "", inline=False)
            if isinstance(output := program.output, Steps):
                used = PolicyValues(program, output, read, unchecked, working, self._options)
                faults += used._faults
                formulas.computed |= {each.name: used._formulas.computed[name] for name, each in step.results}
                formulas.collated |= {each.name for name, each in step.results if name in used._formulas.collated}
                results = {each: used._probability(at) for at, (_, each) in enumerate(step.probabilities)}
            else:
                needed = {name for each in self._steps.steps for name in names_read(each)}
                proba = any(each.name in needed for _, each in step.probabilities)
                answers = (
                    lookup_outputs(program, output, read.cells, unchecked, working, ExportOptions(proba=proba))
                    if isinstance(output, Lookup)
                    else vote_outputs(program, output, read.cells, working, proba)
                )
                results = dict(zip((each for _, each in (*step.results, *step.probabilities)), answers, strict=False))
        for column, sql in results.items():
            is_label = bool(column.values) and column.type == "number"
            self._define(column.name, f"CAST({sql} AS {self._dialect.double})" if is_label else sql, about)
        self._faults += (each._replace(problem=step.problems[each.problem]) for each in faults)

    def _add_problem(self) -> None:
        if not self._faults:
            return
        arms = [line for each in self._faults for line in (*each.notes, when(each.test, self._literal(each.problem)))]
        about = " require: the first one that the row breaks. Such a row gets no other output."
        self._problem = self._working.add(PROBLEM, self._unreadable.or_else(case(arms)), [about], "text")

    def _probability(self, place: int) -> str:
        score, decision, number = self._steps.scorecard, self._steps.main_list, self._literal
        if score and (odds := score.odds):
            stated = [self._cells.value(each) for each in (odds.ratio, odds.at, odds.doubled_by)]
            about = " The odds against {}, which is {} to 1 at {} points and doubles every {}."
            self._odds = self._odds or self._working.add(
                "odds",
                odds_against(odds, self._formulas.computed[score.name].sql, self._dialect),
                [about.format(literal(odds.of, self._dialect), *stated)],
            )
            return f"{1 if self._program.classes[place] == odds.of else self._odds} / (1 + {self._odds})"
        assert decision is not None
        shares = (each[place] for each in branch_probabilities(decision, self._program.classes))
        return self._by_rule(decision, ["NULL" if share is None else number(share) for share in shares])
