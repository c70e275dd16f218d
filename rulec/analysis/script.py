"""Terms for Z3, as SMT-LIB text. Equal terms get one name, so what two files compute alike needs no proof."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from fractions import Fraction
from typing import NamedTuple

from rulec.analysis.space import Undecided
from rulec.ir.schema import ColumnType, Value, as_number, literal_type, type_of

TRUE, FALSE = "true", "false"
SORTS = {"number": "Real", "text": "String", "boolean": "Bool", "date": "Int", "timestamp": "Int"}
_BLANKS = {"Real": "0.0", "String": '""', "Bool": FALSE, "Int": "0"}
_MOST_TERMS = 60_000
_LAST_CHARACTER = 0x2FFFF
_NAME = re.compile(r"\$\d+")


class Term(NamedTuple):
    """A value on some row. Where `known` is false it is missing, and `value` means nothing."""

    type: ColumnType
    value: str
    known: str = TRUE

    @classmethod
    def missing(cls, kind: ColumnType) -> "Term":
        return cls(literal_type(kind), _BLANKS[SORTS[literal_type(kind)]], FALSE)

    @property
    def sort(self) -> str:
        return SORTS[self.type]


def call(function: str, *operands: str) -> str:
    return f"({function} {' '.join(operands)})" if operands else function


def negated(test: str) -> str:
    return {TRUE: FALSE, FALSE: TRUE}.get(test) or call("not", test)


def ratio(number: Fraction) -> str:
    size = f"(/ {abs(number.numerator)}.0 {number.denominator}.0)" if number % 1 else f"{abs(number)}.0"
    return call("-", size) if number < 0 else size


def literal(value: Value, *, on_paper: bool = True) -> str:
    """`on_paper`, 0.1 is a tenth, and otherwise the double that is nearest to that."""
    if isinstance(value, bool):
        return TRUE if value else FALSE
    if isinstance(value, str):
        if max(map(ord, value), default=0) > _LAST_CHARACTER:
            raise Undecided
        return '"' + re.sub("[^A-Za-z0-9]", lambda each: f"\\u{{{ord(each[0]):x}}}", value) + '"'
    if isinstance(value, date):
        return ratio(Fraction(as_number(value))).replace(".0", "")
    return ratio(Fraction(repr(value) if on_paper else value))


class Script:
    """`on_paper`, numbers are exact and rows are easy to find. Otherwise it allows for all that doubles may do."""

    def __init__(self, *, on_paper: bool) -> None:
        self.on_paper = on_paper
        self._names: dict[object, str] = {}
        self._lines: dict[str, str] = {}
        self._facts: dict[str, dict[str, None]] = {}
        # By the term that each is about: what makes a row likelier to be real, and is given up where it must be.
        self.wishes: dict[str, str] = {}

    def constant(self, value: Value) -> Term:
        return Term(type_of(value), literal(value, on_paper=self.on_paper))

    def unknown(self, key: object, sort: str, operands: Iterable[str] = ()) -> str:
        """A variable or, with the sorts of `operands`, a function of which nothing is known but its facts."""
        return self._named(("unknown", key), "declare-fun", f"({' '.join(operands)}) {sort}")

    def opaque(self, key: object, sort: str, operands: Sequence[Term]) -> str:
        function = self.unknown((key, *(each.type for each in operands)), sort, (each.sort for each in operands))
        return self.define(sort, call(function, *(each.value for each in operands)))

    def define(self, sort: str, text: str) -> str:
        return self._named(text, "define-fun", f"() {sort} {text}") if text.startswith("(") else text

    def _named(self, key: object, command: str, rest: str) -> str:
        if key not in self._names:
            if len(self._names) > _MOST_TERMS:
                raise Undecided
            name = self._names[key] = f"${len(self._names)}"
            self._lines[name] = f"({command} {name} {rest})"
        return self._names[key]

    def state(self, name: str, *facts: str) -> None:
        """They hold on every row, and are given to Z3 wherever the name is."""
        self._facts.setdefault(name, {}).update(dict.fromkeys(facts))

    def all(self, *tests: str) -> str:
        return self._joined("and", tests, TRUE, FALSE)

    def any(self, *tests: str) -> str:
        return self._joined("or", tests, FALSE, TRUE)

    def _joined(self, word: str, tests: Iterable[str], neutral: str, settling: str) -> str:
        own = [each for each in dict.fromkeys(tests) if each != neutral]
        if settling in own or not own:
            return settling if own else neutral
        return self.define("Bool", call(word, *own) if len(own) > 1 else own[0])

    def either(self, sort: str, test: str, first: str, second: str) -> str:
        if test in (TRUE, FALSE) or first == second:
            return first if test == TRUE else second
        return self.define(sort, call("ite", test, first, second))

    def first(self, choices: Iterable[tuple[str, Term]], default: Term) -> Term:
        """The term of the first choice whose test holds."""
        for test, term in reversed(list(choices)):
            picks_term = TRUE if default.known == FALSE else FALSE if term.known == FALSE else test
            value = self.either(term.sort, picks_term, term.value, default.value)
            default = Term(term.type, value, self.either("Bool", test, term.known, default.known))
        return default

    def or_blank(self, term: Term) -> Term:
        """With one value wherever it is missing."""
        return Term(term.type, self.either(term.sort, term.known, term.value, _BLANKS[term.sort]))

    def among(self, term: Term, values: Iterable[Value]) -> str:
        return self.any(*(call("=", term.value, self.constant(each).value) for each in values))

    def differ(self, one: Term, other: Term) -> str:
        if one == other:
            return FALSE
        if one.type != other.type:
            return self.any(one.known, other.known)
        unequal = FALSE if one.value == other.value else call("distinct", one.value, other.value)
        return self.any(call("xor", one.known, other.known), self.all(one.known, unequal))

    def behind(self, *texts: str) -> list[str]:
        """The names on which they depend, in the order of their definitions."""
        found, pending = set[str](), list(texts)
        while pending:
            fresh = set(_NAME.findall(pending.pop())) - found
            found |= fresh
            pending += (text for name in fresh for text in (self._lines[name], *self._facts.get(name, ())))
        return [name for name in self._lines if name in found]

    def text(self, names: Sequence[str]) -> str:
        facts = (call("assert", fact) for name in names for fact in self._facts.get(name, ()))
        return "\n".join((*(self._lines[name] for name in names), *facts))
