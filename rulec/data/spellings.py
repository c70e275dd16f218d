"""Text in another spelling: which cells stand for a value that a model names.

A cell is matched by its key, which needs only ASCII case and so is the same in every SQL engine. The rest of Unicode is
dealt with on the model's side, where each value is given several keys.
"""

import string
import unicodedata
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from rulec.ir.schema import SHEET_ERRORS, USUAL_MARKERS, Input, missing_markers

# All that Unicode calls so, and what has no width but comes along when text is copied, such as marks of direction.
WHITE_SPACE = "\t\n\v\f\r \x85\xa0\u1680" + "".join(map(chr, [*range(0x2000, 0x2010), *range(0x2028, 0x2030)]))
WHITE_SPACE += "\u205f\u2060\u3000\ufeff"
_SMALL = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def key_of(text: str) -> str:
    text = text.strip(WHITE_SPACE)
    return text.lower() if text.isascii() else text.translate(_SMALL)


def keys_for(value: str) -> set[str]:
    """Those of the cells that may stand for it."""
    if value.isascii():
        return {key_of(value)}
    cases = value, value.upper(), value.lower()
    return {key_of(value), *(key_of(unicodedata.normalize(form, each)) for each in cases for form in ("NFC", "NFD"))}


class Vocabulary(NamedTuple):
    """All that a text input makes of its cells."""

    markers: frozenset[str]
    values: frozenset[str]
    # By key: the value that is meant, blank for missing, or None where it could be two or is an error.
    respelled: Mapping[str, str | None]
    is_closed: bool

    @classmethod
    def of(cls, column: Input, missing: Iterable[str]) -> "Vocabulary":
        markers = missing_markers((*missing, *column.missing))
        named = (*column.values, *(() if column.is_closed else column.tested))
        values = {each: each for each in named if isinstance(each, str) and each not in markers}
        respelled: dict[str, str | None] = {}
        for text, meaning in () if column.exact else (values | dict.fromkeys(markers, "")).items():
            for key in sorted(keys_for(text)):
                respelled[key] = meaning if respelled.get(key, meaning) == meaning else None
        if column.is_closed:
            taken = {*respelled, *map(key_of, values)}
            respelled |= {marker: "" for marker in USUAL_MARKERS if marker not in taken}
        elif not column.exact:
            respelled |= {error: None for error in SHEET_ERRORS if error not in respelled}
        return cls(frozenset(markers), frozenset(values), respelled, column.is_closed)

    def read(self, text: str) -> str | None:
        """From trimmed text to its value, blank if it is missing, or None if it is unreadable."""
        if text in self.values:
            return text
        if text in self.markers:
            return ""
        return self.respelled.get(key_of(text), None if self.is_closed else text)
