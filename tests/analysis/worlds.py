"""Small random rule files, and every row that can tell them apart."""

import math
from datetime import date, timedelta
from itertools import product

from tests.engine.naive import holds

_DAYS = [date(2020, 1, 1) + timedelta(step) for step in range(-1, 5)]
_NEXT = math.nextafter(2, 3)
# For each column: the literals of rules, and a cell for each case that they make.
_COLUMNS = {
    "n": (["1", "2", repr(_NEXT)], [0.0, 1.0, 1.5, 2.0, _NEXT, 3.0, None]),
    "d": (["2020-01-01", "2020-01-02", "2020-01-04"], [*_DAYS, None]),
    "t": (['"a"', '"b"', '"?"'], ["a", "b", "z", "?", "1.0", "2020-01-03", None]),
    "b": (["true", "false"], [False, True, None]),
}
_MARKERS = {"1.0": 1.0, "2020-01-03": date(2020, 1, 3), "b": "b"}
_INPUTS = 'input n: number\ninput d: date\ninput t: one of "a", "b", "?"\ninput b: boolean\n'


class World:
    def __init__(self, random):
        self.random = random
        self.columns = random.sample(sorted(_COLUMNS), random.choice([1, 2, 2, 3]))
        cells = (_COLUMNS[name][1] for name in self.columns)
        self.rows = [dict(zip(self.columns, row, strict=True)) for row in product(*cells)]

    def test(self):
        random, name = self.random, self.random.choice(self.columns)
        one, other = sorted(random.choices(_COLUMNS[name][0], k=2))
        tests = [f"= {one}", f"!= {other}", f"in ({one}, {other})", f"not in ({one}, {other})"]
        tests += ["is missing", "is not missing"]
        tests += [f"{sign} {end}" for sign in ("<", "<=", ">", ">=") for end in (one, other) if name in "nd"]
        test = f"{name} {random.choice(tests)}"
        if name in "nd" and random.random() < 0.15:
            test = f"{one} < {name} {random.choice(['<', '<='])} {other}"
        return f"({test} or {name} is missing)" if random.random() < 0.15 else test

    def expression(self, depth=2):
        random = self.random
        if not depth or random.random() < 0.45:
            return self.test()
        joined = random.choice([" and ", " and ", " or "]).join(self.expression(depth - 1) for _ in range(2))
        return f"{random.choice(['', '', '', 'not '])}({joined})"

    def rule(self, name):
        keep = "keep " * (self.random.random() < 0.2)
        return f"{keep}rule {name}: if {self.expression()} then {self.random.randrange(2)}"

    def lines(self):
        """The first declares the markers, and the last is the default."""
        markers = self.random.sample(sorted(_MARKERS), self.random.choice([0, 0, 1, 2]))
        rules = [self.rule(f"r{number}") for number in range(self.random.randint(0, 5))]
        return [" ".join(f'missing "{each}"' for each in markers), *rules, f"otherwise {self.random.randrange(2)}"]


def text_of(lines):
    return _INPUTS + "\n".join(lines)


def as_read(model, row):
    hidden = ["", "?", *model.header.missing, *(_MARKERS[marker] for marker in model.header.missing)]
    return {name: None if not isinstance(cell, bool) and cell in hidden else cell for name, cell in row.items()}


def first_holding(model, row, without=None):
    """The index of the deciding outcome."""
    row = as_read(model, row)
    holding = (at for at, rule in enumerate(model.rules) if at != without and holds(rule.precondition, row))
    return next(holding, len(model.rules))


def label_of(model, row, without=None):
    return model.outcomes[first_holding(model, row, without)].label
