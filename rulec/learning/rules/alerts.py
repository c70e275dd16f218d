"""Makes a ladder flag a given share of the rows."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from rulec.learning import config
from rulec.learning.options import SizeLimits
from rulec.learning.rules.bin_tests import BinTest, Candidate, comparisons, marks_risk, merge
from rulec.learning.rules.coverage import deciders_of
from rulec.learning.rules.hill_climbing import Tests
from rulec.learning.sample import Sample


def rules_to_flag(shares: NDArray[np.float64], alert_rate: float) -> int:
    """How many rules from the top hold nearest to this share of the rows."""
    return int(np.abs(np.append(0, np.cumsum(shares[:-1])) - alert_rate).argmin())


def leaving_room(limits: SizeLimits) -> SizeLimits:
    """For the rule that `split_at_alert_rate` may add, unless the list is too short to spare it."""
    most = limits.max_total_conditions
    return limits._replace(max_total_conditions=most and most - min(config.Alerts.room, most // 3))


def split_at_alert_rate(
    rules: Sequence[Candidate], sample: Sample, alert_rate: float, limits: SizeLimits
) -> list[Candidate]:
    """Where the rate falls inside a rule, the riskiest part of that rule becomes a rule above it."""
    deciders, features = deciders_of(rules, sample.binned), sample.binned.features
    budget = alert_rate * sample.weights.sum()
    above = np.append(0, np.cumsum(np.bincount(deciders, sample.weights, len(rules) + 1)))
    place, slack = min(int(np.searchsorted(above, budget, side="right")) - 1, len(rules)), config.Alerts.slack * budget
    miss = np.abs(above[:-1] - budget).min()
    # With no room for another rule, the part takes the place of the whole.
    others = [*rules[:place], *rules[place + (len(rules) == limits.max_rules) :]]
    if miss <= slack or len(others) == limits.max_rules:
        return list(rules)

    def size(tests: Tests) -> int:
        return sum(comparisons(test, features) for test in tests)

    room = min(
        limits.max_conditions or math.inf,
        (limits.max_total_conditions or math.inf) - sum(size(rule.tests) for rule in others),
    )
    parent, rows = rules[place].tests if place < len(rules) else (), sample.take(deciders == place)
    best: tuple[float, float, Tests] | None = None
    for test, weight, rate in _parts(rows):
        tests, off = merge((*parent, test)), abs(above[place] + weight - budget)
        # Of the parts that come near enough, the riskiest. Failing those, the nearest.
        if off < miss and size(tests) <= room and (best is None or (-max(off, slack), rate) > best[:2]):
            best = -max(off, slack), rate, tests
    return list(rules) if best is None else [*others[:place], Candidate(best[2], 0, best[1]), *others[place:]]


def _parts(rows: Sample) -> Iterator[tuple[BinTest, float, float]]:
    """Single tests that pick out riskier rows than the rest, each with those rows' weight and rate."""
    overall = float(np.average(rows.numbers, weights=rows.weights))
    for at, (feature, codes) in enumerate(zip(rows.binned.features, rows.binned.codes, strict=True)):
        weights, totals = (
            np.bincount(codes, each, feature.bins) for each in (rows.weights, rows.weights * rows.numbers)
        )
        if feature.is_ordered:
            orders = [np.arange(1, feature.bins - 1), np.arange(feature.bins - 1, 1, -1)]
        else:
            named = np.flatnonzero(weights[1 : feature.bins - feature.has_rare]) + 1
            orders = [named[np.argsort(-totals[named] / weights[named], kind="stable")][: config.Length.max_listed]]
        for order in orders:
            passing = 0
            for bin_, weight, total in zip(
                order.tolist(), np.cumsum(weights[order]).tolist(), np.cumsum(totals[order]).tolist(), strict=True
            ):
                passing |= 1 << bin_
                if total > overall * weight * (1 + 1e-9) and marks_risk(BinTest(at, passing), feature):
                    yield BinTest(at, passing), weight, total / weight
