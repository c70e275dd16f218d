"""Makes a ladder flag a given share of the rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rulec.learning import config
from rulec.learning.objective import ProperScore
from rulec.learning.options import SizeLimits
from rulec.learning.rules.bin_tests import BinTest, Candidate, marks_risk, merge, with_unknowns
from rulec.learning.rules.coverage import deciders_of
from rulec.learning.rules.unknowns import fits
from rulec.learning.sample import Sample


def rules_to_flag(shares: NDArray[np.float64], alert_rate: float) -> int:
    """How many rules from the top hold nearest to this share of the rows."""
    return int(np.abs(np.append(0, np.cumsum(shares[:-1])) - alert_rate).argmin())


def cut_at_share(priorities: NDArray[np.float64], shares: NDArray[np.float64], alert_rate: float) -> float:
    """The priority from which rows hold nearest to this share. It is halfway between two rows, and above 0."""
    levels, places = np.unique(np.append(priorities, 0.0), return_inverse=True)
    flagged = rules_to_flag(np.bincount(places[:-1], shares, len(levels)).astype(np.float64)[::-1], alert_rate)
    return float(levels[-flagged - 1 :][:2].mean()) if flagged else 2 * float(levels[-1]) or 1.0


def focused(
    score: ProperScore, risks: NDArray[np.float64], weights: NDArray[np.float64], alert_rate: float
) -> ProperScore:
    """With a further reward for telling rows apart near the risk at which the alerts run out."""
    settings = config.Alerts
    cut = min(cut_at_share(risks, weights / weights.sum(), alert_rate * settings.reach), settings.highest_cut)
    return replace(score, focus=(cut, settings.width * cut * (1 - cut), settings.strength))


def leaving_room(limits: SizeLimits) -> SizeLimits:
    """For the rule that `splits_at_alert_rate` may add, unless the list is too short to spare it."""
    most = limits.max_total_conditions
    return limits._replace(max_total_conditions=most and most - min(config.Alerts.room, most // 3))


def miss_of(weights: NDArray[np.float64], alert_rate: float) -> float:
    """How far the rules with these weights must stay from the rate, as a share of it."""
    shares = weights / weights.sum()
    return float(abs(shares[: rules_to_flag(shares, alert_rate)].sum() / alert_rate - 1))


def splits_at_alert_rate(
    rules: Sequence[Candidate], sample: Sample, alert_rate: float, limits: SizeLimits
) -> Iterator[list[Candidate]]:
    """Lists in which a part of the rule that the rate falls inside is a rule above it. The best come first.

    Where there is no room for it, the lowest rules go, and at last the rule that it is a part of.
    """
    deciders, features = deciders_of(rules, sample.binned), sample.binned.features
    budget = alert_rate * sample.weights.sum()
    above = np.append(0, np.cumsum(np.bincount(deciders, sample.weights, len(rules) + 1)))
    place, slack = min(int(np.searchsorted(above, budget, side="right")) - 1, len(rules)), config.Alerts.slack * budget
    parent, miss = rules[place].tests if place < len(rules) else (), np.abs(above[:-1] - budget).min()
    parts = []
    for test, weight, rate in _parts(sample.take(deciders == place)):
        tests, off = merge((*parent, test)), abs(above[place] + weight - budget)
        if off < miss and all(marks_risk(each, features[each.feature]) for each in tests):
            # Of the parts that come near enough, the riskiest. Failing those, the nearest.
            parts.append((max(off, slack), -rate, tests))
    for _, rate, tests in sorted(parts):
        for end in range(len(rules), place - 1, -1):
            split = [*rules[:place], Candidate(tests, 0, -rate), *rules[place:end]]
            if fits([rule.tests for rule in split], features, limits):
                yield split
                break


def _parts(rows: Sample) -> Iterator[tuple[BinTest, float, float]]:
    """Single tests that pick out riskier rows than the rest, each with those rows' weight and rate."""
    overall = float(np.average(rows.numbers, weights=rows.weights))
    for at, (feature, codes) in enumerate(zip(rows.binned.features, rows.binned.codes, strict=True)):
        weights, totals = (
            np.bincount(codes, each, feature.bins) for each in (rows.weights, rows.weights * rows.numbers)
        )
        if feature.is_ordered:
            quantity = np.array([bin_ for bin_ in range(1, feature.bins) if feature.code_in(bin_) is None], np.intp)
            orders = [quantity[:-1], quantity[:0:-1]]
        else:
            named = np.flatnonzero(weights[1 : feature.bins - feature.has_rare]) + 1
            orders = [named[np.argsort(-totals[named] / weights[named], kind="stable")][:-1]]
        unknown = with_unknowns(BinTest(at, 0), feature).passing
        always = [bin_ for bin_ in range(feature.bins) if unknown >> bin_ & 1]
        for order in orders:
            passing, sums = unknown, (np.cumsum(each[order]) + each[always].sum() for each in (weights, totals))
            for bin_, weight, total in zip(order.tolist(), *(each.tolist() for each in sums), strict=True):
                passing |= 1 << bin_
                if total > overall * weight * (1 + 1e-9) and marks_risk(BinTest(at, passing), feature):
                    yield BinTest(at, passing), weight, total / weight
