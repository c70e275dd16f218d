"""A file that only collects alerts, as the list that flags a row if any of its rules holds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rulec.data.batches import Batches
from rulec.data.dataset import Dataset
from rulec.data.estimators import unused_name
from rulec.data.table import Table
from rulec.data.target_column import TargetColumn, model_target
from rulec.errors import RulecError, quoted
from rulec.ir.policy import Policy
from rulec.ir.rules import Branch, Outcome
from rulec.ir.schema import Label, Target
from rulec.ir.steps import Collect, Decision, Score
from rulec.learning.bad_class import require_bad_class
from rulec.learning.refit.wording import with_listing
from rulec.learning.training_data import with_positive


def alert_lists(policy: Policy) -> list[Collect]:
    return [step for step in policy.steps if isinstance(step, Collect) and step.is_list]


def is_only_alerts(policy: Policy) -> bool:
    """Whether it collects alerts, and has no `decide`, `score` or output that `predict` names."""
    is_named = policy.header.target and policy.header.target.name == policy.main and policy.main in policy.columns
    decides = any(isinstance(step, Decision | Score) for step in policy.steps)
    return bool(alert_lists(policy)) and not (is_named or decides)


def is_judged_by_alerts(policy: Policy, batches: Batches, target: str | None) -> bool:
    """If such a file has other outputs too, only answers of two classes are about its alerts."""
    if not is_only_alerts(policy):
        return False
    return policy.main is None or len(model_target(batches, policy.header, policy.classes, target).classes) == 2


def rules_of(policy: Policy, steps: Sequence[Collect]) -> dict[str, tuple[Collect, Branch]]:
    """A rule's name follows that of its list, unless the file has no other."""
    return {
        rule.name if len(policy.listings) == 1 else f"{step.name}.{rule.name}": (step, rule)
        for step in steps
        for rule in step.rules
    }


def as_one_list(
    policy: Policy, batches: Batches, target: str | None, positive: Label | None
) -> tuple[Policy, TargetColumn, Label]:
    """The file with such a list as its main one, the true answers, which give it its labels, and the bad class."""
    answers = model_target(batches, policy.header, policy.classes, target)
    if len(answers.classes) != 2:
        found = f"has {len(answers.classes):,}" if answers.classes else "is a quantity"
        raise RulecError(
            f"Alerts are judged by a column of two classes, and {quoted(answers.name)} {found}. Name one with --target."
        )
    y = np.concatenate([answers.read(batch)[1] for batch in batches])
    known = Dataset(Table({}, len(y)), answers.name, answers.classes, y)
    known = with_positive(known, policy.ranks if positive is None else positive)
    require_bad_class(known, "A `collect` of alerts")
    bad, good = (Outcome(label=known.classes[at]) for at in (known.positive_class, 1 - known.positive_class))
    alerts = rules_of(policy, alert_lists(policy))
    rules = [Branch.giving(bad, name, rule.precondition, rule.keep) for name, (_, rule) in alerts.items()]
    name = unused_name(answers.name, [*policy.columns, *(part.name for part in policy.parts)])
    listed = replace(policy, ranks=None).with_header(target=Target(name=name, classes=known.classes))
    listed = listed.with_branches([*rules, Branch.giving(good)])
    tests = {name: step.written.expressions.get(rule.name) for name, (step, rule) in alerts.items()}
    worded = {name: test for name, test in tests.items() if test is not None}
    return with_listing(listed, listed.labelled_list, listed.branches, worded), answers, bad.label


def from_one_list(policy: Policy, listed: Policy) -> Policy:
    """With the tests that its rules have in that list. A rule that is not there goes."""
    tuned, tests = {each.name: each for each in listed.rules}, listed.labelled_list.written.expressions
    rules = rules_of(policy, alert_lists(policy))
    for step in alert_lists(policy):
        own = {name: rule for name, (listing, rule) in rules.items() if listing is step and name in tuned}
        if not own:
            raise RulecError(
                f"Within this budget no rule of {quoted(step.name)} is worth its alerts, and a `collect` needs one. "
                "Delete it, or write `keep` before one of its rules."
            )
        branches = [replace(rule, precondition=tuned[name].precondition) for name, rule in own.items()]
        branches += [each for each in step.branches if not each.precondition]
        policy = with_listing(
            policy, step, branches, {rule.name: tests[name] for name, rule in own.items() if name in tests}
        )
    return policy
