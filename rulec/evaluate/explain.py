"""Why each row got its answer, in words and with the row's own values."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray

from rulec.data.inputs import unreadable_cells
from rulec.data.table import Column, Table
from rulec.dsl.formatting import Inline, format_answer, format_condition, format_label, format_name
from rulec.dsl.printer import format_results
from rulec.engine.arithmetic import evaluated
from rulec.engine.collecting import branches_held
from rulec.engine.first_match import holds
from rulec.engine.interpreter import decisions_of, run_program
from rulec.engine.predictions import or_problems
from rulec.engine.steps import Computed, run_steps
from rulec.errors import RulecError, counted
from rulec.ir.conditions import Condition, Membership, Presence, Term
from rulec.ir.formulas import Constant, Formula, Operation, is_between_values
from rulec.ir.outputs import RULE_COLUMN, OutputColumn, about_list
from rulec.ir.program import Descend, FirstMatch, Lookup, Margins, Nearest, Program, Steps, Vote
from rulec.ir.schema import Input
from rulec.ir.steps import Collect, Decision, Score, listings_of

Texts = NDArray[np.object_]
_Rows = NDArray[np.intp]


def explanation(program: Program, table: Table, *, why_not: bool = False, jobs: int = 1) -> dict[str, Texts]:
    """The columns `rule`, unless the model votes, `reason` and, on request, `why_not`."""
    columns = _explanation(program, table.past_slips(), why_not, jobs)
    if not (problems := table.problems):
        return columns
    rows, output = np.flatnonzero(~problems.missing()), program.output
    lists = (
        [about_list(output, each.name, RULE_COLUMN) for each in output.decisions] if isinstance(output, Steps) else []
    )
    for name, texts in columns.items():
        texts[rows] = None
        columns[name] = or_problems(texts, problems) if name in (RULE_COLUMN, *lists) else texts
    columns["reason"][rows] = unreadable_cells(table, rows)
    return columns


def _explanation(program: Program, table: Table, why_not: bool, jobs: int) -> dict[str, Texts]:
    output = program.output
    if isinstance(output, Steps):
        return _steps(run_steps(program, output, table, run_program), why_not)
    if why_not and not isinstance(output.of, FirstMatch):
        raise RulecError(f"A {program.kind} model has no earlier rules that a row could have failed.")
    if not isinstance(output, Lookup):
        return {"reason": _voters(program, output.of, table, jobs)}
    decisions = decisions_of(output.of, program.inputs, table)
    columns = {RULE_COLUMN: np.array(output.names, object)[decisions]}
    match output.of:
        case Descend():
            return columns | {"reason": _paths(output.of, program.inputs, table, decisions)}
        case FirstMatch():
            columns["reason"] = _Wording(table).conditions_met(output.of, decisions)
            return columns | (
                {"why_not": _Wording(table).failures(output.of, output.names, decisions)} if why_not else {}
            )
        case _:
            assert_never(output.of)


def _voters(program: Program, voters: Descend | Nearest, table: Table, jobs: int) -> Texts:
    match voters:
        case Descend():
            return _votes(program, len(voters.trees), table, jobs)
        case Nearest():
            return _neighbours(program, voters, table, jobs)
        case _:
            assert_never(voters)


def _paths(tree: Descend, inputs: Sequence[Input], table: Table, decisions: _Rows) -> Texts:
    (nodes,), texts = tree.trees, np.full(table.row_count, "the tree has no test", object)
    for at, rows in _groups(decisions):
        if path := nodes.path_to(int(nodes.leaves[at]), inputs):
            texts[rows] = _Wording(table).met(path, rows)
    return texts


def _steps(result: Computed, why_not: bool) -> dict[str, Texts]:
    """For each `decide`, its rule and why. For a score, what each factor gave, and for a `collect`, what held."""
    steps, table, columns = result.steps, result.table, dict[str, Texts]()
    words = _Wording(table, steps.inline)
    for step in steps.steps:
        own: dict[str, Texts] = {}
        if isinstance(step, Decision):
            rules, fired = FirstMatch.of(step.branches), result.fired[step.name]
            own = {
                RULE_COLUMN: result.cells(OutputColumn("", "rule", step.name)),
                "reason": words.conditions_met(rules, fired),
            }
            own |= {"why_not": words.failures(rules, [each.name for each in step.branches], fired)} if why_not else {}
        elif isinstance(step, Score):
            parts = []
            for name, factor in zip(listings_of(step), step.factors, strict=True):
                points = np.array([f"{factor.name} {each:+.15g}: " for each in factor.points], object)
                parts.append(
                    points[result.fired[name]]
                    + words.conditions_met(FirstMatch.of(factor.branches), result.fired[name])
                )
            own = {"reason": _joined(parts)}
        elif isinstance(step, Collect):
            parts = []
            for branch, held in branches_held(step, table):
                label = step.labels[len(parts)] if step.kind == "labels" else format_results(branch)
                why = words.conditions_met(FirstMatch.of([branch]), (~held).astype(np.intp))
                parts.append(np.where(held, f"{label}: " + why, ""))
            own = {"reason": _joined(parts)}
        columns |= {
            about_list(steps, step.name, name): np.where(result.valid, texts, np.array(None))
            for name, texts in own.items()
        }
    if steps.programs and result.problems:
        # A used model's problem has no more to it. Those of requirements get their words below.
        columns["reason"] = or_problems(columns.get("reason", np.full(table.row_count, None)), result.problems)
        for name in (
            () if steps.requirements else (about_list(steps, each.name, RULE_COLUMN) for each in steps.decisions)
        ):
            columns[name] = or_problems(columns[name], result.problems)
    for step in steps.requirements:
        broken = result.breaking(step.name)
        texts = words.failures(FirstMatch((step.precondition,)), [step.name], broken.astype(np.intp))
        columns["reason"] = np.where(broken, texts, columns.get("reason", np.array(None)))
    columns.setdefault("reason", np.full(table.row_count, None, object))
    return columns


def _joined(parts: Sequence[Texts]) -> Texts:
    return np.array(["; ".join(filter(None, texts)) for texts in zip(*parts, strict=True)], object)


def _groups(keys: NDArray[np.intp]) -> Iterator[tuple[int, _Rows]]:
    order = np.argsort(keys, kind="stable")
    found, starts = np.unique(keys[order], return_index=True)
    return zip(found.tolist(), np.split(order, starts[1:]), strict=False)


class _Wording:
    def __init__(self, table: Table, inline: Inline | None = None) -> None:
        self._table, self._inline = table, inline or {}

    def conditions_met(self, rules: FirstMatch, decisions: _Rows) -> Texts:
        texts = np.full(self._table.row_count, "no rule holds", object)
        for at, rows in _groups(decisions):
            for term in rules.preconditions[at] if at < len(rules.preconditions) else ():
                met = np.logical_and.reduce([holds(condition, self._table, rows) for condition in term])
                texts[rows[met]] = self.met(term, rows[met])
                rows = rows[~met]
        return texts

    def failures(self, rules: FirstMatch, names: Sequence[str], decisions: _Rows) -> Texts:
        """For each row, every rule above the deciding one, with the first failed condition of each alternative."""
        failed: list[list[str]] = [[] for _ in range(self._table.row_count)]
        for at, precondition in enumerate(rules.preconditions):
            rows = np.flatnonzero(decisions > at)
            alternatives = [self._first_failed(term, rows) for term in precondition]
            for row, *texts in zip(rows.tolist(), *alternatives, strict=True):
                failed[row].append(f"{format_name(names[at])} needs {' or '.join(dict.fromkeys(texts))}")
        return np.array(["; ".join(each) for each in failed], object)

    def met(self, term: Term, rows: _Rows) -> list[str]:
        parts = (self._worded(condition, rows, held=True) for condition in term)
        return [" and ".join(each) for each in zip(*parts, strict=True)]

    def _first_failed(self, term: Term, rows: _Rows) -> Texts:
        texts, open_places = np.empty(len(rows), object), np.arange(len(rows))
        for condition in term:
            passed = holds(condition, self._table, rows[open_places])
            texts[open_places[~passed]] = self._worded(condition, rows[open_places[~passed]], held=False)
            open_places = open_places[passed]
        return texts

    def _worded(self, condition: Condition, rows: _Rows, *, held: bool) -> Texts:
        """`age > 30 (is 45)`. The value is left out where the condition already says it."""
        text, formula = format_condition(condition, self._inline), self._inline.get(condition.column)
        if is_between_values(formula):
            sides = (self._cells(self._side(each), rows) for each in formula.operands if not isinstance(each, Constant))
            cells = [
                f"{text} ({'are' if len(each) > 1 else 'is'} {' and '.join(each)})" for each in zip(*sides, strict=True)
            ]
            return np.array(cells or [text] * len(rows), object)
        if held and _names_its_value(condition):
            return np.full(len(rows), text, object)
        return self._cells(self._table.columns[condition.column], rows, lambda cell: f"{text} (is {cell})")

    def _side(self, formula: Formula) -> Column:
        """As it is printed, so a timestamp that is compared by its day shows its time too."""
        if isinstance(formula, Operation) and formula.operator == "day":
            formula = formula.operands[0]
        return evaluated(formula, self._table)

    def _cells(self, column: Column, rows: _Rows, worded: Callable[[str], str] = str) -> Texts:
        values, places = np.unique(column.values[rows], return_inverse=True)
        return np.array([worded(cell_text(column, value)) for value in values.tolist()], object)[places]


def _names_its_value(condition: Condition) -> bool:
    if isinstance(condition, Membership):
        return len(condition.values) == 1 and not (condition.negated or condition.or_missing)
    return isinstance(condition, Presence) and condition.missing


def cell_text(column: Column, value: Any) -> str:
    """One of a column's `values`, as a rule file would spell it."""
    return format_answer(column.value(value))


