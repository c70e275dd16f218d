"""Attributes that tell an import what an exported element was in its rule file. Other tools pass over them."""

from xml.etree.ElementTree import Element

from rulec.dsl.formatting import PART, bare_name, format_path
from rulec.ir.schema import Path

NAMESPACE = "urn:rulec:dmn"
# The heading of the annotations that name a table's rules.
RULE_NAMES = "rule name"
_WORDS = ("input", "let", "output", "require")


def mark(word: str, path: Path) -> dict[str, str]:
    """As in rulec:let="burden"."""
    return {f"rulec:{word}": format_path(path)}


def marked(element: Element) -> tuple[str, Path] | None:
    for word in _WORDS:
        if parts := PART.findall(element.get(f"{{{NAMESPACE}}}{word}", "")):
            return word, tuple(map(bare_name, parts))
    return None
