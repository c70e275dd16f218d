"""`Steps` as functions of Python or JavaScript. They call only what the language's `operations` template defines."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import assert_never

from rulec.backends.language import Language
from rulec.backends.source_text import branch_comments, comment_lines_of, comments_on, identifiers
from rulec.ir.conditions import Precondition, Presence
from rulec.ir.formulas import (
    Comparator,
    Constant,
    Formula,
    Missing,
    Operation,
    Reference,
    Search,
    names_in,
    order_of,
    scale_of,
    spelled,
    type_of_formula,
)
from rulec.ir.program import CELLS, Program, Steps
from rulec.ir.rules import Branch
from rulec.ir.schema import ColumnType, unreadable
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
    Use,
    columns_written,
    conditions_of,
    formulas_of,
    inputs_behind,
    listings_of,
    names_read,
)
from rulec.ir.syntax import HEAD

_RESERVED = ("inputs", "rules", "broken", "earned", "MISSING")
# The helpers that are not named as their operators are.
_HELPERS = {"/": "divide", "^": "power", "exp": "exponential", "&": "join", "??": "default", "is missing": "lacks"}
_COMBINED = {
    "labels": "_distinct",
    "all": "_all",
    "sum": "_sum",
    "min": "_least",
    "max": "_greatest",
    "count": "_count",
}


def steps_source(language: Language, program: Program, steps: Steps, names: Sequence[str], *, raw: bool = False) -> str:
    """Defines `_run(inputs)`, which gives the values of `names`, the rule or rules that held in each list, and the
    requirements that do not hold and used models' problems. It leaves `problem` missing. With `raw`, values are as
    formulas hold them. Each used model must be in `_USED`, by its name.
    """
    writer = _Writer(language, steps, names, raw)
    functions = [writer.run(program), *writer.functions]
    # Two empty lines apart, where no brace ends a function.
    return ("\n" * (3 - len(language.block_end))).join("\n".join(lines) for lines in functions) + "\n"


def requirement_faults(steps: Steps) -> dict[str, list[str]]:
    """For each problem that `_run` can find, the others beside which it cannot be said to hold."""
    return {name: sorted(map(unreadable, inputs)) for name, inputs in inputs_behind(steps.steps).items()}


class _Writer:
    def __init__(self, language: Language, steps: Steps, names: Sequence[str], raw: bool) -> None:
        self._language, self._steps, self._columns, self._names = language, steps, steps.columns, names
        self._is_raw = raw
        self._variables = identifiers(
            [*steps.columns, *steps.collections, *steps.programs], (*language.reserved, *_RESERVED)
        )
        self._slacks = {name: f"_slack_{self._variables[name]}" for name in steps.slacks}
        # A used model reads the row's own cells, and not the variables.
        self._used = {*names, *(name for step in steps.steps if not isinstance(step, Use) for name in names_read(step))}
        self._used.update(name for step in steps.steps for each in formulas_of(step) for name in names_in(each))
        self._used.update(name for each in steps.slacks.values() for name in names_in(each))
        self.functions: list[list[str]] = []

    def run(self, program: Program) -> list[str]:
        language, body = self._language, []
        for each in program.inputs:
            body += self._comments(comments_on(program, ("input", each.name)))
            body.append(self._define(each.name, f"inputs[{language.literal(each.name)}]"))
        body += (self._define(name, f"inputs[{language.literal(name)}]") for name in self._steps.offsets.values())
        body += language.run[1:]
        body += self._declare("earned") if self._steps.scorecard else []
        for step in self._steps.steps:
            body += [*self._comments(comment_lines_of(step.written.comments.get(HEAD, ()))), *self._step(step)]
            for name in (each.name for each in columns_written(step) if each.name in self._slacks):
                slack = self._raw(self._steps.slacks[name])
                body.append(f"{language.constant}{self._slacks[name]} = {slack}{language.end}")
        results = "".join(f"{language.indent}{language.key(name)}: {self._result(name)},\n" for name in self._names)
        body += self._give("return", [f"{{\n{results}}}", "rules", "broken"]).split("\n")
        return language.block(language.run[:1], body)

    def _step(self, step: Step) -> Iterator[str]:
        language = self._language
        match step:
            case Let():
                yield self._define(step.name, self._value(step.formula))
            case Requirement():
                test = language.negation.format(f"\n{language.indent * 3}".join(self._test(step.precondition)))
                yield from language.block(
                    language.if_lines([test]),
                    [f"broken.{language.append}({language.literal(step.name)}){language.end}"],
                )
            case Decision():
                targets = ", ".join(self._variables[name] for name in step.names)
                yield from self._declare(targets)
                yield self._unpack(step.name, targets, self._call(step, step)) + self._unread(step.names)
            case Score():
                total = self._variables[step.name]
                yield f"{language.variable}{total} = {language.literal(step.base)}{language.end}"
                for name, factor in listings_of(step).items():
                    yield from self._comments(comment_lines_of(factor.written.comments.get(HEAD, ())))
                    yield self._unpack(name, "earned", self._call(step, factor))
                    yield f"{total} += earned{language.end}"
            case Collect():
                yield from self._declare(variable := self._variables[step.name])
                arguments = [self._call(step, step), _COMBINED[step.kind]]
                if step.default:
                    item = self._item(step, step.default)
                    arguments.append(f"[{item}]" if step.is_list else item)
                yield self._unpack(step.name, variable, f"_collected({', '.join(arguments)})") + self._unread(
                    [step.name]
                )
            case Use():
                yield from self._use(step)
            case _:
                assert_never(step)

    def _use(self, step: Use) -> Iterator[str]:
        language, variable = self._language, self._variables[step.name]
        cells = [
            (each.name, f"inputs[{language.literal(CELLS)}][{language.literal(each.name)}]") for each in step.passed
        ]
        cells += ((name, self._given(each)) for name, each in step.given)
        row = "".join(f"\n{language.indent * 2}{language.key(name)}: {cell}," for name, cell in cells)
        call = f"_use(_USED[{language.literal(step.name)}], broken, {{{row}\n{language.indent}}})"
        columns = [(at, each.name) for at, each in enumerate(columns_written(step)) if each.name in self._used]
        yield f"{language.constant}{variable} = {call}{language.end}" if columns else call + language.end
        yield from (self._define(name, f"{variable}[{at}]") for at, name in columns)

    def _given(self, formula: Formula | None, name: str = "") -> str:
        """As it leaves the module, or goes to another. `name` is that of its output, if any."""
        if formula is None or isinstance(formula, Missing):
            return self._language.literal(None)
        if name in self._steps.whole:
            return self._value(formula).removesuffix(".0")
        value = self._plain(self._value(formula), type_of_formula(formula, self._columns), name)
        return value if isinstance(formula, Constant) else f"_plain({value})"

    def _plain(self, value: str, kind: ColumnType, name: str) -> str:
        if kind in ("date", "timestamp"):
            return self._language.moment.format(value, 10 if kind == "date" else 19)
        return self._language.integer.format(value) if name in self._steps.whole else value

    def _item(self, step: Collect, branch: Branch) -> str:
        if not step.fields:
            return "1" if step.kind == "count" and branch.precondition else self._value(branch.results[0])
        cells = [self._given(result, each.name) for result, each in zip(branch.results, step.fields, strict=True)]
        pairs = (f"{self._language.key(key)}: {cell}" for key, cell in zip(step.keys, cells, strict=True))
        return f"{{{', '.join(pairs)}}}" if step.keys else cells[0]

    def _comments(self, lines: Sequence[str]) -> list[str]:
        return [self._language.comment + line for line in lines]

    def _define(self, name: str, value: str) -> str:
        language = self._language
        remark = "" if name in self._used else language.unused.format("F841")
        return f"{language.constant}{self._variables[name]} = {value}{language.end}{remark}"

    def _unread(self, names: Sequence[str]) -> str:
        return "" if self._used.issuperset(names) else self._language.unused.format("RUF059")

    def _declare(self, variables: str) -> list[str]:
        language = self._language
        return [f"{language.variable}{variables}{language.end}"] if language.variable else []

    def _unpack(self, listing: str, variables: str, call: str) -> str:
        language = self._language
        targets = language.several.format(f"rules[{language.literal(listing)}], {variables}")
        return f"{targets} = {call}{language.end}"

    def _give(self, verb: str, values: Sequence[str]) -> str:
        return f"{verb} {self._language.several.format(', '.join(values))}{self._language.end}"

    def _test(self, precondition: Precondition) -> list[str]:
        return self._language.test_lines(precondition, self._variables, self._columns, self._slacks)

    def _result(self, name: str) -> str:
        if name == PROBLEM and self._steps.requirements:
            return self._language.literal(None)
        variable = self._variables[name]
        if self._is_raw or name in self._steps.collections:
            return variable
        return self._language.null_if_missing.format(variable, self._plain(variable, self._columns[name].type, name))

    def _call(self, step: Step, listing: Listing) -> str:
        """Each list is a function, since Python cannot compile a long chain of `elif`."""
        language, collects = self._language, isinstance(listing, Collect)
        own = replace(step, factors=(listing,)) if isinstance(step, Score) and isinstance(listing, Factor) else step
        own = replace(own, branches=own.rules) if isinstance(own, Collect) else own
        arguments = [self._variables[name] for name in dict.fromkeys(names_read(own))]
        tested = dict.fromkeys(each.column for each in conditions_of(own) if not isinstance(each, Presence))
        arguments += [self._slacks[name] for name in tested if name in self._slacks]
        name, body = f"_{self._variables[step.name]}_{len(self.functions) + 1}", []
        for branch in listing.rules if isinstance(listing, Collect) else listing.branches:
            results = (
                [self._item(listing, branch)] if isinstance(listing, Collect) else map(self._value, branch.results)
            )
            values = [language.literal(branch.name), *results]
            lines = [self._give("yield" if collects else "return", values)]
            body += self._comments(branch_comments(listing.written.comments, branch.name))
            body += (
                language.block(language.if_lines(self._test(test)), lines) if (test := branch.precondition) else lines
            )
        signature = f"{name}({', '.join(map(language.parameter.format, arguments))})"
        opening = (language.generator if collects else language.function).format(signature)
        self.functions.append(language.block([opening], body))
        return f"{name}({', '.join(arguments)})"

    def _value(self, formula: Formula | None) -> str:
        """Finite or MISSING, and never -0."""
        if formula is None or isinstance(formula, Missing):
            return "MISSING"
        is_number = not isinstance(formula, Constant) and type_of_formula(formula, self._columns) == "number"
        return f"_finite({self._raw(formula)})" if is_number else self._raw(formula)

    def _raw(self, formula: Formula) -> str:
        """An overflow may stay in it, since no sum or product of infinity is finite, and the helpers look for it."""
        match formula:
            case Constant(value):
                return self._language.literal(value)
            case Missing():
                return "MISSING"
            case Reference(name):
                return self._variables[name]
            case Operation():
                return self._operation(formula)
            case _:
                assert_never(formula)

    def _operation(self, formula: Operation) -> str:
        match operator := formula.operator:
            case "=" | "!=" | "<" | "<=" | ">" | ">=" | "contains" | "starts with" | "ends with":
                return self._relation(operator, formula)
            case "+" | "-" | "*" | "negate":
                text = spelled(formula, list(map(self._raw, formula.operands)))
                # Two signs together are JavaScript's decrement.
                return f"- {text[1:]}" if text.startswith("--") else text
            case "in":
                subject, *listed = map(self._value, formula.operands)
                return f"_among({subject}, [{', '.join(listed)}])"
            case (
                "^"
                | "log"
                | "exp"
                | "years"
                | "&"
                | "lower"
                | "upper"
                | "length"
                | "if"
                | "??"
                | "and"
                | "or"
                | "not"
                | "is missing"
            ):
                return f"_{_HELPERS.get(operator, operator)}({', '.join(map(self._value, formula.operands))})"
            case "abs":
                return self._language.absolute.format(self._raw(formula.operands[0]))
            case "round":
                number, digits, slack = formula.operands
                return f"_round({self._raw(number)}, {self._language.literal(scale_of(digits))}, {self._raw(slack)})"
            case (
                "/"
                | "min"
                | "max"
                | "floor"
                | "ceil"
                | "days"
                | "year"
                | "month"
                | "weekday"
                | "hour"
                | "day"
                | "timestamp"
                | "slack"
            ):
                return f"_{_HELPERS.get(operator, operator)}({', '.join(map(self._raw, formula.operands))})"
            case _:
                assert_never(operator)

    def _relation(self, operator: Comparator | Search, relation: Operation) -> str:
        language, sides, (left, right) = self._language, ["a", "b"], relation.operands
        if values := order_of(relation, self._columns):
            order = f"[{', '.join(map(language.literal, values))}]"
            sides = [language.place.format(order, side) for side in sides]
        test = language.of_two.format(language.notation.relation(operator, *sides))
        return f"_known({test}, {self._value(left)}, {self._value(right)})"
