"""From a test as it was parsed to conditions on named columns."""

from datetime import date, datetime, timedelta
from typing import Any, assert_never, cast

from rulec.dsl.comments import Comments, digit_notes
from rulec.dsl.dnf import ExpansionError, to_dnf
from rulec.dsl.errors import LimitError, SourceError, brief
from rulec.dsl.expressions import NO_ORDER, boolean, relation, require_ascending, typed
from rulec.dsl.formatting import format_name
from rulec.dsl.literals import require_one_type
from rulec.dsl.scope import Scope
from rulec.dsl.statements import (
    Among,
    Between,
    Bracketed,
    IsMissing,
    IsTrue,
    Junction,
    Literal,
    Name,
    Negation,
    Operand,
    Predicate,
    Relation,
    is_missing,
)
from rulec.ir.conditions import Bound, Condition, Interval, Membership, Precondition, Presence
from rulec.ir.formulas import Reference
from rulec.ir.schema import DAY_SECONDS, ColumnType, Value
from rulec.ir.syntax import And, Expression, Group, Leaf, Not, Note, Or, Span
from rulec.limits import MAX_FILE_EXPANSION

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}


class PredicateReader:
    def __init__(self, scope: Scope, comments: Comments) -> None:
        self._scope, self._comments = scope, comments
        self._expansion = 0
        # Long lists repeat their comparisons, and a condition is slow to make.
        self._seen: dict[tuple[str, str, str], tuple[Condition, tuple[Note, ...]]] = {}

    def read(self, predicate: Predicate, span: Span) -> tuple[Expression, Precondition]:
        expression = self._expression(predicate)
        try:
            precondition, added = to_dnf(expression)
        except ExpansionError as error:
            raise SourceError(span, str(error)) from None
        self._expand(added, span)
        return expression, precondition

    def _expand(self, added: int, span: Span) -> None:
        self._expansion += added
        if self._expansion > MAX_FILE_EXPANSION:
            raise LimitError(
                span,
                f"Multiplying out the `or`s up to this rule adds more than {MAX_FILE_EXPANSION:,} conditions. "
                "Use `in (...)` for the values of one column.",
            )

    def _expression(self, predicate: Predicate) -> Expression:
        match predicate:
            case Relation():
                return self._relation(predicate)
            case Junction():
                return (And if predicate.is_and else Or)(tuple(map(self._expression, predicate.operands)))
            case Among():
                return self._among(predicate)
            case Between():
                return self._between(*predicate)
            case IsMissing(subject, missing, span):
                return Leaf(Presence(column=self._subject(subject), missing=missing), span)
            case IsTrue(subject):
                boolean(subject, self._scope)
                holds = Membership(column=self._subject(subject, "boolean"), values=(True,))
                return Leaf(holds, subject.span, is_bare=True)
            case Negation():
                return Not(self._expression(predicate.operand))
            case Bracketed(operand, span):
                inside = self._expression(operand)
                return _test_or_missing(inside, span) or Group(inside)
            case _:
                assert_never(predicate)

    def _relation(self, test: Relation) -> Leaf:
        left, operator, right = test
        span = Span(left.span[0], right.span[1])
        if operator not in _MIRRORED or is_missing(left):
            return self._computed(test, span)
        if isinstance(left, Literal):
            if isinstance(right, Literal):
                raise SourceError(right.span, "One side must be a column. A name goes in backticks, not in quotes.")
            left, operator, right = right, _MIRRORED[operator], left
        if not isinstance(right, Literal):
            return self._computed(test, span)
        key = self._subject(left), operator, right.source
        if (known := self._seen.get(key)) is None:
            known = self._seen[key] = self._comparison(key[0], operator, right, span), self._notes(key[0], right)
        return Leaf(known[0], span, known[1])

    def _comparison(self, column: str, operator: str, literal: Literal, span: Span) -> Condition:
        if operator in ("=", "!="):
            column = self._beside(column, literal.value, span)
            value = self._scope.tested_for(column, literal.value, span, literal.span)
            return Membership(column=column, values=(value,), negated=operator == "!=")
        bound = self._bound(column, operator, literal, span)
        return Interval(column=column, low=bound) if operator[0] == ">" else Interval(column=column, high=bound)

    def _bound(self, column: str, operator: str, literal: Literal, span: Span) -> Bound:
        if isinstance(literal.value, bool | str) and self._scope.columns[column].type != "ordered":
            found = "text" if isinstance(literal.value, str) else "true or false"
            can_declare = found == "text" and column in self._scope.inputs
            advice = NO_ORDER + (", or declare the input `ordered`" if can_declare else "")
            raise SourceError(
                literal.span,
                f"`{operator}` needs a number or a date here, without quotes, but this is {found}, {advice}.",
            )
        scope = self._scope
        if isinstance(literal.value, str):
            value = scope.tested_for(column, literal.value, span, literal.span)
        else:
            value = scope.fitted(column, literal.value, span)
        if self._is_whole_day(column, literal.value) and operator in ("<=", ">"):
            value = cast(datetime, value) + timedelta(seconds=DAY_SECONDS - 1)
        return Bound(value=value, inclusive=operator[-1] == "=")

    def _is_whole_day(self, column: str, value: Value) -> bool:
        return type(value) is date and self._scope.columns[column].type == "timestamp"

    def _beside(self, column: str, value: Value, span: Span) -> str:
        """The column that is to equal such a value."""
        return self._scope.whole_days(column, span) if self._is_whole_day(column, value) else column

    def _notes(self, column: str, *literals: Literal) -> tuple[Note, ...]:
        if any(self._is_whole_day(column, each.value) for each in literals):
            return tuple(Note(each.source) for each in literals)
        return digit_notes(literals)

    def _between(self, first: Relation, second: Relation) -> Expression:
        left, right, span = first.left, second.right, Span(first.left.span.start, second.right.span.end)
        if not (isinstance(left, Literal) and isinstance(right, Literal)):
            require_ascending(Between(first, second))
            return Group(And((self._relation(first), self._relation(second))))
        column, scope = self._subject(first.right), self._scope
        if column in scope.implied:
            require_one_type([left, right], "The ends of a range")
        low = self._bound(column, _MIRRORED[first.operator], left, span)
        high = self._bound(column, second.operator, right, span)
        name = brief(column if column in scope.inline else format_name(column))
        if first.operator[0] == second.operator[0] == ">":
            signs = _MIRRORED[second.operator], _MIRRORED[first.operator]
            ascending = f"{brief(right.source)} {signs[0]} {name} {signs[1]} {brief(left.source)}"
            raise SourceError(span, f"A range goes from low to high. Write: {ascending}")
        if not first.operator[0] == second.operator[0] == "<":
            raise SourceError(span, f"A range takes `<` or `<=` on both sides, as in: 1 < {name} <= 5")
        ends: list[Any] = [low.value, high.value]
        if ends != sorted(ends, key=scope.columns[column].values.index if isinstance(low.value, str) else None):
            raise SourceError(span, "No value is in this range. Expected the lower end first.")
        return Leaf(Interval(column=column, low=low, high=high), span, self._notes(column, left, right))

    def _among(self, test: Among) -> Leaf:
        scope, listed = self._scope, test.values
        column, span = self._subject(test.subject), Span(test.subject.span.start, listed.span.end)
        if not isinstance(listed, Name):
            column = self._beside(column, listed.literals[0].value, span)
            values = tuple(scope.tested_for(column, each.value, span, each.span) for each in listed.literals)
            return Leaf(
                Membership(column=column, values=values, negated=test.negated), span, self._comments.notes(listed)
            )
        if listed.text not in scope.lists:
            raise scope.unknown(listed, "list")
        column = self._beside(column, scope.lists[listed.text][0], span)
        key = column, "not in" if test.negated else "in", listed.text
        if key not in self._seen:
            values = tuple(scope.fitted(column, value, span) for value in scope.lists[listed.text])
            # A list may serve several inputs, so only an order must have all its values.
            for value in values if scope.columns[column].type == "ordered" else ():
                scope.tested_for(column, value, span)
            self._seen[key] = Membership(column=column, values=values, negated=test.negated), ()
        return Leaf(self._seen[key][0], span, list_name=listed.text)

    def _computed(self, test: Relation, span: Span) -> Leaf:
        """A test that is not of one value against literals becomes a boolean column, which must be true."""
        column = self._scope.named(relation(test, self._scope), "boolean", span)
        return Leaf(Membership(column=column, values=(True,)), span)

    def _subject(self, operand: Operand, wanted: ColumnType = "number") -> str:
        """The column that a condition on this operand tests."""
        if isinstance(operand, Name) and not is_missing(operand):
            return self._scope.column(operand).name
        formula, kind = typed(operand, self._scope, wanted)
        return formula.name if isinstance(formula, Reference) else self._scope.named(formula, kind, operand.span)


def _test_or_missing(expression: Expression, span: Span) -> Leaf | None:
    """The one condition that `test or x is missing` on a single column stands for."""
    match expression:
        case Or((Leaf() as leaf, Leaf(Presence() as presence))) | Or((Leaf(Presence() as presence), Leaf() as leaf)):
            test = leaf.condition
            plain = not isinstance(test, Presence) and not test.or_missing
            if plain and presence.missing and presence.column == test.column:
                return leaf._replace(condition=test.model_copy(update={"or_missing": True}), span=span, is_bare=False)
    return None
