"""The classic method: one tree, a rule for each leaf, each pruned alone, sorted by estimated accuracy."""

from rulec.rules.bintests import Candidate
from rulec.rules.paths import paths_of
from rulec.rules.pruning import prune_rules
from rulec.rules.sifting import drop_idle
from rulec.train.sample import Sample
from rulec.train.tree import BinnedTree


def classic_rules(tree: BinnedTree, growing: Sample, validation: Sample | None) -> tuple[list[Candidate], int]:
    """The rules in order, and the default class. With no validation rows, the estimate is pessimistic."""
    paths = list(paths_of(tree, growing.binned.features, inner=False))
    pruned = prune_rules(paths, growing if validation is None else validation, pessimistic=validation is None)
    pruned.sort(key=lambda rule: (-rule.accuracy, len(rule.tests)))
    known = growing if validation is None else growing.followed_by(validation)
    rules, uncovered = drop_idle(pruned, known.binned)
    left = known.take(uncovered)
    return rules, (left if left.weights.any() else known).best_constant()
