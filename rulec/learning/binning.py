"""Each column becomes one byte a row, so that a split is found by counting and not by sorting."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.data.arrow import from_numpy, to_numpy
from rulec.data.table import Column, Rows, Table
from rulec.ir.schema import ColumnType, Trend
from rulec.jit import kernel
from rulec.workers import in_parallel

# A midpoint longer than this comes from values that carry rounding noise themselves.
_PLAIN_DIGITS = 9
_MOST_DIGITS = 15
# A number this close below a power of ten is rounded at that power's scale, so between 9 and 10 gives 10.
_NEARLY = 1.06
_PROBED_ROWS, _MOSTLY_DISTINCT = 20_000, 0.9
MISSING_BIN = 0
MAX_BINS = 256
# One bin is for missing values, and one for all rarer categories.
MOST_CATEGORIES = MAX_BINS - 2

# One byte each, unless a feature has more than MAX_BINS bins.
Codes = NDArray[Any]


def midpoint(low: float, high: float) -> float:
    """Halfway between two values, free of noise digits, with low <= result < high."""
    exact = (Decimal(repr(low)) + Decimal(repr(high))) / 2
    middle = float(exact)
    if len(exact.normalize().as_tuple().digits) > _PLAIN_DIGITS:
        roundings = (float(f"{middle:.{digits}e}") for digits in range(17))
        middle = next(rounded for rounded in roundings if abs(rounded - middle) <= high / 1000 - low / 1000)
    return middle if low <= middle < high else low


def _roundest_near(values: NDArray[np.float64], cuts: NDArray[np.intp]) -> NDArray[np.intp]:
    """Move each cut, up to halfway to its neighbours, so that the roundest number there is the last on its low side.

    The values are distinct and ascending, and a cut is the index of the one before it.
    """
    borders = values[np.concatenate([cuts[:1], (cuts[:-1] + cuts[1:]) // 2 + 1, cuts[-1:]])]
    low, high, rounded = borders[:-1], borders[1:], values[cuts]
    with np.errstate(all="ignore"):
        unit = 10 ** np.floor(np.log10(high - low))
        for multiple in (1, 5, 10, 50, 100):
            candidate = np.ceil(low / (unit * multiple)) * (unit * multiple)
            rounded = np.where((low <= candidate) & (candidate < high), candidate, rounded)
    return np.searchsorted(values, rounded, side="right") - 1


class RoundCuts(NamedTuple):
    """For each gap between values: the roundest number in it, either end included, and its significant digits."""

    values: NDArray[np.float64]
    # A last digit of 5 counts a half.
    digits: NDArray[np.float64]


def round_numbers(low: NDArray[np.float64], high: NDArray[np.float64]) -> RoundCuts:
    """Of equally round numbers, the nearest to the middle."""
    middle, zero = low / 2 + high / 2, (low <= 0) & (high >= 0)
    cuts = RoundCuts(np.where(zero, 0.0, low), np.where(zero, 1.0, _MOST_DIGITS + 1))

    def offer(numbers: NDArray[np.float64], digits: float) -> None:
        taken = (cuts.digits > _MOST_DIGITS) & (low <= numbers) & (numbers <= high)
        cuts.values[taken], cuts.digits[taken] = numbers[taken], digits

    with np.errstate(all="ignore"):
        first = np.floor(np.log10(np.abs(middle) * _NEARLY))
        for digits in range(1, _MOST_DIGITS + 1):
            # Powers of ten are exact only when they are whole, so a fraction is reached by dividing.
            up, down = 10 ** np.maximum(first + 1 - digits, 0), 10 ** np.maximum(digits - 1 - first, 0)
            for step in (5, 1) if digits > 1 else (1,):
                multiples = np.ceil(middle * down / up / step - 0.5 - 1e-9) * step
                offer(multiples * up / down, digits - (step == 5) / 2)
            if cuts.digits.max(initial=0) <= _MOST_DIGITS:
                break
    return cuts


def _round_dates(low: NDArray[np.float64], high: NDArray[np.float64]) -> RoundCuts:
    """In days. The first of a year counts as one digit, of a month as two, and any other day as three."""
    cuts = RoundCuts((low + high) // 2, np.full(len(low), 3.0))
    for unit, digits in (("M", 2), ("Y", 1)):
        starts = high.astype("datetime64[D]").astype(f"datetime64[{unit}]").astype("datetime64[D]").astype(np.float64)
        cuts.values[starts > low], cuts.digits[starts > low] = starts[starts > low], digits
    return cuts


class Permits(NamedTuple):
    """The tests that a ladder may make on a column."""

    # For each bin of a number: whether the values that pass may start there, and whether they may end there.
    opens: NDArray[np.bool_]
    closes: NDArray[np.bool_]
    # By bin, the special codes, each of which may pass alone.
    codes: dict[int, float]
    # Of the bins that learning hardly met, as bits: those that pass every test, and each that the first rule takes.
    passing: int = 0
    guarded: tuple[int, ...] = ()
    # The way that risk moves along the number on the whole, even where it turns.
    direction: int = 0


@dataclass(frozen=True, eq=False)
class Feature:
    """What a column's bins stand for. Bin 0 holds the missing values."""

    name: str
    type: ColumnType
    has_missing: bool
    # Numbers and dates: the neighbouring values on either side of the cut that follows bin 1, bin 2 and so on.
    below: NDArray[np.float64]
    above: NDArray[np.float64]
    # Text and booleans: the value of bin 1, bin 2 and so on.
    categories: tuple[str | bool, ...] = ()
    # Whether one more bin pools the values too rare for their own. Rules treat those as they treat unseen values.
    has_rare: bool = False
    # 1 if risk may only rise with the bins, and -1 if it may only fall.
    trend: int = 0
    permits: Permits | None = None

    @property
    def guarded(self) -> tuple[int, ...]:
        return self.permits.guarded if self.permits else ()

    def code_in(self, bin_: int) -> float | None:
        return self.permits.codes.get(bin_) if self.permits else None

    @property
    def is_ordered(self) -> bool:
        return self.type in ("number", "date")

    def threshold_after(self, bin_: int) -> float:
        """The number to print for the cut that follows a bin. For a date, in whole days."""
        low, high = float(self.below[bin_ - 1]), float(self.above[bin_ - 1])
        return (low + high) // 2 if self.type == "date" else midpoint(low, high)

    @cached_property
    def round_cuts(self) -> RoundCuts:
        """The cuts as a person would write them."""
        return (_round_dates if self.type == "date" else round_numbers)(self.below, self.above)

    @cached_property
    def bins(self) -> int:
        return 2 + len(self.below) if self.is_ordered else 1 + len(self.categories) + self.has_rare


