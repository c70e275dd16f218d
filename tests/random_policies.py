"""Whole files of versions 2 and 3 drawn from a seed, each with a naive evaluator that shares no code with rulec.

Every piece is a pair: its text, and a function from the values so far to its own. None is missing, or unknown.
Numbers are computed in `decimal`, as on paper.
"""

import json
import math
import operator
import random
import re
import unicodedata
from datetime import date, datetime
from decimal import ROUND_FLOOR, ROUND_HALF_UP, Context, Decimal, localcontext
from functools import reduce
from typing import NamedTuple

ORDER = ["low", "Mid", "high", "a%"]
TEXTS = ["a", "A", "ab", "a%", "_b", "%", "it's", "é", "a b", "\\", "b", "rulec_1_x"]
NUMBERS = [
    0.0,
    1.0,
    -1.0,
    2.0,
    3.0,
    7.0,
    0.1,
    0.2,
    0.3,
    1.1,
    2.2,
    3.3,
    0.5,
    -2.5,
    2.675,
    1000.0,
    1e15,
    1e200,
    -1e308,
    1.7e308,
    1e-200,
]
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
MODERATE = VALUES | {"number": [each for each in NUMBERS if abs(each) < 1e15 and each != 1e-200]}
# Cells that only a column of text can hold: other spellings, markers, and what cannot be read.
BLANKS = ["", " ", "?", "NA", "n/a", "None", "7"]
DIRTY = {
    "number": [" 2 ", "3.0", "1e0", "50k", "#REF!", "inf", "-Infinity", "1,5", "12%", "$3", "true", "1e999"],
    "text": ["AB", "aB", "ab\t", "\u00a0b", "B", "a\t", "É", "e\u0301", "IT'S", "A B", "a  b", "#REF!", "mid", "\t"],
    "ordered": ["LOW", "mid", "High\u00a0", "A%", "lo"],
    "date": ["2024-02-29T23:00", "2024-02-30", "2024-02-291", "29/02/2024", "20240229"],
    "timestamp": [
        "2024-02-29",
        "2024-02-29T05:00Z",
        "2024-02-29 06:59:59+02:00",
        "2024-02-28T19:00-05:00",
        "2024-02-29 25:00",
    ],
    "boolean": ["TRUE", "0", " false", "yes", "maybe", "2"],
}
# In version 3: what `year` and `contains` are closed to, where they are.
CLOSED = {"year": [0.0, 1.0, 2.0, 0.1, 0.2, 0.3, -2.5, 2.675, 1000.0], "contains": TEXTS}
UNREADABLE, ROW = object(), object()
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


class BeyondDoubles(Exception):
    """Paper and doubles may rightly part on this row: a result is too large or small, or all but on a threshold."""


class Paper(NamedTuple):
    value: Decimal
    # What it would come to if nothing cancelled.
    size: Decimal

    @classmethod
    def of(cls, number):
        value = Decimal(repr(number)) if isinstance(number, float) else Decimal(number)
        return cls(value, abs(value))

    def gap(self, other):
        gap, size = self.value - other.value, self.size + other.size
        if (gap and abs(gap) < size / 10**12) or (not gap and size > 10**11):
            raise BeyondDoubles
        return gap

    def whole(self, rounding, nearest):
        """`nearest` is where the result would turn, less its own whole part."""
        self.gap(Paper.of((self.value - nearest).to_integral_value() + nearest))
        return self.value.to_integral_value(rounding)

    def matches(self, number):
        return number is not None and abs(Decimal(number) - self.value) <= self.size / 10**13


def quotient(a, b):
    return Paper(a.value / b.value, a.size * b.size / b.value**2) if b.gap(Paper.of(0)) else None


def extreme(function):
    return lambda *numbers: Paper(function(each.value for each in numbers), max(each.size for each in numbers))


def rounded(number, digits):
    scaled = Paper(*(each.scaleb(digits) for each in number))
    return Paper.of(scaled.whole(ROUND_HALF_UP, Decimal("0.5")).scaleb(-digits))


SIGNS = {
    "+": lambda a, b: Paper(a.value + b.value, a.size + b.size),
    "-": lambda a, b: Paper(a.value - b.value, a.size + b.size),
    "*": lambda a, b: Paper(a.value * b.value, a.size * b.size),
    "/": quotient,
}


def spelled(value):
    return value.isoformat() if isinstance(value, date) else json.dumps(value, ensure_ascii=False)


def constant(value):
    return spelled(value), lambda env: Paper.of(value) if isinstance(value, float) else value


