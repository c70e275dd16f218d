"""Names, values, formulas and conditions in plain English, as HTML in which users' text is escaped."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any, assert_never, get_args

from markupsafe import Markup, escape

from rulec.dsl.dnf import to_dnf
from rulec.errors import counted
from rulec.ir.conditions import Condition, Interval, Membership, Precondition
from rulec.ir.formulas import (
    Constant,
    Formula,
    Logic,
    Missing,
    Operation,
    Reference,
    alternatives,
    is_relation,
    type_of_formula,
)
from rulec.ir.policy import Policy
from rulec.ir.rules import Branch
from rulec.ir.schema import Input, unreadable
from rulec.ir.steps import Collect, Decision, Let
from rulec.ir.syntax import And, Expression, Group, Leaf, Not, Or, Written
from rulec.report.markup import shown

# Each alternative, as the conditions that must all hold.
Test = list[list[Markup]]

_TYPES = {
    "number": "a number",
    "text": "text",
    "boolean": "yes or no",
    "date": "a date",
    "timestamp": "a date and a time",
    "ordered": "text",
}
# By sign: of numbers, of moments, and of ordered text.
_ORDERS = {
    "<": ("less than {}", "before {}", "below {}"),
    "<=": ("at most {}", "no later than {}", "{} or below"),
    ">": ("more than {}", "after {}", "above {}"),
    ">=": ("at least {}", "no earlier than {}", "{} or above"),
}
_SCALES = {"date": 1, "timestamp": 1, "ordered": 2}
_SIGNS = {"+": "+", "-": "\N{MINUS SIGN}", "*": "\N{MULTIPLICATION SIGN}", "/": "\N{DIVISION SIGN}"}
_BINDINGS = {"+": 1, "-": 1, "*": 2, "/": 2, "^": 3}
# By operator: what it says, and what it says when it is denied.
_RELATIONS = {
    "=": ("is", "is not"),
    "!=": ("is not", "is"),
    "contains": ("contains", "does not contain"),
    "starts with": ("starts with", "does not start with"),
    "ends with": ("ends with", "does not end with"),
}
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_PHRASES = {
    "negate": "\N{MINUS SIGN}{0}",
    "abs": "{0} without its sign",
    "log": "the natural logarithm of {0}",
    "exp": "e to the power of {0}",
    "lower": "{0} in small letters",
    "upper": "{0} in capitals",
    "length": "the number of characters in {0}",
    "??": "{0}, or {1} if that is missing",
    "years": "the whole years from {0} to {1}",
    "days": "the days from {1} to {0}",
    "year": "the year of {0}",
    "month": "the month of {0}",
    "weekday": "the weekday of {0} (Monday is 1)",
    "hour": "the hour of {0}",
    "day": "the day of {0}",
    "timestamp": "the start of {0}",
}
# A named list with more values than this is not spelled out in each rule.
_SHORT_LIST = 8


def spaced(name: str) -> str:
    return shown(re.sub(r"(?<=[^\W_])_(?=[^\W_])", " ", name))


def plain(value: Any) -> str:
    """A value, with every digit that it has."""
    if value is None:
        return "missing"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds" if value.second else "minutes")
    if isinstance(value, date | str):
        return shown(str(value))
    # A year has no separator.
    digits = f"{value:,}" if abs(value) >= 10_000 else repr(value)
    return digits.removesuffix(".0").replace("-", "\N{MINUS SIGN}", value < 0)


def value_words(value: Any, digits: str | None = None) -> Markup:
    """`digits` are those that its author typed."""
    if isinstance(value, tuple | list):
        return joined(map(value_words, value), "and") or Markup("<i>none</i>")
    if isinstance(value, Mapping):
        return Markup("({})").format(Markup(", ").join(map(value_words, value.values())))
    if value is None:
        return Markup("<i>missing</i>")
    return Markup("<q>{}</q>" if isinstance(value, str) else "<data>{}</data>").format(digits or plain(value))


def joined(items: Iterable[str], word: str) -> Markup:
    """`a, b and c`."""
    parts = list(items)
    return Markup(f" {word} ").join([Markup(", ").join(parts[:-1]), parts[-1]] if len(parts) > 1 else parts)


def accepted(column: Input, with_values: bool = True) -> Markup:
    """What an input may hold."""
    if not with_values:
        return escape(_TYPES[column.type])
    values = list(map(value_words, column.values))
    if column.type == "ordered":
        text = Markup("from low to high: ") + Markup(", ").join(values)
    elif values:
        text = joined(values if column.closed else [*values, "any other"], "or")
    else:
        text = escape(_TYPES[column.type])
    if column.missing:
        text += Markup("; {} means missing").format(joined(map(value_words, column.missing), "or"))
    return text + ("; capitals and spaces count" if column.exact else "")


def percentages_of(policy: Policy) -> set[str]:
    """The values that are written as percentages, and the used models' probabilities."""
    results: list[tuple[str, Formula | None]] = []
    for step in policy.parts:
        if isinstance(step, Let):
            results.append((step.name, step.formula))
        elif isinstance(step, Decision) or (isinstance(step, Collect) and step.kind in ("sum", "min", "max")):
            names = step.names if isinstance(step, Decision) else (step.name,)
            results += (pair for branch in step.branches for pair in zip(names, branch.results, strict=True))
    return {column.name for use in policy.uses for _, column in use.probabilities} | {
        name
        for name, result in results
        for each in alternatives(result)
        if isinstance(each, Constant) and (each.digits or "").endswith("%")
    }