@dataclass(frozen=True, eq=False)
class Binned:
    features: tuple[Feature, ...]
    # One row of bins for each feature.
    codes: Codes

    @property
    def row_count(self) -> int:
        return int(self.codes.shape[1])

    @cached_property
    def bins(self) -> NDArray[np.int64]:
        return np.array([feature.bins for feature in self.features], np.int64)

    @cached_property
    def ordered(self) -> NDArray[np.bool_]:
        return np.array([feature.is_ordered for feature in self.features], np.bool_)

    @property
    def by_row(self) -> Codes:
        return np.ascontiguousarray(self.codes.T)

    def with_trends(self, trends: Iterable[Trend]) -> "Binned":
        signs = {each.column: each.sign for each in trends}
        return replace(self, features=tuple(replace(each, trend=signs.get(each.name, 0)) for each in self.features))

    def take(self, rows: Rows) -> "Binned":
        return replace(self, codes=self.codes.take(np.arange(self.row_count)[rows], axis=1))


def bin_table(
    table: Table, rows: Rows = slice(None), jobs: int = 1, most_cuts: int = MAX_BINS - 2, by_width: float = 0.0
) -> Binned:
    """Bin some of a table's rows, a column at a time, so that the table is never copied whole.

    For each bin that is placed by count, `by_width` are placed by the values' range, which divides a long tail.
    """
    names = list(table.columns)
    codes: Codes = np.empty((len(names), table.count(rows)), _code_type(most_cuts + 2))

    def bin_column(at: int) -> Feature:
        column = table.columns[names[at]].take(rows)
        feature = _describe(names[at], column, most_cuts, by_width)
        _encode(feature, column, codes[at])
        return feature

    return Binned(tuple(in_parallel(bin_column, range(len(names)), jobs)), codes)


def bin_like(features: Sequence[Feature], table: Table) -> Binned:
    """Put a table's rows into existing bins."""
    codes: Codes = np.empty(
        (len(features), table.row_count), _code_type(max((each.bins for each in features), default=0))
    )
    for feature, own in zip(features, codes, strict=True):
        _encode(feature, table.columns[feature.name], own)
    return Binned(tuple(features), codes)


def with_bins_for(feature: Feature, column: Column, values: Sequence[float]) -> Feature:
    """With a bin of its own for each of these values of the column."""
    distinct = np.unique(column.values[~column.missing()])
    beside = np.searchsorted(distinct, values)
    gaps = np.union1d(np.searchsorted(distinct, feature.below), np.r_[beside - 1, beside])
    gaps = gaps[(gaps >= 0) & (gaps < len(distinct) - 1)]
    return replace(feature, below=distinct[gaps], above=distinct[gaps + 1])


