"""A rule file or a single tree as named values, and each output as SQL on those."""

import json
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain, count
from typing import assert_never

from rulec.backends.registry import ExportOptions
from rulec.backends.source_text import comment_lines_of, comment_text
from rulec.backends.sql.cases import (
    by_number,
    by_rule,
    case,
    first_match,
    precondition_lines,
    remarks,
    require_joinable,
    rule_remarks,
    when,
)
from rulec.backends.sql.cells import Cells
from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.formulas import Formulas, Term
from rulec.backends.sql.quoting import concatenated, literal
from rulec.backends.sql.trees import tree_cases
from rulec.backends.sql.unreadable import Unreadable
from rulec.backends.sql.working import Kind, Working, indented
from rulec.errors import RulecError, quoted
from rulec.ir.conditions import Condition, Membership, Presence, without_order
from rulec.ir.formulas import Constant, Operation, Reference, is_relation
from rulec.ir.outputs import OutputColumn, branch_probabilities, scorecard_of
from rulec.ir.program import Descend, FirstMatch, Lookup, Program, Steps
from rulec.ir.rules import OTHERWISE, Branch, probabilities
from rulec.ir.schema import Value
from rulec.ir.steps import (
    MOST_DOUBLINGS,
    PROBLEM,
    SEPARATOR,
    Collect,
    Decision,
    Factor,
    Let,
    Listing,
    Odds,
    Part,
    Requirement,
    Score,
    Step,
    Use,
)
from rulec.ir.syntax import HEAD

# Whole points that add up to less than this are integers.
_INTEGER_LIMIT = 2**31
# Among more rules or leaves than this, the outputs find the deciding one by its number and not by its name.
_MOST_NAMED = 32
_UNNAMED = re.compile(r"r[0-9]+")
_SEARCHES = {"contains": str.__contains__, "starts with": str.startswith, "ends with": str.endswith}


def lookup_outputs(
    program: Program, lookup: Lookup, cells: Cells, unreadable: Unreadable, working: Working, options: ExportOptions
) -> list[str]:
    dialect = cells.dialect
    labels = [literal(each.label, dialect) for each in lookup.outcomes]
    if not (options.proba or options.explain):
        return [unreadable.withheld(_deciding_case(program, lookup, cells, labels))]
    names = [literal(name, dialect) for name in lookup.names]
    shares = zip(*(probabilities(each, program.classes) for each in lookup.outcomes if options.proba), strict=True)
    columns = [
        labels,
        *([names] if options.explain else []),
        *([literal(each, dialect) for each in own] for own in shares),
    ]
    if len(names) > _MOST_NAMED:
        numbers = [str(at) for at in range(1, len(names) + 1)]
        number = working.add("rule", _deciding_case(program, lookup, cells, numbers), kind="integer")
        values = [by_number(number, column, dialect) for column in columns]
    else:
        rule = working.add("rule", _deciding_case(program, lookup, cells, names), kind="text")
        values = [rule if column is names else by_rule(cells.text.format(rule), names, column) for column in columns]
    pairs = zip(columns, values, strict=True)
    return [unreadable.or_else(value) if column is names else unreadable.withheld(value) for column, value in pairs]


def _deciding_case(program: Program, lookup: Lookup, cells: Cells, results: Sequence[str]) -> str:
    dialect = cells.dialect
    match lookup.of:
        case Descend():
            return next(tree_cases(lookup.of, [results], cells))
        case FirstMatch(preconditions):
            notes = [rule_remarks(name, program.comments, dialect, named=name != OTHERWISE) for name in lookup.names]
            return first_match(
                notes, [precondition_lines(each, cells.test, dialect) for each in preconditions], results
            )
        case _:
            assert_never(lookup.of)


