"""Translates FEEL's expressions and unary tests."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from rulec.errors import RulecError, did_you_mean, quoted
from rulec.importers.dmn.document import Document
from rulec.importers.dmn.draft import Draft
from rulec.importers.dmn.feel import Tree, name_of, parse, plain_name, text_of
from rulec.importers.dmn.functions import BUILT_INS, CONVERSIONS, SPREAD, temporal
from rulec.importers.dmn.logic import NULL, TRUE, all_of, any_of, fails, holds, negation
from rulec.importers.dmn.operators import calculated, chosen, compared, field_of, negative, passes
from rulec.importers.dmn.values import (
    Function,
    Items,
    Range,
    Record,
    Scope,
    Target,
    Term,
    Unheld,
    Untyped,
    list_of,
    refusal,
)
from rulec.ir.formulas import Constant, Formula

_UNHELD = {
    "loop": "`for`",
    "quantifier": "`some` or `every`",
    "filter": "a filter or an index of a list",
    "instance_of": "`instance of`",
    "function": "a function that is defined inside an expression",
}
_ENDS = {"[": (">=", "<"), "]": (">", "<="), "(": (">", ""), ")": ("", "<")}


class Feel:
    def __init__(self, document: Document, draft: Draft) -> None:
        self.document, self.draft = document, draft
        # Camunda's decisions read the variables of their process, which the model does not declare.
        self._is_open = document.is_camunda or document.root.find("inputData/variable") is None

    def value(self, text: str, scope: Scope, target: Target | None = None) -> Term:
        """A table that gives the whole of the value is written under `target`."""
        return self._term(parse(text, "expression", scope, self.document.fields), scope, target) if text else NULL

    def tests(self, text: str, subject: Term, scope: Scope, alias: str = "?") -> Formula:
        """`alias` is another name for the subject."""
        if text in ("", "-"):
            return TRUE
        trees: list[Any] = parse(text, "tests", scope, self.document.fields).children
        first = trees[0]
        is_negated = len(trees) == 1 and first.data == "call" and _called(first) == "not" and len(first.children) > 1
        scope = {**scope, "?": subject, alias: subject}
        found = any_of(self._test(each, scope, alias) for each in (first.children[1:] if is_negated else trees))
        return negation(found) if is_negated else found

    def listed(self, text: str) -> list[Constant]:
        """The values of unary tests that are all literals, less null. Else none."""
        trees: list[Any] = parse(text, "tests", (), frozenset()).children if text not in ("", "-") else []
        if any(each.data not in ("string", "number", "negative", "boolean", "null") for each in trees):
            return []
        values = [self._term(each, {}) for each in trees if each.data != "null"]
        literals = [each for each in values if isinstance(each, Constant)]
        return literals if literals == values else []

    def _test(self, tree: Tree, scope: Scope, alias: str) -> Formula:
        subject, term = scope["?"], self._term(tree, scope)
        if any(name_of(each) in ("?", alias) for each in tree.find_data("name")):
            return self.draft.formula(term, "boolean")
        is_condition = self.draft.kind(term) == "boolean" and tree.data not in ("boolean", "name", "field")
        if is_condition and self.document.is_camunda and self.draft.kind(subject) != "boolean":
            return self.draft.formula(term)
        return passes(self.draft, subject, term)

    def _term(self, tree: Tree, scope: Scope, target: Target | None = None) -> Term:
        if tree.data in _UNHELD:
            raise refusal(_UNHELD[tree.data])
        term = self._translated(tree, scope, target)
        self.draft.spend(term)
        return term

    def _translated(self, tree: Tree, scope: Scope, target: Target | None) -> Term:
        draft, parts = self.draft, list[Any](tree.children)

        def term(part: Tree) -> Term:
            return self._term(part, scope)

        match tree.data, parts:
            case "number", [digits]:
                return _number(digits)
            case "string", [text]:
                return Constant(text_of(text))
            case "temporal", [text]:
                return temporal(text_of(text))
            case "boolean", [word]:
                return Constant(word == "true")
            case "null", _:
                return NULL
            case "name", _:
                return self._named(name_of(tree), scope)
            case "field", [whole, name]:
                return field_of(draft, term(whole), name_of(name))
            case "group", [inner]:
                return self._term(inner, scope, target)
            case "list", _:
                return list_of([term(each) for each in parts])
            case "context", _:
                return self._context(parts, scope)
            case "bound", [sign, end]:
                return Range(((str(sign), term(end)),))
            case "interval", [opening, low, _, high, closing]:
                return Range(((_ENDS[opening][0], term(low)), (_ENDS[closing][1], term(high))))
            case "negative", [_, operand]:
                return negative(draft.formula(term(operand), "number"))
            case "arithmetic", [left, sign, right]:
                return calculated(draft, str(sign), term(left), term(right))
            case "relation", [left, sign, right]:
                return compared(draft, str(sign), term(left), term(right))
            case "between", [subject, low, high]:
                return passes(draft, term(subject), Range(((">=", term(low)), ("<=", term(high)))))
            case "membership", [subject, tests]:
                value = term(subject)
                options = tests.children if tests.data == "group" else [tests]
                return any_of(passes(draft, value, term(each)) for each in options)
            case "conjunction" | "disjunction", _:
                joined = all_of if tree.data == "conjunction" else any_of
                return joined(draft.formula(term(each), "boolean") for each in parts)
            case "conditional", [test, first, second]:
                return self.conditional(term(test), lambda: term(first), lambda: term(second))
            case "call", [_, *arguments]:
                return self._call(tree, arguments, scope, target)
        raise RulecError("Several values in round brackets go only after `in`.")

    def _named(self, name: str, scope: Scope) -> Term:
        if name in scope:
            return scope[name]
        if self._is_open and name != "?":
            return Untyped((name,))
        raise RulecError(f"{quoted(name)} is not among what this requires.{did_you_mean(name, scope)}")

    def _context(self, entries: Sequence[Any], scope: Scope) -> Record:
        fields: dict[str, Term] = {}
        for key, value in (each.children for each in entries):
            name = text_of(key) if isinstance(key, str) else name_of(key)
            if name in fields or not name or name != plain_name(name):
                raise refusal(f"a field called {quoted(name)} here")
            fields[name] = self._term(value, {**scope, **fields})
        return Record(fields)

    def conditional(self, term: Term, first: Callable[[], Term], second: Callable[[], Term]) -> Term:
        draft = self.draft
        if isinstance(test := holds(draft.formula(term, "boolean")), Constant):
            return first() if test.value else second()
        with draft.only_if(test):
            one = first()
        with draft.only_if(fails(test)):
            other = second()
        return chosen(draft, test, one, other)

    def _call(self, tree: Tree, arguments: Sequence[Any], scope: Scope, target: Target | None) -> Term:
        name = _called(tree)
        own = scope.get(name) if name else self._term(tree.children[0], scope)
        if isinstance(own, Unheld):
            raise refusal(own.what)
        function = own if isinstance(own, Function) else BUILT_INS.get(name)
        if function is None:
            raise refusal(f"the function {quoted(name)}" if name else "this call")
        is_built_in = not isinstance(function, Function)
        parameters = ("from",) if is_built_in and name in CONVERSIONS and len(arguments) == 1 else function.parameters
        named = {name_of(each.children[0]): each.children[1] for each in arguments if each.data == "named"}
        if named and (len(named) != len(arguments) or named.keys() != set(parameters[: len(named)])):
            raise RulecError(f"The parameters of {quoted(name)} are {', '.join(parameters)}.")
        values = [self._term(each, scope) for each in ([named[each] for each in parameters[: len(named)]] or arguments)]
        if is_built_in and name in SPREAD and not named and values and not isinstance(values[0], Items):
            values = [list_of(values)]
        least = len(parameters) if isinstance(function, Function) else function.required or len(parameters)
        if len(values) not in (least, len(parameters)):
            raise RulecError(f"{quoted(name)} is given {len(values)} values. It takes: {', '.join(parameters)}.")
        if isinstance(function, Function):
            return function.call(dict(zip(parameters, values, strict=True)), target)
        return function.call(self.draft, *values)


def _called(call: Tree) -> str:
    function: Any = call.children[0]
    return name_of(function) if function.data == "name" else ""


def _number(digits: str) -> Constant:
    value = float(digits)
    if len(digits.lower().partition("e")[2]) > 4 or Decimal(repr(value)) != Decimal(digits):
        raise refusal(f"the number {quoted(str(digits))}, which is beyond a 64-bit float")
    return Constant(value)