def _labels(policy: Policy) -> dict[str, str]:
    """With spaces for underscores and for the dots of paths, unless that would make two names alike."""
    names = (*policy.columns, *policy.outputs, *policy.paths, *(part.name for part in policy.parts))
    labels = {name: " ".join(map(spaced, policy.paths.get(name, [name]))) for name in names}
    for use in policy.uses:
        whose = f"{spaced(use.name)}\N{RIGHT SINGLE QUOTATION MARK}s"
        labels |= {each.name: f"{whose} chance of {plain(label)}" for label, each in use.probabilities}
    uses = Counter(labels.values())
    return {name: label if uses[label] == 1 else shown(name) for name, label in labels.items()}


def _percentage(share: Any) -> str:
    return f"{Decimal(repr(share)).scaleb(2):f}%"


class Words:
    def __init__(self, policy: Policy) -> None:
        self._policy, self._percentages, self._labels = policy, percentages_of(policy), _labels(policy)

    def name(self, name: str) -> str:
        return self._labels.get(name) or spaced(name)

    def problem(self, problem: str) -> str:
        """Why a case gets no decision."""
        marker, uses = unreadable(""), self._policy.uses
        for use in (use for use in uses if problem not in {unreadable(each.name) for each in use.passed}):
            for own in (own for own, here in use.problems.items() if here == problem):
                if own.startswith(marker):
                    return f"{spaced(use.name)} cannot read the value that it is given for {spaced(own[len(marker) :])}"
                return f"it does not meet the requirement “{spaced(own)}” of {spaced(use.name)}"
        if problem in {each.name for each in self._policy.requirements}:
            return f"it does not meet the requirement “{spaced(problem)}”"
        return f"{self.name(problem[len(marker) :])} cannot be read"

    def answer(self, name: str, value: Any) -> Markup:
        """What a name has on one row, without the dust that doubles leave."""
        if not isinstance(value, float):
            return value_words(value)
        value = value if value.is_integer() else float(f"{value:.13g}")
        return value_words(value, _percentage(value) if name in self._percentages else None)

    def test(self, precondition: Precondition, rule: str, written: Written) -> Test:
        """As its author grouped it, where that is known."""
        expression = written.expressions.get(rule)
        if expression is None or to_dnf(expression)[0] != precondition:
            return [[self._condition(each, self._digits(each, written)) for each in term] for term in precondition]
        return [list(map(self._expression, _operands(term, And))) for term in _operands(expression, Or)]

    def headings(self, listing: Decision | Collect) -> list[str]:
        """Of its results."""
        names = map(spaced, listing.keys) if isinstance(listing, Collect) else map(self.name, listing.names)
        return list(names) if len(listing.branches[0].results) > 1 else ["Then"]

    def results(self, branch: Branch) -> list[Markup]:
        first = branch.results[0]
        if branch.outcome and len(branch.results) == 1 and isinstance(first, Constant):
            return [value_words(branch.outcome.label, first.digits)]
        return list(map(self.formula, branch.results))

    def formula(self, formula: Formula | None) -> Markup:
        match formula:
            case None | Missing():
                return value_words(None)
            case Constant(value, digits):
                return value_words(value, digits)
            case Reference(name):
                return Markup("<var>{}</var>").format(self.name(name))
            case Operation() if rounding := _multiple(formula):
                return self._rounded(rounding[0], Markup("down to a multiple of {}").format(self.formula(rounding[1])))
            case Operation("floor" | "ceil" as operator, (amount, *_)):
                return self._rounded(amount, "down" if operator == "floor" else "up")
            case Operation("round", (amount, Constant(float(digits)), *_)):
                how = counted(int(digits), "decimal place") if digits else "a whole number"
                return self._rounded(amount, f"to {how}")
            case Operation("^", (base, exponent)):
                power = Markup('{}<span class="spoken"> to the power of </span><sup>{}</sup>')
                is_negative = isinstance(base, Constant) and isinstance(base.value, float) and base.value < 0
                raised = Markup("({})").format(self.formula(base)) if is_negative else self._operand(base, 4)
                return power.format(raised, self.formula(exponent))
            case Operation(operator, operands) if operator in _SIGNS:
                sign, binding, (left, right) = _SIGNS[operator], _BINDINGS[operator], operands
                return Markup("{} {} {}").format(self._operand(left, binding), sign, self._operand(right, binding + 1))
            case Operation() if _is_test(formula):
                return Markup("whether {}").format(self._claim(formula, holds=True))
            case Operation("&"):
                return Markup(" <em>followed by</em> ").join(map(self._operand, _joined_texts(formula)))
            case Operation("if", (test, then, otherwise)):
                rest = self.formula(otherwise) if _is_a(otherwise, "if") else self._operand(otherwise, 1)
                choice = Markup("{} <em>if</em> {}, <em>otherwise</em> {}")
                return choice.format(self._operand(then, 1), self._claim(test, holds=True), rest)
            case Operation("min" | "max" as operator, operands):
                which = ("smaller", "smallest") if operator == "min" else ("larger", "largest")
                return Markup("the {} of {}").format(
                    which[len(operands) > 2], joined(map(self._operand, operands), "and")
                )
            case Operation(operator, operands):
                return Markup(_PHRASES[operator]).format(*map(self._operand, operands))
            case _:
                assert_never(formula)

    def _rounded(self, amount: Formula, how: str) -> Markup:
        """The comma stands for brackets round arithmetic."""
        comma = "," if _is_a(amount, *_SIGNS) and not _multiple(amount) else ""
        return Markup("{}{} rounded {}").format(self._operand(amount, 1), comma, how)

    def _operand(self, formula: Formula, binding: int = 3) -> Markup:
        """In brackets, unless it is arithmetic that binds at least so tightly."""
        is_bare = not isinstance(formula, Operation) or _BINDINGS.get(formula.operator, 0) >= binding
        text = self.formula(formula)
        return text if is_bare and not _multiple(formula) else Markup("({})").format(text)

    def _subject(self, formula: Formula) -> Markup:
        """Of a test. In brackets where it is a clause of its own."""
        is_clause = _is_test(formula) or _is_a(formula, "if", "??", "round", "floor", "ceil") or _multiple(formula)
        return self._operand(formula) if is_clause else self.formula(formula)

    def _claim(self, test: Formula, holds: bool) -> Markup:
        """That a test holds, or that it fails. Neither is so of one that is unknown."""
        match test:
            case Operation("not", (operand,)):
                return self._claim(operand, not holds)
            case Operation("and" | "or" as operator, operands):
                word = "and" if (operator == "and") == holds else "or"
                return Markup(f" <em>{word}</em> ").join(self._clause(each, holds) for each in operands)
            case Operation("is missing", (operand,)):
                return Markup("{} is {}").format(self._subject(operand), "missing" if holds else "not missing")
            case Operation("in", (subject, *listed), named):
                return self._among(self._subject(subject), list(map(self.formula, listed)), not holds, named)
            case Operation(operator) if is_relation(operator):
                return self._relation(test, holds)
        return Markup("{} is {}").format(self._subject(test), value_words(holds))

    def _clause(self, test: Formula, holds: bool) -> Markup:
        """A claim that stands among others."""
        if isinstance(test, Operation) and test.operator == "not":
            return self._clause(test.operands[0], not holds)
        return Markup("({})" if _is_a(test, "and", "or") else "{}").format(self._claim(test, holds))

    def _among(self, subject: Markup, values: Sequence[Markup], negated: bool, named: str | None) -> Markup:
        if named and len(values) > _SHORT_LIST:
            return Markup("{} is {} the list <var>{}</var>").format(
                subject, "not on" if negated else "on", self.name(named)
            )
        if negated and len(values) == 2:
            return Markup("{} is neither {} nor {}").format(subject, *values)
        verb = ("is none of" if len(values) > 1 else "is not") if negated else "is"
        return Markup("{} {} {}").format(subject, verb, joined(values, "or"))

    def _relation(self, relation: Operation, holds: bool) -> Markup:
        left, right = map(self._subject, relation.operands)
        if relation.operator in _RELATIONS:
            return Markup("{} {} {}").format(left, _RELATIONS[relation.operator][not holds], right)
        sign = relation.operator if holds else _OPPOSITES[relation.operator]
        kind = type_of_formula(relation.operands[0], self._policy.columns)
        kind = "ordered" if kind == "text" else kind
        return Markup("{} is {}").format(left, _ordered(sign, kind, right))

    def _expression(self, expression: Expression) -> Markup:
        match expression:
            case Leaf(condition, _, notes, list_name):
                return self._condition(condition, [note.digits for note in notes], list_name)
            case Group(operand):
                return self._expression(operand)
            case And(operands) | Or(operands):
                return _bracketed(map(self._expression, operands), "and" if isinstance(expression, And) else "or")
            case Not():
                terms = to_dnf(expression)[0]
                return _bracketed((_bracketed(map(self._condition, term), "and") for term in terms), "or")
            case _:
                assert_never(expression)

    def _digits(self, condition: Condition, written: Written) -> list[str | None]:
        is_percentage = condition.column in written.percentages
        return [_percentage(each) if is_percentage else None for each in condition.values]

    def _condition(self, condition: Condition, digits: Sequence[str | None] = (), named: str | None = None) -> Markup:
        formula = self._policy.inline_formulas.get(condition.column, Reference(condition.column))
        if _is_test(formula) and isinstance(condition, Membership) and len(condition.values) == 1:
            text = self._clause(formula, (True in condition.values) != condition.negated)
            return text + (" (or that is not known)" if condition.or_missing else "")
        subject, typed = self._subject(formula), iter(digits)
        values = [value_words(value, next(typed, None)) for value in condition.values]
        if isinstance(condition, Interval):
            text = Markup("{} is {}").format(subject, self._range(condition, values))
        elif not isinstance(condition, Membership):
            return Markup("{} is {}").format(subject, "missing" if condition.missing else "not missing")
        elif condition.negated and [*map(type, condition.values)] == [bool]:
            text = self._among(subject, [value_words(not condition.values[0])], False, None)
        else:
            text = self._among(subject, values, condition.negated, named)
        return text + (" (or is missing)" if condition.or_missing else "")

    def _range(self, interval: Interval, values: Sequence[Markup]) -> Markup:
        ends = [(way, bound) for way, bound in ((">", interval.low), ("<", interval.high)) if bound]
        signs = [way + ("=" if bound.inclusive else "") for way, bound in ends]
        if signs == [">=", "<="]:
            return Markup("from {} to {}").format(*values)
        kind = self._policy.columns[interval.column].type
        return Markup(" and ").join(_ordered(sign, kind, value) for sign, value in zip(signs, values, strict=True))


