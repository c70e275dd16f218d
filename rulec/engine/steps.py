"""`Steps` on a table: each adds its columns, and the result says what they mean for each row."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, assert_never, cast

import numpy as np
from numpy.typing import NDArray

from rulec.data.inputs import read_values, readable_rows
from rulec.data.source import Source
from rulec.data.table import BOOLEANS, MISSING_CODE, Column, Table
from rulec.engine.arithmetic import blank, evaluated, is_true, on_rows
from rulec.engine.collecting import aggregated, branches_held, listed
from rulec.engine.first_match import first_match, meets, refuse_booleans
from rulec.engine.predictions import Decided, Voted, blanked, or_problems, unmasked
from rulec.errors import RulecError, counted, notify, quoted
from rulec.ir.formulas import Formula
from rulec.ir.outputs import OutputColumn, branch_probabilities, main_output, require_probabilities, scorecard_of
from rulec.ir.program import FirstMatch, Lookup, Program, Steps
from rulec.ir.schema import Input
from rulec.ir.steps import (
    MOST_DOUBLINGS,
    PROBLEM,
    Collect,
    Decision,
    Let,
    Requirement,
    Score,
    Use,
    columns_written,
    listings_of,
)


@dataclass(frozen=True, eq=False)
class Computed:
    program: Program
    steps: Steps
    # The inputs and every named value, on all rows. A `collect`'s list is one text.
    table: Table
    # For each `decide` and factor, the index of the branch that held.
    fired: Mapping[str, NDArray[np.intp]]
    # For each `collect` that gives lists, the one that each of its texts stands for.
    lists: Mapping[str, Sequence[tuple[Any, ...]]]
    # Each row's first unreadable cell, and then that or else its first other problem. None where no row has any.
    unreadable: Column | None
    problems: Column | None

    @cached_property
    def valid(self) -> NDArray[np.bool_]:
        """The rows that get a decision."""
        return self.problems.missing() if self.problems else np.ones(self.table.row_count, np.bool_)

    def output(self, name: str, *, as_lists: bool = False) -> NDArray[Any]:
        """Missing is NaN among floats, and otherwise None. Only an unreadable cell can change the array's type."""
        if not (as_lists and name in self.lists):
            return unmasked(self._values(name))
        found = (self.lists[name][code] for code in self.table.columns[name].values.tolist())
        fresh = ([dict(each) for each in own] if self.steps.collections[name].keys else list(own) for own in found)
        return blanked(np.fromiter(fresh, object, len(self.valid)), ~self.valid)

    def _values(self, name: str) -> NDArray[Any]:
        if isinstance(lookup := self.program.output, Lookup):
            return Decided(self.program, self.problems, lookup, self.fired[name]).label_cells()
        column = self.table.columns[name]
        missing = column.missing() if name == PROBLEM and self.steps.requirements else column.missing() | ~self.valid
        if column.type not in ("number", "boolean"):
            absent = np.nan if column.is_ordered else MISSING_CODE
            return replace(column, values=np.where(missing, absent, column.values)).typed_cells()
        if column.type == "number" and name not in self.steps.whole:
            return blanked(column.values, missing)
        values = np.nan_to_num(column.values).astype(np.int64) if column.type == "number" else is_true(column)
        return blanked(values, missing if self.unreadable or self.steps.may_lack(name) else None)

    def cells(self, column: OutputColumn) -> NDArray[Any]:
        match column.kind:
            case "value":
                return self._values(column.of)
            case "rule":
                (branches,) = (step.branches for step in self.steps.decisions if step.name == column.of)
                names = np.array([branch.name for branch in branches], object)[self.fired[column.of]]
                # With no `problem` among the outputs, this is the place for any.
                return or_problems(
                    blanked(names, ~self.valid), self.unreadable if self.steps.requirements else self.problems
                )
            case "probability":
                return self.probabilities()[:, column.place]
            case "factor":
                return (
                    self._reasons[column.place] if column.place < len(self._reasons) else np.full(len(self.valid), None)
                )
            case _:
                assert_never(column.kind)

    def breaking(self, requirement: str) -> NDArray[np.bool_]:
        """The rows whose first problem it is."""
        column = self.table.columns[PROBLEM]
        found: NDArray[np.bool_] = column.values == column.code_of[requirement]
        return found

    def hits(self) -> dict[str, dict[str, int]]:
        """By list and rule, the rows that it decided, or that a `collect`'s rule held on."""
        found = {}
        for name, listing in (pair for step in self.steps.steps for pair in listings_of(step).items()):
            if name in self.fired:
                counts = np.bincount(self.fired[name][self.valid], minlength=len(listing.branches)).tolist()
            else:
                assert isinstance(listing, Collect)
                counts = [int((held & self.valid).sum()) for _, held in branches_held(listing, self.table)]
            found[name] = {branch.name: count for branch, count in zip(listing.branches, counts, strict=True)}
        return found

    def valid_rows(self, source: Source) -> Source:
        """Those of the table's source that get a decision. The others get a notice."""
        readable = readable_rows(self.table, source)
        if not self.valid.any():
            raise RulecError(
                f"No row of {source.origin} meets the requirements. rulec predict names each row's problem."
            )
        if broken := int((readable & ~self.valid).sum()):
            notify(f"Left out {counted(broken, 'row')} of {source.origin} that broke a requirement.")
        return source.where(self.valid)

    def labels(self) -> NDArray[Any]:
        return self.output(main_output(self.steps))

    def predicted(self) -> NDArray[Any]:
        """Each row's number or NaN, or its class as an index into `program.classes` or MISSING_CODE."""
        if not self.program.classes:
            return np.where(self.valid, self.table.columns[main_output(self.steps)].values, np.nan)
        index = {label: at for at, label in enumerate(self.program.classes)}
        return np.array([index.get(label, MISSING_CODE) for label in self.labels().tolist()], np.intp)

    def answered(self) -> NDArray[np.bool_]:
        """The rows whose prediction can be scored."""
        column = self.table.columns[name := main_output(self.steps)]
        answered: NDArray[np.bool_] = self.valid & ~column.missing()
        if not self.program.classes and column.type != "number":
            raise RulecError(f"To score {quoted(name)}, list its classes in a `predict` line.")
        if self.program.classes and (strange := answered & (self.predicted() == MISSING_CODE)).any():
            label = self.labels()[strange].tolist()[0]
            raise RulecError(
                f"{quoted(name)} gives {quoted(label)}, which is not among the classes of the `predict` line."
            )
        return answered

    def probabilities(self) -> NDArray[np.float64]:
        """NaN where a row has none."""
        require_probabilities(self.program)
        score, decision = self.steps.scorecard, self.steps.main_list
        if score and (odds := score.odds):
            doublings = (odds.at - self.table.columns[score.name].values) / odds.doubled_by
            against = 2.0 ** np.clip(doublings, -MOST_DOUBLINGS, MOST_DOUBLINGS) / odds.ratio
            parts = [np.ones_like(against) if label == odds.of else against for label in self.program.classes]
            shares = np.stack(parts, axis=1) / (1 + against)[:, None]
        else:
            assert decision is not None
            shares = np.array(branch_probabilities(decision, self.program.classes), np.float64)[
                self.fired[decision.name]
            ]
        return np.where(self.valid[:, None], shares, np.nan)

    @cached_property
    def _reasons(self) -> NDArray[np.object_]:
        """A row for each place, with the reasons of the factors that fall shortest first."""
        score = scorecard_of(self.steps)
        pairs = list(zip(listings_of(score), score.factors, strict=True))
        shortfalls = np.array([np.array(factor.shortfalls)[self.fired[name]] for name, factor in pairs])
        reasons = np.array([np.array(factor.reasons, object)[self.fired[name]] for name, factor in pairs])
        reasons[:, ~self.valid] = None
        return np.take_along_axis(reasons, np.argsort(-shortfalls, axis=0, kind="stable"), 0)


