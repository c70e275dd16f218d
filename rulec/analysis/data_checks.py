"""Faults that show only against a table."""

from collections.abc import Collection, Iterator

import numpy as np
from numpy.typing import NDArray

from rulec.analysis.diagnostics import Diagnostic, named, shown_name, span_of_outcome
from rulec.data.columns import ColumnReader
from rulec.data.inputs import read_inputs
from rulec.data.source import Source
from rulec.data.table import Table
from rulec.data.target_column import optional_target
from rulec.dsl.formatting import format_name
from rulec.dsl.literals import TYPE_WORDS
from rulec.engine.first_match import first_match
from rulec.errors import RulecError, counted
from rulec.inference import decide
from rulec.ir.rules import Outcome, RuleList
from rulec.ir.schema import Input, Label
from rulec.ir.syntax import Leaf, leaves
from rulec.lowering import lower_rules
from rulec.metrics.rule_records import measured_outcomes


def data_faults(model: RuleList, source: Source, target: str | None, dead: Collection[str]) -> list[Diagnostic]:
    """`dead` names the rules already known never to fire."""
    source.require_rows()
    tests: dict[str, list[Leaf]] = {}
    for leaf in (leaf for expression in model.written.expressions.values() for leaf in leaves(expression)):
        tests.setdefault(leaf.condition.column, []).append(leaf)
    if faults := [fault for each in model.used_inputs for fault in _unreadable(model, each, tests[each.name], source)]:
        return faults
    table = read_inputs(source, model.used_inputs, model.header.missing)
    decisions = decide(model, table)
    hits = np.bincount(decisions, minlength=len(model.outcomes))
    idle = [_idle(model, at, table, decisions, source) for at in np.flatnonzero(hits[:-1] == 0).tolist()]
    return [*(fault for fault in idle if fault.rules[0] not in dead), *_stale(model, table, hits, source, target)]


def _unreadable(model: RuleList, column: Input, tests: list[Leaf], source: Source) -> Iterator[Diagnostic]:
    span = model.written.spans.get(("input", column.name), tests[0].span)
    try:
        name = source.find(column.name)
    except RulecError as error:
        yield Diagnostic("absent-column", span, str(error), "Correct the name, here or in the table.")
        return
    reader = ColumnReader(source, name, model.header.missing)
    filled = int(reader.distinct.counts[~reader.absent].sum())
    if column.type == "text":
        # Codes such as "12" are text that looks like numbers, so the look alone is no fault.
        wanted = {value for leaf in tests for value in leaf.condition.listed}
        wrong = bool(wanted) and wanted.union(column.values).isdisjoint(reader.texts) and reader.guess().type != "text"
    else:
        wrong = 2 * int(np.count_nonzero(~ColumnReader(source, name, ()).read(column.type).missing())) < filled
    if filled and wrong:
        message = (
            f"{format_name(column.name)} is {TYPE_WORDS[column.type]} here, but not in {source.origin}, "
            f"which has {reader.describe(~reader.absent)}."
        )
        yield Diagnostic("wrong-type", span, message, "Its tests cannot work. Correct the type, here or in the table.")


def _idle(model: RuleList, at: int, table: Table, decisions: NDArray[np.intp], source: Source) -> Diagnostic:
    rule = model.rules[at]
    takers = decisions[first_match(lower_rules([rule]), table) == 0]
    others = [model.names[other] for other in np.unique(takers).tolist()]
    hint = "No row meets its conditions. Check their values and units."
    if others:
        hint = f"It holds on {counted(len(takers), 'row')}, decided first by {named(others)}. Move it up, or remove it."
    message = f"Rule {shown_name(rule.name)} decides no row of {source.origin}."
    return Diagnostic("never-fires", span_of_outcome(model, rule.name), message, hint, (rule.name, *others))


def _stale(
    model: RuleList, table: Table, hits: NDArray[np.intp], source: Source, target: str | None
) -> Iterator[Diagnostic]:
    found: list[object] = hits.tolist()
    recorded: list[object] = [outcome.recorded_rows for outcome in model.outcomes]
    if answers := optional_target(source, model.header, model.classes, target):
        dataset = answers.dataset(source, table)
        measured = measured_outcomes(model.outcomes, dataset, decide(model, dataset.table))
        found = [_filled(each) if dataset.classes else each.rows for each in measured]
        if dataset.classes:
            recorded = [None if each.counts is None else _filled(each) for each in model.outcomes]
    stale = [name for name, was, now in zip(model.names, recorded, found, strict=True) if was not in (None, now)]
    if stale:
        message = f"The facts of {named(stale)} do not match {source.origin}."
        hint = "After an edit, refresh them with rulec refit. To compare them with a newer table, use rulec drift."
        yield Diagnostic("stale-facts", span_of_outcome(model, stale[0]), message, hint, tuple(stale))


def _filled(outcome: Outcome) -> dict[Label, int]:
    return {label: rows for label, rows in outcome.counts or () if rows}