def _votes(program: Program, count: int, table: Table, jobs: int) -> Texts:
    trees, answers = counted(count, "tree"), run_program(program, table, jobs)
    is_sum = isinstance(program.output, Margins)
    if not program.classes:
        return np.full(table.row_count, f"{'from the sum' if is_sum else 'the mean'} of {trees}", object)
    labels = [format_label(label) for label in program.classes]
    tallies, places = np.unique(answers.probabilities(), axis=0, return_inverse=True)
    opening, style = f"{'from the sum of' if is_sum else 'averaged over'} {trees}", ".3g"
    if isinstance(program.output, Vote):
        opening, style, tallies = f"of {trees}", ".0f", np.rint(tallies * count)
    texts = (
        ", ".join(f"{votes[at]:{style}} for {labels[at]}" for at in np.argsort(-votes, kind="stable") if votes[at])
        for votes in tallies
    )
    return np.array([f"{opening}, {text}" for text in texts], object)[places.ravel()]


def _neighbours(program: Program, nearest: Nearest, table: Table, jobs: int) -> Texts:
    from rulec.engine.nearest import neighbours_of

    found = neighbours_of(nearest, program.inputs, table, jobs)
    distances = np.sqrt(found.sums) if nearest.euclidean else found.sums
    labels = [
        format_label(program.classes[int(each)] if program.classes else each) for each in nearest.answers.tolist()
    ]
    texts = (
        ", ".join(f"{row + 1} ({labels[row]}, at {distance:.3g})" for row, distance in zip(*each, strict=True))
        for each in zip(found.rows.tolist(), distances.tolist(), strict=True)
    )
    return np.array([f"nearest training rows: {text}" for text in texts], object)
