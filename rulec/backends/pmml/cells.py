"""How a document reads its inputs.

The engine parses numbers and booleans. The rest come as text, and derived fields read them as rulec does.
"""

import sys
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element

from rulec.backends.pmml.fields import Fields
from rulec.backends.pmml.markup import DATA_TYPES, apply, field, joined, literal, looked_up, nothing, recased, typed
from rulec.backends.xml_text import element
from rulec.data.cells import STRICT_READERS, marker_values
from rulec.data.spellings import WHITE_SPACE, Vocabulary, key_of
from rulec.ir.schema import DAY_SECONDS, USUAL_MARKERS, ColumnType, Input, missing_markers

ENGINE_TYPES: tuple[ColumnType, ...] = ("number", "boolean")

_USUAL = sorted({case(each) for each in USUAL_MARKERS for case in (str.lower, str.upper, str.title)} | {"NaN"})
_SPACE = "[" + "".join(rf"\x{{{ord(each):x}}}" for each in WHITE_SPACE) + "]"
_DAY = r"\A(?!0000)\d{4}-\d\d-\d\d"
_CLOCK = r"[T ](?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?"
_PATTERNS = {
    "date": rf"{_DAY}(?:[T ](?:[01]?\d|2[0-3]):[0-5]\d[0-9:.+ ZUTCAPM-]*)?\z",
    "timestamp": rf"{_DAY}(?:{_CLOCK} ?(?:Z|UTC|[+-][01]\d(?::?[0-5]\d)?)?)?\z",
}
_PARTS = {"hour": ".{11}(..)", "minute": ".{14}(..)", "second": ".{16}:(..)"}


def data_field(column: Input, missing: Sequence[str]) -> Element:
    if column.type not in ENGINE_TYPES:
        return typed("DataField", column.name, "string")
    markers, read = missing_markers((*missing, *column.missing, *_USUAL)), STRICT_READERS[column.type]
    values = marker_values(column.type, markers)
    absent = dict.fromkeys((*map(literal, values), *(each for each in markers if read(each) is None), " "))
    valid = [element("Value", value=literal(each)) for each in column.values if column.is_closed and each not in values]
    if column.type == "number" and not valid:
        most = literal(sys.float_info.max)
        valid = [element("Interval", closure="closedClosed", leftMargin=f"-{most}", rightMargin=most)]
    listed = (element("Value", value=each, property="missing") for each in absent)
    return typed("DataField", column.name, DATA_TYPES[column.type], *valid, *listed)


