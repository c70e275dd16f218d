"""The columns that a ladder may test, and the tests that it may make on each.

A row gets the highest rate among the rules that it meets. So risk moves along a column only as the tests on it do.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.data.table import Column, Rows, Table
from rulec.learning import config
from rulec.learning.binning import MAX_BINS, MISSING_BIN, Binned, Feature, Permits, bin_like, bin_table, with_bins_for
from rulec.learning.goal import risk_sample
from rulec.learning.options import SizeLimits
from rulec.learning.privacy import is_private
from rulec.learning.rules.bin_tests import MISSING_BIT, BinTest, directions_of
from rulec.learning.sample import Sample, at_most_rows
from rulec.learning.screening import passing_columns
from rulec.learning.shapes import Shape, shape_of
from rulec.learning.teacher.boosting import Booster, risk_teacher
from rulec.learning.teacher.evidence import evidence_beside, evidence_of, significant


class LadderRows(NamedTuple):
    # Its `values` are each row's probability of the positive class, and its features have `permits`.
    sample: Sample
    teacher: Booster
    # The same features, with every value that the rows have.
    as_met: tuple[Feature, ...]


def ladder_rows(
    dataset: Dataset, rows: Rows, limits: SizeLimits, alert_rate: float | None, rng: np.random.Generator, jobs: int
) -> LadderRows | None:
    """None if no column bears on the risk."""
    dataset = dataset.without(passing_columns(dataset))
    # Each special code may need two more cuts.
    as_met = bin_table(dataset.table, rows, jobs, MAX_BINS - 2 - 4 * config.Shapes.most_codes - 2)
    as_met = as_met.with_trends(dataset.monotone)
    sample = risk_sample(dataset, as_met, rows, dataset.positive_class)
    features, codes = [], as_met.codes
    shapes: list[Shape | None] = []
    for at, feature in enumerate(as_met.features):
        column = dataset.table.columns[feature.name].take(rows)
        shapes.append(None if feature.name in dataset.free else _shape(feature, column, sample))
        features.append(_with_own_bins(feature, column, shapes[-1]))
        if features[-1] is not feature:
            codes[at] = bin_like(features[-1:], Table({feature.name: column}, len(sample))).codes[0]
    sample = replace(sample, binned=Binned(tuple(features), codes))
    rows_by_bin = [np.bincount(own, minlength=each.bins) for each, own in zip(features, codes, strict=True)]
    sample = at_most_rows(sample, config.Ranking.max_measured_rows, sample.numbers, rng)
    asked = np.array([bool(each.trend) or each.name in dataset.free for each in features], np.bool_)
    directions, teacher = _relevant(sample, asked, rng)
    if teacher is None:
        return None
    # The first rule's rows are flagged whatever their risk, so they must not use up the alerts.
    few = min(config.Ranking.unknown_share, config.Alerts.unknown_share * (alert_rate or 1))
    for at, direction in directions.items():
        shape = shapes[at]
        if shape and not shape.direction:
            shape = shape._replace(direction=direction)
        features[at] = _permitting(features[at], rows_by_bin[at], shape, limits, few, _are_blanks_risky(sample, at))
    sample = _only(replace(sample, binned=replace(sample.binned, features=tuple(features))), list(directions))
    return LadderRows(sample, teacher, tuple(as_met.features[at] for at in directions))


def _relevant(
    sample: Sample, asked: NDArray[np.bool_], rng: np.random.Generator
) -> tuple[dict[int, int], Booster | None]:
    """The features that matter alone, or beside those that do, each with its direction there. And their teacher."""
    alone = evidence_of(sample, np.full(len(sample), np.average(sample.numbers, weights=sample.weights)))
    directions = {at: alone[at].direction for at in np.flatnonzero(significant(alone) | asked).tolist()}
    if not directions:
        return {}, None
    first = _only(sample, list(directions))
    teacher, others = risk_teacher(first, rng), [at for at in range(len(alone)) if at not in directions]
    beside = evidence_beside(_only(sample, others), teacher.predict(first.binned.by_row))
    if not (more := {others[at]: beside[at].direction for at in np.flatnonzero(significant(beside)).tolist()}):
        return directions, teacher
    directions = dict(sorted((directions | more).items()))
    return directions, risk_teacher(_only(sample, list(directions)), rng)


def _only(sample: Sample, places: list[int]) -> Sample:
    features = tuple(sample.binned.features[at] for at in places)
    return replace(sample, binned=Binned(features, sample.binned.codes[places]))


def _shape(feature: Feature, column: Column, sample: Sample) -> Shape | None:
    """A direction that the user gave is about all numbers, so that column has no codes."""
    if not feature.is_ordered:
        return None
    if feature.trend:
        return Shape(direction=feature.trend)
    shape = shape_of(column.values, sample.numbers, sample.weights)
    if shape.codes and np.count_nonzero(np.isin(column.values, shape.codes)) < config.Shapes.few_rows:
        return shape_of(column.values, sample.numbers, sample.weights, has_codes=False)
    return shape


def _with_own_bins(feature: Feature, column: Column, shape: Shape | None) -> Feature:
    """A bin for each special code, and one for all the text that the rows hardly have, or do not have at all."""
    if feature.type != "text":
        return with_bins_for(feature, column, shape.codes) if shape and shape.codes else feature
    counts = np.bincount(column.values[~column.missing()], minlength=len(column.categories))
    few = min(config.Shapes.few_rows, len(column.values) * config.Ranking.small_table_share)
    met = {column.categories[at] for at in np.flatnonzero(counts >= few)}
    return replace(feature, categories=tuple(each for each in feature.categories if each in met), has_rare=True)


def _are_blanks_risky(sample: Sample, at: int) -> bool:
    blank, excess = (
        sample.binned.codes[at] == MISSING_BIN,
        sample.numbers - np.average(sample.numbers, weights=sample.weights),
    )
    return bool(np.dot(excess[blank], sample.weights[blank]) > 0)


def _permitting(
    feature: Feature,
    rows: NDArray[np.intp],
    shape: Shape | None,
    limits: SizeLimits,
    few_share: float,
    are_blanks_risky: bool,
) -> Feature:
    """What learning hardly met must never lower the risk. Either the first rule takes it, or it passes every test.

    The first rule is far easier to read, but it overstates the risk, so it takes at most `few_share` of the rows.
    Blanks that are many, and riskier than the other rows, pass every test too.
    """
    settings, rare = config.Ranking, 1 << feature.bins - 1
    seldom = (rows <= few_share * rows.sum()) & (limits.max_rules != 1)
    # With one comparison in all, there is no room for either.
    has_room = not (limits.max_total_conditions == 1 or limits.max_rules == limits.max_conditions == 1)
    scarce = (rows < config.Shapes.few_rows) & has_room
    unknown = {MISSING_BIT: seldom[MISSING_BIN]} if scarce[MISSING_BIN] else {}
    if are_blanks_risky and has_room:
        unknown.setdefault(MISSING_BIT, False)
    if feature.type == "text":
        # Naming the safe values is clear enough where there are few, and spares the rows of rare ones the first rule.
        few = 2 * config.Length.max_listed if rows[-1] else settings.few_values
        is_wide = few < len(feature.categories) <= config.Length.max_declared
        unknown[rare] = seldom[-1] and is_wide and has_room and not is_private(feature.name, feature.categories)
    permits = (
        _along(feature, rows, shape)
        if shape
        else Permits(np.ones(feature.bins, np.bool_), np.ones(feature.bins, np.bool_), {})
    )
    unknown |= {1 << bin_: True for bin_ in permits.codes if scarce[bin_]}
    guarded = tuple(sorted(bit for bit, is_seldom in unknown.items() if is_seldom))
    passing = sum(bit for bit, is_seldom in unknown.items() if not is_seldom)
    has_missing = bool(passing & MISSING_BIT) or (feature.has_missing and MISSING_BIT not in guarded)
    return replace(feature, has_missing=has_missing, permits=permits._replace(passing=passing, guarded=guarded))


def _along(feature: Feature, rows: NDArray[np.intp], shape: Shape) -> Permits:
    """A test may start where risk may rise, and end where it may fall. It takes in no code with other values."""
    codes = {int(np.searchsorted(feature.below, code)) + 1: code for code in shape.codes}
    opens, closes = np.zeros((2, feature.bins), np.bool_)
    if quantity := [bin_ for bin_ in range(1, feature.bins) if bin_ not in codes]:
        first, last = quantity[0], quantity[-1]
        ways = np.array([shape.direction_above(value) for value in feature.below[first - 1 : last - 1].tolist()])
        if shape.turn is not None:
            # An arm of a few rows would be a turn that the data hardly support.
            shares = np.cumsum(rows[first:last]) / rows[first : last + 1].sum()
            ways = ways * (np.minimum(shares, 1 - shares) >= config.Shapes.arm_share)
        opens[first], opens[first + 1 : last + 1] = True, ways > 0
        closes[last], closes[first:last] = True, ways < 0
    return Permits(opens, closes, codes, direction=shape.direction)


def against_their_direction(rules: Iterable[Iterable[BinTest]], features: Sequence[Feature]) -> list[int]:
    """The numbers of whose turn the rules use just one arm, and so run against the column as a whole."""
    ways = directions_of(chain(*rules), features)
    return [at for at, way in ways.items() if (permits := features[at].permits) and way * permits.direction < 0]


def straightened(sample: Sample, places: Iterable[int]) -> Sample:
    """With no turn in these features."""
    features = list(sample.binned.features)
    for at in places:
        feature, old = features[at], features[at].permits
        assert old is not None
        new = _along(feature, np.ones(feature.bins, np.intp), Shape(tuple(old.codes.values()), old.direction))
        features[at] = replace(feature, permits=old._replace(opens=new.opens, closes=new.closes, direction=0))
    return replace(sample, binned=replace(sample.binned, features=tuple(features)))
