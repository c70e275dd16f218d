"""Arithmetic as on paper, in doubles: a computed value that is a mere rounding error from a threshold is on it.

That margin is the value's slack. It is a fixed share of the value's size: what the value would come to if nothing in it
cancelled. Slack is itself a formula, so every target gets the same to the last bit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import islice
from typing import Any, NamedTuple, get_args

from rulec.ir.formulas import (
    Comparator,
    Constant,
    Formula,
    Missing,
    Operation,
    Operator,
    Reference,
    parts_of,
    scale_of,
    type_of_formula,
)
from rulec.ir.schema import ColumnType, Input, apart_from
from rulec.ir.steps import (
    Collect,
    Decision,
    Let,
    Score,
    Step,
    Use,
    columns_written,
    conditions_of,
    formulas_of,
    needed_steps,
    with_formulas,
)

SLACK_SHARE = 2.0**-50
# So that no two whole numbers are ever taken for one. It is also the slack of a size that overflows.
MOST_SLACK = 2.0**-10
# From here on a double has no fraction, so `round` leaves it alone.
WHOLE_FROM = 2.0**52
# A formula with more parts than this gets a name before it is repeated.
_MOST_PARTS = 40


class OnPaper(NamedTuple):
    """Here `floor`, `ceil` and the tests between two values allow for slack, and `round` has it as a third operand."""

    steps: tuple[Step, ...]
    # With the names that were added.
    columns: Mapping[str, Input]
    # For each computed number that a condition tests. It reads only names that are written no later than that number.
    slacks: Mapping[str, Formula]


class _Sized(NamedTuple):
    value: Formula
    # None where the value is the double nearest to its decimal, as a cell or a literal is.
    size: Formula | None = None
    # Whether it is sure to be 0 where it is so on paper. 0.1 + 0.2 - 0.3 is not.
    keeps_zero: bool = True

    @property
    def magnitude(self) -> Formula:
        return self.size or _absolute(self.value)

    @property
    def cancels(self) -> bool:
        return self.magnitude != _absolute(self.value)


def on_paper(steps: Sequence[Step], columns: Mapping[str, Input]) -> OnPaper:
    rewriter = _Rewriter(columns)
    for step in steps:
        rewriter.add(step)
    tested = {each.column for step in steps for each in conditions_of(step)} if rewriter.sizes else set()
    slacks = {name: _slack(size) for name, size in rewriter.sizes.items() if name in tested}
    needed = {
        *columns,
        *(part.name for each in slacks.values() for part in parts_of(each) if isinstance(part, Reference)),
    }
    kept = needed_steps(rewriter.steps, needed) if len(rewriter.columns) > len(columns) else rewriter.steps
    return OnPaper(tuple(kept), {name: each for name, each in rewriter.columns.items() if name in needed}, slacks)


class _Rewriter:
    def __init__(self, columns: Mapping[str, Input]) -> None:
        self.columns = dict(columns)
        self.steps: list[Step] = []
        self.sizes: dict[str, Formula] = {}
        self._miss_zero: set[str] = set()

    def add(self, step: Step) -> None:
        if isinstance(step, Let):
            sized = self._sized(step.formula)
            step = replace(step, formula=sized.value)
            self._miss_zero.update(() if sized.keeps_zero else [step.name])
            if sized.size:
                self.sizes[step.name] = self._short(sized.size) if sized.cancels else _absolute(Reference(step.name))
        elif isinstance(step, Decision):
            step = self._decision(step)
        elif isinstance(step, Score):
            points = [[step.base], *(factor.points for factor in step.factors)]
            if any(each % 1 for own in points for each in own):
                self.sizes[step.name] = Constant(sum(max(map(abs, own)) for own in points))
                self._miss_zero.add(step.name)
        elif isinstance(step, Collect):
            step = self._collection(step)
        elif isinstance(step, Use):
            step = with_formulas(step, lambda formula: self._sized(formula).value)
            numbers = (each.name for each in columns_written(step) if each.type == "number")
            self.sizes |= {name: _absolute(Reference(name)) for name in numbers}
        self.steps.append(step)

    def _collection(self, step: Collect) -> Step:
        """As with a score, the size is that of all the results, whichever rules hold."""
        sized = {each: self._sized(each) for each in formulas_of(step) if each}
        counted = [step.default] if step.kind == "count" else () if step.is_list else step.branches
        terms = [sized[result] for each in counted if each and (result := each.results[0])]
        numbers: list[Any] = [each.value.value for each in terms if isinstance(each.value, Constant)]
        computed = dict.fromkeys(each.magnitude for each in terms if not isinstance(each.value, Constant))
        if any(each.size for each in terms) or (step.kind == "sum" and (computed or any(n % 1 for n in numbers))):
            size: Formula = Constant(float(sum(map(abs, numbers))))
            for magnitude in computed:
                size = self._short(_operation("+", size, _operation("??", magnitude, Constant(0.0))))
            self.sizes[step.name] = size
            self._miss_zero.add(step.name)
        return with_formulas(step, lambda formula: sized[formula].value)

    def _decision(self, step: Decision) -> Decision:
        """The size of a computed result depends on the rule that gave it, and so is one more result."""
        if all(isinstance(each, Constant | None) for branch in step.branches for each in branch.results):
            return step
        rows = [[self._sized(each) if each else None for each in branch.results] for branch in step.branches]
        inexact = [
            at for at in range(len(step.outputs)) if any(each and each.size for each in (row[at] for row in rows))
        ]
        added = [self._column(f"{step.names[at]} size") for at in inexact]
        self.sizes |= {step.names[at]: Reference(column.name) for at, column in zip(inexact, added, strict=True)}
        self._miss_zero.update(
            step.names[at] for at in inexact for row in rows if (own := row[at]) and not own.keeps_zero
        )
        branches = []
        for branch, row in zip(step.branches, rows, strict=True):
            sizes = (each.magnitude if each else None for each in map(row.__getitem__, inexact))
            branches.append(replace(branch, results=(*(each.value if each else None for each in row), *sizes)))
        return replace(step, outputs=(*step.outputs, *added), branches=tuple(branches))

    def _sized(self, formula: Formula) -> _Sized:
        if isinstance(formula, Reference):
            return _Sized(formula, self.sizes.get(formula.name), formula.name not in self._miss_zero)
        if isinstance(formula, Constant | Missing):
            return _Sized(formula)
        operator, operands = formula.operator, [self._sized(each) for each in formula.operands]
        sizes = [each.size for each in operands if each.size]
        if operator == "round":
            number, scale = self._repeatable(operands[0]), Constant(scale_of(formula.operands[1]))
            size = number.magnitude if scale.value == 1 else _operation("*", number.magnitude, scale)
            return _Sized(_operation("round", number.value, formula.operands[1], _slack(size)))
        if operator in ("floor", "ceil") and sizes:
            number = self._repeatable(operands[0])
            moved = _operation("+" if operator == "floor" else "-", number.value, _slack(number.magnitude))
            return _Sized(_operation(operator, moved))
        if operator == "in" and sizes:
            number = self._repeatable(operands[0])
            slack = _slack(number.magnitude)
            tests = [_compared("=", number.value, each.value, slack) for each in operands[1:]]
            return _Sized(_operation("or", *tests) if len(tests) > 1 else tests[0])
        if operator in ("if", "??") and sizes:
            return self._choice(operator, operands)
        if operator in get_args(Comparator) and sizes:
            return _Sized(_compared(operator, operands[0].value, operands[1].value, _slack(_sum(sizes))))
        if operator in ("/", "log") and not operands[-1].keeps_zero:
            operands[-1] = self._unless_zero(self._repeatable(operands[-1]))
        value = Operation(operator, tuple(each.value for each in operands))
        keeps_zero = all(each.keeps_zero for each in operands)
        if operator in ("+", "-"):
            return _Sized(value, _sum([each.magnitude for each in operands]), not sizes)
        if operator in ("*", "/"):
            return _Sized(value, self._product_size(value, *operands), keeps_zero)
        if operator in ("min", "max") and sizes:
            return _Sized(value, _operation("max", _absolute(value), *map(self._short, sizes)), keeps_zero)
        if operator in ("^", "exp", "log"):
            return _Sized(value, _absolute(value), keeps_zero)
        return _Sized(value, sizes[0] if sizes and operator != "is missing" else None, keeps_zero)

    def _choice(self, operator: Operator, operands: Sequence[_Sized]) -> _Sized:
        *test, first, second = map(self._repeatable, operands)
        value = _operation(operator, *(each.value for each in (*test, first, second)))
        keeps_zero = first.keeps_zero and second.keeps_zero
        if not (first.cancels or second.cancels):
            return _Sized(value, _absolute(value), keeps_zero)
        takes_first = test[0].value if test else _operation("not", _operation("is missing", first.value))
        return _Sized(value, _operation("if", takes_first, first.magnitude, second.magnitude), keeps_zero)

    def _unless_zero(self, divisor: _Sized) -> _Sized:
        """Times 1 or, where it is within its slack of zero, times 0 / 0."""
        beyond: Formula = _operation(
            "max", _operation("-", _absolute(divisor.value), _slack(divisor.magnitude)), Constant(0.0)
        )
        beyond = self._short(beyond, 0)
        return _Sized(_operation("*", divisor.value, _operation("/", beyond, beyond)), divisor.magnitude)

    def _product_size(self, value: Operation, left: _Sized, right: _Sized) -> Formula:
        if not (left.cancels or right.cancels):
            return _absolute(value)
        if value.operator == "*":
            return _operation("*", left.magnitude, right.magnitude)
        right = self._repeatable(right)
        size = _operation("/", left.magnitude, divisor := _absolute(right.value))
        return _operation("*", size, _operation("/", right.magnitude, divisor)) if right.cancels else size

    def _repeatable(self, sized: _Sized) -> _Sized:
        value = self._short(sized.value)
        size = sized.size and (self._short(sized.size) if sized.cancels else _absolute(value))
        return _Sized(value, size, sized.keeps_zero)

    def _short(self, formula: Formula, most_parts: int = _MOST_PARTS) -> Formula:
        if next(islice(parts_of(formula), most_parts, None), None) is None:
            return formula
        column = self._column(f"part {len(self.steps) + 1}", type_of_formula(formula, self.columns))
        self.steps.append(Let(name=column.name, column=column, formula=formula))
        return Reference(column.name)

    def _column(self, name: str, kind: ColumnType = "number") -> Input:
        name = apart_from(self.columns, name, " ")
        self.columns[name] = Input(name=name, type=kind)
        return self.columns[name]


def _operation(operator: Operator, *operands: Formula) -> Operation:
    return Operation(operator, operands)


def _absolute(formula: Formula) -> Formula:
    if isinstance(formula, Constant) and isinstance(formula.value, float):
        return Constant(abs(formula.value))
    is_absolute = isinstance(formula, Missing) or (isinstance(formula, Operation) and formula.operator == "abs")
    return formula if is_absolute else _operation("abs", formula)


def _sum(terms: Sequence[Formula]) -> Formula:
    return reduce(lambda total, term: _operation("+", total, term), terms)


def _slack(size: Formula) -> Formula:
    if isinstance(size, Constant) and isinstance(size.value, float):
        return Constant(min(size.value * SLACK_SHARE, MOST_SLACK))
    return _operation("slack", size)


def _compared(operator: Operator, left: Formula, right: Formula, slack: Formula) -> Formula:
    if operator in ("=", "!="):
        return _operation("<=" if operator == "=" else ">", _absolute(_operation("-", left, right)), slack)
    return _operation(operator, left, _operation("+" if operator in (">", "<=") else "-", right, slack))