def _is_a(formula: Formula, *operators: str) -> bool:
    return isinstance(formula, Operation) and formula.operator in operators


def _is_test(formula: Formula) -> bool:
    return _is_a(formula, *_RELATIONS, *_ORDERS, *get_args(Logic))


def _joined_texts(formula: Formula) -> list[Formula]:
    if isinstance(formula, Operation) and formula.operator == "&":
        return [each for operand in formula.operands for each in _joined_texts(operand)]
    return [formula]


def _multiple(formula: Formula) -> tuple[Formula, Formula] | None:
    """The amount and the step of `floor(amount / step) * step`."""
    match formula:
        case Operation("*", (Operation("floor", (Operation("/", (amount, Constant(float(size)))),)), step)):
            return (amount, step) if size > 0 and step == Constant(size) else None
    return None


def _ordered(sign: str, kind: str, value: Markup) -> Markup:
    return Markup(_ORDERS[sign][_SCALES.get(kind, 0)]).format(value)


def _bracketed(items: Iterable[Markup], word: str) -> Markup:
    parts = list(items)
    return parts[0] if len(parts) == 1 else Markup("({})").format(Markup(f" <em>{word}</em> ").join(parts))


def _operands(expression: Expression, kind: type[And] | type[Or]) -> Sequence[Expression]:
    while isinstance(expression, Group):
        expression = expression.operand
    return expression.operands if isinstance(expression, kind) else (expression,)
