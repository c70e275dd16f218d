"""A list that replaces an earlier one keeps the names of the rules that survive, so that a diff stays small."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.data.table import Table
from rulec.engine.first_match import meets
from rulec.errors import RulecError
from rulec.ir.models import AnyModel
from rulec.ir.policy import Policy
from rulec.ir.rules import Branch, unused_rule_names
from rulec.learning.by_value import copy_name, loose_copies, without_copies
from rulec.learning.rules.unknowns import is_guard
from rulec.storage import opener_in, read_rule_text

# Two rules are the same one if this share of the rows that either holds on are common to both.
_MIN_OVERLAP = 0.5
_MAX_ROWS = 10_000


def with_earlier_names(model: AnyModel, path: str | None, dataset: Dataset) -> AnyModel:
    """Unchanged unless `path` holds a rule file for the same target."""
    if not isinstance(model, Policy) or model.scorecard or path is None or not Path(path).is_file():
        return model
    from rulec.dsl.parser import parse_rules

    try:
        earlier = parse_rules(read_rule_text(path), path, opener_in(Path(path).parent))
    except RulecError:
        return model
    same_target = earlier.header.target and earlier.header.target.name == dataset.target
    if not (same_target and earlier.is_labelled):
        return model
    # A copy that flags by value is named after its rule.
    branches = list(_renamed(without_copies(model), without_copies(earlier), dataset.table).branches)
    for at in loose_copies(model):
        name = copy_name(branches[at], [each.name for each in branches])
        branches.insert(at, replace(model.branches[at], name=name))
    return model.with_branches(branches)


def _renamed(model: Policy, earlier: Policy, table: Table) -> Policy:
    """Kept rules have their own names. A new rule never gets the name of one that is gone."""
    kept = {rule.name for rule in model.rules if rule.keep}
    sample = table.take(slice(None, None, table.row_count // _MAX_ROWS + 1))
    readable = {
        each.name
        for each in earlier.tested_columns
        if each.name in table.columns
        and table.columns[each.name].type == each.type
        and (each.type != "ordered" or table.columns[each.name].categories == each.values)
    }
    old = [
        rule
        for rule in earlier.rules
        if rule.name not in kept and all(each.column in readable for each in rule.conditions)
    ]
    new = [rule for rule in model.rules if not rule.keep]
    before, after = (_coverage(rules, sample) for rules in (old, new))
    common = after @ before.T
    overlap = common / np.maximum(after.sum(axis=1)[:, None] + before.sum(axis=1) - common, 1)
    names: dict[str, str] = {}
    taken: set[int] = set()
    for at, was in sorted(np.argwhere(overlap >= _MIN_OVERLAP).tolist(), key=lambda pair: -overlap[tuple(pair)]):
        # In a ranking list the label follows from the rate, and is no part of what the rule is.
        alike = model.ranks is not None or new[at].facts.label == old[was].facts.label
        if alike and new[at].name not in names and was not in taken:
            names[new[at].name] = old[was].name
            taken.add(was)
    if not names:
        return model
    # These hold on hardly any row, and so overlap with nothing.
    guards = {rule.name for rule in new if is_guard(rule) and rule.name.startswith("unknown")}
    names |= {name: name for name in guards - names.keys() - {*names.values()}}
    fresh = unused_rule_names({*earlier.names, *kept})
    rules = (rule if rule.keep else replace(rule, name=names.get(rule.name) or next(fresh)) for rule in model.rules)
    return model.with_branches([*rules, model.branches[-1]])


def _coverage(rules: Sequence[Branch], table: Table) -> NDArray[np.float32]:
    """A row for each rule, with 1 where it holds."""
    holding = [meets(rule.precondition, table) for rule in rules]
    return np.array(holding, np.float32).reshape(len(rules), table.row_count)
