"""Random files with all that version 3 adds: paths, its expressions, `output`, the kinds of `collect`, and `use`."""

import math
import operator
import re
from decimal import ROUND_CEILING
from functools import partial, reduce
from pathlib import Path
from tempfile import TemporaryDirectory

import rulec
from tests.random_models import RandomCard, RandomTrees
from tests.random_policies import (
    INPUTS,
    ROW,
    SIGNS,
    VALUES,
    BeyondDoubles,
    Paper,
    RandomPolicy,
    applied,
    extreme,
    rounded,
    spelled,
)

MISSING = ("missing", lambda env: None)
TOTALS = {"sum": lambda *terms: reduce(SIGNS["+"], terms), "min": extreme(min), "max": extreme(max)}


def drawn_policy(seed, values=VALUES, rich=True):
    """If `rich`, two in three have the new forms."""
    return (RichPolicy if rich and seed % 3 != seed // 3 % 3 else RandomPolicy)(seed, values)


def loaded(drawn, text=None):
    """From a folder that holds the files which it uses."""
    with TemporaryDirectory() as folder:
        for name, content in getattr(drawn, "files", {}).items():
            Path(folder, name).write_text(content, "utf-8")
        return rulec.loads(text or drawn.text, folder=folder)


def nested(row):
    """With a null for each parent whose fields are all null."""
    parents = {}
    for name, cell in row.items():
        parent, _, field = name.partition(".")
        parents[parent] = parents.get(parent, {}) | {field: cell} if field else cell
    return {
        name: each if not isinstance(each, dict) else nested(each) if set(each.values()) != {None} else None
        for name, each in parents.items()
    }


def flat(outputs, prefix=""):
    for name, value in outputs.items():
        yield from flat(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]


def transcendental(function, *operands):
    """Paper promises nothing of these where an operand has lost digits."""
    if any(each.size > 4 * abs(each.value) or abs(each.value) > 1e6 for each in operands):
        raise BeyondDoubles
    try:
        value, size = Paper.of(function(*(float(each.value) for each in operands)))
    except (ValueError, OverflowError):
        return None
    return Paper(value, (size + (function is math.log)) * (1 + operands[-1].size * (function is not math.log)))


def years(start, end):
    start, end = ((each.year, each.month, each.day) for each in (start, end))
    whole = abs(end[0] - start[0]) - (max(start, end)[1:] < min(start, end)[1:])
    return Paper.of(whole if start <= end else -whole)


def cased(change, text):
    return re.sub("[A-Za-z]", lambda letter: change(letter[0]), text)


def as_cell(value):
    return float(value.value) if isinstance(value, Paper) else value


class RichPolicy(RandomPolicy):
    inputs = INPUTS | {"loan.amount": "number", "loan.to.name": "text", "loan.to.born": "date"}
    versions, results = (3, 3), ("number", "text", "boolean", "date", "timestamp")
    shares, suffix = (), "dsl"

    def __init__(self, seed, values=VALUES, length=5):
        self.seed, self.length, self.files = seed, length, {}
        # Each used model, with the inputs that are given a value.
        self.models = []
        # How deep in a value the piece that is being drawn is.
        self.inside = 0
        super().__init__(seed, values, length)

    def statements(self):
        named = [self.let, self.output, self.output, self.decide, self.score, self.collect, self.total, self.every]
        with_paths = [partial(lambda add, name: add(f"out.{name}"), add) for add in named]
        return [*named, *named, *with_paths, self.require, self.require, *[self.use] * (self.length - 1)]

    def is_respelled(self, row):
        by_used = (used.is_respelled(row | dict.fromkeys(given)) for used, given in self.models)
        return super().is_respelled(row) or any(by_used)

    def within(self, draw, *arguments):
        self.inside += 1
        piece = draw(*arguments)
        self.inside -= 1
        return piece

    def test_for(self, name, *texts):
        super().test_for(name, *texts)
        if self.inside:
            self.compared.append(self.origins[name])

    def origins_of(self, *pieces):
        return set().union(*(self.origins.get(text, {text} if text[0] == '"' else ()) for text, _ in pieces))

    def choice(self, kind):
        blank = self.draw.randrange(12)
        first, second = (MISSING if at == blank else self.within(self.value, kind) for at in range(2))
        if self.draw.random() < 0.5:
            test = self.within(self.test, 1)
            text = f"(if {test[0]} then {first[0]} else {second[0]})"
            piece = text, lambda env: (first if test[1](env) else second)[1](env)
        else:
            piece = (
                "({} ?? {})".format(*(f"({text})" if text[0] == "-" else text for text, _ in (first, second))),
                lambda env: second[1](env) if (own := first[1](env)) is None else own,
            )
        self.origins[piece[0]] = self.origins_of(first, second)
        return piece

    def is_plain(self, share):
        return self.inside > 1 or self.draw.random() < share

    def number(self, depth=3):
        if not depth or self.is_plain(0.75):
            return super().number(depth)
        match self.draw.choice(["choice", "choice", "ceil", "length", "years", "^", "log", "exp", "missing"]):
            case "choice":
                return self.choice("number")
            case "ceil":
                return applied("ceil({})", lambda a: Paper.of(a.whole(ROUND_CEILING, 0)), self.number(depth - 1))
            case "length":
                return applied("length({})", lambda a: Paper.of(len(a)), self.within(self.value, "text"))
            case "years":
                return applied("years({}, {})", years, self.name("date", "timestamp"), self.value("date"))
            case "missing":
                return applied("({} + {})", None, self.number(0), MISSING)
            case "^":
                self.is_exact = False
                return applied("(({}) ^ {})", partial(transcendental, math.pow), self.number(1), self.name("number"))
            case name:
                self.is_exact = False
                return applied(name + "({})", partial(transcendental, getattr(math, name)), self.number(1))

    def value(self, kind):
        if kind in ("number", "ordered") or self.is_plain(0.55):
            return super().value(kind)
        if kind == "boolean" and self.draw.random() < 0.7:
            return applied("({})", bool, self.within(self.test, 1))
        if kind != "text" or self.draw.random() < 0.4:
            return self.choice(kind)
        if sign := self.draw.choice([None, "lower", "upper"]):
            piece = applied(sign + "({})", partial(cased, getattr(str, sign)), self.within(self.value, kind))
        else:
            piece = applied("({} & {})", operator.add, *(self.within(self.value, kind) for _ in range(2)))
        self.origins[piece[0]] = set()
        return piece

    def comparison(self):
        return self.value_test() if self.draw.random() < 0.1 else super().comparison()

    def value_test(self):
        return self.name("boolean") if self.is_plain(0.5) else self.choice("boolean")

    def let(self, name, keyword="let"):
        kind = self.draw.choice(["number", *self.results])
        text, evaluate = piece = self.number() if kind == "number" else self.value(kind)
        self.lines.append(f"{keyword} {name} = {text}")
        self.steps.append(lambda env: {name: evaluate(env)})
        # A plain copy of an ordered input is ordered too.
        self.types[name], self.origins[name] = self.types.get(text, kind), self.origins_of(piece)

    def output(self, name):
        self.let(name, "output")
        self.outputs.append(name)

    def gathered(self, heading, kinds):
        """Writes a `collect`, and gives functions for the results of the rules that hold and of its `otherwise`."""
        rules = [(self.test(1), [self.value(kind) for kind in kinds]) for _ in range(self.draw.randint(1, 4))]
        if len(rules) > 1 and self.draw.random() < 0.2:
            rules.append((self.test(0), [MISSING] * len(kinds)))
        default = [[self.value(kind) for kind in kinds] for _ in range(self.draw.randrange(2))]
        self.lines.append(f"collect {heading}:")
        self.lines += (f"if {test[0]} then {', '.join(text for text, _ in then)}" for test, then in rules)
        self.lines += (f"otherwise {', '.join(text for text, _ in then)}" for then in default)
        return (
            lambda env: [[each(env) for _, each in then] for test, then in rules if test[1](env)],
            lambda env: [[each(env) for _, each in then] for then in default],
        )

    def total(self, name):
        kind = self.draw.choice([*TOTALS, "count"])
        holding, default = self.gathered(f"{kind} {name}", ["number"])

        def evaluate(env):
            if not (terms := [each for (each,) in holding(env)]):
                return next((each for (each,) in default(env)), Paper.of(0) if kind == "count" else None)
            if kind == "count":
                return Paper.of(len(terms))
            return applied("", TOTALS[kind], *(("", lambda env, each=each: each) for each in terms))[1](env)

        self.steps.append(lambda env: {name: evaluate(env)})
        self.types[name] = "number"
        self.outputs.append(name)

    def every(self, name):
        keys = self.draw.choice([(), ("a", "b")])
        kinds = self.draw.choices(self.results, k=len(keys) or 1)
        holding, default = self.gathered("all " + (", ".join(f"{name}.{key}" for key in keys) or name), kinds)

        def evaluate(env):
            return [dict(zip(keys, each, strict=True)) if keys else each[0] for each in holding(env) or default(env)]

        self.steps.append(lambda env: {name: evaluate(env)})
        self.outputs.append(name)

    def use(self, name):
        """The used file has the same inputs or some of them, and may declare them otherwise."""
        seed, rich = self.draw.randrange(10**6), partial(RichPolicy, length=self.length // 2)
        used = self.draw.choice([rich, rich, RandomCard, RandomTrees, RandomTrees])(seed, self.values)
        file = f"{seed}.{used.suffix}"
        self.files |= {**getattr(used, "files", {}), file: used.text}
        given = {"x": applied("round({}, 2)", partial(rounded, digits=2), self.number(1))}
        bound = (each for each in ("t", "ok", "day", "loan.to.name") if each in used.inputs)
        given |= {each: self.value(self.inputs[each]) for each in bound}
        # What was drawn counts as read, so an input that is not given a value still gets one here.
        for at, each in enumerate(list(given)):
            if self.draw.random() < 0.5:
                self.lines.append(f"let {name}_{at} = {given.pop(each)[0]}")
        bindings = ", ".join(f"{each} = {text}" for each, (text, _) in given.items())
        self.lines.append(f'use "{file}" as {name}' + (bindings and f" with {bindings}"))
        self.models.append((used, given))
        self.used |= used.used - given.keys()
        self.is_exact &= used.is_exact
        self.has_vote |= used.has_vote
        values = {each: f"{name}.{each}" for each in used.outputs if each in used.types}
        self.types |= {here: used.types[each] for each, here in values.items()}
        values |= {label: f"probability({name}, {spelled(label)})" for label in used.shares}
        self.types |= {values[label]: "number" for label in used.shares}
        self.origins |= {here: set() for here in values.values()}

        def evaluate(env):
            row = env[ROW] | {each: as_cell(own(env)) for each, (_, own) in given.items()}
            if not (found := used.evaluate({each: row[each] for each in used.inputs})):
                raise BeyondDoubles
            outputs, _, problem = found
            if problem and (cell := problem.removeprefix("unreadable ")) != problem:
                is_own = cell in given or cell not in self.inputs
                problem = f"unreadable {name}.{cell}" if is_own else problem
            elif problem:
                problem = f"{name}.{problem}"
            local = {each: own.replace(tzinfo=None) for each, own in outputs.items() if hasattr(own, "tzinfo")}
            return {name: problem} | {here: (outputs | local)[each] for each, here in values.items()}

        self.steps.append(evaluate)
        self.checks.append(lambda env: env[name])
        if not isinstance(used, RichPolicy):
            # Left to chance, few files would read what it gives.
            for at, here in enumerate([values["y"], *(values[label] for label in used.shares[-1:])]):
                self.lines.append(f"output {name}_gives_{at} = {here}")
                self.steps.append(lambda env, at=at, here=here: {f"{name}_gives_{at}": env[here]})
                self.outputs.append(f"{name}_gives_{at}")
