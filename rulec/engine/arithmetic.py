"""A formula's value on every row of a table."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from string import ascii_lowercase, ascii_uppercase
from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray

from rulec.data.table import BOOLEANS, MISSING_CODE, Column, Table
from rulec.engine.first_match import compile_condition
from rulec.ir.conditions import Membership
from rulec.ir.formulas import Comparator, Constant, Formula, Missing, Operation, Reference, Search, names_in, scale_of
from rulec.ir.schema import CONTINUOUS, DAY_SECONDS, ColumnType, as_number, type_of
from rulec.ir.slack import MOST_SLACK, SLACK_SHARE, WHOLE_FROM

Numbers = NDArray[np.float64]

_RELATIONS: Mapping[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "contains": operator.contains,
    "starts with": str.startswith,
    "ends with": str.endswith,
}
_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "min": np.minimum, "max": np.maximum}
# 1970-01-01 was a Thursday.
_DAYS_AFTER_MONDAY = 3
_SMALL, _CAPITALS = str.maketrans(ascii_uppercase, ascii_lowercase), str.maketrans(ascii_lowercase, ascii_uppercase)


def evaluated(formula: Formula, table: Table) -> Column:
    match formula:
        case Reference(name):
            return table.columns[name]
        case Constant(bool() as value):
            return Column("boolean", np.broadcast_to(np.int32(value), table.row_count), BOOLEANS)
        case Constant(str() as value):
            return Column(type_of(value), np.broadcast_to(np.int32(0), table.row_count), (value,))
        case Constant(value):
            assert not isinstance(value, str)
            return Column(type_of(value), np.broadcast_to(as_number(value), table.row_count))
        case Missing(kind):
            return blank(kind, table.row_count)
        case Operation("in", (subject, *listed)):
            values = tuple(each.value for each in listed if isinstance(each, Constant))
            column = replace(evaluated(subject, table), slack=None)
            among = compile_condition(Membership(column="", values=values), column)
            return _truths(among(slice(None)), column.missing())
        case Operation():
            with np.errstate(all="ignore"):
                return _operation(formula, [evaluated(operand, table) for operand in formula.operands])
        case _:
            assert_never(formula)


def on_rows(formula: Formula, table: Table, rows: NDArray[np.intp]) -> Column:
    return evaluated(formula, Table({name: table.columns[name].take(rows) for name in names_in(formula)}, len(rows)))


def blank(kind: ColumnType, rows: int) -> Column:
    if kind in CONTINUOUS:
        return Column(kind, np.full(rows, np.nan))
    return Column(kind, np.full(rows, MISSING_CODE, np.int32), BOOLEANS if kind == "boolean" else ())


def is_true(column: Column, value: bool = True) -> NDArray[np.bool_]:
    return np.array([*(each is value for each in column.categories), False]).take(column.values)


def _truths(holds: NDArray[np.bool_], unknown: NDArray[np.bool_] | bool) -> Column:
    return Column("boolean", np.where(unknown, MISSING_CODE, holds).astype(np.int32), BOOLEANS)


def _operation(formula: Operation, columns: list[Column]) -> Column:
    first = columns[0].values
    match name := formula.operator:
        case "=" | "!=" | "<" | "<=" | ">" | ">=" | "contains" | "starts with" | "ends with":
            return _relation(name, *columns)
        case "+" | "-" | "*" | "/" | "min" | "max":
            numbers = reduce(_ARITHMETIC[name], (column.values for column in columns))
        case "and" | "or":
            settles = name == "or"
            is_settled = reduce(np.logical_or, (is_true(each, settles) for each in columns))
            return _truths(is_settled == settles, ~is_settled & reduce(np.logical_or, map(Column.missing, columns)))
        case "not":
            return _truths(is_true(columns[0], False), columns[0].missing())
        case "is missing":
            return _truths(columns[0].missing(), False)
        case "if":
            return _either(is_true(columns[0]), *columns[1:])
        case "??":
            return _either(~columns[0].missing(), *columns)
        case "&":
            return _texts(*_of_pairs(operator.add, *columns))
        case "lower" | "upper":
            letters = _SMALL if name == "lower" else _CAPITALS
            return _texts([str(each).translate(letters) for each in columns[0].categories], first)
        case "length":
            numbers = np.array([*(len(str(each)) for each in columns[0].categories), np.nan])[first]
        case "^":
            numbers = np.where(np.isnan(first + 0 * columns[1].values), np.nan, np.power(first, columns[1].values))
        case "log":
            numbers = np.log(first)
        case "exp":
            numbers = np.exp(first)
        case "ceil":
            numbers = np.ceil(first)
        case "years":
            numbers = np.trunc((_day_number(columns[1]) - _day_number(columns[0])) / 10_000)
        case "in":
            raise AssertionError("its constants need no columns")
        case "negate":
            numbers = -first
        case "abs":
            numbers = np.abs(first)
        case "floor":
            numbers = np.floor(first)
        case "round":
            scaled = np.abs(first) * (scale := scale_of(formula.operands[1]))
            slack = columns[2].values if len(columns) > 2 else 0.0
            numbers = np.where(scaled < WHOLE_FROM, np.sign(first) * np.floor(scaled + 0.5 + slack) / scale, first)
        case "slack":
            numbers = np.fmin(first * SLACK_SHARE, MOST_SLACK)
        case "timestamp":
            return Column("timestamp", first * DAY_SECONDS)
        case "day":
            return Column("date", first // DAY_SECONDS)
        case "days":
            ahead = np.nan_to_num(columns[2].values - columns[3].values) if len(columns) > 2 else 0.0
            numbers = (_seconds(columns[0]) - _seconds(columns[1]) - ahead) / DAY_SECONDS
        case "hour":
            numbers = first % DAY_SECONDS // 3600
        case "weekday":
            numbers = (_seconds(columns[0]) // DAY_SECONDS + _DAYS_AFTER_MONDAY) % 7 + 1
        case "year" | "month":
            digits = _day_number(columns[0])
            numbers = digits // 10_000 if name == "year" else digits // 100 % 100
        case _:
            assert_never(name)
    # Adding 0 turns -0 into 0.
    return Column("number", np.where(np.isfinite(numbers), numbers + 0.0, np.nan))


def _seconds(column: Column) -> Numbers:
    return column.values * DAY_SECONDS if column.type == "date" else column.values


def _day_number(column: Column) -> Numbers:
    """Such as 20241231."""
    days = (np.nan_to_num(_seconds(column)) // DAY_SECONDS).astype(np.int64).astype("datetime64[D]")
    month = days.astype("datetime64[M]")
    years, months = np.divmod(month.astype(np.int64), 12)
    digits = (years + 1970) * 10_000 + (months + 1) * 100 + (days - month).astype(np.int64) + 1
    return np.where(column.missing(), np.nan, digits)


def _relation(name: Comparator | Search, left: Column, right: Column) -> Column:
    relation, missing = _RELATIONS[name], left.missing() | right.missing()
    if left.is_ordered:
        return _truths(relation(_seconds(left), _seconds(right)), missing)
    place = (left if left.type == "ordered" else right).code_of
    found, codes = _of_pairs((lambda a, b: relation(place[a], place[b])) if name[0] in "<>" else relation, left, right)
    return _truths(np.array([*found, False], np.bool_)[codes], missing)


def _of_pairs(function: Callable[[Any, Any], Any], left: Column, right: Column) -> tuple[list[Any], NDArray[np.intp]]:
    """Its result for each pair of categories that occurs, and each row's place among those or MISSING_CODE."""
    known, width = ~(left.missing() | right.missing()), len(right.categories)
    pairs, places = np.unique((left.values.astype(np.int64) * width + right.values)[known], return_inverse=True)
    codes = np.full(len(known), MISSING_CODE, np.intp)
    codes[known] = places
    return [function(left.categories[pair // width], right.categories[pair % width]) for pair in pairs.tolist()], codes


def _texts(texts: Sequence[str | bool], codes: NDArray[Any]) -> Column:
    """The texts may repeat."""
    code_of: dict[str | bool, int] = {}
    merged = [code_of.setdefault(each, len(code_of)) for each in texts]
    return Column("text", np.array([*merged, MISSING_CODE], np.int32)[codes], tuple(code_of))


def _either(takes_first: NDArray[np.bool_], first: Column, second: Column) -> Column:
    if first.is_ordered:
        return Column(first.type, np.where(takes_first, first.values, second.values) + 0.0)
    if first.type == "boolean":
        holds = np.where(takes_first, is_true(first), is_true(second))
        return _truths(holds, np.where(takes_first, first.missing(), second.missing()))
    later = np.where(second.missing(), MISSING_CODE, second.values + len(first.categories))
    return _texts([*first.categories, *second.categories], np.where(takes_first, first.values, later))
