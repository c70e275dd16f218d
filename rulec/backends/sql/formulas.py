"""A formula as SQL. NULL is missing, and a test on it is unknown."""

from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import accumulate, chain
from typing import assert_never, get_args

from rulec.backends.source_text import listed
from rulec.backends.sql.arithmetic import ATOM, SIGNED, SUM, TEST, Arithmetic, Term, nullable, opaque, whole
from rulec.backends.sql.cells import Cells
from rulec.backends.sql.quoting import is_short, join_operands, literal
from rulec.backends.sql.working import Working
from rulec.ir.formulas import (
    Constant,
    Formula,
    Logic,
    Missing,
    Operation,
    Reference,
    Search,
    is_relation,
    order_of,
    scale_of,
    type_of_formula,
)
from rulec.ir.program import Steps
from rulec.ir.schema import DAY_SECONDS, ColumnType, Value, literal_type
from rulec.ir.steps import formula_parts

STOP = "."
# An operand past either gets its own column: some operations name one twice, and SQLite's parser holds few brackets.
_LONGEST, _DEEPEST = 600, 8
# So that the SQL can be read, these do too, as does what is longer than a line and would be written many times.
_GUARDED, _LINE = ("^", "exp", "log"), 120
# No name for a type is known to every engine, so a NULL takes its type from one of these.
_SAMPLES: dict[str, Value] = {"text": "", "boolean": False, "date": date(2000, 1, 1), "timestamp": datetime(2000, 1, 1)}


