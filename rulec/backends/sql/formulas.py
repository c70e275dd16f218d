"""A formula with no more casts and guards than it takes to compute in doubles and to pass NULL on."""

import sys
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import accumulate
from typing import NamedTuple, assert_never, get_args

from rulec.backends.sql.cells import Cells
from rulec.backends.sql.quoting import is_short, join_operands, literal, nested_calls
from rulec.backends.sql.working import Working
from rulec.errors import RulecError
from rulec.ir.formulas import (
    Comparator,
    Constant,
    Formula,
    Missing,
    Operation,
    Reference,
    Search,
    names_in,
    scale_of,
    type_of_formula,
)
from rulec.ir.schema import DAY_SECONDS, Input
from rulec.ir.slack import MOST_SLACK, SLACK_SHARE, WHOLE_FROM

_SUM, _PRODUCT, _SIGNED, _ATOM = range(4)
# An operand past either gets its own column: some operations name one twice, and SQLite's parser holds few brackets.
_LONGEST, _DEEPEST = 600, 8
_LARGEST, _UNBOUNDED = Decimal(repr(sys.float_info.max)), Decimal("Infinity")


class Term(NamedTuple):
    sql: str
    # Else a number may be an integer or a decimal.
    is_double: bool = False
    # The term is NULL just where one of these is.
    nullable: tuple[str, ...] = ()
    binding: int = _ATOM
    # The most that a number can be in size. It is infinite where the number may have overflowed.
    bound: Decimal = _LARGEST

    def within(self, binding: int) -> str:
        return f"({self.sql})" if self.binding < binding else self.sql


def _nullable(*terms: Term) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each for term in terms for each in term.nullable))


def _whole(number: int) -> Term:
    return Term(str(number), bound=Decimal(number))


def _bound(left: Term, sign: str, right: Term) -> Decimal:
    # A divisor that can be NULL is no literal, and may be as small as any number.
    if max(left.bound, right.bound) > _LARGEST or (sign == "/" and (right.nullable or not right.bound)):
        return _UNBOUNDED
    bound = (
        left.bound / right.bound
        if sign == "/"
        else left.bound * right.bound
        if sign == "*"
        else left.bound + right.bound
    )
    return bound if bound <= _LARGEST else _UNBOUNDED


