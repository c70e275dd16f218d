"""Faults that show only against a table."""

from collections.abc import Collection, Iterator

import numpy as np
from numpy.typing import NDArray

from rulec.analysis.diagnostics import Diagnostic, named, shown_name
from rulec.data.columns import ColumnReader
from rulec.data.inputs import read_inputs
from rulec.data.source import Source
from rulec.data.table import Table
from rulec.data.target_column import optional_target
from rulec.dsl.formatting import format_name
from rulec.dsl.literals import TYPE_WORDS
from rulec.engine.first_match import meets
from rulec.engine.interpreter import run_policy
from rulec.errors import RulecError, counted
from rulec.ir.policy import Policy
from rulec.ir.rules import Outcome, key_of
from rulec.ir.schema import Input, Label
from rulec.ir.steps import Listing
from rulec.ir.syntax import HEAD, Leaf, Span, leaves
from rulec.metrics.rule_records import measured_outcomes


def data_faults(policy: Policy, source: Source, target: str | None, dead: Collection[Span]) -> list[Diagnostic]:
    """`dead` are the places of the errors already found."""
    source.require_rows()
    tests: dict[str, list[Leaf]] = {each.name: [] for each in policy.used_inputs}
    for expression in (each for step in policy.all_written[1:] for each in step.expressions.values()):
        for leaf in leaves(expression):
            tests.setdefault(leaf.condition.column, []).append(leaf)
    if faults := [
        fault for each in policy.used_inputs for fault in _unreadable(policy, each, tests[each.name], source)
    ]:
        return faults
    result = run_policy(policy, read_inputs(source, policy.used_inputs, policy.header.missing))
    table = result.table.take(result.valid)
    for name, listing in policy.listings.items():
        fired = result.fired[name][result.valid] if name in result.fired else None
        for fault in _idle(listing, table, fired, source):
            if not any(fault.span.start <= span.start < fault.span.end for span in dead):
                faults.append(fault)
    if policy.is_labelled:
        fired = result.fired[policy.labelled_list.name][result.valid]
        faults += _stale(policy, fired, source.where(result.valid), target)
    return faults


def _unreadable(model: Policy, column: Input, tests: list[Leaf], source: Source) -> Iterator[Diagnostic]:
    # An input that a used model brings has that line for its own.
    uses = (use.written.spans[HEAD] for use in model.uses if any(each.name == column.name for each in use.passed))
    span = model.written.spans.get(("input", column.name)) or next(uses)
    try:
        name = source.find_input(column, model.columns)
    except RulecError as error:
        yield Diagnostic("absent-column", span, str(error), "Correct the name, here or in the table.")
        return
    reader = ColumnReader(source, name, model.header.missing, wanted=column)
    filled = int(reader.distinct.counts[~reader.absent].sum())
    if column.type == "text":
        # Codes such as "12" are text that looks like numbers, so the look alone is no fault.
        wanted = {value for leaf in tests for value in leaf.condition.listed}
        wrong = (
            bool(wanted) and wanted.union(column.values).isdisjoint(reader.meanings) and reader.guess().type != "text"
        )
    else:
        read = reader.read(column.type).unreadable
        wrong = read is not None and 2 * int(np.count_nonzero(~read.missing())) > filled
    if filled and wrong:
        message = (
            f"{format_name(column.name)} is {TYPE_WORDS[column.type]} here, but not in {source.origin}, "
            f"which has {reader.describe(~reader.absent)}."
        )
        yield Diagnostic("wrong-type", span, message, "Its tests cannot work. Correct the type, here or in the table.")


def _idle(listing: Listing, table: Table, fired: NDArray[np.intp] | None, source: Source) -> Iterator[Diagnostic]:
    """A `collect` has no `fired`, since all of its rules are tried."""
    busy = set() if fired is None else set(np.unique(fired).tolist())
    for at, branch in enumerate(listing.branches):
        if at in busy or not branch.precondition:
            continue
        held = meets(branch.precondition, table)
        if fired is None and held.any():
            continue
        others = [] if fired is None else [listing.branches[other].name for other in np.unique(fired[held]).tolist()]
        hint = "No row meets its conditions. Check their values and units."
        if others:
            rows = counted(int(held.sum()), "row")
            hint = f"It holds on {rows}, decided first by {named(others)}. Move it up, or remove it."
        message = f"Rule {shown_name(branch.name)} decides no row of {source.origin}."
        span = listing.written.spans[key_of(branch.name)]
        yield Diagnostic("never-fires", span, message, hint, (branch.name, *others))


def _stale(policy: Policy, fired: NDArray[np.intp], source: Source, target: str | None) -> Iterator[Diagnostic]:
    decision, names, outcomes = policy.labelled_list, policy.names, policy.outcomes
    found: list[object] = np.bincount(fired, minlength=len(outcomes)).tolist()
    recorded: list[object] = [outcome.recorded_rows for outcome in outcomes]
    classes = tuple(dict.fromkeys((*(each.label for each in outcomes), *policy.classes))) if policy.classes else ()
    if source.row_count and (answers := optional_target(source, policy.header, classes, target)):
        dataset = answers.without_inputs(source)
        measured = measured_outcomes(outcomes, dataset, fired[answers.labelled()])
        found = [_filled(each) if dataset.classes else each.rows for each in measured]
        if dataset.classes:
            recorded = [None if each.counts is None else _filled(each) for each in outcomes]
    stale = [name for name, was, now in zip(names, recorded, found, strict=True) if was not in (None, now)]
    if stale:
        message = f"The facts of {named(stale)} do not match {source.origin}."
        hint = "After an edit, refresh them with rulec refit. To compare them with a newer table, use rulec drift."
        yield Diagnostic("stale-facts", decision.written.spans[key_of(stale[0])], message, hint, tuple(stale))


def _filled(outcome: Outcome) -> dict[Label, int]:
    return {label: rows for label, rows in outcome.counts or () if rows}
