"""The small edits that make a written rule hold on fewer rows, or on more. The author's wording stays."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial, reduce
from operator import and_, or_
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.data.table import Column, Table
from rulec.dsl.dnf import to_dnf
from rulec.engine.first_match import Mask, holds, meets
from rulec.ir.conditions import Bound, Condition, Interval, Membership, Precondition, Presence
from rulec.ir.syntax import And, Expression, Group, Leaf, Not, Note, Or, leaves
from rulec.learning import config
from rulec.learning.binning import round_numbers
from rulec.learning.refit.wording import leaf_of

Floats = NDArray[np.float64]
# The share of a gap between two values that a cut stays clear of, at each end.
_GAP_MARGIN = 0.01
# A cut that needs more parts values which differ only by rounding errors.
_MOST_DIGITS = 12


class Series(NamedTuple):
    """Ever larger edits of one kind, such as the steps of a threshold."""

    # For each row, the first of them that changes whether it meets the rule. Past the last, if none does.
    first: NDArray[np.intp]
    # Of each, in edits. A long number or a long list costs more.
    prices: Floats
    made: Callable[[Expression, int], Expression]
    # The column that it adds a condition on, if it does.
    column: str | None = None


class Edits:
    """Several series on the same rows, which are priced together."""

    def __init__(self, rows: NDArray[np.intp], series: Sequence[Series]) -> None:
        self._rows, self._made, self.columns = rows, [each.made for each in series], [each.column for each in series]
        self.prices = np.full((len(series), max(len(each.prices) for each in series) + 1), np.inf)
        for own, each in zip(self.prices, series, strict=True):
            own[: len(each.prices)] = each.prices
        self._first = np.array([each.first for each in series], np.min_scalar_type(self.prices.shape[1]))

    def sums(self, among: Mask, *amounts: Floats) -> list[Floats]:
        """For each edit, the amounts of the rows that it changes."""
        (series, width), taken = self.prices.shape, np.flatnonzero(among[self._rows])
        places = (self._first[:, taken] + width * np.arange(series)[:, None]).ravel()
        repeated = (np.tile(each[self._rows[taken]], series) for each in amounts)
        return [np.bincount(places, each, self.prices.size).reshape(series, width).cumsum(1) for each in repeated]

    def made(self, test: Expression, at: int) -> Expression:
        series, step = divmod(at, self.prices.shape[1])
        return self._made[series](test, step)


@dataclass(frozen=True, eq=False)
class Editor:
    """Finds the edits of a rule's test on a table."""

    table: Table
    # What an alert on each row is expected to catch, and its weight. Both are 0 on rows that must have no say.
    gains: Floats
    weights: Floats
    # The columns whose thresholds may move.
    movable: frozenset[str]
    # Those that a new condition may test. For one with an order: 1 if high values may pass it, and -1 if low ones.
    offered: Mapping[str, tuple[int, ...]]
    _passing: dict[Condition, Mask] = field(default_factory=dict)

    def meeting(self, test: Expression) -> Mask:
        if isinstance(test, Leaf):
            if test.condition not in self._passing:
                self._passing[test.condition] = holds(test.condition, self.table)
            return self._passing[test.condition]
        if isinstance(test, Not):
            return meets(to_dnf(test)[0], self.table)
        if isinstance(test, Group):
            return self.meeting(test.operand)
        is_and = isinstance(test, And)
        return reduce(and_ if is_and else or_, map(self.meeting, test.operands), np.full(len(self.gains), is_and))

    def changes(self, test: Expression, *, narrow: bool, cut: bool) -> Iterator[Edits]:
        """The moves of each threshold and, with `cut`, the loss of each alternative that is not about blanks."""
        for part, deciding, rebuilt in self._parts(test, np.ones(len(self.gains), np.bool_), lambda new: new):
            if isinstance(part, Leaf) and isinstance(part.condition, Interval):
                yield from self._moves(part, part.condition, deciding, rebuilt, narrow)
            for at, each in enumerate(part.operands if cut and isinstance(part, Or) else ()):
                assert isinstance(part, Or)
                others = part.operands[:at] + part.operands[at + 1 :]
                rest = Or(others) if len(others) > 1 else others[0]
                if not any(_on_blanks(each)) and not all(_on_blanks(rest)):
                    rows = np.flatnonzero(deciding & self.meeting(each) & ~self.meeting(rest))
                    made = partial(lambda shorter, *_: shorter, rebuilt(rest))
                    yield Edits(rows, [Series(np.zeros_like(rows), np.ones(1), made)])

    def _parts(
        self, test: Expression, deciding: Mask, rebuilt: Callable[[Expression], Expression]
    ) -> Iterator[tuple[Expression, Mask, Callable[[Expression], Expression]]]:
        """Each part outside a `not`, the rows on which it decides, and the whole test with another in its place."""
        yield test, deciding, rebuilt
        if isinstance(test, Group):
            yield from self._parts(test.operand, deciding, lambda new: rebuilt(_grouped(new)))
        elif isinstance(test, And | Or):
            kind, operands = type(test), test.operands
            # The others must all hold in an `and`, and all fail in an `or`.
            against = [self.meeting(each) != (kind is And) for each in operands]
            count = np.sum(against, axis=0)

            def with_operand(at: int, new: Expression) -> Expression:
                return rebuilt(kind((*operands[:at], new, *operands[at + 1 :])))

            for at, each in enumerate(operands):
                yield from self._parts(each, deciding & (count == against[at]), partial(with_operand, at))

    def _moves(
        self, leaf: Leaf, old: Interval, deciding: Mask, rebuilt: Callable[[Expression], Expression], narrow: bool
    ) -> Iterator[Edits]:
        column = self.table.columns[old.column]
        if old.column not in self.movable or column.type not in ("number", "ordered"):
            return
        ends = [(name, way, bound) for name, way, bound in (("low", 1, old.low), ("high", -1, old.high)) if bound]
        for place, (end, way, bound) in enumerate(ends):
            side = self.meeting(leaf_of(Interval(column=old.column, **{end: bound}, or_missing=False)))
            rows = np.flatnonzero(deciding & ~column.missing() & (self.meeting(leaf) if narrow else ~side))
            # Rows change from the threshold outwards. One that is on a cut changes if the cut takes it from its side.
            order = way if narrow else -way, bound.inclusive != narrow
            cuts, first, prices = self._cuts(column, rows, *order, config.Tuning.threshold_cuts)

            def made(_: Expression, step: int, place: int = place, cuts: Floats = cuts) -> Expression:
                end, _way, bound = ends[place]
                new = _bound(column, cuts[step], bound.inclusive)
                notes = list(leaf.notes)
                if notes:
                    is_percentage = (notes[place].digits or "").endswith("%")
                    notes[place] = Note(f"{Decimal(repr(new.value)).scaleb(2):f}%" if is_percentage else None)
                moved = rebuilt(leaf._replace(condition=old.model_copy(update={end: new}), notes=tuple(notes)))
                return _in_whole_numbers(moved, old.column) if column.is_whole else moved

            if len(cuts):
                yield Edits(rows, [Series(first, prices, made)])

    def _cuts(
        self, column: Column, rows: NDArray[np.intp], way: int, takes_equal: bool, most: int
    ) -> tuple[Floats, NDArray[np.intp], Floats]:
        """Round numbers that take ever more of the rows, but never all, from the low end or with -1 from the high.

        With them come the first that takes each row, and their prices.
        """
        values = np.where(column.missing()[rows], np.nan, column.values[rows])
        seen = np.sort(values[(self.weights[rows] > 0) & ~np.isnan(values)])
        cuts, is_whole = np.unique(seen), not (seen % 1).any()
        if not is_whole or len(cuts) > 2 * most:
            tail = np.geomspace(0.5 / most**2, 0.25, most // 4)
            shares = np.concatenate([np.linspace(0, 1, most), tail, 1 - tail])
            marks = np.unique(seen[(shares * (len(seen) - 1)).astype(np.intp)])
            # The wider spans give the roundest numbers.
            spans = [round_numbers(marks[:-span], marks[span:]).values for span in (1, 4) if len(marks) > span]
            if len(cuts) <= most:
                # With so few values, each gap gets a cut of its own.
                margins = np.diff(cuts) * _GAP_MARGIN
                spans.append(round_numbers(cuts[:-1] + margins, cuts[1:] - margins).values)
            cuts = np.unique(np.concatenate([[], *spans]))
            cuts = cuts[cuts % 1 == 0 if is_whole else round_numbers(cuts, cuts).digits <= _MOST_DIGITS]
        cuts = way * cuts[::way]
        taken = np.searchsorted(way * seen[::way], cuts, "right" if takes_equal else "left")
        cuts = cuts[(taken > 0) & (taken < len(seen))]
        digits = round_numbers(cuts, cuts).digits * (column.type == "number")
        prices = 1 + config.Tuning.per_digit * np.maximum(digits - 1, 0)
        return way * cuts + 0.0, np.searchsorted(cuts, way * values, "left" if takes_equal else "right"), prices

    def additions(self, test: Expression, guarded: frozenset[str]) -> Edits | None:
        """New conditions. A blank passes each, unless its column is `guarded`, and so does text that is new."""
        rows, series = np.flatnonzero(self.meeting(test)), []
        # One more test of these could contradict an alternative.
        nested = {
            leaf.condition.column for each in _conjuncts(test) if not isinstance(each, Leaf) for leaf in leaves(each)
        }
        for name, ways in self.offered.items():
            if name in nested:
                continue
            column, price = self.table.columns[name], config.Tuning.new_condition
            or_missing = name not in guarded and takes_blanks(to_dnf(test)[0], name)
            if not ways:
                series.append(self._exclusions(name, rows, or_missing))
            for way in ways:
                cuts, first, prices = self._cuts(column, rows, way, way > 0, config.Tuning.new_cuts)
                made = partial(_with_threshold, name, column, way, cuts, or_missing)
                series.append(Series(first, prices - 1 + price, made, name))
        series = [self._with_rationing(each, rows) for each in series if len(each.prices)]
        return Edits(rows, series) if series else None

    def _with_rationing(self, series: Series, rows: NDArray[np.intp]) -> Series:
        """A condition that lets off rows as risky as those it keeps has no reason to show, so it is a last resort."""
        size = len(series.prices) + 1
        gains, weights = (np.bincount(series.first, each[rows], size).cumsum() for each in (self.gains, self.weights))
        let_off, kept = gains * (weights[-1] - weights), (gains[-1] - gains) * weights
        is_arbitrary = (let_off > config.Tuning.safer * kept)[:-1]
        return series._replace(prices=series.prices + np.where(is_arbitrary, config.Tuning.rationing, 0))

    def _exclusions(self, name: str, rows: NDArray[np.intp], or_missing: bool) -> Series:
        """Of the safest values, among those that enough rows have."""
        column, settings = self.table.columns[name], config.Tuning
        # A missing code is -1, so blanks come first.
        codes, size = column.values[rows] + 1, len(column.categories) + 1
        counts, weights, gains = (
            np.bincount(codes, each[rows], size)[1:] for each in (self.weights > 0, self.weights, self.gains)
        )
        known = np.flatnonzero(counts >= settings.value_rows)
        most = min(settings.most_excluded, np.count_nonzero(counts) - 1)
        safest = known[np.argsort(gains[known] / weights[known], kind="stable")][: max(most, 0)]
        places = np.full(size, len(safest))
        places[safest + 1] = np.arange(len(safest))
        values = [column.categories[code] for code in safest.tolist()]
        prices = settings.new_condition + settings.per_value * np.arange(len(safest), dtype=np.float64)
        return Series(places[codes], prices, partial(_without_values, name, values, or_missing), name)


def _in_whole_numbers(test: Expression, column: str) -> Expression:
    """`x > 2.5` as `x > 2`, to match a threshold that has moved. Every whole number keeps its side."""
    if isinstance(test, And | Or):
        return type(test)(tuple(_in_whole_numbers(each, column) for each in test.operands))
    if isinstance(test, Not | Group):
        return type(test)(_in_whole_numbers(test.operand, column))
    if not isinstance(old := test.condition, Interval) or old.column != column:
        return test
    ends = {
        end: bound.model_copy(update={"value": bound.value // 1 + (bound.inclusive == (end == "low"))})
        for end, bound in (("low", old.low), ("high", old.high))
        if bound and isinstance(bound.value, float) and bound.value % 1
    }
    return test._replace(condition=old.model_copy(update=ends), notes=()) if ends else test


def _on_blanks(test: Expression) -> list[bool]:
    return [isinstance(leaf.condition, Presence) for leaf in leaves(test)]


def _grouped(test: Expression) -> Expression:
    return test if isinstance(test, Leaf) else Group(test)


def _conjuncts(test: Expression) -> tuple[Expression, ...]:
    return test.operands if isinstance(test, And) else (Group(test) if isinstance(test, Or) else test,)


def takes_blanks(precondition: Precondition, column: str) -> bool:
    def passes(test: Condition) -> bool:
        return test.missing if isinstance(test, Presence) else test.or_missing

    return any(all(passes(each) for each in term if each.column == column) for term in precondition)


def _bound(column: Column, cut: float, inclusive: bool) -> Bound:
    return Bound(value=str(column.categories[int(cut)]) if column.categories else float(cut), inclusive=inclusive)


def _with_threshold(
    name: str, column: Column, way: int, cuts: Floats, or_missing: bool, test: Expression, step: int
) -> Expression:
    bound = _bound(column, cuts[step], way < 0)
    low, high = (bound, None) if way > 0 else (None, bound)
    return And((*_conjuncts(test), leaf_of(Interval(column=name, low=low, high=high, or_missing=or_missing))))


def _without_values(
    name: str, safest: Sequence[str | bool], or_missing: bool, test: Expression, step: int
) -> Expression:
    """A list of values that the rule has for this column is shortened, or lengthened if it is of those that fail."""
    values, parts = tuple(sorted(safest[: step + 1])), _conjuncts(test)
    for at, part in enumerate(parts):
        old = part.condition if isinstance(part, Leaf) and part.list_name is None else None
        if isinstance(part, Leaf) and isinstance(old, Membership) and old.column == name:
            stay = [place for place, each in enumerate(old.values) if old.negated or each not in values]
            more = values if old.negated else ()
            notes = (*(part.notes[place] for place in stay), *(Note() for _ in more)) if part.notes else ()
            new = old.model_copy(update={"values": (*(old.values[place] for place in stay), *more)})
            return And((*parts[:at], part._replace(condition=new, notes=notes), *parts[at + 1 :]))
    if isinstance(values[0], bool):
        return And((*parts, leaf_of(Membership(column=name, values=(not values[0],), or_missing=or_missing))))
    return And((*parts, leaf_of(Membership(column=name, values=values, negated=True, or_missing=or_missing))))
