"""Whole files of version 2 drawn from a seed, each with a naive evaluator that shares no code with rulec.

Every piece is a pair: its text, and a function from the values so far to its own. None is missing, or unknown.
"""

import json
import math
import operator
import random
from datetime import date, datetime

ORDER = ["low", "Mid", "high", "a%"]
TEXTS = ["a", "A", "ab", "a%", "_b", "%", "it's", "é", "a b", "\\", "b", "rulec_1_x"]
NUMBERS = [0.0, 1.0, -1.0, 2.0, 3.0, 7.0, 0.1, 0.5, -2.5, 2.675, 1000.0, 1e15, 1e200, -1e308, 1.7e308, 1e-200]
DATES = [date(2024, 2, 29), date(1969, 12, 31), date(2025, 1, 5), date(1, 1, 1), date(9999, 12, 31)]
TIMES = [
    datetime(2024, 2, 29),
    datetime(2024, 2, 29, 4, 59, 59),
    datetime(1969, 12, 31, 23, 30),
    datetime(2025, 1, 5, 5),
]
VALUES = {
    "number": NUMBERS,
    "text": TEXTS,
    "ordered": ORDER,
    "date": DATES,
    "timestamp": TIMES,
    "boolean": [True, False],
}
# With these no arithmetic leaves the range of a double, as plain SQL requires.
MODERATE = VALUES | {"number": [each for each in NUMBERS if abs(each) < 1e100 and each != 1e-200]}
# Keywords make good names, since no new word is reserved.
INPUTS = {
    "x": "number",
    "score": "number",
    "year": "number",
    "contains": "text",
    "t": "text",
    "grade": "ordered",
    "list": "ordered",
    "day": "date",
    "at": "timestamp",
    "test": "timestamp",
    "ok": "boolean",
}
COMPARE = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
SEARCH = {"contains": operator.contains, "starts with": str.startswith, "ends with": str.endswith}
SIGNS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": lambda a, b: a / b if b else None}


def spelled(value):
    return value.isoformat() if isinstance(value, date) else json.dumps(value, ensure_ascii=False)


def constant(value):
    return spelled(value), lambda env: value


def applied(text, function, *pieces):
    def evaluate(env):
        values = [piece[1](env) for piece in pieces]
        result = None if None in values else function(*values)
        return None if isinstance(result, float) and not math.isfinite(result) else result

    return text.format(*(piece[0] for piece in pieces)), evaluate


def rounded(number, digits):
    raised = abs(number) * 10.0**digits + 0.5
    return math.copysign(math.floor(raised), number) / 10.0**digits if math.isfinite(raised) else None


def moment(value):
    return value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)


