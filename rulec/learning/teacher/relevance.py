"""Tells the columns that bear on the class from those that may be noise."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rulec.ir.trees import LEAF
from rulec.learning import config
from rulec.learning.sample import Sample
from rulec.learning.trees.binned_tree import BinnedTree


def column_doubts(trees: Sequence[BinnedTree], sample: Sample, rng: np.random.Generator) -> NDArray[np.float64]:
    """For each feature, from 0 where it surely matters to 1 where nothing shows that it does.

    A sign test on rows that each tree did not see: shuffling a column of noise mends as many answers as it breaks.
    """
    by_row, settings = sample.binned.by_row, config.Relevance
    lead, variance = np.zeros((2, by_row.shape[1]))
    for tree in trees:
        used = np.setdiff1d(tree.nodes["feature"], [LEAF]).astype(np.intp)
        count = min(settings.predictions, settings.max_cells // by_row.shape[1]) // max(len(used), 1)
        rows = rng.permutation(np.delete(np.arange(len(sample)), tree.rows))[: max(count, settings.min_rows)]
        donors, labels = rng.integers(len(sample), size=len(rows)), sample.labels[rows]
        shuffled = tree.nodes["label"][tree.shuffled_leaves(by_row[rows], by_row[donors], used)]
        broken = sample.weights[rows] * ((tree.labels(by_row[rows]) == labels) * 1.0 - (shuffled == labels))
        lead[used] += broken.sum(axis=1)
        variance[used] += np.square(broken).sum(axis=1)
    return np.asarray(1 / (1 + (np.maximum(lead, 0) / np.sqrt(variance + 1) / settings.even_odds) ** 2))
