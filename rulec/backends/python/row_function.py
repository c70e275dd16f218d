"""A rule file compiled into this process, for one row at a time. It needs no table, and keeps no state."""

import math
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from typing import Any

from rulec.backends.python.spelling import PYTHON
from rulec.backends.step_source import requirement_faults, steps_source
from rulec.data.rows import no_decision, row_reader
from rulec.ir.outputs import branch_probabilities, has_probabilities, nested, reason_columns
from rulec.ir.policy import Policy
from rulec.ir.program import Lookup, Program, Steps
from rulec.ir.steps import PROBLEM, Use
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
    uses = (step for step in steps.steps if isinstance(step, Use))
    module["_USED"] = {step.name: (_used(steps.programs[step.name]), step.problems) for step in uses}
    source = read_resource(PYTHON.operations) + steps_source(PYTHON, program, steps, names)
    exec(compile(f"from __future__ import annotations\n{source}", "<rules>", "exec"), module)
    run, read = module["_run"], row_reader(program._replace(output=steps), module["MISSING"])
    behind, has_problem = requirement_faults(steps), bool(steps.requirements)

    def trace(row: Mapping[str, Any]) -> Trace:
        inputs, problems = read(row)
        values, rules, broken = run(inputs)
        if broken:
            problems += [name for name in broken if set(problems).isdisjoint(behind[name])]
        if has_problem and problems:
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


def _used(program: Program) -> Callable[[Mapping[str, Any]], tuple[list[Any], list[str]]]:
    """From a row to a used model's outputs and probabilities, and its problems."""
    if not isinstance(steps := program.output, Steps):
        return _exported(program)
    run, classes = row_function(program, steps, names := steps.single_outputs), program.classes
    score, decision = steps.scorecard, steps.main_list if has_probabilities(program) else None
    shares = zip(decision.branches, branch_probabilities(decision, classes), strict=True) if decision else ()
    by_rule = {branch.name: own for branch, own in shares}

    def used(row: Mapping[str, Any]) -> tuple[list[Any], list[str]]:
        values, rules, problems = run(row)
        if score and score.odds:
            own: Sequence[Any] = [score.odds.probability(label, values[score.name]) for label in classes]
        else:
            own = by_rule[rules[decision.name]] if decision else ()
        return [*map(values.get, names), *own], problems

    return used


def _exported(program: Program) -> Callable[[Mapping[str, Any]], tuple[list[Any], list[str]]]:
    """By the code of its export, which needs no table."""
    from rulec.backends.python.backend import loaded_module

    module = loaded_module(program)
    read, decide = row_reader(program, module["MISSING"]), module["_decide"]

    def used(row: Mapping[str, Any]) -> tuple[list[Any], list[str]]:
        inputs, problems = read(row)
        decision = decide(inputs)
        return [decision.label, *(module["_probabilities"](decision).values() if program.classes else ())], problems

    return used


def reasons_of(steps: Steps) -> Callable[[Mapping[str, Any]], list[str]]:
    """From the rules that held to the score's reasons, the largest shortfall first."""
    lines = steps.scorecard.short_lines if steps.scorecard else []
    return lambda rules: [reason for factor, rule, reason, _ in lines if rules[factor] == rule]


def decider_of(policy: Policy) -> Decider:
    """From a row, and the number of reasons to give, to the outputs."""
    program, steps = lower_stepwise(policy)
    run, reasons_for = row_function(program, steps, steps.outputs), reasons_of(steps)

    def decide(row: Mapping[str, Any], reasons: int | None) -> dict[str, Any]:
        outputs, rules, problems = run(row)
        if problems:
            raise no_decision(program, problems, row)
        if reasons is not None:
            given = iter(reasons_for(rules))
            outputs |= {column.name: next(given, None) for column in reason_columns(steps, reasons)}
        return nested(outputs, steps.paths) if steps.paths else outputs

    return decide
