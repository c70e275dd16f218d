"""Writes XML in which users' text stays text."""

import re
from copy import deepcopy
from xml.etree.ElementTree import Element, indent, tostring

from rulec.errors import RulecError, quoted

# XML 1.0 has no way to write these, not even by number.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def element(tag: str, /, *children: Element, text: str | None = None, **attributes: str | None) -> Element:
    """An attribute that is None is left out. The children are copied, so one may stand in several places."""
    given = {name: value for name, value in attributes.items() if value is not None}
    for each in (text or "", *given.values()):
        if found := _FORBIDDEN.search(each):
            raise RulecError(f"XML cannot hold the character U+{ord(found[0]):04X} in {quoted(each)}.")
    made = Element(tag, given)
    made.text = text
    made.extend(map(deepcopy, children))
    return made


def xml_text(root: Element) -> str:
    """To be saved as UTF-8, which needs no declaration."""
    indent(root)
    # A parser would read a bare carriage return as a line feed.
    return tostring(root, "unicode").replace("\r", "&#13;") + "\n"
