"""A rule file compiled into this process, for one row at a time. It needs no table, and keeps no state."""

import math
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from typing import Any

from rulec.backends.python.spelling import PYTHON
from rulec.backends.step_source import requirement_faults, steps_source
from rulec.data.rows import no_decision, row_reader
from rulec.ir.outputs import reason_columns
from rulec.ir.policy import Policy
from rulec.ir.program import Lookup, Program, Steps
from rulec.ir.steps import PROBLEM, listings_of
from rulec.lowering import lower_stepwise
from rulec.resources import read_resource

# The named values, with None for missing; and for each list, the name of the rule that held, or a `collect`'s names.
# Then each reason for which the row gets no decision.
Trace = tuple[dict[str, Any], dict[str, Any], list[str]]
RowFunction = Callable[[Mapping[str, Any]], Trace]
Decider = Callable[[Mapping[str, Any], int | None], dict[str, Any]]


def row_function(program: Program, steps: Steps, names: Sequence[str]) -> RowFunction:
    """Gives the values of `names` as they were computed, whether or not the row gets a decision."""
    module: dict[str, Any] = {"math": math, "date": date, "datetime": datetime}
    source = read_resource("templates/python/operations.py.j2") + steps_source(PYTHON, program, steps, names)
    exec(compile(f"from __future__ import annotations\n{source}", "<rules>", "exec"), module)
    run, read = module["_run"], row_reader(program._replace(output=steps), module["MISSING"])
    behind = requirement_faults(steps)

    def trace(row: Mapping[str, Any]) -> Trace:
        inputs, problems = read(row)
        values, rules, broken = run(inputs)
        if broken:
            problems += [name for name in broken if set(problems).isdisjoint(behind[name])]
        if behind and problems:
            values[PROBLEM] = problems[0]
        return values, rules, problems

    if not (isinstance(lookup := program.output, Lookup) and (main := steps.main) and main in names):
        return trace
    # A label may be a whole number with more digits than a float holds.
    labels = {name: each.label for name, each in zip(lookup.names, lookup.outcomes, strict=True)}

    def labelled(row: Mapping[str, Any]) -> Trace:
        values, rules, problems = trace(row)
        values[main] = labels[rules[main]]
        return values, rules, problems

    return labelled


def reasons_of(steps: Steps) -> Callable[[Mapping[str, Any]], list[str]]:
    """From the rules that held to the score's reasons, the largest shortfall first."""
    score = steps.scorecard
    factors = zip(listings_of(score), score.factors, strict=True) if score else ()
    shortfalls = [
        (
            name,
            {
                rule.name: (short, why)
                for rule, short, why in zip(each.branches, each.shortfalls, each.reasons, strict=True)
            },
        )
        for name, each in factors
    ]

    def reasons(rules: Mapping[str, Any]) -> list[str]:
        short = sorted([by[rules[name]] for name, by in shortfalls], key=lambda pair: -pair[0])
        return [reason for _, reason in short if reason]

    return reasons


def decider_of(policy: Policy) -> Decider:
    """From a row, and the number of reasons to give, to the outputs."""
    program, steps = lower_stepwise(policy)
    run, reasons_for = row_function(program, steps, steps.outputs), reasons_of(steps)

    def decide(row: Mapping[str, Any], reasons: int | None) -> dict[str, Any]:
        outputs, rules, problems = run(row)
        if problems:
            raise no_decision(problems, row)
        if reasons is not None:
            given = iter(reasons_for(rules))
            outputs |= {column.name: next(given, None) for column in reason_columns(steps, reasons)}
        return outputs

    return decide