class Formulas:
    def __init__(self, cells: Cells, columns: Mapping[str, Input], working: Working) -> None:
        self._cells, self._columns, self._dialect, self._working = cells, columns, cells.dialect, working
        # The computed values so far, by name.
        self.computed: dict[str, Term] = {}
        # The expressions that stand in tests.
        self.inline: dict[str, Formula] = {}
        # Those that are written out in place and already name a collation. SQL Server forbids a second.
        self.collated: set[str] = set()

    def result(self, formula: Formula | None) -> str:
        """A number is a double."""
        if formula is None:
            return "NULL"
        if isinstance(formula, Constant):
            return literal(formula.value, self._dialect)
        term = self.term(formula)
        return (self._double(term) if self._type(formula) == "number" else term).sql

    def term(self, formula: Formula) -> Term:
        return self._finite(self._raw(formula))

    def _finite(self, term: Term) -> Term:
        """The plain form says that it needs no such guard."""
        if not (term.bound > _LARGEST and self._cells.are_read and self._dialect.finite):
            return term
        return Term(sql := self._dialect.finite.format(term.sql), True, (sql,))

    def _operand(self, formula: Formula) -> Term:
        term = self._raw(formula)
        depth = max(accumulate((each == "(") - (each == ")") for each in term.sql))
        is_number = isinstance(formula, Operation) and self._type(formula) == "number"
        if not is_number or (len(term.sql) <= _LONGEST and depth <= _DEEPEST):
            return term
        return Term(part := self._working.add("part", self._double(self._finite(term)).sql), True, (part,))

    def _raw(self, formula: Formula) -> Term:
        """An overflow may stay in it, since no sum or product of infinity is finite."""
        match formula:
            case Constant(float() as number):
                is_long = not is_short(number)
                text = literal(number, self._dialect) if is_long else self._cells.value(number)
                return Term(text, is_long, (), _SIGNED if text[0] == "-" else _ATOM, abs(Decimal(repr(number))))
            case Constant(value):
                return Term(self._cells.value(value))
            case Reference(name) if name in self.computed:
                is_text = self._type(formula) in ("text", "ordered") and name not in self.collated
                return self._call(self._cells.text if is_text else "{}", self.computed[name])
            case Reference(name) if name in self.inline:
                return self.term(self.inline[name])
            case Reference(name):
                return Term(cell := self._cells.read(name), nullable=(cell,))
            case Missing():
                raise RulecError("SQL does not have `missing` as a value yet.")
            case Operation():
                return self._operation(formula)
            case _:
                assert_never(formula)

    def _type(self, formula: Formula) -> str:
        return type_of_formula(formula, self._columns)

    def _operation(self, formula: Operation) -> Term:
        dialect, operands = self._dialect, formula.operands
        terms = list(map(self._operand, operands[:2] if formula.operator == "days" else operands))
        first = terms[0]
        match operator := formula.operator:
            case "=" | "!=" | "<" | "<=" | ">" | ">=" | "contains" | "starts with" | "ends with":
                return self._relation(operator, operands, list(map(self._finite, terms)))
            case "+" | "-" | "*":
                return self._binary(first, operator, terms[1])
            case "/":
                divisor = self._finite(terms[1])
                if not (isinstance(operands[1], Constant) and operands[1].value):
                    divisor = Term(nonzero := f"NULLIF({divisor.sql}, 0)", divisor.is_double, (nonzero,))
                return self._binary(first, "/", divisor)
            case "negate":
                # As an integer, an unsigned one or the lowest of its type would overflow.
                return Term(f"-{self._double(first).within(_ATOM)}", True, first.nullable, _SIGNED, first.bound)
            case "abs":
                return self._call("abs({})", self._double(first))
            case "min" | "max":
                return self._extreme(
                    self._dialect.least if operator == "min" else self._dialect.greatest,
                    formula,
                    list(map(self._finite, terms)),
                )
            case "floor":
                return self._floor(self._double(first))
            case "round":
                return self._round(self._double(first), _whole(int(scale_of(operands[1]))), terms[2:])
            case "days":
                return self._days(operands, terms)
            case "day" | "timestamp":
                return self._call(dialect.day if operator == "day" else dialect.midnight, first)
            case "year" | "month" | "hour" | "weekday":
                moment = self._unread(operands[0], first)
                return Term(getattr(dialect, operator).format(moment), nullable=first.nullable)
            case "slack":
                return self._slack(first)
            case _:
                raise RulecError(f"SQL does not have `{operator}` yet.")

    def _slack(self, size: Term) -> Term:
        """It needs no guards: it is at its most where the size overflows, and unused where its number is missing."""
        dialect, term = self._dialect, self._double(size)
        least = term.within(_PRODUCT) if dialect.slack_size == "{}" else dialect.slack_size.format(term.sql)
        share, most = literal(SLACK_SHARE, dialect), literal(MOST_SLACK, dialect)
        return Term(dialect.least.format(f"{least} * {share}, {most}"), True, bound=Decimal(0))

    def _round(self, number: Term, scale: Term, slack: Sequence[Term]) -> Term:
        """An engine's own round() may take halves to the even side, or work in decimals."""
        raised = scaled = self._binary(self._call("abs({})", number), "*", scale)
        for term in (Term("0.5", bound=Decimal("0.5")), *slack):
            raised = self._binary(raised, "+", term)
        rounded = self._binary(self._binary(Term(f"sign({number.sql})"), "*", self._floor(raised)), "/", scale)
        sql = f"CASE WHEN {scaled.sql} < {int(WHOLE_FROM)} THEN {rounded.sql} ELSE {number.sql} END"
        return Term(sql, True, number.nullable, bound=number.bound + 1)

    def _days(self, operands: Sequence[Formula], terms: Sequence[Term]) -> Term:
        """Only a reading step has offsets. The plain form subtracts its columns as their type has it."""
        dialect, moments, offsets = self._dialect, operands[:2], operands[2:]
        if set(map(self._type, moments)) == {"date"}:
            return Term(dialect.days_between.format(terms[0].sql, terms[1].sql), False, _nullable(*terms), _SUM)
        seconds = dialect.seconds_between.format(*self._timestamps(moments, terms))
        if offsets and self._cells.are_read:
            ahead = " - ".join(self._cells.stored[name] for each in offsets for name in names_in(each))
            seconds += f" - coalesce({ahead}, 0)"
        return self._binary(Term(seconds, False, _nullable(*terms), _SUM), "/", _whole(DAY_SECONDS))

    def _unread(self, moment: Formula, term: Term) -> str:
        """The stored column where it has no markers, since a fraction of a second changes no hour or day."""
        name = moment.name if isinstance(moment, Reference) else ""
        return self._cells.stored[name] if self._cells.markers.get(name) == [] else term.sql

    def _call(self, pattern: str, term: Term) -> Term:
        return term._replace(sql=pattern.format(term.sql), binding=_ATOM)

    def _floor(self, term: Term) -> Term:
        return self._call(self._dialect.floor, term._replace(bound=term.bound + 1))

    def _double(self, term: Term) -> Term:
        return (
            term
            if term.is_double
            else Term(f"CAST({term.sql} AS {self._dialect.double})", True, term.nullable, bound=term.bound)
        )

    def _binary(self, left: Term, sign: str, right: Term) -> Term:
        """One double makes the other operand one too."""
        left, binding = left if right.is_double else self._double(left), _SUM if sign in "+-" else _PRODUCT
        sql = f"{left.within(binding)} {sign} {right.within(binding + 1)}"
        return Term(sql, True, _nullable(left, right), binding, _bound(left, sign, right))

    def _extreme(self, pattern: str, formula: Operation, terms: Sequence[Term]) -> Term:
        pairs = zip(formula.operands, terms, strict=True)
        numbers = [self.result(each) if isinstance(each, Constant) else self._double(term).sql for each, term in pairs]
        extreme = nested_calls(pattern, numbers, self._dialect)
        if (nullable := _nullable(*terms)) and self._dialect.skips_nulls:
            known = join_operands([f"{each} IS NOT NULL" for each in nullable], " AND ", self._dialect)
            return Term(f"CASE WHEN {known} THEN {extreme} END", True, nullable)
        return Term(extreme, True, nullable)

    def _timestamps(self, operands: Sequence[Formula], terms: Sequence[Term]) -> list[str]:
        pairs = zip(operands, terms, strict=True)
        return [
            self._dialect.midnight.format(term.sql) if self._type(each) == "date" else term.sql for each, term in pairs
        ]

    def _relation(self, operator: Comparator | Search, operands: Sequence[Formula], terms: Sequence[Term]) -> Term:
        kinds, left = set(map(self._type, operands)), operands[0]
        sides = self._timestamps(operands, terms) if kinds == {"date", "timestamp"} else [term.sql for term in terms]
        if kinds == {"ordered"} and operator[0] in "<>" and isinstance(left, Reference):
            order = enumerate(self._columns[left.name].values)
            places = "".join(f" WHEN {self._cells.value(value)} THEN {at}" for at, value in order)
            sides = [f"CASE {side}{places} END" for side in sides]
        test = self._cells.notation.relation(operator, *sides)
        is_known = isinstance(operands[1], Constant) and operands[1].value
        if self._dialect.is_empty and operator in get_args(Search) and not is_known:
            test = f"({test} OR ({self._dialect.is_empty.format(sides[1])} AND {sides[0]} IS NOT NULL))"
        return Term(test, nullable=_nullable(*terms))