class RandomPolicy:
    def __init__(self, seed, values=VALUES):
        self.values = values
        self.draw, self.types = random.Random(seed), dict(INPUTS)
        self.lines = ["rulec 2", 'missing "7"', 'missing "3", "A", "Mid", "2025-01-05" in x, t, list, day, at']
        domains = {"ordered": "ordered " + ", ".join(map(spelled, ORDER))}
        self.lines[1:1] = [f"input {name}: {domains.get(kind, kind)}" for name, kind in INPUTS.items()]
        self.lines.append('list some = ("a", "%", "it\'s")')
        self.steps, self.outputs, self.requirements, self.factors = [], [], [], []
        kinds = [self.let, self.let, self.decide, self.score, self.collect, self.require]
        for at, add in enumerate([*self.draw.choices(kinds, k=5), self.decide]):
            add(f"v{at}")
        self.text = "\n".join(self.lines) + "\n"

    def rows(self, count):
        def cell(kind):
            return (
                None
                if self.draw.random() < 0.1
                else self.draw.choice(self.values[kind] + ["other"] * (kind == "ordered"))
            )

        return [{name: cell(kind) for name, kind in INPUTS.items()} for _ in range(count)]

    def evaluate(self, row):
        """The outputs, and the reasons of the first score."""
        own = (3.0, "A", "Mid", date(2025, 1, 5), datetime(2025, 1, 5))
        env = {
            name: None if cell in (7.0, "other") or (name in ("x", "t", "list", "day", "at") and cell in own) else cell
            for name, cell in row.items()
        }
        for step in self.steps:
            env |= step(env)
        outputs = {name: env[name] for name in self.outputs}
        short = [(max(points) - first(env), title) for title, points, first in (self.factors or [[]])[0]]
        reasons = [title for gap, title in sorted(short, key=lambda pair: -pair[0]) if gap]
        if not self.requirements:
            return outputs, reasons
        problem = next((name for name, test in self.requirements if not test(env)), None)
        return (dict.fromkeys(outputs) if problem else outputs) | {"problem": problem}, [] if problem else reasons

    def name(self, *kinds):
        name = self.draw.choice([name for name, kind in self.types.items() if kind in kinds])
        return name, lambda env: env[name]

    def number(self, depth=3):
        choice = self.draw.randrange(12) if depth else self.draw.randrange(2)
        if choice < 2:
            return (
                self.name("number")
                if choice or self.draw.random() < 0.4
                else constant(self.draw.choice(self.values["number"]))
            )
        if choice < 7:
            sign = self.draw.choice([*SIGNS])
            return applied(f"({{}} {sign} {{}})", SIGNS[sign], self.number(depth - 1), self.number(depth - 1))
        if choice == 7:
            function = self.draw.choice([min, max])
            return applied(function.__name__ + "({}, {}, {})", function, *(self.number(depth - 1) for _ in range(3)))
        if choice < 10:
            digits = self.draw.choice([0, 2, 15])
            unary = {"abs({})": abs, "-({})": operator.neg, "floor({})": lambda a: float(math.floor(a))}
            unary[f"round({{}}, {digits})"] = lambda a: rounded(a, digits)
            return applied(*self.draw.choice([*unary.items()]), self.number(depth - 1))
        when = self.name("date", "timestamp")
        if choice == 10:
            other = self.draw.choice([self.name("date", "timestamp"), constant(self.draw.choice(DATES + TIMES))])
            return applied("({} - {})", lambda a, b: (moment(a) - moment(b)).total_seconds() / 86400, when, other)
        part = self.draw.choice(["year", "month", "weekday", "hour"])
        field = (lambda a: a.isoweekday()) if part == "weekday" else operator.attrgetter(part)
        return applied(part + "({})", lambda a: float(field(a)), self.name("timestamp") if part == "hour" else when)

    def value(self, kind):
        if kind == "number":
            return self.number(2)
        kinds = ("text", "ordered") if kind == "text" else (kind,)
        return self.name(*kinds) if self.draw.random() < 0.5 else constant(self.draw.choice(self.values[kind]))

    def test(self, depth=2):
        choice = self.draw.randrange(6) if depth else 5
        if choice == 0:
            return applied("not ({})", operator.not_, self.test(depth - 1))
        if choice > 2:
            return self.comparison()
        (left, first), (right, second), wins = self.test(depth - 1), self.test(depth - 1), choice == 1

        def evaluate(env):
            values = first(env), second(env)
            return wins if wins in values else None if None in values else not wins

        return f"({left} {'or' if wins else 'and'} {right})", evaluate

    def comparison(self):
        kind, sign = self.draw.choice([*VALUES, "number", "number"]), self.draw.choice([*COMPARE])
        left, compare = self.name(kind), COMPARE[sign]
        if self.draw.random() < 0.1:
            text, evaluate = applied("{} * 2", lambda a: a * 2, self.number(1)) if kind == "number" else left
            return f"{text} is missing", lambda env: evaluate(env) is None
        if kind == "number":
            if self.draw.random() < 0.2:
                return applied("{} <= {} < {}", lambda a, b, c: a <= b < c, constant(-1.0), left, constant(3.0))
            return applied(
                f"{{}} + {{}} {sign} {{}}",
                lambda a, b, c: None if math.isinf(a + b) else compare(a + b, c),
                left,
                self.number(1),
                self.number(1),
            )
        if kind == "ordered":
            return applied(
                f"{{}} {sign} {{}}", lambda a, b: compare(ORDER.index(a), ORDER.index(b)), left, self.value(kind)
            )
        if kind in ("date", "timestamp"):
            right = self.value(self.draw.choice(["date", "timestamp"])) if kind == "timestamp" else self.value(kind)
            return applied(f"{{}} {sign} {{}}", lambda a, b: compare(moment(a), moment(b)), left, right)
        if kind == "text" and self.draw.random() < 0.2:
            return applied("{} not in some", lambda a: a not in ("a", "%", "it's"), left)
        tests = {"=": operator.eq, "!=": operator.ne} | (SEARCH if kind == "text" else {})
        sign = self.draw.choice([*tests])
        return applied(f"{{}} {sign} {{}}", tests[sign], left, self.value(kind))

    def first_match(self, result):
        """Writes some rules and a default, and gives the function that picks among their results."""
        rules = [(self.test(), result(at + 1)) for at in range(self.draw.randrange(4))]
        default = result(0)
        self.lines += [*(f"if {test[0]} then {then[0]}" for test, then in rules), f"otherwise {default[0]}"]
        return lambda env: next((then for test, then in rules if test[1](env)), default)[1](env)

    def let(self, name):
        text, evaluate = self.number()
        self.lines.append(f"let {name} = {text}")
        self.steps.append(lambda env: {name: evaluate(env)})
        self.types[name] = "number"

    def require(self, name):
        text, evaluate = self.test(1)
        self.lines.append(f"require {name}: {text} or ok = true")
        self.requirements.append((name, lambda env: evaluate(env) or env["ok"]))

    def decide(self, name):
        kinds = {
            f"{name}_{at}": self.draw.choice(["number", "text", "boolean"]) for at in range(self.draw.randint(1, 2))
        }

        def results(place):
            missing = ("missing", lambda env: None)
            pieces = [missing if place and self.draw.random() < 0.2 else self.value(kind) for kind in kinds.values()]
            return ", ".join(text for text, _ in pieces), lambda env: [evaluate(env) for _, evaluate in pieces]

        self.lines.append(f"decide {', '.join(kinds)}:")
        chosen = self.first_match(results)
        self.steps.append(lambda env: dict(zip(kinds, chosen(env), strict=True)))
        self.types |= kinds
        self.outputs += kinds

    def score(self, name):
        self.lines.append(f"score {name} from 600:")
        factors = []
        for title in ("Age", "It's", "Debt"):
            points = []

            def result(_, points=points):
                points.append(self.draw.choice([-45.0, 0.0, 20.0, 20.0, 0.1]))
                return constant(points[-1])

            self.lines.append(f"factor {spelled(title)}:")
            factors.append((title, points, self.first_match(result)))
        self.steps.append(lambda env: {name: 600.0 + factors[0][2](env) + factors[1][2](env) + factors[2][2](env)})
        self.factors.append(factors)
        self.types[name] = "number"
        self.outputs.append(name)

    def collect(self, name):
        rules = [(self.test(1), self.draw.choice(["night", "it's", "50%"])) for _ in range(4)]
        self.lines += [f"collect {name}:", *(f"if {test[0]} then {spelled(label)}" for test, label in rules)]
        self.steps.append(lambda env: {name: list(dict.fromkeys(label for test, label in rules if test[1](env)))})
        self.outputs.append(name)
