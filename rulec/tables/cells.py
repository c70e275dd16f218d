"""From a cell in DMN's notation, or as people type it, to a test or a result in the rule language."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from rulec.dsl.formatting import format_label, format_name
from rulec.errors import RulecError, quoted
from rulec.ir.schema import ALWAYS_MISSING
from rulec.limits import MAX_NESTING
from rulec.tables.expressions import as_operand, expression_names

_ANY = frozenset({"", "-", "*", "any", "otherwise", "else"})
_MISSING = frozenset({"null", "missing", "is missing", "is null"})
SPECIAL_WORDS = _ANY | _MISSING

_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+"|`(?:[^`]|``)*+`', re.DOTALL)
# What word processors and keyboards put in the place of plain signs.
_SIGNS = {
    **dict.fromkeys("\N{EN DASH}\N{EM DASH}\N{MINUS SIGN}", "-"),
    **dict.fromkeys("\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\n\r\t", " "),
    **{"≤": "<=", "≥": ">=", "≠": "!=", "…": "..", "<>": "!=", "=<": "<=", "=>": ">=", "==": "="},
}
_SIGN = re.compile(f"{_QUOTED.pattern}|{'|'.join(_SIGNS)}", re.DOTALL)
_NUMBER = re.compile(
    r"([-+]?)[$€£]?((?:0|[1-9]\d*)(?:\.\d+|\.(?=%))?(?:e[-+]?\d{1,3})?|\.\d+) ?([%$€£]?)", re.IGNORECASE | re.ASCII
)
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?))?", re.ASCII)
_FEEL_MOMENT = re.compile(r'(date|date and time) ?\( ?"(.*)" ?\)|@"(.*)"')
# How a spreadsheet shows a number of which it has kept only 15 digits.
_SHORTENED = re.compile(r"\d(\.\d+)?e\+(1[5-9]|[2-9]\d)", re.IGNORECASE)
_PUNCTUATED = re.compile(r"(?<![\d,])(?<!\d\.)\d+(?:,\d+)+|(?<![\d,])[1-9]\d{0,2}(?:\.\d{3})+(?![\d,])")
# Between two comparisons that must both hold.
_AND = " and (?=[<>!])| (?=[<>])"
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([,.]\d{3})+")
# Text that was more likely meant as a test or a date.
_DOUBTFUL = re.compile(
    r"[-$€£]?\d[\d.,]*[%k]? ?(\+|(-|to|/|\.\d+\.) ?[$€£]?\d.*|(or|and) .*)|.* or .*|not .*|.*[<>=\"].*|[(\[].*\d.*"
    r"|(over|under|above|below|between|from|up to|at least|at most|(less|more|greater) than|before|after) \W?\d.*",
    re.IGNORECASE,
)
# A call, a path, a list, a context, a comparison, arithmetic, FEEL's `?` or one of its sentences.
_LIKE_AN_EXPRESSION = re.compile(
    r"\w\(|\( *\)|(?<![\w.@])[^\W\d]\w*\.[^\W\d]\w+|^[\[{]|\w\[|[<>=\"`]|(?<!\w)\?|^-[^\W\d]"
    r"|[\w)%] ?(\*\*?|[+^]) ?[-\w(.]| / | \?\? |[^\W\d]{2}/[\d.]+$| - [\d.]+%?$|^[\d.]+%? - [^\W\d]"
    r"|^if .* then |^(for|some|every) \w+ in | instance of | between \S+ and |\w in \("
)


class Value(NamedTuple):
    text: str
    # The type of a literal, or else `list` or `expression`.
    kind: str
    # Whether it is text with no quotes, which may have been meant as something else.
    is_bare: bool = False
    # Whether it is compared by size.
    is_bound: bool = False
    # The sign that a number was typed with.
    currency: str = ""


def _tidied(text: str) -> str:
    text = text.strip() if '"' in text or "`" in text else re.sub("[“”„]", '"', text.strip())
    return _SIGN.sub(lambda found: _SIGNS.get(found[0], found[0]), text)


def _masked(text: str) -> str:
    """With nothing left between quotes that a pattern could match."""
    return _QUOTED.sub(lambda found: "_" * len(found[0]), text)


def _split(text: str, separator: str) -> list[str]:
    """At separators outside quotes and brackets. DMN may turn a range's brackets outwards: ]1..5[."""
    masked = re.sub(r"\[(?= *(?:[,)]|$))", ")", re.sub(r"(^|[,(] *)\]", r"\1(", _masked(text)))
    cuts, depth = [(0, 0)], 0
    for found in re.finditer(rf"[][()]|{separator}", masked, re.IGNORECASE):
        depth += (found[0] in "([") - (found[0] in ")]")
        if depth > MAX_NESTING:
            raise RulecError(f"Brackets may be nested at most {MAX_NESTING} deep.")
        if not depth and found[0] not in ")]":
            cuts.append(found.span())
    if depth:
        raise RulecError('The brackets do not pair up. Expected the likes of [25..40) or not("a", "b").')
    return [text[start:end].strip() for (_, start), (end, _) in pairwise([*cuts, (len(text), 0)])]


