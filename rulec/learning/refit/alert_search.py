"""Chooses the edits with which a list catches the most within its budget of alerts.

An alert gets a price, and each rule in turn takes the few edits that pay best beside the other rules. The price is
lowered as far as the budget allows, and what is then left of the budget is spent an edit at a time.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np

from rulec.engine.first_match import Mask
from rulec.ir.conditions import Interval
from rulec.ir.syntax import Expression, leaves
from rulec.learning import config
from rulec.learning.refit.edits import Editor, Edits, Floats


class Tunable(NamedTuple):
    """A rule, and what may be done to it."""

    test: Expression
    flags: bool
    freedom: Literal["none", "thresholds", "conditions"] = "none"
    # In edits. None if it must stay.
    drop_price: float | None = None
    # The columns whose blanks are seen to already.
    guarded: frozenset[str] = frozenset()


class _Version:
    """A rule after some edits or, with no test, once it is dropped."""

    def __init__(self, rule: "_Rule", test: Expression | None, price: float, added: frozenset[str]) -> None:
        self._rule, self.test, self.price, self._added = rule, test, price, added
        self.rows = np.zeros(len(rule.editor.gains), np.bool_) if test is None else rule.editor.meeting(test)
        self._next: dict[tuple[Edits, int], _Version] = {}

    @cached_property
    def edits(self) -> list[tuple[Edits, Floats]]:
        """Those that can follow, with their prices. A column that has a threshold gets no second."""
        rule, test = self._rule, self.test
        assert test is not None
        found = [(each, each.prices) for each in rule.editor.changes(test, narrow=rule.narrows, cut=rule.adds)]
        if more := rule.additions:
            taken = {each.condition.column for each in leaves(test) if isinstance(each.condition, Interval)}
            is_taken = np.array([name in taken or name in self._added for name in more.columns])
            found.append((more, np.where(is_taken[:, None], np.inf, more.prices)))
        return found

    def after(self, edits: Edits, at: int) -> "_Version":
        if (edits, at) not in self._next:
            assert self.test is not None
            column = edits.columns[at // edits.prices.shape[1]]
            added = self._added if column is None else self._added | {column}
            price = self.price + float(edits.prices.flat[at])
            self._next[edits, at] = _Version(self._rule, edits.made(self.test, at), price, added)
        return self._next[edits, at]


class _Rule:
    def __init__(self, given: Tunable, editor: Editor, fewer: bool) -> None:
        self.editor, self.flags, self.is_free = editor, given.flags, given.freedom != "none"
        self.narrows = given.flags == fewer
        self.adds = fewer and given.flags and given.freedom == "conditions"
        self.additions = editor.additions(given.test, given.guarded) if self.adds else None
        self.written = _Version(self, given.test, 0, frozenset())
        price = given.drop_price if fewer else None
        self.dropped = None if price is None else _Version(self, None, price, frozenset())


class AlertSearch:
    def __init__(self, rules: Sequence[Tunable], editor: Editor, loads: Floats, edit_price: float, fewer: bool) -> None:
        """A row that meets no rule is not flagged. `loads` are what the rows take of the budget.

        With `fewer`, edits only take alerts away, and otherwise they only add some.
        """
        self._rules = [_Rule(each, editor, fewer) for each in rules]
        self._editor, self._loads, self._edit_price, self._way = editor, loads, edit_price, -1 if fewer else 1
        self._versions = [each.dropped or each.written for each in self._rules]
        self._met = np.packbits([each.rows for each in self._versions], axis=1)
        runs = (list(run) for _, run in groupby(range(len(rules)), lambda at: rules[at].flags))
        self._runs = [(run[0], run[-1] + 1) for run in runs]
        rates = [
            editor.gains[each.written.rows].sum() / (editor.weights[each.written.rows].sum() or 1)
            for each in self._rules
        ]
        self._order = [at for at in np.argsort(rates)[::-1].tolist() if self._rules[at].is_free]

    @property
    def load(self) -> float:
        return float(self._loads @ self._unpacked(self._flagged_from(0)))

    def fit(self, budget: float, least_price: float) -> list[Expression | None] | None:
        """Each rule's new test, or None if it is dropped. None in all if even the fewest alerts are too many."""
        gains, weights, settings = self._editor.gains, self._editor.weights, config.Tuning
        if self.load > budget:
            self._settle(-self._loads, 1e-9 * budget)
        if self.load > budget:
            return None
        high = float((gains[weights > 0] / weights[weights > 0]).max(initial=0)) * 2 or 1.0
        low, fitting = max(least_price, high * 1e-5), list(self._versions)
        for _ in range(settings.price_steps if low < high else 0):
            price = (low * high) ** 0.5
            self._settle(gains - price * weights, self._edit_price)
            if self.load <= budget:
                high, fitting = price, list(self._versions)
            else:
                low = price
                for at, version in enumerate(fitting):
                    self._take(at, version)
        for share in settings.filling_prices:
            self._fill(gains - max(share * high, least_price) * weights, budget)
        return [each.test for each in self._versions]

    def _settle(self, worth: Floats, edit_price: float) -> None:
        for _ in range(config.Tuning.sweeps):
            before = list(self._versions)
            for at in self._order:
                self._take(at, self._best(at, worth, edit_price, np.inf)[1])
            if self._versions == before:
                return

    def _fill(self, worth: Floats, budget: float) -> None:
        while self._order:
            room = budget - self.load
            offers = ((*self._best(at, worth, self._edit_price, room), at) for at in self._order)
            gain, version, at = max(offers, key=lambda offer: offer[0])
            if gain <= 1e-6 * self._edit_price:
                return
            self._take(at, version)

    def _best(self, at: int, worth: Floats, edit_price: float, room: float) -> tuple[float, _Version]:
        """The rule's best version that adds at most `room` to the load, and what it gains on the present one."""
        rule, present = self._rules[at], self._versions[at]
        below, sign = self._flagged_from(at + 1), 1 if rule.flags else -1
        # The rows whose flag rests on this rule.
        stake = self._unpacked(~np.bitwise_or.reduce(self._met[:at]) & (~below if rule.flags else below))

        def measured(version: _Version) -> tuple[float, float]:
            rows = np.flatnonzero(version.rows & stake)
            return sign * worth[rows].sum() - edit_price * version.price, sign * self._loads[rows].sum()

        start, used = measured(present)

        def tried() -> Iterator[_Version]:
            yield from filter(None, (version := rule.written, rule.dropped))
            for _ in range(config.Tuning.most_edits):
                among, left = stake & (version.rows == rule.narrows), room + used - measured(version)[1]
                free, fitting = list[tuple[float, Edits, int]](), list[tuple[float, Edits, int]]()
                for edits, prices in version.edits:
                    gains, loads = (self._way * each for each in edits.sums(among, worth, self._loads))
                    gains = np.where(loads != 0, gains - edit_price * prices, -np.inf)
                    for found, own in ((free, gains), (fitting, np.where(loads <= left, gains, -np.inf))):
                        found += [(own.max(), edits, int(own.argmax()))] if own.max() > -np.inf else []
                if fitting and ((best := max(fitting, key=lambda each: each[0]))[0] > 0 or left < 0):
                    yield version.after(*best[1:])
                if not free or (best := max(free, key=lambda each: each[0]))[0] <= 0:
                    return
                version = version.after(*best[1:])

        gain, choice = 0.0, present
        for version in tried():
            score, load = measured(version)
            if score - start > gain and load - used <= room:
                gain, choice = score - start, version
        return gain, choice

    def _take(self, at: int, version: _Version) -> None:
        self._versions[at], self._met[at] = version, np.packbits(version.rows)

    def _flagged_from(self, at: int) -> np.typing.NDArray[np.uint8]:
        """The rows that the list would flag if it began at this rule."""
        flagged = np.zeros(self._met.shape[1], np.uint8)
        for start, end in reversed(self._runs):
            if end > at:
                met = np.bitwise_or.reduce(self._met[max(start, at) : end])
                flagged = flagged | met if self._rules[start].flags else flagged & ~met
        return flagged

    def _unpacked(self, bits: np.typing.NDArray[np.uint8]) -> Mask:
        return np.unpackbits(bits, count=len(self._loads)).view(np.bool_)
