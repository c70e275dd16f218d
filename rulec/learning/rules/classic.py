"""The classic method: one tree, a rule for each leaf, each pruned alone, sorted by estimated accuracy."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from rulec.learning import config
from rulec.learning.objective import Accuracy
from rulec.learning.rules.bin_tests import Candidate, FoundList
from rulec.learning.rules.bitsets import rows_passing
from rulec.learning.rules.coverage import drop_unused
from rulec.learning.rules.list_state import ListState
from rulec.learning.rules.paths import paths_of
from rulec.learning.rules.rule_pruning import prune_rules
from rulec.learning.rules.search_rows import ScoredRule
from rulec.learning.sample import Sample
from rulec.learning.trees.binned_tree import BinnedTree


def rules_of_tree(tree: BinnedTree, growing: Sample, validation: Sample | None) -> FoundList:
    """With no validation rows, the estimate is pessimistic."""
    paths = list(paths_of(tree, growing.binned.features, inner=False))
    pruned = prune_rules(paths, growing if validation is None else validation, pessimistic=validation is None)
    pruned.sort(key=lambda rule: (-rule.accuracy, len(rule.tests)))
    known = growing.followed_by(validation)
    found = _with_default(pruned, known)
    return found if validation is None else _with_default(_paying(found, known), known)


def _with_default(rules: Sequence[Candidate], known: Sample) -> FoundList:
    used, uncovered = drop_unused(rules, known.binned)
    left = known.take(uncovered)
    return FoundList(used, (left if left.weights.any() else known).best_constant())


def _paying(found: FoundList, known: Sample) -> list[Candidate]:
    """The rules without which the list does worse, by more than their length is worth.

    The growing rows count too, or a small table would lose every rule that no validation row happens to meet.
    """
    settings = config.Classic
    sample = known.take(slice(None, None, len(known) // settings.max_rows + 1))
    objective = Accuracy.for_sample(sample, settings.price, simplicity=1)
    state = ListState(objective.rows(sample), found.default)
    # Each rule's priority is its place, so that ties keep their order.
    entries = [
        ScoredRule(
            rule.tests,
            rule.label,
            1 - at / len(found.rules),
            np.bitwise_and.reduce(rows_passing(rule.tests, state.rows.planes), keepdims=True),
        )
        for at, rule in enumerate(found.rules)
    ]
    state.restore(entries, found.default)
    kept, length = [True] * len(entries), sum(len(rule.tests) for rule in found.rules)
    # Harmful rules go first, while length is still cheap, since they make the good rules below them look idle.
    for prices in map(objective.dearer, settings.price_steps):
        for at, entry in reversed(list(enumerate(entries))):
            if not kept[at]:
                state.add(entry)
                length += len(entry.tests)
            with_it = prices.value(state.total_reward, length)
            state.remove(entry)
            kept[at] = prices.value(state.total_reward, length - len(entry.tests)) <= with_it
            if kept[at]:
                state.add(entry)
            else:
                length -= len(entry.tests)
    return list(compress(found.rules, kept))
