"""Puts to Z3 what boxes leave open: whether there is a row on which some claim about policies holds.

Rows are sought on paper, where numbers are exact, and the caller runs each before it is believed. That there is none is
proved apart, for doubles.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

from rulec.analysis.script import FALSE, call
from rulec.analysis.solver import BUDGET
from rulec.analysis.space import Row, Undecided
from rulec.analysis.unknown_row import Cell, UnknownRow
from rulec.analysis.witnesses import rounder
from rulec.ir.policy import Policy
from rulec.ir.schema import DAY_SECONDS, as_value

Claim = Callable[[UnknownRow], str]

# Z3 counts its work in `rlimit` units, and gets one for this many steps of the budget. It too never looks at a clock.
_STEPS_A_UNIT = 5
# The parts of that work which one question may use, and one try at a plainer row.
_QUESTIONS, _TRIES = 6, 100
_ATTEMPTS = 3
# What a value is asked to be, from the most natural down. The days are those of 2000 to 2029.
_ORDINARY = {
    "number": ("(>= {} 1.0)", "(= {} 0.0)", "(>= {} 0.001)"),
    "text": ('(str.in_re {} (re.+ (re.range "a" "z")))',),
    "date": ("(<= 10957 {} 21914)",),
    "timestamp": (f"(<= {10957 * DAY_SECONDS} {{}} {21914 * DAY_SECONDS})",),
}


class Prover:
    def __init__(self, policies: Sequence[Policy], budget: int = BUDGET) -> None:
        self._policies, self._rows = policies, dict[bool, UnknownRow | None]()
        self.work = self.left = budget // _STEPS_A_UNIT

    def rules_out(self, claim: Claim, *, on_paper: bool = False, part: int = _QUESTIONS) -> bool:
        """Whether it is proved to hold on no row."""
        with suppress(Undecided):
            row = self._row(on_paper)
            return (goal := claim(row)) == FALSE or _Session(self, row, goal).check([], part) is False
        return False

    def soon_rules_out(self, claim: Claim) -> bool:
        """For a claim that may well hold. Unless it is quickly ruled out on paper, no proof is tried."""
        return self.rules_out(claim, on_paper=True, part=_TRIES) and self.rules_out(claim)

    def rows(self, claim: Claim, usual: Mapping[str, Any]) -> Iterator[Row]:
        """A few on which it should hold. They are like the `usual` row where they can be, and else round."""
        with suppress(Undecided):
            row = self._row(True)
            if (goal := claim(row)) != FALSE:
                yield from _Session(self, row, goal).rows(usual)

    def _row(self, on_paper: bool) -> UnknownRow:
        if on_paper not in self._rows and self.left > 0:
            self._rows[on_paper] = None
            self._rows[on_paper] = UnknownRow(self._policies, on_paper=on_paper)
        if (row := self._rows.get(on_paper)) is None or self.left <= 0:
            raise Undecided
        return row


class _Session:
    """One claim, in a context of its own so that the answer does not depend on what was asked before."""

    def __init__(self, prover: Prover, row: UnknownRow, goal: str) -> None:
        import z3

        self._prover, self._z3, self._context, script = prover, z3, z3.Context(), row.script
        needed = set(script.behind(goal))
        self._cells = {name: each for name, each in row.cells.items() if needed & {each.choice, each.term.value}}
        self._wishes = [wish for name, wish in script.wishes.items() if name in needed] if script.on_paper else []
        own = [name for each in self._cells.values() for name in (each.choice, each.term.value)]
        self._solver = z3.SimpleSolver(ctx=self._context)
        # The complete method for products can run far past its `rlimit`.
        self._solver.set("ctrl_c", False, "arith.nl.nra", False)
        self._parser = z3.ParserContext(self._context)
        self._solver.add(self._parser.from_string(script.text(script.behind(goal, *own, *self._wishes))))
        self._solver.add(self._parser.from_string(call("assert", goal)))
        self._switches: dict[str, Any] = {}
        self._spent, self._model = 0, None

    def _parsed(self, text: str) -> Any:
        (test,) = self._parser.from_string(call("assert", text))
        return test

    def check(self, pins: Sequence[str], part: int = _TRIES) -> bool | None:
        """Whether there is a row on which these hold too. None if this part of the work does not tell."""
        z3, prover = self._z3, self._prover
        if prover.left <= 0:
            raise Undecided
        for pin in (each for each in pins if each not in self._switches):
            self._switches[pin] = z3.Bool(f"pin {len(self._switches)}", self._context)
            self._solver.add(z3.Implies(self._switches[pin], self._parsed(pin)))
        self._solver.set(rlimit=max(min(prover.work // part, prover.left), 1))
        answer = self._solver.check(*(self._switches[each] for each in pins))
        spent = int(self._solver.statistics().get_key_value("rlimit count"))
        prover.left, self._spent = prover.left - (spent - self._spent), spent
        if answer == z3.sat:
            self._model = self._solver.model()
        return None if answer == z3.unknown else bool(answer == z3.sat)

    def rows(self, usual: Mapping[str, Any]) -> Iterator[Row]:
        wanted = {name: cell.holding(usual.get(name)) for name, cell in self._cells.items()}
        # Inputs that gave way in an earlier attempt are the last to do so in the next.
        freed, awkward = list[str](), list[Row]()
        for _ in range(_ATTEMPTS):
            order = [*self._wishes, *sorted(wanted.values(), key=lambda pin: -freed.count(pin))]
            if (pins := self._most_of(order)) is None:
                break
            loose = [name for name, pin in wanted.items() if pin not in pins]
            freed += (wanted[name] for name in loose)
            are_plain = [self._settle(self._cells[name], usual.get(name), pins) for name in loose]
            row = {**usual, **{name: self._value(cell) for name, cell in self._cells.items()}}
            yield from [row] if all(are_plain) else ()
            awkward += [] if all(are_plain) else [row]
        yield from awkward

    def _most_of(self, pins: list[str]) -> list[str] | None:
        """Those that can hold together, where later ones give way to earlier ones. None if there is no row at all."""
        while not (answer := self.check(pins, _TRIES if pins else _QUESTIONS)):
            core = {each.get_id() for each in self._solver.unsat_core()} if answer is False else None
            if not (blamed := [each for each in pins if core is None or self._switches[each].get_id() in core]):
                return None
            pins.remove(blamed[-1])
        return pins

    def _settle(self, cell: Cell, usual: Any, pins: list[str]) -> bool:
        """Adds a pin for the plainest value that the cell can have. False if that is not plain."""
        if self.check([*pins, pin := cell.holding(usual)]):
            pins.append(pin)
            return True
        for wish in (*_ORDINARY.get(cell.term.type, ()), "true"):
            if self.check([*pins, f"(and (< {cell.choice} 0) {wish.format(cell.term.value)})"]):
                break
        found = self._value(cell)
        for value in rounder(found):
            if value == found or self.check([*pins, cell.holding(value)]):
                pins.append(cell.holding(value))
                return True
        return not isinstance(found, float)

    def _value(self, cell: Cell) -> Any:
        z3, model = self._z3, self._model
        assert model is not None
        choice, value = (
            model.eval(self._parsed(f"(distinct {name} {name})").arg(0), model_completion=True)
            for name in (cell.choice, cell.term.value)
        )
        if choice.as_long() >= 0:
            return cell.odd[choice.as_long()]
        if cell.term.type == "boolean":
            return bool(z3.is_true(value))
        if cell.term.type == "text":
            codes = (z3.simplify(z3.StrToCode(value.at(at))) for at in range(z3.simplify(z3.Length(value)).as_long()))
            return "".join(chr(each.as_long()) for each in codes)
        if cell.term.type != "number":
            return as_value(value.as_long(), cell.term.type)
        number: Fraction = (value.approx(30) if z3.is_algebraic_value(value) else value).as_fraction()
        return float(max(min(number, Fraction(1e308)), Fraction(-1e308)))
