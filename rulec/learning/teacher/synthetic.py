"""Made-up rows that resemble the real ones."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rulec.learning import config
from rulec.learning.binning import MISSING_BIN, Binned, Codes
from rulec.learning.sample import Sample
from rulec.learning.trees.binned_tree import BinnedTree


def blend_rows(
    binned: Binned, parents: NDArray[np.intp], trees: Sequence[BinnedTree], rng: np.random.Generator
) -> Codes:
    """A row of bins for each parent, with some cells from a partner that a tree puts near it.

    Partners agree on what the trees found to matter, and differ freely on the rest.
    """
    by_row = binned.by_row
    shares = zip(trees, np.array_split(parents, len(trees)), strict=True)
    partners = np.concatenate([_neighbours(tree, by_row, rows, rng) for tree, rows in shares])
    own, other = by_row[parents], by_row[partners]
    blended = np.where(rng.random(own.shape, np.float32) < config.Synthetic.swapped_share, other, own)
    noise = rng.standard_normal(own.shape, np.float32) * config.Synthetic.jitter * (own.astype(np.float32) - other)
    moved = np.clip(np.rint(blended + noise), 1, (binned.bins - 1).astype(np.float32)).astype(np.uint8)
    return np.where(binned.ordered & (own != MISSING_BIN) & (other != MISSING_BIN), moved, blended)


def _neighbours(tree: BinnedTree, by_row: Codes, rows: NDArray[np.intp], rng: np.random.Generator) -> NDArray[np.intp]:
    if not len(tree.rows):
        return rows
    leaves = tree.leaves(by_row[rows])
    first = np.maximum(tree.nodes["start"][leaves] - config.Synthetic.partner_distance, 0)
    end = np.minimum(tree.nodes["end"][leaves] + config.Synthetic.partner_distance, len(tree.rows))
    return np.asarray(tree.rows[rng.integers(first, end)], np.intp)


def with_synthetic_rows(
    sample: Sample,
    count: int,
    weight: float,
    trees: Sequence[BinnedTree],
    answer: Callable[[Codes], NDArray[np.float64]],
    rng: np.random.Generator,
) -> Sample:
    """Followed by `count` rows whose `values` the teacher gives.

    These weigh `weight` for each real row, but no row more than its parent. The total weight stays as it was.
    """
    parents, weight = rng.permutation(np.arange(count) % len(sample)), min(weight, count / len(sample))
    blended = blend_rows(sample.binned, parents, trees, rng)
    binned = Binned(sample.binned.features, np.ascontiguousarray(blended.T))
    weights = sample.weights[parents] * weight * len(sample) / count
    both = sample.followed_by(Sample(binned, sample.labels[parents], weights, sample.reward, answer(blended)))
    return replace(both, weights=both.weights / (1 + weight))
