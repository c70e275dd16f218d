"""A formula in SQL: in doubles throughout, and NULL where a result is not finite."""

import sys
from collections.abc import Mapping
from datetime import date
from typing import assert_never

from rulec.backends.sql.dialect import Dialect
from rulec.backends.sql.quoting import join_operands, literal, macros_of, nested_calls, sql_notation
from rulec.backends.sql.working_columns import WorkingColumns
from rulec.ir.formulas import (
    Comparator,
    Constant,
    Formula,
    Operation,
    Reference,
    Search,
    scale_of,
    type_of_formula,
)
from rulec.ir.schema import DAY_SECONDS, Input, as_number

# Deeper parts get a column of their own, since SQLite's parser holds few open parentheses.
_DEEPEST = 6
# So do longer ones, where they would be written twice.
_LONGEST = 400
# From here on every double is whole.
_ALL_WHOLE = 2.0**52
# Where each field starts in ISO text, and its length.
_FIELDS = {"year": (1, 4), "month": (6, 2), "hour": (12, 2), "minute": (15, 2), "second": (18, 2)}


class FormulaWriter:
    """An operand that an expression names twice is first made a column, so the text grows only as the formula does."""

    def __init__(
        self, columns: Mapping[str, Input], references: Mapping[str, str], working: WorkingColumns, dialect: Dialect
    ) -> None:
        self._columns, self._references, self._working, self._dialect = columns, references, working, dialect
        # Every cast that Spark must add costs its analyzer a pass, of which it allows 100.
        self._zero = self.number(0.0)

    def value(self, formula: Formula | None) -> str:
        """Finite or NULL, and never -0."""
        if formula is None:
            return "NULL"
        text = self._raw(formula, 0)
        if type_of_formula(formula, self._columns) != "number" or isinstance(formula, Constant):
            return text
        return self._finite(text) if isinstance(formula, Operation) else f"{text} + {self._zero}"

    def number(self, number: float) -> str:
        return literal(number, self._dialect)

    def _finite(self, text: str) -> str:
        if self._dialect.raises_on_overflow:
            return f"{text} + {self._zero}"
        # NaN is greater than every number, or else is NULL.
        bound = f"< {self._dialect.infinity}" if self._dialect.doubles == "always" else f"<= {sys.float_info.max!r}"
        return f"CASE WHEN abs({text}) {bound} THEN {text} + {self._zero} END"

    def _settled(self, formula: Formula) -> str:
        """A literal or a column."""
        return (
            self._working.add("part", self.value(formula)) if isinstance(formula, Operation) else self._raw(formula, 0)
        )

    def _raw(self, formula: Formula, depth: int) -> str:
        """An overflow may stay in it, since no sum or product of infinity is finite."""
        match formula:
            case Constant(value):
                return literal(value, self._dialect)
            case Reference(name):
                return self._references[name]
            case Operation():
                return self._settled(formula) if depth == _DEEPEST else self._operation(formula, depth + 1)
            case _:
                assert_never(formula)

    def _operation(self, formula: Operation, depth: int) -> str:
        dialect, first, last = self._dialect, formula.operands[0], formula.operands[-1]
        match operator := formula.operator:
            case "=" | "!=" | "<" | "<=" | ">" | ">=" | "contains" | "starts with" | "ends with":
                return self._relation(operator, first, last)
            case "+" | "-" | "*":
                return self._binary(operator, self._raw(first, depth), self._raw(last, depth))
            case "/":
                divisor = self._settled(last)
                if not (isinstance(last, Constant) and last.value):
                    divisor = f"CASE WHEN {divisor} <> {self._zero} THEN {divisor} END"
                return self._binary("/", self._raw(first, depth), divisor)
            case "negate":
                return f"(- {self._raw(first, depth)})"
            case "abs":
                return f"abs({self._raw(first, depth)})"
            case "min" | "max":
                return self._extreme(dialect.least if operator == "min" else dialect.greatest, formula)
            case "floor":
                return self._floor(self._settled(first))
            case "round":
                number, scale = self._settled(first), self.number(scale_of(last))
                raised = self._binary("+", self._binary("*", f"abs({number})", scale), self.number(0.5))
                size = self._floor(self._working.add("part", self._finite(raised)))
                return f"(CASE WHEN {number} < 0 THEN -1 ELSE 1 END * {size} / {scale})"
            case "days":
                return f"(({self._seconds(first)} - {self._seconds(last)}) / {self.number(float(DAY_SECONDS))})"
            case "year" | "month" | "hour":
                return self._double(self._field(first, operator))
            case "weekday":
                # The first day of the year 1 was a Monday.
                return self._double(f"({self._days(first)} + {-as_number(date.min):.0f}) % 7 + 1")
            case _:
                assert_never(operator)

    def _binary(self, sign: str, left: str, right: str) -> str:
        if self._dialect.layout == "json":
            # There no subquery can name an operand, so the test for overflow repeats it.
            left, right = (self._working.add("part", each) if len(each) > _LONGEST else each for each in (left, right))
        if self._dialect.raises_on_overflow:
            return macros_of(self._dialect)["arithmetic"](sign, left, right)
        return f"({left} {sign} {right})"

    def _extreme(self, pattern: str, formula: Operation) -> str:
        numbers = list(map(self._settled, formula.operands))
        known = join_operands([f"{each} IS NOT NULL" for each in numbers], " AND ", self._dialect)
        return f"CASE WHEN {known} THEN {nested_calls(pattern, numbers, self._dialect)} END"

    def _floor(self, number: str) -> str:
        whole = self._double(self._dialect.floor.format(number))
        return f"CASE WHEN abs({number}) < {self.number(_ALL_WHOLE)} THEN {whole} ELSE {number} END"

    def _double(self, text: str) -> str:
        return f"CAST({text} AS {self._dialect.double})"

    def _is_date(self, formula: Formula) -> bool:
        """Else it is a timestamp, which is held as its ISO text."""
        return type_of_formula(formula, self._columns) == "date"

    def _field(self, moment: Formula, name: str) -> str:
        text = self._dialect.date_text.format(self._settled(moment)) if self._is_date(moment) else self._settled(moment)
        return "CAST(substr({}, {}, {}) AS {})".format(text, *_FIELDS[name], self._dialect.integer)

    def _days(self, moment: Formula) -> str:
        text = self._settled(moment)
        day = text if self._is_date(moment) else self._dialect.date_of_text.format(f"substr({text}, 1, 10)")
        return self._dialect.days.format(day)

    def _seconds(self, moment: Formula) -> str:
        seconds = f"{self._double(self._days(moment))} * {DAY_SECONDS}"
        if not self._is_date(moment):
            hour, minute, second = (self._field(moment, name) for name in ("hour", "minute", "second"))
            seconds += f" + {hour} * 3600 + {minute} * 60 + {second}"
        return f"({seconds})"

    def _relation(self, operator: Comparator | Search, left: Formula, right: Formula) -> str:
        kinds, sides = {type_of_formula(each, self._columns) for each in (left, right)}, (left, right)
        texts = [self._seconds(each) if kinds == {"date", "timestamp"} else self._settled(each) for each in sides]
        if kinds == {"ordered"} and operator[0] in "<>" and isinstance(left, Reference):
            order = enumerate(self._columns[left.name].values)
            places = "".join(f" WHEN {literal(value, self._dialect)} THEN {at}" for at, value in order)
            texts = [f"CASE {text}{places} END" for text in texts]
        return f"({sql_notation(self._dialect, 0).relation(operator, *texts)})"
