"""The classic method: one tree, a rule for each leaf, each pruned alone, sorted by estimated accuracy."""

from rulec.rules.bintests import MOST_LISTED, Candidate
from rulec.rules.paths import paths_of
from rulec.rules.pruning import prune_rules
from rulec.rules.sifting import drop_idle
from rulec.train.grower import grow_tree
from rulec.train.sample import Sample
from rulec.train.splitting import Growth

# Leaves grow with the table so that there are never more than this many, which bounds the cost of pruning.
_MOST_LEAVES = 10_000


def learn_classic(growing: Sample, validation: Sample | None, criterion: int, jobs: int) -> tuple[list[Candidate], int]:
    """The rules in order, and the default class. With no validation rows, the estimate is pessimistic."""
    min_leaf = max(2, len(growing) // _MOST_LEAVES)
    tree = grow_tree(growing, Growth(criterion, min_leaf, charge_choice=True, most_listed=MOST_LISTED), jobs=jobs)
    paths = list(paths_of(tree, growing.binned.features, inner=False))
    pruned = prune_rules(paths, growing if validation is None else validation, pessimistic=validation is None)
    pruned.sort(key=lambda rule: (-rule.accuracy, len(rule.tests)))
    known = growing if validation is None else growing.followed_by(validation)
    rules, uncovered = drop_idle(pruned, known.binned)
    left = known.take(uncovered)
    return rules, (left if left.weights.any() else known).best_constant()
