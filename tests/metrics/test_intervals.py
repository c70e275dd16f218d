"""Intervals hold the truth about as often as they say."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from rulec.metrics.ranking import placements
from rulec.metrics.uncertainty import paired_auc_change, ratio_interval


@pytest.mark.parametrize(("top", "bottom"), [(0.3, 0.1), (0.03, 0.2), (0.9, 0.95)])
def test_a_ratio_of_shares(top, bottom):
    rng = np.random.default_rng(0)
    counts = zip(rng.binomial(60, top, 2000).tolist(), rng.binomial(200, bottom, 2000).tolist(), strict=True)
    intervals = (ratio_interval((one, 60), (other, 200)) for one, other in counts)
    assert 0.93 < np.mean([low <= top / bottom <= high for low, high in intervals]) < 0.975


def test_a_ratio_at_the_ends():
    assert ratio_interval((0, 10), (10, 10))[0] == 0
    low, high = ratio_interval((10, 10), (10, 10))
    assert low == pytest.approx(1 / high) == pytest.approx(0.7225, abs=1e-4)


def test_placements_give_the_auc_with_ties():
    rng = np.random.default_rng(0)
    risk = rng.integers(0, 6, 200) / 6
    positive = rng.random(200) < risk
    assert [part.mean() for part in placements(positive, risk)] == pytest.approx([roc_auc_score(positive, risk)] * 2)
    assert placements(np.ones(2, bool), risk[:2]) is None


def test_a_change_in_auc():
    rng, positive, held = np.random.default_rng(0), np.arange(200) < 60, []
    for _ in range(600):
        signal = positive + rng.normal(size=200)
        before, after = (placements(positive, signal + rng.normal(size=200) / 3) for _ in range(2))
        low, high = paired_auc_change(before, after)["interval"]
        held.append(low <= 0 <= high)
    assert 0.93 < np.mean(held) < 0.975
