"""Numbers as SQL, with no more casts and guards than it takes to compute in doubles and to pass NULL on."""

import sys
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.quoting import join_operands, literal, nested_calls
from rulec.ir.slack import MOST_SLACK, SLACK_SHARE, WHOLE_FROM

TEST, SUM, PRODUCT, SIGNED, ATOM = range(5)
UNBOUNDED = Decimal("Infinity")
_LARGEST = Decimal(repr(sys.float_info.max))
# The natural logarithms of the least number that does not round to zero, and of the largest double.
_LEAST_LOG, _MOST_LOG = -745.1332191019411, 709.782712893384


class Term(NamedTuple):
    sql: str
    # Else a number may be an integer or a decimal.
    is_double: bool = False
    # The term is NULL just where one of these is.
    nullable: tuple[str, ...] = ()
    binding: int = ATOM
    # The most that a number can be in size. It is infinite where the number may have overflowed.
    bound: Decimal = _LARGEST

    def within(self, binding: int) -> str:
        return f"({self.sql})" if self.binding < binding else self.sql

    def call(self, pattern: str) -> "Term":
        return self._replace(sql=pattern.format(self.sql), binding=ATOM)


def opaque(sql: str, is_double: bool = True) -> Term:
    """A term that may be NULL for reasons of its own."""
    return Term(sql, is_double, (sql,))


def nullable(*terms: Term) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each for term in terms for each in term.nullable))


def whole(number: int) -> Term:
    return Term(str(number), bound=Decimal(number))


def _bound(left: Term, sign: str, right: Term) -> Decimal:
    # A divisor that can be NULL is no literal, and may be as small as any number.
    if max(left.bound, right.bound) > _LARGEST or (sign == "/" and (right.nullable or not right.bound)):
        return UNBOUNDED
    bound = (
        left.bound / right.bound
        if sign == "/"
        else left.bound * right.bound
        if sign == "*"
        else left.bound + right.bound
    )
    return bound if bound <= _LARGEST else UNBOUNDED


class Arithmetic(NamedTuple):
    dialect: Dialect
    # False in the plain form, which says that it needs no such guard.
    guards_overflow: bool

    def finite(self, term: Term) -> Term:
        is_needed = term.bound > _LARGEST and self.guards_overflow and self.dialect.finite
        return opaque(self.dialect.finite.format(term.sql)) if is_needed else term

    def double(self, term: Term) -> Term:
        if term.is_double:
            return term
        return Term(f"CAST({term.sql} AS {self.dialect.double})", True, term.nullable, bound=term.bound)

    def binary(self, left: Term, sign: str, right: Term) -> Term:
        """One double makes the other operand one too."""
        left, binding = left if right.is_double else self.double(left), SUM if sign in "+-" else PRODUCT
        sql = f"{left.within(binding)} {sign} {right.within(binding + 1)}"
        return Term(sql, True, nullable(left, right), binding, _bound(left, sign, right))

    def negated(self, term: Term) -> Term:
        # As an integer, an unsigned one or the lowest of its type would overflow.
        return Term(f"-{self.double(term).within(ATOM)}", True, term.nullable, SIGNED, term.bound)

    def floor(self, term: Term, *, upward: bool = False) -> Term:
        pattern = self.dialect.ceil if upward else self.dialect.floor
        return self.double(term)._replace(bound=term.bound + 1).call(pattern)

    def round(self, number: Term, scale: Term, slack: Sequence[Term]) -> Term:
        """An engine's own round() may take halves to the even side, or work in decimals."""
        number = self.double(number)
        raised = scaled = self.binary(number.call("abs({})"), "*", scale)
        for term in (Term("0.5", bound=Decimal("0.5")), *slack):
            raised = self.binary(raised, "+", term)
        rounded = self.binary(self.binary(Term(f"sign({number.sql})"), "*", self.floor(raised)), "/", scale)
        sql = f"CASE WHEN {scaled.sql} < {int(WHOLE_FROM)} THEN {rounded.sql} ELSE {number.sql} END"
        return Term(sql, True, number.nullable, bound=number.bound + 1)

    def slack(self, size: Term) -> Term:
        """It needs no guards: it is at its most where the size overflows, and unused where its number is missing."""
        dialect, term = self.dialect, self.double(size)
        least = term.within(PRODUCT) if dialect.slack_size == "{}" else dialect.slack_size.format(term.sql)
        share, most = literal(SLACK_SHARE, dialect), literal(MOST_SLACK, dialect)
        return Term(dialect.least.format(f"{least} * {share}, {most}"), True, bound=Decimal(0))

    def extreme(self, kind: str, terms: Sequence[Term]) -> Term:
        """The `min` or `max` of some doubles."""
        pattern = self.dialect.least if kind == "min" else self.dialect.greatest
        extreme = nested_calls(pattern, [each.sql for each in terms], self.dialect)
        if (unknown := nullable(*terms)) and self.dialect.skips_nulls:
            known = join_operands([f"{each} IS NOT NULL" for each in unknown], " AND ", self.dialect)
            return Term(f"CASE WHEN {known} THEN {extreme} END", True, unknown)
        return Term(extreme, True, unknown)

    def log(self, number: Term) -> Term:
        sql = self.dialect.log.format(f"CASE WHEN {number.sql} > 0 THEN {self.double(number).sql} END")
        return opaque(sql)._replace(bound=Decimal(-_LEAST_LOG))

    def exp(self, exponent: Term) -> Term:
        return self._in_range(f"exp({self.double(exponent).sql})", exponent)

    def power(self, base: Term, exponent: Term) -> Term:
        base, raised = self.double(base), self.double(exponent)
        log = self.binary(base.call(self.dialect.log.format("abs({})")), "*", exponent)
        x, y = base.sql, exponent.sql
        edges = f"WHEN {x} = 0 THEN CASE WHEN {y} > 0 THEN 0 WHEN {y} = 0 THEN 1 END "
        edges += f"WHEN {x} < 0 AND {y} <> {self.floor(exponent).sql} THEN NULL "
        return self._in_range(f"power({x}, {raised.sql})", log, edges)

    def _in_range(self, sql: str, log: Term, edges: str = "") -> Term:
        """An engine with no `finite` ends the query at a result that it cannot hold, so its `log` is tried first."""
        if self.dialect.finite:
            return opaque(self.dialect.finite.format(sql))
        least, most = literal(_LEAST_LOG, self.dialect), literal(_MOST_LOG, self.dialect)
        return opaque(f"CASE {edges}WHEN {log.sql} < {least} THEN 0 WHEN {log.sql} <= {most} THEN {sql} END")