Runner = Callable[[Program, Table], Decided | Voted | Computed]


def run_steps(program: Program, steps: Steps, inputs: Table, run: Runner) -> Computed:
    """`run` runs the models that it uses."""
    refuse_booleans(program, inputs)
    columns = dict(inputs.columns)
    for name, offset in steps.offsets.items():
        given = columns[name].offsets
        columns[offset] = Column("number", np.full(inputs.row_count, np.nan) if given is None else given)
    table, fired = Table(columns, inputs.row_count), dict[str, NDArray[np.intp]]()
    unreadable = inputs.problems
    broken = unreadable.values.copy() if unreadable else np.full(table.row_count, MISSING_CODE, np.int32)
    problems, lists = list(unreadable.categories if unreadable else ()), dict[str, Sequence[tuple[Any, ...]]]()
    for step in steps.steps:
        if not isinstance(step, Collect):
            for name, listing in listings_of(step).items():
                fired[name] = first_match(FirstMatch.of(listing.branches), table)
        match step:
            case Let():
                columns[step.name] = replace(evaluated(step.formula, table), unreadable=None, slack=None, readings=None)
            case Requirement():
                broken[(broken == MISSING_CODE) & ~meets(step.precondition, table)] = len(problems)
                problems.append(step.name)
            case Decision():
                results = zip(
                    step.outputs, zip(*(branch.results for branch in step.branches), strict=True), strict=True
                )
                columns |= {output.name: _chosen(output, each, fired[step.name], table) for output, each in results}
            case Score():
                total = np.full(table.row_count, step.base)
                for name, factor in zip(listings_of(step), step.factors, strict=True):
                    total += np.array(factor.points)[fired[name]]
                columns[step.name] = Column("number", total)
            case Collect():
                if step.is_list:
                    columns[step.name], lists[step.name] = listed(step, table, steps.whole)
                else:
                    columns[step.name] = aggregated(step, table)
            case Use():
                used = run(steps.programs[step.name], inputs_of(step, table))
                columns |= _results_of(step, used)
                if own := used.problems:
                    is_new = (broken == MISSING_CODE) & ~own.missing()
                    broken[is_new] = len(problems) + own.values[is_new]
                    problems += (step.problems[str(each)] for each in own.categories)
            case _:
                assert_never(step)
        for name in steps.slacks.keys() & (each.name for each in columns_written(step)):
            columns[name] = replace(columns[name], slack=evaluated(steps.slacks[name], table).values)
    problem = Column("text", broken, tuple(problems))
    if steps.requirements:
        columns[PROBLEM] = problem
    return Computed(program, steps, table, fired, lists, unreadable, None if problem.missing().all() else problem)


