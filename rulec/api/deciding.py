"""One row at a time, with no table."""

from collections.abc import Callable, Mapping
from typing import Any

from rulec.backends.python.row_function import row_function
from rulec.errors import RulecError, quoted
from rulec.ir.outputs import reason_columns
from rulec.ir.policy import RuleFile, as_policy
from rulec.ir.rules import RuleList
from rulec.ir.steps import PROBLEM, listings_of
from rulec.lowering import lower, lower_policy

Decider = Callable[[Mapping[str, Any], int | None], dict[str, Any]]


def decider_of(model: RuleFile) -> Decider:
    """From a row, and the number of reasons to give, to the outputs."""
    policy = as_policy(model)
    steps = lower_policy(policy)
    run, has_problem = row_function(lower(policy), steps, steps.outputs), bool(steps.requirements)
    score, main = steps.scorecard, steps.main or ""
    factors = zip(listings_of(score), score.factors, strict=True) if score else ()
    shortfalls = [
        (name, factor.name, {rule.name: short for rule, short in zip(factor.branches, factor.shortfalls, strict=True)})
        for name, factor in factors
    ]
    # A plain list's label may be a whole number with more digits than a float holds.
    labels = (
        {n: each.label for n, each in zip(model.names, model.outcomes, strict=True)}
        if isinstance(model, RuleList)
        else {}
    )

    def decide(row: Mapping[str, Any], reasons: int | None) -> dict[str, Any]:
        outputs, rules = run(row)
        if has_problem and outputs[PROBLEM] is not None:
            raise RulecError(f"The row breaks the requirement {quoted(outputs[PROBLEM])}.")
        if labels:
            outputs[main] = labels[rules[main]]
        if reasons is not None:
            short = sorted(((by[rules[name]], title) for name, title, by in shortfalls), key=lambda pair: -pair[0])
            titles = (title for points, title in short if points)
            outputs |= {column.name: next(titles, None) for column in reason_columns(steps, reasons)}
        return outputs

    return decide
