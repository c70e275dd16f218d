"""Translates DMN's boxed expressions. A function's body is written out anew for each call."""

from collections.abc import Mapping
from xml.etree.ElementTree import Element

from rulec.errors import RulecError, quoted
from rulec.importers.dmn.conformance import conformed
from rulec.importers.dmn.decision_tables import Table
from rulec.importers.dmn.document import expression_in, expressions_in, name_in, text_in
from rulec.importers.dmn.expressions import Feel
from rulec.importers.dmn.feel import plain_name
from rulec.importers.dmn.logic import NULL
from rulec.importers.dmn.values import Function, Record, Scope, Target, Term, Unheld, list_of, refusal


def boxed(feel: Feel, box: Element | None, scope: Scope, target: Target | None, name: str = "table") -> Term:
    """`target` is the name that the value will get. A table that has none is called `name`."""
    if box is None:
        raise RulecError("It has no decision logic.")

    def inner(element: Element | None) -> Term:
        return boxed(feel, element, scope, None, name)

    term: Term
    match box.tag:
        case "literalExpression":
            term = feel.value(feel.document.feel_in(box), scope, target)
        case "decisionTable":
            term = Table(feel, box, scope).term(target or feel.draft.fresh(name))
        case "context":
            term = _context(feel, box, scope, target, name)
        case "invocation":
            term = _invocation(feel, box, scope, target)
        case "functionDefinition":
            return function(feel, box, box, scope, name)
        case "list":
            term = list_of(map(inner, expressions_in(box)))
        case "conditional":
            test, first, second = (expression_in(box.find(each)) for each in ("if", "then", "else"))
            term = feel.conditional(inner(test), lambda: inner(first), lambda: inner(second))
        case _:
            raise refusal(f"a boxed `{box.tag}`")
    return conformed(feel, term, feel.document.type_of(box))


def function(feel: Feel, definition: Element, typed: Element | None, scope: Scope, name: str) -> Function | Unheld:
    """`typed` is what may state its type."""
    kinds = (value for key, value in definition.attrib.items() if key.rpartition("}")[2] == "kind")
    if (kind := next(kinds, "FEEL")) not in ("FEEL", "F"):
        return Unheld(f"the {kind} function {quoted(name)}")
    types = {name_in(each): feel.document.type_of(each) for each in definition.findall("formalParameter")}

    def call(arguments: Mapping[str, Term], target: Target | None) -> Term:
        with feel.draft.at(f"in {quoted(name)}"):
            given = {key: conformed(feel, feel.draft.shared(arguments[key], key), each) for key, each in types.items()}
            result = boxed(feel, expression_in(definition), {**scope, **given}, target, name)
            return conformed(feel, result, feel.document.result_type_of(typed))

    return Function(tuple(types), call)


def _context(feel: Feel, box: Element, scope: Scope, target: Target | None, name: str) -> Term:
    """An entry with no name is the result. The others are then steps on the way to it."""
    entries, fields, draft = box.findall("contextEntry"), dict[str, Term](), feel.draft
    result = entries.pop() if entries and not name_in(entries[-1].find("variable")) else None
    # A result that only names an entry needs no statement of its own.
    repeated = plain_name(text_in(expression_in(result)))
    for entry in entries:
        key = name_in(variable := entry.find("variable"))
        if not key or key in fields:
            raise RulecError("Each entry of a context needs a name of its own, except a last one that is its result.")
        if target and (result is None or key == repeated):
            own = target.field(key) if result is None else target
        else:
            own = draft.fresh(key)
        with draft.at(f"entry {quoted(key)}"):
            term = boxed(feel, expression_in(entry), {**scope, **fields}, own, key)
            fields[key] = draft.define(own, conformed(feel, term, feel.document.type_of(variable)))
    if result is None:
        return Record(fields)
    return boxed(feel, expression_in(result), {**scope, **fields}, target, name)


def _invocation(feel: Feel, box: Element, scope: Scope, target: Target | None) -> Term:
    name = plain_name(text_in(expression_in(box)))
    if not isinstance(called := scope.get(name), Function):
        raise refusal(called.what if isinstance(called, Unheld) else f"an invocation of {quoted(name)}")
    arguments: dict[str, Term] = dict.fromkeys(called.parameters, NULL)
    for binding in box.findall("binding"):
        if (key := name_in(binding.find("parameter"))) not in arguments:
            raise RulecError(f"{quoted(name)} has no parameter {quoted(key)}.")
        if (value := expression_in(binding)) is not None:
            with feel.draft.at(f"parameter {quoted(key)}"):
                arguments[key] = boxed(feel, value, scope, None, key)
    return called.call(arguments, target)
