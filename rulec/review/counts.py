"""How many rows of a table each rule takes. The page shows nothing else of the table."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

from rulec.data.inputs import read_inputs, readable_rows
from rulec.data.source import Source
from rulec.data.target_column import optional_target
from rulec.engine.interpreter import run_policy
from rulec.engine.steps import inputs_of
from rulec.ir.policy import Policy
from rulec.ir.rules import Outcome
from rulec.metrics.rule_records import measured_outcomes


class Counts(NamedTuple):
    # The page may be handed on, so this names no folder.
    table: str
    rows: int
    decided: int
    unreadable: int
    # By list and rule; and by problem, the rows that have it before any other.
    hits: Mapping[str, Mapping[str, int]]
    stopped: Mapping[str, int]
    # By rule of the main list, the true classes of its rows. Empty where the table has none.
    outcomes: Mapping[str, Outcome]
    # By used rule file, its hits on the rows that get a decision here.
    used: Mapping[str, Mapping[str, Mapping[str, int]]]


def count_rows(policy: Policy, source: Source, target: str | None) -> Counts:
    table = read_inputs(source.require_rows(), policy.used_inputs, policy.header.missing)
    readable, result = readable_rows(table, source), run_policy(policy, table)
    problems = Counter(result.problems.typed_cells().tolist() if result.problems else ())
    measured = {}
    is_labelled = policy.is_labelled and policy.classes and result.valid.any()
    if is_labelled and (answers := optional_target(source, policy.header, policy.classes, target)):
        scored = answers.labelled() & result.valid
        dataset = answers.without_inputs(source).take(result.valid[answers.labelled()])
        outcomes = measured_outcomes(policy.outcomes, dataset, result.fired[policy.labelled_list.name][scored])
        measured = dict(zip(policy.names, outcomes, strict=True))
    used = {
        use.name: replace(run_policy(use.model, inputs_of(use, result.table)), problems=result.problems).hits()
        for use in policy.uses
        if isinstance(use.model, Policy)
    }
    sizes = source.row_count, int(result.valid.sum()), int((~readable).sum())
    return Counts(PurePath(source.origin).name, *sizes, result.hits(), problems, measured, used)
