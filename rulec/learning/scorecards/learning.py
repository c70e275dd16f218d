"""A scorecard's factors: bins, a teacher, the search, and then points that are measured on all the rows."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.ir.rules import columns_tested
from rulec.ir.schema import Input, Trend
from rulec.ir.steps import Factor
from rulec.learning import config
from rulec.learning.binning import bin_table
from rulec.learning.goal import risk_sample
from rulec.learning.options import SizeLimits
from rulec.learning.plain_types import in_plain_types, own_types
from rulec.learning.rules.rule_list import input_of
from rulec.learning.sample import drawn_rows
from rulec.learning.scorecards.columns import columns_of
from rulec.learning.scorecards.factors import factors_of, trends_of
from rulec.learning.scorecards.search import Terms, fitted, search_card, shortened
from rulec.learning.teacher.boosting import base_log_loss, risk_teacher
from rulec.progress import report_stage


class Learned(NamedTuple):
    factors: Sequence[Factor] = ()
    # Those that the factors test.
    inputs: Sequence[Input] = ()
    # The directions that the factors keep to.
    trends: Sequence[Trend] = ()


def learn_factors(
    dataset: Dataset,
    offset: NDArray[np.float64],
    points_per_log_odds: float,
    limits: SizeLimits,
    taken: Collection[str],
    rng: np.random.Generator,
    jobs: int,
) -> Learned:
    """`offset` has, for each row, the log odds that other factors give."""
    settings = config.Scorecard
    report_stage("Sorting values into bins")
    plain = in_plain_types(dataset)
    whole = bin_table(plain.table, slice(None), jobs, settings.most_cuts).with_trends(dataset.monotone)
    binned, variables = columns_of(plain, whole, jobs)
    sample = risk_sample(dataset, binned, slice(None), dataset.positive_class)
    if not variables or not np.ptp(sample.numbers[sample.weights > 0]):
        return Learned()
    rows, sample = drawn_rows(sample, config.Ranking.max_measured_rows, sample.numbers, rng)
    offset = offset[rows]
    risk = sample.numbers
    if dataset.taught is None:
        report_stage("Training the teacher")
        risk = risk_teacher(sample, rng).predict(sample.binned.by_row)
    report_stage("Choosing factors")
    blended = replace(sample, values=risk + settings.label_share * (sample.numbers - risk))
    rows, part = drawn_rows(blended, settings.max_rows, risk, rng)
    thinning, weight = float(np.square(part.weights).sum() / part.weights.sum()), float(part.weights.sum())
    terms = Terms(
        limits.simplicity * (settings.linear_price * thinning + settings.log_price * base_log_loss(sample)),
        limits.max_total_conditions or 0,
        max(min(settings.min_rows, weight * settings.small_table_share), weight * settings.min_share),
    )
    card, columns = search_card(part, replace(part, values=sample.numbers[rows]), offset[rows], variables, terms)
    final = replace(sample, values=risk + settings.final_label_share * (sample.numbers - risk))
    own = own_types(dataset.table.inputs)
    while True:
        points = fitted(card, final, offset)[0] * points_per_log_odds
        factors = factors_of(card, points, columns, own, taken)
        if sum(each.size for f in factors for line in f.branches for each in line.conditions) <= terms.most_conditions:
            break
        card = shortened(card, part, offset[rows], terms)
    tested = columns_tested(line for factor in factors for line in factor.branches)
    inputs = [own.get(each.name) or input_of(each) for each in whole.features if each.name in tested]
    return Learned(factors, inputs, [each for each in trends_of(card, points, columns) if each.column in tested])
