"""What each operator and condition means to Z3.

A double is the exact result put through one unknown function, `rounded`, of which only true facts are stated. So is
whatever Z3 has no theory for, such as a logarithm. What follows for every such function holds for the engine's.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import reduce
from typing import assert_never

from rulec.analysis.script import TRUE, Script, Term, call, literal, negated, ratio
from rulec.ir.conditions import Condition, Interval, Presence, without_order
from rulec.ir.formulas import Constant, Formula, Missing, Operation, Reference, order_of, scale_of
from rulec.ir.schema import DAY_SECONDS, Input, Value
from rulec.ir.slack import MOST_SLACK, SLACK_SHARE, WHOLE_FROM

_ERROR = ratio(Fraction(1, 2**53))
# Far inside the range of doubles, which keeps Z3's fractions short. Past these, anything may underflow or overflow.
_TINY, _HUGE = ratio(Fraction(1, 2**100)), ratio(Fraction(2**100))
_ZERO, _ONE = Term("number", "0.0"), Term("number", "1.0")
_POWERS = {literal(float(each)): each for each in (1, 2, 3)}


class Operators:
    def __init__(self, script: Script, columns: Mapping[str, Input], values: Mapping[str, Term]) -> None:
        self._script, self._columns, self._values = script, columns, values

    def term(self, formula: Formula) -> Term:
        match formula:
            case Constant(value):
                return self._script.constant(value)
            case Missing(kind):
                return Term.missing(kind)
            case Reference(name):
                return self._values[name]
            case Operation():
                kind, value, known = term = self._operation(formula, [self.term(each) for each in formula.operands])
                return Term(kind, self._script.define(term.sort, value), known)
            case _:
                assert_never(formula)

    def holds(self, condition: Condition, slack: Term | None) -> str:
        script, term = self._script, self._values[condition.column]
        condition = without_order(condition, self._columns[condition.column].values)
        if isinstance(condition, Presence):
            return negated(term.known) if condition.missing else term.known

        def side(sign: str, end: Value) -> str:
            mark = script.constant(end)
            moved = self.arithmetic("+" if sign in (">", "<=") else "-", mark, slack) if slack else mark
            return call(sign, term.value, moved.value)

        if isinstance(condition, Interval):
            ends = (">", condition.low), ("<", condition.high)
            test = script.all(*(side(f"{sign}=" if end.inclusive else sign, end.value) for sign, end in ends if end))
        else:
            near = (script.all(side(">=", each), side("<=", each)) for each in condition.values)
            test = script.any(*near) if slack else script.among(term, condition.values)
            test = negated(test) if condition.negated else test
        return script.any(negated(term.known), test) if condition.or_missing else script.all(term.known, test)

    def arithmetic(self, sign: str, left: Term, right: Term, *, is_exact: bool = False) -> Term:
        script, (a, b) = self._script, (left.value, right.value)
        known = script.all(left.known, right.known, call("distinct", b, "0.0") if sign == "/" else TRUE)
        if b == ("0.0" if sign in "+-" else "1.0"):
            return Term("number", a, known)
        exact = script.define("Real", call(sign, *(sorted((a, b)) if sign in "+*" else (a, b))))
        if script.on_paper or is_exact:
            return Term("number", exact, known)
        operands = [Term("number", exact)]
        value, overflows = script.opaque("rounded", "Real", operands), script.opaque("overflows", "Bool", operands)
        size = script.define("Real", call("abs", exact))
        script.state(overflows, f"(=> {overflows} (> {size} {_HUGE}))")
        script.state(value, f"(<= (abs (- {value} {exact})) (+ (* {_ERROR} {size}) {_TINY}))")
        # Rounding never takes a result past a double.
        for double in ("0.0", a, b) if sign in "+-" else ("0.0", "1.0"):
            script.state(value, *(f"(=> ({way} {exact} {double}) ({way} {value} {double}))" for way in ("<=", ">=")))
        return Term("number", value, script.all(known, negated(overflows)))

    def extreme(self, name: str, one: Term, other: Term) -> Term:
        test = call("<" if name == "min" else ">", one.value, other.value)
        return Term("number", self._script.either("Real", test, one.value, other.value), self._known(one, other))

    def _known(self, *terms: Term) -> str:
        return self._script.all(*(each.known for each in terms))

    def _operation(self, formula: Operation, terms: Sequence[Term]) -> Term:
        script, first, known = self._script, terms[0], self._known(*terms)
        a, b = first.value, terms[-1].value
        match name := formula.operator:
            case "+" | "-" | "*" | "/":
                return self.arithmetic(name, *terms)
            case "min" | "max":
                return reduce(lambda one, other: self.extreme(name, one, other), terms)
            case "=" | "!=" | "<" | "<=" | ">" | ">=":
                order = order_of(formula, self._columns)
                sides = (self._place(each, order) if order else _seconds(each) for each in terms)
                return Term("boolean", call("distinct" if name == "!=" else name, *sides), known)
            case "contains":
                return Term("boolean", call("str.contains", a, b), known)
            case "starts with" | "ends with":
                return Term("boolean", call("str.prefixof" if name == "starts with" else "str.suffixof", b, a), known)
            case "in":
                return Term("boolean", script.any(*(call("=", a, each.value) for each in terms[1:])), known)
            case "and" | "or":
                settling = (
                    script.all(each.known, each.value if name == "or" else negated(each.value)) for each in terms
                )
                settled = script.any(*settling)
                return Term("boolean", settled if name == "or" else negated(settled), script.any(settled, known))
            case "not":
                return Term("boolean", negated(a), known)
            case "is missing":
                return Term("boolean", negated(known))
            case "if":
                return script.first([(script.all(first.known, a), terms[1])], terms[2])
            case "??":
                return script.first([(first.known, first)], terms[1])
            case "&":
                return Term("text", call("str.++", a, b), known)
            case "lower" | "upper":
                return Term("text", self._recased(name, first), known)
            case "length":
                return Term("number", f"(to_real (str.len {a}))", known)
            case "negate" | "abs":
                return Term("number", call("-" if name == "negate" else name, a), known)
            case "floor":
                return Term("number", _floor(a), known)
            case "ceil":
                return Term("number", call("-", _floor(call("-", a))), known)
            case "round":
                return self._round(first, scale_of(formula.operands[1]), terms[2] if len(terms) > 2 else _ZERO)
            case "slack":
                share, most = script.constant(SLACK_SHARE), script.constant(MOST_SLACK)
                slack = self.extreme("min", self.arithmetic("*", first, share), most)
                return Term("number", script.either("Real", known, slack.value, most.value))
            case "^" | "log" | "exp":
                return self._transcendental(name, terms)
            case "timestamp":
                return Term("timestamp", _seconds(first), known)
            case "day":
                return Term("date", _day(first), known)
            case "days":
                seconds = f"(to_real (- {_seconds(first)} {_seconds(terms[1])}))"
                if offsets := terms[2:]:
                    seconds = f"(- {seconds} (ite {self._known(*offsets)} (- {offsets[0].value} {b}) 0.0))"
                days = self.arithmetic("/", Term("number", seconds), script.constant(float(DAY_SECONDS)))
                return Term("number", days.value, self._known(*terms[:2]))
            case "hour":
                return Term("number", f"(to_real (div (mod {a} {DAY_SECONDS}) 3600))", known)
            case "weekday":
                # 1970-01-01 was a Thursday.
                return Term("number", f"(to_real (+ (mod (+ {_day(first)} 3) 7) 1))", known)
            case "year" | "month":
                return Term("number", call("to_real", self._calendar(first)[name == "month"]), known)
            case "years":
                start, end = ("(+ (* 10000 {}) (* 100 {}) {})".format(*self._calendar(each)) for each in terms)
                gap = script.define("Int", call("-", end, start))
                return Term("number", f"(to_real (ite (< {gap} 0) (- (div (- {gap}) 10000)) (div {gap} 10000)))", known)
            case _:
                assert_never(name)

    def _place(self, term: Term, order: Sequence[Value]) -> str:
        places = ((self._script.among(term, [each]), Term("number", f"{at}.0")) for at, each in enumerate(order))
        return self._script.first(places, _ZERO).value

    def _round(self, number: Term, scale: float, slack: Term) -> Term:
        script, factor = self._script, self._script.constant(scale)
        scaled = self.arithmetic("*", Term("number", call("abs", number.value)), factor)
        raised = self.arithmetic("+", self.arithmetic("+", scaled, script.constant(0.5)), slack)
        size = self.arithmetic("/", Term("number", _floor(raised.value)), factor).value
        rounded = script.either("Real", call("<", number.value, "0.0"), call("-", size), size)
        has_fraction = (
            TRUE if script.on_paper else script.all(scaled.known, call("<", scaled.value, literal(WHOLE_FROM)))
        )
        return Term("number", script.either("Real", has_fraction, rounded, number.value), number.known)

    def _transcendental(self, name: str, terms: Sequence[Term]) -> Term:
        script, base = self._script, terms[0].value
        if script.on_paper and name == "^" and (times := _POWERS.get(terms[1].value)):
            return Term("number", call("*", "1.0", *[base] * times), self._known(*terms))
        value = script.opaque(name, "Real", terms)
        if name == "log":
            script.state(value, f"(=> (> {base} 0.0) (= (> {base} 1.0) (> {value} 0.0)))")
            return Term("number", value, script.all(terms[0].known, call(">", base, "0.0")))
        script.state(value, f"(=> {TRUE if name == 'exp' else call('>=', base, '0.0')} (>= {value} 0.0))")
        exists = script.opaque(f"has {name}", "Bool", terms)
        script.wishes[exists] = exists
        return Term("number", value, script.all(self._known(*terms), exists))

    def _recased(self, name: str, text: Term) -> str:
        value = self._script.opaque(name, "String", [text])
        letters = '(re.range "A" "Z")' if name == "lower" else '(re.range "a" "z")'
        stays = f"(str.in_re {text.value} (re.* (re.diff re.allchar {letters})))"
        self._script.state(value, f"(= (str.len {value}) (str.len {text.value}))")
        self._script.wishes[value] = f"(and {stays} (= {value} {text.value}))"
        return value

    def _calendar(self, moment: Term) -> list[str]:
        """Its year, month and day: those from which the count of days follows."""
        script, days = self._script, Term("date", self._script.define("Int", _day(moment)))
        year, month, day = parts = [script.opaque(part, "Int", [days]) for part in ("year", "month", "day")]
        is_leap = f"(and (= (mod {year} 4) 0) (or (distinct (mod {year} 100) 0) (= (mod {year} 400) 0)))"
        is_short = script.any(*(f"(= {month} {each})" for each in (4, 6, 9, 11)))
        length = f"(ite (= {month} 2) (ite {is_leap} 29 28) (ite {is_short} 30 31))"
        # In a year that starts in March, the leap day comes last.
        since = script.define("Int", f"(ite (< {month} 3) (- {year} 1) {year})")
        before = f"(div (+ (* 153 (ite (< {month} 3) (+ {month} 9) (- {month} 3))) 2) 5)"
        count = f"(+ (* 365 {since}) (div {since} 4) (- (div {since} 100)) (div {since} 400) {before} {day} (- 719469))"
        for part in parts:
            script.state(part, f"(and (<= 1 {month} 12) (<= 1 {day} {length}) (= {days.value} {count}))")
        return parts


def _floor(number: str) -> str:
    return f"(to_real (to_int {number}))"


def _seconds(term: Term) -> str:
    return f"(* {DAY_SECONDS} {term.value})" if term.type == "date" else term.value


def _day(term: Term) -> str:
    return term.value if term.type == "date" else f"(div {term.value} {DAY_SECONDS})"