def inputs_of(step: Use, table: Table) -> Table:
    given, markers = dict(step.given), step.model.header.missing
    inputs = [each.with_markers(markers) for each in step.model.used_inputs if each.name in given]
    values = Table({each.name: evaluated(given[each.name], table) for each in inputs}, table.row_count)
    columns = {**read_values(values, inputs).columns}
    columns |= {each.name: (table.columns[each.name].readings or {})[step.name] for each in step.passed}
    return Table({each.name: columns[each.name] for each in step.model.used_inputs}, table.row_count)


def _results_of(step: Use, used: Decided | Voted | Computed) -> dict[str, Column]:
    shares = used.probabilities().T if step.probabilities else ()
    columns = {column.name: Column("number", own) for (_, column), own in zip(step.probabilities, shares, strict=True)}
    for name, column in step.results:
        if isinstance(used, Computed):
            columns[column.name] = replace(used.table.columns[name], type=column.type, slack=None)
            continue
        predicted, classes = used.predicted(), cast(Any, used.program.classes)
        if column.type == "text":
            columns[column.name] = Column("text", predicted.astype(np.int32), classes)
        elif column.type == "boolean":
            columns[column.name] = Column("boolean", np.array([*classes, MISSING_CODE], np.int32)[predicted], BOOLEANS)
        else:
            columns[column.name] = Column(
                "number", np.array([*classes, np.nan], float)[predicted] if classes else predicted
            )
    return columns


def _chosen(output: Input, results: Sequence[Formula | None], fired: NDArray[np.intp], table: Table) -> Column:
    values = blank(output.type, table.row_count).values
    code_of: dict[str | bool, int] = {False: 0, True: 1} if output.type == "boolean" else {}
    order = np.argsort(fired, kind="stable")
    for result, rows in zip(
        results, np.split(order, np.bincount(fired, minlength=len(results)).cumsum()), strict=False
    ):
        if result is None or not len(rows):
            continue
        column = on_rows(result, table, rows)
        if column.is_ordered:
            values[rows] = column.values + 0.0
        else:
            codes = [code_of.setdefault(each, len(code_of)) for each in column.categories]
            values[rows] = np.array([*codes, MISSING_CODE])[column.values]
    return Column(output.type, values, tuple(code_of))