class PolicyValues:
    def __init__(
        self,
        program: Program,
        steps: Steps,
        cells: Cells,
        unreadable: Unreadable,
        working: Working,
        options: ExportOptions,
    ) -> None:
        self._unreadable = unreadable
        self._program, self._steps, self._cells, self._working = program, steps, cells, working
        self._dialect, self._formulas = cells.dialect, Formulas(cells, steps.columns, working)
        self._explain, self._reason_count = options.explain, options.reasons or 0
        self._is_inlined = options.expression
        self._slacks: dict[str, str] = {}
        # By `decide`, the name of the rule that held. By score, each factor's points.
        self._fired: dict[str, str] = {}
        self._points: dict[str, list[str]] = {}
        self._broken: list[str] = []
        self._problem = self._odds = ""
        for step in steps.steps:
            self._add(step)

    def output(self, column: OutputColumn) -> str:
        match column.kind:
            case "value":
                if column.of == PROBLEM and self._problem:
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
        tests = [self._line_tests(*each) for each in zip(score.factors, self._points[score.name], strict=True)]
        return _reason_values(score, tests, self._reason_count, self._cells, self._working, self._withheld)

    def _line_tests(self, factor: Factor, points: str) -> list[str]:
        """For each line, a test that holds where a row has its points and its reason."""
        if factor.reason_by_points is not None:
            return [f"{points} = {self._cells.value(each)}" for each in factor.points]
        numbers = [str(at + 1) for at in range(len(factor.branches))]
        line = self._working.add(f"{factor.name} line", self._case(factor, numbers), kind="integer")
        return [f"{line} = {each}" for each in numbers]

    def _add(self, step: Step) -> None:
        match step:
            case Let(is_inline=True):
                self._formulas.inline[step.name] = step.formula
            case Let():
                self._define(step.name, self._formulas.result(step.formula), self._about(step, "let"))
                if self._is_inlined and isinstance(step.formula, Reference):
                    self._formulas.collated.add(step.name)
            case Requirement():
                test = precondition_lines(step.precondition, self._test, self._dialect)
                self._broken += remarks(self._about(step), self._dialect)
                self._broken.append(when(self._dialect.fails.format(test), self._literal(step.name)))
                if step is self._steps.requirements[-1]:
                    about = " require: the first one that the row breaks. Such a row gets no other output."
                    problem = self._unreadable.or_else(case(self._broken))
                    self._problem = self._working.add(PROBLEM, problem, [about], "text")
            case Decision():
                self._add_decision(step)
            case Score():
                self._add_score(step)
            case Collect(kind="labels"):
                self._add_collection(step)
            case Collect() | Use():
                raise RulecError(f"SQL does not have {quoted(step.name)} yet.")
            case _:
                assert_never(step)

    def _literal(self, value: Value) -> str:
        return literal(value, self._dialect)

    def _about(self, part: Part, keyword: str = "", name: str = "") -> list[str]:
        title = [f" {keyword} {comment_text(name or part.name)}"] if keyword else []
        return [*title, *comment_lines_of(part.written.comments.get(HEAD, ()))]

    def _define(
        self,
        name: str,
        sql: str,
        comments: Sequence[str],
    ) -> None:
        column, is_whole = self._steps.columns.get(name), name in self._steps.whole
        mention = self._working.add(name, sql, comments, "integer" if is_whole else column.type if column else "text")
        self._formulas.computed[name] = Term(mention, not is_whole, (mention,))

    def _test(self, condition: Condition) -> str:
        name = condition.column
        if name in self._cells.inputs:
            return self._cells.test(condition)
        formula = self._formulas.inline.get(name, Reference(name))
        if isinstance(formula, Operation) and is_relation(formula.operator):
            return self._relation(condition, formula)
        condition = without_order(condition, self._steps.columns[name].values)
        if name in self._steps.slacks and name not in self._slacks:
            self._slacks[name] = self._formulas.result(self._steps.slacks[name])
        return self._cells.notation.condition(condition, self._formulas.term(formula).sql, self._slacks.get(name, ""))

    def _relation(self, condition: Condition, relation: Operation) -> str:
        """A test between two values, or its opposite."""
        term = self._formulas.term(relation)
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
        is_alone = len(step.names) == 1 and not self._explain
        names = self._case(step, [self._literal(branch.name) for branch in step.branches])
        self._fired[step.name] = self._working.add(f"{step.name} rule", names, () if is_alone else about, "text")
        for at, name in enumerate(step.names):
            formulas, is_whole = [branch.results[at] for branch in step.branches], name in self._steps.whole
            results = [
                self._formulas.term(each).sql if each and is_whole else self._formulas.result(each) for each in formulas
            ]
            sql = self._case(step, results) if is_alone else self._by_rule(step, results)
            self._define(name, sql, about if is_alone else ())
            if self._is_inlined and any(isinstance(each, Reference) for each in formulas):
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
        total, size = spelled(score.base), self._dialect.max_chain
        for start in range(0, len(points), size):
            subtotal = self._working.add(f"{score.name} so far", total, kind=kind) if start else total
            total = "\n  + ".join([subtotal, *points[start : start + size]])
        if score.name in self._steps.whole and not are_integers:
            total = f"CAST({total} AS {self._dialect.integer})"
        self._define(score.name, total, self._about(score, "score"))

    def _add_collection(self, step: Collect) -> None:
        tests, pieces = self._tests(step.branches), []
        # By label, whether one of its rules so far held.
        given: dict[str, str] = {}
        for branch, label, test in zip(step.branches, step.labels, tests, strict=True):
            arms = [when(given[label], "''")] if label in given else []
            arms += [*self._notes(step, branch), when(test, self._literal(SEPARATOR + label)), "ELSE ''"]
            pieces.append(case(arms))
            given[label] = f"{given[label]} OR ({test})" if label in given else f"({test})"
        every = "".join(SEPARATOR + label for label in given)
        require_joinable(every, f"the labels of {quoted(step.name)}", self._dialect)
        # The first label's separator is cut off.
        longest = sum(len((SEPARATOR + label).encode()) for label in step.labels)
        joined = indented(concatenated(pieces, self._dialect, "\n"), 2 if self._dialect.concat.isalpha() else 0)
        labels = indented(f"\n{joined}", 2)
        sql = self._dialect.substring.format(labels, len(SEPARATOR) + 1, longest)
        self._define(step.name, sql, self._about(step, "collect"))

    def _probability(self, place: int) -> str:
        score, decision, number = self._steps.scorecard, self._steps.main_list, self._literal
        if score and (odds := score.odds):
            stated = [self._cells.value(each) for each in (odds.ratio, odds.at, odds.doubled_by)]
            about = " The odds against {}, which is {} to 1 at {} points and doubles every {}."
            self._odds = self._odds or self._working.add(
                "odds",
                _odds_against(odds, self._formulas.computed[score.name].sql, self._dialect),
                [about.format(literal(odds.of, self._dialect), *stated)],
            )
            return f"{1 if self._program.classes[place] == odds.of else self._odds} / (1 + {self._odds})"
        assert decision is not None
        shares = (each[place] for each in branch_probabilities(decision, self._program.classes))
        return self._by_rule(decision, ["NULL" if share is None else number(share) for share in shares])


