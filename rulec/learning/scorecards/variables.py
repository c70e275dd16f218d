"""What a factor can be about, how its bins are grouped into lines, and what those cost to read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, pairwise, permutations
from operator import ne

import numpy as np
from numpy.typing import NDArray

from rulec.learning import config
from rulec.learning.binning import Binned, Feature
from rulec.learning.rules.bin_tests import MISSING_BIT, BinTest, comparisons, listed_bits, run_of, slope, value_bits

# Sets of bins, as bits, that together hold all those in use. A number's are runs, from low to high. Its missing values
# are a group of their own, which comes first, or belong to the first or the last run.
Groups = tuple[int, ...]

_PAIR = Feature("", "boolean", False, np.empty(0), np.empty(0), (False, True))


@dataclass(frozen=True, eq=False)
class Variable:
    """A column or, given `tests`, whether a test on each of two columns holds."""

    feature: Feature
    column: int = -1
    # By bin, the numbers that are codes and not quantities.
    special: Mapping[int, float] = field(default_factory=dict)
    tests: tuple[BinTest, ...] = ()
    # A pair's comparisons, and what its thresholds and values add to their price.
    size: int = 0
    extras: float = 0.0
    _priced: dict[Groups, tuple[float, list[int]]] = field(default_factory=dict, init=False)

    def is_special(self, group: int) -> bool:
        return bool(self.special) and not group & ~sum(1 << bin_ for bin_ in self.special)

    def codes(self, binned: Binned) -> NDArray[np.uint8]:
        if not self.tests:
            return np.asarray(binned.codes[self.column])
        first, second = (passing(test, binned) for test in self.tests)
        return (first & second).view(np.uint8) + np.uint8(1)

    def conditions(self, groups: Groups) -> int:
        """As they are printed. The last line needs none, and takes the rare values, or else the missing ones."""
        if self.tests:
            return self.size * (len(groups) - 1)
        rare = 1 << (self.feature.bins - 1)
        tied = self.feature.has_rare and any(each & MISSING_BIT and MISSING_BIT < each < rare for each in groups)
        return len(groups) - 1 + tied

    def price(self, groups: Groups, effects: Sequence[float]) -> float:
        """In conditions."""
        if groups not in self._priced:
            self._priced[groups] = self._price_and_runs(groups)
        price, runs = self._priced[groups]
        if len(runs) < 3:
            return price
        rises = [effects[high] > effects[low] for low, high in pairwise(runs)]
        return price + config.Scorecard.per_turn * sum(map(ne, rises, rises[1:]))

    def _price_and_runs(self, groups: Groups) -> tuple[float, list[int]]:
        """The price whatever the effects, and the places of the groups that are ranges of a quantity."""
        if len(groups) == 1:
            return 0.0, []
        settings, price = config.Scorecard, self.conditions(groups) + self.extras + config.Scorecard.per_factor
        if not self.feature.is_ordered:
            counts = sorted((each >> 1).bit_count() for each in groups)
            return price + sum(values_price(self.feature, count) for count in counts[:-1]), []
        runs = [at for at, each in enumerate(groups) if each != MISSING_BIT and not self.is_special(each)]
        digits = self.feature.round_cuts.digits
        extra_digits = sum(int(digits[groups[at].bit_length() - 2]) - 1 for at in runs[:-1])
        return price + settings.per_extra_digit * extra_digits, runs

    def neighbours(self, groups: Groups) -> Iterator[tuple[int, int]]:
        """The places of two groups that could be one."""
        if not self.feature.is_ordered:
            return combinations(range(len(groups)), 2)
        ends = [(0, len(groups) - 1)] * (groups[0] == MISSING_BIT and len(groups) > 2)
        return iter([*pairwise(range(len(groups))), *ends])

    def orderings(self, groups: Groups) -> list[tuple[int, int]]:
        """The places of two groups, of which the first may not be the riskier."""
        runs = [at for at, each in enumerate(groups) if each != MISSING_BIT]
        return list(pairwise(runs[:: self.feature.trend])) if self.feature.trend else []


def value_price(feature: Feature) -> float:
    """Of naming a value. Among many, some look risky by chance."""
    settings = config.Scorecard
    return min(settings.per_extra_value * max(len(feature.categories) / settings.few_values, 1), settings.per_factor)


def values_price(feature: Feature, count: int) -> float:
    """Of one line's values. The price of its condition covers one, if the column has few."""
    return max(value_price(feature) * count - config.Scorecard.per_extra_value, 0)


def merged(groups: Groups, one: int, other: int) -> Groups:
    return in_order([groups[one] | groups[other], *(each for at, each in enumerate(groups) if at not in (one, other))])


def in_order(groups: Sequence[int]) -> Groups:
    return tuple(sorted(groups))


def pair_of(tests: Sequence[BinTest], features: Sequence[Feature]) -> Variable | None:
    """None if its effect would have to be both positive and negative to keep two columns monotone."""
    trends, extras = set(), config.Scorecard.per_pair
    for test in tests:
        feature, side = features[test.feature], slope(test, features[test.feature]) or 0
        trends.add(feature.trend * side)
        if not feature.is_ordered:
            listed = listed_bits(test.passing, feature)[0].bit_count()
            extras += values_price(feature, listed)
        elif side:
            first, last = run_of(test.passing)
            digits = feature.round_cuts.digits[first - 2 if side > 0 else last - 1]
            extras += config.Scorecard.per_extra_digit * (digits - 1)
    if trends >= {-1, 1}:
        return None
    size = sum(comparisons(test, features) for test in tests)
    return Variable(replace(_PAIR, trend=sum(trends)), tests=tuple(sorted(tests)), size=size, extras=extras)


def opposites(pair: Variable, features: Sequence[Feature]) -> Iterator[Variable]:
    """The pair with one of its tests reversed."""
    for test, other in permutations(pair.tests):
        rest = value_bits(features[test.feature]) & ~test.passing
        if opposite := pair_of((BinTest(test.feature, rest or MISSING_BIT), other), features):
            yield opposite


def overlap(one: Variable, other: Variable) -> bool:
    """Whether a row could meet two pairs on the same columns, which then cannot be lines of one factor."""
    both = zip(one.tests, other.tests, strict=True) if one.tests and other.tests else ()
    return bool(both) and all(a.feature == b.feature and a.passing & b.passing for a, b in both)


def bins_in(group: int, count: int) -> NDArray[np.bool_]:
    packed = np.frombuffer(group.to_bytes(count // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=count, bitorder="little").view(np.bool_)


def passing(test: BinTest, binned: Binned) -> NDArray[np.bool_]:
    return np.asarray(bins_in(test.passing, binned.features[test.feature].bins).take(binned.codes[test.feature]))
