"""From an expression as it was parsed to a formula, with its types checked."""

from collections.abc import Sequence
from dataclasses import replace
from typing import assert_never, cast, get_args

from rulec.dsl.errors import SourceError, brief
from rulec.dsl.formatting import format_formula, format_label, format_name, shown
from rulec.dsl.literals import TYPE_WORDS, as_typed
from rulec.dsl.scope import MOMENTS, Scope
from rulec.dsl.statements import (
    Among,
    Between,
    Bracketed,
    Call,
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
from rulec.dsl.transformer import span_of_test
from rulec.errors import did_you_mean
from rulec.ir.formulas import (
    Constant,
    Formula,
    Function,
    Missing,
    Operation,
    Operator,
    Reference,
    Search,
    alternatives,
    order_of,
    type_of_formula,
)
from rulec.ir.schema import ColumnType, Value, literal_type, type_of
from rulec.ir.syntax import Span
from rulec.limits import MAX_DECIMALS

NO_ORDER = "which has no order. Use `=`, `!=` or `in (...)` for that"
# What an operator takes, where that is not numbers.
_TAKES: dict[str, tuple[ColumnType, ...]] = {
    **dict.fromkeys(("year", "month", "weekday", "years"), ("date", "timestamp")),
    **dict.fromkeys(("&", "lower", "upper", "length"), ("text",)),
    "hour": ("timestamp",),
    "timestamp": ("date",),
}


def typed(operand: Operand, scope: Scope, wanted: ColumnType = "number") -> tuple[Formula, ColumnType]:
    """`wanted` is the type of a `missing` that has nothing beside it to go by."""
    formula = _formula(operand, scope, wanted)
    return formula, type_of_formula(formula, scope.columns)


def boolean(operand: Operand, scope: Scope) -> Formula:
    """A value that stands as a test."""
    formula, kind = typed(operand, scope, "boolean")
    if kind != "boolean":
        message = f"Expected a test here, but {brief(format_formula(formula))} is {TYPE_WORDS[kind]}."
        raise SourceError(operand.span, f"{message} Compare it with a value, as in: age > 30")
    return formula


def relation(test: Relation, scope: Scope) -> Operation:
    (left, operator, right), span = test, span_of_test(test)
    refuse_missing(test)
    # The right side is read first, since it is likely to be text that lacks its quotes.
    (second, second_type), (first, first_type) = typed(right, scope), typed(left, scope)
    kinds = [literal_type(first_type), literal_type(second_type)]
    if operator in get_args(Search):
        for operand, kind in zip((left, right), kinds, strict=True):
            if kind != "text":
                raise SourceError(operand.span, f"`{operator}` needs text, but this is {TYPE_WORDS[kind]}.")
        return Operation(cast(Operator, operator), (first, second))
    if kinds[0] != kinds[1] and not set(kinds) <= set(MOMENTS):
        message = f"{brief(format_formula(first))} is {TYPE_WORDS[first_type]}, but is compared with "
        raise SourceError(span, f"{message}{TYPE_WORDS[second_type]} here.")
    if set(kinds) == set(MOMENTS):
        sides = zip((first, second), kinds, strict=True)
        first, second = (Operation("day", (each,)) if kind == "timestamp" else each for each, kind in sides)
    elif operator in ("=", "!=") or kinds[0] == "text":
        first, second = _fitted(first, second, left.span, scope), _fitted(second, first, right.span, scope)
    formula = Operation(cast(Operator, operator), (first, second))
    if operator not in ("=", "!=") and kinds[0] in ("text", "boolean"):
        orders = {scope.columns[each.name].values for each in (first, second) if isinstance(each, Reference)}
        are_ordered = (
            kind == "ordered" or isinstance(each, Constant)
            for each, kind in ((first, first_type), (second, second_type))
        )
        if not (order_of(formula, scope.columns) and all(are_ordered)):
            raise SourceError(span, f"`{operator}` is given {TYPE_WORDS[kinds[0]]} here, {NO_ORDER}.")
        if len(orders) > 1:
            raise SourceError(span, f"`{operator}` compares two ordered inputs only if they list the same values.")
    return formula


def refuse_missing(test: Relation) -> None:
    for operand in filter(is_missing, (test.left, test.right)):
        message = "A comparison with `missing` never holds. Test for it with `is missing` or `is not missing`."
        raise SourceError(operand.span, message)


def _formula(operand: Operand, scope: Scope, wanted: ColumnType) -> Formula:
    match operand:
        case Literal(value):
            return Constant(value + 0.0 if isinstance(value, float) else value, as_typed(operand))
        case Name():
            return Missing(wanted) if is_missing(operand) else scope.reference(scope.column(operand).name)
        case Bracketed():
            return _test(operand.operand, scope)
        case Call("if" | "??", is_function=False):
            return _choice(operand, scope, wanted)
        case Call("probability"):
            return _probability(operand, scope)
        case Call():
            return _call(operand, scope)
        case _:
            assert_never(operand)


def _call(call: Call, scope: Scope) -> Operation:
    _check_count(call)
    allowed = _TAKES.get(call.operator, ("number",))
    operands, kinds = zip(*(typed(each, scope, allowed[0]) for each in call.operands), strict=True)
    if call.operator == "-" and (moment := next((kind for kind in kinds if kind in MOMENTS), None)):
        moments = tuple(_as_type(each, moment) for each in operands)
        if all(type_of_formula(each, scope.columns) in MOMENTS for each in moments):
            return Operation("days", moments)
    for each, kind in zip(call.operands, kinds, strict=True):
        if literal_type(kind) not in allowed:
            sign = "-" if call.operator == "negate" else call.operator
            hint = " One date less another gives their distance in days." if kind in MOMENTS else ""
            hint = " To join tests, write `and`." if sign == "&" and kind != "date" else hint
            needed = " or ".join(TYPE_WORDS[name] for name in allowed)
            raise SourceError(each.span, f"`{sign}` needs {needed}, but this is {TYPE_WORDS[kind]}.{hint}")
    return Operation(cast(Operator, call.operator), operands)


def _choice(call: Call, scope: Scope, wanted: ColumnType) -> Operation:
    *test, first, second = call.operands
    tests = [boolean(each, scope) for each in test]
    sides = [typed(each, scope, wanted) for each in (first, second)]
    kinds = [literal_type(kind) for formula, kind in sides if not is_always_missing(formula)] or [wanted]
    if kinds[0] != kinds[-1]:
        found = f"Expected {TYPE_WORDS[kinds[0]]}, but this is {TYPE_WORDS[kinds[-1]]}."
        raise SourceError(second.span, f"The two values of `{call.operator}` must be of one type. {found}")
    return Operation(cast(Operator, call.operator), (*tests, *(_as_type(each, kinds[0]) for each, _ in sides)))


def is_always_missing(formula: Formula) -> bool:
    return all(isinstance(each, Missing) for each in alternatives(formula))


def _as_type(formula: Formula, kind: ColumnType) -> Formula:
    """What is always missing can be of any type."""
    if not is_always_missing(formula):
        return formula
    if not isinstance(formula, Operation):
        return Missing(kind)
    return replace(
        formula, operands=(*formula.operands[:-2], *(_as_type(each, kind) for each in formula.operands[-2:]))
    )


def _probability(call: Call, scope: Scope) -> Reference:
    match call.operands:
        case [Name() as name, Literal() as label]:
            if (use := scope.uses.get(name.text)) is None:
                raise scope.unknown(name, "model of a `use` line")
            for own, column in use.probabilities:
                if own == label.value and type_of(own) == type_of(label.value):
                    return scope.reference(column.name)
            classes = ", ".join(format_label(own) for own, _ in use.probabilities)
            about = f"Its classes are {brief(classes)}." if classes else "It gives no probabilities."
            raise SourceError(label.span, f"{brief(label.source)} is not a class of {shown(name.text)}. {about}")
    raise SourceError(call.span, '`probability` takes a used model and one of its classes: probability(card, "yes").')


def probability_name(model: str, label: Value | int) -> str:
    return f"probability({format_name(model)}, {format_label(label)})"


def _check_count(call: Call) -> None:
    function, count, functions = call.operator, len(call.operands), get_args(Function)
    if not call.is_function:
        return
    if function not in functions:
        guess = did_you_mean(brief(function), functions) or f" The functions are {', '.join(functions)}."
        raise SourceError(
            call.span, f"Unknown function {shown(function)}.{guess} A name with brackets goes in backticks."
        )
    if function in ("min", "max"):
        if count < 2:
            raise SourceError(call.span, f"`{function}` takes two or more numbers.")
    elif function == "round":
        digits = call.operands[-1]
        value = digits.value if count == 2 and isinstance(digits, Literal) else None
        if not isinstance(value, float) or value not in range(MAX_DECIMALS + 1):
            message = f"`round` takes a number and its digits, a whole literal from 0 to {MAX_DECIMALS}: round(x, 2)."
            raise SourceError(call.span, message)
    elif function == "years":
        if count != 2:
            raise SourceError(call.span, "`years` takes two dates, the earlier first: years(born, applied).")
    elif count != 1:
        raise SourceError(call.span, f"`{function}` takes one value.")


def _test(test: Predicate, scope: Scope) -> Formula:
    """A test as a value."""
    match test:
        case Relation():
            return relation(test, scope)
        case Between(low, high):
            require_ascending(test)
            return Operation("and", (relation(low, scope), relation(high, scope)))
        case Among():
            among = _among(test, scope)
            return Operation("not", (among,)) if test.negated else among
        case IsMissing(subject, missing):
            absent = Operation("is missing", (typed(subject, scope)[0],))
            return absent if missing else Operation("not", (absent,))
        case IsTrue(subject):
            return boolean(subject, scope)
        case Junction():
            return Operation("and" if test.is_and else "or", tuple(_test(each, scope) for each in test.operands))
        case Negation():
            return Operation("not", (_test(test.operand, scope),))
        case Bracketed():
            return _test(test.operand, scope)
        case _:
            assert_never(test)


def require_ascending(test: Between) -> None:
    if not test.low.operator[0] == test.high.operator[0] == "<":
        raise SourceError(span_of_test(test), "A range goes from low to high, with `<` or `<=` on both sides.")


def _among(test: Among, scope: Scope) -> Operation:
    listed, name = test.values, None
    values: Sequence[Constant]
    if isinstance(listed, Name):
        if (name := listed.text) not in scope.lists:
            raise scope.unknown(listed, "list")
        values = list(map(Constant, scope.lists[name]))
    else:
        values = [cast(Constant, _formula(each, scope, "number")) for each in listed.literals]
    subject, kind = typed(test.subject, scope, found := type_of(values[0].value))
    if (kind, found) == ("timestamp", "date"):
        subject = Operation("day", (subject,))
    elif literal_type(kind) != found:
        message = (
            f"{brief(format_formula(subject))} is {TYPE_WORDS[kind]}, but is compared with {TYPE_WORDS[found]} here."
        )
        raise SourceError(span_of_test(test), message)
    # A list may serve several inputs, so only an order must have all its values.
    fitted = values if name and kind != "ordered" else [_fitted(each, subject, listed.span, scope) for each in values]
    return Operation("in", (subject, *fitted), name)


def _fitted(formula: Formula, other: Formula, span: Span, scope: Scope) -> Formula:
    """A literal as a rule would test the other side for it."""
    if not isinstance(formula, Constant):
        return formula
    if isinstance(other, Reference):
        return replace(formula, value=scope.tested_for(other.name, formula.value, span))
    return Constant(formula.value.strip(" ")) if isinstance(formula.value, str) else formula