def applied(text, function, *pieces):
    def evaluate(env):
        values = [piece[1](env) for piece in pieces]
        result = None if None in values else function(*values)
        if isinstance(result, Paper) and (result.size > 1e300 or 0 < abs(result.value) < 1e-280):
            raise BeyondDoubles
        return result

    return text.format(*(piece[0] for piece in pieces)), evaluate


def moment(value):
    return value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)


def seconds_between(a, b):
    a, b = moment(a), moment(b)
    return (a - b if a.tzinfo and b.tzinfo else a.replace(tzinfo=None) - b.replace(tzinfo=None)).total_seconds()


def is_spelling(cell, value):
    def small(text):
        return re.sub("[A-Z]", lambda letter: letter[0].lower(), text.strip())

    cases = value, value.upper(), value.lower()
    return any(small(cell) == small(unicodedata.normalize(form, each)) for each in cases for form in ("NFC", "NFD"))


def parsed(kind, text):
    try:
        if kind == "number":
            return float(text) if math.isfinite(float(text)) else None
        if kind == "boolean":
            return {"true": True, "1": True, "false": False, "0": False}[text.lower()]
        when = datetime.fromisoformat(text) if text[4:5] == "-" and text[10:11] in "T " else None
        return when.date() if when and kind == "date" else when
    except (ValueError, KeyError):
        return None


def agrees(got, wanted):
    """Where `got` is a table's cell, a list or a date may be text."""
    if isinstance(wanted, Paper):
        return wanted.matches(got)
    if isinstance(wanted, date):
        local = wanted.replace(tzinfo=None) if isinstance(wanted, datetime) else wanted
        return got is not None and type(wanted).fromisoformat(str(got)) == local
    if isinstance(wanted, dict):
        return list(got) == list(wanted) and agrees([*got.values()], [*wanted.values()])
    if isinstance(wanted, list) and got is not None:
        got = got if isinstance(got, list) else json.loads(got) if got[:1] == "[" else got.split("; ") if got else []
        return len(got) == len(wanted) and all(map(agrees, got, wanted))
    return got == wanted


