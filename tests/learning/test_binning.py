import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulec.data.table import Table
from rulec.learning.binning import _tallied, bin_table, midpoint
from rulec.learning.sampling import stratified_folds, stratified_share
from tests.samples import numbers, texts

FINITE = st.floats(allow_nan=False, allow_infinity=False)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(48, 60, 54), (1.9, 3.0, 2.45), (1e-06, 2e-06, 1.5e-06), (0.1 + 0.2, 0.4, 0.35), (5.099999904632568, 5.2, 5.15)],
)
def test_midpoints_have_no_noise_digits(low, high, expected):
    assert midpoint(low, high) == expected


@given(FINITE, FINITE)
def test_a_midpoint_separates_its_neighbours(one, other):
    low, high = sorted([one, other])
    for above in (high, math.nextafter(low, math.inf)):
        assert low == above or math.isinf(above) or low <= midpoint(low, above) < above


@pytest.mark.parametrize("distinct", [1, 7, 255, 256, 3000])
def test_bins_agree_with_the_printed_thresholds(distinct):
    rng = np.random.default_rng(distinct)
    values = np.append(rng.choice(rng.normal(size=distinct), 5000), np.nan)
    binned = bin_table(Table({"x": numbers(values)}, len(values)))
    (feature,) = binned.features
    thresholds = [midpoint(*pair) for pair in zip(feature.below.tolist(), feature.above.tolist(), strict=True)]
    expected = [0 if math.isnan(value) else 1 + sum(value > cut for cut in thresholds) for value in values.tolist()]
    assert binned.codes[0].tolist() == expected
    assert len(thresholds) >= min(distinct - 1, 240)


def test_many_values_are_cut_at_round_numbers():
    values = np.random.default_rng(0).integers(10_000, 90_000, 400_000)
    assert {25_000, 30_000, 65_000} < set(bin_table(Table({"x": numbers(values)}, len(values))).features[0].below)


@pytest.mark.parametrize("distinct", [3, 5000, 10**9])
def test_a_long_column_is_tallied_as_by_sorting(distinct):
    rng = np.random.default_rng(0)
    values = np.append(rng.integers(-distinct, distinct, 60_000) / 8, [0.0, -0.0])
    for own, sorted_ in zip(_tallied(values), np.unique(values, return_counts=True), strict=True):
        assert own.tolist() == sorted_.tolist()


def test_one_very_common_value_leaves_the_bins_to_the_others():
    values = np.append(np.zeros(9000), np.arange(1, 1001))
    assert bin_table(Table({"x": numbers(values)}, len(values))).features[0].bins > 200


def test_the_rarest_categories_share_a_bin():
    codes = np.append(np.arange(400), np.repeat(np.arange(146, 400), 2))
    binned = bin_table(Table({"x": texts(codes)}, len(codes)))
    assert binned.features[0].categories == tuple(f"v{code}" for code in range(146, 400))
    assert set(binned.codes[0, :146]) == {255}


def test_held_out_rows_keep_each_class_in_proportion():
    labels = np.repeat([0, 1, 2], [90, 30, 1]).astype(np.int32)
    rng = np.random.default_rng(0)
    assert np.bincount(labels[stratified_share(labels, 1 / 3, rng)], minlength=3).tolist() == [30, 10, 0]
    assert np.bincount(stratified_folds(labels, 5, rng)[labels == 1]).tolist() == [6] * 5
