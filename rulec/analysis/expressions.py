"""The parts of a rule as its author wrote it, and which of them make no difference."""

from collections.abc import Iterator

from rulec.analysis.search import Search
from rulec.analysis.space import Reading
from rulec.dsl.dnf import to_dnf
from rulec.ir.conditions import Presence
from rulec.ir.rules import Rule
from rulec.ir.written import And, Expression, Group, Leaf, Not, Or, Span

# What multiplying out one condition costs, in steps of the search.
_STEPS_A_CONDITION = 10


def leaves(expression: Expression) -> list[Leaf]:
    if isinstance(expression, Leaf):
        return [expression]
    if isinstance(expression, Not | Group):
        return leaves(expression.operand)
    return [leaf for operand in expression.operands for leaf in leaves(operand)]


def span_of(expression: Expression) -> Span:
    tests = leaves(expression)
    return Span(tests[0].span.start, tests[-1].span.end)


def redundant_parts(rule: Rule, reading: Reading, search: Search) -> Iterator[Expression]:
    """Parts that can all go while the rule, taken alone, holds on the same rows."""
    whole = reading.model.written.expressions[rule.name]
    boxes = reading.boxes(rule.precondition)
    gone: set[int] = set()
    for part in _parts(whole, gone):
        # In a `keep` rule, this is how an author says that letting missing values past is meant.
        if rule.keep and isinstance(part, Leaf) and isinstance(part.condition, Presence) and not part.condition.missing:
            continue
        search.spend(_STEPS_A_CONDITION * sum(map(len, rule.precondition)))
        shorter = reading.boxes(to_dnf(_without(whole, gone | {id(part)}))[0])
        if search.covered(shorter, boxes) and search.covered(boxes, shorter):
            gone.add(id(part))
            yield part


def _parts(expression: Expression, gone: set[int]) -> Iterator[Expression]:
    """Operands that still have a sibling, each before its own parts. Later ones come first: a repeat is the later."""
    if isinstance(expression, Not | Group):
        yield from _parts(expression.operand, gone)
    elif isinstance(expression, And | Or):
        left = len(expression.operands)
        for operand in reversed(expression.operands):
            if left > 1:
                yield operand
            if id(operand) in gone:
                left -= 1
            else:
                yield from _parts(operand, gone)


def _without(expression: Expression, gone: set[int]) -> Expression:
    if isinstance(expression, Leaf):
        return expression
    if isinstance(expression, Not | Group):
        return type(expression)(_without(expression.operand, gone))
    return type(expression)(tuple(_without(each, gone) for each in expression.operands if id(each) not in gone))
