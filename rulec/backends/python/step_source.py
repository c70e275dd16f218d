"""`Steps` as Python functions. They call only what templates/python/operations.py.j2 defines."""

import keyword
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import assert_never

from rulec.backends.python.spelling import PYTHON_NOTATION, python_literal, test_lines
from rulec.backends.source_text import branch_comments, comment_lines_of, comments_on, identifiers
from rulec.ir.conditions import Precondition
from rulec.ir.formulas import (
    Comparator,
    Constant,
    Formula,
    Operation,
    Reference,
    Search,
    scale_of,
    spelled,
    type_of_formula,
)
from rulec.ir.program import Program, Steps
from rulec.ir.steps import (
    PROBLEM,
    Collect,
    Decision,
    Factor,
    Let,
    Listing,
    Requirement,
    Score,
    Step,
    listings_of,
    names_read,
)
from rulec.ir.syntax import HEAD

_RESERVED = (*keyword.kwlist, "inputs", "rules", "broken", "earned", "date", "datetime", "MISSING", "abs", "int")
_INDENT = "    "


def steps_source(program: Program, steps: Steps, names: Sequence[str]) -> str:
    """Defines `_run(inputs)`, which gives the values of `names` and, for each list, the rule or rules that held."""
    writer = _Writer(steps)
    body = []
    for each in program.inputs:
        body += _comments(comments_on(program, ("input", each.name)))
        body.append(f"{writer.variables[each.name]} = inputs[{python_literal(each.name)}]")
    body += ["rules = {}", *["broken = None"] * bool(steps.requirements)]
    for step in steps.steps:
        body += [*_comments(comment_lines_of(step.written.comments.get(HEAD, ()))), *writer.step(step)]
    body += ["return {", *(f"{_INDENT}{python_literal(name)}: {writer.result(name)}," for name in names), "}, rules"]
    return "\n\n\n".join([_function("_run(inputs)", body), *writer.functions]) + "\n"


def _function(signature: str, body: Sequence[str]) -> str:
    return f"def {signature}:\n" + "\n".join(_INDENT + line for line in body)


def _comments(lines: Sequence[str]) -> list[str]:
    return [f"#{line}" for line in lines]


class _Writer:
    def __init__(self, steps: Steps) -> None:
        self._steps, self._columns = steps, steps.columns
        self.variables = identifiers([*steps.columns, *steps.collections], _RESERVED)
        self.functions: list[str] = []

    def step(self, step: Step) -> Iterator[str]:
        match step:
            case Let():
                yield f"{self.variables[step.name]} = {self._value(step.formula)}"
            case Requirement():
                first, *rest = test_lines(step.precondition, self.variables, self._columns)
                yield f"if broken is None and not ({first}" + "".join(f"\n{_INDENT * 2}{line}" for line in rest) + "):"
                yield f"{_INDENT}broken = {python_literal(step.name)}"
            case Decision():
                targets = ", ".join(self.variables[name] for name in step.names)
                yield f"rules[{python_literal(step.name)}], {targets} = {self._call(step, step)}"
            case Score():
                total = self.variables[step.name]
                yield f"{total} = {step.base!r}"
                for name, factor in listings_of(step).items():
                    yield from _comments(comment_lines_of(factor.written.comments.get(HEAD, ())))
                    yield f"rules[{python_literal(name)}], earned = {self._call(step, factor)}"
                    yield f"{total} += earned"
            case Collect():
                variable = self.variables[step.name]
                yield f"rules[{python_literal(step.name)}], {variable} = _collected({self._call(step, step)})"
            case _:
                assert_never(step)

    def result(self, name: str) -> str:
        if name == PROBLEM and self._steps.requirements:
            return "broken"
        variable = self.variables[name]
        if name in self._steps.collections:
            return variable
        value = f"int({variable})" if name in self._steps.whole else variable
        return f"None if {variable} is MISSING else {value}"

    def _call(self, step: Step, listing: Listing) -> str:
        """Each list is a function, since Python cannot compile a long chain of `elif`."""
        own = replace(step, factors=(listing,)) if isinstance(step, Score) and isinstance(listing, Factor) else step
        arguments = ", ".join(self.variables[name] for name in dict.fromkeys(names_read(own)))
        signature = f"_{self.variables[step.name]}_{len(self.functions) + 1}({arguments})"
        verb, body = "yield" if isinstance(listing, Collect) else "return", []
        for branch in listing.branches:
            answer = f"{verb} {', '.join([python_literal(branch.name), *map(self._value, branch.results)])}"
            body += _comments(branch_comments(listing.written.comments, branch.name))
            body += [*self._if(branch.precondition), _INDENT + answer] if branch.precondition else [answer]
        self.functions.append(_function(signature, body))
        return signature

    def _if(self, precondition: Precondition) -> list[str]:
        lines = test_lines(precondition, self.variables, self._columns)
        return [f"if {lines[0]}:"] if len(lines) == 1 else ["if (", *(_INDENT + line for line in lines), "):"]

    def _value(self, formula: Formula | None) -> str:
        """Finite or MISSING, and never -0."""
        if formula is None:
            return "MISSING"
        is_number = not isinstance(formula, Constant) and type_of_formula(formula, self._columns) == "number"
        return f"_finite({self._raw(formula)})" if is_number else self._raw(formula)

    def _raw(self, formula: Formula) -> str:
        """An overflow may stay in it, since no sum or product of infinity is finite, and the helpers look for it."""
        match formula:
            case Constant(value):
                return python_literal(value)
            case Reference(name):
                return self.variables[name]
            case Operation():
                return self._operation(formula)
            case _:
                assert_never(formula)

    def _operation(self, formula: Operation) -> str:
        match operator := formula.operator:
            case "=" | "!=" | "<" | "<=" | ">" | ">=" | "contains" | "starts with" | "ends with":
                return self._relation(operator, *formula.operands)
            case "+" | "-" | "*" | "negate" | "abs":
                return spelled(formula, list(map(self._raw, formula.operands)))
            case "round":
                return f"_round({self._raw(formula.operands[0])}, {scale_of(formula.operands[1])!r})"
            case "/" | "min" | "max" | "floor" | "days" | "year" | "month" | "weekday" | "hour":
                return f"_{'divide' if operator == '/' else operator}({', '.join(map(self._raw, formula.operands))})"
            case _:
                assert_never(operator)

    def _relation(self, operator: Comparator | Search, left: Formula, right: Formula) -> str:
        sides, kinds = ["a", "b"], {type_of_formula(each, self._columns) for each in (left, right)}
        if kinds == {"date", "timestamp"}:
            sides = ["_days(a, b)", "0"]
        elif kinds == {"ordered"} and operator[0] in "<>" and isinstance(left, Reference):
            order = f"[{', '.join(map(python_literal, self._columns[left.name].values))}]"
            sides = [f"{order}.index(a)", f"{order}.index(b)"]
        test = PYTHON_NOTATION.relation(operator, *sides)
        return f"_known(lambda a, b: {test}, {self._value(left)}, {self._value(right)})"
