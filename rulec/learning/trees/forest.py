"""Bagging and random forests: trees on bootstrap samples, each judged on the rows that it did not see."""

from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.ir.schema import Schema
from rulec.ir.trees import Forest, Nodes
from rulec.learning import config
from rulec.learning.binning import Codes
from rulec.learning.sample import Sample
from rulec.learning.sampling import out_of_bag, seeds
from rulec.learning.trees.binned_tree import BinnedTree
from rulec.learning.trees.grower import grow_tree
from rulec.learning.trees.splitting import TreeSettings
from rulec.learning.trees.to_model import draft_nodes, finish_nodes, gain_by_feature, shares_of
from rulec.progress import report_stage
from rulec.workers import distribute


class GrownForest(NamedTuple):
    model: Forest
    # The rows that some tree did not see, and the class or number that those trees give each.
    unseen: NDArray[np.intp]
    predicted: NDArray[np.float64]
    # Each class's share of their votes.
    shares: NDArray[np.float64]


class _Plan(NamedTuple):
    sample: Sample
    by_row: Codes
    # Each row's chance of being drawn, or None where all are alike.
    chances: NDArray[np.float64] | None
    settings: TreeSettings


class _Member(NamedTuple):
    draft: Nodes
    unseen: NDArray[np.intp]
    predicted: NDArray[np.float64]
    # By feature: the gain, and the rise in loss when the feature is shuffled.
    gains: NDArray[np.float64]
    shuffle_losses: NDArray[np.float64]


def grow_forest(
    sample: Sample,
    header: Schema,
    kind: Literal["bagging", "forest"],
    settings: TreeSettings,
    trees: int,
    rng: np.random.Generator,
    jobs: int,
) -> GrownForest:
    # A tree grown to pure leaves is hardly affected by weights, so they set each row's chance of being drawn.
    chances = sample.weights / sample.weights.sum() if np.ptp(sample.weights) else None
    plan = _Plan(replace(sample, weights=np.ones(len(sample))), sample.binned.by_row, chances, settings)
    features, values = sample.binned.features, sample.values
    votes, voters = np.zeros((len(sample), sample.class_count)), np.zeros(len(sample))
    gains, shuffle_losses = np.zeros((2, len(features)))
    drafts: list[Nodes] = []
    for member in distribute(_grow_member, plan, seeds(rng, trees), jobs):
        report_stage(f"Growing tree {len(drafts) + 1} of {trees}")
        drafts.append(member.draft)
        gains, shuffle_losses = gains + member.gains, shuffle_losses + member.shuffle_losses
        voters[member.unseen] += 1
        if values is None:
            votes[member.unseen, member.predicted.astype(np.intp)] += 1
        else:
            votes[member.unseen, 0] += member.predicted
    unseen = np.flatnonzero(voters)
    predicted = votes[unseen].argmax(axis=1).astype(np.float64) if values is None else votes[unseen, 0] / voters[unseen]
    # Accuracy and R² are both one less a loss, in this unit.
    unit = 1.0 if values is None else float(values.var()) or 1.0
    header, used = finish_nodes(drafts, features, header)
    model = Forest(
        kind=kind,
        header=header,
        trees=tuple(drafts),
        out_of_bag=round(1 - _loss(sample, unseen, predicted) / unit, 6) if len(unseen) else None,
        gain_importance=shares_of(gains[used]),
        permutation_importance=tuple((shuffle_losses[used] / (trees * unit)).round(6).tolist()),
    )
    return GrownForest(model, unseen, predicted, votes[unseen] / voters[unseen, None])


def _grow_member(plan: _Plan, seed: int) -> _Member:
    sample, rng = plan.sample, np.random.default_rng(seed)
    times, unseen = out_of_bag(_bootstrap(len(sample), plan.chances, rng), sample.groups, rng)
    tree = grow_tree(sample, plan.settings, times=times, seed=seed)
    answers = leaf_answers(tree, sample, times)
    predicted = answers[tree.leaves(plan.by_row.take(unseen, axis=0))]
    gains = gain_by_feature(tree, len(sample.binned.features))
    shuffle_losses, used = np.zeros(len(gains)), np.flatnonzero(gains)
    if len(unseen) and len(used):
        count = min(max(config.Trees.shuffled_predictions // len(used), config.Trees.min_shuffled_rows), len(unseen))
        chosen = rng.choice(len(unseen), count, replace=False)
        rows, donors = unseen[chosen], rng.permutation(unseen[chosen])
        usual = _loss(sample, rows, predicted[chosen])
        shuffled = answers[tree.shuffled_leaves(plan.by_row[rows], plan.by_row[donors], used)]
        shuffle_losses[used] = [_loss(sample, rows, each) - usual for each in shuffled]
    return _Member(draft_nodes(tree, sample.binned.features, answers), unseen, predicted, gains, shuffle_losses)


def _bootstrap(rows: int, chances: NDArray[np.float64] | None, rng: np.random.Generator) -> NDArray[np.intp]:
    """How often each row is drawn."""
    if chances is not None:
        # Heavy rows would be in every tree and never be scored, so each tree first sets a third of all rows aside.
        allowed = chances * (rng.random(rows) < 2 / 3)
        chances = allowed / allowed.sum() if allowed.any() else chances
    return np.bincount(rng.choice(rows, rows, p=chances), minlength=rows)


def leaf_answers(tree: BinnedTree, sample: Sample, times: NDArray[Any]) -> NDArray[np.float64]:
    """Each leaf's class, or the mean of its rows, each counted so many `times`."""
    if sample.values is None:
        return np.asarray(tree.nodes["label"], np.float64)
    leaves, weights = tree.own_leaves(), times[tree.rows] * (1.0 if tree.fractions is None else tree.fractions)
    totals, sizes = (
        np.bincount(leaves, each, len(tree.nodes)) for each in (weights * sample.values[tree.rows], weights)
    )
    return np.asarray(totals / np.where(sizes > 0, sizes, 1))


def _loss(sample: Sample, rows: NDArray[np.intp], predicted: NDArray[np.float64]) -> float:
    """The error rate, or the mean squared error."""
    errors = predicted != sample.labels[rows] if sample.values is None else (predicted - sample.values[rows]) ** 2
    return float(errors.sum() / len(rows))
