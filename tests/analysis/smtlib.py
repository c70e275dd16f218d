"""A script's terms on one row, with the real function in the place of each that Z3 is told only facts about."""

import math
import operator
import re
from datetime import date
from fractions import Fraction
from functools import cache, reduce
from itertools import pairwise

from rulec.ir.schema import as_date, as_number

_TOKEN = re.compile(r'[()]|"[^"]*"|[^\s()]+')


def _chained(relation):
    return lambda *sides: all(relation(a, b) for a, b in pairwise(sides))


def _double(function):
    """None where there is no such double."""

    def computed(*numbers):
        try:
            return Fraction(function(*map(float, numbers)))
        except (OverflowError, ValueError):
            return None

    return computed


_REAL = {"rounded": _double(float), "^": _double(math.pow), "log": _double(math.log), "exp": _double(math.exp)}
_FUNCTIONS = {
    **{
        sign: _chained(getattr(operator, name))
        for sign, name in zip(("=", "<", "<=", ">", ">="), ("eq", "lt", "le", "gt", "ge"), strict=True)
    },
    "distinct": operator.ne,
    "xor": operator.ne,
    "and": lambda *tests: all(tests),
    "or": lambda *tests: any(tests),
    "not": operator.not_,
    "=>": lambda a, b: b or not a,
    "ite": lambda test, a, b: a if test else b,
    "+": lambda *numbers: sum(numbers),
    "-": lambda *numbers: reduce(operator.sub, numbers) if numbers[1:] else -numbers[0],
    "*": lambda *numbers: math.prod(numbers),
    "/": lambda a, b: a / b if b else Fraction(0),
    "div": operator.floordiv,
    "mod": operator.mod,
    "abs": abs,
    "to_int": lambda number: Fraction(math.floor(number)),
    "to_real": Fraction,
    "str.++": operator.add,
    "str.len": len,
    "str.contains": operator.contains,
    "str.prefixof": lambda part, text: text.startswith(part),
    "str.suffixof": lambda part, text: text.endswith(part),
    **{
        name: lambda *numbers, real=real: next(e for e in (real(*numbers), numbers[0] * 0) if e is not None)
        for name, real in _REAL.items()
    },
    "rounded": lambda number: number if _REAL["rounded"](number) is None else _REAL["rounded"](number),
    "overflows": lambda number: _REAL["rounded"](number) is None,
    "has ^": lambda *numbers: _REAL["^"](*numbers) is not None,
    "has exp": lambda number: _REAL["exp"](number) is not None,
    "lower": lambda text: text.encode().lower().decode(),
    "upper": lambda text: text.encode().upper().decode(),
    **{part: lambda days, part=part: getattr(as_date(days), part) for part in ("year", "month", "day")},
}


@cache
def _parsed(text):
    stack = [[]]
    for token in _TOKEN.findall(text):
        if token == "(":
            stack.append([])
        else:
            item = stack.pop() if token == ")" else token
            stack[-1].append(item)
    return stack[0][0]


def exact(value):
    if isinstance(value, bool | str | None):
        return value
    return Fraction(as_number(value) if isinstance(value, date) else value)


class Evaluation:
    def __init__(self, row, values):
        """`row` is an UnknownRow, and `values` are those of its inputs. No timestamp has an offset."""
        self._known, self._functions = {"true": True, "false": False}, dict(_FUNCTIONS)
        for name, cell in row.cells.items():
            blank = "" if cell.term.type == "text" else Fraction(0)
            self._known[cell.choice] = 0 if values[name] is None else -1
            self._known[cell.term.value] = blank if values[name] is None else exact(values[name])
        for key, name in row.script._names.items():
            if isinstance(key, str):
                self._known[name] = self.of(key)
            elif name not in self._known:
                self._known[name], self._functions[name] = False, _FUNCTIONS.get(key[1][0])
        self.untrue = [fact for facts in row.script._facts.values() for fact in facts if not self.of(fact)]

    def value(self, term):
        return self.of(term.value) if self.of(term.known) else None

    def of(self, text):
        return self._evaluated(_parsed(text))

    def _evaluated(self, tree):
        if isinstance(tree, list):
            return self._functions[tree[0]](*map(self._evaluated, tree[1:]))
        if tree.startswith('"'):
            return re.sub(r"\\u\{(\w+)\}", lambda code: chr(int(code[1], 16)), tree[1:-1])
        return self._known[tree] if tree in self._known else Fraction(tree)