def _odds_against(odds: Odds, points: str, dialect: Dialect) -> str:
    at, step, most, ratio = (literal(each, dialect) for each in (odds.at, odds.doubled_by, MOST_DOUBLINGS, odds.ratio))
    raised = dialect.greatest.format(f"({at} - {points}) / {step}, -{most}")
    return f"power({literal(2.0, dialect)}, {dialect.least.format(f'{raised}, {most}')}) / {ratio}"


def _reason_values(
    score: Score,
    tests: Sequence[list[str]],
    wanted: int,
    cells: Cells,
    working: Working,
    withheld: Callable[[str], str],
) -> list[str]:
    """The first `wanted` reasons. Every shortfall is known in advance, so they are sorted here and the query picks."""
    dialect = cells.dialect
    losses = {
        (-short, at, test, reason)
        for at, factor in enumerate(score.factors)
        for short, test, reason in zip(factor.shortfalls, tests[at], factor.reasons, strict=True)
        if reason
    }
    arms = [(f"WHEN {test} THEN", reason, f"/* {-loss:g} short */") for loss, _, test, reason in sorted(losses)]
    if wanted == 1 and arms:
        first = case([f"{test} {literal(name, dialect)} {note}" for test, name, note in arms])
        return [working.add("reason", withheld(first), [" The reason: the factor that falls furthest short."], "text")]
    taken = set("".join(name for _, name, _ in arms))
    end = next(each for each in chain(";|", map(chr, count(0xA6))) if each not in taken and each.isprintable())

    def item(name: str) -> str:
        return json.dumps(name, ensure_ascii=False) + "," if dialect.lists_as_json else name + end

    longest = "".join(max(map(item, filter(None, each.reasons)), key=len, default="") for each in score.factors)
    require_joinable(f"[{longest}null]" if dialect.lists_as_json else longest, "the names of the factors", dialect)
    pieces = [f"CASE {test} {literal(item(name), dialect)} ELSE '' END {note}" for test, name, note in arms]
    about = " The reasons: the factors that fall short, furthest first."
    joined = indented(concatenated(pieces or ["''"], dialect, "\n"), 2)
    reasons = working.add("reasons", withheld(joined), [about], "text")
    return [dialect.item.format(reasons, end=literal(end, dialect), place=at + 1, offset=at) for at in range(wanted)]
