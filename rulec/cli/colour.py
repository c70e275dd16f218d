"""A rule file in colour."""

import re

from rich.text import Text

from rulec.cli.terminal import harmless

_PARTS = re.compile(
    r"""(?P<comment>\#.*)
    | (?P<text>"(?:[^"\\]|\\.)*")
    | (?P<facts>\[(?:"(?:[^"\\]|\\.)*"|[^\]"])*\])
    | (?P<heading>^\ *(?:keep\ )?rule\ (?:(?:`[^`]*`)+|\w+):|^\ *otherwise\b|^(?:decide|score|collect|test)\b)
    | (?P<name>`[^`]*`)
    | (?P<value>(?<!\w)-?\d[\d.e+-]*|\b(?:true|false)\b)
    | (?P<keyword>^\ *(?:rulec|predict|input|cost|rank|list|let|require|factor|given|expect)\b
        |\b(?:contains|starts\ with|ends\ with)\b|\b(?:if|and|or|not|in|is|missing|then|one\ of|taken\ for)\b)""",
    re.VERBOSE | re.MULTILINE,
)
_STYLES = {"comment": "dim", "text": "green", "facts": "dim", "heading": "bold", "value": "cyan", "keyword": "magenta"}


def coloured(printed: str) -> Text:
    """For text as rulec prints it. Styles are laid over the text, so nothing in it is read as markup."""
    text = Text(harmless(printed), end="")
    for part in _PARTS.finditer(text.plain):
        if style := _STYLES.get(part.lastgroup or ""):
            text.stylize(style, *part.span())
    return text