def middle_values(features: Sequence[Feature], by_row: Codes) -> Table:
    """The way back from bins: a table with a typical value of each. A rare category comes back as an unseen one."""
    columns = {}
    for feature, codes in zip(features, by_row.T, strict=True):
        if feature.is_ordered:
            lows, highs = np.append(feature.below[:1], feature.above), np.append(feature.below, feature.above[-1:])
            middles = lows / 2 + highs / 2 if len(lows) else np.zeros(1)
            columns[feature.name] = Column(feature.type, np.append(np.nan, middles)[codes])
        else:
            # No value is blank, so that stands for the rare ones.
            columns[feature.name] = Column(feature.type, codes.astype(np.int32) - 1, (*feature.categories, ""))
    return Table(columns, len(by_row))


def _code_type(bins: int) -> type:
    return np.uint8 if bins <= MAX_BINS else np.int32


def _describe(name: str, column: Column, most_cuts: int, by_width: float) -> Feature:
    missing = column.missing()
    has_missing = bool(missing.any())
    present = column.values[~missing] if has_missing else column.values
    if column.is_ordered:
        return Feature(name, column.type, has_missing, *_cuts(*_tallied(present), most_cuts, by_width))
    counts = np.bincount(present, minlength=len(column.categories))
    commonest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    named = np.sort(commonest[:MOST_CATEGORIES])
    categories = tuple(column.categories[code] for code in named)
    return Feature(name, column.type, has_missing, np.empty(0), np.empty(0), categories, len(named) < len(commonest))


def _tallied(values: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """The distinct values in order, and how often each occurs. Where they repeat, hashing is faster than sorting."""
    probe = values[:: len(values) // _PROBED_ROWS or 1]
    if len(values) < 2 * _PROBED_ROWS or len(np.unique(probe)) > _MOSTLY_DISTINCT * len(probe):
        return np.unique(values, return_counts=True)
    # Adding 0 makes one value of 0 and -0.
    found, counts = from_numpy(values + 0).value_counts().flatten()
    order = (distinct := to_numpy(found, np.float64)).argsort()
    return distinct[order], to_numpy(counts, np.int64)[order]


def _cuts(
    values: NDArray[np.float64], sizes: NDArray[np.int64], most: int, by_width: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Every gap between distinct values or, where there are too many, gaps that give bins of about equal size."""
    gaps = np.arange(len(values) - 1)
    if len(gaps) > most:
        # A very common value, often zero, fills one bin. Capping its size leaves the others to the rest.
        cap = sizes.sum() / most
        for _ in range(3 if sizes.max() > cap else 0):
            cap = np.minimum(sizes, cap).sum() / most
        filled = np.cumsum(np.minimum(sizes, cap))
        if by_width:
            # Halves, since the range itself may overflow.
            ends = values / 2 - values[0] / 2
            filled = filled + by_width * filled[-1] * ends / (ends[-1] or 1)
        chosen = np.searchsorted(filled, np.arange(1, most + 1) * filled[-1] / (most + 1))
        gaps = _roundest_near(values[:-1], np.unique(np.minimum(chosen, len(gaps) - 1)))
    return values[gaps], values[gaps + 1]


def _encode(feature: Feature, column: Column, codes: Codes) -> None:
    if feature.is_ordered:
        middles = feature.below / 2 + feature.above / 2
        cuts = np.where(middles < feature.above, middles, feature.below)
        if codes.dtype != np.uint8:
            codes[:] = np.where(column.missing(), MISSING_BIN, np.searchsorted(cuts, column.values) + 1)
            return
        edges = np.full(MAX_BINS, np.inf)
        edges[: len(cuts)] = cuts
        values = np.ascontiguousarray(column.values).view()
        values.flags.writeable = False  # One compiled version then serves columns that Arrow owns too.
        _find_bins(values, edges, codes)
        return
    bin_of = {category: bin_ for bin_, category in enumerate(feature.categories, 1)}
    unlisted = feature.bins - 1 if feature.has_rare else MISSING_BIN
    # A missing code is -1, which picks the last entry.
    lookup = np.array([*(bin_of.get(category, unlisted) for category in column.categories), MISSING_BIN], np.uint8)
    codes[:] = lookup[column.values]


@kernel
def _find_bins(values: NDArray[Any], edges: NDArray[np.float64], codes: Codes) -> None:
    """A binary search of fixed length, free of branches."""
    for row in range(len(values)):
        value = values[row]
        found = 0
        for power in range(8):
            stride = 128 >> power
            found += stride * (edges[np.uint64(found + stride - 1)] < value)
        codes[row] = found + 1 if value == value else MISSING_BIN