class RandomPolicy:
    inputs, versions, results = INPUTS, (2, 3), ("number", "text", "boolean")
    # Whether all targets agree on it to the last digit.
    is_exact = True
    # Whether it uses a model of several trees.
    has_vote = False

    def __init__(self, seed, values=VALUES, length=5):
        self.values = values
        self.draw, self.types = random.Random(seed), dict(self.inputs)
        self.version, self.used = self.versions[seed % 2], set()
        self.closed = {"grade": ORDER, "list": ORDER} | (CLOSED if seed % 4 == 1 else {})
        self.exact = ("t", "grade") if seed % 8 == 3 else ()
        # The text that each input is tested for, and the inputs whose value each name may have.
        self.named, self.origins = {name: set() for name in self.inputs}, {name: {name} for name in self.inputs}
        self.lines, self.compared = [f"rulec {self.version}"], []
        for name, kind in self.inputs.items():
            listed = ", ".join(map(spelled, self.closed.get(name, ())))
            domain = f"{'ordered' if kind == 'ordered' else 'one of'} {listed}" if listed else kind
            self.lines.append(f"input {name}: {'exact ' if name in self.exact else ''}{domain}")
        self.lines += ['missing "7"', 'missing "3", "A", "Mid", "2025-01-05" in x, t, list, day, at']
        self.lines.append('list some = ("a", "%", "it\'s")')
        # Each check gives a problem, or None.
        self.steps, self.outputs, self.checks, self.factors, self.requires = [], [], [], [], False
        for at, add in enumerate([*self.draw.choices(self.statements(), k=length), self.decide]):
            add(f"v{at}")
        self.text = "\n".join(self.lines) + "\n"
        for group in self.compared * len(self.compared):
            shared = {json.loads(each) for each in group - self.inputs.keys()}
            shared.update(*(self.named[name] | {*self.closed.get(name, ())} for name in group & self.inputs.keys()))
            self.named |= dict.fromkeys(group & self.inputs.keys(), shared)

    def statements(self):
        return [self.let, self.let, self.decide, self.score, self.collect, self.require]

    def rows(self, count, dirty=False):
        """Typed cells or, if `dirty`, text."""

        def cell(name, kind):
            if dirty and self.draw.random() < 0.12:
                return self.draw.choice(self.draw.choice([DIRTY[kind], DIRTY[kind], BLANKS]))
            if self.draw.random() < 0.1:
                return None
            odd = {"ordered": ["other"], "number": [math.inf, math.nan, 5.0]}.get(kind)
            value = self.draw.choice(
                odd if odd and self.draw.random() < 0.03 else self.closed.get(name, self.values[kind])
            )
            return str(value) if dirty else value

        return [{name: cell(name, kind) for name, kind in self.inputs.items()} for _ in range(count)]

    def read(self, name, cell):
        kind, text = self.inputs[name], "" if cell is None or cell != cell else str(cell).strip(" ")
        markers = ["", "?", "7", *(["3", "A", "Mid", "2025-01-05"] if name in ("x", "t", "list", "day", "at") else [])]
        is_usual = text.lower() in ("na", "n/a", "#n/a", "null", "nan", "none")
        if kind in ("text", "ordered"):
            meanings = {each: each for each in self.closed.get(name, self.named[name])} | dict.fromkeys(markers)
            found = {
                meaning for each, meaning in meanings.items() if is_spelling(text, each) and name not in self.exact
            }
            if text in meanings or found:
                return meanings[text] if text in meanings else found.pop() if len(found) == 1 else UNREADABLE
            if text == "#REF!" and name not in self.exact:
                return UNREADABLE
            return text if name not in self.closed else None if is_usual else UNREADABLE
        if (value := parsed(kind, text)) is None:
            return None if is_usual or text in markers else UNREADABLE
        local = value.replace(tzinfo=None) if kind == "timestamp" else value
        if kind != "boolean" and local in [parsed(kind, each) for each in markers]:
            return None
        if value not in self.closed.get(name, [value]):
            return UNREADABLE
        return Paper.of(value) if kind == "number" else value

    def is_respelled(self, row):
        """Whether it has text that is read as other text, which plain SQL need not do."""
        texts = ((name, row[name]) for name, kind in self.inputs.items() if kind in ("text", "ordered") and row[name])
        return any(
            self.read(name, cell) not in (cell, UNREADABLE)
            and (name in ("contains", "loan.to.name") or cell not in ("A", "Mid"))
            for name, cell in texts
        )

    def evaluate(self, row):
        """The outputs, the reasons of the first score, and the first problem. None where paper and doubles may part."""
        env = {name: self.read(name, cell) for name, cell in row.items()} | {ROW: row}
        problem = next(
            (f"unreadable {name}" for name in self.inputs if name in self.used and env[name] is UNREADABLE), None
        )
        try:
            with localcontext(Context(prec=700)):
                for step in () if problem else self.steps:
                    env |= step(env)
                problem = problem or next(filter(None, (check(env) for check in self.checks)), None)
                factors = () if problem else (self.factors or [[]])[0]
                short = [(round(mark - float(first(env)[0].value), 9), first(env)[1]) for mark, first in factors]
        except BeyondDoubles:
            return None
        outputs = {name: None if problem else env[name] for name in self.outputs}
        reasons = [title for gap, title in sorted(short, key=lambda pair: -pair[0]) if gap > 0]
        return outputs | ({"problem": problem} if self.requires else {}), reasons, problem

    def name(self, *kinds):
        name = self.draw.choice([name for name, kind in self.types.items() if kind in kinds])
        self.used.add(name)
        return name, lambda env: env[name]

    def number(self, depth=3):
        choice = self.draw.randrange(12) if depth else self.draw.randrange(2)
        if choice < 2:
            return (
                self.name("number")
                if choice or self.draw.random() < 0.4
                else constant(self.draw.choice(self.values["number"]))
                if self.version == 2 or self.draw.random() < 0.7
                else ("7.5%", lambda env: Paper.of(0.075))
            )
        if choice < 7:
            sign = self.draw.choice([*SIGNS])
            return applied(f"({{}} {sign} {{}})", SIGNS[sign], self.number(depth - 1), self.number(depth - 1))
        if choice == 7:
            function = self.draw.choice([min, max])
            return applied(
                function.__name__ + "({}, {}, {})", extreme(function), *(self.number(depth - 1) for _ in range(3))
            )
        if choice < 10:
            digits = self.draw.choice([0, 2, 2, 15] if 1e15 in self.values["number"] else [0, 2])
            unary = {"abs({})": lambda a: a._replace(value=abs(a.value)), "-({})": lambda a: a._replace(value=-a.value)}
            unary["floor({})"] = lambda a: Paper.of(a.whole(ROUND_FLOOR, 0))
            unary[f"round({{}}, {digits})"] = lambda a: rounded(a, digits)
            return applied(*self.draw.choice([*unary.items()]), self.number(depth - 1))
        if choice == 10:
            other = self.value(self.draw.choice(["date", "timestamp"]))
            return applied(
                "({} - {})",
                lambda a, b: Paper.of(Decimal(seconds_between(a, b)) / 86400),
                self.name("date", "timestamp"),
                other,
            )
        part = self.draw.choice(["year", "month", "weekday", "hour"])
        field = (lambda a: a.isoweekday()) if part == "weekday" else operator.attrgetter(part)
        return applied(part + "({})", lambda a: Paper.of(field(a)), self.name("timestamp", part == "hour" or "date"))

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
        if self.draw.random() < 0.1:
            text, evaluate = (
                applied("{} * {}", SIGNS["*"], self.number(1), constant(2.0)) if kind == "number" else self.name(kind)
            )
            return f"{text} is missing", lambda env: evaluate(env) is None
        left, compare = self.name(kind), COMPARE[sign]
        if kind == "number":
            if self.draw.random() < 0.2:
                return applied(
                    "{} <= {} < {}", lambda a, b, c: a.gap(b) <= 0 < c.gap(b), constant(-1.0), left, constant(3.0)
                )
            total = applied("{} + {}", SIGNS["+"], left, self.number(1))
            if self.draw.random() < 0.15:
                return applied(
                    "{} not in ({}, {})", lambda a, *some: all(map(a.gap, some)), total, constant(0.3), constant(3.3)
                )
            return applied(f"{{}} {sign} {{}}", lambda a, b: compare(a.gap(b), 0), total, self.number(1))
        if kind == "ordered":
            right = self.value(kind)
            if sign in ("=", "!=") and right[0] in self.origins:
                self.compared.append(self.origins[left[0]] | self.origins[right[0]])
            return applied(f"{{}} {sign} {{}}", lambda a, b: compare(ORDER.index(a), ORDER.index(b)), left, right)
        if kind in ("date", "timestamp"):
            right = self.value(self.draw.choice(["date", "timestamp"])) if kind == "timestamp" else self.value(kind)
            if self.version == 3 and right[0] == "day" and kind == "timestamp" and self.draw.random() < 0.3:
                right = applied("timestamp({})", moment, right)

            def holds(a, b):
                by_day = self.version == 3 and kind == "timestamp" and type(b) is date
                return compare(seconds_between(a.date() if by_day else a, b), 0)

            return applied(f"{{}} {sign} {{}}", holds, left, right)
        if kind == "text" and self.draw.random() < 0.2:
            self.test_for(left[0], "a", "%", "it's")
            return applied("{} not in some", lambda a: a not in ("a", "%", "it's"), left)
        tests = {"=": operator.eq, "!=": operator.ne} | (SEARCH if kind == "text" else {})
        sign, right = self.draw.choice([*tests]), self.value(kind)
        if sign in COMPARE and right[0][0] == '"':
            self.test_for(left[0], right[1]({}))
        elif sign in COMPARE and kind == "text":
            self.compared.append(self.origins[left[0]] | self.origins[right[0]])
        return applied(f"{{}} {sign} {{}}", tests[sign], left, right)

    def test_for(self, name, *texts):
        for origin in self.origins.get(name, set()) & self.inputs.keys():
            self.named[origin].update(texts)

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
        self.used.add("ok")
        self.checks.append(lambda env: None if evaluate(env) or env["ok"] else name)
        self.requires = True

    def decide(self, name):
        kinds = {f"{name}_{at}": self.draw.choice(self.results) for at in range(self.draw.randint(1, 2))}

        def results(place):
            missing = ("missing", lambda env: None)
            pieces = [missing if place and self.draw.random() < 0.2 else self.value(kind) for kind in kinds.values()]
            for output, (text, _) in zip(kinds, pieces, strict=True):
                self.origins[output] = self.origins.get(output, set()) | self.origins.get(
                    text, {text} if text[0] == '"' else set()
                )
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
            points, words = [], random.Random(len(self.lines))
            average = words.choice([None, 0.0, 14.5, 25.0]) if self.version > 2 else None

            def result(_, points=points, title=title, words=words):
                points.append(self.draw.choice([-45.0, 0.0, 20.0, 20.0, 0.1]))
                text, value = constant(points[-1])
                because = words.choice([None, f"{title}; 'low'", f"{title} | 5%"]) if self.version > 2 else None
                return text + (f" because {spelled(because)}" if because else ""), lambda env: (
                    value(env),
                    because or title,
                )

            self.lines.append(f"factor {spelled(title)}{'' if average is None else f' [average {average}]'}:")
            first = self.first_match(result)
            factors.append((max(points) if average is None else average, first))
        self.steps.append(
            lambda env: {name: reduce(SIGNS["+"], (first(env)[0] for _, first in factors), Paper.of(600))}
        )
        self.factors.append(factors)
        self.types[name] = "number"
        self.outputs.append(name)

    def collect(self, name):
        rules = [(self.test(1), self.draw.choice(["night", "it's", "50%"])) for _ in range(4)]
        self.lines += [f"collect {name}:", *(f"if {test[0]} then {spelled(label)}" for test, label in rules)]
        self.steps.append(lambda env: {name: list(dict.fromkeys(label for test, label in rules if test[1](env)))})
        self.outputs.append(name)