def require_all_digits(text: str) -> None:
    """Of a value that may be an ID."""
    if _SHORTENED.fullmatch(text):
        raise RulecError(
            f"{text} may have lost digits, since a spreadsheet keeps only 15. Format the cell as text, and retype it."
        )


def _require_clear_negation(items: Sequence[str]) -> None:
    """A comma means `or`, so `!= a, b` would hold for b, and `not(a), not(b)` for anything."""
    tests = [item.lower() for item in items if item.lower() not in _MISSING]
    negations = sum(bool(re.match(r"not ?(in ?)?\(", test)) for test in tests)
    if negations > 1 or (len(tests) > 1 and any(test.startswith("!=") for test in tests)):
        raise RulecError(
            'A comma means `or`, so this would leave out too little. For none of them, write not("a", "b").'
        )


@dataclass
class CellReader:
    """Reads the cells of one column."""

    # What a word may stand for. Any other is text.
    names: Collection[str]
    lists: Collection[str]
    # The table's other columns, which are names only in arithmetic and after a sign.
    headings: Mapping[str, str]
    decimal_comma: bool
    # The column's type and values, if they are known.
    kind: str | None = None
    values: Collection[object] = ()
    # Whether the file reads 12% in the data as 12.
    percent_as_points: bool = False
    # Whether the table has a hit policy, and whether it also quotes its text, so that a bare word is a name.
    is_dmn: bool = False
    quotes_text: bool = False
    # The values that the tests read so far compare with.
    seen: list[Value] = field(default_factory=list)

    def test(self, subject: str, cell: str) -> str | None:
        """None where any value will do."""
        text = _tidied(cell)
        return None if text.lower() in _ANY else self._alternatives(subject, self._plain_numbers(text, alone=False))

    def result(self, cell: str) -> Value:
        text = _tidied(cell)
        if text.lower() in _MISSING or text == "-":
            return Value("missing", "missing")
        value = self._value(self._plain_numbers(text, alone=True))
        if value.is_bare:
            self._require_text(text)
            return value._replace(text=format_label(cell.strip()))
        return value._replace(text=_fraction(value.text[:-1])) if self._is_in_doubt(value) else value

    def _is_in_doubt(self, value: Value) -> bool:
        return self.percent_as_points and value.kind == "number" and value.text.endswith("%")

    def _require_text(self, text: str) -> None:
        """Of what has no quotes, and is no value or expression that we know."""
        if text in self.values:
            return
        is_difference = any(each in self.names or each.casefold() in self.headings for each in text.split(" - "))
        if _LIKE_AN_EXPRESSION.search(text) or (" - " in text and is_difference):
            raise RulecError(
                f"{quoted(text)} is neither a value nor an expression of known names and functions. "
                "If it is text, put it in double quotes."
            )
        if self.quotes_text and not text.isdigit():
            raise RulecError(
                f"Unknown name {quoted(text)}. If it is text, put it in double quotes, as this table's other text is."
            )

    def _plain_numbers(self, text: str, *, alone: bool) -> str:
        """Without thousands separators or decimal commas. `alone` says that the cell cannot be a list."""
        if self.kind in ("text", "ordered") or re.search(r"[^\W\d]|[\"`]", re.sub(r"(?i)\b(not|null|and)\b", "", text)):
            return text

        def plain(found: re.Match[str]) -> str:
            digits, before, after = found[0], text[: found.start()].rstrip(" -$€£"), text[found.end() :].lstrip("% ")
            is_one = alone or before.endswith(("<", ">", "=", "..")) or after.startswith("..")
            if "," not in digits and not self.decimal_comma:
                return digits
            if _THOUSANDS.fullmatch(digits):
                if not self.decimal_comma and (is_one or ",0" in digits):
                    return digits.replace(",", "")
            elif digits.count(",") == 1 and self.decimal_comma:
                if is_one:
                    return digits.replace(",", ".")
            elif not is_one:
                return digits
            raise RulecError(
                f"{digits} can be read in more than one way. Write a number with no thousands separator, as in 1500 "
                "or 1.5, and put a space after each comma of a list."
            )

        return _PUNCTUATED.sub(plain, text)

    def _alternatives(self, subject: str, text: str, *, negated: bool = False) -> str:
        tests, literals, others, items = [], [], [], _split(text, ",")
        _require_clear_negation(items)
        for item in items:
            is_equality = item.startswith("=") and len(_split(item, _AND)) == 1
            if not is_equality and (test := self._test(subject, item)):
                tests.append(test)
            elif (value := self._tested(item.removeprefix("="), is_operand=is_equality)).kind in ("list", "expression"):
                others.append(value)
            else:
                literals.append(value.text)
        if literals:
            is_one = len(literals) == 1
            others.insert(0, Value(literals[0], "literal") if is_one else Value(f"({', '.join(literals)})", "list"))
        if not tests and len(others) == 1 and (self.is_dmn or others[0].kind != "expression"):
            return self._equality(subject, others[0], negated=negated)
        if negated and self.is_dmn:
            opposites = [self._equality(subject, each, negated=True) for each in others]
            opposites += (_opposite(subject, each) for each in tests)
            return f"({' and '.join(opposites)})" if len(opposites) > 1 else opposites[0]
        tests[:0] = (self._equality(subject, each, negated=False) for each in others)
        if len(tests) > 1:
            return f"{'not ' if negated else ''}({' or '.join(tests)})"
        return _opposite(subject, tests[0]) if negated else tests[0]

    def _equality(self, subject: str, value: Value, *, negated: bool) -> str:
        """In DMN null equals itself and differs from every value. Only a comparison by size is unknown on it."""
        test = f"{subject} {(('in', 'not in') if value.kind == 'list' else ('=', '!='))[negated]} {value.text}"
        if not self.is_dmn:
            return test
        if value.kind != "expression":
            return f"({test} or {subject} is missing)" if negated else test
        cases = [("is", "is not"), ("is not", "is")] if negated else [("is", "is")]
        missing = (f"{subject} {own} missing and {value.text} {other} missing" for own, other in cases)
        return f"({' or '.join([test, *missing])})"

    def _test(self, subject: str, item: str) -> str | None:
        """None for a lone value."""
        masked = _masked(item).lower()
        if masked in _MISSING:
            return f"{subject} is missing"
        if re.fullmatch("(is )?not (missing|null)", masked):
            return f"{subject} is not missing"
        if found := re.fullmatch(r"not ?(?:in ?)?\((.*)\)", masked):
            return self._alternatives(subject, item[slice(*found.span(1))], negated=True)
        if found := re.fullmatch(r"in ?\((.*)\)", masked):
            return self._alternatives(subject, item[slice(*found.span(1))])
        if found := re.fullmatch(r"(contains|starts with|ends with)(?: ?\(\?,(.+)\)| (.+))", masked):
            sought = item[slice(*found.span(found.lastindex or 0))].strip()
            if (value := self._value(sought, "text")).is_bare:
                self._require_text(sought)
            self.seen.append(Value(value.text, "text"))
            return f"{subject} {found[1]} {value.text}"
        if found := re.fullmatch(r"([][(]?)(.+?)\.\.(.+?)([][)]?)", masked):
            if not (found[1] and found[4]):
                raise RulecError("A range needs both brackets, to say which ends it holds: [25..40) has 25 but not 40.")
            if "..." in masked:
                raise RulecError("A range has two dots, as in [0..5]. With three, its end could be 5 or .5.")
            low, high = (self._bound(item[slice(*found.span(at))]) for at in (2, 3))
            return f"{low} {'<=' if found[1] == '[' else '<'} {subject} {'<=' if found[4] == ']' else '<'} {high}"
        if found := re.match("[<>!]=|[<>=]", masked):
            first, *others = _split(item, _AND)
            if others:
                return f"({' and '.join(self._alternatives(subject, each) for each in (first, *others))})"
            rest = item[found.end() :]
            if found[0][0] in "<>":
                return f"{subject} {found[0]} {self._bound(rest)}"
            return self._equality(subject, self._tested(rest, is_operand=True), negated=True)
        return None

    def _bound(self, text: str) -> str:
        value = self._value(text, is_operand=True)
        if self.kind == "text" and value.kind != "expression":
            raise RulecError("This compares by size, but the column holds text, which has no order.")
        if value.is_bare and self.kind != "ordered":
            raise RulecError(f"Expected a number, or a date such as 2024-12-31, but found {quoted(text.strip())}.")
        return self._noted(value._replace(is_bound=True)).text

    def _tested(self, text: str, *, is_operand: bool = False) -> Value:
        text = text.strip()
        value = self._value(text, is_operand=is_operand)
        if self.is_dmn and value.text in map(format_label, ALWAYS_MISSING) and not value.is_bare:
            raise RulecError(f"{value.text} in the data is read as missing. Test for it with null.")
        if value.is_bare and text not in self.values:
            if _DOUBTFUL.fullmatch(text):
                raise RulecError(
                    f'{quoted(text)} is not clear. Write a test as < 25, [25..40), "a", "b" or not("a"), and a date as '
                    "2024-12-31. If this is the very text in the data, put it in double quotes."
                )
            require_all_digits(text)
            self._require_text(text)
        if value.is_bare and self.kind not in (None, "text", "ordered"):
            raise RulecError(
                f"This column tests a {self.kind}, but {quoted(text)} is not one. "
                "If the column holds text, put its values in double quotes."
            )
        return self._noted(value)

    def _noted(self, value: Value) -> Value:
        if self._is_in_doubt(value):
            points = value.text[:-1]
            raise RulecError(
                f"By its definitions, this table reads {value.text} in the data as {points}. Write {points} if the "
                f"data have the sign, or {_fraction(points)} if they hold fractions."
            )
        self.seen.append(value)
        return value

    def _value(self, text: str, kind: str | None = None, *, is_operand: bool = False) -> Value:
        text, kind = text.strip(), kind or self.kind
        if not text:
            raise RulecError("A value is missing here, after a sign or beside a comma.")
        if text[0] == '"' and _QUOTED.fullmatch(text):
            return Value(text, "text")
        if re.fullmatch("'[^']*'|\N{LEFT SINGLE QUOTATION MARK}.*\N{RIGHT SINGLE QUOTATION MARK}", text):
            return Value(format_label(text[1:-1]), "text")
        if kind not in ("text", "ordered") and (literal := _literal(text, kind)):
            return literal
        # Parsing is slow, and a lone word can only be a name.
        is_word = text.isidentifier() and text not in self.names
        names = None if is_word else expression_names(text)
        words, is_name = (
            [each.text for each in names or ()],
            any(each.span.end - each.span.start == len(text) for each in names or ()),
        )
        if is_name and words[0] in self.lists:
            return Value(text, "list")
        known = (each in self.names or (not is_name and each in self.headings.values()) for each in words)
        # With no name and no bracket, 25 - 40 is more likely a band than a subtraction.
        if names is not None and all(known) and (words or "(" in text):
            return Value(as_operand(text), "expression")
        if (is_operand or self.quotes_text) and text.casefold() in self.headings and text not in self.names:
            return Value(format_name(self.headings[text.casefold()]), "expression")
        return Value(format_label(text), "text", is_bare=True)


def _opposite(subject: str, test: str) -> str:
    if test == f"{subject} is missing":
        return f"{subject} is not missing"
    return f"not {test}"


def _fraction(percent: str) -> str:
    return f"{Decimal(percent).scaleb(-2):f}"


def _literal(text: str, kind: str | None) -> Value | None:
    if found := _NUMBER.fullmatch(text):
        digits = found[2]
        if found[3] == "%":
            digits = _fraction(digits) if "e" in digits.lower() else f"{digits}%"
        return Value(found[1].strip("+") + digits, "number", currency="".join(each for each in "$€£" if each in text))
    call = _FEEL_MOMENT.fullmatch(text)
    if found := _MOMENT.fullmatch((call[2] or call[3] or "") if call else text):
        day, time = found.groups()
        if call and call[1]:
            time = None if call[1] == "date" else time or "00:00"
        return Value(f"{day}T{time}", "timestamp") if time else Value(day, "date")
    truths = {"true": "true", "false": "false"} | ({"yes": "true", "no": "false"} if kind == "boolean" else {})
    return Value(truths[text.lower()], "boolean") if text.lower() in truths else None
