"""The classic method: one tree, a rule for each leaf, each pruned alone, sorted by estimated accuracy."""

from rulec.ir.rules import RuleList
from rulec.ir.schema import Schema
from rulec.learning.rules.bin_tests import Candidate
from rulec.learning.rules.coverage import drop_unused
from rulec.learning.rules.paths import paths_of
from rulec.learning.rules.regression import regression_list
from rulec.learning.rules.rule_pruning import prune_rules
from rulec.learning.rules.to_rule_list import rule_list
from rulec.learning.sample import Sample
from rulec.learning.trees.binned_tree import BinnedTree


def rules_of_tree(tree: BinnedTree, growing: Sample, validation: Sample | None, header: Schema) -> RuleList:
    if header.is_regression:
        return regression_list(tree, growing.followed_by(validation), header)
    return rule_list(*_pruned_and_sorted(tree, growing, validation), growing.binned.features, header)


def _pruned_and_sorted(tree: BinnedTree, growing: Sample, validation: Sample | None) -> tuple[list[Candidate], int]:
    """The rules in order, and the default class. With no validation rows, the estimate is pessimistic."""
    paths = list(paths_of(tree, growing.binned.features, inner=False))
    pruned = prune_rules(paths, growing if validation is None else validation, pessimistic=validation is None)
    pruned.sort(key=lambda rule: (-rule.accuracy, len(rule.tests)))
    known = growing.followed_by(validation)
    rules, uncovered = drop_unused(pruned, known.binned)
    left = known.take(uncovered)
    return rules, (left if left.weights.any() else known).best_constant()
