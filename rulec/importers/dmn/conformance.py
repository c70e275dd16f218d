"""Holds values to their declared types and allowed values."""

from dataclasses import replace

from rulec.importers.dmn.document import DataType, unknown_type
from rulec.importers.dmn.expressions import Feel
from rulec.importers.dmn.logic import NULL, TRUE, any_of, holds, is_null, negation
from rulec.importers.dmn.operators import field_of
from rulec.importers.dmn.statements import check_name
from rulec.importers.dmn.values import (
    Function,
    Items,
    Record,
    Temporal,
    Term,
    Unheld,
    Untyped,
    described,
    list_of,
    refusal,
)
from rulec.ir.formulas import Constant, Formula, Reference

_TEMPORAL_TYPES = {
    "a duration in days": [unknown_type("days and time duration"), unknown_type("dayTimeDuration")],
    "a duration in years": [unknown_type("years and months duration"), unknown_type("yearMonthDuration")],
    "a timestamp's date": [DataType("date")],
}


def conformed(feel: Feel, term: Term, declared: DataType) -> Term:
    """FEEL makes null of a value of another type. That is a fault in the model, so it is refused."""
    draft = feel.draft
    draft.spend()
    if term == NULL or isinstance(term, Unheld | Function) or declared == DataType():
        return term
    if isinstance(term, Temporal) and declared in _TEMPORAL_TYPES.get(term.kind, ()):
        return term
    if declared.unheld:
        raise refusal(declared.unheld)
    if isinstance(term, Items):
        return _conformed_list(feel, term, declared)
    if declared.is_list:
        if not isinstance(term, Constant):
            raise refusal("a list that is made of one value by its type, or that is an input")
        return _conformed_list(feel, list_of([term]), declared)
    if declared.fields:
        if not isinstance(term, Record | Untyped) or declared.allowed:
            raise refusal(f"{described(term)}, where the type is a structure")
        fields = {name: conformed(feel, field_of(draft, term, name), each) for name, each in declared.fields.items()}
        return Record({**term.fields, **fields} if isinstance(term, Record) else fields)
    formula = draft.formula(term, declared.kind)
    for text in declared.allowed:
        allow(feel, formula, text, or_null=True)
    return formula


def _conformed_list(feel: Feel, term: Items, declared: DataType) -> Term:
    each_item = declared._replace(is_list=False)
    # Modellers often give a table the type of one of its results, and engines let that pass.
    if not (declared.is_list or term.is_table):
        if len(term.items) != 1 or term.items[0].test != TRUE:
            raise refusal("a list, where the type is one value")
        return conformed(feel, term.items[0].value, declared)
    items = []
    for item in term.items:
        if isinstance(item.value, Items):
            raise refusal("a list of lists")
        with feel.draft.only_if(item.test):
            items.append(replace(item, value=conformed(feel, item.value, each_item)))
    return replace(term, items=tuple(items))


def allow(feel: Feel, formula: Formula, tests: str, *, or_null: bool, is_declared: bool = False) -> None:
    """A row on which the value fails the tests gets no decision. `is_declared` is for an input's own type."""
    draft = feel.draft

    def allowed(value: Formula) -> Formula:
        return holds(any_of([feel.tests(tests, value, {}), *([is_null(value)] if or_null else [])]))

    test, name = allowed(formula), formula.name if isinstance(formula, Reference) else None
    is_open = name in draft.inputs and not draft.inputs[name].values and draft.kind(formula) != "boolean"
    if name and is_open and draft.reached == TRUE and (values := feel.listed(tests)):
        draft.close(name, values)
    strays = [each for each in draft.possible(formula) if allowed(each) != TRUE]
    if strays == [NULL]:
        draft.require(check_name(name or "value", "given"), negation(is_null(formula)))
    elif strays:
        draft.require(check_name(name or "value", "allowed"), test, name if is_declared else None)