class Formulas:
    def __init__(self, cells: Cells, steps: Steps, working: Working) -> None:
        self._cells, self._columns, self._dialect, self._working = cells, steps.columns, cells.dialect, working
        self.numbers = Arithmetic(cells.dialect, cells.are_read)
        # The computed values so far, by name.
        self.computed = {
            name: opaque(cells.stored[name], False) if name in cells.stored else self._missing("number")
            for name in steps.offsets.values()
        }
        # The expressions that stand in tests.
        self.inline: dict[str, Formula] = {}
        # Those that are written out in place and already name a collation. SQL Server forbids a second.
        self.collated: set[str] = set()
        # The steps of a query that reads its inputs have a collation in which such spaces count.
        self.loses_spaces = cells.dialect.pads_text and not cells.are_read and _has_trailing_space(steps)

    def result(self, formula: Formula | None) -> str:
        return "NULL" if formula is None else self.value(formula).sql

    def value(self, formula: Formula) -> Term:
        """A number is a double."""
        return self._as_value(formula, self._raw(formula))

    def term(self, formula: Formula) -> Term:
        """As it is compared."""
        return self._compared(formula, self._raw(formula))

    def test(self, formula: Formula) -> Term:
        """As it stands after WHEN."""
        if not _is_test(formula):
            term = self._operand(formula)
            return term if self._dialect.has_booleans else term._replace(sql=f"{term.sql} = 1", binding=TEST)
        assert isinstance(formula, Operation)
        operator, operands = formula.operator, formula.operands
        if operator in ("and", "or", "not"):
            tests = [self._short_test(each) for each in operands]
            if operator == "not":
                return Term(f"NOT ({tests[0]})", binding=TEST)
            return Term(f"({join_operands(tests, f' {operator.upper()} ', self._dialect)})")
        first = self._compared(operands[0], self._operand(operands[0]))
        if operator == "is missing":
            return Term(f"{first.sql} IS NULL", binding=TEST)
        if operator == "in":
            subject, *values = self._equated(operands, [first.sql, *(self._raw(each).sql for each in operands[1:])])
            return Term(f"{subject} IN {listed(values, '()', 4)}", binding=TEST)
        return self._relation(formula, [first, self._compared(operands[1], self._operand(operands[1]))])

    def type_of(self, formula: Formula) -> ColumnType:
        return literal_type(type_of_formula(formula, self._columns))

    def named(self, term: Term, kind: ColumnType = "number") -> Term:
        """In a column of its own."""
        sql = self.numbers.double(self.numbers.finite(term)).sql if kind == "number" else term.sql
        return opaque(self._working.shared("part", sql, (), kind), kind == "number")

    def repeatable(self, number: Term) -> Term:
        return self.named(number) if len(number.sql) > _LINE else number

    def with_stop(self, text: str) -> str:
        """Followed by a character, so that its trailing spaces count."""
        return self._dialect.joined.format(text, literal(STOP, self._dialect))

    def _equated(self, operands: Sequence[Formula], sides: list[str]) -> list[str]:
        return list(map(self.with_stop, sides)) if self.loses_spaces and self.type_of(operands[0]) == "text" else sides

    def _as_value(self, formula: Formula, term: Term) -> Term:
        if isinstance(formula, Constant):
            return term._replace(sql=literal(formula.value, self._dialect), is_double=True)
        return self.numbers.double(self.numbers.finite(term)) if self.type_of(formula) == "number" else term

    def _compared(self, formula: Formula, term: Term) -> Term:
        """Text that is made of literals has the connection's collation, where the steps' columns have an exact one."""
        is_made = isinstance(formula, Operation) and self.type_of(formula) == "text"
        needs_column = is_made and self._cells.text != self._dialect.text
        return self.named(term, "text") if needs_column else self.numbers.finite(term)

    def _operand(self, formula: Formula) -> Term:
        term, kind = self._raw(formula), self.type_of(formula)
        if not isinstance(formula, Operation) or (_is_brief(term.sql) and formula.operator not in _GUARDED):
            return term
        return self.named(term, kind).call(self._cells.text if kind == "text" else "{}")

    def _short_test(self, formula: Formula) -> str:
        test = self.test(formula)
        if _is_brief(test.sql):
            return test.sql
        part = self.named(self._test_value(test), "boolean").sql
        return part if self._dialect.has_booleans else f"{part} = 1"

    def _test_value(self, test: Term) -> Term:
        as_number = f"CASE WHEN {test.sql} THEN 1 WHEN NOT ({test.sql}) THEN 0 END"
        return opaque(test.within(ATOM) if self._dialect.has_booleans else as_number, False)

    def _raw(self, formula: Formula) -> Term:
        """An overflow may stay in it, since no sum or product of infinity is finite."""
        match formula:
            case Constant(float() as number):
                is_long = not is_short(number)
                text = literal(number, self._dialect) if is_long else self._cells.value(number)
                return Term(text, is_long, (), SIGNED if text[0] == "-" else ATOM, abs(Decimal(repr(number))))
            case Constant(value):
                return Term(self._cells.value(value))
            case Reference(name) if name in self.computed:
                is_text = self.type_of(formula) == "text" and name not in self.collated
                return self.computed[name].call(self._cells.text if is_text else "{}")
            case Reference(name) if name in self.inline:
                return self.term(self.inline[name])
            case Reference(name):
                return opaque(self._cells.read(name), False)
            case Missing(kind):
                return self._missing(literal_type(kind))
            case Operation():
                return self._test_value(self.test(formula)) if _is_test(formula) else self._operation(formula)
            case _:
                assert_never(formula)

    def _missing(self, kind: ColumnType) -> Term:
        if kind == "number":
            return opaque(f"CAST(NULL AS {self._dialect.double})")
        sample = (self._cells.text if kind == "text" else "{}").format(literal(_SAMPLES[kind], self._dialect))
        return opaque(f"CASE WHEN 1 = 0 THEN {sample} END", False)

    def _piece(self, formula: Formula) -> Term:
        """A value that a result is made of. Text names its collation, so that the result has it too."""
        term = self._as_value(formula, self._operand(formula))
        return term.call(self._cells.text) if isinstance(formula, Constant) and isinstance(formula.value, str) else term

    def _operation(self, formula: Operation) -> Term:
        dialect, numbers, operands = self._dialect, self.numbers, formula.operands
        match operator := formula.operator:
            case "if":
                test, (first, second) = self._short_test(operands[0]), map(self._piece, operands[1:])
                return _either(f"CASE WHEN {test} THEN {first.sql} ELSE {second.sql} END", first, second)
            case "??":
                first, second = map(self._piece, operands)
                either = _either(f"coalesce({first.sql}, {second.sql})", first, second)
                return either if second.nullable else either._replace(nullable=())
            case "&" | "lower" | "upper" | "length":
                texts = list(map(self._piece, operands))
                pattern = dialect.joined if operator == "&" else getattr(dialect, operator)
                return Term(pattern.format(*(each.sql for each in texts)), nullable=nullable(*texts))
            case "min" | "max":
                return numbers.extreme(operator, list(map(self._piece, operands)))
            case "days":
                return self._days(operands)
        terms = list(map(self._operand, operands))
        first = terms[0]
        match operator:
            case "+" | "-" | "*":
                return numbers.binary(first, operator, terms[1])
            case "/":
                divisor = numbers.finite(terms[1])
                if not (isinstance(operands[1], Constant) and operands[1].value):
                    divisor = opaque(f"NULLIF({divisor.sql}, 0)", divisor.is_double)
                return numbers.binary(first, "/", divisor)
            case "^":
                return numbers.power(*map(numbers.finite, terms))
            case "log" | "exp":
                return (numbers.log if operator == "log" else numbers.exp)(numbers.finite(first))
            case "negate":
                return numbers.negated(first)
            case "abs":
                return numbers.double(first).call("abs({})")
            case "floor" | "ceil":
                return numbers.floor(first, upward=operator == "ceil")
            case "round":
                return numbers.round(self.repeatable(first), whole(int(scale_of(operands[1]))), terms[2:])
            case "slack":
                return numbers.slack(first)
            case "day" | "timestamp":
                return first.call(dialect.day if operator == "day" else dialect.midnight)
            case "year" | "month" | "hour" | "weekday":
                moment = self._unread(operands[0], first)
                return Term(getattr(dialect, operator).format(moment), nullable=first.nullable)
            case "years":
                return self._years(*map(self._unread, operands, terms))
            case _:
                raise AssertionError(f"{operator} is a test")

    def _years(self, start: str, end: str) -> Term:
        """Between days that are written as numbers such as 20241231, each whole year makes 10,000."""
        dialect = self._dialect
        digits = f"({dialect.year} * 10000 + {dialect.month} * 100 + {dialect.day_of_month})".replace("{}", "{0}")
        gap = self.named(Term(f"{digits.format(end)} - {digits.format(start)}", binding=SUM))
        years = self.numbers.floor(self.numbers.binary(gap.call("abs({})"), "/", whole(10_000)))
        return self.numbers.binary(Term(f"sign({gap.sql})", bound=Decimal(1)), "*", years)

    def _days(self, operands: Sequence[Formula]) -> Term:
        """Only a reading step has offsets. The plain form subtracts its columns as their type has it."""
        dialect, moments, offsets = self._dialect, operands[:2], operands[2:]
        terms = list(map(self._operand, moments))
        if set(map(self.type_of, moments)) == {"date"}:
            return Term(dialect.days_between.format(terms[0].sql, terms[1].sql), False, nullable(*terms), SUM)
        seconds = dialect.seconds_between.format(*self._timestamps(moments, terms))
        if offsets and self._cells.are_read:
            seconds += f" - coalesce({' - '.join(self._operand(each).sql for each in offsets)}, 0)"
        return self.numbers.binary(Term(seconds, False, nullable(*terms), SUM), "/", whole(DAY_SECONDS))

    def _unread(self, moment: Formula, term: Term) -> str:
        """The stored column where it has no markers, since a fraction of a second changes no hour or day."""
        name = moment.name if isinstance(moment, Reference) else ""
        return self._cells.stored[name] if self._cells.markers.get(name) == [] else term.sql

    def _timestamps(self, operands: Sequence[Formula], terms: Sequence[Term]) -> list[str]:
        pairs = zip(operands, terms, strict=True)
        midnight = self._dialect.midnight
        return [midnight.format(term.sql) if self.type_of(each) == "date" else term.sql for each, term in pairs]

    def _relation(self, relation: Operation, terms: Sequence[Term]) -> Term:
        operator, operands, dialect = relation.operator, relation.operands, self._dialect
        assert is_relation(operator)
        kinds = set(map(self.type_of, operands))
        sides = self._timestamps(operands, terms) if kinds == {"date", "timestamp"} else [term.sql for term in terms]
        if order := order_of(relation, self._columns):
            places = "".join(f" WHEN {self._cells.value(value)} THEN {at}" for at, value in enumerate(order))
            sides = [
                str(order.index(each.value)) if isinstance(each, Constant) else f"CASE {side}{places} END"
                for each, side in zip(operands, sides, strict=True)
            ]
        elif kinds == {"text"} and all(isinstance(each, Constant) for each in operands):
            sides[0] = dialect.text.format(sides[0])
        sides = self._equated(operands, sides) if operator in ("=", "!=") else sides
        test = self._cells.notation.relation(operator, *sides)
        is_known = isinstance(operands[1], Constant) and operands[1].value
        if dialect.is_empty and operator in get_args(Search) and not is_known:
            test = f"({test} OR ({dialect.is_empty.format(sides[1])} AND {sides[0]} IS NOT NULL))"
        return Term(test, nullable=nullable(*terms), binding=TEST)


def _has_trailing_space(steps: Steps) -> bool:
    """Whether a value that the policy computes may end in one. Inputs have none."""
    used = steps.programs.values()
    values = [each.value for each in formula_parts(steps.steps) if isinstance(each, Constant)]
    return any(
        isinstance(each, str) and each.endswith(" ") for each in chain(values, *(own.classes for own in used))
    ) or any(_has_trailing_space(each.output) for each in used if isinstance(each.output, Steps))


def _is_test(formula: Formula) -> bool:
    return isinstance(formula, Operation) and (is_relation(formula.operator) or formula.operator in get_args(Logic))


def _is_brief(sql: str) -> bool:
    depth = max(accumulate((each == "(") - (each == ")") for each in sql.replace("CASE", "(").replace("END", ")")))
    return len(sql) <= _LONGEST and depth <= _DEEPEST


def _either(sql: str, first: Term, second: Term) -> Term:
    unknown = (sql,) if first.nullable or second.nullable else ()
    return Term(sql, first.is_double, unknown, bound=max(first.bound, second.bound))