class Cells:
    def __init__(self, fields: Fields, inputs: Iterable[Input], missing: Sequence[str]) -> None:
        self._fields, self._missing = fields, missing
        # By date or timestamp, the field that has its text if that is well formed.
        self._written: dict[str, str] = {}
        checks: list[Element] = []
        for column in inputs:
            if column.type in ENGINE_TYPES:
                fields.holding[column.name], cell = column.name, field(column.name)
                # JPMML finds a cell invalid only when something reads it.
                checks.append(apply("or", apply("isMissing", cell), apply("isNotMissing", cell)))
            else:
                checks += self._text(column) if column.is_text else self._moment(column)
        # The field that says whether every cell was understood, if there are any.
        self.readable = fields.define("row is readable", "boolean", joined("and", checks)) if checks else None

    def offset(self, name: str) -> Element:
        """The seconds by which a timestamp's clock is ahead of UTC, or missing."""
        text, zone = field(self._written[name]), r"\A.{16}.*([+-])(\d\d):?(\d\d)?\z"
        # The sign, a zero and the digits, so that absent minutes are 0.
        hours, minutes = (
            self._number(f"{name} offset {unit}", self._if_matching(text, zone, apply("replace", text, zone, part)))
            for unit, part in (("hours", "$10$2"), ("minutes", "$10$3"))
        )
        seconds = apply("+", apply("*", hours, 3600.0), apply("*", minutes, 60.0))
        return apply("if", apply("isNotMissing", text), apply("if", apply("matches", text, r"[ZC]\z"), 0.0, seconds))

    def _digits(self, name: str, part: str) -> Element:
        """One of the numbers in a timestamp, or 0 where its text leaves it out."""
        text, pattern = field(self._written[name]), rf"\A{_PARTS[part]}.*"
        found = apply("if", apply("matches", text, pattern), apply("replace", text, pattern, "$1"), "0")
        return self._number(f"{name} {part}", apply("if", apply("isNotMissing", text), found))

    def _number(self, name: str, text: Element) -> Element:
        return field(self._fields.define(name, "double", text))

    def _if_matching(self, text: Element, pattern: str, value: Element) -> Element:
        return apply("if", apply("isNotMissing", text), apply("if", apply("matches", text, pattern), value))

    def _trimmed(self, column: Input) -> Element:
        """A missing cell is blank."""
        body = apply("if", apply("isMissing", field("cell")), "", _stripped(field("cell"), " "))
        trim = self._fields.function("trim", {"cell": "string"}, "string", body)
        return field(self._fields.define(f"{column.name} trimmed", "string", apply(trim, field(column.name))))

    def _key(self, text: Element) -> Element:
        body = recased(_stripped(field("text"), _SPACE))
        return apply(self._fields.function("key", {"text": "string"}, "string", body), text)

    def _text(self, column: Input) -> list[Element]:
        fields, known, text = self._fields, Vocabulary.of(column, self._missing), self._trimmed(column)
        key = fields.define(f"{column.name} key", "string", self._key(text))
        meant = known.respelled
        # Those that their key does not lead to.
        values = sorted(each for each in known.values if meant.get(key_of(each)) != each)
        markers = sorted(each for each in known.markers if meant.get(key_of(each)) != "")
        is_value, is_marker = _among(text, values), _among(text, markers)
        is_blank = _among(field(key), [each for each in meant if meant[each] == ""])
        table = {each: value for each, value in meant.items() if value}
        cases = [(test, text) for test in is_value] + [(test, nothing("string")) for test in (*is_marker, *is_blank)]
        cases += [(test, looked_up(key, table, "string")) for test in _among(field(key), table)]
        value = fields.first_of(column.name, "string", cases, nothing("string") if known.is_closed else text)
        fields.holding[column.name] = fields.define(f"{column.name} as read", "string", value)
        if known.is_closed:
            return [joined("or", [apply("isNotMissing", fields[column.name]), *is_marker, *is_blank])]
        unclear = _among(field(key), [each for each in meant if meant[each] is None])
        return [joined("or", [apply("not", test), *is_value, *is_marker]) for test in unclear]

    def _moment(self, column: Input) -> list[Element]:
        fields, name, cell = self._fields, column.name, self._trimmed(column)
        markers = missing_markers((*self._missing, *column.missing))
        usual = apply("matches", cell, rf"(?i)\A(?:{'|'.join(USUAL_MARKERS)})\z")
        absent = field(fields.define(f"{name} is absent", "boolean", apply("or", apply("isIn", cell, *markers), usual)))
        is_formed = apply("and", apply("not", absent), apply("matches", cell, _PATTERNS[column.type]))
        text = field(formed := fields.define(f"{name} in ISO form", "string", apply("if", is_formed, cell)))
        self._written[name] = formed

        def if_formed(value: Element) -> Element:
            return apply("if", apply("isNotMissing", text), value)

        # The engine refuses a day that the calendar lacks.
        day = field(fields.define(f"{name} date", "date", if_formed(apply("replace", text, r"\A(.{10}).*", "$1"))))
        count = apply("dateDaysSinceYear", day, element("Constant", text="1970", dataType="integer"))
        number = self._number(f"{name} in days since 1970", if_formed(count))
        if column.type == "timestamp":
            seconds = apply("*", number, float(DAY_SECONDS))
            for part, scale in (("hour", 3600.0), ("minute", 60.0), ("second", 1.0)):
                seconds = apply("+", seconds, apply("*", self._digits(name, part), scale))
            number = self._number(f"{name} in seconds since 1970", if_formed(seconds))
        fields.holding[name], hidden = number.attrib["field"], marker_values(column.type, markers)
        if hidden:
            shown = if_formed(apply("if", apply("isNotIn", number, *hidden), number))
            fields.holding[name] = fields.define(f"{name} as read", "double", shown)
        is_valid = apply("isIn", number, *column.values, *hidden) if column.is_closed else True
        return [apply("if", apply("isMissing", number), absent, is_valid)]


def _stripped(text: Element, space: str) -> Element:
    return apply("replace", text, rf"(?s)\A{space}*(.*?){space}*\z", "$1")


def _among(text: Element, values: Iterable[str]) -> list[Element]:
    """No test where there are no values."""
    return [apply("isIn", text, *listed)] if (listed := list(values)) else []
